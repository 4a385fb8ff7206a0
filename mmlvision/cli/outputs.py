"""Writes files without harming an input or an earlier output."""

import contextlib
import functools
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import click


def identity(path: str | Path) -> tuple[int, int] | None:
    """What a regular file shares with its links and its other spellings."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def is_stream(path: Path) -> bool:
    """Whether a path is a device or a pipe, which is written to but never replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


def standard_output_is_file() -> bool:
    try:
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:
        return False


class Guard:
    """Knows which paths may be written."""

    def __init__(self, inputs: Iterable[str | Path], overwrite: bool) -> None:
        self.inputs, self.overwrite = inputs, overwrite

    @functools.cached_property
    def input_identities(self) -> set[tuple[int, int] | None]:
        return set(map(identity, self.inputs))

    def check(self, path: Path, *, may_exist: bool = False, other_way: str = "") -> None:
        if (existing := identity(path)) is None:
            return
        if existing in self.input_identities:
            raise ValueError(f"{path} is an input, and is never written over")
        if not (self.overwrite or may_exist):
            raise ValueError(f"{path} exists. Pass --overwrite to replace it{other_way}")


def check_distinct(paths: Iterable[Path | None]) -> None:
    places = [path.resolve() for path in paths if path]
    if len(set(places)) < len(places):
        raise click.UsageError("two outputs have the same path")


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """A failed write does not say which file it was to."""
    try:
        yield
    except OSError as error:
        error.filename = str(path)
        raise


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is complete."""
    if is_stream(path):
        with naming(path), path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    partial = target.with_name(f".{target.name}.part")
    try:
        with naming(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            partial.unlink(missing_ok=True)
            with partial.open("xb") as file:
                yield file
            partial.replace(target)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def print_data(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
