"""Outlines that are rough, large, badly lit or beside look-alikes, as in other people's photographs."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import mmlvision as mv
from benchmarks.scenes import Canvas
from tests.detection.drawing import assert_same, mixed, photograph, regular
from tests.detection.fields import cover, exposed, lumpy, one_per_cell, render, smeared_noise, tally, turned


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def test_bottle_caps_are_circles(rng):
    true = one_per_cell(rng, 3, 2, 100, (28, 34))
    caps = np.c_[true, rng.integers(9, 13, 6), rng.uniform(0, 7, 6)]

    def scene(x, y):
        return sum(np.hypot(x - u, y - v) < r + np.sin(k * np.arctan2(y - v, x - u) + p) for u, v, r, k, p in caps)

    assert_same(mv.detect_circles(exposed(rng, 60 + 130 * render(scene, 300, 200))), true, 1)


def test_large_lumpy_colonies_are_circles(rng):
    true = one_per_cell(rng, 2, 1, 520, (150, 200))
    colonies = [lumpy(rng, circle, 0.02) for circle in true]
    covered = render(lambda x, y: sum(inside(x, y) for inside in colonies), 1040, 520, 1.5, fine=1)
    assert_same(mv.detect_circles(exposed(rng, 70 + 110 * covered, 3)), true, 4)


@pytest.mark.parametrize("lumps", [3, 4, 5, 6])
def test_a_few_slight_lumps_are_no_corners(rng, lumps):
    true = one_per_cell(rng, 2, 2, 80, (20, 28))
    rims = [lumpy(rng, circle, 0.02, [lumps]) for circle in true]
    found = mv.detect(exposed(rng, 235 - 85 * render(lambda x, y: sum(rim(x, y) for rim in rims), 160, 160)))
    assert_same(found.circles, true, 0.5)
    assert len(found.lines) == 0


def test_a_lumpy_outline_seldom_comes_with_its_flat_stretches_as_lines():
    rng, chords = np.random.default_rng(0), []
    for radius in rng.uniform(15, 90, 30):
        rim = lumpy(rng, (120, 120, radius), 0.02, range(3, 15))
        found = mv.detect(exposed(rng, 230 - 90 * render(rim, 240, 240, fine=1)))
        chords.append(len(found.circles) != 1 or len(found.lines) > 0)
    assert np.mean(chords) < 0.2


def test_the_flats_that_are_left_out_do_not_count_toward_n():
    coins = mv.read_image(Path(__file__).parents[2] / "images" / "coins.png")
    assert [len(mv.detect_lines(coins, n=n)) for n in range(1, 30)] == [*range(1, 30)]


@pytest.mark.parametrize(("least", "depth"), [(30, 1.5), (40, 3), (70, 3)])
def test_a_wafers_flat_is_a_line_beside_its_circle(rng, least, depth):
    radius, angle = rng.uniform(least, least + 10), rng.uniform(0, 7)

    def wafer(x, y):
        return (np.hypot(x - 100, y - 100) < radius) & (turned(x, y, (100, 100), angle)[0] < radius - depth)

    found = mv.detect(exposed(rng, 200 - 130 * render(wafer, 200, 200)))
    assert_same(found.circles, [(100, 100, radius)], 0.3)
    assert found.lines.lengths == pytest.approx([2 * np.sqrt(2 * depth * radius - depth**2)], rel=0.3)


def test_a_count_of_one_gives_a_very_lumpy_outline_that_fills_the_picture_and_no_bump(rng):
    rim = lumpy(rng, (180, 180, 120), 0.08, range(5, 14))
    assert_same(
        mv.detect_circles(exposed(rng, 170 - 80 * render(rim, 360, 360, fine=1), 4), n=1), [(180, 180, 120)], 15
    )


def test_a_count_is_made_up_by_a_large_outline_that_just_fails_to_pay_before_any_speck():
    rng, radii = np.random.default_rng(0), []
    for _ in range(20):
        rim = lumpy(rng, (250, 250, 190), 0.075, range(5, 14))
        radii.extend(mv.detect_circles(exposed(rng, 170 - 80 * render(rim, 500, 500, fine=1), 4), n=1).radii)
    assert np.mean(abs(np.array(radii) - 190) < 20) > 0.6


@pytest.mark.parametrize("blur", [0.7, 1.2, 2.2])
@pytest.mark.parametrize("corners", [5, 6, 7, 8])
def test_a_polygon_whose_sides_are_ten_blurs_long_is_its_sides(rng, corners, blur):
    half, angle = np.pi / corners, rng.uniform(0, 7)
    inradius = 5 * max(blur, 1) / np.tan(half)

    def polygon(x, y):
        return (
            np.max([turned(x, y, (60, 60), angle + 2 * half * side)[0] for side in range(corners)], axis=0) < inradius
        )

    found = mv.detect(exposed(rng, 200 - 130 * render(polygon, 120, 120, blur)))
    assert (len(found.lines), len(found.circles), len(found.ellipses)) == (corners, 0, 0)
    assert found.lines.distances([[60, 60]]).ravel() == pytest.approx([inradius] * corners, abs=blur)


@pytest.mark.parametrize("slope", [13, 40])  # levels a pixel; the discs' edges have about 30
def test_faint_discs_on_a_steep_slope_of_the_light(rng, slope):
    true, (y, x) = one_per_cell(rng, 3, 2, 100, (15, 35)), np.mgrid[:200, :300]
    light = slope * turned(x, y, (150, 100), rng.uniform(0, 7))[0]
    assert_same(mv.detect_circles(np.uint16(rng.normal(12000 + light + 100 * cover(true, 300, 200), 4))), true, 0.3)


def test_errors_allow_for_lumps_that_tie_the_residuals():
    """Each rim strays from its circle by smooth noise, which moves the best circle too."""
    rng, turns, misses = np.random.default_rng(0), np.linspace(-np.pi, np.pi, 500), []
    for circle in np.c_[rng.uniform(95, 105, (40, 2)), rng.uniform(60, 85, 40)]:
        wave = gaussian_filter(rng.normal(size=len(turns)), 6, mode="wrap") * 2.5

        def inside(x, y, u=circle[0], v=circle[1], radii=circle[2] + wave):
            return np.hypot(x - u, y - v) < np.interp(np.arctan2(y - v, x - u), turns, radii)

        found = mv.detect_circles(exposed(rng, 70 + 110 * render(inside, 200, 200, fine=2)))
        misses.append((np.asarray(found)[0] - circle) / np.r_[found.center_errors[0], found.radius_errors[0]])
    assert 0.9 <= np.mean(np.abs(misses) < 2) <= 0.99


def test_a_wavy_edge_is_one_line(rng):
    slope, wave = rng.uniform(-0.05, 0.05), rng.uniform(9, 12)
    covered = render(lambda x, y: y > 100 + slope * x + 1.5 * np.sin(x / wave), 800, 200)
    (line,) = mv.detect_lines(exposed(rng, 50 + 170 * covered))
    assert line.length > 720
    assert all(abs(y - 100 - slope * x) < 2 for x, y in (line.start, line.end))


def test_a_photograph_enlarged_has_the_same_coins(rng):
    coins, zoom = mv.read_image("images/coins.png"), rng.uniform(5, 8)
    found = mv.detect_circles(cv2.resize(coins, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)).outermost()
    assert_same(np.asarray(found) / zoom, mv.detect_circles(coins), 3)


@pytest.mark.parametrize("zoom", [3, 5, 5.9, 6.83, 7.95, 8, 11])
def test_repeated_pixels_lose_no_coin(zoom):
    coins = mv.read_image("images/coins.png")
    found = mv.detect_circles(cv2.resize(coins, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)).outermost()
    assert tally(np.asarray(found) / zoom, mv.detect_circles(coins), 3) == (0, 0)


@pytest.mark.parametrize(("cells", "levels"), [(70, 2), (12, 200)])
def test_the_cells_of_a_drawn_pattern_are_no_repeated_pixels(cells, levels):
    squares = np.indices((cells, cells)).sum(0) % 2 * 150 + np.random.default_rng(0).integers(
        0, levels // 2, (cells,) * 2
    )
    lines = mv.detect_lines(np.uint8(squares).repeat(12, 0).repeat(12, 1))
    assert lines.lengths.sum() > 0.9 * 2 * (cells - 1) * cells * 12
    assert lines.blurs.max() < 2


def test_a_plain_area_beside_a_slope_of_the_light_has_finite_edges():
    """There the gradient is exactly nothing, and on the slope exactly the light's."""
    for degrees in range(0, 90, 10):
        ramp = 200 * turned(*np.mgrid[:200, :300][::-1], (150, 100), np.radians(degrees))[0]
        image = np.uint16(np.clip(ramp, 0, None) + 9000 * cover([(60, 50, 20)], 300, 200))
        edges = mv.edge_points(image)
        assert np.isfinite(np.c_[edges.points, edges.normals, edges.strengths]).all()
        assert tally(mv.detect_circles(image), [(60, 50, 20)], 0.3) == (0, 0)


