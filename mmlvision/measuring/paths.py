"""Finds the path along a strip on which the slopes add up to most. Pooled so, an edge may be fainter than the noise."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Singles
from mmlvision.casts import float32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.lanes import WIDTH, bits, filled, first_lanes, least, load, lowest_bit, most, store, where
from mmlvision.measuring.strips import MARGIN

TAPS = (0.24289, 0.10839, 0.01344)  # a Gaussian's derivative of one cell, scaled so that it reads a ramp's slope
PAD = WIDTH - 3  # cells of NaN on either side of the slopes, so that any profile may be read
GROUPS = WIDTH  # of sectors, in the search: along one, a path seldom moves by more than a cell
CLIP = 2.0  # mean sizes: a larger difference is an edge's, and not the noise's
CLIPPED_MEAN = 0.68  # sigmas: what that clipping leaves of a Gaussian's mean size
THIRD = 0.43  # sigmas under which a third of its sizes lie
STRONG = 3.0  # sigmas from which a slope's vote grows ever more slowly, so that no crossing edge outvotes the rest
TURNED_FROM = 1.2  # votes beyond which a slope of the wrong sign counts too, since the ground may change,
TURNED_VOTE = 0.9  # with this share
LEAST = 1e-30  # levels: a noise that single precision can divide by
NEARNESS = 0.3  # share of its votes that an edge loses at the end of the reach: of two alike, the nearer is meant


class Search(NamedTuple):
    votes: Singles  # GROUPS rows of 2 * cells, for a rising and a falling edge in turn; then WIDTH spare entries
    groups: int  # that are in use
    bases: Singles  # four rows of GROUPS: the ways in which a path may leave the guess
    path: Floats  # its offset, and its share of each of those
    room: Singles


@part
def fill_slopes(levels: Singles, cells: int, slopes: Singles) -> None:
    for sector in range(len(slopes)):
        store(slopes[sector], 0, np.nan)
        for cell in range(3, cells - 3, WIDTH):
            at, slope = sector * cells + cell, filled(0)
            for tap in range(3):
                slope += TAPS[tap] * (load(levels, at + tap + 1) - load(levels, at - tap - 1))
            store(slopes[sector], PAD + cell, slope)
        store(slopes[sector], PAD + cells - 3, np.nan)


@part
def tally(table: Singles, width: int, most: float) -> tuple[float, float]:
    """Of the differences between a flattened table's rows: their mean size up to `most`, and the share under that."""
    total, under, count, limit = float32(0), float32(0), float32(0), float32(most)
    for entry in range(uint64(len(table) - width)):
        size = abs(table[entry + uint64(width)] - table[entry])
        known, small = size < float32(np.inf), size < limit
        total += (size if small else limit) if known else float32(0)
        under, count = under + float32(small), count + float32(known)
    return total / max(count, float32(1)), under / max(count, float32(1))


@part
def noise_of(table: Singles, width: int) -> float:
    """The sigma of a flattened table. An edge that runs along it adds nothing, and others may fill half of it."""
    size, factor = tally(table, width, np.inf)[0] / 4, 4.0
    for _ in range(3):  # to about the lowest third
        size, factor = size / factor if tally(table, width, size)[1] > 1 / 3 else size * factor, math.sqrt(factor)
    mean = size * CLIPPED_MEAN / THIRD
    for _ in range(2):
        mean = tally(table, width, CLIP * mean)[0]
    return mean / CLIPPED_MEAN / math.sqrt(2)


@inlined
def span_of(group: int, groups: int, sectors: int) -> tuple[int, int]:
    return group * sectors // groups, (group + 1) * sectors // groups


