"""Tori in space. The spine is the circle along the middle of the tube.

A row is a point of the spine, the axis's unit direction, the tube's radius, the spine's, and the unit vector from the
centre to that point. The point lies among the data, and a step bends the spine there as it would a wire: two shifts,
two tilts, two changes of curvature, and one of the tube's radius. So a straight pipe is no special case.
"""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.compiling import inlined, part
from mmlvision.sets.algebraic import scatter, taubin_circle
from mmlvision.sets.geometry import Geometry, Layout, bearing, kernels_of
from mmlvision.sets.implicit import CYCLIDE, middle_of
from mmlvision.sets.revolution import Axis, about, axis_of, profile_of, reach_of, start_about_axes
from mmlvision.sets.vectors import Vector, cross, dot, into, out_of, plus, point_at, put, unit, vector_at

LAYOUT = Layout(width=11, freedoms=7, radii=(6,), lengths=(7,), bends=1, oriented=5)
STRAIGHT = 1e4  # spreads: the radius of the spine of a straight pipe
CLEARLY = 0.5  # share of a straight pipe's error under which an axis is that of a ring, and not the pipe's own


class Ring(NamedTuple):
    spine: Axis  # its frame: away from the centre, along the spine, and along the axis
    minor: float
    major: float


@inlined
def unpack(row: Floats) -> Ring:
    axis, away = vector_at(row, 3), vector_at(row, 8)
    return Ring(Axis(vector_at(row, 0), (away, cross(axis, away), axis)), row[6] if row[6] > 0 else np.nan, row[7])


@inlined
def fill_spine(point: Vector, axis: Vector, away: Vector, row: Floats) -> None:
    put(point, row, 0)
    put(axis, row, 3)
    put(away, row, 8)


@part
def fit_profile(points: Floats, members: Indices, row: Floats) -> None:
    sums, axis, (middle, spread) = profile_of(points, members, row), axis_of(row), middle_of(points, members)
    (major, height, minor, error), pipe = taubin_circle(sums), scatter(sums)
    if major > 0 and error < CLEARLY * pipe.xx:
        u, v, _ = into(axis.frame, plus(middle, -1.0, axis.origin))
        angle = math.atan2(v, u)
        away = out_of(axis.frame, math.cos(angle), math.sin(angle), 0.0)
        fill_spine(plus(plus(axis.origin, height, axis.frame[2]), major, away), axis.frame[2], away, row)
        row[6], row[7] = minor, major
    else:
        fill_spine(plus(axis.origin, pipe.y, axis.frame[2]), axis.frame[1], axis.frame[0], row)
        row[6], row[7] = pipe.x, STRAIGHT * spread


@inlined
def round_axis(points: Floats, point: int, ring: Ring) -> tuple[float, float, float, float]:
    """The cosine and sine of a point's angle round the axis, and how far it is outside the spine and above it."""
    x, y, z = about(ring.spine, points, point)
    reach = reach_of(x + ring.major, y)
    return (x + ring.major) / reach, y / reach, reach - ring.major, z


@inlined
def offset(points: Floats, point: int, ring: Ring) -> float:
    _, _, out, up = round_axis(points, point, ring)
    return reach_of(out, up) - ring.minor


@inlined
def misalignment(points: Floats, normals: Floats, point: int, ring: Ring) -> float:
    (cos, sin, out, up), (x, y, z) = round_axis(points, point, ring), into(ring.spine.frame, point_at(normals, point))
    return 1 - (out * (x * cos + y * sin) + up * z) ** 2 / (out * out + up * up + TINY)


@inlined
def place(points: Floats, point: int, ring: Ring) -> tuple[float, float]:
    """Round the tube, and along the spine. The second is cut opposite the row's point, where an elbow has its gap."""
    cos, sin, out, up = round_axis(points, point, ring)
    return bearing(out, up) * ring.minor, bearing(cos, sin) * ring.major


@inlined
def derivatives(points: Floats, point: int, ring: Ring, slopes: Floats, slot: int) -> float:
    cos, sin, out, up = round_axis(points, point, ring)
    reach, run, sag = reach_of(out, up), ring.major * sin, ring.major**2 * (1 - cos)
    out, up = out / reach, up / reach
    slopes[0, slot], slopes[2, slot], slopes[4, slot] = out * cos, out * run, -out * sag
    slopes[1, slot], slopes[3, slot], slopes[5, slot] = up, up * run, up * sag
    slopes[6, slot] = 1.0
    return reach - ring.minor


@inlined
def move(row: Floats, step: Floats, moved: Floats) -> None:
    origin, frame = unpack(row).spine
    along, bend = unit(out_of(frame, step[2], 1.0, step[3])), out_of(frame, 1 / row[7] + step[4], 0.0, -step[5])
    away = unit(plus(bend, -dot(bend, along), along))
    fill_spine(plus(origin, 1.0, out_of(frame, step[0], 0.0, step[1])), cross(away, along), away, moved)
    moved[6], moved[7] = row[6] + step[6], 1 / math.sqrt(dot(bend, bend))


start = start_about_axes(fit_profile, CYCLIDE, LAYOUT, (unpack, offset, derivatives, move))


class Torus(Geometry):
    """Tori, fitted on the true distance. Their radius, as that of a pipe, is the tube's."""

    kernels = kernels_of(
        unpack, start, offset, misalignment, place, derivatives=derivatives, move=move, polished=LAYOUT.freedoms
    )
    simpler = ("plane:Hyperplane", "sphere:Sphere", "cylinder:Cylinder", "cone:Cone")

    def layout(self, dimensions: int) -> Layout:
        return LAYOUT
