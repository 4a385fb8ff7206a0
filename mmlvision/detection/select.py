"""One selection among the proposals of all kinds and layers."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.detection.bids import Bids, make_bids
from mmlvision.detection.echoes import list_echoers, list_echoes
from mmlvision.detection.evidence import Evidence
from mmlvision.detection.proposals import Proposals
from mmlvision.detection.wishes import wishes_of
from mmlvision.edges.find import Edges
from mmlvision.learning.selection import Views, shared_points
from mmlvision.learning.subset import Overlaps, Quota, best_subset, listed
from mmlvision.options import Options


class Winners(NamedTuple):
    rows: Indices  # of the proposals
    savings: Floats  # nats


def select_shapes(edges: Edges, proposals: Proposals, evidence: Evidence, options: Options) -> Winners:
    """The proposals that shorten the description most, less those of kinds that the user has not asked for."""
    bids = make_bids(edges, proposals, evidence, wishes_of(options))
    quota = None if options.n is None else Quota(int(options.n), bids.wanted, bids.reserves)
    overlaps = find_overlaps(edges, proposals, evidence, bids)
    kept, savings = best_subset(bids.gains, bids.prices, overlaps, quota, in_turn=True)
    wanted = bids.wanted
    if quota is not None:
        wanted, savings = wanted | bids.reserves, np.where(bids.reserves, np.minimum(savings, 0), savings)
    rows = (kept & wanted).nonzero()[0]
    return Winners(rows, savings.take(rows))


def find_overlaps(edges: Edges, proposals: Proposals, evidence: Evidence, bids: Bids) -> Overlaps:
    """A stretch of edge pays once, whichever layers show it, and an outline's echo pays less."""
    lines, echoers, keys = list_echoers(edges.layers, proposals.shapes, bids.entrants)
    views = Views(edges.parents, bids.lengths, exclusive=lines)
    overlaps = shared_points(proposals.pairs, evidence.gains, bids.entrants, views)
    if len(echoers) < 2:
        return overlaps
    echoers = echoers.take(keys.argsort())
    echoes = listed(lambda room: list_echoes(edges.layers, proposals.shapes, echoers, room), len(echoers))
    return Overlaps._make(map(np.concatenate, zip(overlaps, echoes, strict=True))) if len(echoes.nats) else overlaps
