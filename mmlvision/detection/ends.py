"""Finds where each line ends: where the edge that it follows fades, between the pixels."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.edges.subpixel import Chains

FADED = 0.55  # of a line's mean strength: at a square corner an edge has fallen to half, at a blunt one to more
REACH = 4  # pixels from the outermost point within which the end is sought
HELD = 0.1  # the least weight, a sixth to a third of a point's own, with which it can be the outermost


class Track(NamedTuple):
    """A line to walk along."""

    x: float
    y: float
    dx: float
    dy: float
    half_gap: float  # the way to each side of a stroke, or 0
    strength: float  # signed, so that the line's own edge gives a positive slope


@inlined
def level(smooth: Floats, x: float, y: float) -> float:
    """The bilinear level at a place, or NaN outside the plane."""
    height, width = smooth.shape
    if not (0 <= x < width - 1 and 0 <= y < height - 1):
        return np.nan
    row, column, one = uint64(y), uint64(x), uint64(1)
    top = smooth[row, column] + (x - column) * (smooth[row, column + one] - smooth[row, column])
    bottom = smooth[row + one, column] + (x - column) * (smooth[row + one, column + one] - smooth[row + one, column])
    return top + (y - row) * (bottom - top)


@part
def slope(smooth: Floats, track: Track, along: float) -> float:
    """The gradient across the edge, or across a stroke's two sides, as a share of the line's strength."""
    x, y, total = track.x + along * track.dx, track.y + along * track.dy, 0.0
    for side in range(-1 if track.half_gap else 1, 2, 2):
        outer, inner = side * (track.half_gap + 1), side * (track.half_gap - 1)
        total += level(smooth, x - outer * track.dy, y + outer * track.dx)
        total -= level(smooth, x - inner * track.dy, y + inner * track.dx)
    return total / (track.strength * (4 if track.half_gap else 2))


@inlined
def fading(smooth: Floats, track: Track, outermost: float, way: float) -> float:
    """Where the slope passes through FADED, near a line's outermost point."""
    here = slope(smooth, track, outermost)
    step = way if here > FADED else -way
    for steps in range(REACH):
        there = slope(smooth, track, outermost + (steps + 1) * step)
        if np.isnan(there):
            return outermost + steps * step
        if (there > FADED) != (here > FADED):
            return outermost + (steps + (here - FADED) / (here - there)) * step if not np.isnan(here) else outermost
        here = there
    return outermost + way


@kernel
def line_ends(
    smooth: Floats, chains: Chains, gaps: Floats, lines: Floats, starts: Indices, members: Indices, weights: Floats
) -> Floats:
    """Each line's ends (x1, y1, x2, y2)."""
    ends = np.empty((len(lines), 4), np.float64)
    for line in range(len(lines)):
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
        first, last = fading(smooth, track, low, -1.0), fading(smooth, track, high, 1.0)
        if not last - first > 1:
            first, last = low - 1, high + 1
        ends[line, 0], ends[line, 1], ends[line, 2], ends[line, 3] = (
            x + first * dx,
            y + first * dy,
            x + last * dx,
            y + last * dy,
        )
    return ends
