"""Decides which files may be written over."""

import functools
import os
import stat
from collections.abc import Iterable
from pathlib import Path

import click

from mmlvision.cli.outputs import MARK, is_stream, real_path
from mmlvision.io.folders import OVERLAY_SUFFIX

# With --overwrite, a file of such a name is replaced whatever it holds. Any other is first looked into.
OUR_SUFFIXES = (".csv", ".jsonl", ".ndjson", ".txt", ".npy", ".journal", OVERLAY_SUFFIX)
TEXT_STARTS = (b"ply", b"# .PCD", b"%PDF", b"<?xml", b"<svg", *(b"P%d" % kind for kind in range(1, 8)))
LOOK = 1024  # bytes read at each end of a file


def identity(path: str | Path) -> tuple[int, int] | None:
    """What a regular file shares with its links and its other spellings."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def is_original(path: Path) -> bool:
    """Whether a file is a picture, a scan or other binary data that we did not make.

    In `--overlay *.png` the shell hands the option the first photograph.
    """
    if real_path(path).name.lower().endswith(OUR_SUFFIXES):
        return False
    with path.open("rb") as file:
        start = file.read(LOOK)
        file.seek(max(file.seek(0, os.SEEK_END) - LOOK, 0))
        is_mesh = real_path(path).suffix.lower() == ".obj"
        return (b"\0" in start or start.startswith(TEXT_STARTS) or is_mesh) and MARK not in start + file.read()


class Guard:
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
        if is_stream(path):
            return
        if is_original(path):
            raise ValueError(f"{path} was not made by mmlvision, and is never written over. Delete it, or name another")
        if not (self.overwrite or may_exist):
            raise ValueError(f"{path} exists. Pass --overwrite to replace it{other_way}")
        if not os.access(path, os.W_OK):
            raise ValueError(f"{path} is write-protected")


def check_distinct(paths: Iterable[Path | None]) -> None:
    places = [real_path(path) for path in paths if path]
    if len(set(places)) < len(places):
        raise click.UsageError("two outputs have the same path")
