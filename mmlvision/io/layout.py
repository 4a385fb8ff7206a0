"""Works out, from the top of a text file, where its points are and how they are written."""

from collections.abc import Sequence
from typing import NamedTuple

from mmlvision.io.columns import (
    UNIT,
    Columns,
    axis_groups,
    chosen_columns,
    counts_rows,
    named_columns,
    numeric_columns,
    unnamed_columns,
    words,
)
from mmlvision.io.numerals import decimal_mark, is_number
from mmlvision.io.rows import COMMENT, SCAN_COUNT, SPACES, find_delimiter, number_rows, split, usual_rows

SAMPLE = 200  # lines looked at from the top, and as many again spread over the rest


class Hints(NamedTuple):
    """What the user says about a file. None leaves it to the file."""

    columns: Columns | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip: int | None = None


class Layout(NamedTuple):
    start: int  # lines above the first point
    delimiter: str
    decimal: str
    width: int  # cells in a row
    columns: list[int]


def find_layout(lines: Sequence[str], hints: Hints, *, xyz_first: bool) -> Layout:
    body = sample(lines[hints.skip or 0 :])
    delimiter = hints.delimiter or find_delimiter(body)
    rows = usual_rows(number_rows(body, delimiter))
    if not rows:
        raise ValueError("found no points: expected rows of at least two numbers, between commas, semicolons or spaces")
    width = len(rows[0])
    start = first_point(lines, delimiter, rows) if hints.skip is None else hints.skip
    while xyz_first and hints.skip is None and start + 1 < len(lines) and SCAN_COUNT.match(lines[start]):
        start += 1
    names = find_names(lines[:start], delimiter, rows, hints.columns)
    rows = [row for line in sample(lines[start:]) if len(row := split(line, delimiter)) == width]
    if hints.columns:
        columns = chosen_columns(hints.columns, names, width)
    else:
        columns = named_columns(names) or unnamed_columns(rows, xyz_first=xyz_first, titled=bool(names))
    decimal = hints.decimal or decimal_mark((row[column] for row in rows for column in columns), delimiter)
    return Layout(start, delimiter, decimal, width, columns)


def sample(lines: Sequence[str]) -> list[str]:
    return [*lines[:SAMPLE], *lines[SAMPLE :: len(lines) // SAMPLE + 1]]


def first_point(lines: Sequence[str], delimiter: str, rows: list[list[str]]) -> int:
    """The first line that is a point, or was meant as one: a faulty point must not pass for a title."""
    numeric = numeric_columns(rows)
    needed = len(numeric) // 2 + 1 if delimiter == SPACES else (len(numeric) + 1) // 2

    def is_point(cells: list[str]) -> bool:
        if len(cells) != len(rows[0]):
            return len(cells) > 1 and all(map(is_number, cells))
        count = sum(is_number(cells[column]) for column in numeric)
        return count >= needed or 0 < count == sum(bool(cell) for cell in cells)

    header = -1
    for index, line in enumerate(lines[:SAMPLE]):
        cells = split(line, delimiter)
        if len(cells) == len(rows[0]):
            if all(is_number(cells[column]) for column in numeric):
                break
            if axis_groups(cells):
                header = index
    for index in range(header + 1, len(lines)):
        cells = split(lines[index], delimiter)
        if header < 0 and numbers_columns(cells, rows[1:], index):
            header = index
        elif is_point(cells) or (header >= 0 and any(map(is_number, cells))):
            return index
    raise ValueError("found no points below the header")


def numbers_columns(cells: list[str], later: list[list[str]], line: int) -> bool:
    """Whether a row is the header ',0,1,2' that pandas writes. Without the first comma, it may also be a point."""
    counted = [str(number) for number in range(len(cells))]
    if len(cells) > 2 and cells == ["", *counted[:-1]]:
        return True
    if len(cells) > 1 and cells == counted and later and not any(cell.isdecimal() for row in later for cell in row):
        raise ValueError(
            f"line {line + 1} may be a point or may number the columns. "
            f"Pass --skip {line + 1} if it is a header, or --skip {line} if it is a point (skip= in Python)"
        )
    return False


def find_names(above: Sequence[str], delimiter: str, rows: list[list[str]], wanted: Columns | None) -> list[str]:
    """The header among the lines above the points, which may be a comment. Empty if there is none."""
    width = len(rows[0])
    filled = max(index + 1 for row in rows for index, cell in enumerate(row) if cell)
    numeric = numeric_columns(rows)
    asked = {column.lower() for column in wanted or () if isinstance(column, str)}
    numbered = delimiter != "," and counts_rows([row[0] for row in rows])
    fallback: list[str] = []
    for number in range(len(above), max(len(above) - SAMPLE, 0), -1):
        line = above[number - 1]
        names = as_names(line, delimiter)
        known = asked <= {name.lower() for name in names} if asked else bool(axis_groups(names))
        tabular = delimiter != SPACES and delimiter in line and not COMMENT.match(line)
        if known and numbered and len(names) == filled - 1:  # R and pandas give the rows' numbers no name
            names = ["", *names]
        if len(names) >= filled and not any(names[width:]):
            if known:
                return names[:width]
            if tabular and not fallback and all(names[column] for column in numeric):
                fallback = names[:width]
        elif known and not wanted and words(names[0]) in (("x",), ("y",), ("z",)):
            raise ValueError(
                f"the header on line {number} names {len(names)} columns, but the rows have {filled}. If commas "
                "are both decimal marks and delimiters, save with semicolons; else pass --columns, such as 1,2,3"
            )
    return fallback


def as_names(line: str, delimiter: str) -> list[str]:
    """A line read as column names. In a comment they may follow 'columns:', and need not have the rows' delimiter."""
    if comment := COMMENT.match(line):
        line = line[comment.end() :].rpartition(": ")[2]
    if delimiter != SPACES and delimiter in line:
        return split(line, delimiter)
    return split(UNIT.sub(" ", line).replace(",", " "), SPACES)
