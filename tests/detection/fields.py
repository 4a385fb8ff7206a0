"""Scenes given as levels over x and y, and comparisons that allow for some misses."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter


def render(levels_at, width, height, blur=1.0, fine=4):
    """The mean of `levels_at(x, y)` over each pixel, seen through a lens."""
    x, y = ((np.arange(size * fine, dtype=np.float32) + 0.5) / fine - 0.5 for size in (width, height))
    sharp = np.broadcast_to(levels_at(x[None], y[:, None]), (len(y), len(x))).astype(np.float32)
    return gaussian_filter(cv2.resize(sharp, (width, height), interpolation=cv2.INTER_AREA).astype(float), blur)


def cover(circles, width, height, blur=1.0):
    """How much of each pixel the discs cover."""
    (y, x), covered = np.mgrid[:height, :width], np.zeros((height, width))
    for u, v, radius in circles:
        near = np.s_[
            max(int(v - radius) - 2, 0) : int(v + radius) + 3, max(int(u - radius) - 2, 0) : int(u + radius) + 3
        ]
        covered[near] += np.clip(radius + 0.5 - np.hypot(x[near] - u, y[near] - v), 0, 1)
    return gaussian_filter(np.minimum(covered, 1), blur)


def exposed(rng, levels, noise=2.0):
    return np.clip(np.rint(rng.normal(levels, noise)), 0, 255).astype(np.uint8)


def smeared_noise(rng, shape, size):
    field = gaussian_filter(rng.normal(size=shape), size)
    return field / field.std()


def one_per_cell(rng, columns, rows, pitch, radii):
    middles = (np.indices((columns, rows)).reshape(2, -1).T + 0.5) * pitch
    return np.c_[middles + rng.uniform(-0.08, 0.08, middles.shape) * pitch, rng.uniform(*radii, len(middles))]


def turned(x, y, centre, angle):
    """Coordinates along and across a direction."""
    x, y = x - centre[0], y - centre[1]
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def lumpy(rng, circle, share, orders=range(10, 60)):
    """The inside of an outline that strays from a circle by `share` of its radius, rms."""
    orders, turns, (u, v, radius) = np.array(orders), np.linspace(-np.pi, np.pi, 2001), circle
    wave = (np.sin(np.outer(turns, orders) + rng.uniform(0, 7, len(orders))) / np.sqrt(orders)).sum(1)
    radii = radius * (1 + share * wave / wave.std())
    return lambda x, y: np.hypot(x - u, y - v) < np.interp(np.arctan2(y - v, x - u), turns, radii)


def tally(found, true, tolerance):
    """The numbers of true circles that were missed, and of others found."""
    gaps = abs(np.asarray(found)[:, None] - np.reshape(true, (-1, 3))).max(2)
    hits = int((gaps < tolerance).any(0).sum())
    return gaps.shape[1] - hits, len(gaps) - hits
