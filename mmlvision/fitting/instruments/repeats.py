"""Merged passes, and a standing sensor's frames, repeat each reading with a jitter. That is no further evidence."""

import math

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats, Indices, Records
from mmlvision.casts import int64, uint32
from mmlvision.compiling import kernel, part
from mmlvision.fitting.bands import rung, rung_top
from mmlvision.fitting.patches import FEW_POINTS
from mmlvision.fitting.scene import BINS, Scene
from mmlvision.fitting.tree import Tree, coordinate, list_within, squared_distance

JITTER = 0.04  # of the cloud's size: a clump's width times its points, at most. A fuller or wider one may be a shape
LEVELLING = 0.4  # the dimension under which points are clumps: within twice the radius, a curve has twice as many
REPEATED = 0.3  # the mean logarithm of a clump's size, at least: over two readings in five have a twin
UNEVEN = 0.15  # share of the points that lie a quarter nearer or farther than usual from their clump's middle


@part
def count_neighbours(points: Floats, tree: Tree, point: int, counts: Floats) -> None:
    """How many points lie on each rung of squared distances from one, up to twice the widest clump's."""
    index, inner, near = int64(tree.leaves[point]), (point, point + 1), True
    while index:
        outer = int64(tree.nodes[index]["first"]), int64(tree.nodes[index]["stop"])
        for first, stop in (outer[0], inner[0]), (inner[1], outer[1]):
            stride = (stop - first) // (2 * FEW_POINTS) + 1
            for other in range(first, stop * near, stride):
                step = rung(squared_distance(points, uint32(other), points[point]) / (2 * JITTER) ** 2) + len(counts)
                counts[min(max(step, 0), len(counts) - 1)] += stride * (step < len(counts))
        inner, index = outer, index // 2
        near = abs(coordinate(points, point, tree.nodes[index]["axis"]) - tree.nodes[index]["cut"]) < 2 * JITTER


@kernel
def repeat_radius(points: Floats, tree: Tree) -> float:
    """The distance at which the number of a point's neighbours levels off, as a mean of logarithms; or 0."""
    sums, probes = np.zeros((3, BINS + BINS // 2)), min(len(points) // 4, BINS)
    rises, gains, counts = sums[0], sums[1], sums[2]
    for probe in range(probes):
        count_neighbours(points, tree, int(len(points) * (probe * math.e % 1)), counts)
        total = 1.0
        for step in range(len(counts)):
            if counts[step]:
                rises[step] += math.log1p(counts[step] / total) / probes
                total, gains[step], counts[step] = total + counts[step], gains[step] + counts[step] / probes, 0
    radius, least, held, clump = 0.0, LEVELLING * math.log(2), 0.0, 1.0
    for step in range(len(rises) - 4):  # four rungs double the distance
        held, clump, width = (
            held + rises[step],
            clump + gains[step],
            2 * JITTER * math.sqrt(rung_top(step - len(rises))),
        )
        rise = (rises[step + 1] + rises[step + 2] + rises[step + 3] + rises[step + 4]) / min(held + TINY, 1.0)
        if held > REPEATED and rise < least and clump < min(JITTER / width, len(points) / FEW_POINTS):
            radius, least = 1.5 * width, rise
    return radius


@kernel
def first_readings(points: Floats, nodes: Records, radius: float) -> Indices:
    """For each point, the first of its clump."""
    firsts, near = np.full(len(points), -1, np.int32), np.empty(len(points), np.int32)
    for point in range(len(points)):
        for other in near[: list_within(points, nodes, points[point], radius, near) if firsts[point] < 0 else 0]:
            firsts[other] = point if firsts[other] < 0 else firsts[other]
    return firsts


def are_first_readings(scene: Scene) -> Flags | None:
    """Which points stand for a scene's clumps, if it has any. Tiny rings, and the nodes of a thin plate, are none."""
    if not (radius := repeat_radius(scene.points, scene.tree)):
        return None
    clumps = first_readings(scene.points, scene.tree.nodes, radius)
    sizes = np.bincount(clumps)[clumps]
    reach = np.linalg.norm([column - np.bincount(clumps, column)[clumps] / sizes for column in scene.points.T], axis=0)
    usual = np.where(sizes > FEW_POINTS, np.bincount(clumps, reach)[clumps] / sizes, np.median(reach))
    return clumps == np.arange(len(clumps)) if np.mean(abs(reach - usual) >= usual / 4) > UNEVEN else None
