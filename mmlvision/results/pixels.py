"""Shapes on the grid of pixels."""

from numbers import Integral
from typing import Any

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.results.checks import checked_image_shape

MAX_SHIFT = 16  # fractional bits: OpenCV's limit
MAX_MASK_PIXELS = 2**31  # 8 GB of labels
ON_OUTLINE = 1e-9  # pixels: a centre on the outline is inside, whatever the rounding


def fixed_point(values: Floats, shift: int) -> list[list[int]]:
    """Rows of the integers that OpenCV draws with, without those of absent shapes."""
    if not isinstance(shift, Integral) or not 0 <= shift <= MAX_SHIFT:
        raise ValueError(f"shift must be a whole number of bits from 0 to {MAX_SHIFT}; got {shift!r}")
    limit = np.iinfo(np.int32).max
    values = values[~np.isnan(values).any(1)]
    return np.rint(values * 2 ** int(shift)).clip(-limit, limit).astype(np.int64).tolist()


def label_mask(ellipses: Floats, shape: Any) -> Indices:
    """Fills each ellipse with its row plus one, the largest first, so that it hides no smaller one."""
    height, width = checked_image_shape(shape)
    if height * width > MAX_MASK_PIXELS:
        raise ValueError(f"shape must have at most {MAX_MASK_PIXELS:,} pixels; got {height} by {width}")
    mask = np.zeros((height, width), np.int32)
    x, y, a, b, angle = np.nan_to_num(ellipses).T
    cos, sin = np.cos(angle), np.sin(angle)
    half_heights, half_widths = np.hypot(a * sin, b * cos), np.hypot(a * cos, b * sin)
    tops, bottoms = pixel_ranges(y, half_heights, height)
    lefts, rights = pixel_ranges(x, half_widths, width)
    seen = np.flatnonzero((tops < bottoms) & (lefts < rights) & (b > 0))[::-1]
    for row in seen[np.argsort(-(a * b)[seen], kind="stable")]:
        # Each row of pixels cuts a chord, and the chords' midpoints lie on one line through the centre.
        rises = (np.arange(tops[row], bottoms[row])[:, None] - y[row]) / half_heights[row]
        middles = x[row] + rises * ((a[row] ** 2 - b[row] ** 2) * cos[row] * sin[row] / half_heights[row])
        halves = np.sqrt(np.maximum(1 - rises**2, 0)) * (a[row] * b[row] / half_heights[row]) + ON_OUTLINE
        columns = np.arange(lefts[row], rights[row])
        inside = (columns >= middles - halves) & (columns <= middles + halves)
        mask[tops[row] : bottoms[row], lefts[row] : rights[row]][inside] = row + 1
    return mask


def pixel_ranges(middles: Floats, halves: Floats, size: int) -> tuple[Indices, Indices]:
    """The first pixel of each interval, and the one after its last."""
    firsts, stops = np.ceil(middles - halves - ON_OUTLINE), np.floor(middles + halves + ON_OUTLINE) + 1
    return firsts.clip(0, size).astype(np.intp), stops.clip(0, size).astype(np.intp)