@part
def fill_votes(slopes: Singles, reach: int, polarity: int, floor: float, search: Search) -> None:
    cells, votes, groups = 2 * reach + 1, search.votes, search.groups
    means, size = search.room, groups * cells
    for group in range(groups):
        first, stop = span_of(group, groups, len(slopes))
        for cell in range(0, cells, WIDTH):
            sums = filled(0)
            for sector in range(first, stop):
                sums += load(slopes[sector], PAD + MARGIN + cell)
            store(means, group * cells + cell, sums / (stop - first))
    scale = float32(1 / (max(noise_of(means[:size], cells), floor) + LEAST))
    for entry in range(uint64(size)):
        sigmas = means[entry] * scale if abs(means[entry]) < float32(np.inf) else float32(0)
        damping = math.sqrt(float32(1) + abs(sigmas) / float32(STRONG))
        means[entry] = sigmas / (damping * math.sqrt(damping))
    for cell in range(cells):
        weight = 1 - NEARNESS * ((cell - reach) / (reach + 0.5)) ** 2
        for entry in range(cell, size, cells):
            vote = means[uint64(entry)]
            turned = -np.inf if polarity else TURNED_VOTE * (abs(vote) - TURNED_FROM)
            votes[uint64(2 * entry)] = weight * max(vote, turned) if polarity >= 0 else -np.inf
            votes[uint64(2 * entry + 1)] = weight * max(-vote, turned) if polarity <= 0 else -np.inf


@inlined
def bases_at(stations: Floats, sector: int, harmonics: int) -> tuple[float, float, float, float]:
    nx, ny = stations[sector, 2], stations[sector, 3]
    return nx if harmonics else (2 * sector + 1) / len(stations) - 1, ny, nx * nx - ny * ny, 2 * nx * ny


@inlined
def shift_at(path: Floats, bases: tuple[Any, Any, Any, Any]) -> Any:
    """The whole cells by which a path leaves its offset. It takes numbers or lanes."""
    return math.floor(path[1] * bases[0] + path[2] * bases[1] + path[3] * bases[2] + path[4] * bases[3] + 0.5)


@inlined
def best_offset(search: Search, reach: int) -> tuple[float, int, int]:
    """For the path's present bends: the most votes, and the offset and the sign that get them."""
    bases, starts, pitch = search.bases, search.room, 2 * (2 * reach + 1)
    shifts = shift_at(
        search.path, (load(bases, 0), load(bases, GROUPS), load(bases, 2 * GROUPS), load(bases, 3 * GROUPS))
    )
    low, high = int(least(shifts)), int(most(shifts))
    store(starts, 0, 2 * (shifts - low))
    count, best, at = pitch - 2 * (high - low), -np.inf, 0
    for first in range(0, count, WIDTH):
        totals = filled(0)
        for group in range(search.groups):
            totals += load(search.votes, group * pitch + int(starts[group]) + first)
        totals = where(first_lanes(count - first), totals, -np.inf)
        top = most(totals)
        if top > best:
            best, at = top, first + lowest_bit(bits(totals >= top))
    return best, at // 2 - reach - low, 1 - 2 * (at % 2)


@part
def bend_path(search: Search, reach: int, first: int, ways: int) -> int:
    """Climbs to the best shares of one or two of the bases, from the best on a coarse grid. Returns the edge's sign."""
    path, sign, best, stride, one, other = search.path, 1, -np.inf, 2, 0.0, 0.0
    for size in (reach // stride, 1):
        from_one, from_other = one, other
        for i in range(-size, size + 1):
            for j in range(-size * (ways - 1), size * (ways - 1) + 1):
                path[first], path[first + 1] = from_one + stride * i, from_other + stride * j
                if path[first] ** 2 + path[first + 1] ** 2 <= (reach + 0.5) ** 2:
                    votes, offset, its_sign = best_offset(search, reach)
                    if votes > best:
                        best, path[0], sign, one, other = votes, offset, its_sign, path[first], path[first + 1]
        stride = 1
    path[first], path[first + 1] = one, other
    return sign


@part
def find_path(search: Search, stations: Floats, harmonics: int, reach: int) -> int:
    """Fills the path, and returns the sign of the edge along it."""
    for group in range(GROUPS):
        middle = int((min(group, search.groups - 1) + 0.5) * (len(stations) / search.groups))
        bases = bases_at(stations, middle, harmonics)
        for row in range(len(bases)):
            search.bases[row * GROUPS + group] = bases[row]
    for entry in range(len(search.path)):
        search.path[entry] = 0.0
    sign = 1
    for turn in range(4 if harmonics == 2 else 1):  # an ellipse is shifted and squashed in turn
        sign = bend_path(search, reach, 1 + turn % 2 * 2, min(harmonics + 1, 2))
    return sign
