"""Measures a plane's noise and range, which set the smoothing and the thresholds."""

import functools
import math

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.casts import float32
from mmlvision.compiling import kernel

PROBES = 1600  # blocks of two by two pixels: so many give the noise within 3 %
PROBE_SPACING = 40  # pixels per block in a smaller plane,
FEW_PROBES = 400  # down to so many blocks
CLIP = 3.5  # mean absolute values, or 2.7 sigma: a larger difference comes from an edge
CLIPPED_MEAN = 0.783  # the mean absolute value of unit Gaussian noise, clipped so
FLAT = 1.5  # clips: a block with a steeper slope lies on an edge. In noise, slope and difference are independent.
FEW_QUIET = 50  # blocks: fewer say too little
CLIP_ROUNDS = 7  # enough to shed the edges of a busy photograph
OUTLYING = 100  # one probe in this many, at each end, may be a glint or a dead pixel


@functools.lru_cache(maxsize=32)
def probes(height: int, width: int) -> Indices:
    """The flat indices, (4, n), of blocks spread over the plane, and the same blocks however it is flipped or turned.

    The irrational steps avoid locking onto JPEG's grid.
    """
    count = min(PROBES, max(height * width // PROBE_SPACING, min(FEW_PROBES, height * width // 2))) // 8 + 1
    turns = np.arange(count) + 0.5
    first, second = turns / count / 2, turns * (math.sqrt(5) - 1) / 2 % 1 / 2
    rows, columns = (np.r_[first, second] * (height - 1)).astype(int), (np.r_[second, first] * (width - 1)).astype(int)
    corners = [row * width + column for row in (rows, height - 2 - rows) for column in (columns, width - 2 - columns)]
    return np.concatenate(corners) + np.array([[0], [1], [width], [width + 1]])


def sample_blocks(plane: Floats, valid: Flags | None) -> Floats:
    """The pixels, (4, n) float32, of blocks spread over the part of the plane that counts."""
    if min(plane.shape) < 2:
        return np.zeros((4, 1), np.float32)
    places = probes(*plane.shape)
    if valid is not None:
        counted: Flags = np.logical_and.reduce(valid.take(places))
        if counted.sum() < len(counted) // 4:  # a small region needs probes of its own
            whole = np.flatnonzero(valid[:-1, :-1] & valid[1:, :-1] & valid[:-1, 1:] & valid[1:, 1:])
            whole = whole[:: len(whole) // len(counted) + 1]
            places = whole + whole // (plane.shape[1] - 1) + (places[:, :1] - places[0, 0])
        else:
            places = np.ascontiguousarray(places[:, counted])
    return plane.take(places).astype(np.float32) if places.size else np.zeros((4, 1), np.float32)


def usual_range(blocks: Floats) -> float:
    """The range of nearly all the blocks' means."""
    sums, spare = np.add.reduce(blocks), blocks.shape[1] // OUTLYING
    sums.sort()
    return (sums.item(-1 - spare) - sums.item(spare)) / 4


@kernel
def block_noise(blocks: Floats) -> float:
    """The noise's sigma. The difference between a block's diagonals is blind to slopes and to upright edges."""
    limit = float32(np.inf)
    for _ in range(CLIP_ROUNDS):
        total = count = float32(0)
        for block in range(blocks.shape[1]):
            difference = abs(blocks[0, block] - blocks[1, block] - blocks[2, block] + blocks[3, block]) * float32(0.5)
            slope = abs(blocks[0, block] - blocks[3, block]) + abs(blocks[1, block] - blocks[2, block])
            quiet = (difference <= limit) & (slope <= float32(FLAT) * limit)
            total, count = total + difference * float32(quiet), count + float32(quiet)
        if count < FEW_QUIET and limit < np.inf:
            break
        limit = float32(CLIP) * total / count
    return limit / CLIP / CLIPPED_MEAN
