"""Reads a picture file as a viewer shows it."""

import importlib
import struct
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image

from mmlvision.io.files import PathLike, reading
from mmlvision.io.pixels import Pixels, check_size, flatten_alpha, upright

# Pillow's name for each format that it reads for us, and the module that registers it.
PLUGINS = {"JPEG": "Jpeg", "PNG": "Png", "BMP": "Bmp", "WEBP": "WebP", "GIF": "Gif", "PPM": "Ppm"}
PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "I;16", "F")  # Pillow's modes whose numbers are the levels shown
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PNG_DEPTH_AT = 24  # bytes from the file's start


def read_image(path: PathLike) -> Pixels:
    """Reads a picture as a viewer shows it: turned upright, and with transparency laid on a plain backdrop.

    Parameters
    ----------
    path : str or Path
        A local PNG, JPEG, TIFF, WebP, BMP, GIF or PNM file. Of several pages, the first is read.

    Returns
    -------
    ndarray
        Grey ``(h, w)`` or RGB ``(h, w, 3)``, in the file's own depth.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is no picture, is damaged or cut short, or has more than 300 million pixels.
    """
    with reading(path) as file:
        return first_picture(file)


def first_picture(file: BinaryIO) -> Pixels:
    if is_tiff(file):
        from mmlvision.io.tiffs import tiff_pages

        return next(tiff_pages(file))[1]
    return decode(open_picture(file), file)


def is_tiff(file: BinaryIO) -> bool:
    signature = file.read(4)
    file.seek(0)
    return signature in TIFF_SIGNATURES


def open_picture(file: BinaryIO) -> Image.Image:
    """Reads the header alone. `Image.open` would refuse large photographs, by a limit that is not ours to change."""
    signature = file.read(16)
    file.seek(0)
    for name, plugin in PLUGINS.items():
        importlib.import_module(f"PIL.{plugin}ImagePlugin")
        opener, accepts = Image.OPEN[name]
        if accepts and accepts(signature) is True:
            picture = opener(file, "")
            check_size(picture.height, picture.width)
            return picture
    raise ValueError("expected a PNG, JPEG, TIFF, WebP, BMP, GIF or PNM picture")


def decode(picture: Image.Image, file: BinaryIO) -> Pixels:
    pixels = levels(picture, file)
    if pixels.ndim == 3 and pixels.shape[2] != 3:
        pixels = flatten_alpha(pixels if pixels[..., -1].any() else np.zeros_like(pixels))
    return upright(pixels, orientation(picture))


def orientation(picture: Image.Image) -> int:
    """Viewers show a picture whose EXIF block is damaged as it is stored."""
    try:
        return Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)  # PNG's own would decode once more
    except (SyntaxError, ValueError, struct.error):
        return 1


def levels(picture: Image.Image, file: BinaryIO) -> Pixels:
    """Grey or RGB levels, and alpha if there is any."""
    if picture.format == "PNG" and not picture.tell():
        file.seek(PNG_DEPTH_AT)
        if file.read(1) == b"\x10":  # Pillow keeps only 8 bits of a 16-bit colour
            import imagecodecs

            file.seek(0)
            return imagecodecs.png_decode(file.read())
    return pillow_levels(picture)


def pillow_levels(picture: Image.Image) -> Pixels:
    """What Pillow would show. `np.array` alone gives a palette's indices, and CMYK's inks."""
    if picture.has_transparency_data:
        mode = "LA" if picture.mode in ("1", "L", "LA") else "RGBA"
    else:
        mode = picture.mode if picture.mode in PLAIN_MODES else "L" if picture.mode == "1" else "RGB"
    return np.array(picture if mode == picture.mode else picture.convert(mode))
