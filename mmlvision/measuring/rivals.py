"""Whether an edge that fits a guess is of another kind: straight sides for a round shape, or a curve for a line."""

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats, Indices
from mmlvision.compiling import kernel, part
from mmlvision.sets.algebraic import no_moments, scatter, with_point
from mmlvision.sets.line import across_error
from mmlvision.sets.pairs import Pairs

BETTER = 3.0  # times the squares that another kind leaves: a shape that leaves more is not there
SIDE_POINTS = 3  # of a side, at least
MOST_POINTS = 96  # that are looked at: enough for a dozen sides
SIDE_PRICE = 2.0  # points' worth of the shape's squares, for each side after the second
MOST_TURN = 0.4  # radians: an edge that a lens or a warp has bowed turns less, and is a line


@part
def after_widest_gap(points: Floats, members: Indices) -> int:
    opening, widest = 0, 0.0
    for index in range(len(members)):
        point, before = members[index], members[index - 1]
        gap = abs(points[point, 0] - points[before, 0]) + abs(points[point, 1] - points[before, 1])
        opening, widest = index if gap > widest else opening, max(gap, widest)
    return opening


@part
def as_sides(points: Floats, members: Indices, price: float, costs: Floats) -> float:
    """The least squares that two or more straight sides leave, with a price for each after the second."""
    costs[0] = -2 * price
    for stop in range(1, len(members) + 1):
        sums, costs[stop], last = no_moments(), np.inf, members[stop - 1]
        for start in range(stop - 1, -1, -1):
            point = members[start]
            sums = with_point(sums, points[point, 0] - points[last, 0], points[point, 1] - points[last, 1])
            if SIDE_POINTS <= stop - start < len(members):
                costs[stop] = min(costs[stop], costs[start] + price + across_error(scatter(sums)))
    return costs[len(members)]


@kernel
def are_polygons(points: Floats, pairs: Pairs, variances: Floats, doubtful: Flags) -> Flags:
    """Which doubtful outlines a chain of straight sides fits far better, as a corner, a chamfer or a square hole does.

    Each has its variance, and its points are in order along it.
    """
    polygons, costs = np.zeros(len(doubtful), np.bool_), np.empty(MOST_POINTS + 1)
    taken = np.empty(MOST_POINTS, np.int32)
    for shape in range(len(doubtful)):
        first, size = pairs.starts[shape], (pairs.starts[shape + 1] - pairs.starts[shape]) * doubtful[shape]
        count, opening = min(size, MOST_POINTS), after_widest_gap(points, pairs.points[first : first + size])
        for index in range(count):
            taken[index] = pairs.points[first + (opening + index * size // count) % size]
        squares = as_sides(points, taken[:count], SIDE_PRICE * variances[shape], costs)
        polygons[shape] = size > 0 and BETTER * squares < count * variances[shape]
    return polygons


def are_curves(points: Floats, pairs: Pairs, lines: Floats, offsets: Floats) -> Flags:
    """Which lines only touch a curve. Each is the best of its points, which lie so far off it."""
    own = lines[pairs.shapes]
    along = ((points[pairs.points] - own[:, :2]) * own[:, 2:4]).sum(1)
    spread = pairs.sums(along**2) + TINY
    bow = along * (along - (pairs.sums(along**3) / spread)[pairs.shapes])  # as far as no line can follow it
    bow -= (spread / np.maximum(pairs.sizes, 1))[pairs.shapes]
    shared, squares = pairs.sums(bow * offsets), pairs.sums(offsets**2)
    bends = shared / (pairs.sums(bow**2) + TINY)
    return (2 * abs(bends) * lines[:, 4] > MOST_TURN) & (BETTER * (squares - bends * shared) < squares)
