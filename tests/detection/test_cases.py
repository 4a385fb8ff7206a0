"""Pictures on which other detectors are known to fail their users."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

import mmlvision as mv
from benchmarks.scenes import Canvas
from tests.detection.drawing import assert_same, disc, discs, mixed, photograph, regular

KINDS = ("lines", "circles", "ellipses")


@pytest.mark.parametrize("method", ["hci", "ao"])
@pytest.mark.parametrize("mirror", [1, -1])
def test_the_24_coins(method, mirror):
    circles = mv.detect_circles(mv.read_image("images/coins.png")[:, ::mirror], method=method)
    assert len(circles) == len(circles.outermost()) == 24
    assert 16 < circles.radii.min() < circles.radii.max() < 33


@pytest.mark.parametrize("zoom", [0.5, 2, 3, 4])
def test_the_coins_at_another_size(zoom):
    image = mv.read_image("images/coins.png")
    zoomed = mv.detect_circles(cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC))
    assert_same(np.asarray(zoomed.outermost()) / zoom, mv.detect_circles(image), 3)


def test_large_lumpy_coins_are_not_chopped_into_chords():
    image = cv2.resize(mv.read_image("images/coins.png"), None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    found = mv.detect(image)
    assert len(found.circles.outermost()) == 24
    offsets = np.linalg.norm(found.lines.centers[:, None] - found.circles.centers, axis=2) - found.circles.radii
    assert (abs(offsets).min(1) < 2).sum() < 24


def test_a_cups_two_rims_among_its_highlights():
    rims = mv.detect_ellipses("images/coffee.png", radius=(80, 120))[:2]
    assert_same(np.asarray(rims)[:, :4], [(290, 113, 118, 95), (291, 113, 98, 81)], 1.5)


def test_no_ellipse_runs_across_the_saucer():
    found = mv.detect_ellipses("images/coffee.png")
    assert_same(found.axes[found.axes[:, 0] > 90], [(202, 170), (118, 95), (98, 81)], 2)


def test_a_sheet_of_tiny_dots():
    dots = [(6 + 12 * column, 6.3 + 12 * row, 3.5) for row in range(10) for column in range(10)]
    sheet = np.tile(discs(dots, 120, 120, noise=0), (8, 8)) + np.random.default_rng(0).normal(0, 2, (960, 960))
    circles = mv.detect_circles(sheet)
    assert len(circles) == 6400
    np.testing.assert_allclose(circles.radii, 3.5, atol=0.15)


@pytest.mark.parametrize("radii", [(45, 30, 20), (55, 49)])
def test_concentric_circles(radii):
    canvas = Canvas(200, 160, 130)
    for radius, level in zip(radii, (60, 170, 90), strict=False):
        disc(canvas, 80.4, 64.7, radius, level)
    assert_same(mv.detect_circles(photograph(canvas)), [(80.4, 64.7, radius) for radius in radii], 0.05)


def test_hidden_and_cut_coins():
    canvas, true = Canvas(200, 260, 140), [(60, 70, 40), (100, 70, 40), (240, 70, 40)]
    for circle, level in zip(true, (120, 50, 80), strict=True):
        disc(canvas, *circle, level)
    circles = mv.detect_circles(photograph(canvas))
    assert_same(circles, true, 0.1)
    np.testing.assert_allclose(circles.coverage[np.argsort(circles.centers[:, 0])], [2 / 3, 1, 2 / 3], atol=0.08)


def test_a_well_plate_beside_a_colour_card():
    canvas = Canvas(200, 560, 260)
    wells = [(25 + 30.2 * column, 24 + 30.1 * row, 11) for row in range(8) for column in range(12)]
    for well in wells:
        disc(canvas, *well, 110)
    image, rng = np.dstack([photograph(canvas)] * 3), np.random.default_rng(0)
    for x in range(400, 540, 36):
        for y in range(20, 230, 36):
            image[y : y + 26, x : x + 26] = rng.integers(0, 256, 3)
    assert_same(mv.detect_circles(cv2.GaussianBlur(image, (0, 0), 0.7)), wells, 0.1)


@pytest.mark.parametrize("circle", [(149.5, 150.2, 146), (101.3, 77.6, 3)])
def test_any_size_unasked(circle):
    assert_same(mv.detect_circles(discs([circle], 300, 300)), [circle], 0.1)


CHANGES = {
    "flipped": (np.fliplr, lambda x, y: (300 - x, y)),
    "upside down": (np.flipud, lambda x, y: (x, 221 - y)),
    "transposed": (np.transpose, lambda x, y: (y, x)),
    "inverted": (np.invert, None),
    "12 bits in 16": (lambda image: image.astype(np.uint16) * 16, None),
    "float": (lambda image: image / 255, None),
    "tiny floats": (lambda image: image * 1e-200, None),
    "offset integers": (lambda image: image.astype(np.int64) - 10**12, None),
    "big-endian": (lambda image: image.astype(">u2"), None),
    "grey as colour": (lambda image: np.dstack([image] * 3), None),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", CHANGES)
def test_the_same_shapes_however_the_picture_is_stored(name, seed):
    change, back = CHANGES[name]
    image = mixed(seed=seed)
    before, after = mv.detect(image), mv.detect(change(image))
    assert [len(getattr(before, kind)) for kind in KINDS] == [5, 1, 1]
    for kind, columns, places in (("lines", 4, (0, 2)), ("circles", 3, (0,)), ("ellipses", 4, (0,))):
        moved = np.array(getattr(after, kind))[:, :columns]
        for x in places if back else ():
            moved[:, x : x + 2] = np.transpose(back(moved[:, x], moved[:, x + 1]))
        assert_same(moved, np.asarray(getattr(before, kind))[:, :columns], 0.05)


@pytest.mark.parametrize("dtype", [bool, np.uint8])
def test_zeros_and_ones(dtype):
    y, x = np.mgrid[:90, :90]
    found = mv.detect((np.hypot(x - 44.3, y - 45.1) < 30).astype(dtype))
    assert_same(found.circles, [(44.3, 45.1, 30)], 0.1)
    assert len(found.lines) == len(found.ellipses) == 0


@pytest.mark.parametrize(
    ("ink", "paper"), [((255, 0, 0), (0, 130, 0)), ((200, 0, 0), (0, 100, 0)), ((200, 0, 0), (0, 0, 200))]
)
def test_a_change_of_hue_alone(ink, paper):
    cover = discs([(70.4, 61.2, 30)], level=100, ground=0, noise=0)[..., None] / 100
    cover /= np.maximum(cover.max(0, keepdims=True), 0.5)
    image = np.clip(cover * ink + (1 - cover) * paper + np.random.default_rng(0).normal(0, 2, (120, 160, 3)), 0, 255)
    rgb, bgr = (mv.detect_circles(image.astype(np.uint8)[..., ::order]) for order in (1, -1))
    assert_same(rgb, [(70.4, 61.2, 30)], 0.3)
    assert_same(bgr, rgb, 0.02)


def test_a_black_drawing_on_transparent_black():
    image = np.zeros((120, 160, 4), np.uint8)
    image[..., 3] = discs([(70.4, 61.2, 30)], level=220, ground=0, noise=0)
    assert_same(mv.detect_circles(image), [(70.4, 61.2, 30)], 0.1)


def test_ruled_lines_slightly_tilted():
    canvas, rise = Canvas(230, 640, 200), 600 * np.tan(np.radians(0.3))
    true = [(20, y, 620, y + rise) for y in np.arange(20, 190, 18.3)]
    for ends in true:
        canvas.stroke(np.array(ends), 1.2, 90)
    lines = mv.detect_lines(photograph(canvas, noise=3))
    assert_same(lines, true, 1.0)
    np.testing.assert_allclose(np.degrees(lines.angles), 0.3, atol=0.02)


@pytest.mark.parametrize("turn", [0, 0.1, np.pi / 4])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_a_grid_has_one_segment_per_line(turn, width):
    canvas, steps = Canvas(230, 300, 300), np.arange(-80, 81, 20)
    ends = np.array([(s - 95j, s + 95j) for s in steps] + [(1j * s - 95, 1j * s + 95) for s in steps])
    true = (ends * np.exp(1j * turn) + 150.3 + 149.8j).view(float)
    for segment in true:
        canvas.stroke(segment, width, 40)
    assert_same(mv.detect_lines(photograph(canvas, blur=0.6)), true, 1.0)


def test_the_sides_of_a_fine_grids_rules_are_seldom_lines():
    rng, right = np.random.default_rng(0), 0
    for pitch, width, turn, blur in rng.uniform([14, 1, 0, 0.5], [18, 3, 1.5, 1.1], (25, 4)):
        canvas, rules = Canvas(230, 240, 240), np.add.outer(np.arange(-4, 5), [-4.75j, 4.75j])
        for segment in (np.r_[rules, 1j * rules] * pitch * np.exp(1j * turn) + 120.3 + 119.8j).view(float):
            canvas.stroke(segment, width, 40)
        right += len(mv.detect_lines(photograph(canvas, blur=blur))) == 18
    assert right >= 23


def test_a_dial():
    canvas, centre = Canvas(225, 300, 300), 150.2 + 149.6j
    canvas.ring(np.array([150.2, 149.6, 135, 135, 0]), 2.5, 30)
    for turn in np.exp(2j * np.pi * np.arange(60) / 60):
        canvas.stroke((centre + turn * np.array([120, 134])).view(float), 1.5, 30)
    needle = (centre + np.exp(-0.8j) * np.array([-25, 112])).view(float)
    canvas.stroke(needle, 2.5, 30)
    disc(canvas, 150.2, 149.6, 7, 30)
    image = photograph(canvas, blur=0.6)
    for digit, turn in enumerate(np.exp(2j * np.pi * np.arange(10) / 10)):
        corner = centre + 100 * turn - 6 + 7j
        cv2.putText(image, str(digit), (int(corner.real), int(corner.imag)), 0, 0.6, 30, 1, cv2.LINE_AA)
    found = mv.detect(image)
    assert_same(found.circles[:1], [(150.2, 149.6, 135)], 0.15)
    assert_same(found.lines[found.lines.lengths > 20], [needle], 1.5)


def test_24_soft_megapixels_show_what_their_quarter_does():
    small = cv2.resize(mixed(noise=0, blur=0.5)[10:210, :300], (1500, 1000), interpolation=cv2.INTER_CUBIC)
    large = cv2.resize(small, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    large += np.random.default_rng(0).integers(0, 8, large.shape, np.uint8)
    whole, quarter = mv.detect(large), mv.detect(cv2.resize(large, (1500, 1000), interpolation=cv2.INTER_AREA))
    assert (len(quarter.circles), len(quarter.ellipses)) == (1, 1)
    assert_same((np.asarray(whole.circles) - [1.5, 1.5, 0]) / 4, quarter.circles, 0.1)
    assert_same((np.asarray(whole.ellipses)[:, :4] - [1.5, 1.5, 0, 0]) / 4, np.asarray(quarter.ellipses)[:, :4], 0.1)
    assert_same((np.asarray(whole.lines) - 1.5) / 4, quarter.lines, 0.5)


def test_a_tiny_disc_in_a_large_picture_of_soft_things():
    image = np.full((1500, 2000), 180, np.uint8)
    image[200:1400, 100:1700] = cv2.resize(
        discs([(80, 60, 40)], noise=0), None, fx=10, fy=10, interpolation=cv2.INTER_CUBIC
    )
    image[40:70, 1800:1830] = discs([(15, 15, 3)], 30, 30, noise=0)
    assert_same(mv.detect_circles(image), [(904.5, 804.5, 400), (1815, 55, 3)], 0.6)


def test_a_faint_disc_beside_a_strong_one():
    canvas = Canvas(150, 400, 300)
    disc(canvas, 100, 150, 50, 10)
    disc(canvas, 280, 140, 60, 162)
    assert_same(mv.detect_circles(photograph(canvas, blur=1.5, noise=6)), [(100, 150, 50), (280, 140, 60)], 0.6)


NOTHING = {
    "blank": np.full((50, 60), 7, np.uint8),
    "one pixel": np.ones((1, 1)),
    "one row": np.arange(500)[None],
    "all NaN": np.full((40, 40), np.nan),
    "noise": np.random.default_rng(0).normal(size=(300, 400)),
    "colour noise": np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8),
    "a banded slope": np.tile(np.linspace(100, 112, 400).astype(np.uint8), (300, 1)),
}


@pytest.mark.parametrize("name", NOTHING)
def test_nothing_is_an_empty_result(name):
    found = mv.detect(NOTHING[name])
    assert [np.asarray(getattr(found, kind)).shape for kind in KINDS] == [(0, 4), (0, 3), (0, 5)]


@pytest.mark.parametrize("by_mask", [True, False])
def test_ignored_pixels_have_no_border(by_mask):
    image = discs([(60, 60, 30), (190, 60, 30)], 260, 200).astype(float)
    y, x = np.mgrid[:200, :260]
    ignored = (abs(x - 190) < 45) & (abs(y - 60) < 45) | (np.hypot(x - 60, y - 150) < 35) | (x + y < 95)
    image[ignored] = 255 if by_mask else np.nan
    found = mv.detect(image, mask=~ignored) if by_mask else mv.detect(image)
    assert_same(found.circles, [(60, 60, 30)], 0.1)
    assert len(found.lines) == len(found.ellipses) == 0


def test_scattered_dead_pixels():
    image = discs([(70.4, 61.2, 30)]).astype(np.float32)
    image[np.random.default_rng(0).random(image.shape) < 0.03] = np.nan
    assert_same(mv.detect_circles(image), [(70.4, 61.2, 30)], 0.1)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_any_layout_gives_the_same_and_stays_unchanged(dtype):
    image = mixed().astype(dtype)
    expected, frozen = mv.detect(image.copy()), image.copy()
    frozen.flags.writeable = False
    for variant in (frozen, np.asfortranarray(image), np.repeat(image, 2, axis=1)[:, ::2]):
        found = mv.detect(variant)
        np.testing.assert_array_equal(variant, image)
        for kind in KINDS:
            np.testing.assert_array_equal(getattr(found, kind), getattr(expected, kind))


@pytest.mark.parametrize("sides", [3, 4, 6, 8])
def test_polygons_are_lines(sides):
    canvas, corners = Canvas(180, 120, 120), regular(60, 60, 40, sides)
    canvas.polygon(corners, 70)
    image = photograph(canvas)
    assert len(mv.detect_circles(image)) == len(mv.detect_ellipses(image)) == 0
    assert_same(mv.detect_lines(image), np.c_[corners, np.roll(corners, -1, 0)], 2.0)


def test_a_circle_is_not_chopped_into_chords():
    assert len(mv.detect_lines(discs([(200, 200, 180), (20, 20, 12)], 400, 400))) == 0


@pytest.mark.parametrize("corner", [6, 15, 25])
def test_a_rounded_rectangle_is_four_lines(corner):
    def distance(x, y):
        return np.hypot(np.maximum(abs(x - 120) - 90 + corner, 0), np.maximum(abs(y - 80) - 55 + corner, 0)) - corner

    canvas = Canvas(200, 240, 160)
    canvas.paint(distance, np.array([[25, 20], [215, 140]]), 60)
    found = mv.detect(photograph(canvas))
    assert [len(getattr(found, kind)) for kind in KINDS] == [4, 0, 0]


def test_what_opencv_draws():
    image = np.full((400, 400), 255, np.uint8)
    cv2.rectangle(image, (20, 20), (380, 380), 0, 2)
    cv2.circle(image, (200, 200), 100, 0, 2, cv2.LINE_AA)
    found = mv.detect(image)
    assert_same(found.lines, [(20, 20, 380, 20), (20, 20, 20, 380), (380, 20, 380, 380), (20, 380, 380, 380)], 1.5)
    assert_same(found.circles, [(200, 200, 100)], 0.3)


def test_a_polygon_of_many_sides_is_a_circle():
    canvas = Canvas(200, 500, 500)
    canvas.polygon(regular(250, 250, 230, 36), 60)
    found = mv.detect(photograph(canvas))
    assert_same(found.circles, [(250, 250, 229.4)], 0.2)
    assert len(found.lines) == 0


def test_pillow_pictures_show_their_palette():
    picture = Image.fromarray(discs([(70.4, 61.2, 30)])).quantize(32)
    assert_same(
        mv.detect_circles(picture.remap_palette(np.random.default_rng(0).permutation(32).tolist())),
        [(70.4, 61.2, 30)],
        0.1,
    )


def test_a_rounded_rectangle_with_jagged_corners():
    picture = Image.new("L", (400, 400), 255)
    ImageDraw.Draw(picture).rounded_rectangle((50, 100, 350, 300), 30, fill=0)
    assert [len(getattr(mv.detect(picture), kind)) for kind in KINDS] == [4, 0, 0]