def test_a_level_of_noise_moves_no_coin_beyond_its_errors(rng):
    coins = mv.read_image("images/coins.png")
    first = mv.detect_circles(coins)
    for _ in range(5):
        again = mv.detect_circles(exposed(rng, coins, 1)).outermost()
        rows = np.linalg.norm(first.centers[:, None] - again.centers, axis=2).argmin(1)
        assert len(again) == 24
        assert (
            abs(again.centers[rows] - first.centers) < 4 * np.hypot(first.center_errors, again.center_errors[rows])
        ).all()


@pytest.mark.parametrize("spread", [0, 1])
def test_a_saturated_spot_hides_nothing(rng, spread):
    true, spot = one_per_cell(rng, 3, 2, 100, (18, 32)), np.zeros((200, 300))
    spot[100, 100] = 1e6
    levels = rng.normal(100 + 20 * cover(true, 300, 200), 2) + gaussian_filter(spot, spread)
    found = mv.detect_circles(np.uint16(np.minimum(levels, 65535)))
    assert_same(found[np.hypot(*(found.centers - 100).T) > 3], true, 0.3)


@pytest.mark.parametrize("no_data", [-9999, np.finfo(np.float32).max, np.finfo(float).min])
def test_a_no_data_value_hides_nothing(rng, no_data):
    true = one_per_cell(rng, 3, 2, 100, (18, 32))
    heights = rng.normal(40 + 3 * cover(true, 300, 200), 0.06)
    heights[98:102, 98:102] = no_data
    found = mv.detect(heights).circles
    assert_same(found[np.hypot(*(found.centers - 100).T) > 4], true, 0.3)


