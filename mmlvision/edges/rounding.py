"""The step between a picture's levels. Its type does not tell: 8 bits are often divided by 255, or stored in 16."""

from typing import Any

import numpy as np

from mmlvision.arrays import Floats

ROWS, COLUMNS = 16, 1024  # of the pixels that are looked at, at most
LEAST_STEPS = 8  # that show a rounding; a drawing has a few even levels too
COARSEST = 1 / 64  # of the greatest level: larger steps are between a chart's greys
RISER = 16  # pixels from one terrace to the next, at most
EQUAL = 1e-6  # of that level: all that float32 arithmetic leaves of a terrace


def level_step(pixels: Any) -> float:
    """In its own levels, or 0 if they were never rounded."""
    channel = pixels if pixels.ndim == 2 else pixels[..., 1]
    rows = channel[:: len(channel) // ROWS + 1, :: channel.shape[1] // COLUMNS + 1].ravel().astype(float)
    rows = rows[np.isfinite(rows)]
    greatest = float(abs(rows).max(initial=0))
    even, stairs = least_gap(rows), usual_stair(rows, greatest)
    return max(min(stairs if stairs > 4 * even else even, COARSEST * greatest), float(pixels.dtype.kind in "iu"))


def least_gap(levels: Floats) -> float:
    """That between levels at even steps, or 0."""
    gaps = np.diff(np.unique(levels))
    least = gaps.min(initial=np.inf)
    return float(least) if np.count_nonzero(gaps < 1.5 * least) >= LEAST_STEPS else 0.0


def usual_stair(row: Floats, greatest: float) -> float:
    """Mixing the colours, or resampling, leaves no even steps. But a slope still climbs from terrace to terrace."""
    level = abs(np.diff(row)) <= EQUAL * greatest
    places = np.flatnonzero(level[2:] & level[1:-1] & level[:-2])
    rises = abs(np.diff(terraces := row[places]))
    stairs = (rises > EQUAL * greatest) & (rises < COARSEST * greatest) & (np.diff(places) <= RISER)
    lone = np.count_nonzero(np.diff(places) > RISER)  # as are the few equal pixels that noise makes
    if len(np.unique(terraces[1:][stairs])) < LEAST_STEPS or 2 * stairs.sum() < lone:
        return 0.0
    return float(np.sort(rises[stairs])[3 * stairs.sum() // 4])  # the lesser ones are blurred from the next rows
