"""Columns that were recorded in whole steps. Such a value stands for its cell, and a lattice is no set of clusters."""

import math

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.learning.model import Sample

EVEN = 1e-3  # share of a step by which gaps may differ and be equal: single precision rounds them
STEP_ROWS = 2000  # in which a step coarse enough to matter shows
TIED = 15  # repeats of one value that could pay for a set of their own
BLUR = 0.5  # steps: bells of this deviation around a lattice's points add up to a ripple of 1 %


def steps_of(points: Floats, weights: Floats) -> Floats:
    """Each column's step, or 0 if it has none: the gap that most of its repeated values keep to their neighbours.

    One gap shows no step. Two levels are categories, unless another column has shown that step. A column that
    seldom leaves one value gets less, so that its blur does not drown the others.
    """
    stride = math.ceil(len(points) / STEP_ROWS)
    points, weights = points[::stride], weights[::stride]
    (steps, spreads), shown = np.zeros((2, points.shape[1])), np.zeros(points.shape[1], bool)
    columns, light = np.sort(np.ascontiguousarray(points.T)), weights.max() <= 1
    for column in np.flatnonzero((columns[:, 1:] == columns[:, :-1]).any(1) | (not light)):
        values, places = np.unique(points[:, column], return_inverse=True)
        counts, gaps = np.bincount(places, weights), np.diff(values)
        repeats = np.maximum(np.sqrt(counts[1:] * counts[:-1]) - 1, 0)
        if repeats.any():
            step = np.quantile(gaps, 0.5, weights=repeats, method="inverted_cdf")
            even = abs(gaps - step) <= EVEN * step
            if 2 * repeats[even].sum() > repeats.sum():
                steps[column], shown[column] = step, even.sum() > 1
                spreads[column] = np.sqrt(np.cov(values, aweights=counts, ddof=0))
    known = np.unique(steps[shown])
    return np.where((abs(steps[:, None] - known) <= EVEN * known).any(1), np.minimum(steps, spreads / BLUR), 0.0)


def cell_variance(points: Floats, weights: Floats) -> float:
    """The least noise, where every column is rounded: a thinner bell would give one cell a probability above 1."""
    steps = steps_of(points, weights)[np.ptp(points, axis=0) > 0]
    return float(steps.min()) ** 2 / (2 * np.pi) if len(steps) else 0.0


def observations(sample: Sample, most: int) -> Sample:
    """Each point as often as its weight says, but about `most` in all."""
    count = round(min(max(sample.weights.sum(), len(sample.points)), most))
    marks = (np.arange(count) + 0.5) * (sample.weights.sum() / count)
    rows = np.searchsorted(sample.weights.cumsum(), marks)
    return Sample(sample.points[rows], np.ones(count), sample.clutter[rows], sample.span)


def without_ties(sample: Sample, steps: Floats, rng: np.random.Generator) -> Sample:
    """Spreads out the one value that a smooth column often repeats, as a limit or a filling for unknowns does.

    It gets as much room as so many of the values beside it take. One that stands apart from those is a cluster's own.
    """
    points, columns = sample.points, np.sort(np.ascontiguousarray(sample.points.T))
    runs = columns[:, TIED:] == columns[:, :-TIED]
    for column in np.flatnonzero(runs.any(1) & (steps == 0)):
        values, counts = np.unique(columns[column], return_counts=True)
        gaps, tied = np.sort(abs(values - values[counts.argmax()])), points[:, column] == values[counts.argmax()]
        if len(values) > 2 * TIED and 2 * gaps[1] < gaps[TIED]:
            room = min(gaps[TIED] * counts.max() / TIED, columns[column].std())
            points = points.copy() if points is sample.points else points
            points[tied, column] += room * rng.standard_normal(counts.max())
    return sample._replace(points=points)


def blurred(sample: Sample, steps: Floats, rng: np.random.Generator) -> Sample:
    """The points, each moved at random by as much as rounding has hidden."""
    if not steps.any():
        return sample
    return sample._replace(points=sample.points + rng.standard_normal(sample.points.shape) * (BLUR * steps))
