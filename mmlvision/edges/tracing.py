"""Links marked crests into chains."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Indices, Records, Singles
from mmlvision.casts import float32, int64, uint64
from mmlvision.compiling import inlined, kernel
from mmlvision.edges.crests import FREE, LEFTWARD, OCTANT, STEEP, UPWARD
from mmlvision.edges.layout import layer_at

STRONG_IN_WORD = uint64(0x1010101010101010)
EVERY_BYTE = uint64(0x0101010101010101)  # a product with it has the sum of the bytes on top
SKIP = uint64(4)  # words of empty marks that are passed over at once
BASELINE = 5  # pixels to each side of a crest at which a sharp edge has levelled out
SHORTEST = 8  # pixels in a chain: fewer give no direction of their own
SCRAP = 12.0  # pixels, in the layers after the finest
SOFTEST = 0.6  # see `is_soft`: an edge blurred over two pixels,
SOFTEST_DOT = 0.8  # and over four, for a loop that the next layer is too coarse to show
SMALL_LOOP = 40  # pixels: a closed chain up to this long needs all its points


def octant_tables() -> tuple[Indices, Indices]:
    """For each octant: the steps along the edge, likeliest first, and a bit for each free mark that may follow."""
    marks = np.arange(8)
    gradients = np.where(marks & STEEP, 0.4 + 1j, 1 + 0.4j)
    gradients = np.where(marks & LEFTWARD, -gradients.conj(), gradients)
    gradients = np.where(marks & UPWARD, gradients.conj(), gradients)
    neighbours = np.array([1, 1 + 1j, 1j, -1 + 1j, -1, -1 - 1j, -1j, 1 - 1j])
    steps = neighbours[np.argsort(abs(np.angle(neighbours / (1j * gradients[:, None]))), axis=1)[:, :4]]
    may_follow = abs(np.angle(gradients / gradients[:, None])) < np.pi / 3
    return np.stack([steps.real, steps.imag], -1).astype(np.int64), (may_follow << (marks | FREE)).sum(1)


STEPS, FOLLOWERS = octant_tables()


class Zone(NamedTuple):
    """A stretch of the flat marks that one thread may trace, clear of those that others may be changing."""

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
    octant = uint64(marks[pixel] & OCTANT)
    while zone.first <= pixel < zone.stop:
        followers, chosen, mark = FOLLOWERS[octant], 0, 0
        for choice in range(3, -1, -1):  # no branches: the likeliest step that is open overwrites the others
            seen = marks[uint64(pixel + steps[octant, choice])]
            is_open = (followers >> (seen & (FREE | OCTANT))) & 1
            chosen, mark = steps[octant, choice] if is_open else chosen, seen if is_open else mark
        if not chosen:
            return count, False
        pixel, octant = pixel + chosen, uint64(mark & OCTANT)
        marks[uint64(pixel)], pixels[uint64(count)] = octant, pixel
        count += 1
    return count, True


@inlined
def steepness(smooth: Singles, pixel: int, width: int) -> float:
    across = smooth[uint64(pixel + 1)] - smooth[uint64(pixel - 1)]
    down = smooth[uint64(pixel + width)] - smooth[uint64(pixel - width)]
    return across * across + down * down


@inlined
def is_soft(smooth: Singles, width: int, chain: Indices, softest: float) -> bool:
    """Whether the slope over a wide baseline is more than `softest` of the crest's own, at a few pixels of a chain.

    If it is as steep the other way, the chain is a stronger edge's halo.
    """
    wide = narrow = 0.0
    for probe in range(1, 8, 3):
        pixel = int64(chain[len(chain) * probe >> 3])
        gx, gy = smooth[pixel + 1] - smooth[pixel - 1], smooth[pixel + width] - smooth[pixel - width]
        norm = float32(BASELINE) / np.sqrt(gx * gx + gy * gy)
        right, down = np.rint(gx * norm), np.rint(gy * norm)
        step = int64(down) * width + int64(right)
        rise = smooth[pixel + step] - smooth[pixel - step] if abs(step) <= pixel < len(smooth) - abs(step) else np.nan
        if not np.isnan(rise):
            wide, narrow = wide + rise, narrow + gx * right + gy * down
    return abs(wide) > softest * narrow


@inlined
def is_closed(chain: Indices, width: int) -> bool:
    gap = abs(chain[-1] - chain[0])
    return gap <= 2 or abs(gap - width) <= 2 or abs(gap - 2 * width) <= 2


@inlined
def is_wanted(smooth: Singles, width: int, layers: Records, chain: Indices) -> bool:
    """A soft chain is left to the next layer, and a scrap to the one before."""
    layer = layer_at(layers, chain[0] % width, chain[0] // width)
    dot = len(chain) <= SMALL_LOOP and is_closed(chain, width)
    if layer and len(chain) < SCRAP and not dot:
        return False
    return layers[layer].last or not is_soft(smooth, width, chain, SOFTEST_DOT if dot else SOFTEST)


@inlined
def thin(smooth: Singles, width: int, chain: Indices, stride: int, pixels: Indices, strides: Indices) -> int:
    """Copies out the pixels that a chain keeps, and returns their number.

    Where it begins and which way it runs depend on the gradient alone, so a mirrored or inverted picture gives the
    same points in the same order. A loop begins at its weakest pixel, which is a corner if it has any.
    """
    size, gap = len(chain), abs(chain[-1] - chain[0])
    first, before, after = 0, 0, size - 1
    loop = gap <= 1 or abs(gap - width) <= 1
    if loop:
        least = np.inf
        for index in range(size):
            here = steepness(smooth, chain[index], width)
            first, least = index if here < least else first, here if here < least else least
        before, after = first + 1 if first + 1 < size else 0, first - 1
    way = 1 if steepness(smooth, chain[before], width) > steepness(smooth, chain[after], width) else -1
    if size <= SMALL_LOOP and is_closed(chain, width):
        stride = 1
    index, count = first if loop or way > 0 else size - 1, (size + stride - 1) >> (stride - 1)
    for kept in range(count):
        pixels[kept], strides[kept] = chain[index], stride  # a negative index wraps round the loop
        index = index + way * stride - size * (index + way * stride >= size)
    return count


@inlined
def next_seed(words: Indices, pixel: int, stop: int) -> int:
    """The first strong mark from the word of a pixel on, or `stop` if no whole word before it has one."""
    word, last, one = uint64(pixel >> 3), uint64(stop >> 3), uint64(1)
    while word < last:
        if words[word] & STRONG_IN_WORD:
            strong = words[word] & STRONG_IN_WORD
            below = ((strong & -strong) - one) & STRONG_IN_WORD  # a bit for each byte before the first strong one
            return int64(word << uint64(3)) + int64((below >> uint64(4)) * EVERY_BYTE >> uint64(56))
        word += one
        while word + SKIP <= last and not any_strong(words, word):
            word += SKIP
    return stop


@inlined
def any_strong(words: Indices, first: int) -> bool:
    seen = uint64(0)
    for word in range(SKIP):
        seen |= words[first + word]
    return seen & STRONG_IN_WORD != 0


@kernel
def trace_chains(
    smooth: Singles, marks: Indices, words: Indices, zone: Zone, crests: int, layers: Records, stride: int
) -> Traced:
    """Links a zone's crests into chains, and takes them out of the flat `marks`.

    `words` are the marks eight at a time. A `stride` of 2 returns every second pixel.
    A chain that runs into the zone's rim is put back, and its seed returned, to be traced over the whole plane.
    """
    pixels, strides = np.empty(crests + 1, np.int32), np.empty(crests + 1, np.uint8)
    sizes, seeds = np.empty(crests // SHORTEST + 1, np.int64), np.empty(crests, np.int32)
    steps = np.empty((2, 8, 4), np.int64)
    for octant in range(8):
        for choice in range(4):
            steps[0, octant, choice] = STEPS[octant, choice, 0] + STEPS[octant, choice, 1] * zone.width
            steps[1, octant, choice] = -steps[0, octant, choice]
    chain = np.empty(crests + 1, np.int32)
    chains = total = unfinished = 0
    pixel = zone.first + 7
    while True:
        pixel = next_seed(words, pixel, zone.stop)
        if pixel >= zone.stop:
            break
        marks[pixel] &= OCTANT
        seed, escaped = follow(marks, steps[1], zone, pixel, chain, int64(0))
        for back in range(seed // 2):
            chain[back], chain[seed - 1 - back] = chain[seed - 1 - back], chain[back]
        chain[seed] = pixel
        stop, escapes = follow(marks, steps[0], zone, pixel, chain, seed + 1)
        if escaped or escapes:
            for index in range(stop):
                marks[chain[index]] |= FREE
            seeds[unfinished], unfinished = pixel, unfinished + 1
        elif stop >= SHORTEST and is_wanted(smooth, zone.width, layers, chain[:stop]):
            sizes[chains] = thin(smooth, zone.width, chain[:stop], stride, pixels[total:], strides[total:])
            total, chains = total + sizes[chains], chains + 1
    return Traced(pixels[:total], strides[:total], sizes[:chains], seeds[:unfinished])
