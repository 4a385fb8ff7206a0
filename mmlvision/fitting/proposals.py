"""Proposes patches one after another. Each takes its points, so that the next is judged among those that are left."""

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import kernel, part
from mmlvision.fitting.contrast import appraise, core_width
from mmlvision.fitting.growth import MOST_STEPS, grow, hold, noise_floor, recruit, shape_members
from mmlvision.fitting.seeds import (
    LARGEST_SAMPLE,
    SAMPLE_MULTIPLE,
    Neighbourhood,
    best_trial,
    enlist,
    new_neighbourhood,
    sample_size,
    surround,
)
from mmlvision.fitting.workspace import FREE, Scene, Workspace, copy_row, new_workspace
from mmlvision.sets.patch import MASS, SIGMA

PROMISING = 7.0  # nats that a start must save: chance gives the best trial in plain clutter about 4
SCALE_STEP = 2.5  # each neighbourhood holds this many times the points of the last, and then the smallest comes again
PATIENCE = 12  # the search ends after this many fruitless seeds in a row,
POINTS_PER_SEED = 16  # and one more for so many free points
CHALLENGES = 3  # seeds among a patch's own points, which look for a thinner one inside it
THINNER = 0.75  # a challenger wins with this share of the noise,
CHALLENGER_MASS = 0.25  # if it keeps this share of the points
FEWEST_SPARE = 3  # points beyond a minimal sample, without which nothing is sought


@part
def sprout(
    scene: Scene,
    work: Workspace,
    near: Neighbourhood,
    owners: Indices,
    size: int,
    radius: float,
    row: Floats,
) -> float:
    """Grows the neighbourhood's best start into `row`. Returns its worth: what it saves as a share of its price."""
    saving, width = best_trial(scene, work, near, size, radius, row)
    if saving < PROMISING:
        return 0.0
    rms = shape_members(scene, work, enlist(work, near, size, row, width), row)
    if not rms < np.inf:
        return 0.0
    row[SIGMA] = scene.noise or max(1.3 * rms, noise_floor(scene, row))
    return appraise(scene, work, owners, FREE, row) if grow(scene, work, owners, FREE, row, MOST_STEPS) else 0.0


@part
def sharpen(
    scene: Scene, work: Workspace, near: Neighbourhood, owners: Indices, choices: Indices, row: Floats, rival: Floats
) -> None:
    """Replaces a patch that straddles two shapes with one of them."""
    d, failures, count = len(scene.columns), 0, 0
    while failures < CHALLENGES and not scene.noise:
        if not failures:
            count = recruit(scene, work, owners, FREE, row, 0.0)[0]
            for index in range(count):
                choices[index] = work.members[index]
        wanted = count >> failures
        if wanted < sample_size(scene.kind, d) + FEWEST_SPARE:
            return
        size, failures = surround(scene, work, near, choices, count, wanted), failures + 1
        worth = sprout(scene, work, near, owners, size, core_width(row, d) / 2, rival)
        if worth > 0.5 and rival[SIGMA] < THINNER * row[SIGMA] and rival[MASS] > CHALLENGER_MASS * row[MASS]:
            copy_row(rival, row)
            failures = 0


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
    sample = sample_size(scene.kind, d)
    free, failures, wanted = list_free(owners, choices), 0, SAMPLE_MULTIPLE * sample
    while found < len(rows) - 1 and free >= sample + FEWEST_SPARE:
        if failures >= effort * (PATIENCE + free / POINTS_PER_SEED if sample <= LARGEST_SAMPLE else CHALLENGES):
            break
        row, size = rows[found], surround(scene, work, near, choices, free, min(wanted, free))
        wanted, failures = int(wanted * SCALE_STEP) if wanted < free else SAMPLE_MULTIPLE * sample, failures + 1
        if size > sample and sprout(scene, work, near, owners, size, 0.0, row) >= least_worth:
            sharpen(scene, work, near, owners, choices, row, rows[-1])
            appraise(scene, work, owners, FREE, row)
            hold(scene, work, owners, found, row)
            before, free = free, list_free(owners, choices)
            if free < before:
                found, failures = found + 1, 0
    return found
