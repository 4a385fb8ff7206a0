"""Turns the measured shapes into results, in the picture's pixels."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Mixed, read_only
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, kernel
from mmlvision.detection.ends import fill_ends
from mmlvision.detection.measure import Measured
from mmlvision.detection.profiles import Held, read_profile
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
    order, grey, results = (-measured.savings).argsort(kind="stable"), read_only(picture.grey), {}
    for kind in options.kinds:
        result, columns = RESULTS[kind]
        table = tabulate(
            grey, edges, measured, order, Form(columns, len(options.kinds) > 1, options.pieces, picture.origin)
        )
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


@inlined
def append_points(held: Held, ties: float, origin: tuple[int, int], table: Table, size: int) -> int:
    """Adds the points that a shape holds to the `size` that there are, and returns the number of all."""
    evidence = (LINE_EVIDENCE if held.kind == LINE else ROUND_EVIDENCE) / ties
    for pair in range(len(held.points)):
        (x, y), slot = in_picture(held.layer, held.places[pair, 0], held.places[pair, 1]), uint64(size)
        table.points[slot, 0], table.points[slot, 1] = x + origin[0], y + origin[1]
        table.pairs.points[slot], table.weights[slot] = size, evidence * held.weights[pair]
        size += held.weights[pair] > 0
    return size


@kernel
def tabulate(grey: Mixed, edges: Edges, measured: Measured, order: Indices, form: Form) -> Table:
    (starts, members), (columns, shared, _, origin), count = measured.pairs, form, 0
    wanted, most = np.empty(len(order), np.bool_), 0
    for index in range(len(order)):
        wanted[index] = not shared or columns_of(measured.shapes[index].kind, measured.rows[index]) == columns
        most += wanted[index] * (starts[index + 1] - starts[index])
    pairs, measures = Pairs(np.zeros(len(order) + 1, np.int64), np.empty(most, np.int32)), np.empty((len(order), 5))
    table = Table(np.empty((len(order), columns)), measures, np.empty((most, 2)), pairs, np.empty(most))
    for turn in range(len(order)):
        index, parameters = order[turn], table.parameters[count]
        shape, row, own = measured.shapes[index], measured.rows[index], slice(starts[index], starts[index + 1])
        near = abs(row[0] - shape.x) + abs(row[1] - shape.y) < 2 * shape.a  # else its points fix no such shape
        if not (wanted[index] and near and (shape.kind == LINE or min(row[2], row[3]) > 0)):
            continue
        layer = edges.layers[edges.points[members[own.start]].layer]
        held = Held(shape.kind, row, layer, members[own], measured.places[own], measured.weights[own], shape.gap)
        profile = read_profile(grey, edges, held)
        if not profile.blur > 0:
            continue
        if held.kind == LINE:
            fill_ends(edges, held, max(profile.blur, edges.layers[shape.layer].scale), parameters)
        else:
            fill_outline(held, profile.blur, parameters)
        for column in range(4 if held.kind == LINE else 2):
            parameters[column] += origin[column % 2]
        measures[count, 0] = measured.savings[index] / math.log(2)
        measures[count, 1], measures[count, 2], measures[count, 3], measures[count, 4] = profile
        ties = 1.0 if form.pieces else tiedness(held)
        pairs.starts[count + 1], count = append_points(held, ties, origin, table, pairs.starts[count]), count + 1
    size = pairs.starts[count]
    pairs = Pairs(pairs.starts[: count + 1], pairs.points[:size])
    return Table(table.parameters[:count], measures[:count].T, table.points[:size], pairs, table.weights[:size])
