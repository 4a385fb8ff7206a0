import itertools
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import tifffile
from distributed import Client, LocalCluster
from PIL import Image

import mmlvision as mv
from mmlvision import workers
from mmlvision.caching import PACKAGE, cache_folder

COFFEE = PACKAGE.parent / "images/coffee.png"


def disc(radius):
    rows, columns = np.mgrid[:120, :160]
    return np.rint(40 + 180 * np.clip(radius + 0.5 - np.hypot(columns - 70, rows - 60), 0, 1)).astype(np.uint8)


def radii(results):
    return [round(found.circles[0].radius) for found in results]


def test_results_come_in_order_with_their_sources(tmp_path):
    Image.fromarray(disc(20)).save(tmp_path / "a.png")
    tifffile.imwrite(tmp_path / "b.tif", [disc(30), disc(35)], photometric="minisblack")
    results = pickle.loads(pickle.dumps(list(mv.detect_many([disc(10), tmp_path, tmp_path / "a.png"]))))
    assert radii(results) == [10, 20, 30, 35, 20]
    assert [found.frame for found in results] == [0, 0, 0, 1, 0]
    assert [found.source for found in results[::4]] == [0, tmp_path / "a.png"]
    assert radii(mv.detect_many(str(tmp_path / "b.tif"))) == [30, 35]


def test_a_kind_runs_its_own_detector():
    (found,) = mv.detect_many([COFFEE], kind="lines", min_length=20)
    np.testing.assert_array_equal(found.lines, mv.detect_lines(COFFEE, min_length=20))
    assert len(found.to_dict()["kind"]) == len(found.lines) > 0


@pytest.mark.parametrize(("pixels", "ahead"), [(workers.MAX_PIXELS, 2 * workers.AHEAD), (120 * 160, 1)])
def test_an_endless_camera_that_reuses_its_buffer(monkeypatch, pixels, ahead):
    monkeypatch.setattr(workers, "MAX_PIXELS", pixels)
    buffer, taken = disc(10), itertools.count()

    def camera():
        for index in taken:
            buffer[:] = disc(10 + index)
            yield buffer

    assert radii(itertools.islice(mv.detect_many(camera(), threads=2), 20)) == list(range(10, 30))
    assert next(taken) <= 20 + ahead


def test_a_broken_source_raises_in_its_turn_or_goes_to_the_handler(tmp_path):
    sources = [disc(10), tmp_path / "gone.png", np.zeros(3), disc(20)]
    results = mv.detect_many(sources)
    assert radii([next(results)]) == [10]
    with pytest.raises(FileNotFoundError, match=r"gone\.png"):
        next(results)
    failed = []
    assert radii(mv.detect_many(sources, on_error=lambda source, _: failed.append(source))) == [10, 20]
    assert failed == [tmp_path / "gone.png", 2]


@pytest.mark.parametrize(
    "wrong", [{"kind": "discs"}, {"size": 3}, {"radius": 3}, {"client": "a"}, {"threads": 0}, {"sources": disc(9)}]
)
def test_wrong_arguments_are_named_at_the_call(wrong):
    with pytest.raises((TypeError, ValueError), match=next(iter(wrong))):
        mv.detect_many(**{"sources": []} | wrong)


def test_a_pillow_picture_is_its_colours_not_its_palettes_indices():
    picture = Image.fromarray(np.where(disc(20) > disc(20).mean(), 200, 30).astype(np.uint8)).convert("P")
    picture.putpalette(list(np.arange(256)[::-1].repeat(3)))
    indexed, plain = mv.detect_many([picture, np.array(picture.convert("RGB"))], kind="circles")
    assert len(indexed.circles) == 1
    np.testing.assert_array_equal(indexed.circles.contrasts, plain.circles.contrasts)


def test_killing_a_dask_worker_loses_nothing(tmp_path, monkeypatch):
    expected = [10 + index % 40 for index in range(300)]
    for index, radius in enumerate(expected):
        Image.fromarray(disc(radius)).save(tmp_path / f"{index}.png")
    mv.detect(disc(20))
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))
        monkeypatch.chdir(tmp_path)  # the workers cannot find these files by name
        results = mv.detect_many(".", client=client)
        first = list(itertools.islice(results, 10))
        psutil.Process(victim).kill()
        assert radii([*first, *results]) == expected


def measure(shift):
    picture = np.tile(np.roll(mv.read_image(COFFEE), 7 * shift, axis=1), (2, 2, 1))
    planes = mv.fit_hyperplanes(np.random.default_rng(shift).uniform(0, (1, 1, 0.01), (3000, 3)))
    return mv.detect(picture, threads=2).to_dict(), planes.to_dict(), radii(mv.detect_many([disc(20)] * 3))


def test_eight_threads_at_once_agree_with_one():
    expected = [measure(shift) for shift in range(4)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(measure, [0, 1, 2, 3] * 2)) == expected * 2


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_agrees_with_its_parent():
    expected = measure(0)
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(measure(0) != expected), daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX permissions")
def test_a_read_only_installation_with_no_home_uses_its_compiled_code():
    unprivileged = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.getuid() == 0 else []
    if unprivileged and not shutil.which("setpriv"):
        pytest.skip("root may write anywhere")
    expected = mv.detect_circles(disc(20)).to_dict()["radius"]
    with tempfile.TemporaryDirectory() as folder:
        site = Path(folder)
        shutil.copytree(PACKAGE, site / "mmlvision", ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copytree(cache_folder(), site / "mmlvision/__pycache__" / cache_folder().name)
        Image.fromarray(disc(20)).save(site / "a.png")
        for path in [site, *site.rglob("*")]:
            path.chmod(0o555)
        environment = {name: value for name, value in os.environ.items() if name in ("PATH", "NUMBA_BOUNDSCHECK")}
        command = [*unprivileged, sys.executable, "-m", "mmlvision", "detect", "a.png", "--kind", "circles"]
        result = subprocess.run(command, cwd=site, env=environment | {"HOME": folder}, capture_output=True)
        assert not list(site.rglob("*.pyc"))  # so the folder really was read-only
    assert result.returncode == 0, result.stderr
    assert b"Compiling" not in result.stderr
    assert f"{expected[0]:.3f}".encode() in result.stdout
