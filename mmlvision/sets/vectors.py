"""Vectors and frames in space, as tuples: a kernel keeps them in registers."""

import math

from mmlvision.arrays import TINY, Floats
from mmlvision.compiling import inlined, part

Vector = tuple[float, float, float]
Frame = tuple[Vector, Vector, Vector]  # unit vectors at right angles, right-handed

SWEEPS = 6  # of Jacobi's method, each of which squares the error


@inlined
def vector_at(row: Floats, first: int) -> Vector:
    return row[first], row[first + 1], row[first + 2]


@inlined
def point_at(points: Floats, point: int) -> Vector:
    return points[point, 0], points[point, 1], points[point, 2]


@inlined
def put(vector: Vector, row: Floats, first: int) -> None:
    row[first], row[first + 1], row[first + 2] = vector


@inlined
def dot(one: Vector, other: Vector) -> float:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]


@inlined
def cross(u: Vector, v: Vector) -> Vector:
    return u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]


@inlined
def times(factor: float, vector: Vector) -> Vector:
    return factor * vector[0], factor * vector[1], factor * vector[2]


@inlined
def plus(start: Vector, factor: float, vector: Vector) -> Vector:
    return start[0] + factor * vector[0], start[1] + factor * vector[1], start[2] + factor * vector[2]


@inlined
def unit(vector: Vector) -> Vector:
    return times(1 / math.sqrt(dot(vector, vector) + TINY), vector)


@inlined
def into(frame: Frame, vector: Vector) -> Vector:
    """A vector's coordinates in a frame."""
    return dot(vector, frame[0]), dot(vector, frame[1]), dot(vector, frame[2])


@inlined
def out_of(frame: Frame, u: float, v: float, w: float) -> Vector:
    """The vector with these coordinates."""
    return plus(plus(times(u, frame[0]), v, frame[1]), w, frame[2])


@inlined
def frame_about(direction: Vector) -> Frame:
    """A frame whose last vector is this unit vector."""
    x, y, z = direction
    sign = math.copysign(1.0, z)
    scale = -1 / (sign + z)  # the reflection that takes the direction to z, or to -z
    across = 1 + sign * x * x * scale, sign * x * y * scale, -sign * x
    return across, (x * y * scale, sign + y * y * scale, -y), direction


@part
def diagonalised(diagonal: Vector, off_diagonal: Vector, frame: Frame) -> tuple[Vector, Frame]:
    """The eigenvalues and eigenvectors of a symmetric matrix that is given in a frame: (xx, yy, zz) and (yz, xz, xy).

    A matrix that is nearly diagonal keeps the frame's order.
    """
    (xx, yy, zz), (yz, xz, xy), (x, y, z) = diagonal, off_diagonal, frame
    for _ in range(3 * SWEEPS):  # a turn about z clears xy; then the axes change places
        tan = 2 * xy / (xx - yy + math.copysign(math.sqrt((xx - yy) ** 2 + 4 * xy * xy) + TINY, xx - yy))
        cos = 1 / math.sqrt(1 + tan * tan)
        x, y, z = times(cos, plus(y, -tan, x)), z, times(cos, plus(x, tan, y))
        xx, yy, zz = yy - tan * xy, zz, xx + tan * xy
        yz, xz, xy = cos * (xz + tan * yz), 0.0, cos * (yz - tan * xz)
    return (xx, yy, zz), (x, y, z)
