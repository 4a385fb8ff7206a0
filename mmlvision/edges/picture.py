"""Checks a picture, and turns it into planes that OpenCV can filter."""

import math
import os
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mmlvision.arrays import Flags, Mixed
from mmlvision.edges.painting import painted_over
from mmlvision.edges.rounding import level_step
from mmlvision.io.pixels import check_size, flatten_alpha
from mmlvision.options import is_number

Source = ArrayLike | str | os.PathLike[str]
Region = tuple[float, float, float, float]  # x, y, width, height
# Brightness, green against magenta, and red against blue. Swapping red and blue only inverts the last, so RGB and BGR
# give one result. The fourth column is in shares of white, and keeps the hues positive.
OPPONENTS = np.array([[0.25, 0.5, 0.25, 0], [-0.25, 0.5, -0.25, 0.5], [0.5, 0, -0.5, 0.5]])
FLOAT_RANGE = 255.0  # levels that pictures of other types than uint8 and uint16 are stretched to
ROOMY = 1e30  # float32 does the stretching if a level is within this factor of one,
NEAR_ZERO = 1e3  # and the darkest pixel within so many levels of zero
SAMPLE = 2000  # values that give the usual range,
OUTLYING = 100  # of which one in this many, at each end, may be a glint or stand for no data
FARTHEST = 1e8  # levels from that range at which such values are cut off, so that their squares fit float32
BOX_MARGIN = 8  # pixels around a mask: there are no edges along the very border of a plane
CHUNK = 1 << 15  # values stretched at a time otherwise, which keeps the float64 temporaries in cache


class Picture(NamedTuple):
    grey: Mixed  # uint8, uint16 or float32
    hues: Sequence[Mixed]  # two planes of the same type at half the size, or none
    valid: Flags | None  # None if every pixel counts
    unit: float  # one level of `grey`, in the levels of the user's picture
    step: float  # between the levels that `grey` was rounded to, or 0
    origin: tuple[int, int]  # x and y of `grey` in the user's picture: only the region, or a mask's box, is kept
    shape: tuple[int, int]  # of the user's picture


def load(image: Source, mask: ArrayLike | None = None, roi: Region | None = None) -> Picture:
    """Reads or checks a picture. Masked and non-finite pixels are painted over, so that their border is no edge."""
    pixels = as_pixels(image)
    shape = pixels.shape[:2]
    box = box_of(roi, shape)
    pixels, origin = pixels[box], (box[1].start, box[0].start)
    if (valid := as_mask(mask, shape, box)) is not None:
        box = box_around(valid)
        pixels, valid = pixels[box], np.ascontiguousarray(valid[box])
        origin = origin[0] + box[1].start, origin[1] + box[0].start
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        pixels = flatten_alpha(pixels)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    unit, step = 1.0, 1.0 if pixels.dtype == np.uint8 else level_step(pixels)
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels, valid, unit = stretched(pixels, valid)
    grey, hues = (pixels, ()) if pixels.ndim == 2 else opponents_of(pixels)
    if valid is not None:
        grey = painted_over(grey, valid)
    if valid is not None and hues:
        whole_blocks = halved(valid.view(np.uint8) * np.uint8(255)) == 255
        hues = [painted_over(hue, whole_blocks) for hue in hues]
    return Picture(np.ascontiguousarray(grey), hues, valid, unit, step / unit, origin, shape)


def opponents_of(pixels: Mixed) -> tuple[Mixed, Sequence[Mixed]]:
    """Brightness, and the two hues at half the size."""
    floating, pixels = pixels.dtype == np.float32, np.ascontiguousarray(pixels)  # floats are a copy of ours
    white = FLOAT_RANGE if floating else np.iinfo(pixels.dtype).max
    opponents = cv2.transform(pixels, OPPONENTS * [1, 1, 1, white], pixels if floating else None)
    return cv2.extractChannel(opponents, 0), cv2.split(halved(opponents))[1:] if min(pixels.shape[:2]) > 1 else ()


def as_pixels(image: Source) -> Any:
    if isinstance(image, str | os.PathLike):
        from mmlvision.io.images import read_image  # the readers take long to import

        return read_image(image)
    if hasattr(image, "getbands"):  # Pillow's: as an array, a palette picture would give its indices
        from mmlvision.io.images import pillow_levels

        image = pillow_levels(cast(Any, image))
    pixels = np.asarray(image)
    if pixels.dtype.kind not in "buif":
        got = "None (a file that could not be read?)" if image is None else f"values of type {pixels.dtype}"
        raise TypeError(f"image must be a path, or an array of real numbers or booleans; got {got}")
    if pixels.size == 0 or not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)):
        raise ValueError(
            f"image must have shape (height, width) or (height, width, 1 to 4 channels), and not be empty; "
            f"got {pixels.shape}"
        )
    check_size(pixels.shape[0], pixels.shape[1], "image")
    if isinstance(image, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(image), np.float32("nan"), pixels)
    return pixels


