"""Columns of numbers as text, HTML and JSON records."""

import math
from typing import Any

import numpy as np

from mmlvision.arrays import Floats

SHOWN_ROWS = 10  # a printed result fits on a screen
PLAIN_RANGE = (0.1, 1e10)  # columns of this size print with three decimals, which survey coordinates need too


def axis_names(dimensions: int) -> list[str]:
    """x, y, z; or x0, x1, ... past three dimensions."""
    return list("xyz"[:dimensions]) if dimensions <= 3 else [f"x{axis}" for axis in range(dimensions)]


def named(pattern: str, names: list[str], table: Floats) -> dict[str, Floats]:
    """The columns of a table, each under its name set into the pattern."""
    return {pattern.format(name): column for name, column in zip(names, table.T, strict=True)}


def records(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """One dictionary per row. JSON has no infinity, so None stands for it."""
    finite = ([value if math.isfinite(value) else None for value in column] for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*finite, strict=True)]


def formatted(column: Floats) -> list[str]:
    if column.dtype.kind != "f":
        return [str(value) for value in column]
    style = ".3f" if PLAIN_RANGE[0] <= abs(column[np.isfinite(column)]).max(initial=0) < PLAIN_RANGE[1] else ".4g"
    return [format(value + 0.0, style) for value in column]


def cells(columns: dict[str, Floats]) -> list[tuple[str, ...]]:
    """The header and the first rows, each led by its number."""
    count = len(columns["bits"])
    texts = [["", *map(str, range(min(count, SHOWN_ROWS)))]]
    texts += [[name, *formatted(column[:SHOWN_ROWS])] for name, column in columns.items()]
    return list(zip(*texts, strict=True)) + [("...",) * len(texts)] * (count > SHOWN_ROWS)


def aligned(rows: list[tuple[str, ...]]) -> list[str]:
    """Lines of text in which each column is flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]


def as_text(title: str, columns: dict[str, Floats]) -> str:
    if not len(columns["bits"]):
        return title
    return "\n".join([title, *aligned(cells(columns))])


def as_html(title: str, columns: dict[str, Floats]) -> str:
    if not len(columns["bits"]):
        return f"<p>{title}</p>"
    header, *rows = cells(columns)
    head = "".join(f"<th>{name}</th>" for name in header)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<table><caption>{title}</caption><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
