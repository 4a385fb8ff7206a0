"""The points behind a result."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.sets.pairs import Pairs


class Support(NamedTuple):
    """The points that each shape holds."""

    points: Floats  # (n, d) in users' coordinates; may be shared, and may hold rows that no shape uses
    pairs: Pairs  # each shape's members, in the order of the shapes
    weights: Floats  # per pair: independent evidence, below 1 where blur ties neighbours; 0 is no member
    labelled: bool = False  # whether `points` are the user's rows, in order

    def members(self) -> "Support":
        """The same support without pairs of zero weight, in the layout that kernels take."""
        pairs = Pairs(np.require(self.pairs.starts, np.int64, "CW"), np.require(self.pairs.points, np.int32, "CW"))
        weights = np.require(self.weights, np.float64, "CW")
        kept = weights > 0
        if not kept.all():
            pairs, weights = pairs.where(kept), weights[kept]
        return Support(np.require(self.points, np.float64, "CW"), pairs, weights, self.labelled)

    def of_shapes(self, rows: Indices) -> "Support":
        """The support of some shapes, with a copy of their points and no others."""
        pairs, places = self.pairs.of_shapes(rows)
        own = Pairs(pairs.starts, np.arange(len(places), dtype=np.int32))
        return Support(self.points.take(pairs.points, axis=0), own, self.weights[places])

    def labels(self) -> Indices:
        """For each point the shape that gives it most weight, or -1."""
        strongest = np.zeros(len(self.points))
        np.maximum.at(strongest, self.pairs.points, self.weights)
        won = self.pairs.where(self.weights == strongest[self.pairs.points])
        labels = np.full(len(self.points), -1, np.int32)
        labels[won.points[::-1]] = won.shapes[::-1]  # the better shape is written last
        return labels
