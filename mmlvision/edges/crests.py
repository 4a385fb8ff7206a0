"""Smooths the layers, and marks the pixels where the gradient peaks."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Bytes, Indices, Mixed, Records, Singles
from mmlvision.casts import int64
from mmlvision.compiling import inlined, kernel, lean, part, step
from mmlvision.crew import Board, spread
from mmlvision.edges.layout import padded
from mmlvision.edges.planes import pixels_of
from mmlvision.edges.pyramid import Pyramid
from mmlvision.edges.smoothing import fill_taps, smooth_row
from mmlvision.jobs import Job, jobs_for, share_of
from mmlvision.lanes import WIDTH, filled, load, store, total, where

# A pixel's mark is a byte. Its three low bits give the octant of the gradient. A FREE crest is one that no chain has
# taken yet, and a STRONG one may start a chain.
LEFTWARD, UPWARD, STEEP, FREE, STRONG = (1 << bit for bit in range(5))
OCTANT = LEFTWARD | UPWARD | STEEP
LOW = 2.6  # sigmas of the gradient's noise: a few pixels of pure noise in a hundred are steeper
HIGH = 4.5  # sigmas: one in 25,000 is, so noise seldom starts a chain
MARGIN = 2  # pixels along the border with no marks: a crest needs its neighbours' gradients
BLOCK = 4096  # pixels of the sheet whose crests are counted together; threads part it between such blocks
JOB_PIXELS = 20_000  # whose smoothing is worth sharing


class Sheet(NamedTuple):
    """All the layers, one after another."""

    layers: Records
    smooth: Singles  # in shares of the picture's contrast
    marks: Bytes
    crests: Indices  # their number in the rows that begin in each block


class Rows(NamedTuple):
    """Room for a few rows, each `length` long."""

    room: Singles  # three of squared gradients and two of octants, used in turn; then the LOWS, TILTS and LINE
    length: int


LOWS, TILTS, LINE = 5, 6, 8


@lean
def misalignment(memory: Singles) -> int:
    """The entries before the first line of the cache, on which each load of lanes should begin."""
    return -int64(memory.ctypes.data) // 4 % WIDTH


@part
def fill_lows(layer: np.record, regions: Records, tiles: int, rows: Rows) -> bool:
    """Along a row of regions: the least squared difference across a crest, and the differences that the light makes.

    Returns whether it makes any.
    """
    lows, tilts, tilted = rows.room[LOWS * rows.length :], rows.room[TILTS * rows.length :], False
    for column in range(layer.columns):
        region = regions[layer.first_tile + tiles * layer.columns + column]
        tilted |= region.tilt_x != 0 or region.tilt_y != 0
        for x in range(column * layer.width // layer.columns, (column + 1) * layer.width // layer.columns, WIDTH):
            store(lows, x, (2 * LOW * region.hiding) ** 2)
            store(tilts, x, 2 * region.tilt_x)
            store(tilts, rows.length + x, 2 * region.tilt_y)
    store(lows, max(layer.width - MARGIN, 0), np.inf)
    store(lows, layer.width, np.inf)
    lows[0] = lows[MARGIN - 1] = np.inf
    return tilted


@inlined
def note_gradients(smooth: Singles, layer: np.record, y: int, rows: Rows, tilted: bool) -> None:
    """The squares and the octants of a row's."""
    (room, length), pitch = rows, layer.pitch
    first, squares, octants = layer.first + y * pitch, y % 3 * length + WIDTH, (3 + (y & 1)) * length
    for x in range(0, pitch, WIDTH):
        at = first + x
        gx, gy = load(smooth, at + 1) - load(smooth, at - 1), load(smooth, at + pitch) - load(smooth, at - pitch)
        if tilted:
            gx, gy = gx - load(room, TILTS * length + x), gy - load(room, (TILTS + 1) * length + x)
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
        counts = where(crest, counts + 1, counts)
    return int(total(counts))


