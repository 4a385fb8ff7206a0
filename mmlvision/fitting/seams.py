"""Parts a surface where the instrument looked and saw something else.

A gap alone parts nothing, since it may be a shadow. A seam is a straight gap in which points lie off the surface.
"""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records
from mmlvision.casts import int64, uint64
from mmlvision.compiling import inlined, lean, part
from mmlvision.fitting.extent import box_of, frame, gather, to_box
from mmlvision.fitting.grow import FITTED
from mmlvision.fitting.patches import BINS, CORE, Patch, Patches, core_width, patch_at
from mmlvision.fitting.scene import Scene, Work, apply, clear, new_work, probe, thin_out, typical_distance
from mmlvision.storing import stored

SEAM_NATS = 16.0  # the price of a seam. A gap that lacks so many members saves as much
SEAM_TRIALS = 6000  # lines through two points that are off the surface, at most
DEPTH = 10.0  # core widths: a farther point is not where the surface was looked for
Places = tuple[Floats, Floats]


@stored
class Cuts(NamedTuple):
    """Each in turn gives a new group the points of an old one that lie beyond a plane."""

    groups: Indices
    planes: Floats  # the normal, then the level

    def apply(self, points: Floats, groups: Indices, first: int) -> None:
        """Changes each point's group. The new ones are numbered from `first`."""
        for new, (group, plane) in enumerate(zip(self.groups, self.planes, strict=True), first):
            rows = np.flatnonzero(groups == group)
            groups[rows[points[rows] @ plane[:-1] > plane[-1]]] = new


class Cut(NamedTuple):
    """A straight line among the places of a shape's box: those with `x * u + y * v > level` lie beyond it."""

    x: float
    y: float
    level: float


@inlined
def across(places: Places, point: int, cut: Cut) -> float:
    return places[0][point] * cut.x + places[1][point] * cut.y - cut.level


@part
def is_clear(on: Places, cut: Cut, width: float) -> bool:
    """Whether at most one member lies in a strip along a line."""
    count = 0
    for first in range(0, len(on[0]), 2 * BINS):
        for point in range(uint64(first), uint64(min(first + 2 * BINS, len(on[0])))):
            count += abs(across(on, point, cut)) < width / 2
        if count > 1:
            return False
    return True


@part
def seam_evidence(work: Work, on: Places, off: Places, cut: Cut, least_width: float) -> float:
    """The members that the gap along a line lacks, where it has some on both banks and other points in between."""
    low, high, first, last, beyond = -np.inf, np.inf, np.inf, -np.inf, 0
    for point in range(len(on[0])):
        aside, along = across(on, point, cut), on[0][point] * cut.y - on[1][point] * cut.x
        low = max(low, aside if aside < -least_width / 2 else low)
        high = min(high, aside if aside > least_width / 2 else high)
        first, last, beyond = min(first, along), max(last, along), beyond + (aside > 0)
    if not 4 * SEAM_NATS <= beyond <= len(on[0]) - 4 * SEAM_NATS:
        return 0.0
    stretches, sums = BINS // 4, work.sums
    clear(sums, stretches)
    for places, members in ((on, True), (off, False)):
        for point in range(len(places[0])):
            strip = (across(places, point, cut) - low) / (high - low) + 1  # 0 and 2 are the banks
            along = (places[0][point] * cut.y - places[1][point] * cut.x - first) / (last - first)
            if 0 <= strip < 3 and 0 <= along < 1 and members != (1 < strip < 2):
                sums[(0 if strip < 1.5 else 2) if members else 1, int(along * stretches)] += 1
    evidence = banks = 0.0
    for step in range(stretches):
        evidence += min(sums[0, step], sums[2, step], 2 * sums[1, step])
        banks += sums[0, step] + sums[2, step]
    return evidence if 8 * evidence > banks else 0.0


