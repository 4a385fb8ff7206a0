"""A k-d tree. Its nodes are the neighbourhoods of every scale, and their boxes divide all of space."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices, Records
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import inlined, kernel, part, template
from mmlvision.sets.vectors import dot, plus, point_at, vector_at

PROBES = 9  # points that guess at a median; twice as many pairs choose the axis of a cut and measure a node
STRIDES = np.arange(2 * PROBES) * math.e % 1  # the share of a node's points from one of each pair to the other
STRAND = 2.6  # points that spread this many times as far one way as the other form a strand
LINKS = 48  # per node, on average, that there is room for. A box in space touches about 14 others

# In space the cuts are oblique: one along a wall or a floor would slice its noise into thin layers.
TURN = np.array([np.roll([0.76185841, 0.56134662, -0.32320503], shift) for shift in range(3)])

NODE = np.dtype(
    [
        *((name, np.int32) for name in ("first", "stop")),  # of its points
        *((name, np.int32) for name in ("first_link", "stop_link")),
        ("axis", np.int32),  # its first child holds what lies below
        ("cut", float),  # this value of that coordinate
        ("size", float),  # the geometric mean of the distances between its points: about half its side
        ("thickness", float),  # in space, their rms distance from their plane, or from their line
    ],
    align=True,
)


class Tree(NamedTuple):
    """Node 1 is the root, and node k has the children 2k and 2k + 1. The second half of the nodes are the leaves."""

    nodes: Records
    leaves: Indices  # each point's
    links: Indices  # for each node, those of its level whose boxes touch its own


@inlined
def squared_distance(points: Floats, point: int, target: Floats) -> float:
    if points.shape[1] == 3:  # unrolled, for speed
        ray = plus(point_at(points, point), -1.0, vector_at(target, 0))
        return dot(ray, ray)
    square = 0.0
    for column in range(uint64(points.shape[1])):
        square += (points[point, column] - target[column]) ** 2
    return square


@inlined
def coordinate(points: Floats, point: int, axis: int) -> float:
    if points.shape[1] != 3:
        return points[point, axis]
    return points[point, 0] * TURN[axis, 0] + points[point, 1] * TURN[axis, 1] + points[point, 2] * TURN[axis, 2]


@part
def measure_node(points: Floats, rows: Indices, node: Any, spreads: Floats, leaf: bool) -> None:
    """Sets a node's size and widest axis from some pairs of its points. A few far points sway neither."""
    count, logs, product = len(rows), 0.0, 1.0
    for column in range(len(spreads)):
        spreads[column] = 0.0
    for pair in range(2 * PROBES if count > 1 else 0):
        first = pair * count // (2 * PROBES)
        second, square = first + 1 + int((count - 1) * STRIDES[pair]), TINY
        one, other = uint32(rows[first]), uint32(rows[second - count * (second >= count)])
        if leaf:  # it is not cut, and needs no axis
            square += squared_distance(points, one, points[other])
        for column in range(0 if leaf else len(spreads)):
            gap = abs(coordinate(points, one, column) - coordinate(points, other, column))
            spreads[column], square = spreads[column] + math.sqrt(gap), square + gap * gap
        product *= square
        if not TINY < product**4 < 1 / TINY or pair == 2 * PROBES - 1:  # spares most logarithms
            logs, product = logs + math.log(product + TINY), 1.0
    node.size, node.thickness, node.axis = math.exp(logs / (4 * PROBES)), np.inf, 0
    for column in range(len(spreads)):
        node.axis = column if spreads[column] > spreads[node.axis] else node.axis


