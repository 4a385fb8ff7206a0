"""Reads the edge off each strip, as a row of calipers would. Each is as wide as it must be to see the edge clearly."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices, Singles
from mmlvision.casts import int64, uint64
from mmlvision.compiling import inlined, part, step
from mmlvision.edges.subpixel import log_ratio
from mmlvision.lanes import WIDTH, bits, counting, filled, load, lowest_bit, most, store, where
from mmlvision.measuring.paths import (
    GROUPS,
    PAD,
    Search,
    bases_at,
    fill_slopes,
    fill_votes,
    find_path,
    noise_of,
    shift_at,
    span_of,
)
from mmlvision.measuring.strips import MARGIN, Guesses, Strips, cells_of
from mmlvision.measuring.testimony import PRESENT, SIDE, WITNESSES, blotchiness, testimony

WINDOW = 2  # cells from the path in which a caliper seeks its crest
CLEAR = 6.0  # sigmas that a caliper is made wide enough to see
VISIBLE = 2.5  # sigmas under which a caliper sees nothing
FEWEST_CALIPERS = 12
TURNED = 4.0  # sigmas of the wrong sign from which a slope is the same edge on another ground
DIM = 4.5  # sigmas under which a caliper is read by its lean on the path: its own crest would often be the noise's
ALIKE = 0.5  # the least ratio of the slopes on the two sides of a stroke
EVEN = 0.9  # of its height where it shows: an edge that pools to less may change its sign along the way
NARROWEST = 2.6  # cells: the filter alone sets a stroke's two crests nearly so far apart
STROKE_SPREAD = 0.7  # square pixels by which the usual stroke's own width sets its crests apart, and offsets the pull
SMEAR = 1 / 6  # square cells by which pooling along a path of whole cells widens a crest
GRAINY = 2.0  # times what neighbouring sectors differ by: the most noise that a texture is allowed, for calipers
RANGE = 1e-3  # of its steepest slope: the least noise of a picture without any


class Wishes(NamedTuple):
    polarity: int  # the sign of the contrast wanted, or 0
    stroke_width: float
    least_noise: float  # of a slope, in levels: what rounding leaves, however many pixels are pooled
    least_sigmas: float = PRESENT  # by which an edge must stand out


class Readings(NamedTuple):
    points: Floats  # where the calipers met the edge
    counts: Indices  # per guess, as the rest: its points,
    calipers: Floats  # and the calipers that looked for them
    sigmas: Floats  # by which the edge stands out of the noise, if no stretch says more than LOUDEST
    strengths: Floats  # the same without that bound, but out of the ground's blotches too
    blurs: Floats  # with the filter's own, in pixels
    contrasts: Floats
    widths: Floats
    noises: Floats  # of a point, from that of the pixels


class Track(NamedTuple):
    """A strip's slopes, and the path through them."""

    slopes: Singles
    stations: Floats
    harmonics: int
    shifts: Indices  # the path's cell in each sector, from the guess
    signs: Singles  # the edge's


class Edge(NamedTuple):
    gap: float  # cells to the other side of a stroke; 0 for a step
    variance: float  # of the crest, in square cells
    height: float
    noise: float  # of one sector's slope
    sigmas: float  # as in `Readings`
    strength: float


class Room(NamedTuple):
    profiles: Singles  # of each of the WITNESSES,
    flat: Singles  # and the same memory with WIDTH spare entries
    whole: Singles  # their mean


@inlined
def pool(track: Track, first: int, stop: int, profile: Singles) -> float:
    """The mean slopes across the path over some sectors, with the edge's sign taken off. Returns the mean shift."""
    start, shift, sums = track.slopes.shape[1] // 2 - SIDE, 0, filled(0)
    for sector in range(uint64(first), uint64(stop)):
        sums += track.signs[sector] * load(track.slopes[sector], start + track.shifts[sector])
        shift += track.shifts[sector]
    store(profile, 0, sums * (1 / (stop - first)))
    return shift / (stop - first)


