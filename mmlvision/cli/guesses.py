"""Reads guesses from a table that `mmlvision detect` wrote, as it is or as a spreadsheet saved it again."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.io.delimited import decoded
from mmlvision.io.files import reading
from mmlvision.measuring.functions import COLUMNS, checked_guesses

NEEDED = "; ".join(f"{', '.join(names)} for {kind}" for kind, names in COLUMNS.items())


class Guesses(NamedTuple):
    shapes: list[list[float]]  # in pixels
    rows: list[int]  # of the table, from 0


def angles_beside(guesses: Guesses, kind: str, columns: dict[str, Any]) -> dict[str, Any]:
    """The angles within a quarter turn of their guesses': a level edge must not jump from 0 to pi between parts."""
    rows = np.array(guesses.shapes)

    def half_turns(name: str, given: Floats) -> Floats:
        return np.nan_to_num(np.round((given % np.pi % np.pi - columns[name]) / np.pi))

    if kind == "circle":
        return {}
    given = rows[:, 4] if kind == "ellipse" else np.arctan2(rows[:, 3] - rows[:, 1], rows[:, 2] - rows[:, 0])
    turned = {"angle": columns["angle"] + np.pi * half_turns("angle", given)}
    if kind == "line":
        turns = half_turns("theta", given + np.pi / 2)
        turned |= {"theta": columns["theta"] + np.pi * turns, "rho": columns["rho"] * (-1) ** turns}
    return {name: column.tolist() for name, column in turned.items()}


def records_in(text: str) -> Iterator[dict[str, Any]]:
    """The header is the first line that names the columns of a kind, whatever stands between them."""
    lines = [line for line in text.splitlines() if line.strip(' ,;\t"')]
    if lines and lines[0].lstrip().startswith("{"):
        yield from map(json.loads, lines)
        return
    for place, line in enumerate(lines):
        for delimiter in ",;\t":
            names = [name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter))]
            if any({*needed} <= {*names} for needed in COLUMNS.values()):
                yield from csv.DictReader(lines[place + 1 :], names, delimiter=delimiter)
                return
    raise ValueError(f"it must be a CSV or JSON Lines table with the columns {NEEDED}")


def guess_in(record: dict[str, Any], row: int) -> tuple[str, list[float]]:
    """A shape that was absent is NaN again."""
    said = str(record.get("kind") or "").strip().lower()
    for kind, names in COLUMNS.items():
        cells = [str(record.get(name, "")).strip().replace(",", ".") for name in names]
        if f"{said}s" == kind or (not said and all(cells)):
            unit = float(str(record.get("pixel_size") or "").strip().replace(",", ".") or 1)
            values = [float("nan" if cell in ("", "None") else cell) for cell in cells]
            return kind, [value if name == "angle" else value / unit for name, value in zip(names, values, strict=True)]
    raise ValueError(
        f"row {row} is no line, circle or ellipse" + (f", but a {said}" if said else f": it needs {NEEDED}")
    )


def read_guesses(path: str | Path) -> dict[str, Guesses]:
    found: dict[str, Guesses] = {}
    with reading(path) as file:
        records = list(records_in(decoded(file.read())))
        if not records:
            raise ValueError("it holds no guesses")
        if len(pictures := {(it["file"], it.get("frame")) for it in records if it.get("file")}) > 1:
            raise ValueError(f"it holds the shapes of {len(pictures):,} pictures. Keep the rows of one as the guesses")
        for row, record in enumerate(records):
            kind, shape = guess_in(record, row)
            guesses = found.setdefault(kind, Guesses([], []))
            guesses.shapes.append(shape)
            guesses.rows.append(row)
        for kind, guesses in found.items():
            checked_guesses(guesses.shapes, kind)
    return {kind.removesuffix("s"): guesses for kind, guesses in found.items()}
