"""What users may say about their shapes, and what they get for saying nonsense."""

import cv2
import numpy as np
import pytest

import mmlvision as mv
from benchmarks.scenes import Canvas
from tests.detection.drawing import assert_same, disc, discs, mixed, photograph, regular
from tests.detection.fields import exposed, render, turned

THREE = [(40, 60, 30), (105, 40, 18), (120, 95, 9)]


def test_radius():
    assert_same(mv.detect_circles(discs(THREE), radius=(12, 25)), THREE[1:2], 0.1)
    assert_same(mv.detect_circles(discs(THREE), radius=(0, 12), n=1), THREE[2:], 0.1)


@pytest.mark.parametrize("radius", [5, 9, 40])
def test_a_range_of_radii_holds_for_the_measured_radius(radius):
    image = discs([(80, 60, radius)], blur=1.2)
    assert len(mv.detect_circles(image, radius=(radius - 0.15, radius + 0.15))) == 1
    assert len(mv.detect_circles(image, radius=(radius + 0.15, 99))) == 0
    assert len(mv.detect_circles(image, radius=(0, radius - 0.15))) == 0


@pytest.mark.parametrize("n", [None, 2])
def test_polarity_is_a_round_shapes_inside(n):
    canvas, true = Canvas(130, 240, 120), [(30 + 60 * k, 60, 16 + 3 * k) for k in range(4)]
    for circle, level in zip(true, (60, 220, 90, 170), strict=True):
        disc(canvas, *circle, level)
    assert_same(mv.detect_circles(photograph(canvas), polarity="dark", n=n), true[::2], 0.1)
    assert_same(mv.detect_circles(photograph(canvas), polarity="light", n=n), true[1::2], 0.1)


def test_polarity_is_a_strokes_ink():
    canvas, true = Canvas(130, 200, 120), np.array([[20.0, 30, 180, 40], [20, 80, 180, 95]])
    canvas.stroke(true[0], 2, 30)
    canvas.stroke(true[1], 2, 230)
    assert_same(mv.detect_lines(photograph(canvas), polarity="dark"), true[:1], 1)
    assert_same(mv.detect_lines(photograph(canvas), polarity="light"), true[1:], 1)


@pytest.mark.parametrize("slope", [0, 0.02, -0.4])
@pytest.mark.parametrize(("ink", "period"), [(10, 16), (5, 10), (2, 7)])
def test_max_gap_joins_dashes_but_not_two_rules(ink, period, slope):
    canvas, starts = Canvas(235, 420, 220), np.arange(0, 150, period)

    def ends(first, last):
        return np.array([first, 110.3 + slope * (first - 210), last, 110.3 + slope * (last - 210)])

    for x in np.r_[20 + starts, 230 + starts]:
        canvas.stroke(ends(x, x + ink), 2, 30)
    found = mv.detect_lines(photograph(canvas, blur=0.6), max_gap=10)
    assert_same(found, [ends(x, x + starts[-1] + ink) for x in (20, 230)], 4)


@pytest.mark.parametrize("gap", [4, 10, 16])
def test_max_gap_is_the_gap_as_drawn(gap):
    ink = render(lambda x, y: (abs(y - 50) < 1) & (abs(x - 200) < 170) & (x % (20 + gap) < 20), 400, 100, 0.7)
    assert len(mv.detect_lines(exposed(np.random.default_rng(0), 230 - 190 * ink, 3), max_gap=gap)) == 1


@pytest.mark.parametrize("turn", [0, 0.3])
@pytest.mark.parametrize(("length", "width"), [(30, 5), (14, 6), (40, 10), (5, 5), (9, 9)])
@pytest.mark.parametrize("paper", [20, 230])
def test_a_wide_dashed_rule_is_one_line(length, width, turn, paper):
    period = length + 10
    whole = 360 // period * period + length

    def dashes(x, y):
        along, across = turned(x, y, (30, 30.3), turn)
        return (abs(across) < width / 2) & (abs(along - whole / 2) < whole / 2) & (along % period < length)

    picture = exposed(np.random.default_rng(0), paper + (250 - 2 * paper) * render(dashes, 460, 190, 0.7), 3)
    found = mv.detect_lines(picture, max_gap=10)
    assert_same(found, [[30, 30.3, 30 + whole * np.cos(turn), 30.3 + whole * np.sin(turn)]], 1.5)
    assert found.widths[0] == pytest.approx(width, rel=0.25)


def ruled(ink, size=(300, 300)):
    return exposed(np.random.default_rng(0), 230 - 190 * render(ink, *size, 0.7), 2)


def test_long_dashes_beside_a_dotted_rule_keep_their_ends():
    """The dots are nearer to the outer dashes than the rest of their own rule is."""
    image = np.full((100, 260), 230, np.uint8)
    for left in range(20, 240, 7):
        image[20:22, left : left + 2] = 35
    for left in range(20, 200, 48):
        image[60:62, left : left + 40] = 35
    lines = mv.detect_lines(cv2.GaussianBlur(image, (0, 0), 0.6), max_gap=10)
    assert sorted(lines.lengths) == pytest.approx([184, 219], abs=2)


