"""Many shapes in clutter, with nothing given, against the labels that made them."""

import pickle
from functools import partial

import numpy as np
import pytest
from skimage import data

import mmlvision as mv
from benchmarks import clouds
from benchmarks.points import one_shape
from tests.fitting.outlines import arc, segment, sheet

# The fitter, the generator, the number of clouds, and the share of wrong labels allowed. Where shapes cross clutter
# and each other, even the true shapes leave 0.04.
SUITES = {
    "segments": (mv.fit_lines, clouds.segments, 80, 0.06),
    "segments in space": (mv.fit_lines, partial(clouds.segments, dimension=3), 10, 0.015),
    "arcs": (mv.fit_circles, clouds.arcs, 20, 0.06),
    "ellipses": (mv.fit_ellipses, partial(clouds.arcs, flattest=0.4), 10, 0.08),
    "domes": (mv.fit_spheres, clouds.domes, 3, 0.02),
    "rooms": (mv.fit_hyperplanes, partial(clouds.room, count=100_000), 2, 0.008),
    "slabs": (mv.fit_hyperplanes, clouds.slabs, 4, 0.03),
}


@pytest.mark.parametrize("method", ["hci", "ao"])
@pytest.mark.parametrize("suite", SUITES)
def test_shapes_are_found_and_counted(suite, method):
    fit, make, count, allowed = SUITES[suite]
    wrong, counted = [], []
    for seed in range(count):
        points, true, _ = make(np.random.default_rng(seed))
        found = fit(points, method=method)
        wrong.append(clouds.wrong_labels(found.labels, true))
        counted.append(len(found) == true.max() + 1)
        assert (found.bits > 0).all()
        assert (np.diff(found.bits) <= 0).all()
    assert np.mean(wrong) <= allowed
    assert np.mean(counted) >= 0.85


@pytest.mark.parametrize("kind", ["lines", "hyperplanes", "spheres"])
@pytest.mark.parametrize("d", [2, 10, 40])
def test_one_shape_in_any_dimension(kind, d):
    points, true, _ = one_shape(kind, d, np.random.default_rng(d))
    found = getattr(mv, f"fit_{kind}")(points)
    assert len(found) == 1
    assert clouds.wrong_labels(found.labels, true) < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_room_of_a_hundred_points(seed):
    """Faces of ten points or more are found."""
    points, true, _ = clouds.room(np.random.default_rng(seed), 100)
    labels = mv.fit_planes(points).labels
    for face in np.flatnonzero(np.bincount(true + 1)[1:] >= 10):
        assert np.bincount(labels[true == face] + 1)[1:].max(initial=0) >= 0.8 * np.count_nonzero(true == face)


@pytest.mark.parametrize("kind", ["hyperplanes", "spheres"])
def test_a_shape_with_hundreds_of_parameters(kind):
    points, true, _ = one_shape(kind, 260, np.random.default_rng(0))
    found = getattr(mv, f"fit_{kind}")(points)
    assert len(found) == 1
    assert clouds.wrong_labels(found.labels, true) < 0.01


def test_lines_in_many_dimensions_stay_apart():
    rng = np.random.default_rng(0)
    points = np.concatenate([segment(rng, *rng.random((2, 50))) for _ in range(3)])
    assert clouds.wrong_labels(mv.fit_lines(points).labels, np.repeat(range(3), 100)) < 0.02


def test_each_shape_has_its_own_noise():
    rng = np.random.default_rng(0)
    points = np.r_[segment(rng, [0, 0], [1, 0.2], 400, 0.001), segment(rng, [0, 1], [1, 0.7], 400, 0.01)]
    np.testing.assert_allclose(mv.fit_lines(np.r_[points, rng.random((200, 2))]).rms, [0.001, 0.01], rtol=0.15)


def test_a_plate_of_small_circles():
    rng = np.random.default_rng(0)
    centres = 10.0 * np.array(list(np.ndindex(12, 8)))
    found = mv.fit_circles(np.concatenate([arc(rng, 80, axes=4, noise=0.05) + centre for centre in centres]))
    assert len(found) == 96
    assert np.linalg.norm(found.centers - centres[:, None], axis=2).min(1).max() < 0.05


def test_a_table_top_leaves_the_wall_at_its_height():
    rng = np.random.default_rng(0)
    wall, top = sheet(rng, [0, 0, 0], [3, 0, 0], [0, 0, 2], 8000), sheet(rng, [1, 0.5, 0.7], [1, 0, 0], [0, 1, 0])
    found = mv.fit_hyperplanes(np.r_[wall, top])
    assert len(found) == 2
    assert not (found.labels[:8000] == 1).any()


@pytest.mark.parametrize(("groove", "faces"), [(True, 2), (False, 1)])
def test_a_seam_parts_two_faces_and_a_shadow_does_not(groove, faces):
    points = sheet(np.random.default_rng(0), [0, 0, 0], [2, 0, 0], [0, 1, 0], 6000, 0.001)
    depth = np.maximum(0.04 - abs(points[:, 0] - 1), 0) / 2
    points[:, 2] -= depth
    found = mv.fit_hyperplanes(points if groove else points[depth == 0])
    assert np.count_nonzero(found.counts > 1000) == faces
    given = points if groove else points[depth == 0]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(found)).predict(given), found.labels)


@pytest.mark.parametrize(("degrees", "step", "planes"), [(1, 0, 1), (2, 0, 2), (6, 0, 2), (0, 0.02, 2)])
def test_a_slight_bend_is_one_plane_but_a_ramp_or_a_step_is_two(degrees, step, planes):
    points = sheet(np.random.default_rng(0), [-2, 0, 0], [4, 0, 0], [0, 2, 0], 4000, 0.0005)
    points[:, 2] += (points[:, 0] > 0) * (step + points[:, 0] * np.tan(np.radians(degrees)))
    assert len(mv.fit_hyperplanes(points)) == planes


def test_the_floor_under_the_motorcycle_is_one_plane():
    disparity = data.stereo_motorcycle()[2][::2, ::2]
    y, x = 2 * np.indices(disparity.shape)
    focal, baseline, shift, centre = 994.978, 193.001, 31.086, (311.193, 254.877)  # from the data set's description
    z = np.where(np.isfinite(disparity), focal * baseline / (disparity + shift), np.nan)
    found = mv.fit_hyperplanes(np.dstack([(x - centre[0]) * z / focal, (y - centre[1]) * z / focal, z]).reshape(-1, 3))
    floor = (y > 460) & (x > 250) | (y > 330) & (y < 400) & (x < 100) | (y > 320) & (x > 700)
    assert np.mean(found.labels.reshape(z.shape)[floor & np.isfinite(z)] == 0) > 0.97
    assert found.rms.min() > 0.01  # millimetres: the plane of a pixel row is exact, and is no surface


def test_edge_points_of_a_picture():
    y, x = np.indices((160, 300))
    disc, card = 50 - np.hypot(x - 80.3, y - 79.6), np.minimum(45 - abs(x - 220), 55 - abs(y - 80))
    edges = mv.edge_points(np.uint8(60 + 140 / (1 + np.exp(-2 * np.maximum(disc, card).clip(-20, 20)))))
    np.testing.assert_allclose(np.asarray(mv.fit_circles(edges)), [[80.3, 79.6, 50]], atol=0.1)
    np.testing.assert_allclose(np.sort(mv.fit_lines(edges).lengths), [90, 90, 110, 110], atol=6)
