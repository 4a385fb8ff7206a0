"""Ellipses in the plane. A row is (x, y, a, b, angle), with semi-axis `a` along the angle."""

import math
from typing import Any

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.casts import uint32
from mmlvision.compiling import inlined, kernel
from mmlvision.sets.algebraic import Oval, fit_circle, fit_ellipse
from mmlvision.sets.descent import descent_kernels
from mmlvision.sets.geometry import Geometry, Layout, add_step, bearing, kernels_of

MAX_FOOT_STEPS = 30  # points near the outline take one or two; those near a centre of curvature take many
NEAR = 0.1  # of the radius of curvature: this close to the outline, the search converges at once
NEAR_SETTLED = 2e-2  # radians, as below
FOOT_SETTLED = 1e-3  # radians: the next step would be about its square, and the distance is off by the square of that
OFF_AXIS = 1e-9  # share of the semi-axis: on the axis itself the search could not leave the vertex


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
def foot(u: float, v: float, a: float, b: float, steps: int) -> tuple[float, float]:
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
    for _ in range(steps):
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
def project(u: float, v: float, a: float, b: float, steps: int) -> tuple[float, float, float, float, float]:
    """The signed distance of (u, v), positive outside; the foot's cosine and sine; and the outward unit normal."""
    cos, sin = foot(u, v, a, b, steps)
    norm = 1 / math.sqrt((b * cos) ** 2 + (a * sin) ** 2)
    nu, nv = b * cos * norm, a * sin * norm
    return (u - a * cos) * nu + (v - b * sin) * nv, cos, sin, nu, nv


@inlined
def unpack(row: Floats) -> Oval:
    a = row[2] if row[2] > 0 and row[3] > 0 else np.nan
    return Oval(row[0], row[1], a, row[3], math.cos(row[4]), math.sin(row[4]))


@inlined
def in_frame(points: Floats, point: int, oval: Oval) -> tuple[float, float]:
    x, y = points[point, 0] - oval.x, points[point, 1] - oval.y
    return x * oval.cos + y * oval.sin, y * oval.cos - x * oval.sin


@inlined
def start(points: Floats, normals: Floats, members: Indices, row: Floats, scratch: Floats) -> None:
    """The algebraic conic, or the circle unless the conic is a clearly better ellipse: short arcs fix none."""
    oval, circle = fit_ellipse(points, members, scratch), fit_circle(points, members)
    gain = 0.0
    for index in range(len(members) if oval.b > 0 else 0):
        point = uint32(members[index])
        gain += rough_offset(points, point, circle) ** 2 - rough_offset(points, point, oval) ** 2 * (
            1 + 4 / len(members)
        )
    oval = oval if gain > 0 else circle
    row[0], row[1], row[2], row[3], row[4] = oval.x, oval.y, oval.a, oval.b, math.atan2(oval.sin, oval.cos)


@inlined
def offset(points: Floats, point: int, oval: Oval) -> float:
    u, v = in_frame(points, point, oval)
    return project(u, v, oval.a, oval.b, MAX_FOOT_STEPS)[0]


@inlined
def rough_offset(points: Floats, point: int, oval: Oval) -> float:
    """Right to first order, and exact for a circle. It is ten times as fast as finding the foot."""
    u, v = in_frame(points, point, oval)
    u, v = u / oval.a, v / oval.b
    square = u * u + v * v + TINY
    return (square - math.sqrt(square)) / math.sqrt((u / oval.a) ** 2 + (v / oval.b) ** 2 + TINY)


@inlined
def misalignment(points: Floats, normals: Floats, point: int, oval: Oval) -> float:
    """From the normal of the similar ellipse through the point."""
    u, v = in_frame(points, point, oval)
    u, v = u * oval.b / oval.a, v * oval.a / oval.b
    cross = (u * oval.cos - v * oval.sin) * normals[point, 1] - (u * oval.sin + v * oval.cos) * normals[point, 0]
    return cross * cross / (u * u + v * v + (OFF_AXIS * oval.b) ** 2)


@inlined
def place(points: Floats, point: int, oval: Oval) -> tuple[float, float]:
    u, v = in_frame(points, point, oval)
    return bearing(u * oval.b, v * oval.a) * (oval.a + oval.b) / 2, 0.0


def derivatives_after(steps: int) -> Any:
    @inlined
    def derivatives(points: Floats, point: int, oval: Oval, slopes: Floats, slot: int) -> float:
        u, v = in_frame(points, point, oval)
        off, foot_cos, foot_sin, nu, nv = project(u, v, oval.a, oval.b, steps)
        slopes[0, slot], slopes[1, slot] = nu * oval.cos - nv * oval.sin, nu * oval.sin + nv * oval.cos
        slopes[2, slot], slopes[3, slot] = nu * foot_cos, nv * foot_sin
        slopes[4, slot] = oval.a * foot_cos * nv - oval.b * foot_sin * nu
        return off

    return derivatives


# For points as close as a picture's edges: the first guess at the foot gives their distances to second order.
descend_closely = descent_kernels(unpack, derivatives_after(0), add_step, 1)[0]


class Ellipse(Geometry):
    """Ellipses, fitted on the true orthogonal distance."""

    kernels = kernels_of(
        unpack,
        start,
        offset,
        misalignment,
        place,
        derivatives=derivatives_after(MAX_FOOT_STEPS),
        rough_offset=rough_offset,
    )
    simpler = ("line:Line",)

    def layout(self, dimensions: int) -> Layout:
        return Layout(width=5, freedoms=5, radii=(2, 3), bends=1, fewest=3)

    def log_extents(self, shapes: Floats) -> Floats:
        return log_perimeters(shapes)

    def parameter_counts(self, shapes: Floats) -> float:
        return 5.0
