"""The lines, circles and ellipses that a picture's chains suggest, in all its layers."""

import math
import operator
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Records, Singles
from mmlvision.compiling import kernel
from mmlvision.detection.proposers.grid import index_nodes
from mmlvision.detection.proposers.harvest import grow_seeds
from mmlvision.detection.proposers.lines import join_runs, run_ends
from mmlvision.detection.proposers.ovals import Effort
from mmlvision.detection.proposers.runs import cut_chains
from mmlvision.detection.proposers.seeds import list_seeds
from mmlvision.detection.proposers.strokes import centre_strokes
from mmlvision.edges.atlas import BATCH_POINTS, Edges, batches_of, cuts
from mmlvision.options import STROKE_WIDTH, Options
from mmlvision.sets.pairs import NO_PAIRS, Pairs
from mmlvision.threads import share

SPARSE = 300  # edge points: among so few, every arc is worth a try
FACET = 0.25  # radians of an outline: a shorter run is a step or a facet of it, not the side of a polygon
SHORT_ARC = 10  # pixels
BAND_SEEDS = 200  # seeds whose growth outweighs a thread's hand-off
PAIRS_PER_POINT = 4  # room for round proposals; photographs use about one
EVERYWHERE = np.empty(0)


class Demands(NamedTuple):
    """How hard to look for curves. It depends on the roundest kind that the user wants."""

    arc_price: float  # nats to state an arc in a chain, against 4 for a line
    least_turn: float  # radians of an arc that proposes
    least_arc: int  # pixels, likewise
    least_loop: int  # pixels of a loop that proposes; a smaller one could not rival a line
    least_coverage: float  # of a round proposal: with less, it cannot pay for what is missing
    least_side: int  # pixels of a run that is tried as a stroke's side


DEMANDS = {
    "lines": Demands(8.7, 0.5, 18, 30, 0.42, 8),
    "circles": Demands(7.0, 0.5, 12, 10, 0.25, 8),
    "ellipses": Demands(6.0, 0.3, 8, 10, 0.22, 0),
}


class Proposals(NamedTuple):
    """Shapes on the sheet, each within one layer."""

    shapes: Floats  # lines (x, y, dx, dy, length), then circles and then ellipses, both as (x, y, a, b, angle)
    lines: int
    circles: int
    pairs: Pairs
    gaps: Singles  # for each edge point on the side of a stroke, the way along its normal to the other side; else 0


def propose_shapes(edges: Edges, options: Options) -> Proposals:
    """Cuts the chains into runs, and grows shapes from those."""
    demands = DEMANDS[options.kinds[-1]]
    if len(edges.chains.points) < SPARSE:
        demands = demands._replace(least_arc=min(demands.least_arc, SHORT_ARC))
    runs, gaps = find_runs(edges, demands, options)
    if "lines" in options.kinds:
        jobs = [lambda: propose_lines(edges, runs, EVERYWHERE), lambda: propose_ovals(edges, runs, demands, options)]
        threads = options.threads if len(gaps) > BATCH_POINTS else 1
        # The caller takes the first job, which must be the longer: only then can an idle helper join in it.
        way = 1 if options.kinds == ("lines",) else -1
        (lines, line_pairs), (ovals, oval_pairs) = share(operator.call, jobs[::way], threads)[::way]
    else:  # lines matter only as rivals
        ovals, oval_pairs = propose_ovals(edges, runs, demands, options)
        lines, line_pairs = propose_lines(edges, runs, least_sides(edges, ovals, oval_pairs))
    flat = ovals[:, 2] != ovals[:, 3]
    circles = len(ovals) - np.count_nonzero(flat)
    if 0 < circles < len(ovals):
        order = flat.argsort(kind="stable")
        ovals, oval_pairs = ovals.take(order, axis=0), oval_pairs.of_shapes(order)[0]
    return Proposals(
        np.concatenate([lines, ovals]), len(lines), int(circles), Pairs.joined([line_pairs, oval_pairs]), gaps
    )


