"""Circles in the plane. A row is (x, y, radius)."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.compiling import inlined
from mmlvision.sets.algebraic import fit_circle
from mmlvision.sets.geometry import Geometry, Layout, bearing, kernels_of


class Ring(NamedTuple):
    x: float
    y: float
    radius: float


@inlined
def unpack(row: Floats) -> Ring:
    return Ring(row[0], row[1], row[2] if row[2] > 0 else np.nan)


@inlined
def start(points: Floats, normals: Floats, members: Indices, row: Floats, scratch: Floats) -> None:
    oval = fit_circle(points, members)
    row[0], row[1], row[2] = oval.x, oval.y, oval.a


@inlined
def offset(points: Floats, point: int, ring: Ring) -> float:
    return math.sqrt((points[point, 0] - ring.x) ** 2 + (points[point, 1] - ring.y) ** 2) - ring.radius


@inlined
def misalignment(points: Floats, normals: Floats, point: int, ring: Ring) -> float:
    x, y = points[point, 0] - ring.x, points[point, 1] - ring.y
    return (x * normals[point, 1] - y * normals[point, 0]) ** 2 / (x * x + y * y + TINY)


@inlined
def place(points: Floats, point: int, ring: Ring) -> tuple[float, float]:
    return bearing(points[point, 0] - ring.x, points[point, 1] - ring.y) * ring.radius, 0.0


@inlined
def derivatives(points: Floats, point: int, ring: Ring, slopes: Floats, slot: int) -> float:
    x, y = points[point, 0] - ring.x, points[point, 1] - ring.y
    reach = math.sqrt(x * x + y * y + TINY)
    slopes[0, slot], slopes[1, slot], slopes[2, slot] = x / reach, y / reach, 1.0
    return reach - ring.radius


class Circle(Geometry):
    """Circles, fitted on the true distance: the paper's algebraic one (eq. 5) shrinks short arcs."""

    kernels = kernels_of(unpack, start, offset, misalignment, place, derivatives=derivatives)
    simpler = ("line:Line",)

    def layout(self, dimensions: int) -> Layout:
        return Layout(width=3, freedoms=3, radii=(2,), bends=1)

    def log_extents(self, shapes: Floats) -> Floats:
        return np.log(2 * np.pi * shapes[:, 2])

    def parameter_counts(self, shapes: Floats) -> float:
        return 3.0
