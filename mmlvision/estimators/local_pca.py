"""PCA, MCA and their local forms: the sets are linear manifolds (eq. 12, 16-19, 30 and 31)."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from mmlvision.arrays import Floats, Indices
from mmlvision.estimators import options
from mmlvision.estimators.base import SetsEstimator, warn_if_fewer
from mmlvision.estimators.blas import one_blas_thread
from mmlvision.estimators.lmser import Axes, Subspace, learned_from
from mmlvision.estimators.rounding import blurred, steps_of
from mmlvision.estimators.sampling import bits_by_count, refined, sample_of, scale_of, search_from_groups, some_of
from mmlvision.learning.model import Method, Model, Rule, Sample
from mmlvision.learning.search import Search
from mmlvision.sets.models.manifold import Manifold, spectra
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import thread_count

SEARCH_POINTS = 4000  # the subspaces are found on so many points, and then all of them refine them
SEARCH_AXES = 48  # and within so many of the data's principal axes, or twice the dimension asked for
STARTS = 5  # of the search, at most: where subspaces cross, few of its first groups lie in just one
WARM_UP = 10  # points for each axis and centre: until a stream has brought so many, they are kept and fitted whole
STREAM_BLOCK = 256  # points of a stream that are assigned at once


class LocalPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SetsEstimator):
    """Several shifted subspaces that share the data. One subspace is plain PCA.

    With both numbers given, a point goes to the subspace that reconstructs it best (eq. 16). Otherwise each subspace
    also has its own noise, share and extent, since description length needs them.

    Parameters
    ----------
    n_subspaces : int or None
        None lets description length choose.
    n_components : int or None
        The axes of each subspace. None lets description length choose, for each by itself.
    minor : bool
        Whether the components are the directions of least variance, across the subspace (MCA).
    method : {"hci", "ao"}
        Hard assignment, or soft.
    threads : int or None
        None uses every core. The result is the same.
    random_state : int, Generator, RandomState or None
        None is a fixed seed.

    Attributes
    ----------
    n_subspaces_ : int
    n_components_ : ndarray of shape (n_subspaces_,)
    means_ : ndarray of shape (n_subspaces_, n_features)
    components_ : list of ndarray
        Each subspace's unit axes as rows: the longest first or, with `minor`, the shortest.
    explained_variance_ : list of ndarray
        The variance along each of those.
    labels_ : ndarray of shape (n_samples,)
    description_lengths_ : dict
        Bits, for each number of subspaces tried. Empty where that was given.
    """

    def __init__(
        self,
        n_subspaces: int | None = None,
        n_components: int | None = None,
        *,
        minor: bool = False,
        method: Method = "hci",
        threads: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_subspaces, self.n_components, self.minor = n_subspaces, n_components, minor
        self.method, self.threads, self.random_state = method, threads, random_state

    @one_blas_thread
    def fit(self, X: Any, y: Any = None) -> "LocalPCA":
        """Finds the subspaces."""
        self._check_options()
        points = options.training_points(self, X)
        options.enough("n_subspaces", self.n_subspaces, points)
        self._fit(points, self.n_subspaces)
        self._waiting: Floats | None = None
        warn_if_fewer("n_subspaces", self.n_subspaces, self.n_subspaces_)
        return self

    @one_blas_thread
    def partial_fit(self, X: Any, y: Any = None) -> "LocalPCA":
        """Learns from the next points of a stream, by the LMSER rule. The first points are fitted whole, and settle
        any number that is None."""
        self._check_options()
        first = not hasattr(self, "model_")
        points = options.training_points(self, X, reset=first)
        if first or self._waiting is not None:
            points = points if first else np.r_[self._waiting, points]
            self._fit(points, self.n_subspaces and min(self.n_subspaces, len(points)))
            dimension = self._dimension(points.shape[1])
            needed = WARM_UP * (self.n_subspaces or 1) * ((points.shape[1] if dimension is None else dimension) + 1)
            self._waiting = points.copy() if len(points) < needed else None
            return self
        for block in np.split(points, range(STREAM_BLOCK, len(points), STREAM_BLOCK)):
            labels = self._assign(block).labels
            subspaces = enumerate(self._subspaces)
            self._keep([learned_from(old, block[labels == k]) if k in labels else old for k, old in subspaces])
        self.labels_ = self._assign(points).labels
        return self

    def predict(self, X: Any) -> Indices:
        """Each point's subspace."""
        return self._assign(options.new_points(self, X)).labels

    def predict_proba(self, X: Any) -> Floats:
        """Each point's membership of each subspace (eq. 18)."""
        return self._memberships(options.new_points(self, X))

    def encode(self, X: Any) -> tuple[Floats, Indices]:
        """Each point's coordinates along its subspace's components, padded with zeros, and that subspace."""
        points = options.new_points(self, X)
        labels, codes = self._labels(points), np.zeros((len(points), self._n_features_out))
        for own, mean, axes in self._members(labels):
            codes[own, : len(axes)] = (points[own] - mean) @ axes.T
        return codes, labels

    def transform(self, X: Any) -> Floats:
        """The coordinates that `encode` returns."""
        return self.encode(X)[0]

    def inverse_transform(self, X: Any, labels: Any = None) -> Floats:
        """Points from their coordinates. With several subspaces, `labels` says whose they are."""
        check_is_fitted(self)
        codes = check_array(X, ensure_min_features=0)
        labels = np.zeros(len(codes), int) if labels is None and self.n_subspaces_ == 1 else np.asarray(labels)
        if labels.shape != (len(codes),) or not np.isin(labels, np.arange(self.n_subspaces_)).all():
            raise ValueError(f"labels must name one of the {self.n_subspaces_} subspaces for each row, as encode does")
        if codes.shape[1] != self._n_features_out:
            raise ValueError(f"X must have {self._n_features_out} coordinates a row; got {codes.shape[1]}")
        points = np.empty((len(codes), self.n_features_in_))
        for own, mean, axes in self._members(labels):
            points[own] = mean + codes[own, : len(axes)] @ axes
        return points

    def reconstruct(self, X: Any) -> Floats:
        """The nearest point of each point's subspace."""
        points = options.new_points(self, X)
        nearest = np.empty_like(points)
        for own, mean, axes in self._members(self._labels(points)):
            along = (points[own] - mean) @ axes.T @ axes
            nearest[own] = points[own] - along if self.minor else mean + along
        return nearest

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean squared error of reconstruction."""
        return -float(((self.reconstruct(X) - options.new_points(self, X)) ** 2).sum(1).mean())

    def _labels(self, points: Floats) -> Indices:
        return self._assign(points).labels if self.n_subspaces_ > 1 else np.zeros(len(points), np.int32)

    def _members(self, labels: Indices) -> list[tuple[Any, Floats, Floats]]:
        rows = [labels == k for k in range(self.n_subspaces_)] if self.n_subspaces_ > 1 else [slice(None)]
        return list(zip(rows, self.means_, self.components_, strict=True))

    def _check_options(self) -> None:
        options.whole("n_subspaces", self.n_subspaces, optional=True)
        options.whole("n_components", self.n_components, optional=True)
        options.one_of("minor", self.minor, False, True)
        options.one_of("method", self.method, "hci", "ao")

    def _dimension(self, d: int) -> int | None:
        if self.n_components is None:
            return 1 if d == 1 and not self.minor else None
        options.at_most_features("n_components", self.n_components, d)
        return d - self.n_components if self.minor else self.n_components

    def _fit(self, points: Floats, count: int | None) -> None:
        weights, dimension = np.ones(len(points)), self._dimension(points.shape[1])
        scale, rng = scale_of(points, weights), options.generator(self.random_state)
        plain = count is not None and dimension is not None and dimension < scale.dimensions
        family, sample = Manifold(dimension, bounded=not plain), sample_of(points, weights, scale)
        rule = Rule("hci", 1.0, "shared" if plain else "own", "equal" if plain else "learned", scale.floor)
        rule = replace(rule, threads=thread_count(self.threads))
        self.rule_, self.description_lengths_ = replace(rule, method=self.method), {}
        pairs, family = Pairs.every(len(points), 1), family.prepared(scale)
        if count != 1:
            part = some_of(sample, max(SEARCH_POINTS, WARM_UP * (count or 1) * family.least_points()), rng)
            part = part if plain else blurred(part, steps_of(part.points, part.weights), rng)
            narrow = narrowed(part, family)
            search = Search(narrow, [family.prepared(scale_of(*narrow[:2]))], rule, count, priced=not plain)
            groups = search.members(search_from_groups(search, rng, STARTS).best())
            model = replace(search, sample=part, families=[family]).proposed(groups)
            pairs, weights, *_ = refined(sample, part, model, self.rule_)[1]
            self.description_lengths_ = {} if count else bits_by_count(search.tried)
        self._start(points, family, pairs, weights)
        self.labels_ = self._labels(points)

    def _start(self, points: Floats, family: Manifold, pairs: Pairs, weights: Floats) -> None:
        """The last refit, which keeps the minor axes too."""
        d, (pairs, places) = points.shape[1], pairs.of_shapes(np.flatnonzero(pairs.sums(weights) > 0))
        room = d if self.minor else family.room
        masses, centres, variances, axes = spectra(
            points, pairs, weights[places], room, d if self.minor else family.dimension or 0
        )
        chosen = family.dimensions_for(variances, masses, pairs.sizes)
        # A code needs a coordinate, even where a mere point describes the data best.
        chosen = chosen if self.minor else np.maximum(chosen, 1)
        noises = np.array([own[r:].mean() if r < d else 0.0 for own, r in zip(variances, chosen, strict=True)])
        noises = np.full(len(noises), np.average(noises, weights=masses)) if self.rule_.noise == "shared" else noises
        self.model_ = Model((family,), (), np.maximum(noises, family.scale.floor), masses)
        parts = zip(masses, centres, variances, axes, chosen, strict=True)
        self._keep(
            [
                Subspace(m, c, Axes(a[:r].copy(), v[:r]), Axes(a[r:], v[r:]) if self.minor else None)
                for m, c, v, a, r in parts
            ]
        )

    def _keep(self, subspaces: list[Subspace]) -> None:
        family: Any = self.model_.families[0]
        self._subspaces, self.n_subspaces_ = subspaces, len(subspaces)
        shapes = np.array(
            [family.row(own.centre, own.principal.variances, own.principal.directions) for own in subspaces]
        )
        self.model_ = replace(self.model_, shapes=(shapes,), masses=np.array([own.mass for own in subspaces]))
        shown = [Axes(*(part[::-1] for part in own.minor)) if own.minor else own.principal for own in subspaces]
        self.means_, self.components_ = np.array([own.centre for own in subspaces]), [axes.directions for axes in shown]
        unbiased = self.model_.masses / np.maximum(self.model_.masses - 1, 1)
        self.explained_variance_ = [axes.variances * factor for axes, factor in zip(shown, unbiased, strict=True)]
        self.n_components_ = np.array([len(axes) for axes in self.components_])
        self._n_features_out = int(self.n_components_.max())


def narrowed(sample: Sample, family: Manifold) -> Sample:
    """The sample within its first principal axes, where it has many more than a subspace can use."""
    count, d = sample.points.shape
    if (room := max(SEARCH_AXES, 2 * (family.dimension or 0))) >= min(count, d):
        return sample
    _, centres, _, axes = spectra(sample.points, Pairs.every(count, 1), sample.weights, room, room)
    return sample._replace(points=(sample.points - centres[0]) @ axes[0].T)
