"""The engine, with a built-in family and one written in plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest

from mmlvision import Family, Pairs
from mmlvision.learning.assignment import assign
from mmlvision.learning.engine import learn, refit
from mmlvision.learning.model import Model, Rule, Sample, total_cost
from mmlvision.learning.selection import select
from mmlvision.sets.circle import Circle


class Level(Family):
    """Horizontal lines across the unit square."""

    def distances(self, points, shapes, pairs):
        return (points[pairs.points, 1] - shapes[pairs.shapes, 0]) ** 2

    def refit(self, points, shapes, pairs, weights):
        mass = pairs.sums(weights)
        return np.divide(pairs.sums(weights * points[pairs.points, 1]), mass, shapes[:, 0].copy(), where=mass > 0)[
            :, None
        ]


def scene(seed, levels, circles):
    rng = np.random.default_rng(seed)
    turn = rng.uniform(0, 2 * np.pi, 150)
    parts = [np.c_[rng.random(150), np.full(150, y)] for y in (0.1, 0.9)]
    parts.append(0.5 + 0.25 * np.c_[np.cos(turn), np.sin(turn)])
    points = np.r_[np.concatenate(parts) + rng.normal(0, 0.004, (450, 2)), rng.random((100, 2))]
    count = len(levels) + len(circles)
    shapes = (np.array(levels)[:, None], np.array(circles))
    model = Model((Level(), Circle()), shapes, np.full(count, 1e-4), np.full(count, 100.0), 100.0)
    return Sample(points, np.ones(550), np.zeros(550), 1.0), model


@pytest.mark.parametrize("method", ["hci", "ao"])
def test_a_numpy_family_learns_beside_a_compiled_one(method):
    sample, model = scene(0, [0.11, 0.88], [[0.51, 0.49, 0.24]])
    model, assignment = learn(sample, model, Rule(method))
    np.testing.assert_allclose(model.shapes[0].ravel(), [0.1, 0.9], atol=0.002)
    np.testing.assert_allclose(model.shapes[1][0], [0.5, 0.5, 0.25], atol=0.002)
    np.testing.assert_allclose(np.sqrt(model.variances), 0.004, rtol=0.25)
    assert np.mean(assignment.labels == np.repeat([0, 1, 2, -1], [150, 150, 150, 100])) > 0.95


@pytest.mark.parametrize("method", ["hci", "ao"])
@pytest.mark.parametrize("seed", range(5))
def test_no_step_raises_the_cost(method, seed):
    sample, model = scene(seed, [0.12, 0.5, 0.87], [[0.52, 0.48, 0.23]])
    rule, costs = Rule(method, variance_floor=1e-8), []
    for _ in range(12):
        assignment = assign(sample, model, rule)
        costs.append(total_cost(sample, assignment))
        model = refit(sample, model, assignment.pairs, assignment.weights, rule)
    assert np.diff(costs).max() < 1e-6
    assert costs[-1] < costs[0] - 100


@pytest.mark.parametrize("method", ["hci", "ao"])
def test_listing_every_pair_changes_nothing(method):
    sample, model = scene(1, [0.11, 0.88], [[0.51, 0.49, 0.24]])
    dense = learn(sample, model, Rule(method))[0]
    sparse = learn(sample, replace(model, pairs=Pairs.every(550, 3)), Rule(method))[0]
    np.testing.assert_allclose(sparse.variances, dense.variances)


def test_only_shapes_that_save_bits_stay():
    sample, model = scene(2, [0.1, 0.1, 0.4, 0.9], [[0.5, 0.5, 0.25], [0.3, 0.6, 0.1]])
    rule = Rule(variance_floor=0.004**2)
    kept, savings = select(sample, learn(sample, model, rule, steps=2)[0], rule)
    assert kept[:2].sum() == 1
    assert kept[2:].tolist() == [False, True, True, False]
    assert ((savings > 0) == kept).all()
