"""Measures each layer's noise, region by region, from small patches spread over it."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Mixed, Records, Singles
from mmlvision.casts import float32, uint64
from mmlvision.compiling import inlined, part, step
from mmlvision.crew import Board, spread
from mmlvision.edges.layout import tiles_of
from mmlvision.edges.light import light_at, light_of, share_beyond
from mmlvision.edges.planes import Planes, pixels_of
from mmlvision.jobs import Job, jobs_for, share_of
from mmlvision.lanes import WIDTH, Lanes, filled, load, store, total, where
from mmlvision.picking import prefetch

PROBES = 2 * WIDTH  # patches in a region: its neighbours and it then give the noise within a tenth
CLIP = 3.0  # means: a larger response comes from an edge
FIRST_CLIP = 1.5  # times the squared mean of the roots, which is about one sigma: starting low sheds even dense edges
CLIP_ROUNDS = 4  # by then the limit has settled
BLOCK_STEP = 75.0  # the response to a step of some five levels: in whole numbers, that may be JPEG's doing
SMEARED = 4.0  # times its response to the bend: that to the slope, of noise that resampling has smoothed a little
UNIT_RESPONSE = 26.0  # to a slope of one level per pixel
JOB_TILES = 16  # regions that are worth sharing
SLOPE_RESPONSE, BEND_RESPONSE = 17.9, 6.3  # the largest of nine clipped responses, for unit Gaussian noise

# Each noise is the sigma of the white noise that would respond alike, in the picture's levels. `thresholds` turns them
# into that of the smoothed gradient.
REGION = np.dtype(
    [
        ("white", float),  # from the second difference both ways, which smooth patterns leave alone
        ("grain", float),  # from the gradient: all that makes false edges, but dense patterns too
        ("blocks", float),  # as much of that as may be rounding's or JPEG's, whose steps are straight
        ("hiding", float),  # what an edge must stand out from
        ("tilt", float),  # the mean size of the slope of its light
    ]
)


def probe_places() -> Floats:
    """Where the patches lie in a region: alike however it is flipped or turned, and off JPEG's grid."""
    places = np.sqrt([2, 11]) * np.arange(1, PROBES // 8 + 1)[:, None] % 1 / 2
    flips = np.indices((2, 2)).reshape(2, -1).T
    return np.concatenate([abs(flip - places[:, ::way]) for flip in flips for way in (1, -1)])


PLACES = probe_places()
SHARES = PLACES.T.astype(np.float32).ravel()  # all their y, then all their x
FLIPS = np.where(SHARES > 0.5, np.float32(-1), np.float32(1))


@inlined
def clipped_rms(responses: Singles, first: int, least_limit: float) -> float:
    """Of PROBES responses, without those that are NaN."""
    one, other = load(responses, first), load(responses, first + WIDTH)
    roots = total(where(one >= 0, math.sqrt(one), 0) + where(other >= 0, math.sqrt(other), 0))
    limit = max(FIRST_CLIP * (roots / total(where(one >= 0, 1, 0) + where(other >= 0, 1, 0))) ** 2, least_limit)
    for _ in range(CLIP_ROUNDS):
        quiet, other_quiet = where(one > limit, np.nan, one), where(other > limit, np.nan, other)
        count = total(where(quiet >= 0, 1, 0) + where(other_quiet >= 0, 1, 0))
        quiet, other_quiet = where(quiet >= 0, quiet, 0), where(other_quiet >= 0, other_quiet, 0)
        limit = max(CLIP * total(quiet + other_quiet) / count, least_limit)
    return math.sqrt(total(quiet * quiet + other_quiet * other_quiet) / count) if count else 0.0


@inlined
def respond(patches: Singles, first: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The gradient's x and y, the second difference and the level of patches of four by four pixels."""

    def at(down: int, right: int) -> Lanes:
        return load(patches, (4 * down + right) * PROBES + first)

    def bend(down: int) -> Lanes:
        return at(down, 0) + at(down, 2) - 2 * at(down, 1)

    falling, rising = at(2, 2) - at(1, 1), at(1, 2) - at(2, 1)
    across, down = at(1, 3) + at(2, 3) - at(1, 0) - at(2, 0), at(3, 1) + at(3, 2) - at(0, 1) - at(0, 2)
    gx = 3 * (across + falling + rising) + at(0, 2) + at(3, 2) - at(0, 1) - at(3, 1)
    gy = 3 * (down + falling - rising) + at(2, 0) + at(2, 3) - at(1, 0) - at(1, 3)
    bends, levels = abs(bend(0) + bend(2) - 2 * bend(1)), (at(1, 1) + at(1, 2) + at(2, 1) + at(2, 2)) / 4
    return gx * load(FLIPS, PROBES + first), gy * load(FLIPS, first), bends, levels


@inlined
def copy_patches(pixels: Mixed, valid: Mixed, layer: np.record, tile: int, patches: Singles) -> None:
    """A region's patches, pixel by pixel, each flipped as its place is. One that does not count is NaN."""
    row, column, pitch = tile // layer.columns, tile % layer.columns, layer.source_pitch
    tall, wide = (layer.height - 3) / layer.rows, (layer.width - 3) / layer.columns
    for probe in range(PROBES):
        lower, later = int(PLACES[probe, 0] > 0.5), int(PLACES[probe, 1] > 0.5)
        y, x = int((row + PLACES[probe, 0]) * tall), int((column + PLACES[probe, 1]) * wide)
        corner, down, right = (y + 3 * lower) * pitch + x + 3 * later, (1 - 2 * lower) * pitch, 1 - 2 * later
        for below in range(4):
            prefetch(pixels, corner + below * down + int(wide))  # the next region's
        for pixel in range(16):
            patches[uint64(pixel * PROBES + probe)] = pixels[uint64(corner + (pixel >> 2) * down + (pixel & 3) * right)]
        if len(valid) and not valid[corner + down + right]:
            patches[(4 + 1) * PROBES + probe] = float32(np.nan)


@part
def spread_loudest(layer: np.record, own: Floats, regions: Records, blocks: float) -> None:
    """Gives each region the noise of its loudest neighbour: one that is half plain would understate its other half.

    Grain beyond what white noise and `blocks` account for may be the slope of a lamp's glow, and stays where it is.
    """
    for row in range(layer.rows):
        for column in range(layer.columns):
            grain = white = 0.0
            for y in range(max(row - 1, 0), min(row + 2, layer.rows)):
                for x in range(max(column - 1, 0), min(column + 2, layer.columns)):
                    grain, white = max(grain, own[y * layer.columns + x, 0]), max(white, own[y * layer.columns + x, 1])
            tile = row * layer.columns + column
            region, grain = regions[layer.first_tile + tile], max(min(grain, SMEARED * white + blocks), own[tile, 0])
            region.grain, region.white = grain / SLOPE_RESPONSE, white / BEND_RESPONSE


class Survey(NamedTuple):
    own: Floats  # (regions, 2): each one's own response to the slope and to the bend
    regions: Records
    levels: Singles  # of the finest layer's patches
    light: Singles
    least_limit: float  # no slope up to this is taken for an edge


@part
def probe_tiles(layer: np.record, pixels: Mixed, counted: Mixed, tiles: range, found: Survey, room: Singles) -> None:
    patches, responses = room[2 * PROBES :], room
    for tile in tiles:
        copy_patches(pixels, counted, layer, tile - layer.first_tile, patches)
        (row, column), tilts = divmod(tile - layer.first_tile, layer.columns), filled(0)
        for first in range(0, PROBES, WIDTH):
            x = (column + load(SHARES, PROBES + first)) * ((layer.width - 3) / layer.columns) + 1
            y = (row + load(SHARES, first)) * ((layer.height - 3) / layer.rows) + 1
            gx, gy, bends, middles = respond(patches, first)
            across, down = light_at(found.light[0], layer, x, y), light_at(found.light[1], layer, x, y)
            store(responses, first, abs(gx - UNIT_RESPONSE * across) + abs(gy - UNIT_RESPONSE * down))
            store(responses, PROBES + first, bends)
            tilts += abs(across) + abs(down)
            if not layer.first_tile:
                store(found.levels, tile * PROBES + first, middles)
        found.regions[tile].tilt = total(tilts) / PROBES
        found.own[tile, 0] = clipped_rms(responses, 0, found.least_limit)
        found.own[tile, 1] = clipped_rms(responses, PROBES, 0.0)


@spread
@step
def probe_layers(layers: Records, planes: Planes, valid: Planes, found: Survey, job: Job) -> None:
    (first, stop), room = share_of(len(found.own), job), np.empty((2 + 16) * PROBES, np.float32)
    for index in range(len(layers)):
        layer = layers[index]
        tiles = range(max(first, layer.first_tile), min(stop, tiles_of(layer).stop))
        probe_tiles(layer, pixels_of(planes, layer), pixels_of(valid, layer), tiles, found, room)


@step
def survey(
    board: Board, layers: Records, planes: Planes, valid: Planes, regions: Records, least_limit: float
) -> tuple[Singles, Singles, float]:
    """Fills in the regions, and returns the levels of the finest layer's patches, the light and `share_beyond` it."""
    light = light_of(board, layers, planes)
    levels, count = np.empty(len(tiles_of(layers[0])) * PROBES, np.float32), jobs_for(len(regions), JOB_TILES)
    if min(layers[0].height, layers[0].width) < 4:
        return levels[:0], light, 1.0
    found = Survey(np.empty((len(regions), 2), np.float64), regions, levels, light, least_limit)
    probe_layers(board, count, (layers, planes, valid, found))
    for index in range(len(layers)):
        spread_loudest(layers[index], found.own[layers[index].first_tile :], regions, least_limit / 2)
    return levels, light, share_beyond(light, layers, planes)
