"""Hands proposals to the engine, and drops and merges them until the count settles."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.fitting.candidates import candidates
from mmlvision.fitting.contrast import SPAN
from mmlvision.fitting.merging import merge
from mmlvision.fitting.search import regrow
from mmlvision.fitting.workspace import FREE, Scene
from mmlvision.learning.engine import learn
from mmlvision.learning.model import Model, Rule, Sample
from mmlvision.learning.selection import select
from mmlvision.sets.pairs import Pairs
from mmlvision.sets.patch import FLOOR, KIND, MASS, SIGMA, Patch

MOST_ROUNDS = 3  # of learning, dropping and merging; most clouds take one or two
STEPS = 1  # of HCI or AO in a round: between rounds the extents move too
STEADY = 0.04  # a first round is the last if it changes no patch's points by this share, and drops or merges none
REGROWTH = 2  # steps by which extents follow the points between rounds


class Patches(NamedTuple):
    rows: Floats
    owners: Indices  # per point
    savings: Floats  # nats


def renaming(count: int, order: Indices) -> Indices:
    """A table from each of `count` rows, and from FREE, to its place in `order`. The rest become FREE."""
    names = np.full(count + 1, FREE, np.int32)
    names[order] = np.arange(len(order))
    return names


def reordered(rows: Floats, owners: Indices, order: Indices) -> tuple[Floats, Indices]:
    """The rows that `order` lists. The points of the others become free."""
    return rows[order], renaming(len(rows), order)[owners]


def engine_input(scene: Scene, weights: Floats, rows: Floats) -> tuple[Sample, Model]:
    """What the engine needs to know of patches that are sorted by kind."""
    starts, members, clutter = candidates(scene, rows)
    kinds = range(int(rows[0, KIND]), int(rows[-1, KIND]) + 1)
    families = tuple(Patch(kind, len(scene.columns)) for kind in kinds)
    shapes = tuple(rows[rows[:, KIND] == kind] for kind in kinds)
    model = Model(families, shapes, rows[:, SIGMA] ** 2, rows[:, MASS].copy(), pairs=Pairs(starts, members))
    return Sample(scene.points, weights, clutter, SPAN), model


def rows_of(model: Model) -> Floats:
    rows = np.concatenate(model.shapes)
    rows[:, SIGMA], rows[:, MASS] = np.sqrt(model.variances), model.masses
    return rows


def compete(scene: Scene, weights: Floats, rows: Floats, rule: Rule) -> Patches:
    """Learns the patches together, and works out what each saves beside the others."""
    rows = rows[np.argsort(rows[:, KIND], kind="stable")]
    sample, model = engine_input(scene, weights, rows)
    rule = replace(rule, variance_floor=rows[:, FLOOR] ** 2)
    model, assignment = learn(sample, model, rule, STEPS)
    return Patches(rows_of(model), assignment.labels, select(sample, model, rule).savings)


def merged(scene: Scene, rows: Floats, owners: Indices) -> tuple[Floats, Indices]:
    order = np.argsort(-rows[:, MASS], kind="stable")
    heirs = merge(scene, rows, order, *Pairs.from_labels(owners, len(rows)))
    return reordered(rows, np.append(heirs, FREE)[owners], order[heirs[order] == order])


def settle(scene: Scene, weights: Floats, rows: Floats, owners: Indices, rule: Rule) -> Patches:
    """The patches that stand out from their surroundings and that the others cannot replace."""
    rows, owners = merged(scene, rows, owners)
    for turn in range(MOST_ROUNDS):
        rows = regrow(scene, rows, owners, REGROWTH, 1.0)
        if not len(rows):
            return Patches(rows, owners, np.empty(0))
        held, (rows, owners, savings) = rows[:, MASS], compete(scene, weights, rows, rule)
        steady = (abs(np.sort(rows[:, MASS]) / np.sort(held) - 1) < STEADY).all()
        kept = np.flatnonzero(savings > 0)
        patches = Patches(*reordered(rows, owners, kept), savings[kept])
        rows, owners = merged(scene, patches.rows.copy(), patches.owners)
        if len(rows) == len(savings) and (steady or turn):
            break
    return patches
