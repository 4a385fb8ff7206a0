"""Points on known shapes."""

import numpy as np


def arc(rng, count=100, turn=2 * np.pi, axes=(50, 50), noise=1.0):
    angles = rng.uniform(0, turn, count)
    return np.c_[np.cos(angles), np.sin(angles)] * axes + rng.normal(0, noise, (count, 2))


def segment(rng, start, end, count=100, noise=0.003):
    return start + rng.random((count, 1)) * np.subtract(end, start) + rng.normal(0, noise, (count, len(start)))


def sheet(rng, corner, along, across, count=2000, noise=0.002):
    return corner + rng.random((count, 2)) @ np.array([along, across]) + rng.normal(0, noise, (count, 3))


def ball_on_table(rng):
    """A table of 5,000 points, and then a ball of radius 0.025 as a scanner sees it from above."""
    unit = rng.normal(size=(900, 3))
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    ball = 0.025 * unit[unit[:, 2] > -0.3] + [0, 0, 0.025]
    table = sheet(rng, [-0.3, -0.3, 0], [0.6, 0, 0], [0, 0.6, 0], 5000, 0.0002)
    return np.r_[table, ball + rng.normal(0, 0.0002, ball.shape)]
