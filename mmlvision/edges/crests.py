"""Marks the pixels where the gradient peaks."""

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import float32, uint32, uint64
from mmlvision.compiling import inlined, kernel

# A pixel's mark is a byte. The three low bits give the octant of the gradient.
LEFTWARD, UPWARD, STEEP = 1, 2, 4
OCTANT = 7
FREE = 8  # a crest that no chain has taken yet
STRONG = 16  # and one that may start a chain
NEAR = 2  # pixels: at a coarser scale, the sides of a stroke lie up to this far from its middle
MARGIN = 2  # pixels along the border with no marks: a crest needs its neighbours' gradients


@inlined
def gradient_row(above: Floats, row: Floats, below: Floats, squares: Floats, octants: Indices) -> None:
    for x in range(len(row) - 2):
        gx, gy = row[x + 2] - row[x], below[x + 1] - above[x + 1]
        squares[x + 1] = gx * gx + gy * gy
        octants[x + 1] = np.uint8(gx < 0) * LEFTWARD | np.uint8(gy < 0) * UPWARD | np.uint8(abs(gy) > abs(gx)) * STEEP


@inlined
def crest_row(
    above: Floats, row: Floats, below: Floats, octants: Indices, low: float, high: float, marks: Indices
) -> int:
    count = uint32(0)
    for x in range(len(row) - 2 * MARGIN):
        here, octant = row[x + 2], octants[x + 2]
        steep = octant >= STEEP
        across = (here > row[x + 1]) & (here >= row[x + 3])
        down = (here > above[x + 2]) & (here >= below[x + 2])
        crest = (here > low) & ((steep & down) | (across & ~steep))
        marks[x + 2] = np.uint8(crest) * (octant | FREE | np.uint8(here > high) * STRONG)
        count = uint32(count + crest)
    return count


@kernel
def mark_crests(smooth: Floats, first: int, stop: int, low: float, high: float, marks: Indices) -> int:
    """Marks the crests steeper than `low` levels a pixel in some rows, and returns their number."""
    width, count = smooth.shape[1], 0
    squares, octants = np.empty((4, width), np.float32), np.empty((4, width), np.uint8)
    weak, strong = float32(4 * low * low), float32(4 * high * high)
    for y in range(first - 1, stop + 1):
        gradient_row(smooth[y - 1], smooth[y], smooth[y + 1], squares[y & 3], octants[y & 3])
        if y > first:
            row, above, here = marks[y - 1], (y - 2) & 3, (y - 1) & 3
            count += crest_row(squares[above], squares[here], squares[y & 3], octants[here], weak, strong, row)
    return count


@kernel
def wipe_near(marks: Indices, points: Floats, scale: float, reach: int) -> None:
    """Wipes the marks within `reach` pixels of each point. A pixel of `marks` is `scale` units of the points wide."""
    (height, width), last_x, last_y = marks.shape, -1, -1
    for point in range(len(points)):
        x, y = int((points[point, 0] + 0.5) / scale), int((points[point, 1] + 0.5) / scale)
        if (x == last_x and y == last_y) or not (0 <= x < width and 0 <= y < height):
            continue
        last_x, last_y = x, y
        if reach == NEAR and NEAR <= x < width - NEAR and NEAR <= y < height - NEAR:  # fixed bounds unroll
            for row in range(-NEAR, NEAR + 1):
                for column in range(-NEAR, NEAR + 1):
                    marks[uint64(y + row), uint64(x + column)] = 0
        else:
            for row in range(y - reach if y > reach else 0, y + reach + 1 if y + reach < height else height):
                for column in range(x - reach if x > reach else 0, x + reach + 1 if x + reach < width else width):
                    marks[uint64(row), uint64(column)] = 0
