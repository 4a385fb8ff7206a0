"""Measuring from guesses, against the shapes that were drawn."""

import json
import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest

import mmlvision as mv
from benchmarks.scenes import Canvas, apart
from tests.detection.drawing import disc, discs, photograph
from tests.detection.fields import cover, exposed, render, smeared_noise, turned
from tests.results.scenes import everything

TRUE = np.array([[40.3, 50.6, 21.2], [112.7, 62.1, 30.4]])
GUESSES = TRUE + np.array([[1.5, -1, 1], [-1, 1.5, -1.5]])


def test_each_guess_gets_its_row_and_plain_ground_is_absent():
    found = mv.measure_circles(discs(TRUE), [GUESSES[1], [80, 108, 8], [np.nan] * 3, [-500, 9, 30], GUESSES[0]])
    assert found.absent.tolist() == [False, True, True, True, False]
    np.testing.assert_allclose(np.asarray(found)[[4, 0]], TRUE, atol=0.04)
    np.testing.assert_allclose(found.contrasts[[0, 4]], -120, rtol=0.12)
    assert np.isnan(np.asarray(found)[1:4]).all() and np.isinf(found.errors[1:4]).all()


@pytest.mark.parametrize(
    ("kind", "guesses"),
    [
        ("circles", [[80, 108, 8], TRUE[0]]),
        ("ellipses", [[80, 108, 8, 6, 1], [*TRUE[0], TRUE[0, 2], 0]]),
        ("lines", [[10, 100, 60, 110], [150, 10, 150, 110]]),
    ],
)
def test_a_result_with_absent_rows_does_all_that_others_do(kind, guesses):
    image = discs(TRUE)
    image[:, 151:] = 20
    found = pickle.loads(pickle.dumps(getattr(mv, f"measure_{kind}")(image, guesses).scaled(2)))
    alone = found[1:]
    assert found.absent.tolist() == [True, False] and "nan" in repr(found)
    for name, values in everything(alone).items():
        np.testing.assert_allclose(getattr(found, name)[1], values[0], rtol=1e-6, atol=1e-9, err_msg=name)
    assert json.loads(found.to_json())[0]["rms"] is None
    np.testing.assert_array_equal(mv.draw(image, found), mv.draw(image, alone))
    assert found.to_opencv() == alone.to_opencv()
    assert (found.predict(alone.points[0]) == 1).mean() > 0.9
    if kind == "lines":
        assert not len(found.intersections().points) and found.skew() == alone.skew()
    else:
        assert len(found.outermost()) == 1 and found.label_mask().max() == 2 and (found.grid() == -1).all()
    again = getattr(mv, f"measure_{kind}")(image, found)
    np.testing.assert_allclose(again.centers, found.centers / 2, atol=0.02)


@pytest.mark.parametrize("reach", [2, 5, 20])
def test_the_reach_is_kept(reach):
    image = discs([[150, 150, 60]], 300, 300)
    found = mv.measure_circles(image, [[150, 150, 60 + 0.9 * reach], [150, 150, 62 + 1.2 * reach]], reach=reach)
    assert found.radii[0] == pytest.approx(60, abs=0.03) and found.absent[1]


def test_an_edge_fainter_than_the_noise_is_measured():
    canvas = Canvas(120, 300, 300)
    disc(canvas, 150.3, 149.2, 100, 126)
    found = mv.measure_circles(photograph(canvas, blur=1, noise=10), [[152, 148, 101.5]])
    assert (abs(np.asarray(found) - [150.3, 149.2, 100]) < np.minimum(3 * found.errors, 1)).all()


@pytest.mark.parametrize("radius", [20, 45, 70])
def test_a_fillet_is_not_pulled_by_its_sides(radius):
    canvas = Canvas(210, 240, 240)
    canvas.paint(lambda x, y: np.hypot(np.maximum(x - 120, 0), np.maximum(y - 110, 0)) - radius, np.eye(2) * 240, 50)
    found = mv.measure_circles(photograph(canvas), [[121, 109, radius + 1]])
    assert found.radii == pytest.approx([radius], abs=0.2)
    arc = found.coverage[0] * 2 * np.pi * radius
    assert -12 < arc - np.pi / 2 * radius < 4  # calipers stand 4 pixels apart, and the last at each end is dropped


