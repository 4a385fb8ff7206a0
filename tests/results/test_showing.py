"""Overlays, OpenCV's tuples and plots."""

import cv2
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import mmlvision as mv
from tests.results import scenes

BLACK, WHITE = np.zeros((100, 120), np.uint8), (255, 255, 255)
SHAPES = {
    "line": lambda: scenes.lines((10.3, 20, 100, 80.6)),
    "circle": lambda: scenes.circles((60.4, 50.7, 30.2)),
    "ellipse": lambda: scenes.ellipses((60.4, 50, 45, 20, 0.5)),
}


def assert_traces(canvas, shapes, tolerance):
    rows, columns = np.nonzero(canvas > 127)
    assert shapes.distances(np.column_stack([columns, rows])).max() < tolerance
    x, y = shapes.points[0].round().astype(int).T
    assert cv2.dilate(canvas, None)[y, x].min() > 127


@pytest.mark.parametrize("kind", SHAPES)
def test_draw_traces_each_kind_in_any_unit(kind):
    shapes = SHAPES[kind]()
    canvas = mv.draw(BLACK, shapes, color=WHITE)
    assert_traces(canvas[..., 0].copy(), shapes, 1)
    assert np.array_equal(mv.draw(BLACK, [shapes.scaled(0.25)[0]], color=WHITE), canvas)


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("shift", [0, 4])
def test_opencv_takes_the_tuples(kind, shift):
    shapes, canvas = SHAPES[kind](), BLACK.copy()
    getattr(cv2, kind)(canvas, *shapes.scaled(3).to_opencv(shift)[0], 255, shift=shift)
    assert_traces(canvas, shapes, 1.6)


@pytest.mark.parametrize("size", [1e4, 1e8, 1e12])
def test_huge_shapes_are_drawn_where_they_cross_the_picture(size):
    for shapes in (scenes.circles((60, 50 + size, size)), scenes.lines((-size, 50, size, 50))):
        assert (mv.draw(BLACK, shapes, color=WHITE)[..., 0].argmax(0) == 50).all()
    assert not mv.draw(BLACK, [scenes.circles((0, 0, size), (size, 0, 9)), scenes.lines((size, 0, 0, size))]).any()


RAMP = np.tile(np.arange(256, dtype=np.uint8), (4, 1))


@pytest.mark.parametrize(
    "image",
    [
        RAMP,
        RAMP[..., None],
        RAMP / 255,
        (RAMP / 255).astype(np.float16),
        RAMP.astype(np.float32),
        RAMP.astype(np.uint16) * 16,
        RAMP.astype(">i4") - 1000,
        (RAMP - 128.0) * 1e306,
        RAMP * 1e-6,
        np.where(RAMP == 0, np.nan, RAMP),
        np.asfortranarray(np.dstack([RAMP] * 3)),
        np.dstack([RAMP] * 3 + [np.full_like(RAMP, 255)]),
        np.dstack([0 * RAMP, 255 - RAMP]),
    ],
    ids=lambda image: f"{image.dtype}{image.shape}",
)
def test_any_picture_becomes_a_new_rgb_array(image):
    canvas = mv.draw(image, scenes.circles())
    assert canvas.dtype == np.uint8
    assert np.array_equal(canvas, np.dstack([RAMP] * 3))
    assert not np.shares_memory(canvas, image)


def test_a_list_of_single_shapes_draws_as_their_results_do():
    results = [make() for make in SHAPES.values()]
    singles = [shape for shapes in results for shape in shapes]
    assert np.array_equal(mv.draw(BLACK, [*singles, results[0]]), mv.draw(BLACK, [*results, results[0]]))


def test_flags_blank_pictures_and_paths(tmp_path):
    assert mv.draw(np.eye(2, dtype=bool), [])[0, :, 0].tolist() == [255, 0]
    assert not mv.draw(np.full((1, 1), np.nan), []).any()
    Image.fromarray(RAMP).save(tmp_path / "ramp.png")
    assert np.array_equal(mv.draw(tmp_path / "ramp.png", [])[..., 1], RAMP)


def new_axes(dimensions):
    return Figure().add_subplot(projection="3d" if dimensions == 3 else None)


@pytest.mark.parametrize(("kind", "dimensions"), [each for each in scenes.KINDS if each[1] <= 3])
def test_plot_colours_points_by_shape(kind, dimensions):
    shapes = scenes.scattered(kind, dimensions, [30, 50], np.random.default_rng(0))
    ax = mv.plot(np.vstack([*shapes.points, [-77] * dimensions]), shapes, ax=new_axes(dimensions))
    ax.figure.draw_without_rendering()
    dots, *_, outlines = ax.collections
    assert sorted(np.unique(dots.get_facecolor(), axis=0, return_counts=True)[1]) == [1, 30, 50]
    assert len(np.unique(outlines.get_color(), axis=0)) == 2
    assert np.diag(shapes.distances(shapes._outlines()[[0, -1], 1])) == pytest.approx([0, 0], abs=1e-6)
    assert len(mv.plot(np.empty((0, dimensions)), shapes[:0], ax=new_axes(dimensions)).collections) == 1


def test_plot_does_not_give_the_fitted_labels_to_other_points():
    shapes = scenes.scattered(mv.Lines, 2, [30, 50], np.random.default_rng(0))
    ax = mv.plot(np.full((81, 2), 500), shapes, ax=new_axes(2))
    assert len(np.unique(ax.collections[0].get_facecolor(), axis=0)) == 1


def test_plot_thins_large_clouds_and_shows_pictures_with_y_down():
    points = np.random.default_rng(0).uniform(0, 100, (200_000, 2))
    ax = mv.plot(points, mv.Detection(*(make() for make in SHAPES.values())), ax=new_axes(2))
    assert len(ax.collections[0].get_offsets()) == 50_000
    assert len(np.unique(ax.collections[0].get_facecolor(), axis=0)) == 4
    assert ax.yaxis_inverted()


def test_wrong_input_is_named():
    circles, rng = scenes.circles(), np.random.default_rng(0)
    for call, message in [
        (lambda: mv.draw(np.zeros((2, 2, 2, 2)), circles), "image must"),
        (lambda: mv.draw(BLACK, np.ones((1, 3))), "found must"),
        (lambda: mv.draw(BLACK, scenes.scattered(mv.Spheres, 3, [9], rng)), "in the plane"),
        (lambda: mv.draw(BLACK, circles, color="red"), "color must"),
        (lambda: mv.draw(BLACK, circles, thickness=0), "thickness must"),
        (lambda: mv.plot(np.ones((9, 3)), circles), "points must"),
        (lambda: mv.plot(np.ones((9, 2)), circles, ax=new_axes(3)), "ax must"),
        (lambda: mv.plot(np.ones((9, 5)), scenes.scattered(mv.Spheres, 5, [9], rng)), "2 or in 3"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()
