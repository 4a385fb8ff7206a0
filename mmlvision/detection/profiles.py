"""Reads a shape's blur, contrast and stroke width off the points that it holds."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Mixed
from mmlvision.casts import float64, uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposals import LINE
from mmlvision.edges.find import Edges
from mmlvision.edges.layout import in_picture
from mmlvision.edges.slopes import level_across
from mmlvision.edges.subpixel import points_at
from mmlvision.edges.tolerances import CLEAR
from mmlvision.lanes import WIDTH, Lanes, filled, rows_from, total, where
from mmlvision.picking import entries_at
from mmlvision.results.curved import MOST_BIAS
from mmlvision.sets.algebraic import Oval

PROBES = 8  # points of a shape at which the picture is read
BIAS = 0.004  # blurs: the error in place that no number of points averages away
SKEW_BIAS = 12.0  # times its lopsidedness: gamma and clipping move an edge by ten to seventeen times as much
OWN_SKEW = 0.012  # blurs of lopsidedness that the pixel grid and an outline's bend leave in an even edge


class Held(NamedTuple):
    """One measured shape."""

    kind: int
    fit: Oval
    layer: np.record
    points: Indices
    places: Floats
    weights: Floats
    gap: float


class Profile(NamedTuple):
    """In the picture's levels and pixels. All are 0 for a shape that holds no point."""

    contrast: float
    width: float
    blur: float
    bias: float  # how far its edge may lie from where it seems to


@inlined
def pixel(grey: Mixed, x: float, y: float) -> float:
    """The level of the picture's pixel nearest to a place."""
    height, width = grey.shape
    row = 0 if y < 0 else height - 1 if y > height - 1 else int(y + 0.5)
    column = 0 if x < 0 else width - 1 if x > width - 1 else int(x + 0.5)
    return float64(grey[uint64(row), uint64(column)])


@part
def stroke_profile(grey: Mixed, x: float, y: float, nx: float, ny: float, reach: float) -> tuple[float, float]:
    """The ink's level against the paper's, and its integral across the stroke."""
    lean = abs(ny) if abs(ny) > abs(nx) else abs(nx)
    right, down = (0.0, 1.0) if abs(ny) > abs(nx) else (1.0, 0.0)
    steps = int(reach / lean) + 1
    paper = (pixel(grey, x - steps * right, y - steps * down) + pixel(grey, x + steps * right, y + steps * down)) / 2
    peak = area = 0.0
    for step in range(1 - steps, steps):
        ink = pixel(grey, x + step * right, y + step * down) - paper
        peak, area = ink if abs(ink) > abs(peak) else peak, area + ink
    return peak, area * lean


@inlined
def side_of(held: Held, point: np.record) -> float:
    """1 if a point's normal points into an outline or to the right of a line, else -1."""
    fit, nx, ny = held.fit, point.nx, point.ny
    inward = ny * fit.cos - nx * fit.sin if held.kind == LINE else (fit.x - point.x) * nx + (fit.y - point.y) * ny
    return math.copysign(1.0, inward)


@inlined
def lopsidedness(edges: Edges, held: Held, stride: int, reach: float) -> Lanes:
    """How far a step's crests lie from where it is half way between its two sides, in its layer's pixels."""
    probes, count = stride // 2 + stride * rows_from(0, WIDTH), len(held.points)
    own = where(probes < count, probes, 0)
    point, leans = points_at(edges.points, entries_at(held.points, own)), filled(0)
    for side in range(-1, 2):
        leans += level_across(edges.smooth, held.layer, point, side * reach) * (-0.5 if side else 1.0)
    live = (probes < count) & (entries_at(held.weights, own) > 0) & (abs(leans) > 0)
    return where(abs(point.gap) > 0, 0, where(live, leans / point.strength, 0))


@inlined
def beyond_chance(sums: float, squares: float, count: float, least: float) -> float:
    """The part of a mean that neither chance, by Student's t at about one in a hundred, nor `least` explains."""
    if count < 3:
        return 0.0
    chance = (2 + 8 / count) * math.sqrt(max(count * squares - sums * sums, 0.0) / (count - 1)) / count
    return math.sqrt(max((sums / count) ** 2 - max(chance, least) ** 2, 0.0))


@part
def read_profile(grey: Mixed, edges: Edges, held: Held) -> Profile:
    layer, mass, sharpness, inked = held.layer, 0.0, 0.0, 0.0
    for pair in range(len(held.points)):
        point, weight = edges.points[uint32(held.points[pair])], held.weights[pair]
        mass, sharpness, inked = mass + weight, sharpness + weight * point.sharpness, inked + weight * (point.gap != 0)
    if not sharpness > 0:
        return Profile(0.0, 0.0, 0.0, 0.0)
    blur, stride = layer.scale * math.sqrt(mass / sharpness), len(held.points) // PROBES + 2
    stroke, reach = 2 * inked > mass if held.kind == LINE else held.gap != 0, CLEAR * blur
    contrast = area = probes = 0.0
    for probe in range(stride // 2, len(held.points), stride):
        point = edges.points[held.points[probe]]
        if held.weights[probe] <= 0 or stroke != (point.gap != 0):
            continue
        (x, y), nx, ny, probes = in_picture(layer, point.x, point.y), float64(point.nx), float64(point.ny), probes + 1
        if stroke:
            peak, ink = stroke_profile(grey, x, y, nx, ny, abs(point.gap) * layer.scale / 2 + reach / 2)
            contrast, area = contrast + peak, area + ink
        else:
            step = pixel(grey, x + reach * nx, y + reach * ny) - pixel(grey, x - reach * nx, y - reach * ny)
            contrast += side_of(held, point) * step
    leans = filled(0) if stroke else lopsidedness(edges, held, stride, reach / layer.scale)
    skew, squares = float64(total(leans)), float64(total(leans * leans))
    bias = SKEW_BIAS * beyond_chance(skew, squares, probes, OWN_SKEW * blur / layer.scale) * layer.scale
    width = abs(area / contrast) if contrast else 0.0
    return Profile(contrast / probes if probes else 0.0, width, blur, BIAS * blur + min(bias, MOST_BIAS * blur))
