"""Reads points from CSV, TSV, XYZ and other delimited text."""

import io
import itertools
import json
import re
from collections.abc import Iterator

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.io.counts import MAX_TEXT_BYTES, check_complete, check_count
from mmlvision.io.files import file_size
from mmlvision.io.layout import SAMPLE, Hints, Layout, find_layout
from mmlvision.io.numerals import is_number, looks_cut, to_number
from mmlvision.io.rows import SCAN_COUNT, SPACES, split

BLOCK = 1 << 20  # characters read at a time, and the longest line
QUOTED = 40  # characters of a faulty cell that a message shows
TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|mean|average):?", re.IGNORECASE)


def read_delimited(file: io.BufferedReader, hints: Hints, *, xyz_first: bool) -> Floats:
    """`xyz_first` says that the format puts x, y and z first, and perhaps a count on the line above each scan."""
    blocks = line_blocks(file)
    top = next(blocks, "").split("\n")
    layout = find_layout(top, hints, xyz_first=xyz_first)
    stated = leading_counts(top[: layout.start], layout.delimiter) if xyz_first else []
    promised = sum(stated) if hints.skip is None else 0  # points, up to the end of the present scan
    parts, count, line, tail = [], 0, layout.start + 1, [""]
    for block in itertools.chain(["\n".join(top[layout.start :])], blocks):
        pieces = SCAN_COUNT.split(block) if stated else [block]
        for rows, next_count in itertools.zip_longest(pieces[::2], pieces[1::2]):
            check_count(promised)
            lines = rows.split("\n")
            parts.append(parse(rows, lines, line, layout))
            check_count(count := count + len(parts[-1]))
            line += len(lines) - 1
            tail = tail[:-1][-SAMPLE:] + lines[-SAMPLE:]
            if next_count:
                check_complete(count, promised)
                promised = count + int(next_count)
    check_end(tail, layout)
    check_complete(count, promised)
    return np.concatenate(parts)


def leading_counts(lines: list[str], delimiter: str) -> list[int]:
    """The counts that a file begins with. A number further down in a title may be a year."""
    counts = (SCAN_COUNT.match(line) for line in lines if split(line, delimiter))
    return [int(count[1]) for count in itertools.takewhile(bool, counts) if count]


def line_blocks(file: io.BufferedReader) -> Iterator[str]:
    """The file's text, in pieces that end with a line."""
    if (size := file_size(file)) > MAX_TEXT_BYTES:
        raise ValueError(f"the file has {size:,} bytes, and the limit for text is {MAX_TEXT_BYTES:,}")
    file.seek(0)
    with io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors="replace") as text:
        while block := text.read(BLOCK):
            rest = text.readline(BLOCK)
            if len(rest) == BLOCK or "\0" in block or "\0" in rest:
                raise ValueError("expected lines of text, or an NPY, PLY, PCD, LAS, LAZ or KITTI .bin file")
            yield block + rest


def decoded(start: bytes) -> str:
    """A file's first bytes as `line_blocks` would read them."""
    return io.TextIOWrapper(io.BytesIO(start), json.detect_encoding(start), errors="replace").read()


def parse(block: str, lines: list[str], first_line: int, layout: Layout) -> Floats:
    """NumPy reads a block of plain numbers. What it refuses is read a cell at a time, which also finds the fault."""
    if (points := parse_plain(block, lines, layout)) is not None:
        return points
    rows = (split(line, layout.delimiter) for line in lines)
    values = [parse_row(cells, line, layout) for line, cells in enumerate(rows, first_line) if cells]
    return np.array(values, float).reshape(-1, len(layout.columns))


def parse_plain(block: str, lines: list[str], layout: Layout) -> Floats | None:
    if block.isspace() or len(block) < layout.width or any(mark in block for mark in ("#", "//", "%", "`")):
        return None
    if layout.decimal == ",":
        if layout.delimiter == ",":
            return None
        lines = block.replace(".", "_").replace(",", ".").split("\n")
    fields = [(str(index), "f8" if index in layout.columns else "U1") for index in range(layout.width)]
    delimiter = None if layout.delimiter == SPACES else layout.delimiter
    try:
        table = np.loadtxt(lines, fields, comments=None, delimiter=delimiter, quotechar='"', ndmin=1)
    except ValueError:
        return None
    if len(table) != len(lines) - lines.count(""):  # a stray quote swallowed some lines
        return None
    return np.stack([table[str(column)] for column in layout.columns], axis=1)


def parse_row(cells: list[str], line: int, layout: Layout) -> list[float]:
    # Spreadsheets leave out empty cells at a row's end, but between spaces nothing shows which cell is missing.
    least = layout.width if layout.delimiter == SPACES else max(layout.columns) + 1
    if len(cells) < least or any(cells[layout.width :]) or (len(cells) < layout.width and layout.delimiter == ","):
        if sum(cell.count('"') for cell in cells) % 2:
            raise ValueError(f"line {line} ends a quoted cell that has a line break in it. Keep each row on one line")
        raise ValueError(
            f"line {line} has {len(cells)} fields where other rows have {layout.width}: "
            f"{layout.delimiter.join(cells)[:QUOTED]!r}. The file is cut short, or the line is no point and needs a #"
        )
    values = []
    for column in layout.columns:
        cell = cells[column]
        if (value := to_number(cell, layout.decimal)) is None:
            advice = (
                f"The decimal mark was taken to be {layout.decimal!r}; --decimal sets it (decimal= in Python)"
                if is_number(cell)
                else "Correct it, or put a # before a line that is no point"
            )
            raise ValueError(f"line {line}, column {column + 1}: {cell[:QUOTED]!r} is not a number. {advice}")
        values.append(value)
    return values


def check_end(lines: list[str], layout: Layout) -> None:
    """Refuses a last row that is a spreadsheet's total, or that breaks off."""
    rows = [cells for line in lines if (cells := split(line, layout.delimiter))]
    if len(rows) < 2:
        return
    if total := next(filter(TOTAL.fullmatch, set(rows[-1]) - set(rows[-2])), None):
        raise ValueError(f"the last row is marked {total!r}, so it seems no point. Remove it, or put a # before it")
    if split(lines[-1], layout.delimiter):
        short = len(rows[-1]) < min(map(len, rows[:-1]))
        if short or looks_cut(rows[-1][-1], [row[-1] for row in rows[:-1]]):
            raise ValueError(f"the file is cut short at {lines[-1][-QUOTED:]!r}. If that row is whole, end the line")
