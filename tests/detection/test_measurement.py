"""Results are measurements: unbiased, with honest errors, and of the right kind."""

import itertools

import numpy as np
import pytest
from skimage import data

import mmlvision as mv
from benchmarks.scenes import Canvas
from tests.detection.drawing import assert_same, disc, discs, mixed, photograph, regular

TRIALS = 200


def trials():
    """A canvas, a centre on it, and a camera with a blur of 0.5 to 2.5 pixels and noise of 1 to 12 levels."""
    for seed in range(TRIALS):
        rng = np.random.default_rng(seed)
        camera = {"seed": seed, "blur": rng.uniform(0.5, 2.5), "noise": rng.uniform(1, 12)}
        level = 128 + rng.choice([-1, 1]) * rng.uniform(40, 100)
        yield rng, Canvas(128, 150, 150), rng.uniform(72, 78, 2), level, camera


def assert_honest(scores):
    """`scores` are errors over standard errors, with a column per parameter."""
    assert len(scores) >= 0.97 * TRIALS
    within = (abs(np.array(scores)) < 2).mean(0)
    assert ((within >= 0.9) & (within <= 0.99)).all(), within


def test_circles_errors_are_honest():
    scores = []
    for rng, canvas, centre, level, camera in trials():
        disc(canvas, *centre, radius := rng.uniform(8, 60), level)
        for found in mv.detect_circles(photograph(canvas, **camera))[:1]:
            scores.append([*(found.center - centre) / found.center_error, (found.radius - radius) / found.radius_error])
    assert_honest(scores)


def test_ellipses_errors_are_honest():
    scores = []
    for rng, canvas, centre, level, camera in trials():
        a = rng.uniform(20, 60)
        true = np.array([*centre, a, a * rng.uniform(0.4, 0.8), rng.uniform(0.2, 2.9)])
        canvas.ellipse(true, level)
        found = mv.detect_ellipses(photograph(canvas, **camera))[:1]
        scores.extend((np.asarray(found) - true) / np.c_[found.center_errors, found.axis_errors, found.angle_errors])
    assert_honest(scores)


def test_lines_errors_are_honest():
    scores = []
    for rng, canvas, centre, level, camera in trials():
        corners = regular(*centre, rng.uniform(35, 65), 4, rng.uniform(0, np.pi))
        canvas.polygon(corners, level)
        for found in mv.detect_lines(photograph(canvas, **camera))[:1]:
            sides = np.roll(corners, -1, 0) - corners
            side = np.linalg.norm(corners + sides / 2 - found.center, axis=1).argmin()
            normal = np.array([np.cos(found.theta), np.sin(found.theta)])
            turn = np.arcsin(sides[side] @ normal / np.hypot(*sides[side]))
            rho = corners[side] @ normal - corners[side] @ sides[side] / np.hypot(*sides[side]) * np.sin(turn)
            scores.append([turn / found.angle_error, (found.rho - rho) / found.rho_error])
    assert_honest(scores)


def test_line_ends_errors_are_honest():
    scores = []
    for rng, canvas, centre, level, camera in trials():
        corners = regular(*centre, rng.uniform(35, 65), rng.integers(3, 7), rng.uniform(0, np.pi))
        canvas.polygon(corners, level)
        for found in mv.detect_lines(photograph(canvas, **camera))[:1]:
            along = [
                (end - corners[np.linalg.norm(corners - end, axis=1).argmin()]) @ found.direction
                for end in (found.start, found.end)
            ]
            scores.append(np.array(along) / (found.length_error / np.sqrt(2)))
    assert_honest(scores)


def test_blur_does_not_shrink_discs():
    radii = np.geomspace(6, 60, 24)
    found = [
        mv.detect_circles(discs([(70.3, 69.6, r)], 140, 140, seed=seed, blur=1.5))[0].radius
        for seed, r in enumerate(radii)
    ]
    assert abs(found - radii).mean() < 0.02


