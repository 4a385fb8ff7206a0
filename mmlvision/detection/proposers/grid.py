"""Finds what lies near a place quickly: nodes, each a place and a direction, sorted into square cells."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Singles
from mmlvision.casts import uint32
from mmlvision.compiling import inlined, kernel

CELL = 8.0  # pixels: a few nodes in each on an edge


class Grid(NamedTuple):
    """Nodes by cell, row after row, so that a stretch of one row of cells is a stretch of nodes."""

    starts: Indices  # where each cell's nodes begin
    sources: Indices  # each node's row in the arrays that the grid was made from
    nodes: Singles  # (n, 4): x, y and the direction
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
def sort_nodes(
    places: Floats, directions: Singles, rows: int, columns: int, starts: Indices
) -> tuple[Indices, Singles]:
    count = len(places)
    cells, sources, nodes = np.empty(count, np.uint32), np.empty(count, np.int32), np.empty((count, 4), np.float32)
    for node in range(count):
        cells[node] = cell(places[node, 1], rows) * columns + cell(places[node, 0], columns)
        starts[cells[node]] += 1
    total = 0
    for index in range(len(starts)):
        total += starts[index]
        starts[index] = total
    for node in range(count):
        starts[cells[node]] -= 1
        slot = uint32(starts[cells[node]])
        sources[slot], nodes[slot, 0], nodes[slot, 1] = node, places[node, 0], places[node, 1]
        nodes[slot, 2], nodes[slot, 3] = directions[node, 0], directions[node, 1]
    return sources, nodes


def index_nodes(places: Floats, directions: Singles, shape: tuple[int, ...]) -> Grid:
    """`directions` are float32, and `shape` is that of the plane."""
    rows, columns = int(shape[0] / CELL) + 1, int(shape[1] / CELL) + 1
    starts = np.zeros(rows * columns + 1, np.int32)
    return Grid(starts, *sort_nodes(places, directions, rows, columns, starts), rows, columns)
