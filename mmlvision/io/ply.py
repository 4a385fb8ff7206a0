"""Reads the vertices of a PLY file.

Plain rows are read here, since trimesh rounds the text of a `float` to 32 bits and refuses the files that PCL writes.
"""

import io
import os
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.io.columns import Columns
from mmlvision.io.counts import check_count
from mmlvision.io.extras import import_extra
from mmlvision.io.files import bytes_left
from mmlvision.io.records import Field, TextRows, as_count, binary_rows, chosen_fields, read_header

BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
C_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
TYPES = C_TYPES | {"double": "f8"} | {np.dtype(code).name: code for code in (*C_TYPES.values(), "i8", "u8", "f2", "f8")}
LIST = 0  # as a field's length: each row states its own
LEAST_CORNERS = 3  # of a face
LINE_END = 2  # bytes that some writers add after binary rows


class Element(NamedTuple):
    name: str
    rows: int
    fields: list[Field]
    declarations: list[str]  # the header's line for each field
    counters: list[int]  # bytes in which a row states the length of each list

    def least_bytes(self) -> int:
        """Exact if there are no lists."""
        lists = [field for field in self.fields if field.length == LIST]
        corners = LEAST_CORNERS * lists[0].dtype.itemsize if lists and self.name == "face" else 0
        return self.rows * (sum(field.size for field in self.fields) + sum(self.counters) + corners)


def read_ply(file: io.BufferedReader, columns: Columns | None) -> Floats:
    lines = read_header(file, "end_header")
    encoding = next((words[1].lower() for words in lines if len(words) > 1 and words[0].lower() == "format"), None)
    if encoding not in BYTE_ORDERS:
        raise ValueError(f"expected a PLY header whose format is one of {', '.join(BYTE_ORDERS)}")
    elements = [it for it in stated_elements(lines, BYTE_ORDERS[encoding]) if it.rows and it.fields]
    place = next((index for index, element in enumerate(elements) if element.name == "vertex"), None)
    if place is None:
        raise ValueError("the file holds no points: its header has no element 'vertex' with rows and properties")
    check_count(elements[place].rows)
    if encoding == "ascii":
        return text_vertices(TextRows(file, len(lines)), elements, place, columns)
    if any(element.counters for element in elements[: place + 1]):
        return vertices_among_lists(file, encoding, elements, place, columns)
    return binary_vertices(file, elements, place, columns)


def stated_elements(lines: Sequence[list[str]], byte_order: str) -> list[Element]:
    elements: list[Element] = []
    for number, words in enumerate(lines, 1):
        match [word.lower() for word in words]:
            case ["element", name, rows]:
                elements.append(Element(name, as_count(rows, f"number of {name!r} rows"), [], [], []))
            case ["property", kind, _] if elements and kind in TYPES:
                elements[-1].fields.append(Field(words[-1], np.dtype(byte_order + TYPES[kind])))
                elements[-1].declarations.append(f"property {kind}")
            case ["property", "list", counter, kind, _] if elements and {counter, kind} <= TYPES.keys():
                elements[-1].fields.append(Field(words[-1], np.dtype(byte_order + TYPES[kind]), LIST))
                elements[-1].declarations.append(f"property list {counter} {kind}")
                elements[-1].counters.append(np.dtype(TYPES[counter]).itemsize)
            case ["element" | "property", *_]:
                raise ValueError(f"line {number} of the header is no PLY declaration: {' '.join(words)[:60]!r}")
    return elements


def text_vertices(rows: TextRows, elements: Sequence[Element], place: int, columns: Columns | None) -> Floats:
    vertex = elements[place]
    cells = chosen_fields(vertex.fields, columns)
    width = next((index for index, field in enumerate(vertex.fields) if field.length == LIST), len(vertex.fields))
    if max(cells) >= width:
        raise ValueError(f"expected the coordinates before the list {vertex.fields[width].name!r}. Save as binary PLY")
    rows.skip(sum(element.rows for element in elements[:place]))
    points = rows.points(vertex.rows, width, cells, ragged=bool(vertex.counters))
    rows.skip(sum(element.rows for element in elements[place + 1 :]))
    rows.check_ended()
    return points


def binary_vertices(file: BinaryIO, elements: Sequence[Element], place: int, columns: Columns | None) -> Floats:
    file.seek(min(sum(element.least_bytes() for element in elements[:place]), bytes_left(file)), os.SEEK_CUR)
    points = binary_rows(file, elements[place].fields, elements[place].rows, columns)
    spare = bytes_left(file) - sum(element.least_bytes() for element in elements[place + 1 :])
    if spare < 0:
        raise ValueError("the file is cut short after its vertices")
    if spare and not any(element.counters for element in elements):
        file.seek(-spare, os.SEEK_END)
        if spare > LINE_END or not file.read().isspace():
            raise ValueError("the file has more bytes than its header describes")
    return points


def vertices_among_lists(
    file: BinaryIO, encoding: str, elements: Sequence[Element], place: int, columns: Columns | None
) -> Floats:
    """Binary rows with lists in or before the vertices. trimesh gets a header without the parts that it trips on."""
    places = chosen_fields(elements[place].fields, columns)
    if bytes_left(file) < sum(element.least_bytes() for element in elements):
        raise ValueError("the file is cut short")
    header = ["ply", f"format {encoding} 1.0"]
    for number, element in enumerate(elements):
        header.append(f"element e{number} {element.rows}")
        header += [f"{declaration} p{index}" for index, declaration in enumerate(element.declarations)]
    loader = import_extra("trimesh.exchange.ply", "ply")
    try:
        content = io.BytesIO("\n".join([*header, "end_header\n"]).encode() + file.read())
        rows = loader.load_ply(content, skip_materials=True)["metadata"]["_ply_raw"][f"e{place}"]["data"]
    except ValueError as error:
        raise ValueError(f"the file is cut short, or has lists of several lengths ({error})") from error
    return np.stack([rows[f"p{index}"] for index in places], axis=1, dtype=float)
