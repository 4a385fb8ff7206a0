"""The slope of the light, which would hide faint edges and turn their normals.

Each layer has it in *cells*: a running median of the gradient of a coarser layer, its *guide*. A step is narrower than
half the window, and so no part of it.
"""

import math
from typing import Any

import numpy as np

from mmlvision.arrays import TINY, Mixed, Records, Singles
from mmlvision.compiling import inlined, part, step
from mmlvision.crew import Board, spread
from mmlvision.edges.layout import REACH
from mmlvision.edges.planes import Planes
from mmlvision.edges.slopes import between
from mmlvision.jobs import Job, jobs_for, share_of
from mmlvision.lanes import (
    WIDTH,
    Lanes,
    counting,
    filled,
    first_lanes,
    lane,
    lanes_at,
    load,
    most,
    store,
    total,
    where,
    whole,
)

JOB_CELLS = 10_000  # that are worth sharing
STEADY = 1.5  # times the slope next to it in rank, at most: a steeper median is a soft edge's flank


@inlined
def in_order(one: Lanes, other: Lanes) -> tuple[Lanes, Lanes]:
    return where(one < other, one, other), where(one > other, one, other)


@inlined
def steady(a: Lanes, b: Lanes, c: Lanes, d: Lanes, e: Lanes) -> Lanes:
    """The median. It is zero if the values next to it in rank disagree, as in texture or noise."""
    (a, b), (d, e) = in_order(a, b), in_order(d, e)
    c, e = in_order(c, e)
    (c, d), b = in_order(c, d), in_order(b, e)[0]
    a, d = in_order(a, d)
    c, (b, d) = in_order(a, c)[1], in_order(b, d)
    b, c = in_order(b, c)
    return where(b > 0, in_order(c, STEADY * b)[0], where(d < 0, in_order(c, STEADY * d)[1], 0))


@inlined
def filtered(five: tuple, robust: bool) -> Lanes:
    return steady(*five) if robust else (five[1] + 2 * five[2] + five[3]) / 4


@part
def filter_rows(source: Singles, target: Singles, layer: np.record, robust: bool) -> None:
    """The outermost place of a window at the border is filled from within, so that an edge there is outvoted too."""
    size = layer.light_rows * layer.light_pitch
    for first in range(REACH, size, layer.light_pitch):
        last = first + layer.light_columns - 1
        source[first - 2], source[first - 1] = source[first + 2 * REACH], source[first]
        source[last + 2], source[last + 1] = source[last - 2 * REACH], source[last]
    for at in range(REACH, size, WIDTH):
        five = load(source, at - 2), load(source, at - 1), load(source, at), load(source, at + 1), load(source, at + 2)
        store(target, at, filtered(five, robust))


@part
def filter_columns(source: Singles, target: Singles, layer: np.record, robust: bool) -> None:
    last, pitch = layer.light_rows - 1, layer.light_pitch
    for y in range(last + 1):
        top, bottom = max(y - 2, 0) if y else 2 * REACH, min(y + 2, last) if y < last else last - 2 * REACH
        above, below = max(y - 1, 0), min(y + 1, last)
        for x in range(REACH, pitch, WIDTH):
            upper = load(source, top * pitch + x), load(source, above * pitch + x), load(source, y * pitch + x)
            lower = load(source, below * pitch + x), load(source, bottom * pitch + x)
            store(target, y * pitch + x, filtered((*upper, *lower), robust))


@inlined
def slopes_at(pixels: Mixed, guide: np.record, layer: np.record, axis: int, x: int, y: int) -> Lanes:
    """Those of sixteen cells, before any filter. They lie at the corners between the guide's pixels."""
    at = guide.source + y * guide.source_pitch + x
    falling = load(pixels, at + guide.source_pitch + 1) - load(pixels, at)
    rising = load(pixels, at + 1) - load(pixels, at + guide.source_pitch)
    return (falling + (1 - 2 * axis) * rising) * (layer.scale / guide.scale / 2)


