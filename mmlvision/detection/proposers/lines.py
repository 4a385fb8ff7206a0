"""Proposes lines: straight runs, joined across the gaps between them."""

from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records, Singles
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import inlined, part, step
from mmlvision.detection.proposals import LINE, PROPOSAL, Proposals, compacted, place
from mmlvision.detection.proposers.grid import Grid, cell, nodes_at, stretch
from mmlvision.detection.proposers.runs import RUN
from mmlvision.detection.proposers.seeds import LEAST_TURN
from mmlvision.detection.proposers.segments import Segment, goes_on, joined, of_run
from mmlvision.edges.find import Edges, is_faint
from mmlvision.edges.subpixel import POINT
from mmlvision.edges.tolerances import BAND, BOLD, MAX_SINE
from mmlvision.lanes import WIDTH, bits, first_lanes, lowest_bit
from mmlvision.picking import prefetch
from mmlvision.sets.algebraic import Oval
from mmlvision.sets.pairs import Pairs

MAX_GAP = 5.0  # pixels without an edge that a line crosses: a junction spoils about this many
SPILL = 4  # points past each end of a run that its line may take: cuts near a corner fall a little off
AHEAD = 4  # seeds: their points are called for so much before they are needed
MIN_SEED = 6  # pixels of a run whose direction is sure enough to begin a line,
MIN_WALKER = 24.0  # and of a line, for following its slope across a gap


class Pool(NamedTuple):
    """The runs that lines may take, and those that the line being grown has taken, in order."""

    runs: Records
    grid: Grid  # of their ends, with their directions in place of normals
    layer: Any
    free: Flags
    taken: Indices


