"""Several kinds in one selection, and the tree that the search walks."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import mmlvision as mv
from benchmarks import clouds
from mmlvision.compiling import kernel
from mmlvision.fitting.tree import build_nodes, link_nodes, list_around, sort_into
from tests.fitting.outlines import arc, segment, sheet
from tests.fitting.test_instruments import heading
from tests.sets.solids import on_solid, scanned


def elbow(rng, count=1500, noise=0.01):
    """Two pipes of radius 1 and length 10, a square elbow between them, and each point's part."""
    truth = np.repeat(range(3), [count * 5 // 3, count, count * 5 // 3])
    around, along = rng.uniform(0, 2 * np.pi, len(truth)), rng.random(len(truth))
    out, up, turn = 3.5 + np.cos(around), np.sin(around), along * np.pi / 2
    x = np.choose(truth, [out, out * np.cos(turn), -10 * along])
    y = np.choose(truth, [-10 * along, out * np.sin(turn), out])
    return Rotation.from_quat(rng.normal(size=4)).apply(rng.normal(np.c_[x, y, up], noise)), truth


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("count", "noise", "told"),
    [(1500, 0.01, None), (1500, 0.03, None), (200, 0.01, None), (1500, 0.01, 0.01), (1500, 0.01, 0.02)],
)
def test_an_elbow_is_parted_from_its_pipes(count, noise, told, seed):
    points, truth = elbow(np.random.default_rng(seed), count, noise)
    found = mv.fit(points, noise=told)
    assert [len(found.cylinders), len(found.tori), found.labels.max()] == [2, 1, 2]
    assert found.tori.major_radii == pytest.approx([3.5], rel=0.02)
    assert found.cylinders.lengths == pytest.approx([10, 10], rel=0.03)
    assert found.tori.sweeps == pytest.approx([np.pi / 2], abs=0.1)
    assert clouds.wrong_labels(found.labels, truth) < 0.02


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("told", [0.003, 0.009])
@pytest.mark.parametrize("kind", ["circles", "tori"])
def test_a_true_or_a_generous_noise_loses_no_ring(kind, told, seed):
    rng = np.random.default_rng(seed)
    found = getattr(mv, f"fit_{kind}")(scanned(rng, on_solid(kind, rng, 1500, 4)[0], clutter=150)[0], noise=told)
    assert found.counts == pytest.approx([1500], abs=30)


@pytest.mark.parametrize("seed", range(4))
def test_cones_and_elbows_are_not_cut_into_pipes(seed):
    rng = np.random.default_rng(seed)
    assert len(mv.fit_cylinders(elbow(rng)[0])) == 2
    for kind in ("cones", "tori"):
        assert len(mv.fit_cylinders(scanned(rng, on_solid(kind, rng, 3000)[0], clutter=100)[0])) == 0


@pytest.mark.parametrize("seed", range(4))
def test_a_fillet_and_one_side_of_a_heap_are_not_cut_into_other_kinds(seed):
    rng = np.random.default_rng(seed)
    turn, along = rng.random((2, 3000))
    bend = np.pi * (1 + along / 2)
    fillet = np.c_[(1.25 + 0.25 * np.cos(bend))[:, None] * heading(2 * np.pi * turn), 0.25 * np.sin(bend)]
    heap = np.sqrt(along)[:, None] * np.c_[0.4 * heading(2.2 * turn), np.ones(3000)]
    fillet, heap = (scanned(rng, points, 0.002, 30)[0] for points in (fillet, heap))
    assert [len(mv.fit_cylinders(fillet)), len(mv.fit_cones(fillet)), len(mv.fit_cylinders(heap))] == [0, 0, 0]


@pytest.mark.parametrize("seed", range(4))
def test_a_long_pipe_with_few_points_in_a_dense_scan_is_no_scan_line(seed):
    rng = np.random.default_rng(seed)
    pipe = np.c_[rng.uniform(0, 4, 200), 0.1 * heading(rng.uniform(0, 2.5, 200)) + 2]
    found = mv.fit(np.r_[sheet(rng, [0, 0, 0], [4, 0, 0], [0, 4, 0], 20_000), rng.normal(pipe, 0.002)])
    assert found.cylinders.radii == pytest.approx([0.1], abs=0.003)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["cylinders", "cones", "tori"])
def test_unknown_normals_are_estimated(kind, seed):
    rng = np.random.default_rng(seed)
    points = scanned(rng, on_solid(kind, rng, 1500, 4)[0], clutter=150)[0]
    assert getattr(mv, f"fit_{kind}")(points, normals=np.nan * points).counts == pytest.approx([1500], abs=30)


@pytest.mark.parametrize("seed", range(12))
def test_a_count_forces_no_ellipsoid_on_a_bell(seed):
    with pytest.raises(ValueError, match="the points fix no ellipsoid"):
        mv.fit_ellipsoids(np.random.default_rng(seed).normal(size=(500, 3)), n=1)


@pytest.mark.parametrize("seed", range(4))
def test_a_slightly_tapered_stem_is_still_a_cylinder(seed):
    rng = np.random.default_rng(seed)
    points = on_solid("cylinders", rng, 3000)[0]
    points[:, :2] *= 1 + 0.02 * points[:, 2:]
    assert mv.fit_cylinders(scanned(rng, points)[0]).radii == pytest.approx([0.5], abs=0.003)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("length", "noise"), [(0.1, 0.003), (0.2, 0.01)])
