"""Keeps count of what became of each file."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from mmlvision.cli.formats import path_cell, quoted
from mmlvision.cli.messages import counted, say

KINDS = ("line", "circle", "ellipse")


def file_key(file: str) -> str:
    """The same for every spelling of a path. A link to a file is an input of its own."""
    return os.path.normcase(Path(os.path.realpath(Path(file).parent), Path(file).name))


@dataclass(slots=True)
class Record:
    key: str
    frames: set[int] = field(default_factory=set)  # those that are finished
    shapes: Counter[str] = field(default_factory=Counter)
    error: str = ""

    def add(self, frame: int, shapes: dict[str, int]) -> None:
        self.frames.add(frame)
        self.shapes.update(shapes)


def say_summary(records: dict[str, Record]) -> None:
    totals: Counter[str] = Counter()
    for file, record in records.items():
        totals.update(record.shapes)
        if not record.error and not record.shapes.total():
            say(f"{file}: no shapes")
    frames = sum(len(record.frames) for record in records.values())
    failed = sum(bool(record.error) for record in records.values())
    shapes = ", ".join(counted(count, kind) for kind, count in totals.items()) or "No shapes"
    within = f"{counted(frames, 'frame')} of " if frames > len(records) - failed else ""
    say(f"{shapes} in {within}{counted(len(records), 'file')}" + (f", of which {failed:,} failed" if failed else ""))


def summary_table(records: dict[str, Record]) -> str:
    rows = [["file", "frames", *(f"{kind}s" for kind in KINDS), "error"]]
    for file, record in records.items():
        error = quoted(f"Failed: {record.error}") if record.error else ""
        rows.append([path_cell(file), str(len(record.frames)), *(str(record.shapes[kind]) for kind in KINDS), error])
    return "".join(",".join(row) + "\n" for row in rows)