@part
def best_cut(work: Work, on: Places, off: Places, least_width: float) -> Cut:
    """The seam that saves most, or zeros."""
    best, seam, count = SEAM_NATS, Cut(0.0, 0.0, 0.0), len(off[0])
    trials = min(SEAM_TRIALS, count + count * count // FITTED) if 2 * count > SEAM_NATS else 0
    for trial in range(trials):
        first, x, y = trial * count // trials, np.inf, np.inf
        for pick in range(1 + trial % 2 * (trial % BINS)):  # the nearest of a few is likelier to lie on the same seam
            other = int(count * ((trial * BINS + pick) * math.pi % 1))
            dx, dy = off[1][first] - off[1][other], off[0][other] - off[0][first]
            x, y = (dx, dy) if 0 < dx * dx + dy * dy < x * x + y * y else (x, y)
        norm = math.sqrt(x * x + y * y)
        cut = Cut(x / norm, y / norm, (x * off[0][first] + y * off[1][first]) / norm)
        evidence = (
            seam_evidence(work, on, off, cut, least_width) if norm < np.inf and is_clear(on, cut, least_width) else 0.0
        )
        if evidence > best:
            best, seam = evidence, cut
    return seam


@part
def list_sides(scene: Scene, work: Work, patch: Patch, own: Flags, sides: Floats) -> tuple[int, int]:
    """Frames a plane's own points. Lists the places of those surely on it, and of any inside it that are off it."""
    count, on, off, state = int64(0), 0, 0, patch.state
    for point in range(len(own)):
        work.members[count] = point
        count += own[point]
    sample = work.members[: thin_out(work.members[:count], int64(FITTED), work.members)]
    if count >= 8 * SEAM_NATS:
        frame(scene, work, patch, sample)
        apply(patch.kind.offsets, scene, sample, patch.shape, work.offsets)
        state.sigma, state.stride = (
            max(typical_distance(work, len(sample)), state.sigma),
            count // (2 * SEAM_TRIALS) + 1,
        )
    core, box = core_width(patch), box_of(patch)
    for index in range(gather(scene, work, patch, DEPTH * core, 0.0) if count >= 8 * SEAM_NATS else 0):
        distance, u, v = abs(work.offsets[0, index]), work.places[0, index], work.places[1, index]
        outward = max(abs((u - box.u) * box.per_u - 0.5), abs((v - box.v) * box.per_v - 0.5))
        if own[work.band[index]] and distance < CORE * state.sigma:
            sides[0, on], sides[1, on], on = u, v, on + 1
        elif distance > core and outward < 0.5 - 1 / BINS:  # every neighbouring face is off it along its border
            sides[2, off], sides[3, off], off = u, v, off + 1
    return on, off


@lean
def find_seam(scene: Scene, work: Work, kinds: Records, face: Patches, own: Flags, sides: Floats) -> tuple[float, ...]:
    """The plane in space that stands on the best seam of one face: its normal and its level, or zeros."""
    patch, unit = patch_at(kinds, face, 0), work.scratch[-1]
    on, off = list_sides(scene, work, patch, own, sides)
    area = (patch.state.high[0] - patch.state.low[0]) * (patch.state.high[1] - patch.state.low[1])
    cut = best_cut(work, (sides[0, :on], sides[1, :on]), (sides[2, :off], sides[3, :off]), math.sqrt(area / (on + 1)))
    unit[0] = unit[1] = unit[2] = 1.0
    probe(patch.kind.places, scene, work, patch, patch.centroid, unit)
    to_box(patch, work.places, int64(4))
    places, middle = (work.places[0], work.places[1]), patch.centroid
    here = across(places, 3, cut)
    x, y, z = across(places, 0, cut) - here, across(places, 1, cut) - here, across(places, 2, cut) - here
    return x, y, z, x * middle[0] + y * middle[1] + z * middle[2] - here


def part_faces(scene: Scene, kinds: Records, unions: Patches, faces: Indices, groups: Indices) -> Cuts:
    """Cuts some of the unions along their seams, again and again. Each point's entry in `groups` follows."""
    work, sides, cuts, planes = new_work(scene), np.empty((4, len(groups))), list[int](), []
    for face in faces[np.bincount(groups + 1, minlength=len(unions.states))[faces + 1] >= 8 * SEAM_NATS].tolist():
        patch, waiting = unions.take(np.array([face])), [face]
        while waiting:
            own = groups == waiting[-1]
            *normal, level = find_seam(scene, work, kinds, patch, own, sides)
            if not any(normal):
                waiting.pop()
                continue
            cuts.append(waiting[-1])
            planes.append([*normal, level])
            waiting.append(len(unions.states) - 2 + len(cuts))
            groups[own & (scene.points @ normal > level)] = waiting[-1]
    return Cuts(np.array(cuts, np.int32), np.reshape(planes, (-1, 4)))
