import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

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
        ("--labels scan.xyz --overwrite", 1, "is an input"),
        ("--plot earlier.png", 1, "--overwrite"),
        ("-o a.csv --labels a.csv", 2, "same path"),
        ("-o a.xlsx", 2, "--format"),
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
