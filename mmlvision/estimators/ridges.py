"""Patches for experts, where the outputs bend along one direction of many inputs.

Compact patches spend their number on the inputs that do not matter, and each then spans several bends.
"""

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.estimators.sampling import sample_of, scale_of, search_from_groups
from mmlvision.learning.model import Rule, Sample
from mmlvision.learning.search import Search
from mmlvision.sets.models.graph import Polynomial, ridge
from mmlvision.sets.pairs import Pairs

SLICES = 24  # along a direction, whose mean outputs show whether it matters
FEWEST = 4  # points in a slice
CHANCE = 3.0  # times what slices explain of plain noise: the best of a thousand directions stays below this
CURVED = 2  # directions that are tried beside the inputs' own: those in which the outputs curve most


def patches_along_ridge(sample: Sample, inputs: int, count: int | None, rng: np.random.Generator) -> Pairs | None:
    """The pieces of a broken line through what a plane leaves of the outputs, along the most telling direction."""
    given, outputs = sample.points[:, :inputs], sample.points[:, inputs:]
    if inputs < 2 or len(given) < FEWEST * SLICES:
        return None
    plane = ridge(given, outputs, sample.weights, 0.0)
    rests = outputs - given @ plane[1:] - plane[0]
    shadows = np.c_[given, given @ curved_directions(given, rests)]
    firsts = np.arange(SLICES) * len(given) // SLICES
    explained = [(np.add.reduceat(rests[shadow.argsort()], firsts) ** 2).sum() for shadow in shadows.T]
    if not max(explained) > CHANCE * (rests**2).sum():
        return None
    points = np.c_[shadows[:, np.argmax(explained)], rests]
    scale = scale_of(points, sample.weights)
    line = Search(
        sample_of(points, sample.weights, scale),
        [Polynomial().prepared(scale)],
        Rule(variance_floor=scale.floor),
        count,
    )
    best = search_from_groups(line, rng).best()
    return Pairs.from_labels(best.assignment.labels, len(best.model))


def curved_directions(inputs: Floats, rests: Floats) -> Floats:
    """Li's principal Hessian directions, as columns."""
    offsets = inputs - inputs.mean(0)
    bends = np.linalg.pinv(offsets.T @ offsets, hermitian=True) @ (offsets.T * rests.sum(1)) @ offsets
    values, directions = np.linalg.eig(bends)
    return directions[:, np.argsort(-abs(values))[:CURVED]].real
