"""Places each edge point between the pixels, and measures its normal, strength and blur."""

import math

import numpy as np

from mmlvision.arrays import Indices, Records, Singles
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, part
from mmlvision.edges.crests import Sheet
from mmlvision.lanes import WIDTH, Lanes, load, store, where

BATCH = 4 * WIDTH  # points whose pixels are fetched before the arithmetic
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


@inlined
def log_ratio(high: Lanes, low: Lanes) -> Lanes:
    """ln(high / low) of lanes or numbers, by a Padé approximant: within 1 % for ratios up to 7."""
    t = (high - low) / (high + low)
    return 2 * t * (15 - 4 * t * t) / (15 - 9 * t * t)


@inlined
def fetch(smooth: Singles, pixel: int, pitch: int, region: np.record, batch: Singles, slot: int) -> None:
    """Copies out the gradients at a pixel, and their squares at its two neighbours across the edge, less the tilt."""

    def at(offset: int) -> float:
        return smooth[uint64(pixel + offset)]

    gx, gy = at(1) - at(-1), at(pitch) - at(-pitch)
    across = 1 + (abs(gy) > abs(gx)) * (pitch - 1)
    along = 1 + pitch - across
    x, y = np.float32(2 * region.tilt_x), np.float32(2 * region.tilt_y)
    ahead, aside = (x, y) if across == 1 else (y, x)
    before = (at(0) - at(-2 * across) - ahead) ** 2 + (at(along - across) - at(-along - across) - aside) ** 2
    after = (at(2 * across) - at(0) - ahead) ** 2 + (at(along + across) - at(across - along) - aside) ** 2
    falling, rising = at(pitch + 1) - at(-pitch - 1) - x - y, at(1 - pitch) - at(pitch - 1) - x + y
    values = gx - x, gy - y, falling, rising, before, after, at(0)
    for row in range(len(values)):
        batch[uint64(row * BATCH + slot)] = values[row]


@inlined
def refine(batch: Singles, slot: int) -> None:
    """Turns what was fetched into the first fields of points, with their shifts from the pixels as their places.

    A Gaussian through three gradients gives the crest's place and width.
    """

    def fetched(row: int) -> Lanes:
        return load(batch, row * BATCH + slot)

    gx, gy, falling, rising = fetched(0), fetched(1), fetched(2), fetched(3)
    peak, steep = math.sqrt(gx * gx + gy * gy + TINY**2), abs(gy) > abs(gx)
    rise, fall = log_ratio(peak, math.sqrt(fetched(4))), log_ratio(peak, math.sqrt(fetched(4 + 1)))
    bend = abs(rise) + abs(fall) + TINY
    shift, slant = (rise - fall) / (2 * bend), peak / (abs(where(steep, gy, gx)) + TINY)
    nx, ny = 10 * gx + 3 * (falling + rising), 10 * gy + 3 * (falling - rising)  # Scharr's, which are even all round
    norm, strength = 1 / math.sqrt(nx * nx + ny * ny + TINY * peak * peak), peak / 2 * (1 + bend * shift * shift / 2)
    x, y = where(steep, 0, shift), where(steep, shift, 0)
    values = x, y, nx * norm, ny * norm, strength, bend * slant * slant, fetched(4 + 2) + (x * gx + y * gy) / 2, slant
    for row in range(len(values)):
        store(batch, row * BATCH + slot, values[row])


@part
def locate(
    sheet: Sheet, regions: Records, index: int, pixels: Indices, stride: int, points: Records, batch: Singles
) -> None:
    """Fills in the points of one layer. A negative pixel stands for two."""
    layer = sheet.layers[index]
    first, pitch, columns, first_tile = layer.first, layer.pitch, layer.columns, layer.first_tile
    across, down = columns / layer.width, layer.rows / layer.height
    for begin in range(0, len(pixels), BATCH):
        own = pixels[begin : begin + BATCH]
        for slot in range(len(own)):
            point, pixel = points[uint64(begin + slot)], abs(own[slot])
            y = int((pixel - first + 0.5) / pitch)
            x = pixel - first - y * pitch
            point.x, point.y, point.tile = x, y, first_tile + int(y * down) * columns + int(x * across)
            fetch(sheet.smooth, pixel, pitch, regions[point.tile], batch, slot)
        for slot in range(0, len(own), WIDTH):
            refine(batch, slot)
        for slot in range(len(own)):
            point, values = points[uint64(begin + slot)], batch[slot::BATCH]
            point.x, point.y, point.nx, point.ny = point.x + values[0], point.y + values[1], values[2], values[3]
            point.strength, point.sharpness, point.level = values[4], values[5], values[6]
            point.length = values[7] * (stride if own[slot] < 0 else 1)
            point.layer, point.gap, point.inked = index, 0, False
