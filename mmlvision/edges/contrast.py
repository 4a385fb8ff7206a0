"""The range of a picture's levels. Its thresholds are shares of that."""

import numpy as np

from mmlvision.arrays import Floats, Mixed, Records, Singles
from mmlvision.casts import float32
from mmlvision.compiling import part, step
from mmlvision.edges.planes import Planes, pixels_of
from mmlvision.lanes import WIDTH, count_of, filled, least, load, most, where

NOISE_SPREAD = 5.0  # sigmas of the pixels' noise that it adds to the range of the halved copy
BULK, NEARLY_ALL = 10, 100  # one level in so many, at each end, is left out of these two ranges
BULK_RANGE = 1.2  # times the range of the bulk, which is about that of nearly all of a photograph
MINORITY = 3.0  # things that cover little of the picture count for one part in so many of their range,
GLINT = 10.0  # and for at most so many times the range of nearly all of it


@part
def bounds_of(values: Mixed) -> tuple[float, float]:
    """The least and the greatest of WIDTH values or more, without NaN."""
    low, high = filled(np.inf), filled(-np.inf)
    for first in range(0, len(values), WIDTH):
        own = load(values, min(first, len(values) - WIDTH))
        low, high = where(own < low, own, low), where(own > high, own, high)
    return least(low), most(high)


@part
def ranked(values: Singles, rank: int) -> float:
    """The value that so many come before, without NaN. They fill whole lanes. Halving their range beats sorting."""
    low, high = bounds_of(values)
    while low < high:
        half, count, below, above = float32(low / 2 + high / 2), 0, filled(low), filled(high)
        middle = filled(half if low <= half < high else low)
        for first in range(0, len(values), WIDTH):
            own = load(values, first)
            below = where((middle >= own) & (own > below), own, below)
            above, count = where((own > middle) & (own < above), own, above), count + count_of(middle >= own)
        low, high = (low, most(below)) if count > rank else (least(above), high)
    return low


@step
def channel_ranges(layers: Records, planes: Planes, white: float) -> Floats:
    """First that of brightness, and in the row of each layer of hue, that hue's.

    Averaging keeps the noise out, but it thins out fine strokes too.
    """
    ranges = np.empty(len(layers), np.float64)
    for index in range(len(layers)):
        layer = layers[index]
        if layer.scale == 2 or (layer.scale == 4 and not layer.hue) or len(layers) == 1:
            low, high = bounds_of(pixels_of(planes, layer)[: layer.source_pitch * layer.height])
            ranges[index] = high - low
            if not layer.hue:
                ranges[0] = max(high - low, ranges[0] - NOISE_SPREAD * white) if layer.scale == 4 else high - low
        elif index:
            ranges[index] = ranges[layer.finer]
    return ranges


@part
def usual_contrast(levels: Singles, whole: float) -> float:
    """The range of the bulk of the picture, which a lamp leaves alone. Small things count for a part of theirs."""
    count = 0
    for first in range(0, len(levels), WIDTH):
        count += count_of(load(levels, first) < np.inf)
    if not count:
        return whole
    bulk = ranked(levels, count - 1 - count // BULK) - ranked(levels, count // BULK)
    nearly = ranked(levels, count - 1 - count // NEARLY_ALL) - ranked(levels, count // NEARLY_ALL)
    return max(min(BULK_RANGE * bulk, nearly), nearly / MINORITY, min(whole / MINORITY, GLINT * nearly)) or whole
