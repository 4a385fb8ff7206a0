"""Volumes: balls and boxes, and what they share with combined sets.

A volume that only minimised distances would grow without end. It is fitted as a density instead (section 4.3): even
inside, and falling off outside at a softness of its own. A row is the geometry, then the softness.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from mmlvision.arrays import TINY, Flags, Floats
from mmlvision.sets.line import UNIFORM_SPREAD
from mmlvision.sets.models.learnable import SimpleFamily
from mmlvision.sets.pairs import Pairs

SHARPEST = 2e-3  # share of the data's size: the least softness, which keeps the cost smooth enough to descend
FIRST_SOFTNESS = 0.03  # share of the data's size
DESCENT_STEPS = 15  # of L-BFGS in one fit; the next one goes on from there


class Region(SimpleFamily):
    """A set with an inside."""

    first_groups, extended = 9, False
    charge: Callable[[Floats], float] | None = None
    """The regulariser of the geometry, times its strength."""

    @abstractmethod
    def signed_distances(self, points: Floats, geometry: Floats) -> Floats:
        """Each point's distance to the boundary, negative inside."""

    @abstractmethod
    def start(self, points: Floats, weights: Floats) -> Floats:
        """A geometry that roughly covers the points."""

    @abstractmethod
    def log_volume(self, geometry: Floats, softness: float) -> float:
        """The logarithm of the density's normaliser Z."""

    def lengths(self, geometry: Floats) -> Flags:
        """The parameters that descent may move. All are lengths."""
        return np.ones(len(geometry), bool)

    def realigned(self, points: Floats, weights: Floats, geometry: Floats) -> Floats:
        """The geometry with its other parameters refitted."""
        return geometry

    def least_softness(self) -> float:
        return max(SHARPEST * self.scale.span, math.sqrt(self.scale.floor))

    def softened(self, geometry: Floats) -> Floats:
        """A row to start from."""
        return np.r_[geometry, max(FIRST_SOFTNESS * self.scale.span, self.least_softness())]

    def errors(self, points: Floats, shape: Floats) -> Floats:
        return np.maximum(self.signed_distances(points, shape[:-1]), 0) ** self.exponent

    def extras(self, points: Floats, shape: Floats) -> Floats:
        errors = self.errors(points, shape) + (
            self.charge(shape[:-1][self.lengths(shape[:-1])]) if self.charge else 0.0
        )
        return errors / (self.exponent * shape[-1] ** self.exponent)

    def costs(self, points: Floats, shape: Floats, slope: float) -> Floats:
        return self.extras(points, shape)

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        """Zeros. The distance is paid in `extras`, since the softness cannot be learned apart from the size."""
        return np.zeros(len(pairs.points))

    def codimensions(self, points: Floats, shapes: Floats) -> float:
        return 0.0

    def log_extents(self, shapes: Floats) -> Floats:
        return np.array([self.log_volume(shape[:-1], shape[-1]) for shape in shapes])

    def parameter_costs(self, shapes: Floats, masses: Floats, variances: Floats, span: float) -> Floats:
        return super().parameter_costs(shapes, masses, shapes[:, -1] ** self.exponent, span)

    def mean_cost(self, points: Floats, shares: Floats, shape: Floats) -> float:
        return float(shares @ self.extras(points, shape)) + self.log_volume(shape[:-1], shape[-1])

    def fit(self, points: Floats, weights: Floats, shape: Floats | None) -> Floats:
        unit, shares, least = self.scale.span, weights / weights.sum(), self.least_softness()
        if shape is None:
            shape = self.softened(self.start(points, weights))
        realigned = np.r_[self.realigned(points, weights, shape[:-1]), shape[-1]]
        start = min(realigned, shape, key=lambda row: self.mean_cost(points, shares, row))
        free, step = np.flatnonzero(self.lengths(start[:-1])), start[-1]

        def moved(shift: Floats) -> Floats:
            row = start.copy()
            row[free] += step * shift[:-1]  # in units of the softness, the cost's curvature is about one
            row[-1] *= math.exp(shift[-1])
            return row

        bounds = [(None, None)] * len(free) + [(min(math.log(least / step), 0.0), max(math.log(unit / step), 0.0))]
        options = {"maxiter": DESCENT_STEPS, "ftol": 1e-5}
        found = minimize(
            lambda shift: self.mean_cost(points, shares, moved(shift)),
            np.zeros(len(bounds)),
            bounds=bounds,
            options=options,
        )
        return moved(found.x)

    def describe(self, shape: Floats) -> dict[str, Any]:
        return self.named(shape[:-1]) | {"noise": float(shape[-1])}

    def named(self, geometry: Floats) -> dict[str, Any]:
        return {"parameters": geometry}

    def from_growth(self, log_terms: Floats, softness: float) -> float:
        """ln Z of a convex body. Grown by t, its volume is a polynomial in t, with these coefficients' logarithms."""
        powers, q = np.arange(len(log_terms)), self.exponent
        moments = powers * (math.log(q) / q + math.log(softness)) + gammaln(1 + powers / q)
        return float(np.logaddexp.reduce(log_terms + moments))


