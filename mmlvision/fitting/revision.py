"""A second opinion. Proposals take their points one after another, so an early mistake can hide the right shapes."""

import numpy as np

from mmlvision.arrays import Flags, Floats
from mmlvision.fitting.cloud import part_of
from mmlvision.fitting.contrast import SLENDER
from mmlvision.fitting.counting import Patches, engine_input, settle
from mmlvision.fitting.options import Options
from mmlvision.fitting.search import LENIENT, TILE, search
from mmlvision.fitting.workspace import Scene
from mmlvision.learning.assignment import assign
from mmlvision.learning.engine import description_length
from mmlvision.learning.model import Rule
from mmlvision.learning.selection import select
from mmlvision.sets.patch import KIND, MASS, SIGMA, SPHERE, SPREAD

NOISY = 1.4  # a curve in the plane with this many times the usual noise may be two that run side by side,
CRISP = 25.0  # unless it spreads this many sigmas
REVISIONS = 3  # at most
WORTHWHILE = 10.0  # nats: the same shapes found again differ by less


def usual_noise(rows: Floats) -> float:
    """The noise that the quietest quarter of the points stay under."""
    order = rows[:, SIGMA].argsort()
    masses = rows[order, MASS].cumsum()
    return float(rows[order[masses.searchsorted(masses[-1] / 4)], SIGMA])


def doubtful(rows: Floats, scene: Scene) -> Flags:
    """The patches that are noisy, thick or of a rival kind. Any arc is, since one can follow pieces of two."""
    planar = len(scene.columns) == 2
    noisy = planar and rows[:, SIGMA] > NOISY * usual_noise(rows)
    thick = rows[:, SPREAD] < rows[:, SIGMA] * np.where(noisy, CRISP, SLENDER)
    return thick | (rows[:, KIND] < min(scene.kind, SPHERE)) | (scene.kind >= SPHERE and planar and len(rows) > 1)


def revise(scene: Scene, weights: Floats, patches: Patches, rule: Rule, options: Options) -> Patches:
    """Searches the doubtful patches' points again at the usual noise, and lets the engine choose from old and new."""
    for turn in range(1, REVISIONS + 1):
        if not len(patches.rows) or not (doubts := doubtful(patches.rows, scene)).any():
            break
        reopened = np.flatnonzero(np.append(doubts, True)[patches.owners])
        if len(reopened) > TILE:  # these have been searched at several scales already
            break
        part = part_of(scene, reopened)._replace(noise=usual_noise(patches.rows))
        rows = np.concatenate([patches.rows, search(part, LENIENT, options.seed + turn, options.threads)[0]])
        if len(rows) == len(patches.rows):
            break
        order = np.argsort(rows[:, KIND], kind="stable")
        sample, model = engine_input(scene, weights, rows[order])
        kept = select(sample, model, rule).kept
        old = model.keeping(order < len(patches.rows))
        assignment = assign(sample, new := model.keeping(kept), rule)
        before = description_length(sample, old, assign(sample, old, rule))
        if not description_length(sample, new, assignment) < before - WORTHWHILE:
            break
        patches = settle(scene, weights, rows[order[kept]], assignment.labels, rule)
    return patches