def test_discs_in_a_deep_shadow(rng):
    true, light = one_per_cell(rng, 4, 3, 100, (18, 28)), 0.55 + 0.45 * np.tanh((np.arange(400) - 200) / 10)
    image = rng.poisson(4 * light * (3600 - 1500 * cover(true, 400, 300))) // 4
    assert_same(mv.detect_circles(np.uint16(image)), true, 0.6)


def test_clean_faint_discs_beside_a_strong_one(rng):
    true = one_per_cell(rng, 3, 2, 100, (20, 32))
    levels = 220 - 200 * cover(true[:1], 300, 200) - 8 * cover(true[1:], 300, 200)
    assert_same(mv.detect_circles(exposed(rng, levels, 0.5)), true, 0.3)


@pytest.mark.parametrize("response", [lambda light: light ** (1 / 2.2), lambda light: 2 * light])
def test_errors_allow_for_gamma_and_clipping(rng, response):
    true = one_per_cell(rng, 3, 2, 100, (18, 32))
    light = 0.02 + 0.9 * cover(true, 300, 200, rng.uniform(1.3, 1.8))
    assert mv.detect_circles(exposed(rng, 255 * light, 1)).radius_errors.max() < 0.05
    found = mv.detect_circles(exposed(rng, 255 * response(light), 1))
    radii = true[np.linalg.norm(found.centers[:, None] - true[:, :2], axis=2).argmin(1), 2]
    assert len(found) == 6
    assert (abs(found.radii - radii) < 3 * found.radius_errors).all()
    assert found.radius_errors.max() <= 1


def test_an_even_edge_is_never_taken_for_a_lopsided_one(rng):
    true = one_per_cell(rng, 12, 12, 80, (18, 32))
    light = 0.02 + 0.9 * cover(true, 960, 960, rng.uniform(1.3, 1.8))
    assert mv.detect_circles(exposed(rng, 255 * light, 1)).radius_errors.max() < 0.05


def test_small_squares_are_not_circles(rng):
    pads = rng.permutation(one_per_cell(rng, 8, 5, 30, (4, 5)))
    squares = np.c_[pads[10:], rng.uniform(0, np.pi, 30)]

    def scene(x, y):
        return sum(np.abs(turned(x, y, (u, v), angle)).max(0) < half for u, v, half, angle in squares)

    covered = render(scene, 240, 150, 0.6) + cover(pads[:10], 240, 150, 0.6)
    assert tally(mv.detect_circles(exposed(rng, 50 + 160 * covered)), pads[:10], 0.3) in ((0, 0), (0, 1))


