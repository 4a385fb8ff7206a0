"""The solids as users get them: against the truth, against SciPy, and as meshes."""

import json
import pickle

import numpy as np
import pytest
import trimesh
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

import mmlvision as mv
from tests.results.scenes import everything
from tests.sets.solids import QUANTITIES, SIZES, TURN, on_solid, residuals, scanned

AREAS = {  # of half of each
    "cylinders": np.pi,
    "cones": np.pi * np.sin(0.6),
    "tori": 2 * np.pi**2 * 0.3,
    "ellipsoids": 12.35 / 2,
}


def fitted(kind, points, **options):
    return getattr(mv, f"fit_{kind}")(points, **options)


def plain(kind, points):
    return fitted(kind, points, n=1, clutter=False)


def sizes_of(kind, found):
    return np.concatenate([np.ravel(getattr(found, name)) for name in QUANTITIES[kind]])


@pytest.mark.parametrize("kind", SIZES)
def test_half_a_solid_is_found_in_clutter(kind):
    rng = np.random.default_rng(0)
    found = fitted(kind, scanned(rng, on_solid(kind, rng, 1500, 1.2 * np.pi)[0], clutter=150)[0])
    np.testing.assert_allclose(sizes_of(kind, found), SIZES[kind], atol=0.005)
    assert (found.labels[:1500] == 0).mean() > 0.97 and (found.labels[1500:] == 0).mean() < 0.1
    assert found.coverage == pytest.approx([1 if kind == "tori" else 0.6], abs=0.12)


@pytest.mark.parametrize("kind", SIZES)
@pytest.mark.parametrize("count", [12, 60])
def test_the_plain_fit_of_a_few_probed_points_is_scipys(kind, count):
    rng = np.random.default_rng(count)
    points, back, shift = scanned(rng, on_solid(kind, rng, count)[0])
    local = back.apply(points - shift)
    best = least_squares(
        lambda p: residuals(kind, Rotation.from_rotvec(p[3:6]).apply(local - p[:3]), p[6:]),
        [0] * 6 + SIZES[kind],
        "3-point",
        **dict.fromkeys(["xtol", "ftol", "gtol"], 1e-13),
    )
    np.testing.assert_allclose(sizes_of(kind, plain(kind, points)), best.x[6:], atol=1e-6)


@pytest.mark.parametrize("kind", SIZES)
def test_errors_match_the_scatter_of_repeated_fits(kind):
    rng, turn = np.random.default_rng(0), Rotation.from_rotvec([0.3, -0.4, 0.2])
    clouds = turn.apply(on_solid(kind, rng, 150 * 200, 4.0)[0]).reshape(150, 200, 3) + np.array([5e5, 5e6, 0])
    tables = [plain(kind, points + rng.normal(0, 0.003, points.shape)).to_dict() for points in clouds]
    for name in (name for name in tables[0] if f"{name}_error" in tables[0]):
        values, errors = ([table[column] for table in tables] for column in (name, f"{name}_error"))
        if (kind in ("cylinders", "cones") and name in ("x", "y", "z", "length")) or name == "sweep":
            assert 0.4 < np.std(values) / np.mean(errors) < 1.25, name  # an end's error includes its bias
        else:
            assert np.std(values) == pytest.approx(np.mean(errors), rel=0.3), name


@pytest.mark.parametrize("kind", SIZES)
def test_points_that_fix_no_solid_give_none(kind):
    rng = np.random.default_rng(0)
    rod = np.outer(rng.random(200), [1, 2, 3])
    flat = rod if kind == "circles" else rng.random((200, 2)) @ [[1, 2, 3], [2, 0, 1]]
    for points in flat, rod, np.ones((200, 3)):
        assert len(fitted(kind, points)) == 0
        with pytest.raises(ValueError, match="fix no"):
            plain(kind, points)
    with pytest.raises(ValueError, match="at least"):
        plain(kind, rod[:2])
    assert len(fitted(kind, rod[:2])) == 0