@kernel
def least_sides(edges: Edges, ovals: Floats, pairs: Pairs) -> Floats:
    """For each point, how long a run there must be to rival an outline, in any layer. Infinite where there is none."""
    parents, layers = edges.lineage.parents, edges.lineage.layers
    own, sides = np.full(len(parents), np.inf), np.empty(len(parents), np.float64)
    for oval in range(len(ovals)):
        side = FACET * ovals[oval, 3] * edges.layers[layers[pairs.points[pairs.starts[oval]]]].scale
        for pair in range(pairs.starts[oval], pairs.starts[oval + 1]):
            own[pairs.points[pair]] = min(own[pairs.points[pair]], side)
    for point in range(len(parents)):
        side, ancestor = own[point], parents[point]
        while ancestor >= 0:
            side, ancestor = min(side, own[ancestor]), parents[ancestor]
        sides[point] = side / edges.layers[layers[point]].scale
    return sides


def find_runs(edges: Edges, demands: Demands, options: Options) -> tuple[Records, Singles]:
    """Cuts the chains into runs and moves strokes' points to their middle. Also gives each point's gap."""
    gaps = np.zeros(len(edges.chains.points), np.float32)
    width = STROKE_WIDTH if options.stroke_width is None else float(options.stroke_width)

    def of_chains(batch: tuple[int, int]) -> Records:
        runs = cut_chains(edges, *batch, demands.arc_price)
        if width:
            centre_strokes(edges, runs, width, demands.least_side, gaps)
        return runs

    batches = share(of_chains, batches_of(len(edges.chains.starts) - 1, len(gaps)), options.threads)
    if len(batches) == 1:
        return batches[0], gaps
    return np.concatenate([runs.view(np.uint8) for runs in batches]).view(batches[0].dtype), gaps


def propose_lines(edges: Edges, runs: Records, sides: Floats) -> tuple[Floats, Pairs]:
    """Lines from the straight runs that are as long as `sides` at one of their points, or from all if that is empty."""
    places, directions, ranks, rows = run_ends(runs, sides)
    if not len(places):
        return np.empty((0, 5)), NO_PAIRS
    grid = index_nodes(places, directions, edges.smooth.shape)
    lines, *pairs = join_runs(
        edges.smooth, grid, runs.take(rows), ranks.argsort(), np.ones(len(rows), bool), edges.chains.points
    )
    return lines, Pairs(*pairs)


def propose_ovals(edges: Edges, runs: Records, demands: Demands, options: Options) -> tuple[Floats, Pairs]:
    seeds, ranks, places = list_seeds(edges, runs, demands.least_turn, demands.least_arc, demands.least_loop)
    if not len(seeds):
        return np.empty((0, 5)), NO_PAIRS
    grid = index_nodes(edges.chains.points, edges.chains.normals, edges.smooth.shape)
    effort, room = Effort("ellipses" in options.kinds, demands.least_coverage), PAIRS_PER_POINT * len(grid.nodes)
    if effort.pairing or len(seeds) > BAND_SEEDS:
        order = places.argsort()
        seeds, ranks = seeds.take(order), ranks.take(order)

    def grow(band: tuple[int, int]) -> tuple[Floats, Pairs]:
        order = ranks[band[0] : band[1]].argsort() + band[0]
        ovals, starts, members = grow_seeds(edges, grid, seeds, order, effort, room)
        return ovals, Pairs(starts, members.copy())  # which frees the room

    # Bands keep the work in cache. An outline on the border of two bands is proposed twice; the selection keeps one.
    bands = share(grow, cuts(len(seeds), math.sqrt(len(seeds) / BAND_SEEDS)), options.threads)
    if len(bands) == 1:
        return bands[0]
    return np.concatenate([ovals for ovals, _ in bands]), Pairs.joined([pairs for _, pairs in bands])
