"""Ties each edge point to the point of a coarser layer that shows the same piece of edge."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Indices, Records
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.edges.layout import in_picture, layer_at, on_sheet
from mmlvision.edges.subpixel import Chains

SHIFT = 1.5  # pixels of the coarser layer by which its blur can move an edge
AGREEMENT = 0.5  # the cosine between the two normals: a lump turns the finer one by up to so much
NO_PARENT = -1


class Lineage(NamedTuple):
    """For each edge point."""

    layers: Indices  # uint8
    tiles: Indices  # int32: the region that it lies in
    parents: Indices  # int32: the same edge in the next layer that shows it, or NO_PARENT


@inlined
def parent_in(cells: Indices, chains: Chains, point: int, x: float, y: float, signed: bool) -> int:
    """The nearest point that faces the same way, in the four cells around a place."""
    row, column, best, least = int(y / 2 - 0.5), int(x / 2 - 0.5), NO_PARENT, np.inf
    nx, ny = chains.normals[point, 0], chains.normals[point, 1]
    for corner in range(4):
        other = cells[uint64(row + (corner >> 1)), uint64(column + (corner & 1))] - 1
        if other >= 0:
            at = uint64(other)
            dx, dy, mx, my = (
                chains.points[at, 0] - x,
                chains.points[at, 1] - y,
                chains.normals[at, 0],
                chains.normals[at, 1],
            )
            cosine, apart = nx * mx + ny * my, dx * dx + dy * dy
            if ((cosine if signed else abs(cosine)) > AGREEMENT) & (abs(dx * mx + dy * my) < SHIFT) & (apart < least):
                best, least = other, apart
    return best


@part
def link_chain(chains: Chains, layers: Records, cells: Indices, span: range, lineage: Lineage) -> None:
    own = layer_at(layers, chains.points[span.start, 0], chains.points[span.start, 1])
    layer = layers[own]
    across, down = layer.columns / layer.width, layer.rows / layer.height
    parent = tile = NO_PARENT
    for point in range(span.start, span.stop):
        if (point - span.start) & 1:  # the next layer's points are twice as far apart
            lineage.layers[point], lineage.tiles[point], lineage.parents[point] = own, tile, parent
            continue
        x, y = chains.points[point, 0], chains.points[point, 1]
        tile = layer.first_tile + int((y - layer.y) * down) * layer.columns + int((x - layer.x) * across)
        x, y = in_picture(layer, x, y)
        parent = NO_PARENT
        for index in range(own + 1, len(layers)):
            coarse = layers[index]
            if parent != NO_PARENT or coarse.scale > 4 * layer.scale:
                break
            u, v = on_sheet(coarse, x, y)
            parent = parent_in(cells, chains, point, u, v, not (layer.hue or coarse.hue))
        lineage.layers[point], lineage.tiles[point], lineage.parents[point] = own, tile, parent


@kernel
def trace_lineage(chains: Chains, layers: Records, cells: Indices) -> Lineage:
    """`cells` are zeros, one for each two by two pixels of the sheet."""
    count = len(chains.points)
    lineage = Lineage(np.empty(count, np.uint8), np.empty(count, np.int32), np.empty(count, np.int32))
    for point in range(count):
        if chains.points[point, 1] > layers[0].height:
            cells[uint64(chains.points[point, 1] / 2), uint64(chains.points[point, 0] / 2)] = point + 1
    for chain in range(len(chains.starts) - 1):
        link_chain(chains, layers, cells, range(chains.starts[chain], chains.starts[chain + 1]), lineage)
    return lineage
