import numpy as np
import pytest

from mmlvision.edges.layout import REACH
from mmlvision.edges.picture import load
from mmlvision.edges.pyramid import Focus, build_pyramid


def slopes_of(image):
    """Those of the finest layer's cells along x and y, in the picture's levels per pixel, and the cells' places."""
    pyramid = build_pyramid(picture := load(image), None, Focus(), 1)
    rows, columns, pitch = (pyramid.layers[0][f"light_{name}"] for name in ("rows", "columns", "pitch"))
    cells = pyramid.light[:, : rows * pitch].reshape(2, rows, pitch)[:, :, REACH : REACH + columns]
    return cells * (pyramid.contrast * picture.unit / 2), np.indices((rows, columns))[::-1] * 8 + 7.5


def test_the_slope_of_a_bowl():
    y, x = np.mgrid[:240, :320]
    slopes, (u, v) = slopes_of((x + 100) ** 2 / 2000 - (y + 150) ** 2 / 3000)
    assert slopes[:, 2:-2, 2:-2] == pytest.approx(np.array([(u + 100) / 1000, -(v + 150) / 1500])[:, 2:-2, 2:-2], 1e-3)
    assert slopes == pytest.approx(np.array([(u + 100) / 1000, -(v + 150) / 1500]), 0.1)


@pytest.mark.parametrize("angle", [0, 0.3, np.pi / 4])
@pytest.mark.parametrize("offset", [11, 150])
def test_a_step_is_no_light(angle, offset):
    y, x = np.mgrid[:240, :320]
    assert abs(slopes_of(100.0 * (x * np.cos(angle) + y * np.sin(angle) > offset))[0]).max() < 0.01


def test_a_transposed_picture_has_the_same_light():
    image = np.random.default_rng(0).normal(size=(200, 280)).cumsum(0).cumsum(1)
    assert slopes_of(image.T)[0][::-1].swapaxes(1, 2) == pytest.approx(slopes_of(image)[0], abs=1e-3)
