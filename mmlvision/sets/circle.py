"""Circles in the plane. A row is (x, y, radius)."""

import math

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.compiling import kernel, part
from mmlvision.sets.descent import Descending, descend, information
from mmlvision.sets.pairs import Pairs


class Circle(Descending):
    """Circles, fitted on the true distance: the paper's algebraic one (eq. 5) shrinks short arcs."""

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return circle_distances(points, shapes, *pairs)

    def misalignments(self, points: Floats, normals: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        """The squared sine of the angle between each point's normal and the radius through it."""
        return circle_misalignments(points, normals, shapes, *pairs)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        return refit_circles(points, shapes, *pairs, weights, self.trust)

    def information(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        """Each circle's (3, 3) normal matrix, whose inverse times the noise variance is its covariance."""
        return circle_information(points, shapes, *pairs, weights)

    def log_extents(self, shapes: Floats) -> Floats:
        return np.log(2 * np.pi * shapes[:, 2])

    def parameter_counts(self, shapes: Floats) -> float:
        return 3.0


@kernel
def circle_distances(points: Floats, shapes: Floats, starts: Indices, members: Indices) -> Floats:
    errors = np.empty(len(members), np.float64)
    for shape in range(len(shapes)):
        x, y, radius = shapes[shape, 0], shapes[shape, 1], shapes[shape, 2]
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point = np.uint32(members[pair])
            errors[pair] = (math.sqrt((points[point, 0] - x) ** 2 + (points[point, 1] - y) ** 2) - radius) ** 2
    return errors


@kernel
def circle_misalignments(points: Floats, normals: Floats, shapes: Floats, starts: Indices, members: Indices) -> Floats:
    errors = np.empty(len(members), np.float64)
    for shape in range(len(shapes)):
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point = np.uint32(members[pair])
            x, y = points[point, 0] - shapes[shape, 0], points[point, 1] - shapes[shape, 1]
            errors[pair] = (x * normals[point, 1] - y * normals[point, 0]) ** 2 / (x * x + y * y + TINY)
    return errors


@part
def linearise(points: Floats, circle: Floats, members: Indices, weights: Floats, system: Floats) -> float:
    if not circle[2] > 0:
        return np.nan
    mass = sx = sy = xx = xy = ex = ey = er = error = 0.0
    for pair in range(len(members)):
        point, weight = np.uint32(members[pair]), weights[pair]
        x, y = points[point, 0] - circle[0], points[point, 1] - circle[1]
        reach = math.sqrt(x * x + y * y + TINY)
        x, y, off = x / reach, y / reach, reach - circle[2]
        mass, sx, sy = mass + weight, sx + weight * x, sy + weight * y
        xx, xy = xx + weight * x * x, xy + weight * x * y
        ex, ey, er = ex + weight * off * x, ey + weight * off * y, er + weight * off
        error += weight * off * off
    system[0, 0], system[0, 1], system[0, 2], system[0, 3] = xx, xy, sx, ex
    system[1, 1], system[1, 2], system[1, 3] = mass - xx, sy, ey
    system[2, 2], system[2, 3] = mass, er
    return error


@kernel
def refit_circles(
    points: Floats, shapes: Floats, starts: Indices, members: Indices, weights: Floats, trust: float
) -> Floats:
    return descend(linearise, 3, points, shapes, starts, members, weights, trust)


@kernel
def circle_information(points: Floats, shapes: Floats, starts: Indices, members: Indices, weights: Floats) -> Floats:
    return information(linearise, 3, points, shapes, starts, members, weights)
