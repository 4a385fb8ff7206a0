"""Spheres in any dimension. A row is the centre, then the radius."""

import math

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import kernel, part
from mmlvision.sets.circle import TINY
from mmlvision.sets.descent import Descending, descend
from mmlvision.sets.pairs import Pairs


class Sphere(Descending):
    """Spheres, fitted on the true distance: the paper's algebraic one (eq. 5) shrinks small caps."""

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return sphere_distances(points, shapes, *pairs)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        return refit_spheres(points, shapes, *pairs, weights, self.trust)

    def log_extents(self, shapes: Floats) -> Floats:
        return log_area(shapes[:, -1], shapes.shape[1] - 1)


def log_area(radii: Floats, dimensions: int) -> Floats:
    """The logarithm of a whole sphere's surface."""
    unit = math.log(2) + dimensions / 2 * math.log(math.pi) - math.lgamma(dimensions / 2)
    return unit + (dimensions - 1) * np.log(radii)


@kernel
def sphere_distances(points: Floats, shapes: Floats, starts: Indices, members: Indices) -> Floats:
    errors, d = np.empty(len(members)), points.shape[1]
    for shape in range(len(shapes)):
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point, reach = np.uint32(members[pair]), 0.0
            for column in range(d):
                reach += (points[point, column] - shapes[shape, column]) ** 2
            errors[pair] = (math.sqrt(reach) - shapes[shape, d]) ** 2
    return errors


@part
def linearise(points: Floats, sphere: Floats, members: Indices, weights: Floats, system: Floats) -> float:
    d = points.shape[1]
    if not sphere[d] > 0:
        return np.nan
    for row in range(d + 1):
        for column in range(d + 2):
            system[row, column] = 0.0
    error = 0.0
    for pair in range(len(members)):
        point, weight, reach = np.uint32(members[pair]), weights[pair], TINY
        if not weight > 0:
            continue
        for column in range(d):
            reach += (points[point, column] - sphere[column]) ** 2
        reach = math.sqrt(reach)
        off, inverse = reach - sphere[d], 1 / reach
        for row in range(d):
            term = weight * (points[point, row] - sphere[row]) * inverse
            for column in range(row, d):
                system[row, column] += term * inverse * (points[point, column] - sphere[column])
            system[row, d] += term
            system[row, d + 1] += term * off
        system[d, d] += weight
        system[d, d + 1] += weight * off
        error += weight * off * off
    return error


@kernel
def refit_spheres(
    points: Floats, shapes: Floats, starts: Indices, members: Indices, weights: Floats, trust: float
) -> Floats:
    return descend(linearise, points.shape[1] + 1, points, shapes, starts, members, weights, trust)
