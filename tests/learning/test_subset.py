"""The selection against a search of all subsets."""

from itertools import product

import numpy as np
import pytest

from mmlvision.compiling import kernel
from mmlvision.learning.selection import Views, choose, list_holders, list_shared
from mmlvision.learning.subset import moved
from mmlvision.sets.pairs import Pairs


@kernel
def all_shared(pairs, gains, entrants, views, points):
    holders = list_holders(pairs, gains, entrants, views.exclusive, points)
    overlaps, size = list_shared(pairs, gains, entrants, views, holders, range(len(entrants)))
    return moved(overlaps, size, size)


def stretches(*spans):
    """Shapes that each explain the points from `first` up to `stop`, with one gain for each point."""
    members = [np.arange(first, stop, dtype=np.int32) for first, stop, _ in spans]
    gains = np.repeat([float(gain) for *_, gain in spans], [len(own) for own in members])
    return Pairs(np.cumsum([0, *map(len, members)]), np.concatenate(members)), gains


def saved(pairs, gains, prices, kept):
    best, own = np.zeros(pairs.points.max() + 1), np.asarray(kept)[pairs.shapes]
    np.maximum.at(best, pairs.points[own], gains[own])
    return best.sum() - prices @ kept


def test_close_pieces_replace_a_loose_whole_and_its_twin():
    pairs, gains = stretches((0, 90, 2), (0, 90, 1.9), *((first, first + 30, 2.3) for first in (0, 30, 60)))
    assert choose(pairs, gains, np.array([30.0, 30, 10, 10, 10])).kept.tolist() == [0, 0, 1, 1, 1]
    assert choose(pairs, gains, np.array([30.0, 30, 20, 20, 20])).kept.tolist() == [1, 0, 0, 0, 0]


@pytest.mark.parametrize(("first", "lost"), [(0, 10 * 3), (5, 5 * 1 + 5 * 2 / 4), (9, 1 + 2 / 100)])
def test_an_exclusive_shape_costs_another_more_the_more_of_it_lies_along_that(first, lost):
    pairs, gains = stretches((first, first + 10, 3), (0, 10, 1))
    overlaps = all_shared(pairs, gains, np.ones(2, bool), Views(np.empty(0, np.int32), np.empty(0), 1), len(gains))
    assert overlaps.nats.sum() == pytest.approx(lost)


def test_random_contests_end_near_the_best_subset():
    shares = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        firsts = rng.integers(0, 80, 8)
        pairs, gains = stretches(*zip(firsts, firsts + rng.integers(5, 40, 8), rng.uniform(1, 3, 8), strict=True))
        prices = rng.uniform(8, 20, 8)
        best = max(saved(pairs, gains, prices, kept) for kept in product([False, True], repeat=8))
        shares.append(saved(pairs, gains, prices, choose(pairs, gains, prices).kept) / best)
    assert min(shares) > 0.9
    assert np.mean(shares) > 0.99


@pytest.mark.parametrize(("count", "kept"), [(0, []), (1, [0]), (2, [0, 2]), (3, [0, 2, 3]), (4, [0, 2, 3])])
def test_a_count_takes_the_best_and_never_a_repeat(count, kept):
    pairs, gains = stretches((0, 50, 2), (0, 50, 1.9), (50, 70, 2), (70, 73, 1))
    selection = choose(pairs, gains, np.full(4, 10.0), count)
    assert selection.kept.nonzero()[0].tolist() == kept
    np.testing.assert_allclose(selection.savings[kept], np.array([90, 0, 30, -7])[kept])


def test_a_count_overrules_rivals_that_are_not_counted():
    pairs, gains = stretches((0, 50, 3), (0, 50, 2), (50, 54, 1))
    selection = choose(pairs, gains, np.full(3, 10.0), 1, np.array([False, True, True]))
    assert selection.kept.tolist() == [True, True, False]
    assert selection.savings[1] == pytest.approx(-10)
