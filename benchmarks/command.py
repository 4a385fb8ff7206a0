"""The command on a folder of JPEGs, on one core, on all, and through Dask; and the readers beside their peers."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import psutil
from distributed import LocalCluster
from PIL import Image

import mmlvision as mv
from benchmarks.measuring import fastest, table
from mmlvision.threads import cores

IMAGES = Path(__file__).parents[1] / "images"
FILES = 1000
ROWS = 1_000_000


def photographs(folder, count):
    """Different 640 x 480 crops of the sample photographs."""
    folder.mkdir()
    originals = [Image.open(IMAGES / name).resize((800, 560), Image.BICUBIC) for name in ("coffee.png", "rocket.jpg")]
    for index in range(count):
        left, top = index * 7 % 160, index * 3 % 79
        originals[index % 2].crop((left, top, left + 640, top + 480)).save(folder / f"{index}.jpg", quality=90)
    return folder


def command(*arguments):
    """Seconds from start to exit, and the peak resident megabytes of the command and its workers together."""
    start, peaks, ended = time.perf_counter(), [0], threading.Event()
    process = psutil.Popen([sys.executable, "-m", "mmlvision", *map(str, arguments)], stdout=subprocess.DEVNULL)

    def watch():
        while not ended.wait(0.3):
            with contextlib.suppress(psutil.NoSuchProcess):
                peaks.append(sum(each.memory_info().rss for each in [process, *process.children()]))

    threading.Thread(target=watch).start()
    status = process.wait()
    ended.set()
    assert status == 0
    return time.perf_counter() - start, max(peaks) / 1e6


def batch(folder, *options):
    return command("detect", folder, "-o", folder.with_suffix(".csv"), "--overwrite", "--quiet", *options)


def batches(scratch):
    few, many = photographs(scratch / "few", FILES // 10), photographs(scratch / "many", FILES)
    runs = {("all cores", FILES // 10): batch(few)}
    runs["one thread", FILES] = batch(many, "--threads", 1)
    runs["all cores", FILES] = batch(many)
    expected = many.with_suffix(".csv").read_bytes()
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=cores(), threads_per_worker=1, **loopback) as cluster:
        batch(few, "--scheduler", cluster.scheduler_address)  # the workers load the kernels
        runs["Dask (memory: the client's)", FILES // 10] = batch(few, "--scheduler", cluster.scheduler_address)
        runs["Dask (memory: the client's)", FILES] = batch(many, "--scheduler", cluster.scheduler_address)
    assert many.with_suffix(".csv").read_bytes() == expected
    alone = FILES / runs["one thread", FILES][0]
    table(
        f"`mmlvision detect` on 640 x 480 JPEGs to CSV, start-up included, {cores()} cores",
        [
            {"on": name, "files": n, "s": s, "files/s": n / s, "times one thread": n / s / alone, "peak MB": memory}
            for (name, n), (s, memory) in runs.items()
        ],
    )
    extra = runs["Dask (memory: the client's)", FILES][0] - runs["all cores", FILES][0]
    print(f"\nDask adds {1000 * extra / FILES:.1f} ms a picture, with its scheduler on the same cores.")


def library(scratch):
    folder = photographs(scratch / "library", FILES // 10)
    laps = {n: fastest(lambda n=n: sum(1 for _ in mv.detect_many(folder, threads=n)), 2) for n in (1, cores())}
    table("`detect_many` on the same JPEGs", [{"threads": n, "files/s": count / s} for n, (count, s) in laps.items()])


def start_up():
    runs = {"--help": ["--help"], "detect coins.png": ["detect", IMAGES / "coins.png", "--kind", "circles", "-q"]}
    rows = []
    for name, arguments in runs.items():
        line = [sys.executable, "-m", "mmlvision", *arguments]
        rows.append({"command": name, "s": fastest(lambda line=line: subprocess.check_output(line))[1]})
    table("Start-up", rows)


def readers(scratch):
    points = pd.DataFrame(np.random.default_rng(0).uniform(-50, 50, (ROWS, 3)).round(4), columns=list("xyz"))
    points.to_csv(scratch / "points.csv", index=False)
    (scratch / "german.csv").write_text((scratch / "points.csv").read_text().translate(str.maketrans(",.", ";,")))
    photo = Image.open(IMAGES / "coffee.png").resize((4000, 3000), Image.BICUBIC)
    photo.save(scratch / "12 megapixels.jpg", quality=90)
    photo.resize((2000, 1500)).save(scratch / "3 megapixels.png", compress_level=1)
    cases = {
        "points.csv": (mv.read_points, "pandas", pd.read_csv),
        "german.csv": (mv.read_points, "pandas", lambda path: pd.read_csv(path, sep=";", decimal=",")),
        "12 megapixels.jpg": (mv.read_image, "OpenCV", cv2.imread),
        "3 megapixels.png": (mv.read_image, "OpenCV", cv2.imread),
    }
    rows = []
    for name, (ours, peer, theirs) in cases.items():
        path = os.fspath(scratch / name)
        own, other = (1000 * fastest(lambda read=read, path=path: read(path))[1] for read in (ours, theirs))
        rows.append({"file": name, "ours, ms": own, "peer": peer, "theirs, ms": other})
    table(f"Readers (the tables have {ROWS:,} rows)", rows)


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        start_up()
        for part in readers, library, batches:
            part(Path(scratch))


if __name__ == "__main__":
    run(None)
