"""One selection among the proposals of all kinds and layers."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.casts import uint64
from mmlvision.compiling import kernel
from mmlvision.detection.census import name_polygons, take_census
from mmlvision.detection.echoes import list_echoes
from mmlvision.detection.evidence import LINE, TIE, Evidence
from mmlvision.detection.prices import set_prices
from mmlvision.detection.proposers.propose import Proposals
from mmlvision.detection.wishes import kinds_wanted, steer
from mmlvision.edges.atlas import Edges
from mmlvision.learning.selection import Views, shared_points
from mmlvision.learning.subset import Overlaps, Quota, best_subset, listed
from mmlvision.options import Options

PLAIN_SIZE = 30.0  # pixels of a line whose say is one, in the finest layer
SIDES = 13.0  # an outline has the say of a side of a polygon with so many


class Winners(NamedTuple):
    rows: Indices  # of the proposals, in their order
    savings: Floats  # nats


class Bids(NamedTuple):
    """Gains and prices, each times its shape's say."""

    says: Floats
    pair_gains: Floats
    gains: Floats
    prices: Floats


def select_shapes(edges: Edges, proposals: Proposals, evidence: Evidence, options: Options) -> Winners:
    """The proposals that shorten the description most, less those of kinds that the user has not asked for."""
    census = take_census(edges, proposals.pairs, evidence)
    name_polygons(evidence.shapes, census)
    prices = set_prices(edges, proposals, evidence, census)
    steer(prices, edges, proposals, evidence.shapes, options)
    bids = make_bids(edges, proposals, evidence, prices)
    entrants = bids.gains > bids.prices if options.n is None else (bids.gains > 0) & (bids.prices < np.inf)
    wanted, reserves = kinds_wanted(proposals, evidence.shapes, options)
    quota = None if options.n is None else Quota(int(options.n), wanted & entrants, reserves & entrants)
    overlaps = find_overlaps(edges, proposals, evidence, bids, entrants)
    kept, savings = best_subset(bids.gains, bids.prices, overlaps, quota)
    if quota is not None:
        wanted, savings = wanted | reserves, np.where(reserves, np.minimum(savings, 0), savings)
    rows = (kept & wanted).nonzero()[0]
    return Winners(rows, savings[rows])


def find_overlaps(edges: Edges, proposals: Proposals, evidence: Evidence, bids: Bids, entrants: Flags) -> Overlaps:
    """A stretch of edge pays once, whichever layers show it, and an outline's echo pays less."""
    views = Views(edges.lineage.parents, point_lengths(edges, evidence.weights), exclusive=proposals.lines)
    overlaps = shared_points(proposals.pairs, bids.pair_gains, entrants, views)
    ovals = entrants[proposals.lines :].nonzero()[0] + proposals.lines
    if len(ovals) < 2:
        return overlaps
    ovals = ovals[evidence.shapes["x"][ovals].argsort()]
    echoes = listed(lambda room: list_echoes(evidence.shapes, proposals.shapes, bids.says, ovals, room), len(ovals))
    return Overlaps._make(map(np.concatenate, zip(overlaps, echoes, strict=True)))


@kernel
def make_bids(edges: Edges, proposals: Proposals, evidence: Evidence, prices: Floats) -> Bids:
    """Nats count independent stretches, of which a coarse view or a rough shape has few, and its short pieces many.

    So that the pieces do not outvote the whole, a shape's say is the root of its layer's scale times its size.
    """
    count, starts = len(prices), proposals.pairs.starts
    bids = Bids(
        np.empty(count, np.float64), np.empty(len(evidence.gains), np.float64), np.empty(count, np.float64), prices
    )
    for index in range(count):
        shape = evidence.shapes[index]
        layer = edges.layers[shape.layer]
        tie = TIE * layer.smoothing * layer.scale
        size = shape.extent * tie / (1.0 if shape.kind == LINE else SIDES)
        scale = layer.scale / (1 + layer.hue)  # hue is coarse by the camera's doing, not for the shape's size
        say = math.sqrt(scale * size / PLAIN_SIZE) * layer.smoothing / edges.layers[0].smoothing
        bids.says[index], bids.gains[index], bids.prices[index] = say, say * shape.gain, say * prices[index]
        for pair in range(uint64(starts[index]), uint64(starts[index + 1])):
            bids.pair_gains[pair] = say * evidence.gains[pair]
    return bids


@kernel
def point_lengths(edges: Edges, weights: Floats) -> Floats:
    """How much of the picture's edges each point stands for."""
    lengths = np.empty(len(weights), np.float64)
    for point in range(len(weights)):
        layer = edges.layers[edges.lineage.layers[point]]
        lengths[point] = weights[point] * layer.smoothing * layer.scale
    return lengths
