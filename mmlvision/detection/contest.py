"""Lets a layer's proposals compete for its edge points in the engine."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.casts import float32
from mmlvision.compiling import kernel
from mmlvision.detection.proposals import Proposals
from mmlvision.detection.rivals import bar_chords
from mmlvision.edges.layer import LOW_SLOPE, Layer
from mmlvision.edges.subpixel import Chains, log_ratio
from mmlvision.learning.cost import pair_errors, parameter_costs
from mmlvision.learning.engine import propose, refit
from mmlvision.learning.model import CLUTTER, Assignment, Model, Rule, Sample
from mmlvision.learning.selection import select, winnow
from mmlvision.options import Options
from mmlvision.sets.circle import Circle
from mmlvision.sets.ellipse import Ellipse
from mmlvision.sets.line import Line
from mmlvision.sets.oriented import Oriented

TRUST = 0.5  # share of its error that one step may promise unchecked: proposals start close to their best fit
ELLIPSES = Ellipse().trusting(TRUST)
CURVES = (Line(), Circle().trusting(TRUST), ELLIPSES)
TIE = 2 * math.sqrt(math.pi)  # smoothings: the length of edge over which the noise is one draw
LEVER = 1.8  # pixels per radian: noise turns a normal by about half as much as it moves the point
LEAST_NOISE = 0.2  # pixels: no outline in a picture is truer than this

# The clutter is a free-form chain. Shapes pay only for what they state beyond such a chain, so these prices are
# small; they are set where the labelled photographs and the generated scenes are best served together.
ROUGHNESS = 0.55  # pixels: how well a free-form chain predicts its next point, when it is barely an edge
CLARITY = 0.5  # nats per e-fold of strength: strong edges are less often clutter
SPAN = 0.5  # pixels: a parameter's range, given the chain
FEW = 500  # edge points: among more, a shape also pays to say which it takes, as chance offers more look-alikes
MANY = 40_000  # edge points: beyond so many a picture is only larger, not busier
OTHERS = 4.0  # look-alikes for each time that other edges outweigh the round ones, at most
ROUND_NAMING = 3.5  # times that for a round shape, since blur makes every speck of texture round
ROUND_PRICE = 2.0  # nats for closing an outline
MISSING = 0.5  # nats for each tied length of a round outline that is not seen
ABSENCE = 10.0  # nats times the share that is not seen
FIRST_ROUND = 0.5  # share of its price that a proposal must save before it has shed its outliers

GENEROSITY = 3.0  # nats added to the clutter's cost when the user asks for more shapes than save bits
TOKEN_PRICE = 3.0  # nats that such a shape still pays, so that it is not found twice


class Outcome(NamedTuple):
    model: Model
    assignment: Assignment
    savings: Floats  # nats; minus infinity for a shape that lost in the end
    lengths: Floats  # pixels of edge that each shape holds


def compete(layer: Layer, proposals: Proposals, gaps: Floats, options: Options, seen: int, generous: bool) -> Outcome:
    """Keeps the proposals that save bits, refits them to the points that they win, and counts again.

    `seen` is the number of edge points in this layer and those before it.
    """
    tie = TIE * layer.plane.smoothing
    free_form = math.log(tie * 2 * math.pi * ROUGHNESS**2) + 1
    sample = Sample(layer.chains.points, *weigh_points(layer.chains, gaps, tie, free_form), SPAN)
    rule = Rule(options.method, shares="counts", variance_floor=LEAST_NOISE**2)
    families = [Oriented(curves, layer.chains.normals, LEVER, options.threads) for curves in CURVES]

    model = propose(sample, families, proposals.shapes, proposals.pairs, rule)
    if generous:
        return runners_up(sample, model, rule, tie, seen, options)
    fees = FIRST_ROUND * prices(sample, model, tie, seen)
    if "lines" in options.kinds and 0 < len(model.shapes[0]) < len(model):
        errors = pair_errors(sample.points, model, proposals.pairs)
        bar_chords(*proposals.pairs, errors, len(model.shapes[0]), len(sample.points), fees)
    _, model, assignment = winnow(sample, model, rule, fees)
    if options.kinds == ("lines",) and len(model.shapes[0]) < len(model):
        model, assignment = lines_alone(model, assignment)
    model = refit(sample, model, assignment.pairs, assignment.weights, rule)
    kept, savings = select(sample, model, rule, prices(sample, model, tie, seen))
    savings[~kept] = -np.inf
    return Outcome(model, assignment, savings, model.masses * tie)


def lines_alone(model: Model, assignment: Assignment) -> tuple[Model, Assignment]:
    """Dismisses the round rivals, which have taken their points and need no measuring."""
    count, (lines, circles, ellipses) = len(model.shapes[0]), model.shapes
    pairs, span = assignment.pairs.between(0, count)
    labels = np.where(assignment.labels < count, assignment.labels, CLUTTER)
    model = Model(
        model.families, (lines, circles[:0], ellipses[:0]), model.variances[:count], model.masses[:count], pairs=pairs
    )
    return model, Assignment(pairs, assignment.weights[span], labels, assignment.costs)


def runners_up(sample: Sample, model: Model, rule: Rule, tie: float, seen: int, options: Options) -> Outcome:
    """The shapes of the kinds wanted, spared their rivals and most of their price, with what they truly save."""
    savings = select(sample, model, rule, prices(sample, model, tie, seen)).savings
    wanted = ["lines" in options.kinds, options.kinds != ("lines",), options.kinds != ("lines",)]
    tokens = np.repeat(np.where(wanted, TOKEN_PRICE, np.inf), [len(shapes) for shapes in model.shapes])
    kept, model, assignment = winnow(sample._replace(clutter=sample.clutter + GENEROSITY), model, rule, tokens)
    model = refit(sample, model, assignment.pairs, assignment.weights, rule)
    return Outcome(model, assignment, savings[kept], model.masses * tie)


def prices(sample: Sample, model: Model, tie: float, seen: int) -> Floats:
    """What each shape pays for its parameters and, if it is round, for the part of it that is missing."""
    lines, look_alikes = len(model.shapes[0]), min(seen, MANY) / FEW
    costs = parameter_costs(sample, model)
    costs[:lines] += math.log1p(look_alikes)
    if lines < len(model):
        # Where nearly every edge is round, as on a sheet of dots, roundness is no chance.
        others = max(sample.weights.sum() * seen / len(sample.points) / (model.masses[lines:].sum() + 1) - 1, 0)
        fee = ROUND_PRICE + ROUND_NAMING * math.log1p(min(look_alikes, OTHERS * others))
        for family, shapes, rows in model.groups()[1:]:
            if len(shapes):
                charge_absence(costs[rows], family.log_extents(shapes), model.masses[rows], tie, fee)
    return costs


@kernel
def charge_absence(costs: Floats, log_extents: Any, masses: Floats, tie: float, fee: float) -> None:
    for shape in range(len(costs)):
        whole = math.exp(log_extents[shape]) / tie
        costs[shape] += fee + ((MISSING + ABSENCE / whole) * (whole - masses[shape]) if whole > masses[shape] else 0.0)


@kernel
def weigh_points(chains: Chains, gaps: Floats, tie: float, free_form: float) -> tuple[Floats, Floats]:
    """How much evidence each point is, and what it costs as a step of a free-form chain."""
    weights, clutter = np.empty(len(gaps), np.float64), np.empty(len(gaps), np.float64)
    for point in range(len(gaps)):
        nx, ny = abs(chains.normals[point, 0]), abs(chains.normals[point, 1])
        sides = float32(1) + float32(gaps[point] != 0)
        weights[point] = float32(chains.strides[point]) / (float32(tie) * sides * max(nx, ny, float32(0.5)))
        clutter[point] = free_form + CLARITY * log_ratio(chains.strengths[point], float32(LOW_SLOPE))
    return weights, clutter
