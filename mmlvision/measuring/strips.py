"""Unrolls the pixels along each guess into a strip: a row for each sector of the outline, a column for each offset."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Mixed, Singles
from mmlvision.casts import float64, uint64
from mmlvision.compiling import inlined, kernel, part

SECTOR = 4.0  # pixels along the outline, read at two stations: each takes in about two pixels
FEWEST_SECTORS = 24  # a short outline has sectors of half that length
MOST_SECTORS = 2048  # a longer outline has longer ones
MOST_DEPTH = 4  # samples across one cell
BITS = 30  # of a place's fraction: whole numbers are stepped and split faster than floats
ONE = 1 << BITS
RIM = 1e-4  # pixels inside the border, which their rounding cannot cross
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


class Strips(NamedTuple):
    levels: Singles  # (sectors, 2 * (reach + MARGIN) + 1); NaN well outside the picture
    stations: Floats  # (sectors, 5): at the middle of each
    starts: Indices  # each guess's first sector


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
def level_at(pixels: Mixed, mix: tuple[float, float, float], row: int, column: int) -> float:
    if pixels.ndim == 2:
        return float64(pixels[row, column])
    return mix[0] * pixels[row, column, 0] + mix[1] * pixels[row, column, 1] + mix[2] * pixels[row, column, 2]


@inlined
def between_pixels(pixels: Mixed, mix: tuple[float, float, float], x: int, y: int) -> float:
    left, top, one = uint64(x >> BITS), uint64(y >> BITS), uint64(1)
    across, down = (x & (ONE - 1)) / ONE, (y & (ONE - 1)) / ONE
    upper, lower = level_at(pixels, mix, top, left), level_at(pixels, mix, top + one, left)
    upper += across * (level_at(pixels, mix, top, left + one) - upper)
    lower += across * (level_at(pixels, mix, top + one, left + one) - lower)
    return upper + down * (lower - upper)


@inlined
def is_inside(pixels: Mixed, x: float, y: float) -> bool:
    return RIM < x < pixels.shape[1] - 1 - RIM and RIM < y < pixels.shape[0] - 1 - RIM


@part
def add_station(pixels: Mixed, mix: tuple[float, float, float], at: Station, step: int, sums: Floats) -> None:
    """Adds the levels along a station's normal to the cells."""
    depth, dx, dy = min(step, MOST_DEPTH), step * at.nx, step * at.ny
    for sample in range(depth):
        first = (sample + 0.5) / depth - 0.5 - len(sums) // 2
        x, y = at.x + first * dx, at.y + first * dy
        low, high = 0, len(sums)
        while low < high and not is_inside(pixels, x + low * dx, y + low * dy):
            low += 1
        while low < high and not is_inside(pixels, x + (high - 1) * dx, y + (high - 1) * dy):
            high -= 1
        u, v, du, dv = int((x + low * dx) * ONE), int((y + low * dy) * ONE), int(dx * ONE), int(dy * ONE)
        for cell in range(uint64(low), uint64(high)):
            sums[cell] += between_pixels(pixels, mix, u, v)
            u, v = u + du, v + dv
        if step > 1 and 0 < high - low < len(sums):
            before = between_pixels(pixels, mix, u - (high - low) * du, v - (high - low) * dv)
            after = between_pixels(pixels, mix, u - du, v - dv)
        else:
            before = after = np.nan
        for cell in range(low):
            sums[cell] += before if cell >= low - BEYOND else np.nan
        for cell in range(high, len(sums)):
            sums[cell] += after if cell < high + BEYOND else np.nan


@kernel
def unroll(pixels: Mixed, mix: tuple[float, float, float], guesses: Guesses) -> Strips:
    """`mix` makes one level of a colour's three."""
    starts, cells = np.empty(len(guesses.rows) + 1, np.int64), 2 * (guesses.reach + MARGIN) + 1
    starts[0] = 0
    for index in range(len(guesses.rows)):
        starts[index + 1] = starts[index] + sectors_of(guesses.rows[index], guesses.harmonics)
    strips = Strips(np.empty((starts[-1], cells), np.float32), np.empty((starts[-1], 5), np.float64), starts)
    sums = np.empty(cells, np.float64)
    for index in range(len(guesses.rows)):
        row, count = guesses.rows[index], starts[index + 1] - starts[index]
        turned, tick, phase = phase_of(row[4]), phase_of(math.pi / max(2 * count, 1)), complex(1.0)
        ground, share = np.nan, 1 / (2 * min(guesses.step, MOST_DEPTH))
        for sector in range(count):
            for cell in range(cells):
                sums[cell] = 0.0
            for quarter in range(1, 4):  # two stations, and the middle that stands for both
                phase, along = phase * tick, (sector + quarter / 4) / count
                at = on_ellipse(row, turned, phase) if guesses.harmonics else on_segment(row, along)
                if quarter % 2:
                    add_station(pixels, mix, at, guesses.step, sums)
                else:
                    for column in range(5):
                        strips.stations[starts[index] + sector, column] = at[column]
            phase *= tick
            for cell in range(cells):  # counted from one of them, levels keep their digits
                ground = ground if abs(ground) < np.inf else sums[cell]
                strips.levels[starts[index] + sector, cell] = (sums[cell] - ground) * share
    return strips
