import io
import json
from pathlib import Path
from xml.etree import ElementTree

import laspy
import numpy as np
import pandas as pd
import pytest
import trimesh

import mmlvision as mv

RANDOM = np.random.default_rng(0)
FLOORS = np.column_stack([RANDOM.uniform(0, 5, (600, 2)), np.arange(600) % 2 * 3 + RANDOM.normal(0, 0.01, 600)])
TURNS = RANDOM.uniform(0, 7, 200)
RING = np.column_stack([500_000 + 2 * np.cos(TURNS), 5_000_000 + 2 * np.sin(TURNS)]) + RANDOM.normal(0, 0.002, (200, 2))


def test_shapes_labels_and_a_plot_are_written(run):
    np.savetxt("scan.xyz", [*FLOORS, [np.nan] * 3])
    result = run("fit", "scan.xyz", "-o", "planes.csv", "--labels", "labelled.csv", "--plot", "plot.PNG")
    assert "2 " in result.stderr
    planes, labelled = pd.read_csv("planes.csv"), pd.read_csv("labelled.csv")
    np.testing.assert_array_equal(mv.read_points("labelled.csv"), [*FLOORS, [np.nan] * 3])
    assert labelled.label.iloc[-1] == -1
    held = labelled[labelled.label >= 0]
    assert len(held) > 580
    np.testing.assert_allclose(planes.offset.abs().to_numpy()[held.label], held.z, atol=0.05)
    assert np.ptp(mv.read_image("plot.PNG")) > 0


@pytest.mark.parametrize("style", ["csv", "jsonl"])
def test_survey_coordinates_keep_their_digits(run, style):
    Path("ring.csv").write_text("w;N;E;nx;ny\n" + "".join(f"1;{y:.4f};{x:.4f};;\n".replace(".", ",") for x, y in RING))
    options = "--columns E,2 --weights w --normals nx,ny --kind circles --radius 1 3 --labels l.npy --format"
    text = run("fit", "ring.csv", *options.split(), style).stdout
    (circle,) = [json.loads(text)] if style == "jsonl" else pd.read_csv(io.StringIO(text)).to_dict("records")
    np.testing.assert_allclose([circle["x"], circle["y"], circle["radius"]], [5e5, 5e6, 2], atol=0.001, rtol=0)
    assert np.load("l.npy").shape == (200, 3)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("-o scan.xyz --format csv --overwrite", 1, "is an input"),
        ("--plot earlier.png", 1, "--overwrite"),
        ("-o a.csv --labels a.csv", 2, "same path"),
        ("-o a.xlsx", 2, "--format"),
        ("--labels a.xlsx", 2, ".ply"),
        ("--kind circles", 1, "--columns"),
        ("--columns 0,1", 2, "from 1"),
        ("--columns a,b", 1, "no header"),
        ("--weights 3", 2, "--columns"),
        ("--radius 1 2", 2, "does not apply"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(run, options, status, message):
    np.savetxt("scan.xyz", FLOORS)
    Path("earlier.png").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run("fit", "scan.xyz", *options.split(), status=status).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("name", ["out.ply", "out.las", "OUT.LAZ"])
@pytest.mark.parametrize(("points", "kind"), [(FLOORS * 1e-6, "planes"), (FLOORS * 1e3, "planes"), (RING, "circles")])
def test_labels_are_written_in_the_format_of_their_name(run, name, points, kind):
    np.save("in.npy", points := np.insert(points, 7, np.nan, axis=0))
    for _ in range(2):  # our own file may be replaced
        run("fit", "in.npy", "--kind", kind, "--labels", name, "--overwrite")
    if name == "out.ply":
        fields = trimesh.load(name, process=False).metadata["_ply_raw"]["vertex"]["data"]
    else:
        fields = laspy.read(name)
        assert fields.header.are_points_compressed == (name == "OUT.LAZ")
    assert np.array_equal(fields["label"], getattr(mv, f"fit_{kind}".replace("planes", "hyperplanes"))(points).labels)
    read, size = mv.read_points(name)[:, : points.shape[1]], np.nanmax(points - np.nanmin(points, axis=0))
    np.testing.assert_allclose(read, points, rtol=0, atol=2e-9 * size)


def test_a_labelled_survey_keeps_its_fields_and_its_coordinate_system(run):
    survey = laspy.create(point_format=3, file_version="1.2")
    survey.header.scales, survey.header.offsets = [0.001] * 3, [5e5, 5e6, 0]
    survey.x, survey.y, survey.z = (FLOORS + survey.header.offsets).T
    survey.intensity = np.arange(len(FLOORS))
    survey.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr('LOCAL_CS["site"]'))
    survey.write("survey.las")
    run("fit", "survey.las", "--labels", "once.laz")
    run("fit", "once.laz", "--labels", "twice.las", "-n", 1)
    for name, planes in ("once.laz", 2), ("twice.las", 1):
        copy = laspy.read(name)
        assert all(np.array_equal(copy[field], survey[field]) for field in ("X", "Y", "Z", "intensity"))
        assert copy.vlrs.get("WktCoordinateSystemVlr")[0].string == 'LOCAL_CS["site"]'
        assert copy.label.max() == planes - 1


def test_four_coordinates_do_not_go_into_a_ply(run):
    np.save("in.npy", np.c_[FLOORS, FLOORS[:, 0]])
    assert "3 coordinates" in run("fit", "in.npy", "--labels", "out.ply", status=1).stderr


@pytest.mark.parametrize("encoding", ["ascii", "binary"])
def test_a_wildcard_after_labels_spares_the_first_scan(run, encoding):
    for name in "a.ply", "b.ply":
        trimesh.PointCloud(FLOORS).export(name, encoding=encoding)
    before = Path("a.ply").read_bytes()
    assert "never written over" in run("fit", "--labels", "a.ply", "b.ply", "--overwrite", status=1).stderr
    assert Path("a.ply").read_bytes() == before


@pytest.mark.parametrize("name", ["plot.png", "plot.jpg", "plot.svg", "plot.pdf"])
def test_a_plot_replaces_only_a_plot_of_ours(run, name):
    from matplotlib.figure import Figure

    np.save("in.npy", RING)
    for _ in range(2):
        run("fit", "in.npy", "--kind", "circles", "--plot", name, "--overwrite")
    if name == "plot.svg":
        assert ElementTree.parse(name).getroot().tag.endswith("svg")
    Figure().savefig(name)
    before = Path(name).read_bytes()
    run("fit", "in.npy", "--kind", "circles", "--plot", name, "--overwrite", status=1)
    assert Path(name).read_bytes() == before
