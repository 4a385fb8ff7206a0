"""How steep a crest must be to be an edge, region by region."""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from mmlvision.arrays import Floats, Mixed, Records
from mmlvision.compiling import kernel
from mmlvision.edges.pyramid import LARGE, Pyramid

ROUNDING = 0.9  # levels: the least noise assumed of whole numbers, so that a step of one in a slope is no edge
LEAST_NOISE = 0.0002  # share of the contrast per pixel, for pictures with no noise at all
MOST_GRAIN = 0.005  # the same: stronger grain is texture, whose edges are real. But it may be as strong as
WHITE_GRAIN = 1.45  # so many times the white noise, which resampling smooths a little, or as
BLOCK_GRAIN = 2.0  # so many levels, which JPEG's blocks reach
CARRIED = 2.0  # times what is left of the finest plane's white noise, that a coarser plane may have
DOUBT_GRAIN = 4.0  # times the white noise: more grain does not make an edge's width or place less sure
# A large plane leaves its fainter edges to the next, for speed. They must stand out from the lesser of
LARGE_GRAIN = 8.0  # so many times its grain, and
LARGE_NOISE = 0.02  # this share of the contrast per pixel, times the search's `strictness`
KERNEL_REACH = 2.5  # sigmas at which the smoothing is cut off


class Noise(NamedTuple):
    """The sigma of the smoothed gradient in each region of the sheet, in shares of the contrast per pixel."""

    white: Floats  # from white noise and rounding, which is what makes an edge jitter
    grain: Floats  # from those and from texture, as far as that can pass for noise
    hiding: Floats  # what an edge must stand out from


@functools.lru_cache(maxsize=256)
def gaussian(sigma: float) -> tuple[Mixed, float]:
    """The smoothing kernel, and the noise that it leaves in the gradient of pixels with unit noise."""
    taps = cv2.getGaussianKernel(2 * round(KERNEL_REACH * sigma) + 1, sigma, cv2.CV_32F).ravel()
    return taps, float(np.linalg.norm(taps) * np.linalg.norm(np.convolve(taps, [0.5, 0, -0.5])))


def gradient_noise(pyramid: Pyramid, layers: Records, strictness: float) -> Noise:
    whites = np.concatenate([plane.survey.white for plane in pyramid.planes], axis=None)
    grains = np.concatenate([plane.survey.grain for plane in pyramid.planes], axis=None)
    gains = np.array([gaussian(plane.smoothing)[1] / pyramid.contrast for plane in pyramid.planes])
    noise = Noise(whites, grains, np.empty(len(whites)))
    scale_noise(noise, layers, gains, pyramid.step, pyramid.white, strictness)
    return noise


@kernel
def scale_noise(
    noise: Noise, layers: Records, gains: Floats, step: float, finest_white: float, strictness: float
) -> None:
    """Turns the pixels' noise into the gradient's.

    A checkerboard responds as grain does, and at a coarse scale as white noise does. So grain hides edges only as far
    as it is faint or white noise accounts for it, and white noise falls with the scale as it must.
    """
    for index in range(len(layers)):
        layer, gain = layers[index], gains[index]
        budget = LARGE_NOISE * strictness if layer.width * layer.height > LARGE else 0.0
        for tile in range(layer.first_tile, layer.first_tile + layer.rows * layer.columns):
            white = min(noise.white[tile], CARRIED * finest_white / layer.scale)
            grain = max(max(noise.grain[tile], ROUNDING * step) * gain, LEAST_NOISE)
            plausible = max(max(WHITE_GRAIN * white, BLOCK_GRAIN * step) * gain, MOST_GRAIN)
            noise.white[tile] = min(max(white, ROUNDING * step) * gain, grain)
            noise.hiding[tile] = max(min(grain, plausible), min(LARGE_GRAIN * grain, budget))
            noise.grain[tile] = min(grain, DOUBT_GRAIN * noise.white[tile])
