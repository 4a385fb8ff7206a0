"""Labels any number of points with settled patches, a block at a time."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.fitting.cloud import Cloud, Units, unit_vectors, with_points
from mmlvision.fitting.counting import engine_input, renaming
from mmlvision.fitting.workspace import Scene
from mmlvision.learning.assignment import assign
from mmlvision.learning.model import CLUTTER, Rule
from mmlvision.sets.pairs import Pairs
from mmlvision.storing import stored
from mmlvision.threads import share

BLOCK = 1 << 16  # coordinates labelled at once: their arrays stay in a core's cache


class Holdings(NamedTuple):
    """Which points each patch holds."""

    labels: Indices
    pairs: Pairs
    memberships: Floats | None  # per pair, under AO

    @property
    def counts(self) -> Indices:
        """The number of points with each label."""
        return (self.pairs if self.memberships is None else Pairs.from_labels(self.labels, len(self.pairs.sizes))).sizes

    def of_rows(self, rows: Indices) -> "Holdings":
        """Those of some patches, in the order given."""
        spans = list(self.pairs.spans())
        if np.array_equal(rows, np.arange(len(spans))):
            return self
        pairs = Pairs(np.append(0, self.pairs.sizes[rows].cumsum()), stretches(self.pairs.points, spans, rows))
        memberships = None if self.memberships is None else stretches(self.memberships, spans, rows)
        return Holdings(renaming(len(spans), rows)[self.labels], pairs, memberships)


def stretches(values: Floats, spans: list[slice], rows: Indices) -> Floats:
    return np.concatenate([values[:0], *(values[spans[row]] for row in rows)])


@stored
@dataclass(frozen=True)
class Labeller:
    """Gives each point the name of its cheapest patch. Results keep one, to label new points."""

    units: Units
    scene: Scene  # without points
    rows: Floats  # sorted by kind
    names: Indices  # per row, and one more for the clutter: its row in the result, or CLUTTER

    def __call__(self, points: Floats) -> Indices:
        return self.names[self.assign(Cloud(points, None, None), Rule(shares="counts"), False)[0]]

    def holdings(self, cloud: Cloud, rule: Rule) -> Holdings:
        """Which of a cloud's points each row holds."""
        labels, blocks = self.assign(cloud, rule, rule.method == "ao")
        if not blocks:
            return Holdings(
                labels, Pairs.from_labels(labels, len(self.rows)), np.empty(0) if rule.method == "ao" else None
            )
        spans = [(pairs, shares, list(pairs.spans())) for pairs, shares in blocks]
        order = [(pairs, shares, own[row]) for row in range(len(self.rows)) for pairs, shares, own in spans]
        members = np.concatenate([pairs.points[span] for pairs, _, span in order])
        starts = np.sum([pairs.starts for pairs, _ in blocks], axis=0)
        return Holdings(labels, Pairs(starts, members), np.concatenate([shares[span] for _, shares, span in order]))

    def assign(self, cloud: Cloud, rule: Rule, soft: bool) -> tuple[Indices, list[tuple[Pairs, Floats]]]:
        """Each point's row and, if `soft`, each block's pairs and their memberships."""
        n, d = cloud.points.shape
        labels, size, alone = np.full(n, CLUTTER, np.int32), BLOCK // d, replace(rule, threads=1)

        def assign_block(first: int) -> tuple[Pairs, Floats] | None:
            span = slice(first, first + size)
            points = self.units.inward(cloud.points[span])
            scene = with_points(self.scene, points, unit_vectors(cloud.normals, span, d))
            assignment = assign(*engine_input(scene, np.ones(len(points)), self.rows), alone)
            labels[span] = assignment.labels
            if not soft:
                return None
            held = assignment.weights > 0
            starts, members = assignment.pairs.where(held)
            return Pairs(starts, members + np.int32(first)), assignment.weights[held]

        blocks = share(assign_block, range(0, n if len(self.rows) else 0, size), rule.threads)
        return labels, [block for block in blocks if block]
