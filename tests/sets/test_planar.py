"""Lines, circles and ellipses against brute force and SciPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares

from mmlvision.sets.algebraic import fit_circle, fit_ellipse
from mmlvision.sets.circle import Circle
from mmlvision.sets.ellipse import Ellipse, canonical
from mmlvision.sets.line import Line
from mmlvision.sets.pairs import Pairs


def on_ellipse(shape, turn):
    x, y, a, b, angle = shape
    u, v = a * np.cos(turn), b * np.sin(turn)
    return np.c_[x + u * np.cos(angle) - v * np.sin(angle), y + u * np.sin(angle) + v * np.cos(angle)]


def refit(family, points, start):
    return family.refit(points, np.array([start], float), Pairs.every(len(points), 1), np.ones(len(points)))[0]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(0.05, 1), st.floats(0, np.pi), st.integers(0, 1000))
def test_ellipse_distance_is_the_shortest(ratio, angle, seed):
    shape = np.array([3, -2, 10, 10 * ratio, angle])
    on_axis = shape[:2] + np.outer([0, 2, 9.9, 15], [np.cos(angle), np.sin(angle)])
    points = np.r_[np.random.default_rng(seed).uniform(-15, 15, (30, 2)), on_axis]
    outline = on_ellipse(shape, np.linspace(0, 2 * np.pi, 20_000))
    nearest = np.linalg.norm(points[:, None] - outline, axis=2).min(1)
    found = np.sqrt(Ellipse().distances(points, shape[None], Pairs.every(len(points), 1)))
    np.testing.assert_allclose(found, nearest, atol=2e-3)


def test_line_is_the_main_axis():
    points = np.random.default_rng(0).normal(size=(50, 2)) @ [[3, 1], [0, 0.2]]
    line = refit(Line(), points, [0, 0, 1, 0, 1])
    np.testing.assert_allclose(line[:2], points.mean(0))
    assert abs(line[2:4] @ np.linalg.svd(points - points.mean(0))[2][0]) == pytest.approx(1)


def test_short_arcs_give_an_unbiased_radius_where_the_algebraic_distance_does_not():
    rng, true, algebraic = np.random.default_rng(0), [], []
    for _ in range(300):
        points = on_ellipse((0, 0, 50, 50, 0), rng.uniform(0, np.pi / 3, 100)) + rng.normal(size=(100, 2))
        true.append(refit(Circle(), points, fit_circle(points, np.arange(100))[:3])[2])
        x, y, rest = np.linalg.lstsq(np.c_[2 * points, np.ones(100)], (points**2).sum(1), rcond=None)[0]
        algebraic.append(np.sqrt(rest + x * x + y * y))
    assert np.mean(true) == pytest.approx(50, abs=0.6)
    assert np.mean(algebraic) < 43


def test_ellipse_fit_agrees_with_scipy():
    rng, shape = np.random.default_rng(1), np.array([5, 7, 30, 12, 0.6])
    turn = rng.uniform(0, 4.5, 80)
    points = on_ellipse(shape, turn) + rng.normal(0, 0.3, (80, 2))
    best = least_squares(lambda p: (on_ellipse(p[:5], p[5:]) - points).ravel(), np.r_[shape, turn]).x[:5]
    start = fit_ellipse(points, np.arange(80), np.empty((6, 6)))
    found = refit(Ellipse(), points, [*start[:4], np.arctan2(start.sin, start.cos)])
    np.testing.assert_allclose(canonical(found[None])[0], best, atol=5e-3)


@pytest.mark.parametrize(
    ("family", "shape"), [(Line(), [1, 2, 0, 1, 5]), (Circle(), [1, 2, 3]), (Ellipse(), [1, 2, 4, 3, 0.5])]
)
def test_a_shape_without_weight_stays(family, shape):
    shapes = np.array([shape], float)
    np.testing.assert_array_equal(family.refit(np.ones((4, 2)), shapes, Pairs.every(4, 1), np.zeros(4)), shapes)
