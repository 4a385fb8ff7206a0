"""Families that can start from nothing, so that a search can propose them."""

import copy
import inspect
from abc import abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.sets.family import Family
from mmlvision.sets.pairs import Pairs
from mmlvision.storing import stored


@stored
class Scale(NamedTuple):
    """What a family may know about the data as a whole."""

    mean: Floats
    spread: Floats  # each column's standard deviation
    low: Floats  # the corners of the bounding box
    high: Floats
    span: float  # the size of the data, which is the range of a parameter
    floor: float  # the least variance that the data's resolution lets one claim

    @property
    def dimensions(self) -> int:
        return len(self.mean)


@stored
class Learnable(Family):
    """A `Family` that proposes its own shapes. Every method serves all the shapes at once."""

    scale: Scale
    first_groups = 24
    """The groups that a search starts from: several for each set that it is to find, and fewer where fits are slow."""
    extended = True
    """Whether points lie along a shape, so that two shapes can run side by side."""

    @abstractmethod
    def propose(self, points: Floats, pairs: Pairs, weights: Floats) -> Floats:
        """One shape for each group of `pairs`, fitted from nothing. No group is empty."""

    def prepared(self, scale: Scale) -> Self:
        """A copy for one data set. Raises ValueError if the family cannot live in its dimensions."""
        ready = copy.copy(self)
        ready.scale = scale
        return ready

    def least_points(self) -> int:
        """The number of points that leave a shape no freedom."""
        return self.scale.dimensions + 1

    def adjustable(self, shape: Floats) -> slice:
        """The parameters of a row that may take any values. A regulariser sees and moves these alone."""
        return slice(None)

    def describe(self, shape: Floats) -> dict[str, Any]:
        """A row's parameters by name."""
        return {"parameters": shape}

    def draw(self, shape: Floats, variance: float, count: int, rng: np.random.Generator) -> Floats | None:
        """Random points from a shape's density, or None where there is no direct way to draw them."""
        return None

    def __repr__(self) -> str:
        names = inspect.signature(type(self)).parameters
        options = (f"{name}={value!r}" for name, value in vars(self).items() if name in names)
        return f"{type(self).__name__}({', '.join(options)})"


class SimpleFamily(Learnable):
    """A family written for one shape at a time: subclass it and write `errors` and `fit`."""

    @abstractmethod
    def errors(self, points: Floats, shape: Floats) -> Floats:
        """The squared distance from each of the (n, d) points to one shape."""

    @abstractmethod
    def fit(self, points: Floats, weights: Floats, shape: Floats | None) -> Floats:
        """The parameters of a shape of small weighted error. `shape` is the one so far, or None at the start."""

    def extras(self, points: Floats, shape: Floats) -> Floats | float:
        """Nats: minus the logarithm of the density along the shape at each point, where that is not even."""
        return 0.0

    def costs(self, points: Floats, shape: Floats, slope: float) -> Floats:
        """The part of each point's cost that depends on the point."""
        return slope * self.errors(points, shape) + self.extras(points, shape)

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return self.per_pair(self.errors, points, shapes, pairs)

    def surcharges(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats | None:
        return None if type(self).extras is SimpleFamily.extras else self.per_pair(self.extras, points, shapes, pairs)

    def per_pair(self, measure: Any, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        values = np.empty(len(pairs.points))
        for shape, span in zip(shapes, pairs.spans(), strict=True):
            if span.stop > span.start:
                values[span] = measure(points.take(pairs.points[span], axis=0), shape)
        return values

    def cost_table(self, points: Floats, shapes: Floats, offsets: Floats, slopes: Floats) -> Floats:
        """The cost of every point under every shape."""
        table = np.empty((len(shapes), len(points)))
        for row, shape, offset, slope in zip(table, shapes, offsets, slopes, strict=True):
            np.add(self.costs(points, shape, slope), offset, out=row)
        return table

    def propose(self, points: Floats, pairs: Pairs, weights: Floats) -> Floats:
        rows = [self.fit(points.take(pairs.points[span], axis=0), weights[span], None) for span in pairs.spans()]
        return np.array(rows, np.float64).reshape(len(rows), -1)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        fitted = shapes.copy()
        for row, span in zip(fitted, pairs.spans(), strict=True):
            if (held := weights[span] > 0).any():
                row[:] = self.fit(points.take(pairs.points[span][held], axis=0), weights[span][held], row.copy())
        return fitted
