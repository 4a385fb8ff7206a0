"""The cache of machine code serves a second process, and never serves what the sources or settings have outdated."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mmlvision.caching import PACKAGE
from mmlvision.sets.pairs import sum_by_shape

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")

# A kernel that reaches its callee through a third module, as most of the package's do.
MODULES = {
    "callee": "from mmlvision.compiling import part\n@part\ndef pick(values, index): return values[index] + 1\n",
    "between": "from mmlvision.callee import pick\n",
    "caller": "from mmlvision.between import pick\nfrom mmlvision.compiling import kernel\n"
    "@kernel\ndef picked(values, index): return pick(values, index)\n",
    # Kernels that a factory makes for each family. It imports none of them.
    "factory": """
from mmlvision.compiling import kernel, part

def kernel_for(family, factor=1):
    offset = family.offset

    @part
    def term(value):
        total = 0.0
        for _ in range(value):
            total += factor * offset(value)
        return total

    @kernel
    def summed(value):
        return term(value) + later(value)

    @part
    def later(value):
        return offset(0)

    return summed

def joined(first, second):
    return kernel(lambda value: 1000 * first(value) + second(value))
""",
    "family": "from typing import Any, NamedTuple\nclass Family(NamedTuple):\n    offset: Any\n",
    "rod": "from mmlvision.compiling import inlined\n@inlined\ndef offset(value): return value + 1\n",
    "cone": "from numba.extending import register_jitable\n@register_jitable\ndef offset(value): return value + 2\n",
}
FAMILIES = """
import sys
from mmlvision import cone, rod
from mmlvision.factory import kernel_for
from mmlvision.family import Family
made, choices = [], {"rod": (rod, 1), "cone": (cone, 1), "long": (rod, 10)}
for family, factor in map(choices.get, sys.argv[1].split()):
    made.append(summed := kernel_for(Family(family.offset), factor))
    print(int(summed(3)), "compiled" if summed.stats.cache_misses else "loaded", end=" ")
"""
CALL = """
import sys, numpy
from mmlvision.caller import picked
try:
    value = picked(numpy.arange(10, 20)[:2], int(sys.argv[1]))
except IndexError:
    value = "IndexError"
print(value, "compiled" if picked.stats.cache_misses else "loaded")
"""


def call(folder, index=0, script=CALL, **settings):
    """What the kernel returns in a new process, and where its code came from."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "PYTHONPATH"))}
    command = [sys.executable, "-c", script, str(index)]
    return subprocess.check_output(command, cwd=folder, env=inherited | settings, text=True, timeout=300).strip()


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


def test_what_the_build_compiled_serves_only_its_own_sources_and_settings(warm, tmp_path):
    (warm / "mmlvision/__pycache__/kernels").rename(warm / "mmlvision/compiled")
    assert call(warm, NUMBA_CACHE_DIR=str(tmp_path / "elsewhere")) == "11 loaded"
    assert call(warm, 5, NUMBA_BOUNDSCHECK="1") == "IndexError compiled"
    (warm / "mmlvision/callee.py").write_text(MODULES["callee"].replace("+ 1", "+ 100"))
    assert call(warm) == "110 compiled"


def test_an_edit_to_a_callees_module_compiles_the_caller_again(warm):
    (warm / "mmlvision/callee.py").write_text(MODULES["callee"].replace("+ 1", "+ 100"))
    assert call(warm) == "110 compiled"


@pytest.mark.parametrize(
    "damage", [lambda old: old[:40], lambda old: old[:4096] + bytes(512) + old[4608:]], ids=["cut", "zeros"]
)
def test_a_damaged_cache_costs_only_a_compilation(warm, damage):
    (file,) = warm.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [call(warm), call(warm)] == ["11 compiled", "11 loaded"]


