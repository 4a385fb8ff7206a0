"""Standard errors against closed forms, and against the scatter of independent fits over many trials."""

import numpy as np
import pytest
from scipy.optimize import least_squares

import mmlvision as mv
from mmlvision.sets.ellipse import Ellipse
from tests.results import scenes

TRIALS = 1000  # the scatter is then known to 2.2 %


def assert_honest(values, errors, tolerance=0.08):
    np.testing.assert_allclose(np.sqrt((errors**2).mean(0)), values.std(0), rtol=tolerance)


def trials(points, noise, count=TRIALS):
    return points + np.random.default_rng(0).normal(0, noise, (count, *points.shape))


def principal_axes(groups):
    return np.linalg.svd(groups - groups.mean(1, keepdims=True), full_matrices=False)[2]


@pytest.mark.parametrize("weight", [1, 1 / 3])
def test_a_whole_circle_has_the_closed_form_errors_about_its_least_squares_fit(weight):
    turns = scenes.round_turn(120)
    points = (30 + 0.1 * np.cos(6 * turns))[:, None] * scenes.on_ellipse((0, 0, 1, 1, 0), turns)
    circle = scenes.result(mv.Circles, [(0, 0, 30.5)], [points], weight, error_floors=np.array([0.01]))[0]
    variance = 0.1**2 / 2 / (120 * weight - 3)
    assert circle.errors == pytest.approx(np.sqrt(np.array([2, 2, 1]) * variance + 0.01**2))
    assert circle.roundness == pytest.approx(0.2)
    assert circle.rms == pytest.approx(np.sqrt(0.5**2 + 0.1**2 / 2))


@pytest.mark.parametrize(("kind", "dimensions"), [(mv.Circles, 2), (mv.Spheres, 3), (mv.Spheres, 4)])
def test_caps_and_arcs(kind, dimensions):
    rays = np.random.default_rng(1).normal(size=(15, dimensions)) + 1.5
    truth = np.array([*range(dimensions), 50.0])
    groups = trials(truth[:-1] + 50 * rays / np.linalg.norm(rays, axis=1, keepdims=True), 0.1)

    def offsets(ball, points):
        return np.linalg.norm(points - ball[:-1], axis=1) - ball[-1]

    balls = scenes.result(kind, [least_squares(offsets, truth, args=[own], method="lm").x for own in groups], groups)
    assert_honest(balls.centers, balls.center_errors)
    assert_honest(balls.radii, balls.radius_errors)


def test_three_quarters_of_an_ellipse():
    truth = (5e5, 5e6, 40, 25, 0.7)
    groups = trials(scenes.on_ellipse(truth, np.linspace(0, 4.7, 30)), 0.2)
    points, pairs, weights, _ = scenes.result(mv.Ellipses, [truth] * TRIALS, groups)._support
    ellipses = scenes.result(mv.Ellipses, Ellipse().refit(points, np.array([truth] * TRIALS), pairs, weights), groups)
    assert_honest(ellipses.centers, ellipses.center_errors)
    assert_honest(ellipses.axes, ellipses.axis_errors)
    assert_honest(ellipses.angles, ellipses.angle_errors)


def test_a_round_ellipse_has_no_angle_but_a_centre_and_axes():
    assert scenes.ellipses((5, 5, 20, 20, 0)).errors[0] == pytest.approx([0.02] * 4 + [np.inf])


def fitted_lines(groups, start, end):
    directions, centroids = principal_axes(groups)[:, 0], groups.mean(1)
    ends = [centroids + directions * ((place - centroids) * directions).sum(1, keepdims=True) for place in (start, end)]
    return scenes.result(mv.Lines, np.hstack(ends), groups)


def test_lines_in_the_plane_with_their_points_crowded_at_one_end():
    start, end = np.array([100, 50.0]), np.array([180, 110.0])
    lines = fitted_lines(trials(start + np.linspace(0, 1, 12)[:, None] ** 3 * (end - start), 0.3), start, end)
    assert_honest(lines.angles, lines.angle_errors)
    assert_honest(lines.thetas, lines.theta_errors)
    assert_honest(lines.rhos, lines.rho_errors)
    assert_honest(lines.directions, lines.direction_errors)
    assert_honest(lines.centers @ [-0.6, 0.8], lines.position_errors)


def test_lines_in_space():
    start, end = np.zeros(3), np.array([50.0, 0, 0])
    lines = fitted_lines(trials(np.linspace(start, end, 20), 0.1), start, end)
    assert_honest(lines.directions[:, 1:], lines.direction_errors[:, 1:])
    assert_honest(lines.starts[:, 1:], lines.start_errors[:, 1:])
    assert_honest(lines.ends[:, 1:], lines.end_errors[:, 1:])


def test_the_ends_of_random_points_fall_short_by_their_error():
    along = np.sort(np.random.default_rng(0).uniform(0, 100, (4000, 100)))
    groups = np.stack([along, 0 * along], axis=2)
    lines = scenes.result(mv.Lines, np.hstack([groups[:, 0], groups[:, -1]]), groups)
    assert lines.start_errors[:, 0].mean() == pytest.approx(np.sqrt((along[:, 0] ** 2).mean()), rel=0.08)
    assert 0.9 < (100 - lines.lengths < 2 * lines.length_errors).mean() < 0.99


@pytest.mark.parametrize("dimensions", [2, 3, 6])
def test_hyperplanes_far_from_the_origin(dimensions):
    rng = np.random.default_rng(2)
    axes = np.linalg.qr(rng.normal(size=(dimensions, dimensions)))[0]
    patch = 40 + rng.uniform(-1, 1, (20, dimensions - 1)) * np.arange(1, dimensions) @ axes[1:]
    groups = trials(patch, 0.01)
    normals = principal_axes(groups)[:, -1]
    normals *= np.sign(normals @ axes[0])[:, None]
    planes = scenes.result(mv.Hyperplanes, np.column_stack([normals, (normals * groups.mean(1)).sum(1)]), groups)
    assert_honest(planes.normals, planes.normal_errors)
    assert_honest(planes.offsets, planes.offset_errors)
    assert_honest(planes.offsets - normals @ patch.mean(0), planes.position_errors)
    assert (planes.angle_errors**2).mean() == pytest.approx((np.arccos(normals @ axes[0]) ** 2).mean(), rel=0.15)


@pytest.mark.parametrize(("kind", "row"), [(mv.Circles, (0, 0, 30)), (mv.Ellipses, (0, 0, 30, 30, 0))])
def test_doubt_about_an_edge_widens_a_size_and_not_a_centre(kind, row):
    points = trials(scenes.on_ellipse((0, 0, 30, 30, 0), scenes.round_turn(200)), 0.05, 1)
    found = scenes.result(kind, [row], points, error_floors=np.array([0.3]), blurs=np.array([1.0]))
    np.testing.assert_allclose(found.center_errors, np.hypot(0.005, 0.004), rtol=0.15)
    assert found.errors[0, 2] == pytest.approx(0.3, rel=0.01)
