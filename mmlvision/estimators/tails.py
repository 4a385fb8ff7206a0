"""Gives a cluster to a larger one if it is only a piece of that one's tail.

Bells have no tails to speak of, so each far point of a real table pays for a set of its own. Under a tail that falls
as a power, it has to lie many times further out than the rest, or to have close company.
"""

import math

import numpy as np
from scipy.spatial.distance import cdist

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.estimators.modes import VALLEY_PRICE
from mmlvision.learning.model import CLUTTER, Model, Sample
from mmlvision.sets.pairs import Pairs

TAIL = 2.0  # the share of a cluster beyond a radius may fall by this power of it: the heaviest tail with a variance
TAIL_SHARE = 0.1  # of a cluster's points: more than that is no piece of its tail


def with_tails_joined(sample: Sample, model: Model, sets: Indices, clusters: Indices) -> Indices:
    """The cluster of each set, numbered from 0. `sets` has each point's set."""
    clusters, centres = clusters.copy(), model.shapes[0]
    directions = float(model.families[0].codimensions(sample.points, centres))
    groups = Pairs.from_labels(np.r_[clusters, CLUTTER][sets], clusters.max() + 1)
    members, masses = [groups.points[span] for span in groups.spans()], groups.sums(sample.weights[groups.points])
    able = TAIL_SHARE * masses[clusters] >= masses[:, None]
    strays = np.flatnonzero(able.any(1) & (masses > 0))
    if not len(strays):
        return clusters
    places = np.array([sample.points[members[stray]].mean(0) for stray in strays])
    gaps = np.where(able[strays], cdist(places, centres), np.inf)
    for row in np.argsort(gaps.min(1)):  # the nearest first, so that a tail grows outwards
        stray, host = strays[row], clusters[gaps[row].argmin()]
        if (
            saving(sample.points[members[stray]], masses[stray], sample.points[members[host]], directions)
            < VALLEY_PRICE
        ):
            clusters[clusters == stray], members[host] = host, np.r_[members[host], members[stray]]
    return np.unique(clusters, return_inverse=True)[1]


def saving(group: Floats, mass: float, host: Floats, directions: float) -> float:
    """The nats that a group saves as a cluster, against lying somewhere in the host's tail."""
    group, host = group - (centre := host.mean(0)), host - centre
    squares, host_squares = (group**2).sum(1), (host**2).sum(1)
    if squares.min() < np.median(host_squares):
        return np.inf  # it lies within the host, as in a ring
    remoteness = mass * TAIL / 2 * max(math.log(squares.min() + TINY) - math.log(host_squares.max() + TINY), 0)
    # A long cluster's tail lies along it, so lengths towards the group count by the host's spread that way.
    gap = float(np.linalg.norm(middle := group.mean(0))) + TINY
    own_along, host_along = (np.var(points @ middle / gap) for points in (group, host))
    across = max(host_squares.mean() - host_along, 0) / max(directions - 1, 1)
    shrinking = across / host_along if host_along > across and directions > 1 else 1.0
    spread, others = max(group.var(0).sum() - own_along, 0) + shrinking * own_along, max(mass - 1, 0)
    tightness = math.log(spread + shrinking * gap**2 * others / mass + TINY) - math.log(spread + TINY)
    company = directions / 2 * (others * tightness - math.log1p(others))
    return remoteness + max(company - math.log(len(host)), 0)  # any of so many points might have had company
