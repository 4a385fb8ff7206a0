"""Links marked crests into chains."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Bytes, Flags, Indices, Singles
from mmlvision.casts import float32, int64, uint64
from mmlvision.compiling import inlined, part, step
from mmlvision.edges.crests import FREE, LEFTWARD, MARGIN, OCTANT, STEEP, STRONG, UPWARD, Sheet, rows_between
from mmlvision.edges.subpixel import TINY
from mmlvision.lanes import WIDTH, lowest_bit

STRONG_IN_WORD = np.full(8, STRONG, np.uint8).view(np.uint64)[0]
BLOCK = 4096  # pixels of the sheet that are known together to have no seeds left
SHORTEST = 8  # pixels in a chain; half as many will do in the finest layer, for an edge as steep as
CRISP = 0.07  # this share of the contrast per pixel: that between packed beads is seldom longer
SCRAP = 12  # pixels, in the layers after the finest
SMALL_LOOP = 40  # pixels: a closed chain up to this long needs all its points
BASELINE = 5  # pixels to each side of a crest at which a sharp edge has levelled out
SOFTEST = 0.6  # see `is_soft`: an edge blurred over two pixels
SMALL_LAYER = 100_000  # pixels: the next layer would be too small to be left a soft edge


def octant_tables() -> tuple[Indices, Indices]:
    """For each octant: four steps along the edge, likeliest first, and four back; and a bit for each next mark."""
    marks = np.arange(8)
    gradients = np.where(marks & STEEP, 0.4 + 1j, 1 + 0.4j)
    gradients = np.where(marks & LEFTWARD, -gradients.conj(), gradients)
    gradients = np.where(marks & UPWARD, gradients.conj(), gradients)
    neighbours = np.array([1, 1 + 1j, 1j, -1 + 1j, -1, -1 - 1j, -1j, 1 - 1j])
    steps = neighbours[np.argsort(abs(np.angle(neighbours / (1j * gradients[:, None]))), axis=1)[:, :4]]
    may_follow = abs(np.angle(gradients / gradients[:, None])) < np.pi / 3
    return np.c_[steps, -steps].view(float).reshape(-1, 2).astype(np.int64), (may_follow << (marks | FREE)).sum(1)


STEPS, FOLLOWERS = octant_tables()


class Zone(NamedTuple):
    """A stretch of one layer's marks that a thread may trace, clear of those that others may be changing."""

    pitch: int
    first: int
    stop: int


class Traced(NamedTuple):
    """The chains so far, and room for the next."""

    pixels: Indices  # of all of them, in order; negative for one that stands for two
    starts: Indices
    chain: Indices  # the one being traced, which grows from the middle
    steps: Indices  # STEPS in the layer
    done: Flags  # for each block of the sheet: whether it has no seeds left


@inlined
def follow(marks: Bytes, traced: Traced, zone: Zone, way: int) -> tuple[int, bool]:
    """Adds the free crests that follow the chain's middle one way. Returns the last's slot, and whether they go on."""
    slot, ahead = len(traced.chain) // 2, 4 * (way < 0)
    pixel = int64(traced.chain[slot])
    octant = marks[uint64(pixel)] & OCTANT
    while uint64(pixel - zone.first) < uint64(zone.stop - zone.first):
        followers, chosen = FOLLOWERS[uint64(octant)], 0
        for choice in range(3, -1, -1):  # no branches: the likeliest step that is open overwrites the others
            step = traced.steps[uint64(8 * octant + ahead + choice)]
            seen = marks[uint64(pixel + step)] & (FREE | OCTANT)
            chosen = 2 * FREE * step + seen if (followers >> seen) & 1 else chosen
        if not chosen:
            return slot, False
        pixel, octant, slot = pixel + chosen // (2 * FREE), chosen & OCTANT, slot + way
        marks[uint64(pixel)], traced.chain[uint64(slot)] = octant, pixel
    return slot, True


