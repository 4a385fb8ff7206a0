"""Refits each chosen shape to all its points, in the user's coordinates, and makes the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple, cast

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats, Indices
from mmlvision.casts import uint64
from mmlvision.compiling import lean
from mmlvision.fitting.cloud import BLOCK, POOL, Cloud, Frame
from mmlvision.fitting.label import PatchLabeller, Shares, narrowed
from mmlvision.fitting.patches import FREE
from mmlvision.fitting.prices import STRETCH
from mmlvision.learning.engine import MAX_STEPS
from mmlvision.options import Options
from mmlvision.results.kinds import Kind
from mmlvision.results.support import Support
from mmlvision.sets.geometry import Geometry, family_named
from mmlvision.sets.pairs import NO_PAIRS, Pairs
from mmlvision.storing import stored
from mmlvision.threads import share

LAST_STEP = 0.01  # squared standard errors: the descent ends by taking a step this small, instead of leaving it
TIED = 3.0  # untied offsets make the means of blocks vary this many times too much in one shape of 3,000
POLISHES = 8  # further steps that take a plain fit to the last digits


class Chosen(NamedTuple):
    """The shapes to report, best first."""

    shapes: Floats  # in the search's coordinates
    bits: Floats
    whites: Floats  # the white share of each one's variance
    independent: Floats  # the number of independent points that each is worth, at most
    labeller: PatchLabeller


class Measured(NamedTuple):
    """What makes a result, while its points may still be the user's own memory."""

    kind: Kind
    fixed: Flags  # whether enough points are left to fix each shape
    arguments: dict[str, Any]

    def result(self, points: Floats, options: Options) -> Any:
        """The result with its own copy of the points, and without the shapes that are too short or not fixed."""
        support, shown = self.arguments["support"]._replace(points=points), self.fixed
        result = self.kind.result(**self.arguments | {"support": support})
        if options.min_length and self.kind.size == "min_length":
            shown = shown & (result.lengths >= options.min_length)
        return result if shown.all() else result[shown]


def outward(shapes: Floats, frame: Frame, family: Geometry) -> Floats:
    """Shapes in the user's coordinates. Only lines, which need no start, and circles are found without some columns."""
    d, layout = len(frame.origin), family.layout(len(frame.origin))
    if len(frame.columns) < d:
        rows = np.zeros((len(shapes), layout.width))
        rows[:, frame.columns] = shapes[:, : len(frame.columns)]
        if layout.radii:  # a circle's normal is the constant column's axis
            rows[:, d + np.setdiff1d(range(d), frame.columns)], rows[:, layout.radii] = (
                1.0,
                shapes[:, [len(frame.columns)]],
            )
    else:
        rows = shapes[:, : layout.width].copy()
    rows[:, :d] = rows[:, :d] * frame.size + frame.origin
    for column in layout.radii + layout.lengths:
        rows[:, column] *= frame.size
    return rows


