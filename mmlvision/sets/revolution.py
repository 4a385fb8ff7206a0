"""What shapes with an axis share. A row starts with a point of the axis and its unit direction.

A start guesses several axes. About each, the points form a profile in the half plane, which is a line or a circle and
has a closed-form fit. The best is then polished on the true distance.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.casts import int64, uint32
from mmlvision.compiling import inlined, part
from mmlvision.sets.algebraic import Moments, no_moments, scatter, taubin_circle, with_point
from mmlvision.sets.descent import copy_row, descent_kernels
from mmlvision.sets.geometry import Layout
from mmlvision.sets.implicit import fit_polynomial, gradient_at, middle_of, stride_of
from mmlvision.sets.line import main_direction
from mmlvision.sets.moments import fill_centroid, fill_scatter, least_axis
from mmlvision.sets.vectors import (
    Frame,
    Vector,
    cross,
    dot,
    frame_about,
    into,
    out_of,
    plus,
    point_at,
    put,
    times,
    unit,
    vector_at,
)

TURNS = 4  # directions tried in the plane of the points' widest spread: one is within 23 degrees of a long axis
NORMALS = 24  # that a guess of the axis rests on
LEVER = 30.0  # spreads: the farthest from the points that an axis is expected
BUDGET = 4096  # points times axes that are tried and polished, where a start has only one chance,
MOST_AXES = 256  # with at most this many axes: one is then within 7 degrees of any direction
PLASTIC = 1.324717957244746  # multiples of its powers fill a square evenly, however many are taken
GUESSES, TRIAL = -14, -4  # rows of the scratch: seven guesses stand between the sums and the polynomial


class Axis(NamedTuple):
    origin: Vector
    frame: Frame  # two directions across the axis, then its own


@inlined
def axis_of(row: Floats) -> Axis:
    return Axis(vector_at(row, 0), frame_about(vector_at(row, 3)))


@inlined
def about(axis: Axis, points: Floats, point: int) -> Vector:
    """A point's two coordinates across the axis, and that along it."""
    return into(axis.frame, plus(point_at(points, point), -1.0, axis.origin))


@part
def move_axis(row: Floats, step: Floats, slide: float, moved: Floats) -> None:
    """A step starts with two shifts across the axis, and two tilts."""
    axis = axis_of(row)
    put(plus(axis.origin, 1.0, out_of(axis.frame, step[0], step[1], slide)), moved, 0)
    put(unit(out_of(axis.frame, step[2], step[3], 1.0)), moved, 3)


@inlined
def fill_axis_slopes(u: float, v: float, lever: float, outward: float, slopes: Floats, slot: int) -> None:
    """How an offset falls with those four. `outward` is the normal's share away from the axis, toward (u, v)."""
    slopes[0, slot], slopes[1, slot], slopes[2, slot], slopes[3, slot] = outward * u, outward * v, lever * u, lever * v


@part
def end_view(points: Floats, members: Indices, row: Floats) -> tuple[float, float]:
    """Moves an axis to the centre of the circle that the members show along it.

    Returns the radius, and the angle of their widest spread.
    """
    axis, sums = axis_of(row), no_moments()
    for index in range(0, len(members), stride_of(members)):
        u, v, _ = about(axis, points, uint32(members[index]))
        sums = with_point(sums, u, v)
    (u, v, radius, _), (cos, sin) = taubin_circle(sums), main_direction(scatter(sums))
    put(plus(axis.origin, 1.0, out_of(axis.frame, u, v, 0.0)), row, 0)
    return radius, math.atan2(sin, cos)


@part
def profile_of(points: Floats, members: Indices, row: Floats) -> Moments:
    """The sums over the members' distances from the axis, as x, and their places along it, as y."""
    axis, sums = axis_of(row), no_moments()
    for index in range(0, len(members), stride_of(members)):
        u, v, along = about(axis, points, uint32(members[index]))
        sums = with_point(sums, math.sqrt(u * u + v * v), along)
    return sums


@part
def fill_flat_axis(points: Floats, members: Indices, row: Floats, scratch: Floats) -> None:
    """The axis through the centroid, along the narrowest spread."""
    fill_centroid(points, members, row)
    fill_scatter(points, members, row, scratch)
    least_axis(scratch, row[3:6])


@part
def axes_by_spread(points: Floats, members: Indices, guesses: Floats, scratch: Floats) -> int:
    """Looks along the narrowest spread, as suits a rim, and at right angles to it. Returns the number of guesses."""
    fill_flat_axis(points, members, guesses[0], scratch)
    flat, widest = axis_of(guesses[0]), end_view(points, members, guesses[0])[1]
    for turn in range(TURNS):
        angle, row = widest + turn * math.pi / TURNS, guesses[1 + turn]
        put(flat.origin, row, 0)
        put(out_of(flat.frame, math.cos(angle), math.sin(angle), 0.0), row, 3)
        end_view(points, members, row)
    return 1 + TURNS


