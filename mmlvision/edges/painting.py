"""Paints over the pixels that do not count, so that their border is no edge."""

import cv2
import numpy as np

from mmlvision.arrays import Flags, Mixed, Singles, read_only
from mmlvision.compiling import kernel

BLOCK = 4  # pixels: the side of the squares that the paint is mixed for. A finer paint costs as much as the search


def painted_over(plane: Mixed, valid: Flags) -> Mixed:
    """A copy whose invalid pixels continue the valid ones."""
    plane, valid = plane.copy(), read_only(valid)
    sums, counts = sum_blocks(plane, valid)
    paint(plane, valid, continued(sums, counts).astype(plane.dtype))
    return plane


def continued(sums: Singles, weights: Singles) -> Mixed:
    """The means where there is weight, and elsewhere those of ever wider surroundings."""
    means, known = sums / np.maximum(weights, np.finfo(np.float32).tiny), (weights > 0).view(np.uint8)
    if known.all() or not known.any():
        return means
    coarse = continued(np.asarray(cv2.pyrDown(sums)), np.asarray(cv2.pyrDown(weights)))
    return cv2.copyTo(means, known, cv2.pyrUp(coarse, dstsize=sums.shape[::-1]))


@kernel
def sum_blocks(plane: Mixed, valid: Flags) -> tuple[Singles, Singles]:
    """The sum of each block's valid pixels, and their number."""
    (height, width), zero = plane.shape, np.float32(0)
    size = (height + BLOCK - 1) // BLOCK, (width + BLOCK - 1) // BLOCK
    sums, counts = np.empty(size, np.float32), np.empty(size, np.float32)
    levels, seen = np.zeros(size[1] * BLOCK, np.float32), np.zeros(size[1] * BLOCK, np.float32)
    for row in range(size[0]):
        for x in range(width):
            levels[x] = seen[x] = zero
        for y in range(row * BLOCK, min(row * BLOCK + BLOCK, height)):
            pixels, flags = plane[y], valid[y]
            for x in range(width):
                level = np.float32(pixels[x])
                levels[x] += level if flags[x] else zero
                seen[x] += np.float32(flags[x])
        for column in range(size[1]):
            level = count = zero
            for step in range(BLOCK):
                level, count = level + levels[BLOCK * column + step], count + seen[BLOCK * column + step]
            sums[row, column], counts[row, column] = level, count
    return sums, counts


@kernel
def paint(plane: Mixed, valid: Flags, blocks: Mixed) -> None:
    line = np.empty(blocks.shape[1] * BLOCK, plane.dtype)
    for y in range(len(plane)):
        pixels, flags, own = plane[y], valid[y], blocks[y // BLOCK]
        for column in range(0 if y % BLOCK else len(own)):
            for step in range(BLOCK):
                line[BLOCK * column + step] = own[column]
        for x in range(len(pixels)):
            level, painted = pixels[x], line[x]
            pixels[x] = level if flags[x] else painted