def test_each_outline_is_its_simplest_kind():
    right = 0
    for seed in range(150):
        rng, canvas = np.random.default_rng(seed), Canvas(128, 150, 150)
        size, level, sides = rng.uniform(20, 60), 128 + rng.choice([-1, 1]) * rng.uniform(30, 100), rng.integers(3, 9)
        if seed % 3:
            canvas.ellipse(
                np.array([75, 75, size, size * (1 if seed % 3 == 1 else rng.uniform(0.35, 0.75)), seed]), level
            )
        else:
            canvas.polygon(regular(75, 75, size + 5, sides, seed), level)
        found = mv.detect(photograph(canvas, seed, rng.uniform(0.5, 1.5), rng.uniform(1, 6)))
        right += (len(found.lines), len(found.circles), len(found.ellipses)) == [(sides, 0, 0), (0, 1, 0), (0, 0, 1)][
            seed % 3
        ]
    assert right >= 0.98 * 150


@pytest.mark.parametrize("true", [(80, 60, 5, 3, 0.5), (80, 60, 50, 12, 1.0), (80, 60, 40, 25, np.pi / 2)])
def test_ellipses_small_flat_and_upright(true):
    canvas = Canvas(200)
    canvas.ellipse(np.array(true, float), 50)
    assert_same(mv.detect_ellipses(photograph(canvas, blur=0.6)), [true], 0.15)


def test_an_ellipse_behind_bars():
    canvas, true = Canvas(200, 240, 180), np.array([120, 90, 90, 45, 0.3])
    canvas.ellipse(true, 110)
    for x in (60, 110, 170):
        canvas.stroke(np.array([x, 5.0, x + 10, 175]), 16, 30)
    found = mv.detect_ellipses(photograph(canvas))
    assert_same(found, [true], 0.15)
    assert len(found[0].arcs) == 6


def test_contrast_has_a_sign_and_strokes_have_a_width():
    image = mixed(blur=0.5)
    for picture, sign in ((image, 1), (255 - image, -1), (image / 100, 0.01)):
        found = mv.detect(picture)
        assert found.circles[0].contrast == pytest.approx(-120 * sign, rel=0.12)
        assert found.ellipses[0].contrast == pytest.approx(-150 * sign, rel=0.12)
        (stroke,) = found.lines[found.lines.widths > 0]
        assert stroke.width == pytest.approx(2, abs=0.4)
        assert stroke.contrast == pytest.approx(-160 * sign, rel=0.2)
        for x1, y1, x2, y2, contrast in np.c_[found.lines, found.lines.contrasts][found.lines.widths == 0]:
            dark_on_right = (x2 - x1) * (160 - y1) - (y2 - y1) * (75 - x1) > 0
            assert contrast == pytest.approx((-100 if dark_on_right else 100) * sign, rel=0.15)


PHOTOGRAPHS = ("astronaut", "brick", "camera", "cat", "clock", "coffee", "coins", "moon", "page", "rocket")
BEST = 5


@pytest.mark.parametrize("kind", ["lines", "circles", "ellipses"])
def test_mirrored_photographs_agree(kind):
    agree = []
    for name, quarter_turns in itertools.product(PHOTOGRAPHS, range(4)):
        image, detect = np.rot90(getattr(data, name)(), quarter_turns), getattr(mv, f"detect_{kind}")
        best, mirrored = np.asarray(detect(image))[:BEST, :4], np.array(detect(image[:, ::-1]))[:, :4]
        mirrored[:, 0] = image.shape[1] - 1 - mirrored[:, 0]
        sizes = np.hypot(*(best[:, :2] - best[:, 2:]).T) if kind == "lines" else best[:, 2]
        if kind == "lines":
            mirrored[:, 2] = image.shape[1] - 1 - mirrored[:, 2]
            mirrored = np.r_[mirrored, mirrored[:, [2, 3, 0, 1]]]
        agree.extend(abs(best[:, None] - mirrored).max(2).min(1, initial=np.inf) < np.maximum(1, 0.1 * sizes))
    assert len(agree) >= 60
    assert np.mean(agree) >= 0.9
