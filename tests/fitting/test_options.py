"""What users may pass, and what they are told when it is wrong."""

import pickle

import numpy as np
import pandas as pd
import pytest

import mmlvision as mv
from benchmarks import clouds
from tests.fitting.outlines import arc, segment

FITS = [mv.fit_lines, mv.fit_circles, mv.fit_ellipses, mv.fit_hyperplanes, mv.fit_spheres]


@pytest.fixture(scope="module")
def rings():
    """Circles of radius 30, 20 and 10 with 300, 200 and 100 points, and 100 of clutter."""
    rng = np.random.default_rng(0)
    circles = [arc(rng, 10 * radius, axes=radius, noise=0.2) + radius for radius in (30, 20, 10)]
    return np.concatenate([*circles, rng.uniform(0, 60, (100, 2))])


def test_n_keeps_the_best(rings):
    found = mv.fit_circles(rings, n=2)
    np.testing.assert_allclose(found.radii, [30, 20], atol=0.1)
    assert np.mean(found.labels[500:600] == -1) > 0.9


def test_n_gives_shapes_that_save_no_bits():
    np.testing.assert_allclose(np.asarray(mv.fit_circles([[1, 0], [0, 1], [-1, 0]], n=1)), [[0, 0, 1]], atol=1e-9)
    np.testing.assert_allclose(np.asarray(mv.fit_lines([[0, 0], [3, 4]], n=5)), [[0, 0, 3, 4]], atol=1e-9)
    five = arc(np.random.default_rng(0), 5, axes=(5, 3), noise=0)
    np.testing.assert_allclose(mv.fit_ellipses(five, n=1).axes, [[5, 3]], atol=1e-6)
    thick = segment(np.random.default_rng(0), [0, 0], [1, 0], 200, 0.12)
    assert len(mv.fit_lines(thick)) == 0
    assert mv.fit_lines(thick, n=1).counts.tolist() == [200]


def test_one_line_that_is_asked_for_spans_its_gap():
    along = np.r_[np.linspace(0, 1, 16), 3, 3.1]
    assert mv.fit_lines(np.c_[along, np.random.default_rng(0).normal(0, 0.005, 18)], n=1).counts.tolist() == [18]


def test_sizes_choose_among_shapes(rings):
    np.testing.assert_allclose(mv.fit_circles(rings, radius=(5, 25), n=1).radii, [20], atol=0.1)
    np.testing.assert_allclose(mv.fit_circles(rings, radius=np.array([5, 25]), n=1).radii, [20], atol=0.1)
    assert len(mv.fit_ellipses(rings, radius=(40, np.inf))) == 0
    rng = np.random.default_rng(0)
    found = mv.fit_lines(np.r_[segment(rng, [0, 0], [1, 0]), segment(rng, [0, 1], [0.3, 0.8])], min_length=0.5)
    assert found.labels.tolist() == [0] * 100 + [-1] * 100


def test_a_known_noise_decides_whether_two_close_lines_are_one():
    rng = np.random.default_rng(0)
    points = np.r_[segment(rng, [0, 0], [1, 0], noise=0.001), segment(rng, [0, 0.015], [1, 0.015], noise=0.001)]
    assert [len(mv.fit_lines(points, noise=noise)) for noise in (None, 0.001, 0.01)] == [2, 2, 1]


@pytest.mark.parametrize("fit", [mv.fit_circles, mv.fit_ellipses])
def test_normals_keep_out_points_that_face_another_way(fit):
    points = arc(np.random.default_rng(0), 300, axes=(50, 50 if fit is mv.fit_circles else 35), noise=0.3)
    normals = -points / (2500, 2500 if fit is mv.fit_circles else 1225)
    normals[:50], normals[50:60], normals[60:70] = normals[:50, ::-1] * [1, -1], np.nan, 0
    labels = fit(points, normals=normals).labels
    assert (labels[:50] == -1).all()
    assert (labels[50:] == 0).mean() > 0.99


def test_points_without_weight_make_no_shape(rings):
    np.testing.assert_allclose(mv.fit_circles(rings, weights=np.arange(700) >= 300).radii, [20, 10], atol=0.1)


