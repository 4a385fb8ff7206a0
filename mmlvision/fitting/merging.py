"""Joins patches that are one shape.

The extent term pays for cutting any triangle in two, so only the distances off the shape are weighed here.
"""

import math

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import inlined, kernel, part
from mmlvision.fitting.contrast import SPAN, core_width
from mmlvision.fitting.forms import MOST_EVIDENCE, gather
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
    SPREAD,
    WARPAGE,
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
BEVEL = 0.2  # a strip along a face is its rim, out to the most sigmas, if it has this share of the face's width
NEIGHBOURLY = 3.5  # summed rms radii: the distance between the middles of two segments with a gap as long as each
LUCKY = 16.0  # so few points were picked for lying close, and show half their true variance
PROBES = 16  # members that tell whether two patches are near each other
WARP = math.radians(2.5)  # floors and flat roofs bend by less, and ramps by more
PIECE = 0.03  # share of a warped face's points that its noise must cover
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


@inlined
def are_neighbours(one: Floats, other: Floats) -> bool:
    """Each is the mean of a patch's members, and then their mean squared distance from it."""
    square = 0.0
    for column in range(len(one) - 1):
        square += (one[column] - other[column]) ** 2
    return math.sqrt(square) < NEIGHBOURLY * (math.sqrt(one[-1]) + math.sqrt(other[-1]))


