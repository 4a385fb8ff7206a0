"""Single fits against SciPy and the Cramér-Rao bound."""

import pickle

import numpy as np
import pytest
from scipy.optimize import least_squares

import mmlvision as mv
from tests.fitting.outlines import arc, segment, sheet


@pytest.mark.parametrize("method", ["hci", "ao"])
@pytest.mark.parametrize("n", [None, 1])
def test_a_short_arc_agrees_with_scipy(method, n):
    points = arc(np.random.default_rng(0), turn=np.pi / 3)
    best = least_squares(lambda p: np.hypot(*(points - p[:2]).T) - p[2], [0, 0, 50]).x
    found = mv.fit_circles(points, n=n, method=method)
    assert (abs(found.parameters[0] - best) < (0.005 if method == "hci" else 0.1) * found.errors[0]).all()


def test_a_weighted_plane_agrees_with_the_svd():
    rng = np.random.default_rng(0)
    points, weights = sheet(rng, [1, 2, 3], [1, 0, 1], [0, 1, 0.5], 300), rng.uniform(0, 2, 300)
    centroid = np.average(points, 0, weights)
    normal = np.linalg.svd((points - centroid) * np.sqrt(weights)[:, None])[2][-1]
    found = mv.fit_hyperplanes(points, weights=weights)
    sign = np.sign(found.normals[0] @ normal)
    np.testing.assert_allclose(sign * found.parameters[0], [*normal, normal @ centroid], atol=1e-9)


def test_short_arcs_are_unbiased_and_reach_the_bound():
    rng, angles = np.random.default_rng(0), np.linspace(0, np.pi / 3, 100)
    unit = np.c_[np.cos(angles), np.sin(angles)]
    slopes = np.c_[unit, np.ones(100)]
    bound = np.sqrt(np.diag(np.linalg.inv(slopes.T @ slopes)))
    fits = np.array([mv.fit_circles(50 * unit + rng.normal(size=(100, 2))).parameters[0] for _ in range(600)])
    assert fits[:, 2].mean() == pytest.approx(50, abs=0.4)  # the algebraic fit gives 41
    np.testing.assert_allclose(fits.std(0), bound, rtol=0.1)


def test_lines_reach_the_bound():
    rng, along = np.random.default_rng(0), np.linspace(-1, 1, 80)
    exact = np.outer(along, [0.6, 0.8])
    angles = [mv.fit_lines(exact + rng.normal(0, 0.01, exact.shape)).angles[0] for _ in range(600)]
    assert np.std(angles) == pytest.approx(0.01 / np.linalg.norm(along), rel=0.1)


def test_a_segment_ends_where_its_points_do():
    rng = np.random.default_rng(0)
    found = mv.fit_lines(np.r_[segment(rng, [0.3, 0.4, 0.5], [0.6, 0.5, 0.4], 200), rng.random((300, 3))])
    np.testing.assert_allclose(np.asarray(found), [[0.3, 0.4, 0.5, 0.6, 0.5, 0.4]], atol=0.015)


@pytest.mark.parametrize("d", [2, 3])
def test_without_clutter_a_burr_counts_like_any_point(d):
    rng = np.random.default_rng(d)
    unit = abs(rng.normal(size=(150, d)))
    points = 1e3 + 4 * unit / np.linalg.norm(unit, axis=1, keepdims=True) + rng.normal(0, 0.002, (150, d))
    points[:6] += rng.normal(0, 0.2, (6, d))
    residuals = lambda p: np.linalg.norm(points - 1e3 - p[:d], axis=1) - p[d]  # noqa: E731
    best = least_squares(residuals, np.r_[np.zeros(d), 4], "3-point", xtol=1e-14, ftol=1e-14, gtol=1e-14).x
    found = mv.fit_spheres(points, n=1, clutter=False)
    assert (found.labels == 0).all()
    np.testing.assert_allclose([*found.centers[0] - 1e3, found.radii[0]], best, atol=1e-7)
    assert (mv.fit_spheres(points, n=1).labels[:6] == -1).any()


def test_without_clutter_each_point_joins_its_nearest_shape():
    rng = np.random.default_rng(0)
    points = np.r_[segment(rng, [0, 0], [1, 0]), segment(rng, [0, 1], [1, 1]), [[0.5, 0.2], [0.5, 0.9], [np.nan, 0]]]
    found = mv.fit_lines(points, clutter=False)
    lower, upper = found.labels[[0, 100]]
    assert found.labels.tolist() == [lower] * 100 + [upper] * 100 + [lower, upper, -1]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(found)).predict(points), found.labels)


def test_the_errors_of_a_rough_stem_count_its_stretches_and_not_its_points():
    """Bark departs from the circle smoothly, and by more than the noise. Counted by points, a third would be held."""
    rng, held = np.random.default_rng(0), []
    for _ in range(100):
        angle = rng.uniform(0, 2 * np.pi, 1000)
        bark = sum(rng.normal(0, 0.0004) * np.cos(k * angle + rng.uniform(0, 7)) for k in range(1, 12))
        radii = rng.normal(0.2 + rng.normal(0, 0.0002) + bark, 0.001)
        found = mv.fit_circles(radii[:, None] * np.c_[np.cos(angle), np.sin(angle)])
        held.append(abs(found.radii[0] - 0.2) < 2 * found.radius_errors[0])
    assert 0.8 < np.mean(held) < 1