def test_a_huge_max_gap_is_the_whole_picture():
    picture = ruled(lambda x, y: (abs(y - 50) < 1) & (abs(abs(x - 150) - 100) < 30))
    assert_same(mv.detect_lines(picture, max_gap=1e12), [[20, 50, 280, 50]], 1.5)


@pytest.mark.parametrize("apart", [5, 8])
def test_dotted_rules_side_by_side_stay_two(apart):
    picture = ruled(lambda x, y: (abs(abs(y - 50) - apart / 2) < 1) & (abs(x - 145) < 122) & (x % 12 < 2))
    assert_same(mv.detect_lines(picture, max_gap=10), [[24, y, 266, y] for y in (50 - apart / 2, 50 + apart / 2)], 2)


@pytest.mark.parametrize("seed", range(8))
def test_a_rule_of_dashes_and_dots_is_one_line(seed):
    rng = np.random.default_rng(seed)
    width, dash, gap, turn = rng.uniform([1, 10, 4, -0.2], [3, 20, 12, 0.2])
    period = dash + 2 * gap + 3
    whole = 220 // period * period + dash

    def ink(x, y):
        along, across = turned(x, y, (30, 150), turn)
        inked = (along % period < dash) | (abs(along % period - dash - gap - 1.5) < 1.5)
        return inked & (abs(across) < width / 2) & (abs(along - whole / 2) < whole / 2)

    found = mv.detect_lines(ruled(ink), max_gap=gap)
    assert_same(found, [[30, 150, 30 + whole * np.cos(turn), 150 + whole * np.sin(turn)]], 1.5)


@pytest.mark.parametrize("seed", range(8))
def test_the_rules_of_a_dotted_table_run_through_their_crossings(seed):
    gap, turn = np.random.default_rng(seed).uniform([4, -0.05], [8, 0.05])

    def rules(across, along):
        return (abs(across % 70 - 35) < 1) & (np.maximum(abs(across), abs(along)) < 125) & (along % (3 + gap) < 3)

    def table(x, y):
        u, v = turned(x, y, (150, 150), turn)
        return rules(u, v) | rules(v, u)

    found = mv.detect_lines(ruled(table), max_gap=gap + 2)
    assert len(found) == 8
    assert found.lengths.min() > 250 - 2 * (3 + gap)


@pytest.mark.parametrize("max_gap", [None, 12])
def test_a_dashed_circle_is_one_circle_and_no_lines(max_gap):
    picture = ruled(
        lambda x, y: (abs(np.hypot(x - 150, y - 150) - 100) < 1) & (np.sin(32 * np.arctan2(y - 150, x - 150)) > -0.4)
    )
    found = mv.detect(picture, max_gap=max_gap)
    assert_same(found.circles, [(150, 150, 100)], 0.5)
    assert len(found.lines) == 0


def test_a_dashed_rule_reaches_the_frame_that_it_touches():
    picture = ruled(lambda x, y: (abs(x - 32) < 1) | (abs(y - 150) < 1) & (abs(x - 148) < 116) & (x % 16 < 8))
    assert_same(mv.detect_lines(picture, max_gap=10, angle=(-0.1, 0.1)), [[32, 150, 264, 150]], 2)


def test_n_takes_the_best():
    image = discs(THREE)
    assert_same(mv.detect_circles(image, n=2), THREE[:2], 0.1)
    assert len(mv.detect_circles(image, n=0)) == 0
    found = mv.detect(mixed(), n=2)
    assert len(found.lines) + len(found.circles) + len(found.ellipses) == 2


def test_n_gives_shapes_that_save_no_bits_but_invents_none():
    canvas = Canvas(180, 220, 120)
    canvas.polygon(regular(60, 60, 30, 6), 70)
    disc(canvas, 160, 60, 25, 70)
    image = photograph(canvas)
    assert len(mv.detect_circles(image)) == 1
    circles = mv.detect_circles(image, n=2)
    assert_same(circles, [(160, 60, 25), (60, 60, 27)], 1.5)
    assert circles.bits[0] > 0 > circles.bits[1]
    assert len(mv.detect_circles(np.zeros((50, 50)), n=2)) == 0


@pytest.mark.parametrize("count", [2, 4, 6])
def test_n_counts_the_shapes_that_measure_as_asked(count):
    rng = np.random.default_rng(count)
    radii = rng.permutation(np.r_[rng.uniform(15, 18, 6), rng.uniform(20.1, 20.4, 6)])
    circles = np.c_[np.indices((4, 3)).reshape(2, -1).T * 60 + 40, radii]
    found = mv.detect_circles(discs(circles, 260, 200), n=count, radius=(10, 20))
    assert len(found) == count and (found.radii < 19).all()

    canvas, tops = Canvas(200, 200, 260), np.arange(12) * 20.0 + 20
    for top, length in zip(tops, np.where(radii < 20, 150, 95), strict=True):
        canvas.stroke(np.array([20, top, 20 + length, top]), 2, 150 if length > 100 else 20)
    found = mv.detect(photograph(canvas), n=count, min_length=100)
    assert len(found.lines) == count and (found.lines.lengths > 140).all()


