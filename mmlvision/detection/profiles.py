"""Reads a shape's blur, contrast and stroke width off the points that it holds."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Mixed
from mmlvision.casts import float64, uint32, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.detection.measure import Measured
from mmlvision.edges.atlas import Edges
from mmlvision.edges.layout import in_picture
from mmlvision.edges.slopes import level

PROBES = 8  # points of a shape at which the picture is read
CLEAR = 2.5  # blurs from an edge, where the picture has its own level again
BIAS = 0.004  # blurs: the error in place that no number of points averages away
SKEW_BIAS = 14.0  # times its lopsidedness: gamma and clipping move an edge by ten to seventeen times as much
OWN_SKEW = 0.012  # blurs of lopsidedness that the pixel grid and an outline's bend leave in an even edge
MOST_BIAS = 0.4  # blurs: an edge lies no farther from its crest


class Profiles(NamedTuple):
    """For each shape, in the picture's levels and pixels. All are 0 for one that holds no point."""

    contrasts: Floats
    widths: Floats
    blurs: Floats
    biases: Floats  # how far its edge may lie from where it seems to


@inlined
def pixel(grey: Mixed, x: float, y: float) -> float:
    """The level of the picture's pixel nearest to a place."""
    height, width = grey.shape
    row = 0 if y < 0 else height - 1 if y > height - 1 else int(y + 0.5)
    column = 0 if x < 0 else width - 1 if x > width - 1 else int(x + 0.5)
    return float64(grey[uint64(row), uint64(column)])


@part
def stroke_profile(grey: Mixed, x: float, y: float, nx: float, ny: float, reach: float) -> tuple[float, float]:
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


@inlined
def side_of(measured: Measured, shape: int, x: float, y: float, nx: float, ny: float) -> float:
    """1 if a normal points into an outline or to the right of a line, else -1."""
    row = measured.shapes[shape]
    inward = ny * row[2] - nx * row[3] if shape < measured.lines else (row[0] - x) * nx + (row[1] - y) * ny
    return 1.0 if inward > 0 else -1.0


@inlined
def lopsidedness(edges: Edges, point: int, reach: float) -> float:
    """How far an edge's crest lies from where it is half way between its two sides, in its layer's pixels."""
    x, y = edges.chains.points[point, 0], edges.chains.points[point, 1]
    dx, dy = reach * edges.chains.normals[point, 0], reach * edges.chains.normals[point, 1]
    sides = level(edges.smooth, x + dx, y + dy) + level(edges.smooth, x - dx, y - dy)
    lean = (level(edges.smooth, x, y) - sides / 2) / edges.chains.strengths[point]
    return 0.0 if np.isnan(lean) else lean


@inlined
def beyond_chance(total: float, squares: float, count: float, least: float) -> float:
    """By how much a mean exceeds both twice its standard error and `least`."""
    if count < 3:
        return 0.0
    chance = 2 * math.sqrt(max(count * squares - total * total, 0.0) / (count - 1)) / count
    return max(abs(total) / count - max(chance, least), 0.0)


@kernel
def read_profiles(grey: Mixed, edges: Edges, measured: Measured) -> Profiles:
    chains, (starts, members), weights, gaps = edges.chains, measured.pairs, measured.weights, measured.gaps
    table = np.zeros((4, len(measured.shapes)))
    profiles = Profiles(table[0], table[1], table[2], table[3])
    for shape in range(len(measured.shapes)):
        mass = sharpness = inked = 0.0
        for pair in range(uint64(starts[shape]), uint64(starts[shape + 1])):
            point, weight = uint32(members[pair]), weights[pair]
            mass, sharpness = mass + weight, sharpness + weight * chains.sharpness[point]
            inked += weight * (gaps[point] != 0)
        if not sharpness > 0:
            continue
        layer = edges.layers[measured.layers[shape]]
        blur = layer.scale * np.sqrt(mass / sharpness)
        stroke, reach = 2 * inked > mass, CLEAR * blur
        contrast = area = probes = skew = skew_squares = 0.0
        stride = (starts[shape + 1] - starts[shape]) // PROBES + 2
        for probe in range(starts[shape] + stride // 2, starts[shape + 1], stride):
            at = members[probe]
            if weights[probe] <= 0 or stroke != (gaps[at] != 0):
                continue
            u, v = chains.points[at, 0], chains.points[at, 1]
            nx, ny = float64(chains.normals[at, 0]), float64(chains.normals[at, 1])
            (x, y), probes = in_picture(layer, u, v), probes + 1
            if stroke:
                peak, ink = stroke_profile(grey, x, y, nx, ny, abs(gaps[at]) * layer.scale / 2 + reach / 2)
                contrast, area = contrast + peak, area + ink
            else:
                step = pixel(grey, x + reach * nx, y + reach * ny) - pixel(grey, x - reach * nx, y - reach * ny)
                contrast += side_of(measured, shape, u, v, nx, ny) * step
                lean = lopsidedness(edges, at, reach / layer.scale)
                skew, skew_squares = skew + lean, skew_squares + lean * lean
        bias = SKEW_BIAS * beyond_chance(skew, skew_squares, probes, OWN_SKEW * blur / layer.scale) * layer.scale
        profiles.blurs[shape], profiles.biases[shape] = blur, BIAS * blur + min(bias, MOST_BIAS * blur)
        profiles.contrasts[shape] = contrast / probes if probes else 0.0
        profiles.widths[shape] = abs(area / contrast) if contrast else 0.0
    return profiles
