"""Keeps the kernels' machine code on disk.

Numba's own cache looks only at a kernel's file, so it serves stale code after a callee changes. It also trusts what
it reads, and shares an index between processes. Here each signature has a file of its own, which is used only if its
checksum fits both its content and today's sources.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import re
import secrets
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
import platformdirs

CONFIG: Any = numba.config
PACKAGE = Path(__file__).parent
PACKAGE_IMPORT = re.compile(rb"^from mmlvision\.([\w.]+) import", re.MULTILINE)
SHIPPED = PACKAGE / "compiled"  # what the build has compiled; see hatch_build.py
TOOLS = (sys.implementation.cache_tag, numba.__version__, np.__version__)
CHECKSUM_BYTES = hashlib.sha256().digest_size


@functools.cache
def read_module(file: Path) -> tuple[bytes, list[Path]]:
    """A digest of a module's source, and the files of the package modules that it imports."""
    source = file.read_bytes()
    stems = (PACKAGE.joinpath(*name.decode().split(".")) for name in PACKAGE_IMPORT.findall(source))
    imports = [stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py") for stem in stems]
    return hashlib.sha256(source).digest(), imports


@functools.cache
def source_stamp(file: str) -> bytes:
    """A digest of a module and of all that it imports from the package, directly or not."""
    files = [Path(file)]
    for known in files:
        files.extend(new for new in read_module(known)[1] if new not in files)
    return hashlib.sha256(b"".join(read_module(known)[0] for known in files)).digest()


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


def described(value: Any, files: dict[str, None]) -> Any:
    """What tells a function, or a value or type that it captures or takes, from its like, in every process alike.

    The source files that it depends on are added to `files`.
    """
    seen: list[Any] = []

    def describe(value: Any) -> Any:
        if isinstance(value, numba.types.Type):
            members = getattr(value, "types", ())
            return str(value), describe(getattr(value, "instance_class", None)), describe(tuple(members))
        if isinstance(value, tuple):
            return describe(type(value)), *map(describe, value)
        if isinstance(value, np.ndarray):
            return str(value.dtype), value.shape, value.tobytes()
        if inspect.isclass(value):
            if file := getattr(sys.modules.get(value.__module__), "__file__", None):
                files[file] = None
            return value.__module__, value.__qualname__, getattr(value, "_fields", ())
        if not inspect.isfunction(function := inspect.unwrap(value)):
            return value.__name__ if inspect.ismodule(value) else repr(value)
        if function in seen:
            return seen.index(function)
        seen.append(function)
        code, captured = function.__code__, [function.__defaults__]
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # the factory has yet to define it
                captured.append(cell.cell_contents)
        files[code.co_filename] = None
        return function.__module__, code.co_qualname, code.co_firstlineno, *map(describe, captured)

    return describe(value)


def short_digest(description: Any) -> str:
    return hashlib.sha256(repr(description).encode()).hexdigest()[:16]


def named_apart(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gives each closure of a factory a name of its own: cached machine code is linked by name."""
    files: dict[str, None] = {}
    description = described(function, files)
    if function.__closure__:
        function.__qualname__ = f"{function.__code__.co_qualname}_{short_digest(description)}"
    with contextlib.suppress(OSError):
        for file in files:
            source_stamp(file)  # now, since an upgrade may replace the file while this process runs
    return function


def stored_parts(compiled: Any) -> tuple[tuple[Any, ...], bytes]:
    """What Numba rebuilds a kernel from, and apart from that its bitcode, which only a kernel that calls it needs.

    Numba would read all of that just for the names that it defines, so it gets a module of those names alone.
    """
    (name, form, (machine_code, bitcode)), *rest = compiled._reduce()
    module = compiled.library._get_module_for_linking()
    values = [*module.functions, *module.global_variables]
    shown = (it.name for it in values if not it.is_declaration and it.linkage.name not in ("internal", "private"))
    names = llvm.parse_assembly("".join(f'@"{name}" = global i8 0\n' for name in shown))
    return ((name, form, (machine_code, names.as_bitcode())), *rest), bitcode


class Cache:
    """Takes the place of a Numba dispatcher's cache. Whatever goes wrong costs a compilation, and nothing else.

    That includes a change in the private parts of Numba that it calls, or that call it.
    """

    misses = 0  # how many kernels this process has had to compile

    def __init__(self, function: Callable[..., Any], replaced: Any) -> None:
        self.function, self.replaced = function, replaced

    def __getattr__(self, name: str) -> Any:
        return getattr(self.replaced, name)

    def load_overload(self, *args: Any, **kwargs: Any) -> Any:
        with contextlib.suppress(Exception):
            return self.load(*args, **kwargs)
        return None

    def save_overload(self, *args: Any, **kwargs: Any) -> None:
        Cache.misses += 1
        with contextlib.suppress(Exception):
            self.save(*args, **kwargs)

    def place(self, signature: Any, codegen: Any) -> tuple[Path, bytes]:
        """The file for these types on this machine, and the stamp of the sources."""
        from numba.core.sigutils import normalize_signature

        files: dict[str, None] = {}
        key = short_digest(
            (
                described((self.function, normalize_signature(signature)), files),
                codegen.magic_tuple(),
                TOOLS,
                CONFIG.BOUNDSCHECK,
            )
        )
        name = f"{self.function.__module__}.{self.function.__name__.strip('<>')}-{key}.nbc"
        return cache_folder() / name, key.encode() + b"".join(map(source_stamp, files))

    def load(self, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult

        file, stamp = self.place(signature, context.codegen())
        for source in filter(os.path.exists, (file, SHIPPED / file.name)):
            content = source.read_bytes()
            checksum, code = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
            if checksum == hashlib.sha256(stamp + code).digest():
                context.refresh()
                parts, bitcode = pickle.loads(code)
                compiled = CompileResult._rebuild(context, *parts)  # type: ignore[attr-defined]
                compiled.library._get_module_for_linking = functools.partial(llvm.parse_bitcode, bitcode)
                return compiled
        return None

    def save(self, signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        if compiled.library.has_dynamic_globals:
            warnings.warn(f"{self.function.__name__} holds an address, so it cannot be cached", stacklevel=1)
            return
        (file, stamp), code = self.place(signature, compiled.codegen), dumps(stored_parts(compiled))
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{secrets.token_hex(4)}.part")
        try:
            partial.write_bytes(hashlib.sha256(stamp + code).digest() + code)
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)
