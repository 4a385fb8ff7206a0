"""The lines, circles and ellipses that a picture's chains suggest, in all its layers."""

import functools
import math
import operator
from collections.abc import Callable

import numpy as np

from mmlvision.arrays import Floats, Indices, Records, joined_records
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import kernel
from mmlvision.detection.proposals import NO_PROPOSALS, Proposals
from mmlvision.detection.proposers.demands import Demands, demands_of
from mmlvision.detection.proposers.grid import index_points
from mmlvision.detection.proposers.harvest import grow_seeds
from mmlvision.detection.proposers.lines import join_runs, run_ends
from mmlvision.detection.proposers.runs import MIN_RUN, RUN, cut_chains
from mmlvision.detection.proposers.seeds import list_seeds
from mmlvision.detection.proposers.strokes import centre_strokes
from mmlvision.edges.find import JOB_POINTS, Edges, batches_of
from mmlvision.options import Options
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import cuts, share

FACET = 0.45  # radians of an outline: a shorter run is a step or a facet of it, not the side of a polygon
JOB_SEEDS = 200  # whose growth outweighs a thread's hand-off
EVERYWHERE = np.empty(0)


def propose_shapes(edges: Edges, options: Options) -> Proposals:
    """Cuts the chains into runs, and grows shapes from those."""
    if not len(edges.points):
        return NO_PROPOSALS
    demands = demands_of(options, len(edges.points))
    runs, threads = find_runs(edges, demands, options.threads), options.threads
    if "lines" not in options.kinds:  # lines matter only as rivals
        ovals = propose_ovals(edges, runs, demands, threads)
        return joined([*(job() for job in line_jobs(edges, runs, demands, least_sides(edges, ovals))), ovals])
    # The caller takes the first job, which must be the longest: only then can an idle helper join in it.
    jobs = [*line_jobs(edges, runs, demands, EVERYWHERE), lambda: propose_ovals(edges, runs, demands, threads)]
    way = 1 if options.kinds == ("lines",) else -1
    return joined(share(operator.call, jobs[::way], threads if len(edges.points) > JOB_POINTS else 1)[::way])


def joined(parts: list[Proposals]) -> Proposals:
    parts = [part for part in parts if len(part.shapes)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    shapes, pairs = zip(*parts, strict=True)
    return Proposals(joined_records(shapes), Pairs.joined(pairs))


def find_runs(edges: Edges, demands: Demands, threads: int) -> Records:
    return joined_records(share(lambda starts: runs_of(edges, starts, demands), batches_of(edges.starts), threads))


@kernel
def runs_of(edges: Edges, starts: Indices, demands: Demands) -> Records:
    """Cuts some chains into runs, and moves the points of strokes to their middle."""
    size = starts[-1] - starts[0]
    room = np.empty(size // MIN_RUN + 1, RUN)
    runs = room[: cut_chains(edges, starts, demands.arc_price, np.empty(size + 1, np.int64), room)]
    centre_strokes(edges, runs, demands)
    return runs


def line_jobs(edges: Edges, runs: Records, demands: Demands, sides: Floats) -> list[Callable[[], Proposals]]:
    """Each proposes lines from straight runs: those as long as `sides` at one of their points, or all if that is empty.

    Level and steep lines seldom want the same run, so where there are many they are two jobs.
    """
    straight, ends, ranks = run_ends(edges, runs, sides)
    if not len(straight):
        return []
    grid, order = index_points(edges.layers, ends), ranks.argsort()
    parts = [order]
    if len(straight) > 4 * JOB_SEEDS:
        steep = (abs(straight["dy"]) > abs(straight["dx"])).take(order)
        parts = [order[~steep], order[steep]]
    return [functools.partial(join_runs, edges, grid, straight, part, demands.max_gap) for part in parts]


def propose_ovals(edges: Edges, runs: Records, demands: Demands, threads: int) -> Proposals:
    seeds, ranks, places = list_seeds(edges, runs, demands)
    if not len(seeds):
        return NO_PROPOSALS
    grid = index_points(edges.layers, edges.points)
    if demands.pairing or len(seeds) > JOB_SEEDS:
        order = places.argsort()
        seeds, ranks = seeds.take(order), ranks.take(order)

    def grow(band: tuple[int, int]) -> Proposals:
        order = ranks[band[0] : band[1]].argsort() + band[0]
        shapes, (starts, members) = grow_seeds(edges, grid, seeds, order, demands)
        # The copies free the room that they were grown in.
        return Proposals(shapes.view(np.uint8).copy().view(shapes.dtype), Pairs(starts, members.copy()))

    # Bands keep the work in cache. An outline on the border of two bands is proposed twice; the selection keeps one.
    return joined(share(grow, cuts(len(seeds), math.sqrt(len(seeds) / JOB_SEEDS)), threads))


@kernel
def least_sides(edges: Edges, ovals: Proposals) -> Floats:
    """For each point, how long a run there must be to rival an outline, in the picture's pixels; or infinity."""
    (shapes, (starts, members)), sides = ovals, np.full(len(edges.points), np.inf)
    for oval in range(len(shapes)):
        side = FACET * shapes[oval].b * edges.layers[shapes[oval].layer].scale
        for pair in range(uint64(starts[oval]), uint64(starts[oval + 1])):
            sides[uint32(members[pair])] = min(sides[uint32(members[pair])], side)
    return sides