@pytest.mark.parametrize("kind", SIZES)
def test_a_solid_slices_scales_exports_and_pickles(kind):
    rng = np.random.default_rng(0)
    points = scanned(rng, on_solid(kind, rng, 600)[0])[0]
    found = fitted(kind, points)
    copy = pickle.loads(pickle.dumps(found))
    np.testing.assert_array_equal(copy.predict(points), found.labels)
    np.testing.assert_equal(copy.to_dict(), found.to_dict())
    np.testing.assert_allclose(found.scaled(10).distances(10 * points), 10 * found.distances(points), atol=1e-9)
    assert json.loads(found.to_json())[0]["rms"] == pytest.approx(0.003 * 2 ** (0.5 * (kind == "circles")), rel=0.15)
    assert everything(found[:0]).keys() == everything(found).keys()
    unknown = {name for name in dir(found[0]) if getattr(found[0], name) is None}
    assert unknown <= {"contrast", "width", "blur", "id"}  # only pictures give these
    assert mv.plot(points, found).get_title() == f"1 {found.kind}"


@pytest.mark.parametrize("kind", AREAS)
@pytest.mark.parametrize("suffix", [".ply", ".OBJ"])
def test_a_mesh_lies_on_the_shape_and_ends_where_the_points_do(kind, suffix, tmp_path):
    rng = np.random.default_rng(0)
    found = plain(kind, scanned(rng, on_solid(kind, rng, 2000, np.pi)[0], 1e-4)[0] + [5e5, 5e6, 0])
    found.to_mesh().save(path := tmp_path / f"shapes{suffix}")
    mesh = trimesh.load(path, force="mesh", process=False)
    assert found.distances(mesh.vertices).max() < 1e-6
    assert mesh.area == pytest.approx(AREAS[kind], rel=0.04)
    if kind != "tori":
        assert trimesh.Trimesh(*found.to_mesh(whole=True)[:2]).area == pytest.approx(2 * AREAS[kind], rel=0.02)


@pytest.mark.parametrize(
    ("kind", "sizes", "volume"), [("tori", None, 2 * np.pi**2 * 0.09), ("spheres", [1, 1, 1], 4 / 3 * np.pi)]
)
def test_a_closed_shape_is_watertight_and_faces_outward(kind, sizes, volume):
    rng = np.random.default_rng(0)
    found = plain(kind, scanned(rng, on_solid(kind if sizes is None else "ellipsoids", rng, 1000, TURN, sizes)[0])[0])
    mesh = trimesh.Trimesh(*found.to_mesh()[:2], process=False)
    assert mesh.is_watertight and mesh.volume == pytest.approx(volume, rel=0.01)


def test_a_fit_numbers_its_shapes_through_all_kinds():
    rng = np.random.default_rng(0)
    floor = rng.uniform([-2, -2, -1.5], [2, 2, -1.5], (1000, 3))
    points = scanned(rng, np.r_[floor, on_solid("cylinders", rng, 1000)[0]], clutter=20)[0]
    planes = mv.fit_planes(points, n=1)
    found = pickle.loads(pickle.dumps(mv.Fit({"cylinders": mv.fit_cylinders(points), "planes": planes})))
    assert (found.labels == np.repeat([0, 1, -1], [1000, 1000, 20])).mean() > 0.98
    np.testing.assert_array_equal(found.predict(points), found.labels)
    assert found.to_dict()["kind"] == [shape.kind for shape in found] == ["hyperplane", "cylinder"]
    assert list(json.loads(found.to_json())) == ["planes", "cylinders"]
    assert found.tori.minor_radii.shape == (0,) and (found.tori.labels == -1).all()
    assert not hasattr(found, "ellipses")
    mesh = found.scaled(2).to_mesh()
    assert found.distances(mesh.vertices / 2)[np.arange(len(mesh.labels)), mesh.labels].max() < 1e-9
    assert mv.plot(points, found).get_title() == "1 hyperplane, 1 cylinder"


def test_curves_have_no_mesh_and_a_mesh_has_two_formats(tmp_path):
    points = on_solid("circles", np.random.default_rng(0), 30)[0]
    with pytest.raises(ValueError, match="surfaces in space"):
        plain("circles", points).to_mesh()
    with pytest.raises(ValueError, match=r"\.ply or \.obj"):
        plain("planes", points).to_mesh().save(tmp_path / "a.stl")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kinds", ["cubes", ["planes", "lines"], ["ellipses"], [], 3])
def test_kinds_that_cannot_compete_are_named(kinds):
    with pytest.raises(ValueError, match=r"kinds must, in 3 dimensions, be some of planes"):
        mv.fit(np.eye(9, 3), kinds=kinds)
