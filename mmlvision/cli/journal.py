"""A table that can be continued after any interruption.

Beside the table lies a journal in JSON Lines: the job's settings, then one line per finished frame with the length
and checksum of its rows. Rows are written before their line, so whatever the journal lists is whole, and resuming
cuts off the rest.
"""

import contextlib
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from mmlvision.cli.outputs import encoded, naming, sync
from mmlvision.migration import migrated_journal

Entry = dict[str, Any]

FORMAT = 1  # of the journal: a job is resumed by any version that reads it
FINISHED = {"finished": True}


def journal_path(table: Path) -> Path:
    return table.with_name(f"{table.name}.journal")


class Journal:
    def __init__(self, path: Path, table: BinaryIO, log: BinaryIO) -> None:
        self.path, self.table, self.log = path, table, log
        self.overwrite = False  # whether the job was started with leave to replace earlier overlays
        self.empty = True  # whether no frame has been finished

    def start(self, settings: Entry, overwrite: bool) -> None:
        self.cut(0, 0)
        self.note({"format": FORMAT, "settings": settings, "overwrite": overwrite})

    def resume(self, settings: Entry, overwrite: bool) -> Iterator[Entry]:
        """Yields the finished frames, and cuts both files back to them."""
        self.log.seek(0)
        first, size = self.log.readline(), self.table.seek(0, 2)
        if not first.endswith(b"\n") and not size:
            self.start(settings, overwrite)
            return
        self.check_settings(first, settings)
        self.table.seek(0)
        table_end, log_end, finished = 0, len(first), False
        while (line := self.log.readline()).endswith(b"\n"):
            if (entry := parsed(line)) is None:  # a power cut left a hole
                break
            if not (finished := entry == FINISHED):
                if table_end + entry["bytes"] > size:  # a power cut kept the line and lost its rows
                    break
                if zlib.crc32(self.table.read(entry["bytes"])) != entry["crc"]:
                    raise self.refusal("it has been edited")
                table_end += entry["bytes"]
                if "file" in entry:
                    self.empty = False
                    yield entry
            log_end += len(line)
        if finished and table_end < size:
            raise self.refusal("it has been edited")
        self.cut(table_end, log_end)
        if finished:
            self.note({"bytes": 0, "crc": 0})  # what follows the last entry is ours again

    def check_settings(self, line: bytes, settings: Entry) -> None:
        try:
            header = json.loads(line)
            header = header if "format" in header else migrated_journal(header)
            earlier, self.overwrite = header["settings"], header["overwrite"]
        except (ValueError, KeyError, TypeError):
            raise self.refusal("its journal is missing or damaged") from None
        if header.get("format", FORMAT) != FORMAT:
            raise self.refusal("it was started by a later version of mmlvision")
        now = json.loads(json.dumps(settings))
        if changed := sorted(name for name in earlier | now if earlier.get(name) != now.get(name)):
            raise self.refusal(f"it was started with another {' and '.join(changed)}")

    def entries(self) -> Iterator[tuple[bytes, Entry]]:
        """The rows and the entry of each frame of a resumed job."""
        self.log.seek(0)
        self.table.seek(0)
        for entry in map(parsed, self.log):
            if entry and "file" in entry:
                yield self.table.read(entry["bytes"]), entry

    def first_line(self) -> bytes:
        self.table.seek(0)
        return self.table.readline()

    def refusal(self, reason: str) -> ValueError:
        return ValueError(f"{self.path} cannot be resumed: {reason}. To start again, use --overwrite and not --resume")

    def cut(self, table_end: int, log_end: int) -> None:
        for file, end in (self.table, table_end), (self.log, log_end):
            file.seek(end)
            file.truncate()

    def add(self, rows: bytes, entry: Entry) -> None:
        with naming(self.path):
            self.table.write(rows)
            self.table.flush()
        self.note(entry | {"bytes": len(rows), "crc": zlib.crc32(rows)})
        self.empty = False

    def finish(self) -> None:
        with naming(self.path):
            sync(self.table)
        self.note(FINISHED)

    def note(self, entry: Entry) -> None:
        with naming(journal_path(self.path)):
            self.log.write(encoded(json.dumps(entry) + "\n"))
            self.log.flush()


def parsed(line: bytes) -> Entry | None:
    with contextlib.suppress(ValueError):
        if isinstance(entry := json.loads(line), dict) and (entry == FINISHED or {"bytes", "crc"} <= entry.keys()):
            return entry
    return None
