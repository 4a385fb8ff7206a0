"""The edges of all a picture's planes, on one sheet."""

import math
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from mmlvision.arrays import Mixed, Records, Singles
from mmlvision.edges.crests import FREE, MARGIN, STRONG, Strip, mark_crests
from mmlvision.edges.layout import lay_out
from mmlvision.edges.lineage import Lineage, trace_lineage
from mmlvision.edges.pyramid import Pyramid
from mmlvision.edges.subpixel import Chains, locate
from mmlvision.edges.thresholds import Noise, gaussian, gradient_noise
from mmlvision.edges.tracing import Traced, Zone, trace_chains
from mmlvision.threads import share

STRIP_PIXELS = 320_000  # a strip and its float32 copy stay in a core's cache, and outweigh a thread's hand-off
STRIP_ROWS = 64  # at least: most chains should end in the strip where they begin
BATCH_POINTS = 8_000  # edge points whose work outweighs a thread's hand-off

# glibc hands freed memory back to the system until it has seen one large block freed. Until then, every call
# would spend a fifth of its time on page faults for arrays that it has just given up.
np.empty(1 << 24, np.uint8)


class Edges(NamedTuple):
    """Places are on the sheet, where a pixel is that of its layer. Levels are shares of the picture's contrast."""

    layers: Records  # see `layout.LAYER`
    smooth: Singles  # the smoothed planes, with NaN between them
    chains: Chains
    lineage: Lineage
    noise: Noise


def cuts(count: int, parts: float) -> list[tuple[int, int]]:
    """`range(count)` in about `parts` equal pieces: one, or an even number, which threads share evenly."""
    if parts <= 1 or count < 2:
        return [(0, count)]
    pieces = min(2 * math.ceil(parts / 2), count)
    return list(pairwise(count * index // pieces for index in range(pieces + 1)))


def batches_of(count: int, points: float) -> list[tuple[int, int]]:
    """Cuts `count` things, which hold so many edge points in all, into jobs for threads."""
    return cuts(count, math.sqrt(points / BATCH_POINTS))


def find_edges(pyramid: Pyramid, stride: int, threads: int, strictness: float = 1.0) -> Edges:
    """Smooths, marks the gradient's crests, links them and places them. Chains keep every `stride`-th pixel.

    `strictness` raises the thresholds of large planes.
    """
    sheet = Sheet(pyramid, stride, strictness)
    pixels, strides, sizes, _ = sheet.trace(sheet.mark(threads), threads)
    starts = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    chains, flat, (height, width) = Chains.blank(strides, starts), sheet.smooth.ravel(), sheet.smooth.shape
    batches = batches_of(len(pixels), len(pixels) / 2)  # placing a point is half the usual work
    share(lambda batch: locate(flat, width, pixels, *batch, chains), batches, threads)
    lineage = trace_lineage(chains, sheet.layers, np.zeros((height // 2 + 4, width // 2 + 4), np.int32))
    return Edges(sheet.layers, sheet.smooth, chains, lineage, sheet.noise)


class Sheet:
    """The smoothed planes and their marks, which threads fill in strip by strip."""

    def __init__(self, pyramid: Pyramid, stride: int, strictness: float) -> None:
        self.pyramid, self.stride = pyramid, stride
        self.layers, shape = lay_out(pyramid.planes, pyramid.shape)
        self.noise = gradient_noise(pyramid, self.layers, strictness)
        self.smooth: Singles = np.empty(shape, np.float32)
        self.smooth[len(pyramid.planes[0].pixels) :] = np.nan
        self.words = np.zeros(self.smooth.size // 8 + 1, np.uint64)
        self.flat_marks = self.words.view(np.uint8)
        self.marks = self.flat_marks[: self.smooth.size].reshape(shape)

    def mark(self, threads: int) -> int:
        """Smooths the planes and marks their crests, and returns the number of those."""
        strips = [
            (index, *rows)
            for index, plane in enumerate(self.pyramid.planes)
            for rows in cuts(len(plane.pixels), min(plane.pixels.size / STRIP_PIXELS, len(plane.pixels) / STRIP_ROWS))
        ]
        return sum(share(self.mark_strip, strips, threads if self.smooth.size > 2 * STRIP_PIXELS else 1))

    def mark_strip(self, job: tuple[int, int, int]) -> int:
        index, begin, end = job
        plane, (x, y, width, height) = self.pyramid.planes[index], self.layers[index].item()[:4]
        taps, place = gaussian(plane.smoothing)[0], self.smooth[y + begin : y + end, x : x + width]
        top, bottom = max(begin - len(taps) // 2 - MARGIN, 0), min(end + len(taps) // 2 + MARGIN, height)
        in_place = place if end - begin == height and place.flags.c_contiguous else None
        gained = taps * (1 / self.pyramid.contrast)
        smooth: Mixed = cv2.sepFilter2D(
            plane.pixels[top:bottom], cv2.CV_32F, taps, gained, in_place, borderType=cv2.BORDER_REPLICATE
        )
        if in_place is None:
            place[:] = smooth[begin - top : end - top]
        first, stop = max(begin, MARGIN), min(end, height - MARGIN)
        if first >= stop:
            return 0
        crests = mark_crests(Strip(smooth, top, first, stop), self.layers, index, self.noise.hiding, self.marks)
        if plane.valid is not None:
            self.marks[y + first : y + stop, x : x + width] *= plane.valid[first:stop]
        return crests

    def trace(self, crests: int, threads: int) -> Traced:
        """Traces strips of the sheet side by side, and then the chains that run from one into another."""
        height, width = self.smooth.shape

        def trace_rows(rows: tuple[int, int]) -> Traced:
            zone = Zone(width, rows[0] * width, min(rows[1] * width, len(self.flat_marks)))
            return trace_chains(
                self.smooth.ravel(), self.flat_marks, self.words, zone, crests, self.layers, self.stride
            )

        strips, whole = cuts(height, min(math.sqrt(crests / 4 / BATCH_POINTS), height / STRIP_ROWS)), (0, height + 8)
        if len(strips) == 1:
            return trace_rows(whole)
        parts = share(trace_rows, [(first + MARGIN, stop - MARGIN) for first, stop in strips], threads)
        seeds = np.concatenate([part.seeds for part in parts])
        self.flat_marks[seeds[self.flat_marks[seeds] >= FREE]] |= STRONG
        return Traced(*map(np.concatenate, zip(*parts, trace_rows(whole), strict=True)))
