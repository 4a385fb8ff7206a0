"""Cuts lines of text into cells, and finds the delimiter that does it."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from mmlvision.io.numerals import SPREADSHEET_ERROR, is_number

SPACES = " "  # as a delimiter, any run of spaces and tabs
COMMENT = re.compile(rf"\s*(?:(?!{SPREADSHEET_ERROR})#+|//|%|```)")
REMARK = re.compile(rf"[ \t](?!{SPREADSHEET_ERROR})#(?:\s[^\"]*|[^\",;|\t]*)$")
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
    return max((",", SPACES), key=lambda mark: sum(sum(map(is_number, row)) / len(row) for row in rows[mark]))