def test_ao_shares_the_points_where_shapes_cross():
    rng = np.random.default_rng(0)
    points = np.r_[segment(rng, [-1, -0.2], [1, 0.2], 500, 0.01), segment(rng, [-1, 0.2], [1, -0.2], 500, 0.01)]
    found = mv.fit_lines(points, method="ao")
    shares, reach = found.memberships.toarray(), np.hypot(*points.T)
    assert (shares.sum(1) <= 1 + 1e-12).all()
    assert np.median(shares[reach < 0.02].min(1)) > 0.3
    assert np.median(shares[reach > 0.3].max(1)) > 0.99
    np.testing.assert_array_equal(shares.argmax(1)[found.labels >= 0], found.labels[found.labels >= 0])
    assert mv.fit_lines(points).memberships is None
    assert mv.fit_circles(points, method="ao").memberships.shape == (1000, 0)


def test_results_label_new_points_as_they_did_the_old(rings):
    found = pickle.loads(pickle.dumps(mv.fit_circles(rings, n=2)))
    np.testing.assert_array_equal(found.predict(rings), found.labels)
    assert found.predict([[60, 30], [20, 40], [30, 30]]).tolist() == [0, 1, -1]


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        np.ndarray.tolist,
        np.asfortranarray,
        lambda points: points[:, None],
        lambda points: np.broadcast_to(np.repeat(points, 2, axis=1)[:, ::2], points.shape),
        lambda points: points.astype(">f8"),
    ],
)
def test_any_form_of_table_gives_the_same_result(rings, form):
    given = form(rings.copy())
    np.testing.assert_array_equal(mv.fit_circles(given).labels, mv.fit_circles(rings).labels)
    np.testing.assert_array_equal(np.reshape(given, rings.shape), rings)


def test_masked_points_are_missing(rings):
    masked = np.ma.masked_array(rings, np.repeat(np.arange(700) < 300, 2))
    np.testing.assert_allclose(mv.fit_circles(masked).radii, [20, 10], atol=0.1)


def test_a_result_does_not_follow_later_changes_to_the_points(rings):
    points = rings.copy()
    found = mv.fit_circles(points)
    points[:] = 0
    np.testing.assert_allclose(found.rms, 0.2, rtol=0.2)


@pytest.mark.parametrize("random_state", [7, np.random.default_rng(1), np.random.RandomState(1)])
def test_other_seeds_find_the_same_shapes(rings, random_state):
    np.testing.assert_allclose(mv.fit_circles(rings, random_state=random_state).radii, [30, 20, 10], atol=0.1)


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (np.zeros((2, 2)), {"n": 1}, "at least 3 rows"),
        (np.zeros((0, 2)), {"n": 1}, "at least 3 rows"),
        (np.full((9, 2), np.nan), {"n": 1}, "no NaN"),
        (np.zeros(9), {}, r"from 2 up; got \(9,\)"),
        (np.zeros((9, 4)), {}, r"shape \(n, 2\)"),
        (np.zeros((4, 4, 2)), {}, "reshape"),
        ([[0, 0], [1, -np.inf], [np.nan, 2]], {}, "finite.*row 1"),
        ([[0, 0], [1], [2, 2]], {}, "rectangular"),
        (np.zeros((9, 2), complex), {}, "real numbers"),
        (pd.DataFrame({"x": [1, 2, 3], "name": list("abc")}), {}, "real numbers"),
        (np.broadcast_to(0.0, (10**9, 2)), {}, "up to 200,000,000 rows"),
        (np.eye(3, 2) * 1e-200, {}, "spread"),
        (np.zeros((9, 2)), {"n": 1}, "coincide"),
        (np.eye(3, 2), {"n": 0}, "n must"),
        (np.eye(3, 2), {"n": 1.5}, "n must"),
        (np.eye(3, 2), {"noise": np.nan}, "noise must"),
        (np.eye(3, 2), {"radius": 5}, "radius must"),
        (np.eye(3, 2), {"radius": (5, 2)}, "radius must"),
        (np.eye(3, 2), {"weights": [1, 1]}, "one value per point"),
        (np.eye(3, 2), {"weights": [1, -1, 1]}, "not negative"),
        (np.eye(3, 2), {"normals": np.eye(3)}, "normals must"),
        (np.eye(3, 2), {"clutter": 0.1}, "clutter must"),
        (np.eye(3, 2), {"method": "ransac"}, "method must"),
        (np.eye(3, 2), {"threads": 0}, "threads must"),
        (np.eye(3, 2), {"random_state": "a"}, "random_state must"),
    ],
)
def test_bad_input_is_named(points, options, message):
    with pytest.raises(ValueError, match=message):
        mv.fit_circles(points, **options)


