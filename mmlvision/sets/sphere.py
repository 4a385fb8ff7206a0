"""Spheres in any dimension. A row is the centre, then the radius."""

import math

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined
from mmlvision.sets.geometry import Geometry, Layout, bearing, kernels_of, whole_row
from mmlvision.sets.moments import fill_centroid, fill_scatter, least_axis


@inlined
def squared_reach(points: Floats, point: int, center: Floats) -> float:
    if points.shape[1] == 3:  # unrolled, for speed
        x, y, z = points[point, 0] - center[0], points[point, 1] - center[1], points[point, 2] - center[2]
        return x * x + y * y + z * z + TINY
    square = TINY
    for column in range(uint64(points.shape[1])):
        square += (points[point, column] - center[column]) ** 2
    return square


@inlined
def start(points: Floats, normals: Floats, members: Indices, row: Floats, scratch: Floats) -> None:
    """Taubin's fit: the hyperplane through the points, each lifted by its squared distance from their centroid."""
    d, count, axis = points.shape[1], len(members), scratch[-1]
    fill_centroid(points, members, row)
    fill_scatter(points, members, row, scratch)
    mean = TINY
    for column in range(d):
        mean, scratch[d, column] = mean + scratch[column, column], 0.0
    scale, scratch[d, d] = 0.5 / math.sqrt(mean), 0.0
    for index in range(count):
        point = uint32(members[index])
        lift = (squared_reach(points, point, row) - mean) * scale
        scratch[d, d] += lift * lift / count
        for column in range(d):
            scratch[d, column] += lift * (points[point, column] - row[column]) / count
    least_axis(scratch, axis[: d + 1])
    reach = math.sqrt(mean) / axis[d]
    for column in range(d):
        row[column] -= axis[column] * reach
    row[d] = abs(reach)


@inlined
def offset(points: Floats, point: int, row: Floats) -> float:
    return math.sqrt(squared_reach(points, point, row)) - row[uint64(points.shape[1])]


@inlined
def misalignment(points: Floats, normals: Floats, point: int, row: Floats) -> float:
    dot = 0.0
    for column in range(points.shape[1]):
        dot += (points[point, column] - row[column]) * normals[point, column]
    return 1 - dot * dot / squared_reach(points, point, row)


@inlined
def place(points: Floats, point: int, row: Floats) -> tuple[float, float]:
    """Longitude and latitude, in the first three coordinates."""
    x, y, radius = points[point, 0] - row[0], points[point, 1] - row[1], row[uint64(points.shape[1])]
    z = points[point, 2] - row[2] if points.shape[1] > 2 else 0.0
    return bearing(x, y) * radius, bearing(math.sqrt(x * x + y * y), z) * radius


@inlined
def derivatives(points: Floats, point: int, row: Floats, slopes: Floats, slot: int) -> float:
    d, reach = uint64(points.shape[1]), math.sqrt(squared_reach(points, point, row))
    for column in range(d):
        slopes[column, slot] = (points[point, column] - row[column]) / reach
    slopes[d, slot] = 1.0
    return reach - row[d] if row[d] > 0 else np.nan


class Sphere(Geometry):
    """Spheres, fitted on the true distance: the paper's algebraic one (eq. 5) shrinks small caps."""

    kernels = kernels_of(whole_row, start, offset, misalignment, place, derivatives=derivatives)
    simpler = ("plane:Hyperplane",)
    richer = ("cylinder:Cylinder",)

    def layout(self, dimensions: int) -> Layout:
        return Layout(width=dimensions + 1, freedoms=dimensions + 1, radii=(dimensions,), bends=dimensions - 1)

    def log_extents(self, shapes: Floats) -> Floats:
        return log_area(shapes[:, -1], shapes.shape[1] - 1)


def log_area(radii: Floats, dimensions: int) -> Floats:
    """The logarithm of a whole sphere's surface."""
    unit = math.log(2) + dimensions / 2 * math.log(math.pi) - math.lgamma(dimensions / 2)
    return unit + (dimensions - 1) * np.log(radii)
