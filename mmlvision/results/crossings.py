"""Where segments cross."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.storing import stored

PARALLEL = 1e-9  # the sine of an angle that is only rounding
BLOCK = 1 << 16  # pairs of segments tested at once
MAX_CROSSINGS = 50_000_000  # 1.6 GB of points and pairs: every pair of 10,000 lines


@stored
class Intersections(NamedTuple):
    """The points (m, d) where lines cross, and the rows (m, 2) of the two lines at each."""

    points: Floats
    pairs: Indices


class Segments(NamedTuple):
    centers: Floats
    directions: Floats
    reaches: Floats  # from the centre to either end
    thicknesses: Floats  # how far off a line in space another may pass
    doubts: Floats  # radians by which a direction may be wrong


def intersections(segments: Segments) -> Intersections:
    """Every crossing, in the order of the rows."""
    found, total = [Intersections(segments.centers[:0], np.empty((0, 2), np.intp))], 0
    for first, second in neighbours(segments):
        found.append(crossings(segments, first, second))
        total += len(found[-1].pairs)
        if total > MAX_CROSSINGS:
            raise ValueError(f"the lines cross over {MAX_CROSSINGS:,} times; slice them or give a shorter reach")
    points, pairs = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(pairs[:, 0] * len(segments.centers) + pairs[:, 1])
    return Intersections(points[order], pairs[order])


def neighbours(segments: Segments) -> Iterator[tuple[Indices, Indices]]:
    """Blocks of the pairs that are close enough to cross. The longer of two looks for the shorter."""
    from scipy.spatial import KDTree

    tree, reaches = KDTree(segments.centers), segments.reaches + segments.thicknesses
    ranks = np.argsort(np.argsort(reaches))
    sizes = tree.query_ball_point(segments.centers, 2 * reaches, return_length=True)
    for rows in np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(np.cumsum(sizes) // BLOCK)) + 1):
        if len(rows):
            longer = np.repeat(rows, sizes[rows])
            shorter = np.concatenate(tree.query_ball_point(segments.centers[rows], 2 * reaches[rows]))
            kept = ranks[shorter] < ranks[longer]
            yield np.minimum(longer, shorter)[kept], np.maximum(longer, shorter)[kept]


@np.errstate(divide="ignore", invalid="ignore")
def crossings(segments: Segments, first: Indices, second: Indices) -> Intersections:
    """Those of the pairs whose nearest points lie on both segments and close together."""
    centers, directions, reaches, thicknesses, doubts = segments
    u, v, between = directions[first], directions[second], centers[second] - centers[first]
    cosines = np.einsum("md,md->m", u, v)
    across = v - cosines[:, None] * u
    sines_squared = np.einsum("md,md->m", across, across)
    along_second = -np.einsum("md,md->m", between, across) / sines_squared
    along_first = np.einsum("md,md->m", between, u) + along_second * cosines
    misses = between + along_second[:, None] * v - along_first[:, None] * u
    kept = sines_squared > doubts[first] ** 2 + doubts[second] ** 2 + PARALLEL**2
    kept &= abs(along_first) <= reaches[first] * (1 + PARALLEL)
    kept &= abs(along_second) <= reaches[second] * (1 + PARALLEL)
    if centers.shape[1] > 2:
        kept &= np.linalg.norm(misses, axis=1) <= np.hypot(thicknesses[first], thicknesses[second])
    points = centers[first] + along_first[:, None] * u + misses / 2
    return Intersections(points[kept], np.column_stack([first[kept], second[kept]]))
