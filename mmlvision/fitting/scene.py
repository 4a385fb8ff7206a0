"""What the compiled search looks at, the memory that it works in, and its calls to a kind's formulas."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Records
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.fitting.patches import BINS, FREE, STATE, Patch
from mmlvision.fitting.tree import Tree, build_tree
from mmlvision.linking import call
from mmlvision.sets.geometry import SCRATCH

SIMILAR = 0.8  # patches whose sizes or noises agree to this share count as alike


class Scene(NamedTuple):
    """Some points of a cloud, in units of its size and in the order of their tree, and what is known about them."""

    points: Floats  # (n, d)
    normals: Floats  # (n, d) unit vectors, NaN where unknown; (0, d) if none were given
    steps: Floats  # the table of `rounding_steps`
    owners: Indices  # the patch that holds each point, or FREE
    holders: Records  # the states of those patches
    tree: Tree
    least_noise: float
    noise: float  # 0 unless the user knows it


class Work(NamedTuple):
    band: Indices  # the points near a patch,
    offsets: Floats  # (1, n): their offsets,
    places: Floats  # (2, n): and where they lie along it
    members: Indices
    nodes: Indices
    sums: Floats  # (4, BINS * BINS): histograms
    scratch: Floats  # for a family's `start`
    probes: Floats  # (d + 1, d)


class Rights(NamedTuple):
    """Which points a patch may use: the free ones, the owner's, and those of proposals that it could replace."""

    owner: int
    kind: int
    mass: float
    sigma: float


def bare_scene(points: Floats, normals: Floats, depth: int) -> tuple[Scene, Indices]:
    """A scene of which nothing more is known, and the row that each of its points came from."""
    tree, ordered, rows = build_tree(points, depth)
    owners, normals = np.full(len(points), FREE, np.int32), normals[rows] if len(normals) else normals
    return Scene(ordered, normals, np.empty((0, 0)), owners, np.empty(0, STATE), tree, 0.0, 0.0), rows


def new_work(scene: Scene) -> Work:
    (n, d), nodes = scene.points.shape, len(scene.tree.radii)
    size, side = max(n, nodes, 8 * max(BINS, d)) + 1, max(d + 2, SCRATCH)
    (band, members), values = np.empty((2, size), np.int32), np.empty((3, size))
    nodes_room, sums = np.empty(nodes + side + BINS, np.int32), np.empty((4, BINS * BINS))
    return Work(band, values[:1], values[1:], members, nodes_room, sums, np.empty((side, side)), np.empty((d + 1, d)))


@inlined
def is_open(scene: Scene, point: int, rights: Rights) -> bool:
    """A patch could replace a smaller or weak one that is not far thinner, and any other that is clearly thicker."""
    owner = scene.owners[uint32(point)]
    if (owner == FREE) | (owner == rights.owner):
        return True
    holder: Any = scene.holders[uint32(owner)]
    if holder.mass < SIMILAR * rights.mass or holder.price > SIMILAR**2 * holder.evidence:
        return rights.sigma < 3 * holder.sigma
    return rights.sigma < holder.sigma * (SIMILAR if holder.kind <= rights.kind else 1 / SIMILAR)


@part
def apply(formula: int, scene: Scene, members: Indices, shape: Floats, out: Floats) -> None:
    """Runs one of a kind's formulas on some of the points."""
    call(formula, (scene.points, scene.normals, members, shape, out))


@part
def probe(formula: int, scene: Scene, work: Work, patch: Patch, point: Floats, steps: Floats) -> None:
    """Runs a formula on a point after a step along each axis, and last on the point itself. It fills the places."""
    d = len(point)
    for row in range(d + 1):
        work.nodes[row] = row
        for column in range(d):
            work.probes[row, column] = point[column] + (row == column) * steps[column]
    call(formula, (work.probes, scene.normals, work.nodes[: d + 1], patch.shape, work.places))


@part
def clear(sums: Floats, count: int) -> None:
    for row in range(len(sums)):
        for column in range(count):
            sums[row, column] = 0.0


@part
def thin_out(members: Indices, most: int, target: Indices) -> int:
    """Copies up to `most` evenly spaced members, and returns their number."""
    count = min(len(members), most)
    stride = len(members) / max(count, 1)
    for index in range(count):
        target[index] = members[uint64((index + 0.5) * stride)]
    return count


@part
def mean_square(scene: Scene, work: Work, patch: Patch, members: Indices) -> float:
    """The members' variance about a shape, per direction off it."""
    apply(patch.kind.offsets, scene, members, patch.shape, work.offsets)
    total = 0.0
    for index in range(len(members)):
        total += work.offsets[0, index] ** 2
    return total / len(members) / patch.kind.codimension


@part
def typical_distance(work: Work, count: int) -> float:
    """The sigma of the first offsets if they are Gaussian, and little more if some are far off."""
    total = 0.0
    for index in range(count):
        total += math.sqrt(abs(work.offsets[0, index]))
    return 1.5 * (total / count) ** 2
