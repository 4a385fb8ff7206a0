"""The box in which a patch lies along its shape. No kind of shape is known here."""

import math
from typing import Any

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.fitting.patches import Patch, core_width, is_segment, mean_radius
from mmlvision.fitting.scene import BINS, Scene, Work, apply, clear
from mmlvision.fitting.tree import squared_distance
from mmlvision.lanes import where
from mmlvision.sets.line import Scatter, across_error, main_direction
from mmlvision.sets.moments import fill_centroid

ALMOST = 1 - 1e-9  # keeps the last place in the last bin
CONTRAST = 2.7  # a shape goes on where its core is this many times as dense as its flanks
GAP_SHARE = 0.4  # what an empty stretch costs a surface, where a member gains one; a curve pays by what it lacks


@part
def scatter_of(places: Floats, count: int) -> Scatter:
    x = y = xx = xy = yy = 0.0
    for index in range(uint64(count)):
        u, v = places[0, index] - places[0, 0], places[1, index] - places[1, 0]
        x, y, xx, xy, yy = x + u, y + v, xx + u * u, xy + u * v, yy + v * v
    return Scatter(float(count), x / count, y / count, xx - x * x / count, xy - x * y / count, yy - y * y / count)


@inlined
def period_of(patch: Patch) -> float:
    """The length of a closed curve, or the girth of a tube or a ball. Zero for a flat."""
    return math.tau * mean_radius(patch)


@part
def to_box(patch: Patch, places: Floats, count: int) -> None:
    """Turns places on the shape into coordinates of the patch's box."""
    shift, cos, sin, period = patch.state.shift, patch.state.cos, patch.state.sin, period_of(patch)
    for index in range(count):
        u, v = places[0, index] - shift, places[1, index]
        u += period * ((u < -period / 2) - (u > period / 2))
        places[0, index], places[1, index] = u * cos + v * sin, v * cos - u * sin


@part
def opposite_widest_gap(places: Floats, period: float, sums: Floats) -> float:
    """The place round a shape that is farthest from the widest gap between its members."""
    clear(sums)
    for index in range(len(places)):
        sums[0, max(0, min(int((places[index] / period + 0.5) * BINS), BINS - 1))] = 1.0
    gap, widest, middle = 0, 0, BINS / 2
    for step in range(2 * BINS):
        gap = 0 if sums[0, step % BINS] else gap + 1
        if gap > widest:
            widest, middle = gap, step + 1 - gap / 2
    return ((middle / BINS + 0.5) % 1 - 0.5) * period


@part
def frame(scene: Scene, work: Work, patch: Patch, members: Indices) -> None:
    """Gives a shape that was just fitted to the members the box that they fill. The places are then theirs."""
    state, count, places, period = patch.state, len(members), work.places, period_of(patch)
    apply(patch.kind.places, scene, members, patch.shape, places)
    state.shift = opposite_widest_gap(places[0, :count], period, work.sums) if period else 0.0
    state.cos, state.sin = 1.0, 0.0
    to_box(patch, places, count if period else 0)
    scatter = scatter_of(places, count)
    if not patch.kind.bends:
        state.cos, state.sin = main_direction(scatter)
        to_box(patch, places, count)
    left, right, bottom, top = np.inf, -np.inf, np.inf, -np.inf
    for index in range(count):
        u, v = places[0, index], places[1, index]
        left, right = u if u < left else left, u if u > right else right  # twice as fast as `min` and `max`
        bottom, top = v if v < bottom else bottom, v if v > top else top
    state.low[0], state.high[0], state.low[1], state.high[1] = left, right, bottom, top
    fill_centroid(scene.points, members, patch.centroid)
    total = farthest = 0.0
    for index in range(count):
        square = squared_distance(scene.points, uint32(members[index]), patch.centroid)
        total, farthest = total + square, square if square > farthest else farthest
    narrowest = abs(across_error(scatter)) if patch.kind.axes == 2 else total
    state.spread, state.reach = math.sqrt(min(narrowest, total) / count), math.sqrt(farthest)
    state.size = math.sqrt(total / count)
    if scene.points.shape[1] > 3 and patch.kind.axes == 2:  # the places show only two of many directions
        state.spread = state.size / math.sqrt(scene.points.shape[1])
    for column in range(patch.kind.first_radius, patch.kind.stop_radius):
        state.spread = min(state.spread, patch.shape[column])