@part
def list_normals(points: Floats, normals: Floats, members: Indices, terms: int, scratch: Floats) -> int:
    """Fills the first rows of the scratch with a point and its normal each, and returns their number.

    Unless most are given, they are those of a polynomial surface.
    """
    count, known, most, middle, spread = 0, 0, min(len(members), NORMALS), (0.0, 0.0, 0.0), 1.0
    for index in range(most if len(normals) else 0):
        known += not math.isnan(normals[members[index * len(members) // most], 0])
    if 2 * known <= most:
        if len(members) < terms - 1:
            return 0
        middle, spread = fit_polynomial(points, members, terms, scratch)
    for index in range(most):
        point = uint32(members[index * len(members) // most])
        place = point_at(points, point)
        if 2 * known > most:
            normal = point_at(normals, point)
        else:
            normal = unit(gradient_at(times(1 / spread, plus(place, -1.0, middle)), terms, scratch))
        put(place, scratch[count], 0)
        put(normal, scratch[count], 3)
        count += dot(normal, normal) > 0
    return count


@part
def meet_normals(lines: Floats, row: Floats) -> None:
    """Moves an axis to where the normals cross, as seen along it."""
    axis, uu, uv, vv, to_u, to_v = axis_of(row), 0.0, 0.0, 0.0, 0.0, 0.0
    for line in range(len(lines)):
        (u, v, _), (nu, nv, _) = about(axis, lines, uint32(line)), into(axis.frame, vector_at(lines[line], 3))
        miss = nv * u - nu * v
        uu, uv, vv, to_u, to_v = uu + nv * nv, uv - nu * nv, vv + nu * nu, to_u + nv * miss, to_v - nu * miss
    u, v = to_u * vv - to_v * uv, to_v * uu - to_u * uv
    put(plus(axis.origin, 1 / (uu * vv - uv * uv), out_of(axis.frame, u, v, 0.0)), row, 0)


@part
def axis_by_normals(lines: Floats, middle: Vector, spread: float, size: int, row: Floats, scratch: Floats) -> None:
    """The axis of the motion that leaves the surface in place: it moves no point along its normal.

    Of `size` 3, the motion is a slide, which two normals fix. Of 6 it is a turn, which takes five.
    """
    sums, terms, motion = scratch[NORMALS:], scratch[-1], scratch[-2, :size]
    for one in range(size):
        for other in range(size):
            sums[one, other] = 0.0
    for line in range(len(lines)):
        normal, ray = vector_at(lines[line], 3), plus(point_at(lines, uint32(line)), -1.0, middle)
        put(normal, terms, 0)
        put(times(1 / (LEVER * spread), cross(ray, normal)), terms, 3)
        for one in range(size):
            for other in range(one + 1):
                sums[one, other] += terms[one] * terms[other]
    least_axis(sums, motion)
    put(middle, row, 0)
    put(unit(vector_at(motion, size - 3)), row, 3)
    meet_normals(lines, row)


@part
def guess_axes(points: Floats, normals: Floats, members: Indices, terms: int, scratch: Floats) -> int:
    """Fills the guesses, and returns their number."""
    count, guesses, lines = int64(0), scratch[GUESSES:], list_normals(points, normals, members, terms, scratch)
    middle, spread = middle_of(points, members)
    for size in range(3, 7, 3):
        if lines >= size - 1:
            axis_by_normals(scratch[:lines], middle, spread, size, guesses[count], scratch)
            count += 1
    return count + (axes_by_spread(points, members, guesses[count:], scratch) if len(members) > 3 else 0)


@part
def fill_any_axis(points: Floats, members: Indices, number: int, row: Floats) -> None:
    """One of a sequence of axes whose directions cover the half sphere."""
    height, angle = (number + 0.5) / PLASTIC % 1, math.tau * number / PLASTIC**2
    width = math.sqrt(1 - height * height)
    put(middle_of(points, members)[0], row, 0)
    put((width * math.cos(angle), width * math.sin(angle), height), row, 3)
    end_view(points, members, row)


def start_about_axes(fit_profile: Any, terms: int, layout: Layout, formulas: tuple[Any, Any, Any, Any]) -> Any:
    """A family's `start`, from its formulas `unpack`, `offset`, `derivatives` and `move`.

    `fit_profile(points, members, row)` completes a row that holds an axis. `terms` is the size of a polynomial that
    takes the family's shapes.
    """
    unpack, offset, derivatives, move = formulas
    width, freedoms = layout.width, layout.freedoms
    polish = descent_kernels(unpack, derivatives, move, 1)[2]

    @part
    def misfit(points: Floats, members: Indices, row: Floats) -> float:
        """It sums the roots of the distances, or a few far points would make a flat view the best."""
        shape, error = unpack(row), 0.0
        for index in range(0, len(members), stride_of(members)):
            error += math.sqrt(abs(offset(points, uint32(members[index]), shape)))
        return error

    @part
    def try_every_way(points: Floats, members: Indices, row: Floats, scratch: Floats) -> None:
        trial, least = scratch[TRIAL, :width], np.inf
        for number in range(-1, min(BUDGET // len(members), MOST_AXES)):
            copy_row(row[:width], trial)
            if number >= 0:
                fill_any_axis(points, members, number, trial)
                fit_profile(points, members, trial)
            error = np.inf
            for _ in range(freedoms):
                before, error = error, polish(points, members, trial, int64(freedoms), scratch)
                if not error < before:
                    break
            if error < least:
                least = error
                copy_row(trial, row)

    @part
    def start(points: Floats, normals: Floats, members: Indices, row: Floats, scratch: Floats) -> None:
        least, row[0] = np.inf, np.nan
        for guess in range(GUESSES, GUESSES + guess_axes(points, normals, members, int64(terms), scratch)):
            fit_profile(points, members, scratch[guess])
            error = misfit(points, members, scratch[guess])
            if error < least:
                least = error
                copy_row(scratch[guess, :width], row)
        if len(members) == len(points):  # no other start will follow, and a few probed points suggest no axis
            try_every_way(points, members, row, scratch)

    return start


@inlined
def reach_of(u: float, v: float) -> float:
    return math.sqrt(u * u + v * v + TINY)
