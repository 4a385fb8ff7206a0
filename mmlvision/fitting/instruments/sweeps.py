"""The sweeps of a lidar are a part of its clutter. Each is a plane through the instrument, whatever it falls on.

Most show themselves by their neighbours, as `scans.py` says. From those this learns where the instrument stood, and how
long a sweep is. A lone one, such as a far ring through a tree top, is then cheaper as a sweep than as a surface.
"""

import math

import numpy as np

from mmlvision.arrays import Flags, Records
from mmlvision.fitting.instruments.rounding import FINEST
from mmlvision.fitting.patches import FEW_POINTS, FLAT, Patches
from mmlvision.fitting.scene import typical_distance

STEPS = 6  # of expectation and maximisation


def are_sweeps(known: Records, patches: Patches) -> Flags:
    """Which planes in space are cheaper to state as one more of the `known` sweeps.

    Some of those are mere slabs, so this fits a mixture, from the thinnest on: a sweep misses the instrument by
    Student's t with two degrees of freedom, and any other plane by up to its range. What the scene's surfaces have in
    common with the sweeps tells nothing: on level ground, all planes pass near one place.
    """
    states, count = patches.states, len(known)
    if count < FEW_POINTS or not len(states):
        return np.zeros(len(states), bool)
    centroids, normals = np.hsplit(np.concatenate([known["plane"], patches.shapes[:, :6]]), 2)
    sigmas, spreads, masses = (np.append(known[name], states[name]) for name in ("sigma", "spread", "mass"))
    levels, tilts = (centroids * normals).sum(1), sigmas / spreads / np.sqrt(masses)
    flat = np.append(np.ones(count), states["kind"] == FLAT)
    shares = weights = 1.0 * (known["sigma"] <= np.sort(known["sigma"])[count // 4])
    for _ in range(STEPS):
        weighted, prior = normals[:count].T * weights, shares.sum() / (count + 1) + FINEST
        place = np.linalg.solve(weighted @ normals[:count] + FINEST * np.eye(3), weighted @ levels[:count])
        misses, ranges = abs(levels - normals @ place), np.linalg.norm(centroids - place, axis=1)
        scatter = typical_distance(misses[:count] * (shares / prior) ** 2) + FINEST
        scales = np.hypot(scatter, ranges * tilts)
        surprises = 2 + (misses / scales) ** 2
        odds = flat * 2 * ranges / scales * surprises**-1.5
        odds /= np.exp(np.average(np.log(np.maximum(odds[count:], 1)), weights=states["mass"]))
        mixture = 1 + prior * (odds[:count] - 1)
        shares = prior * odds[:count] / mixture
        weights = shares / surprises[:count]
    if np.log(mixture).sum() < 3 * math.log1p(count / scatter):  # the price of the place, the scatter and the prior
        return np.zeros(len(states), bool)
    return odds[count:] * np.exp(-states["mass"] / np.average(known["mass"], weights=shares)) > 1
