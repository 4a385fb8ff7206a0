"""Counts the edges around each outline, and the outlines of its size: what makes it likely or a chance."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Records, Singles
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.crew import spread
from mmlvision.detection.proposals import LINE, SPECK, Proposals
from mmlvision.edges.find import Edges
from mmlvision.edges.tracing import SHORTEST
from mmlvision.jobs import Job

SIZES = 64  # classes of radius, three to the octave
COUNTED = 0.756  # coverage from which an outline is counted, if it gains a nat a tie
OUTSTANDING = 2.0  # times the rms strength of some edges: few of them are stronger
AREA = 1e4  # square pixels


class Census(NamedTuple):
    """How much edge there is, in ties."""

    straight: Floats  # in each layer, on lines that gain two nats a tie
    others: Floats  # (layers, 2): on no whole outline; and the same, each times its squared strength
    regions: Floats  # (regions, 2): likewise
    round: Floats  # on whole outlines, by their size
    cornered: Floats  # and on those that corners describe better
    taken: Flags  # for each point, whether it shows a whole outline
    finer: Singles  # and the semi-major axis of one that a finer layer shows there, and over half of it; or 0


@inlined
def radius_of(layers: Records, shape: np.record) -> float:
    """That of the circle of equal area, in the picture's pixels."""
    return math.sqrt(shape.a * shape.b) * layers[shape.layer].scale


@part
def size_class(layers: Records, shape: np.record) -> int:
    return min(int(3 * math.log2(radius_of(layers, shape) + 1)), SIZES - 3) + 1


@inlined
def note_views(edges: Edges, proposals: Proposals, finer: Singles) -> None:
    shapes, (starts, members) = proposals
    for index in range(len(shapes)):
        shape = shapes[index]
        if shape.b > SPECK and 2 * shape.mass > shape.extent and shape.gain > shape.mass and shape.corners <= 0:
            size = shape.a * edges.layers[shape.layer].scale
            for pair in range(starts[index], starts[index + 1], 2):  # two neighbours have one parent
                view = edges.parents[uint32(members[uint64(pair)])]
                while view >= 0 and not finer[uint32(view)]:
                    finer[uint32(view)], view = size, edges.parents[uint32(view)]


@inlined
def count_shapes(edges: Edges, proposals: Proposals, weights: Singles, census: Census) -> None:
    shapes, (starts, members) = proposals
    for index in range(len(shapes)):
        shape, mass = shapes[index], 0.0
        census.straight[shape.layer] += shape.mass * ((shape.kind == LINE) & (shape.gain > 2 * shape.mass))
        if shape.kind != LINE and shape.mass > COUNTED * shape.extent and shape.gain > shape.mass:
            for pair in range(uint64(starts[index]), uint64(starts[index + 1])):
                view = members[pair]
                mass += weights[uint32(view)] * (not census.taken[uint32(view)])
                while view >= 0 and not census.taken[uint32(view)]:
                    census.taken[uint32(view)], view = True, edges.parents[uint32(view)]
            sizes, middle = census.cornered if shape.corners > 0 else census.round, size_class(edges.layers, shape)
            for size in range(middle - 1, middle + 2):
                sizes[size] += mass


@spread
@part
def take_census(edges: Edges, proposals: Proposals, weights: Singles, census: Census, job: Job) -> None:
    """Fills in a census of zeros, in one job or two."""
    if not job.number:
        count_shapes(edges, proposals, weights, census)
        count_others(edges, weights, census)
    if job.number == job.among - 1:
        note_views(edges, proposals, census.finer)


@inlined
def count_others(edges: Edges, weights: Singles, census: Census) -> None:
    """From a few points of each chain."""
    for chain in range(len(edges.starts) - 1):
        first, size = edges.starts[chain], edges.starts[chain + 1] - edges.starts[chain]
        samples = size // SHORTEST + 1
        for sample in range(samples):
            index = uint64(first + (sample + 0.5) * (size / samples))
            point, ties = edges.points[index], weights[index] * (size / samples) * (not census.taken[index])
            for power, own in enumerate((ties, ties * point.strength**2)):
                census.regions[point.tile, power] += own
                census.others[point.layer, power] += own


@inlined
def rivalling(edges: Floats, row: int, shape: np.record) -> float:
    """As much of some other edges as could pass for a shape's. Faint grain offers no look-alike of a bold dot."""
    return min(edges[row, 0], edges[row, 1] * (OUTSTANDING / shape.strength) ** 2)


@part
def edges_near(census: Census, layer: np.record, tile: int, shape: np.record) -> float:
    """The rivalling edges per AREA in a region and its neighbours."""
    (row, column), total, count = divmod(tile - layer.first_tile, layer.columns), 0.0, 0
    for y in range(max(row - 1, 0), min(row + 2, layer.rows)):
        for x in range(max(column - 1, 0), min(column + 2, layer.columns)):
            total, count = total + rivalling(census.regions, layer.first_tile + y * layer.columns + x, shape), count + 1
    return total / max(count * layer.width * layer.height / (layer.rows * layer.columns * AREA), 1.0)


@part
def is_polygon(census: Census, layers: Records, shape: np.record) -> bool:
    """Whether an outline's corners pay, at the odds that the others of its size give."""
    size = size_class(layers, shape)
    return shape.corners + math.log((census.cornered[size] + shape.extent) / (census.round[size] + shape.extent)) > 0
