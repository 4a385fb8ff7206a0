"""Shapes as a table to read, as CSV, or as JSON Lines."""

import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mmlvision.cli.messages import printable
from mmlvision.results import tables
from mmlvision.results.kinds import counted

Columns = dict[str, list[Any]]
Table = tuple[str, Columns]  # a kind, and its shapes

PICTURE_DIGITS = "%.8g"  # a thousandth of a pixel in the widest picture
ALL_DIGITS = "%r"
FINEST_SHOWN = 1e-8  # an error of less is not written out in decimals
DETAILS = (
    "rho",
    "theta",
    "width",
    "roundness",
    "center_",
    "diameter",
    "pixel_size",
    "label",
)  # that a table to read leaves out


class Text(NamedTuple):
    header: str  # written once, above all the rows
    rows: str


def as_text(
    columns: Sequence[Table], style: str, file: str, frame: int | None, *, picture: bool, header: Sequence[str] = ()
) -> Text:
    """One row a shape. Only a picture's rows have a frame. A CSV that has begun keeps the columns of its `header`."""
    lead: dict[str, Any] = {"file": file, "frame": frame or 0} if picture else {"file": file}
    if style == "csv":
        return as_csv(columns, lead, PICTURE_DIGITS if picture else ALL_DIGITS, header)
    if style == "jsonl":
        records = (lead | {"kind": kind} | record for kind, part in columns for record in tables.records(part))
        return Text("", "".join(json.dumps(record) + "\n" for record in records))
    title = printable(file) + ("" if frame is None else f", frame {frame}")
    blocks = [readable(title, kind, part, picture) for kind, part in columns if any(part.values())]
    return Text("", "".join(blocks) or f"{title}: no shapes\n\n")


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def path_cell(path: str) -> str:
    """A path that no spreadsheet takes for a formula: `=1+1.png` becomes `./=1+1.png`, which is the same file."""
    return quoted(path if path[:1].isalnum() or path[:1] in "./\\_" else f"./{path}")


def as_csv(columns: Sequence[Table], lead: dict[str, Any], digits: str, header: Sequence[str]) -> Text:
    names = header[len(lead) + 1 :] or list(dict.fromkeys(name for _, part in columns for name in part))
    start = ",".join(path_cell(cell) if isinstance(cell, str) else str(cell) for cell in lead.values())
    rows: list[str] = []
    for kind, part in columns:
        pattern = ",".join([start.replace("%", "%%"), kind, *(digits if name in part else "" for name in names)]) + "\n"
        rows.extend(pattern % row for row in zip(*(part[name] for name in names if name in part), strict=True))
    return Text(",".join([*lead, "kind", *names]) + "\n", "".join(rows))


def readable(title: str, kind: str, columns: Columns, picture: bool) -> str:
    """A picture's many shapes take a line each. Those among points have their errors on a second line."""
    count = len(next(iter(columns.values())))
    shown = [name for name in columns if not (name.endswith("_error") or name.startswith(DETAILS))]
    if picture:
        shown = [name for name in columns if name in (*shown, "radius_error", "degrees_error")]
        cells = [
            ["#", *map(str, range(count))],
            *([name, *tables.formatted(np.array(columns[name]))] for name in shown),
        ]
    else:
        cells = [["#", *(cell for label in columns["label"] for cell in (str(label), "error"))]]
        cells += [[name, *with_errors(columns[name], columns.get(f"{name}_error"))] for name in shown]
    lines = (line.rstrip() for line in tables.aligned(list(zip(*cells, strict=True))))
    return "\n".join([f"{title}: {counted(count, kind)}", *lines, "\n"])


def with_errors(values: list[float], errors: list[float] | None) -> list[str]:
    """Each value and then its error, with the decimals that give the least error two digits."""
    least = min((error for error in errors or () if 0 < error < math.inf), default=0)
    if errors and least > FINEST_SHOWN:
        decimals = max(1 - math.floor(math.log10(least)), 0)
        return [f"{number + 0.0:.{decimals}f}" for pair in zip(values, errors, strict=True) for number in pair]
    doubts = [f"{error:.2g}" for error in errors] if errors else [""] * len(values)
    return [cell for pair in zip(tables.formatted(np.array(values)), doubts, strict=True) for cell in pair]
