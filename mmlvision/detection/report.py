"""Turns the measured shapes into results, in the picture's pixels."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Mixed, read_only
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, kernel, lean, part, template
from mmlvision.detection.ends import fill_ends
from mmlvision.detection.measure import Measured
from mmlvision.detection.profiles import Held, Profile, read_profile
from mmlvision.detection.proposals import CIRCLE, LINE
from mmlvision.detection.pull import fill_outline
from mmlvision.detection.roughness import tiedness
from mmlvision.detection.wishes import ROUND_ENOUGH, as_told
from mmlvision.edges.find import Edges
from mmlvision.edges.layout import in_picture
from mmlvision.edges.picture import Picture
from mmlvision.options import Kind, Options
from mmlvision.results.circles import Circles
from mmlvision.results.ellipses import Ellipses
from mmlvision.results.lines import Lines
from mmlvision.results.support import Support
from mmlvision.sets.pairs import NO_PAIRS, Pairs
from mmlvision.threads import cuts, share

# An edge point's weight in the standard errors, over its weight in the selection. Shapes shed their worst points, and
# short ones the most, so residuals understate the noise. These make the errors true on generated scenes.
LINE_EVIDENCE, ROUND_EVIDENCE = 0.7, 0.87
JOB_SHAPES = 300  # whose description outweighs a thread's hand-off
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
    order, grey, results = (-measured.savings).argsort(kind="stable"), read_only(picture.grey), {}
    for kind in options.kinds:
        result, columns = RESULTS[kind]
        form = Form(columns, len(options.kinds) > 1, options.pieces, picture.origin)
        described = np.empty((len(order), columns + len(Profile._fields)))
        # They are described as they come, which keeps the picture in cache, and then put in order.
        work = functools.partial(describe_all, grey, edges, measured, form, described)
        share(work, cuts(len(order), math.sqrt(len(order) / JOB_SHAPES)), options.threads)
        table = tabulate(edges, measured, order, described, form)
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
        shape.kind, measured.rows[index], layer, members[own], measured.places[own], measured.weights[own], shape.gap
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


@inlined
def append_points(held: Held, form: Form, table: Table, size: int) -> int:
    """Adds the points that a shape holds to the `size` that there are, and returns the number of all."""
    evidence = (LINE_EVIDENCE if held.kind == LINE else ROUND_EVIDENCE) / (1.0 if form.pieces else tiedness(held))
    for pair in range(len(held.points)):
        (x, y), slot = in_picture(held.layer, held.places[pair, 0], held.places[pair, 1]), uint64(size)
        table.points[slot, 0], table.points[slot, 1] = x + form.origin[0], y + form.origin[1]
        table.pairs.points[slot], table.weights[slot] = size, evidence * held.weights[pair]
        size += held.weights[pair] > 0
    return size


@lean
def describe_all(grey: Mixed, edges: Edges, measured: Measured, form: Form, rows: Floats, job: tuple[int, int]) -> None:
    """The parameters and the profile of each of some shapes. The last entry is NaN if the result has no such shape."""
    for index in range(job[0], job[1]):
        shape, held, row = measured.shapes[index], held_by(edges, measured, index), rows[index]
        wanted = not form.shared or columns_of(shape.kind, held.row) == form.columns
        if not (wanted and describe(grey, edges, shape, held, row[: form.columns], row[form.columns :])):
            row[-1] = np.nan


@part
def append_all(edges: Edges, measured: Measured, order: Indices, described: Floats, form: Form, table: Table) -> None:
    for count in range(len(order)):
        index, starts, measures = order[count], table.pairs.starts, table.measures[count]
        held, row = held_by(edges, measured, index), described[index]
        measures[0] = measured.savings[index] / math.log(2)
        for column in range(form.columns):
            table.parameters[count, column] = row[column] + form.origin[column % 2] * (column < 2 or held.kind == LINE)
        for column in range(4):
            measures[1 + column] = row[form.columns + column]
        measures[-1] = max(measures[-1], measured.doubts[index])
        starts[count + 1] = append_points(held, form, table, starts[count])


@kernel
def tabulate(edges: Edges, measured: Measured, order: Indices, described: Floats, form: Form) -> Table:
    kept, count, most = np.empty(len(order), np.int64), 0, 0
    for turn in range(len(order)):
        index, starts = order[turn], measured.pairs.starts
        if not np.isnan(described[index, -1]):
            kept[count], count, most = index, count + 1, most + starts[index + 1] - starts[index]
    pairs = Pairs(np.zeros(count + 1, np.int64), np.empty(most, np.int32))
    table = Table(np.empty((count, form.columns)), np.empty((count, 5)), np.empty((most, 2)), pairs, np.empty(most))
    append_all(edges, measured, kept[:count], described, form, table)
    most = pairs.starts[count]
    pairs = Pairs(pairs.starts, pairs.points[:most])
    return Table(table.parameters, table.measures.T, table.points[:most], pairs, table.weights[:most])
