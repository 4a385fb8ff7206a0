"""Proposes lines: straight runs, joined across the gaps between them."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records, Singles
from mmlvision.casts import int64, uint64
from mmlvision.compiling import inlined, kernel
from mmlvision.detection.proposers.grid import Grid, cell, stretch
from mmlvision.detection.proposers.segments import (
    MAX_OFFSET,
    Segment,
    edge_goes_on,
    ends_on,
    ink_goes_on,
    joined,
    of_run,
)

MAX_GAP = 4.5  # pixels without an edge that a line crosses: a junction spoils about this many
LIKE_GAP = 0.7  # pixels by which the widths of one stroke's runs may differ
MIN_AGREEMENT = 0.94  # the cosine between the directions of runs that join
CORRIDOR = 2.2  # pixels to each side of a line in which runs are sought
BOX = 24.0  # pixels of corridor searched at a time: the box around a longer slanted piece is mostly off the line
SIDE_SHARE = 0.5  # of a stroke's length: a longer edge along it is a line of its own
OVERLAP = 2.0  # pixels by which the next run may begin before a line ends
SPILL = 4  # points past each end of a run that its line may take: cuts near a corner fall a little off
SPILL_OFFSET = 0.7  # pixels off the line, for those
SPILL_STEP = 5.0  # pixels from the point before, along the axes: farther is another chain
STROKES_FIRST = 4.0  # pixels of head start as seeds: a stroke takes in its uncentred sides, but not they it
GENTLE_SAG = 2.0  # pixels between an arc and its chord, up to which it may be a line too
GENTLE_TURN = 0.6  # radians, likewise
SEED_TURN = 0.35  # radians: an arc that turns more may join a line, but is none by itself
MIN_JOINER = 12  # pixels: a shorter run points too vaguely to find its continuation
MIN_WALKER = 16  # pixels, likewise for following its slope across a gap
MIN_SEED = 8  # pixels: a shorter line cannot pay for itself


class Pool(NamedTuple):
    """The runs that lines may take, and those that they have taken, in order."""

    runs: Records
    free: Flags
    taken: Indices


@kernel
def run_ends(runs: Records, sides: Floats) -> tuple[Floats, Singles, Floats, Indices]:
    """Lists the straight runs that are as long as `sides` somewhere, or all if that is empty.

    Returns the two ends of each, its direction at both, its rank as a seed, and its row.
    """
    places, directions = np.empty((2 * len(runs), 2), np.float64), np.empty((2 * len(runs), 2), np.float32)
    ranks, rows, count = np.empty(len(runs), np.float64), np.empty(len(runs), np.int64), 0
    for row in range(len(runs)):
        run = runs[row]
        middle = (run.first + run.stop) // 2
        wanted = not len(sides) or run.length > min(sides[run.first], sides[middle], sides[run.stop - 1])
        if wanted and run.turn < GENTLE_TURN and run.turn * run.length < 8 * GENTLE_SAG:
            for end in range(2 * count, 2 * count + 2):
                along = run.length * (end % 2 - 0.5)
                places[end, 0], places[end, 1] = run.x + along * run.dx, run.y + along * run.dy
                directions[end, 0], directions[end, 1] = run.dx, run.dy
            ranks[count], rows[count], count = -run.length - STROKES_FIRST * (run.gap != 0), row, count + 1
    return places[: 2 * count], directions[: 2 * count], ranks[:count], rows[:count]


@inlined
def meet(pool: Pool, count: int, line: Segment, seed: np.record, index: int) -> tuple[Segment, int]:
    """Joins a run near a line to it, if it belongs there. Returns the line, and the new count of runs taken."""
    run, s = pool.runs[index], line.scatter
    start, end, farthest = ends_on(of_run(run), s.x, s.y, line.dx, line.dy)
    if seed.gap and run.gap:  # whichever way they run: a stroke's two sides run opposite ways
        belongs = seed.gap * run.gap > 0 and abs(seed.gap - run.gap) < LIKE_GAP
    else:
        belongs = run.dx * line.dx + run.dy * line.dy > 0 and (farthest < MAX_OFFSET or not (seed.gap or run.gap))
        off = (run.x - s.x) * run.dy - (run.y - s.y) * run.dx
        if (
            seed.gap
            and SIDE_SHARE * (line.high - line.low) > run.length
            and abs(off + seed.gap / 2) < LIKE_GAP
            and start > line.low - MAX_GAP
            and end < line.high + MAX_GAP
        ):
            belongs = pool.free[index] = False  # a side of this stroke that a crossing kept from being centred
    if belongs:
        both, fits = joined(line, of_run(run))
        if fits:
            pool.free[index], pool.taken[count] = False, index
            return both, count + 1
    return line, count


@inlined
def sweep(
    grid: Grid, pool: Pool, count: int, line: Segment, seed: np.record, low: float, high: float
) -> tuple[Segment, int]:
    """Meets the free runs that end on a line between two places along it."""
    x, y, dx, dy = line.scatter.x, line.scatter.y, line.dx, line.dy
    boxes = int((high - low) / BOX) + 1
    half = (high - low) / (2 * boxes)
    wide, tall = half * abs(dx) + CORRIDOR, half * abs(dy) + CORRIDOR
    for box in range(boxes):
        mid_x, mid_y = x + (low + (2 * box + 1) * half) * dx, y + (low + (2 * box + 1) * half) * dy
        left, right = cell(mid_x - wide, grid.columns), cell(mid_x + wide, grid.columns)
        for row in range(cell(mid_y - tall, grid.rows), cell(mid_y + tall, grid.rows) + 1):
            first, stop = stretch(grid, row, left, right)
            for node in range(uint64(first), uint64(stop)):
                index, ox, oy = grid.sources[node] >> 1, grid.nodes[node, 0] - x, grid.nodes[node, 1] - y
                along, agreement = ox * dx + oy * dy, grid.nodes[node, 2] * dx + grid.nodes[node, 3] * dy
                near = (abs(ox * dy - oy * dx) < CORRIDOR) & (low < along) & (along < high)
                if near & (abs(agreement) > MIN_AGREEMENT) & pool.free[index]:
                    line, count = meet(pool, count, line, seed, index)
    return line, count


@inlined
def extend(smooth: Singles, grid: Grid, pool: Pool, seed: np.record) -> tuple[Segment, int]:
    """The line that grows from a run, and the number of runs that it takes."""
    line, taken = of_run(seed), int64(1)
    if seed.size < MIN_JOINER:
        return line, taken
    for way in range(-1, 2, 2):
        before, swept = 0, seed.length / 2
        while taken > before:
            end, length = line.high if way > 0 else line.low, line.high - line.low
            # A stroke's other side lies alongside, so all that it has gained is swept again.
            back = OVERLAP + (length - swept if seed.gap else 0.0)
            inked = ink_goes_on(smooth, line, seed, float(way)) if seed.gap else 0.0
            reach = MAX_GAP + max(inked, edge_goes_on(smooth, line, seed, float(way)) if length > MIN_WALKER else 0.0)
            low, high = (end - back, end + reach) if way > 0 else (end - reach, end + back)
            before, swept = taken, length
            line, taken = sweep(grid, pool, taken, line, seed, low, high)
    return line, taken


@inlined
def offer(
    places: Floats, line: Segment, run: np.record, number: int, offered: Indices, members: Indices, size: int
) -> int:
    """Appends a run's points to its line's candidates, with the neighbours in its chain that lie on the line too."""

    def follows(point: int, inner: int) -> bool:
        x, y = places[point, 0], places[point, 1]
        on_line = abs((x - line.scatter.x) * line.dy - (y - line.scatter.y) * line.dx) < SPILL_OFFSET
        return on_line & (abs(x - places[inner, 0]) + abs(y - places[inner, 1]) < SPILL_STEP)

    first, stop = int64(run.first), int64(run.stop)
    while first > 0 and first > run.first - SPILL and follows(first - 1, first):
        first -= 1
    while stop < len(places) and stop < run.stop + SPILL and follows(stop, stop - 1):
        stop += 1
    for point in range(uint64(first), uint64(stop)):
        members[size] = point
        size, offered[point] = size + (offered[point] != number), number
    return size


@kernel
def join_runs(
    smooth: Singles, grid: Grid, runs: Records, order: Indices, free: Flags, places: Floats
) -> tuple[Floats, Indices, Indices]:
    """Grows a line from each free run in `order`, over a grid of their ends. Returns the lines and their pairs."""
    pool = Pool(runs, free, np.empty(len(runs), np.int32))
    lines, starts, members = (
        np.empty((len(runs), 5), np.float64),
        np.empty(len(runs) + 1, np.int64),
        np.empty(len(places) + 2 * SPILL * len(runs) + 1, np.int32),
    )
    offered = np.empty(len(places), np.int32)
    for point in range(len(places)):
        offered[point] = -1
    count = starts[0] = 0
    for turn in range(len(order)):
        seed = runs[order[turn]]
        if not free[order[turn]] or seed.size < MIN_SEED or seed.turn > SEED_TURN:
            continue
        free[order[turn]], pool.taken[0] = False, order[turn]
        line, taken = extend(smooth, grid, pool, seed)
        size = starts[count]
        for index in range(taken):
            size = offer(places, line, runs[pool.taken[index]], count, offered, members, size)
        lines[count, 0], lines[count, 1], lines[count, 2], lines[count, 3] = (
            line.scatter.x,
            line.scatter.y,
            line.dx,
            line.dy,
        )
        lines[count, 4], starts[count + 1] = math.fabs(line.high - line.low) + 2, size
        count += 1
    return lines[:count], starts[: count + 1], members[: starts[count]]
