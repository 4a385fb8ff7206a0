"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable

SPREADSHEET_ERROR = r"#(?:N/A|NV\b|[A-Z/0]+[!?])"
MISSING = re.compile(rf"|[+-]?nan(?:\(ind\))?|n/?a|null|none|{SPREADSHEET_ERROR}", re.IGNORECASE)
GROUPED = r"[1-9]\d{{0,2}}(?:[{0} '\u2019]\d{{3}})+"
SPELLINGS = {
    decimal: re.compile(
        rf"[+-]?(?:(?:(?:\d+|{GROUPED.format(thousands)})(?:[{decimal}]\d+)?|[{decimal}]\d+{bare})"
        r"(?:e[+-]?\d+)?|inf(?:inity)?)",
        re.IGNORECASE | re.ASCII,
    )
    for decimal, thousands, bare in ((".", ",", r"|\d+\."), (",", ".", ""))
}
UNGROUPED = re.compile(r"[+-]?\d+(?:[.,]\d*)?(?:e[+-]?\d+)?", re.IGNORECASE)
PLAIN = {".": str.maketrans("", "", ", '\u2019"), ",": str.maketrans(",", ".", ". '\u2019")}
HABIT = 8  # rows: fewer say little about how many decimals a file is written with
DROPPED_ZEROS = 3  # digits that a number may lack by chance, where final zeros are not written


def tidy(cell: str) -> str:
    """Replaces full-width digits, no-break spaces and typographic minus signs."""
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("\u2212", "-")


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, with either decimal mark. NaN counts, and an empty cell does not."""
    cell = tidy(cell)
    return bool(SPELLINGS["."].fullmatch(cell) or SPELLINGS[","].fullmatch(cell) or (cell and MISSING.fullmatch(cell)))


def to_number(cell: str, decimal: str) -> float | None:
    """A cell's value: NaN if it is marked as missing, and None if it is no number."""
    cell = tidy(cell)
    if SPELLINGS[decimal].fullmatch(cell):
        return float(cell.translate(PLAIN[decimal]))
    return math.nan if MISSING.fullmatch(cell) else None


def whole_number(cell: str) -> float | None:
    """The value of a whole number, however it is written: 12, 12.0, 12,00 or 1.2e+01."""
    if not UNGROUPED.fullmatch(cell := tidy(cell)):
        return None
    value = float(cell.replace(",", "."))
    return value if value.is_integer() else None


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """The decimal mark that reads the most cells. Raises if both read them all, and as different numbers."""
    numbers = [cell for cell in map(tidy, cells) if is_number(cell) and not MISSING.fullmatch(cell)]
    points, commas = (sum(bool(SPELLINGS[mark].fullmatch(cell)) for cell in numbers) for mark in ".,")
    if points != commas:
        return "." if points > commas else ","
    with_point, with_comma = ([cell for cell in numbers if mark in cell] for mark in ".,")
    # Files have semicolons where the comma is the decimal mark, and there a point may group thousands.
    if delimiter != ";":
        doubtful = with_comma
    elif with_point and len(with_point) < len(numbers):
        doubtful = with_point
    else:
        return "," if with_comma else "."
    if doubtful:
        raise ValueError(
            f"the mark in {doubtful[0]!r} may be a decimal mark or may group thousands. "
            "Name the decimal mark with --decimal , or --decimal . (decimal= in Python)"
        )
    return "."


def looks_cut(last: str, earlier: list[str]) -> bool:
    """Whether a file's last cell is shorter than all those above it lead one to expect."""
    if not earlier or not all(map(is_number, earlier)):
        return False
    if not last:
        return True
    lengths = {decimals(cell) for cell in earlier}
    margin = 0 if len(lengths) == 1 else DROPPED_ZEROS
    return len(earlier) >= HABIT and decimals(last) < min(lengths) - margin


def decimals(cell: str) -> int:
    """The number of characters after the decimal mark."""
    parts = re.split("[.,]", cell)
    return len(parts[-1]) if len(parts) > 1 else 0
