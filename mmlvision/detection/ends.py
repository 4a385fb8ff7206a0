"""Finds where each line ends: where the edge that it follows fades, between the pixels."""

import numpy as np

from mmlvision.arrays import Floats, Indices, Singles
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, kernel
from mmlvision.detection.measure import Measured
from mmlvision.edges.atlas import Edges
from mmlvision.edges.layout import in_picture
from mmlvision.edges.slopes import Track, slope

FADED = 0.55  # of a line's mean strength: at a square corner an edge has fallen to half, at a blunt one to more
REACH = 5.0  # blurs, or pixels of the layer where the line was chosen, within which its end is sought
HELD = 0.1  # the least weight, a sixth to a third of a point's own, with which it can be the outermost


@inlined
def fading(smooth: Singles, track: Track, outermost: float, way: float, reach: int) -> float:
    """Where the slope passes through FADED, near a line's outermost point."""
    here = slope(smooth, track, outermost)
    step = way if here > FADED else -way
    for steps in range(reach):
        there = slope(smooth, track, outermost + (steps + 1) * step)
        if np.isnan(there):
            return outermost + steps * step
        if (there > FADED) != (here > FADED):
            return outermost + (steps + (here - FADED) / (here - there)) * step if not np.isnan(here) else outermost
        here = there
    return outermost + way


@kernel
def line_ends(edges: Edges, measured: Measured, blurs: Floats, rows: Indices) -> Floats:
    """Some lines' ends (x1, y1, x2, y2) in the picture."""
    smooth, chains, lines = edges.smooth, edges.chains, measured.shapes
    (starts, members), weights, gaps = measured.pairs, measured.weights, measured.gaps
    ends = np.empty((len(rows), 4), np.float64)
    for index in range(len(rows)):
        line, layer = rows[index], edges.layers[measured.layers[rows[index]]]
        x, y, dx, dy = lines[line, 0], lines[line, 1], lines[line, 2], lines[line, 3]
        low = high = mass = inked = gap = step = ridge = 0.0
        for pair in range(uint64(starts[line]), uint64(starts[line + 1])):
            point, weight = uint32(members[pair]), weights[pair]
            along = ((chains.points[point, 0] - x) * dx + (chains.points[point, 1] - y) * dy) * (weight > HELD)
            low, high = along if along < low else low, along if along > high else high
            ink, strength = weight * (gaps[point] != 0), chains.strengths[point]
            mass, inked, gap = mass + weight, inked + ink, gap + ink * abs(gaps[point])
            step += (weight - ink) * strength * (chains.normals[point, 1] * dx - chains.normals[point, 0] * dy)
            ridge -= ink * np.copysign(strength, gaps[point])
        stroke = 2 * inked > mass
        track = Track(
            x, y, dx, dy, gap / inked / 2 if stroke else 0.0, ridge / inked if stroke else step / (mass - inked)
        )
        reach = int(REACH * max(measured.zooms[line], blurs[line] / layer.scale))
        first, last = fading(smooth, track, low, -1.0, reach), fading(smooth, track, high, 1.0, reach)
        if not last - first > 1:
            first, last = low - 1, high + 1
        ends[index, 0], ends[index, 1] = in_picture(layer, x + first * dx, y + first * dy)
        ends[index, 2], ends[index, 3] = in_picture(layer, x + last * dx, y + last * dy)
    return ends
