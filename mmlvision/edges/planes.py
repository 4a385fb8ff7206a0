"""A picture's pixels at every octave, before smoothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Mixed, Records, read_only
from mmlvision.compiling import kernel, part, template
from mmlvision.crew import Board, crew, spread
from mmlvision.edges.layout import Layout
from mmlvision.jobs import Job, jobs_for, share_of
from mmlvision.lanes import WIDTH, filled, load, pair_sums, store

JOB_PIXELS = 40_000  # of a halved layer, which are worth sharing


class Planes(NamedTuple):
    """Flat arrays of the picture's own type. A layer's `source` counts from the start of the one that holds it."""

    full: Mixed  # the picture itself
    coarse: Mixed  # all the other layers


NO_PLANES = Planes(read_only(np.empty(0, np.uint8)), np.empty(0, np.uint8))


@template
def pixels_of(planes: Planes, layer: np.record) -> Mixed:
    return planes.full if layer.scale == 1 else planes.coarse[layer.source :]


def planes_of(layout: Layout, full: Mixed, hues: Sequence[Mixed], threads: int) -> Planes:
    """`hues` are at half the size."""
    if full.shape[1] < WIDTH:
        full = np.pad(full, ((0, 0), (0, WIDTH - full.shape[1])), "edge")
    last = layout.planes[-1]
    planes = Planes(read_only(full.reshape(-1)), np.empty(last.source.stop + WIDTH if last.level else 0, full.dtype))
    for plane, hue in zip(layout.planes[2:], hues, strict=False):
        planes.coarse[plane.source] = hue.ravel()
    halve_planes(crew(threads, full.size), layout.layers, planes, 0.0 if full.dtype == np.float32 else 0.5)
    return planes


@spread
@part
def halve_rows(finer: np.record, layer: np.record, planes: Planes, rounding: float, job: Job) -> None:
    pixels, pitch, coarse = pixels_of(planes, finer), finer.source_pitch, planes.coarse
    downs, asides, (top, bottom) = 1 + finer.height % 2, 1 + finer.width % 2, share_of(layer.height, job)
    for y in range(top, bottom):
        for step in range(0, layer.width, WIDTH):
            x, left, right = min(step, layer.width - WIDTH), filled(0), filled(0)
            for block in range(downs * asides):
                at = (2 * y + (block & (downs - 1))) * pitch + 2 * x + (block >> (downs - 1))
                left += load(pixels, at) + load(pixels, at + pitch)
                right += load(pixels, at + WIDTH) + load(pixels, at + pitch + WIDTH)
            means = pair_sums(left, right) * (1 / (4 * downs * asides)) + rounding
            store(coarse, layer.source + y * layer.width + x, means)


@kernel
def halve_planes(board: Board, layers: Records, planes: Planes, rounding: float) -> None:
    """The means of blocks of two by two pixels. An odd side loses half a pixel at each end, so that mirrors agree."""
    for index in range(len(layers)):
        layer = layers[index]
        count = jobs_for(layer.width * layer.height, JOB_PIXELS) * (layer.finer >= 0)
        halve_rows(board, count, (layers[layer.finer], layer, planes, rounding))
