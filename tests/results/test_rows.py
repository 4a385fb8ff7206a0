"""Results behave as aligned arrays, and leave through every export."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import mmlvision as mv
from mmlvision.results.support import Support
from mmlvision.sets.pairs import Pairs
from tests.results import scenes

every_kind = pytest.mark.parametrize(("kind", "dimensions"), scenes.KINDS)


def sample(kind, dimensions, sizes=(40, 50, 60)):
    return scenes.scattered(kind, dimensions, sizes, np.random.default_rng(0))


@every_kind
@pytest.mark.parametrize("index", [slice(1, None), [2, 0], [1, 1], np.array([True, False, True]), []], ids=str)
def test_every_quantity_follows_a_slice_and_a_pickle(kind, dimensions, index):
    shapes = sample(kind, dimensions)
    rows, part = np.arange(3)[index], pickle.loads(pickle.dumps(shapes[index]))
    assert type(part) is kind
    for name, values in scenes.everything(shapes).items():
        if name != "labels":
            for row, value in zip(rows, getattr(part, name), strict=True):
                np.testing.assert_allclose(value, values[row], atol=1e-8, err_msg=name)
    assert part.labels.tolist() == [list(rows).index(label) if label in rows else -1 for label in shapes.labels]


@every_kind
@pytest.mark.parametrize("noise", [0, 1e-9, 0.01, 30])
def test_no_quantity_is_nan_however_few_the_points(kind, dimensions, noise):
    rng = np.random.default_rng(1)
    shapes = scenes.scattered(kind, dimensions, [0, 1, 2, 3, 0, 4, 5, 7, 30, 0], rng, noise)
    repeated = scenes.result(
        kind, shapes.parameters[:2], [np.ones((9, dimensions)), np.tile(shapes.centers[1], (9, 1))]
    )
    for each in (shapes, shapes.scaled(1e-9), shapes.scaled(1e12), repeated, shapes[:0], shapes[:1]):
        for name, values in scenes.everything(each).items():
            assert not any(np.isnan(value).any() for value in values), name
        assert ((each.coverage >= 0) & (each.coverage <= 1)).all()
        assert len(json.loads(each.to_json(), parse_constant=pytest.fail)) == len(each)
        assert repr(each).startswith(str(len(each)))
    assert np.isinf(shapes.errors[:3]).all()
    assert np.isinf(repeated.errors).any(1).all()


@every_kind
def test_scaling_equals_measuring_in_the_other_unit(kind, dimensions):
    shapes = sample(kind, dimensions)
    before, scaled = np.asarray(shapes), shapes.scaled(2).scaled(2)
    expected = scenes.result(kind, scaled.parameters, [4 * own for own in shapes.points])
    for name, values in scenes.everything(expected).items():
        for value, wanted in zip(getattr(scaled, name), values, strict=True):
            np.testing.assert_allclose(value, wanted, atol=1e-8, err_msg=name)
    assert scaled.rms == pytest.approx(4 * shapes.rms)
    assert np.array_equal(shapes, before)


def test_scaling_changes_widths_and_floors_but_not_contrasts():
    scaled = scenes.circles((10, 20, 5)).scaled(0.1)[0]
    assert (*scaled, scaled.width, scaled.radius_error, scaled.contrast) == pytest.approx((1, 2, 0.5, 0.2, 0.002, -9))


def test_one_row_has_its_quantities_in_the_singular():
    circles = scenes.circles((10, 20, 5), (50, 60, 30))
    circle = pickle.loads(pickle.dumps(circles[-1]))
    assert (circle.radius, circle.center.tolist(), circle.count, circle.coverage, circle.bits) == (
        30,
        [50, 60],
        60,
        1,
        1,
    )
    assert np.array_equal(circle.points, circles.points[1])
    assert {"blur", "contrast", "width"} <= set(dir(circle))
    assert repr(circle) == "Circle(x=50, y=60, radius=30, bits=1.0)"
    assert [radius for _, _, radius in circles] == circles.radii.tolist() == [5, 30]
    with pytest.raises(AttributeError, match=r"it has .*radius_error"):
        _ = circle.radii


def test_slices_and_pickles_leave_unused_points_behind():
    points = np.random.default_rng(0).normal(size=(100_000, 2))
    support = Support(points, Pairs(np.array([0, 10, 20]), np.arange(20, dtype=np.int32)), np.arange(20.0).clip(0, 1))
    circles = mv.Circles(np.ones((2, 3)), np.ones(2), support)
    assert circles.counts.tolist() == [9, 10]
    assert len(pickle.dumps(circles)) < 3000
    assert not np.shares_memory(circles[:1]._support.points, points)


def side_of_axis(points):
    return np.where(abs(points[:, 0]) > 5, -1, points[:, 0] > 0)


def test_memberships_and_the_labeller_follow_slices_and_scaling():
    shares = np.array([[0.9, 0.1], [0.2, 0.8], [0, 0]])
    groups = [np.array([[-1.0, 0]]), np.array([[1.0, 0]])]
    lines = scenes.result(mv.Lines, np.eye(2, 4), groups, memberships=sparse.csr_array(shares), labeller=side_of_axis)
    part = pickle.loads(pickle.dumps(lines[::-1].scaled(10)[:1]))
    assert np.array_equal(part.memberships.toarray(), shares[:, 1:])
    assert part.counts.tolist() == [1]
    assert part.predict([[-10, 0], [10, 0], [60, 0], [np.nan, 0]]).tolist() == [-1, 0, -1, -1]


@pytest.mark.parametrize("labelled", [True, False])
def test_a_trace_of_a_far_point_sets_no_extent(labelled):
    points = np.vstack([scenes.on_ellipse((0, 0, 9, 9, 0), np.linspace(0, np.pi, 50)), [0, -20]])
    weights = np.append(np.ones(50), 1e-12)
    extras = {"labels": np.repeat([0, -1], [50, 1]), "memberships": sparse.csr_array(weights[:, None])}
    support = Support(points, Pairs.every(51, 1), weights, labelled)
    circles = mv.Circles(np.array([[0, 0, 9]]), np.ones(1), support, **(extras if labelled else {}))
    for circle in (circles[0], pickle.loads(pickle.dumps(circles[:].scaled(1)[0]))):
        assert (circle.count, len(circle.points), circle.roundness) == pytest.approx((50, 50, 0), abs=1e-9)
        np.testing.assert_allclose(circle.arcs, [[0, np.pi]], atol=1e-9)


def test_a_shared_point_is_labelled_with_its_heavier_shape():
    pairs = Pairs(np.array([0, 2, 4]), np.array([0, 1, 0, 1], np.int32))
    lines = mv.Lines(np.eye(2, 4), np.ones(2), Support(np.eye(3, 2), pairs, np.array([0.3, 0.6, 0.7, 0.4]), True))
    assert lines.labels.tolist() == [1, 0, -1]


@every_kind
def test_pandas_takes_the_columns(kind, dimensions):
    shapes = sample(kind, dimensions)
    frame, width = pd.DataFrame(shapes.to_dict()), shapes.parameters.shape[1]
    assert np.array_equal(frame.iloc[:, :width], shapes)
    assert np.array_equal(frame.iloc[:, width : 2 * width], shapes.errors)
    assert all(dtype.kind in "fi" for dtype in frame.dtypes)
    assert json.loads(shapes.to_json()) == frame.to_dict("records")
    assert list(shapes[:0].to_dict()) == list(frame)


def test_a_detection_is_one_table():
    found = mv.Detection(scenes.lines((0, 0, 30, 40)), scenes.circles((1, 2, 3), (4, 5, 6)), scenes.ellipses())
    frame = pd.DataFrame(pickle.loads(pickle.dumps(found)).scaled(2).to_dict())
    assert frame.kind.tolist() == [shape.kind for shape in found] == ["line", "circle", "circle"]
    np.testing.assert_array_equal(frame[["length", "radius"]], [[100, np.nan], [np.nan, 6], [np.nan, 12]])
    assert [len(rows) for rows in json.loads(found.to_json()).values()] == [1, 2, 0]
    assert found._repr_html_().count("<tr>") == 5


def test_a_result_prints_as_a_short_table_with_all_its_digits():
    text = repr(scenes.circles(*[(5000000.125, row, 3) for row in range(500)])).splitlines()
    assert (text[0], len(text)) == ("500 circles", 13)
    assert text[2].split()[:4] == ["0", "5000000.125", "0.000", "3.000"]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda circles: circles[1], IndexError, "out of range for 1 circle"),
        (lambda circles: circles[:, 0], IndexError, "np.asarray"),
        (lambda circles: circles["radius"], IndexError, "to_dict"),
        (lambda circles: circles.scaled(0), ValueError, "factor must"),
        (lambda circles: circles.scaled(np.nan), ValueError, "factor must"),
        (lambda circles: circles.scaled((1, 2)), ValueError, "factor must"),
        (lambda circles: circles.predict(np.ones((4, 3))), ValueError, r"points must .*\(n, 2\)"),
        (lambda circles: circles.predict([["a", "b"]]), ValueError, "points must"),
        (lambda circles: circles.distances([[1j, 0]]), ValueError, "points must"),
        (lambda circles: circles.distances([[np.inf, 0]]), ValueError, "points must be finite"),
        (lambda circles: circles[[0] * 1000].distances(np.zeros((600_000, 2))), ValueError, "use predict"),
        (lambda circles: circles.label_mask(np.zeros((9, 9))), ValueError, "shape must"),
        (lambda circles: circles.label_mask((10**6, 10**6)), ValueError, "at most"),
        (lambda circles: circles.to_opencv(-1), ValueError, "shift must"),
        (lambda _: scenes.lines((0, 0, 1, 1)).intersections(-1), ValueError, "reach must"),
        (lambda _: sample(mv.Lines, 3).angles, AttributeError, "in the plane"),
        (lambda _: sample(mv.Circles, 2).label_mask(), ValueError, "shape must"),
    ],
)
def test_wrong_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call(scenes.circles((1, 2, 3)))


def test_importing_results_loads_no_heavy_library():
    heavy = {"scipy.spatial", "scipy.sparse", "matplotlib", "pandas", "cv2"}
    code = f"import sys, mmlvision as mv; mv.Detection, mv.Hyperplanes, mv.plot; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