def box_of(roi: Any, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns that a region touches."""
    if roi is None:
        return slice(0, shape[0]), slice(0, shape[1])
    x, y, width, height = checked_region(roi)
    left, right = max(math.floor(x), 0), math.ceil(min(x + width, shape[1]))
    top, bottom = max(math.floor(y), 0), math.ceil(min(y + height, shape[0]))
    if left >= right or top >= bottom:
        raise ValueError(
            f"roi=({x:g}, {y:g}, {width:g}, {height:g}) lies outside the picture, which is {shape[1]} pixels wide and "
            f"{shape[0]} high; its order is (x, y, width, height)"
        )
    return slice(top, bottom), slice(left, right)


def checked_region(roi: Any) -> Region:
    values = list(roi) if np.iterable(roi) else []
    if len(values) != 4 or not all(is_number(it) and math.isfinite(it) for it in values) or min(values[2:]) <= 0:
        raise ValueError(f"roi must be (x, y, width, height) in pixels, with a width and height above 0; got {roi!r}")
    x, y, width, height = map(float, values)
    return x, y, width, height


def as_mask(mask: ArrayLike | None, shape: tuple[int, ...], box: tuple[slice, slice]) -> Flags | None:
    if mask is None:
        return None
    flags = np.asarray(mask)
    if flags.shape != shape or flags.dtype.kind not in "buif":
        raise ValueError(
            f"mask must be an array of the image's shape {shape}, true where to look; "
            f"got shape {flags.shape} and type {flags.dtype}"
        )
    return None if flags[box].all() else np.ascontiguousarray(flags[box], bool)


def box_around(valid: Flags) -> tuple[slice, slice]:
    def span(used: Mixed) -> slice:
        first, last = np.flatnonzero(used)[[0, -1]].tolist() if used.any() else (0, -1)
        size = -((first - last - 1 - 2 * BOX_MARGIN) // BOX_MARGIN) * BOX_MARGIN  # even sides are halved faster
        return slice(start := max(first - BOX_MARGIN, 0), start + size)

    rows = span(np.asarray(valid.any(1)))
    return rows, span(valid[rows].view(np.uint8).max(0, initial=0))


def stretched(pixels: Any, valid: Flags | None) -> tuple[Mixed, Flags | None, float]:
    """Any real values as float32 from 0 to FLOAT_RANGE, which keeps their detail whatever their offset and size."""
    counted, low, high = pixels, float(pixels.min()), float(pixels.max())
    if not np.isfinite(high - low) or valid is not None:
        finite = np.isfinite(pixels) if pixels.ndim == 2 else np.isfinite(pixels).all(2)
        valid = np.ascontiguousarray(finite if valid is None else finite & valid)
        counted = pixels[valid]
        low, high = (float(counted.min()), float(counted.max())) if counted.size else (0.0, 0.0)
    sample = np.sort(counted.flat[:: counted.size // SAMPLE | 1])
    usual = [float(sample[index]) for index in (len(sample) // OUTLYING, -1 - len(sample) // OUTLYING) if len(sample)]
    if marked := bool(usual) and 0 < NEAR_ZERO * (usual[1] / 2 - usual[0] / 2) < high / 2 - low / 2:
        low, high = usual  # a no-data value must not cost the rest their digits
    unit = max(high / FLOAT_RANGE - low / FLOAT_RANGE, sys.float_info.min)
    result = np.empty(pixels.shape, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):  # only in pixels that do not count
        if pixels.dtype.itemsize <= 4 and 1 / ROOMY < unit < ROOMY and abs(low) < NEAR_ZERO * unit:
            np.subtract(pixels, low, out=result, dtype=np.float32)
            result *= 1 / unit
        else:
            rows = max(CHUNK // pixels[0].size, 1)
            for first in range(0, len(pixels), rows):
                result[first : first + rows] = (
                    np.multiply(pixels[first : first + rows], 0.5, dtype=float) - low / 2
                ) * (2 / unit)
    return np.clip(result, -FARTHEST, FARTHEST, out=result) if marked else result, valid, unit


def halved(plane: Mixed) -> Mixed:
    """The means of blocks of two by two pixels. An odd side loses half a pixel at each end, so that mirrors agree."""
    if plane.shape[0] % 2:
        plane = cv2.addWeighted(plane[:-1], 0.5, plane[1:], 0.5, 0)
    if plane.shape[1] % 2:
        plane = cv2.addWeighted(plane[:, :-1], 0.5, plane[:, 1:], 0.5, 0)
    return cv2.resize(plane, (plane.shape[1] // 2, plane.shape[0] // 2), interpolation=cv2.INTER_AREA)
