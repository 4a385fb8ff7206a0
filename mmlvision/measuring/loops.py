"""Proposes quadrilaterals: loops of four sides that turn right, each priced by how much of it is missing."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.compiling import inlined, kernel, part
from mmlvision.measuring.sides import SLACK, Sides, Starts, Wanted, cross, list_near, sorted_by

LINKS = 6  # corners that are kept for each end of a side
BLUNTEST = math.sin(math.radians(20))  # the least sine of a corner: a blunter one is a bend in a side
SHORTFALL = 0.6  # of the longer of two sides: how far apart they may end, and still be linked
FARTHEST = 1.5  # of a side's length: how far short of its corner it may stop
OVERSHOOT = 0.3  # share of a side that may run on past its corner
# A hidden stretch costs this times its length times its share of the side. A pentagon that lacks a side, or an octagon
# that lacks four, then saves nothing, and corners may still be rounded by a fifth of the side.
HIDDEN = 4.0
RUNNING_ON = 4.0  # times its length: what a stretch past a corner costs. A side that runs on there has no corner
UNLIKE = 1.5  # times its length: what a piece costs that is light inside where the rest are dark,
MIXED = 0.6  # and a stroke among steps, as a rule on a page is, or a step among strokes
FAINT = 0.5  # of its loop's contrast: a side with less, such as a shadow's, counts in proportion


class Loops(NamedTuple):
    sides: Indices  # (m, 4)
    corners: Floats  # (m, 4, 2): where each side starts
    savings: Floats  # pixels of outline

    def take(self, rows: Indices) -> "Loops":
        return Loops(self.sides[rows], self.corners[rows], self.savings[rows])


@part
def corner_of(sides: Sides, first: int, second: int) -> tuple[float, float, float, float]:
    """Where two sides meet, and by how much each stops short of that."""
    one, other = sides[first], sides[second]
    (ax, ay), (bx, by) = one.direction, other.direction
    along = cross(other.middle[0] - one.middle[0], other.middle[1] - one.middle[1], bx, by) / cross(ax, ay, bx, by)
    x, y = one.middle[0] + along * ax, one.middle[1] + along * ay
    return x, y, (x - one.end[0]) * ax + (y - one.end[1]) * ay, (other.start[0] - x) * bx + (other.start[1] - y) * by


@part
def gap_cost(gap: float, length: float) -> float:
    return HIDDEN * max(gap - SLACK / 2, 0.0) ** 2 / length + RUNNING_ON * max(-gap - SLACK, 0.0)


@part
def mixing_cost(seen: float, lighter: float, darker: float) -> float:
    return UNLIKE * min(lighter, darker) + MIXED * min(lighter + darker, seen - lighter - darker)


@part
def link_worth(sides: Sides, first: int, second: int) -> float:
    """What two sides promise as neighbours; minus infinity if they make no corner."""
    one, other = sides[first], sides[second]
    if cross(one.direction[0], one.direction[1], other.direction[0], other.direction[1]) < BLUNTEST:
        return -np.inf
    _, _, before, after = corner_of(sides, first, second)
    if not ((before + SLACK) / one.length > -OVERSHOOT and (after + SLACK) / other.length > -OVERSHOOT):
        return -np.inf
    if before > FARTHEST * one.length or after > FARTHEST * other.length:
        return -np.inf
    unlike = mixing_cost(one.seen + other.seen, one.lighter + other.lighter, one.darker + other.darker)
    costs = gap_cost(before, one.length + abs(before)) + gap_cost(after, other.length + abs(after))
    return 2 * min(one.seen, other.seen) + max(one.seen, other.seen) / 4 - costs - 2 * unlike - abs(before) - abs(after)


@kernel
def link_sides(sides: Sides, starts: Starts, ends: Starts) -> Indices:
    """(sides, LINKS): those that each may turn into, or -1."""
    links, worths = np.full((len(sides), LINKS), -1), np.full((len(sides), LINKS), -np.inf)
    near = np.empty(len(sides) + 1, np.int64)
    for row in range(len(sides)):
        length, (dx, dy) = sides[row].length, sides[row].direction
        for backward in range(2):
            others, (x, y), turn = (ends, sides[row].start, -1) if backward else (starts, sides[row].end, 1)
            wanted = Wanted(
                x, y, length, SHORTFALL * length + 2 * SLACK, -turn * dy, turn * dx, BLUNTEST, np.inf, FARTHEST
            )
            for other in near[: list_near(others, wanted, near)]:
                first, second = (other, row) if backward else (row, other)
                worth, slot = link_worth(sides, first, second), LINKS - 1
                if worth > worths[first, slot] and not (backward and sides[other].length == sides[row].length):
                    while slot and worths[first, slot - 1] < worth:
                        links[first, slot], worths[first, slot] = links[first, slot - 1], worths[first, slot - 1]
                        slot -= 1
                    links[first, slot], worths[first, slot] = second, worth
    return links


@part
def loop_saving(sides: Sides, loop: Indices, corners: Floats, gaps: Floats) -> tuple[float, float]:
    """Fills the corners. Returns the saving, and the length of the outline."""
    for side in range(4):
        corners[side, 0], corners[side, 1], gaps[side - 1, 1], gaps[side, 0] = corner_of(
            sides, loop[side - 1], loop[side]
        )
    saving = seen = clear = lighter = darker = ink = boldest = outline = 0.0
    for row in loop:
        seen, ink = seen + sides[row].seen, ink + sides[row].ink
        boldest = max(boldest, sides[row].ink / sides[row].seen)
    for index in range(4):
        side, (before, after) = sides[loop[index]], gaps[index]
        length = side.length + before + after
        if not length > SLACK:
            return -np.inf, 1.0
        outline += length
        clearness = min(side.ink * seen / (FAINT * side.seen * ink + TINY), 1.0)
        saving += clearness * min(side.seen, side.length) - gap_cost(before, length) - gap_cost(after, length)
        saving -= gap_cost(max(side.length - side.seen, 0.0), length)
        # The sign of a faint side says little: it may be a shadow's, or that of an edge between two hues.
        sure = min(side.ink / (FAINT * side.seen * boldest + TINY), 1.0) ** 2
        lighter, darker, clear = lighter + sure * side.lighter, darker + sure * side.darker, clear + sure * side.seen
    return saving - mixing_cost(clear, lighter, darker), outline


@inlined
def may_close(sides: Sides, last: int, first: int) -> bool:
    one, other = sides[last], sides[first]
    near = (one.end[0] - other.start[0]) ** 2 + (one.end[1] - other.start[1]) ** 2 < max(one.length, other.length) ** 2
    return near and link_worth(sides, last, first) > -np.inf


@part
def keep_loop(loops: Loops, row: int, loop: Indices, corners: Floats, saving: float) -> None:
    loops.savings[row] = saving
    for side in range(4):
        loops.sides[row, side] = loop[side]
        loops.corners[row, side, 0], loops.corners[row, side, 1] = corners[side]


@kernel
def close_loops(sides: Sides, links: Indices, room: int) -> tuple[Loops, int]:
    """The loops, and their number.

    Of those that start from a side it keeps the one that saves most, and the most complete. The last corner need
    not be a link.
    """
    loops = Loops(np.empty((room, 4), np.int64), np.empty((room, 4, 2)), np.empty(room))
    loop, corners, gaps, count = np.empty(4, np.int64), np.empty((4, 2)), np.empty((4, 2)), 0
    bests = np.empty(2)
    for first in range(len(sides)):
        loop[0], bests[0], bests[1] = first, -np.inf, -np.inf
        for second in links[first]:
            for third in links[second][: LINKS * (second >= 0)]:
                for fourth in links[third][: LINKS * (third >= 0)]:
                    if fourth >= 0 and may_close(sides, fourth, first):
                        loop[1], loop[2], loop[3] = second, third, fourth
                        saving, length = loop_saving(sides, loop, corners, gaps)
                        for slot, worth in enumerate((saving, saving / length)):
                            if worth > bests[slot]:
                                bests[slot] = worth
                                keep_loop(loops, count + slot, loop, corners, saving)
        count += 2 * (bests[0] > -np.inf)
    return loops, count


def propose_loops(sides: Sides) -> Loops:
    rows = np.arange(len(sides))
    links = link_sides(sides, sorted_by(sides, rows, "start"), sorted_by(sides, rows, "end"))
    loops, count = close_loops(sides, links, 2 * len(sides))
    distinct = np.unique(np.sort(loops.sides[:count], 1), axis=0, return_index=True)[1]
    return loops.take(distinct)
