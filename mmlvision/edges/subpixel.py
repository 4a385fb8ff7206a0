"""Places each edge point between the pixels, and measures its normal, strength and blur."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Indices, Records, Singles
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, part
from mmlvision.edges.crests import MARGIN, Sheet
from mmlvision.edges.light import light_at
from mmlvision.lanes import WIDTH, Lanes, filled, first_lanes, where, whole
from mmlvision.picking import fields_at, fours, load_rest, prefetch, put_fields

NO_CREST = 0.01  # of its strength, which leaves such a point nothing to give a shape
BORDER_DROP = 0.25  # the logarithm of the factor by which smoothing alone flattens a slope at a layer's border
AHEAD = 2 * WIDTH  # points: their pixels are called for so much before they are needed
TINY = 1e-12  # keeps a flat crest, or one that is all slope of the light, from dividing by zero

# An edge point, in the pixels of the layer that it was found in.
POINT = np.dtype(
    [
        ("x", np.float32),
        ("y", np.float32),
        ("nx", np.float32),  # a unit vector toward the brighter side
        ("ny", np.float32),
        ("strength", np.float32),  # the gradient, in shares of the picture's contrast per pixel
        ("sharpness", np.float32),  # one over the variance of the gradient's profile across the edge
        ("level", np.float32),  # of the smoothed layer there
        ("length", np.float32),  # of the edge that it stands for
        ("gap", np.float32),  # once it is moved to the middle of a stroke, the way from its side to the other
        ("tile", np.uint16),  # its region
        ("layer", np.uint8),
        ("inked", np.uint8),  # whether it shows the side of a stroke, as its own or a finer layer has found
    ]
)


class Points(NamedTuple):
    """The fields of sixteen."""

    x: Lanes
    y: Lanes
    nx: Lanes
    ny: Lanes
    strength: Lanes
    sharpness: Lanes
    level: Lanes
    length: Lanes
    gap: Lanes
    tile: Lanes
    layer: Lanes
    inked: Lanes


@inlined
def points_at(points: Records, rows: Lanes) -> Points:
    return Points(*fields_at(points, rows))


@inlined
def log_ratio(high: Lanes, low: Lanes) -> Lanes:
    """ln(high / low) of lanes or numbers, by a Padé approximant: within 1 % for ratios up to 7."""
    t = (high - low) / (high + low)
    return 2 * t * (15 - 4 * t * t) / (15 - 9 * t * t)


class Gradients(NamedTuple):
    """Differences across two pixels at some crests, less those that the slope of the light makes."""

    x: Lanes
    y: Lanes
    falling: Lanes  # along the diagonals
    rising: Lanes
    before: Lanes  # their squared sizes at the two neighbours across the edge
    after: Lanes
    level: Lanes


@inlined
def gradients_at(smooth: Singles, pixels: Lanes, pitch: int, x: Lanes, y: Lanes) -> Gradients:
    """`x` and `y` are the light's own differences."""
    above, own, below = (
        fours(smooth, pixels - (pitch + 1)),
        fours(smooth, pixels - 2),
        fours(smooth, pixels + (pitch - 1)),
    )
    gx, gy = own[3] - own[1] - x, below[1] - above[1] - y
    steep = abs(gy) > abs(gx)
    across, ahead, aside = whole(where(steep, 2 * pitch, 2)), where(steep, y, x), where(steep, x, y)
    back, on = (
        own[2] - fours(smooth, pixels - across)[0] - ahead,
        fours(smooth, pixels + across - 1)[1] - own[2] - ahead,
    )
    early, late = (
        where(steep, above[2], below[0]) - above[0] - aside,
        below[2] - where(steep, below[0], above[2]) - aside,
    )
    falling, rising = below[2] - above[0] - x - y, above[2] - below[0] - x + y
    return Gradients(gx, gy, falling, rising, back * back + early * early, on * on + late * late, own[2])


@inlined
def crests_of(gradients: Gradients, layer: np.record, row: Lanes, column: Lanes) -> tuple:
    """The first fields of some pixels' points. A Gaussian through three gradients gives a crest's place and width.

    Some marks are no crests: where the light's slope changes from one cell to the next, and at the layer's border.
    """
    gx, gy, falling, rising, before, after, level = gradients
    peak, steep = math.sqrt(gx * gx + gy * gy + TINY**2), abs(gy) > abs(gx)
    rise, fall = log_ratio(peak, math.sqrt(before)), log_ratio(peak, math.sqrt(after))
    bend = abs(rise) + abs(fall) + TINY
    shift, slant = (rise - fall) / (2 * bend), peak / (abs(where(steep, gy, gx)) + TINY)
    nx, ny = 10 * gx + 3 * (falling + rising), 10 * gy + 3 * (falling - rising)  # Scharr's, which are even all round
    norm, strength = 1 / math.sqrt(nx * nx + ny * ny + TINY * peak * peak), peak / 2 * (1 + bend * shift * shift / 2)
    place, last = where(steep, row, column), where(steep, layer.height, layer.width) - 1 - MARGIN
    real = (rise > where(place > MARGIN, -bend / 4, BORDER_DROP)) & (fall > where(place < last, -bend / 4, BORDER_DROP))
    strength = where(real, strength, NO_CREST * strength)
    x, y = where(steep, 0, shift), where(steep, shift, 0)
    return (
        column + x,
        row + y,
        nx * norm,
        ny * norm,
        strength,
        bend * slant * slant,
        level + (x * gx + y * gy) / 2,
        slant,
    )


@part
def locate(sheet: Sheet, index: int, pixels: Indices, stride: int, points: Records) -> None:
    """Fills in the points of one layer. A negative pixel stands for two."""
    layer = sheet.layers[index]
    origin, pitch, columns, first_tile = layer.first, layer.pitch, layer.columns, layer.first_tile
    across, down = columns / layer.width, layer.rows / layer.height
    for first in range(0, len(pixels), WIDTH):
        for ahead in range(first + AHEAD, min(first + AHEAD + WIDTH, len(pixels))):
            for below in range(-1, 2):
                prefetch(sheet.smooth, abs(pixels[uint64(ahead)]) + below * pitch)
        signed = where(first_lanes(len(pixels) - first), load_rest(pixels, first), pixels[0])
        own = where(signed < 0, -signed, signed)
        row = whole((own - origin) * (1 / pitch) - 0.5)  # too few digits for the last row or two
        row += whole((own - origin - row * pitch + 0.5) * (1 / pitch))
        column = own - origin - row * pitch
        tile = first_tile + whole((row + 0.5) * down) * columns + whole((column + 0.5) * across)
        x, y = filled(0) + column, filled(0) + row
        tilts = light_at(sheet.light[0], layer, x, y), light_at(sheet.light[1], layer, x, y)
        x, y, nx, ny, strength, sharpness, level, slant = crests_of(
            gradients_at(sheet.smooth, own, pitch, tilts[0], tilts[1]), layer, row, column
        )
        length = slant * where(signed < 0, stride, 1)
        put_fields(points, first, (x, y, nx, ny, strength, sharpness, level, length, 0, tile, index, 0))
