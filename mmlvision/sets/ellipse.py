"""Ellipses in the plane. A row is (x, y, a, b, angle), with semi-axis `a` along the angle."""

import math
from typing import Any

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import inlined, kernel, part
from mmlvision.sets.descent import Descending, descend, information
from mmlvision.sets.pairs import Pairs

MAX_FOOT_STEPS = 30  # points near the outline take one or two; those near a centre of curvature take many
NEAR = 0.1  # of the radius of curvature: this close to the outline, the search converges at once
NEAR_SETTLED = 2e-2  # radians, as below
FOOT_SETTLED = 1e-3  # radians: the next step would be about its square, and the distance is off by the square of that
OFF_AXIS = 1e-9  # share of the semi-axis: on the axis itself the search could not leave the vertex


class Ellipse(Descending):
    """Ellipses, fitted on the true orthogonal distance."""

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return ellipse_offsets(points, shapes, *pairs) ** 2

    def misalignments(self, points: Floats, normals: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        """The squared sine of the angle between each point's normal and that of the similar ellipse through it."""
        return ellipse_misalignments(points, normals, shapes, *pairs)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        return refit_ellipses(points, shapes, *pairs, weights, self.trust)

    def information(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        """Each ellipse's (5, 5) normal matrix, whose inverse times the noise variance is its covariance."""
        return ellipse_information(points, shapes, *pairs, weights)

    def log_extents(self, shapes: Floats) -> Floats:
        return log_perimeters(shapes)

    def parameter_counts(self, shapes: Floats) -> float:
        return 5.0


@inlined
def perimeter(a: Any, b: Any) -> Any:
    """Ramanujan's first approximation: within 0.5 % for any axes."""
    return np.pi * (3 * (a + b) - np.sqrt((3 * a + b) * (a + 3 * b)))


@kernel
def log_perimeters(shapes: Floats) -> Floats:
    logs = np.empty(len(shapes), np.float64)
    for shape in range(len(shapes)):
        logs[shape] = np.log(perimeter(shapes[shape, 2], shapes[shape, 3]))
    return logs


def canonical(ellipses: Floats) -> Floats:
    """The same ellipses with a >= b, and angles in [0, pi)."""
    a, b = ellipses[:, 2], ellipses[:, 3]
    result = ellipses.copy()
    result[:, 2], result[:, 3] = np.maximum(a, b), np.minimum(a, b)
    result[:, 4] = (ellipses[:, 4] + (a < b) * (np.pi / 2)) % np.pi % np.pi  # -1e-17 % pi is pi
    return result


@inlined
def foot(u: float, v: float, a: float, b: float) -> tuple[float, float]:
    """The cosine and sine of the parameter of the outline's point nearest to (u, v), in the ellipse's own frame.

    Each step projects the point onto the circle of curvature at the current guess.
    """
    x, y = abs(u) + OFF_AXIS * a, abs(v) + OFF_AXIS * b
    norm = 1 / math.sqrt((x * b) ** 2 + (y * a) ** 2)
    cos, sin = x * b * norm, y * a * norm
    bend_x, bend_y = (a * a - b * b) / a, (b * b - a * a) / b
    if x < bend_x * cos:  # deep inside, past the vertex's centre of curvature: the foot is on the flank
        cos, sin = x / bend_x, math.sqrt(1 - (x / bend_x) ** 2)
    elif y < bend_y * sin:
        cos, sin = math.sqrt(1 - (y / bend_y) ** 2), y / bend_y
    for _ in range(MAX_FOOT_STEPS):
        hub_x, hub_y = bend_x * cos * cos * cos, bend_y * sin * sin * sin
        radius_squared = (a * cos - hub_x) ** 2 + (b * sin - hub_y) ** 2
        stretch = math.sqrt(radius_squared / ((x - hub_x) ** 2 + (y - hub_y) ** 2 + (OFF_AXIS * b) ** 2))
        new_cos, new_sin = (hub_x + (x - hub_x) * stretch) * b, (hub_y + (y - hub_y) * stretch) * a
        new_cos, new_sin = new_cos if new_cos > 0 else 0.0, new_sin if new_sin > 0 else 0.0
        norm = 1 / math.sqrt(new_cos * new_cos + new_sin * new_sin)
        moved = abs(new_sin * cos - new_cos * sin) * norm
        cos, sin = new_cos * norm, new_sin * norm
        if moved < (FOOT_SETTLED if abs(stretch - 1) > NEAR else NEAR_SETTLED):
            break
    return math.copysign(cos, u), math.copysign(sin, v)


@inlined
def project(u: float, v: float, a: float, b: float) -> tuple[float, float, float, float, float]:
    """The signed distance of (u, v), positive outside; the foot's cosine and sine; and the outward unit normal."""
    cos, sin = foot(u, v, a, b)
    norm = 1 / math.sqrt((b * cos) ** 2 + (a * sin) ** 2)
    nu, nv = b * cos * norm, a * sin * norm
    return (u - a * cos) * nu + (v - b * sin) * nv, cos, sin, nu, nv


@kernel
def ellipse_offsets(points: Floats, shapes: Floats, starts: Indices, members: Indices) -> Floats:
    """Each pair's signed distance, positive outside."""
    offsets = np.empty(len(members), np.float64)
    for shape in range(len(shapes)):
        a, b, cos, sin = shapes[shape, 2], shapes[shape, 3], math.cos(shapes[shape, 4]), math.sin(shapes[shape, 4])
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point = np.uint32(members[pair])
            x, y = points[point, 0] - shapes[shape, 0], points[point, 1] - shapes[shape, 1]
            offsets[pair] = project(x * cos + y * sin, y * cos - x * sin, a, b)[0]
    return offsets


@kernel
def ellipse_misalignments(points: Floats, normals: Floats, shapes: Floats, starts: Indices, members: Indices) -> Floats:
    errors = np.empty(len(members), np.float64)
    for shape in range(len(shapes)):
        a, b, cos, sin = shapes[shape, 2], shapes[shape, 3], math.cos(shapes[shape, 4]), math.sin(shapes[shape, 4])
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point = np.uint32(members[pair])
            x, y = points[point, 0] - shapes[shape, 0], points[point, 1] - shapes[shape, 1]
            u, v = (x * cos + y * sin) * b / a, (y * cos - x * sin) * a / b
            cross = (u * cos - v * sin) * normals[point, 1] - (u * sin + v * cos) * normals[point, 0]
            errors[pair] = cross * cross / (u * u + v * v + (OFF_AXIS * b) ** 2)
    return errors


@inlined
def plus(row: tuple[float, ...], factor: float, t: tuple[float, ...]) -> tuple[float, ...]:
    """A row of normal equations with one more term. Tuples stay in registers, where arrays would not."""
    r, f = row, factor
    return r[0] + f * t[0], r[1] + f * t[1], r[2] + f * t[2], r[3] + f * t[3], r[4] + f * t[4], r[5] + f * t[5]


@part
def linearise(points: Floats, shape: Floats, members: Indices, weights: Floats, system: Floats) -> float:
    a, b, cos, sin = shape[2], shape[3], math.cos(shape[4]), math.sin(shape[4])
    if not (a > 0 and b > 0):
        return np.nan
    zeros: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    by_x = by_y = by_a = by_b = by_angle = zeros
    error = 0.0
    for pair in range(len(members)):
        point, weight = np.uint32(members[pair]), weights[pair]
        if weight > 0:
            x, y = points[point, 0] - shape[0], points[point, 1] - shape[1]
            off, foot_cos, foot_sin, nu, nv = project(x * cos + y * sin, y * cos - x * sin, a, b)
            turn = a * foot_cos * nv - b * foot_sin * nu
            terms = (nu * cos - nv * sin, nu * sin + nv * cos, nu * foot_cos, nv * foot_sin, turn, off)
            by_x, by_y = plus(by_x, weight * terms[0], terms), plus(by_y, weight * terms[1], terms)
            by_a, by_b = plus(by_a, weight * terms[2], terms), plus(by_b, weight * terms[3], terms)
            by_angle, error = plus(by_angle, weight * turn, terms), error + weight * off * off
    for column in range(6):
        system[0, column], system[1, column], system[2, column] = by_x[column], by_y[column], by_a[column]
        system[3, column], system[4, column] = by_b[column], by_angle[column]
    return error


@kernel
def refit_ellipses(
    points: Floats, shapes: Floats, starts: Indices, members: Indices, weights: Floats, trust: float
) -> Floats:
    return descend(linearise, 5, points, shapes, starts, members, weights, trust)


@kernel
def ellipse_information(points: Floats, shapes: Floats, starts: Indices, members: Indices, weights: Floats) -> Floats:
    return information(linearise, 5, points, shapes, starts, members, weights)
