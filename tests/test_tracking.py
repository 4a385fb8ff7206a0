"""Ids through motion, occlusion and crossing."""

import itertools
import pickle

import cv2
import numpy as np
import pytest

import mmlvision as mv
from mmlvision.results.tracks import Tracker, sightings_in
from tests.results import scenes


def frame(*ellipses):
    image = np.full((160, 320), 200, np.uint8)
    for x, y, a, b in ellipses:
        cv2.ellipse(image, ((x, y), (2 * a, 2 * b), 0), 50, -1, cv2.LINE_AA)
    return cv2.GaussianBlur(image, (0, 0), 1)


def followed(frames, **options):
    tracker = Tracker(**options)
    return [tracker.follow(sightings_in([shapes]), (1000, 1000)).tolist() for shapes in frames]


def test_ids_last_through_an_occlusion_and_a_newcomer_gets_its_own():
    def shown(time):
        discs = [(30 + 12 * time, 30, 14, 14), (290 - 9 * time, 80, 14, 14), (40 + 5 * time, 130, 14, 14)]
        return itertools.compress(discs, [True, not 6 <= time < 11, time >= 8])

    results = list(mv.track((frame(*shown(time)) for time in range(20)), kind="circles"))
    seen = {(round(circle.center[1] / 50 - 0.6), circle.id) for found in results for circle in found.circles}
    assert len(seen) == 3 and (2, 2) in seen and {name for _, name in seen} == {0, 1, 2}
    last = pickle.loads(pickle.dumps(results[-1])).circles
    assert last[::-1].scaled(2).to_dict()["id"] == results[-1].circles.ids[::-1].tolist()
    assert mv.detect_circles(frame((50, 50, 14, 14))).ids is None


def test_a_pupil_keeps_its_id_when_it_turns_from_circle_to_ellipse():
    results = list(mv.track(frame((100 + 9 * time, 80, 30 - 2 * time, 30)) for time in range(7)))
    assert [(shape.kind, shape.id) for found in results[::6] for shape in found] == [("circle", 0), ("ellipse", 0)]


def test_like_balls_cross_and_bounce():
    def balls(time):
        return scenes.circles(
            (100 + 15 * time, 500, 10), (400 - 15 * time, 506, 10), (700, 900 - 30 * abs(time - 9), 10)
        )

    assert followed(map(balls, range(20))) == [[0, 1, 2]] * 20


def test_a_dense_field_keeps_its_ids_in_any_order():
    rng = np.random.default_rng(0)
    places = np.indices((20, 20)).reshape(2, -1).T * 40.0 + rng.uniform(0, 10, (400, 2))
    orders = [np.arange(400), *(rng.permutation(400) for _ in range(4))]
    frames = (scenes.circles(*np.c_[places[order] + 9 * time, [12] * 400]) for time, order in enumerate(orders))
    np.testing.assert_array_equal(followed(frames), orders)


def test_lines_are_followed_while_their_ends_change():
    frames = [
        scenes.lines((100, 200 + 6 * t, 600 - t % 2 * 200, 200 + 6 * t), (300, 100, 300 + t, 500)) for t in range(6)
    ]
    assert followed(frames) == [[0, 1]] * 6


def test_patience_and_reach_end_a_track_and_dead_tracks_are_forgotten():
    here, there, none = scenes.circles((50, 50, 5)), scenes.circles((250, 50, 5)), scenes.circles()
    assert followed([here, none, none, here], patience=2)[-1] == [0]
    assert followed([here, none, none, here], patience=1)[-1] == [1]
    assert followed([here, there]) == [[0], [1]] and followed([here, there], reach=300) == [[0], [0]]
    tracker = Tracker(patience=3)
    for time in range(50):
        tracker.follow(sightings_in([scenes.circles((100.0 * time, 50, 5))]), (100, 10_000))
    assert tracker.count == 50 and len(tracker.tracks) == 4


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match=r"frames must all have one size.*frame 1"):
        list(mv.track([frame(), frame()[1:]]))
    for name, value in {"reach": -1, "patience": 1.5, "kind": "dots", "roi": (1, 2)}.items():
        with pytest.raises(ValueError, match=f"{name} must"):
            mv.track([frame()], **{name: value})
    with pytest.raises(ValueError, match="frames must hold several"):
        mv.track(frame())
