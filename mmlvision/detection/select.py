"""One selection among the proposals of all kinds and layers."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records
from mmlvision.compiling import kernel, step
from mmlvision.crew import crew, spread
from mmlvision.detection.bids import Bids, make_bids
from mmlvision.detection.echoes import add_echoes, map_shapes
from mmlvision.detection.evidence import Evidence, weigh_evidence
from mmlvision.detection.flats import flag_flats
from mmlvision.detection.proposals import CIRCLE, ELLIPSE, LINE, PROPOSAL, Proposals
from mmlvision.detection.rivals import doubts_of
from mmlvision.detection.wishes import Wishes, wishes_of
from mmlvision.edges.find import JOB_POINTS, Edges
from mmlvision.jobs import Job, batch_of, jobs_for
from mmlvision.learning.selection import Views, list_holders, list_shared
from mmlvision.learning.subset import Overlaps, Quota, Selection, hold_contest, joined_overlaps, meet_quota
from mmlvision.options import Options

UNROUND = 4.0  # times the nats that its corners save in the normals: what a polygon loses in all as a round outline


class Winners(NamedTuple):
    """Kind by kind."""

    rows: Indices  # of the proposals
    shapes: Records  # copies of them
    savings: Floats  # nats
    doubts: Floats  # pixels; see `rivals`


def select_shapes(edges: Edges, proposals: Proposals, options: Options) -> tuple[Evidence, Winners]:
    """The proposals that shorten the description most, less those of kinds that the user has not asked for."""
    evidence, bids, overlaps = tender(crew(options.threads, len(edges.smooth)), edges, proposals, wishes_of(options))
    alone, shapes, wanted = bids.gains - bids.prices, proposals.shapes, bids.wanted
    contest, savings = hold_contest(overlaps, bids.gains, bids.prices, True)
    kept = contest.kept
    if "lines" in options.kinds:
        wanted = wanted & ~flag_flats(edges, proposals, evidence.gains, alone, kept, overlaps)
    if options.n is not None:
        quota = Quota(int(options.n), wanted, bids.reserves, stand_in_doubts(shapes, bids))
        kept, savings = meet_quota(contest, bids.gains, bids.prices, quota, savings)
        wanted, savings = wanted | bids.reserves, np.where(bids.reserves, np.minimum(savings, 0), savings)
    return evidence, winners_of(edges.layers, shapes, wanted, alone, overlaps, Selection(kept, savings))


def stand_in_doubts(shapes: Records, bids: Bids) -> Floats:
    """A say must count for a shape that loses, too: else a speck would make up the count, for losing so little."""
    losses = np.where(bids.entrants, bids.prices - bids.gains, 0.0)
    as_round = losses + UNROUND * shapes["say"] * np.fmax(shapes["corners"], 0)
    return np.where(as_round > 0, as_round / shapes["say"] ** 2, as_round) - losses


@kernel
def tender(board: Indices, edges: Edges, proposals: Proposals, wishes: Wishes) -> tuple[Evidence, Bids, Overlaps]:
    """The bids and their overlaps: a stretch of edge pays once, whichever layers show it, and an echo pays less."""
    evidence, lines = weigh_evidence(board, edges, proposals, wishes.lines), 0
    bids, (shapes, pairs) = make_bids(board, edges, proposals, evidence, wishes), proposals
    for index in range(len(shapes)):
        lines += shapes[index].kind == LINE
    holders = list_holders(pairs, evidence.gains, bids.entrants, lines, len(edges.points))
    known = Views(edges.parents, evidence.lengths, lines), holders, map_shapes(edges.layers, shapes, bids.entrants)
    count = jobs_for(len(pairs.points), JOB_POINTS)
    parts = overlap_batch(board, count, (edges.layers, proposals, evidence.gains, bids.entrants, known))
    return evidence, bids, joined_overlaps(parts)


@spread
@step
def overlap_batch(
    layers: Records, proposals: Proposals, gains: Floats, entrants: Flags, known: tuple, job: Job
) -> Overlaps:
    (views, holders, squares), some = known, batch_of(proposals.pairs.starts, job)
    overlaps, size = list_shared(proposals.pairs, gains, entrants, views, holders, some)
    return add_echoes(layers, proposals.shapes, entrants, squares, some, overlaps, size)


@kernel
def winners_of(
    layers: Records, shapes: Records, wanted: Flags, alone: Floats, overlaps: Overlaps, selection: Selection
) -> Winners:
    (kept, savings), rows, count = selection, np.empty(len(shapes), np.int64), 0
    for kind in (LINE, CIRCLE, ELLIPSE):
        for row in range(len(shapes)):
            if kept[row] and wanted[row] and shapes[row].kind == kind:
                rows[count], count = row, count + 1
    doubts = doubts_of(layers, shapes, alone, kept, overlaps)
    winners = Winners(rows[:count], np.empty(count, PROPOSAL), np.empty(count, np.float64), np.empty(count, np.float64))
    for index in range(count):
        row = rows[index]
        winners.shapes[index], winners.savings[index], winners.doubts[index] = shapes[row], savings[row], doubts[row]
    return winners
