"""Marks the pixels where the gradient peaks, and links them into chains."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import inlined, kernel

# A pixel's mark is a byte. The three low bits give the octant of the gradient.
LEFTWARD, UPWARD, STEEP = 1, 2, 4
OCTANT = 7
FREE = 8  # a crest that no chain has taken yet
STRONG = 16  # and one that may start a chain
STRONG_IN_WORD = np.uint64(0x1010101010101010)
MARGIN = 2  # pixels along the border with no marks: a crest needs its neighbours' gradients
SMALL_LOOP = 40  # pixels: a closed chain up to this long needs all its points
STRIDE = 2  # other chains keep every second: smoothing ties neighbours so closely that the rest add nothing


def octant_tables() -> tuple[Indices, Indices]:
    """For each octant: the (x, y) steps along the edge, likeliest first, and a bit for each free mark that may follow."""
    marks = np.arange(8)
    gradients = np.where(marks & STEEP, 0.4 + 1j, 1 + 0.4j)
    gradients = np.where(marks & LEFTWARD, -gradients.conj(), gradients)
    gradients = np.where(marks & UPWARD, gradients.conj(), gradients)
    neighbours = np.array([1, 1 + 1j, 1j, -1 + 1j, -1, -1 - 1j, -1j, 1 - 1j])
    steps = neighbours[np.argsort(abs(np.angle(neighbours / (1j * gradients[:, None]))), axis=1)[:, :4]]
    may_follow = abs(np.angle(gradients / gradients[:, None])) < np.pi / 3
    return np.stack([steps.real, steps.imag], -1).astype(np.int64), (may_follow << (marks | FREE)).sum(1)


STEPS, FOLLOWERS = octant_tables()


@inlined
def gradient_row(above: Floats, row: Floats, below: Floats, squares: Floats, octants: Indices) -> None:
    for x in range(len(row) - 2):
        gx, gy = row[x + 2] - row[x], below[x + 1] - above[x + 1]
        squares[x + 1] = gx * gx + gy * gy
        octants[x + 1] = np.uint8(gx < 0) * LEFTWARD | np.uint8(gy < 0) * UPWARD | np.uint8(abs(gy) > abs(gx)) * STEEP


@inlined
def crest_row(above: Floats, row: Floats, below: Floats, octants: Indices, low: float, high: float, marks: Indices) -> None:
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


class Zone(NamedTuple):
    """A stretch of the flat marks that one thread may trace, a row clear of those that others may be changing."""

    width: int
    first: int
    stop: int


class Traced(NamedTuple):
    pixels: Indices  # of all the chains, in order
    strides: Indices  # how many of its chain's pixels each stands for
    sizes: Indices  # of the chains
    seeds: Indices  # pixels of chains that leave the zone


@inlined
def follow(marks: Indices, steps: Indices, zone: Zone, pixel: int, pixels: Indices, count: int) -> tuple[int, bool]:
    """Appends the free crests that follow one another from a pixel. Returns the new count, and whether they go on."""
    octant = np.uint64(marks[pixel] & OCTANT)
    while zone.first <= pixel < zone.stop:
        followers, chosen, mark = FOLLOWERS[octant], 0, 0
        for choice in range(3, -1, -1):  # no branches: the likeliest step that is open overwrites the others
            seen = marks[np.uint64(pixel + steps[octant, choice])]
            is_open = (followers >> (seen & (FREE | OCTANT))) & 1
            chosen, mark = steps[octant, choice] if is_open else chosen, seen if is_open else mark
        if not chosen:
            return count, False
        pixel, octant = pixel + chosen, np.uint64(mark & OCTANT)
        marks[np.uint64(pixel)], pixels[np.uint64(count)] = octant, pixel
        count += 1
    return count, True


@inlined
def thin(pixels: Indices, strides: Indices, width: int, stride: int) -> int:
    """Moves the pixels that a chain keeps to its front, and returns their number."""
    gap = abs(pixels[-1] - pixels[0])
    if len(pixels) <= SMALL_LOOP and (gap <= 2 or abs(gap - width) <= 2 or abs(gap - 2 * width) <= 2):
        stride = 1
    count = (len(pixels) + stride - 1) >> (stride - 1)
    for kept in range(count):
        pixels[kept], strides[kept] = pixels[kept * stride], stride
    return count


@kernel
def trace_chains(marks: Indices, words: Indices, zone: Zone, crests: int, shortest: int, stride: int) -> Traced:
    """Links a zone's crests into chains, with the brighter side on the left, and takes them out of the flat `marks`.

    `words` are the marks eight at a time. Every `stride`-th pixel of the chains that are not too short is returned.
    A chain that runs into the zone's rim is put back, and its seed returned, to be traced over the whole plane.
    """
    pixels, strides = np.empty(crests + 1, np.int32), np.empty(crests + 1, np.uint8)
    sizes, seeds, steps = np.empty(crests // shortest + 1, np.int64), np.empty(crests, np.int32), np.empty((2, 8, 4), np.int64)
    for octant in range(8):
        for choice in range(4):
            steps[0, octant, choice] = STEPS[octant, choice, 0] + STEPS[octant, choice, 1] * zone.width
            steps[1, octant, choice] = -steps[0, octant, choice]
    chains = first = unfinished = 0
    for word in range((zone.first + 7) // 8, zone.stop // 8):
        while words[word] & STRONG_IN_WORD:
            pixel = 8 * word
            while not marks[pixel] & STRONG:
                pixel += 1
            marks[pixel] &= OCTANT
            seed, escaped = follow(marks, steps[1], zone, pixel, pixels, np.int64(first))
            for back in range((seed - first) // 2):
                pixels[first + back], pixels[seed - 1 - back] = pixels[seed - 1 - back], pixels[first + back]
            pixels[seed] = pixel
            stop, escapes = follow(marks, steps[0], zone, pixel, pixels, seed + 1)
            if escaped or escapes:
                for index in range(first, stop):
                    marks[pixels[index]] |= FREE
                seeds[unfinished], unfinished = pixel, unfinished + 1
            elif stop - first >= shortest:
                sizes[chains] = thin(pixels[first:stop], strides[first:stop], zone.width, stride)
                first, chains = first + sizes[chains], chains + 1
    return Traced(pixels[:first], strides[:first], sizes[:chains], seeds[:unfinished])


@kernel
def wipe_near(marks: Indices, points: Floats, scale: float) -> None:
    """Wipes the marks within a pixel of each point. A pixel of `marks` is `scale` units of the points wide."""
    height, width = marks.shape
    for point in range(len(points)):
        x, y = int((points[point, 0] + 0.5) / scale), int((points[point, 1] + 0.5) / scale)
        if 1 <= x < width - 1 and 1 <= y < height - 1:
            for row in range(y - 1, y + 2):
                marks[row, x - 1] = marks[row, x] = marks[row, x + 1] = 0
