"""The measuring jobs, from the command."""

import json
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile

from mmlvision.cli.pictures import PictureTask
from tests.cli.files import save

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def picture(*circles, edge=150):
    image = np.full((120, 160), 200, np.uint8)
    image[:, edge:] = 90
    for x, y, radius in circles:
        cv2.circle(image, (x, y), radius, 40, -1, cv2.LINE_AA)
    return cv2.GaussianBlur(image, (0, 0), 1)


def as_excel_saves(text):
    return "Guesses;;\r\n\r\n" + text.replace(",", ";").replace(".", ",").replace("radius;", "Radius;") + ";;;\n"


@pytest.mark.parametrize("name", ["g.csv", "g.jsonl", "excel.csv"])
def test_parts_are_measured_from_a_table_in_any_unit(run, name):
    save("good.png", picture((40, 40, 20), (100, 70, 25)))
    save("in/a.png", picture((42, 41, 21), (101, 70, 25), edge=148))
    save("in/b.png", picture((100, 70, 25)))
    run("detect", "good.png", "-o", name, "--pixel-size", 0.25)
    if name == "excel.csv":
        Path(name).write_text(as_excel_saves(Path(name).read_text()), encoding="utf-8-sig")
    assert "3 circles" in run("measure", "in", "--guesses", name, "-o", "out.csv", "--overlay", "seen").stderr
    rows = pd.read_csv("out.csv")
    assert rows.kind.tolist() == ["line", "circle", "circle"] * 2 and rows.guess.tolist() == [0, 1, 2] * 2
    np.testing.assert_allclose(rows.x1[::3], [147.5, 149.5], atol=0.05)
    np.testing.assert_allclose(sorted(rows.x[1:3]), [42, 101], atol=0.05)
    assert rows.absent.sum() == 1 and rows.radius[rows.absent == 1].isna().all()
    assert len(list(Path("seen").iterdir())) == 2
    assert "nan" in run("measure", "in/b.png", "--guesses", name, "--format", "table").stdout
    assert "is an input" in run("measure", "in", "--guesses", name, "-o", name, "--overwrite", status=1).stderr


def test_an_angle_stays_beside_that_of_its_guess(run):
    y, x = np.indices((120, 160))
    for name, slope in ("a", 0.01), ("b", -0.01):
        save(f"in/{name}.png", np.uint8(120 + 60 * np.tanh(y - 30 - slope * x) + 40 * np.tanh(x - 140 + slope * y)))
    Path("g.csv").write_text("x1,y1,x2,y2\n10,30,120,30\n140,50,140,110\n")
    run("measure", "in", "--guesses", "g.csv", "-o", "out.csv")
    rows = pd.read_csv("out.csv")
    np.testing.assert_allclose(rows.angle, np.array([0.01, 0.01, -0.01, -0.01]) + [0, np.pi / 2] * 2, atol=1e-3)
    np.testing.assert_allclose(rows.theta, [np.pi / 2 + 0.01, 0.01, np.pi / 2 - 0.01, -0.01], atol=1e-3)
    np.testing.assert_allclose(rows.rho, [30, 140] * 2, atol=0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "x, y, radius for circles"),
        ("x,y,radius\n", "no guesses"),
        ("x,y,radius\n1,2,-3\n", "size above 0"),
        ("file,x,y,radius\na,1,2,3\nb,1,2,3\n", "2 pictures"),
    ],
)
def test_a_bad_table_of_guesses_is_named(run, text, message):
    save("a.png", picture())
    Path("g.csv").write_text(text)
    error = run("measure", "a.png", "--guesses", "g.csv", status=1).stderr
    assert message in error and "g.csv" in error


def test_ids_last_through_a_folder_a_stack_and_an_interruption(run, monkeypatch):
    frames = [picture((20 + 14 * time, 30, 12), *[(120 - 14 * time, 90, 12)] * (time != 3)) for time in range(7)]
    for time, frame in enumerate(frames):
        save(f"in/{time}.png", frame)
    tifffile.imwrite("in/stack.tif", frames, photometric="minisblack")
    arguments, work = ["detect", "in", "--kind", "circles", "--track"], PictureTask.run
    run(*arguments, "-o", "whole.csv", "--threads", 2)
    rows = pd.read_csv("whole.csv")
    assert rows.groupby([rows.file.str[-3:], rows.y.round()]).id.nunique().tolist() == [1] * 4 and rows.id.max() == 3

    def interrupted(task, frame, threads=1):
        if frame.number == 4:
            raise KeyboardInterrupt
        return work(task, frame, threads)

    with monkeypatch.context() as patch:
        patch.setattr(PictureTask, "run", interrupted)
        run(*arguments, "-o", "parts.csv", "--threads", 1, status=130)
    run(*arguments, "-o", "parts.csv", "--resume")
    assert Path("parts.csv").read_text() == Path("whole.csv").read_text()
    save("in/7.png", frames[0][1:])
    assert "--track needs frames of one size" in run(*arguments, status=1).stderr


def test_region_grid_skew_and_quadrilaterals(run):
    save("dots.png", picture(*((25 + 50 * column, 25 + 60 * row, 11) for row, column in np.ndindex(2, 3)), edge=160))
    run("detect", "dots.png", "--kind", "circles", "--grid", "-o", "dots.csv")
    rows = pd.read_csv("dots.csv")
    np.testing.assert_allclose(np.c_[rows.column, rows.row] * [50, 60] + 25, np.c_[rows.x, rows.y], atol=0.1)
    assert "2 circles" in run("detect", "dots.png", "--roi", 55, 0, 90, 50).stderr
    assert "outside the picture" in run("detect", "dots.png", "--roi", 400, 10, 60, 30, status=1).stderr
    card = cv2.boxPoints(((200, 150), (260, 170), -5))
    save("card.png", cv2.fillPoly(np.zeros((300, 400), np.uint8), [np.int32(card * 16)], 200, cv2.LINE_AA, 4))
    assert json.loads(run("detect", "card.png", "--skew", "--format", "jsonl").stdout)["degrees"] == pytest.approx(
        -5, 0.02
    )
    assert "degrees_error" in run("detect", "card.png", "--skew").stdout
    found = json.loads(run("detect", "card.png", "--kind", "quadrilaterals", "--format", "jsonl", "--overlay").stdout)
    assert [found["x"], found["y"], found["area"]] == pytest.approx([200, 150, 260 * 170], rel=0.02)


@pytest.mark.parametrize(
    "options", ["--grid", "--skew --kind circles", "--skew --track", "--roi 0 0 0 5", "--max-gap -1"]
)
def test_options_that_make_no_sense_are_refused(run, options):
    assert options.split()[0] in run("detect", "a.png", *options.split(), status=2).stderr
