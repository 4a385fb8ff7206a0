"""Chooses the layers in which a picture's edges are sought: brightness at every octave, and hue."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Records, Singles
from mmlvision.compiling import kernel, part, step
from mmlvision.crew import Board, crew
from mmlvision.edges.contrast import MINORITY, channel_ranges, ranked, usual_contrast
from mmlvision.edges.layout import area_of, lay_out, padded, tiles_of
from mmlvision.edges.noise import BLOCK_STEP, REGION, survey
from mmlvision.edges.picture import Picture, halved
from mmlvision.edges.planes import NO_PLANES, Planes, blank_planes, halve_planes
from mmlvision.edges.repeats import FEW_LEVELS, repeats_of
from mmlvision.edges.thresholds import LARGE, Levels, set_thresholds
from mmlvision.lanes import lowest_bit

SMOOTHING = 1.05  # pixels, in the finest layer of a clean picture
NOISY = 0.08  # white noise over range. To lift a third of the range above so much takes
MOST_SMOOTHING = 1.7  # pixels; more is done for a quarter of the price on a halved plane. With a need for over
HOPELESS = 2.5  # so many, not even a dot of the whole range shows in the layer
CLEAN = 0.018  # white noise over contrast: with less, an octave shows no edge that the one before it hides
FAINT_HUE = 0.1  # share of the range: a smaller spread of hue makes no edge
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


class Told(NamedTuple):
    """What is known of a picture before it is surveyed, in its levels."""

    noise: float  # or NaN
    step: float  # as in `Picture`


def build_pyramid(picture: Picture, noise: float | None, focus: Focus, threads: int) -> Pyramid:
    """`noise` is the user's, in the picture's own levels."""
    board, layout = crew(threads, picture.grey.size), lay_out(*picture.grey.shape, len(picture.hues))
    planes, valid = blank_planes(layout, picture.grey, picture.hues), NO_PLANES
    if picture.valid is not None:
        flags = picture.valid.view(np.uint8)
        valid = blank_planes(layout, flags, [halved(flags) for _ in picture.hues])
    told = Told(np.nan if noise is None else min(noise / picture.unit, LOUDEST), picture.step)
    layers, regions, light, contrast = choose_layers(board, layout.layers, (planes, valid), told, focus)
    return Pyramid(layers, planes, valid, regions, light, contrast)


@kernel
def choose_layers(
    board: Board, layers: Records, both: tuple[Planes, Planes], told: Told, focus: Focus
) -> tuple[Records, Records, Singles, float]:
    """Fills in the planes and those of the valid pixels, and returns the rest of a `Pyramid`."""
    (planes, valid), regions = both, np.zeros(tiles_of(layers[-1]).stop, REGION)
    halve_planes(board, layers, planes)
    halve_planes(board, layers[: len(layers) * (len(valid.full) > 0)], valid)
    levels, light, things = survey(board, layers, planes, valid, regions, BLOCK_STEP * told.step)
    for index in range(len(layers) if told.noise >= 0 else 0):
        for tile in tiles_of(layers[index]):
            regions[tile].grain = regions[tile].white = told.noise / layers[index].scale
    white = usual_white(regions[: len(tiles_of(layers[0]))])

    ranges, hue = channel_ranges(layers, planes, white), 0.0
    for index in range(len(layers)):
        hue = max(hue, ranges[index] * layers[index].hue)
    contrast = max(usual_contrast(levels, ranges[0]) * max(things, 1 / FEW_LEVELS), hue / MINORITY) or 1.0
    whole = max(ranges[0], hue)
    smoothing = MOST_SMOOTHING * (white / whole / NOISY) ** (2 / 3) if whole else 0.0
    finest = finest_scale(layers, smoothing, 1 if white else repeats_of(planes.full, layers[0]), focus.widest)
    chosen = searched(layers, finest, focus.sparing and white < CLEAN * contrast, ranges, whole)
    least = HALVED_SMOOTHING if finest > 1 and focus.widest else focus.smoothing
    smoothing, step = min(max(smoothing / finest, least), MOST_SMOOTHING), min(told.step, whole / FEW_LEVELS)
    set_thresholds(chosen, regions, Levels(contrast, step), smoothing, focus.strictness)
    for axis in range(2):
        for cell in range(light.shape[1]):
            light[axis, cell] *= np.float32(2 / contrast)
    return chosen, regions, light, contrast


@step
def usual_white(regions: Records) -> float:
    """No more of it than the gradient shows: smoothing takes a sensor's mosaic or a dither off whole."""
    noises = np.full((2, padded(len(regions))), np.nan, np.float32)
    for tile in range(len(regions)):
        noises[0, tile], noises[1, tile] = regions[tile].white, regions[tile].grain
    return min(ranked(noises[0], len(regions) // 2), ranked(noises[1], len(regions) // 2))


@part
def finest_scale(layers: Records, smoothing: float, repeats: int, widest: float) -> int:
    """The first that is worth a search: finer ones show only noise, repeated pixels, or more than the user needs."""
    scale = 1
    while scale < layers[-1].scale:
        noisy = smoothing > HOPELESS * scale and scale < 4
        if not (noisy or 2 * scale <= repeats or (2 * scale <= widest and area_of(layers[0]) > AMPLE * scale**2)):
            break
        scale *= 2
    return scale


@step
def searched(layers: Records, finest: int, sparing: bool, ranges: Floats, whole: float) -> Records:
    """Copies of the layers to search. Cameras keep hue at half the resolution, so it joins every second octave."""
    chosen, count, usual = np.empty_like(layers), 0, 0
    for index in range(len(layers)):
        layer, scale = layers[index], int(layers[index].scale)
        usual = usual or scale * (scale >= finest and area_of(layer) <= LARGE)
        if layer.hue:
            wanted = not is_even_octave(scale) and area_of(layer) <= LARGE and ranges[index] > FAINT_HUE * whole
        else:
            wanted = not sparing or not usual or is_even_octave(scale // usual) or scale == layers[-1].scale
        chosen[count], count = layer, count + (wanted and scale >= finest)
    return chosen[:count]


@part
def is_even_octave(scale: int) -> bool:
    return lowest_bit(scale) % 2 == 0