@part
def fill_slopes(pixels: Mixed, guide: np.record, layer: np.record, axis: int, slopes: Singles, room: Singles) -> None:
    for y in range(layer.light_rows):
        for x in range(0, layer.light_columns, WIDTH):
            store(slopes, y * layer.light_pitch + REACH + x, slopes_at(pixels, guide, layer, axis, x, y))
    for turn in range(4):  # first along the slope, so that a transposed picture has the same light
        source, target = (room, slopes) if turn % 2 else (slopes, room)
        if turn % 2 == axis:
            filter_rows(source, target, layer, turn < 2)
        else:
            filter_columns(source, target, layer, turn < 2)


@spread
@step
def fill_light(layers: Records, planes: Planes, light: Singles, job: Job) -> None:
    room, (first, stop) = np.zeros(light.shape[1] // 2 + WIDTH, np.float32), share_of(2, job)
    for axis in range(first, stop):
        slopes = light[axis]
        for index in range(1, len(layers)):
            layer = layers[index]
            if layer.guide:
                fill_slopes(planes.coarse, layers[layer.guide], layer, axis, slopes[layer.light :], room)
        for at in range(0, layers[1].light if layers[0].guide else 0, WIDTH):  # the first two have one guide
            store(slopes, at, load(slopes, layers[1].light + at) / 2)


@step
def light_of(board: Board, layers: Records, planes: Planes) -> Singles:
    """(2, cells): its slope along x and along y, in levels per pixel of each cell's layer."""
    last = layers[-1]
    light = np.zeros((2, last.light + (last.light_rows + 1) * last.light_pitch + 2 * WIDTH), np.float32)
    fill_light(board, min(jobs_for(light.size, JOB_CELLS), 2), (layers, planes, light))
    return light


@part
def share_beyond(light: Singles, layers: Records, planes: Planes) -> float:
    """The share of a picture's slopes, rms, that is not the light's."""
    layer, whole, rest = layers[0], filled(0), filled(0)
    for axis in range(2 if layer.guide else 0):
        for y in range(layer.light_rows):
            for x in range(0, layer.light_columns, WIDTH):
                own, live = (
                    slopes_at(planes.coarse, layers[layer.guide], layer, axis, x, y),
                    first_lanes(layer.light_columns - x),
                )
                beyond = own - load(light[axis], y * layer.light_pitch + REACH + x)
                whole, rest = whole + where(live, own * own, 0), rest + where(live, beyond * beyond, 0)
    return min(math.sqrt((total(rest) + TINY) / (total(whole) + TINY)), 1.0)


@inlined
def cell_along(place: Any, cells: int, pixels: int) -> Any:
    """A pixel's place among the cells, or those of sixteen. The first and the last reach the border."""
    cell = (place + 0.5) * ((cells + 1) / pixels) - 1
    return where(cell > 0, where(cell < cells - 1, cell, cells - 1), 0)


@part
def light_at(light: Singles, layer: np.record, x: Lanes, y: Lanes) -> Lanes:
    """Its slope along one axis."""
    x, y = cell_along(x, layer.light_columns, layer.width), cell_along(y, layer.light_rows, layer.height)
    return between(light, layer.light + REACH, layer.light_pitch, x, y)


@part
def steepest_along(light: Singles, layer: np.record, row: int) -> float:
    """In a row of cells and the next."""
    steepest = filled(0)
    for below in range(row, min(row + 2, layer.light_rows)):
        for x in range(0, layer.light_columns, WIDTH):
            at = layer.light + REACH + below * layer.light_pitch + x
            own = where(first_lanes(layer.light_columns - x), abs(load(light[0], at)) + abs(load(light[1], at)), 0)
            steepest = in_order(steepest, own)[1]
    return most(steepest)


@part
def spread_light(light: Singles, layer: np.record, row: int, pixels: Singles) -> None:
    """The same for each pixel along a row of cells."""
    cells = light[layer.light + REACH + row * layer.light_pitch :]
    for x in range(0, layer.pitch, WIDTH):
        places = cell_along(counting(x), layer.light_columns, layer.width)
        first = lane(whole(places), 0)
        own, steps = whole(places) - first, places - math.floor(places)
        left, right = lanes_at(load(cells, first), own), lanes_at(load(cells, first + 1), own)
        store(pixels, x, left + steps * (right - left))
