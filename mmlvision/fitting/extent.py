"""Where along its shape a patch lies, and which points are near it there. No kind of shape is known here."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.fitting.patches import BINS, Patch, core_width, is_segment, mean_radius
from mmlvision.fitting.scene import Scene, Work, apply, clear
from mmlvision.fitting.tree import keep_near, open_nodes, squared_distance
from mmlvision.linking import call
from mmlvision.sets.line import Scatter, across_error, main_direction
from mmlvision.sets.moments import fill_centroid

MOST_MISALIGNMENT = 0.25  # the squared sine of 30 degrees, which is what `normals=` means
POINTS_PER_BIN = 12  # at least, in a mask; a quarter as many where the ends are sought
GAP_SHARE = 0.4  # what an empty stretch costs a surface, where a member gains one; a curve pays by what it lacks
SUPPORTED, UNSEEN, ELSEWHERE = range(3)  # a bin has members; has none, or borders on some; holds another surface


@part
def scatter_of(places: Floats, count: int) -> Scatter:
    x = y = xx = xy = yy = 0.0
    for index in range(count):
        u, v = places[0, index] - places[0, 0], places[1, index] - places[1, 0]
        x, y, xx, xy, yy = x + u, y + v, xx + u * u, xy + u * v, yy + v * v
    return Scatter(float(count), x / count, y / count, xx - x * x / count, xy - x * y / count, yy - y * y / count)


@part
def to_box(patch: Patch, places: Floats, count: int) -> None:
    """Turns places on the shape into coordinates of the patch's box."""
    shift, cos, sin, period = patch.state.shift, patch.state.cos, patch.state.sin, math.tau * mean_radius(patch)
    for index in range(count):
        u, v = places[0, index] - shift, places[1, index]
        u += period * ((u < -period / 2) - (u > period / 2))
        places[0, index], places[1, index] = u * cos + v * sin, v * cos - u * sin


@part
def opposite_widest_gap(work: Work, count: int, period: float) -> float:
    """The place on a closed shape that is farthest from the widest gap between its members."""
    clear(work.sums, BINS)
    for index in range(count):
        work.sums[0, max(0, min(int((work.places[0, index] / period + 0.5) * BINS), BINS - 1))] = 1.0
    gap, widest, middle = 0, 0, BINS / 2
    for step in range(2 * BINS):
        gap = 0 if work.sums[0, step % BINS] else gap + 1
        if gap > widest:
            widest, middle = gap, step + 1 - gap / 2
    return ((middle / BINS + 0.5) % 1 - 0.5) * period


@part
def frame(scene: Scene, work: Work, patch: Patch, members: Indices) -> None:
    """Gives a shape that was just fitted to the members the box that they fill."""
    state, count, places, radius = patch.state, len(members), work.places, mean_radius(patch)
    apply(patch.kind.places, scene, members, patch.shape, places)
    state.shift = opposite_widest_gap(work, count, math.tau * radius) if radius else 0.0
    state.cos, state.sin = (1.0, 0.0) if radius else main_direction(scatter_of(places, count))
    to_box(patch, places, count)
    for axis in range(2):
        state.low[axis], state.high[axis] = np.inf, -np.inf
        for index in range(count):
            state.low[axis] = min(state.low[axis], places[axis, index])
            state.high[axis] = max(state.high[axis], places[axis, index])
    fill_centroid(scene.points, members, patch.centroid)
    total = farthest = 0.0
    for index in range(count):
        square = squared_distance(scene.points, uint32(members[index]), patch.centroid)
        total, farthest = total + square, max(farthest, square)
    narrowest = abs(across_error(scatter_of(places, count))) if patch.kind.axes == 2 else total
    state.spread, state.reach = math.sqrt(min(narrowest, total) / count), math.sqrt(farthest)
    state.size = math.sqrt(total / count)
    for column in range(patch.kind.first_radius, patch.kind.stop_radius):
        state.spread = min(state.spread, patch.shape[column])


class Box(NamedTuple):
    """A patch's box as plain numbers, which a loop keeps in registers."""

    u: float  # the lowest corner
    v: float
    per_u: float  # the reciprocals of the sides
    per_v: float
    rows: float
    columns: float


@inlined
def box_of(patch: Patch) -> Box:
    low, high, bins = patch.state.low, patch.state.high, patch.state.bins
    per_u, per_v = 1 / max(high[0] - low[0], TINY), 1 / max(high[1] - low[1], TINY)
    return Box(low[0], low[1], per_u, per_v, float(bins[0]), float(bins[1]))


@inlined
def overshoot(box: Box, places: Floats, index: int) -> float:
    """How far a place lies outside the box, in lengths of its sides."""
    u, v = (places[0, index] - box.u) * box.per_u, (places[1, index] - box.v) * box.per_v
    return max(max(abs(u - 0.5), abs(v - 0.5)) - 0.5, 0.0)


