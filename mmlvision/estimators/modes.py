"""Joins round sets into clusters.

A long or peaked cluster is described most briefly by several round sets. They are one cluster, the union of those
sets, unless a valley in the density between them saves more than it costs to state.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist
from scipy.special import xlogy

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.learning.assignment import assign
from mmlvision.learning.engine import refit
from mmlvision.learning.model import Model, Rule, Sample, total_cost

APART = 10.0  # standard deviations of the wider set: beyond that, even a single point is a cluster of its own
FEW, FEW_APART = 15, 7.0  # a set of fewer points than FEW could hardly pay for a valley, and is apart sooner
NEIGHBOURS = 3  # sets that each is compared with however far they are: the sparse end of a chain has wide gaps
BINS, MARGIN = 12, 4  # the way from one centre to the other is cut into BINS, and followed for MARGIN more at each end
WIDTHS = (2, 3, 4, 6)  # of a valley and of the peaks beside it, in bins
VALLEY_PRICE = 5.0  # nats: to name one of some 30 places and widths, towards one of a set's five or so neighbours
FAINT = 10.0  # nats: the best valley among some hundred pairs of sets may save so much by chance
TUBE = 2.0  # the squared radius around the way, over the mean squared distance of the wider set's points from it
PLATEAU = 0.1  # nats of density below a cluster's densest set: down to there is its top
DOUBT = 4.0  # standard errors of that density, which is the largest of many and so too high
SETTLED = 1e-6  # nats per point: after a step that changes less, the borders have stopped
EVENING = 2.0  # the most that a share is raised or lowered: a rare cluster must not swell on a common one


def clusters_of(sample: Sample, model: Model) -> tuple[Indices, Indices]:
    """The cluster of each set, numbered from 0, and the pairs of sets with no more than a faint valley between them.

    Working down from the densest sets keeps a thin fringe from bridging two clusters: it can join only one.
    """
    centres, sigmas = model.shapes[0], np.sqrt(model.variances)
    d = float(model.families[0].codimensions(sample.points, centres))
    gaps = cdist(centres, centres) / np.maximum(sigmas[:, None], sigmas)
    reach = np.where(np.minimum(model.masses[:, None], model.masses) < FEW, FEW_APART, APART)
    nearest = gaps <= np.sort(gaps, 1)[:, min(NEIGHBOURS, len(gaps) - 1), None]
    first, second = np.nonzero(np.triu((gaps < reach) | nearest | nearest.T, 1))
    radii = TUBE * max(d - 1, 1) * np.maximum(model.variances[first], model.variances[second])
    savings = valley_savings(profiles(sample.points, sample.weights, centres[first], centres[second], radii))
    faint = np.c_[first, second][savings.argsort()[: (savings < FAINT).sum()]]
    joined = (savings < VALLEY_PRICE) & (gaps < reach)[first, second]
    first, second = first[joined], second[joined]
    heights = np.log(model.masses + TINY) - d * np.log(sigmas)
    edges = heights - PLATEAU - DOUBT * np.sqrt((1 + d / 2) / (model.masses + TINY))
    saddles, tops = np.minimum(heights[first], heights[second]), np.arange(len(centres))
    for link in np.lexsort((gaps[first, second], -saddles)):
        lower, higher = sorted((tops[first[link]], tops[second[link]]), key=heights.__getitem__)
        if saddles[link] > edges[lower]:
            tops[tops == lower] = higher
    return np.unique(tops, return_inverse=True)[1], faint


def with_even_borders(sample: Sample, model: Model, clusters: Indices, rule: Rule, steps: int) -> Model:
    """Refines the sets with the clusters' shares drawn towards the paper's equal ones. Under learned shares
    a wide cluster grows on its neighbours' tails, which widens it further."""
    soft, cost = replace(rule, method="ao"), np.inf
    for _ in range(steps):
        assignment = assign(sample, model, soft)
        before, cost = cost, total_cost(sample, assignment)
        if abs(before - cost) < SETTLED * sample.weights.sum():
            break
        model = refit(sample, model, assignment.pairs, assignment.weights, soft)
        masses = np.bincount(clusters, model.masses) + TINY
        evened = model.masses * np.clip(np.median(masses) / masses, 1 / EVENING, EVENING)[clusters]
        model = replace(model, masses=evened * (model.masses.sum() / (evened.sum() + TINY)))
    return model


def valley_savings(counts: Floats) -> Floats:
    """For each profile, the nats saved by letting one stretch be thinner than a stretch on either side of it."""
    savings = np.zeros(len(counts))
    for width in WIDTHS:
        sums = sliding_window_view(counts, width, axis=1).sum(2)
        left, right = np.maximum.accumulate(sums, axis=1), np.maximum.accumulate(sums[:, ::-1], axis=1)[:, ::-1]
        inside = np.arange(max(MARGIN, width), min(MARGIN + BINS, sums.shape[1] - 1) - width + 1)
        valley = sums[:, inside]
        peak = np.maximum(np.minimum(left[:, inside - width], right[:, inside + width]), valley)
        saving = xlogy(peak, peak) + xlogy(valley, valley) - xlogy(peak + valley, (peak + valley) / 2)
        savings = np.maximum(savings, saving.max(1))
    return savings


@kernel
def profiles(points: Floats, weights: Floats, starts: Floats, ends: Floats, radii: Floats) -> Floats:
    """For each way from a start to an end, the weight in each bin of a tube around it. `radii` are squared."""
    counts = np.zeros((len(starts), BINS + 2 * MARGIN))
    for way in range(len(starts)):
        length = 0.0
        for axis in range(points.shape[1]):
            length += (ends[way, axis] - starts[way, axis]) ** 2
        middle, half = (starts[way, 0] + ends[way, 0]) / 2, abs(ends[way, 0] - starts[way, 0]) * (0.5 + MARGIN / BINS)
        half += math.sqrt(radii[way])
        for point in range(len(points)):
            if abs(points[point, 0] - middle) > half:
                continue
            along = reach = 0.0
            for axis in range(points.shape[1]):
                offset = points[point, axis] - starts[way, axis]
                along, reach = along + offset * (ends[way, axis] - starts[way, axis]), reach + offset * offset
            place = along / length * BINS + MARGIN
            if 0 <= place < BINS + 2 * MARGIN and reach - along * along / length < radii[way]:
                counts[way, int(place)] += weights[point]
    return counts
