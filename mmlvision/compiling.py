"""Compiles kernels with Numba, and keeps their machine code on disk.

Numba's own cache looks only at a kernel's file, so it serves stale code after a callee changes, and it raises
where nothing is writable. This one is stamped with every package module that the kernel's module imports.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])

CONFIG: Any = numba.config
PACKAGE = Path(__file__).parent
PACKAGE_IMPORT = re.compile(rb"^from mmlvision\.([\w.]+) import", re.MULTILINE)
# Sums may be reordered so that loops vectorise. NaN and infinity keep their meaning.
OPTIONS: dict[str, Any] = {
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}


@functools.cache
def read_module(file: Path) -> tuple[bytes, list[Path]]:
    """A digest of a module's source, and the files of the package modules that it imports."""
    source = file.read_bytes()
    stems = (PACKAGE.joinpath(*name.decode().split(".")) for name in PACKAGE_IMPORT.findall(source))
    imports = [stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py") for stem in stems]
    return hashlib.sha256(source).digest(), imports


@functools.cache
def source_stamp(file: Path) -> str:
    """A digest of a module and of all that it imports from the package, directly or not."""
    files = [file]
    for known in files:
        files.extend(new for new in read_module(known)[1] if new not in files)
    return hashlib.sha256(b"".join(read_module(known)[0] for known in files)).hexdigest()


@functools.cache
def cache_folder() -> Path:
    """NUMBA_CACHE_DIR; else the package, if it is writable or was warmed up; else the user's cache."""
    name = "kernels-checked" if CONFIG.BOUNDSCHECK else "kernels"
    beside = PACKAGE / "__pycache__" / name
    if CONFIG.CACHE_DIR:
        return Path(CONFIG.CACHE_DIR) / "mmlvision" / name
    if beside.is_dir() or os.access(PACKAGE, os.W_OK):
        return beside
    return platformdirs.user_cache_path("mmlvision") / name


class Locator(caching.InTreeCacheLocator):
    """Tells Numba where a kernel's machine code lies, and which sources it was made from."""

    def get_cache_path(self) -> str:
        return str(cache_folder() / Path(self._py_file).parent.name)

    def get_source_stamp(self) -> str:
        return source_stamp(Path(self._py_file))

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> "Locator":
        return cls(py_func, py_file)


class Storage(caching.CompileResultCacheImpl):
    _locator_classes = [Locator]  # noqa: RUF012


class Cache(caching.FunctionCache):
    """A damaged file, or a folder that cannot be read or written, costs a compilation, and nothing else."""

    _impl_class = Storage

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with contextlib.suppress(OSError):
            try:
                return super().load_overload(sig, target_context)
            except (EOFError, pickle.UnpicklingError):
                self.flush()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(sig, data)


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls: on first use, cached on disk, and free of the GIL."""
    compiled: Any = numba.njit(nogil=True, **OPTIONS)(function)
    if not CONFIG.DISABLE_JIT:
        compiled._cache = Cache(function)
    return cast(Function, compiled)


class Part:
    """A function that is plain to Python, and compiled to kernels: once, whoever calls it."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        options |= {"_nrt": False, "no_cpython_wrapper": True}
        self.compiled = numba.njit(**options, **OPTIONS)(function)  # Numba's type for it keeps only a weak reference
        if not CONFIG.DISABLE_JIT:
            self._numba_type_ = numba.typeof(self.compiled)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


def part(function: Function) -> Function:
    """Lets kernels call a function, which stays plain Python for other callers.

    It compiles faster than a kernel and counts no references, so it may use arrays but not make or return them.
    """
    return cast(Function, Part(function))


def inlined(function: Function) -> Function:
    """A `part` that is pasted into its callers: for the body of a hot loop."""
    return cast(Function, Part(function, forceinline=True))


def template(function: Function) -> Function:
    """Lets kernels call a function that takes a `part` as an argument, and still be cached."""
    return cast(Function, numba.njit(inline="always", **OPTIONS)(function))
