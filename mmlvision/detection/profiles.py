"""Reads a shape's blur, contrast and stroke width off the points that it holds."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Mixed
from mmlvision.casts import float64
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposals import LINE
from mmlvision.edges.find import Edges
from mmlvision.edges.layout import in_picture
from mmlvision.edges.slopes import level, level_across
from mmlvision.edges.subpixel import Points, points_at
from mmlvision.edges.tolerances import CLEAR
from mmlvision.lanes import WIDTH, Lanes, clipped, count_of, filled, load, most, rows_from, swapped, total, where, whole
from mmlvision.picking import entries_at, load_rest, prefetch
from mmlvision.results.curved import MOST_BIAS
from mmlvision.sets.algebraic import Oval

PROBES = WIDTH // 2  # points of a shape at which the picture is read,
WAYS = np.resize(np.array([1, -1], np.float32), WIDTH)  # each in two lanes: one for each side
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
def side_of(held: Held, point: Points) -> Lanes:
    """1 where a point's normal points into an outline or to the right of a line, else -1."""
    fit, nx, ny = held.fit, point.nx, point.ny
    inward = ny * fit.cos - nx * fit.sin if held.kind == LINE else (fit.x - point.x) * nx + (fit.y - point.y) * ny
    return where(inward < 0, -1, 1)


@inlined
def pixels_near(grey: Mixed, x: Lanes, y: Lanes) -> Lanes:
    """The levels of the picture's nearest pixels."""
    height, width = grey.shape
    return filled(0) + entries_at(
        grey, whole(clipped(y, 0, height - 1) + 0.5) * width + whole(clipped(x, 0, width - 1) + 0.5)
    )


@inlined
def beyond_chance(sums: float, squares: float, count: float, least: float) -> float:
    """The part of a mean that neither chance, by Student's t at about one in a hundred, nor `least` explains."""
    if count < 3:
        return 0.0
    chance = (2 + 8 / count) * math.sqrt(max(count * squares - sums * sums, 0.0) / (count - 1)) / count
    return math.sqrt(max((sums / count) ** 2 - max(chance, least) ** 2, 0.0))


@inlined
def step_profile(grey: Mixed, edges: Edges, held: Held, point: Points, live: Lanes, blur: float) -> Profile:
    """The bias follows from how far the crests lie from where the step is half way between its two sides."""
    layer, probes, ways = held.layer, count_of(live) / 2, load(WAYS, 0)
    (x, y), reach = in_picture(layer, point.x, point.y), CLEAR * blur * ways
    levels = pixels_near(grey, x + reach * point.nx, y + reach * point.ny)
    middle = level(edges.smooth, layer, point.x, point.y)  # read as the sides are, so that the errors cancel
    halves = (middle - level_across(edges.smooth, layer, point, reach * (1 / layer.scale))) / (2 * point.strength)
    leans = (halves + swapped(halves)) * layer.scale
    leans = where(live & (ways * abs(leans) > 0), leans, 0)
    skew = beyond_chance(float64(total(leans)), float64(total(leans * leans)), probes, OWN_SKEW * blur)
    contrast = total(where(live, side_of(held, point) * ways * levels, 0)) / max(probes, 1.0)
    return Profile(contrast, 0.0, blur, BIAS * blur + min(SKEW_BIAS * skew, MOST_BIAS * blur))


@inlined
def stroke_profile(grey: Mixed, held: Held, point: Points, live: Lanes, blur: float) -> Profile:
    """The ink's level against the paper's, and its integral across the stroke. Each lane reads one half."""
    (x, y), steep, ways = in_picture(held.layer, point.x, point.y), abs(point.ny) > abs(point.nx), load(WAYS, 0)
    right, down, lean = where(steep, 0, ways), where(steep, ways, 0), abs(where(steep, point.ny, point.nx))
    steps = where(live, math.floor((abs(point.gap) * held.layer.scale + CLEAR * blur) / (2 * lean)) + 1, 0)
    paper = pixels_near(grey, x + steps * right, y + steps * down)
    paper, peaks, areas = (paper + swapped(paper)) / 2, filled(0), filled(0)
    for step in range(int(most(steps))):
        ink = where(step < steps, pixels_near(grey, x + step * right, y + step * down) - paper, 0)
        peaks, areas = where(abs(ink) > abs(peaks), ink, peaks), areas + ink * (1.0 if step else 0.5)
    peaks = float64(total(where(abs(swapped(peaks)) > abs(peaks), swapped(peaks), peaks)))
    width = abs(2 * total(areas * lean) / peaks) if peaks else 0.0
    return Profile(peaks / max(count_of(live), 1), width, blur, BIAS * blur)


@inlined
def call_for_pixels(grey: Mixed, edges: Edges, shape: np.record) -> None:
    """A small outline takes less time to read than its pixels take to come from memory."""
    layer, reach = edges.layers[shape.layer], shape.a + CLEAR * shape.blur + 1
    if shape.kind != LINE and reach < WIDTH and layer.scale == 1:
        for row in range(int(shape.y - reach), int(shape.y + reach) + 1):
            for column in range(int(shape.x - reach), int(shape.x + reach) + WIDTH, WIDTH):
                prefetch(edges.smooth, row * layer.pitch + column)
            prefetch(grey, row * grey.shape[1] + int(shape.x))


@part
def read_profile(grey: Mixed, edges: Edges, held: Held) -> Profile:
    masses = sharpnesses = inks = filled(0)
    for first in range(0, len(held.points), WIDTH):
        point, weight = points_at(edges.points, load_rest(held.points, first)), load_rest(held.weights, first)
        masses, sharpnesses = masses + weight, sharpnesses + weight * point.sharpness
        inks += weight * (abs(point.gap) > 0)
    mass, sharpness, stride = float64(total(masses)), float64(total(sharpnesses)), len(held.points) // PROBES + 2
    if not sharpness > 0:
        return Profile(0.0, 0.0, 0.0, 0.0)
    probes, blur = stride // 2 + stride * (rows_from(0, WIDTH) >> 1), held.layer.scale * math.sqrt(mass / sharpness)
    own = where(probes < len(held.points), probes, 0)
    point = points_at(edges.points, entries_at(held.points, own))
    live, inked = (probes < len(held.points)) & (entries_at(held.weights, own) > 0), abs(point.gap) > 0
    if 2 * total(inks) > mass if held.kind == LINE else held.gap != 0:
        return stroke_profile(grey, held, point, live & inked, blur)
    return step_profile(grey, edges, held, point, live & ~inked, blur)
