"""Which parts of a shape its points show."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.sets.pairs import Pairs

EDGE_GAP = 4.0  # mean spacings: edge points are evenly spaced, so a longer gap is a hidden part
CHANCE_GAP = 6.0  # mean spacings beyond ln(n): n random points leave such a gap once in 400 shapes
SPACING_ROUNDS = 3  # each leaves the gaps found so far out of the mean spacing
SAME_PLACE = 1e-9  # share of the outline: closer points are repeats, which say nothing about spacing
AREA_SAMPLE = 4000  # points: they give an area to about 3 %
AREA_PROBES = 1500  # of them, at most, look for their neighbours
AREA_NEIGHBOURS = 8  # with this many, points on a square grid give the same area as random ones to 5 %


class Stretches(NamedTuple):
    """The visible stretches of some outlines, grouped by shape, in shares of the outline."""

    shapes: Indices
    starts: Floats  # in [0, 1)
    lengths: Floats

    def totals(self, count: int) -> Floats:
        return np.minimum(np.bincount(self.shapes, self.lengths, count), 1.0)


def visible_stretches(places: Floats, pairs: Pairs, evenly_spaced: bool) -> Stretches:
    """Cuts closed outlines where the gap between two points is too long for their spacing.

    `places` holds each pair's position in [0, 1]. A stretch runs from a point to a point.
    """
    shapes, filled = pairs.shapes, pairs.sizes > 0
    places = np.sort(places + 2 * shapes) - 2 * shapes
    firsts, lasts = pairs.starts[:-1][filled], pairs.starts[1:][filled] - 1
    gaps = np.roll(places, -1) - places
    gaps[lasts] = places[firsts] + 1 - places[lasts]
    cuts = np.flatnonzero(gaps > np.repeat(longest_steps(gaps, firsts, evenly_spaced), lasts + 1 - firsts))

    # A stretch ends at each cut, and began after its shape's previous cut, going round.
    owners = shapes[cuts]
    previous = np.roll(cuts, 1)
    leading = np.flatnonzero(np.diff(owners, prepend=-1))
    previous[leading] = cuts[np.searchsorted(owners, owners[leading], "right") - 1]
    wrapped = previous + 1 == pairs.starts[owners + 1]
    starts = places[np.where(wrapped, pairs.starts[owners], previous + 1)]
    whole = np.flatnonzero(filled & (np.bincount(owners, minlength=len(filled)) == 0))
    owners, starts, lengths = (
        np.concatenate([owners, whole]),
        np.concatenate([starts % 1, np.zeros(len(whole))]),
        np.concatenate([(places[cuts] - starts) % 1, np.ones(len(whole))]),
    )
    order = np.lexsort((starts, owners))
    return Stretches(owners[order], starts[order], lengths[order])


def longest_steps(gaps: Floats, firsts: Indices, evenly_spaced: bool) -> Floats:
    """For each shape with points, the longest gap that is no hidden part."""
    sizes = np.diff(firsts, append=len(gaps))
    factors = EDGE_GAP if evenly_spaced else np.log(sizes) + CHANCE_GAP
    distinct = gaps > SAME_PLACE
    # The longest gap is left out at first: beside a short arc of few points it would set the mean.
    longest = np.maximum.reduceat(gaps, firsts)
    limits = factors * (1 - longest) / np.maximum(np.add.reduceat(distinct, firsts) - 1, 1)
    for _ in range(SPACING_ROUNDS):
        steps = distinct & (gaps <= np.repeat(limits, sizes))
        limits = factors * np.add.reduceat(gaps * steps, firsts) / np.maximum(np.add.reduceat(steps, firsts), 1)
    return np.minimum(limits, 0.5)  # half an outline without a point is hidden, however few points there are


def log_occupied_area(points: Floats, dimensions: int) -> float:
    """The logarithm of the area that points occupy on a surface of that many dimensions, at any density.

    The ball that reaches a point's j-th neighbour holds, on average, j points' worth of area.
    """
    from scipy.spatial import KDTree

    points = points[
        np.unique((points - points[:1]) @ np.sqrt(np.arange(points.shape[1]) + np.pi), True)[1]
    ]  # no repeats
    neighbours = min(AREA_NEIGHBOURS, len(points) - 1)
    if neighbours < 1:
        return -math.inf
    probes = points[:: len(points) // AREA_PROBES + 1]
    reaches = KDTree(points, balanced_tree=False, compact_nodes=False).query(probes, neighbours + 1)[0]
    longest = reaches.max()
    balls = ((reaches / longest) ** dimensions).sum() / (neighbours * (neighbours + 1) / 2) * len(points) / len(probes)
    return math.log(balls) + dimensions * math.log(math.sqrt(math.pi) * longest) - math.lgamma(dimensions / 2 + 1)
