"""Chooses the planes and scales at which a picture's edges are sought."""

import math
from numbers import Real

import cv2
import numpy as np

from mmlvision.arrays import Flags, Floats
from mmlvision.edges.crests import STRIDE
from mmlvision.edges.layer import Layer, Plane, find_edges
from mmlvision.edges.levels import noise_and_range
from mmlvision.edges.picture import Picture, halved

MIN_SIDE = 5  # pixels: a narrower plane has no room for a crest
LEAST_SMOOTHING = 0.7  # pixels: less leaves the pixel grid's steps in the normals
MOST_SMOOTHING = 1.7  # pixels: more is done for a quarter of the price on a halved plane
SMOOTHING_PER_NOISE = 6.5  # pixels per square root of noise over range: keeps a third of the range well above the noise
GLINT = 30.0  # times the range of nearly all pixels: brighter spots do not raise the thresholds any further
LARGE = 1_000_000  # pixels: a larger plane is used only if its halved copy shows sharp edges
SHARP = 0.8  # pixels of blur in the halved copy: with less, the finer plane holds more detail
SHARP_SHARE = 0.1  # of the edge points, which must be that sharp
OWN_BLUR = 0.4  # square pixels that the pixels' area and the central difference add to an edge's variance
COARSER = 2  # halvings between scales: each serves outlines over a fourfold range of blur
MIN_COARSE_SIDE = 48  # pixels: a smaller coarse plane shows nothing that the finer one misses
SHORTEST = 8  # pixels in a chain: fewer give no direction of their own
SHORTEST_EXTRA = 20  # the same in the other layers, where shorter chains are scraps of what the main one has seen
LARGE_STEEPNESS = 2.0  # a large plane yields only clear edges: its faint ones are grain, or show at a coarser scale
BANDING = 0.5  # levels: the least noise assumed of whole numbers, so that a step of one level in a slope is no edge
BANDING_SHARE = 0.05  # of the range, at most: in a picture of zeros and ones, that step is the edge
FAINT_HUE = 0.1  # share of the range: a smaller spread of hue makes no edge


class Pyramid:
    """A picture and its halved copies, made as they are needed."""

    def __init__(self, picture: Picture, noise: float | None) -> None:
        self.picture = picture
        self.greys, self.valids = [picture.grey], [picture.valid]
        self.depth = max(min(picture.grey.shape) // MIN_SIDE, 1).bit_length() - 1
        self.given_noise = None if noise is None else noise / picture.unit
        self.noise, usual = noise_and_range(picture.grey, picture.valid)
        if self.given_noise is not None:
            self.noise = self.given_noise
        self.calm = min(COARSER, max(min(picture.grey.shape) // MIN_COARSE_SIDE, 1).bit_length() - 1)
        low, high = cv2.minMaxLoc(self.grey(self.calm))[:2]  # averaging keeps the noise out of the range
        self.full_range = high - low
        self.hue_level = min(self.calm, 1)
        hues = [] if picture.colour is None else hue_pair(halved(picture.colour) if self.hue_level else picture.colour)
        hue_ranges = [np.subtract(*cv2.minMaxLoc(hue)[1::-1]) for hue in hues]
        self.range = max(min(usual, self.full_range), self.full_range / GLINT) if usual else self.full_range
        self.range = max([self.range, *hue_ranges])
        self.hues = [hue for hue, spread in zip(hues, hue_ranges, strict=True) if spread > FAINT_HUE * self.range]

    def grey(self, level: int) -> Floats:
        while len(self.greys) <= level:
            self.greys.append(halved(self.greys[-1]))
        return self.greys[level]

    def valid(self, level: int) -> Flags | None:
        while len(self.valids) <= level:
            finer = self.valids[-1]
            self.valids.append(None if finer is None else halved(finer.view(np.uint8)).view(bool))
        return self.valids[level]

    def plane(self, level: int, smoothing: float = LEAST_SMOOTHING, pixels: Floats | None = None) -> Plane:
        pixels, valid = self.grey(level) if pixels is None else pixels, self.valid(level)
        if self.given_noise is not None:
            noise = self.given_noise / 2**level
        else:
            noise = self.noise if pixels is self.picture.grey else noise_and_range(pixels, valid)[0]
        if pixels.dtype != np.float32:
            noise = max(noise, min(BANDING, self.range * BANDING_SHARE))
        steepness = LARGE_STEEPNESS if pixels.size > LARGE else 1.0
        return Plane(pixels, valid, 2**level, noise, self.range or 1.0, smoothing, SHORTEST, steepness)

    def main_layer(self, threads: int, stride: int = STRIDE) -> Layer:
        """The edges at the finest scale that the noise and the blur make worth while."""
        smoothing, finest = SMOOTHING_PER_NOISE * (self.noise / (self.full_range or np.inf)) ** 0.5, 0
        while smoothing > MOST_SMOOTHING and finest < self.calm:
            smoothing, finest = smoothing / 2, finest + 1
        smoothing = round(min(max(smoothing, LEAST_SMOOTHING), MOST_SMOOTHING), 2)
        level = finest
        while self.picture.grey.size / 4**level > LARGE and level < self.depth:
            level += 1
        while True:
            layer = find_edges(self.plane(level, smoothing if level == finest else LEAST_SMOOTHING), threads, stride=stride)
            if level == finest or not is_sharp(layer):
                return layer
            level -= 1

    def other_planes(self, main: Plane) -> list[Plane]:
        """Where to look for what the main layer misses: coarser scales, and changes of hue alone."""
        level = main.scale.bit_length() - 1
        coarse = range(level + COARSER, self.depth, COARSER)
        planes = [self.plane(up) for up in coarse if min(self.picture.grey.shape) >> up >= MIN_COARSE_SIDE]
        return [plane._replace(shortest=SHORTEST_EXTRA) for plane in self.hue_planes(main) + planes]

    def hue_planes(self, main: Plane) -> list[Plane]:
        """Cameras and JPEG keep hue at half the resolution of brightness, and so do we."""
        if not self.hues:
            return []
        level = min(main.scale.bit_length() - 1 + self.hue_level, self.depth)
        planes = []
        for hue in self.hues:
            for _ in range(level - self.hue_level):
                hue = halved(hue)
            planes.append(self.plane(max(level, self.hue_level), pixels=hue))
        return planes


def hue_pair(colour: Floats) -> list[Floats]:
    """Half of green against magenta, and half of red against blue. Swapping red and blue only inverts the second."""
    first, green, last = cv2.split(colour)
    middle = 0 if colour.dtype == np.float32 else np.iinfo(colour.dtype).max / 2
    magenta = cv2.addWeighted(first, 0.5, last, 0.5, 0)
    return [cv2.addWeighted(green, 0.5, magenta, -0.5, middle), cv2.addWeighted(first, 0.5, last, -0.5, middle)]


def check_noise(noise: float | None) -> None:
    if noise is not None and not (isinstance(noise, Real) and 0 <= noise < math.inf):
        raise ValueError(f"noise must be a finite number from 0 up, in the picture's levels; got {noise!r}")


def is_sharp(layer: Layer) -> bool:
    """Whether a finer plane could show more. With no edges here, it may hold ones too small for this scale."""
    sharp = layer.chains.sharpness > 1 / (layer.plane.smoothing**2 + OWN_BLUR + SHARP**2)
    return np.count_nonzero(sharp) >= SHARP_SHARE * len(sharp)
