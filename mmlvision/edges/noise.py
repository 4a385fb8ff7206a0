"""Measures a plane's noise, region by region, from small patches spread over it."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Mixed, Singles
from mmlvision.casts import float32, uint64
from mmlvision.compiling import inlined, kernel, part

TILE = 64  # pixels: the side of a region, unless that makes more than
MOST_TILES = 16  # along one side
PROBES = 32  # patches in a region: its neighbours and it then give the noise within a tenth
CLIP = 3.0  # means: a larger response comes from an edge
BLOCK_STEP = 75.0  # the response to a step of some five levels: in whole numbers, that may be JPEG's doing
CLIP_ROUNDS = 4  # enough to shed edges that cover a third of a region
# The largest of nine clipped responses, for unit Gaussian noise.
SLOPE_RESPONSE, BEND_RESPONSE = 17.9, 7.0
LOUDEST = 1e12  # levels of noise: more would overflow, and this much hides everything
EVERY_PIXEL = np.empty((0, 0), bool)
# Where the patches lie in a region: alike however it is flipped or turned, and off JPEG's grid.
EIGHTH = np.array([(0.04, 0.17), (0.11, 0.43), (0.23, 0.31), (0.36, 0.47)])
SPREAD = np.concatenate([abs(flip - EIGHTH[:, ::way]) for flip in ((0, 0), (0, 1), (1, 0), (1, 1)) for way in (1, -1)])


class Survey(NamedTuple):
    """A plane's regions, in rows and columns. Each noise is the sigma of the white noise that would respond alike."""

    grain: Floats  # from the gradient: all that makes false edges, but dense patterns too
    white: Floats  # from the second difference both ways, which smooth patterns leave alone
    levels: Singles  # of the patches that count


@inlined
def clipped_rms(responses: Singles, least_limit: float) -> float:
    limit = float32(np.inf)
    for _ in range(CLIP_ROUNDS):
        total = squares = count = float32(0)
        for probe in range(len(responses)):
            quiet = responses[probe] * float32(responses[probe] <= limit)
            total, squares, count = total + quiet, squares + quiet * quiet, count + float32(responses[probe] <= limit)
        limit = max(float32(CLIP) * total / count, float32(least_limit))
    return math.sqrt(squares / count) if len(responses) else 0.0


@inlined
def respond(plane: Mixed, y: int, x: int, lower: int, later: int) -> tuple[float, float, float]:
    """The gradient, the second difference and the level of a patch of four by four pixels.

    The second difference needs three by three, and takes those `lower` and `later` by one pixel or none.
    """

    def at(down: int, right: int) -> float:
        return float32(plane[uint64(y + down), uint64(x + right)])

    falling = at(2, 2) - at(1, 1)
    rising = at(1, 2) - at(2, 1)
    across = at(1, 3) + at(2, 3) - at(1, 0) - at(2, 0)
    down = at(3, 1) + at(3, 2) - at(0, 1) - at(0, 2)
    gx, gy = float32(3) * (across + falling + rising), float32(3) * (down + falling - rising)
    gx += at(0, 2) + at(3, 2) - at(0, 1) - at(3, 1)
    gy += at(2, 0) + at(2, 3) - at(1, 0) - at(1, 3)

    def bend(down: int) -> float:
        return at(down, later) + at(down, later + 2) - float32(2) * at(down, later + 1)

    level = (at(1, 1) + at(1, 2) + at(2, 1) + at(2, 2)) * float32(0.25)
    return abs(gx) + abs(gy), abs(bend(lower) + bend(lower + 2) - float32(2) * bend(lower + 1)), level


@part
def spread_loudest(own: Floats, response: float, noises: Floats) -> None:
    """Gives each region the noise of its loudest neighbour: one that is half plain would understate its other half."""
    rows, columns = own.shape
    for row in range(rows):
        for column in range(columns):
            loudest = 0.0
            for y in range(row - (row > 0), row + 1 + (row + 1 < rows)):
                for x in range(column - (column > 0), column + 1 + (column + 1 < columns)):
                    loudest = own[y, x] if own[y, x] > loudest else loudest
            noises[row, column] = loudest / response


def survey_plane(plane: Mixed, valid: Flags | None) -> Survey:
    return survey(plane, EVERY_PIXEL if valid is None else valid, 0.0 if plane.dtype == np.float32 else BLOCK_STEP)


@kernel
def survey(plane: Mixed, valid: Flags, least_limit: float) -> Survey:
    """`valid` is empty if every pixel counts. No slope up to `least_limit` is taken for an edge."""
    height, width = plane.shape
    rows, columns = min(int(height / TILE + 0.5), MOST_TILES), min(int(width / TILE + 0.5), MOST_TILES)
    rows, columns = rows + (rows == 0), columns + (columns == 0)
    own, noises = np.empty((2, rows, columns), np.float64), np.empty((2, rows, columns), np.float64)
    slopes, bends = np.empty(PROBES, np.float32), np.empty(PROBES, np.float32)
    levels, total = np.empty(rows * columns * PROBES, np.float32), 0
    tall, wide = (height - 3) / rows, (width - 3) / columns
    for row in range(rows):
        for column in range(columns):
            count = 0
            for probe in range(PROBES if tall > 0 and wide > 0 else 0):
                y, x = int((row + SPREAD[probe, 0]) * tall), int((column + SPREAD[probe, 1]) * wide)
                lower, later = int(SPREAD[probe, 0] + 0.5), int(SPREAD[probe, 1] + 0.5)
                slopes[count], bends[count], levels[total + count] = respond(plane, y, x, lower, later)
                count += not len(valid) or valid[y + 1, x + 1]
            own[0, row, column], own[1, row, column] = (
                clipped_rms(slopes[:count], least_limit),
                clipped_rms(bends[:count], 0.0),
            )
            total += count
    spread_loudest(own[0], SLOPE_RESPONSE, noises[0])
    spread_loudest(own[1], BEND_RESPONSE, noises[1])
    return Survey(noises[0], noises[1], levels[:total])
