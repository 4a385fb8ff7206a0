"""What a camera's sensor and its JPEG encoder leave in a picture."""

import cv2
import numpy as np
import pytest

import mmlvision as mv
from tests.detection.fields import cover, exposed, one_per_cell, render, tally, turned


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def as_jpeg(picture, quality):
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_UNCHANGED)


def test_a_dim_jpeg_keeps_its_sides_near_the_vertical(rng):
    """Twenty tiles, 20 levels above their ground, that are turned by up to two degrees."""
    tiles = np.c_[one_per_cell(rng, 5, 4, 70, (16, 22)), rng.uniform(0, 0.04, 20)]

    def inside(x, y):
        return sum(np.abs(turned(x, y, (u, v), angle)).max(0) < half for u, v, half, angle in tiles)

    found = mv.detect_lines(as_jpeg(exposed(rng, 20 + 20 * render(inside, 350, 280), 1), 85))
    assert 76 <= (found.lengths > 25).sum() <= len(found) <= 82


def test_the_rings_that_jpeg_leaves_in_a_vignette_are_no_circles(rng):
    """About one picture in 150 still has one."""
    (y, x), false = np.mgrid[:480, :640], 0
    for _ in range(30):
        light = 200 - np.hypot(x - rng.uniform(100, 540), y - rng.uniform(100, 380)) ** 2 / rng.uniform(3e3, 2e4)
        false += len(mv.detect_circles(as_jpeg(exposed(rng, light, rng.uniform(0.5, 4)), 50)))
    assert false <= 1


def test_a_raw_frame_keeps_its_small_dots(rng):
    """Red and blue pixels get less light than green ones, and so the frame is one fine checkerboard."""
    true, mosaic = one_per_cell(rng, 12, 9, 24, (2.5, 3.5)), np.tile([[0.5, 1], [1, 0.6]], (108, 144))
    found = mv.detect_circles(exposed(rng, (230 - 90 * cover(true, 288, 216, 0.7)) * mosaic))
    assert tally(found, true, 0.7) == (0, 0)
