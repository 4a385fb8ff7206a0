"""The lines, circles and ellipses that a layer's chains suggest."""

import math
import operator
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats
from mmlvision.detection.grid import index_nodes
from mmlvision.detection.rivals import mark_bands, sort_out
from mmlvision.detection.rounded import Effort, grow_seeds
from mmlvision.detection.runs import cut_chains
from mmlvision.detection.seeds import list_seeds
from mmlvision.detection.straight import join_runs, run_ends
from mmlvision.detection.strokes import Limits, centre_strokes
from mmlvision.edges.layer import BATCH_POINTS, Layer, batches_of, cuts
from mmlvision.options import STROKE_WIDTH, Options
from mmlvision.sets.pairs import NO_PAIRS, Pairs
from mmlvision.threads import share

SPARSE = 300  # edge points: among so few, every arc is worth a try
SHORT_ARC = 10  # pixels
BAND_SEEDS = 200  # seeds whose growth outweighs a thread's hand-off
COLUMN = 2048  # pixels: arcs seek partners in a column this wide, so that the search does not grow with the width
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
    "circles": Demands(7.0, 0.5, 14, 12, 0.25, 8),
    "ellipses": Demands(6.0, 0.3, 10, 12, 0.22, 0),
}


class Proposals(NamedTuple):
    shapes: tuple[Floats, Floats, Floats]  # lines, circles, ellipses
    pairs: Pairs


def demands_on(layer: Layer, options: Options) -> Demands:
    demands = DEMANDS[options.kinds[-1]]
    return demands._replace(least_arc=SHORT_ARC) if len(layer.chains.points) < SPARSE else demands


def propose_shapes(layer: Layer, runs: Floats, options: Options, generous: bool) -> Proposals | None:
    """Grows shapes from the runs. Generous proposals may fit badly."""
    bands = np.zeros(len(layer.chains.points))
    if "lines" in options.kinds:
        jobs = [lambda: propose_lines(layer, runs, EVERYWHERE), lambda: propose_round(layer, runs, options, generous)]
        threads = options.threads if len(bands) > BATCH_POINTS else 1
        # The caller takes the first job, which must be the longer: only then can an idle helper join in it.
        way = 1 if options.kinds == ("lines",) else -1
        (lines, line_pairs), (ovals, round_pairs) = share(operator.call, jobs[::way], threads)[::way]
        mark_bands(ovals, *round_pairs, bands)
    else:  # lines matter only as rivals
        ovals, round_pairs = propose_round(layer, runs, options, generous)
        if not len(ovals):
            return None
        mark_bands(ovals, *round_pairs, bands)
        lines, line_pairs = propose_lines(layer, runs, bands)
    if len(ovals):
        sides, rivals = sort_out(lines, line_pairs, round_pairs, bands)
        lines, line_pairs = only(sides, lines, line_pairs)
        if options.kinds == ("lines",):  # and here round shapes do
            ovals, round_pairs = only(rivals, ovals, round_pairs)
    if not len(ovals):
        return Proposals((lines, ovals[:, :3], ovals), line_pairs) if len(lines) else None
    flat = ovals[:, 2] != ovals[:, 3]
    circles = len(ovals) - np.count_nonzero(flat)
    if 0 < circles < len(ovals):
        order = flat.argsort(kind="stable")
        ovals, round_pairs = ovals.take(order, axis=0), round_pairs.of_shapes(order)[0]
    pairs = Pairs.joined([line_pairs, round_pairs]) if len(lines) else round_pairs
    return Proposals((lines, ovals[:circles, :3].copy(), ovals[circles:]), pairs)


def only(kept: Flags, shapes: Floats, pairs: Pairs) -> tuple[Floats, Pairs]:
    rows = kept.nonzero()[0]
    return (shapes, pairs) if len(rows) == len(shapes) else (shapes.take(rows, axis=0), pairs.of_shapes(rows)[0])


def propose_lines(layer: Layer, runs: Floats, bands: Floats) -> tuple[Floats, Pairs]:
    """Lines from the straight runs that touch the marked points, or from all if `bands` is empty."""
    places, directions, ranks, rows = run_ends(runs, bands)
    if not len(places):
        return np.empty((0, 5)), NO_PAIRS
    grid = index_nodes(places, directions, layer.smooth.shape)
    lines, *pairs = join_runs(
        layer.smooth, grid, runs.take(rows), ranks.argsort(), np.ones(len(rows), bool), layer.chains.points
    )
    return lines, Pairs(*pairs)


def find_runs(layer: Layer, options: Options) -> tuple[Floats, Floats]:
    """Cuts the chains into runs and moves strokes' points to their middle. Also gives each point's gap, or 0."""
    chains, plane, demands = layer.chains, layer.plane, demands_on(layer, options)
    gaps = np.zeros(len(chains.points), np.float32)
    width = (
        STROKE_WIDTH
        if options.stroke_width is None
        else min(options.stroke_width, max(layer.smooth.shape) * plane.scale)
    )
    limits = Limits.of(float(width / plane.scale), plane.smoothing, demands.least_side)

    def of_chains(batch: tuple[int, int]) -> Floats:
        runs = cut_chains(chains, *batch, layer.noise, float(max(layer.smooth.shape)), demands.arc_price)
        if width:
            centre_strokes(layer.smooth, chains, runs, limits, gaps)
        return runs

    batches = share(of_chains, batches_of(len(chains.starts) - 1, len(gaps)), options.threads)
    if len(batches) == 1:
        return batches[0], gaps
    return np.concatenate([runs.view(np.uint8) for runs in batches]).view(batches[0].dtype), gaps


def propose_round(layer: Layer, runs: Floats, options: Options, generous: bool) -> tuple[Floats, Pairs]:
    demands = demands_on(layer, options)
    seeds, ranks = list_seeds(layer.chains, runs, demands.least_turn, demands.least_arc, demands.least_loop)
    if not len(seeds):
        return np.empty((0, 5)), NO_PAIRS
    grid = index_nodes(layer.chains.points, layer.chains.normals, layer.smooth.shape)
    effort = Effort("ellipses" in options.kinds, 0.0 if generous else demands.least_coverage)
    widest, room = float(max(layer.smooth.shape)), PAIRS_PER_POINT * len(layer.chains.points)
    if effort.pairing or len(seeds) > BAND_SEEDS:
        order = (seeds["y"] + seeds["x"] // COLUMN * np.float64(len(layer.smooth))).argsort()
        seeds, ranks = seeds.take(order), ranks.take(order)

    def grow(band: tuple[int, int]) -> tuple[Floats, Pairs]:
        order = ranks[band[0] : band[1]].argsort() + band[0]
        ovals, starts, members = grow_seeds(layer.chains, grid, seeds, order, widest, effort, room)
        return ovals, Pairs(starts, members.copy())  # which frees the room

    # Bands keep the work in cache. An outline on the border of two bands is proposed twice; the contest keeps one.
    bands = share(grow, cuts(len(seeds), math.sqrt(len(seeds) / BAND_SEEDS)), options.threads)
    if len(bands) == 1:
        return bands[0]
    return np.concatenate([ovals for ovals, _ in bands]), Pairs.joined([pairs for _, pairs in bands])
