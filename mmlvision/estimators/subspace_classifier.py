"""Subspace pattern recognition: each class is one or more linear manifolds, and the nearest wins (section 4.1)."""

import math
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from mmlvision.arrays import Floats, Indices
from mmlvision.estimators import options
from mmlvision.estimators.base import Estimator
from mmlvision.estimators.blas import one_blas_thread
from mmlvision.estimators.kmeans import k_means
from mmlvision.estimators.sampling import sample_of, scale_of
from mmlvision.learning.engine import learn
from mmlvision.learning.model import Rule
from mmlvision.learning.search import Search
from mmlvision.sets.models.learnable import Scale
from mmlvision.sets.models.manifold import Manifold, spectra
from mmlvision.sets.models.point import Point
from mmlvision.sets.pairs import Pairs

FOLDS = 5
JUDGES = 2000  # points of a fold on which the dimensions are compared
ROUNDING = 1e-12  # share of a group's largest variance: an axis with less is an accident of rounding
SHRINKAGE = 0.1  # share by which correlations are drawn towards none, so that few points whiten many columns
TIGHTEST = 1e-6  # share of a column's variance: the least within the classes
MOST_WHITENED = 1000  # columns: whitening more takes seconds, and is tried only when asked for


class Trial(NamedTuple):
    """One way to measure distances, and how well it classifies."""

    metric: Floats | None
    points: Floats  # in its coordinates
    groups: Pairs
    scores: Floats  # the cross-validated accuracy at each dimension from 0 up


