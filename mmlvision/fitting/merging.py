"""Joins patches that are one shape.

The extent term pays for cutting any triangle in two, so only the distances off the shape are weighed here.
"""

import math

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import kernel, part
from mmlvision.fitting.contrast import SPAN
from mmlvision.fitting.forms import MOST_EVIDENCE
from mmlvision.fitting.growth import REACH, shape_members
from mmlvision.fitting.seeds import SAMPLE_MULTIPLE, sample_size
from mmlvision.fitting.workspace import Scene, Workspace, copy_row, new_workspace
from mmlvision.sets.patch import KIND, MASS, SIGMA, codimension, measure_offsets, overshoot, places, price

FRINGE = 6.0  # sigmas: real noise has longer tails than a Gaussian, and a patch this near a greater one is its tail,
FRINGE_MASS = 0.25  # if it has at most this share of the points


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
def share_within(scene: Scene, members: Indices, row: Floats, out: float) -> float:
    """The share of the members that lie within `out` lengths of a patch's extent."""
    inside = 0
    for index in range(len(members)):
        first, second = places(scene.points, members[index], row)
        inside += overshoot(row, first, second) <= out
    return inside / len(members)


@part
def absorbs(scene: Scene, work: Workspace, middle: int, stop: int, great: Floats, small: Floats, both: Floats) -> bool:
    """Whether one patch takes in a smaller one, and if so becomes their union. The members are some of each."""
    d, theirs = len(scene.columns), work.members[middle:stop]
    if not share_within(scene, theirs, great, REACH):
        return False
    if (
        small[MASS] <= FRINGE_MASS * great[MASS]
        and variance_about(scene, work, middle, stop, great) < (FRINGE * great[SIGMA]) ** 2
        and share_within(scene, theirs, great, 0.1) > 0.5
    ):
        return True
    if not shape_members(scene, work, stop, both) < np.inf:
        return False
    loss = 0.0
    for first, last, row in ((0, middle, great), (middle, stop, small)):
        own = max(variance_about(scene, work, first, last, row), row[SIGMA] ** 2)
        ratio = max(variance_about(scene, work, first, last, both) / own, 1.0)
        loss += min(last - first, MOST_EVIDENCE) / 2 * math.log(ratio)
    if not loss < price(small[KIND], d, min(small[MASS], MOST_EVIDENCE), small[SIGMA], SPAN):
        return False
    both[MASS], both[SIGMA] = great[MASS] + small[MASS], max(great[SIGMA], small[SIGMA])
    copy_row(both, great)
    return True


@kernel
def merge(scene: Scene, rows: Floats, order: Indices, starts: Indices, members: Indices) -> Indices:
    """For each patch, the one that takes it in, or itself. `order` lists the greatest first. Rows become unions."""
    d = scene.points.shape[1]
    most = max(2 * int(MOST_EVIDENCE), SAMPLE_MULTIPLE * sample_size(scene.kind, d))
    work, both, heirs = new_workspace(2 * most, d), np.empty(rows.shape[1]), np.empty(len(rows), np.int32)
    for rank in range(len(order)):
        small = order[rank]
        heirs[small] = small
        for great in order[: rank if starts[small + 1] > starts[small] else 0]:
            if heirs[great] == great and starts[great + 1] > starts[great]:
                middle = pick(members[starts[great] : starts[great + 1]], most, work.members, 0)
                stop = pick(members[starts[small] : starts[small + 1]], most, work.members, middle)
                if absorbs(scene, work, middle, stop, rows[great], rows[small], both):
                    heirs[small] = great
                    break
    return heirs
