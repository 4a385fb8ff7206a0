"""Joins two clusters of many sets again, where only a faint valley parted them and all their points make one bell.

A long cluster is a chain of round sets. It offers as many places for a valley by chance, and any one of them breaks it.
"""

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.estimators.cuts import AXIS_PRICE, ROUNDING, one_bell_length, two_bells
from mmlvision.estimators.modes import VALLEY_PRICE
from mmlvision.learning.model import CLUTTER, Sample

FEW = 8  # columns: among more, the best direction is left to the cuts, which seek it afresh
LONG = 8  # sets in the two clusters: among fewer, a valley's price has paid for the choice of its place


def with_chains_joined(sample: Sample, sets: Indices, clusters: Indices, faint: Indices) -> Indices:
    """The cluster of each set, numbered from 0. `sets` has each point's set, and `faint` pairs of sets."""
    clusters, tried = clusters.copy(), set()
    for link in faint[clusters[faint[:, 0]] != clusters[faint[:, 1]]]:
        near, far = sorted(clusters[link].tolist())
        if near == far or (near, far) in tried or ((clusters == near) | (clusters == far)).sum() < LONG:
            continue
        tried.add((near, far))
        labels = np.r_[clusters, CLUTTER][sets]
        if is_one_bell(sample.points[labels == near], sample.points[labels == far]):
            clusters[clusters == far] = near
    return np.unique(clusters, return_inverse=True)[1]


def is_one_bell(near: Floats, far: Floats) -> bool:
    """Whether their shadow is hardly shorter as two bells: on the line between them, and where it parts them best."""
    if not (len(near) and len(far)):
        return False
    points = np.r_[near, far]
    points, beyond = points - points.mean(0), np.arange(len(points))[:, None] >= len(near)

    def is_one(spanned: Floats) -> bool:
        scores, sizes, _ = np.linalg.svd(spanned, full_matrices=False)
        scores = scores[:, sizes**2 >= ROUNDING * sizes[0] ** 2] * np.sqrt(len(scores))
        bells = two_bells(scores, beyond)
        return one_bell_length(bells.shadows[:, 0]) - bells.lengths()[0] < VALLEY_PRICE + AXIS_PRICE * scores.shape[1]

    return is_one(points @ (far.mean(0) - near.mean(0))[:, None]) and (points.shape[1] > FEW or is_one(points))
