"""Straight lines in the plane. A row is (x, y, dx, dy, length): the centroid, a unit direction and the extent."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import inlined, kernel
from mmlvision.sets.family import Family
from mmlvision.sets.pairs import Pairs

ROUNDING = 1e-12  # share of the moments: with less spread, the points coincide
UNIFORM_SPREAD = 12.0  # a uniform spread's squared length over its variance


class Line(Family):
    """Lines in the plane, fitted in closed form by total least squares."""

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return line_distances(points, shapes, *pairs)

    def misalignments(self, points: Floats, normals: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        """The squared sine of the angle between each point's normal and the line's."""
        return line_misalignments(normals, shapes, *pairs)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        return refit_lines(points, shapes, *pairs, weights)

    def log_extents(self, shapes: Floats) -> Floats:
        return np.log(shapes[:, 4])

    def parameter_counts(self, shapes: Floats) -> float:
        return 4.0  # two ends


class Scatter(NamedTuple):
    """The weighted second moments of some points about their centroid."""

    mass: float
    x: float
    y: float
    xx: float
    xy: float
    yy: float


@inlined
def across_error(s: Scatter) -> float:
    """The summed squared distance to the best line: the scatter's smaller eigenvalue."""
    return (s.xx + s.yy - math.sqrt((s.xx - s.yy) ** 2 + 4 * s.xy * s.xy)) / 2


@inlined
def main_direction(s: Scatter) -> tuple[float, float]:
    """The unit direction of the best line."""
    least = across_error(s)
    dx, dy = (s.xx - least, s.xy) if s.xx >= s.yy else (s.xy, s.yy - least)
    norm = math.sqrt(dx * dx + dy * dy)
    return (dx / norm, dy / norm) if norm > 0 else (1.0, 0.0)


@kernel
def line_distances(points: Floats, shapes: Floats, starts: Indices, members: Indices) -> Floats:
    errors = np.empty(len(members), np.float64)
    for shape in range(len(shapes)):
        x, y, dx, dy = shapes[shape, 0], shapes[shape, 1], shapes[shape, 2], shapes[shape, 3]
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point = np.uint32(members[pair])
            errors[pair] = ((points[point, 1] - y) * dx - (points[point, 0] - x) * dy) ** 2
    return errors


@kernel
def line_misalignments(normals: Floats, shapes: Floats, starts: Indices, members: Indices) -> Floats:
    errors = np.empty(len(members), np.float64)
    for shape in range(len(shapes)):
        dx, dy = shapes[shape, 2], shapes[shape, 3]
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point = np.uint32(members[pair])
            errors[pair] = (normals[point, 0] * dx + normals[point, 1] * dy) ** 2
    return errors


@kernel
def refit_lines(points: Floats, shapes: Floats, starts: Indices, members: Indices, weights: Floats) -> Floats:
    fitted = np.empty(shapes.shape, np.float64)
    for shape in range(len(shapes)):
        for column in range(shapes.shape[1]):
            fitted[shape, column] = shapes[shape, column]
        mass = sx = sy = xx = xy = yy = 0.0
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point, weight = np.uint32(members[pair]), weights[pair]
            x, y = points[point, 0] - shapes[shape, 0], points[point, 1] - shapes[shape, 1]
            mass, sx, sy = mass + weight, sx + weight * x, sy + weight * y
            xx, xy, yy = xx + weight * x * x, xy + weight * x * y, yy + weight * y * y
        s = Scatter(mass, sx / mass, sy / mass, xx - sx * sx / mass, xy - sx * sy / mass, yy - sy * sy / mass)
        along = s.xx + s.yy - across_error(s)
        if along > ROUNDING * (xx + yy):
            fitted[shape, 0] += s.x
            fitted[shape, 1] += s.y
            fitted[shape, 2], fitted[shape, 3] = main_direction(s)
            fitted[shape, 4] = math.sqrt(UNIFORM_SPREAD * along / mass)
    return fitted
