"""The edges of one plane at one scale."""

import functools
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.edges.crests import FREE, MARGIN, NEAR, STRONG, mark_crests, wipe_near
from mmlvision.edges.subpixel import Chains, locate
from mmlvision.edges.tracing import BASELINE, Sieve, Traced, Zone, trace_chains
from mmlvision.threads import share

LOW_NOISE = 3.0  # sigmas of the gradient's noise: one pixel of pure noise in a hundred is steeper
HIGH_NOISE = 4.5  # sigmas: one in 25,000 is, so noise seldom starts a chain
LOW_SLOPE = 0.012  # share of the picture's range per pixel: fainter edges are shading and texture
HIGH_SLOPE = 0.024  # the same, to start a chain
KERNEL_REACH = 2.5  # sigmas at which the smoothing is cut off
STRIP_PIXELS = 320_000  # a strip and its float32 copy stay in a core's cache, and outweigh a thread's hand-off
STRIP_ROWS = 64  # at least: most chains should end in the strip where they begin
BUSY = 0.04  # crests per pixel: a sparser strip's chains are mostly long ones that leave it
BATCH_POINTS = 8_000  # edge points whose work outweighs a thread's hand-off

# glibc hands freed memory back to the system until it has seen one large block freed. Until then, every call
# would spend a fifth of its time on page faults for arrays that it has just given up.
np.empty(1 << 24, np.uint8)


class Plane(NamedTuple):
    """A grey picture to look for edges in, and how to look."""

    pixels: Floats
    valid: Flags | None
    scale: int  # the width of its pixels, in the picture's
    noise: float  # levels
    range: float  # levels: what counts as full contrast
    smoothing: float  # the Gaussian's sigma, in its own pixels
    steepness: float  # times the usual slopes that an edge needs
    sieve: Sieve


class Known(NamedTuple):
    """Edge points that need no second look."""

    places: Floats  # in the picture's pixels
    scale: int  # of the plane that they were found in


class Layer(NamedTuple):
    """A plane's edges. Levels are shares of the plane's range."""

    plane: Plane
    smooth: Floats  # float32
    chains: Chains
    noise: float  # of the gradient, per pixel
    threshold: float  # the weakest gradient that is an edge

    def in_picture(self, places: Floats) -> Floats:
        """Coordinates in this layer's pixels, as coordinates in the picture's."""
        scale = self.plane.scale
        return places if scale == 1 else places * scale + (scale - 1) / 2


@functools.lru_cache(maxsize=256)
def gaussian(sigma: float) -> tuple[Floats, float]:
    """The smoothing kernel, and the noise that it leaves in the gradient of pixels with unit noise."""
    taps = cv2.getGaussianKernel(2 * round(KERNEL_REACH * sigma) + 1, sigma, cv2.CV_32F).ravel()
    return taps, float(np.linalg.norm(taps) * np.linalg.norm(np.convolve(taps, [0.5, 0, -0.5])))


