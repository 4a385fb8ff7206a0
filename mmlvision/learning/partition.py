"""Cuts points into compact groups, from which shapes are proposed."""

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.sets.pairs import Pairs

HALVING_STEPS = 5  # each turns the cut towards the group's longest axis, or towards the gap in it


def cells(points: Floats, weights: Floats, count: int, rng: np.random.Generator) -> Pairs:
    """Up to `count` groups, each around a seed drawn in proportion to its squared distance from the earlier ones."""
    labels = seed_cells(np.ascontiguousarray(points.T), weights, rng.random(count))
    return Pairs.from_labels(labels, labels.max() + 1)


def halves(points: Floats, weights: Floats, groups: Pairs) -> Pairs:
    """Cuts group g into the groups 2g and 2g + 1. Where its points coincide, one of them is empty."""
    starts, order = Pairs.from_labels(cut_in_two(points, weights, *groups), 2 * len(groups.sizes))
    return Pairs(starts, groups.points[order])


@kernel
def seed_cells(columns: Floats, weights: Floats, draws: Floats) -> Indices:
    count = len(weights)
    labels, nearest, errors = np.empty(count, np.int32), np.empty(count), np.empty(count)
    total = 0.0
    for point in range(count):
        nearest[point], total = 1.0, total + weights[point]
    for cell in range(len(draws)):
        seed, left = 0, draws[cell] * total
        for point in range(count):
            if weights[point] * nearest[point] > 0:
                seed, left = point, left - weights[point] * nearest[point]
                if left < 0:
                    break
        for point in range(count):
            errors[point] = 0.0
        for axis in range(len(columns)):
            centre = columns[axis, seed]
            for point in range(count):
                errors[point] += (columns[axis, point] - centre) ** 2
        total = 0.0
        for point in range(count):
            closer = (cell == 0) | (errors[point] < nearest[point])
            labels[point], nearest[point] = (
                cell if closer else labels[point],
                errors[point] if closer else nearest[point],
            )
            total += weights[point] * nearest[point]
        if not total > 0:
            break
    return labels


@kernel
def cut_in_two(points: Floats, weights: Floats, starts: Indices, members: Indices) -> Indices:
    """A few steps of 2-means in each group. The first cut passes through the centroid, facing the farthest point."""
    d = points.shape[1]
    labels, centroid, normal, pull = np.empty(len(members), np.int32), np.empty(d), np.empty(d), np.empty(d)
    for group in range(len(starts) - 1):
        first, stop = np.uint64(starts[group]), np.uint64(starts[group + 1])
        mass, farthest, level = 0.0, -1.0, 0.0
        for axis in range(d):
            centroid[axis] = 0.0
        for pair in range(first, stop):
            point = np.uint32(members[pair])
            mass += weights[point]
            for axis in range(d):
                centroid[axis] += weights[point] * points[point, axis]
        for axis in range(d):
            centroid[axis] /= mass
        for pair in range(first, stop):
            point, reach = np.uint32(members[pair]), 0.0
            for axis in range(d):
                reach += (points[point, axis] - centroid[axis]) ** 2
            for axis in range(d if reach > farthest else 0):
                normal[axis] = points[point, axis] - centroid[axis]
            farthest = max(farthest, reach)
        for _ in range(HALVING_STEPS):
            beyond = length = 0.0
            for axis in range(d):
                pull[axis] = 0.0
            for pair in range(first, stop):
                point, along = np.uint32(members[pair]), 0.0
                for axis in range(d):
                    along += (points[point, axis] - centroid[axis]) * normal[axis]
                labels[pair], weight = 2 * group + (along > level), weights[point] * (along > level)
                beyond += weight
                for axis in range(d):
                    pull[axis] += weight * (points[point, axis] - centroid[axis])
            for axis in range(d):
                normal[axis], length = pull[axis], length + pull[axis] ** 2
            level = length * (1 / beyond - 1 / (mass - beyond)) / 2  # midway between the two centroids
    return labels