@pytest.mark.parametrize("corners", [7, 8])
def test_small_heptagons_and_octagons_are_not_circles(rng, corners):
    canvas = Canvas(200, 300, 200)
    for x, y, radius in one_per_cell(rng, 3, 2, 100, (24, 34)):
        canvas.polygon(regular(x, y, radius, corners), 70)
    assert len(mv.detect_circles(photograph(canvas))) == 0


@pytest.mark.parametrize("light", ["vignette", "blotches"])
def test_faint_discs_in_uneven_light(rng, light):
    (y, x), true = np.mgrid[:400, :600], one_per_cell(rng, 6, 4, 100, (14, 34))
    vignette = 30 + 190 * np.exp(-1.5 * ((x - rng.uniform(200, 400)) ** 2 + (y - 200) ** 2) / 300**2)
    ground = vignette if light == "vignette" else 128 + 25 * smeared_noise(rng, x.shape, 55)
    missed, false = tally(mv.detect_circles(exposed(rng, ground + 8 * cover(true, 600, 400, 1.2), 3)), true, 1.5)
    assert missed <= 1 and false == 0


def test_a_hexagon_is_no_circle(rng):
    canvas = Canvas(200, 320, 160)
    for x, y, radius in one_per_cell(rng, 4, 2, 80, (14, 30)):
        canvas.polygon(regular(x, y, radius, 6, rng.uniform(0, 1)), 70)
    assert len(mv.detect_circles(photograph(canvas, blur=1.4))) == 0


def test_graph_paper_has_no_circles(rng):
    origin, angle = rng.uniform(0, 10, 2), rng.uniform(-0.05, 0.05)
    ink = render(lambda x, y: np.minimum(*np.mod(turned(x, y, origin, angle), 10)) < 1.5, 300, 300, 0.7)
    assert len(mv.detect_circles(exposed(rng, 230 - 170 * ink))) == 0


def test_a_row_of_letters_is_no_line():
    page = np.full((120, 520), 235, np.uint8)
    cv2.putText(page, "a run of seven or more even cases", (10, 65), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 30, 2, cv2.LINE_AA)
    assert len(mv.detect_lines(page, min_length=60)) == 0


def test_the_gap_between_two_letters_does_not_run_on_to_the_next_row(rng):
    page = np.full((1200, 1600), 235, np.uint8)
    for y in range(80, 1150, 72):
        words = ("".join(rng.choice(list("etaoinshrdlullimmnbk"), rng.integers(2, 9))) for _ in range(20))
        cv2.putText(page, " ".join(words), (30, y), cv2.FONT_HERSHEY_DUPLEX, 1.7, 30, 2, cv2.LINE_AA)
    found = mv.detect_lines(exposed(rng, cv2.GaussianBlur(page.reshape(600, 2, 800, 2).mean((1, 3)), (0, 0), 0.6)))
    assert abs(found.ends[:, 1] - found.starts[:, 1]).max() < 36


def test_a_tint_repeats_no_shape(rng):
    tinted = exposed(rng, mixed(noise=0)[..., None] * rng.permutation([1, 0.8, 0.5]))
    found = mv.detect(tinted)
    assert (len(found.lines), len(found.circles), len(found.ellipses)) == (5, 1, 1)
    assert len(mv.detect_lines(tinted)) == 5


def test_the_lobes_of_hearts_are_not_circles(rng):
    places = rng.permutation(one_per_cell(rng, 6, 4, 90, (16, 20)))
    hearts, coins = np.c_[places[3:], rng.uniform(0, 2 * np.pi, 21)], places[:3] * [1, 1, 1.6]

    def heart(u, v, r):
        return (np.maximum(abs(u), abs(v)) < r) | (np.hypot(u - r, v) < r) | (np.hypot(u, v - r) < r)

    cloth = render(
        lambda x, y: sum(heart(*turned(x, y, (u, v), angle), r) for u, v, r, angle in hearts), 540, 360, fine=2
    )
    found = mv.detect_circles(exposed(rng, 200 - 90 * cloth - 120 * cover(coins, 540, 360)))
    assert tally(found, coins, 0.3) in ((0, 0), (0, 1))