def cuts(count: int, parts: float) -> list[tuple[int, int]]:
    """`range(count)` in about `parts` equal pieces: one, or an even number, which threads share evenly."""
    if parts <= 1 or count < 2:
        return [(0, count)]
    pieces = min(2 * math.ceil(parts / 2), count)
    return list(pairwise(count * index // pieces for index in range(pieces + 1)))


def batches_of(count: int, points: float) -> list[tuple[int, int]]:
    """Cuts `count` things, which hold so many edge points in all, into jobs for threads."""
    return cuts(count, math.sqrt(points / BATCH_POINTS))


def find_edges(plane: Plane, threads: int, known: Sequence[Known] = ()) -> Layer:
    """Smooths, marks the gradient's crests, links them and places them. Crests near `known` points are left out."""
    noise = min(gaussian(plane.smoothing)[1] * plane.noise / plane.range, 1.0)
    low = max(LOW_NOISE * noise, LOW_SLOPE * plane.steepness)
    high = max(HIGH_NOISE * noise, HIGH_SLOPE * plane.steepness)
    sheet = Sheet(plane, low, high)
    pixels, strides, sizes, _ = sheet.trace_all(threads, known)
    starts = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    chains, flat, width = Chains.blank(strides, starts), sheet.smooth.ravel(), plane.pixels.shape[1]
    if len(pixels):
        batches = batches_of(len(pixels), len(pixels) / 2)  # placing a point is half the usual work
        share(lambda batch: locate(flat, width, pixels, *batch, chains), batches, threads)
    return Layer(plane, sheet.smooth, chains, noise, low)


def wipe(marks: Indices, known: Sequence[Known], scale: int) -> None:
    """Zeroes the pixels, each `scale` wide, near known places. Those from a coarser plane lie far apart."""
    for places, own_scale in known:
        wipe_near(marks, places, float(scale), NEAR * max(own_scale // scale, 1))


class Sheet:
    """A plane's smoothed copy and its marks, which threads fill in strip by strip."""

    def __init__(self, plane: Plane, low: float, high: float) -> None:
        self.plane, self.low, self.high = plane, low, high
        self.smooth: Floats = np.empty(plane.pixels.shape, np.float32)
        self.words = np.zeros(plane.pixels.size // 8 + 1, np.uint64)
        self.flat_marks = self.words.view(np.uint8)
        self.marks = self.flat_marks[: plane.pixels.size].reshape(plane.pixels.shape)

    def trace_all(self, threads: int, known: Sequence[Known]) -> Traced:
        height, width = self.smooth.shape
        strips = cuts(height, min(height * width / STRIP_PIXELS, height / STRIP_ROWS))
        if known or len(strips) == 1:
            crests = sum(share(self.mark, strips, threads))
            wipe(self.marks, known if crests else (), self.plane.scale)
            return self.trace(0, len(self.flat_marks), crests)
        counts, traced = zip(*share(self.mark_and_trace, strips, threads), strict=True)
        if not (parts := [part for part in traced if part]):
            return self.trace(0, len(self.flat_marks), sum(counts))
        seeds = np.concatenate([part.seeds for part in parts])
        self.flat_marks[seeds[self.flat_marks[seeds] >= FREE]] |= STRONG
        return Traced(*map(np.concatenate, zip(*parts, self.trace(0, len(self.flat_marks), sum(counts)), strict=True)))

    def mark(self, rows: tuple[int, int]) -> int:
        """Smooths some rows and marks their crests, and returns the number of those."""
        plane, height, taps = self.plane, len(self.smooth), gaussian(self.plane.smoothing)[0]
        reach, gained = len(taps) // 2 + MARGIN, taps * (1 / plane.range)
        top, bottom = max(rows[0] - reach, 0), min(rows[1] + reach, height)
        whole = self.smooth if rows == (0, height) else None
        strip = cv2.sepFilter2D(
            plane.pixels[top:bottom], cv2.CV_32F, taps, gained, whole, borderType=cv2.BORDER_REPLICATE
        )
        if whole is None:
            self.smooth[rows[0] : rows[1]] = strip[rows[0] - top : rows[1] - top]
        first, stop = max(rows[0], MARGIN), min(rows[1], height - MARGIN)
        if first >= stop:
            return 0
        crests = mark_crests(strip, first - top, stop - top, self.low, self.high, self.marks[top:bottom])
        if plane.valid is not None:
            self.marks[first:stop] *= plane.valid[first:stop]
        return crests

    def mark_and_trace(self, rows: tuple[int, int]) -> tuple[int, Traced | None]:
        crests, width, clear = self.mark(rows), self.smooth.shape[1], BASELINE + 1
        if crests < BUSY * (rows[1] - rows[0]) * width:
            return crests, None
        return crests, self.trace((rows[0] + clear) * width, (rows[1] - clear) * width, crests)

    def trace(self, first: int, stop: int, crests: int) -> Traced:
        zone = Zone(self.smooth.shape[1], first, stop)
        return trace_chains(self.smooth.ravel(), self.flat_marks, self.words, zone, crests, self.plane.sieve)
