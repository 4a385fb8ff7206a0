"""The second process of a first call."""

import subprocess
import sys

import pytest

import mmlvision as mv
from mmlvision.detection.rehearsal import rehearse
from mmlvision.detection.understudy import understudy
from tests.detection.drawing import mixed


def signatures():
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("mmlvision.")]
    return {
        (id(it), types) for module in modules for it in vars(module).values() for types in getattr(it, "overloads", ())
    }


def test_the_rehearsal_compiles_for_the_types_of_a_real_search():
    mv.detect(mixed())
    mv.detect_circles("images/coins.png")
    before = signatures()
    found = rehearse("uint8", "lines", "circles", "ellipses")
    assert (len(found["lines"]), len(found["circles"])) == (1, 2)
    assert len(before) > 20
    assert signatures() == before


def test_a_search_that_compiles_nothing_starts_no_process(monkeypatch):
    mv.detect(mixed())
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **__: pytest.fail("a process was started"))
    assert len(mv.detect(mixed(), threads=2).circles) == 1


def test_an_understudy_finds_its_module_and_ends_with_the_block(tmp_path, monkeypatch):
    psutil = pytest.importorskip("psutil")
    (tmp_path / "idler.py").write_text("import sys, time\nopen(sys.argv[1], 'w').close()\ntime.sleep(600)")
    monkeypatch.syspath_prepend(tmp_path)
    others = set(psutil.Process().children())
    with understudy("idler", str(tmp_path / "started")):
        (child,) = set(psutil.Process().children()) - others
        while not (tmp_path / "started").exists():
            assert child.status() != psutil.STATUS_ZOMBIE
    assert not child.is_running()
