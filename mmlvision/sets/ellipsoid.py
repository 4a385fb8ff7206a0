"""Ellipsoids in space. A row is the centre, the three semi-axes, and their three unit directions.

An ellipsoid is a sphere under a symmetric stretch. A step shifts it and changes the stretch's six entries, all in its
own frame. Unlike angles, these stay meaningful where two axes are equal.
"""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.casts import int64, uint32
from mmlvision.compiling import inlined, part
from mmlvision.sets.geometry import Geometry, Layout, bearing, kernels_of
from mmlvision.sets.implicit import COEFFICIENTS, QUADRIC, fit_polynomial
from mmlvision.sets.sphere import start as start_sphere
from mmlvision.sets.vectors import Frame, Vector, diagonalised, dot, into, out_of, plus, point_at, put, times, vector_at

FREEDOMS = 9
MAX_FOOT_STEPS = 60  # points near the surface take two or three; those near a centre of curvature take many
FOOT_SETTLED = 1e-7  # share of the semi-axes by which the foot still misses the surface: one more step squares it
OFF_AXIS = 1e-9  # share of the semi-axis: in a plane of symmetry the search could not leave the plane
UPRIGHT = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


class Egg(NamedTuple):
    center: Vector
    axes: Vector
    frame: Frame


@inlined
def unpack(row: Floats) -> Egg:
    axes = row[3] if row[3] > 0 and row[4] > 0 and row[5] > 0 else np.nan, row[4], row[5]
    return Egg(vector_at(row, 0), axes, (vector_at(row, 6), vector_at(row, 9), vector_at(row, 12)))


@part
def fill_row(egg: Egg, row: Floats) -> None:
    put(egg.center, row, 0)
    put(egg.axes, row, 3)
    for axis in range(3):
        put(egg.frame[axis], row, 6 + 3 * axis)


@inlined
def in_frame(points: Floats, point: int, egg: Egg) -> Vector:
    return into(egg.frame, plus(point_at(points, point), -1.0, egg.center))


@inlined
def over(one: Vector, other: Vector) -> Vector:
    return one[0] / other[0], one[1] / other[1], one[2] / other[2]


@part
def project(place: Vector, axes: Vector) -> tuple[float, Vector, Vector]:
    """A place's signed distance, its foot as a point of the unit sphere, and the outward unit normal there.

    The foot is `axes * place / (axes**2 + t)`. The reciprocal of its length is nearly linear in t, and concave.
    """
    (a, b, c), least = axes, min(axes[0], axes[1], axes[2]) ** 2
    x, y, z = a * (abs(place[0]) + OFF_AXIS * a), b * (abs(place[1]) + OFF_AXIS * b), c * (abs(place[2]) + OFF_AXIS * c)
    excess = a * a - least, b * b - least, c * c - least
    lowest = max(x - excess[0], y - excess[1], z - excess[2])
    shift = max(least, lowest)
    for _ in range(MAX_FOOT_STEPS):
        spans = plus(excess, shift, (1.0, 1.0, 1.0))
        foot = over((x, y, z), spans)
        miss = math.sqrt(dot(foot, foot)) - 1
        shift = max(shift + miss * dot(foot, foot) / dot(foot, over(foot, spans)), lowest)
        if not abs(miss) > FOOT_SETTLED:
            break
    u, v, w = over((x, y, z), plus(excess, shift, (1.0, 1.0, 1.0)))
    foot = math.copysign(u, place[0]), math.copysign(v, place[1]), math.copysign(w, place[2])
    normal = over(foot, axes)
    length = math.sqrt(dot(normal, normal))
    return (dot(normal, place) - math.sqrt(dot(foot, foot))) / length, foot, times(1 / length, normal)


@inlined
def offset(points: Floats, point: int, egg: Egg) -> float:
    return project(in_frame(points, point, egg), egg.axes)[0]


