"""Cuts lines of text into cells, and finds the delimiter that does it."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from mmlvision.io.numerals import SPREADSHEET_ERROR, is_number

SPACES = " "  # as a delimiter, any run of spaces and tabs
COMMENT = re.compile(rf"\s*(?:(?!{SPREADSHEET_ERROR})#+|//|%|```)")
REMARK = re.compile(rf"[ \t](?!{SPREADSHEET_ERROR})#(?:\s[^\"]*|[^\",;|\t]*)$")
STRADDLING = re.compile(r"\d\S*\s(?:.*\s)?[+-]?\d+")  # between two commas: one number's end, and the next one's start
SCAN_COUNT = re.compile(r'^[ \t"]*(\d{1,18})[ \t",;|]*$', re.MULTILINE)  # a spreadsheet pads it to the rows' width
SPACED_CELL = re.compile(r'"([^"]*)"|([^ \t]+)')


def split(line: str, delimiter: str) -> list[str]:
    """A line's cells. A comment has none, and nor has a row of bare delimiters."""
    if COMMENT.match(line):
        return []
    line = REMARK.sub("", line) if delimiter == SPACES or " #" in line else line
    if delimiter == SPACES:
        cells = [quoted or bare for quoted, bare in SPACED_CELL.findall(line)]
    else:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    cells = [cell.strip() for cell in cells]
    return cells if any(cells) else []


def number_rows(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    """The rows that hold two numbers or more."""
    rows = (split(line, delimiter) for line in lines if delimiter in line or delimiter == SPACES)
    return [row for row in rows if sum(map(is_number, row)) >= 2]


def usual_rows(rows: Sequence[list[str]]) -> list[list[str]]:
    """The rows of the commonest length."""
    lengths = Counter(map(len, rows))
    usual = max(lengths, key=lambda length: (lengths[length], length), default=0)
    return [row for row in rows if len(row) == usual]


def find_delimiter(lines: Sequence[str]) -> str:
    """Semicolons, bars and tabs are never part of a number, so they go before commas and spaces."""
    rows = {delimiter: number_rows(lines, delimiter) for delimiter in (";", "|", "\t", ",", SPACES)}
    most = max(map(len, rows.values()))
    if len(usual_rows(rows["\t"])) < len(usual_rows(rows[SPACES])) == len(rows[SPACES]):
        rows["\t"] = []  # the tabs only line the columns up
    for delimiter in ";|\t":
        if 2 * len(rows[delimiter]) > most:
            return delimiter
    return commas_or_spaces(rows[","], rows[SPACES])


def commas_or_spaces(by_commas: list[list[str]], by_spaces: list[list[str]]) -> str:
    """Either can be part of a number: '461,13 855,47' is two fractions, or three whole numbers."""

    def share_of_numbers(rows: list[list[str]]) -> float:
        return sum(sum(map(is_number, row)) / len(row) for row in rows)

    if share_of_numbers(by_commas) < share_of_numbers(by_spaces):
        return SPACES
    straddling = any(STRADDLING.fullmatch(cell) for row in by_commas for cell in row)
    spaced = [cell for row in usual_rows(by_spaces) for cell in row if is_number(cell)]
    fractions = [cell for cell in spaced if "," in cell]
    if not (straddling and fractions) or len(usual_rows(by_spaces)) < len(usual_rows(by_commas)):
        return ","
    if 2 * len(fractions) > len(spaced):
        return SPACES
    raise ValueError(
        f"the comma in {fractions[0]!r} may be a decimal mark or may part two cells. "
        "Name the delimiter with --delimiter , or --delimiter space (delimiter= in Python)"
    )
