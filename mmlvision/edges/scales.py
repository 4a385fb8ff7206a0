"""Chooses the planes and scales at which a picture's edges are sought."""

import math
from numbers import Real

import cv2
import numpy as np

from mmlvision.arrays import Flags, Floats
from mmlvision.edges.layer import Layer, Plane, find_edges
from mmlvision.edges.levels import block_noise, sample_blocks, usual_range
from mmlvision.edges.picture import Picture, halved
from mmlvision.edges.tracing import Sieve

FINE_SMOOTHING = 0.7  # pixels: keeps close parallel edges apart; less leaves the pixel grid's steps in the normals
MIXED_SMOOTHING = 0.8  # pixels, where tiny ellipses matter as well as large ones
SMOOTHING = 0.9  # pixels: where only circles matter, this sheds more texture
COARSE_SMOOTHING = 1.0  # pixels, in the layers after the main one
MOST_SMOOTHING = 1.7  # pixels: more is done for a quarter of the price on a halved plane
SMOOTHING_PER_NOISE = 7.3  # pixels per square root of noise over range: lifts a third of the range well above the noise
NOISE_SPREAD = 5.0  # sigmas of the pixels' noise that it adds to the range of the halved copy
GLINT = 30.0  # times the range of nearly all pixels: brighter spots do not raise the thresholds any further
BANDING = 0.5  # levels: the least noise assumed of whole numbers, so that a step of one level in a slope is no edge
BANDING_SHARE = 0.05  # of the range, at most: in a picture of zeros and ones, that step is the edge
FAINT_HUE = 0.1  # share of the range: a smaller spread of hue makes no edge

LARGE = 1_000_000  # pixels: a larger plane is used only if its halved copy shows sharp edges
LARGE_STEEPNESS = 2.0  # and yields only clear edges: its faint ones are grain, or show at a coarser scale
SHARP = 0.8  # pixels of blur in the halved copy: with less, the finer plane holds more detail
SOFT = 1.7  # pixels of blur: with more, the halved copy shows as much, and its outlines are less lumpy
SHARP_SHARE = 0.1  # of the edge points, which must be that sharp
OWN_BLUR = 0.4  # square pixels that the pixels' area and the central difference add to an edge's variance
COARSER = 2  # halvings between scales: each serves outlines over a fourfold range of blur
MIN_COARSE_SIDE = 48  # pixels: a smaller coarse plane shows nothing that the finer one misses
SOFTEST = 0.78  # see `tracing.is_soft`: an edge blurred over 3.7 pixels is left to the next scale
SHARPEST = 0.5  # the same for 2 pixels, below the main layer
SHORTEST = 8  # pixels in a chain: fewer give no direction of their own
SCRAP = 20  # pixels: in a later layer, a shorter chain is mostly left over from what the main one has seen