def corner(radius, turn):
    """A square corner, rounded about (70, 70) if it has a radius. Its sides lie 30 pixels from there."""

    def outside(x, y):
        u, v = np.subtract(turned(x, y, (70, 70), turn), 30 - radius)
        return np.hypot(np.maximum(u, 0), np.maximum(v, 0)) > radius

    return outside


@pytest.mark.parametrize("turn", np.arange(6) * 1.1)
def test_a_sharp_corner_has_no_fillet(turn):
    image = exposed(np.random.default_rng(0), 60 + 120 * render(corner(0, turn), 140, 140), 3)
    assert mv.measure_circles(image, [[70, 70, 30]]).absent.all()


def test_the_errors_of_soft_noisy_fillets_hold():
    rng, within = np.random.default_rng(0), []
    for turn in rng.uniform(0, 7, 100):
        found = mv.measure_circles(exposed(rng, 60 + 120 * render(corner(30, turn), 140, 140, 1.5), 6), [[71, 70, 30]])
        within.append(abs(found.radii[0] - 30) < 2 * found.radius_errors[0])
    assert 0.9 <= np.mean(within) <= 0.99


def test_the_errors_of_a_noisy_sixth_of_a_circle_hold():
    rng, misses = np.random.default_rng(0), []
    for turn, radius, blur, noise in rng.uniform([0, 20, 0.5, 1], [7, 50, 2, 10], (150, 4)):

        def bump(x, y, turn=turn, radius=radius):
            u, v = turned(x, y, (60, 60), turn)
            return (np.hypot(u, v) < radius) | (u < radius * np.cos(np.pi / 6))

        found = mv.measure_circles(exposed(rng, 60 + 120 * render(bump, 120, 120, blur), noise), [[61, 60, radius]])
        misses.append(abs(found.radii[0] - radius) / found.radius_errors[0])
    present = np.array(misses)[np.isfinite(misses)]
    assert len(present) > 140 and 0.9 <= (present < 2).mean() <= 0.99


def test_faint_discs_are_present_and_their_errors_hold():
    rng, true = np.random.default_rng(0), np.column_stack([np.arange(10) * 100 + 50.3, [50.6] * 10, range(25, 45, 2)])
    levels = 60 + 5 * cover(true, 1000, 100)
    found = [mv.measure_circles(exposed(rng, levels, 10), true + rng.uniform(-1.5, 1.5, (10, 3))) for _ in range(20)]
    misses = np.vstack([abs(np.asarray(it) - true) / it.errors for it in found])
    assert np.isnan(misses).mean() < 0.04 and 0.9 <= (misses[np.isfinite(misses)] < 2).mean() <= 0.99


@pytest.mark.parametrize("size", [1.5, 3, 6])
def test_blotches_are_no_edge_and_hide_none(size):
    rng = np.random.default_rng(0)
    blotches, starts = 128 + 8 * smeared_noise(rng, (600, 600), size), rng.uniform(20, 380, (200, 2))
    ends = starts + rng.uniform(20, 140, (200, 2))
    assert mv.measure_lines(exposed(rng, blotches), np.c_[starts, ends]).absent.mean() > 0.95
    stepped = exposed(rng, blotches + 60 * render(lambda x, y: y > 300.25, 600, 600))
    found = mv.measure_lines(stepped, [[x, 301, x + 70, 299] for x in range(10, 520, 70)])
    np.testing.assert_allclose(found.centers[:, 1], 300.25, atol=0.3)


def test_a_patch_of_texture_on_plain_ground_is_no_arc():
    rng = np.random.default_rng(0)
    levels = 128 + 25 * smeared_noise(rng, (2000, 300), 1.5) * (np.arange(300) > 170)
    guesses = np.column_stack([np.full(150, 150), np.linspace(90, 1900, 150), rng.uniform(50, 80, 150)])
    assert mv.measure_circles(exposed(rng, levels), guesses).absent.mean() > 0.95


@pytest.mark.parametrize(("name", "kind"), [("coins.png", "circles"), ("rocket.jpg", "lines"), ("coffee.png", "lines")])
def test_real_edges_are_no_blotches_though_they_change_along_their_way(name, kind):
    image = mv.read_image(Path(__file__).parents[2] / "images" / name)
    guesses = getattr(mv.detect(image, min_length=30), kind)  # `detect_lines` gives chords of curves, which are absent
    assert getattr(mv, f"measure_{kind}")(image, guesses).absent.mean() < 0.1


