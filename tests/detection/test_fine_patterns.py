"""Small, thin and crowded shapes, and patterns that only look like them."""

import cv2
import numpy as np
import pytest

import mmlvision as mv
from benchmarks.scenes import Canvas
from tests.detection.drawing import assert_same, discs, photograph
from tests.detection.fields import cover, exposed, one_per_cell, render, smeared_noise, tally, turned


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.mark.parametrize("radius", range(4, 14))
def test_a_lone_small_disc_without_noise(radius):
    image = cv2.circle(np.full((90, 90), 200, np.uint8), (45, 45), radius, 40, -1, cv2.LINE_AA)
    image = cv2.GaussianBlur(image, (0, 0), 1)
    assert_same(mv.detect_circles(image), [(45, 45, np.sqrt((200.0 - image).sum() / 160 / np.pi))], 0.2)


@pytest.mark.parametrize("level", [60, 150])
@pytest.mark.parametrize("radius", [3.5, 4, 5])
def test_a_lone_small_disc_in_noise(radius, level):
    assert_same(mv.detect_circles(discs([(80.3, 60.4, radius)], level=level)), [(80.3, 60.4, radius)], 0.3)


@pytest.mark.parametrize(("length", "width"), [(12, 1.5), (16, 2), (23, 2.5)])
def test_each_tick_of_a_scale_is_one_line(length, width):
    canvas, turns = Canvas(225, 300, 300), np.exp(2j * np.pi * np.arange(24) / 24)[:, None]
    true = (150.2 + 149.6j + turns * [135 - length, 135]).view(float)
    for tick in true:
        canvas.stroke(tick, width, 30)
    assert_same(mv.detect_lines(photograph(canvas)), true, 1.5)
    assert len(true) - (length <= 12) <= len(mv.detect(photograph(canvas)).lines) <= len(true)  # a stated limit


@pytest.mark.parametrize("pitch", [6.5, 7.5, 8.5])
def test_close_rules_are_their_ink_and_not_the_paper_between(rng, pitch):
    canvas, rules = Canvas(225, 240, 240), np.add.outer(1j * pitch * np.arange(-9, 10), [-80, 80])
    true = (rules * np.exp(1j * rng.uniform(0, 3)) + 120 + 120j).view(float)
    for rule in true:
        canvas.stroke(rule, 1.5, 40)
    assert_same(mv.detect_lines(photograph(canvas, noise=3)), true, 1)


def test_soft_dots_under_smeared_noise(rng):
    true = one_per_cell(rng, 10, 10, 48, (8, 8))
    image = exposed(rng, 80 + 80 * cover(true, 480, 480, 3) + 6 * smeared_noise(rng, (480, 480), 1.5), 0)
    missed, false = tally(mv.detect_circles(image), true, 2.5)
    assert missed <= 5
    assert false <= 3


def test_bold_dots_on_a_mottled_ground(rng):
    true = one_per_cell(rng, 3, 3, 120, (4, 7))
    assert_same(
        mv.detect_circles(exposed(rng, 150 + 5 * smeared_noise(rng, (360, 360), 2) - 90 * cover(true, 360, 360))),
        true,
        0.7,
    )


def test_small_dots_that_are_eight_times_the_noise(rng):
    true = one_per_cell(rng, 14, 14, 16, (3, 4))
    missed, false = tally(mv.detect_circles(exposed(rng, 200 - 40 * cover(true, 224, 224, 0.8), 5)), true, 1)
    assert missed <= 10
    assert not false


def test_jpeg_blocks_are_not_lines(rng):
    true = [(*rng.uniform(100, 380, 2), rng.uniform(8, 14))]
    image = exposed(rng, 128 + 80 * cover(true, 640, 480), 4)
    found = mv.detect(cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], 0))
    assert len(found.lines) <= 2
    assert_same(found.circles, true, 0.5)


@pytest.mark.parametrize("degrees", [0, 15, 30, 45])
def test_a_fine_checkerboard_keeps_its_lines(rng, degrees):
    side, angle = rng.uniform(8, 9), np.radians(degrees + rng.uniform(-3, 3))

    def board(x, y):
        u, v = np.floor(np.divide(turned(x, y, (110, 110), angle), side))
        return (np.maximum(abs(u + 0.5), abs(v + 0.5)) < 7) * ((u + v) % 2)

    found = mv.detect_lines(exposed(rng, 220 - 180 * render(board, 220, 220, 0.7)))
    ends = np.divide(turned(*np.asarray(found).reshape(-1, 2, 2).T, (110, 110), angle), side)
    on_a_rule = (abs(ends - ends.mean(1, keepdims=True).round()) < 1 / side).all(1).any(0)
    assert found.lengths[on_a_rule].sum() > 0.6 * 98 * 4 * side  # the sides of its 98 dark squares


def test_thin_outlines_on_a_grainy_ground(rng):
    true = np.array([(35 + 75 * k, 60 + 0.6 * k, 0) for k in range(8)]) + rng.uniform([-5, -5, 13], [5, 5, 16])
    half = np.array([0, 0, 0.75])
    rims = cover(true + half, 600, 160, 0.7) - cover(true - half, 600, 160, 0.7)
    ground = 126 + 7 * smeared_noise(rng, rims.shape, 1.2) - 6 * cover(true, 600, 160)
    assert_same(mv.detect_circles(exposed(rng, ground - 45 * rims)), true, 1)


