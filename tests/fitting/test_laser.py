"""One sweep of a planar laser: doors part a wall, and shadows do not."""

import numpy as np
import pytest

import mmlvision as mv


def sweep(rng, step=0.5, degrees=270):
    """A room whose north wall has a door and whose east wall has a wide shadow. Gives points and their sides."""
    north, east, door = *rng.uniform(2.5, 4, 2), rng.uniform(-1, 0)
    sides = np.array(
        [
            (-4 + north * 1j, door + north * 1j),
            (door + 0.9 + north * 1j, east + north * 1j),
            (east + north * 1j, east - 3j),
            (-6 + 7j, 6 + 7j),
            (east - 3j, -4 - 3j),
            (-4 - 3j, -4 + north * 1j),
            (1 - 0.4j, 1.1 + 0.4j),
        ]
    )
    rays = np.exp(1j * np.radians(np.arange(-100, degrees - 100, step) + rng.random()))
    starts, ends = (sides[:, end] / rays[:, None] for end in range(2))
    reach = (starts + (ends - starts) * starts.imag / (starts - ends).imag).real
    reach[(starts.imag * ends.imag > 0) | (reach < 0)] = np.inf
    points = rays * rng.normal(reach.min(1), 0.01)
    return np.c_[points.real, points.imag], reach.argmin(1)


def assert_sides(labels, truth):
    majorities = [np.bincount(labels[truth == side] + 1).argmax() - 1 for side in range(3)]
    assert len(set(majorities) - {-1}) == 3
    assert np.mean(labels[truth < 3] == np.take(majorities, truth[truth < 3])) > 0.95


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("step", "degrees"), [(0.25, 360), (0.5, 270), (1, 240)])
def test_a_door_parts_a_wall_and_a_wide_shadow_does_not(seed, step, degrees):
    rng = np.random.default_rng(seed)
    points, truth = sweep(rng, step, degrees)
    order, turn = rng.permutation(len(points)), np.linalg.qr(rng.normal(size=(2, 2)))[0]
    assert_sides(mv.fit_lines(1000 * points[order] @ turn + 5e4).labels, truth[order])


@pytest.mark.parametrize(
    "fit",
    [
        lambda points: mv.fit_lines(points, method="ao"),
        lambda points: mv.fit_lines(np.insert(points, 1, 0.3, 1)),
        lambda points: mv.fit_lines(points.round(3).astype(np.float32)),
        mv.fit_hyperplanes,
        mv.fit,
    ],
)
def test_every_way_to_fit_a_sweep_sees_the_door(fit):
    points, truth = sweep(np.random.default_rng(0))
    assert_sides(fit(points).labels, truth)


def test_a_new_point_in_the_doorway_is_on_no_wall():
    points, truth = sweep(np.random.default_rng(0))
    found = mv.fit_lines(points)
    assert np.array_equal(found.predict(points), found.labels)
    assert found.predict([(points[truth == 0][0] + points[truth == 1][-1]) / 2]) == -1


def test_an_evenly_sampled_dashed_line_is_no_sweep():
    along = np.flatnonzero(np.arange(600) % 60 < 50)
    assert len(mv.fit_lines(np.c_[along, np.random.default_rng(0).normal(0, 0.3, 500)])) == 1


def posts_in_a_room(rng):
    """A full sweep of four walls behind six posts. Gives the points, and which of them are on walls."""
    rays, walls = np.exp(1j * np.radians(np.arange(0, 360, 0.25)))[:, None], rng.uniform(3, 5, 4)
    posts = rng.uniform(1, 1.8, 6) * np.exp(1j * (np.arange(6) * np.pi / 3 + rng.uniform(-0.25, 0.25, 6))) / rays
    with np.errstate(all="ignore"):
        reach = np.c_[walls / (rays * 1j ** np.arange(4)).real, posts.real - np.sqrt(0.12**2 - posts.imag**2)]
    reach = np.where(reach > 0, reach, np.inf)
    points = rays[:, 0] * rng.normal(reach.min(1), 0.008)
    return np.c_[points.real, points.imag], reach.argmin(1) < 4


def test_a_stretch_of_wall_beyond_a_shadow_is_not_lost_and_a_post_is_seldom_a_line():
    rng, lost, chords = np.random.default_rng(0), 0, 0
    for _ in range(600):
        points, on_walls = posts_in_a_room(rng)
        labels = mv.fit_lines(points).labels
        lost += np.mean(labels[on_walls] >= 0) < 0.96
        chords += np.sum(labels[~on_walls] >= 0) > 10
    assert lost <= 6  # about one sweep in 200,
    assert chords <= 6  # and one in 300
