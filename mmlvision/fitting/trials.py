"""Trial shapes through a few points of a neighbourhood, each scored at whichever width suits it best."""

import math
from typing import Any

from mmlvision.arrays import Indices
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.fitting.bands import rung, rung_top, volume
from mmlvision.fitting.neighbours import Neighbourhood, Search, draw
from mmlvision.fitting.patches import Patch
from mmlvision.fitting.scene import Scene, Work, apply, thin_out, typical_distance
from mmlvision.options import Interval
from mmlvision.sets.descent import copy_row

TRIALS_PER_POINT = 8  # minimal samples drawn in a full neighbourhood, for each point that one takes
LARGEST_SAMPLE = 12  # a larger minimal sample is hardly ever free of clutter, and is not drawn
WIDTHS = 20  # rungs below a neighbourhood's width, down to a thousandth of it
PROMISING = 7.0  # nats that a trial must save to be grown: chance gives the best in plain clutter about 4


@part
def best_width(scene: Scene, work: Work, kind: Any, near: Neighbourhood) -> tuple[float, float]:
    """The nats that a trial saves against points spread evenly about it, and at which width; 0 if not promising."""
    tally, steps, floor = work.queue, work.band, 2 * max(scene.noise, scene.least_noise)
    for step in range(WIDTHS + 1):
        tally[step] = 0
    for index in range(uint64(near.anchors), uint64(near.size)):  # apart from the next loop, this one vectorises
        steps[index] = min(max(rung(work.offsets[0, index] / near.width) + WIDTHS + 1, 0), WIDTHS)
    for index in range(uint64(near.anchors), uint64(near.size)):
        tally[uint32(steps[index])] += 1
    inside, best, width = -float(2 if near.anchors else kind.sample), PROMISING, 0.0
    for step in range(WIDTHS - 1):
        inside, ratio = inside + tally[step], rung_top(step - WIDTHS - 1)
        expected = (near.size - near.anchors) * volume(ratio, kind.codimension)
        hopeful = inside > 2 * expected and (inside - expected) ** 2 > 2 * best * expected  # spares most logarithms
        if hopeful and floor <= ratio * near.width <= near.widest:
            saving = inside * (math.log(inside / expected) - 1) + expected
            if saving > best:
                best, width = saving, ratio * near.width
    return best if width else 0.0, width


@part
def list_inliers(work: Work, points: Indices, width: float) -> int:
    """Makes members of the points whose offsets are within `width`. Returns their number."""
    count = 0
    for index in range(len(points)):
        work.members[uint64(count)] = points[index]
        count += abs(work.offsets[0, index]) <= width
    return count


@part
def draw_members(work: Work, search: Search, near: Neighbourhood, sample: int) -> int:
    """Draws a minimal sample or, with anchors, twice as many points of which all but one or two are anchors."""
    count, others = (2 * sample, 1 + draw(search, 2)) if near.anchors else (sample, sample)
    span = near.anchors // 2 + draw(search, near.anchors // 2 + 1)  # an arc may have strayed at one end
    first = draw(search, near.anchors - span + 1)
    for index in range(count):
        pick = near.anchors + draw(search, near.size - near.anchors) if index < others else first + draw(search, span)
        work.members[index] = search.near[pick]
    return count


@inlined
def is_quick(scene: Scene, kind: Any) -> bool:
    """Whether a kind has a start in closed form, as curves, planes and spheres do. A solid's is ten times as slow."""
    return kind.axes == 1 or kind.freedoms <= scene.points.shape[1] + 1


@part
def trial_counts(kind: Any, near: Neighbourhood, guided: bool) -> tuple[int, int]:
    """The number of fits to the whole neighbourhood and its nearer halves, and that of minimal samples."""
    if kind.sample > LARGEST_SAMPLE:
        return 2 * LARGEST_SAMPLE, 0
    draws = TRIALS_PER_POINT * kind.sample
    return 0 if near.anchors else 2 + kind.axes, 4 * draws if guided else min(draws, near.size // kind.axes)


@part
def best_trial(scene: Scene, work: Work, search: Search, patch: Patch, near: Neighbourhood, radii: Interval) -> int:
    """Makes members of the inliers of a neighbourhood's best shape, if that is promising. Returns their number.

    The first trials fit the whole neighbourhood and then its nearer points, which works in any dimension. The others
    pass through a few points, and are scored only if their radius is among the `radii`.
    """
    kind, points, best, width = patch.kind, search.near[: near.size], 0.0, 0.0
    halvings, draws = trial_counts(kind, near, radii[1] < math.inf)
    draws *= (near.drawn or radii[1] < math.inf) and is_quick(scene, kind)
    for trial in range(halvings + draws if near.size > kind.sample + near.anchors else 0):
        if trial >= halvings:
            count = draw_members(work, search, near, kind.sample if trial % 4 or near.anchors else kind.fewest)
        elif trial:
            count = list_inliers(work, points, typical_distance(work.offsets[0, : near.size]))
        else:
            count = thin_out(points, near.size, work.members)
        if count < kind.fewest:
            continue
        apply(kind.start, scene, work.members[:count], search.trial, work.scratch)
        if trial >= halvings and not radii[0] <= abs(search.trial[kind.first_radius]) <= radii[1]:
            continue
        apply(kind.offsets, scene, points, search.trial, work.offsets)
        saving, at = best_width(scene, work, kind, near)
        if saving > best:
            best, width = saving, at
            copy_row(search.trial, patch.shape)
        if not (trial or draws or kind.axes == 1) and 3 * typical_distance(work.offsets[0, : near.size]) > near.width:
            break  # plain clutter
        if best > near.size and trial >= kind.sample and not near.anchors:  # most of the points lie on it
            break
    if not width:
        return 0
    apply(kind.offsets, scene, points, patch.shape, work.offsets)
    return list_inliers(work, points, width)