def awkward_points(rng, count, d):
    points = rng.normal(size=(count, d))
    forms = [
        points,
        np.outer(points[:, 0], rng.normal(size=d)),
        clouds.directions(rng, count, d),
        points * (np.arange(d) > 0),
        points[rng.integers(0, 4, count)],
        (3 * points).round(),
        points**9,
    ]
    points = forms[rng.integers(len(forms))] + rng.normal(size=(count, d)) * rng.choice([0, 1e-9, 1e-2])
    points[0] *= rng.choice([1, 1, 1e12, 1e40, np.nan])
    return (points + rng.choice([0, 1e7])) * rng.choice([1, 1e-30, 1e30])


@pytest.mark.parametrize("fit", FITS)
def test_no_geometry_gives_a_broken_result(fit):
    for seed in range(84):
        rng = np.random.default_rng(seed)
        d = 2 if fit in (mv.fit_circles, mv.fit_ellipses) else rng.choice([2, 3, 4, 13])
        points = awkward_points(rng, d + rng.choice([4, 5, 11, 63, 300]), d)
        options = [{}, {"n": 3}, {"method": "ao"}, {"noise": 0.01}, {"normals": rng.normal(size=points.shape)}]
        options += [{"clutter": False}, {"n": 1, "clutter": False}]
        try:
            found = fit(points, **options[seed % len(options)])
        except ValueError as error:
            assert "the points fix no" in str(error)
            continue
        assert np.isfinite(found.parameters).all()
        assert np.isfinite(found.bits).all()
        assert set(found.labels) - {-1} == set(range(len(found)))


def test_n_counts_shapes_and_not_their_pieces():
    rng = np.random.default_rng(0)
    dashes = [segment(rng, [start, 0], [start + 1, 0], noise=0.002) for start in (0, 1.4)]
    found = mv.fit_lines(np.r_[*dashes, segment(rng, [0, 1], [1, 2], 6, 0.002)], n=2)
    assert len(found) == 2
    assert found.counts.sum() > 200


@pytest.mark.parametrize("seed", range(5))
def test_a_segment_that_is_too_short_takes_no_place_in_the_count(seed):
    rng = np.random.default_rng(seed)
    short, long = np.c_[rng.uniform(0, 1, 400), np.zeros(400)], np.c_[rng.uniform(0, 6, 80), np.full(80, 2.0)]
    found = mv.fit_lines(rng.normal(np.r_[short, long], 0.01), n=1, min_length=3)
    assert found.centers[:, 1] == pytest.approx([2], abs=0.01)


def test_without_clutter_each_point_has_one_whole_membership():
    rng = np.random.default_rng(0)
    points = rng.normal(np.c_[rng.uniform(0, 5, 200), np.arange(200) % 2], 0.01)
    found = mv.fit_lines(points, method="ao", clutter=False)
    np.testing.assert_array_equal(found.memberships.toarray(), np.eye(2)[found.labels])


def test_a_nan_in_a_constant_column_makes_a_row_missing():
    rng = np.random.default_rng(0)
    along = rng.uniform(0, 1, 200)
    points = np.c_[along, rng.normal(along, 0.003), np.zeros(200)]
    points[5, 2] = np.nan
    found = mv.fit_lines(points)
    assert len(found) == 1
    assert found.labels[5] == -1
