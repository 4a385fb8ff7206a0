"""A feedforward network: one set, the graph of its function, under the regression constraint (eq. 20)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin

from mmlvision.arrays import Floats
from mmlvision.estimators import options
from mmlvision.estimators.sampling import distinct, evidence, scale_of
from mmlvision.sets.network import Network

PRIOR = 0.05  # the default penalty, summed over the points: a noise variance of a tenth, over weights' variance of 2


class FeedforwardNet(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Regression by a network of tanh units. It standardises inputs and outputs itself.

    Parameters
    ----------
    hidden : sequence of int
        The units in each hidden layer. With none, this is ridge regression.
    q : float
        The error is ``abs(y - prediction) ** q``, from 1 up. Near 1 it shrugs off outliers.
    penalty : float or None
        The beta_r of eq. 20: what each point pays for the squared weights. None is 0.05 over the number of points.
    steps : int
        The most steps of L-BFGS, each with a pass of backpropagation over all the points.
    random_state : int, Generator, RandomState or None
        Of the first weights. None is a fixed seed.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Each layer's weights and biases, for standardised inputs and outputs.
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "FeedforwardNet":
        """Trains the network. A point of weight 2 counts as two points."""
        options.exponent(self.q)
        options.number("penalty", self.penalty, 0, optional=True)
        options.whole("steps", self.steps)
        points, self._flat = options.inputs_and_outputs(self, X, y)
        # Training magnifies rounding, so weights and repeated points must become the same numbers.
        points, weights = distinct(*options.weighted(points, sample_weight))
        penalty = PRIOR / evidence(weights).sum() if self.penalty is None else self.penalty
        seed = int(options.generator(self.random_state).integers(2**31))
        network = Network(self.n_features_in_, self.hidden, self.q, penalty, False, self.steps, seed)
        self.network_ = network.prepared(scale_of(points, weights))
        self.parameters_ = self.network_.fit(points, weights, None)
        self.coefs_, self.intercepts_ = map(list, zip(*self.network_.layers(self.parameters_), strict=True))
        self.loss_ = float(np.average(self.network_.errors(points, self.parameters_), weights=weights))
        return self

    def predict(self, X: Any) -> Floats:
        """The network's outputs."""
        inputs = options.new_points(self, X)
        outputs = self.network_.predict(inputs, self.parameters_)
        return outputs[:, 0] if self._flat else outputs
