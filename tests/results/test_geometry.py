"""Extents, distances, crossings and masks against closed forms and independent implementations."""

import itertools

import numpy as np
import pytest
from scipy import integrate

import mmlvision as mv
from tests.results import scenes


def test_the_forms_of_a_line():
    lines = scenes.lines((0, 5, 10, 5), (7, 9, 7, 1), (4, 0, 0, 4), (3, 4, 0, 0))
    assert lines.lengths == pytest.approx([10, 8, 32**0.5, 5])
    assert np.degrees(lines.angles) == pytest.approx([0, 90, 135, 53.130102])
    assert np.degrees(lines.thetas) == pytest.approx([90, 0, 45, 143.130102])
    assert lines.rhos == pytest.approx([5, 7, 8**0.5, 0])


def test_a_gap_lowers_a_lines_coverage():
    along = [np.arange(101.0), np.r_[0:41, 60:101], np.repeat(np.arange(101), 9)]
    lines = scenes.seen(mv.Lines, [(-2, 0, 102, 0)] * 3, [np.outer(x, [1, 0]) for x in along])
    assert lines.coverage == pytest.approx([1, 0.8, 1])


@pytest.mark.parametrize("row", [(3, 4, 50, 50, 0), (3, 4, 60, 20, 2)], ids=["circle", "ellipse"])
def test_visible_arcs(row):
    arcs = [[(10, 100)], [(0, 360)], [(90, 200), (300, 400)], [(20, 40), (100, 180), (200, 350)]]
    turns = [np.radians(np.concatenate([np.arange(start, stop + 1) for start, stop in own])) for own in arcs]
    kind, size = (mv.Circles, 3) if row[2] == row[3] else (mv.Ellipses, 5)
    shapes = scenes.seen(kind, [row[:size]] * 4, [scenes.on_ellipse(row, own) for own in turns])

    def length(arc):
        return integrate.quad(lambda turn: np.hypot(row[2] * np.sin(turn), row[3] * np.cos(turn)), *np.radians(arc))[0]

    for shape, own in zip(shapes, arcs, strict=True):
        np.testing.assert_allclose(np.degrees(shape.arcs), own, atol=1e-6)
        assert shape.coverage == pytest.approx(sum(map(length, own)) / length((0, 360)), abs=0.002)


@pytest.mark.parametrize("count", [30, 300])
@pytest.mark.parametrize("span", [1, 4, 2 * np.pi])
def test_chance_gaps_between_random_points_do_not_cut_an_arc(count, span):
    turns = np.random.default_rng(0).uniform(0, span, (300, count))
    circles = scenes.result(mv.Circles, [(0, 0, 9)] * 300, [scenes.on_ellipse((0, 0, 9, 9, 0), own) for own in turns])
    assert np.mean([len(arcs) == 1 for arcs in circles.arcs]) > 0.95
    assert np.median(circles.coverage) == pytest.approx(span / (2 * np.pi), rel=0.07)


def test_a_planes_rectangle_is_the_tightest_and_its_coverage_the_occupied_share():
    rng = np.random.default_rng(0)
    axes, middle = np.linalg.qr(rng.normal(size=(3, 3)))[0], np.array([5e5, 5e6, 30])
    square = rng.uniform(-1, 1, (80_000, 2))
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 40)] * 2), axis=2).reshape(-1, 2)
    patches = [square, square[(square < 0).any(1)] * [3, 2], grid * [1, 1.1]]
    planes = scenes.result(mv.Hyperplanes, [(*axes[2], axes[2] @ middle)] * 3, [middle + p @ axes[:2] for p in patches])
    np.testing.assert_allclose(planes.sides, [[2, 2], [6, 4], [2.2, 2]], atol=0.01)
    np.testing.assert_allclose(planes.centers - middle, 0, atol=0.01)
    corners = (planes[1].corners - middle) @ axes.T
    np.testing.assert_allclose(abs(corners), [[3, 2, 0]] * 4, atol=0.01)
    assert np.linalg.norm(corners - np.roll(corners, 1, 0), axis=1).sum() == pytest.approx(20, abs=0.05)
    assert planes.coverage == pytest.approx([1, 0.75, 1], abs=0.05)


@pytest.mark.parametrize("dimensions", [3, 4])
def test_half_a_sphere(dimensions):
    ball = scenes.scattered(mv.Spheres, dimensions, [20_000], np.random.default_rng(0))[0]
    halves = scenes.result(mv.Spheres, [ball] * 2, [ball.points, ball.points[ball.points[:, 0] > ball.center[0]]])
    assert halves.coverage == pytest.approx([1, 0.5], abs=0.05)


def test_distances():
    points = np.random.default_rng(0).uniform(-9, 9, (50_001, 2))
    x, y = points.T
    expected = abs(np.column_stack([np.hypot(x - 1, y - 2) - 3, np.hypot(x, y) - 5]))
    np.testing.assert_allclose(scenes.circles((1, 2, 3), (0, 0, 5)).distances(points), expected, atol=1e-12)
    np.testing.assert_allclose(scenes.lines((0, 1, 2, 1)).distances(points)[:, 0], abs(y - 1), atol=1e-12)
    plane = scenes.result(mv.Hyperplanes, [(0.6, 0.8, 2)], [points[:9]])
    np.testing.assert_allclose(plane.distances(points)[:, 0], abs(0.6 * x + 0.8 * y - 2), atol=1e-12)
    outline = scenes.on_ellipse((1, 0, 6, 2, 1), scenes.round_turn(20_000))
    nearest = np.linalg.norm(points[:50, None] - outline, axis=2).min(1)
    np.testing.assert_allclose(scenes.ellipses((1, 0, 6, 2, 1)).distances(points[:50])[:, 0], nearest, atol=1e-3)
    assert plane.distances(points[:0]).shape == (0, 1)
    assert plane[:0].distances(points).shape == (50_001, 0)


