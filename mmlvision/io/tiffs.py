"""Reads the pages of a TIFF as a viewer shows them."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from mmlvision.io.pixels import Pixels, check_size, flatten_alpha, upright


def tiff_pages(file: BinaryIO) -> Iterator[Pixels]:
    with tifffile.TiffFile(file) as tiff:
        for page in tiff.pages:
            yield shown(page)


def shown(page: Any) -> Pixels:
    check_size(page.imagelength, page.imagewidth)
    pixels = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    if page.photometric == PHOTOMETRIC.PALETTE:
        pixels = page.colormap.T[pixels[..., 0]]
    if pixels.shape[2] in (2, 4):
        pixels = flatten_alpha(pixels)
    return upright(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels, page.tags.valueof("Orientation", 1))
