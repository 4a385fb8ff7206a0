"""Shapes as a table to read, as CSV, or as JSON Lines."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mmlvision.cli.messages import printable
from mmlvision.results import tables
from mmlvision.results.kinds import counted
from mmlvision.results.shapes import Shapes

Columns = dict[str, list[Any]]

PICTURE_DIGITS = "%.8g"  # a thousandth of a pixel in the widest picture
ALL_DIGITS = "%r"
DETAILS = ("rho", "theta", "width", "roundness", "center_")  # columns that a table to read leaves out


class Text(NamedTuple):
    header: str  # written once, above all the rows
    rows: str


def as_text(
    parts: Sequence[Shapes], style: str, file: str, frame: int | None, *, picture: bool, header: Sequence[str] = ()
) -> Text:
    """One row a shape. Only a picture's rows have a frame. A CSV that has begun keeps the columns of its `header`."""
    columns = [(shapes.kind, shapes.to_dict()) for shapes in parts]
    lead: dict[str, Any] = {"file": file, "frame": frame or 0} if picture else {"file": file}
    if style == "csv":
        return as_csv(columns, lead, PICTURE_DIGITS if picture else ALL_DIGITS, header)
    if style == "jsonl":
        records = (lead | {"kind": kind} | record for kind, part in columns for record in tables.records(part))
        return Text("", "".join(json.dumps(record) + "\n" for record in records))
    title = printable(file) + ("" if frame is None else f", frame {frame}")
    blocks = [readable(title, kind, part) for kind, part in columns if part["bits"]]
    return Text("", "".join(blocks) or f"{title}: no shapes\n\n")


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def path_cell(path: str) -> str:
    """A path that no spreadsheet takes for a formula: `=1+1.png` becomes `./=1+1.png`, which is the same file."""
    return quoted(path if path[:1].isalnum() or path[:1] in "./\\_" else f"./{path}")


def as_csv(columns: list[tuple[str, Columns]], lead: dict[str, Any], digits: str, header: Sequence[str]) -> Text:
    names = header[len(lead) + 1 :] or list(dict.fromkeys(name for _, part in columns for name in part))
    start = ",".join(path_cell(cell) if isinstance(cell, str) else str(cell) for cell in lead.values())
    rows: list[str] = []
    for kind, part in columns:
        pattern = ",".join([start.replace("%", "%%"), kind, *(digits if name in part else "" for name in names)]) + "\n"
        rows.extend(pattern % row for row in zip(*(part[name] for name in names if name in part), strict=True))
    return Text(",".join([*lead, "kind", *names]) + "\n", "".join(rows))


def readable(title: str, kind: str, columns: Columns) -> str:
    count = len(columns["bits"])
    shown = [
        name for name in columns if name == "radius_error" or not (name.endswith("_error") or name.startswith(DETAILS))
    ]
    cells = [["#", *map(str, range(count))], *([name, *tables.formatted(np.array(columns[name]))] for name in shown)]
    return "\n".join([f"{title}: {counted(count, kind)}", *tables.aligned(list(zip(*cells, strict=True))), "\n"])