@inlined
def rough_offset(points: Floats, point: int, egg: Egg) -> float:
    """Right to first order, and exact for a sphere."""
    place = over(in_frame(points, point, egg), egg.axes)
    square, normal = dot(place, place) + TINY, over(place, egg.axes)
    return (square - math.sqrt(square)) / math.sqrt(dot(normal, normal) + TINY)


@part
def fit_quadric(points: Floats, members: Indices, scratch: Floats) -> Egg:
    """Taubin's quadric. It has NaN axes if it is no ellipsoid."""
    (middle, spread), terms = fit_polynomial(points, members, int64(QUADRIC), scratch), scratch[COEFFICIENTS]
    bends, frame = diagonalised(vector_at(terms, 4), times(0.5, vector_at(terms, 7)), UPRIGHT)
    slopes = times(0.5, into(frame, vector_at(terms, 1)))
    u, v, w = over(slopes, bends)
    level = (dot(slopes, (u, v, w)) - terms[0]) * spread**2
    axes = np.sqrt(level / bends[0]), np.sqrt(level / bends[1]), np.sqrt(level / bends[2])
    return Egg(plus(middle, -spread, out_of(frame, u, v, w)), axes, frame)


@inlined
def start(points: Floats, normals: Floats, members: Indices, row: Floats, scratch: Floats) -> None:
    """The sphere, unless the quadric is a clearly better ellipsoid: a small cap fixes none."""
    start_sphere(points, normals, members, row, scratch)
    egg = ball = Egg(vector_at(row, 0), (row[3], row[3], row[3]), UPRIGHT)
    gain = 0.0
    if len(members) >= FREEDOMS:
        egg = fit_quadric(points, members, scratch)
        for index in range(len(members)):
            point = uint32(members[index])
            gain += rough_offset(points, point, ball) ** 2
            gain -= rough_offset(points, point, egg) ** 2 * (1 + FREEDOMS / len(members))
    fill_row(egg if gain > 0 else ball, row)


@inlined
def misalignment(points: Floats, normals: Floats, point: int, egg: Egg) -> float:
    """From the normal of the similar ellipsoid through the point."""
    normal = over(over(in_frame(points, point, egg), egg.axes), egg.axes)
    return 1 - dot(normal, into(egg.frame, point_at(normals, point))) ** 2 / (dot(normal, normal) + TINY)


@inlined
def place(points: Floats, point: int, egg: Egg) -> tuple[float, float]:
    """Longitude and latitude."""
    (u, v, w), radius = over(in_frame(points, point, egg), egg.axes), (egg.axes[0] + egg.axes[1] + egg.axes[2]) / 3
    return bearing(u, v) * radius, bearing(math.sqrt(u * u + v * v), w) * radius


@inlined
def derivatives(points: Floats, point: int, egg: Egg, slopes: Floats, slot: int) -> float:
    distance, (u, v, w), (x, y, z) = project(in_frame(points, point, egg), egg.axes)
    slopes[0, slot], slopes[1, slot], slopes[2, slot] = x, y, z
    slopes[3, slot], slopes[4, slot], slopes[5, slot] = x * u, y * v, z * w
    slopes[6, slot], slopes[7, slot], slopes[8, slot] = y * w + z * v, x * w + z * u, x * v + y * u
    return distance


@inlined
def move(row: Floats, step: Floats, moved: Floats) -> None:
    egg = unpack(row)
    axes, frame = diagonalised(plus(egg.axes, 1.0, vector_at(step, 3)), vector_at(step, 6), egg.frame)
    fill_row(Egg(plus(egg.center, 1.0, out_of(egg.frame, step[0], step[1], step[2])), axes, frame), moved)


class Ellipsoid(Geometry):
    """Ellipsoids, spheres included, fitted on the true distance."""

    kernels = kernels_of(
        unpack, start, offset, misalignment, place, derivatives=derivatives, move=move, rough_offset=rough_offset
    )
    simpler = ("plane:Hyperplane", "cylinder:Cylinder")

    def layout(self, dimensions: int) -> Layout:
        return Layout(width=15, freedoms=FREEDOMS, radii=(3, 4, 5), bends=2, fewest=4)
