"""The lines, circles and ellipses that a picture's chains suggest, in all its layers."""

import numpy as np

from mmlvision.arrays import Floats, Indices, Records, Singles
from mmlvision.casts import float32, uint32, uint64
from mmlvision.compiling import kernel, step
from mmlvision.crew import Board, crew, spread
from mmlvision.detection.proposals import NO_PROPOSALS, PROPOSAL, Proposals
from mmlvision.detection.proposers.effort import Effort, effort_of
from mmlvision.detection.proposers.grid import Grid, index_points
from mmlvision.detection.proposers.lines import join_runs, run_ends
from mmlvision.detection.proposers.outlines import grow_seeds
from mmlvision.detection.proposers.polygons import propose_sides
from mmlvision.detection.proposers.runs import MIN_RUN, RUN, cut_chains
from mmlvision.detection.proposers.seeds import list_seeds
from mmlvision.detection.proposers.strokes import centre_strokes
from mmlvision.edges.find import JOB_POINTS, Edges
from mmlvision.jobs import Job, batch_of, jobs_for, share_of
from mmlvision.options import Options
from mmlvision.ranking import ranking
from mmlvision.sets.pairs import Pairs

LEAST_SIDE = 0.45  # radians of an outline: a shorter run is a step or a facet of it, not the side of a polygon
JOB_SEEDS = 200  # whose growth is worth sharing, though an outline on the border of two bands is proposed twice
JOB_RUNS = 200  # whose joining is worth sharing


def propose_shapes(edges: Edges, options: Options) -> Proposals:
    if not len(edges.points):
        return NO_PROPOSALS
    return propose(
        crew(options.threads, len(edges.smooth)),
        edges,
        effort_of(options, len(edges.points)),
        "lines" in options.kinds,
    )


@kernel
def propose(board: Board, edges: Edges, effort: Effort, every_line: bool) -> Proposals:
    """Cuts the chains into runs, and grows shapes from those. Lines that nobody wants matter only as rivals."""
    runs = find_runs(board, edges, effort)
    if every_line:
        both = lines_or_ovals(board, 2, (board, edges, runs, effort))
        return joined((both[0], sides_of(board, len(both[1]), (edges, both[1])), both[1]))
    ovals = propose_ovals(board, edges, runs, effort)
    lines = propose_lines(board, edges, runs, least_sides(edges, ovals), effort.max_gap)
    return joined((lines, sides_of(board, 0, (edges, ovals)), ovals))


@spread
@step
def lines_or_ovals(board: Board, edges: Edges, runs: Records, effort: Effort, job: Job) -> list[Proposals]:
    if job.number:
        return propose_ovals(board, edges, runs, effort)
    return propose_lines(board, edges, runs, np.empty(0, np.float32), effort.max_gap)


@spread
@step
def sides_of(edges: Edges, ovals: list[Proposals], job: Job) -> Proposals:
    return propose_sides(edges, ovals[job.number])


@step
def joined(groups: tuple[list[Proposals], ...]) -> Proposals:
    count = size = 0
    for parts in groups:
        for index in range(len(parts)):
            count, size = count + len(parts[index].shapes), size + len(parts[index].pairs.points)
    shapes, starts, members = np.empty(count, PROPOSAL), np.empty(count + 1, np.int64), np.empty(size, np.int32)
    starts[0] = count = 0
    for parts in groups:
        for index in range(len(parts)):
            own, first = parts[index], starts[count]
            for pair in range(len(own.pairs.points)):
                members[uint64(first + pair)] = own.pairs.points[pair]
            for row in range(len(own.shapes)):
                shapes[count], starts[count + 1], count = own.shapes[row], first + own.pairs.starts[row + 1], count + 1
    return Proposals(shapes, Pairs(starts, members))


@spread
@step
def runs_of(edges: Edges, effort: Effort, job: Job) -> Records:
    """Cuts a batch of chains into runs, and moves the points of strokes to their middle."""
    chains = batch_of(edges.starts, job)
    starts, size = edges.starts[chains.start : chains.stop + 1], edges.starts[chains.stop] - edges.starts[chains.start]
    room = np.empty(size // MIN_RUN + 1, RUN)
    runs = room[: cut_chains(edges, starts, effort.arc_price, np.empty(size + 1, np.int64), room)]
    centre_strokes(edges, runs, effort)
    return runs


@step
def find_runs(board: Board, edges: Edges, effort: Effort) -> Records:
    count, size = jobs_for(len(edges.points), JOB_POINTS), 0
    parts = runs_of(board, count, (edges, effort))
    for index in range(count):
        size += len(parts[index])
    runs, size = np.empty(size, RUN), 0
    for index in range(count):
        own = parts[index]
        for row in range(len(own)):
            runs[size], size = own[row], size + 1
    return runs


@spread
@step
def join_some(edges: Edges, grid: Grid, runs: Records, order: Indices, max_gap: float, job: Job) -> Proposals:
    """Level and steep lines seldom want the same run, and those of two layers never do.

    The threads begin at the two ends of the jobs, which is where the long ones are.
    """
    own, size = np.empty(len(order), np.int64), 0
    for turn in range(len(order)):
        run = runs[order[turn]]
        level = abs(run.dy) <= abs(run.dx)
        group = 2 * level + (level != (run.layer > 0))
        own[size], size = order[turn], size + (job.among == 1 or group == job.number)
    return join_runs(edges, grid, runs, own[:size], max_gap)


@step
def propose_lines(board: Board, edges: Edges, runs: Records, sides: Singles, max_gap: float) -> list[Proposals]:
    """From the straight runs that are as long as `sides` at one of their points, or from all if that is empty."""
    straight, ends, ranks = run_ends(edges, runs, sides)
    count = 4 if len(straight) > JOB_RUNS else 1
    return join_some(board, count, (edges, index_points(board, edges.layers, ends), straight, ranking(ranks), max_gap))


@spread
@step
def grow_band(edges: Edges, grid: Grid, seeds: Records, ranks: Floats, effort: Effort, job: Job) -> Proposals:
    first, stop = share_of(len(seeds), job)
    order = ranking(ranks[first:stop])
    for turn in range(len(order)):
        order[turn] += first
    return grow_seeds(edges, grid, seeds, order, effort)


@step
def propose_ovals(board: Board, edges: Edges, runs: Records, effort: Effort) -> list[Proposals]:
    """In bands of the picture, which also keep the work in cache."""
    listed, listed_ranks, places = list_seeds(edges, runs, effort)
    order, seeds, ranks = ranking(places), np.empty_like(listed), np.empty_like(places)
    for index in range(len(order)):
        seeds[index], ranks[index] = listed[order[index]], listed_ranks[order[index]]
    count = jobs_for(len(seeds), JOB_SEEDS) * (len(seeds) > 0)
    grid = index_points(board, edges.layers, edges.points[: len(edges.points) * (count > 0)])
    return grow_band(board, count, (edges, grid, seeds, ranks, effort))


@step
def least_sides(edges: Edges, ovals: list[Proposals]) -> Singles:
    """For each point, how long a run there must be to rival an outline, in the picture's pixels; or infinity."""
    sides = np.empty(len(edges.points), np.float32)
    for point in range(len(sides)):
        sides[point] = np.inf
    for index in range(len(ovals)):
        shapes, (starts, members) = ovals[index]
        for oval in range(len(shapes)):
            side = float32(LEAST_SIDE * shapes[oval].b * edges.layers[shapes[oval].layer].scale)
            for pair in range(uint64(starts[oval]), uint64(starts[oval + 1])):
                sides[uint32(members[pair])] = min(sides[uint32(members[pair])], side)
    return sides
