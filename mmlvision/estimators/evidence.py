"""How much a sample says about its number of clusters. Copies of a point or of a column say nothing new."""

import copy
import math

import numpy as np

from mmlvision.arrays import TINY, Floats
from mmlvision.estimators.rounding import observations
from mmlvision.learning.model import Sample
from mmlvision.learning.partition import cells
from mmlvision.sets.models.learnable import Learnable
from mmlvision.sets.models.point import Point

SPARSEST = 100  # places on the data's grid for each distinct point: in a coarser grid, points coincide by chance
LEAST_EVIDENCE = 50  # points' worth that repeats keep, so that a few points repeated often are still clusters
RESIDUALS = 256  # whose angles tell the directions to within a few per cent
DEPENDENT = 1e-5  # share of the largest spread: a direction with less is the rounding of single precision
NEARLY_ALL = 0.9  # of the dimensions: an estimate above this is all of them


class FlattenedPoint(Point):
    """The centre of a cluster that spreads in fewer directions than the data has columns."""

    def __init__(self, directions: int) -> None:
        self.directions = directions

    def codimensions(self, points: Floats, shapes: Floats) -> float:
        return self.directions

    def parameter_counts(self, shapes: Floats) -> float:
        return self.directions


def without_repeats(sample: Sample, steps: Floats, floor: float, most: int) -> Sample:
    """Distinct points, none of which counts for more than one: a heavy point would pay for a set of its own. Only
    where rounding explains the repeats is each of them an observation, and then about `most` are kept."""
    count, total = len(sample.points), sample.weights.sum()
    places = np.log1p(np.ptp(sample.points, axis=0) / np.maximum(steps, math.sqrt(12 * floor))).sum()
    if places < math.log(SPARSEST * count):
        return observations(sample, most) if steps.any() else sample
    full = max(min(total, LEAST_EVIDENCE) / count, 1)
    return sample._replace(weights=full * np.minimum(sample.weights * (count / total), 1))


def flattened(family: Learnable, directions: int) -> Learnable:
    """For a search alone: a copy of a prepared family whose noise has only so many directions."""
    flat = copy.copy(family)
    vars(flat)["codimensions"] = lambda points, shapes: directions
    return flat


def rank_of(points: Floats) -> int:
    """The number of columns that are no sums of multiples of the others."""
    offsets = points - points.mean(0)
    return int(np.linalg.matrix_rank(offsets / (offsets.std(0) + TINY), rtol=DEPENDENT))


def spread_directions(sample: Sample, groups: int, rng: np.random.Generator) -> int:
    """The number of directions in which compact groups spread: between random directions among so many, the mean
    squared cosine is its inverse. Constant, copied and correlated columns add few or none."""
    d, own = sample.points.shape[1], cells(sample.points, sample.weights, groups, rng)
    means = Point().propose(sample.points, own, sample.weights.take(own.points))
    some = rng.permutation(len(own.points))[:RESIDUALS]
    residuals = sample.points[own.points[some]] - means[own.shapes[some]]
    lengths = np.linalg.norm(residuals, axis=1)
    units = residuals[lengths > 0] / lengths[lengths > 0, None]
    apart = (owners := own.shapes[some][lengths > 0]) != owners[:, None]  # within a group they cancel
    if not apart.any():
        return d
    directions = 1 / max(np.mean((units @ units.T)[apart] ** 2), 1 / d)
    return d if directions > NEARLY_ALL * d else round(directions)
