import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import psutil
import pytest
import tifffile
from distributed import LocalCluster

import mmlvision as mv
from tests.cli.files import COMMAND, ROOT, disc, save, table

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def test_the_coins_come_as_a_readable_table_with_an_overlay(run):
    coins = ROOT / "images/coins.png"
    title, header, *rows = run("detect", coins, "--kind", "circles", "--overlay", "o.png").stdout.strip().split("\n")
    assert title == f"{coins}: 24 circles"
    assert header.split()[:4] == ["#", "x", "y", "radius"]
    circles = mv.detect_circles(coins)
    np.testing.assert_allclose([[float(cell) for cell in row.split()[1:4]] for row in rows], circles, atol=1e-3)
    np.testing.assert_array_equal(mv.read_image("o.png"), mv.draw(coins, circles))


def test_help_has_examples_and_imports_nothing_heavy(run):
    for command in [], ["detect"], ["fit"], ["warm-up"]:
        assert "Example" in run(*command, "--help").stdout
    code = "import sys, mmlvision.cli; sys.exit(len({'numpy', 'cv2', 'numba', 'rich'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


def test_folders_stacks_and_videos_give_a_row_a_shape(run):
    save("in/a/p.png", disc(20))
    save("in/b/p.png", disc(25))
    save("in/blank.png", disc(-1))
    tifffile.imwrite("in/stack.tif", [disc(30), disc(35)], photometric="minisblack")
    video = cv2.VideoWriter("in/video.avi", cv2.VideoWriter.fourcc(*"FFV1"), 10, (160, 120))
    for radius in 40, 45:
        video.write(np.dstack([disc(radius)] * 3))
    video.release()
    Path("in/phone.heic").touch()
    options = "--format", "csv", "--pixel-size", 0.5, "--summary", "s.csv", "--overlay", "--threads", 2
    result = run("detect", "in", "./in/a/p.png", *options)
    rows = table(result.stdout)
    assert [Path(file).name for file in rows.file] == ["p.png"] * 2 + ["stack.tif"] * 2 + ["video.avi"] * 2
    assert rows.frame.tolist() == [0, 0, 0, 1, 0, 1]
    np.testing.assert_allclose(rows.radius, np.arange(20, 50, 5) / 2, atol=0.1)
    assert "blank.png: no shapes" in result.stderr
    assert ".heic" in result.stderr
    assert pd.read_csv("s.csv").circles.tolist() == [1, 1, 0, 2, 2]
    assert len(list(Path("overlays").rglob("*.png"))) == 7
    assert Path("overlays/a/p.png.overlay.png").read_bytes() != Path("overlays/b/p.png.overlay.png").read_bytes()


def test_formats_agree_with_the_library(run):
    picture = disc(30)
    picture[:, 130:] = 200
    save("a.png", picture)
    expected = pd.DataFrame(mv.detect(picture).to_dict())
    assert set(expected.kind) == {"line", "circle"}
    records = [json.loads(line) for line in run("detect", "a.png", "--format", "jsonl").stdout.splitlines()]
    for rows in pd.DataFrame(records), table(run("detect", "a.png", "--format", "csv").stdout):
        assert rows.kind.tolist() == expected.kind.tolist()
        for name in expected.dropna(axis=1, how="all").columns[1:]:
            np.testing.assert_allclose(rows[name].astype(float), expected[name].astype(float), rtol=1e-7)


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        ("--radius 40 inf", ["line"]),
        ("--min-length 500", ["circle"]),
        ("--angle -5deg 5deg", ["circle"]),
        ("--angle 1.5 1.6", ["line", "circle"]),
        ("--mask mask.png", ["circle"]),
        ("--kind ellipses -n 1 --method ao --noise 2 --stroke-width 2 --random-state 1", ["ellipse"]),
    ],
)
def test_options_reach_the_detector(run, options, kinds):
    picture = disc(30)
    picture[:, 130:] = 200
    save("a.png", picture)
    save("mask.png", disc(45))
    assert table(run("detect", "a.png", "--format", "csv", *options.split()).stdout).kind.tolist() == kinds


