"""No original is lost, and an earlier output gives way only to a complete successor."""

import os
import shutil
import stat
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import mmlvision as mv
from mmlvision.cli import journal
from mmlvision.cli.pictures import PictureTask as Task
from tests.cli.files import ROOT, disc, radii, save

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and permissions")


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("option", ["--overlay", "--summary", "--format csv --output"])
@pytest.mark.parametrize("first", ["a.png", "a.JPG", "a.tif", "a.webp", "a.bmp"])
def test_a_wildcard_after_an_option_spares_the_first_photograph(run, option, first):
    save(first, disc(20))
    save("b.png", disc(25))
    before = everything()
    assert first in run("detect", *option.split(), first, "b.png", "--overwrite", status=1).stderr
    assert everything() == before


@pytest.mark.parametrize("name", ["o.png", "o.jpg", "o.tif", "o.webp", "o.bmp"])
def test_an_overlay_is_replaced_until_its_user_edits_it(run, name):
    for radius in 20, 40:
        save("a.png", disc(radius))
        run("detect", "a.png", "--overlay", name, "--overwrite")
    assert np.abs(mv.read_image(name).mean(2) - disc(40)).mean() < 10
    Image.open(name).rotate(180).save(name)
    run("detect", "a.png", "--overlay", name, "--overwrite", status=1)


@pytest.mark.parametrize("ours", [True, False])
def test_a_mistyped_input_spares_the_table_and_the_summary(run, ours):
    save("a.png", disc(20))
    outputs = "-o", "old.csv", "--summary", "files.csv", "--overwrite"
    run("detect", "a.png", *outputs)
    if not ours:
        Path("old.csv.journal").unlink()
    before = everything()
    run("detect", "typo.png", *outputs, status=1)
    assert everything() == before


def test_an_interrupted_job_spares_the_old_table_and_resuming_replaces_it(run, monkeypatch):
    for radius in 20, 25, 30:
        save(f"in/{radius}.png", disc(radius))
    Path("old.csv").write_text("earlier")
    arguments, work, seen = ["detect", "in", "-o", "old.csv", "--threads", 1], Task.run, []

    def interrupted_once(task, frame, *threads):
        seen.append(Path(frame.source).stem)
        if len(seen) == 3:
            raise KeyboardInterrupt
        return work(task, frame, *threads)

    monkeypatch.setattr(Task, "run", interrupted_once)
    run(*arguments, "--overwrite", status=130)
    assert Path("old.csv").read_text() == "earlier"
    for _ in range(2):
        run(*arguments, "--resume")
        assert radii("old.csv") == [20, 25, 30]
    assert seen == ["20", "25", "30", "30"]
    assert sorted(path.name for path in Path().iterdir()) == ["in", "old.csv", "old.csv.journal"]


@posix
def test_a_successor_is_synced_first_and_keeps_the_link_and_the_permissions(run, monkeypatch):
    save("a.png", disc(20))
    for name in "table.csv", "files.csv":
        Path(name).write_text("earlier")
        Path(name).chmod(0o600)
        Path(f"link-{name}").symlink_to(name)
    synced, replace = set(), Path.replace

    def checked(source, target):
        assert (source.stat().st_ino, source.stat().st_size) in synced
        return replace(source, target)

    monkeypatch.setattr(os, "fsync", lambda file: synced.add((os.fstat(file).st_ino, os.fstat(file).st_size)))
    monkeypatch.setattr(Path, "replace", lambda *both: (checked if both[1].exists() else replace)(*both))
    run("detect", "a.png", "-o", "link-table.csv", "--summary", "link-files.csv", "--overwrite")
    for name in "table.csv", "files.csv":
        assert pd.read_csv(name).file.tolist() == ["a.png"]
        assert stat.S_IMODE(Path(name).stat().st_mode) == 0o600


