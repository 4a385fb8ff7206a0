"""No single file, name, link, overlay, worker or standard stream ends a batch."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mmlvision as mv
from mmlvision.cli import work
from mmlvision.cli.pictures import Detecting
from mmlvision.io.frames import Frame
from tests.cli.files import disc, radii, save, shell, table

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="uses links, devices, signals and fork"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


@pytest.fixture(autouse=True)
def three_pictures(run):
    for name, radius in ("a", 20), ("m", 25), ("z", 30):
        save(f"in/{name}.png", disc(radius))


@pytest.mark.parametrize("odd", ["", "x" * 300 + ".png", "loop", "loop/a.png", "in/a.png/b.png", "/dev/null"], ids=len)
def test_an_odd_name_fails_alone(run, odd):
    Path("loop").symlink_to("loop")
    Path("in/loop.png").symlink_to("loop.png")
    assert "2 failed" in run("detect", odd, "in", "-o", "out.csv", "--overlay", "seen", status=1).stderr
    assert radii("out.csv") == [20, 25, 30]
    failed = []
    assert len(list(mv.detect_many([odd, "in"], on_error=lambda source, _: failed.append(source)))) == 3
    assert failed == [odd, "in/loop.png"]


def test_long_names_get_overlays_of_their_own(run):
    for last in "12":
        save(f"in/{'é' * 124}{last}.png", disc(35))
    run("detect", "in", "--overlay", "seen")
    assert len(list(Path("seen").glob("*.overlay.png"))) == 5


def test_a_failed_overlay_costs_no_row_and_is_drawn_on_resuming(run):
    Path("seen/m.png.overlay.png").mkdir(parents=True)
    arguments = "detect", "in", "-o", "out.csv", "--overlay", "seen", "--summary", "files.csv", "--resume"
    assert "m.png: no overlay" in run(*arguments, status=1).stderr
    assert radii("out.csv") == [20, 25, 30]
    Path("seen/m.png.overlay.png").rmdir()
    for _ in range(2):
        run(*arguments)
        assert radii("out.csv") == [20, 25, 30]
        assert pd.read_csv("files.csv").circles.tolist() == [1, 1, 1]
    assert mv.read_image("seen/m.png.overlay.png").shape == (120, 160, 3)


def test_an_overlay_that_its_format_cannot_hold_costs_no_row(run):
    save("wide.png", np.pad(disc(20), ((0, 0), (0, 16_400)), constant_values=40))
    result = run("detect", "wide.png", "--overlay", "o.webp", "--format", "csv", status=1)
    assert table(result.stdout).radius.round().tolist() == [20]


def test_a_picture_that_kills_its_worker_fails_alone(run, monkeypatch):
    for index in range(150):
        save(f"in/p{index}.png", disc(15))
    pixels, parent = Frame.pixels, os.getpid()

    def deadly(frame):
        if frame.source == "in/m.png" and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return pixels(frame)

    monkeypatch.setattr(Frame, "pixels", deadly)
    assert "m.png: the process" in run("detect", "in", "-o", "out.csv", "--threads", 2, status=1).stderr
    assert radii("out.csv") == [20, *[15] * 150, 30]


def test_windows_gets_no_more_workers_than_it_can_wait_for(monkeypatch):
    counts = []
    monkeypatch.setattr(work, "sys", type("Windows", (), {"platform": "win32"}))
    monkeypatch.setattr(work, "processes", lambda count: counts.append(count) or ThreadPoolExecutor(1))
    frames = (Frame(place, None, disc(20)) for place in range(3))
    assert len(list(work.on_this_machine(Detecting(kind="circles", options={}, style="csv"), frames, 128))) == 3
    assert counts == [61]


@pytest.mark.parametrize(
    "line",
    [
        "cat in/a.png | mmlvision detect - --format csv",
        "mmlvision detect in/a.png --format csv 2>&- <&-",
        "mmlvision detect in/a.png --format csv 2>/dev/full",
        "mmlvision detect in/a.png -o out.csv >&- && cat out.csv",
        "mmlvision detect in/a.png -o /dev/stdout --format csv >out.csv && cat out.csv",
    ],
)
def test_odd_streams_give_the_table_and_nothing_else(line):
    done = shell(line)
    assert done.returncode == 0, done.stderr
    assert table(done.stdout).radius.round().tolist() == [20]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mmlvision detect in >&-", "closed"),
        ("mmlvision fit scan.xyz >&-", "closed"),
        ("mmlvision detect in >/dev/full", "space"),
    ],
)
def test_nowhere_to_print_is_one_plain_message(line, cause):
    done = shell(line)
    assert done.returncode == 1
    (message,) = done.stderr.splitlines()
    assert cause in message
