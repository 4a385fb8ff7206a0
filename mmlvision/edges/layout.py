"""Where the planes of a picture lie in memory. Each is a *layer*: brightness or a hue, at one octave."""

import functools
import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Records
from mmlvision.compiling import inlined, part
from mmlvision.lanes import WIDTH

LEAST_SIDE = WIDTH  # pixels of the coarsest plane, which smooths the lumps off an outline that fills the picture
TILE = 64  # pixels: the side of a region, which has one noise. It is up to twice that in a layer of over
MANY_TILES = 16  # so many along one side, for speed,
MOST_TILES = 160  # and more where 16 bits could not number them
GUIDE = 2  # octaves up to the layer that shows the light: a nearer one would take a soft edge for it
REACH = 2  # cells to each side in the light's median

# The smoothed layers follow one another in one flat array, each padded to whole squares of WIDTH pixels.
LAYER = np.dtype(
    [
        ("width", int),
        ("height", int),
        ("first", int),  # its first pixel in that array,
        ("pitch", int),  # and the way from one row to the next
        ("source", int),  # the same before smoothing; see `planes.Planes`
        ("source_pitch", int),
        ("finer", int),  # the layer that it is halved from, or -1
        ("rows", int),  # of its regions,
        ("columns", int),
        ("first_tile", int),  # and the number of the first of those
        ("hue", int),
        ("scale", float),  # the width of its pixels, in the picture's
        ("left", float),  # the middle of its first pixel, in the picture
        ("top", float),
        ("smoothing", float),  # the Gaussian's sigma, in its own pixels
        ("guide", int),  # the coarser layer that shows its light, or 0; see `light`
        *((name, int) for name in ("light", "light_pitch", "light_rows", "light_columns")),  # the cells of that
    ]
)


class Layout(NamedTuple):
    layers: Records  # the finest first, and brightness before hue
    sources: int  # the pixels of all but the finest


@inlined
def padded(length: int) -> int:
    return -(-length // WIDTH) * WIDTH


def tiles_along(side: int) -> int:
    return min(max(min(round(side / TILE), MANY_TILES), side // (2 * TILE), 1), MOST_TILES)


@functools.lru_cache(maxsize=64)
def lay_out(height: int, width: int, hues: int) -> Layout:
    """Every octave of a picture, with so many planes of hue from the second on."""
    rows, places = list[tuple](), dict[tuple[int, int], int]()
    first = source = tiles = 0
    for level in range(max((min(height, width) // LEAST_SIDE).bit_length(), 1)):
        high, wide, scale = height >> level, width >> level, 1 << level
        regions = [tiles_along(side) for side in (high, wide)]
        corner = [(whole - 1 - (side - 1) * scale) / 2 for whole, side in ((width, wide), (height, high))]
        for channel in range(1 + hues * (level > 0)):
            memory = first, padded(wide), source, max(wide, WIDTH), places.get((level - 1, channel), -1)
            places[level, channel] = len(rows)
            rows.append((wide, high, *memory, *regions, tiles, channel > 0, scale, *corner, 0.0, 0, 0, 0, 0, 0))
            first, tiles = first + padded(high) * padded(wide), tiles + math.prod(regions)
            source += high * wide * (level > 0)
    return Layout(with_guides(np.array(rows, LAYER), places), source)


def with_guides(layers: Records, places: dict[tuple[int, int], int]) -> Records:
    """`places` are the layers' rows, by octave and channel. A layer that has no guide has one cell, without a slope."""
    first = 0
    for layer, (level, channel) in zip(layers, places, strict=True):
        guide = places.get((max(level, 1) + GUIDE, channel), 0)  # the finest shares the next one's, for speed
        rows, columns = (layers[guide][side] - 1 if guide else 1 for side in ("height", "width"))
        layer["guide"], layer["light"], layer["light_pitch"] = guide, first, padded(columns + 2 * REACH)
        layer["light_rows"], layer["light_columns"], first = rows, columns, first + rows * layer["light_pitch"]
    return layers


@inlined
def stop_of(layer: np.record) -> int:
    """Where the next layer begins."""
    return layer.first + padded(layer.height) * layer.pitch


@inlined
def area_of(layer: np.record) -> int:
    return layer.width * layer.height


@inlined
def tiles_of(layer: np.record) -> range:
    """The numbers of its regions."""
    return range(layer.first_tile, layer.first_tile + layer.rows * layer.columns)


@part
def pixels_in(layers: Records) -> int:
    """With their padding."""
    pixels = 0
    for index in range(len(layers)):
        pixels += stop_of(layers[index]) - layers[index].first
    return pixels


@part
def place_after(layers: Records, pixels: int) -> int:
    """Where so many of their pixels end. The layers that are not searched leave holes in the array."""
    for index in range(len(layers)):
        place = layers[index].first + pixels
        pixels = place - stop_of(layers[index])
        if pixels <= 0:
            break
    return place


@inlined
def in_picture(layer: np.record, x: float, y: float) -> tuple[float, float]:
    return x * layer.scale + layer.left, y * layer.scale + layer.top


@inlined
def in_layer(layer: np.record, x: float, y: float) -> tuple[float, float]:
    return (x - layer.left) * (1 / layer.scale), (y - layer.top) * (1 / layer.scale)
