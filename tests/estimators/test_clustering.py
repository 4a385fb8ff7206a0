"""Clustering against scikit-learn, closed forms and generated truth."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax, xlogy
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from mmlvision import Clustering

FOUR = make_blobs(800, centers=[[0, 0], [10, 0], [0, 10], [10, 10]], random_state=0)[0]
COUNTS = [1, 2, 4, 8, 16, 64]


@pytest.mark.parametrize("d", [1, 2, 5, 131])
def test_hci_is_k_means_from_the_same_start(d):
    X = np.random.default_rng(d).random((700, d))
    ours, theirs = Clustering(6, init=X[:6]).fit(X), KMeans(6, init=X[:6], tol=0).fit(X)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


def test_transfers_go_on_where_batch_steps_stop():
    X, start = np.array([[0.0], [2.0], [3.5]]), [[1.0], [3.5]]
    assert Clustering(2, init=start).fit(X).inertia_ == pytest.approx(2)
    assert Clustering(2, init=start, transfers=True).fit(X).inertia_ == pytest.approx(1.125)


def test_no_single_transfer_helps_afterwards():
    X = np.random.default_rng(0).normal(size=(200, 8))
    fitted = Clustering(10, transfers=True).fit(X)
    sizes, squares, own = np.bincount(fitted.labels_), fitted.transform(X) ** 2, (np.arange(200), fitted.labels_)
    gains, rises = (squares * sizes / (sizes - 1))[own], squares * sizes / (sizes + 1)
    rises[own] = np.inf
    assert (rises.min(1) >= gains - 1e-9).all()


@pytest.mark.parametrize("temperature", [3.0, None])
def test_ao_is_em_for_a_mixture_of_equal_shares_and_variances(temperature):
    X = make_blobs(600, centers=[[0, 0], [4, 0], [0, 4]], random_state=0)[0]
    centres, beta = X[:3], temperature or 2.0
    for _ in range(500):
        memberships = softmax(-cdist(X, centres, "sqeuclidean") / beta, axis=1)
        centres = memberships.T @ X / memberships.sum(0)[:, None]
        beta = temperature or 2 * (memberships * cdist(X, centres, "sqeuclidean")).sum() / X.size
    fitted = Clustering(3, method="ao", temperature=temperature, init=X[:3]).fit(X)
    np.testing.assert_allclose(fitted.cluster_centers_, centres, atol=2e-3)
    np.testing.assert_allclose(fitted.predict_proba(X), memberships, atol=2e-3)
    assert fitted.temperature_ == pytest.approx(beta, rel=1e-3)


def test_annealing_leaves_a_start_that_traps_ao():
    X, y = make_blobs(900, centers=[[0, 0], [30, 0], [38, 0]], random_state=0)
    start = [[0, -0.5], [0, 0.5], [34, 0]]
    assert adjusted_rand_score(y, Clustering(3, init=start, method="ao").fit_predict(X)) < 0.7
    assert adjusted_rand_score(y, Clustering(3, init=start, temperature="anneal").fit_predict(X)) > 0.99


@pytest.mark.parametrize(("d", "spread"), [(2, 1), (3, 3), (9, 1)])
def test_many_points_end_at_a_minimum_no_worse_than_scikit_learns(d, spread):
    X = make_blobs(70_000, d, centers=12, cluster_std=spread, random_state=d)[0]
    fitted = Clustering(12).fit(X)
    assert fitted.inertia_ <= KMeans(12, random_state=0).fit(X).inertia_ * (1 + 1e-9)
    assert KMeans(12, init=fitted.cluster_centers_).fit(X).inertia_ > fitted.inertia_ * (1 - 2e-4)
    np.testing.assert_array_equal(fitted.labels_, cdist(X, fitted.cluster_centers_).argmin(1))


@pytest.mark.parametrize("count", [None, 4])
def test_a_rare_far_cluster_is_not_lost_in_a_sample(count):
    X, y = make_blobs([40_000] * 3 + [3], centers=np.diag([12, 12, 12, 3000, 0])[:4], random_state=0)
    assert adjusted_rand_score(y, Clustering(count).fit_predict(X)) == 1


@pytest.mark.parametrize(("count", "d"), [(1, 2), (1, 20), (2, 1), (7, 3), (25, 12)])
def test_finds_the_count_of_unequal_blobs(count, d):
    rng = np.random.default_rng(count)
    centres = rng.normal(0, 5, (count, d)) + 25 * np.arange(count)[:, None]
    X, y = make_blobs(
        rng.integers(40, 300, count), centers=centres, cluster_std=rng.uniform(0.5, 2, count), random_state=0
    )
    fitted = Clustering().fit(X)
    assert adjusted_rand_score(y, fitted.labels_) == 1
    assert min(fitted.description_lengths_, key=fitted.description_lengths_.get) == fitted.n_clusters_ == count


def test_finds_a_hundred_blobs_on_a_grid():
    X = make_blobs(100_000, centers=6 * np.indices((10, 10)).reshape(2, -1).T, random_state=0)[0]
    assert Clustering().fit(X).n_clusters_ == 100


def test_a_cluster_need_not_be_round_or_bell_shaped():
    rng = np.random.default_rng(0)
    X, y = make_moons(1000, noise=0.06, random_state=0)
    assert adjusted_rand_score(y, Clustering().fit_predict(X)) > 0.99
    assert Clustering().fit(rng.random((5000, 2))).n_clusters_ == 1
    assert Clustering().fit(rng.laplace(size=(3000, 2))).n_clusters_ == 1


def test_copies_of_points_or_columns_make_no_clusters():
    rng = np.random.default_rng(0)
    copies = [np.repeat(FOUR, 10, axis=0), FOUR[rng.integers(800, size=800)], FOUR.round(), np.tile(FOUR, 5)]
    for X in (*copies, np.c_[FOUR, np.ones((800, 5))], FOUR @ rng.normal(size=(2, 50)), np.repeat(np.eye(4), 100, 0)):
        assert Clustering().fit(X).n_clusters_ == 4
    assert Clustering().fit(FOUR, sample_weight=rng.exponential(10, 800)).n_clusters_ == 4


@pytest.mark.parametrize("count", [None, 4])
def test_clutter_is_left_out(count):
    X = np.r_[FOUR, np.random.default_rng(0).uniform(-30, 40, (200, 2))]
    fitted = Clustering(count, clutter=True).fit(X)
    assert cdist([[0, 0], [10, 0], [0, 10], [10, 10]], fitted.cluster_centers_).min(0).max() < 0.3
    assert fitted.n_clusters_ == 4
    assert np.mean(fitted.labels_[800:] == -1) > 0.9 > 0.02 > np.mean(fitted.labels_[:800] == -1)


def test_too_few_distinct_points_are_reported():
    with pytest.warns(ConvergenceWarning, match="only 2"):
        assert Clustering(3).fit([[0.0], [0.0], [1.0], [1.0]]).inertia_ == 0


def test_equation_32_is_right_with_a_known_noise():
    fitted = Clustering(criterion="eq32", noise=1.0).fit(FOUR)
    printed = fitted.inertia_ / 800 + 2 * np.log(4) + 2 * np.log(2 * np.pi)
    assert fitted.n_clusters_ == 4
    assert fitted.description_lengths_[4] * np.log(2) == pytest.approx(800 / 2 * printed)


def test_equation_32_picks_the_largest_count_with_the_noise_of_the_same_fit():
    errors = np.array([Clustering(count).fit(FOUR).inertia_ / 800 for count in COUNTS])
    variances = errors / 2
    assert (errors + 2 * variances * np.log(COUNTS)).argmin() == len(COUNTS) - 1
    assert Clustering().fit(FOUR).n_clusters_ == 4


def test_equation_33_falls_without_end_until_shares_and_parameters_are_paid():
    printed = []
    for count in COUNTS:
        fitted = Clustering(count, temperature=2.0).fit(FOUR)
        memberships = fitted.predict_proba(FOUR)
        printed.append((memberships * fitted.transform(FOUR) ** 2 + 2 * xlogy(memberships, memberships)).sum() / 800)
    assert (np.diff(printed) < -1).all()
    assert printed[2] == pytest.approx(1.94, abs=0.1)
    assert printed[-1] == pytest.approx(-3.6, abs=0.15)
    with_labels = printed + 2 * np.log(COUNTS)
    assert with_labels[3] == pytest.approx(with_labels[2], abs=0.03)
    assert Clustering(criterion="eq33").fit(FOUR).n_clusters_ == 4
    assert Clustering(criterion="eq33", noise=1.0).fit(FOUR).n_clusters_ == 4
