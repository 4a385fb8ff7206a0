"""Pipe runs and turned parts: slight elbows, small steps, short faces, and the rims and ends of dense scans."""

import numpy as np
import pytest

import mmlvision as mv
from benchmarks import clouds
from tests.sets.solids import TURN, on_solid, scanned


def census(found):
    """The numbers of planes, spheres, cylinders, cones and tori."""
    return [len(getattr(found, kind)) for kind in ("planes", "spheres", "cylinders", "cones", "tori")]


def turned(rng, profile, count, turn=TURN):
    """Points spread evenly over a polyline of (radius, height) that is turned about the z axis, and each one's face."""
    corners = np.array(profile, float)
    steps = np.diff(corners, axis=0)
    lengths = np.hypot(*steps.T)
    faces, along = rng.choice(len(steps), 4 * count, p=lengths / lengths.sum()), rng.random((4 * count, 1))
    radii, heights = (corners[faces] + along * steps[faces]).T
    kept, angles = np.flatnonzero(rng.uniform(0, radii.max(), len(radii)) < radii)[:count], rng.uniform(0, turn, count)
    return np.c_[radii[kept] * np.cos(angles), radii[kept] * np.sin(angles), heights[kept]], faces[kept]


def run(rng, angle, count, turn=TURN):
    """Two pipes of radius 1 and length 8, an elbow of radius 3 between them, and each point's part."""
    along, around = rng.uniform(-8, 8 + 3 * angle, count), rng.uniform(0, turn, count)
    bent, out = np.clip(along / 3, 0, angle), 3 + np.cos(around)
    flat = (out + 1j * (along - 3 * bent)) * np.exp(1j * bent)
    return np.c_[flat.real, flat.imag, np.sin(around)], np.digitize(along, [0, 3 * angle])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("turn", [TURN, np.pi])
@pytest.mark.parametrize(("degrees", "noise"), [(15, 0.008), (22.5, 0.015), (30, 0.02), (45, 0.03)])
def test_a_slight_elbow_is_a_torus(degrees, noise, turn, seed):
    rng = np.random.default_rng(seed)
    points, truth = run(rng, np.radians(degrees), 10_000, turn)
    found = mv.fit(scanned(rng, points, noise, 300)[0])
    assert census(found) == [0, 0, 2, 0, 1]
    assert found.tori.minor_radii == pytest.approx([1], abs=noise / 2)
    assert clouds.wrong_labels(found.labels[: len(truth)], truth) < 0.03


