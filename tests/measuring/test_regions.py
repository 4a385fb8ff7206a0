"""`roi=`, and the sizes of particles."""

import numpy as np
import pytest

import mmlvision as mv
from tests.detection.drawing import discs
from tests.results import scenes

TRUE = [[40.3, 50.6, 21.2], [112.7, 62.1, 30.4]]


def test_a_region_gives_what_its_crop_gives_in_the_whole_picture():
    image = discs(TRUE)
    found, crop = mv.detect_circles(image, roi=(75, 20, 400, 85.5)), mv.detect_circles(image[20:106, 75:])
    np.testing.assert_allclose(found, np.asarray(crop) + np.array([75, 20, 0]))
    assert len(found) == 1 and found.image_shape == image.shape
    assert len(mv.detect_circles(image, roi=(75, 20, 80, 85), mask=np.indices(image.shape)[1] < 70)) == 0


@pytest.mark.parametrize("roi", [(160, 0, 9, 9), (-9, 0, 9, 9), (0, 0, 0, 9), (1, 2, 3), 5, "abcd", (0, 0, np.nan, 9)])
def test_a_bad_region_is_named(roi):
    with pytest.raises(ValueError, match="roi"):
        mv.detect(np.zeros((120, 160)), roi=roi)


def test_sizes_and_the_border():
    circles = scenes.circles((20, 30, 10), (9, 50, 10), (60, 90, 9.4), (110, 50, 9.6)).scaled(2)
    np.testing.assert_allclose([circles.diameters[0], circles.areas[0]], [40, 400 * np.pi])
    assert circles.at_border.tolist() == circles.to_dict()["at_border"] == [False, True, False, True]
    ellipses = scenes.ellipses((20, 12, 18, 8, 0), (20, 12, 18, 8, np.pi / 2))
    np.testing.assert_allclose([ellipses[0].diameter, ellipses[0].area], [24, 144 * np.pi])
    assert ellipses.at_border.tolist() == [False, True]


def test_the_error_of_an_area_is_its_scatter_even_on_a_partial_arc():
    rng, true = np.random.default_rng(0), (0, 0, 3, 2, 0.4)
    groups = scenes.on_ellipse(true, np.linspace(0, 3.5, 80)) + rng.normal(0, 0.01, (300, 80, 2))
    fitted = scenes.result(mv.Ellipses, scenes.result(mv.Ellipses, [true] * 300, groups)._fitted, groups)
    assert fitted.areas.std() == pytest.approx(fitted.area_errors.mean(), rel=0.12)
    assert fitted.diameters.std() == pytest.approx(fitted.diameter_errors.mean(), rel=0.12)
    assert fitted.at_border is None
