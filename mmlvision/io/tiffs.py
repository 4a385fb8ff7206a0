"""Finds the pictures in a TIFF, among its pages, pyramid levels, masks and stacks.

This calls tifffile itself, since imageio shows neither a page's tags and place nor whether the file is whole.
"""

import contextlib
import itertools
import json
import math
import struct
from collections.abc import Container, Iterator
from typing import Any, BinaryIO

import tifffile

from mmlvision.arrays import Flags
from mmlvision.io.pixels import Pixels, check_size
from mmlvision.io.tiff_samples import separate_bands, shown

MAX_CHANNELS = 5  # of one picture: CMYK and alpha. More samples a pixel count as more pixels
LEAST_REDUCTION = 1.5  # from a picture to a level of its pyramid, which usually halves it


def open_tiff(file: BinaryIO) -> tifffile.TiffFile:
    return tifffile.TiffFile(file, name="picture.tif")


def lone_page_size(file: BinaryIO) -> int | None:
    """The number of pixels, if the file has just one picture."""
    with open_tiff(file) as tiff:
        page = next(pages := picture_pages(tiff))
        with contextlib.suppress(Exception):  # a later page's fault is met again, after the frames before it
            if next(pages, None) is None and stacked_pages(tiff, page) * frames_in(page) == 1 and ends_properly(tiff):
                return math.prod(sides(page))
    return None


def first_tiff_picture(file: BinaryIO) -> Pixels:
    """Bands are no pages: the first alone would pass for the whole picture."""
    with open_tiff(file) as tiff:
        if bands := separate_bands(next(picture_pages(tiff))):
            raise ValueError(
                f"expected grey or colour, and the TIFF has {len(bands)} bands. detect_many and the command take each "
                "as a frame; or read the file with tifffile, and pass the band that you want as an array"
            )
        return next(numbered_frames(tiff, ()))[1]


def tiff_frames(file: BinaryIO, skipped: Container[int]) -> Iterator[tuple[int, Pixels]]:
    """Each picture with its number."""
    with open_tiff(file) as tiff:
        yield from numbered_frames(tiff, skipped)


def numbered_frames(tiff: Any, skipped: Container[int]) -> Iterator[tuple[int, Pixels]]:
    count = 0
    for page in picture_pages(tiff):
        for place in range(stacked_pages(tiff, page)):
            numbers = range(count, count := count + frames_in(page))
            if all(number in skipped for number in numbers):
                continue
            samples, hidden = decoded(tiff, page, place), masked_out(tiff, page)
            bands: list[int | None] = [*separate_bands(page)] or [None]
            parts = itertools.product(range(page.imagedepth), bands)
            for number, (layer, band) in zip(numbers, parts, strict=True):
                if number not in skipped:
                    yield number, shown(page, samples[:, layer], band, hidden)
    if not ends_properly(tiff):
        raise ValueError(f"the file is cut short after {count} pages")


def frames_in(page: Any) -> int:
    return int(page.imagedepth) * (len(separate_bands(page)) or 1)


def picture_pages(tiff: Any) -> Iterator[Any]:
    """The pages that are no thumbnail, label, mask or smaller level of a pyramid. There is at least one."""
    if not tiff.pages:
        raise ValueError("the file is damaged or cut short: it has no pages")
    first = tiff.pages.first
    pages = linked_pages(tiff)
    if first.is_svs or first.is_ndpi or first.is_bif or first.is_qpi or first.is_philips:  # a microscope's slide
        listed = list(pages)
        largest = max(map(sides, listed), key=math.prod)
        pages = (page for page in listed if sides(page) == largest)
    found, tiled = False, set[tuple[int, int]]()
    for page in pages:
        if not (page.is_reduced or page.is_mask or any(is_level(sides(page), full) for full in tiled)):
            found = True
            tiled |= {sides(page)} if page.is_tiled else set()
            yield checked(page)
    if not found:
        if first.subifds or first.is_dng:
            raise ValueError("the file's only page is a preview, as in a camera's raw file. Export it as TIFF or PNG")
        yield checked(first)  # a level that was saved alone


def linked_pages(tiff: Any) -> Iterator[Any]:
    """One wrong bit can make a page link back to an earlier one, and tifffile would go round for ever."""
    seen: set[int] = set()
    for page in tiff.pages:
        if page.offset in seen:
            raise ValueError(f"the file is damaged: page {len(seen)} links back to an earlier one")
        seen.add(page.offset)
        yield page.aspage()


def sides(page: Any) -> tuple[int, int]:
    return page.imagelength, page.imagewidth


def is_level(small: tuple[int, int], full: tuple[int, int]) -> bool:
    """Whether some reduction of the full sides rounds to the small ones."""
    least = max(side / (part + 1) for side, part in zip(full, small, strict=True))
    return all(LEAST_REDUCTION * part <= side > least * (part - 1) for side, part in zip(full, small, strict=True))


def checked(page: Any) -> Any:
    check_size(*sides(page))
    layers = page.imagedepth * math.ceil(page.samplesperpixel / MAX_CHANNELS)
    check_size(page.imagelength * layers, page.imagewidth, "the page, with all its layers and bands,")
    if page.dtype is None or page.dtype.kind not in "buif" or 0 in page.shaped:
        raise ValueError(f"expected pixels of real numbers; got {page.dtype} of shape {page.shape}")
    return page


def stacked_pages(tiff: Any, page: Any) -> int:
    """ImageJ, MetaMorph and tifffile may describe only a stack's first page. The others follow its bytes."""
    if page.is_shaped and '"truncated": true' in page.shaped_description:
        return max(math.prod(json.loads(page.shaped_description)["shape"]) // int(page.size), 1)
    if page.is_stk and len(tiff.pages) == 1:
        return max(int(tiff.stk_metadata["NumberPlanes"]), 1)
    if page.is_imagej and len(tiff.pages) == 1:
        return max(int(tiff.imagej_metadata.get("images", 1)), 1)
    return 1


def ends_properly(tiff: Any) -> bool:
    """Whether the last page says that it is the last. tifffile only logs a link that leads nowhere."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    return tiff.filehandle.read(tiff.tiff.offsetsize) == struct.pack(tiff.tiff.offsetformat, 0)


def decoded(tiff: Any, page: Any, place: int = 0) -> Pixels:
    """The samples of a page, or of one that is stacked behind it: by plane, depth, row, column and channel."""
    file = tiff.filehandle
    if not place:
        if any(start + size > file.size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True)):
            raise ValueError("the file is cut short")
        return page.asarray(squeeze=False)
    start = page.dataoffsets[0] + place * page.nbytes
    if not page.is_final or start + page.nbytes > file.size:
        raise ValueError(f"the file is cut short after {place} of the {stacked_pages(tiff, page)} pages that it states")
    file.seek(start)
    return file.read_array(tiff.byteorder + page.dtype.char, page.size).reshape(page.shaped)


def masked_out(tiff: Any, page: Any) -> Flags | None:
    """The pixels without data, where GDAL has put a mask among the levels that follow a map."""
    for index in range(page.index + 1, len(tiff.pages)) if page.is_geotiff else ():
        other = tiff.pages[index].aspage()
        if other.is_mask and other.shape == sides(page):
            return decoded(tiff, other).reshape(other.shape) == 0
        if not (other.is_mask or other.is_reduced):
            break
    return None
