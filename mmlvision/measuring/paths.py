"""Finds the path along a strip on which the slopes add up to most. Pooled so, an edge may be fainter than the noise."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Singles
from mmlvision.casts import float32, int64, uint64
from mmlvision.compiling import inlined, part
from mmlvision.measuring.strips import MARGIN

TAPS = (0.24289, 0.10839, 0.01344)  # a Gaussian's derivative of one cell, scaled so that it reads a ramp's slope
PAD = 4  # cells of NaN on either side of the slopes, so that any profile may be read
GROUPS = 16  # of sectors, in the search: along one, a path seldom moves by more than a cell
CLIP = 2.0  # mean sizes: a larger difference is an edge's, and not the noise's
CLIPPED_MEAN = 0.68  # sigmas: what that clipping leaves of a Gaussian's mean size
THIRD = 0.43  # sigmas under which a third of its sizes lie
STRONG = 3.0  # sigmas from which a slope's vote grows ever more slowly, so that no crossing edge outvotes the rest
TURNED_FROM = 1.2  # votes beyond which a slope of the wrong sign counts too, since the ground may change,
TURNED_VOTE = 0.9  # with this share
LEAST = 1e-30  # levels: a noise that single precision can divide by
NEARNESS = 0.3  # share of its votes that an edge loses at the end of the reach: of two alike, the nearer is meant


class Search(NamedTuple):
    votes: Singles  # (GROUPS, 2 * cells): for a rising and a falling edge in turn
    bases: Floats  # (4, sectors): the ways in which a path may leave the guess
    path: Floats  # its offset, and its share of each of those
    shifts: Indices  # per group
    room: Singles


@part
def fill_slopes(levels: Singles, slopes: Singles) -> None:
    for sector in range(len(levels)):
        row, out = levels[sector], slopes[sector]
        for cell in range(PAD + 3):
            out[cell] = out[len(out) - 1 - cell] = np.nan
        for cell in range(uint64(len(row) - 6)):
            near, far = row[cell + uint64(4)] - row[cell + uint64(2)], row[cell + uint64(5)] - row[cell + uint64(1)]
            rim = row[cell + uint64(6)] - row[cell]
            out[cell + uint64(PAD + 3)] = float32(TAPS[0]) * near + float32(TAPS[1]) * far + float32(TAPS[2]) * rim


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
    cells, votes = 2 * reach + 1, search.votes
    means, size = search.room[: len(votes) * cells], len(votes) * cells
    for group in range(len(votes)):
        first, stop = span_of(group, len(votes), len(slopes))
        for cell in range(uint64(cells)):
            total = float32(0)
            for sector in range(uint64(first), uint64(stop)):
                total += slopes[sector, uint64(PAD + MARGIN) + cell]
            means[uint64(group * cells) + cell] = total / float32(stop - first)
    scale = float32(1 / (max(noise_of(means, cells), floor) + LEAST))
    for entry in range(uint64(size)):
        sigmas = means[entry] * scale if abs(means[entry]) < float32(np.inf) else float32(0)
        damping = math.sqrt(float32(1) + abs(sigmas) / float32(STRONG))
        means[entry] = sigmas / (damping * math.sqrt(damping))
    for cell in range(cells):
        weight = 1 - NEARNESS * ((cell - reach) / (reach + 0.5)) ** 2
        for group in range(len(votes)):
            vote = means[uint64(group * cells + cell)]
            turned = -np.inf if polarity else TURNED_VOTE * (abs(vote) - TURNED_FROM)
            votes[group, uint64(2 * cell)] = weight * max(vote, turned) if polarity >= 0 else -np.inf
            votes[group, uint64(2 * cell + 1)] = weight * max(-vote, turned) if polarity <= 0 else -np.inf


@inlined
def bend_at(search: Search, sector: int) -> float:
    path, bases = search.path, search.bases
    return (
        path[1] * bases[0, sector]
        + path[2] * bases[1, sector]
        + path[3] * bases[2, sector]
        + path[4] * bases[3, sector]
    )


@part
def best_offset(search: Search, reach: int) -> tuple[float, int, int]:
    """For the path's present bends: the most votes, and the offset and the sign that get them."""
    votes, shifts, totals, low, high = search.votes, search.shifts, search.room, reach, -reach
    for group in range(len(votes)):
        middle = int((group + 0.5) * (search.bases.shape[1] / len(votes)))
        shifts[group] = shift = math.floor(bend_at(search, middle) + 0.5)
        low, high = min(low, shift), max(high, shift)
    count, best, at = uint64(max(2 * (2 * reach + 1 - high + low), 0)), -np.inf, 0
    for slot in range(count):
        totals[slot] = 0
    for group in range(len(votes) if count else 0):
        first = uint64(2 * (shifts[group] - low))
        for slot in range(count):
            totals[slot] += votes[group, first + slot]
    for slot in range(int64(count)):
        if totals[slot] > best:
            best, at = totals[slot], slot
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
    for sector in range(len(stations)):
        nx, ny = stations[sector, 2], stations[sector, 3]
        search.bases[0, sector] = nx if harmonics else (2 * sector + 1) / len(stations) - 1
        search.bases[1, sector], search.bases[2, sector], search.bases[3, sector] = ny, nx * nx - ny * ny, 2 * nx * ny
    for entry in range(len(search.path)):
        search.path[entry] = 0.0
    sign = 1
    for turn in range(4 if harmonics == 2 else 1):  # an ellipse is shifted and squashed in turn
        sign = bend_path(search, reach, 1 + turn % 2 * 2, min(harmonics + 1, 2))
    return sign