@inlined
def overshoot(place: Any, low: float, high: float) -> Any:
    """How far a place, or each of sixteen, lies outside one side of the box, in lengths of that side."""
    below, above = low - place, place - high
    beyond = where(below > above, below, above)
    return where(beyond > 0, beyond * (1 / max(high - low, TINY)), 0)


@inlined
def move_entry(work: Work, source: int, target: int) -> None:
    work.band[uint64(target)], work.offsets[0, uint64(target)] = work.band[source], work.offsets[0, source]
    work.places[0, uint64(target)], work.places[1, uint64(target)] = work.places[0, source], work.places[1, source]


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
def best_run(gains: Floats, seed: tuple[float, float]) -> tuple[int, int]:
    """The stretches in a row that gain most, among those that meet the `seed`. Richer ones are another shape."""
    left, right = int64(0), len(gains)
    while True:
        best, first, stop, run, start = -np.inf, left, right, 0.0, left
        for step in range(left, right):
            if run <= 0:
                run, start = 0.0, step
            run += gains[step]
            if run > best:
                best, first, stop = run, start, step + 1
        if first > seed[1] and first > left:
            right = first
        elif stop < seed[0] and stop < right:
            left = stop
        else:
            return first, stop


@part
def trim(work: Work, patch: Patch, size: int, axis: int, flank_weight: float) -> int:
    """Shortens the box, and the band, to where the core most outnumbers its flanks. Returns the band's size.

    Density along the shape does not count, so a floor may thin out. A segment claims all that lies between its ends,
    so it bridges a gap only for about as many points as are missing there. An infinite offset marks another's point.
    """
    state, sums, core = patch.state, work.sums, core_width(patch)
    before, inside = (state.low[axis], state.high[axis]), span_core(work, patch, size, axis)
    low, high = state.low[axis], state.high[axis]
    if not high > low:
        return size if inside else 0
    bins = min(max(inside // 3, BINS // 4), BINS)
    scale, filled, total = bins / (high - low) * ALMOST, 0, 0.0
    clear(sums)
    for index in range(size):
        if low <= work.places[axis, index] <= high:
            distance, step = abs(work.offsets[0, index]), uint64((work.places[axis, index] - low) * scale)
            sums[uint64(int(distance >= core) + int(distance == np.inf)), step] += 1
    for step in range(bins):
        filled, total = filled + (sums[0, step] > 0), total + sums[0, step] + sums[1, step] + sums[2, step]
    empty = GAP_SHARE if patch.kind.axes == 2 else inside / filled * GAP_SHARE * (2 if is_segment(patch) else 1 / 3)
    stray = min(2 * inside / filled / BINS, 1.0) * (patch.kind.axes == 2)  # beside full stretches, one is no support
    gap = 0
    for step in range(bins):
        gap = 0 if sums[0, step] or sums[2, step] else min(gap + 1, 2 if is_segment(patch) else 1)
        sums[0, step] -= gap * empty + flank_weight * sums[1, step] + min(stray, sums[0, step])
    first, stop = best_run(sums[0, :bins], ((before[0] - low) * scale, (before[1] - low) * scale))
    if first == 0 and stop == bins and total == size:
        return size
    kept = int64(0)
    for index in range(size):
        place = (work.places[axis, index] - low) * scale
        move_entry(work, index, kept)
        kept += (first <= place) & (place < stop)
    return kept if span_core(work, patch, kept, axis) else 0
