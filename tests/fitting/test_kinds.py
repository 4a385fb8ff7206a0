"""Several kinds in one selection, and the tree that the search walks."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import mmlvision as mv
from benchmarks import clouds
from mmlvision.compiling import kernel
from mmlvision.fitting.tree import build_nodes, link_nodes, list_around, sort_into
from tests.fitting.outlines import arc, segment, sheet


@pytest.mark.parametrize("seed", range(2))
def test_an_elbow_is_parted_from_its_pipes(seed):
    rng = np.random.default_rng(seed)
    truth = np.repeat(range(3), [2500, 1500, 2500])
    around, along = rng.uniform(0, 2 * np.pi, len(truth)), rng.random(len(truth))
    out, up, turn = 3.5 + np.cos(around), np.sin(around), along * np.pi / 2
    x = np.choose(truth, [out, out * np.cos(turn), -10 * along])
    y = np.choose(truth, [-10 * along, out * np.sin(turn), out])
    found = mv.fit(Rotation.from_quat(rng.normal(size=4)).apply(rng.normal(np.c_[x, y, up], 0.01)))
    assert [len(found.cylinders), len(found.tori), found.labels.max()] == [2, 1, 2]
    assert found.tori.major_radii == pytest.approx([3.5], rel=0.02)
    assert found.cylinders.lengths == pytest.approx([10, 10], rel=0.05)
    assert clouds.wrong_labels(found.labels, truth) < 0.04


def test_each_surface_is_its_simplest_kind():
    rng = np.random.default_rng(0)
    ball = 0.3 * clouds.directions(rng, 1500, 3) + [1, 1, 0.5]
    pipe = np.c_[arc(rng, 2000, axes=0.2, noise=0) + 2, rng.uniform(0, 1.5, 2000)]
    points = np.r_[sheet(rng, [0, 0, 0], [3, 0, 0], [0, 3, 0], 6000), rng.normal(np.r_[ball, pipe], 0.002)]
    found = mv.fit(points)
    assert [len(found.planes), len(found.spheres), len(found.cylinders), found.labels.max()] == [1, 1, 1, 2]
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