@pytest.mark.parametrize("size", [10, 16, 24, 32])
@pytest.mark.parametrize("part", ["square hole", "hexagonal hole", "chamfer"])
def test_straight_sides_are_no_circle(part, size):
    rng = np.random.default_rng(size)
    turns = {"square hole": np.arange(4) / 2, "hexagonal hole": np.arange(6) / 3, "chamfer": np.arange(3) / 4}[part]
    turns, size = np.pi * turns + rng.uniform(0, 7), size + 10 * (part != "square hole")
    inside = render(lambda x, y: np.max([turned(x, y, (60, 60), turn)[0] for turn in turns], 0) < size, 120, 120)
    assert mv.measure_circles(exposed(rng, 60 + 130 * inside, 3), [[60, 60, size]]).absent.all()


@pytest.mark.parametrize(("radius", "absent"), [(15, True), (30, True), (60, True), (400, False), (2000, False)])
def test_a_rim_is_no_line_but_a_slight_bow_is(radius, absent):
    inside = render(lambda x, y: np.hypot(x - 60, y - 30 - radius) < radius, 120, 90)
    found = mv.measure_lines(exposed(np.random.default_rng(0), 60 + 130 * inside, 3), [[30, 32, 90, 32]])
    assert found.absent[0] == absent


def test_guesses_of_all_kinds_are_refused_with_advice():
    image = discs([(80, 60, 20)])
    with pytest.raises(ValueError, match=r"guesses must .* pass their \.circles"):
        mv.measure_circles(image, mv.detect(image))


@pytest.mark.parametrize("stronger", [-100, 100])
@pytest.mark.parametrize("apart", [(4, 9), (4.5, 8), (6, 6)])
def test_a_stronger_edge_that_runs_out_of_reach_hides_nothing(apart, stronger):
    def scene(x, y):
        return 90 - stronger / 4 + 25 * (y > 40) + stronger * (y > 40 + np.interp(x, [20, 180], apart))

    found = mv.measure_lines(exposed(np.random.default_rng(0), render(scene, 200, 90, 0.7)), [[20, 40, 180, 40]])
    np.testing.assert_allclose(found, [[20, 40, 180, 40]], atol=0.7)


@pytest.mark.parametrize(("radius", "reach"), [(4, 40), (10, 40), (30, 100)])
def test_a_long_reach_loses_no_small_shape(radius, reach):
    found = mv.measure_circles(discs([(80.3, 60.4, radius)]), [[81, 60, radius]], reach=reach)
    np.testing.assert_allclose(found, [[80.3, 60.4, radius]], atol=0.15)


def test_a_burr_does_not_widen_a_bar():
    canvas = Canvas(200, 400, 120)
    canvas.polygon(np.array([[-9, 40.2], [409, 44.2], [409, 74.5], [-9, 70.5]]), 60)
    disc(canvas, 150, 72, 3, 60)
    found = mv.measure_lines(photograph(canvas), [[20, 41, 380, 42], [20, 73, 380, 74]])
    assert found.distances(found.centers[1:])[0, 0] == pytest.approx(30.3, abs=0.02)
    assert np.sign(found.contrasts).tolist() == [-1, 1]


def test_an_ellipse_is_measured_behind_a_bar_and_across_two_grounds():
    canvas, true = Canvas(200, 240, 200), [120.2, 99.7, 80, 50, 0.6]
    canvas.polygon(np.array([[130, -9], [260, -9], [260, 220], [130, 220]]), 30)
    canvas.ellipse(np.array(true), 115)
    canvas.stroke(np.array([0, 90, 239, 100]), 20, 250)
    found = mv.measure_ellipses(photograph(canvas), [[121, 98.5, 82, 48, 0.62]])
    np.testing.assert_allclose(found, [true], atol=0.08)
    assert found.coverage > 0.75


def test_a_stroke_is_measured_along_its_middle_or_by_one_side():
    canvas = Canvas(200, 120, 120)
    canvas.ring(np.array([60, 60, 40, 40, 0]), 2.5, 40)
    image, guess = photograph(canvas), [60.5, 59, 41.5]
    ring = mv.measure_circles(image, guess, polarity="dark")[0]
    assert ring.radius == pytest.approx(40, abs=0.03) and ring.width == pytest.approx(2.8, abs=0.6)
    assert mv.measure_circles(image, guess, polarity="light").absent
    assert mv.measure_circles(image, guess, polarity="dark", stroke_width=0).radii > 41


