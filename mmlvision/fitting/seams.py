"""Parts a surface where the instrument looked and saw something else.

A gap alone parts nothing, since it may be a shadow. A seam is a straight gap in which points lie just off the surface,
or through which the instrument saw what is behind it.
"""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, kernel, part, step
from mmlvision.fitting.cloud import POOL, draw_pool
from mmlvision.fitting.cuts import LEAST_POINTS, Slab
from mmlvision.fitting.extent import scatter_of
from mmlvision.fitting.instruments.viewpoint import find_viewpoint
from mmlvision.fitting.patches import CORE, FLAT, FREE, Patch, Patches, patch_at
from mmlvision.fitting.prices import piece_price
from mmlvision.fitting.scene import BINS, clear, thin_out, typical_distance
from mmlvision.fitting.search import Setting
from mmlvision.sets.line import main_direction
from mmlvision.sets.plane import start as fit_plane
from mmlvision.sets.vectors import Vector, dot, frame_about, into, out_of, plus, point_at, put, vector_at

TRIALS = 6000  # lines through two points that are off the surface, at most
DEPTH = 25.0  # sigmas: a point that is farther off a face, or a fiftieth of its size, lies in no seam of it
STRETCHES = 8  # of a seam, in each of which the points on its banks and in its gap are counted
NEAREST_OF = 32  # points, at most, of which the nearest completes a trial
PAIRS_PER_TRIAL = 256  # of the points off a face, beyond one trial for each
BORDER = 1 / 32  # of a side: along its border, every neighbouring face is just off a face
CROSSING = 0.9  # the cosine of 25 degrees. What stands more steeply on a face casts shadows on it, and is no seam
Places = tuple[Floats, Floats]


class Near(NamedTuple):
    """Some points about a face."""

    points: Floats
    groups: Indices
    loose: Flags  # whether each may lie in a seam


class Cut(NamedTuple):
    """A straight line among the places on a plane: those with `x * u + y * v > level` lie beyond it."""

    x: float
    y: float
    level: float


@inlined
def across(places: Places, point: int, cut: Cut) -> float:
    return places[0][point] * cut.x + places[1][point] * cut.y - cut.level


@part
def is_clear(on: Places, cut: Cut, width: float, price: float) -> bool:
    """Whether at most one member lies in a strip along a line, and enough on either side for a seam to pay."""
    inside = beyond = 0
    for first in range(0, len(on[0]), BINS):
        for point in range(uint64(first), uint64(min(first + BINS, len(on[0])))):
            aside = across(on, point, cut)
            inside, beyond = inside + (abs(aside) < width / 2), beyond + (aside > 0)
        if inside > 1:
            return False
    return price < beyond < len(on[0]) - price


@part
def seam_evidence(sums: Floats, on: Places, off: Places, cut: Cut, least_width: float, price: float) -> float:
    """The members that the gap along a line lacks, where it has some on both banks and other points in between.

    It pays for its length by the members on its banks, so a few strays do not make a seam of a long shadow.
    """
    low, high, first, last = -np.inf, np.inf, np.inf, -np.inf
    for point in range(len(on[0])):
        aside, along = across(on, point, cut), on[0][point] * cut.y - on[1][point] * cut.x
        low = max(low, aside if aside < -least_width / 2 else low)
        high = min(high, aside if aside > least_width / 2 else high)
        first, last = min(first, along), max(last, along)
    stretches = sums.shape[1]
    clear(sums)
    for places, members in ((on, True), (off, False)):
        for point in range(len(places[0])):
            strip = (across(places, point, cut) - low) / (high - low) + 1  # 0 and 2 are the banks
            along = (places[0][point] * cut.y - places[1][point] * cut.x - first) / (last - first)
            if 0 <= strip < 3 and 0 <= along < 1 and members != (1 < strip < 2):
                sums[(0 if strip < 1.5 else 2) if members else 1, int(along * stretches)] += 1
    evidence = 0.0
    for stretch in range(stretches):
        one, between, other = sums[0, stretch], sums[1, stretch], sums[2, stretch]
        evidence += min(one, other, 2 * between) - (one + other) / price
    return evidence


