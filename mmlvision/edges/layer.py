"""The edges of one plane at one scale."""

import functools
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from mmlvision.arrays import Flags, Floats
from mmlvision.edges.crests import FREE, MARGIN, STRIDE, STRONG, Traced, Zone, mark_crests, trace_chains, wipe_near
from mmlvision.edges.subpixel import Chains, locate
from mmlvision.threads import share

LOW_NOISE = 3.0  # sigmas of the gradient's noise: one pixel of pure noise in a hundred is steeper
HIGH_NOISE = 4.5  # sigmas: one in 25,000 is, so noise seldom starts a chain
LOW_SLOPE = 0.012  # share of the picture's range per pixel: fainter edges are shading and texture
HIGH_SLOPE = 0.024  # the same, to start a chain
KERNEL_REACH = 2.5  # sigmas at which the smoothing is cut off
STRIP_PIXELS = 160_000  # a strip and its float32 copy stay in a core's cache, and outweigh a thread's hand-off
STRIP_ROWS = 64  # at least: most chains should end in the strip where they begin
BATCH_POINTS = 5_000  # edge points that outweigh a thread's hand-off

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
    shortest: int  # pixels in a chain
    steepness: float  # times the usual slopes that an edge needs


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


def cuts(first: int, stop: int, parts: float) -> list[tuple[int, int]]:
    """A range in about `parts` equal pieces: one, or an even number, which threads share evenly."""
    count = max(min(2 * math.ceil(parts / 2) if parts > 1 else 1, stop - first), 1)
    return list(pairwise(first + (stop - first) * index // count for index in range(count + 1)))


def batches_of(count: int, points: float) -> list[tuple[int, int]]:
    """Cuts `count` things, which hold so many edge points in all, into jobs for threads."""
    return cuts(0, count, math.sqrt(points / BATCH_POINTS))


def find_edges(plane: Plane, threads: int, known: Sequence[Floats] = (), stride: int = STRIDE) -> Layer:
    """Smooths, marks the gradient's crests, links them and places them. Crests near `known` points are left out."""
    height, width = plane.pixels.shape
    taps, noise_gain = gaussian(plane.smoothing)
    noise = noise_gain * plane.noise / plane.range
    low, high = max(LOW_NOISE * noise, LOW_SLOPE * plane.steepness), max(HIGH_NOISE * noise, HIGH_SLOPE * plane.steepness)
    smooth, words = np.empty((height, width), np.float32), np.zeros(height * width // 8 + 1, np.uint64)
    flat_marks = words.view(np.uint8)
    marks = flat_marks[: height * width].reshape(height, width)
    reach, gained = len(taps) // 2 + MARGIN, taps / np.float32(plane.range)

    strips = cuts(0, height, min(height * width / STRIP_PIXELS, height / STRIP_ROWS))
    early = len(strips) > 1 and not known  # wiping needs all the marks first

    def trace(first: int, stop: int, crests: int) -> Traced:
        return trace_chains(flat_marks, words, Zone(width, first, stop), crests, plane.shortest, stride)

    def work_strip(rows: tuple[int, int]) -> tuple[int, list[Traced]]:
        top, bottom = max(rows[0] - reach, 0), min(rows[1] + reach, height)
        strip = cv2.sepFilter2D(plane.pixels[top:bottom], cv2.CV_32F, taps, gained, borderType=cv2.BORDER_REPLICATE)
        smooth[rows[0] : rows[1]] = strip[rows[0] - top : rows[1] - top]
        first, stop = max(rows[0], MARGIN), min(rows[1], height - MARGIN)
        crests = mark_crests(strip, first - top, stop - top, low, high, marks[top:bottom]) if first < stop else 0
        if plane.valid is not None:
            marks[first:stop] *= plane.valid[first:stop]
        return crests, [trace((rows[0] + 1) * width, (rows[1] - 1) * width, crests)] if early else []

    counts, done = zip(*share(work_strip, strips, threads), strict=True)
    parts = [part for traced in done for part in traced]
    for places in known:
        wipe_near(marks, places, float(plane.scale))
    for part in parts:
        flat_marks[part.seeds] |= (flat_marks[part.seeds] & FREE) * (STRONG // FREE)
    parts.append(trace(0, len(flat_marks), sum(counts)))
    pixels, strides, sizes = (np.concatenate([part[column] for part in parts]) for column in range(3))
    starts = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    chains, flat = Chains.blank(strides, starts), smooth.ravel()
    batches = batches_of(len(pixels), len(pixels) / 2)
    share(lambda batch: locate(flat, width, pixels, *batch, chains), batches, threads)
    return Layer(plane, smooth, chains, noise, low)
