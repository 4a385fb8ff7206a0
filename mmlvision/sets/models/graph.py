"""Graphs of functions: the sets of supervised learning (eq. 20-23).

A point is its inputs followed by its outputs. Under the constraint R (eq. 3) its error is measured along the outputs
alone. A row is the function's parameters, and then the bell over its inputs, as a `Manifold` keeps it.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np

from mmlvision.arrays import TINY, Floats
from mmlvision.sets.models.learnable import Scale, SimpleFamily
from mmlvision.sets.models.manifold import Manifold

REWEIGHTINGS = 50  # at most, for an exponent other than 2
SETTLED = 1e-7  # share of the error: a reweighting that gains less is the last
SMALLEST = 1e-6  # share of the mean residual: a smaller one would get all the weight
OPEN = 1e-12  # share of a term's variance: below it, what other terms leave unexplained is rounding
MAX_TERMS = 5000  # of a polynomial: its normal equations then take 200 MB


class Graph(SimpleFamily):
    """Functions from the first `inputs` columns to the others. `penalty` is the beta_r of eq. 20, paid per point."""

    def __init__(self, inputs: int, exponent: float, penalty: float, bounded: bool) -> None:
        self.inputs, self.exponent, self.penalty, self.bounded = inputs, exponent, penalty, bounded

    @abstractmethod
    def size(self) -> int:
        """The number of the function's parameters."""

    @abstractmethod
    def predict(self, inputs: Floats, shape: Floats) -> Floats:
        """The (n, outputs) values of a row's function."""

    @abstractmethod
    def roughness(self, shape: Floats) -> float:
        """The regulariser r: the summed squares of the weights, without the constant terms."""

    @abstractmethod
    def fit_function(self, inputs: Floats, outputs: Floats, shares: Floats, start: Floats | None) -> Floats:
        """Parameters of no greater mean error than `start`. `shares` add up to one."""

    def prepared(self, scale: Scale) -> Self:
        k = self.inputs
        if not (isinstance(k, int | np.integer) and 0 <= k < scale.dimensions):
            raise ValueError(f"inputs must leave an output among the n_features={scale.dimensions} columns; got {k!r}")
        ready = super().prepared(scale)
        own = scale._replace(mean=scale.mean[:k], spread=scale.spread[:k], low=scale.low[:k], high=scale.high[:k])
        ready._domain = Manifold(k).prepared(own) if self.bounded and k else None
        return ready

    _domain: Manifold | None

    @property
    def outputs(self) -> int:
        return self.scale.dimensions - self.inputs

    def errors(self, points: Floats, shape: Floats) -> Floats:
        residuals = points[:, self.inputs :] - self.predict(points[:, : self.inputs], shape)
        return (abs(residuals) ** self.exponent).sum(1) + (self.penalty and self.penalty * self.roughness(shape))

    def extras(self, points: Floats, shape: Floats) -> Floats | float:
        return self._domain.extras(points[:, : self.inputs], shape[self.size() :]) if self._domain else 0.0

    def fit(self, points: Floats, weights: Floats, shape: Floats | None) -> Floats:
        inputs, start = np.ascontiguousarray(points[:, : self.inputs]), None if shape is None else shape[: self.size()]
        function = self.fit_function(inputs, points[:, self.inputs :], weights / weights.sum(), start)
        return np.concatenate([function, self._domain.fit(inputs, weights, None)]) if self._domain else function

    def codimensions(self, points: Floats, shapes: Floats) -> float:
        """A constant output has no noise. Counted, it would reward every split."""
        return int(np.count_nonzero(self.scale.spread[self.inputs :])) or 1

    def log_extents(self, shapes: Floats) -> Floats | float:
        return self._domain.log_extents(shapes[:, self.size() :]) if self._domain else 0.0

    def parameter_counts(self, shapes: Floats) -> float:
        return self.size() + 1  # and the noise

    def parameter_costs(self, shapes: Floats, masses: Floats, variances: Floats, span: float) -> Floats:
        bell = self.inputs * (self.inputs + 3) / 2 if self._domain else 0
        return super().parameter_costs(shapes, masses, variances, span) + bell / 2 * np.log1p(masses)

    def least_points(self) -> int:
        return self.size() // self.outputs

    def adjustable(self, shape: Floats) -> slice:
        return slice(self.size())