@part
def pool_all(track: Track, room: Room) -> None:
    """The profile of each of some stretches, and the mean of what they know."""
    (groups, cells), sums, counts = room.profiles.shape, filled(0), filled(0)
    for group in range(groups):
        first, stop = span_of(group, groups, len(track.shifts))
        pool(track, first, stop, room.flat[group * cells :])
        own = load(room.flat, group * cells)
        sums, counts = sums + where(abs(own) < np.inf, own, 0), counts + where(abs(own) < np.inf, 1, 0)
    store(room.whole, 0, sums / counts)


@inlined
def highest(profile: Singles, sign: float, first: int, last: int) -> int:
    heights = sign * load(profile, 0)
    counted = (counting(0) >= first) & (counting(-1) < last) & (heights > -np.inf)
    found = bits(counted & (heights >= most(where(counted, heights, -np.inf))))
    return lowest_bit(found) if found else first


@inlined
def crest(profile: Singles, sign: float, cell: int) -> tuple[float, float]:
    """The place and the variance of the Gaussian through three slopes; NaN if the middle one is no crest."""
    before, top, after = sign * profile[cell - 1], sign * profile[cell], sign * profile[cell + 1]
    if not (top > 0 and top >= before and top > after):
        return np.nan, np.nan
    rise, fall = log_ratio(top, max(before, top / 8)), log_ratio(top, max(after, top / 8))
    return cell + (rise - fall) / (rise + fall) / 2, 1 / (rise + fall)


@part
def stroke_gap(whole: Singles, widest: float) -> float:
    """Cells from the crest on the path to a like one of the other sign, if that is near enough; else 0."""
    other = highest(whole, -1.0, int64(1), int64(2 * SIDE - 1))
    gap = crest(whole, -1.0, other)[0] - crest(whole, 1.0, int64(SIDE))[0]
    return gap if abs(gap) <= widest and ALIKE < -whole[other] / whole[SIDE] < 1 / ALIKE else 0.0


@inlined
def sign_at(track: Track, sector: int, sign: int, noise: float) -> int:
    """An outline may be darker than its ground in one place, and lighter in another."""
    low, high, cell = 0.0, 0.0, track.slopes.shape[1] // 2 + track.shifts[sector]
    for slope in track.slopes[sector, cell - 1 : cell + 2]:
        low, high = sign * slope if sign * slope < low else low, sign * slope if sign * slope > high else high
    return -sign if -low > max(TURNED * noise, 2 * high) else sign


@part
def follow(track: Track, path: Floats, sign: int, noise: float, room: Room) -> None:
    """Lays the track on the crest nearest to the path that was found, and pools it. Given a `noise`, signs may turn."""
    shift, farthest = 0, track.slopes.shape[1] // 2 - PAD - WINDOW
    for _ in range(2):
        for sector in range(len(track.shifts)):
            offset = int(path[0]) + shift_at(path, bases_at(track.stations, sector, track.harmonics)) + shift
            track.shifts[sector] = min(max(offset, -farthest), farthest)
            track.signs[sector] = sign_at(track, sector, sign, noise) if noise else sign
        pool_all(track, room)
        shift = highest(room.whole, 1.0, int64(SIDE - WINDOW), int64(SIDE + WINDOW)) - SIDE
        if not shift:
            break


