"""Lays a pyramid's planes side by side on one sheet, so that each later step runs once for all of them."""

from collections.abc import Sequence

import numpy as np

from mmlvision.arrays import Records
from mmlvision.compiling import inlined
from mmlvision.edges.pyramid import Plane

SMALL_PLANE = 100_000  # pixels: the next plane would be too small to be left a soft edge
GUTTER = 8  # pixels between planes, and the step of their corners: no cell of a grid holds two of them

# Where a plane lies on the sheet. Its regions, `rows` by `columns`, are numbered from `first_tile`.
# One that is `last` keeps its soft edges. The middle of its first pixel is at (`left`, `top`) in the picture.
LAYER = np.dtype(
    [
        *((name, np.int64) for name in ("x", "y", "width", "height", "rows", "columns", "first_tile", "hue", "last")),
        *((name, np.float64) for name in ("scale", "smoothing", "left", "top")),
    ]
)


def lay_out(planes: Sequence[Plane], shape: tuple[int, int]) -> tuple[Records, tuple[int, int]]:
    """The layers, in the order of the planes, and the sheet's height and width. `shape` is the picture's."""
    rows, x, y, bottom, tiles, sheet_width = [], 0, 0, 0, 0, planes[0].pixels.shape[1]
    for plane in planes:
        height, width = plane.pixels.shape
        if x + width > sheet_width:
            x, y = 0, past(bottom)
        last = plane.pixels.size < SMALL_PLANE or plane.hue or plane.scale == planes[-1].scale
        left, top = (shape[1] - 1 - (width - 1) * plane.scale) / 2, (shape[0] - 1 - (height - 1) * plane.scale) / 2
        regions = (*plane.survey.grain.shape, tiles)
        rows.append((x, y, width, height, *regions, plane.hue, last, plane.scale, plane.smoothing, left, top))
        x, bottom, tiles = past(x + width), max(bottom, y + height), tiles + plane.survey.grain.size
    return np.array(rows, LAYER), (bottom, sheet_width)


def past(end: int) -> int:
    return -(-end // GUTTER) * GUTTER + GUTTER


@inlined
def layer_at(layers: Records, x: float, y: float) -> int:
    """The layer that a place on the sheet lies in."""
    for index in range(len(layers) - 1):
        layer = layers[index]
        if layer.x <= x < layer.x + layer.width and layer.y <= y < layer.y + layer.height:
            return index
    return len(layers) - 1


@inlined
def in_picture(layer: np.record, x: float, y: float) -> tuple[float, float]:
    """A place on the sheet, in the picture's pixels."""
    return (x - layer.x) * layer.scale + layer.left, (y - layer.y) * layer.scale + layer.top


@inlined
def on_sheet(layer: np.record, x: float, y: float) -> tuple[float, float]:
    """A place in the picture, in a layer on the sheet."""
    return (x - layer.left) * (1 / layer.scale) + layer.x, (y - layer.top) * (1 / layer.scale) + layer.y