@pytest.mark.parametrize(
    "options",
    ["--radius 9 3", "--radius 3 9 --kind lines", "--angle -5 5", "--angle 80 100", "--pixel-size nan", "--resume"],
)
def test_a_wrong_option_is_named(run, options):
    assert options.split()[0] in run("detect", "a.png", *options.split(), status=2).stderr


def test_broken_files_are_named_and_the_rest_finish(run):
    for name in "abcd":
        save(f"in/{name}.png", disc(20))
    Path("in/c.png").write_bytes(Path("in/c.png").read_bytes()[:200])
    Path("in/a.png").write_text("no picture")
    result = run("detect", "in", "gone.png", "-o", "out.csv", "--threads", 2, status=1)
    assert all(name in result.stderr for name in ("a.png", "c.png", "gone.png", "3 failed"))
    assert [Path(file).stem for file in pd.read_csv("out.csv").file] == ["b", "d"]
    for name in "ac":
        save(f"in/{name}.png", disc(20))
    run("detect", Path("in").resolve(), "-o", "out.csv", "--resume")
    assert [Path(file).stem for file in pd.read_csv("out.csv").file] == ["b", "d", "a", "c"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid some of these names")
def test_names_stay_text(run):
    names = ["=1+1.png", "+1.png", "@a.png", "\t=2.png", 'a",=3;%s\n.png', "münze.png", "~a.png", "\x1b[2J.png"]
    for name in [*names, os.fsdecode(b"\xff.png")]:
        save(name, disc(20))
    run("detect", *names, os.fsdecode(b"\xff.png"), "-o", "out.csv", "--summary", "s.csv", "--threads", 1)
    for output in "out.csv", "s.csv":
        files = pd.read_csv(output).file[:-1]
        assert not any(file[0] in "=+-@\t" for file in files)
        assert [Path(file) for file in files] == [Path(name) for name in names]
    assert "\x1b" not in run("detect", names[-1]).output


def test_nothing_is_overwritten_unasked(run):
    save("a.png", disc(20))
    os.link("a.png", "link.png")
    before = Path("a.png").read_bytes()
    for options in ["--overlay", "a.png"], ["--overlay", "link.png"], ["-o", "a.png", "--format", "csv"]:
        assert "is an input" in run("detect", "a.png", *options, "--overwrite", status=1).stderr
    assert Path("a.png").read_bytes() == before
    for option, name in ("-o", "out.csv"), ("--summary", "s.csv"), ("--overlay", "o.png"):
        Path(name).write_text("earlier")
        assert "--overwrite" in run("detect", "a.png", option, name, status=1).stderr
        run("detect", "a.png", option, name, *([] if option == "-o" else ["-o", "new.csv"]), "--resume", status=1)
        assert Path(name).read_text() == "earlier"
        run("detect", "a.png", option, name, "--overwrite")
        assert Path(name).read_bytes() != b"earlier"


def test_resuming_refuses_other_options_and_an_edited_table(run):
    save("a.png", disc(20))
    run("detect", "a.png", "-o", "out.csv")
    assert "pixel size" in run("detect", "a.png", "-o", "out.csv", "--resume", "--pixel-size", 2, status=1).stderr
    whole = Path("out.csv").read_text()
    for edited in whole + "my note\n", whole.replace("circle", "washer"):
        Path("out.csv").write_text(edited)
        assert "edited" in run("detect", "a.png", "-o", "out.csv", "--resume", status=1).stderr
        assert Path("out.csv").read_text() == edited


def test_resuming_in_a_moved_folder_doubles_nothing(run, monkeypatch):
    save("job/a.png", disc(20))
    monkeypatch.chdir("job")
    run("detect", "a.png", "-o", "out.csv")
    monkeypatch.chdir("..")
    monkeypatch.chdir(Path("job").rename("moved"))
    run("detect", "a.png", "-o", "out.csv", "--resume")
    assert len(pd.read_csv("out.csv")) == 1


def test_resuming_from_any_byte_gives_the_same_table(run):
    save("in/a.png", disc(20))
    save("in/b.png", disc(-1))
    tifffile.imwrite("in/c.tif", [disc(30), disc(35)], photometric="minisblack")
    arguments = "detect", "in", "-o", "out.csv", "--threads", 1, "--overlay", "in/seen", "--resume"
    run(*arguments)
    rows, journal = Path("out.csv").read_bytes(), Path("out.csv.journal").read_bytes()
    random = np.random.default_rng(0)
    for _ in range(25):
        Path("out.csv").write_bytes(rows[: random.integers(len(rows) + 1)])
        Path("out.csv.journal").write_bytes(journal[: random.integers(journal.index(b"\n") + 1, len(journal))])
        run(*arguments)
        assert Path("out.csv").read_bytes() == rows
    run(*arguments)
    assert Path("out.csv").read_bytes() == rows


def small_disk():
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))


