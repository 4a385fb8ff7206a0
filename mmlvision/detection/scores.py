"""What each proposal offers the selection: its gain and its price, each times its salience."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records, Singles
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, part, step
from mmlvision.crew import Board, spread
from mmlvision.detection.census import SIZES, Census, is_polygon, take_census
from mmlvision.detection.constraints import Constraints, is_ruled_out, standing, steered
from mmlvision.detection.evidence import Evidence
from mmlvision.detection.exits import count_exits, share_of_turn
from mmlvision.detection.flats import bowing
from mmlvision.detection.prices import line_price, oval_price
from mmlvision.detection.proposals import ELLIPSE, LINE, Proposals
from mmlvision.edges.find import JOB_POINTS, Edges
from mmlvision.edges.tolerances import TIE
from mmlvision.jobs import Job, batch_of, jobs_for

PLAIN_SIZE = 30.0  # pixels of a line whose salience is one, in the finest layer
SIDES = 17.8  # an outline has the salience of a side of a polygon with so many


class Scores(NamedTuple):
    gains: Floats
    prices: Floats
    entrants: Flags  # those that could be kept,
    wanted: Flags  # those of them that are of a kind asked for,
    reserves: Flags  # and those that could pass for one


@inlined
def salience_of(layers: Records, shape: np.record) -> float:
    """Nats count independent stretches, of which a coarse view or a rough shape has few, and its short pieces many.

    So that the pieces do not outvote the whole, a shape's salience grows with its size and its layer's scale: faster
    if it is one unbroken edge, whose pieces may be a slow wave's, and so long and exact.
    """
    layer = layers[shape.layer]
    size = shape.extent * TIE * layer.smoothing * layer.scale / (1.0 if shape.kind == LINE else SIDES)
    scale = layer.scale / (1 + layer.hue)  # hue is coarse by the camera's doing, not for the shape's size
    return scale ** ((1 + shape.unbroken) / 3) * math.sqrt(size / PLAIN_SIZE) * layer.smoothing / layers[0].smoothing


@inlined
def yield_to_finer(layers: Records, shape: np.record, members: Indices, gains: Singles, census: Census) -> None:
    """A row of beads blurs into one edge. It gains nothing where a finer layer shows outlines of half its size, unless
    they are mere grain to its pixels."""
    pixel = layers[shape.layer].scale
    for index in range(len(members)):
        if pixel < census.finer[uint32(members[index])] < shape.a * pixel / 2:
            shape.gain, gains[index] = shape.gain - gains[index], 0.0


@inlined
def score(
    edges: Edges, proposals: Proposals, index: int, census: Census, constraints: Constraints, scores: Scores
) -> None:
    shape, (starts, points) = proposals.shapes[index], proposals.pairs
    members, polygon, price = points[starts[index] : starts[index + 1]], False, np.inf
    shape.salience = salience_of(edges.layers, shape)
    if shape.kind == LINE:
        exits = count_exits(edges.points, shape, members)
        price = line_price(edges.layers[shape.layer], shape, exits, census)
        if constraints.lines and exits.smooth and shape.gain > price:  # mere rivals are too long to be flanks
            shape.salience *= 1 - exits.smooth * bowing(edges, shape, members)
    elif shape.gain > 0:
        polygon = is_polygon(census, edges.layers, shape)  # where lines are wanted, its own sides speak for it
        price = np.inf if polygon and constraints.lines else oval_price(edges, shape, members, census)
    shape.ruled_out = is_ruled_out(shape, edges.layers[shape.layer], constraints)
    price = steered(price, shape, edges.layers[shape.layer], constraints)
    entrant = shape.gain > price or (constraints.counted and shape.gain > 0 and price < np.inf)
    turn = share_of_turn(edges.points, shape, members) if entrant and shape.kind == ELLIPSE else 1.0
    wanted, passable = standing(shape, polygon, turn, constraints)
    scores.gains[index], scores.prices[index] = shape.salience * shape.gain, shape.salience * price
    scores.entrants[index], scores.wanted[index], scores.reserves[index] = entrant, entrant & wanted, entrant & passable


@spread
@part
def fill_scores(
    edges: Edges,
    proposals: Proposals,
    evidence: Evidence,
    census: Census,
    constraints: Constraints,
    scores: Scores,
    job: Job,
) -> None:
    shapes, (starts, members) = proposals
    for index in batch_of(starts, job):
        own = slice(starts[index], starts[index + 1] if shapes[index].layer else 0)
        yield_to_finer(edges.layers, shapes[index], members[own], evidence.gains[own], census)
        score(edges, proposals, index, census, constraints, scores)
        salience = shapes[index].salience
        for pair in range(uint64(starts[index]), uint64(starts[index + 1])):
            evidence.gains[pair] *= salience


@step
def score_alone(
    board: Board, edges: Edges, proposals: Proposals, evidence: Evidence, constraints: Constraints
) -> Scores:
    """The pairs' gains are multiplied by the saliences too."""
    count, layers, size = len(proposals.shapes), len(edges.layers), len(edges.points)
    sums, flags = np.empty((2, count), np.float64), np.empty((3, count), np.bool_)
    scores, jobs = Scores(sums[0], sums[1], flags[0], flags[1], flags[2]), jobs_for(len(evidence.gains), JOB_POINTS)
    regions, taken, finer = np.zeros((len(edges.regions), 2)), np.zeros(size, np.bool_), np.zeros(size, np.float32)
    census = Census(np.zeros(layers), np.zeros((layers, 2)), regions, np.zeros(SIZES), np.zeros(SIZES), taken, finer)
    take_census(board, min(jobs, 2), (edges, proposals, evidence.weights, census))
    fill_scores(board, jobs, (edges, proposals, evidence, census, constraints, scores))
    return scores
