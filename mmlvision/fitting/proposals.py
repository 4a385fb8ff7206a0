"""Proposes patches one after another. Each takes its points, so that the next is judged among those that are left."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import inlined, kernel, part, template
from mmlvision.fitting.contrast import SLENDER, appraise, core_width
from mmlvision.fitting.growth import MOST_STEPS, grow, hold, recruit, shape_members
from mmlvision.fitting.seeds import (
    LARGEST_SAMPLE,
    SAMPLE_MULTIPLE,
    Neighbourhood,
    best_trial,
    draw,
    enlist,
    new_neighbourhood,
    sample_size,
    surround,
)
from mmlvision.fitting.workspace import FREE, Scene, Workspace, copy_row, new_workspace
from mmlvision.sets.patch import ELLIPSE, FLOOR, KIND, MASS, SIGMA, SPHERE, SPREAD

PROMISING = 7.0  # nats that a start must save: chance gives the best trial in plain clutter about 4
CONVINCING = 10.0  # the same inside a patch, where a lucky streak would cut it in two
SCALE_STEP = 2.5  # each neighbourhood holds this many times the points of the last, and then the smallest comes again
PATIENCE = 12  # the search ends after this many fruitless seeds in a row,
POINTS_PER_SEED = 16  # and one more for so many free points
CHALLENGES = 3  # seeds among a patch's own points, which look for a thinner one inside it; more in a great one,
CHALLENGE_STEP = 3.0  # since each looks at this many times fewer points than the last
THINNER = 0.75  # a challenger wins with this share of the noise,
CHALLENGER_MASS = 0.25  # if it keeps this share of the points; with half that noise, however few it keeps
STRETCHES = 4  # seeds that join an ellipse's points with others nearby: a short arc says little of where it goes on
LONGER = 1.1  # a stretch wins with this many times the points
MOST_CHALLENGES = 40
SHARP = 60.0  # a patch from a subsample that spreads this many sigmas is not challenged again among all points
PROMISE_OF_ROUND = 0.5  # an arc that saves this share of what is asked may yet be stretched
DEFERRAL = 0.6  # a doubtful patch is taken only when this share of the patience has gone without finding another
FEWEST_SPARE = 3  # points beyond a minimal sample, without which nothing is sought


@part
def sprout(
    scene: Scene, work: Workspace, near: Neighbourhood, owners: Indices, start: tuple[int, int, float], row: Floats
) -> float:
    """Grows the neighbourhood's best trial into `row`, and returns its worth. `start` is what `best_trial` takes."""
    size, anchors, radius = start
    saving, width = best_trial(scene, work, near, size, anchors, radius, row)
    if saving < (CONVINCING if radius else PROMISING):
        return 0.0
    rms = shape_members(scene, work, enlist(work, near, size, row, width), row)
    if not rms < np.inf:
        return 0.0
    row[SIGMA] = scene.noise or max(1.3 * rms, row[FLOOR])
    return appraise(scene, work, owners, FREE, row) if grow(scene, work, owners, FREE, row, MOST_STEPS) else 0.0


@inlined
def replaces(rival: Floats, worth: float, row: Floats, stretching: bool) -> bool:
    noise, mass = rival[SIGMA] / row[SIGMA], rival[MASS] / row[MASS]
    if stretching:
        return worth > 0 and mass > LONGER * max(noise, 1.0)
    return (worth > 0.5 and noise < THINNER and mass > CHALLENGER_MASS) or (worth > 1 and noise < THINNER / 2)


