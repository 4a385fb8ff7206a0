"""Reads a shape's blur, contrast and stroke width off the points that it holds."""

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import float64, uint32, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.edges.subpixel import Chains

PROBES = 8  # points of a shape at which the picture is read
CLEAR = 2.5  # blurs from an edge, where the picture has its own level again
CONTRAST, WIDTH, BLUR = range(3)  # the columns of a profile


@inlined
def pixel(grey: Floats, x: float, y: float) -> float:
    """The level of the picture's pixel nearest to a place."""
    height, width = grey.shape
    row = 0 if y < 0 else height - 1 if y > height - 1 else int(y + 0.5)
    column = 0 if x < 0 else width - 1 if x > width - 1 else int(x + 0.5)
    return float64(grey[uint64(row), uint64(column)])


@part
def stroke_profile(grey: Floats, x: float, y: float, nx: float, ny: float, reach: float) -> tuple[float, float]:
    """The ink's level against the paper's, and its integral across the stroke."""
    lean = abs(ny) if abs(ny) > abs(nx) else abs(nx)
    right, down = (0.0, 1.0) if abs(ny) > abs(nx) else (1.0, 0.0)
    steps = int(reach / lean) + 1
    paper = (pixel(grey, x - steps * right, y - steps * down) + pixel(grey, x + steps * right, y + steps * down)) / 2
    peak = area = 0.0
    for step in range(1 - steps, steps):
        ink = pixel(grey, x + step * right, y + step * down) - paper
        peak, area = ink if abs(ink) > abs(peak) else peak, area + ink
    return peak, area * lean


@kernel
def profiles(
    grey: Floats,
    scale: float,
    chains: Chains,
    gaps: Floats,
    insides: Floats,
    starts: Indices,
    members: Indices,
    weights: Floats,
) -> Floats:
    """Each shape's contrast, and its width and blur in the picture's pixels.

    `insides` are points on the side of each shape that counts as positive.
    """
    table = np.empty((len(insides), 3), np.float64)
    for shape in range(len(insides)):
        mass = sharpness = inked = 0.0
        for pair in range(uint64(starts[shape]), uint64(starts[shape + 1])):
            point, weight = uint32(members[pair]), weights[pair]
            mass, sharpness = mass + weight, sharpness + weight * chains.sharpness[point]
            inked += weight * (gaps[point] != 0)
        blur = scale * np.sqrt(mass / sharpness if sharpness > 0 else 1.0)
        stroke, reach = 2 * inked > mass, CLEAR * blur
        contrast = area = probes = 0.0
        stride = (starts[shape + 1] - starts[shape]) // PROBES + 2
        for probe in range(starts[shape] + stride // 2, starts[shape + 1], stride):
            at = members[probe]
            if weights[probe] <= 0 or stroke != (gaps[at] != 0):
                continue
            x, y, nx, ny = (
                chains.points[at, 0],
                chains.points[at, 1],
                float64(chains.normals[at, 0]),
                float64(chains.normals[at, 1]),
            )
            inward = reach if (insides[shape, 0] - x) * nx + (insides[shape, 1] - y) * ny > 0 else -reach
            x, y, probes = (x + 0.5) * scale - 0.5, (y + 0.5) * scale - 0.5, probes + 1
            if stroke:
                peak, ink = stroke_profile(grey, x, y, nx, ny, abs(gaps[at]) * scale / 2 + reach / 2)
                contrast, area = contrast + peak, area + ink
            else:
                contrast += pixel(grey, x + inward * nx, y + inward * ny) - pixel(
                    grey, x - inward * nx, y - inward * ny
                )
        table[shape, BLUR], table[shape, CONTRAST] = blur, contrast / probes if probes else 0.0
        table[shape, WIDTH] = abs(area / contrast) if contrast else 0.0
    return table
