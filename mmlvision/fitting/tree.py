"""A k-d tree. Its nodes are the neighbourhoods of every scale, and their balls let a shape skip the far points."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import inlined, kernel, part

PROBES = 9  # points that choose the axis of a cut, and its first guess at the median


class Tree(NamedTuple):
    """Node 1 is the root, and node k has the children 2k and 2k + 1. The second half of the nodes are the leaves."""

    firsts: Indices  # a node holds the points from its first
    stops: Indices  # up to its stop,
    centers: Floats  # and they lie within a ball
    radii: Floats


@inlined
def squared_distance(points: Floats, point: int, target: Floats) -> float:
    square = 0.0
    for column in range(uint64(points.shape[1])):
        square += (points[point, column] - target[column]) ** 2
    return square


@part
def widest_axis(points: Floats, rows: Indices) -> int:
    best, widest, stride = 0, -1.0, len(rows) // (2 * PROBES) + 1
    for column in range(points.shape[1]):
        low, high = np.inf, -np.inf
        for index in range(0, len(rows), stride):
            low, high = min(low, points[uint32(rows[index]), column]), max(high, points[uint32(rows[index]), column])
        if high - low > widest:
            best, widest = column, high - low
    return best


@part
def halve(rows: Indices, keys: Floats, probes: Floats) -> int:
    """Moves the rows with the lower keys to the front, about half of them, and returns their number."""
    low, high, middle = 0, len(rows), len(rows) // 2
    while high - low > 1:
        for probe in range(PROBES):  # an insertion sort
            key, slot = keys[low + (high - low) * probe // PROBES], probe
            while slot and probes[slot - 1] > key:
                probes[slot], slot = probes[slot - 1], slot - 1
            probes[slot] = key
        pivot, cut = probes[(middle - low) * PROBES // (high - low)], uint64(low)
        for index in range(uint64(low), uint64(high)):
            row, key = rows[index], keys[index]
            rows[index], keys[index] = rows[cut], keys[cut]
            rows[cut], keys[cut] = row, key
            cut += uint64(key < pivot)
        if int64(cut) == low:  # ties
            break
        if abs(int64(cut) - middle) * PROBES <= middle:
            return int64(cut)
        low, high = (int64(cut), high) if int64(cut) < middle else (low, int64(cut))
    return middle


@part
def fill_balls(points: Floats, tree: Tree, lows: Floats, highs: Floats) -> None:
    """Each node's ball is that round its points' box."""
    leaves = len(tree.radii) // 2
    for node in range(2 * leaves - 1, 0, -1):
        square = 0.0
        for column in range(points.shape[1]):
            low, high = np.inf, -np.inf
            if node < leaves:
                low = min(lows[2 * node, column], lows[2 * node + 1, column])
                high = max(highs[2 * node, column], highs[2 * node + 1, column])
            for point in range(uint64(tree.firsts[node]), uint64(tree.stops[node] if node >= leaves else 0)):
                low, high = min(low, points[point, column]), max(high, points[point, column])
            lows[node, column], highs[node, column], tree.centers[node, column] = low, high, (low + high) / 2
            square += (high - low) ** 2
        tree.radii[node] = math.sqrt(square) / 2


@kernel
def build_tree(points: Floats, depth: int) -> tuple[Tree, Floats, Indices]:
    """The tree, the points in its order, and the row that each came from."""
    (n, d), nodes = points.shape, 2 << depth
    tree = Tree(np.empty(nodes, np.int32), np.empty(nodes, np.int32), np.empty((nodes, d)), np.empty(nodes))
    rows, keys, probes, ordered = np.empty(n, np.int32), np.empty(n), np.empty(PROBES), np.empty((n, d))
    for point in range(n):
        rows[point] = point
    tree.firsts[1], tree.stops[1] = 0, n
    for node in range(1, nodes // 2):
        first, stop = tree.firsts[node], tree.stops[node]
        axis = uint64(widest_axis(points, rows[first:stop]))
        for index in range(uint64(first), uint64(stop)):
            keys[index] = points[uint32(rows[index]), axis]
        middle = first + halve(rows[first:stop], keys[first:stop], probes)
        tree.firsts[2 * node], tree.stops[2 * node] = first, middle
        tree.firsts[2 * node + 1], tree.stops[2 * node + 1] = middle, stop
    for point in range(n):
        for column in range(d):
            ordered[point, column] = points[uint32(rows[point]), column]
    fill_balls(ordered, tree, np.empty((nodes, d)), np.empty((nodes, d)))
    return tree, ordered, rows


@part
def node_of(tree: Tree, point: int, size: int) -> int:
    """The smallest node round a point that has about `size` points or more."""
    node = 1
    while 2 * node < len(tree.radii) and tree.stops[node] - tree.firsts[node] >= 2 * size:
        node = 2 * node + (point >= tree.stops[2 * node])
    return node


@part
def keep_near(tree: Tree, nodes: Indices, center: Floats, radius: float) -> int:
    """Moves the nodes whose balls meet a ball to the front, and returns their number."""
    kept = 0
    for index in range(len(nodes)):
        nodes[uint64(kept)] = node = nodes[index]
        kept += squared_distance(tree.centers, uint32(node), center) <= (radius + tree.radii[uint32(node)]) ** 2
    return kept


@part
def open_nodes(nodes: Indices, count: int) -> int:
    """Replaces the first `count` nodes with their children, and returns the number of those."""
    for index in range(count - 1, -1, -1):
        nodes[2 * index], nodes[2 * index + 1] = 2 * nodes[index], 2 * nodes[index] + 1
    return 2 * count