def refitted(family: Geometry, shapes: Floats, support: Support, threads: int) -> Floats:
    """The least-squares shapes of their members."""
    points, pairs, weights, _ = support
    family = family.trusting(LAST_STEP / pairs.sizes.max(initial=1))

    def refit_some(rows: range) -> Floats:
        own, span = pairs.between(rows.start, rows.stop)
        return family.refit(points, shapes[rows.start : rows.stop], own, weights[span])

    size = max(len(shapes) * POOL // (len(weights) + 1), 1)  # fewer pairs are refitted faster than handed to a thread
    parts = [range(first, min(first + size, len(shapes))) for first in range(0, len(shapes), size)]
    return np.concatenate([shapes[:0], *share(refit_some, parts, threads)])


def unbiased(family: Geometry, shapes: Floats, support: Support, whites: Floats) -> Floats:
    """Noise along a curved shape carries points outward. The white share of the variance says by how much."""
    (points, pairs, weights, _), layout = support, family.layout(support.points.shape[1])
    if layout.bends and len(shapes):
        step = min(len(weights) // POOL + 1, 16)  # a sample will do, and spares memory
        pairs, weights = Pairs(-(-pairs.starts // step), pairs.points[::step].copy()), weights[::step].copy()
        squares = pairs.sums(weights * family.distances(points, shapes, pairs))
        variances = whites * squares / (pairs.sums(weights) + TINY)
        radii, variances = shapes[:, layout.radii], variances / layout.codimension
        shapes[:, layout.radii] = radii - np.minimum(layout.bends * variances[:, None] / (2 * radii), radii / 2)
    return shapes


@lean
def fill_worths(offsets: Floats, starts: Indices, blocks: int, worths: Floats) -> None:
    """Points that follow each other in the tree lie together, so blocks of them are stretches of a shape.

    Over whatever length the offsets are tied, up to a block's, the blocks' means vary by as much more as the fit does.
    """
    for shape in range(len(worths)):
        first, size, between, squares = starts[shape], starts[shape + 1] - starts[shape], 0.0, TINY
        for block in range(blocks):
            total = 0.0
            for pair in range(uint64(first + size * block // blocks), uint64(first + size * (block + 1) // blocks)):
                total, squares = total + offsets[pair], squares + offsets[pair] ** 2
            between += total * total
        ratio = between * blocks / STRETCH / squares
        worths[shape] = size / ratio if ratio > TIED and size > 2 * blocks else np.inf


def independent_points(family: Geometry, points: Floats, shapes: Floats, held: Pairs) -> Floats:
    """How many independent points each shape is worth; infinitely many if its offsets are not tied."""
    layout, worths = family.layout(points.shape[1]), np.full(len(shapes), np.inf)
    if layout.codimension == 1:
        fill_worths(family.offsets(points, shapes, held), held.starts, STRETCH + layout.freedoms, worths)
    return worths


def membership_matrix(points: Floats, labeller: PatchLabeller, found: Shares, count: int, threads: int) -> Any:
    """Each point's share in each shape, which is the sum over the shape's patches."""
    from scipy.sparse import csc_array  # slow to import, and only AO needs it

    names = share(
        lambda own: labeller.named(points[own[0]] if len(labeller.cuts.groups) else points, own[1]), found, threads
    )
    sizes = np.array([np.bincount(own[own >= 0], minlength=count) for own in names], int).reshape(len(names), count)
    starts = np.append(0, sizes.sum(0).cumsum()).astype(np.int32 if sizes.sum() < 2**31 else np.int64)
    rows, shares = np.empty(starts[-1], starts.dtype), np.empty(starts[-1])
    for firsts, own, (members, _, weights) in zip(starts[:-1] + sizes.cumsum(0) - sizes, names, found, strict=True):
        ends, order = Pairs.from_labels(own, count)
        places = np.arange(len(order)) + np.repeat(firsts - ends[:-1], np.diff(ends))
        rows[places], shares[places] = members.take(order), weights.take(order)
    return csc_array((shares, rows, starts), (len(points), count))


def whole_shares(pairs: Pairs, points: int) -> Any:
    """The memberships of points that each belong to one shape."""
    from scipy.sparse import csc_array

    return csc_array(
        (np.ones(len(pairs.points)), pairs.points.copy(), pairs.starts.copy()), (points, len(pairs.starts) - 1)
    )


def support_of(cloud: Cloud, pairs: Pairs, shares: Floats | None = None) -> Support:
    if cloud.weights is None:
        return Support(cloud.points, pairs, np.ones(len(pairs.points)) if shares is None else shares, True)
    weights = cloud.weights[pairs.points]
    return Support(cloud.points, pairs, weights if shares is None else np.multiply(weights, shares, out=weights), True)


def measured(kind: Kind, shapes: Floats, own: Support, **known: Any) -> Measured:
    """From the points that each shape holds alone."""
    d = own.points.shape[1]
    layout = family_named(kind.family_in(d)).layout(d)
    fixed = own.pairs.sizes * layout.codimension >= layout.freedoms
    return Measured(kind, fixed, known | {"parameters": kind.result._parameters_of(shapes, own)})


def measure(cloud: Cloud, kind: Kind, chosen: Chosen, labels: Indices, shares: Any, threads: int) -> Measured:
    """Shapes among clutter, from each point's label and, under AO, the matrix of its shares."""
    family, count = family_named(kind.family_in(cloud.points.shape[1])), len(chosen.bits)
    pairs = Pairs.from_labels(labels, count)
    if shares is None:
        support = support_of(cloud, pairs)
    else:
        shares.sum_duplicates()  # SciPy would do so later and in place, and the support has the same arrays
        support = support_of(
            cloud, Pairs(shares.indptr.astype(np.int64), shares.indices.astype(np.int32, copy=False)), shares.data
        )
    shapes = refitted(family, outward(chosen.shapes, chosen.labeller.patch_index.frame, family), support, threads)
    shapes = unbiased(family, shapes, support, chosen.whites)
    worths = np.minimum(chosen.independent / np.maximum(support.pairs.sizes, 1), 1)
    labelling = {"labels": labels, "memberships": shares, "labeller": chosen.labeller}
    return measured(
        kind, shapes, support._replace(pairs=pairs), bits=chosen.bits, support=support, worths=worths, **labelling
    )


def no_shapes(cloud: Cloud, kind: Kind, options: Options) -> Any:
    n, d = cloud.points.shape
    shares = whole_shares(NO_PAIRS, n) if options.method == "ao" else None
    return kind.empty(d, labels=np.full(n, FREE, np.int32), memberships=shares)


@lean
def note_nearer(errors: Floats, shape: int, least: Floats, labels: Indices) -> None:
    for point in range(len(errors)):
        labels[point] = shape if errors[point] < least[point] else labels[point]
        least[point] = errors[point] if errors[point] < least[point] else least[point]


def nearest(points: Floats, kinds: Sequence[tuple[str, Floats]], threads: int = 1) -> Indices:
    """Each point's nearest shape, counted through all the families' shapes."""
    shapes = [(family_named(name), own[row : row + 1]) for name, own in kinds for row in range(len(own))]
    labels = narrowed(np.array([FREE, len(shapes)]))[:1].repeat(len(points))

    def label_block(first: int) -> None:
        block = points[first : first + BLOCK]
        every, least, own = Pairs.every(len(block), 1), np.full(len(block), np.inf), np.full(len(block), FREE, np.int32)
        for row, (family, shape) in enumerate(shapes):
            note_nearer(family.distances(block, shape, every), row, least, own)
        labels[first : first + BLOCK] = own

    share(label_block, range(0, len(points), BLOCK), threads)
    return labels


def among(labels: Indices, first: int, count: int) -> Indices:
    """The labels of so many shapes from the first on, counted from that one. Those of the others are FREE."""
    if not first and labels.max(initial=FREE) < count:
        return labels
    names = np.arange(labels.max(initial=0) + 1) - first
    return narrowed(np.append(np.where((names >= 0) & (names < count), names, FREE), FREE))[labels]


@stored
@dataclass(frozen=True)
class NearestShape:
    """Labels points where there is no clutter."""

    family: str
    shapes: Floats
    rivals: tuple[tuple[str, Floats], ...] = ()  # the other kinds of the same fit

    def __call__(self, points: Floats) -> Indices:
        return among(nearest(points, [(self.family, self.shapes), *self.rivals]), 0, len(self.shapes))


def measure_plainly(cloud: Cloud, kinds: list[Kind], chosen: list[Chosen], options: Options) -> list[Measured]:
    """The paper's own HCI from the chosen shapes: every point goes to the nearest, which is its least-squares fit."""
    threads, soft = options.threads, options.method == "ao"
    points, labels, supports = cloud.points, cast(Indices, np.empty(0, np.int32)), list[Support]()
    names, counts = [kind.family_in(points.shape[1]) for kind in kinds], [len(own.bits) for own in chosen]
    frame, spans = chosen[0].labeller.patch_index.frame, list(zip(accumulate([0, *counts]), counts, strict=False))
    shapes = {name: outward(own.shapes, frame, family_named(name)) for name, own in zip(names, chosen, strict=True)}
    for step in range(MAX_STEPS):
        last = np.array_equal(labels, labels := nearest(points, [*shapes.items()], threads)) or step == MAX_STEPS - 1
        supports.clear()
        for name, (first, count) in zip(names, spans, strict=True):
            supports.append(support_of(cloud, Pairs.from_labels(among(labels, first, count), count)))
            for _ in range(POLISHES if last else 1):
                shapes[name] = refitted(family_named(name), shapes[name], supports[-1], threads)
        if last:
            break
    results = []
    for kind, name, own, support, span in zip(kinds, names, chosen, supports, spans, strict=True):
        labeller = NearestShape(name, shapes[name], tuple(other for other in shapes.items() if other[0] != name))
        labelling = {"labels": among(labels, *span), "labeller": labeller}
        labelling["memberships"] = whole_shares(support.pairs, len(points)) if soft else None
        results.append(measured(kind, shapes[name], support, bits=own.bits, support=support, **labelling))
    return results