@pytest.mark.parametrize(("kind", "dimensions"), scenes.KINDS)
def test_prediction_recovers_the_labels(kind, dimensions):
    shapes = scenes.scattered(kind, dimensions, [200] * 3, np.random.default_rng(3))
    assert (shapes.predict(np.vstack(shapes.points)) == shapes.labels[:-1]).mean() > 0.98
    assert shapes.predict([[999] * dimensions, [np.nan] * dimensions]).tolist() == [-1, -1]


def test_prediction_takes_contours_and_masked_points_as_the_fitters_do():
    lines, points = scenes.lines((0, 0, 10, 0), (0, 3, 10, 3)), np.array([[5, 0], [5, 3]])
    assert lines.predict(points[:, None]).tolist() == [0, 1]
    assert lines.predict(np.ma.masked_equal(points, 0)).tolist() == [-1, 1]


def test_prediction_stops_at_a_segments_end_and_takes_the_nearer_shape():
    lines = scenes.lines((0, 0, 10, 0), (0, 1, 10, 1))
    assert lines.predict([[5, 0.4], [5, 0.6], [11.5, 0], [5, 2.5]]).tolist() == [0, 1, -1, -1]


def test_outermost_drops_rings_and_repeats_and_keeps_overlaps():
    rows = [(0, 0, 20), (0, 0, 45), (14, 0, 31.5), (60, 0, 30), (200, 0, 3), (200, 0, 3)]
    assert scenes.circles(*rows).outermost().bits.tolist() == [5, 3, 2]
    assert scenes.ellipses(*[(x, y, r, r, 0) for x, y, r in rows]).outermost().bits.tolist() == [5, 3, 2]
    ellipses = scenes.ellipses((0, 0, 50, 10, 1), (0, 0, 30, 5, 1), (0, 0, 30, 5, 2))
    found = mv.Detection(scenes.lines(), scenes.circles((0, 0, 3), (0, 0, 12)), ellipses).outermost()
    assert (found.circles.radii.tolist(), found.ellipses.angles.tolist()) == ([12], [1, 2])
    assert len(scenes.circles().outermost()) == len(scenes.ellipses().outermost()) == 0


def test_intersections_close_corners_and_skip_parallels():
    lines = scenes.lines((0, 0, 48, 0), (50, 2, 50, 40), (0, 20, 90, 20), (20, 30, 20, 60), (49, 0, 60, 1e-4))
    points, pairs = lines[:4].scaled(0.1).intersections()
    assert pairs.tolist() == [[0, 1], [1, 2]]
    np.testing.assert_allclose(points, [[5, 0], [5, 2]], atol=1e-12)
    assert lines[:4].intersections(0).pairs.tolist() == [[1, 2]]
    assert lines[:4].intersections(np.inf).pairs.tolist() == [[0, 1], [0, 3], [1, 2], [2, 3]]
    assert lines[[0, 4]].intersections().points.shape == lines[:0].intersections().points.shape == (0, 2)


def test_intersections_agree_with_solving_every_pair():
    rng = np.random.default_rng(0)
    starts, steps = rng.uniform(0, 1000, (120, 2)), rng.normal(0, 200, (120, 2))
    expected = {}
    for i, j in itertools.combinations(range(120), 2):
        shares = np.linalg.solve(np.column_stack([steps[i], -steps[j]]), starts[j] - starts[i])
        if ((shares >= 0) & (shares <= 1)).all():
            expected[i, j] = starts[i] + shares[0] * steps[i]
    points, pairs = scenes.lines(*np.hstack([starts, starts + steps])).intersections(0)
    assert list(map(tuple, pairs)) == list(expected)
    np.testing.assert_allclose(points, list(expected.values()))


def test_skew_lines_do_not_cross():
    rows = np.array([(-1, 0, 0, 1, 0, 0), (0.5, -1, 0, 0.5, 1, 0), (0, -1, 0.2, 0, 1, 0.2)])
    points, pairs = scenes.result(mv.Lines, rows, [np.linspace(row[:3], row[3:], 50) for row in rows]).intersections()
    assert (points.tolist(), pairs.tolist()) == ([[0.5, 0, 0]], [[0, 1]])


def test_the_label_mask_holds_the_pixels_inside_each_shape():
    ellipses = scenes.ellipses((30, 40, 25, 9, 0.6), (110, 95, 30, 12, 2.5), (-900, 0, 9, 5, 0))
    found = mv.Detection(scenes.lines(), scenes.circles((30, 40, 5), (1e6, 0, 1e6 - 99.5)), ellipses)
    places, expected = np.arange(120) + 1j * np.arange(100)[:, None], np.zeros((100, 120), int)
    expected[:, 100:] = 2
    for label, (x, y, a, b, angle) in enumerate(ellipses, 3):
        own = (places - complex(x, y)) * np.exp(-1j * angle)
        expected[np.hypot(own.real / a, own.imag / b) <= 1] = label
    expected[abs(places - (30 + 40j)) <= 5] = 1
    assert np.array_equal(found.label_mask(), expected)
    assert np.array_equal(found.scaled(0.3).label_mask(), expected)
    assert np.array_equal(found.circles[:1].label_mask((50, 60, 3)), expected[:50, :60] == 1)
