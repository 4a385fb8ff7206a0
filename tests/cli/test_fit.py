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
from tests.sets.solids import on_solid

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
        ("--kind ellipses", 1, "--columns"),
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


def save_pipes():
    Path("scans/more").mkdir(parents=True)
    rng = np.random.default_rng(0)
    pipes = [
        on_solid("cylinders", rng, 500, sizes=[radius])[0] + rng.normal(0, 0.003, (500, 3)) for radius in (1, 2, 3)
    ]
    np.savetxt("scans/a.xyz", pipes[0])
    np.save("scans/b.npy", pipes[1])
    trimesh.PointCloud(pipes[2]).export("scans/more/b.ply")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_folder_of_scans_is_one_table_and_resumes(run):
    save_pipes()
    Path("scans/broken.ply").write_text("ply\nnothing")
    arguments = (
        "fit scans --kind cylinders -o scans/pipes.csv --labels scans --mesh scans --summary scans/s.csv --resume"
    )
    assert "broken.ply" in run(*arguments.split(), "--threads", 2, status=1).stderr
    Path("scans/broken.ply").unlink()
    np.save("scans/c.npy", 2 * np.load("scans/b.npy"))
    assert "4 cylinders in 4 files, among 2,000 points" in run(*arguments.split()).stderr
    np.testing.assert_allclose(pd.read_csv("scans/pipes.csv").radius, [1, 2, 3, 4], atol=0.005)
    assert pd.read_csv("scans/s.csv").cylinders.tolist() == [1] * 4
    assert pd.read_csv("scans/a.xyz.labels.csv").shape == np.load("scans/b.npy.labels.npy").shape == (500, 4)
    assert trimesh.load("scans/more/b.ply.mesh.ply").area == pytest.approx(12 * np.pi, rel=0.03)
    assert "must name a folder" in run("fit", "scans", "--plot", "a.png", status=2).stderr


def test_a_cluster_gives_the_same_rows_and_labels(run):
    from distributed import LocalCluster

    save_pipes()
    here = run("fit", "scans", "--kind", "cylinders", "--labels", "here", "--threads", 1).stdout
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        there = run(
            "fit", "scans", "--kind", "cylinders", "--labels", "there", "--scheduler", cluster.scheduler_address
        )
    assert there.stdout == here
    assert Path("there/more/b.ply.labels.ply").read_bytes() == Path("here/more/b.ply.labels.ply").read_bytes()


def test_the_table_to_read_has_each_error_under_its_value(run):
    save_pipes()
    _, names, values, errors = run("fit", "scans/b.npy", "--kind", "cylinders").stdout.strip().split("\n")
    found, column = mv.fit_cylinders(np.load("scans/b.npy"))[0], names.split().index("radius")
    assert float(values.split()[column]) == pytest.approx(found.radius, abs=found.radius_error / 10)
    assert errors.split()[0] == "error" and float(errors.split()[column]) == pytest.approx(found.radius_error, rel=0.05)


def test_files_of_other_dimensions_do_not_shift_the_columns_of_a_csv(run):
    np.save("a.npy", RING)
    np.save("b.npy", np.c_[RING, 0 * TURNS])
    assert "3 coordinates" in run("fit", "a.npy", "b.npy", "--kind", "circles", "-o", "c.csv", status=1).stderr
    assert len(pd.read_csv("c.csv")) == 1
    assert run("fit", "a.npy", "b.npy", "--kind", "circles", "--format", "jsonl").stdout.count("\n") == 2


def test_a_mesh_replaces_only_a_mesh_of_ours(run):
    np.save("in.npy", FLOORS)
    for _ in range(2):
        run("fit", "in.npy", "--mesh", "floors.obj", "--overwrite")
    Path("floors.obj").write_text("v 1 2 3\n")
    assert "never written over" in run("fit", "in.npy", "--mesh", "floors.obj", "--overwrite", status=1).stderr


def test_all_kinds_share_one_table_and_one_numbering(run):
    rng = np.random.default_rng(0)
    pipe = on_solid("cylinders", rng, 800)[0] + rng.normal(0, 0.01, (800, 3)) + [2, 2, 1.5]
    np.save("in.npy", np.r_[FLOORS, pipe])
    run("fit", "in.npy", "--kind", "all", "-o", "all.csv", "--labels", "l.npy", "--mesh", "m.ply", "--plot", "p.png")
    rows, labels = pd.read_csv("all.csv"), np.load("l.npy")[:, 3]
    assert rows.kind.tolist() == ["hyperplane", "hyperplane", "cylinder"] and rows.label.tolist() == [0, 1, 2]
    assert rows.radius[2] == pytest.approx(0.5, abs=0.003) and (labels[600:] == 2).mean() > 0.98
    assert run("fit", "in.npy", "--kind", "all").stdout.count("error") == 3
