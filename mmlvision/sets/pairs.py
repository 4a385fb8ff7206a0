"""Which points may join, or have joined, which shapes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, joined_starts
from mmlvision.compiling import kernel


class Pairs(NamedTuple):
    """Pairs of a shape and a point, grouped by shape: shape `s` meets `points[starts[s]:starts[s + 1]]`.

    Distances and weights are flat arrays in the same order.
    """

    starts: Indices  # int64: one per shape, and one more
    points: Indices  # int32: one per pair

    @classmethod
    def every(cls, points: int, shapes: int) -> "Pairs":
        """Every shape with every point."""
        return cls(np.arange(shapes + 1) * points, np.tile(np.arange(points, dtype=np.int32), shapes))

    @classmethod
    def from_labels(cls, labels: Indices, shapes: int) -> "Pairs":
        """Each point with the shape that its label names. Negative labels are left out."""
        return cls(*group_by_label(np.ascontiguousarray(labels, np.int32), shapes))

    @classmethod
    def joined(cls, parts: Sequence["Pairs"]) -> "Pairs":
        """The shapes of all the parts, one part after another."""
        return cls(joined_starts([part.starts for part in parts]), np.concatenate([part.points for part in parts]))

    @property
    def sizes(self) -> Indices:
        """The number of pairs of each shape."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def shapes(self) -> Indices:
        """The shape of each pair."""
        return np.repeat(np.arange(len(self.starts) - 1), self.sizes)

    def spans(self) -> Iterator[slice]:
        """Each shape's stretch of the flat arrays."""
        return map(slice, self.starts[:-1], self.starts[1:])

    def between(self, first: int, stop: int) -> tuple["Pairs", slice]:
        """The pairs of the shapes from `first` up to `stop`, and their stretch of the flat arrays."""
        begin, end, starts = self.starts.item(first), self.starts.item(stop), self.starts[first : stop + 1]
        return Pairs(starts - begin if begin else starts, self.points[begin:end]), slice(begin, end)

    def of_shapes(self, rows: Indices) -> tuple["Pairs", Indices]:
        """The pairs of some shapes, in the order given, and their places in the flat arrays."""
        starts, points, places = gather_shapes(self.starts, self.points, np.ascontiguousarray(rows, np.int64))
        return Pairs(starts, points), places

    def where(self, kept: Flags) -> "Pairs":
        """The same shapes, with only the pairs that are flagged."""
        places = kept.nonzero()[0]
        return Pairs(places.searchsorted(self.starts), self.points.take(places))

    def sums(self, values: Floats) -> Floats:
        """Adds up one value per pair to one per shape."""
        return sum_by_shape(self.starts, values)


NO_PAIRS = Pairs.every(0, 0)


@kernel
def group_by_label(labels: Indices, count: int) -> tuple[Indices, Indices]:
    starts = np.empty(count + 2, np.int64)
    for shape in range(count + 2):
        starts[shape] = 0
    for point in range(len(labels)):
        if labels[point] >= 0:
            starts[labels[point] + 2] += 1
    for shape in range(count):
        starts[shape + 2] += starts[shape + 1]
    points = np.empty(starts[count + 1], np.int32)
    for point in range(len(labels)):
        if labels[point] >= 0:
            points[starts[labels[point] + 1]] = point
            starts[labels[point] + 1] += 1
    return starts[: count + 1], points


@kernel
def gather_shapes(starts: Indices, points: Indices, rows: Indices) -> tuple[Indices, Indices, Indices]:
    new_starts = np.empty(len(rows) + 1, np.int64)
    new_starts[0] = 0
    for new in range(len(rows)):
        new_starts[new + 1] = new_starts[new] + starts[rows[new] + 1] - starts[rows[new]]
    new_points, places = np.empty(new_starts[-1], np.int32), np.empty(new_starts[-1], np.int64)
    for new in range(len(rows)):
        shift = starts[rows[new]] - new_starts[new]
        for pair in range(new_starts[new], new_starts[new + 1]):
            new_points[pair], places[pair] = points[pair + shift], pair + shift
    return new_starts, new_points, places


@kernel
def sum_by_shape(starts: Indices, values: Floats) -> Floats:
    sums = np.empty(len(starts) - 1, np.float64)
    for shape in range(len(sums)):
        total = 0.0
        for pair in range(starts[shape], starts[shape + 1]):
            total += values[pair]
        sums[shape] = total
    return sums