@part
def best_cut(sums: Floats, on: Places, off: Places, least_width: float, price: float) -> Cut:
    """The seam that saves most, or zeros."""
    best, seam, count, gaps = price, Cut(0.0, 0.0, 0.0), len(off[0]), 0
    trials = min(TRIALS, count + count * count // PAIRS_PER_TRIAL) if 2 * count > price else 0
    for trial in range(trials):
        first, x, y = int(count * (trial * math.e % 1)), np.inf, np.inf
        for pick in range(1 + trial % 2 * (trial % NEAREST_OF)):  # the nearest of a few is likelier to share a seam
            other = int(count * ((trial * BINS + pick) * math.pi % 1))
            dx, dy = off[1][first] - off[1][other], off[0][other] - off[0][first]
            x, y = (dx, dy) if 0 < dx * dx + dy * dy < x * x + y * y else (x, y)
        norm = math.sqrt(x * x + y * y)
        cut = Cut(x / norm, y / norm, (x * off[0][first] + y * off[1][first]) / norm)
        clear = norm < np.inf and is_clear(on, cut, least_width, price)
        evidence = seam_evidence(sums, on, off, cut, least_width, price) if clear else 0.0
        gaps += clear
        if evidence > best:
            best, seam = evidence, cut
        if gaps > price:  # more lines through the same gaps would tell nothing new
            break
    return seam


@step
def best_seam(near: Near, group: int, price: float, seam: Floats) -> bool:
    """Fills in the plane in space that stands on a group's best seam, as a normal and a level, if it has one."""
    points, count, others, own = near.points, 0, 0, np.empty(len(near.points) + 1, np.int32)
    for point in range(len(points)):
        own[uint64(count)], member = point, near.groups[point] == group
        count, others = count + member, others + (near.loose[point] & (not member))
    if count <= 2 * price or 2 * others <= price:
        return False
    row, sums, places = np.empty(6), np.empty((3, STRETCHES)), np.empty((5, len(points)))
    fit_plane(points, points, own[:count], row, sums)
    middle, axes = vector_at(row, 0), frame_about(vector_at(row, 3))
    for index in range(count):
        place = into(axes, plus(point_at(points, uint32(own[index])), -1.0, middle))
        places[0, index], places[1, index], places[2, index] = place
    (cos, sin), sigma = main_direction(scatter_of(places, count)), typical_distance(places[2, :count])
    axes = out_of(axes, cos, sin, 0.0), out_of(axes, -sin, cos, 0.0), axes[2]
    left = right = bottom = top = 0.0
    ons = offs = 0
    for index in range(count):
        u, v, height = into(axes, plus(point_at(points, uint32(own[index])), -1.0, middle))
        left, right, bottom, top = min(left, u), max(right, u), min(bottom, v), max(top, v)
        places[0, ons], places[1, ons], ons = u, v, ons + (abs(height) < CORE * sigma)
    for point in range(len(points)):
        u, v, height = into(axes, plus(point_at(points, point), -1.0, middle))
        inward = min(min(u - left, right - u) / (right - left), min(v - bottom, top - v) / (top - bottom))
        inside = (inward > BORDER) & (abs(height) > (1 + CORE) * sigma)
        inside &= near.groups[point] != group  # its own members may just be noisier there
        places[3, offs], places[4, offs], offs = u, v, offs + (inside & near.loose[point])
    spacing = math.sqrt((right - left) * (top - bottom) / (ons + 1))
    cut = best_cut(sums, (places[0, :ons], places[1, :ons]), (places[3, :offs], places[4, :offs]), spacing, price)
    normal = out_of(axes, cut.x, cut.y, 0.0)
    put(normal, seam, 0)
    seam[3] = cut.level + dot(normal, middle)
    return cut.x != 0 or cut.y != 0


@step
def near_face(points: Floats, groups: Indices, unions: Patches, face: Patch, viewpoint: Vector) -> Near:
    """The points near a face's plane; and some that were seen through it, each moved to where its beam passed."""
    origin, normal, depth = vector_at(face.shape, 0), vector_at(face.shape, 3), DEPTH * face.state.sigma
    rows, count, level = np.empty(len(points) + 1, np.int32), 0, dot(normal, origin)
    width = min(depth, face.state.size / (2 * DEPTH))
    for point in range(uint64(len(points))):
        rows[uint64(count)], count = point, count + (abs(dot(point_at(points, point), normal) - level) < width)
    count, eye = thin_out(rows[:count], 4 * TRIALS, rows), dot(viewpoint, normal) - level
    room = count + TRIALS * (abs(eye) > depth)
    near = Near(np.empty((room, 3)), np.empty(room, np.int32), np.empty(room, np.bool_))
    for index in range(count):
        group = near.groups[index] = groups[uint32(rows[index])]
        standing = (
            unions.states[group]["kind"] == FLAT and abs(dot(point_at(unions.shapes[:, 3:], group), normal)) <= CROSSING
        )
        place = point_at(points, uint32(rows[index]))
        behind = (dot(place, normal) - level) * eye < 0  # that casts no shadow
        near.loose[index] = group == FREE or behind or not standing
        put(place, near.points[index], 0)
    for point in range(0, len(points) * (room > count), len(points) // TRIALS + 1):
        height = dot(point_at(points, point), normal) - level
        if height * eye < 0 and abs(height) > depth:
            passed = plus(viewpoint, eye / (eye - height), plus(point_at(points, point), -1.0, viewpoint))
            put(plus(passed, depth, normal), near.points[count], 0)
            near.groups[count], near.loose[count], count = FREE, True, count + 1
    return Near(near.points[:count], near.groups[:count], near.loose[:count])


@kernel
def list_seams(points: Floats, groups: Indices, kinds: Records, unions: Patches, faces: Indices) -> Floats:
    """Cuts each face again and again. A row is the face, the group that is cut, and the seam. New groups count on."""
    seams, count, first = np.empty((len(points) // LEAST_POINTS + 1, 6)), 0, len(unions.states)
    viewpoint = find_viewpoint(points)
    for face in faces:
        patch, group, waiting = patch_at(kinds, unions, face), face, first + count
        near = near_face(points, groups, unions, patch, viewpoint)
        while group < first + count and count < len(seams):
            seams[count, 0], seams[count, 1], seam = face, group, seams[count, 2:]
            if not best_seam(near, group, piece_price(patch), seam):
                group, waiting = waiting, waiting + 1
                continue
            for point in range(len(near.points)):
                if near.groups[point] == group and dot(point_at(near.points, point), vector_at(seam, 0)) > seam[3]:
                    near.groups[point] = first + count
            count += 1
    return seams[:count]


def find_seams(setting: Setting, patches: Indices, groups: Indices, unions: Patches, faces: Indices) -> list[Slab]:
    """The parts that seams cut off some faces. A seam is narrow, so this looks at more points than the pool has."""
    rows = draw_pool(len(patches), 4 * POOL)
    points = setting.units.frame.inward_rows(setting.cloud.points, rows)
    seams = list_seams(points, groups.take(patches.take(rows)), setting.spec.kinds, unions, faces)
    return [Slab(int(face), [int(group)], np.array([*plane, np.inf])) for face, group, *plane in seams]
