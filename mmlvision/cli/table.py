"""The files of a job's table: which is written to, and when it takes the table's name.

A job that replaces any row works on a hidden successor with a journal of its own, until it has finished.
"""

import contextlib
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from mmlvision.cli.journal import Entry, Journal, journal_path
from mmlvision.cli.outputs import keep_permissions, naming, real_path, sync


def outdated_path(table: Path) -> Path:
    return table.with_name(f"{table.name}.outdated")


def successor_path(table: Path) -> Path:
    target = real_path(table)
    return target.with_name(f".{target.name[:20]}-{zlib.crc32(os.fsencode(target.name)):08x}.new")  # never too long


def is_resumable(table: Path) -> bool:
    return any(os.path.exists(journal_path(path)) for path in (table, successor_path(table)))


class Table:
    def __init__(self, path: Path, log: BinaryIO, files: contextlib.ExitStack, resuming: bool) -> None:
        self.path, self.successor, self.log, self.files = path, successor_path(path), log, files
        if os.path.exists(journal_path(self.successor)) if resuming else path.exists():
            self.journal = self.open_successor()
        else:
            discard(self.successor)
            self.journal = Journal(path, files.enter_context(path.open("a+b")), log)

    @property
    def in_place(self) -> bool:
        return self.journal.log is self.log

    def open_successor(self) -> Journal:
        log, rows = (self.files.enter_context(it.open("a+b")) for it in (journal_path(self.successor), self.successor))
        keep_permissions(self.path, self.successor)
        return Journal(self.path, rows, log)

    def set_aside(self, is_outdated: Callable[[Entry], bool], header: bytes, settings: Entry) -> None:
        """Goes on without some frames. Their rows are added to a file beside the table: the pictures may be gone."""
        earlier, entries, aside = self.journal, [], outdated_path(self.path)
        with tempfile.TemporaryFile(dir=self.successor.parent) as kept:
            with naming(aside), aside.open("ab") as outdated:
                keep_permissions(self.path, aside)
                outdated.write(b"" if outdated.tell() else header)
                for place, (rows, entry) in enumerate(earlier.entries()):
                    if is_outdated(entry):
                        staying = 0 if place else len(header)
                        outdated.write(rows[staying:])
                        rows, entry = rows[:staying], {"file": entry["file"], "key": entry["key"], "outdated": True}
                    entries.append((kept.write(rows), entry))
                sync(outdated)
            if self.in_place:
                self.journal = self.open_successor()
            self.journal.start(settings, earlier.overwrite)
            kept.seek(0)
            for size, entry in entries:
                self.journal.add(kept.read(size), entry)

    def finish(self) -> None:
        """A job that ends with no frame done changes nothing."""
        self.journal.finish()
        self.files.close()
        if self.in_place and self.journal.empty:
            real_path(self.path).unlink()
            self.log.truncate(0)
        elif not self.in_place and not self.journal.empty:
            with naming(self.path), journal_path(self.successor).open("rb") as new_log:
                self.successor.replace(real_path(self.path))
                self.log.truncate(0)
                shutil.copyfileobj(new_log, self.log)
                sync(self.log)
        discard(self.successor)


@contextlib.contextmanager
def open_table(path: Path, resuming: bool) -> Iterator[Table]:
    """Opens a table and its journal as they are."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked_journal(path) as log, contextlib.ExitStack() as files:
        yield (table := Table(path, log, files, resuming))
        table.finish()


def discard(table: Path) -> None:
    for path in journal_path(table), table:
        if os.path.exists(path):
            path.unlink()


@contextlib.contextmanager
def locked_journal(path: Path) -> Iterator[BinaryIO]:
    """A table's journal, which is not left behind empty."""
    with journal_path(path).open("a+b") as log:
        lock(log, path)
        try:
            yield log
        finally:
            if not os.fstat(log.fileno()).st_size:
                log.close()
                journal_path(path).unlink(missing_ok=True)


def lock(log: BinaryIO, path: Path) -> None:
    """Two runs on one table would double its rows. The lock ends with the process, however that ends."""
    try:
        if sys.platform == "win32":
            import msvcrt

            log.seek(0)
            msvcrt.locking(log.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.lockf(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise ValueError(f"{path} is being written by another run") from None
    except OSError:
        pass  # some network disks have no locks
