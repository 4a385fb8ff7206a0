"""Places each edge point between the pixels, and measures its normal, strength and blur."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Singles
from mmlvision.casts import float32, uint64
from mmlvision.compiling import inlined, kernel

BATCH = 256  # points whose pixels are fetched before the arithmetic, which then runs on vectors
TINY = float32(1e-12)  # keeps a flat crest from dividing by zero


class Chains(NamedTuple):
    """Edge points in the order of their chains, in the pixels of the layer that they were found in."""

    points: Floats  # (n, 2) x y
    normals: Singles  # (n, 2): unit vectors toward the brighter side
    strengths: Singles  # the gradient, in shares of the picture's range per pixel
    sharpness: Singles  # one over the variance of the gradient's profile across the edge
    strides: Indices  # uint8: how many of the chain's pixels each point stands for
    starts: Indices  # where each chain begins, and where the last one ends

    @classmethod
    def blank(cls, strides: Indices, starts: Indices) -> "Chains":
        count = starts[-1]
        return cls(
            np.empty((count, 2)),
            np.empty((count, 2), np.float32),
            np.empty(count, np.float32),
            np.empty(count, np.float32),
            strides,
            starts,
        )


@inlined
def log_ratio(high: float, low: float) -> float:
    """ln(high / low) by a Padé approximant, which vectorises: within 1 % for ratios up to 7."""
    t = (high - low) / (high + low)
    return float32(2) * t * (float32(15) - float32(4) * t * t) / (float32(15) - float32(9) * t * t)


@inlined
def fetch(smooth: Singles, pixel: int, width: int, batch: Singles, slot: int) -> None:
    """Copies out the gradients at a pixel and at its two neighbours across the edge."""

    def at(offset: int) -> float:
        return smooth[uint64(pixel + offset)]

    gx, gy = at(1) - at(-1), at(width) - at(-width)
    falling, rising = at(width + 1) - at(-width - 1), at(1 - width) - at(width - 1)
    steep = abs(gy) > abs(gx)
    across = 1 + steep * (width - 1)
    along = 1 + width - across
    batch[0, slot], batch[1, slot], batch[2, slot], batch[3, slot] = gx, gy, falling + rising, falling - rising
    batch[4, slot] = (at(0) - at(-2 * across)) ** 2 + (at(along - across) - at(-along - across)) ** 2
    batch[5, slot] = (at(0) - at(2 * across)) ** 2 + (at(along + across) - at(across - along)) ** 2


@kernel
def locate(smooth: Singles, width: int, pixels: Indices, first: int, stop: int, chains: Chains) -> None:
    """Fills in some of the points: a Gaussian through three gradients gives the crest's place and width."""
    batch = np.empty((6, BATCH), np.float32)
    for begin in range(first, stop, BATCH):
        end = begin + BATCH if begin + BATCH < stop else stop
        own, points, normals = pixels[begin:end], chains.points[begin:end], chains.normals[begin:end]
        strengths, sharpness = chains.strengths[begin:end], chains.sharpness[begin:end]
        for slot in range(len(own)):
            fetch(smooth, own[slot], width, batch, slot)
        for slot in range(len(own)):
            gx, gy = batch[0, slot], batch[1, slot]
            peak = math.sqrt(gx * gx + gy * gy)
            rise, fall = log_ratio(peak, math.sqrt(batch[4, slot])), log_ratio(peak, math.sqrt(batch[5, slot]))
            bend = abs(rise) + abs(fall) + TINY
            shift, steep = float32(0.5) * (rise - fall) / bend, float32(abs(gy) > abs(gx))
            # Scharr's weights make the normal's direction even all round.
            nx, ny = float32(10) * gx + float32(3) * batch[2, slot], float32(10) * gy + float32(3) * batch[3, slot]
            norm = float32(1) / math.sqrt(nx * nx + ny * ny + TINY * peak * peak)
            batch[0, slot], batch[1, slot] = nx * norm, ny * norm
            batch[2, slot], batch[3, slot] = shift * (float32(1) - steep), shift * steep
            batch[4, slot] = float32(0.5) * peak * (float32(1) + float32(0.5) * bend * shift * shift)
            batch[5, slot] = bend * peak * peak / (steep * gy * gy + (float32(1) - steep) * gx * gx)
        for slot in range(len(own)):
            y = int((own[slot] + 0.5) / width)
            points[slot, 0], points[slot, 1] = own[slot] - y * width + batch[2, slot], y + batch[3, slot]
            normals[slot, 0], normals[slot, 1] = batch[0, slot], batch[1, slot]
            strengths[slot], sharpness[slot] = batch[4, slot], batch[5, slot]
