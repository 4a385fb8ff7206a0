"""Shapes with an extent: a segment, an arc, a piece of a plane or a sphere's cap.

Every kind has the same row, so that one array holds rivals of different kinds. In d dimensions it is: the plain
family's row, padded to 2d + 1; two axes of d numbers; and the fields below, counted from the end.

A point has two places along a patch. On a flat they are its coordinates on the axes. On a round shape the first is
its angle from the first axis, the pole, and the second is zero. The extent is a range for each place.
"""

import math

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import inlined, kernel, part
from mmlvision.sets.circle import TINY, Circle
from mmlvision.sets.ellipse import Ellipse
from mmlvision.sets.family import Family
from mmlvision.sets.flat import Flat, Hyperplane
from mmlvision.sets.pairs import Pairs
from mmlvision.sets.sphere import Sphere

LINE, HYPERPLANE, SPHERE, ELLIPSE = range(4)  # in the plane, a line is a HYPERPLANE and a circle a SPHERE

KIND = -1
SIGMA = -2  # the noise, per direction off the shape
MASS = -3  # the number of points
SPREAD = -4  # the points' standard deviation in their narrowest direction along the shape
LOG_AREA = -5
CLUTTER_COST = -6  # minus the logarithm of the density of the points around the patch
SOFTNESS = -7  # the share of a range by which a point lies outside it for each nat that it pays
FLOOR = -8  # the least noise that the points' digits allow
RIM = -9  # the rms distance of points that were found to be its fringe, or zero
WARPAGE = -10  # the least noise that covers all the pieces of a warped face, or zero
LOW, HIGH = -12, -14  # each is followed by the second place's
FIELDS = 14


def no_patches(dimensions: int) -> Floats:
    return np.empty((0, row_length(dimensions)))


@inlined
def row_length(d: int) -> int:
    return 4 * d + 1 + FIELDS


@inlined
def axis_start(d: int, axis: int) -> int:
    return (2 + axis) * d + 1


@inlined
def codimension(kind: float, d: int) -> int:
    return d - 1 if kind == LINE else 1


@inlined
def freedoms(kind: float, d: int) -> int:
    """The number of parameters of the unbounded shape."""
    return 2 * d - 2 if kind == LINE else 5 if kind == ELLIPSE else d + (kind == SPHERE)


@inlined
def bearing(ahead: float, aside: float) -> float:
    """Stands in for atan2(aside, ahead): it rises with it, stays within 0.08 of it, and takes one division."""
    return math.copysign(1 - ahead / (abs(ahead) + abs(aside) + TINY), aside) * (math.pi / 2)


@inlined
def places(points: Floats, point: int | np.integer, row: Floats) -> tuple[float, float]:
    """Where a point lies along a patch."""
    d = points.shape[1]
    first, second, ahead, aside = np.uint64(axis_start(d, 0)), np.uint64(axis_start(d, 1)), 0.0, 0.0
    if row[KIND] <= HYPERPLANE:
        for column in range(np.uint64(d)):
            ahead += points[point, column] * row[first + column]
            aside += points[point, column] * row[second + column]
        return ahead, aside
    reach = 0.0
    for column in range(np.uint64(d)):
        offset = points[point, column] - row[column]
        ahead, aside = ahead + offset * row[first + column], aside + offset * row[second + column]
        reach += offset * offset
    return bearing(ahead, aside if d == 2 else math.sqrt(abs(reach - ahead * ahead))), 0.0


@inlined
def overshoot(row: Floats, first: float, second: float) -> float:
    """How far two places lie outside the extent, in lengths of its ranges."""
    return max(
        max(row[LOW] - first, first - row[HIGH]) / (row[HIGH] - row[LOW] + TINY),
        max(row[LOW + 1] - second, second - row[HIGH + 1]) / (row[HIGH + 1] - row[LOW + 1] + TINY),
        0.0,
    )


@inlined
def ellipse_offset(u: float, v: float, a: float, b: float) -> float:
    """The signed distance of (u, v) from an ellipse in its own frame: to first order, and exact for a circle."""
    u, v = u / a, v / b
    level = math.sqrt(u * u + v * v + TINY)
    return (level - 1) * level / math.sqrt((u / a) ** 2 + (v / b) ** 2 + TINY)