def test_a_black_border_adds_no_lines_inside(rng):
    turn, sheet = (
        cv2.getRotationMatrix2D((319.5, 239.5), rng.uniform(30, 45), 0.8),
        exposed(rng, np.full((480, 640), 150), 16),
    )
    image, inside = (cv2.warpAffine(plane, turn, (640, 480)) for plane in (sheet, np.ones_like(sheet)))
    x, y = np.rint(mv.detect_lines(image).centers).astype(int).T
    within = cv2.distanceTransform(inside, cv2.DIST_L2, 5)[y, x] > 5
    assert within.sum() <= 2
    assert (~within).sum() >= 4


def test_a_pipes_wall_has_two_sides(rng):
    outer = np.array([rng.uniform(40, 90), 250, rng.uniform(190, 230)])
    inner = outer + np.array([1.5, 2, -rng.uniform(10, 14)])
    covered = cover([outer], 340, 500) - cover([inner], 340, 500)
    assert_same(mv.detect_circles(exposed(rng, 200 - 150 * covered)), [outer, inner], 0.3)


def test_faint_trails_across_a_star_field(rng):
    (y, x), sky = np.mgrid[:400, :600], np.zeros((400, 600))
    true = np.array([[0, rng.uniform(30, 120), 599, rng.uniform(250, 370)], [100, 399, rng.uniform(350, 550), 0]])
    sky[rng.integers(0, 400, 150), rng.integers(0, 600, 150)] = 10 ** rng.uniform(2.7, 4.5, 150)
    sky, angles = 1000 + gaussian_filter(sky, 1.1), np.arctan2(true[:, 3] - true[:, 1], true[:, 2] - true[:, 0])
    for trail, angle in zip(true, angles, strict=True):
        sky += 50 * np.exp(-(turned(x, y, trail[:2], angle)[1] ** 2) / (2 * 1.1**2))
    found = mv.detect_lines(np.uint16(rng.normal(sky, 20)), min_length=100)
    assert len(found) == 2
    np.testing.assert_allclose(np.sort(found.angles % np.pi), np.sort(angles % np.pi), atol=0.005)


def test_a_faint_trail_along_the_diagonal_is_one_whole_line(rng):
    y, x = np.mgrid[:400, :400]
    trail = 50 * np.exp(-((x - y) ** 2) / (4 * 1.1**2))
    found = mv.detect_lines(np.uint16(rng.normal(1000 + trail, 20)))
    assert len(found) == 1
    assert found.lengths[0] > 0.8 * 400 * np.sqrt(2)


def test_the_shading_of_a_dark_rimmed_ball_is_no_second_circle(rng):
    true, light = one_per_cell(rng, 3, 2, 130, (32, 45)), 0.4 * np.exp(1j * rng.uniform(0, 7))

    def balls(x, y):
        levels = np.full(np.broadcast(x, y).shape, 200.0)
        for u, v, radius in true:
            place = (x - u + 1j * (y - v)) / radius
            lit = (place * light.conjugate()).real + np.sqrt(np.maximum(1 - abs(place) ** 2, 0) * (1 - abs(light) ** 2))
            levels = np.where(abs(place) < 1, 40 + 170 * np.maximum(lit, 0), levels)
        return levels

    assert_same(mv.detect_circles(exposed(rng, render(balls, 390, 260, 0.9, fine=2))), true, 1)


def test_a_balls_shadow_in_a_square_beam(rng):
    (u, v), radius, half = 100 + rng.uniform(-5, 5, 2), rng.uniform(7, 9), rng.uniform(28, 36)
    beam = render(lambda x, y: np.maximum(abs(x - 100), abs(y - 100)) < half, 200, 200, 4)
    depth = render(lambda x, y: np.sqrt(np.maximum(1 - ((x - u) ** 2 + (y - v) ** 2) / radius**2, 0)), 200, 200, 1.2)
    (ball,) = mv.detect_circles(np.uint16(rng.normal(1000 + 30000 * beam * np.exp(-0.11 * depth), 150)))
    np.testing.assert_allclose(ball.center, (u, v), atol=0.5)


def test_one_tilted_coin_stands_in_for_a_circle(rng):
    a, angle = rng.uniform(40, 70), rng.uniform(0, np.pi)

    def scene(x, y):
        along, across = turned(x, y, (100, 100), angle)
        return np.hypot(along, across / 0.75) < a

    image = exposed(rng, 60 + 130 * render(scene, 200, 200))
    assert len(mv.detect_circles(image)) == 0
    assert_same(mv.detect_circles(image, n=1), [(100, 100, a * np.sqrt(0.75))], 1.5)