@inlined
def least_side(edges: Edges, sides: Singles, run: np.record) -> float:
    """The least of `sides` at a run's ends and middle, in any layer."""
    least = np.inf
    for view in (int64(run.first), (run.first + run.stop) // 2, run.stop - 1):
        while view >= 0:
            least, view = min(least, sides[uint64(view)]), edges.parents[uint64(view)]
    return least / edges.layers[run.layer].scale


@step
def run_ends(edges: Edges, runs: Records, sides: Singles) -> tuple[Records, Records, Floats]:
    """The straight runs that are as long as `sides` somewhere, or all if that is empty; their ends; and their ranks
    as seeds: the longest first, where a stroke has two sides."""
    straight, ends, ranks, count = np.empty(len(runs), RUN), np.empty(2 * len(runs), POINT), np.empty(len(runs)), 0
    for row in range(len(runs)):
        run = runs[row]
        if run.turn < LEAST_TURN and (not len(sides) or run.length > least_side(edges, sides, run)):
            for side in range(2):
                end, along = ends[2 * count + side], run.length * (side - 0.5)
                end.x, end.y, end.nx, end.ny = run.x + along * run.dx, run.y + along * run.dy, run.dx, run.dy
                end.layer, end.length = run.layer, 0
            straight[count], ranks[count], count = run, -run.length * (1 + (run.gap != 0)), count + 1
    return straight[:count], ends[: 2 * count], ranks[:count]


@inlined
def meet(pool: Pool, count: int, line: Segment, seed: np.record, index: int) -> tuple[Segment, int]:
    """Joins a run near a line to it, if it belongs there. Returns the line, and the new count of runs taken."""
    run = pool.runs[index]
    alike = run.dx * line.dx + run.dy * line.dy > 0
    off = abs((run.x - line.scatter.x) * line.dy - (run.y - line.scatter.y) * line.dx)
    # Two steps may face opposite ways, as on a checkerboard, and so do the two sides of a stroke. A side that was not
    # centred would tilt the line.
    mixed = (seed.gap == 0) != (run.gap == 0)
    if alike and (not seed.gap or off < abs(seed.gap) / 4) if mixed else seed.gap * run.gap >= 0:
        both, fits = joined(line, of_run(run))
        if fits:
            pool.free[index], pool.taken[count] = False, index
            return both, count + 1
    return line, count


@inlined
def sweep(pool: Pool, count: int, line: Segment, seed: np.record, low: float, high: float) -> tuple[Segment, int]:
    """Meets the free runs that end on a line between two places along it."""
    dx, dy, half, layer = line.dx, line.dy, (high - low) / 2, pool.layer
    x, y = line.scatter.x + (low + half) * dx, line.scatter.y + (low + half) * dy
    corridor = BAND + abs(seed.gap) / 4
    wide, tall = half * abs(dx) + corridor, half * abs(dy) + corridor
    for row in range(cell(y - tall, layer.height), cell(y + tall, layer.height) + 1):
        first, stop = stretch(pool.grid, layer, row, cell(x - wide, layer.width), cell(x + wide, layer.width))
        for node in range(first, stop, WIDTH):
            ends = nodes_at(pool.grid, node)
            ox, oy, agrees = ends.x - x, ends.y - y, abs(ends.nx * dy - ends.ny * dx) < MAX_SINE
            near = (abs(ox * dy - oy * dx) < corridor) & (abs(ox * dx + oy * dy) < half)
            found = bits(near & agrees & first_lanes(stop - node))
            while found:
                index, found = pool.grid.sources[uint64(node + lowest_bit(found))] >> 1, found & (found - 1)
                if pool.free[uint32(index)]:
                    line, count = meet(pool, count, line, seed, index)
    return line, count


@part
def extend(edges: Edges, pool: Pool, seed: np.record, max_gap: float) -> tuple[Segment, int]:
    """The line that grows from a run, and the number of runs that it takes."""
    line, taken, gap = of_run(seed), int64(1), min(max_gap / pool.layer.scale, pool.layer.width + pool.layer.height)
    middle = edges.points[(seed.first + seed.stop) // 2]
    faint = is_faint(edges, middle)
    head = edges.points[seed.first]  # a chain runs the same way in a mirror, and a run's direction does not
    first = 1 if (head.x - seed.x) * seed.dx + (head.y - seed.y) * seed.dy < 0 else -1
    for way in (first, -first):
        walking, swept, onward = False, seed.length / 2, 0.0
        while True:
            end, length, before = line.high if way > 0 else line.low, line.high - line.low, taken
            # A stroke's other side lies alongside, so all that it has gained is swept again.
            back, reach = MAX_GAP / 2 + (length - swept if seed.gap else 0.0), gap + MAX_GAP
            if walking:  # the picture is read only where no run is in reach
                onward = goes_on(edges, line, seed, float(way), gap * (seed.gap != 0))
                if not onward:
                    break
                back, reach = -reach, reach + onward
            low, high = (end - back, end + reach) if way > 0 else (end - reach, end + back)
            line, taken = sweep(pool, taken, line, seed, low, high)
            if (
                walking and taken == before and seed.gap and (faint or middle.strength > BOLD)
            ):  # it goes on to there, untraced
                low, high = min(line.low, end + way * onward), max(line.high, end + way * onward)
                line = Segment(line.scatter, line.dx, line.dy, low, high)
            if taken == before and (walking or not (seed.gap or length > MIN_WALKER)):
                break
            walking, swept = taken == before, length
    return line, taken


@inlined
def spill(points: Records, line: Segment, end: int, way: int) -> int:
    """The last point that goes on along a line from the end of one of its runs."""
    for _ in range(SPILL):
        if not 0 <= end + way < len(points):
            break
        point, inner = points[uint64(end + way)], points[uint64(end)]
        on_line = abs((point.x - line.scatter.x) * line.dy - (point.y - line.scatter.y) * line.dx) < BAND
        if not on_line & (abs(point.x - inner.x) + abs(point.y - inner.y) < MAX_GAP) & (point.layer == inner.layer):
            break
        end += way
    return end


@part
def join_in_turn(edges: Edges, pool: Pool, order: Indices, max_gap: float, lines: Proposals, offered: Indices) -> int:
    """Fills in the lines, and returns their number. `offered` tells for each point the last line that has it."""
    (runs, grid, _, free, taken), (shapes, (starts, members)), points, count = pool, lines, edges.points, 0
    for turn in range(len(order)):
        seed, shape, size = runs[order[turn]], shapes[count], starts[count]
        if turn + AHEAD < len(order):
            soon = runs[order[turn + AHEAD]]
            for point in (int64(soon.first), int64(soon.first + soon.stop >> 1), int64(soon.stop)):
                prefetch(points, point)
        if not free[order[turn]] or ((seed.pixels < MIN_SEED or seed.is_texture) and not max_gap):
            continue
        free[order[turn]], taken[0], shape.kind, shape.layer = False, order[turn], LINE, seed.layer
        bridged = max_gap * (seed.gap != 0 or not shape.layer)  # a coarse view of dashes has a broken outline too
        line, parts = extend(edges, Pool(runs, grid, edges.layers[shape.layer], free, taken), seed, bridged)
        count, inked = count + 1, 0.0
        for index in range(parts):
            run = runs[taken[index]]
            inked += (run.length + 2) / (1 + (run.gap != 0))
            for point in range(
                uint64(spill(points, line, int64(run.first), -1)), uint64(spill(points, line, run.stop - 1, 1) + 1)
            ):
                members[uint64(size)] = point
                size, offered[point] = size + (offered[point] != count), count
        along, half = (line.low + line.high) / 2, (line.high - line.low) / 2 + 1
        x, y = line.scatter.x + along * line.dx, line.scatter.y + along * line.dy
        place(shape, Oval(x, y, half, 0.0, line.dx, line.dy))
        starts[count], shape.gap, shape.is_side = size, 0.0, False
        shape.in_view = min(inked / (2 * shape.a), 1.0) if bridged or seed.gap else 1.0
    return count


@step
def join_runs(edges: Edges, grid: Grid, runs: Records, order: Indices, max_gap: float) -> Proposals:
    """Grows a line from each free run in `order`, over a grid of their ends."""
    pool = Pool(runs, grid, edges.layers[0], np.ones(len(runs), np.bool_), np.empty(len(runs), np.int32))
    shapes, starts = np.empty(len(order), PROPOSAL), np.zeros(len(order) + 1, np.int64)
    members = np.empty(len(edges.points) + 2 * SPILL * len(runs) + 1, np.int32)
    lines, offered = Proposals(shapes, Pairs(starts, members)), np.zeros(len(edges.points), np.int32)
    count = join_in_turn(edges, pool, order, max_gap, lines, offered)
    return compacted(lines, count)
