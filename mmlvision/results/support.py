"""The points behind a result."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.sets.moments import moments
from mmlvision.sets.pairs import Pairs


class Support(NamedTuple):
    """The points that each shape holds."""

    points: Floats  # (n, d) in users' coordinates; may be shared, and may hold rows that no shape uses
    pairs: Pairs  # each shape's members, in the order of the shapes
    weights: Floats  # per pair: independent evidence, below 1 where blur ties neighbours; 0 is no member
    labelled: bool = False  # whether `points` are the user's rows, in order

    def members(self) -> "Support":
        """The same support without pairs of zero weight, in the layout that kernels take."""
        starts = np.require(self.pairs.starts, np.int64, ["C", "W"])
        pairs = Pairs(starts, np.require(self.pairs.points, np.int32, ["C", "W"]))
        points, weights = (np.require(array, np.float64, ["C", "W"]) for array in (self.points, self.weights))
        return Support(points, pairs, weights, self.labelled).where(weights > 0)

    def where(self, kept: Flags) -> "Support":
        """The same shapes, with only the pairs that are flagged."""
        return self if kept.all() else self._replace(pairs=self.pairs.where(kept), weights=self.weights[kept])

    def of_shapes(self, rows: Indices) -> "Support":
        """The support of some shapes, with a copy of their own points unless that is larger than all the points."""
        pairs, places = self.pairs.of_shapes(rows)
        if len(places) > len(self.points):
            return Support(self.points, pairs, self.weights[places])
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

    def samples(self, limit: int) -> Iterator[Floats]:
        """Up to `limit` points of each shape, drawn at random since scans come in rows, and the same each time."""
        for span in self.pairs.spans():
            own = self.pairs.points[span]
            if len(own) > limit:
                own = np.random.default_rng(0).choice(own, limit, replace=False)
            yield self.points[own]

    def moments(self, places: Floats) -> tuple[Floats, Floats, Floats]:
        """Each shape's mass, centroid and covariance. A shape without points has its row of `places` as centroid."""
        # Sums about one of the points keep their digits, wherever the points lie.
        origins, filled = places.copy(), self.pairs.sizes > 0
        origins[filled] = self.points[self.pairs.points[self.pairs.starts[:-1][filled]]]
        return moments(self.points, origins, self.pairs, self.weights)

    def coordinates(self, origins: Floats, axes: Floats) -> Floats:
        """Each pair's coordinates (m, pairs) from its shape's origin (k, d) along its shape's axes (k, m, d)."""
        return project(self.points, np.array(origins, order="C"), np.array(axes, order="C"), *self.pairs)

    def ranges(self, values: Floats) -> tuple[Floats, Floats]:
        """Each shape's least and greatest value, from one per pair. Both are 0 for a shape without points."""
        filled = self.pairs.sizes > 0
        lows, highs = np.zeros((2, len(filled)))
        lows[filled] = np.minimum.reduceat(values, self.pairs.starts[:-1][filled])
        highs[filled] = np.maximum.reduceat(values, self.pairs.starts[:-1][filled])
        return lows, highs


@kernel
def project(points: Floats, origins: Floats, axes: Floats, starts: Indices, members: Indices) -> Floats:
    coordinates = np.empty((axes.shape[1], len(members)), np.float64)
    for shape in range(len(origins)):
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point = np.uint32(members[pair])
            for axis in range(axes.shape[1]):
                along = 0.0
                for column in range(points.shape[1]):
                    along += (points[point, column] - origins[shape, column]) * axes[shape, axis, column]
                coordinates[axis, pair] = along
    return coordinates
