import numpy as np
import pytest

import mmlvision as mv

CAMERA = {"fx": 52.5, "fy": 48.0, "cx": 15.5, "cy": 9.25}
ROWS, COLUMNS = np.indices((24, 32))


def test_points_lie_on_the_pictured_plane_and_project_to_their_pixels():
    normal = np.array([0.3, -0.2, 1])
    depth = 2 / (normal[0] * (COLUMNS - 15.5) / 52.5 + normal[1] * (ROWS - 9.25) / 48 + normal[2])
    points = mv.points_from_depth(depth, **CAMERA)
    np.testing.assert_allclose(points @ normal, 2)
    pixels = points[:, :2] / points[:, 2:] * (52.5, 48) + (15.5, 9.25)
    np.testing.assert_allclose(pixels, np.column_stack([COLUMNS.ravel(), ROWS.ravel()]), atol=1e-12)


@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 1)])
def test_a_pixel_without_depth_is_a_row_of_nan(shape):
    depth = np.ma.masked_equal(np.reshape([0, -1, np.inf, np.nan, 7, 2], shape), 7)
    points = mv.points_from_depth(depth, fx=2, fy=-4, cx=0, cy=0)
    np.testing.assert_array_equal(points, [*[[np.nan] * 3] * 5, [2, -0.5, 2]])


def test_whole_millimetres_do_not_wrap():
    points = mv.points_from_depth(np.array([[60000, 0, 60000]], np.uint16), fx=1, fy=1, cx=np.uint8(2), cy=0)
    np.testing.assert_array_equal(points, [[-120000, 0, 60000], [np.nan] * 3, [0, 0, 60000]])


@pytest.mark.parametrize(
    ("depth", "camera", "error", "cause"),
    [
        (np.ones((4, 5, 3)), {}, ValueError, "one distance a pixel"),
        (np.ones(4), {}, ValueError, "shape"),
        ("depth.png", {}, TypeError, "read_image"),
        (ROWS, {"fx": 0}, ValueError, "not zero"),
        (ROWS, {"cy": np.nan}, ValueError, "cy must"),
        (ROWS, {"cx": None}, ValueError, "cx must"),
        (np.broadcast_to(1, (20_000, 20_000)), {}, ValueError, "limit"),
    ],
)
def test_wrong_input_is_named(depth, camera, error, cause):
    with pytest.raises(error, match=cause):
        mv.points_from_depth(depth, **CAMERA | camera)
