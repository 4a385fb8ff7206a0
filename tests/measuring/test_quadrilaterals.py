"""Quadrilaterals, against the corners that were drawn."""

import pickle
from itertools import pairwise

import cv2
import numba
import numpy as np
import pytest

import mmlvision as mv
from benchmarks.scenes import Canvas, apart
from mmlvision.measuring.sides import PETTY, SLACK, Wanted, list_near, propose_sides, single_sides, sorted_by
from tests.detection.drawing import disc, photograph, regular
from tests.results.scenes import everything

PAGE = np.array([[70.3, 40.2], [251.5, 55.8], [268.1, 205.4], [48.9, 190.6]])


def page(level=220):
    canvas = Canvas(90, 320, 240)
    for x in range(0, 320, 40):
        canvas.stroke(np.array([x, 0, x + 25, 239]), 10, 70)
    canvas.polygon(PAGE, level)
    for y in range(80, 170, 15):
        canvas.stroke(np.array([100, y, 200 + y % 4 * 6, y]), 2, 130)
    return canvas


@pytest.mark.parametrize("thumb", [PAGE[2], PAGE[:2].mean(0)], ids=["corner", "side"])
def test_a_page_under_a_thumb_comes_clockwise_from_its_top_left(thumb):
    disc(canvas := page(), *thumb, 28, 150)
    found = mv.detect_quadrilaterals(photograph(canvas))
    np.testing.assert_allclose(found.corners, [PAGE], atol=0.15)
    assert found.areas == pytest.approx([cv2.contourArea(np.float32(PAGE))], rel=1e-3)
    assert found.coverage == pytest.approx([0.89], abs=0.05) and found.contrasts > 100


def test_a_rounded_card_comes_before_the_frame_on_it():
    canvas, frame = Canvas(70, 320, 240), np.array([[62, 52], [258, 52], [258, 188], [62, 188]])

    def card(x, y):
        return np.hypot(np.maximum(abs(x - 160) - 90, 0), np.maximum(abs(y - 120) - 60, 0)) - 20

    canvas.paint(card, np.eye(2) * 320, 220)
    for start, end in zip(frame, np.roll(frame, 1, 0), strict=True):
        canvas.stroke(np.r_[start, end], 2, 30)
    found = mv.detect_quadrilaterals(image := photograph(canvas))
    np.testing.assert_allclose(found.corners, [[[50, 40], [270, 40], [270, 200], [50, 200]], frame], atol=0.2)
    np.testing.assert_array_equal(mv.detect_quadrilaterals(image, n=1), found[:1])
    np.testing.assert_array_equal(mv.detect_quadrilaterals(image, polarity="dark"), found[1:])
    np.testing.assert_array_equal(mv.detect_quadrilaterals(image, min_length=150), found[:1])


def test_bowed_sides_meet_at_the_true_corners():
    y, x = np.indices((600, 800), np.float32)
    stretch = 1 + 2e-7 * ((x - 400) ** 2 + (y - 300) ** 2)
    inside = (abs(x - 400) * stretch < 300 * 1.026) & (abs(y - 300) * stretch < 200 * 1.026)
    found = mv.detect_quadrilaterals(cv2.GaussianBlur(inside * np.uint8(200), (0, 0), 1.5))
    np.testing.assert_allclose(found.corners, [[[100, 100], [700, 100], [700, 500], [100, 500]]], atol=1)


def test_only_four_sides_make_one_and_its_errors_are_true():
    rng, misses = np.random.default_rng(0), []
    for _ in range(8):
        canvas, true = Canvas(200), []
        for (x, y, radius, _, turn), sides in zip(apart(rng, 10, (25, 50)), [4] * 5 + [3, 5, 6, 8, 90], strict=True):
            canvas.polygon(corners := regular(x, y, radius, sides, turn), 60)
            true += [corners] * (sides == 4)
        found, true = mv.detect_quadrilaterals(canvas.photograph(rng, (0.6, 1.5), (1, 6))), np.vstack(true)
        assert len(found) == 5
        corners = found.corners.reshape(-1, 2)
        nearest = true[np.linalg.norm(corners[:, None] - true, axis=2).argmin(1)]
        misses.append((corners - nearest) / found.corner_errors.reshape(-1, 2))
    assert 0.9 < (np.abs(misses) < 2).mean() < 0.99