def test_one_rough_disc_and_not_a_bump_on_it(rng):
    circle = (200, 200, rng.uniform(80, 150))
    image = exposed(rng, 70 + 110 * render(lumpy(rng, circle, 0.03), 400, 400, fine=2))
    assert_same(mv.detect_circles(image, n=1), [circle], 0.04 * circle[2])


def test_a_count_adds_only_shapes_that_save_nothing(rng):
    covered = cover(one_per_cell(rng, 10, 10, 48, (7, 12)), 480, 480, 3)
    image = exposed(rng, 80 + 60 * covered + 6 * smeared_noise(rng, covered.shape, 1.5), 0)
    default = mv.detect_circles(image)
    counted = mv.detect_circles(image, n=len(default) + 5)
    assert len(default) > 50
    assert len(counted) == len(default) + 5
    assert_same(counted[counted.bits > 0], default, 0.5)


def test_a_mask_keeps_the_pictures_coordinates(rng):
    true, mask = one_per_cell(rng, 3, 2, 100, (18, 32)), np.zeros((200, 300), bool)
    mask[100:, 100:200] = True
    image = exposed(rng, 60 + 130 * cover(true, 300, 200))
    found, edges = mv.detect_circles(image, mask=mask), mv.edge_points(image, mask=mask)
    assert_same(found, true[3:4], 0.1)
    assert found.label_mask().shape == (200, 300)
    for points in (found.points[0], edges.points):
        np.testing.assert_allclose(np.hypot(*(points - true[3, :2]).T), true[3, 2], atol=0.3)


def test_a_pupil_behind_some_lashes_and_under_a_glint(rng):
    (y, x), centre, axes = np.mgrid[:200, :200], rng.uniform(90, 110, 2), rng.uniform([26, 20], [32, 25])
    level = np.hypot((x - centre[0]) / axes[0], (y - centre[1]) / axes[1])
    eye = np.where(level < 1, 35, np.where(level < 2.5, 85 + 5 * smeared_noise(rng, x.shape, 2), 150))
    eye[np.hypot(x - centre[0] - 0.7 * axes[0], y - centre[1] - 0.7 * axes[1]) < 4] = 255
    for root in centre[0] + np.arange(-45, 46, 15) + rng.uniform(-3, 3, 7):
        eye[(abs(x - root - rng.uniform(-0.25, 0.25) * (y - 60)) < 1.1) & (y < centre[1] + 10)] = 25
    found = mv.detect_ellipses(exposed(rng, gaussian_filter(eye, 1), 3))
    assert_same(np.asarray(found[(found.axes[:, 0] > 10) & (found.axes[:, 0] < 50)])[:, :4], [(*centre, *axes)], 1.5)


def test_a_soft_pupil_in_a_dim_iris(rng):
    """Its finest view is traced only in part, and wins by its solid inside."""
    for _ in range(8):
        true, iris = (*rng.uniform(140, 160, 2), rng.uniform(40, 55)), cover([(150, 150, 130)], 300, 300, 3)
        light = 1 + 0.4 * turned(*np.mgrid[:300, :300], true[:2], rng.uniform(0, 7))[0] / true[2]
        streaks = 3 * smeared_noise(rng, iris.shape, 3)
        eye = 150 - 130 * iris + (25 * np.maximum(light, 0) + streaks) * (iris - cover([true], 300, 300, 3.5))
        found = np.asarray(mv.detect_ellipses(exposed(rng, eye, 1)))
        assert (abs(found[:, :4] - [*true, true[2]]).max(1) < 5).sum() == 1


