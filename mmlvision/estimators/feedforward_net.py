"""A feedforward network: one set, the graph of its function, under the regression constraint (eq. 20)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from mmlvision.arrays import Floats
from mmlvision.estimators import options
from mmlvision.estimators.base import Estimator
from mmlvision.estimators.blas import one_blas_thread
from mmlvision.estimators.sampling import as_counts, distinct, scale_of
from mmlvision.sets.models.network import Network

WEAKEST = 0.01  # the first penalty tried, summed over the points: it keeps idle weights small, and bends no fit
STRONGEST = 10.0  # for each point: by then the network is all but constant
RAISE = 5.0  # from one penalty to the next
CLOSE = 0.9  # of the least error on the points held out: with that on the points taught, little is left to gain
TRIAL_POINTS = 20_000  # at most so many choose the penalty
HELD_OUT = 5  # one point in so many judges the penalties
FIRST_SHARE, TRIAL_SHARE = 0.5, 0.15  # of the steps: at the first penalty, and at each further one


class FeedforwardNet(MultiOutputMixin, RegressorMixin, Estimator):
    """Regression by a network of tanh units. It standardises inputs and outputs itself.

    Parameters
    ----------
    hidden : sequence of int
        The units in each hidden layer. With none, this is ridge regression.
    q : float
        The error is ``abs(y - prediction) ** q``, from 1 up. Near 1 it shrugs off outliers.
    penalty : float or None
        The beta_r of eq. 20: what each point pays for the squared weights. None chooses it on a fifth of the
        points.
    steps : int
        The most steps of L-BFGS, each a pass of backpropagation over the points. Choosing the penalty adds some.
    random_state : int, Generator, RandomState or None
        Of the first weights. None is a fixed seed.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Each layer's weights and biases, for standardised inputs and outputs.
    penalty_ : float
    loss_ : float
        Eq. 20 over the number of points.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (32,),
        *,
        q: float = 2.0,
        penalty: float | None = None,
        steps: int = 300,
        random_state: Any = None,
    ) -> None:
        self.hidden, self.q, self.penalty, self.steps, self.random_state = hidden, q, penalty, steps, random_state

    @one_blas_thread
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "FeedforwardNet":
        """Trains the network. A point of weight 2 counts as two points."""
        options.exponent(self.q)
        options.number("penalty", self.penalty, 0, optional=True)
        options.whole("steps", self.steps)
        points, self._flat = options.inputs_and_outputs(self, X, y)
        # Training magnifies rounding, so weights and repeated points must become the same numbers.
        points, weights = distinct(*options.weighted(points, sample_weight))
        rng, weakest = options.generator(self.random_state), WEAKEST / as_counts(weights).sum()
        penalty = weakest if self.penalty is None else self.penalty
        network = Network(
            self.n_features_in_, self.hidden, self.q, penalty, False, self.steps, int(rng.integers(2**31))
        )
        self.network_, start = network.prepared(scale_of(points, weights)), None
        if self.penalty is None and len(points) >= HELD_OUT:
            start = choose_penalty(self.network_, points, weights, rng)
        self.parameters_, self.penalty_ = self.network_.fit(points, weights, start), self.network_.penalty
        self.coefs_, self.intercepts_ = map(list, zip(*self.network_.layers(self.parameters_), strict=True))
        self.loss_ = float(np.average(self.network_.errors(points, self.parameters_), weights=weights))
        return self

    def predict(self, X: Any) -> Floats:
        """The network's outputs."""
        inputs = options.new_points(self, X)
        outputs = self.network_.predict(inputs, self.parameters_)
        return outputs[:, 0] if self._flat else outputs


def choose_penalty(network: Network, points: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """Raises the network's penalty while that helps on points held out. Returns the weights reached there, and leaves
    the network the steps that remain."""
    some = rng.permutation(len(points))[:TRIAL_POINTS]
    points, weights, share = points[some], weights[some], len(some) / len(points)
    held, taught = slice(len(some) // HELD_OUT), slice(len(some) // HELD_OUT, None)
    network.penalty /= share
    pupils, k = points[taught], network.inputs
    steps, row, trials = network.steps, None, []
    while network.penalty < STRONGEST:
        network.steps = math.ceil(steps * (FIRST_SHARE if row is None else TRIAL_SHARE))
        row = network.fit(pupils, weights[taught], row)
        errors = (abs(points[:, k:] - network.predict(points[:, :k], row)) ** network.exponent).sum(1)
        trials.append((np.average(errors[held], weights=weights[held]), network.penalty, row))
        if np.average(errors[taught], weights=weights[taught]) > CLOSE * min(trial[0] for trial in trials):
            break  # a higher penalty fits even the points taught worse
        network.penalty *= RAISE
    _, network.penalty, row = min(trials, key=lambda trial: trial[0])
    # The more points, the less each one need pay, and the nearer the trial's weights are to the end.
    network.penalty, network.steps = network.penalty * share, math.ceil(steps * (1 - FIRST_SHARE) * math.sqrt(share))
    return row
