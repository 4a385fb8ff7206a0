"""Draws a result over its picture."""

from numbers import Integral
from typing import Any

import cv2
import numpy as np

from mmlvision.edges.picture import Source, as_pixels
from mmlvision.io.pixels import Pixels, flatten_alpha
from mmlvision.results.drawing import paint
from mmlvision.results.kinds import Color

PIXELS_PER_THICKNESS = 800  # of the longer side: outlines stay visible when the picture is shrunk to a screen
MAX_THICKNESS = 1000  # pixels
BAND = 1 << 16  # values converted at a time, which bounds the memory
OVERSHOOT = 0.25  # share of white by which noise or sharpening may take a float picture past black or white


def draw(image: Source, found: Any, *, color: Color | None = None, thickness: int | None = None) -> Pixels:
    """Draws shapes over a copy of a picture.

    Parameters
    ----------
    image : array-like or path
        Grey, colour or with alpha, of any real type. Colour channels keep their order. Bytes, and pictures that
        span 0 to 1 or 0 to 255, keep their brightness; other levels are stretched from black to white.
    found : Detection, Shapes, Shape, or a list of these
        Shapes in the plane. A scaled result is drawn where it was found.
    color : (red, green, blue), optional
        From 0 to 255. By default lines are amber, circles red and ellipses blue.
    thickness : int, optional
        In pixels. By default it grows with the picture.

    Returns
    -------
    ndarray of shape (height, width, 3)
        A new RGB array of bytes.
    """
    if thickness is not None and not (isinstance(thickness, Integral) and 1 <= thickness <= MAX_THICKNESS):
        raise ValueError(f"thickness must be a whole number of pixels from 1 to {MAX_THICKNESS}; got {thickness!r}")
    ink = None if color is None else checked_color(color)
    canvas = as_rgb(as_pixels(image))
    paint(canvas, found, ink, int(thickness or max(round(max(canvas.shape) / PIXELS_PER_THICKNESS), 1)))
    return canvas


def checked_color(color: Any) -> Color:
    levels = np.asarray(color)
    if levels.shape != (3,) or levels.dtype.kind not in "iu" or levels.min() < 0 or levels.max() > 255:
        raise ValueError(f"color must be (red, green, blue), as whole numbers from 0 to 255; got {color!r}")
    red, green, blue = levels.tolist()
    return red, green, blue


def as_rgb(pixels: Pixels) -> Pixels:
    """A new picture of bytes with three channels."""
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        pixels = flatten_alpha(pixels)
    if pixels.dtype != np.uint8:
        pixels = as_bytes(pixels)
    if pixels.ndim == 3 and pixels.shape[2] == 3:
        return np.array(pixels, order="C")
    return cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_GRAY2RGB)


def as_bytes(pixels: Pixels) -> Pixels:
    """Levels from black to white. NaN is black."""
    black, white = shown_range(pixels)
    shown = np.empty(pixels.shape, np.uint8)
    rows = BAND // pixels[0].size + 1
    for top in range(0, len(pixels), rows):
        # Halves, since the difference of two floats may overflow.
        band = np.fmin(np.fmax(pixels[top : top + rows], black, dtype=float), white) / 2 - black / 2
        shown[top : top + rows] = band / (white / 2 - black / 2) * 255 + 0.5
    return shown


def shown_range(pixels: Pixels) -> tuple[float, float]:
    """The levels that stand for black and white."""
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite([low, high]).all():
        finite = pixels[np.isfinite(pixels)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    for white in (1.0, 255.0):
        slack = OVERSHOOT * white if pixels.dtype.kind == "f" else 0
        if low >= -slack and OVERSHOOT * white <= high <= white + slack:
            return 0.0, white
    return (low, high) if low / 2 < high / 2 else (0.0, max(high, 1.0))
