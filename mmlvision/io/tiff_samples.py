"""Turns the samples of a TIFF's page into the picture that a viewer shows."""

from typing import Any

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, RESUNIT

from mmlvision.arrays import Flags
from mmlvision.io.pixels import Pixels, check_size, flatten_alpha, full_scale, upright

JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)  # their decoder turns YCbCr into RGB
GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
FLOAT32_END = 3.4028e38  # the range's end is a usual no-data value, and its text is often rounded
STRETCHES = (1.01, 4.5)  # ratios of a scan's two resolutions: less is rounding, and no fax or scanner has more


def alpha_place(page: Any) -> int | None:
    """Which of a pixel's samples is its opacity."""
    extras = enumerate(page.extrasamples, page.samplesperpixel - len(page.extrasamples))
    return next((place for place, kind in extras if place > 0 and kind != EXTRASAMPLE.UNSPECIFIED), None)


def separate_bands(page: Any) -> list[int]:
    """The samples that are each a picture. Empty if they make one together: three bands pass for RGB."""
    bands = [place for place in range(page.samplesperpixel) if place != alpha_place(page)]
    return bands if page.photometric in GREYS and len(bands) not in (1, 3) else []


def shown(page: Any, planes: Pixels, band: int | None, hidden: Flags | None) -> Pixels:
    """`planes` holds samples by plane, row, column and channel. Pixels that are `hidden` or have no data become NaN."""
    samples = np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    alpha = alpha_place(page)
    if band is not None:
        levels = samples[..., band, None]
    else:
        levels = samples if alpha is None else np.delete(samples, alpha, axis=2)
    pixels = colours(page, levels)
    if alpha is not None:
        pixels = on_backdrop(pixels, samples[..., alpha, None], EXTRASAMPLE.ASSOCALPHA in page.extrasamples)
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    for missing in hidden, without_data(page, levels):
        if missing is not None and missing.any():
            pixels = pixels.astype(np.result_type(pixels, np.float32))
            pixels[missing] = np.nan
    pixels = with_square_pixels(page, pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
    return upright(pixels, page.tags.valueof("Orientation", 1))


def colours(page: Any, samples: Pixels) -> Pixels:
    """One channel in which more is brighter, or red, green and blue."""
    white = 1.0 if samples.dtype.kind == "f" else 2**page.bitspersample - 1
    match page.photometric:
        case PHOTOMETRIC.MINISWHITE:
            return white - samples if samples.dtype.kind in "uf" else ~samples
        case PHOTOMETRIC.MINISBLACK | PHOTOMETRIC.CFA if samples.shape[2] in (1, 3):
            return samples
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


def on_backdrop(pixels: Pixels, alpha: Pixels, premultiplied: bool) -> Pixels:
    if premultiplied:
        cover = alpha / np.float32(full_scale(alpha))
        pixels = np.minimum(pixels / np.where(cover > 0, cover, 1), full_scale(alpha)).astype(pixels.dtype)
    return flatten_alpha(np.concatenate([pixels, alpha], axis=2))


def without_data(page: Any, samples: Pixels) -> Flags | None:
    """The pixels that hold GDAL's no-data value. In a photograph one channel may be 0 or 255, so there all must."""
    if (text := page.tags.valueof("GDAL_NODATA")) is None:
        return None
    try:
        value = float(text.replace(",", "."))
    except ValueError:  # such as 1.#QNAN, from an old build for Windows: NaN needs no marking
        return None
    if samples.dtype == np.float32 and abs(value) >= FLOAT32_END:
        marked = samples >= FLOAT32_END if value > 0 else samples <= -FLOAT32_END
    else:
        marked = samples == value
    return np.asarray(marked.all(axis=2) if samples.dtype.kind == "u" else marked.any(axis=2))


def with_square_pixels(page: Any, pixels: Pixels) -> Pixels:
    """Stretches a fax or a scan with two resolutions. Maps and microscopes' pictures keep their grid."""
    scanned = page.resolutionunit in (RESUNIT.INCH, RESUNIT.CENTIMETER) and {282, 283} <= set(page.tags.keys())
    across, down = page.resolution
    if not scanned or page.is_geotiff or page.parent.is_imagej or page.parent.is_ome or not min(across, down) > 0:
        return pixels
    finest = max(across, down)
    if not STRETCHES[0] < finest / min(across, down) < STRETCHES[1]:
        return pixels
    import cv2

    height, width = round(page.imagelength * finest / down), round(page.imagewidth * finest / across)
    check_size(height, width)
    resizable = pixels.dtype in (np.uint8, np.uint16, np.int16, np.float32)
    return cv2.resize(pixels if resizable else pixels.astype(float), (width, height), interpolation=cv2.INTER_LINEAR)
