"""Reads the pages of a TIFF as a viewer shows them."""

import struct
from collections.abc import Container, Iterator
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from mmlvision.io.pixels import Pixels, check_size, flatten_alpha, full_scale, upright

JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)  # their decoder turns YCbCr into RGB


def open_tiff(file: BinaryIO) -> tifffile.TiffFile:
    return tifffile.TiffFile(file, name="picture.tif")


def lone_page_size(file: BinaryIO) -> int | None:
    """The number of pixels, if the file has just one picture."""
    with open_tiff(file) as tiff:
        page = first_page(tiff)
        check_size(page.imagelength, page.imagewidth)
        if len(tiff.pages) > 1 or page.imagedepth > 1 or promised_pages(tiff) > 1 or not ends_properly(tiff):
            return None
        return int(page.imagelength * page.imagewidth)


def tiff_pages(file: BinaryIO, skipped: Container[int] = ()) -> Iterator[tuple[int, Pixels]]:
    """Each picture with its number. Thumbnails and the smaller levels of a pyramid are left out."""
    with open_tiff(file) as tiff:
        first = first_page(tiff)
        check_size(first.imagelength, first.imagewidth)
        number = 0
        if len(tiff.pages) == 1 and promised_pages(tiff) > 1 and first.is_final:
            # ImageJ describes only the first page of a large stack, and the others follow its bytes.
            for number in range(promised_pages(tiff)):
                start = first.dataoffsets[0] + number * first.nbytes
                if start + first.nbytes > tiff.filehandle.size:
                    raise ValueError(f"the file is cut short after {number} pages")
                if number not in skipped:
                    tiff.filehandle.seek(start)
                    samples = tiff.filehandle.read_array(tiff.byteorder + first.dtype.char, first.size)
                    yield number, shown(first, samples.reshape(first.shaped)[:, 0])
            return
        for page in tiff.pages:
            page = page.aspage()
            if page.index and (page.is_reduced or page.is_mask):
                continue
            numbers = range(number, number := number + page.imagedepth)
            if any(it not in skipped for it in numbers):
                layers = decoded(page, tiff.filehandle.size)
                yield from ((it, shown(page, layers[:, it - numbers.start])) for it in numbers if it not in skipped)
        if not ends_properly(tiff):
            raise ValueError(f"the file is cut short after {number} pages")


def first_page(tiff: Any) -> Any:
    if not tiff.pages:
        raise ValueError("the file is damaged or cut short: it has no pages")
    return tiff.pages.first


def promised_pages(tiff: Any) -> int:
    return int((tiff.imagej_metadata or {}).get("images", 1))


def ends_properly(tiff: Any) -> bool:
    """Whether the last page says that it is the last. tifffile only logs a link that leads nowhere."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    return tiff.filehandle.read(tiff.tiff.offsetsize) == struct.pack(tiff.tiff.offsetformat, 0)


def decoded(page: Any, file_size: int) -> Pixels:
    """A page's samples, by plane, depth, row, column and channel."""
    check_size(page.imagelength * page.imagedepth, page.imagewidth)
    if any(start + size > file_size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True)):
        raise ValueError("the file is cut short")
    return page.asarray(squeeze=False)


def shown(page: Any, samples: Pixels) -> Pixels:
    samples = np.moveaxis(samples, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    pixels = colours(page, samples)
    if page.extrasamples and page.extrasamples[0] != EXTRASAMPLE.UNSPECIFIED:
        alpha = samples[..., -len(page.extrasamples), None]
        if page.extrasamples[0] == EXTRASAMPLE.ASSOCALPHA:  # the colours were multiplied by it
            cover = alpha / np.float32(full_scale(alpha))
            pixels = np.minimum(pixels / np.where(cover > 0, cover, 1), full_scale(alpha)).astype(pixels.dtype)
        pixels = flatten_alpha(np.concatenate([pixels, alpha], axis=2))
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    return upright(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels, page.tags.valueof("Orientation", 1))


def colours(page: Any, samples: Pixels) -> Pixels:
    """One channel in which more is brighter, or red, green and blue."""
    white = 1.0 if samples.dtype.kind == "f" else 2**page.bitspersample - 1
    match page.photometric:
        case PHOTOMETRIC.MINISWHITE:
            return white - samples[..., :1] if samples.dtype.kind in "uf" else ~samples[..., :1]
        case PHOTOMETRIC.MINISBLACK | PHOTOMETRIC.CFA:
            return samples if samples.shape[2] == 3 and not any(page.extrasamples) else samples[..., :1]
        case PHOTOMETRIC.PALETTE:
            return page.colormap.T[samples[..., 0].astype(np.uint16, copy=False)]
        case PHOTOMETRIC.SEPARATED if samples.shape[2] >= 4:
            return ((white - samples[..., :3]) * (1 - samples[..., 3:4] / np.float32(white))).astype(samples.dtype)
        case PHOTOMETRIC.YCBCR if page.compression not in JPEG:
            import cv2

            return cv2.cvtColor(samples[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
        case PHOTOMETRIC.RGB | PHOTOMETRIC.YCBCR if samples.shape[2] >= 3:
            return samples[..., :3]
    raise ValueError(f"expected a grey, RGB, palette, CMYK or YCbCr TIFF; got {page.photometric!r}")