def polygons_and_discs(seed):
    rng, canvas = np.random.default_rng(seed), Canvas(130, 480, 360)
    for index, (x, y) in enumerate(np.indices((4, 3)).reshape(2, -1).T * 120 + 60):
        size, level = rng.uniform(35, 52), rng.choice([30, 230])
        if index % 3:
            canvas.polygon(regular(x, y, size, rng.integers(3, 8), rng.uniform(0, 7)), level)
        else:
            canvas.ellipse(np.array([x, y, size, size * rng.choice([0.4, 1]), rng.uniform(0, 3)]), level)
    return photograph(canvas, seed)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("told", [{"angle": (0.2, 0.8)}, {"min_length": 55}])
def test_lines_that_are_ruled_out_do_not_come_back_as_outlines(seed, told):
    plain, found = mv.detect(image := polygons_and_discs(seed)), mv.detect(image, **told)
    low, high = told.get("angle", (0, np.pi))
    angles = plain.lines.angles % np.pi
    wanted = plain.lines[(angles >= low) & (angles <= high) & (plain.lines.lengths >= told.get("min_length", 0))]
    assert_same(found.lines, wanted, 0.5)
    assert len(mv.detect_lines(image, **told)) == len(wanted)
    assert (len(found.circles), len(found.ellipses)) == (len(plain.circles), len(plain.ellipses))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("told", [{"radius": (5, 10)}, {"polarity": "dark"}, {"max_gap": 10}])
def test_what_is_told_of_other_shapes_adds_no_lines(seed, told):
    image = polygons_and_discs(seed)
    assert_same(mv.detect(image, **told).lines, mv.detect(image).lines, 0.5)


def test_length_and_angle():
    stroke = [(150, 190, 280, 135)]
    assert_same(mv.detect_lines(mixed(), min_length=100), stroke, 1)
    assert_same(mv.detect_lines(mixed(), angle=(-0.44, -0.36)), stroke, 1)
    assert_same(mv.detect_lines(mixed(), angle=np.radians([-25, -21])), stroke, 1)
    assert_same(mv.detect_lines(mixed(), angle=(np.pi - 0.44, np.pi - 0.36)), stroke, 1)


@pytest.mark.parametrize(
    ("width", "told", "offsets"), [(2, None, [0]), (8, None, [-4, 4]), (8, 9, [0]), (20, 20, [0]), (3, 0, [-1.6, 1.6])]
)
def test_stroke_width(width, told, offsets):
    canvas = Canvas(220, 200, 100)
    canvas.stroke(np.array([20, 50.3, 180, 50.3]), width, 40)
    lines = mv.detect_lines(photograph(canvas, blur=0.6), stroke_width=told, min_length=30)
    np.testing.assert_allclose(np.sort(lines.centers[:, 1]) - 50.3, offsets, atol=0.15)


def test_noise_that_drowns_the_edges_leaves_nothing():
    assert_same(mv.detect_circles(discs(THREE), noise=2), THREE, 0.1)
    assert len(mv.detect_circles(discs(THREE), noise=500)) == 0


def test_both_methods_find_the_same_clear_shapes():
    hard, soft = mv.detect(mixed()), mv.detect(mixed(), method="ao")
    for kind in ("lines", "circles", "ellipses"):
        assert_same(getattr(soft, kind), getattr(hard, kind), 0.05)


def test_threads_change_nothing():
    image = np.tile(mv.read_image("images/coffee.png"), (2, 2, 1))
    one, many = mv.detect(image, threads=1), mv.detect(image, threads=4)
    for kind in ("lines", "circles", "ellipses"):
        np.testing.assert_array_equal(getattr(one, kind), getattr(many, kind))


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros((2, 8, 8, 3)), {}, r"image must have shape \(height, width\)"),
        (np.zeros((3, 8, 8)), {}, r"image must have shape"),
        (np.zeros((0, 8)), {}, "not be empty"),
        (np.zeros((8, 8), complex), {}, "image must be .* real numbers"),
        (None, {}, "image must be a path"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), {}, "limit"),
        ("no such picture.png", {}, "no such picture.png"),
        (np.zeros((8, 8)), {"radius": (9, 3)}, r"radius must be \(low, high\)"),
        (np.zeros((8, 8)), {"radius": 5}, r"radius must be \(low, high\)"),
        (np.zeros((8, 8)), {"angle": (0, 90)}, "angle must be .* radians"),
        (np.zeros((8, 8)), {"mask": np.ones((4, 8))}, r"mask must be .* \(8, 8\)"),
        (np.zeros((8, 8)), {"n": 2.5}, "n must be a whole number"),
        (np.zeros((8, 8)), {"noise": -1}, "noise must be"),
        (np.zeros((8, 8)), {"min_length": np.nan}, "min_length must be"),
        (np.zeros((8, 8)), {"method": "ransac"}, "method must be"),
        (np.zeros((8, 8)), {"threads": 0}, "threads must be"),
    ],
)
def test_wrong_input_is_named(image, options, message):
    with pytest.raises((ValueError, TypeError, OSError), match=message):
        mv.detect(image, **options)
