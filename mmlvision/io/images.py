"""Reads a picture file as a viewer shows it."""

import contextlib
import importlib
import io
import os
import struct
import threading
import zlib
from collections.abc import Container, Iterator
from typing import BinaryIO

import imageio.v3 as iio
import numpy as np
from PIL import ExifTags, Image

from mmlvision.io.deep import deep_levels
from mmlvision.io.files import PathLike, reading
from mmlvision.io.pixels import MAX_PIXELS, Pixels, check_size, flatten_alpha, upright

# Pillow's name for each format that it reads for us, and the module that registers it.
PLUGINS = {"JPEG": "Jpeg", "PNG": "Png", "BMP": "Bmp", "WEBP": "WebP", "GIF": "Gif", "PPM": "Ppm"}
PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "F")  # Pillow's modes whose numbers are the levels shown
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PNG_CHUNK = struct.Struct(">I4s")  # a chunk's length and kind
PNG_CHECKSUM = 4  # bytes after each chunk
PNG_TAGS = (b"IHDR", b"eXIf", b"tEXt", b"zTXt", b"iTXt")  # the header, and the chunks that can hold an orientation

PILLOWS_LIMIT = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=PILLOWS_LIMIT.acquire, after_in_parent=PILLOWS_LIMIT.release, after_in_child=PILLOWS_LIMIT.release
    )


def read_image(path: PathLike) -> Pixels:
    """Reads a picture as a viewer shows it: turned upright, and with transparency laid on a plain backdrop.

    Parameters
    ----------
    path : str or Path
        A local PNG, JPEG, TIFF, WebP, BMP, GIF or PNM file. Of several pages, the first is read.

    Returns
    -------
    ndarray
        Grey ``(h, w)`` or RGB ``(h, w, 3)``, in the file's own depth. A map with pixels that it marks as having no
        data comes as floats, with NaN there.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is no picture, is damaged or cut short, has separate bands, or has more than 300 million pixels.
    """
    with reading(path) as file:
        return first_picture(file)


def first_picture(file: BinaryIO) -> Pixels:
    if is_tiff(file):
        from mmlvision.io.tiffs import first_tiff_picture

        return first_tiff_picture(file)
    return still(file)


def is_tiff(file: BinaryIO) -> bool:
    signature = file.read(4)
    file.seek(0)
    return signature in TIFF_SIGNATURES


@contextlib.contextmanager
def our_limit() -> Iterator[None]:
    """Pillow checks a header against a limit for the whole program, which a phone's photograph exceeds."""
    with PILLOWS_LIMIT:
        usual = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = usual and MAX_PIXELS
        try:
            yield
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            raise ValueError(f"the picture is too large: the limit is {MAX_PIXELS:,} pixels") from None
        finally:
            Image.MAX_IMAGE_PIXELS = usual


def open_picture(file: BinaryIO) -> Image.Image:
    """Reads the header alone, and lets only our formats through. `Image.open` would refuse large photographs."""
    signature = file.read(16)
    file.seek(0)
    for name, plugin in PLUGINS.items():
        importlib.import_module(f"PIL.{plugin}ImagePlugin")
        opener, accepts = Image.OPEN[name]
        if accepts and accepts(signature) is True:
            with our_limit():
                picture = opener(file, "")
            check_size(picture.height, picture.width)
            return picture
    raise ValueError("expected a PNG, JPEG, TIFF, WebP, BMP, GIF or PNM picture")


def still(file: BinaryIO) -> Pixels:
    """The first frame of a file that Pillow knows. imageio closes the file."""
    picture = open_picture(file)
    orientation = orientation_of(png_tags(file) if picture.format == "PNG" else picture)
    if (pixels := deep_levels(file)) is not None:
        return shown(pixels, orientation)
    # imageio fails on damaged EXIF, and keeps to Pillow's limit on size, which is below ours.
    # Given a GIF, it changes how Pillow decodes all later ones in the user's program.
    large = picture.height * picture.width > (Image.MAX_IMAGE_PIXELS or MAX_PIXELS)
    if orientation is None or large or picture.format == "GIF":
        return shown(pillow_levels(picture), orientation)
    return shown(iio.imread(file, plugin="pillow", index=0, mode=needed_mode(picture)), orientation)


def animation_frames(file: BinaryIO, skipped: Container[int]) -> Iterator[tuple[int, Pixels]]:
    """Each frame with its number. A frame's transparency decides its mode, which imageio fixes for all at once."""
    picture = open_picture(file)
    for number in range(getattr(picture, "n_frames", 1)):
        if number not in skipped:
            picture.seek(number)
            yield number, shown(pillow_levels(picture), orientation_of(picture))


def shown(pixels: Pixels, orientation: int | None) -> Pixels:
    if pixels.ndim == 3 and pixels.shape[2] != 3:
        pixels = flatten_alpha(pixels if pixels[..., -1].any() else np.zeros_like(pixels))
    return upright(pixels, orientation or 1)


def orientation_of(picture: Image.Image) -> int | None:
    """None if the EXIF block is damaged. Viewers then show the picture as it is stored."""
    try:
        tags = dict(Image.Image.getexif(picture))  # PNG's own method would decode the pixels
    except (SyntaxError, ValueError, struct.error):
        return None
    return tags.get(ExifTags.Base.Orientation, 1)


def png_tags(file: BinaryIO) -> Image.Image:
    """A PNG's header and tags without its pixels. Tags may follow them, and Pillow finds those only by decoding."""
    file.seek(0)
    kept = [file.read(PNG_CHUNK.size)]  # the signature is as long
    while len(start := file.read(PNG_CHUNK.size)) == PNG_CHUNK.size and not start.endswith(b"IEND"):
        length, kind = PNG_CHUNK.unpack(start)
        if kind not in PNG_TAGS:
            file.seek(length + PNG_CHECKSUM, os.SEEK_CUR)
            continue
        body, checksum = file.read(length), file.read(PNG_CHECKSUM)
        if zlib.crc32(kind + body) == int.from_bytes(checksum):  # viewers pass over a damaged tag
            kept.append(start + body + checksum)
    return open_picture(io.BytesIO(b"".join(kept) + PNG_CHUNK.pack(0, b"IDAT")))


def needed_mode(picture: Image.Image) -> str | None:
    """The mode to convert to, if the picture's own numbers are not the levels shown, but indices or inks."""
    if picture.has_transparency_data:
        mode = "LA" if picture.mode in ("1", "L", "LA") else "RGBA"
    else:
        mode = picture.mode if picture.mode in PLAIN_MODES else "L" if picture.mode == "1" else "RGB"
    return None if mode == picture.mode else mode


def pillow_levels(picture: Image.Image) -> Pixels:
    """Grey or RGB levels as Pillow would show them, and alpha if there is any."""
    return np.array(picture.convert(mode) if (mode := needed_mode(picture)) else picture)
