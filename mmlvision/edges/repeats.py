"""A photograph that is enlarged by repeating its pixels shows only their stairs in its finest octaves."""

import numpy as np

from mmlvision.arrays import Mixed

FEW_LEVELS = 16  # a picture of fewer is drawn: its blocks, and its steps of one level, are real edges
LEAST_CELLS = 64  # along each side: fewer are a chart's, whose sides are real


def repeats_of(grey: Mixed) -> float:
    """How many times each of its pixels is repeated each way, at least."""
    periods = []
    for plane in grey, grey.T:
        rows = plane[:: len(plane) // FEW_LEVELS + 1]
        widths = np.diff(np.flatnonzero((rows[:, 1:] != rows[:, :-1]).any(0)))
        if len(widths) < LEAST_CELLS or widths.min() < 2 or len(np.unique(rows)) < FEW_LEVELS:
            return 1.0
        periods.append(float(widths.min()))
    return min(periods)