@part
def is_within_reach(scene: Scene, members: Indices, row: Floats) -> bool:
    """Whether a step of growth would look at any of a few of the members."""
    for index in range(0, len(members), len(members) // PROBES + 1):
        first, second = places(scene.points, np.uint32(members[index]), row)
        if overshoot(row, first, second) <= REACH:
            return True
    return False


@inlined
def are_faces(scene: Scene, great: Floats, small: Floats) -> bool:
    """Whether both are planes in space, which may be warped or have rims unless the user has given their noise."""
    return len(scene.columns) == 3 and great[KIND] == HYPERPLANE and small[KIND] == HYPERPLANE and not scene.noise


@inlined
def is_warp(scene: Scene, great: Floats, small: Floats) -> bool:
    """Whether two planes that touch lie at so slight an angle that they are one warped face."""
    cos = great[3] * small[3] + great[4] * small[4] + great[5] * small[5]
    return are_faces(scene, great, small) and abs(cos) > math.cos(WARP)


@inlined
def warpage(great: Floats, small: Floats, variance: float) -> float:
    """The noise that keeps a piece of a warped face within two sigmas of the union, which tilts toward it.

    `variance` is the piece's about the great plane. A scrap, or something blurred that lies on the face, is no piece.
    """
    if small[MASS] < PIECE * great[MASS] or small[SIGMA] > great[SIGMA]:
        return 0.0
    return math.sqrt(variance) * great[MASS] / (great[MASS] + small[MASS]) / 2


@part
def locate(scene: Scene, work: Workspace, count: int, great: Floats, small: Floats) -> tuple[float, bool]:
    """Leaves the small patch's distances from the great one in the offsets: infinite outside its extent.

    Returns their variance, and whether the two meet without a step.
    """
    variance, touching = variance_about(scene, work, 0, count, great), 0
    for index in range(count):
        first, second = places(scene.points, np.uint32(work.members[index]), great)
        work.offsets[index] = abs(work.offsets[index]) if overshoot(great, first, second) <= FRINGE_MARGIN else np.inf
        touching += work.offsets[index] < core_width(great, len(scene.columns)) + small[SIGMA]
    return variance, touching > TOUCHING * count


@inlined
def fringe_width(scene: Scene, great: Floats, small: Floats, touching: bool) -> float:
    """How near to a great patch the points of a small one must lie to be its fringe."""
    d, denser = len(scene.columns), great[MASS] / small[MASS] * math.exp(small[LOG_AREA] - great[LOG_AREA])
    if touching and are_faces(scene, great, small) and small[SPREAD] < BEVEL * great[SPREAD]:
        return FRINGE[1] * great[SIGMA]
    sigmas = min(FRINGE[0] * math.sqrt(max(denser, 2.0)), FRINGE[1]) + math.sqrt(codimension(great[KIND], d)) - 1
    width = sigmas * min(great[SIGMA], 3 * small[SIGMA])
    blurred = small[SIGMA] > 2 * great[SIGMA]  # too much so to be a layer of its own
    return max(width, core_width(small, d) + small[SIGMA]) if blurred else width


@inlined
def mark_fringe(work: Workspace, count: int, width: float) -> int:
    """Marks in the band the members that were located within `width`. Returns how many are marked by now."""
    marked = 0
    for index in range(count):
        work.band[index] |= work.offsets[index] < width
        marked += work.band[index]
    return marked


@part
def union_loss(scene: Scene, work: Workspace, first: int, stop: int, own: Floats, both: Floats) -> float:
    """The nats that a stretch of members lose under the union, whose noise is raised to cover them."""
    before = max(variance_about(scene, work, first, stop, own), own[SIGMA] ** 2)
    before *= 1 + (LUCKY / (stop - first)) ** 2
    after = max(variance_about(scene, work, first, stop, both), before)
    both[SIGMA] = max(both[SIGMA], math.sqrt(after))
    return min(stop - first, MOST_EVIDENCE) * codimension(own[KIND], len(scene.columns)) / 2 * math.log(after / before)


@kernel
def merge(scene: Scene, rows: Floats, order: Indices, starts: Indices, members: Indices) -> Indices:
    """Each patch's heir: the one that takes it in, itself, or FREE. `order` is greatest first. Rows become unions."""
    d = scene.points.shape[1]
    most = max(2 * int(MOST_EVIDENCE), SAMPLE_MULTIPLE * sample_size(scene.kind, d))
    work, both, heirs = new_workspace(2 * most, d), np.zeros(rows.shape[1]), np.empty(len(rows), np.int32)
    balls = np.empty((len(rows), d + 1))
    for rank in range(len(order)):
        heirs[order[rank]], small = order[rank], rows[order[rank]]
        count = pick(members[starts[order[rank]] : starts[order[rank] + 1]], most, work.members, 0)
        gather(scene.points, work, count, False)
        copy_row(work.vectors[0], balls[order[rank]])
        allowance = price(small[KIND], d, min(small[MASS], MOST_EVIDENCE), small[SIGMA], SPAN) / 2
        for index in range(count):
            work.band[index] = 0
        for other in order[: rank if count else 0]:
            great = rows[other]
            if heirs[other] != other or not are_neighbours(balls[other], balls[order[rank]]):
                continue
            if not is_within_reach(scene, work.members[:count], great):
                continue
            variance, touching = locate(scene, work, count, great, small)
            width = fringe_width(scene, great, small, touching) if small[MASS] <= FRINGE_MASS * great[MASS] else 0.0
            is_fringe = mark_fringe(work, count, width) >= FRINGE_SHARE * count
            stop = pick(members[starts[other] : starts[other + 1]], most, work.members, count)
            both[WARPAGE] = max(great[WARPAGE], small[WARPAGE])
            if stop > count and shape_members(scene, work, stop, both) < np.inf:
                both[MASS], both[SIGMA], both[RIM] = great[MASS] + small[MASS], 0.0, max(great[RIM], small[RIM])
                loss = union_loss(scene, work, 0, count, small, both)
                loss += union_loss(scene, work, count, stop, great, both)
                if loss < allowance or (touching and is_warp(scene, great, small)):
                    both[WARPAGE] = max(both[WARPAGE], warpage(great, small, variance) * (loss >= allowance))
                    copy_row(both, great)
                    heirs[order[rank]] = other
                    break
            if variance < width * width:
                great[RIM] = max(great[RIM], math.sqrt(variance))
            if is_fringe:
                heirs[order[rank]] = FREE
                break
    return heirs
