"""Ties each edge point to the point of a coarser layer that shows the same piece of edge."""

import numpy as np

from mmlvision.arrays import Indices, Records
from mmlvision.casts import float32, uint32, uint64
from mmlvision.compiling import inlined, part, step
from mmlvision.crew import spread
from mmlvision.edges.layout import in_layer, stop_of
from mmlvision.jobs import Job, batch_of

SHIFT = 1.5  # pixels of the coarser layer by which its blur can move an edge
AGREEMENT = 0.5  # the cosine between the two normals: a lump turns the finer one by up to so much
FARTHEST = 8  # times as coarse: dashes blend into one outline only so far up
NO_PARENT = -1


@inlined
def first_cell(layers: Records, layer: np.record) -> int:
    """Cells are two by two pixels, and cover the sheet after its finest layer."""
    return layer.first - stop_of(layers[0]) >> 2


@inlined
def cell_at(x: float, y: float, pitch: int) -> int:
    return (max(int(y), 0) >> 1) * pitch + (max(int(x), 0) >> 1)


@inlined
def nearest_alike(points: Records, others: tuple, child: np.record, x: float, y: float, either_way: bool) -> int:
    """Of four cells' points, the nearest to a place that faces the child's way. It takes no branches."""
    best, least = 0, float32(4 * 4)
    for cell in range(4):
        point = points[uint32(others[cell] - (others[cell] > 0))]
        dx, dy, cosine = point.x - x, point.y - y, child.nx * point.nx + child.ny * point.ny
        apart, faces = dx * dx + dy * dy, max(cosine, -cosine * float32(either_way)) > float32(AGREEMENT)
        better = (others[cell] > 0) & faces & (abs(dx * point.nx + dy * point.ny) < float32(SHIFT)) & (apart < least)
        best, least = others[cell] if better else best, apart if better else least
    return best - 1


@inlined
def link_chain(layers: Records, points: Records, cells: Indices, span: range, parents: Indices) -> None:
    """Looks in the next layers, while some points of a chain have no parents."""
    own, orphans = points[span.start].layer, len(span)
    for index in range(uint64(span.start), uint64(span.stop)):
        parents[index] = NO_PARENT
    for coarser in range(own + 1, len(layers)):
        layer, coarse = layers[own], layers[coarser]
        if coarse.scale > FARTHEST * layer.scale or not orphans:
            break
        (left, top), zoom = in_layer(coarse, layer.left, layer.top), float32(layer.scale / coarse.scale)
        first, pitch, orphans = first_cell(layers, coarse), coarse.pitch >> 1, 0
        for index in range(span.start, span.stop, 2):  # the next layer's points are twice as far apart
            child, parent = points[uint64(index)], parents[uint64(index)]
            x, y = child.x * zoom + float32(left), child.y * zoom + float32(top)
            at = uint64(first + cell_at(x - float32(1), y - float32(1), pitch))
            others = cells[at], cells[at + uint64(1)], cells[at + uint64(pitch)], cells[at + uint64(pitch + 1)]
            if (parent == NO_PARENT) & ((others[0] | others[1] | others[2] | others[3]) != 0):
                parent = nearest_alike(points, others, child, x, y, layer.hue | coarse.hue)
            parents[uint64(index)] = parents[uint64(min(index + 1, span.stop - 1))] = parent
            orphans += 2 * (parent == NO_PARENT)


@step
def fill_cells(layers: Records, points: Records, starts: Indices) -> Indices:
    """One more than the number of a point in each cell after the finest layer, or 0."""
    origin = stop_of(layers[0])
    cells = np.zeros((stop_of(layers[-1]) - origin) // 4 + layers[0].pitch, np.int32)
    for chain in range(len(starts) - 1):
        own = points[starts[chain]].layer
        first, pitch = first_cell(layers, layers[own]), layers[own].pitch >> 1
        for index in range(uint64(starts[chain]), uint64(starts[chain + 1] if own else 0)):
            cells[uint64(first + cell_at(points[index].x, points[index].y, pitch))] = index + uint64(1)
    return cells


@spread
@part
def link_chains(layers: Records, points: Records, starts: Indices, cells: Indices, parents: Indices, job: Job) -> None:
    """Gives each point of some chains the same edge in the next layer that shows it, or NO_PARENT."""
    for chain in batch_of(starts, job):
        link_chain(layers, points, cells, range(starts[chain], starts[chain + 1]), parents)
