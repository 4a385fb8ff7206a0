"""Writes files so that an earlier one gives way only to a complete successor."""

import contextlib
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

MARK = b"made by mmlvision"  # tells our pictures and point files from the user's own
PICTURE_END = b"\n<!-- %s -->\n" % MARK  # follows a picture's data: viewers ignore it, and editors drop it
DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+")


def real_path(path: str | Path) -> Path:
    """`Path.resolve`, which does not raise at a loop of links."""
    return Path(os.path.realpath(path))


def is_stream(path: Path) -> bool:
    """Whether a path is a device, a pipe or an open descriptor, which is written to but never replaced."""
    special = os.path.exists(path) and not path.is_file() and not path.is_dir()
    return special or bool(DESCRIPTOR.fullmatch(str(path)))


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """A failed write does not say which file it was to."""
    try:
        yield
    except OSError as error:
        error.filename = str(path)
        raise


def sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def keep_permissions(earlier: Path, successor: Path) -> None:
    with contextlib.suppress(OSError):  # there may be no earlier file, and some disks have no permissions
        shutil.copymode(earlier, successor)


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is complete and, if it replaces another, safe from a power cut."""
    if is_stream(path):
        with naming(path), path.open("ab") as file:
            yield file
        return
    target = real_path(path)
    partial = target.with_name(f".mmlvision-{secrets.token_hex(6)}.part")
    try:
        with naming(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("xb") as file:
                keep_permissions(target, partial)
                yield file
                if target.exists():
                    sync(file)
            partial.replace(target)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
