"""Decides which columns of a table are the coordinates."""

import re
from collections.abc import Sequence

from mmlvision.io.numerals import MISSING, is_number

Columns = Sequence[str | int]

UNIT = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
SYNONYMS = {"easting": "x", "northing": "y", "elevation": "z", "elev": "z", "altitude": "z"}
PERHAPS_Z = {"z", "height", "depth"}
WHOLE = re.compile(r"[+-]?\d+(?:[.,]0*)?")
COUNTED = 4  # rows: fewer may count up by chance
ADVICE = "Name the coordinates with --columns, such as x,y,z or 1,2,3 (in Python, columns= counts from 0)"


def words(name: str) -> tuple[str, ...]:
    """A column's name without its case, punctuation and unit: 'PosX [mm]' is ('pos', 'x')."""
    return tuple(SYNONYMS.get(word.lower(), word.lower()) for word in WORD.findall(UNIT.sub(" ", name)))


def axis_groups(names: Sequence[str]) -> list[list[int]]:
    """The columns whose names differ only in x, y and z. Where those letters stand alone, only they count."""
    spelled = [words(name) for name in names]
    groups = []
    for first, name in enumerate(spelled):
        if "x" in name:
            y, z = (tuple(axis if word == "x" else word for word in name) for axis in "yz")
            if y in spelled:
                groups.append([first, *(index for axis in (y, z) for index, it in enumerate(spelled) if it == axis)])
    return [group for group in groups if spelled[group[0]] == ("x",)] or groups


def chosen_columns(columns: Columns, names: Sequence[str], width: int) -> list[int]:
    """The places of the columns that the user asked for."""
    places = []
    for column in columns:
        if isinstance(column, str):
            found = [index for index, name in enumerate(names) if name == column]
            found = found or [index for index, name in enumerate(names) if name.lower() == column.lower()]
            if len(found) != 1:
                listed = f"the columns are {', '.join(map(repr, names))}" if names else "the file has no header"
                raise ValueError(f"columns: expected one column named {column!r}, but {listed}")
            places.append(found[0])
        elif 0 <= column < width:
            places.append(int(column))
        else:
            raise ValueError(f"columns: the file has only {width} columns")
    if len(set(places)) < len(places):
        raise ValueError("columns: expected each column once")
    return places


def named_columns(names: Sequence[str]) -> list[int] | None:
    """The places of x, y and perhaps z, if a header names them."""
    groups = axis_groups(names)
    if not groups:
        return None
    group = groups[0]
    if len(groups) > 1 or len({words(names[index]) for index in group}) < len(group):
        listed = ", ".join(repr(names[index]) for index in sorted({index for group in groups for index in group}))
        raise ValueError(f"several columns could be the coordinates: {listed}. {ADVICE}")
    third = [index for index, name in enumerate(names) if index not in group and PERHAPS_Z & set(words(name))]
    if len(group) == 3 or not third:
        return group
    if len(third) == 1 and "easting" in names[group[0]].lower():
        return group + third
    raise ValueError(f"the column {names[third[0]]!r} may or may not be the third coordinate. {ADVICE}")


def numeric_columns(rows: Sequence[Sequence[str]]) -> list[int]:
    """The columns in which at least half of the filled cells are numbers."""
    filled = ([cell for cell in column if cell] for column in zip(*rows, strict=True))
    return [index for index, cells in enumerate(filled) if cells and 2 * sum(map(is_number, cells)) >= len(cells)]


def unnamed_columns(rows: Sequence[Sequence[str]], *, xyz_first: bool, titled: bool) -> list[int]:
    """The coordinates among columns that no header calls x and y. Raises where that would be a guess.

    Row numbers, colours and classes are whole numbers, which is what tells them from measured coordinates.
    """
    cells = [[cell for cell in column if not MISSING.fullmatch(cell)] for column in zip(*rows, strict=True)]
    numeric = numeric_columns(rows)
    measured = [index for index in numeric if not all(map(WHOLE.fullmatch, cells[index]))]
    if len(numeric) < 2:
        raise ValueError("expected at least two columns of numbers")
    for index, column in enumerate(cells):
        if index not in numeric and len(numeric) < 3 and column and re.search(r"\d[.,]\d|^[(\[]", column[0]):
            raise ValueError(f"column {index + 1} holds text such as {column[0]!r}, and may be a coordinate. {ADVICE}")
    numbered = len(numeric) > 2 and bool(measured) and counts_rows(cells[numeric[0]])
    if numbered:
        if measured == numeric[1:4] and len(measured) == 3:
            return measured
        raise ValueError(f"column {numeric[0] + 1} may number the rows or be a coordinate. {ADVICE}")
    mixed = titled and len(numeric) == 3 and len(measured) == 2
    if (len(numeric) <= 3 and not mixed) or measured == numeric[:3] or (xyz_first and not titled):
        return numeric[:3]
    raise ValueError(f"there are {len(numeric)} columns of numbers, and no header calls any x and y. {ADVICE}")


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether a column holds whole numbers that only rise."""
    if len(cells) < COUNTED or not all(cell.isdecimal() for cell in cells):
        return False
    numbers = [float(cell) for cell in cells]
    return numbers == sorted(set(numbers))
