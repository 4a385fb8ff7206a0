"""Decides which columns of a table are the coordinates."""

import re
from collections.abc import Sequence

from mmlvision.io.numerals import MISSING, is_number, whole_number

Columns = Sequence[str | int]

UNIT = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
SYNONYMS = {"easting": "x", "northing": "y", "elevation": "z", "elev": "z", "altitude": "z"}
PERHAPS_Z = {"z", "height", "depth"}
COUNTED = 4  # rows: fewer may count up by chance
RUN = 8  # rows that must count from 0 or 1, where the coordinates beside them are whole numbers too
WIDEST = 16  # cells that describe one point, with its colour, normal and more; a longer row may be one axis of many
ADVICE = "Name the coordinates with --columns, such as x,y,z or 1,2,3 (in Python, columns= counts from 0)"


def words(name: str) -> tuple[str, ...]:
    """A column's name without its case, punctuation and unit: 'PosX [mm]' is ('pos', 'x')."""
    return tuple(SYNONYMS.get(word.lower(), word.lower()) for word in WORD.findall(UNIT.sub(" ", name)))


def axis_groups(names: Sequence[str]) -> list[list[int]]:
    """The columns whose names differ only in x, y and z. Where those letters stand alone, only they count."""
    places: dict[tuple[str, ...], list[int]] = {}
    for index, name in enumerate(names):
        places.setdefault(words(name), []).append(index)
    groups = {}
    for x in places:
        y, z = (tuple(axis if word == "x" else word for word in x) for axis in "yz")
        if "x" in x and y in places:
            groups[x] = places[x] + places[y] + places.get(z, [])
    return [groups[("x",)]] if ("x",) in groups else list(groups.values())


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


def field_columns(names: Sequence[str], columns: Columns | None) -> list[int]:
    """The places of the coordinates, in a format that names every field."""
    places = chosen_columns(columns, names, len(names)) if columns else named_columns(names)
    if places is None:
        raise ValueError(f"none of the fields {', '.join(names)} are called x and y. {ADVICE}")
    return places


def numeric_columns(rows: Sequence[Sequence[str]]) -> list[int]:
    """The columns in which at least half of the filled cells are numbers."""
    filled = ([cell for cell in column if cell] for column in zip(*rows, strict=True))
    return [index for index, cells in enumerate(filled) if cells and 2 * sum(map(is_number, cells)) >= len(cells)]


def unnamed_columns(rows: Sequence[Sequence[str]], *, xyz_first: bool, titled: bool) -> list[int]:
    """The coordinates among columns that no header calls x and y. Raises where that would be a guess.

    Row numbers, colours and classes are whole numbers, which is what tells them from measured coordinates.
    """
    if len(rows) in (2, 3) and len(rows[0]) > WIDEST:
        raise ValueError(f"expected one point a row; got {len(rows)} rows of {len(rows[0]):,}. Save it transposed")
    cells = [[cell for cell in column if not MISSING.fullmatch(cell)] for column in zip(*rows, strict=True)]
    numeric = numeric_columns(rows)
    measured = [index for index in numeric if None in map(whole_number, cells[index])]
    if len(numeric) < 2:
        raise ValueError("expected at least two columns of numbers")
    for index, column in enumerate(cells):
        if len(numeric) < 3 and index not in numeric and column and re.search(r"\d[.,]\d|^[(\[]", column[0]):
            raise ValueError(f"column {index + 1} holds text such as {column[0]!r}, and may be a coordinate. {ADVICE}")
    first = cells[numeric[0]]
    consecutive = list(map(whole_number, first[:RUN])) in (list(range(RUN)), list(range(1, RUN + 1)))
    rising = counts_rows(first) and len(numeric) > (2 if measured or consecutive else 3)
    before_three = len(numeric) > 3 and measured[:3] == numeric[1:4]
    if rising and before_three and len(measured) == 3:
        return measured
    before_two = len(numeric) == 3 and measured == numeric[1:] and len(first) >= RUN
    if rising or ((before_three or before_two) and len(set(first)) == len(first)):  # the rows may have been sorted
        raise ValueError(f"column {numeric[0] + 1} may number the rows or be a coordinate. {ADVICE}")
    mixed = titled and len(numeric) == 3 and len(measured) == 2
    if (len(numeric) <= 3 and not mixed) or measured == numeric[:3] or (xyz_first and not titled):
        return numeric[:3]
    raise ValueError(f"there are {len(numeric)} columns of numbers, and no header calls any x and y. {ADVICE}")


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether a column holds whole numbers that only rise."""
    numbers = [number for number in map(whole_number, cells) if number is not None and number >= 0]
    return COUNTED <= len(numbers) == len(cells) and numbers == sorted(set(numbers))
