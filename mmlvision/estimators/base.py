"""What the estimators share: a fitted model of sets, and the assignment of new points to it."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from mmlvision.arrays import Floats
from mmlvision.estimators.columns import Constants
from mmlvision.learning.assignment import assign
from mmlvision.learning.model import Assignment, Method, Model, Rule, Sample
from mmlvision.migration import migrated_estimator
from mmlvision.storing import State, current, stored, versioned
from mmlvision.threads import thread_count


@stored
class Estimator(BaseEstimator):
    """Pickles by public names, with the number of its format."""

    def __getstate__(self) -> State:
        return versioned(super().__getstate__())

    def __setstate__(self, state: State) -> None:
        super().__setstate__(current(state, migrated_estimator))


class SetsEstimator(Estimator):
    """Keeps `model_`, the engine's sets, and `rule_`, the terms of the cost under which they were learned."""

    threads: int | None
    model_: Model
    rule_: Rule
    _clutter_cost = np.inf
    _constants = Constants()  # the columns that `model_` lacks

    def _assign(self, points: Floats, method: Method = "hci") -> Assignment:
        return assign(self._sample(points), self.model_, self._rule(method))

    def _sample(self, points: Floats) -> Sample:
        return Sample(points, np.ones(len(points)), np.full(len(points), self._clutter_cost), 1.0)

    def _rule(self, method: Method = "hci") -> Rule:
        return replace(self.rule_, method=method, threads=thread_count(self.threads))

    def _memberships(self, points: Floats) -> Floats:
        """(n, sets): eq. 10."""
        pairs, weights = self._assign(points, "ao")[:2]
        table = np.zeros((len(points), len(self.model_)))
        table[pairs.points, pairs.shapes] = weights
        return table


def warn_if_fewer(name: str, asked: int | None, found: int) -> None:
    if asked is not None and found < asked:
        message = f"{name}={asked}, but only {found} could be given points; the data may have too few distinct ones"
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
