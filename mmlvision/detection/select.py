"""One selection among the proposals of all kinds and layers."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.detection.bids import make_bids
from mmlvision.detection.echoes import add_echoes
from mmlvision.detection.evidence import Evidence
from mmlvision.detection.proposals import LINE, Proposals
from mmlvision.detection.rivals import doubts_of
from mmlvision.detection.wishes import Wishes, wishes_of
from mmlvision.edges.find import Edges
from mmlvision.learning.selection import Views, list_shared
from mmlvision.learning.subset import Overlaps, Quota, best_subset, trimmed
from mmlvision.options import Options

UNROUND = 4.0  # times the nats that its corners save in the normals: what a polygon loses in all as a round outline


class Winners(NamedTuple):
    rows: Indices  # of the proposals
    savings: Floats  # nats
    doubts: Floats  # pixels; see `rivals`


def select_shapes(edges: Edges, proposals: Proposals, evidence: Evidence, options: Options) -> Winners:
    """The proposals that shorten the description most, less those of kinds that the user has not asked for."""
    gains, prices, wanted, reserves, overlaps = tender(edges, proposals, evidence, wishes_of(options))
    quota, shapes = None, proposals.shapes
    if options.n is not None:
        quota = Quota(int(options.n), wanted, reserves, UNROUND * shapes["say"] * np.fmax(shapes["corners"], 0))
    kept, savings = best_subset(gains, prices, overlaps, quota, in_turn=True)
    if quota is not None:
        wanted, savings = wanted | reserves, np.where(reserves, np.minimum(savings, 0), savings)
    rows = (kept & wanted).nonzero()[0]
    doubts = doubts_of(edges.layers, shapes, gains - prices, kept, overlaps)
    return Winners(rows, savings.take(rows), doubts.take(rows))


@kernel
def tender(
    edges: Edges, proposals: Proposals, evidence: Evidence, wishes: Wishes
) -> tuple[Floats, Floats, Flags, Flags, Overlaps]:
    """The bids and their overlaps: a stretch of edge pays once, whichever layers show it, and an echo pays less."""
    bids, lines = make_bids(edges, proposals, evidence, wishes), 0
    for index in range(len(proposals.shapes)):
        lines += proposals.shapes[index].kind == LINE
    views = Views(edges.parents, bids.lengths, lines)
    overlaps, size = list_shared(proposals.pairs, evidence.gains, bids.entrants, views, len(edges.points))
    overlaps, size = add_echoes(edges.layers, proposals.shapes, bids.entrants, overlaps, size)
    return bids.gains, bids.prices, bids.wanted, bids.reserves, trimmed(overlaps, size)