@part
def measure_offsets(columns: Floats, count: int, row: Floats, offsets: Floats, spare: Floats) -> None:
    """The distance of the first `count` points from the unbounded shape, signed where it has two sides.

    `columns` is (d, n), so that the loops vectorise.
    """
    d, kind = len(columns), row[KIND]
    if kind == ELLIPSE:
        x, y, a, b, cos, sin = row[0], row[1], row[2], row[3], math.cos(row[4]), math.sin(row[4])
        for point in range(count):
            dx, dy = columns[0, point] - x, columns[1, point] - y
            offsets[point] = ellipse_offset(dx * cos + dy * sin, dy * cos - dx * sin, a, b)
        return
    if d <= 3 and kind != LINE:  # in one pass; a missing third coordinate has no weight
        x, y, z, last, depth = row[0], row[1], row[d - 1], np.uint64(d - 1), d - 2.0
        u, v, w = row[d], row[d + 1], row[2 * d - 1] * depth
        for point in range(count if kind == HYPERPLANE else 0):
            offsets[point] = (columns[0, point] - x) * u + (columns[1, point] - y) * v + (columns[last, point] - z) * w
        for point in range(count if kind == SPHERE else 0):
            square = (columns[0, point] - x) ** 2 + (columns[1, point] - y) ** 2
            offsets[point] = math.sqrt(square + depth * (columns[last, point] - z) ** 2) - u
        return
    projections = offsets if kind == HYPERPLANE else spare
    for point in range(count):
        offsets[point] = spare[point] = 0.0
    for column in range(d if kind != SPHERE else 0):
        origin, vector = row[column], row[d + column]
        for point in range(count):
            projections[point] += (columns[column, point] - origin) * vector
    if kind == HYPERPLANE:
        return
    for column in range(d):
        origin, vector = row[column], row[d + column]
        for point in range(count):
            offsets[point] += (columns[column, point] - origin - spare[point] * vector) ** 2
    radius = row[d] if kind == SPHERE else 0.0
    for point in range(count):
        offsets[point] = math.sqrt(offsets[point]) - radius


@part
def misalignment(points: Floats, normals: Floats, point: int | np.integer, row: Floats) -> float:
    """The squared sine of the angle by which a point's unit normal misses the shape's. NaN where it has none."""
    d, kind, dot, norm = points.shape[1], row[KIND], 0.0, TINY
    for column in range(d):
        vector = row[d + column] if kind <= HYPERPLANE else points[point, column] - row[column]
        if kind == ELLIPSE:
            x, y, cos, sin = points[point, 0] - row[0], points[point, 1] - row[1], math.cos(row[4]), math.sin(row[4])
            u, v = (x * cos + y * sin) * row[3] / row[2], (y * cos - x * sin) * row[2] / row[3]
            vector = u * sin + v * cos if column else u * cos - v * sin
        dot, norm = dot + vector * normals[point, column], norm + vector * vector
    return dot * dot / norm if kind == LINE else 1 - dot * dot / norm


@inlined
def price(kind: float, d: int, mass: float, sigma: float, span: float) -> float:
    """The nats that state a patch: ln(range / standard error) for each parameter, and its ends among its points."""
    return freedoms(kind, d) / 2 * np.log1p(span * span * mass / (sigma * sigma)) + 2 * np.log1p(mass)


class Patch(Family):
    """Patches of one kind. The plain family measures and fits them, and the extents stay as they are."""

    def __init__(self, kind: int, dimensions: int) -> None:
        self.kind, self.dimensions = kind, dimensions
        self.plain = (Flat(), Hyperplane(), Circle() if dimensions == 2 else Sphere(), Ellipse())[kind]
        self.width = (2 * dimensions, 2 * dimensions, dimensions + 1, 5)[kind]

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return self.plain.distances(points, shapes[:, : self.width].copy(), pairs)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        fitted = shapes.copy()
        fitted[:, : self.width] = self.plain.refit(points, shapes[:, : self.width].copy(), pairs, weights)
        return fitted

    def codimensions(self, points: Floats, shapes: Floats) -> float:
        return codimension(self.kind, self.dimensions)

    def log_extents(self, shapes: Floats) -> Floats:
        return shapes[:, LOG_AREA]

    def surcharges(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return edge_costs(points, shapes, *pairs)

    def parameter_costs(self, shapes: Floats, masses: Floats, variances: Floats, span: float) -> Floats:
        return np.asarray(price(self.kind, self.dimensions, masses, np.sqrt(variances), span))  # type: ignore[arg-type]


@kernel
def edge_costs(points: Floats, shapes: Floats, starts: Indices, members: Indices) -> Floats:
    costs = np.empty(len(members))
    for shape in range(len(shapes)):
        row = shapes[shape]
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            first, second = places(points, np.uint32(members[pair]), row)
            costs[pair] = overshoot(row, first, second) / row[SOFTNESS]
    return costs
