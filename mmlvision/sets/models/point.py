"""Single points, the sets of clustering (eq. 13). A row is the centre."""

from typing import Any

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import inlined, kernel
from mmlvision.sets.models.learnable import Learnable
from mmlvision.sets.pairs import Pairs

TILE = 128  # points whose distances to all centres are summed together, in the fastest cache
AXES = 4  # coordinates added in one pass over a tile


class Point(Learnable):
    """Single points: each is the mean of a round cluster."""

    extended = False

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return point_distances(points, shapes, *pairs)

    def cost_table(self, points: Floats, shapes: Floats, offsets: Floats, slopes: Floats) -> Floats:
        """The cost of every point under every centre."""
        return point_table(points, shapes, offsets, slopes)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        return centroids(points, shapes, *pairs, weights)

    def propose(self, points: Floats, pairs: Pairs, weights: Floats) -> Floats:
        return centroids(points, points[pairs.points[pairs.starts[:-1]]], *pairs, weights)

    def codimensions(self, points: Floats, shapes: Floats) -> float:
        return points.shape[1]

    def least_points(self) -> int:
        return 1

    def describe(self, shape: Floats) -> dict[str, Any]:
        return {"center": shape}

    def draw(self, shape: Floats, variance: float, count: int, rng: np.random.Generator) -> Floats:
        return rng.normal(shape, np.sqrt(variance), (count, len(shape)))


@inlined
def squared_distance(points: Floats, point: Any, centres: Floats, centre: int) -> float:
    error = 0.0
    for axis in range(points.shape[1]):
        error += (points[point, axis] - centres[centre, axis]) ** 2
    return error


@kernel
def point_distances(points: Floats, centres: Floats, starts: Indices, members: Indices) -> Floats:
    errors = np.empty(len(members), np.float64)
    for centre in range(len(centres)):
        for pair in range(np.uint64(starts[centre]), np.uint64(starts[centre + 1])):
            errors[pair] = squared_distance(points, np.uint32(members[pair]), centres, centre)
    return errors


@kernel
def point_table(points: Floats, centres: Floats, offsets: Floats, slopes: Floats) -> Floats:
    """Differences are squared as they are: a matrix product would lose far-off data to rounding."""
    count, d = points.shape
    table = np.empty((len(centres), count), np.float64)
    tile, sums = np.empty(AXES * TILE, np.float64), np.empty((len(centres), TILE), np.float64)
    for first in range(0, count, TILE):
        size = min(TILE, count - first)
        for axis in range(0, d, AXES):
            width = min(AXES, d - axis)
            for point in range(size):
                for lane in range(AXES):
                    row, column = np.uint64(first + point), np.uint64(axis + lane)
                    tile[lane * TILE + point] = points[row, column] if lane < width else 0.0
            for centre in range(len(centres)):
                a, b = centres[centre, axis], centres[centre, axis + 1] if width > 1 else 0.0
                c, e = centres[centre, axis + 2] if width > 2 else 0.0, centres[centre, axis + 3] if width > 3 else 0.0
                if axis + AXES < d:
                    for point in range(size):
                        sums[centre, point] = four_more(tile, point, a, b, c, e, sums[centre, point] if axis else 0.0)
                else:
                    offset, slope = offsets[centre], slopes[centre]
                    for point in range(size):
                        error = four_more(tile, point, a, b, c, e, sums[centre, point] if axis else 0.0)
                        table[centre, np.uint64(first + point)] = offset + slope * error
    return table


@inlined
def four_more(tile: Floats, point: int, a: float, b: float, c: float, e: float, error: float) -> float:
    """`error` plus the squared differences in the tile's four coordinates."""
    error += (tile[point] - a) ** 2 + (tile[TILE + point] - b) ** 2
    return error + (tile[2 * TILE + point] - c) ** 2 + (tile[3 * TILE + point] - e) ** 2


@inlined
def member(members: Indices, weights: Floats, pair: int, last: int) -> tuple[Any, float]:
    """A pair's point and weight. Past the group's last pair, that point with no weight."""
    place = np.uint64(min(pair, last))
    return np.uint32(members[place]), weights[place] if pair <= last else 0.0


@kernel
def centroids(points: Floats, centres: Floats, starts: Indices, members: Indices, weights: Floats) -> Floats:
    """Each group's weighted mean, summed about its centre so far. That stays where the group has no weight."""
    d = points.shape[1]
    means, pull = np.empty(centres.shape, np.float64), np.empty(d, np.float64)
    for centre in range(len(centres)):
        mass = 0.0
        for axis in range(d):
            pull[axis] = 0.0
        last = starts[centre + 1] - 1
        for pair in range(starts[centre], last + 1, 4):  # four at a time, so that their loads from memory overlap
            (p, a), (q, b) = member(members, weights, pair, last), member(members, weights, pair + 1, last)
            (r, c), (s, e) = member(members, weights, pair + 2, last), member(members, weights, pair + 3, last)
            mass += a + b + c + e
            for axis in range(d):
                at = centres[centre, axis]
                first_two = a * (points[p, axis] - at) + b * (points[q, axis] - at)
                pull[axis] += first_two + c * (points[r, axis] - at) + e * (points[s, axis] - at)
        for axis in range(d):
            means[centre, axis] = centres[centre, axis] + (pull[axis] / mass if mass > 0 else 0.0)
    return means