@pytest.mark.parametrize("degrees", [15, 30, 60])
def test_a_mitre_has_no_elbow(degrees):
    rng, half = np.random.default_rng(degrees), np.radians(degrees) / 2
    across, up, along = (on_solid("cylinders", rng, 12_000)[0] * [2, 2, 5] + [0, 0, 4]).T
    x, y = across * np.cos(half) + along * np.sin(half), along * np.cos(half) - across * np.sin(half)
    points = np.c_[x, y * rng.choice([-1, 1], len(y)), up][y > 0]
    assert census(mv.fit(scanned(rng, points, 0.01, 300)[0])) == [0, 0, 2, 0, 0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sigmas", [5, 7, 10])
def test_a_stepped_shaft_is_no_cone(sigmas, seed):
    rng, wider = np.random.default_rng(seed), 1 + 0.01 * sigmas
    found = mv.fit(scanned(rng, turned(rng, [(1, 0), (1, 4), (wider, 4), (wider, 7)], 8000)[0], 0.01, 200)[0])
    assert census(found)[1:] == [0, 2, 0, 0]
    assert np.sort(found.cylinders.radii) == pytest.approx([1, wider], abs=0.002)


PARTS = {
    "tube": ([(1, 0), (1, 2), (0.8, 2), (0.8, 0)], [1, 0, 2, 0, 0]),
    "reducer": ([(1, 0), (1, 2.3), (0.65, 3.3), (0.65, 5.6)], [0, 0, 2, 1, 0]),
    "washer": ([(1, 0), (1, 0.22), (0.45, 0.22), (0.45, 0), (1, 0)], [2, 0, 2, 0, 0]),
    "shaft": ([(0, 0), (1, 0), (1, 2), (0.7, 2), (0.7, 4), (0.5, 4.2), (0, 4.2)], [3, 0, 2, 1, 0]),
    "taper": ([(1, 0), (1.1, 7)], [0, 0, 0, 1, 0]),
    "fillet": (
        [(2, 0), *(np.c_[1.3 - 0.3 * np.sin(t := np.linspace(0, np.pi / 2)), 0.3 - 0.3 * np.cos(t)]), (1, 2)],
        [1, 0, 1, 0, 1],
    ),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", PARTS)
def test_each_face_of_a_turned_part_is_its_own_kind(name, seed):
    rng, (profile, kinds) = np.random.default_rng(seed), PARTS[name]
    points = turned(rng, profile, 12_000, np.pi if seed == 3 else TURN)[0]
    assert census(mv.fit(scanned(rng, points, 0.01, 300 * (seed % 2))[0])) == kinds


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["cylinders", "spheres"])
def test_the_rims_of_a_dense_scan_are_no_plane(kind, seed):
    rng = np.random.default_rng(seed)
    halves = on_solid("cylinders" if kind == "cylinders" else "ellipsoids", rng, 150_000, np.pi, [1, 1, 1])[0]
    halves[:, 0] += 4 * rng.integers(5, size=len(halves))
    found = mv.fit(rng.normal(halves * [1, 1, 5 if kind == "cylinders" else 1], 0.004))
    assert len(found) == len(getattr(found, kind)) == 5


@pytest.mark.parametrize("seed", range(4))
def test_the_clutter_round_a_dense_part_is_no_slab(seed):
    rng = np.random.default_rng(seed)
    points = turned(rng, [(0, 0), (1, 0), (1, 3), (0, 3)], 150_000)[0]
    assert census(mv.fit(scanned(rng, points, 0.01, 15_000)[0])) == [2, 0, 1, 0, 0]


@pytest.mark.parametrize("clutter", [0, 2000])
@pytest.mark.parametrize("kind", ["cylinders", "cones", "tori"])
def test_noise_and_strays_do_not_lengthen_a_dense_surface(kind, clutter):
    rng, noise = np.random.default_rng(0), 0.005
    points = on_solid(kind, rng, 30_000, 2 if kind == "tori" else TURN)[0]
    found = getattr(mv, f"fit_{kind}")(scanned(rng, points, noise, clutter)[0])
    sizes, errors = (found.sweeps, found.sweep_errors) if kind == "tori" else (found.lengths, found.length_errors)
    assert sizes == pytest.approx([np.cos(0.6) if kind == "cones" else 2], abs=1.5 * noise)
    assert noise < errors[0] < 2 * noise


@pytest.mark.parametrize("kind", ["cylinders", "cones"])
def test_the_errors_of_sparse_lengths_cover_the_truth(kind):
    rng, true = np.random.default_rng(0), np.cos(0.6) if kind == "cones" else 2
    scans = (rng.normal(on_solid(kind, rng, 100)[0], 0.003) for _ in range(200))
    fits = [getattr(mv, f"fit_{kind}")(points, n=1, clutter=False)[0] for points in scans]
    assert 0.9 < np.mean([abs(found.length - true) < 2 * found.length_error for found in fits]) < 0.99


def test_a_bore_that_was_probed_in_rings_runs_from_the_first_to_the_last():
    angles, heights = np.meshgrid(np.linspace(0, TURN, 36, endpoint=False), [0, 1, 2, 3.0])
    points = np.random.default_rng(0).normal(
        np.c_[np.cos(angles.ravel()), np.sin(angles.ravel()), heights.ravel()], 1e-4
    )
    assert mv.fit_cylinders(points, n=1, clutter=False).lengths == pytest.approx([3], abs=1e-3)


def test_a_pipe_is_not_said_to_lie_on_a_line():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="fix no circle: they lie no closer to one than to a line"):
        mv.fit_circles(scanned(rng, turned(rng, [(1, 0), (1, 6)], 2000)[0], 0.01)[0], n=1)


@pytest.mark.parametrize("seed", range(6))
def test_a_count_forces_no_cone_on_a_pipe_and_its_clutter(seed):
    rng = np.random.default_rng(seed)
    with pytest.raises(ValueError, match="fix no cone"):
        mv.fit_cones(scanned(rng, turned(rng, [(1, 0), (1, 5)], 2400, np.pi)[0], 0.01, 120)[0], n=1)
