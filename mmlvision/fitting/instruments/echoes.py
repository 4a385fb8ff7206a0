"""A beam that half misses a ball leaves a skirt of points round it, which may well lie near another sphere."""

import numpy as np

from mmlvision.arrays import Flags, Indices
from mmlvision.fitting.patches import Patches

ECHO = 0.125  # the echoes at a ball's rim are at most this share of its points


def are_echoes(unions: Patches, balls: Indices) -> Flags:
    """Which balls are a far greater one's rim.

    Such a ball is not much smaller, but has few points. They lie about the other, and its surface cuts deep into
    that or is nearly flat beside it.
    """
    echoes, states, centroids = np.zeros(len(unions.states), bool), unions.states.take(balls), unions.centroids[balls]
    centers, radii, masses = unions.shapes[balls, :3], unions.shapes[balls, 3], states["mass"]
    for great in np.flatnonzero(ECHO * masses > masses.min(initial=np.inf)):
        radius, apart = radii[great], np.linalg.norm(centers - centers[great], axis=1)
        near = np.hypot(np.linalg.norm(centroids - centers[great], axis=1), states["size"]) < 2 * radius
        cutting = (abs(apart - radii) < radius) & (apart < radii + radius / 2)
        echoes[balls] |= (
            (masses < ECHO * masses[great]) & (2 * radii > radius) & near & (cutting | (radii > 4 * radius))
        )
    return echoes
