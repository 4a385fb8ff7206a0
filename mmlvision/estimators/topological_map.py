"""A self-organising map: the sets are points on a lattice, and the regulariser ties neighbours (eq. 24-29)."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.estimators import options
from mmlvision.estimators.base import SetsEstimator
from mmlvision.estimators.blas import one_blas_thread
from mmlvision.estimators.kmeans import ranked
from mmlvision.estimators.sampling import REFINING, sample_of, scale_of, some_of
from mmlvision.learning.assignment import assign
from mmlvision.learning.engine import learn, refit
from mmlvision.learning.model import Method, Model, Rule, Sample
from mmlvision.sets.models.lattice import ElasticNodes, Lattice, Nodes, SmoothedNodes
from mmlvision.sets.models.manifold import spectra
from mmlvision.sets.models.point import Point, squared_distance
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import thread_count

MAX_NODES = 1_000_000
MAX_SIDE = 10_000  # nodes along one axis: the bell along it is a square matrix
WIDEST = 0.15  # share of the longest side: the neighbourhood's width at first, which unfolds the lattice
NARROWING = 0.86  # from one width to the next
ORDERING_POINTS = 30  # for each node: enough to order the map, before all the points refine it
LAST_STEPS = 6  # at the last width
SETTLED = 1e-4  # nats per point and dimension
FIRST_RATE = 0.5  # of Kohonen's rule
FIRST_WIDTH = 0.5  # share of the longest side: wider than a batch's, since the first points may show no axes
PATIENCE = 10  # points for each node, after which the rule's rate has halved
REACH = 4.0  # widths: a node farther from the winner would move by less than a thousandth as much


class TopologicalMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SetsEstimator):
    """A lattice of nodes that spreads over the data and keeps neighbours together.

    Parameters
    ----------
    shape : sequence of int
        The nodes along each axis of the lattice.
    closed : bool or sequence of bool
        Whether the ends of each axis meet: a ring, a cylinder or a torus.
    regulariser : {"smooth", "elastic"}
        "smooth" averages each point's error over its node's neighbourhood, like Kohonen's batch map. "elastic" is the
        paper's eq. 25.
    width : float
        The last standard deviation of the neighbourhood, in steps of the lattice.
    stiffness : float
        The last beta_r of the elastic regulariser.
    method : {"hci", "ao"}
        Hard assignment, or soft (eq. 27).
    temperature : float or None
        The beta of AO. None is twice the variance that the map leaves unexplained.
    threads : int or None
        None uses every core. The result is the same.
    random_state : int, Generator, RandomState or None
        None is a fixed seed.

    Attributes
    ----------
    nodes_ : ndarray of shape (*shape, n_features)
    labels_ : ndarray of shape (n_samples,)
        Each training point's nearest node, numbered in C order.
    """

    def __init__(
        self,
        shape: Sequence[int] = (10, 10),
        *,
        closed: bool | Sequence[bool] = False,
        regulariser: str = "smooth",
        width: float = 0.33,
        stiffness: float = 0.02,
        method: Method = "hci",
        temperature: float | None = None,
        threads: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.shape, self.closed, self.regulariser, self.width, self.stiffness = (
            shape,
            closed,
            regulariser,
            width,
            stiffness,
        )
        self.method, self.temperature, self.threads, self.random_state = method, temperature, threads, random_state

    @one_blas_thread
    def fit(self, X: Any, y: Any = None) -> "TopologicalMap":
        """Lays the lattice along the data's principal axes, and loosens it step by step."""
        self._lattice, points = self._checked_lattice(), options.training_points(self, X)
        scale, rng = scale_of(points, np.ones(len(points))), options.generator(self.random_state)
        sample = sample_of(points, np.ones(len(points)), scale)
        rule = Rule(noise="fixed", shares="equal", variance_floor=scale.floor, threads=thread_count(self.threads))
        part = some_of(sample, ORDERING_POINTS * math.prod(self._lattice.shape), rng)
        nodes = laid_out(part, self._lattice, rng)
        for width in self._widths():
            model = tied(nodes, SmoothedNodes(self._lattice, width), scale.span**2)
            nodes = refit(part, model, *assign(part, model, rule)[:2], rule).shapes[0][:, : scale.dimensions]
        self._keep(nodes, 1.0, rule)
        variance = max(np.mean(self._errors(part.points)) / scale.dimensions, scale.floor)
        variance = variance if self.temperature is None else self.temperature / 2
        elastic = self.regulariser == "elastic"
        family = ElasticNodes(self._lattice, self.stiffness) if elastic else SmoothedNodes(self._lattice, self.width)
        last = replace(rule, method="ao" if self.temperature else self.method)
        model = learn(part, tied(nodes, family, variance), last, LAST_STEPS, SETTLED * scale.dimensions)[0]
        for _ in range(0 if part is sample else REFINING if last.method == "hci" else 1):
            model = refit(sample, model, *assign(sample, model, last)[:2], last)
        self._keep(model.shapes[0][:, : scale.dimensions], variance, rule)
        self.labels_, self._seen = self._assign(points).labels, ORDERING_POINTS * PATIENCE * len(nodes)
        return self

    @one_blas_thread
    def partial_fit(self, X: Any, y: Any = None) -> "TopologicalMap":
        """Kohonen's rule (eq. 29) for each of the next points of a stream. Its rate and width shrink as they pass."""
        first = not hasattr(self, "nodes_")
        lattice, points = self._checked_lattice() if first else self._lattice, options.training_points(self, X, first)
        if first:
            self._lattice, self._seen, weights = lattice, 0, np.ones(len(points))
            nodes = laid_out(
                sample_of(points, weights, scale_of(points, weights)), lattice, options.generator(self.random_state)
            )
        else:
            nodes = self.model_.shapes[0].copy()
        slowing = 1 / (1 + (self._seen + np.arange(len(points))) / (PATIENCE * len(nodes)))
        widths = self.width + max(FIRST_WIDTH * max(lattice.shape) - self.width, 0) * slowing**2
        kohonen(points, nodes, lattice.places(), lattice.periods(), FIRST_RATE * slowing, widths)
        self._keep(nodes, 1.0, Rule(noise="fixed", shares="equal"))
        self.labels_, self._seen = self._assign(points).labels, self._seen + len(points)
        return self

    def predict(self, X: Any) -> Indices:
        """Each point's nearest node, numbered in C order."""
        return self._assign(options.new_points(self, X)).labels

    def transform(self, X: Any) -> Floats:
        """The place on the lattice of each point's nearest node."""
        labels = self.predict(X)
        return self._lattice.places()[labels].astype(np.float64)

    def quantization_error(self, X: Any) -> float:
        """The mean distance from a point to its nearest node."""
        return float(np.sqrt(self._errors(options.new_points(self, X))).mean())

    def topographic_error(self, X: Any) -> float:
        """The share of points whose two nearest nodes do not touch on the lattice, even at a corner."""
        points = options.new_points(self, X)
        ranking, places = ranked(self._sample(points), self.model_, self._rule()), self._lattice.places()
        return float(np.mean(self._lattice.steps(places[ranking.labels], places[ranking.rivals]).max(1) > 1))

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the quantisation error."""
        return -self.quantization_error(X)

    def u_matrix(self) -> Floats:
        """Each node's mean distance to its neighbours, in the lattice's shape. Ridges part the clusters."""
        check_is_fitted(self)
        (first, second), nodes = self._lattice.links(), self.model_.shapes[0]
        ends, lengths = np.r_[first, second], np.tile(np.linalg.norm(nodes[first] - nodes[second], axis=1), 2)
        links = np.maximum(np.bincount(ends, minlength=len(nodes)), 1)
        return (np.bincount(ends, lengths, len(nodes)) / links).reshape(self._lattice.shape)

    def plot_u_matrix(self, ax: Any = None) -> Any:
        """Draws the U-matrix on Matplotlib axes, and returns them. Past two axes, its slices stand side by side."""
        import matplotlib.pyplot as plt

        heights = np.atleast_2d(self.u_matrix())
        ax = ax or plt.subplots()[1]
        image = ax.imshow(np.moveaxis(heights, 1, -1).reshape(len(heights), -1), cmap="bone_r")
        ax.figure.colorbar(image, ax=ax, label="mean distance to the neighbours")
        return ax

    def _checked_lattice(self) -> Lattice:
        if np.ndim(self.shape) != 1 or not len(self.shape):
            raise ValueError(f"shape must list the nodes along each axis, such as (10, 10); got {self.shape!r}")
        for side in self.shape:
            options.whole("each side of shape", side)
        if math.prod(self.shape) > MAX_NODES or max(self.shape) > MAX_SIDE:
            raise ValueError(f"shape may have {MAX_NODES:,} nodes, and {MAX_SIDE:,} along an axis; got {self.shape!r}")
        closed = np.asarray(self.closed)
        if closed.dtype != bool or closed.shape not in ((), (len(self.shape),)):
            raise ValueError(f"closed must be True, False or one of them for each axis; got {self.closed!r}")
        options.one_of("regulariser", self.regulariser, "smooth", "elastic")
        options.one_of("method", self.method, "hci", "ao")
        options.number("width", self.width)
        options.number("stiffness", self.stiffness, 0)
        options.number("temperature", self.temperature, optional=True)
        return Lattice(tuple(map(int, self.shape)), tuple(np.broadcast_to(closed, len(self.shape)).tolist()))

    def _widths(self) -> Floats:
        widest = max(WIDEST * max(self._lattice.shape), self.width)
        return np.geomspace(widest, self.width, 2 + int(math.log(self.width / widest, NARROWING)))

    def _keep(self, nodes: Floats, variance: float, rule: Rule) -> None:
        nodes = np.ascontiguousarray(nodes)
        # Costs are compared in units of the nodes' own spread, or tiny data would drown in the constant terms.
        variance = float(nodes.var(0).mean()) or variance
        self.model_, self.rule_ = Model((Point(),), (nodes,), np.full(len(nodes), variance), np.ones(len(nodes))), rule
        self.nodes_, self._n_features_out = nodes.reshape(*self._lattice.shape, -1), len(self._lattice.shape)

    def _errors(self, points: Floats) -> Floats:
        return Point().distances(points, self.model_.shapes[0], self._assign(points).pairs)


def tied(nodes: Floats, family: Nodes, variance: float) -> Model:
    return Model((family,), (family.rows(nodes),), np.full(len(nodes), variance), np.ones(len(nodes)))


def laid_out(sample: Sample, lattice: Lattice, rng: np.random.Generator) -> Floats:
    """Nodes along the principal axes, the longest side first. A closed side is a circle in two of them."""
    turns = (lattice.places() + 0.5) / lattice.shape
    columns: list[Floats] = []
    for axis in np.argsort(lattice.shape, kind="stable")[::-1]:
        angles = 2 * np.pi * turns[:, axis]
        columns += [np.cos(angles), np.sin(angles)] if lattice.closed[axis] else [2 * turns[:, axis] - 1]
    count, d = sample.points.shape
    _, centres, variances, axes = spectra(sample.points, Pairs.every(count, 1), sample.weights, min(len(columns), d), 0)
    spokes = axes[0] * np.sqrt(variances[0, : len(axes[0]), None])
    # Sides beyond the data's dimensions have no axis of their own.
    spokes = np.r_[spokes, rng.normal(0, 0.1, (len(columns) - len(spokes), len(spokes))) @ spokes]
    return centres[0] + np.column_stack(columns) @ spokes


@kernel
def kohonen(points: Floats, nodes: Floats, places: Indices, periods: Floats, rates: Floats, widths: Floats) -> None:
    """Moves the nodes around each point's nearest towards it, in place. The paper's eq. 29 has the opposite sign."""
    for point in range(len(points)):
        winner, least = 0, np.inf
        for node in range(len(nodes)):
            error = squared_distance(points, point, nodes, node)
            if error < least:
                winner, least = node, error
        for node in range(len(nodes)):
            away = 0.0
            for axis in range(len(periods)):
                gap = abs(places[node, axis] - places[winner, axis])
                away += (min(gap, periods[axis] - gap) / widths[point]) ** 2
            if away < REACH**2:
                pull = rates[point] * math.exp(-away / 2)
                for axis in range(points.shape[1]):
                    nodes[node, axis] += pull * (points[point, axis] - nodes[node, axis])
