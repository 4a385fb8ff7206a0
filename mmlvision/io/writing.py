"""Encodes a picture for a file."""

import io
from typing import Any

import imageio.v3 as iio

from mmlvision.io.pixels import Pixels

JPEG = {"quality": 95, "subsampling": 0}  # thin coloured outlines need the hues at full resolution
TIFF = {"compression": "tiff_lzw"}
SETTINGS: dict[str, dict[str, Any]] = {  # Pillow's, for each suffix; they favour speed over size
    ".png": {"compress_level": 1},
    ".jpg": JPEG,
    ".jpeg": JPEG,
    ".tif": TIFF,
    ".tiff": TIFF,
    ".webp": {"lossless": True, "method": 0, "quality": 0},
    ".bmp": {},
}
PICTURE_SUFFIXES = tuple(SETTINGS)
LONGEST_SIDES = {".jpg": 65_500, ".jpeg": 65_500, ".webp": 16_383}  # pixels


def encode_picture(pixels: Pixels, suffix: str) -> bytes:
    """The bytes of a file with this suffix, for a grey or RGB picture of bytes."""
    if (suffix := suffix.lower()) not in SETTINGS:
        raise ValueError(f"a picture's name must end in one of {', '.join(PICTURE_SUFFIXES)}; got {suffix!r}")
    if suffix in LONGEST_SIDES and max(pixels.shape[:2]) > LONGEST_SIDES[suffix]:
        raise ValueError(f"{suffix} holds no side longer than {LONGEST_SIDES[suffix]:,} pixels. Save it as .png")
    iio.imwrite(file := io.BytesIO(), pixels, plugin="pillow", extension=suffix, is_batch=False, **SETTINGS[suffix])
    return file.getvalue()
