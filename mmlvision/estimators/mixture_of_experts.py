"""A mixture of experts: the sets are graphs of functions, behind a gate (eq. 21-23)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from mmlvision.arrays import Floats
from mmlvision.estimators import options
from mmlvision.estimators.base import SetsEstimator, warn_if_fewer
from mmlvision.estimators.blas import one_blas_thread
from mmlvision.estimators.ridges import patches_along_ridge
from mmlvision.estimators.rounding import cell_variance
from mmlvision.estimators.sampling import REFINING, bits_by_count, sample_of, scale_of, search_from_groups, some_of
from mmlvision.learning.engine import description_length, learn, refit
from mmlvision.learning.model import Method, Model, Rule, Sample
from mmlvision.learning.search import Fit, Search
from mmlvision.sets.models.gated import Gated
from mmlvision.sets.models.graph import Graph, Polynomial
from mmlvision.sets.models.network import Network
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import thread_count

SEARCH_POINTS = 4000  # the experts are found on so many points, and then all of them refine them
BEYOND = 2  # counts past the best, with a gate or without, that are still tried
GATED_STEPS = 50  # of HCI or AO behind the gate
SETTLED = 2e-4  # nats per point
NETWORK_PENALTY = 1e-5  # too little to bend a fit, and enough to keep idle weights small


class MixtureOfExperts(MultiOutputMixin, RegressorMixin, SetsEstimator):
    """Regression by several simple functions, and a gate that chooses among them by the input.

    Parameters
    ----------
    n_experts : int or None
        None lets description length choose.
    expert : {"linear", "polynomial", "network"}
    degree : int
        Of polynomial experts.
    hidden : sequence of int
        The units in each hidden layer of network experts.
    method : {"ao", "hci"}
        Soft: the prediction is the gate's average of the experts. Hard: it is the likeliest expert's.
    q : float
        The error is ``abs(y - prediction) ** q``, from 1 up.
    penalty : float or None
        What each point pays for its expert's squared weights, on standardised data. None is 0, or 1e-5 for networks.
    threads : int or None
        None uses every core. The result is the same.
    random_state : int, Generator, RandomState or None
        None is a fixed seed.

    Attributes
    ----------
    n_experts_ : int
    labels_ : ndarray of shape (n_samples,)
        The expert of each training point.
    noise_ : ndarray of shape (n_experts_,)
        The q-th root of each expert's mean error.
    coef_, intercept_ : ndarray
        Of linear experts, with one row for each, in the data's units.
    description_lengths_ : dict
        Bits for the outputs given the inputs, at each count tried.
    """

    def __init__(
        self,
        n_experts: int | None = None,
        *,
        expert: str = "linear",
        degree: int = 2,
        hidden: Sequence[int] = (4,),
        method: Method = "ao",
        q: float = 2.0,
        penalty: float | None = None,
        threads: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_experts, self.expert, self.degree, self.hidden = n_experts, expert, degree, hidden
        self.method, self.q, self.penalty, self.threads, self.random_state = method, q, penalty, threads, random_state

    @one_blas_thread
    def fit(self, X: Any, y: Any) -> "MixtureOfExperts":
        """Finds experts that each cover a patch of the inputs, and then puts a gate in place of the patches."""
        options.whole("n_experts", self.n_experts, optional=True)
        options.one_of("expert", self.expert, "linear", "polynomial", "network")
        options.one_of("method", self.method, "hci", "ao")
        options.number("penalty", self.penalty, 0, optional=True)
        options.exponent(self.q)
        points, self._flat = options.inputs_and_outputs(self, X, y)
        options.enough("n_experts", self.n_experts, points)
        points, weights, rng = self._standardise(points), np.ones(len(points)), options.generator(self.random_state)
        scale, seed = scale_of(points, weights), int(rng.integers(2**31))
        sample = sample_of(points, weights, scale)
        part = some_of(sample, max(SEARCH_POINTS, 100 * points.shape[1]), rng)
        floor = scale_of(points[:, self.n_features_in_ :], weights).floor
        floor = max(floor, cell_variance(part.points[:, self.n_features_in_ :], part.weights))
        rule = Rule(variance_floor=floor ** (self.q / 2), threads=thread_count(self.threads))
        search = Search(part, [self._experts(True, seed).prepared(scale)], rule, self.n_experts)
        self.rule_ = replace(rule, method=self.method, shares="equal")
        gated = Gated(self._experts(False, seed).prepared(scale))
        search = search_from_groups(search, rng)
        judged = gated_fits(
            search, gated, self.rule_, patches_along_ridge(part, self.n_features_in_, self.n_experts, rng)
        )
        self.model_, assignment, _ = judged.best()
        if part is not sample:
            self.model_, assignment = learn(sample, self.model_, self.rule_, REFINING, SETTLED)
        self.n_experts_, self.labels_ = len(self.model_), assignment.labels
        self.description_lengths_ = bits_by_count(judged.tried)
        self._report(gated)
        warn_if_fewer("n_experts", self.n_experts, self.n_experts_)
        return self

    def predict(self, X: Any) -> Floats:
        """The outputs for new inputs."""
        inputs, (gated, shapes) = self._inputs(X), self._gated()
        chances = np.exp(gated.log_gate(inputs, shapes))
        if self.method == "hci":
            chances = np.arange(len(shapes))[:, None] == chances.argmax(0)
        outputs = sum(
            own[:, None] * gated.experts.predict(inputs, shape) for own, shape in zip(chances, shapes, strict=True)
        )
        outputs = outputs * self._unit[self.n_features_in_ :] + self._origin[self.n_features_in_ :]
        return outputs[:, 0] if self._flat else outputs

    def gate(self, X: Any) -> Floats:
        """(n_samples, n_experts_): the probability of each expert, from the inputs alone."""
        inputs, (gated, shapes) = self._inputs(X), self._gated()
        return np.exp(gated.log_gate(inputs, shapes)).T

    def _gated(self) -> tuple[Any, Floats]:
        return self.model_.families[0], self.model_.shapes[0]

    def _inputs(self, X: Any) -> Floats:
        inputs = options.new_points(self, X)
        return (inputs - self._origin[: inputs.shape[1]]) / self._unit[: inputs.shape[1]]

    def _standardise(self, points: Floats) -> Floats:
        """The outputs share one unit, so that they weigh in the error as they do in the data."""
        scale, inputs = scale_of(points, np.ones(len(points))), self.n_features_in_
        unit = np.r_[
            scale.spread[:inputs], np.full(points.shape[1] - inputs, np.sqrt(np.mean(scale.spread[inputs:] ** 2)))
        ]
        self._origin, self._unit = scale.mean, np.where(unit > 0, unit, 1.0)
        return (points - self._origin) / self._unit

    def _experts(self, bounded: bool, seed: int) -> Graph:
        if self.expert == "network":
            penalty = NETWORK_PENALTY if self.penalty is None else self.penalty
            return Network(self.n_features_in_, self.hidden, self.q, penalty, bounded, seed=seed)
        degree = 1 if self.expert == "linear" else self.degree
        return Polynomial(self.n_features_in_, degree, self.q, self.penalty or 0.0, bounded)

    def _report(self, gated: Gated) -> None:
        inputs, unit = self.n_features_in_, self._unit[-1]
        self.noise_ = self.model_.variances ** (1 / self.q) * unit
        if self.expert == "linear":
            rows = self.model_.shapes[0][:, : gated.experts.size()].reshape(self.n_experts_, inputs + 1, -1)
            slopes = rows[:, 1:].transpose(0, 2, 1) * unit / self._unit[:inputs]
            levels = rows[:, 0] * unit + self._origin[inputs:] - slopes @ self._origin[:inputs]
            self.coef_, self.intercept_ = (slopes[:, 0], levels[:, 0]) if self._flat else (slopes, levels)


def gated_fits(search: Search, gated: Gated, rule: Rule, pieces: Pairs | None) -> Search:
    """The search's models and the `pieces` behind a gate, and then the shortest without its lightest experts:
    spare experts let the others find their places."""
    found, judged = len(search.best().model), replace(search, tried={}, count=None)
    fewest, most = (found, 2 * found + BEYOND) if search.count else (1, max(search.tried))
    judged.note(behind_gate(search.sample, search.best(), gated, rule))  # if this loses, the patches follow the inputs
    for count in sorted(count for count in search.tried if fewest <= count <= most and count != found):
        judged.note(behind_gate(search.sample, search.tried[count], gated, rule))
        if count >= max(fewest, len(judged.best().model)) + BEYOND:
            break
    if pieces is not None:
        judged.note(behind_gate(search.sample, search.settle(pieces, 0), gated, rule))
    fit = judged.best()
    while len(fit.model) > (search.count or max(len(judged.best().model) - BEYOND, 1)):
        rest = fit.model.keeping(np.arange(len(fit.model)) != fit.model.masses.argmin())
        judged.note(fit := settled(search.sample, rest, rule))
    return replace(judged, count=search.count)


def settled(sample: Sample, model: Model, rule: Rule) -> Fit:
    model, assignment = learn(sample, model, rule, GATED_STEPS, SETTLED)
    return Fit(model, assignment, description_length(sample, model, assignment))


def behind_gate(sample: Sample, patches: Fit, gated: Gated, rule: Rule) -> Fit:
    """The same experts behind a gate. Only this tells counts apart fairly: patches also gain by following the inputs'
    outline, which says nothing about the function."""
    old, (pairs, weights, *_) = patches.model, patches.assignment
    shapes = np.c_[old.shapes[0][:, : gated.experts.size()], np.zeros((len(old), gated.experts.inputs + 1))]
    undecided = Model((gated,), (shapes,), old.variances, old.masses)
    fits = [settled(sample, refit(sample, undecided, pairs, weights, rule), rule)]
    if gated.experts.inputs > 1 and len(old) > 1:
        # Among several inputs the patches may be wrong, and a gate fitted to them is too sharp to let a point go.
        loose = learn(sample, undecided, replace(rule, method="ao", noise="shared"), GATED_STEPS, SETTLED)[0]
        fits.append(settled(sample, loose, rule))
    return min(fits, key=lambda fit: fit.length)
