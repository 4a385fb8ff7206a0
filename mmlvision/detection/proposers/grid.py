"""Finds what lies near a place quickly: points sorted into square cells."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Indices, Records, Singles
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, part, step
from mmlvision.crew import Board, spread
from mmlvision.edges.layout import stop_of
from mmlvision.edges.subpixel import points_at
from mmlvision.jobs import Job, jobs_for, share_of
from mmlvision.lanes import WIDTH, Lanes, clipped, load, rows_from, store, whole
from mmlvision.picking import fields_at, load_rest, store_rest

CELL = WIDTH  # pixels, as the layers are padded: a few points in each on an edge, and a few lanes' worth in texture
CELL_BITS = CELL.bit_length() - 1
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


@inlined
def cells_along(places: Lanes, pixels: Lanes) -> Lanes:
    return whole(clipped(places, 0, pixels - 1) * (1 / CELL))


@spread
@part
def find_cells(layers: Records, points: Records, cells: Indices, job: Job) -> None:
    start, stop = share_of(len(points), job)
    for first in range(start, stop, WIDTH):
        point = points_at(points, rows_from(first, stop))
        width, height, origin, pitch = fields_at(layers, point.layer)[:4]
        row, column = cells_along(point.y, height), cells_along(point.x, width)
        store_rest(cells[:stop], first, ((origin >> CELL_BITS) + row * pitch >> CELL_BITS) + column)


@spread
@part
def fill_nodes(points: Records, grid: Grid, job: Job) -> None:
    (start, stop), (_, sources, fields) = share_of(len(points), job), grid
    for first in range(start, stop, WIDTH):
        point = points_at(points, load_rest(sources[:stop], first))
        values = point.x, point.y, point.nx, point.ny, point.length, point.gap
        for row in range(FIELDS):
            store_rest(fields[row * len(sources) :][:stop], first, values[row])


@step
def index_points(board: Board, layers: Records, points: Records) -> Grid:
    size, cells, count = len(points) + WIDTH, np.empty(len(points), np.int32), jobs_for(len(points), JOB_NODES)
    starts = np.zeros(stop_of(layers[-1]) // CELL**2 + 1, np.int32)
    grid = Grid(starts, np.empty(size, np.int32), np.empty(FIELDS * size, np.float32))
    find_cells(board, count, (layers, points, cells))
    for index in range(len(points)):
        starts[uint32(cells[index])] += 1
    total = 0
    for index in range(len(starts)):
        total += starts[index]
        starts[index] = total
    for index in range(len(points)):
        own = uint32(cells[index])
        starts[own] -= 1
        grid.sources[uint32(starts[own])] = index
    fill_nodes(board, count, (points, grid))
    for row in range(FIELDS):
        store(grid.fields, row * size + len(points), 0)
    return grid