@posix
def test_a_failed_write_leaves_no_old_code_and_no_litter(warm):
    (warm / "mmlvision/callee.py").write_text(MODULES["callee"].replace("+ 1", "+ 100"))
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    assert call(warm, script=full_disk + CALL, PYTHONDONTWRITEBYTECODE="1") == "110 compiled"
    assert not list(warm.rglob("*.part"))
    assert call(warm) == "110 compiled"


def test_signatures_stored_at_once_are_both_kept_and_never_confused(warm):
    scripts = [CALL.replace("arange(10, 20)", f"arange(10, 20, dtype='{kind}')") for kind in ("f4", "f8")]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda script: call(warm, script=script), scripts)) == ["11.0 compiled"] * 2
    assert [call(warm, script=script) for script in scripts] == ["11.0 loaded"] * 2
    first, second, _ = warm.rglob("*.nbc")
    shutil.copy(first, second)
    outcomes = [call(warm, script=script).split() for script in (CALL, *scripts)]
    assert [float(value) for value, _ in outcomes] == [11] * 3
    assert sorted(origin for _, origin in outcomes) == ["compiled", "loaded", "loaded"]


def test_numbas_choice_of_locators_does_not_bring_old_code_back(warm):
    setting = {"NUMBA_CACHE_LOCATOR_CLASSES": "InTreeCacheLocator"}
    assert call(warm, **setting) == "11 loaded"
    (warm / "mmlvision/callee.py").write_text(MODULES["callee"].replace("+ 1", "+ 100"))
    assert call(warm, **setting) == "110 compiled"


@pytest.mark.parametrize(
    "change",
    [
        "import numba.core.compiler as it; del it.CompileResult._rebuild, it.CompileResult._reduce",
        "import numba.core.compiler as it; it.CompileResult._rebuild = lambda: 0",
    ],
    ids=["methods gone", "other arguments"],
)
def test_a_numba_with_other_private_parts_still_runs(warm, change):
    assert call(warm, script=change + CALL) == "11 compiled"


def test_a_factorys_kernels_are_cached_apart_and_follow_their_families(warm, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "0")  # Numba's names for code depend on the order of a set
    values = {"rod": 13, "cone": 17, "long": 121}
    for name, value in values.items():  # each in a process of its own, where Numba numbers them alike
        assert call(warm, name, FAMILIES) == f"{value} compiled"
    assert call(warm, "long cone rod", FAMILIES) == "121 loaded 17 loaded 13 loaded"
    both = "from mmlvision.factory import joined; print(int(joined(*made)(3)))"
    assert call(warm, "rod long", FAMILIES + both) == "13 loaded 121 loaded 13121"
    (warm / "mmlvision/cone.py").write_text(MODULES["cone"].replace("+ 2", "+ 20"))
    assert call(warm, "rod cone", FAMILIES) == "13 loaded 89 compiled"


FORK = """
import multiprocessing, threading, time, numpy
from numba.core import event
from mmlvision.caller import picked

class Slow(event.Listener):
    def on_start(self, _):
        if not compiling.is_set():
            compiling.set()
            time.sleep(1)
    def on_end(self, _): pass

compiling = threading.Event()
event.register("numba:compile", Slow())
threading.Thread(target=picked, args=(numpy.ones(2), 0)).start()
compiling.wait()
child = multiprocessing.get_context("fork").Process(target=lambda: print(picked(numpy.ones(2, "f4"), 0), flush=True))
child.start()
child.join(120)
child.kill()
"""


@posix
def test_a_child_forked_while_another_thread_compiles_can_compile(warm):
    assert call(warm, script=FORK) == "2.0"


def test_a_run_that_checks_bounds_does_not_load_unchecked_code(warm):
    assert call(warm, 2, NUMBA_BOUNDSCHECK="1") == "IndexError compiled"


@pytest.mark.skipif("NUMBA_BOUNDSCHECK" not in os.environ, reason="needs NUMBA_BOUNDSCHECK=1")
def test_this_run_checks_bounds():
    with pytest.raises(IndexError):
        sum_by_shape(np.array([0, 3]), np.ones(4)[:2])