def log_unit_ball(dimensions: Any) -> Any:
    return dimensions / 2 * math.log(math.pi) - gammaln(1 + dimensions / 2)


class Ball(Region):
    """Filled discs and balls. The geometry is the centre, then the radius."""

    def signed_distances(self, points: Floats, geometry: Floats) -> Floats:
        offsets = points - geometry[:-1]
        return np.sqrt(np.einsum("ij,ij->i", offsets, offsets)) - abs(geometry[-1])

    def start(self, points: Floats, weights: Floats) -> Floats:
        centre = np.average(points, 0, weights)
        return np.r_[centre, np.sqrt((1 + 2 / len(centre)) * np.average((points - centre) ** 2, 0, weights).sum())]

    def log_volume(self, geometry: Floats, softness: float) -> float:
        d = len(geometry) - 1
        powers = np.arange(d + 1)
        ways = gammaln(d + 1) - gammaln(powers + 1) - gammaln(d - powers + 1)
        return self.from_growth(log_unit_ball(d) + ways + (d - powers) * math.log(abs(geometry[-1]) + TINY), softness)

    def named(self, geometry: Floats) -> dict[str, Any]:
        return {"center": geometry[:-1], "radius": abs(float(geometry[-1]))}


class Box(Region):
    """Filled boxes along the axes. The geometry is the centre, then the length of each side."""

    def signed_distances(self, points: Floats, geometry: Floats) -> Floats:
        centre, sides = geometry.reshape(2, -1, 1)
        beyond = abs(np.ascontiguousarray(points.T) - centre) - abs(sides) / 2
        return np.sqrt((np.maximum(beyond, 0) ** 2).sum(0)) + np.minimum(beyond.max(0), 0)

    def start(self, points: Floats, weights: Floats) -> Floats:
        centre = np.average(points, 0, weights)
        return np.r_[centre, np.sqrt(UNIFORM_SPREAD * np.average((points - centre) ** 2, 0, weights))]

    def log_volume(self, geometry: Floats, softness: float) -> float:
        sides = np.log(abs(geometry[len(geometry) // 2 :]) + TINY)
        faces = np.full(len(sides) + 1, -np.inf)  # by the number of directions off them: their summed sizes
        faces[0] = 0.0
        for side in sides:
            faces[0], faces[1:] = faces[0] + side, np.logaddexp(faces[1:] + side, faces[:-1])
        return self.from_growth(faces + log_unit_ball(np.arange(len(faces))), softness)

    def named(self, geometry: Floats) -> dict[str, Any]:
        centre, sides = geometry.reshape(2, -1)
        return {"low": centre - abs(sides) / 2, "high": centre + abs(sides) / 2}
