"""Inputs on which a plain description length, or RANSAC, goes wrong."""

import numpy as np
import pytest

import mmlvision as mv
from benchmarks import clouds
from tests.fitting.outlines import arc, ball_on_table, segment


def triangle(rng):
    square = rng.random((6000, 2))
    return square[square.sum(1) < 1]


def letter_l(rng):
    square = rng.random((6000, 2))
    return square[(square < 0.25).any(1)]


def thinning(rng):
    reach, angle = 1 / rng.uniform(0.03, 1, 5000), rng.uniform(-0.6, 0.6, 5000)
    return np.c_[reach * np.cos(angle), reach * np.sin(angle)]


@pytest.mark.parametrize("outline", [triangle, letter_l, thinning])
@pytest.mark.parametrize("seed", range(3))
def test_a_floor_of_any_outline_or_density_is_one_plane(outline, seed):
    rng = np.random.default_rng(seed)
    flat = outline(rng)
    found = mv.fit_hyperplanes(np.c_[flat, rng.normal(0, 0.005, len(flat))] @ np.linalg.qr(rng.normal(size=(3, 3)))[0])
    assert len(found) == 1
    assert np.mean(found.labels == 0) > 0.99


@pytest.mark.parametrize("fit", [mv.fit_lines, mv.fit_circles, mv.fit_ellipses])
def test_scatter_has_no_shape(fit):
    assert sum(len(fit(clouds.scatter(np.random.default_rng(seed))[0])) > 0 for seed in range(20)) <= 1


@pytest.mark.parametrize("fit", [mv.fit_lines, mv.fit_hyperplanes, mv.fit_spheres])
@pytest.mark.parametrize("d", [3, 20])
def test_a_bell_in_space_has_no_shape(fit, d):
    found = fit(np.random.default_rng(d).normal(size=(1000, d)) * np.linspace(0.4, 1, d))
    assert len(found) == 0
    assert (found.labels == -1).all()


def test_repeats_and_whole_numbers_make_no_lines():
    rng = np.random.default_rng(0)
    assert len(mv.fit_lines(np.repeat(rng.random((100, 2)), 20, axis=0))) == 0
    assert len(mv.fit_lines(rng.integers(0, 12, (600, 2)))) == 0


def test_a_ball_on_a_table():
    points = ball_on_table(np.random.default_rng(0))
    ball = mv.fit_spheres(points)
    assert len(ball) == 1
    assert (ball.labels[:5000] == -1).all()
    assert abs(ball.radii[0] - 0.025) < 3 * ball.radius_errors[0] < 1e-4
    assert mv.fit_hyperplanes(points).counts.tolist() == pytest.approx([5000], abs=5)


@pytest.mark.parametrize("fit", [mv.fit_circles, mv.fit_ellipses])
@pytest.mark.parametrize(("count", "noise"), [(5, 0), (100, 0), (100, 0.01)])
def test_collinear_points_are_not_round(fit, count, noise):
    points = segment(np.random.default_rng(0), [0, 0], [1, 2], count, noise)
    assert len(fit(points)) == 0
    with pytest.raises(ValueError, match="lie on a line"):
        fit(points, n=1)


def test_a_circle_is_not_its_chords_but_a_hexagon_is_its_sides():
    rng = np.random.default_rng(0)
    assert len(mv.fit_lines(arc(rng, 1500, noise=0.3))) == 0
    corners = np.c_[np.cos(np.arange(7) * np.pi / 3), np.sin(np.arange(7) * np.pi / 3)]
    assert len(mv.fit_lines(np.concatenate([segment(rng, *corners[side : side + 2]) for side in range(6)]))) == 6


def test_exact_points_give_exact_shapes_and_finite_bits():
    rng = np.random.default_rng(0)
    circles = mv.fit_circles(np.concatenate([arc(rng, axes=radius, noise=0) for radius in (20, 30, 45)]))
    np.testing.assert_allclose(np.sort(circles.radii), [20, 30, 45], rtol=1e-9)
    ruled = mv.fit_lines(np.c_[rng.random(1200), np.repeat(np.arange(20) / 20, 60)])
    np.testing.assert_allclose(np.sort(ruled.centers[:, 1]), np.arange(20) / 20, atol=1e-12)
    assert np.isfinite([*circles.bits, *ruled.bits]).all()


def test_repeated_points_share_their_label():
    points = clouds.segments(np.random.default_rng(1))[0]
    labels = mv.fit_lines(np.tile(points, (3, 1))).labels
    assert clouds.wrong_labels(labels, np.tile(mv.fit_lines(points).labels, 3)) < 0.02


@pytest.mark.parametrize("slope", [0.01, 0.04, 0.3, 1.0])
def test_a_line_of_pixels_is_not_its_stairs(slope):
    found = mv.fit_lines(np.c_[np.arange(300), np.arange(300) * slope].round().astype(int))
    assert found.counts.tolist() == [300]
    assert np.tan(found.angles[0]) == pytest.approx(slope, abs=0.002)


@pytest.mark.parametrize("radius", [6, 50])
def test_a_circle_of_pixels(radius):
    found = mv.fit_circles(arc(np.random.default_rng(0), 600, axes=radius, noise=0).round().astype(np.int16))
    np.testing.assert_allclose(np.asarray(found), [[0, 0, radius]], atol=0.1)


def test_a_wall_in_rounded_depths_is_not_its_terraces():
    across = np.random.default_rng(0).uniform(-1, 1, (5000, 2))
    assert mv.fit_hyperplanes(np.c_[across, (3 + 0.01 * across[:, 0]).round(3)]).counts.tolist() == [5000]


def test_vertical_shapes_have_the_right_angle():
    rng = np.random.default_rng(0)
    assert mv.fit_lines(segment(rng, [2, 0], [2, 1], noise=0)).angles == pytest.approx([np.pi / 2])
    ellipses = mv.fit_ellipses(arc(rng, axes=(20, 50), noise=0))
    np.testing.assert_allclose(np.asarray(ellipses), [[0, 0, 50, 20, np.pi / 2]], atol=1e-6)


@pytest.mark.parametrize(("shift", "unit"), [((500_000, 5_000_000, 0), 1), (0, 1000), (0, 1e-30)])
def test_the_origin_and_unit_do_not_change_the_labels(shift, unit):
    points, _, sigma = clouds.room(np.random.default_rng(0), 20_000)
    metres = points * (0.005 / sigma)
    np.testing.assert_array_equal(mv.fit_hyperplanes(metres * unit + shift).labels, mv.fit_hyperplanes(metres).labels)


def test_missing_rows_are_clutter_and_change_nothing_else():
    points = clouds.arcs(np.random.default_rng(0))[0]
    holed = np.insert(points, np.arange(0, len(points), 3), [np.nan, 1], axis=0)
    missing, labels = np.isnan(holed[:, 0]), mv.fit_circles(holed).labels
    assert (labels[missing] == -1).all()
    np.testing.assert_array_equal(labels[~missing], mv.fit_circles(points).labels)


def test_ten_runs_on_any_threads_are_identical():
    points = clouds.room(np.random.default_rng(1), 70_000)[0]
    first, *others = (mv.fit_hyperplanes(points, threads=1 + run % 3) for run in range(10))
    for other in others:
        np.testing.assert_array_equal(other.labels, first.labels)
        np.testing.assert_array_equal(other.parameters, first.parameters)