class Pyramid:
    """A picture and its halved copies, made as they are needed. `stride` is that of the chains' points."""

    def __init__(self, picture: Picture, noise: float | None, stride: int) -> None:
        self.picture, self.stride = picture, stride
        self.greys, self.valids = [picture.grey], [picture.valid]
        self.top = max(min(picture.grey.shape) // MIN_COARSE_SIDE, 1).bit_length() - 1
        self.given_noise = None if noise is None else float(noise) / picture.unit
        blocks = sample_blocks(picture.grey, picture.valid)
        self.noise, usual = block_noise(blocks) if self.given_noise is None else self.given_noise, usual_range(blocks)
        self.full_range = spread(self.grey(min(COARSER, self.top)))  # averaging keeps the noise out
        if self.top > 1:  # but it thins out fine strokes too
            self.full_range = max(self.full_range, spread(self.grey(1)) - NOISE_SPREAD * self.noise)
        self.range = max(min(usual, self.full_range), self.full_range / GLINT) if usual else self.full_range
        hues = [(hue, spread(hue)) for hue in picture.hues]
        self.range = max([self.range, *(width for _, width in hues)])
        self.hues = [hue for hue, width in hues if width > FAINT_HUE * self.range]

    def grey(self, level: int) -> Floats:
        while len(self.greys) <= level:
            self.greys.append(halved(self.greys[-1]))
        return self.greys[level]

    def valid(self, level: int) -> Flags | None:
        while len(self.valids) <= level:
            finer = self.valids[-1]
            self.valids.append(None if finer is None else halved(finer.view(np.uint8)).view(bool))
        return self.valids[level]

    def plane(self, pixels: Floats, level: int, smoothing: float, shortest: int, softest: float) -> Plane:
        valid = self.valid(level)
        if self.given_noise is not None:
            noise = self.given_noise / 2**level
        else:
            noise = self.noise if pixels is self.picture.grey else block_noise(sample_blocks(pixels, valid))
        if pixels.dtype != np.float32:
            noise = max(noise, min(BANDING, self.range * BANDING_SHARE))
        steepness, sieve = LARGE_STEEPNESS if pixels.size > LARGE else 1.0, Sieve(shortest, softest, self.stride)
        return Plane(pixels, valid, 2**level, noise, self.range or 1.0, smoothing, steepness, sieve)

    def grey_plane(self, level: int, smoothing: float, shortest: int) -> Plane:
        return self.plane(
            self.grey(level), level, smoothing, shortest, SOFTEST if level + COARSER <= self.top else np.inf
        )

    def finest(self) -> tuple[int, float]:
        """The finest level that the noise allows, and the smoothing that it needs there."""
        level, smoothing = 0, SMOOTHING_PER_NOISE * (self.noise / self.full_range if self.full_range else 0) ** 0.5
        while smoothing > MOST_SMOOTHING and level < min(COARSER, self.top):
            level, smoothing = level + 1, smoothing / 2
        return level, smoothing

    def main_layer(self, least_smoothing: float, threads: int) -> Layer:
        """The edges at the finest scale that the noise and the blur make worth while."""
        finest, smoothing = self.finest()
        smoothing = round(min(max(smoothing, least_smoothing), MOST_SMOOTHING), 2)
        level = finest
        while self.picture.grey.size / 4**level > LARGE and level < self.top:
            level += 1

        def edges_at(level: int) -> Layer:
            return find_edges(
                self.grey_plane(level, smoothing if level == finest else least_smoothing, SHORTEST), threads
            )

        layer, start = edges_at(level), level
        while level > finest and is_sharp(layer, SHARP):
            layer = edges_at(level := level - 1)
        while start <= level < self.top and not is_sharp(layer, SOFT):
            layer = edges_at(level := level + 1)
        return layer

    def other_planes(self, main: Plane, thorough: bool) -> list[Plane]:
        """Where to look for what the main layer misses: sharp specks in a soft picture, hue, and coarser scales.

        A thorough search skips no coarse scale, and keeps shorter chains.
        """
        level, planes, shortest = main.scale.bit_length() - 1, [], SCRAP // 2 if thorough else SCRAP
        for down in reversed(range(self.finest()[0], level, COARSER)):
            planes.append(self.plane(self.grey(down), down, SMOOTHING, SHORTEST, SHARPEST))
        hue_level = level + 1  # cameras and JPEG keep hue at half the resolution, and so do we
        for hue in self.hues:
            for _ in range(1, hue_level):
                hue = halved(hue)
            planes.append(self.plane(hue, hue_level, COARSE_SMOOTHING, shortest, np.inf))
        coarse = (
            range(max(level + 1, COARSER), self.top + 1) if thorough else range(level + COARSER, self.top + 1, COARSER)
        )
        return planes + [self.grey_plane(up, COARSE_SMOOTHING, shortest) for up in coarse]


def spread(plane: Floats) -> float:
    low, high = cv2.minMaxLoc(plane)[:2]
    return high - low


def check_noise(noise: float | None) -> None:
    if noise is not None and not (isinstance(noise, Real) and 0 <= noise < math.inf):
        raise ValueError(f"noise must be a finite number from 0 up, in the picture's levels; got {noise!r}")


def is_sharp(layer: Layer, blur: float) -> bool:
    """Whether some of the edges have less than this blur. With none here, there may be ones too small to show."""
    sharp = layer.chains.sharpness > 1 / (layer.plane.smoothing**2 + OWN_BLUR + blur**2)
    return bool(np.count_nonzero(sharp) >= SHARP_SHARE * len(sharp))
