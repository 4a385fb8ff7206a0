"""Taubin's fit of a polynomial surface to points in space. It needs no start, and so gives one to the true fits.

Ten terms make every quadric: cylinders, cones and ellipsoids. Fourteen make the cyclides, of which a torus is one.
"""

import math

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.casts import int64, uint32
from mmlvision.compiling import inlined, part
from mmlvision.sets.descent import solve
from mmlvision.sets.moments import normalise
from mmlvision.sets.vectors import Vector, dot, plus, point_at, times

QUADRIC, CYCLIDE = 10, 14  # terms
SAMPLE = 64  # members that a start looks at, at least: the steps that follow take them all
RIDGE = 1e-11  # share of the diagonal, added so that exact points can be solved for
ITERATIONS = 4  # of the inverse power method
NUDGE = 1e-6  # spreads: the step that measures a slope
COEFFICIENTS, TERMS, NUDGED = -5, -6, -7  # rows of the scratch
SLOPES = CYCLIDE + 1  # the first column of the sums over the gradients; those over the values stand before it


@inlined
def stride_of(members: Indices) -> int:
    """Odd, since points often come in pairs."""
    return (max(len(members) // SAMPLE, 1) - 1) | 1


@part
def middle_of(points: Floats, members: Indices) -> tuple[Vector, float]:
    """About the members' centroid, and their rms distance from it."""
    first, total, squares, count = point_at(points, uint32(members[0])), (0.0, 0.0, 0.0), 0.0, 0.0
    for index in range(0, len(members), stride_of(members)):
        ray = plus(point_at(points, uint32(members[index])), -1.0, first)
        total, squares, count = plus(total, 1.0, ray), squares + dot(ray, ray), count + 1
    return plus(first, 1 / count, total), math.sqrt(abs(squares - dot(total, total) / count) / count + TINY)


@part
def fill_terms(place: Vector, terms: Floats) -> None:
    (x, y, z), square = place, dot(place, place)
    terms[0], terms[1], terms[2], terms[3] = 1.0, x, y, z
    terms[4], terms[5], terms[6], terms[7], terms[8], terms[9] = x * x, y * y, z * z, y * z, x * z, x * y
    terms[10], terms[11], terms[12], terms[13] = square * x, square * y, square * z, square * square


@part
def fill_slopes(place: Vector, axis: int, size: int, scratch: Floats) -> float:
    """Turns the terms at a place into their slopes along an axis, and returns the polynomial's."""
    fill_terms(plus(place, NUDGE, (1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2))), scratch[NUDGED])
    slope = 0.0
    for term in range(size):
        scratch[NUDGED, term] = (scratch[NUDGED, term] - scratch[TERMS, term]) / NUDGE
        slope += scratch[NUDGED, term] * scratch[COEFFICIENTS, term]
    return slope


@part
def add_products(values: Floats, size: int, sums: Floats, first: int) -> None:
    for row in range(size):
        for column in range(size):
            sums[row, uint32(first + column)] += values[row] * values[column]


@part
def fit_polynomial(points: Floats, members: Indices, size: int, scratch: Floats) -> tuple[Vector, float]:
    """Fills the coefficients whose values are least against their gradients. Returns their origin and unit."""
    (middle, spread), stride = middle_of(points, members), stride_of(members)
    coefficients, system = scratch[COEFFICIENTS, :size], scratch[CYCLIDE:]
    for row in range(size):
        coefficients[row] = (row + math.pi) * math.e % 1 - 0.5
        for column in range(SLOPES + size):
            scratch[row, column] = 0.0
    for index in range(0, len(members), stride):
        place = times(1 / spread, plus(point_at(points, uint32(members[index])), -1.0, middle))
        fill_terms(place, scratch[TERMS])
        add_products(scratch[TERMS], size, scratch, int64(0))
        fill_slopes(place, index // stride % 3, size, scratch)  # the gradients only set the scale: a third will do
        add_products(scratch[NUDGED], size, scratch, int64(SLOPES))
    for _ in range(ITERATIONS):
        for row in range(size):
            system[row, size] = 0.0
            for column in range(size):
                system[row, column] = scratch[row, column]
                system[row, size] += scratch[row, SLOPES + column] * coefficients[column]
            system[row, row] *= 1 + RIDGE
        solve(system, size, coefficients)
        normalise(coefficients)
    return middle, spread


@part
def gradient_at(place: Vector, size: int, scratch: Floats) -> Vector:
    """That of the polynomial that was fitted last, at a place in its own origin and unit."""
    fill_terms(place, scratch[TERMS])
    x, y = fill_slopes(place, int64(0), size, scratch), fill_slopes(place, int64(1), size, scratch)
    return x, y, fill_slopes(place, int64(2), size, scratch)
