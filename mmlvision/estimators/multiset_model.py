"""The general form: any families of sets in one fit, read as a mixture density (eq. 2-11 and section 4.3)."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import DensityMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from mmlvision.arrays import Floats, Indices
from mmlvision.estimators import options
from mmlvision.estimators.base import SetsEstimator, warn_if_fewer
from mmlvision.estimators.blas import one_blas_thread
from mmlvision.estimators.columns import Constants
from mmlvision.estimators.drawing import drawn, witnesses
from mmlvision.estimators.evidence import flattened, rank_of
from mmlvision.estimators.rounding import blurred, steps_of
from mmlvision.estimators.sampling import (
    bits_by_count,
    clutter_cost,
    refined,
    sample_of,
    scale_of,
    search_from_groups,
    some_of,
)
from mmlvision.learning.assignment import assign
from mmlvision.learning.engine import reweigh
from mmlvision.learning.model import Method, Rule
from mmlvision.learning.search import Search
from mmlvision.sets.models.combined import Combination, Outline
from mmlvision.sets.models.graph import Graph, Polynomial
from mmlvision.sets.models.learnable import Learnable, Scale
from mmlvision.sets.models.manifold import Line, Manifold
from mmlvision.sets.models.modified import Charge, Powered, Regularised
from mmlvision.sets.models.outlines import Ellipse, Sphere
from mmlvision.sets.models.point import Point
from mmlvision.sets.models.solids import Ball, Box, Region
from mmlvision.threads import thread_count

SEARCH_POINTS = 3000  # the sets are found on so many points, and then all of them refine them
STARTS = 3  # of the search, at most, and only where no family is slow to fit


class MultisetModel(DensityMixin, SetsEstimator):
    """Sets of any families that share the data.

    Parameters
    ----------
    families : family or sequence of families, optional
        From `mmlvision.sets`, or your own subclasses of its `SimpleFamily` or `Learnable`. None is ``Point()``.
    n_sets : int, sequence of int or None
        The number of sets in all, or of each family. None lets description length choose.
    method : {"hci", "ao"}
        Hard assignment, or soft.
    q : float
        The exponent of the error, from 1 up. For points and graphs it applies to each coordinate, as in eq. 2, and
        for other sets to the Euclidean distance.
    metric : array of shape (n_features, n_features) or None
        The T of eq. 2. The sets are fitted, and reported, in the coordinates ``X @ T.T``.
    inputs : int or None
        The constraint R of eq. 3: the first `inputs` columns are exact, and errors lie along the others. It turns
        points into constants, and manifolds into linear functions.
    regulariser : "ridge", callable or None
        The r of eq. 6: a function of one set's parameters, from 0 up.
    strength : float
        The beta_r of eq. 6. Each point pays it, so ridge shrinks a centre by ``1 / (1 + strength)``.
    noise : "own", "shared" or float
        A noise level for each set, one for all, or the known one.
    shares : {"learned", "equal"}
        Equal shares and a known noise give the paper's eq. 8 and 9.
    clutter : bool
        Whether points may belong to no set. They are labelled -1.
    threads : int or None
        None uses every core. The result is the same.
    random_state : int, Generator, RandomState or None
        None is a fixed seed.

    Attributes
    ----------
    n_sets_ : int
    sets_ : list of dict
        For each set its "family", "share" and "noise", its row of "parameters", and those by name.
    labels_ : ndarray of shape (n_samples,)
    description_lengths_ : dict
        Bits, for each number of sets tried.
    """

    def __init__(
        self,
        families: Learnable | Sequence[Learnable] | None = None,
        n_sets: int | Sequence[int] | None = None,
        *,
        method: Method = "hci",
        q: float = 2.0,
        metric: Any = None,
        inputs: int | None = None,
        regulariser: str | Callable[[Floats], float] | None = None,
        strength: float = 1.0,
        noise: str | float = "own",
        shares: str = "learned",
        clutter: bool = False,
        threads: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.families, self.n_sets, self.method, self.q, self.metric = families, n_sets, method, q, metric
        self.inputs, self.regulariser, self.strength, self.noise = inputs, regulariser, strength, noise
        self.shares, self.clutter, self.threads, self.random_state = shares, clutter, threads, random_state

    @one_blas_thread
    def fit(self, X: Any, y: Any = None) -> "MultisetModel":
        """Finds the sets."""
        given, count, quotas = self._checked_options()
        points = options.training_points(self, X)
        options.enough("n_sets", count, points)
        self._metric = checked_metric(self.metric, points.shape[1])
        constants = Constants.of(points := self._stretched(points))
        spare = self.inputs is None and all(lives_in(own, points.shape[1] - len(constants.columns)) for own in given)
        self._constants = constants if spare else Constants()
        points, weights = self._constants.removed(points), np.ones(len(points))
        rng = options.generator(self.random_state)
        self._scale = scale = scale_of(points, weights)._replace(low=points.min(0), high=points.max(0))
        if self.q * max(abs(math.log(scale.span)), abs(math.log(scale.floor)) / 2) > 2.5 * math.log(options.LARGEST):
            raise ValueError(f"data of size {scale.span:g} to the power q={self.q} is out of range; rescale it")
        bases = [self._constrained(family, scale) for family in given]
        known = not isinstance(self.noise, str)
        terms: dict[str, Any] = {"noise": "fixed" if known else self.noise, "shares": self.shares, "guarded": True}
        rule = Rule(variance_floor=scale.floor ** (self.q / 2), threads=thread_count(self.threads), **terms)
        sample = sample_of(points, weights, scale, self.clutter)
        part = some_of(sample, max(SEARCH_POINTS, 100 * (count or 1)), rng)
        families = searched = [self._modified(base) for base in bases]
        centres = [type(family) for family in given] == [Point] and not (self.clutter or self.inputs)
        if centres and 0 < (rank := rank_of(part.points)) < min(len(part.points) - 1, points.shape[1]):
            searched = [self._modified(flattened(bases[0], rank))]  # or a copied column rewards every split
        if not known:
            steps = steps_of(part.points, part.weights)
            steps[: max(base.inputs if isinstance(base, Graph) else 0 for base in bases)] = 0  # inputs are exact
            part = blurred(part, steps, rng)
        variance = float(self.noise) ** self.q if known else scale.span**self.q
        search = Search(part, searched, rule, count, variance, quotas=quotas)
        self.rule_, self._clutter_cost = (
            replace(rule, method=self.method),
            clutter_cost(scale) if self.clutter else np.inf,
        )
        starts = STARTS if min(base.first_groups for base in bases) >= Learnable.first_groups else 1
        found = replace(search_from_groups(search, rng, starts).best().model, families=tuple(families))
        self.model_, assignment = refined(sample, part, found, self.rule_)
        self.n_sets_, self.labels_ = len(self.model_), assignment.labels
        self.description_lengths_ = bits_by_count(search.tried)
        self._witnesses = witnesses(points, assignment.pairs, assignment.weights, rng)
        plain = replace(self.model_, families=tuple(map(unregularised, self.model_.families)))
        self._density = reweigh(sample, plain, assignment.pairs, assignment.weights, self.rule_)
        self._report(given, bases)
        warn_if_fewer("n_sets", count, self.n_sets_)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Indices:
        """Finds the sets, and returns `labels_`."""
        return self.fit(X).labels_

    def predict(self, X: Any) -> Indices:
        """Each point's set, or -1 for clutter."""
        return self._assign(self._measured(options.new_points(self, X))).labels

    def predict_proba(self, X: Any) -> Floats:
        """Each point's membership of each set (eq. 10). What a row lacks of 1 is the clutter's."""
        return self._memberships(self._measured(options.new_points(self, X)))

    def score_samples(self, X: Any) -> Floats:
        """The logarithm of the mixture's density at each point."""
        points, constants = self._stretched(options.new_points(self, X)), self._constants
        sample = self._sample(constants.removed(points))
        sample.clutter[((sample.points < self._scale.low) | (sample.points > self._scale.high)).any(1)] = np.inf
        costs = assign(sample, self._density, self._rule("ao")).costs
        # Across a constant column, every set is as thin as the data's resolution allows.
        offsets, floor = points[:, constants.columns] - constants.values, self._scale.floor
        costs += (offsets**2 / floor + math.log(2 * math.pi * floor)).sum(1) / 2
        stretch = 0.0 if self._metric is None else np.linalg.slogdet(self._metric)[1]
        return stretch - costs - (math.log(self.n_sets_) if self.rule_.shares == "equal" else 0.0)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[Floats, Indices]:
        """Random points from the mixture, and the set of each. None for `random_state` is the estimator's."""
        check_is_fitted(self)
        options.whole("n_samples", n_samples)
        rng = options.generator(self.random_state if random_state is None else random_state)
        shares = np.array([own["share"] for own in self.sets_])
        chances = np.r_[max(1 - shares.sum(), 0.0) * self.clutter, shares]
        labels = rng.choice(len(chances), n_samples, p=chances / chances.sum()) - 1
        points = rng.uniform(self._scale.low, self._scale.high, (n_samples, self._scale.dimensions))
        for index in np.unique(labels[labels >= 0]):
            alone = self._density.keeping(np.arange(self.n_sets_) == index)
            points[labels == index] = drawn(
                alone, int(np.sum(labels == index)), self._witnesses[index], self._scale, rng
            )
        points = self._constants.restored(points)
        return points if self._metric is None else np.linalg.solve(self._metric, points.T).T.astype(float), labels

    def _measured(self, points: Floats) -> Floats:
        return self._constants.removed(self._stretched(points))

    def _stretched(self, points: Floats) -> Floats:
        return points if self._metric is None else points @ self._metric.T

    def _checked_options(self) -> tuple[list[Learnable], int | None, Any]:
        """The families, the number of sets in all, and that of each family."""
        given: Any = self.families if isinstance(self.families, list | tuple) else [self.families or Point()]
        if not given or not all(isinstance(family, Learnable) for family in given):
            expected = "instances of mmlvision.sets.Learnable or SimpleFamily, such as [Line(), Sphere()]"
            raise ValueError(f"families must be {expected}; got {self.families!r}")
        options.one_of("method", self.method, "hci", "ao")
        options.one_of("shares", self.shares, "learned", "equal")
        options.one_of("clutter", self.clutter, False, True)
        options.whole("inputs", self.inputs, optional=True)
        options.number("strength", self.strength, 0)
        options.exponent(self.q)
        if self.noise not in ("own", "shared"):
            options.number('noise, unless it is "own" or "shared",', self.noise)
        if not callable(self.regulariser):
            options.one_of("regulariser, unless it is a function,", self.regulariser, None, "ridge")
        if self.clutter and self.shares == "equal":
            raise ValueError('clutter=True needs shares="learned"')
        counts: Any = self.n_sets
        if np.ndim(counts) == 0:
            options.whole("n_sets", counts, optional=True)
            return list(given), counts, None
        if len(counts) != len(given):
            raise ValueError(f"n_sets must have one number for each of the {len(given)} families; got {counts!r}")
        for count in counts:
            options.whole("each number in n_sets", count)
        return list(given), sum(counts), counts

    def _constrained(self, family: Learnable, scale: Scale) -> Learnable:
        """The family under R and, where it has an exponent of its own, with q."""
        if self.inputs is not None and not (isinstance(family, Graph) and family.inputs == self.inputs):
            dimension = family.prepared(scale).dimension if isinstance(family, Manifold) else -1
            if not isinstance(family, Point) and dimension not in (None, self.inputs):
                raise ValueError(
                    f"inputs={self.inputs} needs sets that are functions of so many columns; got {family!r}"
                )
            family = Polynomial(
                self.inputs, int(isinstance(family, Manifold)), bounded=getattr(family, "bounded", True)
            )
        elif isinstance(family, Point) and self.q != 2:
            family = Polynomial(0, 0)
        ready = family.prepared(scale)
        if isinstance(ready, Graph | Region) and self.q != 2:
            ready.exponent = self.q
        return ready

    def _modified(self, family: Learnable) -> Learnable:
        regulariser = self.regulariser
        if self.q != 2 and family.exponent == 2:
            family = Powered(family, self.q)
        if regulariser and isinstance(family, Region):
            family.charge = Charge(regulariser, self.strength)  # type: ignore[assignment]
        elif regulariser:
            family = Regularised(family, regulariser, self.strength)
        return family

    def _report(self, given: list[Learnable], bases: list[Learnable]) -> None:
        model, self.sets_ = self._density, []
        shares = model.masses / len(self.labels_) if self.shares == "learned" else np.full(len(model), 1 / len(model))
        for own, base, (family, shapes, rows) in zip(given, bases, model.groups(), strict=True):
            for shape, share, variance in zip(shapes, shares[rows], model.variances[rows], strict=True):
                named = {"center": shape} if isinstance(own, Point) and self.inputs is None else base.describe(shape)
                named = self._constants.restored_in(named)
                shape = named["center"] if isinstance(own, Point) and self.inputs is None else shape
                noise = float(variance ** (1 / family.exponent))
                self.sets_.append({"family": own, "share": float(share), "noise": noise, "parameters": shape} | named)


