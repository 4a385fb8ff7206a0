"""Keeps count of what became of each file."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from mmlvision.cli.formats import path_cell, quoted
from mmlvision.cli.messages import say
from mmlvision.results.kinds import counted, plural


@dataclass(slots=True)
class Record:
    key: str
    frames: set[int] = field(default_factory=set)  # those that are finished
    shapes: Counter[str] = field(default_factory=Counter)
    error: str = ""
    undrawn: set[int] = field(default_factory=set)  # the finished frames whose overlay or other product failed
    points: int = 0
    clutter: int = 0
    fingerprint: dict[str, Any] | None = None
    outdated: bool = False  # whether the job has met an earlier file of this name, and may have drawn it

    def add(self, entry: dict[str, Any]) -> None:
        """Takes in what the journal keeps of a frame."""
        (self.undrawn.add if entry.get("undrawn") else self.undrawn.discard)(entry["frame"])
        self.frames.add(entry["frame"])
        self.shapes.update(entry["shapes"])
        self.points, self.clutter = entry.get("points", self.points), entry.get("clutter", self.clutter)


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
    text = f"{shapes} in {within}{counted(len(records), 'file')}" + (f", of which {failed:,} failed" if failed else "")
    points, clutter = (sum(getattr(record, name) for record in records.values()) for name in ("points", "clutter"))
    say(text + (f", among {counted(points, 'point')}, {clutter:,} of them clutter" if points else ""))


def summary_table(records: dict[str, Record], kinds: list[str]) -> str:
    """It counts these kinds, and any other that was sought."""
    kinds = list(dict.fromkeys([*kinds, *(kind for record in records.values() for kind in record.shapes)]))
    rows = [["file", "frames", *map(plural, kinds), "error"]]
    for file, record in records.items():
        error = quoted(f"Failed: {record.error}") if record.error else ""
        rows.append([path_cell(file), str(len(record.frames)), *(str(record.shapes[kind]) for kind in kinds), error])
    return "".join(",".join(row) + "\n" for row in rows)