@inlined
def bin_of(box: Box, places: Floats, index: int) -> int:
    """The bin of a mask that is nearest to a place."""
    u, v = (places[0, index] - box.u) * box.per_u * box.rows, (places[1, index] - box.v) * box.per_v * box.columns
    row, column = int(min(u, box.rows - 1) if u > 0 else 0.0), int(min(v, box.columns - 1) if v > 0 else 0.0)
    return uint64(row * int(box.columns) + column)


@inlined
def move_entry(work: Work, source: int, target: int) -> None:
    work.band[uint64(target)], work.offsets[0, uint64(target)] = work.band[source], work.offsets[0, source]
    work.places[0, uint64(target)], work.places[1, uint64(target)] = work.places[0, source], work.places[1, source]


@part
def list_near(scene: Scene, work: Work, patch: Patch, width: float, margin: float) -> int:
    """Lists the points of the leaves that may come within `width` of the shape and `margin` sides of its box."""
    tree, nodes, count, stride = scene.tree, work.nodes, 1, patch.state.stride
    reach = patch.state.reach * (1.5 + 2 * margin) + width
    nodes[0] = 1
    while count and 2 * stride * nodes[0] < len(tree.radii):
        count = keep_near(tree, nodes[: open_nodes(nodes, count)], patch.centroid, reach)
        call(patch.kind.offsets, (tree.centers, scene.normals, nodes[:count], patch.shape, work.offsets))
        size, count = count, 0
        for index in range(size):
            nodes[uint64(count)] = node = nodes[index]
            count += abs(work.offsets[0, index]) <= width + tree.radii[uint32(node)]
    size = 0
    for index in range(count):
        first, stop = tree.firsts[nodes[index]], tree.stops[nodes[index]]
        steps = (stop - first + stride // 2) // stride
        for step in range(uint64(steps)):
            work.band[uint64(size) + step] = first + int64(step) * stride
        size += steps
    return size


@part
def gather(scene: Scene, work: Work, patch: Patch, width: float, margin: float) -> int:
    """Fills the band with the points within `width` of the shape and `margin` sides of its box. Returns its size."""
    return sift(scene, work, patch, list_near(scene, work, patch, width, margin), width, margin)


@part
def sift(scene: Scene, work: Work, patch: Patch, size: int, width: float, margin: float) -> int:
    """Measures the band, and keeps what lies within `width` and `margin`. Returns its new size."""
    band, offsets, kind, box = work.band, work.offsets, patch.kind, box_of(patch)
    if len(scene.normals):
        apply(kind.misalignments, scene, band[:size], patch.shape, offsets)
        listed, size = size, 0
        for index in range(listed):
            band[uint64(size)] = band[index]
            size += not offsets[0, index] > MOST_MISALIGNMENT
    apply(kind.offsets, scene, band[:size], patch.shape, offsets)
    listed, size = size, 0
    for index in range(listed):
        offset = offsets[0, index]
        band[uint64(size)], offsets[0, uint64(size)] = band[index], offset
        size += abs(offset) < width
    apply(kind.places, scene, band[:size], patch.shape, work.places)
    to_box(patch, work.places, size)
    listed, size = size, int64(0)
    for index in range(listed):
        inside = overshoot(box, work.places, index) <= margin + 1e-9
        move_entry(work, index, size)
        size += inside
    return size


@part
def span_core(work: Work, patch: Patch, size: int, axis: int) -> int:
    """Sets a side of the box to the range of the band's core, and returns the number of points in that."""
    low, high, inside, core = np.inf, -np.inf, 0, core_width(patch)
    for index in range(size):
        held, place = abs(work.offsets[0, index]) < core, work.places[axis, index]
        lower, higher = place if held else np.inf, place if held else -np.inf
        low, high, inside = lower if lower < low else low, higher if higher > high else high, inside + held
    patch.state.low[axis], patch.state.high[axis] = low, high
    return inside


@part
def trim(work: Work, patch: Patch, size: int, axis: int, flank_weight: float) -> int:
    """Shortens the box, and the band, to where the core most outnumbers its flanks. Returns the band's size.

    Density along the shape does not count, so a floor may thin out. A segment claims all that lies between its ends,
    so it bridges a gap only for about as many points as are missing there.
    """
    state, sums, core, inside = patch.state, work.sums, core_width(patch), span_core(work, patch, size, axis)
    low, high = state.low[axis], state.high[axis]
    if not high > low:
        return size if inside else 0
    bins = min(max(4 * inside // POINTS_PER_BIN, BINS // 2), 2 * BINS)
    scale, filled, total = bins / (high - low) * (1 - 1e-9), 0, 0.0
    clear(sums[:3], bins)
    for index in range(size):
        if low <= work.places[axis, index] <= high:
            distance = abs(work.offsets[0, index])
            sums[
                uint64(int(distance >= core) + int(distance == np.inf)),
                uint64((work.places[axis, index] - low) * scale),
            ] += 1
    for step in range(bins):
        filled, total = filled + (sums[0, step] > 0), total + sums[0, step] + sums[1, step] + sums[2, step]
    empty = GAP_SHARE if patch.kind.axes == 2 else inside / filled * GAP_SHARE * (2 if is_segment(patch) else 1 / 3)
    stray = min(inside / filled / BINS, 1.0) * (patch.kind.axes == 2)  # beside full stretches, one point is no support
    best, first, stop, run, start = -np.inf, 0, bins, 0.0, 0
    for step in range(bins):
        if run <= 0:
            run, start = 0.0, step
        run += (sums[0, step] if sums[0, step] or sums[2, step] else -empty) - flank_weight * sums[1, step]
        run -= stray * (sums[0, step] > 0)
        if run > best:
            best, first, stop = run, start, step + 1
    if first == 0 and stop == bins and total == size:
        return size
    kept = int64(0)
    for index in range(size):
        place = (work.places[axis, index] - low) * scale
        move_entry(work, index, kept)
        kept += (first <= place) & (place < stop)
    return kept if span_core(work, patch, kept, axis) else 0


@part
def lay_mask(work: Work, patch: Patch, size: int) -> None:
    """Cuts the box into bins, and sums the band in each: the core's points, offsets and squares, and the flanks."""
    state, sums, core = patch.state, work.sums, core_width(patch)
    bins = span_core(work, patch, size, int64(0)) / POINTS_PER_BIN
    aspect = (state.high[1] - state.low[1]) / max(state.high[0] - state.low[0], TINY)
    state.bins[1] = int(max(min(math.sqrt(bins * aspect), bins, BINS), 1))
    state.bins[0] = int(max(min(bins / state.bins[1], BINS), 1))
    clear(sums, state.bins[0] * state.bins[1])
    box = box_of(patch)
    for index in range(size):
        slot, offset = bin_of(box, work.places, index), work.offsets[0, index]
        if abs(offset) < core:
            sums[0, slot] += 1
            sums[1, slot] += offset
            sums[2, slot] += offset * offset
        else:
            sums[3, slot] += offset < np.inf


@part
def mark_support(work: Work, patch: Patch, flank_weight: float) -> float:
    """Marks the bins whose core outnumbers their flanks, and measures the patch on them. Returns the mask's price."""
    state, sums, (rows, columns) = patch.state, work.sums, (patch.state.bins[0], patch.state.bins[1])
    mass = flanks = squares = common = supported = elsewhere = crowding = 0.0
    for slot in range(rows * columns):
        count, others = sums[0, slot], sums[3, slot]
        mark = SUPPORTED if count > flank_weight * others else ELSEWHERE if others else UNSEEN
        state.mask[slot], elsewhere = mark, elsewhere + (mark == ELSEWHERE)
        if mark == SUPPORTED:
            mass, flanks, supported = mass + count, flanks + others, supported + 1
            crowding += count * math.log(count)
            squares, common = squares + sums[2, slot], common + sums[1, slot] ** 2 / count
    state.mass, state.strays, state.area = mass * state.stride, flanks * state.stride, supported / (rows * columns)
    for axis in range(patch.kind.axes):
        state.area *= max(state.high[axis] - state.low[axis], state.sigma)
    state.density, state.white = crowding / mass + math.log(state.stride * supported / state.area), 1.0
    if patch.kind.codimension == 1 and mass > supported and squares > 0:
        state.white = min((1 - common / squares) * mass / (mass - supported), 1.0)
    both = supported + elsewhere
    return supported * math.log(both / supported) + elsewhere * math.log(both / elsewhere) if elsewhere * mass else 0.0


@part
def open_borders(patch: Patch) -> None:
    """A bin that borders on members may hold a few more of them."""
    mask, rows, columns = patch.state.mask, patch.state.bins[0], patch.state.bins[1]
    for slot in range(rows * columns, len(mask)):
        mask[slot] = UNSEEN
    for row in range(rows):
        for column in range(columns):
            for near_row in range(
                max(row - 1, 0), min(row + 2, rows) if mask[row * columns + column] == ELSEWHERE else 0
            ):
                for near_column in range(max(column - 1, 0), min(column + 2, columns)):
                    if mask[near_row * columns + near_column] == SUPPORTED:
                        mask[row * columns + column] = UNSEEN
