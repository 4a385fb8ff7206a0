"""A second opinion. Proposals take their points one after another, so an early mistake can hide the right shapes."""

import numpy as np

from mmlvision.arrays import Flags, Floats
from mmlvision.fitting.cloud import part_of
from mmlvision.fitting.contrast import SLENDER
from mmlvision.fitting.counting import Patches, engine_input, settle
from mmlvision.fitting.search import LENIENT, TILE, seek
from mmlvision.fitting.workspace import Scene
from mmlvision.learning.assignment import assign
from mmlvision.learning.engine import description_length
from mmlvision.learning.model import Rule
from mmlvision.learning.selection import select
from mmlvision.sets.patch import ELLIPSE, HIGH, KIND, LOW, MASS, SIGMA, SPHERE, SPREAD

NOISY = 1.4  # a curve in the plane with this many times the usual noise may be two that run side by side,
CRISP = 40.0  # unless it spreads this many sigmas
REVISIONS = {SPHERE: 2, ELLIPSE: 4}  # in the plane; other shapes are revised once
WORTHWHILE = 10.0  # nats: the same shapes found again differ by less


def usual_noise(rows: Floats) -> float:
    """The noise that the quietest quarter of the points stay under."""
    order = rows[:, SIGMA].argsort()
    masses = rows[order, MASS].cumsum()
    return float(rows[order[masses.searchsorted(masses[-1] / 4)], SIGMA])


def doubtful(rows: Floats, scene: Scene) -> Flags:
    """The patches that are noisy, thick or of a rival kind, and the short arcs of ellipses."""
    noisy = len(scene.columns) == 2 and rows[:, SIGMA] > NOISY * usual_noise(rows)
    thick = rows[:, SPREAD] < rows[:, SIGMA] * np.where(noisy, CRISP, SLENDER)
    short = scene.kind == ELLIPSE and rows[:, HIGH] - rows[:, LOW] < np.pi
    return thick | short | (rows[:, KIND] < min(scene.kind, SPHERE))


def reconsider(scene: Scene, weights: Floats, patches: Patches, doubts: Flags, rule: Rule, seed: int) -> Patches:
    """Searches the doubted patches' points again at the usual noise, and lets the engine choose from old and new."""
    reopened = np.flatnonzero(np.append(doubts, True)[patches.owners])
    if not doubts.any() or len(reopened) > TILE:  # so many have been searched at several scales already
        return patches
    part = part_of(scene, reopened)._replace(noise=usual_noise(patches.rows))
    rows = np.concatenate([patches.rows, seek(part, LENIENT, seed)[0]])
    order = np.argsort(rows[:, KIND], kind="stable")
    sample, model = engine_input(scene, weights, rows[order])
    kept = select(sample, model, rule).kept
    old, new = model.keeping(order < len(patches.rows)), model.keeping(kept)
    assignment = assign(sample, new, rule)
    before = description_length(sample, old, assign(sample, old, rule))
    if description_length(sample, new, assignment) < before - WORTHWHILE:
        return settle(scene, weights, rows[order[kept]], assignment.labels, rule)
    return patches


def revise(scene: Scene, weights: Floats, patches: Patches, rule: Rule, seed: int) -> Patches:
    """Reconsiders the doubtful patches. In between it doubts all arcs, since one can follow pieces of two."""
    arcs = scene.kind >= SPHERE and len(scene.columns) == 2
    for turn in range(REVISIONS[scene.kind] if arcs else 1):
        if len(patches.rows):
            everything = arcs and len(patches.rows) > 1 and turn % 2 == 0
            patches = reconsider(
                scene, weights, patches, doubtful(patches.rows, scene) | everything, rule, seed + turn + 1
            )
    return patches
