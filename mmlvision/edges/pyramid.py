"""The planes in which a picture's edges are sought: brightness at every octave, and hue."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mmlvision.arrays import Flags, Mixed, Singles
from mmlvision.edges.noise import LOUDEST, Survey, survey_plane
from mmlvision.edges.picture import Picture, halved

LEAST_SIDE = 24  # pixels of the coarsest plane: an outline that fills the picture is then about ten in radius
SMOOTHING = 1.05  # pixels, in the finest plane of a clean picture
COARSE_SMOOTHING = 0.9  # pixels, in the other planes
SMOOTHING_PER_NOISE = 6.3  # pixels per square root of noise over range: lifts a third of the range above the noise
MOST_SMOOTHING = 1.7  # pixels: more is done for a quarter of the price on a halved plane
NOISE_SPREAD = 5.0  # sigmas of the pixels' noise that it adds to the range of the halved copy
CLEAN = 0.015  # white noise over contrast: with less, an octave shows no edge that the one before it hides
FAINT_HUE = 0.1  # share of the range: a smaller spread of hue makes no edge
LARGE = 1_000_000  # pixels: a larger plane is searched only for clear edges of brightness
BULK, NEARLY_ALL = 10, 100  # one level in so many, at each end, is left out of these two ranges
BULK_RANGE = 1.2  # times the range of the bulk, which is about that of nearly all of a photograph
MINORITY = 3.0  # things that cover little of the picture count for one part in so many of their range,
GLINT = 10.0  # and for at most so many times the range of nearly all of it
FEW_LEVELS = 16  # in a picture of fewer, such as zeros and ones, a step of one is more edge than rounding


class Plane(NamedTuple):
    """A grey picture to look for edges in."""

    pixels: Mixed
    valid: Flags | None
    scale: int  # the width of its pixels, in the picture's
    hue: bool
    smoothing: float  # the Gaussian's sigma, in its own pixels
    survey: Survey


class Pyramid(NamedTuple):
    """Its levels are those of the planes."""

    planes: list[Plane]  # the finest first
    shape: tuple[int, int]  # of the picture
    contrast: float  # the range of most of the picture
    step: float  # between the levels that the picture can hold, or 0
    white: float  # the strongest white noise in the whole picture


def build_pyramid(picture: Picture, noise: float | None, least_smoothing: float, sparing: bool = False) -> Pyramid:
    """`noise` is the user's, in the picture's own levels.

    A `sparing` pyramid of a clean picture has only every second octave after its large ones.
    """
    greys, valids = [picture.grey], [picture.valid]
    while min(greys[-1].shape) >= 2 * LEAST_SIDE:
        greys.append(halved(greys[-1]))
        valids.append(None if valids[-1] is None else halved(valids[-1].view(np.uint8)).view(bool))

    def survey(pixels: Mixed, level: int) -> Survey:
        measured = survey_plane(pixels, valids[level])
        if noise is not None:
            measured.grain[:] = measured.white[:] = min(noise / picture.unit, LOUDEST) / 2**level
        return measured

    first, hues = survey(picture.grey, 0), picture.hues if len(greys) > 1 else ()
    whites, hue_ranges = np.sort(first.white, axis=None), [spread(hue) for hue in hues]
    white = whites.item(len(whites) // 2)
    grey_range = spread(greys[min(2, len(greys) - 1)])  # averaging keeps the noise out
    if len(greys) > 2:  # but it thins out fine strokes too
        grey_range = max(grey_range, spread(greys[1]) - NOISE_SPREAD * white)
    whole = max([grey_range, *hue_ranges])
    hues = [hue for hue, own in zip(hues, hue_ranges, strict=True) if own > FAINT_HUE * whole]

    contrast = max([usual_contrast(first.levels, grey_range), *(own / MINORITY for own in hue_ranges)]) or 1.0

    finest, smoothing = 0, SMOOTHING_PER_NOISE * math.sqrt(white / whole) if whole else 0.0
    while smoothing > MOST_SMOOTHING and finest < min(2, len(greys) - 1):
        finest, smoothing = finest + 1, smoothing / 2
    smoothing, planes = round(min(max(smoothing, least_smoothing), MOST_SMOOTHING), 2), []
    usual = next((level for level in range(finest, len(greys)) if greys[level].size <= LARGE), finest)
    for level in range(finest, len(greys)):
        grey, sigma = greys[level], smoothing if level == finest else COARSE_SMOOTHING
        if level < usual or (level - usual) % 2 == 0 or not (sparing and white < CLEAN * contrast):
            planes.append(Plane(grey, valids[level], 2**level, False, sigma, survey(grey, level) if level else first))
        if level % 2 and grey.size <= LARGE:  # cameras keep hue at half the resolution
            while hues and hues[0].shape != grey.shape:
                hues = [halved(hue) for hue in hues]
            planes += [Plane(hue, valids[level], 2**level, True, sigma, survey(hue, level)) for hue in hues]
    step = 0.0 if picture.grey.dtype == np.float32 else min(1.0, whole / FEW_LEVELS)
    return Pyramid(planes, picture.grey.shape, contrast, step, whites.item(-1))


def spread(plane: Mixed) -> float:
    low, high = cv2.minMaxLoc(plane)[:2]
    return high - low


def usual_contrast(levels: Singles, whole: float) -> float:
    """The range of the bulk of the picture, which a lamp leaves alone. Small things count for a part of theirs."""
    if not len(levels):
        return whole
    levels.sort()
    bulk, most = (levels.item(-1 - len(levels) // one) - levels.item(len(levels) // one) for one in (BULK, NEARLY_ALL))
    return max(min(BULK_RANGE * bulk, most), most / MINORITY, min(whole / MINORITY, GLINT * most)) or whole
