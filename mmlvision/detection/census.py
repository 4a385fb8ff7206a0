"""Counts the edges around each proposal, and the outlines of its size: what makes it likely or a chance."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Records
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.detection.evidence import LINE, POLYGON, Evidence
from mmlvision.edges.atlas import Edges
from mmlvision.sets.pairs import Pairs

SIZES = 64  # classes of radius, three to the octave
WHOLE = 0.78  # coverage from which an outline is counted, if it gains a nat a tie
AREA = 100**2  # square pixels


class Census(NamedTuple):
    """How much edge there is, in ties."""

    others: Floats  # in each layer, on no whole outline
    near: Floats  # per AREA around each region, on no whole outline
    round: Floats  # on whole outlines, by their size
    cornered: Floats  # and on those that corners describe better


@inlined
def size_class(shape: np.record) -> int:
    return min(int(3 * math.log2(shape.radius + 1)), SIZES - 3) + 1


@part
def average_neighbours(layer: np.record, sums: Floats, near: Floats) -> None:
    for row in range(layer.rows):
        for column in range(layer.columns):
            total, count = 0.0, 0
            for y in range(row - (row > 0), row + 1 + (row + 1 < layer.rows)):
                for x in range(column - (column > 0), column + 1 + (column + 1 < layer.columns)):
                    total, count = total + sums[y * layer.columns + x], count + 1
            area = count * layer.width * layer.height / (layer.rows * layer.columns)
            near[row * layer.columns + column] = total / max(area / AREA, 1.0)


@kernel
def take_census(edges: Edges, pairs: Pairs, evidence: Evidence) -> Census:
    sums, near = np.zeros(len(edges.noise.grain)), np.empty(len(edges.noise.grain), np.float64)
    sizes, others, taken = np.zeros((2, SIZES)), np.zeros(len(edges.layers)), np.zeros(len(evidence.weights), np.bool_)
    for index in range(len(evidence.shapes)):
        shape, mass = evidence.shapes[index], 0.0
        if shape.kind != LINE and shape.mass > WHOLE * shape.extent and shape.gain > shape.mass:
            for pair in range(uint64(pairs.starts[index]), uint64(pairs.starts[index + 1])):
                point = uint32(pairs.points[pair])
                mass, taken[point] = mass + evidence.weights[point] * (not taken[point]), True
            for size in range(size_class(shape) - 1, size_class(shape) + 2):
                sizes[int(shape.corners > 0), size] += mass
    for point in range(len(taken)):
        ancestor = edges.lineage.parents[point] if taken[point] else -1
        while ancestor >= 0 and not taken[ancestor]:
            taken[ancestor], ancestor = True, edges.lineage.parents[ancestor]
    for point in range(len(taken)):
        sums[uint32(edges.lineage.tiles[point])] += evidence.weights[point] * (not taken[point])
    for index in range(len(edges.layers)):
        layer = edges.layers[index]
        for tile in range(layer.first_tile, layer.first_tile + layer.rows * layer.columns):
            others[index] += sums[tile]
        average_neighbours(layer, sums[layer.first_tile :], near[layer.first_tile :])
    return Census(others, near, sizes[0], sizes[1])


@kernel
def name_polygons(shapes: Records, census: Census) -> None:
    """An outline is a polygon if its corners pay, at the odds that the others of its size give."""
    for index in range(len(shapes)):
        shape, size = shapes[index], size_class(shapes[index])
        odds = (census.cornered[size] + shape.extent) / (census.round[size] + shape.extent)
        if shape.corners + math.log(odds) > 0:
            shape.kind = POLYGON
