"""Keeps out of the contest the proposals that could only mislead it, or that decide nothing."""

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import kernel
from mmlvision.sets.pairs import Pairs

FACET = 0.3  # radians of an outline: a side of a polygon with 21 sides
FACETED_POINTS = 1.1  # per pixel of diameter: those of four fifths of an outline
CONTESTED = 0.5  # share of a line's points: with fewer in doubt, it stands anyway
PARTIAL = 1e-3  # the mark of a point in the band of a partial outline: a radius too small to make anything a facet
OFF_ARC = 4.0  # square pixels: the error taken for a point that no round proposal is near


@kernel
def mark_bands(ovals: Floats, starts: Indices, members: Indices, bands: Floats) -> None:
    """Marks the points near round proposals: with the radius of a nearly whole one, or else PARTIAL."""
    for oval in range(len(ovals)):
        diameter = ovals[oval, 2] + ovals[oval, 3]
        mark = diameter / 2 if starts[oval + 1] - starts[oval] > FACETED_POINTS * diameter else PARTIAL
        for pair in range(uint64(starts[oval]), uint64(starts[oval + 1])):
            point = uint32(members[pair])
            bands[point] = mark if mark > bands[point] else bands[point]


@kernel
def sort_out(lines: Floats, pairs: Pairs, round_pairs: Pairs, bands: Floats) -> tuple[Flags, Flags]:
    """Flags the lines that are no facets, and the round proposals that could take most of one of those.

    A facet spans only a few degrees of a nearly whole outline, whose polygon is a circle to anyone. Spoils `bands`.
    """
    sides, rivals = np.empty(len(lines), np.bool_), np.empty(len(round_pairs.starts) - 1, np.bool_)
    for line in range(len(lines)):
        own, radii, banded = pairs.points[pairs.starts[line] : pairs.starts[line + 1]], 0.0, 0
        for index in range(len(own)):
            radii, banded = radii + abs(bands[own[index]]), banded + (bands[own[index]] != 0)
        sides[line] = lines[line, 4] * len(own) > FACET * radii
        for index in range(len(own) if sides[line] and banded > CONTESTED * len(own) else 0):
            bands[own[index]] = -abs(bands[own[index]])
    for oval in range(len(rivals)):
        contests = False
        for pair in range(round_pairs.starts[oval], round_pairs.starts[oval + 1]):
            contests |= bands[round_pairs.points[pair]] < 0
        rivals[oval] = contests
    return sides, rivals


@kernel
def bar_chords(starts: Indices, members: Indices, errors: Floats, lines: int, points: int, prices: Floats) -> None:
    """Prices out the lines that an arc fits as well. It may be too short to report, but that does not make it straight.

    The first `lines` shapes are lines, and the rest are round.
    """
    as_arc = np.empty(points, np.float64)
    for point in range(points):
        as_arc[point] = OFF_ARC
    for pair in range(starts[lines], len(members)):
        as_arc[members[pair]] = errors[pair] if errors[pair] < as_arc[members[pair]] else as_arc[members[pair]]
    for line in range(lines):
        lead = 0.0
        for pair in range(uint64(starts[line]), uint64(starts[line + 1])):
            lead += as_arc[uint32(members[pair])] - errors[pair]
        if lead < 0:
            prices[line] = np.inf
