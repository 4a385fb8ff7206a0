"""Lists a job's files, and tells whether one is still what it was."""

import os
import stat
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmlvision.cli.messages import say
from mmlvision.cli.outputs import real_path
from mmlvision.cli.summary import Record
from mmlvision.cli.task import Task
from mmlvision.io.folders import list_folder
from mmlvision.io.images import read_image
from mmlvision.results.kinds import counted

Fingerprint = dict[str, Any]

CHUNK = 1 << 20  # bytes of a file checksummed at a time


def file_key(file: str) -> str:
    """The same for every spelling of a path. A link to a file is an input of its own."""
    return os.path.normcase(real_path(Path(file).parent) / Path(file).name)


def list_inputs(sources: Sequence[str], task: Task, quiet: bool) -> dict[str, Record]:
    """An empty record for each file, in order. A file that is named twice counts once."""
    ignored: list[str] = []
    by_key: dict[str, str] = {}
    for source in sources:
        for file in list_folder(source, ignored.append, task.takes) if os.path.isdir(source) else [source]:
            by_key.setdefault(file_key(file), file)
    if ignored and not quiet:
        suffixes = sorted({Path(file).suffix.lower() or "no suffix" for file in ignored})
        say(f"Left out {counted(len(ignored), 'file')} of other types: {', '.join(suffixes)}")
    if not by_key:
        raise ValueError(f"found no {task.inputs} in {', '.join(sources)}")
    return {file: Record(key) for key, file in by_key.items()}


def fingerprint(file: str, earlier: Fingerprint | None = None) -> Fingerprint:
    """A file's checksum, which a copy shares, and its size and dates, which spare reading it while they stay."""
    status = Path(file).stat()
    if not stat.S_ISREG(status.st_mode):
        return {"status": None, "checksum": None}  # a pipe can be read only once
    now = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    if earlier and earlier["status"] == now:
        return earlier
    checksum = 0
    with Path(file).open("rb", buffering=0) as stream:
        while chunk := stream.read(CHUNK):
            checksum = zlib.crc32(chunk, checksum)
    return {"status": now, "checksum": checksum}


def has_changed(file: str, record: Record) -> bool:
    """Whether a file is no longer the one that its rows describe. What comes through a pipe is new each time."""
    if record.fingerprint is None:
        return False
    try:
        now = fingerprint(file, record.fingerprint)
    except OSError:
        return False  # it is reported in its turn
    return now["checksum"] is None or now["checksum"] != record.fingerprint["checksum"]


def read_mask(path: str) -> Any:
    """Light is where to look. Half way is the cut, since a JPEG's black is never quite 0."""
    levels = np.atleast_3d(read_image(path)).max(axis=2)
    return levels > np.nanmax(levels) / 2