def heed_interrupts():
    """A shell starts a background job, such as these tests may be, with interrupts ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")
def test_resuming_after_a_full_disk_an_interrupt_and_a_kill(run):
    for index in range(600):
        save(f"in/{index}.png", disc(10 + index / 20))
    run("detect", "in", "-o", "whole.csv", "--threads", 1)
    arguments = ["detect", "in", "-o", "out.csv", "--threads", "2", "--resume"]
    settings = {"env": os.environ | {"PYTHONPATH": str(ROOT)}, "stderr": subprocess.PIPE, "text": True}
    full = subprocess.run(COMMAND + arguments, preexec_fn=small_disk, **settings)
    assert full.returncode == 1
    assert "--resume" in full.stderr

    def kill_worker(parent, number):
        psutil.Process(parent).children()[0].send_signal(number)

    stops = (os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9), (kill_worker, signal.SIGKILL, 0)
    for send, number, status in stops:
        size = Path("out.csv").stat().st_size
        process = subprocess.Popen(COMMAND + arguments, start_new_session=True, preexec_fn=heed_interrupts, **settings)
        while Path("out.csv").stat().st_size < size + 2000 and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(signal.SIGSTOP)
        assert "another run" in run(*arguments, status=1).stderr
        assert len(psutil.Process(process.pid).children()) >= 2
        send(process.pid, number)
        process.send_signal(signal.SIGCONT)
        assert "Traceback" not in process.communicate(timeout=20)[1]  # returns only once the workers have gone too
        assert process.returncode == status
    run(*arguments)
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()


def test_a_cluster_writes_the_same_files(run):
    for index in range(6):
        save(f"in/{index}.png", disc(20 + index))
    Path("in/3.png").write_bytes(Path("in/3.png").read_bytes()[:200])
    run("detect", "in", "-o", "here.csv", "--overlay", "here", "--threads", 1, status=1)
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **settings) as cluster:
        address = cluster.scheduler_address
        result = run("detect", "in", "-o", "there.csv", "--overlay", "there", "--scheduler", address, status=1)
        assert cluster.scheduler.n_tasks > 0
    assert "3.png" in result.stderr
    assert Path("here.csv").read_bytes() == Path("there.csv").read_bytes()
    assert Path("here/5.png.overlay.png").read_bytes() == Path("there/5.png.overlay.png").read_bytes()


def test_compiling_is_announced_once(capsys):
    import numba

    from mmlvision.cli.messages import announcing_compilation

    function = numba.njit(lambda value: value)
    for values, notices in ((1, 1.0), 1), ((2,), 0):
        with announcing_compilation():
            list(map(function, values))
        assert capsys.readouterr().err.count("Compiling") == notices
