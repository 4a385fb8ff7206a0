"""Chooses the layers in which a picture's edges are sought: brightness at every octave, and hue."""

from typing import NamedTuple

import cv2
import numpy as np

from mmlvision.arrays import Records, Singles
from mmlvision.crew import crew
from mmlvision.edges.layout import Layout, lay_out
from mmlvision.edges.noise import BLOCK_STEP, REGION, survey
from mmlvision.edges.picture import Picture, halved
from mmlvision.edges.planes import NO_PLANES, Planes, planes_of
from mmlvision.edges.repeats import FEW_LEVELS, repeats_of
from mmlvision.edges.thresholds import LARGE, Levels, set_thresholds

SMOOTHING = 1.05  # pixels, in the finest layer of a clean picture
NOISY = 0.08  # white noise over range. To lift a third of the range above so much takes
MOST_SMOOTHING = 1.7  # pixels; more is done for a quarter of the price on a halved plane. With a need for over
HOPELESS = 2.5  # so many, not even a dot of the whole range shows in the layer
NOISE_SPREAD = 5.0  # sigmas of the pixels' noise that it adds to the range of the halved copy
CLEAN = 0.018  # white noise over contrast: with less, an octave shows no edge that the one before it hides
FAINT_HUE = 0.1  # share of the range: a smaller spread of hue makes no edge
BULK, NEARLY_ALL = 10, 100  # one level in so many, at each end, is left out of these two ranges
BULK_RANGE = 1.2  # times the range of the bulk, which is about that of nearly all of a photograph
MINORITY = 3.0  # things that cover little of the picture count for one part in so many of their range,
GLINT = 10.0  # and for at most so many times the range of nearly all of it
AMPLE = 400_000  # pixels of a layer that measures large shapes well enough, if the user wants no others
HALVED_SMOOTHING = 0.8  # pixels, in such a layer: halving has shed the texture, and more would push close rims apart
LOUDEST = 1e12  # levels of noise: more would overflow, and this much hides everything


class Pyramid(NamedTuple):
    layers: Records  # those that are searched, the finest first
    planes: Planes
    valid: Planes  # 1 where a pixel counts; empty if all do
    regions: Records  # see `thresholds`
    light: Singles  # the differences that it makes across two pixels, in shares of
    contrast: float  # the range of most of the picture without its light, in its levels


class Focus(NamedTuple):
    """What a search needs of the layers."""

    smoothing: float = SMOOTHING  # the least, in the finest
    strictness: float = 1.0  # raises the thresholds of large ones
    sparing: bool = False  # whether every second octave and the last will do, in a clean picture
    widest: float = 0.0  # pixels: a large layer is left out if the next one's are no wider


def build_pyramid(picture: Picture, noise: float | None, focus: Focus, threads: int) -> Pyramid:
    """`noise` is the user's, in the picture's own levels."""
    layout = lay_out(*picture.grey.shape, len(picture.hues))
    planes, valid = planes_of(layout, picture.grey, picture.hues, threads), NO_PLANES
    if picture.valid is not None:
        flags = picture.valid.view(np.uint8)
        valid = planes_of(layout, flags, [halved(flags) for _ in picture.hues], threads)
    regions = np.zeros(layout.tiles, REGION)
    board = crew(threads, picture.grey.size)
    levels, light, things = survey(board, layout.layers, planes, valid, regions, BLOCK_STEP * picture.step)
    if noise is not None:
        scales = layout.layers["scale"].repeat(layout.layers["rows"] * layout.layers["columns"])
        regions["grain"] = regions["white"] = min(noise / picture.unit, LOUDEST) / scales
    whites = np.sort(regions["white"][: layout.planes[0].tiles])
    white = whites.item(len(whites) // 2)

    ranges = channel_ranges(layout, planes, white)
    whole = max(ranges)
    contrast = usual_contrast(levels, ranges[0]) * max(things, 1 / FEW_LEVELS)
    contrast = max(contrast, max(ranges[1:], default=0) / MINORITY) or 1.0
    smoothing = MOST_SMOOTHING * (white / whole / NOISY) ** (2 / 3) if whole else 0.0
    finest = finest_octave(layout, smoothing, 1.0 if white else repeats_of(picture.grey), focus.widest)
    layers = layout.layers.take(searched(layout, finest, focus.sparing and white < CLEAN * contrast, ranges))
    least = HALVED_SMOOTHING if finest and focus.widest else focus.smoothing
    smoothing, step = min(max(smoothing / 2**finest, least), MOST_SMOOTHING), min(picture.step, whole / FEW_LEVELS)
    set_thresholds(layers, regions, Levels(contrast, step), smoothing, focus.strictness)
    light *= 2 / contrast
    return Pyramid(layers, planes, valid, regions, light, contrast)


def finest_octave(layout: Layout, smoothing: float, repeats: float, widest: float) -> int:
    """The first that is worth a search: finer ones show only noise, repeated pixels, or more than the user needs."""
    finest, size = 0, layout.planes[0].size
    while finest < layout.planes[-1].level:
        scale = 1 << finest
        noisy = smoothing > HOPELESS * scale and finest < 2
        if not (noisy or 2 * scale <= repeats or (2 * scale <= widest and size > AMPLE * scale**2)):
            break
        finest += 1
    return finest


def searched(layout: Layout, finest: int, sparing: bool, ranges: list[float]) -> list[int]:
    """The rows of the layers to search. Cameras keep hue at half the resolution, so it joins every second octave."""
    usual = next((plane.level for plane in layout.planes if plane.level >= finest and plane.size <= LARGE), finest)
    rows = []
    for row, (level, channel, size, *_) in enumerate(layout.planes):
        if channel:
            wanted = level % 2 == 1 and size <= LARGE and ranges[channel] > FAINT_HUE * max(ranges)
        else:
            wanted = not sparing or level < usual or (level - usual) % 2 == 0 or level == layout.planes[-1].level
        if wanted and level >= finest:
            rows.append(row)
    return rows


def channel_ranges(layout: Layout, planes: Planes, white: float) -> list[float]:
    """Those of brightness and each hue. Averaging keeps the noise out, but it thins out fine strokes too."""
    ranges = dict[int, float]()
    for level, channel, _, source, _ in layout.planes:
        if level == 1 or (level, channel) == (2, 0) or len(layout.planes) == 1:
            low, high = cv2.minMaxLoc(planes.coarse[source] if level else planes.full)[:2]
            ranges[channel] = max(high - low, ranges[channel] - NOISE_SPREAD * white) if level == 2 else high - low
    return list(ranges.values())


def usual_contrast(levels: Singles, whole: float) -> float:
    """The range of the bulk of the picture, which a lamp leaves alone. Small things count for a part of theirs."""
    levels.sort()
    if not (count := int(levels.searchsorted(np.float32(np.inf)))):  # NaN comes last
        return whole
    bulk, most = (levels.item(count - 1 - count // one) - levels.item(count // one) for one in (BULK, NEARLY_ALL))
    return max(min(BULK_RANGE * bulk, most), most / MINORITY, min(whole / MINORITY, GLINT * most)) or whole
