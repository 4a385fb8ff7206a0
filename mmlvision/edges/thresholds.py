"""How much each layer is smoothed, and how steep a crest must then be to be an edge, region by region."""

import math
from typing import NamedTuple

from mmlvision.arrays import Records
from mmlvision.compiling import part
from mmlvision.edges.layout import area_of, tiles_of
from mmlvision.edges.smoothing import MOST_REACH, tap

COARSE_SMOOTHING = 0.9  # pixels, after the finest layer
ROUNDING = 0.9  # levels: the least noise assumed of whole numbers, so that a step of one in a slope is no edge
LEAST_NOISE = 1e-5  # share of the contrast per pixel, for pictures with no noise at all
MOST_GRAIN = 0.005  # the same: stronger grain is texture, whose edges are real. But it may be as strong as
WHITE_GRAIN = 1.45  # so many times the white noise, which resampling smooths a little, or as
BLOCK_GRAIN = 2.0  # so many levels, which JPEG's blocks reach
LARGE = 1_000_000  # pixels. For speed, a larger layer leaves to the next the edges that stand out from neither
LARGE_GRAIN = 6.0  # so many times its grain, nor
LARGE_NOISE = 0.022  # this share of the contrast per pixel, in the finest layer times the search's strictness


class Levels(NamedTuple):
    """Of the whole picture."""

    contrast: float
    step: float  # between those that it can hold, or 0


@part
def noise_gain(sigma: float) -> float:
    """The noise that a smoothing leaves in the gradient of pixels with unit noise."""
    whole = along = across = 0.0
    for offset in range(-MOST_REACH - 1, MOST_REACH + 2):
        whole, along = whole + tap(sigma, offset), along + tap(sigma, offset) ** 2
        across += (tap(sigma, offset + 1) - tap(sigma, offset - 1)) ** 2 / 4
    return math.sqrt(along * across) / whole**2


@part
def set_thresholds(layers: Records, regions: Records, levels: Levels, smoothing: float, strictness: float) -> None:
    """Turns the pixels' noise into the gradient's, in shares of the contrast per pixel.

    A checkerboard responds as grain does. So grain hides edges only as far
    as it is faint or white noise accounts for it.
    """
    step, gain = levels.step, 0.0
    for index in range(len(layers)):
        layer = layers[index]
        layer.smoothing = COARSE_SMOOTHING if index else smoothing
        gain = gain if index > 1 else noise_gain(layer.smoothing) / levels.contrast
        budget = LARGE_NOISE * (1.0 if index else strictness) if area_of(layer) > LARGE else 0.0
        for tile in tiles_of(layer):
            region = regions[tile]
            white = region.white
            grain = max(max(region.grain, ROUNDING * step) * gain, LEAST_NOISE)
            plausible = max(max(WHITE_GRAIN * white, BLOCK_GRAIN * step) * gain, MOST_GRAIN)
            region.blocks = min(grain, BLOCK_GRAIN * step * gain) - WHITE_GRAIN * white * gain
            region.blocks *= 1 + layer.hue  # JPEG rounds hue about twice as coarsely
            region.white = min(max(white, ROUNDING * step) * gain, grain)
            region.hiding = max(min(grain, plausible), min(LARGE_GRAIN * grain, budget))
            region.tilt, region.grain = region.tilt / levels.contrast, grain
