"""`grid` and `skew`."""

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import mmlvision as mv
from benchmarks.scenes import Canvas
from tests.detection.drawing import photograph
from tests.results import scenes


def dots(places, radii):
    return scenes.circles(*np.column_stack([places, np.broadcast_to(radii, len(places))]))


@pytest.mark.parametrize(("tilt", "lens"), [(0, 0), (0.6, -0.25), (1.0, 0)])
@pytest.mark.parametrize("seed", range(5))
def test_a_board_with_gaps_is_numbered_through_perspective_and_a_lens(tilt, lens, seed):
    rng = np.random.default_rng(seed)
    cells = rng.permutation(np.indices((8, 11)).reshape(2, -1).T)[6:]
    board = np.r_[cells[:, ::-1] - [5, 3.5], [[-7.5, -5.4], [0.5, 0], [6.5, 1]]]  # and three strays
    turn = rng.uniform(0, 2 * np.pi)
    view = Rotation.from_rotvec([tilt * np.cos(turn), tilt * np.sin(turn), 0]).apply(np.c_[board, 0 * board[:, 0]])
    depths = view[:, 2] + 18
    places = view[:, :2] / depths[:, None]
    places *= 800 + 800 * lens * (places**2).sum(1, keepdims=True)
    grid = dots(places + rng.normal(0, 0.1, places.shape), 130 / depths).grid()
    np.testing.assert_array_equal(grid, [*cells, *[[-1, -1]] * 3])


def test_strays_of_the_dots_size_seldom_shift_the_numbers():
    cells, right = np.indices((6, 8)).reshape(2, -1).T, 0
    for rng in map(np.random.default_rng, range(40)):
        board, strays = 50 * cells[:, ::-1] + rng.normal(0, 0.1, cells.shape), rng.uniform(-130, 470, (32, 2))
        strays = strays[np.linalg.norm(strays[:, None] - board, axis=2).min(1) > 20]
        right += np.array_equal(dots(np.r_[board, strays], 8).grid()[:48], cells)
    assert right >= 37  # a stray may lie just where the board would go on


@pytest.mark.parametrize("seed", range(20))
def test_a_board_that_lacks_a_third_is_not_numbered_by_every_second_column(seed):
    rng = np.random.default_rng(seed)
    cells = rng.permutation(np.indices((6, 8)).reshape(2, -1).T)[:32]
    grid = dots(50 * cells[:, ::-1] + rng.normal(0, 0.1, cells.shape), 8).grid()
    numbered = grid[:, 0] >= 0
    assert numbered.mean() > 0.9
    assert len(np.unique((cells - grid)[numbered], axis=0)) == 1


@pytest.mark.parametrize("turn", np.linspace(-0.3, 0.3, 5))
def test_a_wide_lens_costs_a_board_no_corner(turn):
    cells = np.indices((7, 9)).reshape(2, -1).T
    places = (cells[:, ::-1] - [4, 3]) @ [1, 1j] * np.exp(1j * turn)
    places /= 1 + 0.03 * places.real
    places *= 55 * (1 - 0.006 * abs(places) ** 2)
    np.testing.assert_array_equal(dots(np.c_[places.real, places.imag], 8).grid(), cells)


def test_of_two_rings_round_each_well_one_gets_its_place():
    cells = np.indices((4, 6)).reshape(2, -1).T
    grid = dots(np.tile(cells[:, ::-1] * 50.0, (2, 1)), np.repeat([22, 12], 24)).grid()
    assert sorted(grid[grid[:, 0] >= 0].tolist()) == cells.tolist()


@pytest.mark.parametrize("count", [0, 3, 12, 300])
def test_scattered_shapes_and_a_single_row_have_no_grid(count):
    for places in np.random.default_rng(0).uniform(0, 1000, (count, 2)), np.outer(np.arange(count), [20.0, 1]):
        np.testing.assert_array_equal(dots(places, 3).grid(), np.full((count, 2), -1))


@pytest.mark.parametrize("degrees", [-44, -11, -0.2, 0.2, 30])
def test_the_skew_of_a_table_with_a_diagonal(degrees):
    canvas, turn = Canvas(235, 400, 400), np.exp(1j * np.radians(degrees))
    rules = [[-130 + 1j * y, 130 + 1j * y] for y in range(-120, 121, 40)] + [[x - 120j, x + 120j] for x in (-130, 130)]
    for ends in np.array([*rules, [-130 - 120j, 130 + 60j]]) * turn + (200 + 200j):
        canvas.stroke(ends.view(float), 1.5, 20)
    lines = mv.detect_lines(photograph(canvas))
    angle, error = np.degrees(lines.skew())
    assert abs(angle - degrees) < 2 * error < 0.06
    assert lines.scaled(0.1).skew() == pytest.approx(lines.skew())


@pytest.mark.parametrize("font", [cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_COMPLEX | cv2.FONT_ITALIC])
def test_the_skew_of_text_is_that_of_its_rows(font):
    rng, image = np.random.default_rng(0), np.full((1000, 900), 255, np.uint8)
    for y in range(100, 900, 45):
        cv2.putText(image, "".join(rng.choice([*"etaoin shrdlu TW"], 42)), (80, y), font, 1, 0, 2, cv2.LINE_AA)
    image = cv2.warpAffine(image, cv2.getRotationMatrix2D((450, 500), 3.3, 0.9), (900, 1000), borderValue=255)
    assert np.degrees(mv.detect_lines(image).skew().angle) == pytest.approx(-3.3, abs=0.1)


def test_the_skew_of_one_line_or_none():
    assert scenes.lines().skew() == (0, np.inf)
    angle, error = scenes.lines((0, 0, 10, 300)).skew()
    assert angle == pytest.approx(-np.arctan(1 / 30), abs=2e-4) and 0 < error < 1e-3