@inlined
def gradient(smooth: Singles, pixel: int, pitch: int) -> tuple[float, float]:
    across = smooth[uint64(pixel + 1)] - smooth[uint64(pixel - 1)]
    return across, smooth[uint64(pixel + pitch)] - smooth[uint64(pixel - pitch)]


@inlined
def steepness(smooth: Singles, pixel: int, pitch: int) -> float:
    gx, gy = gradient(smooth, pixel, pitch)
    return gx * gx + gy * gy


@inlined
def is_crisp(smooth: Singles, pitch: int, chain: Indices) -> bool:
    """In its middle, whichever way it runs."""
    one, other = chain[uint64(len(chain) >> 1)], chain[uint64(len(chain) - 1 >> 1)]
    return steepness(smooth, one, pitch) + steepness(smooth, other, pitch) > 2 * (2 * CRISP) ** 2


@inlined
def is_soft(smooth: Singles, layer: np.record, chain: Indices) -> bool:
    """Whether the slope over a wide baseline is more than SOFTEST of the crest's own, at a few pixels of a chain.

    If it is as steep the other way, the chain is a stronger edge's halo.
    """
    wide = narrow = float32(0)
    for probe in range(1, 8, 3):
        pixel = int64(chain[uint64(len(chain) * probe >> 3)])
        gx, gy = gradient(smooth, pixel, layer.pitch)
        norm = float32(BASELINE) / np.sqrt(gx * gx + gy * gy + float32(TINY**2))
        right, down = np.rint(gx * norm), np.rint(gy * norm)
        step = int64(down) * layer.pitch + int64(right)
        if abs(step) <= pixel - layer.first < layer.height * layer.pitch - abs(step):
            own, rise = gx * right + gy * down, smooth[uint64(pixel + step)] - smooth[uint64(pixel - step)]
            wide, narrow = wide + max(min(rise, own), -own), narrow + own  # one bright neighbour does not decide
    return abs(wide) > SOFTEST * narrow


@inlined
def ends_within(chain: Indices, pitch: int, reach: int) -> bool:
    """Whether a chain's ends are at most so many rows and columns apart."""
    gap, near = abs(chain[-1] - chain[0]), False
    for rows in range(reach + 1):
        near |= abs(gap - rows * pitch) <= reach
    return near


@inlined
def thin(smooth: Singles, pitch: int, chain: Indices, stride: int, pixels: Indices) -> int:
    """Copies out the pixels that a chain keeps, and returns their number.

    Where it begins and which way it runs depend on the gradient alone, so a mirrored or inverted picture gives the
    same points in the same order. A loop begins at its weakest pixel, which is a corner if it has any.
    """
    size, loop = len(chain), ends_within(chain, pitch, 1)
    first, before, after = 0, 0, size - 1
    if loop:
        least = np.inf
        for index in range(size):
            here = steepness(smooth, chain[index], pitch)
            first, least = index if here < least else first, here if here < least else least
        before, after = first + 1 if first + 1 < size else 0, first - 1
    way = 1 if steepness(smooth, chain[before], pitch) > steepness(smooth, chain[after], pitch) else -1
    index, count = first if loop or way > 0 else size - 1, (size + stride - 1) >> (stride - 1)
    for kept in range(count):
        pixels[kept] = chain[index] * (1 - 2 * (stride > 1))  # a negative index wraps round the loop
        index = index + way * stride - size * (index + way * stride >= size)
    return count