def test_pupils_behind_many_lashes(rng):
    (y, x), hits = np.mgrid[:160, :160], 0
    for _ in range(15):
        centre, axes = rng.uniform(70, 90, 2), rng.uniform([26, 19], [32, 25])
        level = np.hypot((x - centre[0]) / axes[0], (y - centre[1]) / axes[1])
        eye = np.where(level < 1, 35, np.where(level < 2.2, 85 + 5 * smeared_noise(rng, x.shape, 2), 150))
        for turn in rng.uniform(0, 7, 3):
            eye[np.hypot(x - centre[0] - axes[0] * np.cos(turn), y - centre[1] - axes[1] * np.sin(turn)) < 4] = 255
        for root in centre[0] + np.arange(-50, 51, 10) + rng.uniform(-3, 3, 11):
            eye[(abs(x - root - rng.uniform(-0.25, 0.25) * (y - 40)) < 1.1) & (y < centre[1] + rng.uniform(0, 25))] = 25
        found = np.asarray(mv.detect_ellipses(exposed(rng, gaussian_filter(eye, 1), 3)))
        hits += (abs(found[:, :4] - [*centre, *axes]).max(1) < 2.5).sum() == 1
    assert hits >= 14


@pytest.mark.parametrize(("shown", "ellipses"), [(0.7, 0), (1.1, 1)])
def test_two_bows_are_an_ellipse_only_with_its_tips(rng, shown, ellipses):
    centre, angle = rng.uniform(115, 125, 2), rng.uniform(0, np.pi)

    def ink(x, y):
        along, across = turned(x, y, centre, angle)
        drawn = (np.hypot(along / 101, across / 26) < 1) & (np.hypot(along / 99, across / 24) > 1)
        return drawn & (abs(along) < 100 * shown)

    assert len(mv.detect_ellipses(exposed(rng, 220 - 170 * render(ink, 240, 240, 0.8)))) == ellipses


def test_a_long_sharp_edge_with_slow_waves_is_one_line(rng):
    slope, phase = rng.uniform(-0.04, 0.04), rng.uniform(0, 7)
    sheet = render(lambda x, y: y > 150 + slope * (x - 1000) + 3 * np.sin(x / 19 + phase), 2000, 300, fine=2)
    assert len(mv.detect_lines(exposed(rng, 50 + 150 * sheet))) == 1


def test_errors_cover_the_choice_between_two_rims(rng):
    """The saucer has an inner and an outer rim, and a level of noise can tip the balance."""
    cup = mv.read_image("images/coffee.png")
    results = [mv.detect_ellipses(picture) for picture in (cup, *(exposed(rng, cup, 1) for _ in range(6)))]
    first, *others = (found[found.axes[:, 0].argmax()] for found in results)
    assert np.isfinite(results[0].errors).all()
    for other in others:
        assert (abs(np.subtract(other, first)) < 4 * np.hypot(first.errors, other.errors)).all()


def test_errors_are_finite_where_one_slow_wave_ties_all_residuals(rng):
    circle = (*rng.uniform(145, 155, 2), rng.uniform(100, 130))
    found = mv.detect_ellipses(exposed(rng, 60 + 130 * render(lumpy(rng, circle, 0.003, [3]), 300, 300), 0.5))
    assert len(found) == 1
    assert found.errors[0, :4].max() < 1


def test_dots_that_a_wide_lens_squashes_and_dims(rng):
    def scene(x, y):
        place = (x - 240 + 1j * (y - 180)) / 300
        place = place * (1 + 0.35 * abs(place) ** 2) * 300 / 18 * turn
        return abs(place - np.round(place)) < 0.27

    turn, (y, x) = np.exp(1j * rng.uniform(0, 0.3)), np.mgrid[:360, :480]
    dots = render(scene, 480, 360, 0.8)
    light = 1 - 0.7 * (np.hypot(x - 240, y - 180) / 300) ** 2
    _, _, boxes, middles = cv2.connectedComponentsWithStats(np.uint8(dots > 0.5))
    true = middles[((boxes[:, :2] > 3) & (boxes[:, :2] + boxes[:, 2:4] < (477, 357))).all(1)]
    found = mv.detect_ellipses(exposed(rng, light * (220 - 170 * dots)))
    assert np.mean(np.linalg.norm(true[:, None] - found.centers, axis=2).min(1) < 0.7) > 0.95


def test_a_large_slanted_dial_with_a_bezel_and_ticks(rng):
    centre, a, angle = rng.uniform(750, 850, 2), rng.uniform(500, 650), rng.uniform(0, np.pi)
    b = a * rng.uniform(0.6, 0.9)

    def scene(x, y):
        along, across = turned(x, y, centre, angle)
        place = along / a + 1j * across / b
        ticks = (abs(abs(place) - 0.78) < 0.05) & (np.angle(place) * 30 / np.pi % 1 < 0.15)
        bezel = 130 + 50 * np.cos(2 * np.angle(place))
        return np.where(abs(place) > 1, 45, np.where(abs(place) > 0.88, bezel, np.where(ticks, 30, 225)))

    levels = render(scene, 1600, 1600, 3, fine=1) + 6 * smeared_noise(rng, (1600, 1600), 3)
    rim = mv.detect_ellipses(exposed(rng, levels, 3)).outermost()
    assert_same(np.asarray(rim[rim.axes[:, 0] > 50])[:, :4], [(*centre, a, b)], 2)


