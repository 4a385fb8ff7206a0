"""What the compiled search looks at, the memory that it works in, and its calls to a kind's formulas."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Records
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.fitting.patches import FREE, STATE, Patch
from mmlvision.fitting.tree import Tree
from mmlvision.lanes import WIDTH
from mmlvision.linking import call
from mmlvision.sets.geometry import SCRATCH

GREATNESS = 0.15, 0.1  # a curve's bid, and a surface's, falls with this power of its members
NO_TABLE = np.empty((0, 0))
VOTES = 9  # members that speak for all
BINS = 64  # of a histogram, at most
SIMILAR = 0.8  # patches whose sizes or noises agree to this share count as alike
MOST_MISALIGNMENT = 0.25  # the squared sine of 30 degrees, which is what `normals=` means

# What a growing surface knows of a node: sums over its members there.
VISIT = np.dtype([("queued", int), ("count", float), ("offsets", float), ("variances", float)])
# Its sums over all its cells: the numbers of points and cells, and over the members, logarithms and squares.
# Its hosts are the points on it that far thinner patches hold.
TALLY = np.dtype(
    [(name, int) for name in ("members", "cells", "near", "far", "above", "hosts", "sweeps")]
    + [(name, float) for name in ("evidence", "roughness", "noise", "absence", "density", "misfit", "weight")]
)

SWEEP = np.dtype(
    [("plane", float, 6), ("sigma", float), ("spread", float), ("mass", float)]
)  # a plane that turned out to be a scan's pattern


class Scene(NamedTuple):
    """Some points of a cloud, in units of its size and in the order of their tree, and what is known about them."""

    points: Floats  # (n, d)
    normals: Floats  # (n, d) unit vectors, NaN where unknown; (0, d) if none were given
    steps: Floats  # the table of `rounding_steps`,
    axes: Floats  # and the directions that it is for
    tree: Tree
    owners: Indices  # the patch that holds each point, or FREE,
    noises: Floats  # and its noise there
    holders: Records  # the states of those patches
    least_noise: float
    noise: float  # 0 unless the user knows it
    scan_noise: float  # 0 unless it shows surfaces so densely that the lines of a scan stand out


class Work(NamedTuple):
    rows: Indices  # 0, 1, 2...
    band: Indices  # the points near a patch,
    offsets: Floats  # (1, n): their offsets,
    places: Floats  # (2, n): and where they lie along it
    members: Indices
    noises: Floats  # per point: a growing surface's noise at its members
    bids: Floats  # per point: the lowest so far. It only falls, so proposals cannot take points back and forth
    queue: Indices
    tried: Indices  # per point: the signature of the last surface that grew over it
    visits: Records  # of VISIT, per node
    tally: Records  # one TALLY
    sums: Floats  # (3, BINS): histograms
    scratch: Floats  # for a family's `start`
    probes: Floats  # (d + 1, d)
    sweeps: Records  # of SWEEP: as many as the tally says


class Rights(NamedTuple):
    """Which points a patch may use: the free ones, the owner's, and those for which it would bid less."""

    owner: int
    discount: float


def bare_scene(points: Floats, normals: Floats, tree: Tree) -> Scene:
    """A scene of which nothing more is known."""
    owners, noises = np.full(len(points), FREE, np.int32), np.zeros(len(points))
    return Scene(points, normals, NO_TABLE, NO_TABLE, tree, owners, noises, np.empty(0, STATE), 0.0, 0.0, 0.0)


def new_work(scene: Scene) -> Work:
    (n, d), nodes = scene.points.shape, len(scene.tree.nodes)
    size, side = max(n, nodes, 8 * max(BINS, d)) + WIDTH, max(d + 2, SCRATCH)
    (band, members, queue, tried), values = np.zeros((4, size), np.int32), np.empty((5, size))
    rows, visits, tally = np.arange(size, dtype=np.int32), np.zeros(nodes, VISIT), np.zeros(1, TALLY)
    rooms = np.empty((3, BINS)), np.empty((side, side)), np.empty((d + 1, d)), np.empty(4 * BINS, SWEEP)
    return Work(rows, band, values[:1], values[1:3], members, values[3], values[4], queue, tried, visits, tally, *rooms)


@inlined
def discount_of(mass: Any, axes: int) -> Any:
    """A proposal bids its noise at a point, times this. The lowest bid marks the point, which steers later seeds."""
    return mass ** -GREATNESS[axes - 1]


@inlined
def is_open(scene: Scene, work: Work, point: int, rights: Rights, sigma: float) -> bool:
    return (scene.owners[uint32(point)] == rights.owner) | (sigma * rights.discount < work.bids[uint32(point)])


@inlined
def apply(formula: int, scene: Scene, members: Indices, shape: Floats, out: Floats) -> None:
    """Runs one of a kind's formulas on some of the points."""
    call(formula, (scene.points, scene.normals, members, shape, out))


@inlined
def fill_offsets(scene: Scene, work: Work, patch: Patch, rows: Indices) -> None:
    """A point whose normal does not suit the shape is infinitely far off. This may spoil the places."""
    apply(patch.kind.offsets, scene, rows, patch.shape, work.offsets)
    if len(scene.normals):
        apply(patch.kind.misalignments, scene, rows, patch.shape, work.places)
        for index in range(len(rows)):
            work.offsets[0, index] += np.inf if work.places[0, index] > MOST_MISALIGNMENT else 0.0


@part
def clear(sums: Floats) -> None:
    for row in range(len(sums)):
        for column in range(sums.shape[1]):
            sums[row, column] = 0.0


@inlined
def one_of(members: Indices, index: int, count: int) -> int:
    """One of so many members that are evenly spaced."""
    return int64(members[(2 * index + 1) * len(members) // (2 * count)])


@part
def thin_out(members: Indices, most: int, target: Indices) -> int:
    """Copies up to `most` evenly spaced members, and returns their number."""
    count = min(len(members), most)
    stride = len(members) / max(count, 1)
    for index in range(count):
        target[index] = members[uint64((index + 0.5) * stride)]
    return count


@part
def mean_square(scene: Scene, work: Work, kind: Any, shape: Floats, members: Indices) -> float:
    """The members' variance about a shape, per direction off it."""
    apply(kind.offsets, scene, members, shape, work.offsets)
    total = 0.0
    for index in range(len(members)):
        total += work.offsets[0, index] ** 2
    return total / len(members) / kind.codimension


def middle(values: Floats) -> Any:
    """The median of each row, as a column. NumPy's own takes five times as long."""
    return np.sort(values)[..., values.shape[-1] // 2, None]


@part
def typical_distance(offsets: Floats) -> float:
    """The sigma of some offsets if they are Gaussian, and little more if some are far off."""
    total = 0.0
    for index in range(len(offsets)):
        total += math.sqrt(abs(offsets[index]))
    return 1.5 * (total / len(offsets)) ** 2
