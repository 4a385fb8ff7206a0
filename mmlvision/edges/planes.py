"""A picture's pixels at every octave, before smoothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Mixed, Records, read_only
from mmlvision.compiling import part, template
from mmlvision.crew import Board, spread
from mmlvision.edges.layout import Layout, area_of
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


def blank_planes(layout: Layout, full: Mixed, hues: Sequence[Mixed]) -> Planes:
    """With room for the layers that `halve_planes` fills in. `hues` are at half the size."""
    if full.shape[1] < WIDTH:
        full = np.pad(full, ((0, 0), (0, WIDTH - full.shape[1])), "edge")
    planes = Planes(read_only(full.reshape(-1)), np.empty(layout.sources + WIDTH, full.dtype))
    for channel, hue in enumerate(hues if layout.sources else (), 1):
        planes.coarse[channel * hue.size :][: hue.size] = hue.ravel()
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


@part
def halve_planes(board: Board, layers: Records, planes: Planes) -> None:
    """The means of blocks of two by two pixels. An odd side loses half a pixel at each end, so that mirrors agree."""
    rounding = 0.5 - planes.full.dtype.type(0.5)  # whole numbers are cut off as they are stored
    for index in range(len(layers)):
        layer = layers[index]
        count = jobs_for(area_of(layer), JOB_PIXELS) * (layer.finer >= 0)
        halve_rows(board, count, (layers[layer.finer], layer, planes, rounding))
