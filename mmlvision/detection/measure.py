"""Refits the chosen shapes, with one step of HCI or AO on the finest edge points that show them."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices, Records, Singles
from mmlvision.casts import uint64
from mmlvision.compiling import as_step, inlined, kernel, part, step
from mmlvision.crew import Board, spread
from mmlvision.detection.evidence import FLOOR, Members, survey_members
from mmlvision.detection.proposals import CIRCLE, ELLIPSE, LINE, Proposals, oval_of, place, seen_by, seen_from
from mmlvision.detection.select import Winners
from mmlvision.edges.find import JOB_POINTS, Edges
from mmlvision.edges.subpixel import points_at
from mmlvision.edges.tolerances import LEAST_STRAY
from mmlvision.jobs import Job, batch_of, jobs_for
from mmlvision.lanes import WIDTH, filled, rows_from, total, where
from mmlvision.learning.assignment import cheapest, hard_weights, soft_weights
from mmlvision.picking import load_rest, store_rest
from mmlvision.sets.algebraic import Oval, fit_circle, fit_ellipse
from mmlvision.sets.circle import Circle
from mmlvision.sets.descent import copy_row
from mmlvision.sets.ellipse import descend_closely, unpack
from mmlvision.sets.line import refit_lines
from mmlvision.sets.line import start as start_line
from mmlvision.sets.pairs import Pairs

TRUST = 0.5  # share of its error that one step may promise unchecked: proposals start close to their best fit
CHEAPEST, HARD_WEIGHTS, SOFT_WEIGHTS = as_step(cheapest), as_step(hard_weights), as_step(soft_weights)
REFIT_LINES = as_step(refit_lines)
REFIT_CIRCLES, REFIT_ELLIPSES = as_step(Circle.kernels.descend), as_step(descend_closely)
CLUTTER = 1.85  # nats for a point that its shape sheds: a clean shape's is then 0.8 of the chosen layer's pixels off
FIT = np.dtype([(name, float) for name in Oval._fields])  # a line has only its middle and its direction
INSISTENCE = 3.0  # nats more, for a shape that is there only to make up the user's count


class Measured(NamedTuple):
    """The chosen shapes, kind by kind. Each lies in the layer of its points."""

    shapes: Records  # as they were chosen
    fits: Records  # of FIT
    savings: Floats
    doubts: Floats
    pairs: Pairs
    places: Floats  # (2, pairs)
    weights: Floats


class Start(NamedTuple):
    """The chosen shapes and their points, as the families take them."""

    rows: Floats  # (k, 5): a circle has only three columns
    fits: Records
    places: Floats  # (2, pairs),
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
def price_points(edges: Edges, shape: np.record, members: Members, clutter: float) -> None:
    """Makes each point's error its cost less that as clutter. A shape that has moved learns its roughness again.

    Noise and neighbours move an edge in proportion to its weakness, so a weak point's weight becomes its trust.
    """
    chosen, layer = edges.layers[shape.layer], edges.layers[edges.points[members.points[0]].layer]
    variance, mass = shape.variance, shape.mass
    survey_members(edges, shape, members)
    if chosen.first != layer.first:
        variance, mass = max(shape.variance, FLOOR**2), shape.mass
    if shape.kind == LINE:  # so that a clean one sheds its bent ends
        variance = min(variance, max(shape.variance, LEAST_STRAY**2))
    stretch = chosen.scale * chosen.smoothing / (layer.scale * layer.smoothing)
    base = math.log(variance * max(shape.extent * stretch / mass, 1.0))
    base -= clutter + 2 * math.log(chosen.scale / layer.scale)
    for first in range(0, len(members.points), WIDTH):
        share = points_at(edges.points, load_rest(members.points, first)).strength / shape.strength
        store_rest(members.errors, first, base + load_rest(members.errors, first) / (2 * variance))
        store_rest(members.weights, first, where(share < 1, share * share, 1))


@inlined
def level_out(points: Records, line: np.record, members: Members, xs: Floats, ys: Floats) -> None:
    """Noise that moves a point off a step takes it to another level. As far as the levels foretell the offsets, which
    they do not where the light changes along the line, this fills in the places that the points came from."""
    masses = levels = squares = offsets = products = filled(0)
    ground = points[members.points[len(members.points) // 2]].level  # which keeps the sums' digits
    for first in range(0, len(members.points), WIDTH):
        point = points_at(points, load_rest(members.points, first))
        held = where(abs(point.gap) > 0, 0, load_rest(members.errors, first)) < 0
        x, y, facing = point.x - line.x, point.y - line.y, point.ny * line.cos - point.nx * line.sin
        offset, level = (y * line.cos - x * line.sin) * facing * held, (point.level - ground) * held
        masses, levels, squares = masses + held, levels + level, squares + level * level
        offsets, products = offsets + offset, products + offset * level
    usual = total(levels) / total(masses)
    rate = min((total(products) - total(offsets) * usual) / (total(squares) - total(levels) * usual), 1 / line.strength)
    for first in range(0, len(members.points), WIDTH):
        point = points_at(points, load_rest(members.points, first))
        shift = where(abs(point.gap) > 0, 0, rate * (usual - (point.level - ground))) if rate > 0 else filled(0)
        store_rest(xs, first, point.x + shift * point.nx)
        store_rest(ys, first, point.y + shift * point.ny)


@spread
@step
def start_batch(edges: Edges, chosen: Proposals, savings: Floats, start: Start, job: Job) -> None:
    some = batch_of(chosen.pairs.starts, job)
    fill_start(edges, chosen, savings, start, some, np.empty((6, 6), np.float64))


@part
def fill_start(edges: Edges, chosen: Proposals, savings: Floats, start: Start, some: range, scratch: Floats) -> None:
    (shapes, (starts, members)), (rows, _, places, levelled, costs, trust, slots) = chosen, start
    for index in some:
        shape, own, row = shapes[index], slice(starts[index], starts[index + 1]), rows[index]
        moved = edges.points[members[own.start]].layer != shape.layer
        if moved:
            shape.gap = edges.points[members[own.start]].gap * (shape.gap != 0)
        for first in range(own.start, own.stop, WIDTH):
            x, y = seen_by(shape, points_at(edges.points, load_rest(members[: own.stop], first)))
            store_rest(places[0][: own.stop], first, x)
            store_rest(places[1][: own.stop], first, y)
            store_rest(slots[: own.stop], first, rows_from(first, own.stop))
        if moved:
            move(edges.layers, shape, edges.points[members[own.start]].layer, places.T, slots[own], scratch)
        clutter = CLUTTER + INSISTENCE * (savings[index] < 0)
        price_points(edges, shape, Members(members[own], costs[own], trust[own]), clutter)
        if shape.kind == LINE:
            level_out(
                edges.points, shape, Members(members[own], costs[own], trust[own]), levelled[0][own], levelled[1][own]
            )
        for pair in range(own.start, own.stop if savings[index] <= 0 else 0):
            costs[pair] = max(costs[pair], -TINY)  # it takes no point from a shape that pays
        row[0], row[1] = shape.x, shape.y
        if shape.kind == LINE:
            row[2], row[3], row[4] = shape.cos, shape.sin, 2 * shape.a
        else:
            row[2], row[3], row[4] = shape.a, shape.b, math.atan2(shape.sin, shape.cos)


@step
def shares_of(pairs: Pairs, costs: Floats, ties: Singles, soft: bool) -> Floats:
    """Each pair's share of its point's ties. The costs are less that of the clutter."""
    clutter = np.zeros(len(ties), np.float64)
    labels, least = CHEAPEST(pairs.starts, pairs.points, costs, clutter)
    if soft:
        return SOFT_WEIGHTS(pairs.points, costs, clutter, least, ties, 1.0)[0]
    return HARD_WEIGHTS(pairs.starts, pairs.points, labels, ties)


@inlined
def oval_from(kind: int, row: Floats) -> Oval:
    """From a family's row. Its axes are NaN if it is no outline."""
    if kind == LINE:
        return Oval(row[0], row[1], 0.0, 0.0, row[2], row[3])
    radius = row[2] if row[2] > 0 else np.nan
    return Oval(row[0], row[1], radius, radius, 1.0, 0.0) if kind == CIRCLE else unpack(row)


