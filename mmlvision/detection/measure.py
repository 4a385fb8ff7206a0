"""Refits the chosen shapes, with one step of HCI or AO on the finest edge points that show them."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Records
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.detection.evidence import FLOOR, Evidence, Members, survey_members
from mmlvision.detection.finest import finest_views
from mmlvision.detection.proposals import CIRCLE, ELLIPSE, LINE, Proposals, oval_of, place, seen_by, seen_from
from mmlvision.detection.select import Winners
from mmlvision.edges.find import Edges
from mmlvision.learning.assignment import cheapest, hard_weights, soft_weights
from mmlvision.learning.model import Method
from mmlvision.options import Options
from mmlvision.sets.algebraic import Oval, fit_circle, fit_ellipse
from mmlvision.sets.circle import Circle
from mmlvision.sets.ellipse import Ellipse
from mmlvision.sets.line import Line
from mmlvision.sets.line import start as start_line
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import cuts, share

TRUST = 0.5  # share of its error that one step may promise unchecked: proposals start close to their best fit
FAMILIES = (Line(), Circle().trusting(TRUST), Ellipse().trusting(TRUST))  # by a proposal's kind
JOB_PAIRS = (100_000, 40_000, 4_000)  # whose refit outweighs a thread's hand-off, likewise
CLUTTER = 1.85  # nats for a point that its shape sheds: a clean shape's is then 0.8 of the chosen layer's pixels off
FINEST = 0.15  # pixels: the least roughness of a line as it is measured, so that a clean one sheds its bent ends
INSISTENCE = 3.0  # nats more, for a shape that is there only to make up the user's count,
SLIGHT = 0.01  # but which gains only so many nats by any point, and so takes none from a shape that pays


class Measured(NamedTuple):
    """The chosen shapes, kind by kind. Each lies in the layer of its points."""

    shapes: Records  # as they were chosen
    rows: Floats  # (k, 5): as their families have fitted them. A circle has only three columns
    savings: Floats
    doubts: Floats
    pairs: Pairs
    places: Floats  # per pair
    weights: Floats


class Start(NamedTuple):
    """The chosen shapes and their points, as the families take them."""

    rows: Floats
    places: Floats  # per pair,
    levelled: Floats  # the same for the fit of a line, whose errors must come from the places as they were,
    costs: Floats
    trust: Floats  # the share of its weight that it keeps,
    slots: Indices  # and its number


@inlined
def move(layers: Records, shape: np.record, layer: int, places: Floats, members: Indices, scratch: Floats) -> None:
    """Puts a shape into a finer layer, and fits it to its points there unless they leave it open."""
    chosen = seen_from(layers[shape.layer], oval_of(shape), layers[layer])
    if shape.kind == LINE:
        start_line(places, places, members, scratch[0], scratch)
        x, y, cos, sin = scratch[0, 0], scratch[0, 1], scratch[0, 2], scratch[0, 3]
        middle = (chosen.x - x) * cos + (chosen.y - y) * sin
        oval = Oval(x + middle * cos, y + middle * sin, chosen.a, 0.0, cos, sin)
    else:
        oval = fit_ellipse(places, members, scratch) if shape.kind == ELLIPSE else fit_circle(places, members)
    near = abs(oval.x - chosen.x) + abs(oval.y - chosen.y) < chosen.a and oval.b >= 0
    place(shape, oval if near else chosen)


@part
def price_points(edges: Edges, weights: Floats, shape: np.record, members: Members, clutter: float) -> None:
    """Makes each point's error its cost less that as clutter. A shape that has moved learns its roughness again.

    Noise and neighbours move an edge in proportion to its weakness, so a weak point's weight becomes its trust.
    """
    chosen, layer = edges.layers[shape.layer], edges.layers[edges.points[members.points[0]].layer]
    variance, mass = shape.variance, shape.mass
    survey_members(edges.points, weights, shape, members)
    if chosen.first != layer.first:
        variance, mass = max(shape.variance, FLOOR**2), shape.mass
    if shape.kind == LINE:
        variance = min(variance, max(shape.variance, FINEST**2))
    stretch = chosen.scale * chosen.smoothing / (layer.scale * layer.smoothing)
    base = math.log(variance * max(shape.extent * stretch / mass, 1.0))
    base -= clutter + 2 * math.log(chosen.scale / layer.scale)
    for index in range(len(members.points)):
        members.errors[index] = base + members.errors[index] / (2 * variance)
        members.weights[index] = min(edges.points[uint32(members.points[index])].strength / shape.strength, 1.0) ** 2


@inlined
def level_out(points: Records, line: np.record, members: Members, places: Floats, levelled: Floats) -> None:
    """Noise that moves a point off a step takes it to another level. As far as the levels foretell the offsets, which
    they do not where the light changes along the line, this moves the points back."""
    mass = levels = squares = offsets = products = 0.0
    for index in range(len(members.points)):
        point, x, y = points[uint32(members.points[index])], places[index, 0] - line.x, places[index, 1] - line.y
        weight, facing = (members.errors[index] < 0) & (point.gap == 0), point.ny * line.cos - point.nx * line.sin
        offset = (y * line.cos - x * line.sin) * facing * weight
        mass, levels, squares = mass + weight, levels + weight * point.level, squares + weight * point.level**2
        offsets, products = offsets + offset, products + offset * point.level
    usual = levels / mass
    rate = min((products - offsets * usual) / (squares - levels * usual), 1 / line.strength)
    for index in range(len(members.points)):
        point = points[uint32(members.points[index])]
        shift = rate * (usual - point.level) if rate > 0 and not point.gap else 0.0
        levelled[index, 0], levelled[index, 1] = (
            places[index, 0] + shift * point.nx,
            places[index, 1] + shift * point.ny,
        )


@kernel
def start_from(edges: Edges, weights: Floats, shapes: Records, pairs: Pairs, savings: Floats) -> Start:
    size, lines = len(pairs.points), 0
    while lines < len(shapes) and shapes[lines].kind == LINE:
        lines += 1
    places, levelled, slots = np.empty((size, 2)), np.empty((pairs.starts[lines], 2)), np.empty(size, np.int32)
    start = Start(np.empty((len(shapes), 5)), places, levelled, np.empty(size), np.empty(size), slots)
    fill_start(edges, weights, Proposals(shapes, pairs), savings, start, np.empty((6, 6)))
    return start


@part
def fill_start(
    edges: Edges, weights: Floats, chosen: Proposals, savings: Floats, start: Start, scratch: Floats
) -> None:
    (shapes, (starts, members)), (rows, places, levelled, costs, trust, slots) = chosen, start
    for index in range(len(shapes)):
        shape, own, row = shapes[index], slice(starts[index], starts[index + 1]), rows[index]
        moved = edges.points[members[own.start]].layer != shape.layer
        if moved:
            shape.gap = edges.points[members[own.start]].gap * (shape.gap != 0)
        for pair in range(uint64(own.start), uint64(own.stop)):
            slots[pair], (places[pair, 0], places[pair, 1]) = pair, seen_by(shape, edges.points[uint32(members[pair])])
        if moved:
            move(edges.layers, shape, edges.points[members[own.start]].layer, places, slots[own], scratch)
        clutter = CLUTTER + INSISTENCE * (savings[index] < 0)
        price_points(edges, weights, shape, Members(members[own], costs[own], trust[own]), clutter)
        if shape.kind == LINE:
            level_out(edges.points, shape, Members(members[own], costs[own], trust[own]), places[own], levelled[own])
        for pair in range(own.start, own.stop if savings[index] <= 0 else 0):
            costs[pair] = max(costs[pair], -SLIGHT)
        row[0], row[1] = shape.x, shape.y
        if shape.kind == LINE:
            row[2], row[3], row[4] = shape.cos, shape.sin, 2 * shape.a
        else:
            row[2], row[3], row[4] = shape.a, shape.b, math.atan2(shape.sin, shape.cos)


def assign(pairs: Pairs, costs: Floats, ties: Floats, method: Method) -> Floats:
    """Each pair's share of its point's ties. The costs are less that of the clutter."""
    if method == "hci":
        return hard_weights(*pairs, cheapest(*pairs, costs, np.zeros(len(ties)))[0], ties)
    clutter = np.zeros(len(ties))
    return soft_weights(pairs.points, costs, clutter, cheapest(*pairs, costs, clutter)[1], ties, 1.0)[0]


def measure(edges: Edges, proposals: Proposals, evidence: Evidence, winners: Winners, options: Options) -> Measured:
    """If only ellipses are wanted, those that won as circles are refitted as ellipses."""
    kinds = proposals.shapes["kind"].take(winners.rows)
    order = kinds.argsort(kind="stable")
    chosen, savings = winners.rows.take(order), winners.savings.take(order)
    shapes, pairs = proposals.shapes.take(chosen), finest_views(edges, proposals, evidence.gains, chosen)
    paying = savings > 0
    if options.n is not None and paying.any() and not paying.all():  # those that make up the count take nothing away
        own = finest_views(edges, proposals, evidence.gains, chosen[paying])
        views = np.where(paying, paying.cumsum() - 1, paying.sum() + np.arange(len(chosen)))
        pairs = Pairs.joined([own, pairs]).of_shapes(views)[0]
    lines, circles = kinds.searchsorted((CIRCLE, ELLIPSE), sorter=order).tolist()
    if options.kinds == ("ellipses",):
        shapes["kind"], circles = ELLIPSE, 0
    rows, places, levelled, costs, trust, slots = start_from(edges, evidence.weights, shapes, pairs, savings)

    weights = assign(pairs, costs, evidence.weights, options.method)
    trust *= weights

    def refit(job: tuple[int, int, int]) -> None:
        kind, first, stop = job
        own = rows[first:stop, : 3 if kind == CIRCLE else None]
        seen = levelled if kind == LINE else places
        own[:] = FAMILIES[kind].refit(seen, own.copy(), Pairs(pairs.starts[first : stop + 1], slots), trust)

    for kind, (first, stop) in enumerate(((0, lines), (lines, circles), (circles, len(rows)))):
        if first < stop:
            jobs = cuts(stop - first, (pairs.starts.item(stop) - pairs.starts.item(first)) / JOB_PAIRS[kind])
            share(refit, [(kind, first + a, first + b) for a, b in jobs], options.threads)
    return Measured(shapes, rows, savings, winners.doubts.take(order), pairs, places, weights)
