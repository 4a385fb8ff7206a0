"""Marks the pixels where the gradient peaks."""

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import inlined, kernel

# A pixel's mark is a byte. The three low bits give the octant of the gradient.
LEFTWARD, UPWARD, STEEP = 1, 2, 4
OCTANT = 7
FREE = 8  # a crest that no chain has taken yet
STRONG = 16  # and one that may start a chain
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
) -> None:
    for x in range(len(row) - 2 * MARGIN):
        here, octant = row[x + 2], octants[x + 2]
        steep = octant >= STEEP
        across = (here > row[x + 1]) & (here >= row[x + 3])
        down = (here > above[x + 2]) & (here >= below[x + 2])
        crest = (here > low) & ((steep & down) | (across & ~steep))
        marks[x + 2] = np.uint8(crest) * (octant | FREE | np.uint8(here > high) * STRONG)


@kernel
def mark_crests(smooth: Floats, first: int, stop: int, low: float, high: float, marks: Indices) -> int:
    """Marks the crests steeper than `low` levels a pixel in some rows, and returns their number."""
    width, count = smooth.shape[1], 0
    squares, octants = np.empty((4, width), np.float32), np.empty((4, width), np.uint8)
    weak, strong = np.float32(4 * low * low), np.float32(4 * high * high)
    for y in range(first - 1, stop + 1):
        gradient_row(smooth[y - 1], smooth[y], smooth[y + 1], squares[y & 3], octants[y & 3])
        if y > first:
            row, above, here = marks[y - 1], (y - 2) & 3, (y - 1) & 3
            crest_row(squares[above], squares[here], squares[y & 3], octants[here], weak, strong, row)
            found = np.uint32(0)
            for x in range(width):
                found = np.uint32(found + (row[x] & FREE))
            count += found // FREE
    return count


@kernel
def wipe_near(marks: Indices, points: Floats, scale: float, reach: int) -> None:
    """Wipes the marks within `reach` pixels of each point. A pixel of `marks` is `scale` units of the points wide."""
    height, width = marks.shape
    for point in range(len(points)):
        x, y = int((points[point, 0] + 0.5) / scale), int((points[point, 1] + 0.5) / scale)
        if reach <= x < width - reach and reach <= y < height - reach:
            for row in range(np.uint64(y - reach), np.uint64(y + reach + 1)):
                if reach == 1:  # by far the commonest, and too short for a loop
                    marks[row, x - 1] = marks[row, x] = marks[row, x + 1] = 0
                else:
                    for column in range(np.uint64(x - reach), np.uint64(x + reach + 1)):
                        marks[row, column] = 0
