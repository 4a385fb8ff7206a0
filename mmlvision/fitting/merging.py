"""Joins patches that are one shape.

The extent term pays for cutting any triangle in two, so only the distances off the shape are weighed here.
"""

import math

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import kernel, part
from mmlvision.fitting.contrast import SPAN, core_width
from mmlvision.fitting.forms import MOST_EVIDENCE
from mmlvision.fitting.growth import REACH, shape_members
from mmlvision.fitting.seeds import SAMPLE_MULTIPLE, sample_size
from mmlvision.fitting.workspace import FREE, Scene, Workspace, copy_row, new_workspace
from mmlvision.sets.patch import (
    HYPERPLANE,
    KIND,
    LOG_AREA,
    MASS,
    RIM,
    SIGMA,
    codimension,
    measure_offsets,
    overshoot,
    places,
    price,
)

# Real noise has longer tails than a Gaussian, and real faces have rounded rims. A patch is only such a fringe if
FRINGE_SHARE = 0.7  # this share of its points lie on greater patches,
FRINGE_MASS = 0.5  # of whose points it has at most this share,
FRINGE = 2.5, 12.0  # within so many sigmas: the first times the root of how much denser those are, up to the second
FRINGE_MARGIN = 0.05  # lengths outside their extents
PROBES = 16
WARP = math.radians(2.5)  # floors and flat roofs bend by less, and ramps by more
TOUCHING = 0.02  # share of a plane's points that lie on another, if there is no step between them


@part
def pick(members: Indices, most: int, target: Indices, first: int) -> int:
    """Writes up to `most` evenly spaced members into `target` from `first` on. Returns where they end."""
    count = min(len(members), most)
    for index in range(count):
        target[first + index] = members[index * len(members) // count]
    return first + count


@part
def variance_about(scene: Scene, work: Workspace, first: int, stop: int, row: Floats) -> float:
    """The noise variance that a stretch of the workspace's members would have about a shape."""
    d, total = len(scene.columns), 0.0
    for column in range(d):
        for index in range(first, stop):
            work.features[column, index - first] = scene.points[work.members[index], column]
    measure_offsets(work.features[:d], stop - first, row, work.offsets, work.spare)
    for index in range(stop - first):
        total += work.offsets[index] ** 2
    return total / (stop - first) / codimension(row[KIND], d)


@part
def is_within_reach(scene: Scene, members: Indices, row: Floats) -> bool:
    """Whether a step of growth would look at any of a few of the members."""
    for index in range(0, len(members), len(members) // PROBES + 1):
        first, second = places(scene.points, np.uint32(members[index]), row)
        if overshoot(row, first, second) <= REACH:
            return True
    return False


@part
def is_warp(scene: Scene, work: Workspace, count: int, great: Floats, small: Floats) -> bool:
    """Whether two planes in space run into each other at so slight an angle that they are one warped face."""
    if len(scene.columns) != 3 or great[KIND] != HYPERPLANE or small[KIND] != HYPERPLANE or scene.noise:
        return False
    if abs(great[3] * small[3] + great[4] * small[4] + great[5] * small[5]) < math.cos(WARP):
        return False
    variance_about(scene, work, np.int64(0), count, great)
    touching = 0
    for index in range(count):
        first, second = places(scene.points, np.uint32(work.members[index]), great)
        near = abs(work.offsets[index]) < core_width(great, 3) + small[SIGMA]
        touching += near and overshoot(great, first, second) <= FRINGE_MARGIN
    return touching > TOUCHING * count


@part
def absorbs(scene: Scene, work: Workspace, middle: int, stop: int, great: Floats, small: Floats, both: Floats) -> bool:
    """Whether one patch takes in a smaller one, and if so becomes their union. The members are some of each."""
    d, warped = len(scene.columns), is_warp(scene, work, middle, great, small)
    if not shape_members(scene, work, stop, both) < np.inf:
        return False
    loss, widest = 0.0, 0.0
    for first, last, row in ((0, middle, small), (middle, stop, great)):
        own = max(variance_about(scene, work, first, last, row), row[SIGMA] ** 2)
        variance = max(variance_about(scene, work, first, last, both), own)
        loss, widest = loss + min(last - first, MOST_EVIDENCE) / 2 * math.log(variance / own), max(widest, variance)
    asked = price(small[KIND], d, min(small[MASS], MOST_EVIDENCE), small[SIGMA], SPAN)
    if not (warped or loss * codimension(small[KIND], d) < asked / 2):
        return False
    both[MASS], both[SIGMA] = great[MASS] + small[MASS], math.sqrt(widest)
    both[RIM] = max(great[RIM], small[RIM])
    copy_row(both, great)
    return True


@part
def mark_fringe(scene: Scene, work: Workspace, count: int, great: Floats, small: Floats) -> int:
    """Marks in the band which of a small patch's members lie on a great one. Returns how many are marked by now."""
    d, marked = len(scene.columns), 0
    denser = great[MASS] / small[MASS] * math.exp(small[LOG_AREA] - great[LOG_AREA])
    reach = min(FRINGE[0] * math.sqrt(max(denser, 2.0)), FRINGE[1]) + math.sqrt(codimension(great[KIND], d)) - 1
    reach *= min(great[SIGMA], 3 * small[SIGMA])
    if small[SIGMA] > 2 * great[SIGMA]:  # too blurred to be a layer of its own
        reach = max(reach, core_width(small, d) + small[SIGMA])
    variance = variance_about(scene, work, np.int64(0), count, great)
    for index in range(count):
        if abs(work.offsets[index]) < reach:
            first, second = places(scene.points, np.uint32(work.members[index]), great)
            work.band[index] |= overshoot(great, first, second) <= FRINGE_MARGIN
        marked += work.band[index]
    if variance < reach * reach:
        great[RIM] = max(great[RIM], math.sqrt(variance))
    return marked


@kernel
def merge(scene: Scene, rows: Floats, order: Indices, starts: Indices, members: Indices) -> Indices:
    """For each patch, the one that takes it in, itself, or FREE. `order` lists the greatest first. Rows become unions."""
    d = scene.points.shape[1]
    most = max(2 * int(MOST_EVIDENCE), SAMPLE_MULTIPLE * sample_size(scene.kind, d))
    work, both, heirs = new_workspace(2 * most, d), np.empty(rows.shape[1]), np.empty(len(rows), np.int32)
    for rank in range(len(order)):
        small = order[rank]
        heirs[small] = small
        count = pick(members[starts[small] : starts[small + 1]], most, work.members, np.int64(0))
        for index in range(count):
            work.band[index] = 0
        for great in order[: rank if count else 0]:
            if heirs[great] != great or not is_within_reach(scene, work.members[:count], rows[great]):
                continue
            stop = pick(members[starts[great] : starts[great + 1]], most, work.members, count)
            if stop > count and absorbs(scene, work, count, stop, rows[great], rows[small], both):
                heirs[small] = great
                break
            outnumbered = rows[small, MASS] <= FRINGE_MASS * rows[great, MASS]
            if outnumbered and mark_fringe(scene, work, count, rows[great], rows[small]) >= FRINGE_SHARE * count:
                heirs[small] = FREE
                break
    return heirs
