"""Networks and mixtures of experts against closed forms and generated functions."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

from mmlvision import FeedforwardNet, MixtureOfExperts


def noisy(function, n, seed, d=1, noise=0.1):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-3, 3, (n, d))
    return X, function(X) + rng.normal(0, noise, n)


def excess(estimator, function, d=1):
    """The error on new points, over the noise."""
    X, y = noisy(function, 4000, 99, d)
    return np.sqrt(np.mean((estimator.predict(X) - y) ** 2)) / 0.1


def wave(X):
    return np.sin(2 * X[:, 0])


def test_without_hidden_units_the_net_is_ridge_regression():
    X, y = noisy(lambda X: X @ [1, -2, 0.5], 80, 0, 3)
    X, weights = scale(X), np.ones(80)
    fitted = FeedforwardNet((), penalty=0.3).fit(X, y, weights)
    np.testing.assert_allclose(fitted.predict(X), Ridge(0.3 * 80).fit(X, y).predict(X), atol=1e-4)


@pytest.mark.parametrize("q", [1, 1.5, 2, 3])
def test_backpropagation_gives_the_gradient(q):
    rng = np.random.default_rng(0)
    X, Y, shares = rng.normal(size=(2100, 2)), rng.normal(size=(2100, 2)), rng.dirichlet(np.ones(2100))
    network = FeedforwardNet((3, 2), q=q, penalty=0.1, steps=1).fit(X, Y).network_
    row = rng.normal(size=network.size())
    numeric = approx_fprime(row, lambda row: network.backpropagate(row, X, Y, shares)[0])
    np.testing.assert_allclose(network.backpropagate(row, X, Y, shares)[1], numeric, atol=1e-5)


def test_the_default_net_follows_a_curve_and_not_the_noise():
    assert excess(FeedforwardNet().fit(*noisy(wave, 400, 0)), wave) < 1.1
    assert cross_val_score(FeedforwardNet(), *load_diabetes(return_X_y=True)).mean() > 0.42


def test_outliers_bend_neither_an_l1_net_nor_one_that_gives_them_no_weight():
    X, y = noisy(wave, 400, 0)
    y[::10] += 4
    assert excess(FeedforwardNet().fit(X, y), wave) > 3
    assert excess(FeedforwardNet(q=1).fit(X, y), wave) < 1.25
    assert excess(FeedforwardNet().fit(X, y, np.arange(400) % 10 > 0), wave) < 1.1


@pytest.mark.parametrize("method", ["hci", "ao"])
@pytest.mark.parametrize(("pieces", "n"), [(1, 300), (2, 6000), (3, 400), (5, 800)])
def test_finds_the_pieces_of_a_broken_line(pieces, n, method):
    def zigzag(X):
        return np.interp(X[:, 0], np.linspace(-3, 3, pieces + 1), 2 * (np.arange(pieces + 1) % 2))

    fitted = MixtureOfExperts(method=method).fit(*noisy(zigzag, n, pieces))
    assert fitted.n_experts_ == pieces == min(fitted.description_lengths_, key=fitted.description_lengths_.get)
    assert excess(fitted, zigzag) < 1.15
    np.testing.assert_allclose(abs(fitted.coef_), pieces / 3, rtol=0.1)
    np.testing.assert_allclose(fitted.noise_, 0.1, rtol=0.2)


@pytest.mark.parametrize("count", [None, 3])
def test_finds_the_faces_of_a_roof_over_many_inputs(count):
    def roof(X):
        return (X @ np.random.default_rng(0).normal(0, 0.5, (10, 3))).max(1)

    fitted = MixtureOfExperts(count).fit(*noisy(roof, 900, 0, 10))
    assert fitted.n_experts_ == 3
    assert excess(fitted, roof, 10) < 1.15


def test_one_linear_expert_is_least_squares():
    X, y = noisy(wave, 100, 0, 3)
    X, Y = X * [1, 1e3, 1e-3] + 50, np.c_[y, X[:, 1] - y]
    ours, theirs = MixtureOfExperts(1).fit(X, Y), LinearRegression().fit(X, Y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-7)
    np.testing.assert_allclose(ours.coef_[0], theirs.coef_, rtol=1e-6)
    np.testing.assert_allclose(ours.intercept_[0], theirs.intercept_, rtol=1e-6)


def test_a_round_outline_of_inputs_does_not_cut_a_plane():
    X, y = noisy(lambda X: X @ [1, 2], 4000, 0, 2)
    ring = abs(np.hypot(*X.T) - 2) < 0.7
    assert MixtureOfExperts().fit(X[ring], y[ring]).n_experts_ == 1


def test_polynomial_experts_fit_local_surfaces():
    def surface(X):
        return np.maximum(X[:, 0] ** 2 - X[:, 1], X[:, 0] ** 2 + 2 * X[:, 1]) + X[:, 0] * X[:, 1]

    fitted = MixtureOfExperts(expert="polynomial").fit(*noisy(surface, 1000, 0, 2))
    assert fitted.n_experts_ == 2
    assert excess(fitted, surface, 2) < 1.15
    assert fitted.gate([[0, -2], [0, 2]]).round(2).tolist() in ([[1, 0], [0, 1]], [[0, 1], [1, 0]])


def test_network_experts_share_a_curve_with_a_kink():
    def kinked(X):
        return np.where(X[:, 0] < 0, np.sin(3 * X[:, 0]), X[:, 0] * (X[:, 0] - 3))

    assert excess(MixtureOfExperts(2, expert="network").fit(*noisy(kinked, 500, 0)), kinked) < 1.15
