"""The colours that tell shapes apart, in plots and meshes alike."""

import numpy as np

from mmlvision.arrays import Floats

CLUTTER = (0.75, 0.75, 0.75, 0.6)


def palette(count: int) -> Floats:
    """One RGBA row per shape, none of them grey, and a last one for clutter."""
    from matplotlib import colormaps

    paired = colormaps["tab20"](np.r_[0:20:2, 1:20:2])
    hues = paired[np.ptp(paired[:, :3], axis=1) > 0]
    return np.vstack([hues[np.arange(count) % len(hues)], CLUTTER])