class Polynomial(Graph):
    """Polynomials: regression lines and planes, and local surfaces.

    Parameters
    ----------
    inputs : int
        How many of the first columns are inputs.
    degree : int
    exponent : float
        The q of the error.
    penalty : float
        The weight of the squared coefficients, for each point. The constant term is free.
    bounded : bool
        Whether each polynomial has a bell over its inputs. Without one it has no density.
    """

    def __init__(
        self, inputs: int = 1, degree: int = 1, exponent: float = 2.0, penalty: float = 0.0, bounded: bool = True
    ) -> None:
        super().__init__(inputs, exponent, penalty, bounded)
        self.degree = degree

    def prepared(self, scale: Scale) -> "Polynomial":
        ready = super().prepared(scale)
        if not (isinstance(self.degree, int | np.integer) and self.degree >= 0):
            raise ValueError(f"degree must be a whole number from 0 up; got {self.degree!r}")
        if (terms := math.comb(self.inputs + self.degree, self.degree)) > MAX_TERMS:
            raise ValueError(
                f"degree={self.degree} in {self.inputs} inputs has {terms} terms; the limit is {MAX_TERMS}"
            )
        ready._terms = terms
        return ready

    _terms: int

    def size(self) -> int:
        return self._terms * self.outputs

    def products(self) -> Iterator[tuple[int, ...]]:
        """The inputs multiplied in each term past the linear ones."""
        for degree in range(2, self.degree + 1):
            yield from combinations_with_replacement(range(self.inputs), degree)

    def terms(self, inputs: Floats) -> Floats:
        """(n, terms - 1): all but the constant. Higher powers are taken about the data's mean, to keep their digits."""
        if self.degree < 2:
            return inputs[:, : self._terms - 1]
        offsets = inputs - self.scale.mean[: self.inputs]
        return np.column_stack([inputs, *(offsets[:, factors].prod(1) for factors in self.products())])

    def coefficients(self, shape: Floats) -> Floats:
        """(terms, outputs), the constant first."""
        return shape[: self.size()].reshape(self._terms, self.outputs)

    def predict(self, inputs: Floats, shape: Floats) -> Floats:
        coefficients = self.coefficients(shape)
        return self.terms(inputs) @ coefficients[1:] + coefficients[0]

    def roughness(self, shape: Floats) -> float:
        return float((self.coefficients(shape)[1:] ** 2).sum())

    def fit_function(self, inputs: Floats, outputs: Floats, shares: Floats, start: Floats | None) -> Floats:
        terms = self.terms(inputs)
        fitted = ridge(terms, outputs, shares, self.penalty)
        if self.exponent != 2:
            starts = (fitted if start is None else self.coefficients(start)).T
            fitted = np.column_stack(
                [self.reweighted(terms, y, shares, row) for y, row in zip(outputs.T, starts, strict=True)]
            )
        return fitted.ravel()

    def reweighted(self, terms: Floats, output: Floats, shares: Floats, row: Floats) -> Floats:
        """The L_q fit of one output, by least squares with weights from the residuals. Above q = 2 that overshoots,
        and Newton's step is the part 1 / (q - 1) of it."""
        q, best, least = self.exponent, row, np.inf
        for _ in range(REWEIGHTINGS):
            residuals = abs(output - terms @ row[1:] - row[0])
            error = shares @ residuals**q + self.penalty * row[1:] @ row[1:]
            if not error < least * (1 - SETTLED):
                break
            best, least = row, error
            if not (mean := shares @ residuals) > 0:
                break
            weights = shares * q / 2 * np.maximum(residuals, SMALLEST * mean) ** (q - 2)
            row = row + (ridge(terms, output[:, None], weights, self.penalty)[:, 0] - row) / max(q - 1, 1)
        return best

    def describe(self, shape: Floats) -> dict[str, Any]:
        return {"intercept": self.coefficients(shape)[0], "coefficients": self.coefficients(shape)[1:]}


def ridge(terms: Floats, outputs: Floats, weights: Floats, penalty: float) -> Floats:
    """Weighted least squares with a free constant, which is the first row of the answer."""
    shares = weights / weights.sum()
    centre, level = shares @ terms, shares @ outputs
    offsets = terms - centre
    weighted = offsets.T * weights
    normal = weighted @ offsets
    # A little of its own diagonal settles the directions that the points leave open.
    normal.flat[:: len(normal) + 1] += penalty + OPEN * (normal.diagonal() + OPEN * weights.sum() * centre**2) + TINY
    slopes = np.linalg.solve(normal, weighted @ (outputs - level))
    return np.concatenate([(level - centre @ slopes)[None], slopes])