def test_a_printed_page_on_a_desk_has_its_four_sides(rng):
    centre, angle, half = rng.uniform(480, 520, 2), rng.uniform(-0.3, 0.3), np.array([260, 360])

    def scene(x, y):
        u, v = turned(x, y, centre, angle)
        text = (abs(u) < 200) & (abs(v) < 300) & (v % 22 < 9) & (np.sin(u * 1.3 + v // 22) * np.sin(u / 9) > 0.2)
        return np.where((abs(u + np.sin(v / 60)) < half[0]) & (abs(v) < half[1]), 215 - 150 * text, 110)

    levels = render(scene, 1000, 1000, 1.3, fine=2) * np.linspace(0.6, 1, 1000)
    found = mv.detect_lines(exposed(rng, levels + 4 * smeared_noise(rng, levels.shape, 2)))
    middles = np.abs(turned(*found.centers.T, centre, angle)).T
    for axis in range(2):
        sides = (abs(middles[:, axis] - half[axis]) < 3) & (found.lengths > 1.8 * half[1 - axis])
        assert sides.sum() == 2


def test_a_lamps_glow_hides_no_disc_beyond_its_steep_part(rng):
    true, (y, x) = one_per_cell(rng, 4, 3, 110, (12, 30)), np.mgrid[:330, :440]
    distance = np.hypot(x - 220, y - 110)
    glow = 3000 / (1 + (distance / 20) ** 2) + 65535 * (distance < 14)
    levels = rng.normal(300 + 40 * cover(true, 440, 330, 1.3) + glow, 4)
    found = mv.detect_circles(np.uint16(np.minimum(levels, 65535)))
    assert tally(found, true[np.hypot(*(true[:, :2] - (220, 110)).T) > 130], 1)[0] == 0


FORMS = {
    "divided by 255": lambda picture: picture / 255,
    "stored in 16 bits": lambda picture: picture * np.uint16(257),
    "of 64 bits": lambda picture: picture.astype(np.int64),
    "mixed to grey": lambda picture: picture @ [0.2125, 0.7154, 0.0721] / 255,
    "resampled": lambda picture: cv2.resize(picture / 255, None, fx=0.8, fy=0.8),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_blocks_of_a_jpeg_are_no_lines_in_any_type(rng, form):
    y, x = np.mgrid[:400, :600]
    sky = np.dstack([90 + y * 0.1 + x * 0.02, 140 + y * 0.08, 220 - y * 0.03])
    sky[20:90, 20:90] = 20
    saved = cv2.imencode(".jpg", np.uint8(rng.normal(sky, 1.5)), [cv2.IMWRITE_JPEG_QUALITY, rng.integers(60, 90)])[1]
    found = mv.detect_lines(FORMS[form](cv2.imdecode(saved, cv2.IMREAD_COLOR)))
    assert (found.lengths > 50).sum() >= 4 and len(found) <= 6


def test_a_saturated_quarter_hides_no_faint_shape(rng):
    true, levels = one_per_cell(rng, 3, 3, 110, (12, 30)), np.full((330, 600), 300.0)
    levels[:, :330] += 40 * cover(true, 330, 330, 1.3)
    levels[100:250, 350:420] += 40
    levels[:, 450:] = 2**17
    found = mv.detect(np.uint16(np.minimum(rng.normal(levels, 4), 65535)))
    assert tally(found.circles, true, 1) == (0, 0) and len(found.lines) == 4 + 1


@pytest.mark.parametrize("noise", [0, 0.1])
def test_the_smooth_light_of_a_clean_picture_makes_no_lines(rng, noise):
    y, x = np.mgrid[:300, :400]
    light = 200 - np.hypot(x - rng.uniform(50, 300), y - rng.uniform(50, 300)) * rng.uniform(0.05, 0.3)
    light[25:95, 25:95] += 80
    assert len(mv.detect_lines(rng.normal(light, noise))) == 4