@pytest.mark.parametrize(("changed", "old", "kept"), [("a", 20, 25), ("b", 25, 20)])
@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_resuming_measures_a_changed_input_again_but_not_a_copied_one(run, name, changed, old, kept):
    def radii_in(file):
        return (pd.read_csv(file) if name == "out.csv" else pd.read_json(file, lines=True)).radius.round().tolist()

    for stem, radius in ("a", 20), ("b", 25):
        save(f"in/{stem}.bmp", disc(radius))
    run(*(arguments := ["detect", "in", "-o", name, "--overlay", "seen", "--summary", "files.csv", "--resume"]))
    for stem, radius in ("a", 20), ("b", 25), ("0", 30):
        save(f"in/{stem}.bmp", disc(radius))
    for radius in 40, 45:
        dates = (file := Path(f"in/{changed}.bmp")).stat()
        save(file, disc(radius))  # of the same size, and with the same date
        os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))
        errors = run(*arguments).stderr
        assert errors.count("has changed") == errors.count(f"{changed}.bmp has changed") == 1
        assert "has changed" not in run(*arguments).stderr
        assert radii_in(name) == [kept, 30, radius]
        assert pd.read_csv("files.csv").circles.tolist() == [1, 1, 1]
        assert np.abs(mv.read_image(f"seen/{changed}.bmp.overlay.png").mean(2) - disc(radius)).mean() < 10
    assert radii_in(f"{name}.outdated") == [old, 40]


def test_a_table_stays_whole_until_its_changed_inputs_are_measured(run, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    for radius in 20, 25, 30:
        save(f"in/{radius}.png", disc(radius))
    run(*(arguments := ["detect", "in", "-o", "out.csv", "--overlay", "seen", "--threads", 1, "--resume"]))
    with monkeypatch.context() as patch:
        patch.setattr(Task, "run", interrupted)
        for radius in 20, 30:
            save(f"in/{radius}.png", disc(radius + 12))
            run(*arguments, status=130)
            assert radii("out.csv") == [20, 25, 30]
    run(*arguments)
    assert radii("out.csv") == [25, 32, 42]
    assert radii("out.csv.outdated") == [20, 30]
    assert not list(Path().glob(".*"))


def test_resuming_drops_the_rows_of_an_input_that_broke_and_names_one_that_is_gone(run):
    for radius in 20, 25, 30:
        save(f"in/{radius}.png", disc(radius))
    run(*(arguments := ["detect", "in", "-o", "out.csv", "--resume"]))
    Path("in/20.png").write_text("no picture")
    Path("in/25.png").unlink()
    assert "25.png, that cannot be checked" in run(*arguments, status=1).stderr
    assert radii("out.csv") == [25, 30]


def test_a_job_of_the_first_release_is_finished_in_its_own_columns(run, monkeypatch):
    """Commit b45f90f ran these arguments, and was stopped between the second picture's overlay and its rows."""
    shutil.copytree(ROOT / "tests/stored/job-0.1.0", ".", dirs_exist_ok=True)
    log = Path("out.csv.journal")
    log.write_text(log.read_text().replace("FOLDER", Path.cwd().as_posix()))
    begun, to_dict = Path("out.csv").read_text().splitlines()[:2], mv.Shapes.to_dict
    monkeypatch.setattr(mv.Shapes, "to_dict", lambda shapes: {"new": [0] * len(shapes)} | to_dict(shapes))
    errors = run("detect", "in", "-o", "out.csv", "--overlay", "seen", "--resume", "--threads", 1).stderr
    assert "20.png, that cannot be checked" in errors
    assert Path("out.csv").read_text().splitlines()[:2] == begun
    assert radii("out.csv") == [20, 25, 30]
    assert len(list(Path("seen").iterdir())) == 3


def test_a_journal_with_a_hole_is_resumed_and_one_of_a_later_format_is_not(run, monkeypatch):
    for radius in 20, 25:
        save(f"in/{radius}.png", disc(radius))
    run(*(arguments := ["detect", "in", "-o", "out.csv", "--resume"]))
    log = Path("out.csv.journal")
    log.write_bytes(log.read_bytes().replace(b'25.png", "frame"', bytes(16)))
    assert b"\0" in log.read_bytes()
    run(*arguments)
    assert radii("out.csv") == [20, 25]
    monkeypatch.setattr(journal, "FORMAT", 0)
    assert "later version" in run(*arguments, status=1).stderr
