"""Pictures with known shapes, and comparisons with them."""

import numpy as np

from benchmarks.scenes import Canvas


def photograph(canvas, seed=0, blur=0.8, noise=2.0):
    return canvas.photograph(np.random.default_rng(seed), (blur, blur), (noise, noise))


def disc(canvas, x, y, radius, level):
    canvas.ellipse(np.array([x, y, radius, radius, 0.0]), level)


def discs(circles, width=160, height=120, level=60, ground=180, **camera):
    canvas = Canvas(ground, width, height)
    for circle in circles:
        disc(canvas, *circle, level)
    return photograph(canvas, **camera)


def regular(x, y, radius, sides, turn=0.3):
    angles = turn + 2 * np.pi * np.arange(sides) / sides
    return np.c_[x + radius * np.cos(angles), y + radius * np.sin(angles)]


def mixed(**camera):
    """A disc, an ellipse, a square and a pen stroke."""
    canvas = Canvas(190, 301, 222)
    disc(canvas, 60.3, 58.6, 33.2, 70)
    canvas.ellipse(np.array([205.2, 60.7, 52, 26, 0.4]), 40)
    canvas.polygon(regular(75, 160, 46, 4), 90)
    canvas.stroke(np.array([150.0, 190, 280, 135]), 2, 30)
    return photograph(canvas, **camera)


def assert_same(found, true, tolerance):
    """The same shapes in any order. A line's ends may be swapped."""
    found, true = np.asarray(found), np.asarray(true, float)
    assert found.shape == true.shape, found
    gaps = abs(found[:, None] - true).max(2)
    if true.shape[1] == 4:
        gaps = np.minimum(gaps, abs(found[:, None, [2, 3, 0, 1]] - true).max(2))
    assert gaps.min(0).max(initial=0) <= tolerance, (gaps.min(0), found)
