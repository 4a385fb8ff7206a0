"""The decorators that compile functions with Numba."""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from mmlvision.caching import CONFIG, Cache, named_apart
from mmlvision.pipelines import KernelPipeline, PartPipeline, UnaliasedPipeline

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise. NaN and infinity keep their meaning.
OPTIONS: dict[str, Any] = {
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}


def kernel(function: Function, **options: Any) -> Function:
    """Compiles a function that Python calls: on first use, cached on disk, and free of the GIL."""
    compiled: Any = numba.njit(**{"nogil": True, "pipeline_class": KernelPipeline, **options}, **OPTIONS)(
        named_apart(function)
    )
    if hasattr(compiled, "_cache"):  # not where compiling is turned off, nor in a Numba that caches otherwise
        compiled._cache = Cache(function, compiled._cache)
    return cast(Function, compiled)


def lean(function: Function) -> Function:
    """A kernel that counts no references, which makes its calls and views cheap. It may not make arrays."""
    return kernel(function, _nrt=False)


def unaliased(function: Function) -> Function:
    """A `lean` kernel that writes to no array that overlaps another, so that its loops over indices vectorise."""
    return kernel(function, _nrt=False, pipeline_class=UnaliasedPipeline)


class Part:
    """A function that is plain to Python, and compiled to kernels: once, whoever calls it."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        functools.update_wrapper(self, named_apart(function))
        self.function = function
        options = {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": PartPipeline, **options}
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


def step(function: Function) -> Function:
    """A `part` that may make and return arrays. A call from Python takes microseconds, so one kernel runs several."""
    return cast(Function, Part(function, _nrt=True))


def as_step(compiled: Function) -> Function:
    """A kernel's function as a `step`. A kernel that called the kernel itself would compile it twice."""
    return step(inspect.unwrap(compiled))


def template(function: Function) -> Function:
    """Pasted into its callers before typing, so it may return a view, or take a `part` as an argument."""
    return cast(Function, numba.njit(inline="always", **OPTIONS)(named_apart(function)))


def finish_compiling_before_a_fork() -> None:
    """A child has only the thread that forked, so a lock that another thread held would never be released in it."""
    from llvmlite.binding import ffi
    from numba.core.compiler_lock import global_compiler_lock

    for lock in ffi.lib._lock._lock, global_compiler_lock._lock:  # type: ignore[attr-defined]  # the last is taken first
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


with contextlib.suppress(ImportError, AttributeError):  # Windows does not fork, and the locks are not public
    finish_compiling_before_a_fork()
