"""Clustering: the sets are points (eq. 13-15, 32 and 33)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import check_array

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.estimators import options
from mmlvision.estimators.base import SetsEstimator, warn_if_fewer
from mmlvision.estimators.blas import one_blas_thread
from mmlvision.estimators.columns import Constants
from mmlvision.estimators.counting import count_clusters
from mmlvision.estimators.cuts import Cut, cut_labels, cut_memberships
from mmlvision.estimators.kmeans import annealed, k_means, with_transfers
from mmlvision.estimators.sampling import as_counts, clutter_cost, sample_of, scale_of
from mmlvision.learning.engine import learn, refit
from mmlvision.learning.model import CLUTTER, Assignment, Method, Model, Rule, Sample
from mmlvision.sets.models.point import Point
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import thread_count

CHEAP_TRANSFERS = 2e6  # points times clusters times dimensions: a sweep of transfers takes about a millisecond
MAX_STEPS = 300  # of HCI or AO from a given start or at a given temperature


class Clustering(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, SetsEstimator):
    """Clusters, by k-means or soft k-means, and their number, by description length.

    Parameters
    ----------
    n_clusters : int or None
        With a number this is k-means. None lets `criterion` choose.
    method : {"hci", "ao"}
        Hard assignment, or soft (eq. 15).
    temperature : float, "anneal" or None
        The beta of soft k-means: twice the variance. None estimates it, and "anneal" cools down to the estimate.
        Giving one implies ``method="ao"``.
    criterion : {"mdl", "eq32", "eq33"}
        "mdl" gives each cluster its own spread and share, and lets it be a union of round sets. "eq32" is the
        paper's, and needs `noise`. "eq33" is the paper's soft one, with shares and parameters paid for.
    noise : float or None
        The clusters' standard deviation in each direction, if you know it.
    clutter : bool
        Whether points may belong to no cluster. They are labelled -1.
    transfers : bool or None
        Whether single-point transfers finish k-means. None does so where it is cheap and `init` is not given.
    init : array of shape (n_clusters, n_features) or None
        Centres to start from, in place of the search.
    threads : int or None
        None uses every core. The result is the same.
    random_state : int, Generator, RandomState or None
        None is a fixed seed.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
    n_clusters_ : int
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        The summed squared distance from the points to their clusters' centres.
    temperature_ : float
        The beta of `predict_proba`; the mean, where spreads differ.
    description_lengths_ : dict
        Bits, for each number of round sets tried. Empty where the count was given.
    """

    _cuts: Sequence[Cut] = ()

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        method: Method = "hci",
        temperature: float | str | None = None,
        criterion: str = "mdl",
        noise: float | None = None,
        clutter: bool = False,
        transfers: bool | None = None,
        init: Any = None,
        threads: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_clusters, self.method, self.temperature, self.criterion = n_clusters, method, temperature, criterion
        self.noise, self.clutter, self.transfers, self.init = noise, clutter, transfers, init
        self.threads, self.random_state = threads, random_state

    @one_blas_thread
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "Clustering":
        """Finds the clusters. A point of weight 2 is the same as two copies of it."""
        self._check_options()
        everyone = options.training_points(self, X)
        weighted, weights = options.weighted(everyone, sample_weight)
        self._constants = Constants.of(weighted)
        points = self._constants.removed(weighted)
        options.enough("n_clusters", self.n_clusters, everyone)
        scale, rng = scale_of(points, weights), options.generator(self.random_state)
        sample = sample_of(points, as_counts(weights), scale, self.clutter)
        self._clutter_cost = clutter_cost(scale) if self.clutter else np.inf
        rule = Rule(shares="learned" if self.clutter else "equal", variance_floor=scale.floor)
        rule = replace(rule, noise="fixed" if self.noise else "shared", threads=thread_count(self.threads))
        self.description_lengths_: dict[int, float] = {}
        self._cuts = ()
        if self.n_clusters is None and self.init is None:
            rule = self._counting_rule(rule)
            model, assignment, clusters, self._cuts, self.description_lengths_ = count_clusters(
                sample, rule, (self.noise or 1.0) ** 2, rng
            )
        else:
            model, assignment = self._k_means(sample, rule, rng)
            clusters = np.arange(len(model))
        self._clusters = np.r_[clusters, CLUTTER].astype(np.int32)
        if self.temperature is not None:
            model, self._cuts = self._united(sample, model, assignment), ()
            self._clusters = np.r_[np.arange(len(model)), CLUTTER].astype(np.int32)
        if self.temperature is not None or (self.method == "ao" and rule.method == "hci"):
            rule, model, assignment = self._soften(sample, model, rule, rng)
        self.model_, self.rule_ = model, rule
        self.cluster_centers_ = self._constants.restored(self._united(sample, model, assignment).shapes[0])
        self.n_clusters_ = self._n_features_out = len(self.cluster_centers_)
        self.temperature_ = 2 * float(np.average(model.variances, weights=model.masses + TINY))
        labels = self._labels(points, assignment)
        self.labels_ = labels if weighted is everyone else self._labels(self._constants.removed(everyone))
        self.inertia_ = self._inertia(weighted, weights, labels)
        warn_if_fewer("n_clusters", self.n_clusters, self.n_clusters_)
        return self

    def predict(self, X: Any) -> Indices:
        """Each point's cluster, or -1 for clutter."""
        return self._labels(self._constants.removed(options.new_points(self, X)))

    def predict_proba(self, X: Any) -> Floats:
        """Each point's membership of each cluster (eq. 15). What a row lacks of 1 is the clutter's."""
        memberships = self._memberships(points := self._constants.removed(options.new_points(self, X)))
        return cut_memberships(points, memberships @ np.eye(self.n_clusters_)[self._clusters[:-1]], self._cuts)

    def transform(self, X: Any) -> Floats:
        """Each point's distance to each centre."""
        return cdist(options.new_points(self, X), self.cluster_centers_)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of `X`."""
        points, weights = options.weighted(options.new_points(self, X), sample_weight)
        return -self._inertia(points, weights, self._labels(self._constants.removed(points)))

    def _labels(self, points: Floats, assignment: Assignment | None = None) -> Indices:
        return cut_labels(points, self._clusters.take((assignment or self._assign(points)).labels), self._cuts)

    def _united(self, sample: Sample, model: Model, assignment: Assignment) -> Model:
        """One round set for each cluster. A cut runs through sets, so its sides are taken from their points."""
        whole = united(model, self._clusters[:-1])
        if not self._cuts:
            return whole
        rows = np.r_[np.arange(len(whole)), np.zeros(len(self._cuts), int)]
        groups = Pairs.from_labels(self._labels(sample.points, assignment), len(rows))
        start = Model(whole.families, (whole.shapes[0][rows],), whole.variances[rows], whole.masses[rows])
        return refit(sample, start, groups, sample.weights.take(groups.points), Rule(noise="fixed"))

    def _check_options(self) -> None:
        options.whole("n_clusters", self.n_clusters, optional=True)
        options.one_of("method", self.method, "hci", "ao")
        options.one_of("criterion", self.criterion, "mdl", "eq32", "eq33")
        options.one_of("clutter", self.clutter, False, True)
        options.one_of("transfers", self.transfers, None, False, True)
        options.number("noise", self.noise, optional=True)
        if self.temperature != "anneal":
            options.number('temperature, unless it is "anneal",', self.temperature, optional=True)
        if self.criterion == "eq32" and self.noise is None and self.n_clusters is None:
            raise ValueError('criterion="eq32" needs noise: with a noise estimated, it always picks the largest count')
        if self.transfers and (self.clutter or (self.n_clusters is None and self.init is None)):
            raise ValueError("transfers=True is for plain k-means: give n_clusters, and no clutter")

    def _inertia(self, points: Floats, weights: Floats, labels: Indices) -> float:
        members = Pairs.from_labels(labels, self.n_clusters_)
        errors = Point().distances(points, self.cluster_centers_, members)
        return float(np.einsum("i,i", errors, weights.take(members.points)))

    def _counting_rule(self, rule: Rule) -> Rule:
        if self.criterion == "eq33":
            return replace(rule, method="ao", shares="learned")
        if self.criterion == "mdl":
            return replace(rule, noise="fixed" if self.noise else "own", shares="learned")
        return rule

    def _k_means(self, sample: Sample, rule: Rule, rng: np.random.Generator) -> tuple[Model, Assignment]:
        variance = (self.noise or sample.span) ** 2
        if self.init is None:
            model, assignment = k_means(sample, self.n_clusters or 1, variance, rule, rng)
        else:
            centres = options.for_kernels(check_array(self.init, input_name="init"))
            if centres.shape != (expected := (self.n_clusters or len(centres), self.n_features_in_)):
                raise ValueError(f"init must have one centre a row, in shape {expected}; got {centres.shape}")
            centres, variance = self._constants.removed(centres), (self.noise or sample.span / len(centres)) ** 2
            start = Model((Point(),), (centres,), np.full(len(centres), variance), np.ones(len(centres)), 1.0)
            model, assignment = learn(sample, start, rule, MAX_STEPS, 0.0)
        cheap = self.init is None and not self.clutter and sample.points.size * len(model) <= CHEAP_TRANSFERS
        if cheap if self.transfers is None else self.transfers:
            return with_transfers(sample, model, assignment, rule)
        return model, assignment

    def _soften(
        self, sample: Sample, model: Model, rule: Rule, rng: np.random.Generator
    ) -> tuple[Rule, Model, Assignment]:
        """AO from the hard solution or, where the user gave a start, from that."""
        rule = replace(rule, method="ao")
        if self.init is not None:
            model = replace(model, shapes=(self._constants.removed(options.for_kernels(self.init)),))
        if self.temperature is not None:
            rule = replace(rule, noise="shared", shares="learned" if self.clutter else "equal")
        if self.temperature == "anneal":
            return rule, *annealed(sample, model, rule, rng)
        if self.temperature is not None:
            rule = replace(rule, noise="fixed")
            model = replace(model, variances=np.full(len(model), float(self.temperature) / 2))
        return rule, *learn(sample, model, rule, MAX_STEPS)


def united(model: Model, clusters: Indices) -> Model:
    """One round set for each cluster."""
    groups = Pairs.from_labels(clusters, clusters.max() + 1)
    masses = model.masses[groups.points] + TINY
    centres = Point().propose(model.shapes[0], groups, masses)
    variances = groups.sums(masses * model.variances[groups.points]) / groups.sums(masses)
    return Model(model.families, (centres,), variances, groups.sums(masses), model.clutter_mass)
