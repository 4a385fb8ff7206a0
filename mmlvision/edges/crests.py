"""Smooths the layers, and marks the pixels where the gradient peaks."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Bytes, Mixed, Records, Singles
from mmlvision.casts import float32, int64
from mmlvision.compiling import inlined, part, step, template
from mmlvision.edges.layout import padded, tiles_of
from mmlvision.edges.light import cell_along, spread_light, steepest_along
from mmlvision.edges.planes import pixels_of
from mmlvision.edges.pyramid import Pyramid
from mmlvision.edges.smoothing import AHEAD, fill_taps, smooth_row
from mmlvision.lanes import WIDTH, Lanes, filled, load, store, total, where
from mmlvision.picking import prefetch_to_write

# A pixel's mark is a byte. Its three low bits give the octant of the gradient. A FREE crest is one that no chain has
# taken yet, and a STRONG one may start a chain.
LEFTWARD, UPWARD, STEEP, FREE, STRONG = (1 << bit for bit in range(5))
OCTANT = LEFTWARD | UPWARD | STEEP
LOW = 2.6  # sigmas of the gradient's noise: a few pixels of pure noise in a hundred are steeper
HIGH = 4.5  # sigmas: one in 25,000 is, so noise seldom starts a chain
MARGIN = 2  # pixels along the border with no marks: a crest needs its neighbours' gradients


class Sheet(NamedTuple):
    """All the layers, one after another."""

    layers: Records
    smooth: Singles  # in shares of the picture's contrast
    light: Singles  # as in `Pyramid`
    marks: Bytes


class Rows(NamedTuple):
    """Room for a few rows, each `length` long."""

    room: Singles  # three of squared gradients and two of octants, used in turn; then the LOWS, TILTS and LINE
    length: int


LOWS, TILTS, LINE = 5, 6, 10


@part
def misalignment(memory: Singles) -> int:
    """The entries before the first line of the cache, on which each load of lanes should begin."""
    return -int64(memory.ctypes.data) // 4 % WIDTH


@part
def fill_lows(layer: np.record, regions: Records, tiles: int, lows: Singles) -> None:
    """Along a row of regions: the least squared difference across a crest."""
    for column in range(layer.columns):
        region = regions[layer.first_tile + tiles * layer.columns + column]
        for x in range(column * layer.width // layer.columns, (column + 1) * layer.width // layer.columns, WIDTH):
            store(lows, x, (2 * LOW * region.hiding) ** 2)
    store(lows, max(layer.width - MARGIN, 0), np.inf)
    store(lows, layer.width, np.inf)
    lows[0] = lows[MARGIN - 1] = np.inf


@inlined
def tilts_of(rows: Rows, cell: int, axis: int) -> int:
    """Where the light's slopes along a row of its cells begin. Two rows are used in turn."""
    return (TILTS + 2 * (cell & 1) + axis) * rows.length


@inlined
def note_gradients(smooth: Singles, layer: np.record, y: int, rows: Rows, place: float) -> None:
    """The squares and the octants of a row's, which has that place among the light's cells, or -1."""
    cell, share = int(place), float32(place - int(place))

    def tilt(axis: int, x: int) -> Lanes:
        upper = load(rows.room, tilts_of(rows, cell, axis) + x)
        return upper + share * (load(rows.room, tilts_of(rows, cell + 1, axis) + x) - upper)

    (room, length), pitch = rows, layer.pitch
    first, squares, octants = layer.first + y * pitch, y % 3 * length + WIDTH, (3 + (y & 1)) * length
    for x in range(0, pitch, WIDTH):
        at = first + x
        gx, gy = load(smooth, at + 1) - load(smooth, at - 1), load(smooth, at + pitch) - load(smooth, at - pitch)
        if place >= 0:
            gx, gy = gx - tilt(0, x), gy - tilt(1, x)
        octant = where(gx < 0, FREE + LEFTWARD, FREE)
        octant = where(gy < 0, octant + UPWARD, octant)
        store(room, squares + x, gx * gx + gy * gy)
        store(room, octants + x, where(abs(gy) > abs(gx), octant + STEEP, octant))


@inlined
def mark_row(marks: Bytes, layer: np.record, y: int, rows: Rows) -> int:
    """Marks the crests of a row whose neighbours' gradients are noted, and returns their number."""
    (room, length), first, counts = rows, layer.first + y * layer.pitch, filled(0)
    above, here, below = (y + 2) % 3 * length + WIDTH, y % 3 * length + WIDTH, (y + 1) % 3 * length + WIDTH
    for x in range(0, layer.pitch, WIDTH):
        own, octant, low = load(room, here + x), load(room, (3 + (y & 1)) * length + x), load(room, LOWS * length + x)
        steep = octant >= FREE + STEEP
        before = where(steep, load(room, above + x), load(room, here + x - 1))
        crest = (own > where(before > low, before, low)) & (
            own >= where(steep, load(room, below + x), load(room, here + x + 1))
        )
        store(marks, first + x, where(crest, where(own > (HIGH / LOW) ** 2 * low, octant + STRONG, octant), 0))
        prefetch_to_write(marks, first + AHEAD * layer.pitch + x)
        counts = where(crest, counts + 1, counts)
    return int(total(counts))


