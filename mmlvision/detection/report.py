"""Turns the measured shapes into results, in the picture's pixels."""

import math
from typing import Any

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, kernel
from mmlvision.detection.ends import line_ends
from mmlvision.detection.measure import Measured
from mmlvision.detection.profiles import read_profiles
from mmlvision.detection.wishes import ROUND_ENOUGH, as_told
from mmlvision.edges.atlas import Edges
from mmlvision.edges.layout import in_picture
from mmlvision.edges.picture import Picture
from mmlvision.options import Kind, Options
from mmlvision.results.circles import Circles
from mmlvision.results.ellipses import Ellipses
from mmlvision.results.lines import Lines
from mmlvision.results.support import Support
from mmlvision.sets.pairs import NO_PAIRS, Pairs

GRID_PULL = 0.1  # square pixels: placing crests along rows and columns pulls as much as this much more blur would
PULL_STEPS = 6  # places on a quarter of an outline over which the pull is summed
# An edge point's weight in the standard errors, over its weight in the selection. Shapes shed their worst points, and
# short ones the most, so residuals understate the noise. These make the errors true on generated scenes.
LINE_EVIDENCE, ROUND_EVIDENCE = 0.7, 0.87
COLUMNS: dict[Kind, int] = {"lines": 4, "circles": 3, "ellipses": 5}
RESULTS: dict[Kind, Any] = {"lines": Lines, "circles": Circles, "ellipses": Ellipses}


def report(picture: Picture, edges: Edges, measured: Measured, options: Options) -> dict[Kind, Any]:
    """The result of each kind asked for, best first."""
    profiles, results = read_profiles(picture.grey, edges, measured), {}
    order = (-measured.savings).argsort(kind="stable")
    order = order[profiles.blurs[order] > 0]
    for kind in options.kinds:
        if kind == "lines":
            rows: Indices = order[order < measured.lines]
            parameters = line_ends(edges, measured, profiles.blurs, rows)
        else:
            rows = of_kind(kind, measured, order[order >= measured.lines], options)
            parameters = unblurred(edges, measured, profiles.blurs, rows, kind == "circles")
        told = as_told(kind, parameters, options)
        rows, parameters = rows[told], parameters[told]
        points, starts, weights = held_points(
            edges, measured, rows, LINE_EVIDENCE if kind == "lines" else ROUND_EVIDENCE
        )
        if any(picture.origin):
            for places in (points, parameters[:, :2], *([parameters[:, 2:]] if kind == "lines" else [])):
                places += picture.origin
        results[kind] = RESULTS[kind](
            parameters,
            measured.savings[rows] / math.log(2),
            Support(points, Pairs(starts, np.arange(len(points), dtype=np.int32)), weights),
            contrasts=profiles.contrasts[rows] * picture.unit,
            widths=profiles.widths[rows],
            blurs=profiles.blurs[rows],
            error_floors=profiles.biases[rows],
            image_shape=picture.shape,
        )
    return results


def nothing(picture: Picture, options: Options) -> dict[Kind, Any]:
    """The empty result of each kind asked for."""
    none, support = np.empty(0), Support(np.empty((0, 2)), NO_PAIRS, np.empty(0))
    measures = {"contrasts": none, "widths": none, "blurs": none, "image_shape": picture.shape}
    return {kind: RESULTS[kind](np.empty((0, COLUMNS[kind])), none, support, **measures) for kind in options.kinds}


def of_kind(kind: Kind, measured: Measured, rows: Indices, options: Options) -> Indices:
    """Where both circles and ellipses are wanted, an outline's axis ratio says which it is."""
    if len(options.kinds) == 1:
        return rows
    axes = measured.shapes[rows, 2:4]
    return rows[(axes.min(1) >= ROUND_ENOUGH * axes.max(1)) == (kind == "circles")]


@kernel
def held_points(edges: Edges, measured: Measured, rows: Indices, evidence: float) -> tuple[Floats, Indices, Floats]:
    """Some shapes' points in the picture, where each shape's begin, and their weights."""
    (starts, members), size, sheet = measured.pairs, 0, edges.chains.points
    points, weights = np.empty((len(members), 2), np.float64), np.empty(len(members), np.float64)
    new_starts = np.empty(len(rows) + 1, np.int64)
    for index in range(len(rows)):
        layer, new_starts[index] = edges.layers[measured.layers[rows[index]]], size
        for pair in range(uint64(starts[rows[index]]), uint64(starts[rows[index] + 1])):
            point, slot = uint32(members[pair]), uint64(size)
            points[slot, 0], points[slot, 1] = in_picture(layer, sheet[point, 0], sheet[point, 1])
            weights[slot], size = evidence * measured.weights[pair], size + (measured.weights[pair] > 0)
    new_starts[-1] = size
    return points[:size], new_starts, weights[:size]


@inlined
def pull_on_axes(a: float, b: float, variance: float) -> tuple[float, float]:
    """How much shorter blur makes the fitted semi-axes.

    It pulls each point in by half its variance times the curvature, and by less where the bend is as tight as the blur.
    """
    aa = ab = bb = on_a = on_b = 0.0
    for step in range(PULL_STEPS):
        cos_squared = np.cos((step + 0.5) * np.pi / 2 / PULL_STEPS) ** 2
        speed = np.sqrt(b * b * cos_squared + a * a * (1 - cos_squared))
        by_a, by_b, bend = b * cos_squared, a * (1 - cos_squared), a * b / speed**3
        pull = variance / 2 * bend / (1 + variance * bend * bend)
        aa, ab, bb = aa + by_a * by_a / speed, ab + by_a * by_b / speed, bb + by_b * by_b / speed
        on_a, on_b = on_a + by_a * pull, on_b + by_b * pull
    return (on_a * bb - on_b * ab) / (aa * bb - ab * ab), (on_b * aa - on_a * ab) / (aa * bb - ab * ab)


@kernel
def unblurred(edges: Edges, measured: Measured, blurs: Floats, rows: Indices, circular: bool) -> Floats:
    """Some outlines in the picture, with the blur's pull undone: as ellipses, or as the circles of equal area."""
    parameters = np.empty((len(rows), 3 if circular else 5), np.float64)
    for index in range(len(rows)):
        oval, layer, row = measured.shapes[rows[index]], edges.layers[measured.layers[rows[index]]], parameters[index]
        a, b, angle = (oval[2], oval[3], oval[4]) if oval[2] >= oval[3] else (oval[3], oval[2], oval[4] + np.pi / 2)
        long, short = pull_on_axes(a, b, (blurs[rows[index]] / layer.scale) ** 2 + GRID_PULL)
        a, b = layer.scale * (a + long), layer.scale * (b + max(short, 0.0))
        row[0], row[1] = in_picture(layer, oval[0], oval[1])
        if circular:
            row[2] = math.sqrt(a * b)
        else:
            row[2], row[3], row[4] = a, min(a, b), angle % np.pi % np.pi
    return parameters
