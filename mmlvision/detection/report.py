"""Turns the measured shapes into results, in the picture's pixels."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Mixed, read_only
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, kernel, part, template
from mmlvision.crew import crew, spread
from mmlvision.detection.ends import fill_ends
from mmlvision.detection.measure import Measured
from mmlvision.detection.profiles import Held, read_profile
from mmlvision.detection.proposals import CIRCLE, LINE
from mmlvision.detection.pull import fill_outline
from mmlvision.detection.roughness import tiedness
from mmlvision.detection.wishes import ROUND_ENOUGH, as_told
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
from mmlvision.sets.pairs import NO_PAIRS, Pairs

# An edge point's weight in the standard errors, over its weight in the selection. Shapes shed their worst points, and
# short ones the most, so residuals understate the noise. These make the errors true on generated scenes.
LINE_EVIDENCE, ROUND_EVIDENCE = 0.7, 0.87
RESULTS: dict[Kind, tuple[Any, int]] = {"lines": (Lines, 4), "circles": (Circles, 3), "ellipses": (Ellipses, 5)}


class Form(NamedTuple):
    """What a result is to be like."""

    columns: int
    shared: bool  # whether other results take some of the shapes
    pieces: bool  # as in `Options`
    origin: tuple[int, int]  # of the picture


class Table(NamedTuple):
    """The shapes of one result."""

    parameters: Floats
    measures: Floats  # a row of bits, and one for each field of a `Profile`
    points: Floats
    pairs: Pairs
    weights: Floats


def report(picture: Picture, edges: Edges, measured: Measured, options: Options) -> dict[Kind, Any]:
    """The result of each kind asked for, best first."""
    grey, results = read_only(picture.grey), {}
    for kind in options.kinds:
        result, columns = RESULTS[kind]
        form = Form(columns, len(options.kinds) > 1, options.pieces, picture.origin)
        table = tabulate(crew(options.threads), grey, edges, measured, form)
        bits, contrasts, widths, blurs, biases = table.measures
        results[kind] = result(
            table.parameters,
            bits,
            Support(table.points, table.pairs, table.weights),
            contrasts=contrasts * picture.unit,
            widths=widths,
            blurs=blurs,
            error_floors=biases,
            image_shape=picture.shape,
        )
        if (told := as_told(kind, table.parameters, options)) is not None and not told.all():
            results[kind] = results[kind][told]
    return results


def nothing(picture: Picture, options: Options) -> dict[Kind, Any]:
    """The empty result of each kind asked for."""
    none, support = np.empty(0), Support(np.empty((0, 2)), NO_PAIRS, np.empty(0))
    measures = {"contrasts": none, "widths": none, "blurs": none, "image_shape": picture.shape}
    return {
        kind: RESULTS[kind][0](np.empty((0, RESULTS[kind][1])), none, support, **measures) for kind in options.kinds
    }


@inlined
def columns_of(kind: int, row: Floats) -> int:
    """Of the result that a shape belongs in, where all kinds are wanted: an outline's axis ratio says which."""
    if kind == LINE:
        return 4
    return 3 if kind == CIRCLE or min(row[2], row[3]) >= ROUND_ENOUGH * max(row[2], row[3]) else 5


@template
def held_by(edges: Edges, measured: Measured, index: int) -> Held:
    (starts, members), shape = measured.pairs, measured.shapes[index]
    own = slice(starts[index], starts[index + 1])
    layer = edges.layers[edges.points[members[own.start]].layer]
    return Held(
        shape.kind, measured.rows[index], layer, members[own], measured.places.T[own], measured.weights[own], shape.gap
    )


@part
def describe(grey: Mixed, edges: Edges, shape: np.record, held: Held, parameters: Floats, profile: Floats) -> bool:
    """Reads a shape's profile and ends off the picture. Returns whether its points fix such a shape at all."""
    row = held.row
    if not (
        abs(row[0] - shape.x) + abs(row[1] - shape.y) < 2 * shape.a and (held.kind == LINE or min(row[2], row[3]) > 0)
    ):
        return False
    profile[0], profile[1], profile[2], profile[3] = seen = read_profile(grey, edges, held)
    if seen.blur > 0 and held.kind == LINE:
        fill_ends(edges, held, shape, seen.blur, parameters)
    elif seen.blur > 0:
        fill_outline(held, seen.blur, parameters)
    return seen.blur > 0


@spread
@part
def describe_batch(grey: Mixed, edges: Edges, measured: Measured, form: Form, rows: Floats, job: Job) -> None:
    """The parameters and the profile of each of some shapes, and the number of its points: 0 if it is left out."""
    for index in batch_of(measured.pairs.starts, job):
        shape, held, row, size = measured.shapes[index], held_by(edges, measured, index), rows[index], 0
        wanted = not form.shared or columns_of(shape.kind, held.row) == form.columns
        if wanted and describe(grey, edges, shape, held, row[: form.columns], row[form.columns :]):
            for pair in range(len(held.points)):
                size += held.weights[pair] > 0
        row[-1] = size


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
    edges: Edges, measured: Measured, order: Indices, described: Floats, form: Form, table: Table, job: Job
) -> None:
    for count in batch_of(table.pairs.starts, job):
        index, measures = order[count], table.measures[:, count]
        held, row = held_by(edges, measured, index), described[index]
        measures[0] = measured.savings[index] / math.log(2)
        for column in range(form.columns):
            table.parameters[count, column] = row[column] + form.origin[column % 2] * (column < 2 or held.kind == LINE)
        for column in range(4):
            measures[1 + column] = row[form.columns + column]
        measures[-1] = max(measures[-1], measured.doubts[index])
        copy_points(held, form, table, table.pairs.starts[count])


@kernel
def tabulate(board: Indices, grey: Mixed, edges: Edges, measured: Measured, form: Form) -> Table:
    """The shapes are described as they come, which keeps the picture in cache, and then put in order."""
    size, jobs, count = len(measured.shapes), jobs_for(len(measured.weights), JOB_POINTS), 0
    described, losses = np.empty((size, form.columns + 5), np.float64), np.empty(size, np.float64)
    describe_batch(board, jobs, (grey, edges, measured, form, described))
    for index in range(size):
        losses[index] = -measured.savings[index]
    order, starts = ranking(losses), np.zeros(size + 1, np.int64)
    for turn in range(size):
        if described[order[turn], -1]:
            order[count], starts[count + 1], count = order[turn], starts[count] + described[order[turn], -1], count + 1
    pairs, most = Pairs(starts[: count + 1], np.empty(starts[count], np.int32)), starts[count]
    table = Table(np.empty((count, form.columns)), np.empty((5, count)), np.empty((most, 2)), pairs, np.empty(most))
    copy_batch(board, jobs, (edges, measured, order, described, form, table))
    return table
