"""Ties each edge point to the point of a coarser layer that shows the same piece of edge."""

from typing import Any

import numpy as np

from mmlvision.arrays import Indices, Records
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, part, step
from mmlvision.crew import spread
from mmlvision.edges.layout import in_layer, stop_of
from mmlvision.edges.subpixel import Points, points_at
from mmlvision.jobs import Job, batch_of
from mmlvision.lanes import WIDTH, Lanes, filled, first_lanes, where, whole
from mmlvision.picking import fours, load_rest, store_rest

SHIFT = 1.5  # pixels of the coarser layer by which its blur can move an edge
AGREEMENT = 0.5  # the cosine between the two normals: a lump turns the finer one by up to so much
FARTHEST = 8  # times as coarse: dashes blend into one outline only so far up
NO_PARENT = -1


@inlined
def first_cell(layers: Records, layer: np.record) -> int:
    """Cells are two by two pixels, and cover the sheet after its finest layer."""
    return layer.first - stop_of(layers[0]) >> 2


@inlined
def cell_along(place: Any, pixels: int) -> Any:
    """Before it is rounded down. The cells lie alike in a mirrored layer. It takes a number or lanes."""
    cell = (place + (1 - pixels % 2) / 2) * 0.5
    return where(cell > 0, cell, 0)


@inlined
def nearest_alike(points: Records, others: tuple, child: Points, x: Lanes, y: Lanes, either_way: bool) -> Lanes:
    """Of four cells' points, the nearest to a place that faces the child's way."""
    best, least = whole(filled(0)), filled(4 * 4)
    for cell in range(4):
        point = points_at(points, others[cell] - (others[cell] > 0))
        dx, dy, cosine = point.x - x, point.y - y, child.nx * point.nx + child.ny * point.ny
        apart, faces = dx * dx + dy * dy, (abs(cosine) if either_way else cosine) > AGREEMENT
        better = (others[cell] > 0) & faces & (abs(dx * point.nx + dy * point.ny) < SHIFT) & (apart < least)
        best, least = where(better, others[cell], best), where(better, apart, least)
    return best - 1


@inlined
def seek_parents(
    layers: Records, points: Records, cells: Indices, coarse: np.record, children: Indices, found: Indices
) -> None:
    layer, pitch = layers[points[children[0]].layer], coarse.pitch >> 1
    (left, top), zoom = in_layer(coarse, layer.left, layer.top), layer.scale / coarse.scale
    for first in range(0, len(children), WIDTH):
        child = points_at(points, where(first_lanes(len(children) - first), load_rest(children, first), children[0]))
        x, y = child.x * zoom + left, child.y * zoom + top
        row, column = whole(cell_along(y - 1, coarse.height)), whole(cell_along(x - 1, coarse.width))
        at = first_cell(layers, coarse) + row * pitch + column
        others = fours(cells, at)[:2] + fours(cells, at + pitch)[:2]
        store_rest(found, first, nearest_alike(points, others, child, x, y, layer.hue | coarse.hue))


@part
def link_layer(layers: Records, points: Records, cells: Indices, twins: tuple, parents: Indices) -> None:
    """Looks in the next layers, while some points have no parents. `twins` are some points, the neighbours
    that share their parents, and room."""
    own, orphans, (children, neighbours, found) = points[twins[0][0]].layer, len(twins[0]), twins
    for coarser in range(own + 1, len(layers)):
        if layers[coarser].scale > FARTHEST * layers[own].scale or not orphans:
            break
        seek_parents(layers, points, cells, layers[coarser], children[:orphans], found[:orphans])
        count, orphans = orphans, 0
        for index in range(count):
            child, neighbour, parent = children[index], neighbours[index], found[index]
            parents[uint32(child)] = parents[uint32(neighbour)] = parent
            children[uint64(orphans)], neighbours[uint64(orphans)] = child, neighbour
            orphans += parent == NO_PARENT


@step
def fill_cells(layers: Records, points: Records, starts: Indices) -> Indices:
    """One more than the number of a point in each cell after the finest layer, or 0."""
    origin = stop_of(layers[0])
    cells = np.zeros((stop_of(layers[-1]) - origin) // 4 + layers[0].pitch + WIDTH, np.int32)
    for chain in range(len(starts) - 1):
        own = points[starts[chain]].layer
        first, pitch = first_cell(layers, layers[own]), layers[own].pitch >> 1
        width, height = layers[own].width, layers[own].height
        for index in range(uint64(starts[chain]), uint64(starts[chain + 1] if own else 0)):
            row, column = int(cell_along(points[index].y, height)), int(cell_along(points[index].x, width))
            cells[uint64(first + row * pitch + column)] = index + uint64(1)
    return cells


@spread
@step
def link_chains(layers: Records, points: Records, starts: Indices, cells: Indices, parents: Indices, job: Job) -> None:
    """Gives each point of some chains the same edge in the next layer that shows it, or NO_PARENT."""
    chains, count = batch_of(starts, job), 0
    own = parents[starts[chains.start] : starts[chains.stop]]
    for index in range(len(own)):
        own[index] = NO_PARENT
    children, neighbours, found = (
        np.empty(len(own), np.int32),
        np.empty(len(own), np.int32),
        np.empty(len(own), np.int32),
    )
    for chain in chains:
        stop = starts[chain + 1]
        for index in range(starts[chain], stop, 2):  # the next layer's points are twice as far apart
            children[uint64(count)], neighbours[uint64(count)], count = index, min(index + 1, stop - 1), count + 1
        if chain + 1 == chains.stop or points[stop].layer != points[stop - 1].layer:
            link_layer(layers, points, cells, (children[:count], neighbours, found), parents)
            count = 0
