"""Refits the patches to all their points, in the user's coordinates, and makes the result."""

from dataclasses import replace
from typing import Any

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.fitting.cloud import Cloud, Units
from mmlvision.fitting.labelling import Holdings, Labeller
from mmlvision.fitting.options import Options
from mmlvision.fitting.seeds import sample_size
from mmlvision.learning.model import CLUTTER
from mmlvision.results.shapes import Shapes
from mmlvision.results.support import Support
from mmlvision.sets.ellipse import canonical
from mmlvision.sets.pairs import Pairs
from mmlvision.sets.patch import ELLIPSE, HYPERPLANE, KIND, SPHERE, SPREAD, Patch
from mmlvision.threads import share

FLATTEST = 30.0  # spreads: a round shape of a greater radius bends by under 7 degrees, and is taken for a warped flat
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


def refitted(support: Support, shapes: Floats, kind: int, threads: int) -> Floats:
    """The least-squares shapes of the support."""
    family = Patch(kind, support.points.shape[1]).plain
    if len(support.weights) < THREADED_PAIRS:
        return family.refit(support.points, shapes, support.pairs, support.weights) if len(shapes) else shapes

    def refit_one(row: int) -> Floats:
        pairs, span = support.pairs.between(row, row + 1)
        return family.refit(support.points, shapes[row : row + 1], pairs, support.weights[span])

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


def parameters_of(shapes: Floats, kind: int, as_lines: bool, points: Floats, won: Pairs) -> tuple[Floats, Floats]:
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
    ends = segment_ends(points, shapes, *won)
    return ends, np.linalg.norm(ends[:, d:] - ends[:, :d], axis=1, keepdims=True)


def ranking(bits: Floats, sizes: Floats, warped: Flags, options: Options) -> Indices:
    """The shapes that are reported, best first. A warped flat is one only if the user's options call for it."""
    low, high = options.sizes
    allowed = ((sizes >= low) & (sizes <= high)).all(1) & (~warped | bool(options.n or low or high < np.inf))
    order = np.lexsort((-bits, warped))
    order = order[allowed[order]][: options.n or None]
    return order[np.argsort(-bits[order], kind="stable")]


def restricted(support: Support, memberships: Floats | None, rows: Indices) -> tuple[Support, Floats | None]:
    """The support and memberships of some shapes, in the order given."""
    spans = list(support.pairs.spans())

    def taken(values: Floats) -> Floats:
        return np.concatenate([values[:0], *(values[spans[row]] for row in rows)])

    pairs = Pairs(np.append(0, support.pairs.sizes[rows].cumsum()), taken(support.pairs.points))
    return Support(support.points, pairs, taken(support.weights), True), None if memberships is None else taken(
        memberships
    )


def report(
    cloud: Cloud, labeller: Labeller, held: Holdings, bits: Floats, result: type[Shapes], options: Options
) -> Any:
    kind, rows, (n, d) = labeller.scene.kind, labeller.rows, cloud.points.shape
    points = np.array(cloud.points, np.float64, order="C")  # results read them later, when the user's may have changed
    weights = np.ones(len(held.pairs.points)) if held.memberships is None else held.memberships
    if cloud.weights is not None:
        weights = weights * cloud.weights[held.pairs.points]
    won = held.pairs if held.memberships is None else Pairs.from_labels(held.labels, len(rows))
    own = np.flatnonzero((rows[:, KIND] >= min(kind, SPHERE)) & (won.sizes >= sample_size(kind, d)))
    support, memberships = restricted(Support(points, held.pairs, weights), held.memberships, own)
    shapes = refitted(support, outward(rows[own], labeller.units, kind), kind, options.threads)
    as_lines = result.kind == "line"
    parameters, sizes = parameters_of(shapes, kind, as_lines, points, won.of_shapes(own)[0] if as_lines else won)
    warped = (sizes.max(1, initial=0) > FLATTEST * rows[own, SPREAD] * labeller.units.size) & (kind >= SPHERE)
    order = ranking(bits[own], sizes, warped, options)
    support, memberships = restricted(support, memberships, order)
    names = np.full(len(rows) + 1, CLUTTER, np.int32)
    names[own[order]] = np.arange(len(order))
    if options.method == "ao":
        from scipy.sparse import csc_array

        values = np.empty(0) if memberships is None else memberships
        memberships = csc_array((values, support.pairs.points, support.pairs.starts), (n, len(order)))
    labels, labeller = names[held.labels], replace(labeller, names=names)
    return result(
        parameters[order], bits[own][order], support, labels=labels, memberships=memberships, labeller=labeller
    )
