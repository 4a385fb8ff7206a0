"""The general form: mixed families, the paper's options, combined sets, densities, and the descent of every family."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from sklearn.datasets import make_blobs
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from mmlvision import MixtureOfExperts, MultisetModel, sets
from mmlvision.estimators.sampling import sample_of, scale_of
from mmlvision.estimators.topological_map import tied
from mmlvision.learning.assignment import assign
from mmlvision.learning.engine import refit
from mmlvision.learning.model import Rule, total_cost
from mmlvision.learning.partition import cells
from mmlvision.learning.search import Search
from mmlvision.sets import Ball, Box, Complement, Ellipse, Intersection, Line, Point, Polynomial, Sphere, Union
from mmlvision.sets.models.lattice import ElasticNodes, Lattice, SmoothedNodes

SQUARE = np.random.default_rng(0).uniform(0, 10, (2000, 2))
GRID, CELL = np.mgrid[-3:13:0.07, -3:13:0.07].reshape(2, -1).T, 0.07**2


class Level(sets.SimpleFamily):
    """Horizontal lines, as a user would write them."""

    def errors(self, points, shape):
        return (points[:, 1] - shape[0]) ** 2

    def fit(self, points, weights, shape):
        return [np.average(points[:, 1], weights=weights)]


def ring(centre, axes, n=200):
    rng = np.random.default_rng(int(np.sum(centre)))
    turns = rng.uniform(0, 2 * np.pi, n)
    return rng.normal(centre + np.c_[np.cos(turns), np.sin(turns)] * axes, 0.05)


def segment(start, end, n=200):
    rng = np.random.default_rng(int(np.sum(start)))
    return rng.normal(start + rng.random((n, 1)) * np.subtract(end, start), 0.05)


def within(centre, radius):
    return np.linalg.norm(SQUARE - centre, axis=1) < radius


def kinds(fitted):
    return [type(own["family"]) for own in fitted.sets_]


@pytest.mark.parametrize("options", [{}, {"n_sets": [1, 2, 2], "method": "ao"}, {"clutter": True}])
def test_mixes_families_in_one_fit(options):
    blob = np.random.default_rng(0).normal([9, 0], 0.2, (200, 2))
    X = np.r_[blob, segment([0, 9], [10, 1]), segment([0, 5], [6, 10]), ring([3, 3], 2), ring([7, 6], 2.5)]
    fitted = MultisetModel([Point(), Line(), Sphere()], **options).fit(np.r_[X, SQUARE[: 150 * ("clutter" in options)]])
    assert kinds(fitted) == [Point, Line, Line, Sphere, Sphere]
    assert adjusted_rand_score(np.arange(1000) // 200, fitted.labels_[:1000]) > 0.9
    np.testing.assert_allclose(sorted(own["radius"] for own in fitted.sets_[3:]), [2, 2.5], atol=0.02)


def test_finds_an_ellipse_beside_a_users_own_family():
    X = np.r_[ring([5, 5], [1.5, 4]), segment([0, 3], [10, 3]), segment([1, 7], [10, 7])]
    ellipse, *levels = MultisetModel([Ellipse(), Level()]).fit(X).sets_
    np.testing.assert_allclose([*ellipse["semi_axes"], ellipse["angle"]], [4, 1.5, np.pi / 2], atol=0.03)
    np.testing.assert_allclose(sorted(level["parameters"][0] for level in levels), [3, 7], atol=0.02)


def test_tells_a_ball_from_a_box():
    X = SQUARE[within([3, 3], 2) | ((SQUARE > 6) & (SQUARE < [9.5, 8])).all(1)]
    ball, box = MultisetModel([Ball(), Box()]).fit(X).sets_
    np.testing.assert_allclose([*ball["center"], ball["radius"]], [3, 3, 2], atol=0.08)
    np.testing.assert_allclose([box["low"], box["high"]], [[6, 6], [9.5, 8]], atol=0.1)


def test_an_intersection_with_a_complement_finds_the_hole():
    X = SQUARE[within([5, 5], 4) & ~within([6, 5], 2)]
    outer, inner = MultisetModel(Intersection(Ball(), Complement(Ball())), 1).fit(X).sets_[0]["parts"]
    circles = [[*ball["center"], ball["radius"]] for ball in (outer, inner["parts"][0])]
    np.testing.assert_allclose(circles, [[5, 5, 4], [6, 5, 2]], atol=0.15)


def test_a_union_of_lines_is_one_cross():
    X = np.r_[segment([0, 8], [10, 3]), segment([1, 0], [6, 10])]
    parts = MultisetModel(Union(Line(), Line()), 1).fit(X).sets_[0]["parts"]
    np.testing.assert_allclose(sorted(part["axes"][0, 1] / part["axes"][0, 0] for part in parts), [-0.5, 2], rtol=0.02)


def test_a_combined_distance_is_exact_for_a_union_and_a_lower_bound_for_an_intersection():
    scale, discs, point = scale_of(SQUARE, np.ones(2000)), np.array([2, 5, 5, 8, 5, 5.0]), np.array([[5, 11.0]])
    union, lens = (kind(Ball(), Ball()).prepared(scale) for kind in (Union, Intersection))
    assert union.signed_distances(point, discs) == pytest.approx(np.hypot(3, 6) - 5)
    assert 0 < lens.signed_distances(point, discs)[0] < 2  # the lens ends at (5, 9)


@pytest.mark.parametrize("q", [1, 1.5, 4])
def test_the_exponent_applies_to_each_coordinate_of_a_point(q):
    X = np.random.default_rng(0).exponential(size=(201, 2))
    best = [minimize_scalar(lambda a, x=x: (abs(x - a) ** q).sum()).x for x in X.T]
    np.testing.assert_allclose(MultisetModel(n_sets=1, q=q).fit(X).sets_[0]["center"], best, atol=5e-3)


def test_a_low_exponent_keeps_outliers_from_bending_a_circle():
    X = np.r_[ring([3, 3], 2), SQUARE[:20] / 10 + 6]
    radii = [MultisetModel(Sphere(), 1, q=q).fit(X).sets_[0]["radius"] for q in (1, 2)]
    assert abs(radii[0] - 2) < 0.03 < 0.2 < abs(radii[1] - 2)


def test_the_regression_constraint_measures_along_the_outputs():
    X = np.random.default_rng(0).normal(size=(300, 2)) @ [[1, 1], [0, 1]]
    free, least_squares, median = (
        MultisetModel(Line(), 1, **options).fit(X).sets_[0] for options in ({}, {"inputs": 1}, {"inputs": 1, "q": 1})
    )
    np.testing.assert_allclose(abs(free["axes"][0] @ np.linalg.eigh(np.cov(X.T))[1][:, 1]), 1)
    np.testing.assert_allclose([least_squares["coefficients"][0, 0], *least_squares["intercept"]], np.polyfit(*X.T, 1))
    assert median["coefficients"][0, 0] == pytest.approx(
        QuantileRegressor(alpha=0).fit(X[:, :1], X[:, 1]).coef_[0], abs=0.01
    )


def test_the_metric_makes_long_clusters_round():
    X, y = make_blobs(400, centers=[[0, 0], [0, 12]], random_state=0)
    fitted = MultisetModel(metric=np.diag([0.02, 1])).fit(X * [50, 1])
    assert adjusted_rand_score(y, fitted.labels_) == 1
    np.testing.assert_allclose(fitted.score_samples(X * [50, 1]), MultisetModel().fit(X).score_samples(X) - np.log(50))
    assert fitted.sample(2000)[0][:, 0].std() == pytest.approx(50, rel=0.1)


@pytest.mark.parametrize("regulariser", ["ridge", lambda centre: centre @ centre])
@pytest.mark.parametrize(("strength", "shrinkage"), [(0.5, 1 / 1.5), (30 / 2000, 2000 / 2030)])
def test_ridge_shrinks_a_centre(regulariser, strength, shrinkage):
    """Paid by each point it gives 1 / (1 + beta); spread over them, the N / (N + beta) of section 4.2."""
    fitted = MultisetModel(n_sets=1, regulariser=regulariser, strength=strength).fit(SQUARE)
    np.testing.assert_allclose(fitted.sets_[0]["center"], SQUARE.mean(0) * shrinkage, rtol=1e-4)


def test_soft_points_are_a_spherical_gaussian_mixture():
    X = make_blobs([200, 400, 300], centers=[[0, 0], [5, 0], [0, 6]], cluster_std=[0.7, 1.2, 1], random_state=0)[0]
    theirs = GaussianMixture(3, covariance_type="spherical", tol=1e-9, random_state=0).fit(X)
    np.testing.assert_allclose(MultisetModel(method="ao").fit(X).score_samples(X), theirs.score_samples(X), atol=0.02)


@pytest.mark.parametrize(
    ("family", "X", "options"),
    [
        (Point(), SQUARE / 3 + 3, {"n_sets": 2, "shares": "equal", "q": 1}),
        (Point(), SQUARE / 3 + 3, {"regulariser": "ridge", "strength": 0.1}),
        (Line(), segment([3, 3], [7, 6]), {"q": 1.5}),
        (Sphere(), np.r_[ring([5, 5], 2), SQUARE[:50]], {"clutter": True}),
        (Ellipse(), ring([5, 5], [3, 2]), {}),
        (Polynomial(1, 2), segment([3, 3], [7, 6]), {}),
        (Ball(), SQUARE[within([5, 5], 3)], {"q": 1}),
        (Box(), SQUARE[:500] / 2, {}),
        (Complement(Ball()), SQUARE[~within([5, 5], 3)], {}),
    ],
    ids=lambda value: repr(value) if isinstance(value, sets.Family) else "",
)
def test_a_density_adds_up_to_one_and_its_samples_follow_it(family, X, options):
    fitted = MultisetModel(family, **{"n_sets": 1} | options).fit(X)
    logs = fitted.score_samples(GRID)
    masses, drawn = np.exp(logs) * CELL, fitted.sample(1500)[0]
    assert masses.sum() == pytest.approx(1, abs=0.025)
    assert fitted.score(drawn) == pytest.approx(masses @ logs / masses.sum(), abs=0.12)
    np.testing.assert_allclose(drawn.std(0), np.sqrt(np.diag(np.cov(GRID.T, aweights=masses))), rtol=0.1)


def costs_of_steps(sample, model, rule, steps=5):
    costs = []
    for _ in range(steps):
        assignment = assign(sample, model, rule)
        costs.append(total_cost(sample, assignment))
        model = refit(sample, model, assignment.pairs, assignment.weights, rule)
    return np.array(costs)


def random_sample(seed, clutter=False):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(60, 120), 2)) ** 3 % 3 * 10.0 ** rng.integers(-2, 3)
    scale = scale_of(X, weights := rng.uniform(0.5, 2, len(X)))
    return sample_of(X, weights, scale, clutter), scale, rng


FAMILIES = [
    *(Point(), Line(), Line(bounded=False), sets.Hyperplane(), sets.Manifold(), Sphere(), Ellipse(), Ball(), Box()),
    *(Polynomial(1, 2, penalty=0.1), sets.Network(1, (2,), steps=5), Level()),
    *(Union(Line(), Ball()), Intersection(Box(), Complement(Ball()))),
]


@pytest.mark.parametrize("method", ["hci", "ao"])
@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_no_step_raises_the_cost(family, method):
    variants = [{}, {"q": 1.3}, {"q": 3, "regulariser": "ridge", "strength": 0.01}]
    for seed, (options, noise) in enumerate(zip(variants, ["own", "fixed", "shared"], strict=True)):
        sample, scale, rng = random_sample(seed + 3 * FAMILIES.index(family), clutter=seed == 0)
        estimator = MultisetModel(**options)
        ready = estimator._modified(estimator._constrained(family, scale))
        rule = Rule(method, noise=noise, variance_floor=scale.floor ** (estimator.q / 2), guarded=True)
        start = Search(sample, [ready], rule, variance=(scale.span / 5) ** estimator.q)
        costs = costs_of_steps(sample, start.proposed(cells(*sample[:2], 3, rng)), rule, 4)
        assert np.diff(costs).max() < 1e-7
        assert np.isfinite(costs).all()


@pytest.mark.parametrize("method", ["hci", "ao"])
@pytest.mark.parametrize("kind", [ElasticNodes, SmoothedNodes])
def test_no_step_raises_the_cost_of_a_map(kind, method):
    sample, scale, rng = random_sample(0)
    model = tied(rng.permutation(sample.points)[:12], kind(Lattice((3, 4), (True, False)), 0.5), scale.span**2 / 50)
    assert np.diff(costs_of_steps(sample, model, Rule(method, noise="fixed", shares="equal"))).max() < 0


@pytest.mark.parametrize("method", ["hci", "ao"])
def test_no_step_raises_the_cost_of_gated_experts(method):
    sample = random_sample(0)[0]
    fitted = MixtureOfExperts(3, method=method).fit(sample.points[:, :1], sample.points[:, 1])
    shaken = replace(fitted.model_, shapes=(fitted.model_.shapes[0] * 0.3,))
    assert np.diff(costs_of_steps(sample, shaken, fitted.rule_)).max() < 1e-7


class Height(sets.SimpleFamily):
    """Horizontal lines as wide as the data, which pay for all of that width however few points they hold."""

    def errors(self, points, shape):
        return (points[:, 1] - shape[0]) ** 2

    def fit(self, points, weights, shape):
        return [np.average(points[:, 1], weights=weights)]

    def log_extents(self, shapes):
        return np.log(self.scale.high[0] - self.scale.low[0])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("count", [None, 3])
def test_two_sets_that_run_side_by_side_are_parted(seed, count):
    rng = np.random.default_rng(seed)
    lines = np.c_[rng.uniform(-8, 8, 400), rng.normal(np.repeat([0, 0.4], 200), 0.05)]
    model = MultisetModel([Height(), Point()], count).fit(np.r_[lines, rng.normal([0, 3], 0.3, (200, 2))])
    assert adjusted_rand_score(np.arange(600) // 200, model.labels_) > 0.98
