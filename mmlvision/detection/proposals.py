"""The lines, circles and ellipses that a layer's chains suggest."""

import operator
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats
from mmlvision.detection.grid import index_nodes
from mmlvision.detection.options import STROKE_WIDTH, Options
from mmlvision.detection.rounded import Effort, grow_seeds
from mmlvision.detection.runs import cut_chains
from mmlvision.detection.seeds import list_seeds
from mmlvision.detection.straight import join_runs, run_ends
from mmlvision.detection.strokes import Limits, centre_strokes
from mmlvision.edges.layer import BATCH_POINTS, Layer, batches_of, cuts
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import share

GENTLE_SAG = 2.0  # pixels between an arc and its chord, up to which it may be a line too
GENTLE_TURN = 0.6  # radians, likewise
SPARSE = 300  # edge points: among so few, every arc is worth a try
SHORT_ARC = 10  # pixels
BAND_SEEDS = 200  # seeds whose growth outweighs a thread's hand-off
MAX_BANDS = 4  # each needs working arrays as large as the layer's
CONTESTED = 0.5  # share of a line's points: with fewer in doubt, it stands anyway
COLUMN = 2048  # pixels: arcs seek partners in a column this wide, so that the search does not grow with the width
FACET = 0.3  # radians of an outline: a side of a polygon with 21 sides
FACETED_POINTS = 1.1  # per pixel of diameter: those of four fifths of an outline
PAIRS_PER_POINT = 4  # room for round proposals; photographs use about one


NO_PAIRS = Pairs.every(0, 0)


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
    count, straight = len(layer.chains.points), runs_straight(runs)
    if "lines" in options.kinds:
        jobs = [lambda: propose_lines(layer, runs, straight), lambda: propose_round(layer, runs, options, generous)]
        threads = options.threads if count > BATCH_POINTS else 1
        (lines, line_pairs), (ovals, round_pairs) = share(operator.call, jobs, threads)
    else:  # lines matter only as rivals
        ovals, round_pairs = propose_round(layer, runs, options, generous)
        if not len(ovals):
            return None
        banded = flagged(round_pairs, count)
        contested = (
            banded.take(runs["first"])
            + banded.take((runs["first"] + runs["stop"]) // 2)
            + banded.take(runs["stop"] - 1)
        )
        lines, line_pairs = propose_lines(layer, runs, straight & (contested > 0))
    if len(ovals) and len(lines):
        lines, line_pairs = without_facets(lines, line_pairs, ovals, round_pairs, count)
    if len(ovals) and options.kinds == ("lines",):  # and here round shapes do
        ovals, round_pairs = rivals_of(line_pairs, ovals, round_pairs, count)
    if not len(ovals):
        return Proposals((lines, ovals[:, :3], ovals), line_pairs) if len(lines) else None
    circular = ovals[:, 2] == ovals[:, 3]
    if (circular[1:] > circular[:-1]).any():
        round_pairs = round_pairs.of_shapes((~circular).argsort(kind="stable"))[0]
    pairs = Pairs.joined([line_pairs, round_pairs]) if len(lines) else round_pairs
    return Proposals((lines, ovals[circular, :3], ovals[~circular]), pairs)


def without_facets(lines: Floats, pairs: Pairs, ovals: Floats, round_pairs: Pairs, points: int) -> tuple[Floats, Pairs]:
    """Leaves out lines that span only a few degrees of a nearly whole outline: its polygon is a circle to anyone."""
    sizes, radii = round_pairs.sizes, ovals[:, 2] + ovals[:, 3]
    radii *= (sizes > FACETED_POINTS * radii) / 2
    if not radii.any():
        return lines, pairs
    radius_at = np.zeros(points)
    radius_at[round_pairs.points] = radii.repeat(sizes)
    sides = (lines[:, 4] * pairs.sizes > FACET * pairs.sums(radius_at.take(pairs.points))).nonzero()[0]
    return (lines, pairs) if len(sides) == len(lines) else (lines.take(sides, axis=0), pairs.of_shapes(sides)[0])


def rivals_of(pairs: Pairs, ovals: Floats, round_pairs: Pairs, points: int) -> tuple[Floats, Pairs]:
    """The round proposals that could take most of some line's points."""
    contested = (pairs.sums(flagged(round_pairs, points).take(pairs.points)) > CONTESTED * pairs.sizes).nonzero()[0]
    if not len(contested):
        return ovals[:0], NO_PAIRS
    rivals = round_pairs.sums(flagged(pairs.of_shapes(contested)[0], points).take(round_pairs.points)).nonzero()[0]
    return ovals.take(rivals, axis=0), round_pairs.of_shapes(rivals)[0]


def flagged(pairs: Pairs, points: int) -> Floats:
    """For each point, 1 if it is in a pair."""
    flags = np.zeros(points)
    flags[pairs.points] = 1
    return flags


def runs_straight(runs: Floats) -> Flags:
    return (runs["turn"] < GENTLE_TURN) & (runs["turn"] * runs["length"] < 8 * GENTLE_SAG)


def propose_lines(layer: Layer, runs: Floats, straight: Flags) -> tuple[Floats, Pairs]:
    runs = runs.take(straight.nonzero()[0])
    if not len(runs):
        return np.empty((0, 5)), NO_PAIRS
    places, directions, ranks = run_ends(runs)
    grid, order = index_nodes(places, directions, layer.smooth.shape), ranks.argsort()
    lines, *pairs = join_runs(layer.smooth, grid, runs, order, np.ones(len(runs), bool), layer.chains.points)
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
    seeds = list_seeds(layer.chains, runs, demands.least_turn, demands.least_arc, demands.least_loop)
    if not len(seeds):
        return np.empty((0, 5)), NO_PAIRS
    grid = index_nodes(layer.chains.points, layer.chains.normals, layer.smooth.shape)
    effort = Effort("ellipses" in options.kinds, 0.0 if generous else demands.least_coverage)
    seeds, widest = (
        seeds.take((seeds["y"] + seeds["x"] // COLUMN * np.float64(len(layer.smooth))).argsort()),
        float(max(layer.smooth.shape)),
    )
    ranks, room = 3 * (seeds["first"] - seeds["stop"]) - seeds["loop"], PAIRS_PER_POINT * len(layer.chains.points)

    def grow(band: tuple[int, int]) -> tuple[Floats, Pairs]:
        order = ranks[band[0] : band[1]].argsort() + band[0]
        ovals, *pairs = grow_seeds(layer.chains, grid, seeds, order, widest, effort, room)
        return ovals, Pairs(*pairs)

    # An outline on the border of two bands is proposed twice, and the contest keeps one.
    bands = share(grow, cuts(len(seeds), min(len(seeds) / BAND_SEEDS, MAX_BANDS)), options.threads)
    if len(bands) == 1:
        return bands[0]
    return np.concatenate([ovals for ovals, _ in bands]), Pairs.joined([pairs for _, pairs in bands])
