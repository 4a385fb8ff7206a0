"""Turns the measured shapes into results, in the picture's pixels."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Mixed, Records, read_only
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, kernel, part, template
from mmlvision.crew import Board, crew, spread
from mmlvision.detection.constraints import ROUND_ENOUGH, as_told
from mmlvision.detection.ends import fill_ends
from mmlvision.detection.measure import Measured
from mmlvision.detection.profiles import Held, Profile, call_for_pixels, read_profile
from mmlvision.detection.proposals import CIRCLE, ELLIPSE, LINE, oval_of
from mmlvision.detection.pull import fill_outline
from mmlvision.detection.roughness import tiedness
from mmlvision.edges.find import JOB_POINTS, Edges
from mmlvision.edges.layout import in_picture
from mmlvision.edges.picture import Picture
from mmlvision.jobs import Job, batch_of, jobs_for
from mmlvision.options import Kind, Options
from mmlvision.ranking import ranking
from mmlvision.results.circles import Circles
from mmlvision.results.ellipses import Ellipses
from mmlvision.results.lines import Lines
from mmlvision.results.support import Support
from mmlvision.sets.algebraic import Oval
from mmlvision.sets.pairs import NO_PAIRS, Pairs

# An edge point's weight in the standard errors, over its weight in the selection. Shapes shed their worst points, and
# short ones the most, so residuals understate the noise. These make the errors true on generated scenes.
LINE_EVIDENCE, ROUND_EVIDENCE = 0.7, 0.87
RESULTS: dict[Kind, tuple[Any, int, int]] = {  # with the code of its kind, and the number of its parameters
    "lines": (Lines, LINE, 4),
    "circles": (Circles, CIRCLE, 3),
    "ellipses": (Ellipses, ELLIPSE, 5),
}
DESCRIPTION = np.dtype([*((name, float) for name in Profile._fields), ("points", int)])  # none if it is left out


class Form(NamedTuple):
    """What a result is to be like."""

    kind: int
    columns: int
    shared: bool  # whether other results take some of the shapes
    pieces: bool  # as in `Options`
    origin: tuple[int, int]  # of the picture


class Described(NamedTuple):
    """The measured shapes, in their own order."""

    parameters: Floats
    looks: Records  # of DESCRIPTION


class Table(NamedTuple):
    """The shapes of one result."""

    parameters: Floats
    bits: Floats
    contrasts: Floats
    widths: Floats
    blurs: Floats
    biases: Floats
    points: Floats
    pairs: Pairs
    weights: Floats


def report(picture: Picture, edges: Edges, measured: Measured, options: Options) -> dict[Kind, Any]:
    """The result of each kind asked for, best first."""
    grey, results = read_only(picture.grey), {}
    for kind in options.kinds:
        result, code, columns = RESULTS[kind]
        form = Form(code, columns, len(options.kinds) > 1, options.pieces, picture.origin)
        table = tabulate(crew(options.threads, len(edges.smooth)), grey, edges, measured, form)
        results[kind] = result(
            table.parameters,
            table.bits,
            Support(table.points, table.pairs, table.weights),
            contrasts=table.contrasts * picture.unit,
            widths=table.widths,
            blurs=table.blurs,
            error_floors=table.biases,
            image_shape=picture.shape,
        )
        if (told := as_told(kind, table.parameters, options)) is not None and not told.all():
            results[kind] = results[kind][told]
    return results


def best_of(results: dict[Kind, Any], count: int) -> dict[Kind, Any]:
    """So many shapes of all kinds together."""
    kinds = np.repeat(list(results), [len(shapes) for shapes in results.values()])
    best = kinds[np.concatenate([-shapes.bits for shapes in results.values()]).argsort(kind="stable")[:count]]
    return {kind: shapes[: int((best == kind).sum())] for kind, shapes in results.items()}


def nothing(picture: Picture, options: Options) -> dict[Kind, Any]:
    """The empty result of each kind asked for."""
    none, support = np.empty(0), Support(np.empty((0, 2)), NO_PAIRS, np.empty(0))
    measures = {"contrasts": none, "widths": none, "blurs": none, "image_shape": picture.shape}
    return {
        kind: RESULTS[kind][0](np.empty((0, RESULTS[kind][-1])), none, support, **measures) for kind in options.kinds
    }


@inlined
def reported_kind(kind: int, fit: Oval) -> int:
    """Where all kinds are wanted, an outline's axis ratio says which result it belongs in."""
    return kind if kind != ELLIPSE or min(fit.a, fit.b) < ROUND_ENOUGH * max(fit.a, fit.b) else CIRCLE


