"""Straight lines in any dimension. A row is the centroid, then the unit direction."""

import math

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined
from mmlvision.sets.geometry import Geometry, Layout, kernels_of, whole_row
from mmlvision.sets.moments import ITERATIONS, fill_centroid, normalise, refit_flats
from mmlvision.sets.pairs import Pairs


@inlined
def along(points: Floats, point: int, row: Floats) -> float:
    d, length = uint64(points.shape[1]), 0.0
    if d == 3:  # unrolled, for speed
        x, y, z = points[point, 0] - row[0], points[point, 1] - row[1], points[point, 2] - row[2]
        return x * row[3] + y * row[4] + z * row[5]
    for column in range(d):
        length += (points[point, column] - row[column]) * row[d + column]
    return length


@inlined
def start(points: Floats, normals: Floats, members: Indices, row: Floats, scratch: Floats) -> None:
    """The power method, from the direction between the first point and the last."""
    d = points.shape[1]
    fill_centroid(points, members, row)
    for column in range(d):
        row[d + column] = points[members[-1], column] - points[members[0], column]
    for _ in range(ITERATIONS if len(members) > 2 else 0):
        for column in range(d):
            scratch[0, column] = 0.0
        for index in range(len(members)):
            point = uint32(members[index])
            length = along(points, point, row)
            for column in range(d):
                scratch[0, column] += length * (points[point, column] - row[column])
        for column in range(d):
            row[d + column] = scratch[0, column]
        normalise(row[d : 2 * d])
    normalise(row[d : 2 * d])


@inlined
def offset(points: Floats, point: int, row: Floats) -> float:
    # Subtracting squared lengths instead would lose a small distance to rounding.
    d, length, square = uint64(points.shape[1]), along(points, point, row), 0.0
    if d == 3:
        x, y, z = points[point, 0] - row[0], points[point, 1] - row[1], points[point, 2] - row[2]
        return math.sqrt((x - length * row[3]) ** 2 + (y - length * row[4]) ** 2 + (z - length * row[5]) ** 2)
    for column in range(d):
        square += (points[point, column] - row[column] - length * row[d + column]) ** 2
    return math.sqrt(square)


@inlined
def misalignment(points: Floats, normals: Floats, point: int, row: Floats) -> float:
    d, dot = points.shape[1], 0.0
    for column in range(d):
        dot += normals[point, column] * row[d + column]
    return dot * dot


@inlined
def place(points: Floats, point: int, row: Floats) -> tuple[float, float]:
    return along(points, point, row), 0.0


class SpatialLine(Geometry):
    """Lines, fitted in closed form (eq. 12)."""

    kernels = kernels_of(whole_row, start, offset, misalignment, place)

    def layout(self, dimensions: int) -> Layout:
        return Layout(width=2 * dimensions, freedoms=2 * dimensions - 2, codimension=dimensions - 1)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        return refit_flats(points, shapes, pairs, weights, 0)

    def parameter_counts(self, shapes: Floats) -> float:
        return shapes.shape[1] - 2.0