@part
def halve(rows: Indices, keys: Floats, probes: Floats) -> tuple[int, float]:
    """Moves the rows with the lower keys to the front, about half of them. Returns their number, and their bound."""
    low, high, middle, best, bound = 0, len(rows), len(rows) // 2, int64(0), -np.inf
    while high - low > 1:
        for probe in range(PROBES):  # an insertion sort
            key, slot = keys[low + (high - low) * probe // PROBES], probe
            while slot and probes[slot - 1] > key:
                probes[slot], slot = probes[slot - 1], slot - 1
            probes[slot] = key
        pivot, cut = probes[(middle - low) * PROBES // (high - low)], uint64(low)
        pivot += abs(pivot) * np.finfo(np.float64).eps + TINY if pivot == probes[0] else 0.0  # ties stay together
        for index in range(uint64(low), uint64(high)):
            row, key = rows[index], keys[index]
            rows[index], keys[index] = rows[cut], keys[cut]
            rows[cut], keys[cut] = row, key
            cut += uint64(key < pivot)
        if abs(int64(cut) - middle) < abs(best - middle):
            best, bound = int64(cut), pivot
        if abs(best - middle) * PROBES <= middle or not low < int64(cut) < high:
            break
        low, high = (int64(cut), high) if int64(cut) < middle else (low, int64(cut))
    return best, bound


@kernel
def build_nodes(points: Floats, depth: int) -> tuple[Records, Indices, Indices]:
    """The nodes; and in their order, the rows of the points and each one's leaf."""
    (n, d), nodes = points.shape, np.zeros(2 << depth, NODE)
    rows, leaves, keys, room = np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n), np.empty(max(d, PROBES))
    for point in range(n):
        rows[point] = point
    nodes[1].stop = n
    for index in range(1, len(nodes)):
        node = nodes[index]
        first, stop = node.first, node.stop
        measure_node(points, rows[first:stop], node, room[:d], 2 * index >= len(nodes))
        if 2 * index >= len(nodes):
            for slot in range(uint64(first), uint64(stop)):
                leaves[slot] = index
        else:
            axis = uint32(node.axis)
            for slot in range(uint64(first), uint64(stop)):
                keys[slot] = coordinate(points, uint32(rows[slot]), axis)
            lower, node.cut = halve(rows[first:stop], keys[first:stop], room)
            nodes[2 * index].first, nodes[2 * index].stop = first, first + lower
            nodes[2 * index + 1].first, nodes[2 * index + 1].stop = first + lower, stop
    return nodes, rows, leaves


@kernel
def measure_thickness(nodes: Records, points: Floats) -> None:
    """Sets the thickness of each node in space, from moments that add up the tree."""
    sums = np.zeros((len(nodes), 4, 4))
    for index in range(len(nodes) - 1, 0, -1):
        node, m = nodes[index], sums[index]
        for point in range(uint64(node.first), uint64(node.stop if 2 * index >= len(nodes) else 0)):
            place = points[point, 0], points[point, 1], points[point, 2], 1.0
            for row in range(4):
                for column in range(4):
                    m[row, column] += place[row] * place[column]
        for row in range(4):
            for column in range(4):
                sums[index // 2, row, column] += m[row, column]
                m[row, column] -= m[row, 3] * m[3, column] / m[3, 3] if row < 3 and column < 3 else 0.0
        xx, xy, xz, yy, yz, zz = m[0, 0], m[0, 1], m[0, 2], m[1, 1], m[1, 2], m[2, 2]
        determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
        minors = xx * yy + xx * zz + yy * zz - xy * xy - xz * xz - yz * yz
        strand = STRAND**4 * minors < (xx + yy + zz) ** 2  # one line of a scan lies in any number of planes
        node.thickness = math.sqrt(abs(minors / (xx + yy + zz) if strand else determinant / minors) / m[3, 3])


@kernel
def link_nodes(nodes: Records, dimensions: int, count: int) -> Indices:
    """Links the first `count` nodes. A box can touch only its sibling and the children of what its parent touches."""
    links, boxes, size = np.empty(LINKS * (count + LINKS**2), np.int32), np.empty((count, dimensions, 2)), 0
    for index in range(1, count):
        parent = nodes[index // 2]
        for column in range(dimensions):
            for side in range(2):
                boxes[index, column, side] = boxes[index // 2, column, side] if index > 1 else (side - 0.5) * np.inf
        if index > 1:
            boxes[index, parent.axis, 1 - index % 2] = parent.cut
    for index in range(2, count):
        parent, nodes[index].first_link = nodes[index // 2], size
        for link in range(2 * parent.first_link - 1, 2 * parent.stop_link):
            other = 2 * links[link // 2] + link % 2 if link >= 2 * parent.first_link else index ^ 1
            touches = size < len(links) - 1
            for column in range(dimensions):
                touches &= boxes[index, column, 0] <= boxes[other, column, 1]
                touches &= boxes[other, column, 0] <= boxes[index, column, 1]
            links[size], size = other, size + touches
        nodes[index].stop_link = size
    return links[:size]


@kernel
def sort_into(nodes: Records, points: Floats) -> tuple[Floats, Indices]:
    """Makes some nodes hold other points, but none with a NaN. Returns those in the nodes' order, and their rows."""
    n, count, ordered = uint64(0), len(nodes) // 2, np.empty(points.shape)
    leaves, present = np.ones(len(points), np.uint32), np.empty(len(points), np.uint32)
    for point in range(len(points)):  # for now it holds the coordinates that the tree cuts
        total = 0.0
        for axis in range(uint64(points.shape[1])):
            ordered[n, axis] = value = coordinate(points, point, axis)
            total += value
        present[n], n = point, n + uint64(total == total)
    while n and leaves[0] < count:  # a level at a time, so that no point waits for another
        for point in range(n):
            node = nodes[leaves[point]]
            leaves[point] = 2 * leaves[point] + (ordered[point, uint32(node.axis)] >= node.cut)
    for leaf in range(count, 2 * count):
        nodes[leaf].stop = 0
    for point in range(n):
        nodes[leaves[point]].stop += 1
    first, rows = 0, np.empty(int64(n), np.int32)
    for leaf in range(count, 2 * count):
        nodes[leaf].first, nodes[leaf].stop, first = first, first, first + nodes[leaf].stop
    for point in range(n):
        leaf = nodes[leaves[point]]
        slot, leaf.stop = uint32(leaf.stop), leaf.stop + 1
        rows[slot] = present[point]
        for column in range(uint64(points.shape[1])):
            ordered[slot, column] = points[present[point], column]
    for index in range(count - 1, 0, -1):
        nodes[index].first, nodes[index].stop = nodes[2 * index].first, nodes[2 * index + 1].stop
    return ordered[:n], rows


@template
def node_above(tree: Tree, point: int, levels: int) -> Any:
    return tree.nodes[max(tree.leaves[point] >> levels, 1)]


@part
def list_around(nodes: Records, center: Floats, radius: float, stride: int, rows: Indices) -> int:
    """Lists every so many points of the leaves that may meet a ball. Returns their number."""
    index, size, centers = 1, 0, center[None]
    while index:
        node: Any = nodes[index]
        if 2 * index * stride < len(nodes) and 3 * node.size > radius:
            index = 2 * index + (coordinate(centers, 0, node.axis) - radius >= node.cut)
            continue
        first, steps = int64(node.first), (node.stop - node.first + stride // 2) // stride
        for step in range(uint64(steps)):
            rows[uint64(size) + step] = first + int64(step) * stride
        size += steps
        while index > 1 and (
            index % 2 or not coordinate(centers, 0, nodes[index // 2].axis) + radius >= nodes[index // 2].cut
        ):
            index //= 2
        index = index + 1 if index > 1 else 0
    return size


@part
def list_within(points: Floats, nodes: Records, center: Floats, radius: float, rows: Indices) -> int:
    """Lists the points in a ball. Returns their number."""
    size = int64(0)
    for index in range(list_around(nodes, center, radius, int64(1), rows)):
        rows[uint64(size)] = point = rows[index]
        size += squared_distance(points, uint32(point), center) <= radius**2
    return size
