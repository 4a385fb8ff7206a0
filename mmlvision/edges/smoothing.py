"""Smooths a layer with a Gaussian, a row at a time."""

import math

import numpy as np

from mmlvision.arrays import Mixed, Singles
from mmlvision.compiling import inlined, part
from mmlvision.lanes import WIDTH, load, store, windows
from mmlvision.picking import prefetch, prefetch_to_write

AHEAD = 2  # rows: memory, or another core, takes about so long to hand one over
KERNEL_REACH = 2.5  # sigmas at which the Gaussian is cut off,
MOST_REACH = 4  # and pixels


@inlined
def reach_of(sigma: float) -> int:
    return min(int(KERNEL_REACH * sigma + 0.5), MOST_REACH)


@part
def tap(sigma: float, offset: int) -> float:
    return math.exp(-((offset / sigma) ** 2) / 2) if abs(offset) <= reach_of(sigma) else 0.0


@part
def fill_taps(sigma: float, gain: float, taps: Singles) -> None:
    """From the middle outward. Applied both ways, they multiply the levels by `gain`."""
    whole = -1.0
    for offset in range(MOST_REACH + 1):
        taps[offset] = tap(sigma, offset)
        whole += 2 * taps[offset]
    for offset in range(MOST_REACH + 1):
        taps[offset] *= math.sqrt(gain) / whole


@inlined
def smooth_row(pixels: Mixed, layer: np.record, y: int, taps: Singles, line: Singles, row: Singles) -> None:
    """Down the columns into `line`, which has WIDTH spare entries at each end, and then along that."""
    width, height, pitch, reach = layer.width, layer.height, layer.source_pitch, reach_of(layer.smoothing)
    weights = taps[0], taps[1], taps[2], taps[3], taps[4]
    for step in range(0, width, WIDTH):
        x = min(step, pitch - WIDTH)
        sums = weights[0] * load(pixels, y * pitch + x)
        for offset in range(1, MOST_REACH + 1):
            if offset <= 2 or offset <= reach:
                above, below = max(y - offset, 0) * pitch, min(y + offset, height - 1) * pitch
                sums += weights[offset] * (load(pixels, above + x) + load(pixels, below + x))
        store(line, WIDTH + x, sums)
        prefetch(pixels, (y + MOST_REACH + AHEAD) * pitch + x)
        prefetch_to_write(row, AHEAD * layer.pitch + x)
    store(line, 0, line[WIDTH])
    store(line, WIDTH + width, line[WIDTH + width - 1])
    before, own = load(line, 0), load(line, WIDTH)
    for x in range(0, width, WIDTH):
        after = load(line, x + 2 * WIDTH)
        left, right = windows(before, own), windows(own, after)
        sums = weights[0] * own + weights[1] * (left[-2] + right[1]) + weights[2] * (left[-3] + right[2])
        if reach > 2:
            sums += weights[3] * (left[-4] + right[3])
        if reach > 3:
            sums += weights[4] * (left[-5] + right[4])
        store(row, x, sums)
        before, own = own, after
