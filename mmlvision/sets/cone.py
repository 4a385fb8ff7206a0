"""Cones in space. A row is a point of the axis, its unit direction, the radius there, and the half angle.

The point lies among the data and not at the apex, so a cone may be as slender as a cylinder or as flat as a plane.
The angle is negative where the cone narrows along the direction. A step is a cylinder's, and a change of the angle.
"""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import inlined, part
from mmlvision.sets.algebraic import scatter
from mmlvision.sets.geometry import Geometry, Layout, bearing, kernels_of
from mmlvision.sets.implicit import QUADRIC
from mmlvision.sets.line import main_direction
from mmlvision.sets.revolution import (
    Axis,
    about,
    axis_of,
    fill_axis_slopes,
    move_axis,
    profile_of,
    reach_of,
    start_about_axes,
)
from mmlvision.sets.vectors import into, plus, point_at, put, vector_at

LAYOUT = Layout(width=8, freedoms=6, radii=(6,), bends=1, oriented=5)


class Funnel(NamedTuple):
    axis: Axis
    radius: float
    cos: float  # of the half angle
    sin: float


@inlined
def unpack(row: Floats) -> Funnel:
    return Funnel(axis_of(row), row[6] if row[6] > 0 else np.nan, math.cos(row[7]), math.sin(row[7]))


@part
def fit_profile(points: Floats, members: Indices, row: Floats) -> None:
    sums = scatter(profile_of(points, members, row))
    outward, along = main_direction(sums)
    put(plus(vector_at(row, 0), sums.y, vector_at(row, 3)), row, 0)
    row[6], row[7] = sums.x, math.atan(outward / along)


@inlined
def in_profile(reach: float, along: float, funnel: Funnel) -> tuple[float, float]:
    """A point's height above the slope, and its place along it."""
    out = reach - funnel.radius
    return out * funnel.cos - along * funnel.sin, out * funnel.sin + along * funnel.cos


@inlined
def offset(points: Floats, point: int, funnel: Funnel) -> float:
    u, v, along = about(funnel.axis, points, point)
    height, slant = in_profile(reach_of(u, v), along, funnel)
    if funnel.radius + slant * funnel.sin < 0:  # the apex is the nearest point
        return math.hypot(height, slant + funnel.radius / funnel.sin)
    return height


@inlined
def misalignment(points: Floats, normals: Floats, point: int, funnel: Funnel) -> float:
    (u, v, _), (nu, nv, nw) = about(funnel.axis, points, point), into(funnel.axis.frame, point_at(normals, point))
    return 1 - ((u * nu + v * nv) / reach_of(u, v) * funnel.cos - nw * funnel.sin) ** 2


@inlined
def place(points: Floats, point: int, funnel: Funnel) -> tuple[float, float]:
    u, v, along = about(funnel.axis, points, point)
    return bearing(u, v) * funnel.radius, in_profile(reach_of(u, v), along, funnel)[1]


@inlined
def derivatives(points: Floats, point: int, funnel: Funnel, slopes: Floats, slot: int) -> float:
    u, v, along = about(funnel.axis, points, point)
    reach = reach_of(u, v)
    height, slant = in_profile(reach, along, funnel)
    if funnel.radius + slant * funnel.sin < 0:  # the offset falls as the apex comes nearer
        back = funnel.radius / funnel.sin
        beyond, apex = slant + back, -back * funnel.cos
        distance = reach_of(height, beyond)
        fill_axis_slopes(u / distance, v / distance, apex, 1.0, slopes, slot)
        lift = (along - apex) / distance / funnel.sin
        slopes[4, slot], slopes[5, slot] = -lift, lift * back
        return distance
    fill_axis_slopes(u / reach, v / reach, along * funnel.cos + reach * funnel.sin, funnel.cos, slopes, slot)
    slopes[4, slot], slopes[5, slot] = 1.0, slant
    return height


@inlined
def move(row: Floats, step: Floats, moved: Floats) -> None:
    """The circle of the row's radius moves along the surface's normal, and the slope turns about it."""
    move_axis(row, step, -step[4] * math.sin(row[7]), moved)
    moved[6], moved[7] = row[6] + step[4] * math.cos(row[7]), (row[7] + step[5] + math.pi / 2) % math.pi - math.pi / 2


start = start_about_axes(fit_profile, QUADRIC, LAYOUT, (unpack, offset, derivatives, move))


class Cone(Geometry):
    """Cones of one sheet, fitted on the true distance."""

    kernels = kernels_of(
        unpack, start, offset, misalignment, place, derivatives=derivatives, move=move, polished=LAYOUT.freedoms
    )
    simpler = ("plane:Hyperplane", "sphere:Sphere", "cylinder:Cylinder")
    richer = ("torus:Torus",)

    def layout(self, dimensions: int) -> Layout:
        return LAYOUT
