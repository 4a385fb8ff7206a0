"""Cylinders in space. A row is a point of the axis, the axis's unit direction, and the radius.

A step is taken in the cylinder's own frame: two shifts across the axis, two tilts, and a change of the radius.
"""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.compiling import inlined, part
from mmlvision.sets.geometry import Geometry, Layout, bearing, kernels_of
from mmlvision.sets.implicit import QUADRIC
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
from mmlvision.sets.vectors import into, point_at

LAYOUT = Layout(width=7, freedoms=5, radii=(6,), bends=1, oriented=2)


class Tube(NamedTuple):
    axis: Axis
    radius: float


@inlined
def unpack(row: Floats) -> Tube:
    return Tube(axis_of(row), row[6] if row[6] > 0 else np.nan)


@part
def fit_profile(points: Floats, members: Indices, row: Floats) -> None:
    sums = profile_of(points, members, row)
    row[6] = sums.x / sums.n


@inlined
def offset(points: Floats, point: int, tube: Tube) -> float:
    u, v, _ = about(tube.axis, points, point)
    return reach_of(u, v) - tube.radius


@inlined
def misalignment(points: Floats, normals: Floats, point: int, tube: Tube) -> float:
    (u, v, _), (nu, nv, _) = about(tube.axis, points, point), into(tube.axis.frame, point_at(normals, point))
    return 1 - (u * nu + v * nv) ** 2 / (u * u + v * v + TINY)


@inlined
def place(points: Floats, point: int, tube: Tube) -> tuple[float, float]:
    u, v, along = about(tube.axis, points, point)
    return bearing(u, v) * tube.radius, along


@inlined
def derivatives(points: Floats, point: int, tube: Tube, slopes: Floats, slot: int) -> float:
    u, v, along = about(tube.axis, points, point)
    reach = reach_of(u, v)
    fill_axis_slopes(u / reach, v / reach, along, 1.0, slopes, slot)
    slopes[4, slot] = 1.0
    return reach - tube.radius


@inlined
def move(row: Floats, step: Floats, moved: Floats) -> None:
    move_axis(row, step, 0.0, moved)
    moved[6] = row[6] + step[4]


start = start_about_axes(fit_profile, QUADRIC, LAYOUT, (unpack, offset, derivatives, move))


class Cylinder(Geometry):
    """Cylinders, fitted on the true distance."""

    kernels = kernels_of(
        unpack, start, offset, misalignment, place, derivatives=derivatives, move=move, polished=LAYOUT.freedoms
    )
    simpler = ("plane:Hyperplane", "sphere:Sphere")
    richer = ("cone:Cone", "torus:Torus")

    def layout(self, dimensions: int) -> Layout:
        return LAYOUT
