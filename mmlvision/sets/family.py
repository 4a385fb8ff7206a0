"""The contract between a family of sets and the engine."""

from abc import ABC, abstractmethod

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.sets.pairs import Pairs


class Family(ABC):
    """A kind of set, such as circles. Subclass it and write `distances` and `refit`; NumPy is enough.

    `points` is an (n, d) array. `shapes` is an array with one row of parameters per shape, laid out as the family
    likes. Every method serves all the shapes at once and changes none of its arguments. Costs are in nats.
    """

    exponent: float = 2.0
    """The paper's q: `distances` returns distances to this power."""

    @abstractmethod
    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        """Each pair's error: the squared distance from the point to the set (eq. 2 and 4)."""

    @abstractmethod
    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        """New shapes whose weighted errors are no greater than those of `shapes` (eq. 11).

        There is one weight per pair, often zero. A shape with too little weight comes back as it was.
        """

    def codimensions(self, points: Floats, shapes: Floats) -> Floats | float:
        """The number of directions off each shape: 1 for a curve in the plane, d for a point."""
        return 1.0

    def log_extents(self, shapes: Floats) -> Floats | float:
        """The logarithm of the length or area over which each shape spreads its points."""
        return 0.0

    def surcharges(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats | None:
        """What each pair costs beside its distance: lying past the extent's soft edge, or a regulariser (eq. 6)."""
        return None

    def parameter_counts(self, shapes: Floats) -> Floats | float:
        """The number of free parameters of each shape."""
        return float(shapes.shape[1])

    def parameter_costs(self, shapes: Floats, masses: Floats, variances: Floats, span: float) -> Floats:
        """The cost of stating each shape: ln(range / standard error) for each parameter.

        `masses` are the shapes' summed weights, and `span` is the size of the data.
        """
        squares = variances if self.exponent == 2 else variances ** (2 / self.exponent)
        return np.log1p(masses / squares * span**2) * (self.parameter_counts(shapes) / 2)
