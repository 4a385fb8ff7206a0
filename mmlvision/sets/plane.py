"""Planes, and hyperplanes in any dimension. A row is the centroid, then the unit normal."""

import math

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import uint64
from mmlvision.compiling import inlined
from mmlvision.sets.geometry import Geometry, Layout, kernels_of, whole_row
from mmlvision.sets.moments import fill_centroid, fill_scatter, least_axis, refit_flats
from mmlvision.sets.pairs import Pairs


@inlined
def start(points: Floats, normals: Floats, members: Indices, row: Floats, scratch: Floats) -> None:
    d = points.shape[1]
    fill_centroid(points, members, row)
    fill_scatter(points, members, row, scratch)
    least_axis(scratch, row[d : 2 * d])


@inlined
def offset(points: Floats, point: int, row: Floats) -> float:
    d = uint64(points.shape[1])
    if d == 3:  # unrolled, for speed
        x, y, z = points[point, 0] - row[0], points[point, 1] - row[1], points[point, 2] - row[2]
        return x * row[3] + y * row[4] + z * row[5]
    height = 0.0
    for column in range(d):
        height += (points[point, column] - row[column]) * row[d + column]
    return height


@inlined
def misalignment(points: Floats, normals: Floats, point: int, row: Floats) -> float:
    d, dot = points.shape[1], 0.0
    for column in range(d):
        dot += normals[point, column] * row[d + column]
    return 1 - dot * dot


@inlined
def place(points: Floats, point: int, row: Floats) -> tuple[float, float]:
    """The first two coordinates, after the reflection that takes the normal to the last axis."""
    d = uint64(points.shape[1])
    last = d - uint64(1)
    upright = row[d + last]
    shift = offset(points, point, row) + math.copysign(1.0, upright) * (points[point, last] - row[last])
    shift /= 1 + abs(upright)
    second = points[point, 1] - row[1] - shift * row[d + uint64(1)]
    return points[point, 0] - row[0] - shift * row[d], second if d > 2 else 0.0


class Hyperplane(Geometry):
    """Flats with one direction off them, fitted in closed form (eq. 12)."""

    kernels = kernels_of(whole_row, start, offset, misalignment, place)
    richer = ("sphere:Sphere",)

    def layout(self, dimensions: int) -> Layout:
        return Layout(width=2 * dimensions, freedoms=dimensions)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        return refit_flats(points, shapes, pairs, weights, -1)

    def parameter_counts(self, shapes: Floats) -> float:
        return shapes.shape[1] / 2
