"""Where all points meet all shapes: tables of costs, in several blocks, against plain NumPy."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from mmlvision.learning.assignment import assign
from mmlvision.learning.cost import tariff
from mmlvision.learning.model import Model, Rule, Sample
from mmlvision.learning.tables import rank
from mmlvision.sets import Point


@pytest.mark.parametrize(("n", "d", "count"), [(1, 1, 1), (129, 4, 2), (257, 7, 3), (5003, 2, 61)])
def test_rankings_and_memberships_are_those_of_the_costs(n, d, count):
    rng = np.random.default_rng(n)
    sample = Sample(rng.normal(1e6, 3, (n, d)), rng.random(n), rng.uniform(2 * d, 5 * d, n), 1.0)
    centres, variances = rng.normal(1e6, 3, (count, d)), rng.uniform(0.2, 2, count)
    model, rule = Model((Point(),), (centres,), variances, np.ones(count)), Rule("ao", 1.5, shares="equal", threads=2)
    costs = cdist(sample.points, centres, "sqeuclidean") / (2 * variances) + d / 2 * np.log(2 * np.pi * variances)
    costs = np.c_[sample.clutter, costs]
    ranking = rank(sample, model, rule, tariff(sample, model, rule))[0]
    np.testing.assert_array_equal(np.c_[ranking.labels, ranking.rivals], costs.argsort(1)[:, :2] - 1)
    np.testing.assert_allclose(np.c_[ranking.costs, ranking.rival_costs], np.sort(costs)[:, :2])
    pairs, weights, _, free, _ = assign(sample, model, rule)
    memberships = np.zeros((n, count))
    memberships[pairs.points, pairs.shapes] = weights / sample.weights[pairs.points]
    np.testing.assert_allclose(memberships, softmax(-costs / 1.5, axis=1)[:, 1:], atol=1e-11)
    np.testing.assert_allclose(free, -1.5 * logsumexp(-costs / 1.5, axis=1))
