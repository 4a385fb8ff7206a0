"""A photograph that is enlarged by repeating its pixels shows only their stairs in its finest octaves."""

import numpy as np

from mmlvision.arrays import Mixed
from mmlvision.compiling import part, step

FEW_LEVELS = 16  # a picture of fewer is drawn: its blocks, and its steps of one level, are real edges
LEAST_CELLS = 64  # along each side: fewer are a chart's, whose sides are real


@part
def period_along(pixels: Mixed, rows: range, row: range, levels: Mixed) -> int:
    """The narrowest of the cells along a few rows, or 1. Both ranges are offsets, and `levels` is room."""
    narrowest, cells, known, last = len(row), -1, 0, -len(row)
    for place in range(1, len(row)):
        changes = False
        for first in rows:
            level = pixels[first + place * row.step]
            if level != pixels[first + (place - 1) * row.step]:
                changes, levels[known], seen = True, level, 0
                while seen < known and levels[seen] != level:
                    seen += 1
                known += seen == known < FEW_LEVELS
        if changes:
            narrowest, cells, last = min(narrowest, place - last), cells + 1, place
        if narrowest == 1:
            break
    return narrowest if cells >= LEAST_CELLS and known == FEW_LEVELS else 1


@step
def repeats_of(pixels: Mixed, layer: np.record) -> int:
    """How many times each of its pixels is repeated each way, at least."""
    width, pitch, levels = layer.width, layer.source_pitch, np.empty(FEW_LEVELS + 1, pixels.dtype)
    rows = range(0, layer.height * pitch, (layer.height // FEW_LEVELS + 1) * pitch)
    columns, column = range(0, width, width // FEW_LEVELS + 1), range(0, layer.height * pitch, pitch)
    return min(period_along(pixels, rows, range(width), levels), period_along(pixels, columns, column, levels))
