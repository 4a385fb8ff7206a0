"""One selection among the proposals of all kinds and layers."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records, Singles
from mmlvision.compiling import as_step, kernel, step
from mmlvision.crew import Board
from mmlvision.detection.constraints import Constraints
from mmlvision.detection.finest import points_of
from mmlvision.detection.flats import flag_flats
from mmlvision.detection.overlaps import Scored, score_proposals
from mmlvision.detection.proposals import CIRCLE, ELLIPSE, LINE, PROPOSAL, Proposals
from mmlvision.detection.rivals import doubts_of
from mmlvision.detection.scores import Scores
from mmlvision.edges.find import Edges
from mmlvision.learning.subset import Contest, Quota, Selection, hold_contest, meet_quota

UNROUND = 4.0  # times the nats that its corners save in the normals: what a polygon loses in all as a round outline
HOLD_CONTEST, MEET_QUOTA = as_step(hold_contest), as_step(meet_quota)


class Winners(NamedTuple):
    """Kind by kind."""

    chosen: Proposals  # copies of the shapes, with the points on which each is to be measured
    savings: Floats  # nats
    doubts: Floats  # pixels; see `rivals`
    ties: Singles  # for every edge point; see `Evidence`


@kernel
def select_shapes(board: Board, edges: Edges, proposals: Proposals, constraints: Constraints, count: int) -> Winners:
    """The proposals that shorten the description most, less those of kinds that the user has not asked for.

    If the user has told their number, it returns the best `count`.
    """
    scored, shapes = score_proposals(board, edges, proposals, constraints), proposals.shapes
    (evidence, scores, overlaps), alone = scored, np.empty(len(shapes), np.float64)
    for row in range(len(shapes)):
        alone[row] = scores.gains[row] - scores.prices[row]
    contest, savings = HOLD_CONTEST(overlaps, scores.gains, scores.prices, True)
    if constraints.lines:
        flats = flag_flats(edges, proposals, evidence.gains, alone, contest.kept, overlaps)
        for row in range(len(shapes)):
            scores.wanted[row] &= not flats[row]
    selection = Selection(contest.kept, savings)
    if constraints.counted:
        selection = with_count(shapes, scores, contest, savings, count)
    doubts = doubts_of(edges.layers, shapes, alone, selection.kept, overlaps)
    return winners_of(edges, proposals, scored, selection, doubts)


@step
def with_count(shapes: Records, scores: Scores, contest: Contest, savings: Floats, count: int) -> Selection:
    """A salience must count for a shape that loses, too: else a speck would make up the count, for losing so little.

    Reserves become wanted, and rank after the shapes that pay.
    """
    handicaps = np.empty(len(shapes), np.float64)
    for row in range(len(shapes)):
        shape, loss = shapes[row], scores.prices[row] - scores.gains[row] if scores.entrants[row] else 0.0
        as_round = loss + (UNROUND * shape.salience * shape.corners if shape.corners > 0 else 0.0)
        handicaps[row] = (as_round / shape.salience**2 if as_round > 0 else as_round) - loss
    quota = Quota(count, scores.wanted, scores.reserves, handicaps)
    selection = MEET_QUOTA(contest, scores.gains, scores.prices, quota, savings)
    for row in range(len(shapes)):
        if scores.reserves[row]:
            scores.wanted[row], selection.savings[row] = True, min(selection.savings[row], 0.0)
    return selection


@step
def rows_by_kind(shapes: Records, kept: Flags, wanted: Flags) -> Indices:
    rows, count = np.empty(len(shapes), np.int64), 0
    for kind in (LINE, CIRCLE, ELLIPSE):
        for row in range(len(shapes)):
            if kept[row] and wanted[row] and shapes[row].kind == kind:
                rows[count], count = row, count + 1
    return rows[:count]


@step
def winners_of(edges: Edges, proposals: Proposals, scored: Scored, selection: Selection, doubts: Floats) -> Winners:
    rows = rows_by_kind(proposals.shapes, selection.kept, scored.scores.wanted)
    shapes, savings, own_doubts = np.empty(len(rows), PROPOSAL), np.empty(len(rows)), np.empty(len(rows))
    for index in range(len(rows)):
        row = rows[index]
        shapes[index], savings[index], own_doubts[index] = proposals.shapes[row], selection.savings[row], doubts[row]
    pairs = points_of(edges, proposals, scored.evidence.gains, rows, savings)
    return Winners(Proposals(shapes, pairs), savings, own_doubts, scored.evidence.weights)