class SubspaceClassifier(ClassifierMixin, Estimator):
    """Gives each point the class whose subspace reconstructs it best.

    Parameters
    ----------
    n_components : int or None
        The axes of each subspace. None chooses them by five-fold cross-validation.
    n_subspaces : int
        For each class.
    dual : bool
        Whether a class is given by its minor components: the directions in which its points do not vary.
        `n_components` then counts those.
    whiten : bool or None
        Whether distances are measured against the spread within the classes, which makes the columns' units
        irrelevant. None does so if cross-validation finds it clearly better.
    random_state : int, Generator, RandomState or None
        None is a fixed seed.

    Attributes
    ----------
    classes_ : ndarray
    n_components_ : int
    metric_ : ndarray of shape (n_features, n_features) or None
        If the data was whitened, the T of eq. 2: axes and distances are in the coordinates ``X @ metric_.T``.
    components_ : list of ndarray
        Each subspace's unit axes as rows: the longest first or, with `dual`, the shortest.
    means_ : ndarray
        Each subspace's centre, in the data's own units.
    subspace_classes_ : ndarray
        Each subspace's class.
    validation_scores_ : dict
        The cross-validated accuracy at each `n_components` tried.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_subspaces: int = 1,
        dual: bool = False,
        whiten: bool | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components, self.n_subspaces, self.dual = n_components, n_subspaces, dual
        self.whiten, self.random_state = whiten, random_state

    @one_blas_thread
    def fit(self, X: Any, y: Any) -> "SubspaceClassifier":
        """Fits each class's subspaces."""
        options.whole("n_components", self.n_components, 0, optional=True)
        options.whole("n_subspaces", self.n_subspaces)
        options.one_of("dual", self.dual, False, True)
        options.one_of("whiten", self.whiten, None, False, True)
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        points, (self.classes_, classes) = options.in_range(X), np.unique(y, return_inverse=True)
        d, dimension = points.shape[1], self._given_dimension(points.shape[1])
        self.metric_, measured, groups, scores = self._best_trial(points, classes, dimension)
        self.validation_scores_ = {}
        if dimension is None:
            dimension = int(np.quantile(np.flatnonzero(scores == scores.max()), 0.5, method="lower"))
            self.validation_scores_ = {d - r if self.dual else r: float(score) for r, score in enumerate(scores)}
        self.n_components_, scale = d - dimension if self.dual else dimension, scale_of(measured, np.ones(len(points)))
        if self.n_subspaces > 1:
            groups = settled(measured, classes, groups, Manifold(dimension, bounded=False).prepared(scale))
        self._keep(measured, classes, groups, dimension, scale)
        self.means_ = Point().propose(points, groups, np.ones(len(points)))
        return self

    def decision_function(self, X: Any) -> Floats:
        """Minus each point's squared distance to each class. With two classes, the second's less the first's."""
        scores = -self._errors(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Any:
        """The class of each point's nearest subspace."""
        nearest = self._errors(X).argmin(1)
        return self.classes_[nearest]

    def _errors(self, X: Any) -> Floats:
        points, count = options.new_points(self, X), len(self._shapes)
        table = self._family.cost_table(through(self.metric_, points), self._shapes, np.zeros(count), np.ones(count))
        return np.minimum.reduceat(table, self._firsts).T

    def _given_dimension(self, d: int) -> int | None:
        if self.n_components is None:
            return None
        options.at_most_features("n_components", self.n_components, d)
        if (dimension := d - self.n_components if self.dual else self.n_components) == d:
            raise ValueError(f"n_components={self.n_components} makes every subspace the whole of n_features={d}")
        return dimension

    def _best_trial(self, points: Floats, classes: Indices, dimension: int | None) -> Trial:
        """The data as it is, unless whitening is asked for or wins by more than a standard error."""
        seed = options.generator(self.random_state).integers(2**31)
        open_choice = self.whiten is None and points.shape[1] <= MOST_WHITENED

        def tried(whiten: bool) -> Trial:
            rng, metric = np.random.default_rng(seed), whitening(points, classes) if whiten else None
            scale = scale_of(measured := through(metric, points), np.ones(len(points)))
            groups = self._compact_groups(measured, classes, scale, rng)
            if dimension is not None and not open_choice:
                return Trial(metric, measured, groups, np.empty(0))
            most = Manifold(dimension).prepared(scale).room
            return Trial(metric, measured, groups, accuracies(points, classes, groups, most, whiten, rng))

        def accuracy(trial: Trial) -> float:
            return float(trial.scores.max() if dimension is None else trial.scores[-1])

        first = tried(bool(self.whiten))
        if not open_choice or accuracy(first) == 1:
            return first
        right = accuracy(whitened := tried(True))
        error = math.sqrt(right * (1 - right) / min(len(points), FOLDS * JUDGES))
        return whitened if right - error > accuracy(first) else first

    def _compact_groups(self, points: Floats, classes: Indices, scale: Scale, rng: np.random.Generator) -> Pairs:
        """The points of each subspace to be, class after class."""
        if self.n_subspaces == 1:
            return Pairs.from_labels(classes, len(self.classes_))
        parts, rule = [], Rule(noise="shared", shares="equal", variance_floor=scale.floor)
        for own in (np.flatnonzero(classes == label) for label in range(len(self.classes_))):
            sample = sample_of(points[own], np.ones(len(own)), scale)
            parts.append(among(own, k_means(sample, min(self.n_subspaces, len(own)), 1.0, rule, rng)[1].pairs))
        return Pairs.joined(parts)

    def _keep(self, points: Floats, classes: Indices, groups: Pairs, dimension: int, scale: Scale) -> None:
        d = points.shape[1]
        self._family, room = Manifold(dimension, bounded=False).prepared(scale), d if self.dual else dimension
        _, centres, variances, axes = spectra(points, groups, np.ones(len(points)), room, d * self.dual)
        ranks = np.minimum(ranks_of(variances), dimension)
        self._shapes = self._family.rows(ranks, centres, variances, axes)
        self.components_ = [own[r:][::-1] if self.dual else own[:r] for own, r in zip(axes, ranks, strict=True)]
        owners = classes[groups.points[groups.starts[:-1]]]
        self.subspace_classes_, self._firsts = self.classes_[owners], np.unique(owners, return_index=True)[1]


def whitening(points: Floats, classes: Indices) -> Floats:
    """The matrix that makes the spread within the classes nearly round. It ignores a constant column."""
    groups = Pairs.from_labels(classes := np.unique(classes, return_inverse=True)[1], classes.max() + 1)
    residuals = points - Point().propose(points, groups, np.ones(len(points)))[classes]
    within = residuals.T @ residuals / len(points)
    deviations = np.sqrt(within.diagonal() + TIGHTEST * points.var(0))
    weights = np.divide(1, deviations, out=np.zeros(len(within)), where=np.ptp(points, axis=0) > 0)
    variances, axes = np.linalg.eigh(weights[:, None] * within * weights)
    return axes / np.sqrt((1 - SHRINKAGE) * variances + SHRINKAGE) @ axes.T * weights


def through(metric: Floats | None, points: Floats) -> Floats:
    return points if metric is None else points @ metric.T


def among(rows: Indices, groups: Pairs) -> Pairs:
    """Groups of some rows as groups of all the points, without the empty ones."""
    return Pairs(np.unique(groups.starts), rows[groups.points].astype(np.int32))


def ranks_of(variances: Floats) -> Indices:
    return (variances > ROUNDING * variances[:, :1]).sum(1)


def settled(points: Floats, classes: Indices, groups: Pairs, family: Manifold) -> Pairs:
    """The groups after HCI among each class's subspaces."""
    parts, rule = [], Rule(noise="shared", shares="equal", variance_floor=family.scale.floor)
    labels = np.empty(len(points), np.int32)
    labels[groups.points] = groups.shapes
    for own in (np.flatnonzero(classes == label) for label in range(classes.max() + 1)):
        sample = sample_of(points[own], np.ones(len(own)), family.scale)
        start = Search(sample, [family], rule).proposed(Pairs.from_labels(labels[own], len(groups.sizes)))
        parts.append(among(own, learn(sample, start, rule)[1].pairs))
    return Pairs.joined(parts)


def accuracies(
    given: Floats, classes: Indices, groups: Pairs, most: int, whiten: bool, rng: np.random.Generator
) -> Floats:
    """The cross-validated accuracy at each dimension from 0 up. One decomposition a fold serves them all."""
    most, owners = min(most, groups.sizes.max() - 1), classes[groups.points[groups.starts[:-1]]]
    folds = np.empty(len(given), int)
    folds[groups.points[np.lexsort((rng.random(len(given)), groups.shapes))]] = np.arange(len(given)) % FOLDS
    right, asked = np.zeros(most + 1), 0
    for fold in range(FOLDS):
        taught, judges = (
            groups.where(folds[groups.points] != fold),
            rng.permutation(np.flatnonzero(folds == fold))[:JUDGES],
        )
        points = through(
            whitening(given[taught.points], classes[taught.points]) if whiten and len(taught.points) else None, given
        )
        masses, centres, variances, axes = spectra(points, taught, np.ones(len(taught.points)), most, 0)
        least, winners = np.full((len(judges), most + 1), np.inf), np.full((len(judges), most + 1), -1)
        for group, rank in enumerate(ranks_of(variances)):
            if masses[group] > 0:
                offsets = points[judges] - centres[group]
                along = (offsets @ axes[group].T) ** 2 * (np.arange(most) < rank)
                errors = np.cumsum(np.c_[np.einsum("ij,ij->i", offsets, offsets), -along], axis=1)
                winners[errors < least], least = owners[group], np.minimum(errors, least)
        right, asked = right + (winners == classes[judges, None]).sum(0), asked + len(judges)
    return right / asked