@template
def held_by(edges: Edges, measured: Measured, index: int) -> Held:
    (starts, members), shape = measured.pairs, measured.shapes[index]
    own = slice(starts[index], starts[index + 1])
    layer = edges.layers[edges.points[members[own.start]].layer]
    return Held(
        shape.kind,
        oval_of(measured.fits[index]),
        layer,
        members[own],
        measured.places.T[own],
        measured.weights[own],
        shape.gap,
    )


@part
def describe(grey: Mixed, edges: Edges, shape: np.record, held: Held, parameters: Floats, own: np.record) -> bool:
    """Reads a shape's profile and ends off the picture. Returns whether its points fix such a shape at all."""
    if not (abs(held.fit.x - shape.x) + abs(held.fit.y - shape.y) < 2 * shape.a and held.fit.a >= 0):
        return False
    own.contrast, own.width, own.blur, own.bias = read_profile(grey, edges, held)
    if own.blur > 0 and held.kind == LINE:
        fill_ends(edges, held, shape, own.blur, parameters)
    elif own.blur > 0:
        fill_outline(held, own.blur, parameters)
    return own.blur > 0


@spread
@part
def describe_batch(grey: Mixed, edges: Edges, measured: Measured, form: Form, found: Described, job: Job) -> None:
    for index in batch_of(measured.pairs.starts, job):
        shape, held, own, size = measured.shapes[index], held_by(edges, measured, index), found.looks[index], 0
        call_for_pixels(grey, edges, measured.shapes[min(index + 1, len(measured.shapes) - 1)])
        wanted = not form.shared or reported_kind(shape.kind, held.fit) == form.kind
        if wanted and describe(grey, edges, shape, held, found.parameters[index], own):
            for pair in range(len(held.points)):
                size += held.weights[pair] > 0
        own.points = size


@inlined
def copy_points(held: Held, form: Form, table: Table, slot: int) -> None:
    """Those that a shape holds, from a slot on."""
    evidence = (LINE_EVIDENCE if held.kind == LINE else ROUND_EVIDENCE) / (1.0 if form.pieces else tiedness(held))
    for pair in range(len(held.points)):
        if held.weights[pair] > 0:
            (x, y), at = in_picture(held.layer, held.places[pair, 0], held.places[pair, 1]), uint64(slot)
            table.points[at, 0], table.points[at, 1] = x + form.origin[0], y + form.origin[1]
            table.pairs.points[at], table.weights[at], slot = slot, evidence * held.weights[pair], slot + 1


@spread
@part
def copy_batch(
    edges: Edges, measured: Measured, order: Indices, found: Described, form: Form, table: Table, job: Job
) -> None:
    for count in batch_of(table.pairs.starts, job):
        index = order[count]
        held, own = held_by(edges, measured, index), found.looks[index]
        for column in range(form.columns):
            shift = form.origin[column % 2] * (column < 2 or held.kind == LINE)
            table.parameters[count, column] = found.parameters[index, column] + shift
        table.bits[count], table.biases[count] = (
            measured.savings[index] / math.log(2),
            max(own.bias, measured.doubts[index]),
        )
        table.contrasts[count], table.widths[count], table.blurs[count] = own.contrast, own.width, own.blur
        copy_points(held, form, table, table.pairs.starts[count])


@kernel
def tabulate(board: Board, grey: Mixed, edges: Edges, measured: Measured, form: Form) -> Table:
    """The shapes are described as they come, which keeps the picture in cache, and then put in order."""
    size, jobs, count = len(measured.shapes), jobs_for(len(measured.weights), JOB_POINTS), 0
    found, losses = Described(np.empty((size, form.columns)), np.empty(size, DESCRIPTION)), np.empty(size)
    describe_batch(board, jobs, (grey, edges, measured, form, found))
    for index in range(size):
        losses[index] = -measured.savings[index]
    order, starts = ranking(losses), np.zeros(size + 1, np.int64)
    for turn in range(size):
        points = found.looks[order[turn]].points
        if points:
            order[count], starts[count + 1], count = order[turn], starts[count] + points, count + 1
    pairs, most = Pairs(starts[: count + 1], np.empty(starts[count], np.int32)), starts[count]
    measures = np.empty(count), np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    table = Table(np.empty((count, form.columns)), *measures, np.empty((most, 2)), pairs, np.empty(most))
    copy_batch(board, jobs, (edges, measured, order, found, form, table))
    return table
