"""The lines, circles and ellipses that a layer's chains suggest."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.detection.grid import Grid, index_nodes
from mmlvision.detection.options import STROKE_WIDTH, Options
from mmlvision.detection.rounded import grow_seeds, list_seeds
from mmlvision.detection.runs import cut_chains
from mmlvision.detection.straight import join_runs
from mmlvision.detection.strokes import centre_strokes
from mmlvision.edges.layer import BATCH_POINTS, Layer, cuts
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import share

THIN_GAP = 2.9  # smoothings: how far apart the sides of the thinnest stroke seem
GENTLE_SAG = 1.3  # pixels between an arc and its chord, up to which it may be a line too
GENTLE_TURN = 0.6  # radians, likewise
# The least turn in radians, and the fewest points, of an arc that proposes. For lines only the clear ones matter.
SEEDS = {"lines": (0.5, 24), "circles": (0.45, 10), "ellipses": (0.3, 8)}
PAIRS_PER_POINT = 8  # room for round proposals; photographs use about one


class Proposals(NamedTuple):
    shapes: tuple[Floats, Floats, Floats]  # lines, circles, ellipses
    pairs: Pairs


def propose_shapes(layer: Layer, runs: Floats, options: Options, generous: bool) -> Proposals | None:
    """Grows shapes from the runs. Generous proposals are only of the kinds wanted, and may fit badly."""
    count = len(layer.chains.points)
    grid = index_nodes(layer.chains, layer.smooth.shape)
    ovals, round_pairs = propose_round(layer, grid, runs, options, generous)
    straight = (runs["turn"] < GENTLE_TURN) & (runs["turn"] * runs["length"] < 8 * GENTLE_SAG)
    if "lines" not in options.kinds:  # then they matter only as rivals
        if not len(ovals):
            return None
        contested = np.zeros(count, bool)
        contested[round_pairs.points] = True
        straight &= contested[(runs["first"] + runs["stop"]) // 2] & (not generous)
    order = np.argsort(-runs["length"])
    lines, *line_pairs = join_runs(layer.smooth, grid, runs, order, straight, count)
    if not len(ovals):
        return Proposals((lines, ovals[:, :3], ovals), Pairs(*line_pairs)) if len(lines) else None
    circular = ovals[:, 2] == ovals[:, 3]
    pairs = Pairs.joined([Pairs(*line_pairs), round_pairs.of_shapes(np.argsort(~circular, kind="stable"))[0]])
    return Proposals((lines, ovals[circular, :3], ovals[~circular]), pairs)


def find_runs(layer: Layer, options: Options) -> tuple[Floats, Floats]:
    """Cuts the chains into runs and moves strokes' points to their middle. Also gives each point's gap, or 0."""
    chains, plane = layer.chains, layer.plane
    gaps = np.zeros(len(chains.points), np.float32)
    width = STROKE_WIDTH if options.stroke_width is None else min(options.stroke_width, max(layer.smooth.shape) * plane.scale)
    widest_gap = math.hypot(width / plane.scale, THIN_GAP * plane.smoothing)

    def of_chains(batch: tuple[int, int]) -> Floats:
        runs = cut_chains(chains, *batch, layer.noise, float(max(layer.smooth.shape)))
        if width:
            centre_strokes(layer.smooth, chains, runs, widest_gap, gaps)
        return runs

    batches = share(of_chains, cuts(0, len(chains.starts) - 1, len(gaps) / BATCH_POINTS), options.threads)
    if len(batches) == 1:
        return batches[0], gaps
    return np.concatenate([runs.view(np.uint8) for runs in batches]).view(batches[0].dtype), gaps


def propose_round(layer: Layer, grid: Grid, runs: Floats, options: Options, generous: bool) -> tuple[Floats, Pairs]:
    seeds = list_seeds(layer.chains, runs, *SEEDS[options.kinds[-1]])
    pairing = "ellipses" in options.kinds
    if pairing:
        seeds = seeds.take(np.argsort(seeds["y"]))
    order = np.argsort(2 * (seeds["first"] - seeds["stop"]) - seeds["loop"])
    room = PAIRS_PER_POINT * len(layer.chains.points)
    ovals, *pairs = grow_seeds(layer.chains, grid, seeds, order, float(max(layer.smooth.shape)), pairing, generous, room)
    return ovals, Pairs(*pairs)
