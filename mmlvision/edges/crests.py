"""Marks the pixels where the gradient peaks."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Records, Singles
from mmlvision.casts import float32, uint32
from mmlvision.compiling import inlined, kernel

# A pixel's mark is a byte. The three low bits give the octant of the gradient.
LEFTWARD, UPWARD, STEEP = 1, 2, 4
OCTANT = 7
FREE = 8  # a crest that no chain has taken yet
STRONG = 16  # and one that may start a chain
LOW = 2.3  # sigmas of the gradient's noise: a few pixels of pure noise in a hundred are steeper
HIGH = 4.5  # sigmas: one in 25,000 is, so noise seldom starts a chain
MARGIN = 2  # pixels along the border with no marks: a crest needs its neighbours' gradients


class Strip(NamedTuple):
    """The smoothed rows of a plane from `top` on, of which those from `first` up to `stop` are to be marked."""

    smooth: Singles
    top: int
    first: int
    stop: int


@inlined
def gradient_row(above: Singles, row: Singles, below: Singles, squares: Singles, octants: Indices) -> None:
    for x in range(len(row) - 2):
        gx, gy = row[x + 2] - row[x], below[x + 1] - above[x + 1]
        squares[x + 1] = gx * gx + gy * gy
        octants[x + 1] = np.uint8(gx < 0) * LEFTWARD | np.uint8(gy < 0) * UPWARD | np.uint8(abs(gy) > abs(gx)) * STEEP


@inlined
def crest_row(
    above: Singles, row: Singles, below: Singles, octants: Indices, lows: Singles, ratio: float, marks: Indices
) -> int:
    count = uint32(0)
    for x in range(len(row) - 2 * MARGIN):
        here, octant, low = row[x + 2], octants[x + 2], lows[x + 2]
        steep = octant >= STEEP
        across = (here > row[x + 1]) & (here >= row[x + 3])
        down = (here > above[x + 2]) & (here >= below[x + 2])
        crest = (here > low) & ((steep & down) | (across & ~steep))
        marks[x + 2] = np.uint8(crest) * (octant | FREE | np.uint8(here > ratio * low) * STRONG)
        count = uint32(count + crest)
    return count


@kernel
def mark_crests(strip: Strip, layers: Records, index: int, noise: Floats, marks: Indices) -> int:
    """Marks the crests that stand out from their region's noise on the sheet, and returns their number."""
    smooth, layer, count, tiles = strip.smooth, layers[index], 0, -1
    squares, octants = np.empty((4, layer.width), np.float32), np.empty((4, layer.width), np.uint8)
    lows, ratio = np.empty(layer.width, np.float32), float32((HIGH / LOW) ** 2)
    for y in range(strip.first - 1, strip.stop + 1):
        own = y - strip.top
        gradient_row(smooth[own - 1], smooth[own], smooth[own + 1], squares[y & 3], octants[y & 3])
        if y <= strip.first:
            continue
        if tiles != (y - 1) * layer.rows // layer.height:
            tiles = (y - 1) * layer.rows // layer.height
            for column in range(layer.columns):
                for x in range(column * layer.width // layer.columns, (column + 1) * layer.width // layer.columns):
                    lows[x] = (2 * LOW * noise[layer.first_tile + tiles * layer.columns + column]) ** 2
        row, above, here = marks[layer.y + y - 1][layer.x :], (y - 2) & 3, (y - 1) & 3
        count += crest_row(squares[above], squares[here], squares[y & 3], octants[here], lows, ratio, row)
    return count
