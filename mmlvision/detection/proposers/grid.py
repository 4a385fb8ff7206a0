"""Finds what lies near a place quickly: points sorted into square cells."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Indices, Records, Singles
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, part, step
from mmlvision.crew import spread
from mmlvision.edges.layout import stop_of
from mmlvision.jobs import Job, jobs_for, share_of
from mmlvision.lanes import WIDTH, Lanes, load, store

CELL = WIDTH  # pixels, as the layers are padded: a few points in each on an edge, and a few lanes' worth in texture
JOB_NODES = 4000  # whose sorting is worth sharing


class Grid(NamedTuple):
    """Nodes by cell, row after row of each layer, so that a stretch of one row of cells is a stretch of nodes."""

    starts: Indices  # where each cell's nodes begin
    sources: Indices  # the point that each node is
    fields: Singles  # all their x, then all their y, and so on as in `Nodes`, each followed by WIDTH spare entries


class Nodes(NamedTuple):
    x: Lanes
    y: Lanes
    nx: Lanes
    ny: Lanes
    length: Lanes
    gap: Lanes


FIELDS = len(Nodes._fields)


@inlined
def cell(place: float, pixels: int) -> int:
    """The row or column of cells nearest to a place, in a layer of so many pixels that way."""
    return int((min(place, pixels - 1.0) if place > 0 else 0.0) * (1 / CELL))


@inlined
def first_cell(layer: np.record, row: int) -> int:
    return uint64(layer.first // CELL + row * layer.pitch) // uint64(CELL)


@inlined
def stretch(grid: Grid, layer: np.record, row: int, first: int, last: int) -> tuple[int, int]:
    """The nodes of a row of cells, from one column to another."""
    cells = first_cell(layer, row)
    return grid.starts[cells + uint64(first)], grid.starts[cells + uint64(last + 1)]


@inlined
def nodes_at(grid: Grid, first: int) -> Nodes:
    def field(row: int) -> Lanes:
        return load(grid.fields, row * len(grid.sources) + first)

    return Nodes(field(0), field(1), field(2), field(3), field(4), field(5))


@spread
@part
def find_cells(layers: Records, points: Records, cells: Indices, job: Job) -> None:
    first, stop = share_of(len(points), job)
    for index in range(uint64(first), uint64(stop)):
        point = points[index]
        layer = layers[point.layer]
        cells[index] = first_cell(layer, cell(point.y, layer.height)) + uint64(cell(point.x, layer.width))


@spread
@part
def fill_nodes(points: Records, grid: Grid, job: Job) -> None:
    (first, stop), (_, sources, fields) = share_of(len(points), job), grid
    for node in range(uint64(first), uint64(stop)):
        point = points[uint32(sources[node])]
        values = point.x, point.y, point.nx, point.ny, point.length, point.gap
        for row in range(FIELDS):
            fields[uint64(row * len(sources)) + node] = values[row]


@step
def index_points(board: Indices, layers: Records, points: Records) -> Grid:
    size, cells, count = len(points) + WIDTH, np.empty(len(points), np.uint32), jobs_for(len(points), JOB_NODES)
    starts = np.zeros(stop_of(layers[-1]) // CELL**2 + 1, np.int32)
    grid = Grid(starts, np.empty(size, np.int32), np.empty(FIELDS * size, np.float32))
    find_cells(board, count, (layers, points, cells))
    for index in range(len(points)):
        starts[cells[index]] += 1
    total = 0
    for index in range(len(starts)):
        total += starts[index]
        starts[index] = total
    for index in range(len(points)):
        starts[cells[index]] -= 1
        grid.sources[uint32(starts[cells[index]])] = index
    fill_nodes(board, count, (points, grid))
    for row in range(FIELDS):
        store(grid.fields, row * size + len(points), 0)
    return grid
