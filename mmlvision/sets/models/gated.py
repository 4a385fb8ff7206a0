"""Experts behind a gate. The paper's eq. 22 has none, and so cannot say which expert serves a new input."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from mmlvision.arrays import Floats
from mmlvision.sets.family import Family
from mmlvision.sets.models.graph import Graph
from mmlvision.sets.pairs import Pairs
from mmlvision.storing import stored

STIFFNESS = 1e-5  # nats for each squared weight: it keeps the gate finite where the experts' inputs do not overlap
NEWTON_WEIGHTS = 150  # up to so many, solving with the Hessian is cheaper than L-BFGS
NEWTON_STEPS, HALVINGS, LBFGS_STEPS = 30, 20, 20
SETTLED = 1e-5  # nats per point


@stored
class Gated(Family):
    """A row is an expert's, and then its weights in a softmax over the inputs, which should be standardised.

    The gate is a surcharge: a point pays minus the logarithm of its expert's probability. AO is then the EM algorithm
    of a mixture of experts.
    """

    def __init__(self, experts: Graph) -> None:
        self.experts, self.exponent = experts, experts.exponent

    def gates(self, shapes: Floats) -> Floats:
        return shapes[:, self.experts.size() :]

    def log_gate(self, inputs: Floats, shapes: Floats) -> Floats:
        """(experts, n): the logarithm of each expert's probability."""
        return log_softmax(self.gates(shapes) @ self.features(inputs))

    def features(self, points: Floats) -> Floats:
        return np.concatenate([np.ones((1, len(points))), points[:, : self.experts.inputs].T])

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return self.experts.distances(points, shapes, pairs)

    def surcharges(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return -self.log_gate(points, shapes)[pairs.shapes, pairs.points]

    def cost_table(self, points: Floats, shapes: Floats, offsets: Floats, slopes: Floats) -> Floats:
        """The cost of every point under every expert."""
        return self.experts.cost_table(points, shapes, offsets, slopes) - self.log_gate(points, shapes)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        held = np.zeros((len(shapes), len(points)))
        held[pairs.shapes, pairs.points] = weights
        functions = self.experts.refit(points, shapes[:, : self.experts.size()], pairs, weights)
        return np.c_[functions, fit_gate(self.features(points), held, self.gates(shapes))]

    def codimensions(self, points: Floats, shapes: Floats) -> float:
        return self.experts.codimensions(points, shapes)

    def parameter_costs(self, shapes: Floats, masses: Floats, variances: Floats, span: float) -> Floats:
        # One expert's gate is implied by the others'.
        gate = (self.experts.inputs + 1) / 2 * np.log1p(masses) * (1 - 1 / len(shapes))
        return self.experts.parameter_costs(shapes, masses, variances, span) + gate


def log_softmax(scores: Floats) -> Floats:
    scores = scores - scores.max(0)
    return scores - np.log(np.exp(scores).sum(0))


def fit_gate(features: Floats, held: Floats, gates: Floats) -> Floats:
    """Softmax regression of the (experts, n) weights `held` on the (features, n) `features`, starting from `gates`."""
    totals = held.sum(0)

    def measure(row: Floats) -> tuple[float, Floats, Floats]:
        logs = log_softmax(row.reshape(gates.shape) @ features)
        chances = np.exp(logs)
        gradient = ((chances * totals - held) @ features.T).ravel() + STIFFNESS * row
        return float(STIFFNESS / 2 * row @ row - np.vdot(held, logs)), gradient, chances

    row = gates.ravel()
    if gates.size > NEWTON_WEIGHTS:
        found = minimize(
            lambda row: measure(row)[:2], row, method="L-BFGS-B", jac=True, options={"maxiter": LBFGS_STEPS}
        )
        return found.x.reshape(gates.shape)
    cost, gradient, chances = measure(row)
    for _ in range(NEWTON_STEPS):
        step = cho_solve(
            cho_factor(curvature(features, chances, totals), check_finite=False), gradient, check_finite=False
        )
        if step @ gradient < SETTLED * totals.sum():
            break
        for _ in range(HALVINGS):
            if (trial := measure(row - step))[0] < cost:
                row, (cost, gradient, chances) = row - step, trial
                break
            step /= 2
    return row.reshape(gates.shape)


def curvature(features: Floats, chances: Floats, totals: Floats) -> Floats:
    """The Hessian of the gate's cost."""
    count, width = len(chances), len(features)
    rooted = features * np.sqrt(totals)
    spread = (chances[:, None] * rooted).reshape(count * width, -1)
    hessian, own = -(spread @ spread.T), (spread @ rooted.T).reshape(count, width, width)
    hessian.reshape(count, width, count, width)[np.arange(count), :, np.arange(count)] += own
    hessian.flat[:: len(hessian) + 1] += STIFFNESS + 1e-12 * own.max()  # more than the rounding of the difference
    return hessian
