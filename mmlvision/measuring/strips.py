"""Unrolls the pixels along each guess into a strip: a row for each sector of the outline, a column for each offset."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Mixed, Singles
from mmlvision.casts import float64
from mmlvision.compiling import inlined, part, step
from mmlvision.lanes import WIDTH, Lanes, counting, filled, pair_sums, store, where
from mmlvision.picking import pick_pairs

SECTOR = 4.0  # pixels along the outline, read at two stations: each takes in about two pixels
FEWEST_SECTORS = 24  # a short outline has sectors of half that length
MOST_SECTORS = 2048  # a longer outline has longer ones
MOST_DEPTH = 4  # samples across one cell
RIM = 1e-4  # pixels inside the border, so that a place has pixels on all sides
ROUNDING = 2e-7  # and this share of the way there, which single precision may add
BEYOND = 2  # large cells past the border that keep its level, so that a faint edge near it is not lost
MARGIN = 6  # cells on either side of those that are searched: the filter's, and a stroke's other side


class Guesses(NamedTuple):
    """Outlines, and how to look at them."""

    rows: Floats  # (x1, y1, x2, y2, 0) of segments, or (x, y, a, b, angle)
    harmonics: int  # of the offsets by which a shape may differ from its guess: 0 for lines, 1 for circles, 2 else
    step: int  # pixels across a cell
    reach: int  # cells


class Station(NamedTuple):
    x: float
    y: float
    nx: float  # the unit normal: inward, or to the right of a segment
    ny: float
    bend: float  # the curvature


class Colours(NamedTuple):
    mix: tuple[float, float, float]  # makes one level of a colour's three
    ground: float  # a level of the picture: counted from it, the others keep their digits


class Strips(NamedTuple):
    levels: Singles  # a row of `cells_of` for each sector, and some spare entries; NaN well outside the picture
    stations: Floats  # (sectors, 5): at the middle of each
    starts: Indices  # each guess's first sector


@inlined
def cells_of(guesses: Guesses) -> int:
    return 2 * (guesses.reach + MARGIN) + 1


@inlined
def on_ellipse(row: Floats, turned: complex, phase: complex) -> Station:
    a, b = row[2], row[3]
    slow = 1 / math.sqrt((b * phase.real) ** 2 + (a * phase.imag) ** 2)
    place = turned * complex(a * phase.real, b * phase.imag)
    normal = turned * complex(-b * phase.real * slow, -a * phase.imag * slow)
    return Station(row[0] + place.real, row[1] + place.imag, normal.real, normal.imag, a * b * slow**3)


@inlined
def on_segment(row: Floats, share: float) -> Station:
    dx, dy = row[2] - row[0], row[3] - row[1]
    length = math.sqrt(dx * dx + dy * dy)
    return Station(row[0] + share * dx, row[1] + share * dy, -dy / length, dx / length, 0.0)


@inlined
def phase_of(angle: float) -> complex:
    return complex(math.cos(angle), math.sin(angle))


@part
def sectors_of(row: Floats, harmonics: int) -> int:
    length = math.tau * max(row[2], row[3]) if harmonics else math.hypot(row[2] - row[0], row[3] - row[1])
    return int(min(max(length / SECTOR, min(2 * length / SECTOR, FEWEST_SECTORS)), MOST_SECTORS) + 0.5)


@inlined
def between_pixels(plane: Mixed, origin: tuple[int, int, float], x: Lanes, y: Lanes) -> Lanes:
    (row, column, ground), left, top = origin, math.floor(x), math.floor(y)

    def along(down: int) -> Lanes:
        level, beside = pick_pairs(plane, (row + down, column, ground), top, left)
        return level + (x - left) * (beside - level)

    upper = along(0)
    return upper + (y - top) * (along(1) - upper)


@inlined
def clamped(places: Lanes, first: int, size: int) -> Lanes:
    """Places that count from one of so many pixels, kept among them."""
    last = (size - 1 - first) * (1 - ROUNDING) - RIM
    return where(places > -first, where(places < last, places, last), -first)


@inlined
def nearest(place: float, size: int) -> int:
    return int(min(place, size - 1.0)) if place > 0 else 0


@inlined
def read_cells(pixels: Mixed, colours: Colours, stations: tuple[Station, Station], cell: float, step: int) -> Lanes:
    """The levels of half a lane's worth of cells from one on, along the normals of two stations in turn."""
    (one, other), height, width, halves = stations, pixels.shape[0], pixels.shape[1], counting(0) / 2
    row, column, second = nearest(one.y, height), nearest(one.x, width), halves > math.floor(halves)
    depth, sums = min(step, MOST_DEPTH), filled(0)
    for sample in range(depth):
        offsets = (math.floor(halves) + (cell + (sample + 0.5) / depth - 0.5)) * step
        x = where(second, other.x - column, one.x - column) + offsets * where(second, other.nx, one.nx)
        y = where(second, other.y - row, one.y - row) + offsets * where(second, other.ny, one.ny)
        u, v, levels = clamped(x, column, width), clamped(y, row, height), filled(0)
        if pixels.ndim == 2:
            levels = between_pixels(pixels, (row, column, colours.ground), u, v)
        else:
            for channel in range(3):
                origin = row, column, colours.ground
                levels += colours.mix[channel] * between_pixels(pixels[:, :, channel], origin, u, v)
        sums += where(abs(x - u) + abs(y - v) > BEYOND * step * (step > 1), np.nan, levels)
    return sums / depth


@part
def level_near(pixels: Mixed, at: Station) -> float:
    pixel = pixels[nearest(at.y, pixels.shape[0]), nearest(at.x, pixels.shape[1])]
    if pixels.ndim == 2:
        return float64(pixel)
    return float64(pixel[0])


@step
def unroll(pixels: Mixed, mix: tuple[float, float, float], guesses: Guesses) -> Strips:
    """`mix` makes one level of a colour's three."""
    starts, cells = np.empty(len(guesses.rows) + 1, np.int64), cells_of(guesses)
    starts[0], readable = 0, min(pixels.shape[0], pixels.shape[1]) > 1
    for index in range(len(guesses.rows)):
        starts[index + 1] = starts[index] + readable * sectors_of(guesses.rows[index], guesses.harmonics)
    levels, stations = np.empty(starts[-1] * cells + 2 * WIDTH, np.float32), np.empty((starts[-1], 5), np.float64)
    for index in range(len(guesses.rows)):
        row, count, ground = guesses.rows[index], starts[index + 1] - starts[index], np.nan
        turned, tick = phase_of(row[4]), phase_of(math.pi / max(2 * count, 1))
        phase = tick * tick
        for sector in range(starts[index], starts[index + 1]):
            along = (sector - starts[index] + 0.5) / count
            if guesses.harmonics:
                middle = on_ellipse(row, turned, phase)
                both = on_ellipse(row, turned, phase * tick.conjugate()), on_ellipse(row, turned, phase * tick)
            else:
                middle = on_segment(row, along)
                both = on_segment(row, along - 1 / 4 / count), on_segment(row, along + 1 / 4 / count)
            phase, ground = (
                phase * (tick * tick * (tick * tick)),
                ground if abs(ground) < np.inf else level_near(pixels, middle),
            )
            for column in range(5):
                stations[sector, column] = middle[column]
            for cell in range(0, cells, WIDTH // 2):
                seen = read_cells(pixels, Colours(mix, ground), both, cell - cells // 2, guesses.step)
                store(levels, sector * cells + cell, pair_sums(seen, seen) / 2)
    return Strips(levels, stations, starts)
