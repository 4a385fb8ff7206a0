"""The formulas of the solids, against closed forms and finite differences."""

import numpy as np
import pytest

from mmlvision.results.kinds import kind_named
from mmlvision.sets.geometry import SCRATCH, family_named
from mmlvision.sets.pairs import Pairs
from mmlvision.sets.vectors import diagonalised
from tests.sets.solids import SIZES, on_solid, residuals, scanned

ROWS = {
    "cylinders": [0, 0, 0, 0, 0, 1, 0.5],
    "circles": [0, 0, 0, 0, 0, 1, 0.5],
    "cones": [0, 0, 1, 0, 0, -1, np.tan(0.6), -0.6],
    "tori": [0, 1, 0, 0, 0, 1, 0.3, 1, 0, 1, 0],
    "ellipsoids": [0, 0, 0, 1.3, 1, 0.7, *np.eye(3).ravel()],
}
NO_NORMALS = np.empty((0, 3))


def family_of(kind):
    return family_named(kind_named(kind, 3).family)


def started(family, points, normals, count):
    row, scratch = np.zeros(family.layout(3).width), np.full((SCRATCH, SCRATCH), np.nan)
    family.kernels.start(points, normals, np.arange(count, dtype=np.int32), row, scratch)
    return row[None]


def rms(family, points, row):
    return np.sqrt(family.distances(points, row, Pairs.every(len(points), 1)).mean())


@pytest.mark.parametrize("kind", SIZES)
def test_distances_are_orthogonal_anywhere(kind):
    points = np.random.default_rng(0).normal(size=(300, 3)) * np.geomspace(0.01, 10, 300)[:, None]
    true = (residuals(kind, points, SIZES[kind]).reshape(-1, 300) ** 2).sum(0)
    squares = family_of(kind).distances(points, np.array([ROWS[kind]], float), Pairs.every(300, 1))
    np.testing.assert_allclose(np.sqrt(squares), np.sqrt(true), atol=1e-7)


def test_points_on_the_axes_of_an_ellipsoid_find_their_feet():
    points = np.array([[0, 0, 0], [0.3, 0, 0], [2, 0, 0], [0, 0, 0.5]], float)
    offsets = family_of("ellipsoids").offsets(points, np.array([ROWS["ellipsoids"]], float), Pairs.every(4, 1))
    np.testing.assert_allclose(offsets, [-0.7, -0.7 * np.sqrt(1 - 0.3**2 / (1.3**2 - 0.7**2)), 0.7, -0.2], atol=1e-7)


@pytest.mark.parametrize("kind", ["cylinders", "cones", "tori", "ellipsoids"])
def test_derivatives_are_those_of_the_offsets_under_a_step(kind):
    family, row, pairs = family_of(kind), np.array(ROWS[kind], float), Pairs.every(100, 1)
    points, slopes = np.random.default_rng(0).normal(size=(100, 3)), []
    for step in 1e-6 * np.eye(family.layout(3).freedoms):
        ahead, back = np.empty((2, 1, len(row)))
        family.kernels.move(row, step, ahead[0])
        family.kernels.move(row, -step, back[0])
        slopes.append((family.offsets(points, ahead, pairs) - family.offsets(points, back, pairs)) / 2e-6)
    information = family.information(points, row[None], pairs, np.ones(100))[0]
    np.testing.assert_allclose(information, np.inner(slopes, slopes), atol=1e-4)


@pytest.mark.parametrize("kind", SIZES)
def test_true_normals_are_aligned_and_tangents_are_not(kind):
    points, normals = on_solid(kind, np.random.default_rng(0), 50)
    tangents = np.cross(normals, [0, 0, 1])
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    for vectors, expected in (normals, 0), (tangents, 1):
        missed = family_of(kind).misalignments(points, vectors, np.array([ROWS[kind]], float), Pairs.every(50, 1))
        np.testing.assert_allclose(missed, expected, atol=1e-9)


@pytest.mark.parametrize("kind", ["cylinders", "cones", "tori"])
def test_a_few_points_with_normals_of_any_sign_start_the_shape(kind):
    rng, family = np.random.default_rng(0), family_of(kind)
    for _ in range(20):
        points, normals = on_solid(kind, rng, 40)
        points, back, _ = scanned(rng, points, 0)
        normals = np.ascontiguousarray(back.inv().apply(normals * rng.choice([-1, 1], (40, 1))))
        assert rms(family, points, started(family, points, normals, family.layout(3).oriented)) < 1e-4


@pytest.mark.parametrize("kind", SIZES)
def test_many_points_without_normals_start_any_part_of_the_shape(kind):
    rng, family = np.random.default_rng(0), family_of(kind)
    clouds = [scanned(rng, on_solid(kind, rng, 201, turn)[0])[0] for turn in np.linspace(1.5, 6.3, 50)]
    misses = [rms(family, points, started(family, points, NO_NORMALS, 200)) for points in clouds]
    assert np.mean(np.less(misses, 0.006)) >= 0.96


def test_a_symmetric_matrix_is_diagonalised():
    matrix = np.cov(np.random.default_rng(0).normal(size=(3, 5)))
    values, frame = diagonalised(tuple(np.diag(matrix)), tuple(matrix[[1, 0, 0], [2, 2, 1]]), tuple(np.eye(3)))
    np.testing.assert_allclose(np.transpose(frame) * values @ frame, matrix, atol=1e-14)
    assert np.linalg.det(frame) == pytest.approx(1)