@part
def mark_layer(sheet: Sheet, layer: np.record, pixels: Mixed, regions: Records, span: range, rows: Rows) -> int:
    """Marks some rows, and counts their crests. It smooths a few more, to the same values as their own job does."""
    taps, line = rows.room[-WIDTH:], rows.room[LINE * rows.length :]
    start, tiles, cell, ready, tilted, crests = max(span.start - MARGIN, 0), -1, -1, 0, False, 0
    least = np.inf  # light that the noise hides is not worth taking off
    for tile in tiles_of(layer):
        least = min(least, LOW * regions[tile].hiding)
    for y in range(start, min(span.stop + MARGIN, layer.height)):
        smooth_row(pixels, layer, y, taps, line, sheet.smooth[layer.first + y * layer.pitch :])
        if span.start <= y < span.stop and not MARGIN <= y < layer.height - MARGIN:
            for x in range(0, layer.pitch, WIDTH):
                store(sheet.marks, layer.first + y * layer.pitch + x, 0)
        row = y - MARGIN
        if row >= start:
            if tiles < 0 or row * layer.rows >= (tiles + 1) * layer.height:
                tiles = row * layer.rows // layer.height
                fill_lows(layer, regions, tiles, rows.room[LOWS * rows.length :])
            place = cell_along(row + 1.0, layer.light_rows, layer.height)
            if int(place) != cell:
                cell = int(place)
                tilted = steepest_along(sheet.light, layer, cell) > least
                for ahead in range(max(cell, ready), cell + 2 if tilted else 0):
                    for axis in range(2):
                        spread_light(sheet.light[axis], layer, ahead, rows.room[tilts_of(rows, ahead, axis) :])
                    ready = ahead + 1
            note_gradients(sheet.smooth, layer, row + 1, rows, place if tilted else -1.0)
            crests += mark_row(sheet.marks, layer, row, rows) if row >= start + MARGIN else 0
    return crests


@inlined
def rows_between(layer: np.record, stretch: range) -> range:
    """The rows of a layer that begin in a stretch of the sheet."""
    top, bottom = -((layer.first - stretch.start) // layer.pitch), -((layer.first - stretch.stop) // layer.pitch)
    return range(max(top, 0), min(bottom, layer.height))


@step
def mark_stretch(pyramid: Pyramid, sheet: Sheet, stretch: range) -> int:
    """Smooths a stretch of the sheet, marks the crests that stand out from their region's noise, and counts them."""
    length, crests = sheet.layers[0].pitch + 3 * WIDTH, 0
    memory = np.empty((LINE + 1) * length + 2 * WIDTH, np.float32)
    rows = Rows(memory[misalignment(memory) :][: len(memory) - WIDTH], length)
    for index in range(0, len(rows.room), WIDTH):
        store(rows.room, index, 0)
    for index in range(len(sheet.layers)):
        layer = sheet.layers[index]
        span, valid = rows_between(layer, stretch), pixels_of(pyramid.valid, layer)
        if span.start < span.stop:
            fill_taps(layer.smoothing, 1 / pyramid.contrast, rows.room[-WIDTH:])
            crests += mark_layer(sheet, layer, pixels_of(pyramid.planes, layer), pyramid.regions, span, rows)
        for y in span if len(valid) else range(0):
            for left in range(0, layer.width, WIDTH):
                x, row = min(left, layer.source_pitch - WIDTH), layer.first + y * layer.pitch
                store(sheet.marks, row + x, load(sheet.marks, row + x) * load(valid, y * layer.source_pitch + x))
    return crests


def room_for_sheet(layers: Records) -> tuple[Singles, Bytes]:
    """NumPy asks the system for large pages, as a kernel does not. Small ones cost more to touch than to smooth."""
    _, height, first, pitch = layers.item(-1)[:4]
    size = first + padded(height) * pitch
    return np.empty(size + WIDTH, np.float32), np.empty(size, np.uint8)


@template
def blank_sheet(pyramid: Pyramid, memory: Singles, marks: Bytes) -> Sheet:
    return Sheet(pyramid.layers, memory[misalignment(memory) :][: len(marks)], pyramid.light, marks)