@template
def improve(
    scene: Scene, work: Workspace, near: Neighbourhood, owners: Indices, free: Indices, row: Floats, rival: Floats
) -> None:
    """Replaces a patch that straddles several shapes with one of them, and a piece of a round shape with the whole."""
    smallest = SAMPLE_MULTIPLE * sample_size(scene.kind, len(scene.columns))
    failures = count = challenges = 0
    for _ in range(MOST_CHALLENGES):
        if not failures:
            count = recruit(scene, work, owners, FREE, row, 0.0)[0]
            challenges = (
                0 if scene.noise else max(int(math.log1p(count / smallest) / math.log(CHALLENGE_STEP)) + 1, CHALLENGES)
            )
            for index in range(count):
                near.anchors[index] = work.members[index]
        stretch = failures - challenges
        if count < smallest / 2 or stretch >= STRETCHES * (scene.kind == ELLIPSE or row[KIND] < scene.kind):
            return
        centre, failures = near.anchors[draw(near.state, count)], failures + 1
        if stretch >= 0:
            choices, wanted, anchors, radius = free, min(count * (stretch + 2), len(free)), count, 0.0
        else:
            choices, wanted = near.anchors[:count], max(int(count / CHALLENGE_STEP ** (failures - 1)), smallest // 2)
            anchors, radius = 0, core_width(row, len(scene.columns)) / 2
        size = surround(scene, work, near, choices, centre, wanted)
        if replaces(rival, sprout(scene, work, near, owners, (size, anchors, radius), rival), row, stretch >= 0):
            copy_row(rival, row)
            failures = 0


@inlined
def is_doubtful(row: Floats, sought: int) -> bool:
    """Whether a patch is thick, or only a rival of the kind that is sought: it may be made of better ones."""
    return row[SPREAD] < SLENDER * row[SIGMA] or row[KIND] < min(sought, SPHERE)


@inlined
def patience(free: int, sample: int) -> float:
    """The number of fruitless seeds in a row that ends the search."""
    if sample > LARGEST_SAMPLE:
        return min(PATIENCE, free / sample / 2)
    return min(PATIENCE + free / POINTS_PER_SEED, free / 2)


@part
def list_free(owners: Indices, choices: Indices) -> int:
    count = 0
    for point in range(len(owners)):
        choices[np.uint64(count)] = point
        count += owners[point] == FREE
    return count


class Plan(NamedTuple):
    """What `propose` is to do."""

    given: int  # the number of rows that hold patches already, which may own points
    steps: int  # by which those are grown
    challenge: bool  # whether they are improved too, which needs all points to be free
    seek: bool  # whether new patches are sought
    least_worth: float
    seed: int


@kernel
def propose(scene: Scene, owners: Indices, rows: Floats, plan: Plan) -> int:
    """Fills `rows` with patches and `owners` with their points, and returns their number. The last row is scratch."""
    n, d = scene.points.shape
    work, near, choices = new_workspace(n, d), new_neighbourhood(n, d, scene.kind, plan.seed), np.empty(n, np.int32)
    found = failures = 0
    for old in range(plan.given):
        row = rows[found]
        copy_row(rows[old], row)
        lives = grow(scene, work, owners, old, row, plan.steps)
        if lives and plan.challenge and row[SPREAD] < SHARP * row[SIGMA]:
            improve(scene, work, near, owners, choices[: list_free(owners, choices)], row, rows[-1])
        lives = lives and appraise(scene, work, owners, old, row) >= plan.least_worth
        for point in range(n):
            owners[point] = FREE if owners[point] == old else owners[point]
        if lives:
            hold(scene, work, owners, found, row)
            found += 1
    sample, free = sample_size(scene.kind, d), list_free(owners, choices) if plan.seek else 0
    wanted = SAMPLE_MULTIPLE * sample
    while found < len(rows) - 1 and free >= sample + FEWEST_SPARE and failures < patience(free, sample):
        row, centre = rows[found], choices[draw(near.state, free)]
        size = surround(scene, work, near, choices[:free], centre, min(wanted, free))
        wanted, failures = int(wanted * SCALE_STEP) if wanted < free else SAMPLE_MULTIPLE * sample, failures + 1
        worth = sprout(scene, work, near, owners, (size, 0, 0.0), row)
        if worth < plan.least_worth * (PROMISE_OF_ROUND if scene.kind >= SPHERE else 1.0):
            continue
        improve(scene, work, near, owners, choices[:free], row, rows[-1])
        deferred = is_doubtful(row, scene.kind) and failures < DEFERRAL * patience(free, sample)
        if not deferred and appraise(scene, work, owners, FREE, row) >= plan.least_worth:
            hold(scene, work, owners, found, row)
            found, failures, free = found + 1, 0, list_free(owners, choices)
    return found
