"""The cache of machine code serves a second process, and never serves what the sources or settings have outdated."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from mmlvision.compiling import PACKAGE
from mmlvision.sets.pairs import sum_by_shape

# A kernel that reaches its callee through a third module, as most of the package's do.
MODULES = {
    "callee": "from mmlvision.compiling import part\n@part\ndef pick(values, index): return values[index] + 1\n",
    "between": "from mmlvision.callee import pick\n",
    "caller": "from mmlvision.between import pick\nfrom mmlvision.compiling import kernel\n"
    "@kernel\ndef picked(values, index): return pick(values, index)\n",
}
CALL = """
import sys, numpy
from mmlvision.caller import picked
try:
    value = picked(numpy.arange(10, 20)[:2], int(sys.argv[1]))
except IndexError:
    value = "IndexError"
print(value, "compiled" if picked.stats.cache_misses else "loaded")
"""


def call(folder, index=0, **settings):
    """What the kernel returns in a new process, and where its code came from."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "PYTHONPATH"))}
    command = [sys.executable, "-c", CALL, str(index)]
    return subprocess.check_output(command, cwd=folder, env=inherited | settings, text=True).strip()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    shutil.copytree(PACKAGE, folder / "mmlvision", ignore=shutil.ignore_patterns("__pycache__"))
    for name, source in MODULES.items():
        (folder / "mmlvision" / f"{name}.py").write_text(source)
    assert call(folder) == "11 compiled"
    return folder


@pytest.fixture
def warm(original, tmp_path):
    """A copy of the package whose kernel has been compiled, in another place and with other dates."""
    return shutil.copytree(original, tmp_path / "moved", copy_function=shutil.copy)


def test_a_second_process_compiles_nothing(warm):
    assert call(warm) == "11 loaded"


def test_an_edit_to_a_callees_module_compiles_the_caller_again(warm):
    (warm / "mmlvision/callee.py").write_text(MODULES["callee"].replace("+ 1", "+ 100"))
    assert call(warm) == "110 compiled"


def test_a_damaged_cache_costs_only_a_compilation(warm):
    for suffix in ("nbc", "nbi"):
        (file,) = warm.rglob(f"*.{suffix}")
        file.write_bytes(file.read_bytes()[:40])
        assert call(warm) == "11 compiled"
    assert call(warm) == "11 loaded"


def test_a_run_that_checks_bounds_does_not_load_unchecked_code(warm):
    assert call(warm, 2, NUMBA_BOUNDSCHECK="1") == "IndexError compiled"


@pytest.mark.skipif("NUMBA_BOUNDSCHECK" not in os.environ, reason="needs NUMBA_BOUNDSCHECK=1")
def test_this_run_checks_bounds():
    with pytest.raises(IndexError):
        sum_by_shape(np.array([0, 3]), np.ones(4)[:2])
