"""Proposes patches one after another. Each takes its points, so that the next is judged among those that are left."""

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import inlined, kernel, part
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
SCALE_STEP = 2.5  # each neighbourhood holds this many times the points of the last, and then the smallest comes again
PATIENCE = 12  # the search ends after this many fruitless seeds in a row,
POINTS_PER_SEED = 16  # and one more for so many free points
CHALLENGES = 3  # seeds among a patch's own points, which look for a thinner one inside it
THINNER = 0.75  # a challenger wins with this share of the noise,
CHALLENGER_MASS = 0.25  # if it keeps this share of the points; with half that noise, however few it keeps
STRETCHES = 4  # seeds that join an ellipse's points with others nearby: a short arc says little of where it goes on
LONGER = 1.1  # a stretch wins with this many times the points
MOST_CHALLENGES = 40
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
    if saving < PROMISING:
        return 0.0
    rms = shape_members(scene, work, enlist(work, near, size, row, width), row)
    if not rms < np.inf:
        return 0.0
    row[SIGMA] = scene.noise or max(1.3 * rms, row[FLOOR])
    return (
        appraise(scene, work, owners, np.int64(FREE), row)
        if grow(scene, work, owners, np.int64(FREE), row, np.int64(MOST_STEPS))
        else 0.0
    )


@inlined
def replaces(rival: Floats, worth: float, row: Floats, stretching: bool) -> bool:
    noise, mass = rival[SIGMA] / row[SIGMA], rival[MASS] / row[MASS]
    if stretching:
        return worth > 0 and mass > LONGER * max(noise, 1.0)
    return (worth > 0.5 and noise < THINNER and mass > CHALLENGER_MASS) or (worth > 1 and noise < THINNER / 2)


@part
def improve(
    scene: Scene, work: Workspace, near: Neighbourhood, owners: Indices, free: Indices, row: Floats, rival: Floats
) -> None:
    """Replaces a patch that straddles several shapes with one of them, and a piece of an ellipse with the whole."""
    d, failures, count = len(scene.columns), 0, 0
    for _ in range(MOST_CHALLENGES):
        if not failures:
            count = recruit(scene, work, owners, np.int64(FREE), row, 0.0)[0]
            for index in range(count):
                near.anchors[index] = work.members[index]
        stretching = failures >= CHALLENGES
        if not count or failures >= CHALLENGES + STRETCHES * (scene.kind == ELLIPSE or row[KIND] < scene.kind):
            return
        wanted = min(count * (failures - CHALLENGES + 2), len(free)) if stretching else count >> failures
        failures += 1
        if wanted < sample_size(scene.kind, d) + FEWEST_SPARE or (scene.noise and not stretching):
            continue
        centre = near.anchors[draw(near.state, count)]
        size = surround(scene, work, near, free if stretching else near.anchors[:count], np.int64(centre), wanted)
        start = (size, count, 0.0) if stretching else (size, count - count, core_width(row, d) / 2)
        if replaces(rival, sprout(scene, work, near, owners, start, rival), row, stretching):
            copy_row(rival, row)
            failures = 0


@inlined
def is_doubtful(row: Floats, sought: int) -> bool:
    """Whether a patch is thick, or only a rival of the kind that is sought: it may be made of better ones."""
    return row[SPREAD] < SLENDER * row[SIGMA] or row[KIND] < min(sought, SPHERE)


@part
def list_free(owners: Indices, choices: Indices) -> int:
    count = 0
    for point in range(len(owners)):
        choices[np.uint64(count)] = point
        count += owners[point] == FREE
    return count


@kernel
def propose(
    scene: Scene, owners: Indices, rows: Floats, given: int, steps: int, effort: float, least_worth: float, seed: int
) -> int:
    """Fills `rows` with patches and `owners` with their points, and returns the number of patches.

    The first `given` rows are grown by `steps` and appraised again, and may own points already. Then new patches are
    sought among the free points, with `effort` times the usual number of seeds. The last row is scratch.
    """
    n, d = scene.points.shape
    work, near, choices = new_workspace(n, d), new_neighbourhood(n, d, scene.kind, seed), np.empty(n, np.int32)
    found = 0
    for old in range(given):
        row = rows[found]
        copy_row(rows[old], row)
        lives = grow(scene, work, owners, old, row, steps) and appraise(scene, work, owners, old, row) >= least_worth
        for point in range(n):
            owners[point] = FREE if owners[point] == old else owners[point]
        if lives:
            hold(scene, work, owners, found, row)
            found += 1
    sample, usual = sample_size(scene.kind, d), np.int64(FREE)
    free, failures, wanted = list_free(owners, choices), 0, SAMPLE_MULTIPLE * sample
    while found < len(rows) - 1 and free >= sample + FEWEST_SPARE:
        patience = effort * (PATIENCE + free / POINTS_PER_SEED if sample <= LARGEST_SAMPLE else CHALLENGES)
        if failures >= patience:
            break
        row, centre = rows[found], np.int64(choices[draw(near.state, free)])
        size = surround(scene, work, near, choices[:free], centre, min(wanted, free))
        wanted, failures = int(wanted * SCALE_STEP) if wanted < free else SAMPLE_MULTIPLE * sample, failures + 1
        worth = sprout(scene, work, near, owners, (size, np.int64(0), 0.0), row) if size > sample else 0.0
        if worth < least_worth * (PROMISE_OF_ROUND if scene.kind >= SPHERE else 1.0):
            continue
        improve(scene, work, near, owners, choices[:free], row, rows[-1])
        if appraise(scene, work, owners, usual, row) < least_worth:
            continue
        if is_doubtful(row, scene.kind) and failures < DEFERRAL * patience:
            continue
        hold(scene, work, owners, found, row)
        before, free = free, list_free(owners, choices)
        if free < before:
            found, failures = found + 1, 0
    return found