def test_the_errors_of_long_soft_sides_are_not_too_wide():
    rng, misses = np.random.default_rng(0), []
    for _ in range(60):
        canvas, true = Canvas(60, 320, 240), PAGE + rng.uniform(-15, 15, (4, 2))
        canvas.polygon(true, 200)
        found = mv.detect_quadrilaterals(canvas.photograph(rng, (0.5, 2.5), (1, 12)), n=1)
        misses.append((found.corners - true) / found.corner_errors)
    assert 0.9 < (np.abs(misses) < 2).mean() < 0.99


def test_a_side_waits_for_the_pieces_beyond_a_fold_to_join():
    bends = [(1228, 108), (1408, 129), (1588, 150), (1768, 171)]
    ends = np.array([[(0, 100), (1200, 100)], *pairwise(bends)], float)
    sides = propose_sides(ends, np.full(4, 40.0), np.zeros(4, bool))
    assert sides["length"].max() == pytest.approx(np.hypot(1768, 71))


def test_labels_in_rows_stay_apart():
    image = np.full((300, 400), 40, np.uint8)
    for top, left in np.ndindex(5, 6):
        image[20 + 52 * top : 64 + 52 * top, 20 + 60 * left : 72 + 60 * left] = 210
    found = mv.detect_quadrilaterals(cv2.GaussianBlur(image, (0, 0), 0.8))
    np.testing.assert_allclose(found.sides, [[52, 44, 52, 44]] * 30, atol=0.2)
    assert len(mv.detect_quadrilaterals(image, roi=(10, 10, 128, 60))) == 2


def test_the_result_does_what_others_do():
    found = pickle.loads(pickle.dumps(mv.detect_quadrilaterals(image := photograph(page()))))
    np.testing.assert_allclose(found.scaled(2).to_dict()["area_error"], 4 * found.area_errors)
    np.testing.assert_allclose(found.distances([PAGE[0] - [3, 4], PAGE[:2].mean(0)]), [[5], [0]], atol=0.1)
    assert (found.predict(found.points[0]) == 0).all() and found[0].corners.shape == (4, 2)
    assert cv2.polylines(0 * image, found.to_opencv(), True, 255)[40, 70] == 255
    assert np.ptp(mv.draw(image, found)[40, 70]) > 100
    (many,) = mv.detect_many([image], kind="quadrilaterals")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(many)).scaled(2).quadrilaterals, found.scaled(2))
    for blank in np.zeros((1, 1)), image[90:110, 60:230]:
        none = mv.detect_quadrilaterals(blank, n=1)
        assert len(none) == 0 and everything(none).keys() == everything(found).keys()


def test_the_filed_sides_are_those_that_a_full_scan_finds():
    rng = np.random.default_rng(0)
    starts, steps = rng.uniform(-20, 700, (600, 2)), rng.normal(size=(600, 2)) * rng.lognormal(3, 1.3, (600, 1))
    sides = single_sides(np.stack([starts, starts + steps], 1), np.ones(600), np.zeros(600, bool))
    filed, near = sorted_by(sides, np.arange(len(sides)), "start"), np.empty(len(sides) + 1, np.int64)
    lengths, total = sides["length"], 0
    for side in sides[:300]:
        length, (dx, dy), (u, v) = side["length"], side["direction"], (sides["start"] - side["end"]).T
        for aside, ahead in (np.inf, 1.5), (3 + length / 20, np.inf):
            wanted = Wanted(*side["end"], length, length + 6, dx, dy, 0.3, aside, ahead)
            fits = (np.maximum(abs(u), abs(v)) < wanted.reach) & (PETTY * length < lengths) & (lengths <= length)
            fits &= (abs(u * dy - v * dx) < aside) & (abs(u * dx + v * dy) < ahead * lengths + 2 * SLACK)
            fits &= sides["direction"] @ [dx, dy] > wanted.cosine
            assert sorted(near[: listed(filed, wanted, near)]) == np.flatnonzero(fits).tolist()
            total += fits.sum()
    assert total > 1000


@numba.njit
def listed(filed, wanted, near):
    return list_near(filed, wanted, near)
