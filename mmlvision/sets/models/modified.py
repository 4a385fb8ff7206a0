"""Any family with another exponent (eq. 2) or with a regulariser (eq. 6)."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from mmlvision.arrays import TINY, Floats
from mmlvision.sets.models.graph import SMALLEST
from mmlvision.sets.models.learnable import Learnable
from mmlvision.sets.models.point import Point
from mmlvision.sets.models.solids import log_unit_ball
from mmlvision.sets.pairs import Pairs
from mmlvision.storing import stored

REWEIGHTINGS = 8  # in one refit; the next one goes on from there
DESCENT_STEPS = 20  # of L-BFGS in one refit, likewise


Regulariser = str | Callable[[Floats], float]  # "ridge", which is that of section 4.2, or the user's function


@stored
class Charge(NamedTuple):
    """What each point pays for its shape's parameters."""

    regulariser: Regulariser
    strength: float

    def __call__(self, parameters: Floats, /) -> float:
        return self.strength * float(
            self.regulariser(parameters) if callable(self.regulariser) else parameters @ parameters
        )


class Modified(Learnable):
    """Changes the error of another family, which is prepared already, and passes the rest on to it."""

    def __init__(self, family: Learnable) -> None:
        self.family, self.exponent, self.scale = family, family.exponent, family.scale
        self.first_groups, self.extended = family.first_groups, family.extended

    def propose(self, points: Floats, pairs: Pairs, weights: Floats) -> Floats:
        return self.refit(points, self.family.propose(points, pairs, weights), pairs, weights)

    def codimensions(self, points: Floats, shapes: Floats) -> Floats | float:
        return self.family.codimensions(points, shapes)

    def log_extents(self, shapes: Floats) -> Floats | float:
        return self.family.log_extents(shapes)

    def surcharges(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats | None:
        return self.family.surcharges(points, shapes, pairs)

    def parameter_costs(self, shapes: Floats, masses: Floats, variances: Floats, span: float) -> Floats:
        return self.family.parameter_costs(shapes, masses, variances ** (self.family.exponent / self.exponent), span)

    def least_points(self) -> int:
        return self.family.least_points()

    def adjustable(self, shape: Floats) -> slice:
        return self.family.adjustable(shape)


class Powered(Modified):
    """The Euclidean distance to the power `exponent`, fitted by reweighting the family's own least squares."""

    def __init__(self, family: Learnable, exponent: float) -> None:
        super().__init__(family)
        self.exponent = exponent

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return self.family.distances(points, shapes, pairs) ** (self.exponent / 2)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        q, trial, factors = self.exponent, shapes, np.ones(len(weights))
        squares = self.family.distances(points, shapes, pairs)
        best, least = shapes, pairs.sums(weights * squares ** (q / 2))
        damping = 1 / max(q - 1, 1)  # above q = 2, full steps overshoot
        for _ in range(REWEIGHTINGS):
            relative = squares / (pairs.sums(weights * squares) / (pairs.sums(weights) + TINY) + TINY)[pairs.shapes]
            factors = factors ** (1 - damping) * np.clip(relative, SMALLEST, 1 / SMALLEST) ** (damping * (q / 2 - 1))
            trial = self.family.refit(points, trial, pairs, weights * factors)
            squares = self.family.distances(points, trial, pairs)
            errors = pairs.sums(weights * squares ** (q / 2))
            best, least = np.where((errors < least)[:, None], trial, best), np.fmin(errors, least)
        return best

    def log_extents(self, shapes: Floats) -> Floats | float:
        """The engine normalises each direction off a shape by itself. This noise is round instead."""
        c, q = self.codimensions(self.scale.mean[None], shapes), self.exponent
        ball = log_unit_ball(c) + gammaln(1 + c / q)
        return self.family.log_extents(shapes) + ball - c * math.log(2 * math.gamma(1 + 1 / q))


class Regularised(Modified):
    """Every point pays `strength` times the regulariser of its shape's adjustable parameters."""

    def __init__(self, family: Learnable, regulariser: Regulariser, strength: float) -> None:
        super().__init__(family)
        self.regulariser, self.strength = regulariser, strength

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        charge = Charge(self.regulariser, self.strength)
        charges = np.array([charge(shape[self.adjustable(shape)]) for shape in shapes])
        return self.family.distances(points, shapes, pairs) + charges[pairs.shapes]

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        fitted, held = self.family.refit(points, shapes, pairs, weights), pairs.sums(weights) > 0
        if isinstance(self.family, Point) and self.regulariser == "ridge":
            return np.where(held[:, None], fitted / (1 + self.strength), shapes)
        for index in np.flatnonzero(held).tolist():
            own, span = pairs.between(index, index + 1)
            fitted[index] = self.descended(points, fitted[index], own, weights[span] / weights[span].sum())
        return fitted

    def descended(self, points: Floats, shape: Floats, own: Pairs, shares: Floats) -> Floats:
        """Lowers the mean cost of a shape's points, at the noise that suits them."""
        free, row, unit = self.adjustable(shape), shape[None].copy(), self.scale.span
        directions = float(np.sum(self.codimensions(points, row)))

        def cost(shift: Floats) -> Any:
            row[0, free] = shape[free] + unit * shift
            surcharges = self.surcharges(points, row, own)
            error = shares @ self.distances(points, row, own) + self.scale.floor ** (self.exponent / 2)
            rest = np.sum(self.log_extents(row)) + (0.0 if surcharges is None else shares @ surcharges)
            return np.nan_to_num(directions / self.exponent * np.log(error) + rest, nan=1e100)

        with np.errstate(all="ignore"):  # a trial may have a negative radius
            shift = minimize(cost, np.zeros(len(shape[free])), method="L-BFGS-B", options={"maxiter": DESCENT_STEPS}).x
        row[0, free] = shape[free] + unit * shift
        return row[0]
