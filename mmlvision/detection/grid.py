"""Finds the edge points near a place quickly: every third point, sorted into square cells."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import inlined, kernel
from mmlvision.edges.subpixel import Chains

STRIDE = 3  # a node stands for itself and its two neighbours, which blur ties to it
CELL = 8.0  # pixels: a few nodes in each on an edge


class Grid(NamedTuple):
    """Nodes by cell, row after row, so that a stretch of one row of cells is a stretch of nodes."""

    starts: Indices  # where each cell's nodes begin
    points: Indices  # each node's edge point
    nodes: Floats  # (n, 4) float32: x y nx ny
    rows: int
    columns: int


@inlined
def cell(place: float, cells: int) -> int:
    """The row or column of cells nearest to a place."""
    index = place / CELL
    return 0 if not index > 0 else cells - 1 if index >= cells else int(index)


@inlined
def stretch(grid: Grid, row: int, first: int, last: int) -> tuple[int, int]:
    """The nodes of a row of cells, from one column to another."""
    return grid.starts[row * grid.columns + first], grid.starts[row * grid.columns + last + 1]


@kernel
def sort_nodes(chains: Chains, rows: int, columns: int, starts: Indices) -> tuple[Indices, Floats]:
    count = (len(chains.points) + STRIDE // 2) // STRIDE
    cells, points, nodes = np.empty(count, np.int32), np.empty(count, np.int32), np.empty((count, 4), np.float32)
    for node in range(count):
        point = node * STRIDE + STRIDE // 2
        cells[node] = cell(chains.points[point, 1], rows) * columns + cell(chains.points[point, 0], columns)
        starts[cells[node]] += 1
    total = 0
    for index in range(len(starts)):
        total += starts[index]
        starts[index] = total
    for node in range(count):
        starts[cells[node]] -= 1
        slot, point = starts[cells[node]], node * STRIDE + STRIDE // 2
        points[slot], nodes[slot, 0], nodes[slot, 1] = point, chains.points[point, 0], chains.points[point, 1]
        nodes[slot, 2], nodes[slot, 3] = chains.normals[point, 0], chains.normals[point, 1]
    return points, nodes


def index_nodes(chains: Chains, shape: tuple[int, ...]) -> Grid:
    rows, columns = int(shape[0] / CELL) + 1, int(shape[1] / CELL) + 1
    starts = np.zeros(rows * columns + 1, np.int32)
    return Grid(starts, *sort_nodes(chains, rows, columns, starts), rows, columns)
