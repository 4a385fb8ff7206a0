"""Straight lines in the plane. A row is (x, y, dx, dy, length): the centroid, a unit direction and the extent."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, kernel
from mmlvision.sets.geometry import Geometry, Layout, kernels_of
from mmlvision.sets.pairs import Pairs

ROUNDING = 1e-12  # share of the moments: with less spread, the points coincide
UNIFORM_SPREAD = 12.0  # a uniform spread's squared length over its variance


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
    level = s.xx >= s.yy
    dx, dy = level * (s.xx - least) + (not level) * s.xy, level * s.xy + (not level) * (s.yy - least)  # no branch
    norm = math.sqrt(dx * dx + dy * dy)
    return (dx / norm, dy / norm) if norm > 0 else (1.0, 0.0)


class Ray(NamedTuple):
    x: float
    y: float
    dx: float
    dy: float


@inlined
def unpack(row: Floats) -> Ray:
    return Ray(row[0], row[1], row[2], row[3])


@inlined
def start(points: Floats, normals: Floats, members: Indices, row: Floats, scratch: Floats) -> None:
    x0, y0, mass = points[members[0], 0], points[members[0], 1], float(len(members))
    sx = sy = xx = xy = yy = 0.0
    for index in range(len(members)):
        x, y = points[uint32(members[index]), 0] - x0, points[uint32(members[index]), 1] - y0
        sx, sy, xx, xy, yy = sx + x, sy + y, xx + x * x, xy + x * y, yy + y * y
    s = Scatter(mass, x0 + sx / mass, y0 + sy / mass, xx - sx * sx / mass, xy - sx * sy / mass, yy - sy * sy / mass)
    fill_row(s, row)


@inlined
def fill_row(s: Scatter, row: Floats) -> None:
    row[0], row[1] = s.x, s.y
    row[2], row[3] = main_direction(s)
    row[4] = math.sqrt(UNIFORM_SPREAD * abs(s.xx + s.yy - across_error(s)) / s.mass)


@inlined
def offset(points: Floats, point: int, line: Ray) -> float:
    return (points[point, 1] - line.y) * line.dx - (points[point, 0] - line.x) * line.dy


@inlined
def misalignment(points: Floats, normals: Floats, point: int, line: Ray) -> float:
    return (normals[point, 0] * line.dx + normals[point, 1] * line.dy) ** 2


@inlined
def place(points: Floats, point: int, line: Ray) -> tuple[float, float]:
    return (points[point, 0] - line.x) * line.dx + (points[point, 1] - line.y) * line.dy, 0.0


class Line(Geometry):
    """Lines in the plane, fitted in closed form by total least squares."""

    kernels = kernels_of(unpack, start, offset, misalignment, place)
    richer = ("circle:Circle",)

    def layout(self, dimensions: int) -> Layout:
        return Layout(width=5, freedoms=2, lengths=(4,))

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        return refit_lines(points, shapes, *pairs, weights)

    def log_extents(self, shapes: Floats) -> Floats:
        return np.log(shapes[:, 4])

    def parameter_counts(self, shapes: Floats) -> float:
        return 4.0  # two ends


@kernel
def refit_lines(points: Floats, shapes: Floats, starts: Indices, members: Indices, weights: Floats) -> Floats:
    fitted = np.empty(shapes.shape, np.float64)
    for shape in range(len(shapes)):
        for column in range(shapes.shape[1]):
            fitted[shape, column] = shapes[shape, column]
        mass = sx = sy = xx = xy = yy = 0.0
        for pair in range(uint64(starts[shape]), uint64(starts[shape + 1])):
            point, weight = uint32(members[pair]), weights[pair]
            x, y = points[point, 0] - shapes[shape, 0], points[point, 1] - shapes[shape, 1]
            mass, sx, sy = mass + weight, sx + weight * x, sy + weight * y
            xx, xy, yy = xx + weight * x * x, xy + weight * x * y, yy + weight * y * y
        x, y = shapes[shape, 0] + sx / mass, shapes[shape, 1] + sy / mass
        s = Scatter(mass, x, y, xx - sx * sx / mass, xy - sx * sy / mass, yy - sy * sy / mass)
        if s.xx + s.yy - across_error(s) > ROUNDING * (xx + yy):
            fill_row(s, fitted[shape])
    return fitted
