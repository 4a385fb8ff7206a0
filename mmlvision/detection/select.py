"""One selection among the proposals of all kinds and layers."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records
from mmlvision.compiling import kernel
from mmlvision.detection.flats import flag_flats
from mmlvision.detection.overlaps import Scored
from mmlvision.detection.proposals import CIRCLE, ELLIPSE, LINE, PROPOSAL, Proposals
from mmlvision.detection.rivals import doubts_of
from mmlvision.detection.scores import Scores
from mmlvision.edges.find import Edges
from mmlvision.learning.subset import Overlaps, Quota, Selection, hold_contest, meet_quota
from mmlvision.options import Options

UNROUND = 4.0  # times the nats that its corners save in the normals: what a polygon loses in all as a round outline


class Winners(NamedTuple):
    """Kind by kind."""

    rows: Indices  # of the proposals
    shapes: Records  # copies of them
    savings: Floats  # nats
    doubts: Floats  # pixels; see `rivals`


def select_shapes(edges: Edges, proposals: Proposals, scored: Scored, options: Options, spare: int) -> Winners:
    """The proposals that shorten the description most, less those of kinds that the user has not asked for.

    If the user has told their number, there are so many to `spare`.
    """
    evidence, scores, overlaps = scored
    alone, shapes, wanted = scores.gains - scores.prices, proposals.shapes, scores.wanted
    contest, savings = hold_contest(overlaps, scores.gains, scores.prices, True)
    kept = contest.kept
    if "lines" in options.kinds:
        wanted = wanted & ~flag_flats(edges, proposals, evidence.gains, alone, kept, overlaps)
    if options.n is not None:
        quota = Quota(int(options.n) + spare, wanted, scores.reserves, stand_in_doubts(shapes, scores))
        kept, savings = meet_quota(contest, scores.gains, scores.prices, quota, savings)
        wanted, savings = wanted | scores.reserves, np.where(scores.reserves, np.minimum(savings, 0), savings)
    return winners_of(edges.layers, shapes, wanted, alone, overlaps, Selection(kept, savings))


def stand_in_doubts(shapes: Records, scores: Scores) -> Floats:
    """A salience must count for a shape that loses, too: else a speck would make up the count, for losing so little."""
    losses = np.where(scores.entrants, scores.prices - scores.gains, 0.0)
    as_round = losses + UNROUND * shapes["salience"] * np.fmax(shapes["corners"], 0)
    return np.where(as_round > 0, as_round / shapes["salience"] ** 2, as_round) - losses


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
