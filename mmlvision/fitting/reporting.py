"""Refits the patches to all their points, in the user's coordinates, and makes the result."""

from dataclasses import replace
from typing import Any

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.fitting.cloud import Cloud, Units, float_copy
from mmlvision.fitting.counting import renaming
from mmlvision.fitting.labelling import Holdings, Labeller
from mmlvision.fitting.options import Options
from mmlvision.fitting.seeds import sample_size
from mmlvision.learning.model import Rule
from mmlvision.results.shapes import Shapes
from mmlvision.results.support import Support
from mmlvision.sets.descent import Descending
from mmlvision.sets.ellipse import canonical
from mmlvision.sets.pairs import Pairs
from mmlvision.sets.patch import ELLIPSE, HYPERPLANE, KIND, SPHERE, SPREAD, Patch
from mmlvision.threads import share

FLATTEST = 30.0  # spreads: a round shape of a greater radius bends by under 7 degrees, and is taken for a warped flat
LAST_STEP = 0.01  # squared standard errors: the descent ends by taking a step this small, instead of leaving it
THREADED_PAIRS = 1 << 16  # fewer are refitted faster than they are handed to a thread


def outward(rows: Floats, units: Units, kind: int) -> Floats:
    """The patches' unbounded shapes in the user's coordinates, as rows of the plain family of `kind`."""
    d = len(units.origin)
    shapes = rows[:, : Patch(kind, d).width].copy()
    shapes[:, :d] = shapes[:, :d] * units.size + units.origin
    if kind == ELLIPSE:
        circles = rows[:, KIND] == SPHERE
        shapes[circles, 3], shapes[circles, 4] = shapes[circles, 2], 0.0
    if kind >= SPHERE:
        shapes[:, d : d + 1 + (kind == ELLIPSE)] *= units.size
    return shapes


def refitted(points: Floats, pairs: Pairs, weights: Floats, shapes: Floats, kind: int, threads: int) -> Floats:
    """The least-squares shapes of their members."""
    family = Patch(kind, points.shape[1]).plain
    if isinstance(family, Descending):
        family = family.trusting(LAST_STEP / pairs.sizes.max(initial=1))
    if len(weights) < THREADED_PAIRS:
        return family.refit(points, shapes, pairs, weights) if len(shapes) else shapes

    def refit_one(row: int) -> Floats:
        own, span = pairs.between(row, row + 1)
        return family.refit(points, shapes[row : row + 1], own, weights[span])

    return np.concatenate(share(refit_one, range(len(shapes)), threads))


@kernel
def segment_ends(points: Floats, lines: Floats, starts: Indices, members: Indices) -> Floats:
    """The feet of the outermost members on lines that are given by a point and a direction."""
    ends, d = np.empty(lines.shape), points.shape[1]
    for line in range(len(lines)):
        low, high = np.inf, -np.inf
        for pair in range(starts[line], starts[line + 1]):
            along = 0.0
            for column in range(d):
                along += (points[members[pair], column] - lines[line, column]) * lines[line, d + column]
            low, high = min(low, along), max(high, along)
        for column in range(d):
            ends[line, column] = lines[line, column] + low * lines[line, d + column]
            ends[line, d + column] = lines[line, column] + high * lines[line, d + column]
    return ends


def parameters_of(shapes: Floats, kind: int, as_lines: bool, points: Floats, labels: Indices) -> tuple[Floats, Floats]:
    """The rows that the result takes, and the sizes that the user may have limited."""
    d = points.shape[1]
    if kind == ELLIPSE:
        return canonical(shapes), shapes[:, 2:4]
    if kind == SPHERE:
        return shapes, shapes[:, d:]
    if not as_lines:
        offsets = np.einsum("ij,ij->i", shapes[:, :d], shapes[:, d:])
        return np.column_stack([shapes[:, d:], offsets]), np.empty((len(shapes), 0))
    if kind == HYPERPLANE:  # from the normal to the direction, which points to greater x or y, whichever it runs along
        shapes = shapes[:, [0, 1, 3, 2]].copy()
        steep = abs(shapes[:, 3]) > abs(shapes[:, 2])
        shapes[steep, 2] *= -1
        shapes[~steep, 3] *= -1
    ends = segment_ends(points, shapes, *Pairs.from_labels(labels, len(shapes)))
    return ends, np.linalg.norm(ends[:, d:] - ends[:, :d], axis=1, keepdims=True)


def ranking(bits: Floats, sizes: Floats, warped: Flags, options: Options) -> Indices:
    """The shapes that are reported, best first. A warped flat is one only if the user's options call for it."""
    low, high = options.sizes
    allowed = ((sizes >= low) & (sizes <= high)).all(1) & (~warped | bool(options.n or low or high < np.inf))
    order = np.lexsort((-bits, warped))
    order = order[allowed[order]][: options.n or None]
    return order[np.argsort(-bits[order], kind="stable")]


def evidence(cloud: Cloud, held: Holdings) -> Floats:
    """Each pair's weight in the fit."""
    if cloud.weights is None:
        return np.ones(len(held.pairs.points)) if held.memberships is None else held.memberships
    weights = cloud.weights[held.pairs.points]
    return weights if held.memberships is None else weights * held.memberships


def membership_matrix(held: Holdings) -> Any:
    from scipy.sparse import csc_array  # slow to import, and only AO needs it

    starts, members = held.pairs
    starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts  # or the members would be widened to match
    return csc_array((held.memberships, members, starts), (len(held.labels), len(starts) - 1))


def report(cloud: Cloud, labeller: Labeller, bits: Floats, rule: Rule, result: type[Shapes], options: Options) -> Any:
    """Labels the cloud, and returns the patches that are of the kind sought and suit the options."""
    kind, rows, held = labeller.scene.kind, labeller.rows, labeller.holdings(cloud, rule)
    enough = held.counts >= sample_size(kind, cloud.points.shape[1])
    own = np.flatnonzero(enough & (rows[:, KIND] >= min(kind, SPHERE)))
    held = held.of_rows(own)
    points = float_copy(cloud.points, options.threads)  # results read them later, when the user's may have changed
    shapes = outward(rows[own], labeller.units, kind)
    shapes = refitted(points, held.pairs, evidence(cloud, held), shapes, kind, options.threads)
    parameters, sizes = parameters_of(shapes, kind, result.kind == "line", points, held.labels)
    warped = (sizes.max(1, initial=0) > FLATTEST * rows[own, SPREAD] * labeller.units.size) & (kind >= SPHERE)
    order = ranking(bits[own], sizes, warped, options)
    held = held.of_rows(order)
    return result(
        parameters[order],
        bits[own[order]],
        Support(points, held.pairs, evidence(cloud, held), True),
        labels=held.labels,
        memberships=None if held.memberships is None else membership_matrix(held),
        labeller=replace(labeller, names=renaming(len(rows), own[order])),
    )
