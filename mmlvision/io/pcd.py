"""Reads points from the Point Cloud Library's PCD files: as text, binary or compressed."""

import itertools
import struct
from collections.abc import Sequence
from io import BufferedReader
from typing import BinaryIO

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.io.columns import Columns
from mmlvision.io.counts import check_count
from mmlvision.io.files import bytes_left
from mmlvision.io.records import CHUNK_BYTES, Field, TextRows, as_count, binary_rows, chosen_fields, read_header

Header = dict[str, list[str]]

TYPES = {f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)} | {"f2", "f4", "f8"}
PADDING = "_"  # the name of a field that only takes up room
LZF_SIZES = struct.Struct("<II")  # bytes: compressed, and unpacked
LZF_RATIO = 88  # the most that LZF expands: three bytes stand for a run of 264


def read_pcd(file: BufferedReader, columns: Columns | None) -> Floats:
    lines = read_header(file, "DATA")
    header = {words[0].upper(): words[1:] for words in lines if words}
    fields, count = stated_fields(header), stated_count(header)
    check_count(count)
    if not count:
        return np.empty((0, 3))
    match " ".join(header.get("DATA", [])).lower():
        case "ascii":
            return text_points(TextRows(file, len(lines)), fields, count, columns)
        case "binary":
            points = binary_rows(file, fields, count, columns)
            check_only_padding_follows(file)
            return points
        case "binary_compressed":
            return compressed_points(file, fields, count, columns)
        case other:
            raise ValueError(f"expected DATA ascii, binary or binary_compressed; got {other[:40]!r}")


def stated_fields(header: Header) -> list[Field]:
    """Old headers leave out the types, which are then single float32."""
    if not (names := header.get("FIELDS") or header.get("COLUMNS")):
        raise ValueError("expected a PCD header, with a line FIELDS")
    defaults = {"TYPE": "F", "SIZE": "4", "COUNT": "1"}
    kinds, sizes, lengths = (header.get(key, [default] * len(names)) for key, default in defaults.items())
    if not len(names) == len(kinds) == len(sizes) == len(lengths):
        raise ValueError(f"expected a SIZE, TYPE and COUNT for each of the header's {len(names)} FIELDS")
    fields = []
    for name, kind, size, length in zip(names, kinds, sizes, lengths, strict=True):
        if (code := kind.lower() + size) not in TYPES:
            raise ValueError(f"expected a number's type for the field {name!r}; got TYPE {kind} of SIZE {size}")
        fields.append(Field(name, np.dtype("<" + code), as_count(length, "COUNT")))
    return fields


def stated_count(header: Header) -> int:
    stated = {key: as_count(" ".join(header[key]), key) for key in ("WIDTH", "HEIGHT", "POINTS") if key in header}
    grid = stated.get("WIDTH", 0) * stated.get("HEIGHT", 1)
    if not stated.keys() & {"WIDTH", "POINTS"}:
        raise ValueError("expected a PCD header, with a line POINTS or WIDTH")
    if grid and stated.get("POINTS", grid) != grid:
        raise ValueError(f"the header has {stated['POINTS']:,} POINTS, but its WIDTH times its HEIGHT is {grid:,}")
    return stated.get("POINTS", grid)


def text_points(rows: TextRows, fields: Sequence[Field], count: int, columns: Columns | None) -> Floats:
    *cells, width = itertools.accumulate((field.length for field in fields), initial=0)
    points = rows.points(count, width, [cells[place] for place in chosen_fields(fields, columns)])
    rows.check_ended()
    return points


def compressed_points(file: BinaryIO, fields: Sequence[Field], count: int, columns: Columns | None) -> Floats:
    """The unpacked bytes hold all the values of one field, and then those of the next."""
    import imagecodecs

    places = chosen_fields(fields, columns)
    if bytes_left(file) < LZF_SIZES.size:
        raise ValueError("the file is cut short after its header")
    packed, unpacked = LZF_SIZES.unpack(file.read(LZF_SIZES.size))
    if packed > bytes_left(file):
        raise ValueError(f"the file is cut short: it holds {bytes_left(file):,} of {packed:,} compressed bytes")
    sizes = [field.size * count for field in fields]
    if unpacked != sum(sizes):  # PCL stores no padding here, and other writers do
        sizes = [0 if field.name == PADDING else size for field, size in zip(fields, sizes, strict=True)]
    if unpacked != sum(sizes) or unpacked > LZF_RATIO * packed:
        raise ValueError(f"the file is damaged: its compressed bytes cannot be the header's {count:,} points")
    try:
        data = imagecodecs.lzf_decode(file.read(packed), out=unpacked)
    except imagecodecs.LzfError as error:
        raise ValueError(f"the file is damaged: its points cannot be unpacked ({error})") from error
    if len(data) != unpacked:
        raise ValueError(f"the file is damaged: its points unpack to {len(data):,} of {unpacked:,} bytes")
    values = [np.frombuffer(data, fields[place].dtype, count, sum(sizes[:place])) for place in places]
    return np.stack(values, axis=1, dtype=float)


def check_only_padding_follows(file: BinaryIO) -> None:
    """PCL fills a file up with zeros. Anything else shows that the header does not describe the rows."""
    while rest := file.read(CHUNK_BYTES):
        if rest.strip(b"\0\r\n"):
            raise ValueError("the file has more bytes than its header describes")