@part
def mark_layer(sheet: Sheet, layer: np.record, pixels: Mixed, regions: Records, span: range, rows: Rows) -> None:
    """Some of a layer's rows. It smooths a few more, to the same values as the thread whose own they are."""
    taps, line = rows.room[-WIDTH:], rows.room[LINE * rows.length :]
    start, tiles, tilted = max(span.start - MARGIN, 0), -1, False
    for y in range(start, min(span.stop + MARGIN, layer.height)):
        smooth_row(pixels, layer, y, taps, line, sheet.smooth[layer.first + y * layer.pitch :])
        if span.start <= y < span.stop and not MARGIN <= y < layer.height - MARGIN:
            for x in range(0, layer.pitch, WIDTH):
                store(sheet.marks, layer.first + y * layer.pitch + x, 0)
        row = y - MARGIN
        if row >= start:
            if tiles < 0 or row * layer.rows >= (tiles + 1) * layer.height:
                tiles = row * layer.rows // layer.height
                tilted = fill_lows(layer, regions, tiles, rows)
            note_gradients(sheet.smooth, layer, row + 1, rows, tilted)
            crests = mark_row(sheet.marks, layer, row, rows) if row >= start + MARGIN else 0
            if crests:
                sheet.crests[(layer.first + row * layer.pitch) // BLOCK] += crests


@inlined
def rows_between(layer: np.record, first: int, stop: int) -> range:
    """The rows of a layer that begin in a stretch of the sheet."""
    top, bottom = -((layer.first - first) // layer.pitch), -((layer.first - stop) // layer.pitch)
    return range(max(top, 0), min(bottom, layer.height))


@spread
@step
def mark_stretch(pyramid: Pyramid, sheet: Sheet, job: Job) -> None:
    origin = sheet.layers[0].first // BLOCK
    first, stop = share_of(len(sheet.crests) - origin, job)
    first, stop = (origin + first) * BLOCK, (origin + stop) * BLOCK
    length = sheet.layers[0].pitch + 3 * WIDTH
    memory = np.empty((LINE + 1) * length + 2 * WIDTH, np.float32)
    rows = Rows(memory[misalignment(memory) :][: len(memory) - WIDTH], length)
    for index in range(0, len(rows.room), WIDTH):
        store(rows.room, index, 0)
    for index in range(len(sheet.layers)):
        layer = sheet.layers[index]
        span, valid = rows_between(layer, first, stop), pixels_of(pyramid.valid, layer)
        if span.start < span.stop:
            fill_taps(layer.smoothing, 1 / pyramid.contrast, rows.room[-WIDTH:])
            mark_layer(sheet, layer, pixels_of(pyramid.planes, layer), pyramid.regions, span, rows)
        for y in span if len(valid) else range(0):
            for left in range(0, layer.width, WIDTH):
                x, row = min(left, layer.source_pitch - WIDTH), layer.first + y * layer.pitch
                store(sheet.marks, row + x, load(sheet.marks, row + x) * load(valid, y * layer.source_pitch + x))


@kernel
def mark_crests(board: Board, pyramid: Pyramid, sheet: Sheet) -> None:
    """Smooths the layers, and marks the crests that stand out from their region's noise."""
    count = jobs_for(len(sheet.smooth) - sheet.layers[0].first, JOB_PIXELS)
    mark_stretch(board, count, (pyramid, sheet))


def blank_sheet(layers: Records) -> Sheet:
    """NumPy asks the system for large pages, as a kernel does not. Small ones cost more to touch than to smooth."""
    _, height, first, pitch = layers.item(-1)[:4]
    size = first + padded(height) * pitch
    memory = np.empty(size + WIDTH, np.float32)
    return Sheet(
        layers, memory[misalignment(memory) :][:size], np.empty(size, np.uint8), np.zeros(size // BLOCK + 1, np.int64)
    )