def test_a_short_bore_is_no_sphere(length, noise, seed):
    rng = np.random.default_rng(seed)
    found = mv.fit(scanned(rng, on_solid("cylinders", rng, 1000)[0] * [2, 2, length / 2], noise, 30)[0])
    assert len(found) == 1
    assert found.cylinders.radii == pytest.approx([1], abs=noise / 4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fit", [mv.fit_lines, mv.fit_circles])
def test_surfaces_hold_no_curves(fit, seed):
    rng = np.random.default_rng(seed)
    for surface in (rng.uniform(0, [3, 2, 0], (3000, 3)), clouds.directions(rng, 3000, 3)):
        assert len(fit(scanned(rng, surface, clutter=60)[0])) == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_ring_on_a_wall_is_the_only_circle(seed):
    rng = np.random.default_rng(seed)
    points = np.r_[on_solid("circles", rng, 600)[0], rng.uniform([-1.5, -1, 0], [1.5, 1, 0], (5000, 3))]
    assert mv.fit_circles(scanned(rng, points)[0]).radii == pytest.approx([0.5], abs=0.001)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("clutter", [True, False])
@pytest.mark.parametrize(
    ("truth", "kinds"),
    [("washer", "cones tori"), ("pipe", "cones tori"), ("rim", "spheres cylinders cones tori"), ("rod", "cylinders")],
)
def test_a_count_forces_no_wild_shape(truth, kinds, clutter, seed):
    rng = np.random.default_rng(seed)
    pipe = on_solid("cylinders", rng, 300)[0]
    scales = {"washer": rng.uniform(0.7, 1, (300, 1)) * [1, 1, 0], "pipe": 1, "rim": [1, 1, 0], "rod": [0, 0, 1]}
    points = scanned(rng, pipe * scales[truth])[0]
    for kind in kinds.split():
        with pytest.raises(ValueError, match=r"the points fix no .*: they"):
            getattr(mv, f"fit_{kind}")(points, n=1, clutter=clutter)


@pytest.mark.parametrize("fit", [mv.fit, mv.fit_lines, mv.fit_planes, mv.fit_circles, mv.fit_cones, mv.fit_ellipsoids])
@pytest.mark.parametrize("options", [{}, {"clutter": False}, {"method": "ao"}])
@pytest.mark.parametrize("points", [np.empty((0, 3)), np.ones((1, 3)), np.full((20, 3), np.nan)])
def test_too_few_points_give_an_empty_result(fit, options, points):
    found = fit(points, **options)
    assert len(found) == 0
    assert found.labels.tolist() == [-1] * len(points)
    assert found.predict(np.eye(3)).tolist() == [-1] * 3


@pytest.mark.parametrize("clutter", [True, False])
def test_each_surface_is_its_simplest_kind(clutter):
    rng = np.random.default_rng(0)
    ball = 0.3 * clouds.directions(rng, 1500, 3) + [1, 1, 0.5]
    pipe = np.c_[arc(rng, 2000, axes=0.2, noise=0) + 2, rng.uniform(0, 1.5, 2000)]
    points = np.r_[sheet(rng, [0, 0, 0], [3, 0, 0], [0, 3, 0], 6000), rng.normal(np.r_[ball, pipe], 0.002)]
    found = mv.fit(points, clutter=clutter)
    assert [len(found.planes), len(found.spheres), len(found.cylinders), found.labels.max()] == [1, 1, 1, 2]
    assert [*found.spheres.radii, *found.cylinders.radii] == pytest.approx([0.3, 0.2], abs=0.001)
    assert clutter or found.labels.min() == 0
    np.testing.assert_array_equal(found.predict(points), found.labels)
    assert clouds.wrong_labels(found.labels, np.repeat(range(3), [6000, 1500, 2000])) < 0.01


def test_each_curve_is_its_simplest_kind():
    rng = np.random.default_rng(0)
    rounds = arc(rng, 200, axes=1, noise=0.01), arc(rng, 200, axes=(2, 1), noise=0.01) + 4
    found = mv.fit(np.r_[segment(rng, [-2, 2], [1, 6], 200, 0.01), *rounds])
    assert [len(found.lines), len(found.circles), len(found.ellipses)] == [1, 1, 1]


@pytest.mark.parametrize("d", [2, 3, 5])
@pytest.mark.parametrize("tied", [False, True])
def test_the_cuts_give_each_point_its_own_leaf_again(d, tied):
    points = np.random.default_rng(d).normal(size=(3000, d))
    points = points.round() if tied else points
    nodes, rows, leaves = build_nodes(points, 6)
    again = nodes.copy()
    order = sort_into(again, points)[1]
    np.testing.assert_array_equal(again[["first", "stop"]][1:], nodes[["first", "stop"]][1:])
    np.testing.assert_array_equal(leaves[order.argsort()], leaves[rows.argsort()])


def test_a_ball_lists_all_its_points_and_near_points_lie_in_linked_leaves():
    points, around = np.random.default_rng(0).random((4000, 3)), kernel(list_around.function)
    nodes, rows, leaves = build_nodes(points, 7)
    points, listed, links = points[rows], np.empty(4000, np.int32), link_nodes(nodes, 3, len(nodes))
    for point in range(0, 4000, 100):
        distances = np.linalg.norm(points - points[point], axis=1)
        assert set(np.flatnonzero(distances < 0.2)) <= set(listed[: around(nodes, points[point], 0.2, 1, listed)])
        leaf = nodes[leaves[point]]
        assert set(leaves[distances < 0.03]) <= {leaves[point], *links[leaf["first_link"] : leaf["stop_link"]]}
