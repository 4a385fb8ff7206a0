"""What holds for every picture, from a file or an array: the limit on its size, and how transparency shows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]  # grey (h, w) or colour (h, w, channels), of any real dtype

MAX_PIXELS = 300_000_000  # per picture; the largest phone and camera sensors have 200 million
FULL_SCALES = (1, 255, 65535)  # the levels that stand for white, or for opaque
BACKDROPS = (1.0, 0.0, 0.5)  # shares of white, in order of preference
FAINT = 0.25  # share of white: a colour nearer than this to the backdrop is hard to see on it
BAND = 1 << 16  # pixels blended at a time: they stay in the processor's cache
RIM_SAMPLE = 1 << 20  # pixels of a rim that choose the backdrop, at most


def check_size(height: int, width: int, name: str = "the picture") -> None:
    """Refuses a picture that is past the limit."""
    if height * width > MAX_PIXELS:
        raise ValueError(f"{name} has {width:,} x {height:,} pixels, and the limit is {MAX_PIXELS:,} pixels")


def has_transparency(array: Pixels) -> bool:
    """Whether the last channel varies."""
    return bool(array.size) and bool((array[..., -1] != array[0, 0, -1]).any())


def flatten_alpha(array: Pixels) -> Pixels:
    """Lays an (h, w, 2) or (h, w, 4) picture on a plain backdrop, giving (h, w) or (h, w, 3) in the same dtype.

    The backdrop is white, unless black or grey shows more of the drawing. A last channel that is the same
    everywhere is only dropped: screen grabs pad their pixels with zeros there.
    """
    colours, alpha = array[..., :-1], array[..., -1]
    if has_transparency(array):
        opaque = full_scale(alpha)
        white = 255.0 if array.dtype == np.uint8 else max(opaque, full_scale(colours))
        packed = blend(colours, alpha, opaque, white * choose_backdrop(colours, alpha, white))
    else:
        packed = np.empty(colours.shape, colours.dtype)
        for channel in range(colours.shape[2]):  # NumPy copies runs of three slowly
            packed[..., channel] = colours[..., channel]
    return packed[..., 0] if colours.shape[2] == 1 else packed


def full_scale(levels: Pixels) -> float:
    top = float(np.max(levels, initial=0, where=np.isfinite(levels) if levels.dtype.kind == "f" else True))
    return next((float(scale) for scale in FULL_SCALES if top <= scale), top)


def choose_backdrop(colours: Pixels, alpha: Pixels, white: float) -> float:
    """The share of white that hides the fewest of the pixels on the drawing's rim."""
    rim = np.zeros(alpha.shape, bool)
    rim[1:] |= alpha[1:] > alpha[:-1]
    rim[:-1] |= alpha[:-1] > alpha[1:]
    rim[:, 1:] |= alpha[:, 1:] > alpha[:, :-1]
    rim[:, :-1] |= alpha[:, :-1] > alpha[:, 1:]
    places = np.flatnonzero(rim)
    sample = np.unravel_index(places[:: len(places) // RIM_SAMPLE + 1], rim.shape)
    shades = colours[sample] / white
    return min(BACKDROPS, key=lambda backdrop: np.count_nonzero((np.abs(shades - backdrop) < FAINT).all(axis=1)))


def blend(colours: Pixels, alpha: Pixels, opaque: float, backdrop: float) -> Pixels:
    blended = np.empty(colours.shape, colours.dtype)
    rows = BAND // alpha.shape[1] + 1
    for top in range(0, len(alpha), rows):
        band = slice(top, top + rows)
        cover = np.clip(alpha[band].astype(np.result_type(alpha, np.float32)) / opaque, 0, 1)
        shown, behind = cover > 0, backdrop * (1 - cover)
        for channel in range(colours.shape[2]):  # NumPy works slowly on runs of three
            levels = colours[band, :, channel]
            if colours.dtype.kind == "f":
                blended[band, :, channel] = np.where(shown, levels, 0) * cover + behind
            else:
                blended[band, :, channel] = np.rint(levels * cover + behind)
    return blended


def upright(pixels: Pixels, orientation: int) -> Pixels:
    """Undoes an EXIF or TIFF orientation, from 1 (upright) to 8."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)