@part
def read_calipers(track: Track, edge: Edge, step: int, profile: Singles, points: Floats) -> tuple[int, int]:
    """Fills the points. Returns their number, and that of the calipers."""
    sectors, count = len(track.stations), 0
    size = int(min((CLEAR * edge.noise / (edge.height + TINY)) ** 2, sectors / FEWEST_CALIPERS - 1)) + 1
    size = max(size - (size + 1) % 2, 1)  # odd, so that one of its sectors is the middle
    calipers, least, other = sectors // size, VISIBLE * edge.noise / math.sqrt(size), math.floor(edge.gap + 0.5)
    dim = edge.height < DIM / VISIBLE * least * max(edge.variance / 2, 1.0) and not other
    arm = 1 + (edge.variance > 3)
    lever = edge.variance * math.exp(arm**2 / 2 / edge.variance) / (2 * arm * edge.height)
    for caliper in range(calipers):
        first = caliper * (sectors - size) // max(calipers - 1, 1)
        shift, cell = pool(track, first, first + size, profile), highest(profile, 1.0, SIDE - WINDOW, SIDE + WINDOW)
        place = crest(profile, 1.0, cell)[0]
        if dim:
            cell, least, place = (
                SIDE,
                max(edge.height / 2 - least, 0.0),
                SIDE + lever * (profile[SIDE + arm] - profile[SIDE - arm]),
            )
        elif other:
            beside = highest(profile, -1.0, max(cell + other - 1, 1), min(cell + other + 1, 2 * SIDE - 1))
            place = (place + crest(profile, -1.0, beside)[0]) / 2
        if profile[cell] > least and place == place:
            x, y, nx, ny, bend = track.stations[first + size // 2, :5]
            # Blur pulls a curved edge inward by half its variance times the curvature.
            offset = step * (shift + place - SIDE)
            offset -= max(edge.variance - 1, 0.0) * step**2 / 2 * bend / max(1 - offset * bend, 0.25)
            points[count, 0], points[count, 1] = x + offset * nx, y + offset * ny
            count += 1
    return count, calipers


@part
def read_levels(track: Track, levels: Singles, edge: Edge, blur: float) -> tuple[float, float]:
    """The contrast, and a stroke's width in cells, from the levels beside the path."""
    middle, last = levels.shape[1] // 2 + math.floor(edge.gap / 2 + 0.5), levels.shape[1] - 1
    side, contrast, area, count = math.ceil(min(2.5 * blur, MARGIN)), 0.0, 0.0, TINY
    for sector in range(0, len(levels), len(levels) // WITNESSES + 1):
        at, slope = (
            middle + track.shifts[sector],
            track.slopes[sector, track.slopes.shape[1] // 2 + track.shifts[sector]],
        )
        first, stop = min(max(at - side, 0), last), min(max(at + side, 0), last)
        change, ink = levels[sector, stop] - levels[sector, first], 0.0
        if edge.gap:
            paper, change = (levels[sector, stop] + levels[sector, first]) / 2, 0.0
            for cell in range(first + 1, stop):
                level = levels[sector, cell] - paper
                ink, change = ink + level, level if abs(level) > abs(change) else change
        if abs(change + ink) < np.inf and track.signs[sector] * slope > ALIKE * edge.height - CLEAR * edge.noise:
            contrast, area, count = contrast + change, area + ink, count + 1
    return contrast / count, abs(area / contrast) if contrast else 0.0


@part
def steepest(slopes: Singles) -> float:
    sizes = filled(0)
    for sector in range(0, len(slopes), len(slopes) // WITNESSES + 1):
        for cell in range(PAD, slopes.shape[1] - WIDTH, WIDTH):
            size = abs(load(slopes[sector], cell))
            sizes = where((size > sizes) & (size < np.inf), size, sizes)
    return most(sizes)


@part
def find_edge(track: Track, search: Search, guesses: Guesses, wishes: Wishes, room: Room) -> Edge:
    """Lays the track on the strip's best edge, and says what that is like. Its variance is NaN if it has no crest."""
    (profiles, flat, whole), stations, step = room, track.stations, guesses.step
    flat, width = flat[: profiles.size], profiles.shape[1]
    floor, widest = max(wishes.least_noise, RANGE * steepest(track.slopes)), (wishes.stroke_width + 1) / step
    fill_votes(track.slopes, guesses.reach, wishes.polarity, floor, search)
    sign, pooled = find_path(search, stations, guesses.harmonics, guesses.reach), len(stations) / len(profiles)
    noise = gap = sigmas = strength = height = 0.0
    for _ in range(1 if wishes.polarity else 2):
        follow(track, search.path, sign, noise * math.sqrt(pooled), room)
        noise = max(noise_of(flat, width), floor) + TINY
        gap = stroke_gap(whole, max(widest, NARROWEST)) if wishes.stroke_width else 0.0
        sigmas, strength, height = testimony(profiles, noise)
        if whole[SIDE] > (ALIKE if gap else EVEN) * height:
            break
    variance = crest(whole, 1.0, int64(SIDE))[1]
    if variance > 0:
        variance = gap**2 / 4 - STROKE_SPREAD / step**2 if gap else max(variance - SMEAR, 1.0)
        length = pooled * math.hypot(stations[1, 0] - stations[0, 0], stations[1, 1] - stations[0, 1])
        softness = math.sqrt(max(variance * step**2 - 1, 0.0)) / length
        strength /= blotchiness(flat, width, noise, softness)
    noise *= math.sqrt(pooled)
    if CLEAR * noise > height:  # a crest that leaves the path looks like noise, but not from one sector to the next
        noise = min(noise, GRAINY * max(noise_of(track.slopes.reshape(-1), track.slopes.shape[1]), floor))
    return Edge(gap, variance, height, noise, sigmas, strength)


@step
def read_strips(strips: Strips, guesses: Guesses, wishes: Wishes) -> Readings:
    count, cells, step, longest, total = len(guesses.rows), cells_of(guesses), guesses.step, 0, int64(0)
    for index in range(count):
        longest = max(longest, strips.starts[index + 1] - strips.starts[index])
    table, counts, points = np.zeros((7, count)), np.zeros(count, np.int64), np.empty((len(strips.stations), 2))
    readings = Readings(points, counts, table[0], table[1], table[2], table[3], table[4], table[5], table[6])
    slopes, signs = np.empty((longest, cells + 2 * PAD), np.float32), np.empty(longest, np.float32)
    votes, means = np.zeros(2 * GROUPS * cells, np.float32), np.empty(GROUPS * cells, np.float32)
    shifts, path, bases = np.empty(longest, np.int64), np.empty(5), np.empty(4 * GROUPS, np.float32)
    flat, whole = np.empty(WITNESSES * WIDTH, np.float32), np.empty(WIDTH, np.float32)
    profiles = flat[: WITNESSES * (2 * SIDE + 1)].reshape(WITNESSES, -1)
    for index in range(count):
        first, stop = strips.starts[index], strips.starts[index + 1]
        levels, sectors = strips.levels[first * cells :], stop - first
        if sectors < 2:
            continue
        track = Track(
            slopes[:sectors], strips.stations[first:stop], guesses.harmonics, shifts[:sectors], signs[:sectors]
        )
        search = Search(votes, min(sectors, GROUPS), bases, path, means)
        fill_slopes(levels, cells, track.slopes)
        edge = find_edge(track, search, guesses, wishes, Room(profiles[:sectors], flat, whole))
        readings.sigmas[index], readings.strengths[index] = edge.sigmas, edge.strength
        if edge.variance > 0 and edge.sigmas > wishes.least_sigmas:
            counts[index], calipers = read_calipers(track, edge, step, whole, points[total:])
            total, readings.calipers[index], blur = total + counts[index], calipers, math.sqrt(max(edge.variance, 1.0))
            noise = edge.noise * math.sqrt(calipers / sectors) * edge.variance / (edge.height + TINY)
            readings.contrasts[index], width = read_levels(
                track, levels[: sectors * cells].reshape(-1, cells), edge, blur
            )
            readings.noises[index], readings.blurs[index], readings.widths[index] = (
                step * noise,
                step * blur,
                step * width,
            )
    return Readings(points[:total], *readings[1:])