@spread
@step
def refit_batch(chosen: Proposals, start: Start, weights: Floats, job: Job) -> None:
    (shapes, (starts, _)), (rows, fits, places, levelled, _, trust, slots) = chosen, start
    some = batch_of(starts, job)
    first, last = some.start, some.stop
    for pair in range(uint64(starts[first]), uint64(starts[last])):
        trust[pair] *= weights[pair]
    while first < last:
        kind, stop = shapes[first].kind, first + 1
        while stop < last and shapes[stop].kind == kind:
            stop += 1
        own, borders = np.empty((stop - first, 3 if kind == CIRCLE else 5), np.float64), starts[first : stop + 1]
        for index in range(len(own)):
            copy_row(rows[first + index, : own.shape[1]], own[index])
        if kind == LINE:
            own = REFIT_LINES(levelled.T, own, borders, slots, trust)
        elif kind == CIRCLE:
            own = REFIT_CIRCLES(places.T, own, borders, slots, trust, own.shape[1], TRUST)
        else:
            own = REFIT_ELLIPSES(places.T, own, borders, slots, trust, own.shape[1], TRUST)
        for index in range(len(own)):
            place(fits[first + index], oval_from(kind, own[index]))
        first = stop


@kernel
def measure(board: Board, edges: Edges, winners: Winners, as_ellipses: bool, soft: bool) -> Measured:
    """If only ellipses are wanted, those that won as circles are refitted `as_ellipses`."""
    chosen, savings, doubts, ties = winners
    (shapes, pairs), size, lines = chosen, len(chosen.pairs.points), 0
    for index in range(len(shapes) * as_ellipses):
        shapes[index].kind = ELLIPSE
    while lines < len(shapes) and shapes[lines].kind == LINE:
        lines += 1
    places, levelled, slots = np.empty((2, size)), np.empty((2, pairs.starts[lines])), np.empty(size, np.int32)
    rows, fits = np.empty((len(shapes), 5)), np.empty(len(shapes), FIT)
    start = Start(rows, fits, places, levelled, np.empty(size), np.empty(size), slots)
    count = jobs_for(size, JOB_POINTS)
    start_batch(board, count, (edges, chosen, savings, start))
    weights = shares_of(pairs, start.costs, ties, soft)
    refit_batch(board, count, (chosen, start, weights))
    return Measured(shapes, fits, savings, doubts, pairs, places, weights)
