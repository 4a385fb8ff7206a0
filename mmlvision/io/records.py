"""Reads a stated number of rows of named fields, as bytes or as text. PLY and PCD files hold such rows."""

import io
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mmlvision.arrays import Floats
from mmlvision.io.columns import Columns, field_columns
from mmlvision.io.counts import check_complete
from mmlvision.io.delimited import check_end, decoded, line_blocks, parse
from mmlvision.io.files import bytes_left
from mmlvision.io.layout import SAMPLE, Layout
from mmlvision.io.rows import SPACES

HEADER_BYTES = 1 << 20  # searched for the header's end; a mesh may list thousands of textures in its comments
CHUNK_BYTES = 1 << 22  # read at a time, so that the fields that are left out take no memory
BLOCK_LINES = 1 << 14  # of text, parsed at a time


class Field(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    length: int = 1  # numbers in each row

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.length


def read_header(file: BinaryIO, last_word: str) -> list[list[str]]:
    """The words of each line, down to the one that starts with `last_word`. The file is left just after that line."""
    start = file.read(HEADER_BYTES)
    ending = rf"(?<=[\r\n])[ \t]*{last_word}\b[^\r\n]*"
    text = decoded(start)
    if not (end := re.search(ending + "\n", text, re.I)):
        raise ValueError(f"expected a header that ends with a line {last_word!r}; the file is cut short or has none")
    # Only the line before tells whether a 10 after the last line's carriage return is a line feed or data.
    if binary := re.search(rb"(\r\n|\r|\n)" + ending.encode() + rb"(?:\1|\r?\n)", start, re.I):
        file.seek(binary.end())
    return [line.split() for line in text[: end.end() - 1].split("\n")]


def as_count(word: str, what: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", word):
        raise ValueError(f"expected a count as the header's {what}; got {word[:40]!r}")
    return int(word)


def chosen_fields(fields: Sequence[Field], columns: Columns | None) -> list[int]:
    places = field_columns([field.name for field in fields], columns)
    for field in (fields[place] for place in places):
        if field.length != 1:
            raise ValueError(f"expected one number a point in the field {field.name!r}, and it holds a list")
    return places


def from_records(records: NDArray[Any], columns: Columns | None) -> Floats:
    """The coordinates in a structured array."""
    names = records.dtype.names or ()
    fields = [Field(name, records.dtype[name].base, int(np.prod(records.dtype[name].shape))) for name in names]
    return np.stack([records[names[place]].ravel() for place in chosen_fields(fields, columns)], axis=1, dtype=float)


def binary_rows(file: BinaryIO, fields: Sequence[Field], count: int, columns: Columns | None) -> Floats:
    places = chosen_fields(fields, columns)
    *offsets, size = itertools.accumulate((field.size for field in fields), initial=0)
    check_complete(max(bytes_left(file), 0) // size, count)
    points = np.empty((count, len(places)))
    for chunk in np.array_split(points, min(count * size // CHUNK_BYTES + 1, count)):
        data = file.read(len(chunk) * size)
        for axis, place in enumerate(places):
            chunk[:, axis] = np.ndarray(len(chunk), fields[place].dtype, data, offsets[place], size)
    return points


class TextRows:
    """The rows below a header, taken in order. Numbers keep all their digits, whatever type the header gives them."""

    def __init__(self, file: io.BufferedReader, header_lines: int) -> None:
        lines = itertools.chain.from_iterable(map(io.StringIO, line_blocks(file)))
        self.lines = itertools.islice(lines, header_lines, None)
        self.line = header_lines + 1  # the number of the next

    def blocks(self, count: int) -> Iterator[tuple[int, list[str]]]:
        """The lines that hold the next `count` rows, in blocks, each after its first line's number."""
        while count and (lines := list(itertools.islice(self.lines, min(count, BLOCK_LINES)))):
            count -= len(lines) - sum(map(str.isspace, lines))
            self.line += len(lines)
            yield self.line - len(lines), lines
        if count:
            raise ValueError(f"the file is cut short on line {self.line:,}: its header promises {count:,} more rows")

    def skip(self, count: int) -> None:
        for _ in self.blocks(count):
            pass

    def points(self, count: int, width: int, cells: list[int], *, ragged: bool = False) -> Floats:
        """Some cells of the next rows. If they are `ragged`, any number of further cells may follow the `width`."""
        parts, tail = [], [""]
        for first_line, lines in self.blocks(count):
            if ragged:
                lines = [" ".join(line.split()[:width]) + "\n" for line in lines]
            block = "".join(lines)
            layout = Layout(0, SPACES, "," if "," in block and "." not in block else ".", width, cells)
            lines = block.split("\n")
            parts.append(parse(block, lines, first_line, layout))
            tail = tail[:-1][-SAMPLE:] + lines[-SAMPLE:]
        check_end(tail, layout)
        check_complete(sum(map(len, parts)), count)
        return np.concatenate(parts)

    def check_ended(self) -> None:
        for number, line in enumerate(self.lines, self.line):
            if line.strip("\x1a \t\n"):
                raise ValueError(f"the file has more rows than its header promises, from line {number:,} on")
