"""The estimators on what real tables hold: rounding, constant columns, mixed units, correlations and heavy tails."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn import datasets
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_info, threadpool_limits

import mmlvision as mv
from mmlvision.estimators import topological_map
from mmlvision.estimators.rounding import steps_of
from mmlvision.estimators.tails import saving
from mmlvision.sets import Ball, Box, Hyperplane, Line, Manifold, Point, Sphere

seeds = pytest.mark.parametrize("seed", range(3))
COUNTERS = [
    mv.Clustering(),
    mv.Clustering(criterion="eq33"),
    mv.Clustering(clutter=True),
    mv.LocalPCA(),
    mv.MultisetModel(),
    mv.MultisetModel(q=1),
    mv.MultisetModel(clutter=True),
    mv.MultisetModel([Point(), Line()]),
]


def blobs(seed, n=900, spread=1.0):
    rng, truth = np.random.default_rng(seed), np.arange(n) % 3
    return rng.normal((rng.uniform(0, 9, 2) + np.array([[0, 0], [12, 3], [2, 14]]))[truth], spread), truth


def most_rows(load, seed):
    table, classes = load(return_X_y=True)
    rows = np.random.default_rng(seed).permutation(len(table))[: len(table) * 9 // 10]
    return table[rows], classes[rows]


def test_steps_are_found_in_rounded_columns_alone():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 3, 500)
    imputed = np.where(rng.random(500) < 0.1, 0.37, values.round())
    columns = {0: values, 1: imputed, 0.1: values.round(1).astype("f4"), 7: 7 * values.round() + 0.5}
    table = np.c_[*columns.values(), 5.0 * (values > 0), np.ones(500), np.repeat(values[:50], 10)]
    np.testing.assert_allclose(steps_of(table, np.ones(500)), [*columns, 0, 0, 0], rtol=1e-3)


@pytest.mark.parametrize("estimator", COUNTERS, ids=repr)
@pytest.mark.parametrize("spread", [0.4, 0.7])
def test_rounding_makes_no_sets(estimator, spread):
    X, truth = blobs(0, 3000, spread)
    assert adjusted_rand_score(truth, clone(estimator).fit(X.round()).labels_) > 0.99


@seeds
@pytest.mark.parametrize(("d", "spread"), [(1, 1.5), (2, 0.35), (2, 0.7), (2, [0.7, 3]), (3, 1)])
def test_a_rounded_bell_is_one_cluster_in_any_unit(seed, d, spread):
    rng = np.random.default_rng(seed)
    X = rng.normal(rng.uniform(0, 9, d), spread, (4000, d)).round()
    distinct, counts = np.unique(X, axis=0, return_counts=True)
    fitted = [mv.Clustering().fit(X), mv.Clustering().fit(scale(X)), mv.Clustering().fit(distinct, None, counts)]
    assert [each.n_clusters_ for each in fitted] == [1, 1, 1]
    np.testing.assert_allclose(fitted[0].cluster_centers_[0], X.mean(0), atol=0.05)


def test_rounded_or_constant_outputs_make_no_experts():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, (1500, 1))
    y = 2 * abs(x[:, 0] - 1) + rng.normal(0, 0.5, 1500)
    assert [mv.MixtureOfExperts().fit(x, outputs).n_experts_ for outputs in (y.round(), np.c_[y, 0 * y])] == [2, 2]


@pytest.mark.parametrize(
    "estimator", [*COUNTERS, mv.Clustering(3, method="ao"), mv.Clustering(3, clutter=True)], ids=repr
)
def test_constant_columns_change_no_label(estimator):
    X = blobs(0)[0]
    wide = np.insert(X, [0, 1, 1], [7.1, 0, -3], axis=1)
    fitted = clone(estimator).fit(wide)
    assert adjusted_rand_score(clone(estimator).fit(X).labels_, fitted.labels_) == 1
    assert np.array_equal(fitted.predict(wide), fitted.labels_)
    if isinstance(fitted, mv.Clustering):
        assert (fitted.cluster_centers_[:, [0, 2, 3]] == [7.1, 0, -3]).all()


@pytest.mark.parametrize("family", [Point(), Line(), Manifold(), Sphere(), Ball(), Box()], ids=repr)
def test_a_set_is_reported_scored_and_sampled_with_its_constant_column(family):
    X = blobs(0)[0][::3]
    plain, wide = mv.MultisetModel(family, 1).fit(X), mv.MultisetModel(family, 1).fit(np.insert(X, 1, 7, axis=1))
    for key, value in {"center": 7, "low": 7, "high": 7, "axes": 0}.items():
        if key in plain.sets_[0]:
            np.testing.assert_allclose(wide.sets_[0][key], np.insert(plain.sets_[0][key], 1, value, axis=-1))
    assert (wide.sample(5)[0][:, 1] == 7).all()
    across = norm(7, np.sqrt(wide._scale.floor))
    for value in 7, 7.001:
        scores = wide.score_samples(np.insert(X, 1, value, axis=1))
        np.testing.assert_allclose(scores, plain.score_samples(X) + across.logpdf(value))


@seeds
@pytest.mark.parametrize("q", [1, 2])
def test_columns_that_repeat_others_in_another_unit_make_no_sets(seed, q):
    X, truth = blobs(seed)
    fitted = mv.MultisetModel(q=q).fit(wide := np.c_[X, 2.54 * X + 1])
    assert adjusted_rand_score(truth, fitted.labels_) == 1 and np.array_equal(fitted.predict(wide), fitted.labels_)


@seeds
def test_idle_inputs_hide_no_bends(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 5, (1800, 8))
    y = rng.normal(np.interp(X[:, 3], range(6), [0, 2] * 3), 0.1)
    fitted = mv.MixtureOfExperts().fit(X[:900], y[:900])
    assert fitted.n_experts_ == 5 and np.std(fitted.predict(X[900:]) - y[900:]) < 0.125


def test_a_constant_column_is_still_a_hyperplane():
    (found,) = mv.MultisetModel(Hyperplane(), 1).fit(np.insert(blobs(0)[0], 1, 7, axis=1)).sets_
    np.testing.assert_allclose(found["normal"], [0, 1, 0], atol=1e-9)


@seeds
@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_wine])
def test_standardised_tables_are_clustered_by_their_classes(load, seed):
    table, classes = most_rows(load, seed)
    assert adjusted_rand_score(classes, mv.Clustering().fit_predict(scale(table))) > 0.4


@pytest.mark.parametrize(("load", "least"), [(datasets.load_breast_cancer, 0.7), (datasets.load_digits, 0.5)])
@pytest.mark.parametrize("prepare", [np.asarray, scale])
def test_whole_tables_follow_their_classes_raw_or_standardised(load, least, prepare):
    table, classes = load(return_X_y=True)
    assert adjusted_rand_score(classes, mv.Clustering().fit_predict(prepare(table))) > least


def side_by_side(seed, n=600):
    """Two bells that lie apart in a direction in which they are thin."""
    rng, truth = np.random.default_rng(seed), np.arange(n) % 2
    return rng.normal(7 * np.outer(truth, np.eye(10)[0]), [1, 8, 8, 5, 5, 3, 3, 1, 1, 1]) + 1e6, truth


@seeds
def test_a_cut_parts_long_clusters_and_serves_every_method(seed):
    (X, truth), (new, new_truth) = side_by_side(seed), side_by_side(seed + 100)
    fitted = mv.Clustering().fit(X)
    assert adjusted_rand_score(np.r_[truth, new_truth], np.r_[fitted.labels_, fitted.predict(new)]) > 0.97
    chances = fitted.predict_proba(new)
    np.testing.assert_allclose(chances.sum(1), 1)
    assert np.array_equal(chances.argmax(1), fitted.predict(new))
    np.testing.assert_allclose(fitted.cluster_centers_, [X[fitted.labels_ == k].mean(0) for k in (0, 1)], rtol=1e-12)
    assert fitted.score(X) == pytest.approx(-((X - fitted.cluster_centers_[fitted.labels_]) ** 2).sum())
    assert mv.Clustering(temperature=20.0).fit(X).predict_proba(new).shape == (600, 2)


def helix(rng):
    turns = rng.uniform(0, 12, 1500)
    return rng.normal(np.c_[np.cos(turns), np.sin(turns), turns / 5], 0.08)


def flat_ring(rng):
    turns = rng.uniform(0, 2 * np.pi, 600)
    return rng.normal(np.c_[np.cos(turns), np.sin(turns), 0 * turns], [0.05, 0.05, 0.001])


ONE_CLUSTER = {
    "correlated": lambda rng: rng.normal(size=(500, 30)) @ rng.normal(size=(30, 30)),
    "heavy-tailed": lambda rng: rng.normal(size=(2000, 10)) / np.sqrt(rng.chisquare(3, (2000, 1)) / 3),
    "skewed": lambda rng: scale(np.exp(0.8 * rng.normal(size=(1000, 1)) + 0.5 * rng.normal(size=(1000, 6)))),
    "long": lambda rng: rng.normal(0, [30, 1], (2000, 2)),
    "long and sparse": lambda rng: rng.normal(0, [30, 1], (300, 2)),
    "filled with its mean": lambda rng: np.where(rng.random((1000, 4)) < 0.2, 0, rng.normal(size=(1000, 4))),
    "box": lambda rng: rng.random((4000, 3)) * [3, 1, 1],
    "with a column of two levels": lambda rng: np.c_[rng.normal(0, [9, 3, 3], (1000, 3)), rng.integers(0, 2, 1000)],
    "helix": helix,
    "flat ring": flat_ring,
}


@pytest.mark.parametrize("kind", ONE_CLUSTER)
def test_one_cluster_of_any_form_mostly_stays_whole(kind):
    counts = [mv.Clustering().fit(ONE_CLUSTER[kind](np.random.default_rng(seed))).n_clusters_ for seed in range(10)]
    assert counts.count(1) >= 8, counts


@seeds
def test_a_small_group_that_is_no_tail_keeps_its_cluster(seed):
    rng, turns = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 1000)
    bell, ring = rng.normal(size=(1000, 2)), rng.normal(30 * np.c_[np.cos(turns), np.sin(turns)])
    for host, group in (bell, [[500, 0]]), (bell, rng.normal([12, 0], 1, (8, 2))), (ring, rng.normal(size=(40, 2))):
        labels = mv.Clustering().fit_predict(np.r_[host, group])
        assert adjusted_rand_score(np.arange(len(labels)) < 1000, labels) == 1


@seeds
@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_breast_cancer, datasets.load_iris])
def test_the_classifier_keeps_up_with_linear_discriminants_on_raw_tables(load, seed):
    ours, peer = (
        cross_val_score(model, *most_rows(load, seed)).mean()
        for model in (mv.SubspaceClassifier(), LinearDiscriminantAnalysis())
    )
    assert ours >= peer - 0.04


def test_a_whitened_classifier_ignores_units_and_reports_its_coordinates():
    X, y = datasets.load_wine(return_X_y=True)
    X = np.c_[X, np.ones(len(X))]
    rescaled = X * 10.0 ** np.arange(-7, 7)
    fitted = mv.SubspaceClassifier(2, whiten=True).fit(X, y)
    scores = mv.SubspaceClassifier(2, whiten=True).fit(rescaled, y).decision_function(rescaled)
    np.testing.assert_allclose(fitted.decision_function(X), scores, rtol=1e-6)
    offsets = (X - fitted.means_[1]) @ fitted.metric_.T
    off = offsets - offsets @ fitted.components_[1].T @ fitted.components_[1]
    np.testing.assert_allclose(-scores[:, 1], (off**2).sum(1), rtol=1e-6)
    assert mv.SubspaceClassifier(2, whiten=False).fit(X, y).metric_ is None


def test_blas_has_one_thread_during_a_fit_and_its_own_afterwards(monkeypatch):
    def counts():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    def failing(*_):
        mv.Clustering(2).fit(blobs(0)[0])  # a fit that ends within another
        raise KeyError(counts())

    monkeypatch.setattr(topological_map, "laid_out", failing)
    with threadpool_limits(2, "blas"):
        before = counts()
        if not before:
            pytest.skip("this BLAS has no setting")
        with pytest.raises(KeyError, match=r"\{1\}"):
            mv.TopologicalMap().fit(blobs(0)[0])
        assert counts() == before


@given(st.integers(0, 10_000), st.sampled_from([1, 2, 5, 50, 400]), st.integers(1, 5), st.booleans())
@settings(max_examples=40, deadline=None, derandomize=True)
def test_any_odd_table_is_labelled_as_it_is_predicted(seed, n, d, clutter):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(2, (n, d)) @ rng.normal(size=(d, d)) + rng.integers(0, 3, (n, 1)) * rng.normal(0, 6, d)
    for column in X.T:
        column[:] = [column, column.round(), column > 0, 3, X[:, 0], column.clip(0)][rng.integers(6)]
    fitted = mv.Clustering(clutter=clutter).fit(X)
    assert np.array_equal(fitted.predict(X), fitted.labels_)
    assert fitted.labels_.max() < fitted.n_clusters_
    assert np.isfinite(fitted.cluster_centers_).all()


def test_a_tail_along_an_exact_line_is_weighed():
    for seed in range(20):  # rounding leaves the spread across it to either side of zero
        rng = np.random.default_rng(seed)
        line = rng.normal(size=(100, 1)) * (direction := rng.normal(size=3))
        assert np.isfinite(saving(np.outer([9, 10], direction), 2, line, 3))
