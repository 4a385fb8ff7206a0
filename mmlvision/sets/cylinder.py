"""Cylinders in space. A row is a point of the axis, the axis's unit direction, and the radius.

A step is taken in the cylinder's own frame: two shifts across the axis, two tilts, and a change of the radius.
"""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.casts import uint32
from mmlvision.compiling import inlined, part
from mmlvision.sets.algebraic import no_moments, scatter, taubin_circle, with_point
from mmlvision.sets.geometry import Geometry, Layout, bearing, kernels_of
from mmlvision.sets.line import main_direction
from mmlvision.sets.moments import fill_centroid, fill_scatter, least_axis, normalise

Vector = tuple[float, float, float]

TURNS = 4  # directions tried in the plane of the points' widest spread: one is within 23 degrees of the axis


class Tube(NamedTuple):
    origin: Vector
    axis: Vector
    across: Vector  # with `aside`, two unit vectors at right angles to the axis
    aside: Vector
    radius: float


@inlined
def unpack(row: Floats) -> Tube:
    x, y, z = row[3], row[4], row[5]
    sign = math.copysign(1.0, z)
    scale = -1 / (sign + z)  # the reflection that takes the axis to z, or to -z
    across, aside = (
        (1 + sign * x * x * scale, sign * x * y * scale, -sign * x),
        (x * y * scale, sign + y * y * scale, -y),
    )
    return Tube((row[0], row[1], row[2]), (x, y, z), across, aside, row[6])


@inlined
def dot(one: Vector, other: Vector) -> float:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]


@inlined
def in_frame(points: Floats, point: int, tube: Tube) -> Vector:
    """A point's two coordinates across the axis, and that along it."""
    ray = points[point, 0] - tube.origin[0], points[point, 1] - tube.origin[1], points[point, 2] - tube.origin[2]
    return dot(ray, tube.across), dot(ray, tube.aside), dot(ray, tube.axis)


@part
def end_view(points: Floats, members: Indices, row: Floats) -> tuple[float, float, float, float, float]:
    """Seen along the row's direction: the members' circle and its error, and the angle of their widest spread.

    The error sums the roots of the distances, or a few far points would make a flat view the best.
    """
    tube, sums, error = unpack(row), no_moments(), 0.0
    for index in range(len(members)):
        u, v, _ = in_frame(points, uint32(members[index]), tube)
        sums = with_point(sums, u, v)
    (x, y, radius, _), (cos, sin) = taubin_circle(sums), main_direction(scatter(sums))
    for index in range(len(members)):
        u, v, _ = in_frame(points, uint32(members[index]), tube)
        error += math.sqrt(abs(math.sqrt((u - x) ** 2 + (v - y) ** 2) - radius))
    return x, y, radius, error, math.atan2(sin, cos)


@inlined
def start(points: Floats, normals: Floats, members: Indices, row: Floats, scratch: Floats) -> None:
    """Looks along the points' narrowest spread, as suits a rim, and at right angles to it. The best circle wins."""
    trial, least = scratch[-1], np.inf
    fill_centroid(points, members, trial)
    fill_scatter(points, members, trial, scratch)
    least_axis(scratch, trial[3:6])
    flat, widest, row[6] = unpack(trial), 0.0, np.nan
    for turn in range(-1, TURNS):
        cos, sin = math.cos(widest + turn * math.pi / TURNS), math.sin(widest + turn * math.pi / TURNS)
        for column in range(3 if turn >= 0 else 0):
            trial[3 + column] = cos * flat.across[column] + sin * flat.aside[column]
        u, v, radius, error, angle = end_view(points, members, trial)
        widest = angle if turn < 0 else widest
        if error < least:
            tube, least, row[6] = unpack(trial), error, radius
            for column in range(3):
                row[column] = tube.origin[column] + u * tube.across[column] + v * tube.aside[column]
                row[3 + column] = tube.axis[column]


@inlined
def offset(points: Floats, point: int, tube: Tube) -> float:
    u, v, _ = in_frame(points, point, tube)
    return math.sqrt(u * u + v * v) - tube.radius


@inlined
def misalignment(points: Floats, normals: Floats, point: int, tube: Tube) -> float:
    (u, v, _), normal = in_frame(points, point, tube), (normals[point, 0], normals[point, 1], normals[point, 2])
    return 1 - (u * dot(normal, tube.across) + v * dot(normal, tube.aside)) ** 2 / (u * u + v * v + TINY)


@inlined
def place(points: Floats, point: int, tube: Tube) -> tuple[float, float]:
    u, v, along = in_frame(points, point, tube)
    return bearing(u, v) * tube.radius, along


@inlined
def derivatives(points: Floats, point: int, tube: Tube, slopes: Floats, slot: int) -> float:
    u, v, along = in_frame(points, point, tube)
    reach = math.sqrt(u * u + v * v + TINY)
    slopes[0, slot], slopes[1, slot], slopes[4, slot] = u / reach, v / reach, 1.0
    slopes[2, slot], slopes[3, slot] = along * u / reach, along * v / reach
    return reach - tube.radius if tube.radius > 0 else np.nan


@inlined
def move(row: Floats, step: Floats, moved: Floats) -> None:
    tube = unpack(row)
    for column in range(3):
        moved[column] = tube.origin[column] + step[0] * tube.across[column] + step[1] * tube.aside[column]
        moved[3 + column] = tube.axis[column] + step[2] * tube.across[column] + step[3] * tube.aside[column]
    normalise(moved[3:6])
    moved[6] = tube.radius + step[4]


class Cylinder(Geometry):
    """Cylinders, fitted on the true distance."""

    kernels = kernels_of(unpack, start, offset, misalignment, place, derivatives=derivatives, move=move, polished=5)
    simpler = ("plane:Hyperplane", "sphere:Sphere")

    def layout(self, dimensions: int) -> Layout:
        return Layout(width=7, freedoms=5, radii=(6,), bends=1)