def lives_in(family: Learnable, varying: int) -> bool:
    """Whether a family means the same in only the columns that vary. One that counts or names columns does not."""
    if isinstance(family, Combination):
        return all(lives_in(part.family if isinstance(part, Outline) else part, varying) for part in family.parts)
    if type(family) in (Line, Manifold):
        return 0 <= (family.dimension or 0) < varying  # type: ignore[attr-defined]
    return type(family) in (Point, Ball, Box) or (type(family), min(varying, 3)) in (
        (Sphere, 2),
        (Sphere, 3),
        (Ellipse, 2),
    )


def unregularised(family: Any) -> Learnable:
    """A regulariser is no part of a density: it would leave it short of 1."""
    plain = copy.copy(family.family if isinstance(family, Regularised) else family)
    if isinstance(plain, Region):
        plain.charge = None
    if isinstance(plain, Graph):
        plain.penalty = 0.0
    return plain


def checked_metric(metric: Any, d: int) -> Floats | None:
    if metric is None:
        return None
    if np.shape(metric) != (d, d) or np.linalg.matrix_rank(matrix := check_array(metric, input_name="metric")) < d:
        raise ValueError(f"metric must be a nonsingular matrix of shape {(d, d)}; got one of shape {np.shape(metric)}")
    return matrix.astype(np.float64)
