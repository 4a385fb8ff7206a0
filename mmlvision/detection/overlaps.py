"""Scores the proposals, alone and in pairs."""

from typing import NamedTuple

from mmlvision.arrays import Flags, Records, Singles
from mmlvision.compiling import step
from mmlvision.crew import Board, spread
from mmlvision.detection.constraints import Constraints, leave_to_others
from mmlvision.detection.echoes import add_echoes, map_shapes
from mmlvision.detection.evidence import Evidence, weigh_evidence
from mmlvision.detection.proposals import LINE, Proposals
from mmlvision.detection.scores import Scores, score_alone
from mmlvision.edges.find import JOB_POINTS, Edges
from mmlvision.jobs import Job, batch_of, jobs_for
from mmlvision.learning.selection import Views, list_holders, list_shared
from mmlvision.learning.subset import Overlaps, joined_overlaps


class Scored(NamedTuple):
    evidence: Evidence
    scores: Scores
    overlaps: Overlaps


@step
def score_proposals(board: Board, edges: Edges, proposals: Proposals, constraints: Constraints) -> Scored:
    """Their scores and overlaps. A stretch of edge pays once, whichever layers show it, and an echo pays less."""
    evidence, lines = weigh_evidence(board, edges, proposals), 0
    scores, (shapes, pairs) = score_alone(board, edges, proposals, evidence, constraints), proposals
    for index in range(len(shapes)):
        lines += shapes[index].kind == LINE
    holders = list_holders(pairs, evidence.gains, scores.entrants, lines, len(edges.points))
    known = Views(edges.parents, evidence.lengths, lines), holders, map_shapes(edges.layers, shapes, scores.entrants)
    count = jobs_for(len(pairs.points), JOB_POINTS)
    parts = overlap_batch(board, count, (edges.layers, proposals, evidence.gains, scores.entrants, known))
    return Scored(evidence, scores, joined_overlaps(parts))


@spread
@step
def overlap_batch(
    layers: Records, proposals: Proposals, gains: Singles, entrants: Flags, known: tuple, job: Job
) -> Overlaps:
    (views, holders, squares), some = known, batch_of(proposals.pairs.starts, job)
    overlaps, size = list_shared(proposals.pairs, gains, entrants, views, holders, some)
    overlaps = add_echoes(layers, proposals.shapes, squares, some, overlaps, size)
    leave_to_others(layers, proposals.shapes, overlaps)
    return overlaps