def test_polarity_chooses_between_two_near_edges():
    canvas = Canvas(200, 120, 120)
    disc(canvas, 60, 60, 44, 60)
    disc(canvas, 60, 60, 37, 200)
    for polarity, radius in ("dark", 44), ("light", 37):
        found = mv.measure_circles(photograph(canvas), [60, 60, 40.5], polarity=polarity)
        assert found.radii == pytest.approx([radius], abs=0.05)


def test_noise_shading_and_straight_edges_hold_no_circles():
    rng, canvas = np.random.default_rng(0), Canvas(200, 320, 240)
    canvas.stroke(np.array([-50, 90, 370, 150]), 80, 60)
    shading = np.tile(np.arange(320) * 0.7, (240, 1))
    for image in photograph(canvas), rng.normal(0, 9, (240, 320)), shading, shading.astype(np.uint8), 0 * shading:
        assert mv.measure_circles(image, rng.uniform([60, 60, 6], [260, 180, 55], (60, 3))).absent.mean() > 0.98


def test_the_truth_lies_within_two_errors_as_often_as_it_should():
    rng, misses = np.random.default_rng(0), []
    for _ in range(10):
        canvas, true = Canvas(125), apart(rng, 14, (8, 40))
        for shape in true:
            canvas.ellipse(shape, 125 + rng.choice([-1, 1]) * rng.uniform(30, 100))
        found = mv.measure_circles(canvas.photograph(rng, (0.5, 2), (1, 8)), true[:, :3] + rng.uniform(-1, 1, (14, 3)))
        misses.append((np.asarray(found) - true[:, :3]) / found.errors)
    assert 0.9 < (np.abs(misses) < 2).mean() < 0.99


def test_every_type_of_picture_gives_the_same_shapes():
    image = discs(TRUE)
    expected, holed = mv.measure_circles(image, GUESSES), image.astype(np.float32)
    opaque = np.dstack([image, 0 * image + 255]), np.dstack([image, image, image, 0 * image + 255])
    for other in image / 255 + 1e6, image * np.uint16(200), np.dstack([image] * 3), *opaque:
        np.testing.assert_allclose(mv.measure_circles(other, GUESSES), expected, atol=0.01)
    holed[45:55] = np.nan
    hue = np.dstack([image, 0 * image + 120, 255 - image])
    for other in holed, hue, cv2.GaussianBlur(image, (0, 0), 3):
        np.testing.assert_allclose(mv.measure_circles(other, GUESSES), TRUE, atol=0.12)
    np.testing.assert_allclose(mv.measure_circles(image[:, :125], GUESSES), TRUE, atol=0.06)


def test_any_picture_and_any_guess_stay_in_bounds():
    rng = np.random.default_rng(0)
    for shape in (1, 1), (2, 2), (3, 40), (50, 50):
        image, guesses = rng.integers(0, 256, shape, np.uint8), 10 ** rng.uniform(-2, 3, (30, 5))
        for measure, columns in (mv.measure_circles, 3), (mv.measure_lines, 4), (mv.measure_ellipses, 5):
            for reach in 0.1, 5, 300:
                assert len(measure(image, guesses[:, :columns], reach=reach).to_dict()["bits"]) == 30
            assert len(measure(image, [])) == 0


def test_threads_change_nothing():
    image, guesses = discs(TRUE), np.tile(GUESSES, (100, 1))
    np.testing.assert_array_equal(*(mv.measure_circles(image, guesses, threads=threads) for threads in (1, 3)))


@pytest.mark.parametrize(
    ("guesses", "options", "message"),
    [
        ([[1, 2, 3, 4]], {}, r"guesses must be .*\(x, y, radius\); got shape \(1, 4\)"),
        ([[1, 2, 3], [1, 2]], {}, "guesses must"),
        ("a.csv", {}, "guesses must"),
        ([[1, 2, -3]], {}, "guesses must have a size above 0.*row 0"),
        ([[1, np.inf, 3]], {}, "guesses must"),
        (TRUE, {"reach": 0}, "reach must"),
        (TRUE, {"polarity": "black"}, "polarity must"),
    ],
)
def test_bad_arguments_are_named(guesses, options, message):
    with pytest.raises(ValueError, match=message):
        mv.measure_circles(np.zeros((9, 9)), guesses, **options)


def test_guesses_of_another_kind_are_refused():
    with pytest.raises(ValueError, match=r"guesses must be lines.*got 2 circles"):
        mv.measure_lines(np.zeros((9, 9)), mv.measure_circles(discs(TRUE), TRUE))