@pytest.mark.parametrize("least", [10, 13])
def test_beads_that_nearly_touch(rng, least):
    radius, turn = rng.uniform(least, least + 3), np.exp(1j * rng.uniform(0, 1))
    places = (2 * radius + rng.uniform(0.5, 1)) * np.add.outer(np.arange(-5, 6), np.arange(-5, 6) * (-1) ** (1 / 3))
    places = places[abs(places) < 130] * turn + 160 + 160j
    true = np.c_[places.real, places.imag, np.full(len(places), radius)]
    assert_same(mv.detect_circles(exposed(rng, 50 + 150 * cover(true, 320, 320, 0.9))), true, 0.7)


@pytest.mark.parametrize("neighbours", [4, 6])
@pytest.mark.parametrize("reach", [7, 12], ids=["a_raft", "all_of_the_picture"])
@pytest.mark.parametrize("least", [9, 18])
def test_beads_that_touch(rng, neighbours, reach, least):
    radius, turn, steps = rng.uniform(least, 1.3 * least), np.exp(1j * rng.uniform(0, 2)), np.arange(-9, 10)
    places = 2 * np.add.outer(steps, steps * (-1) ** (2 / neighbours)) * turn + complex(*rng.uniform(-0.5, 0.5, 2))
    places, half = places[abs(places) < reach] * radius, int(9 * radius)
    true = np.c_[places.real + 2 * half, places.imag + 2 * half, np.full(len(places), radius)]
    levels = 200 - 140 * cover(true, 4 * half, 4 * half, 0.7)[half:-half, half:-half]
    found, true = np.asarray(mv.detect_circles(exposed(rng, levels))), true - [half, half, 0]
    whole, inner = true[(abs(true[:, :2] - half) < half - radius).all(1)], (abs(found[:, :2] - half) < half).all(1)
    assert tally(found, whole, 1)[0] <= 0.05 * len(whole) and tally(found[inner], true, 1.5)[1] == 0
    assert tally(found, true, radius / 3)[1] == 0  # a sliver at the border fixes its bead less well


def test_grainy_rings_that_leave_the_picture(rng):
    (y, x), centre, radii = (
        np.mgrid[:400, :440],
        rng.uniform(170, 210, 2),
        np.arange(50, 240, 45) + rng.uniform(-6, 6, 5),
    )
    distance = np.hypot(x - centre[0], y - centre[1])
    rings = sum(rng.uniform(80, 200) * np.exp(-((distance - radius) ** 2) / 2.4) for radius in radii)
    counts = rng.poisson(40 + rings * np.exp(0.7 * smeared_noise(rng, x.shape, 1.3)))
    assert_same(mv.detect_circles(np.uint16(counts)), [(*centre, radius) for radius in radii], 0.5)


@pytest.mark.parametrize("period", [9, 12, 15])
def test_a_circle_of_short_dashes_is_one_circle(rng, period):
    u, v, radius = *rng.uniform(95, 105, 2), rng.uniform(30, 80)
    dashes = int(2 * np.pi * radius / period)

    def ink(x, y):
        return (abs(np.hypot(x - u, y - v) - radius) < 1) & (np.arctan2(y - v, x - u) * dashes / 2 / np.pi % 1 < 0.6)

    found = mv.detect(exposed(rng, 225 - 170 * render(ink, 200, 200, 0.7)))
    assert_same(found.circles, [(u, v, radius)], 0.7)
    assert len(found.lines) == len(found.ellipses) == 0


@pytest.mark.parametrize("radius", [4, 6, 9])
def test_a_ring_of_close_holes_is_its_holes(rng, radius):
    count = int(2 * np.pi * 80 / (2 * radius + 3))
    places = 80 * np.exp(2j * np.pi * (np.arange(count) + rng.uniform()) / count) + 100 + 100j
    true = np.c_[places.real, places.imag, np.full(count, radius)]
    assert_same(mv.detect_circles(exposed(rng, 200 - 150 * cover(true, 200, 200, 0.8))), true, 0.4)


def test_a_disc_behind_a_mesh_comes_before_its_cells(rng):
    (u, v), radius, angle = rng.uniform(45, 55, 2), rng.uniform(14, 20), rng.uniform(0, np.pi)

    def scene(x, y):
        wire = np.minimum(*np.mod(turned(x, y, (0, 0), angle), 15)) < 1.2
        return np.where(wire, 240, np.where(np.hypot(x - u, y - v) < radius, 80, 170))

    assert_same(mv.detect_circles(exposed(rng, render(scene, 100, 100, 0.8)), n=1), [(u, v, radius)], 1.5)


@pytest.mark.parametrize("quality", [30, 50, 75])
@pytest.mark.parametrize("tint", [1, (1, 0.8, 0.55)])
def test_a_compressed_sky_has_no_lines(rng, quality, tint):
    y, x = np.mgrid[:300, :400]
    sky = exposed(rng, np.multiply.outer(90 + rng.uniform(15, 40) * (x / 400 + (y / 300) ** 2), tint))
    jpeg = cv2.imencode(".jpg", sky, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    assert len(mv.detect_lines(cv2.imdecode(jpeg, cv2.IMREAD_UNCHANGED))) == 0
