"""Cylinders, against the shapes that made the points and against SciPy."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

import mmlvision as mv
from benchmarks import clouds
from tests.fitting.outlines import ball_on_table, sheet


def tube(rng, count, radius, length, turn=2 * np.pi, noise=0.003):
    """Points about the z axis."""
    angles, heights = rng.uniform(0, turn, count), rng.uniform(-length / 2, length / 2, count)
    return np.c_[radius * np.cos(angles), radius * np.sin(angles), heights] + rng.normal(0, noise, (count, 3))


@pytest.mark.parametrize(("length", "turn"), [(0.3, 2 * np.pi), (4, np.pi), (100, 2 * np.pi)])
@pytest.mark.parametrize("seed", range(3))
def test_a_cylinder_of_any_proportions_in_clutter(length, turn, seed):
    rng = np.random.default_rng(seed)
    own, turned = tube(rng, 3000, 1, length, turn, 0.01), Rotation.from_quat(rng.normal(size=4))
    points = turned.apply(np.r_[own, rng.uniform(own.min(0) - 1, own.max(0) + 1, (300, 3))]) + 50
    found = mv.fit_cylinders(points)
    assert clouds.wrong_labels(found.labels, np.repeat([0, -1], [3000, 300])) < 0.02
    assert found.radii == pytest.approx([1], abs=0.005)
    assert found.lengths == pytest.approx([length], abs=0.03 * length + 0.08)
    assert abs(found.directions[0] @ turned.apply([0, 0, 1])) > 0.9999
    assert found.coverage == pytest.approx([turn / (2 * np.pi)], abs=0.2)


@pytest.mark.parametrize("seed", range(4))
def test_clutter_on_its_continuation_hardly_lengthens_a_pipe(seed):
    rng = np.random.default_rng(seed)
    points = np.r_[tube(rng, 7000, 1, 10, noise=0.01), rng.uniform([-2, -2, -7], [2, 2, 7], (2000, 3))]
    assert mv.fit_cylinders(points).lengths == pytest.approx([10], rel=0.04)


def test_a_wall_and_a_ball_are_no_cylinders():
    rng = np.random.default_rng(0)
    assert len(mv.fit_cylinders(sheet(rng, [0, 0, 0], [3, 0, 0], [0, 2, 1]))) == 0
    assert len(mv.fit_cylinders(ball_on_table(rng))) == 0


def test_the_plain_fit_agrees_with_scipy():
    points = tube(np.random.default_rng(0), 150, 0.5, 2, np.pi, 0.01)

    def residuals(p):
        return (
            np.linalg.norm(np.cross(points - [*p[:2], 0], [*p[2:4], 1]), axis=1) / np.hypot(1, np.hypot(*p[2:4])) - p[4]
        )

    best = least_squares(residuals, [0, 0, 0, 0, 0.5], "3-point", xtol=1e-14, ftol=1e-14, gtol=1e-14).x
    found = mv.fit_cylinders(points, n=1, clutter=False)[0]
    np.testing.assert_allclose([*found.direction[:2] / found.direction[2], found.radius], best[2:], atol=1e-7)


def test_standard_errors_match_the_scatter_of_repeated_fits():
    rng, turned = np.random.default_rng(0), Rotation.from_rotvec([0.3, -0.4, 0.2])
    fits = [mv.fit_cylinders(turned.apply(tube(rng, 300, 0.5, 2, np.pi)), n=1) for _ in range(150)]
    values, errors = (np.concatenate([getattr(found, name) for found in fits]) for name in ("parameters", "errors"))
    np.testing.assert_allclose(values.std(0)[3:7], errors.mean(0)[3:7], rtol=0.2)


def test_results_scale_export_pickle_and_plot():
    points = tube(np.random.default_rng(0), 1000, 0.5, 2)
    found = pickle.loads(pickle.dumps(mv.fit_cylinders(points)))
    np.testing.assert_array_equal(found.predict(points), found.labels)
    np.testing.assert_allclose(found.distances([[0, 0, 5], [2, 0, 0]]), [[0.5], [1.5]], atol=0.01)
    np.testing.assert_allclose(np.asarray(found.scaled(10)), [[0, 0, 0, 0, 0, 1, 5, 20]], atol=0.2)
    assert json.loads(found.to_json())[0]["radius"] == pytest.approx(0.5, abs=0.001)
    assert mv.plot(points, found).get_title() == "1 cylinder"
    assert found[:0].to_dict()["radius_error"] == []


def test_the_command_fits_them_and_planes_do_not_load_them(tmp_path):
    np.save(tmp_path / "pipe.npy", tube(np.random.default_rng(0), 1000, 0.5, 2))
    command = [
        sys.executable,
        "-m",
        "mmlvision",
        "fit",
        tmp_path / "pipe.npy",
        "--kind",
        "cylinders",
        "--format",
        "jsonl",
    ]
    assert json.loads(subprocess.check_output(command))["length"] == pytest.approx(2, abs=0.05)
    code = "import sys, numpy, mmlvision; mmlvision.fit_planes(numpy.eye(3)); print('implicit' in str(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("inner", "noise"), [(0.17, 0.003), (0.18, 0.0005)])
def test_a_tube_has_two_walls(inner, noise, seed):
    rng, radii = np.random.default_rng(seed), np.repeat([0.2, inner], 2000)
    walls = radii * np.exp(1j * rng.uniform(0, 2 * np.pi, len(radii)))
    found = mv.fit(rng.normal(np.c_[walls.real, walls.imag, rng.uniform(0, 2, len(radii))], noise))
    np.testing.assert_allclose(np.sort(found.cylinders.radii), [inner, 0.2], atol=noise / 5)


@pytest.mark.parametrize("seed", range(12))
def test_a_rack_of_sparse_pipes_is_no_slab(seed):
    rng = np.random.default_rng(seed)
    rack = np.concatenate([np.add(tube(rng, 1500, 0.05, 3, np.pi, 0.002), [0.2 * k, 0, 0]) for k in range(6)])
    assert mv.fit(rack[:, [0, 2, 1]]).cylinders.radii == pytest.approx([0.05] * 6, abs=0.001)


@pytest.mark.parametrize(("options", "tolerance"), [({}, 0.001), ({"n": 2}, 0.001), ({"clutter": False}, 0.02)])
@pytest.mark.parametrize("seed", range(3))
def test_the_two_pipes_of_a_reducer(options, tolerance, seed):
    """Without clutter they share the cone between them."""
    rng = np.random.default_rng(seed)
    points = tube(rng, 6000, 1, 2, noise=0)
    points[:, :2] *= np.clip(0.8 + 2 * points[:, 2:], 0.6, 1)
    found = mv.fit_cylinders(rng.normal(points, 0.003), **options)
    assert np.sort(found.radii) == pytest.approx([0.6, 1], abs=tolerance)
