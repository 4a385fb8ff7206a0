"""Keeps count of what became of each file."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from mmlvision.cli.formats import path_cell, quoted
from mmlvision.cli.messages import say
from mmlvision.results.kinds import PICTURE_KINDS, counted

KINDS = [kind.singular for kind in PICTURE_KINDS.values()]


@dataclass(slots=True)
class Record:
    key: str
    frames: set[int] = field(default_factory=set)  # those that are finished
    shapes: Counter[str] = field(default_factory=Counter)
    error: str = ""
    undrawn: set[int] = field(default_factory=set)  # the finished frames whose overlay failed
    fingerprint: dict[str, Any] | None = None
    outdated: bool = False  # whether the job has met an earlier file of this name, and may have drawn it

    def add(self, frame: int, shapes: dict[str, int], undrawn: bool) -> None:
        (self.undrawn.add if undrawn else self.undrawn.discard)(frame)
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
    within = f"{counted(frames, 'frame')} of " if any(len(it.frames) > 1 for it in records.values()) else ""
    say(f"{shapes} in {within}{counted(len(records), 'file')}" + (f", of which {failed:,} failed" if failed else ""))


def summary_table(records: dict[str, Record]) -> str:
    rows = [["file", "frames", *(f"{kind}s" for kind in KINDS), "error"]]
    for file, record in records.items():
        error = quoted(f"Failed: {record.error}") if record.error else ""
        rows.append([path_cell(file), str(len(record.frames)), *(str(record.shapes[kind]) for kind in KINDS), error])
    return "".join(",".join(row) + "\n" for row in rows)
