"""Flats and spheres in any dimension, against the SVD and SciPy."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from mmlvision.sets.pairs import Pairs
from mmlvision.sets.plane import Hyperplane
from mmlvision.sets.spatial_line import SpatialLine
from mmlvision.sets.sphere import Sphere


@pytest.mark.parametrize("d", [2, 3, 7, 20])
def test_flats_leave_the_smallest_singular_values(d):
    rng = np.random.default_rng(d)
    points, weights = rng.normal(size=(90, d)) @ rng.normal(size=(d, d)) + 5, rng.random(90)
    centred = (points - np.average(points, 0, weights)) * np.sqrt(weights)[:, None]
    spreads, pairs = np.linalg.svd(centred)[1] ** 2, Pairs.every(90, 1)
    for family, kept in [(SpatialLine(), 1), (Hyperplane(), d - 1)]:
        shapes = family.refit(points, np.zeros((1, 2 * d)), pairs, weights)
        assert family.distances(points, shapes, pairs) @ weights == pytest.approx(spreads[kept:].sum())
        np.testing.assert_array_equal(family.refit(points, shapes, pairs, 0 * weights), shapes)


@pytest.mark.parametrize("d", [2, 3, 6])
def test_sphere_fit_agrees_with_scipy(d):
    rng = np.random.default_rng(d)
    unit = abs(rng.normal(size=(200, d)))
    points = 4 * unit / np.linalg.norm(unit, axis=1, keepdims=True) + rng.normal(0, 0.05, (200, d))
    start = np.r_[np.full(d, 0.2), 3.5]
    best = least_squares(lambda p: np.linalg.norm(points - p[:d], axis=1) - p[d], start).x
    np.testing.assert_allclose(
        Sphere().trusting(1e-4).refit(points, start[None], Pairs.every(200, 1), np.ones(200))[0], best, atol=1e-3
    )