@inlined
def next_seed(words: Indices, done: Flags, pixel: int, stop: int) -> int:
    """The first strong mark from a pixel on, or `stop`. Rows are whole multiples of two words."""
    while pixel < stop:
        block = uint64(pixel) // uint64(BLOCK)
        end = min(int64(block + uint64(1)) * BLOCK, stop)
        for word in range(uint64(pixel // WIDTH * 2), uint64(0 if done[block] else end >> 3), uint64(2)):
            strong, later = words[word] & STRONG_IN_WORD, words[word + uint64(1)] & STRONG_IN_WORD
            if strong | later:
                return 8 * int64(word + uint64(strong == 0)) + (lowest_bit(strong if strong else later) >> 3)
        pixel = end
    return stop


@part
def trace_zone(sheet: Sheet, words: Indices, index: int, zone: Zone, stride: int, traced: Traced, count: int) -> int:
    """Adds the chains of a zone of one layer to the `count` that there are, and returns the number of all.

    A soft chain is left to the next layer, and a scrap to the one before. One that leaves the zone is put back.
    """
    layer, marks, pixel, unfinished = sheet.layers[index], sheet.marks, zone.first, len(traced.pixels)
    keeps_soft = layer.hue or layer.scale == sheet.layers[-1].scale or layer.width * layer.height < SMALL_LAYER
    while True:
        pixel = next_seed(words, traced.done, pixel, zone.stop)
        if pixel >= zone.stop:
            break
        marks[uint64(pixel)] &= OCTANT
        traced.chain[len(traced.chain) // 2] = pixel
        (first, escaped), (last, escapes) = follow(marks, traced, zone, -1), follow(marks, traced, zone, 1)
        chain = traced.chain[first : last + 1]
        if escaped or escapes:
            for slot in range(len(chain)):
                marks[chain[slot]] |= FREE
            unfinished -= 1
            traced.pixels[unfinished] = pixel
            continue
        size, short = len(chain), len(chain) < SHORTEST
        if short and (index or 2 * size < SHORTEST or not is_crisp(sheet.smooth, zone.pitch, chain)):
            continue
        dot = short | ((size <= SMALL_LOOP) & ends_within(chain, zone.pitch, 2))
        if dot or ((size >= SCRAP or not index) and (keeps_soft or not is_soft(sheet.smooth, layer, chain))):
            size = thin(sheet.smooth, zone.pitch, chain, 1 if dot else stride, traced.pixels[traced.starts[count] :])
            traced.starts[count + 1], count = traced.starts[count] + size, count + 1
    for block in range(-(-zone.first // BLOCK), zone.stop // BLOCK):
        traced.done[block] = True
    for slot in range(unfinished, len(traced.pixels)):
        marks[traced.pixels[slot]] |= STRONG * (marks[traced.pixels[slot]] >= FREE)
        traced.done[traced.pixels[slot] // BLOCK] = False
    return count


class Chains(NamedTuple):
    pixels: Indices  # as in `Traced`
    starts: Indices
    firsts: Indices  # each layer's first chain, and the number of all


@step
def trace_stretch(sheet: Sheet, stretch: range, crests: int, stride: int, done: Flags) -> Chains:
    """Links the crests of a stretch of the sheet, which has up to so many, and takes them out of the marks."""
    crests += 2
    pixels, starts = np.empty(crests, np.int32), np.empty(crests // 2 + 1, np.int64)
    traced = Traced(pixels, starts, np.empty(2 * crests, np.int32), np.empty(len(STEPS), np.int64), done)
    firsts, count = np.empty(len(sheet.layers) + 1, np.int64), int64(0)
    starts[0] = firsts[0] = 0
    for index in range(len(sheet.layers)):
        layer = sheet.layers[index]
        rows = rows_between(layer, stretch)
        top = rows.start + (BASELINE - MARGIN if rows.start else MARGIN)  # other rows may not be smoothed yet
        bottom = rows.stop - (BASELINE - MARGIN if rows.stop < layer.height else MARGIN)
        if top < bottom:
            for entry in range(len(STEPS)):
                traced.steps[entry] = STEPS[entry, 0] + STEPS[entry, 1] * layer.pitch
            zone = Zone(layer.pitch, layer.first + top * layer.pitch, layer.first + bottom * layer.pitch)
            count = trace_zone(sheet, sheet.marks.view(np.uint64), index, zone, stride, traced, count)
        firsts[index + 1] = count
    return Chains(pixels, starts[: count + 1], firsts)
