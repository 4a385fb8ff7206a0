"""Reads points from NPY, PLY and LAS files. Each has its count checked before and after it is decoded."""

import math
import os
import re
import struct
from typing import Any, BinaryIO

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.io.columns import ADVICE, Columns, chosen_columns, named_columns
from mmlvision.io.counts import check_complete, check_count
from mmlvision.io.extras import import_extra
from mmlvision.io.numerals import looks_cut

PLY_HEADER = 1 << 16  # bytes searched for a PLY header, and for the last rows of a text PLY
PLY_ELEMENT = re.compile(rb"^element\s+(\S+)\s+(\d+)", re.MULTILINE)
LAS_CHUNK = 1_000_000  # points decoded at a time
LAS_RECORDS = struct.Struct("<96xII")  # from the file's start: where the points begin, and the records before them
LAZ_CHUNK_BYTES = 20  # the least that a compressed chunk takes: its first point is stored whole
LAS_RECORD_BYTES = 54  # the least that one such record takes


def file_size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def read_npy(file: BinaryIO, columns: Columns | None) -> Floats:
    formats = np.lib.format
    old = formats.read_magic(file) == (1, 0)
    shape, _, dtype = (formats.read_array_header_1_0 if old else formats.read_array_header_2_0)(file)
    grid = len(shape) == 3 and shape[2] <= 3  # a depth camera's picture of points
    if dtype.hasobject or not (dtype.names or (dtype.kind in "iuf" and (len(shape) == 2 or grid) and shape[-1] > 1)):
        raise ValueError(f"expected real numbers of shape (points, dimensions); got {dtype} of shape {shape}")
    count = math.prod(shape if dtype.names else shape[:-1])
    check_count(count)
    if (size := math.prod(shape) * dtype.itemsize) > 0:
        check_complete((file_size(file) - file.tell()) * count // size, count)
    file.seek(0)
    array = formats.read_array(file, allow_pickle=False)
    if dtype.names:
        return from_fields({name: array[name].ravel() for name in dtype.names}, columns)
    array = array.reshape(-1, shape[-1])
    if columns:
        return array[:, chosen_columns(columns, (), shape[-1])]
    if count in (2, 3) and shape[-1] > 3:
        raise ValueError(f"expected one point a row, but the shape is {shape}. Save the array transposed")
    return array


def from_fields(fields: dict[str, Any], columns: Columns | None) -> Floats:
    names = list(fields)
    places = chosen_columns(columns, names, len(names)) if columns else named_columns(names)
    if places is None:
        raise ValueError(f"none of the fields {', '.join(names)} are called x and y. {ADVICE}")
    return np.stack([np.ravel(fields[names[place]]) for place in places], axis=1, dtype=float)


def read_ply(file: BinaryIO, columns: Columns | None) -> Floats:
    header, ended, _ = file.read(PLY_HEADER).partition(b"end_header")
    counts = {name: int(count) for name, count in PLY_ELEMENT.findall(header)}
    if not header.startswith(b"ply") or not ended or b"vertex" not in counts:
        raise ValueError("expected a whole PLY header, with an element 'vertex'")
    check_count(count := counts[b"vertex"])
    if not count:
        return np.empty((0, 3))
    if b"format ascii" in header:
        check_ply_text(file, sum(counts.values()) + header.count(b"\n") + 1)
    loader = import_extra("trimesh.exchange.ply", "ply")
    file.seek(0)
    try:
        vertices = loader.load_ply(file, fix_texture=False, skip_materials=True)["metadata"]["_ply_raw"]["vertex"]
    except ValueError as error:
        raise ValueError(f"the file is cut short or damaged, or mixes triangles with other faces ({error})") from error
    points = from_fields({name: vertices["data"][name] for name in vertices["properties"]}, columns)
    check_complete(len(points), count)
    return points


def check_ply_text(file: BinaryIO, promised: int) -> None:
    """Counts the lines of a text PLY and looks at the last, since trimesh reads whatever is there."""
    file.seek(0)
    lines = sum(1 for _ in file)
    file.seek(max(file_size(file) - PLY_HEADER, 0))
    *earlier, last = file.read().decode("ascii", "replace").rpartition("end_header")[2].split("\n")[1:] or [""]
    rows = [line.split() for line in earlier if len(line.split()) == len(last.split())]
    if lines < promised or (last.strip() and looks_cut(last.split()[-1], [row[-1] for row in rows])):
        raise ValueError(f"the file is cut short, on line {lines:,} of the {promised:,} that its header promises")


def read_las(file: BinaryIO, columns: Columns | None) -> Floats:
    laspy = import_extra("laspy", "las")
    start, records = LAS_RECORDS.unpack(file.read(LAS_RECORDS.size))
    if not records * LAS_RECORD_BYTES <= start <= file_size(file):  # laspy would read billions of empty records
        raise ValueError("expected a whole LAS header; the file is damaged or cut short")
    file.seek(0)
    # The parallel decoder sizes its buffers by unchecked fields, and a failed allocation in Rust ends the process.
    with laspy.open(file, closefd=False, read_evlrs=False, laz_backend=laspy.LazBackend.Lazrs) as reader:
        header = reader.header
        check_count(header.point_count)
        if header.are_points_compressed:
            import_extra("lazrs", "las")
            check_laz_index(file, start)
        else:
            check_complete((file_size(file) - start) // header.point_format.size, header.point_count)
        names = [name.lower() if name in ("X", "Y", "Z") else name for name in header.point_format.dimension_names]
        places = chosen_columns(columns or "xyz", names, len(names))
        parts = [np.empty((0, len(places)))]
        for chunk in reader.chunk_iterator(min(LAS_CHUNK, header.point_count)):
            parts.append(np.stack([np.asarray(getattr(chunk, names[place]), float) for place in places], axis=1))
    check_complete(sum(map(len, parts)), header.point_count)
    return np.concatenate(parts)


def check_laz_index(file: BinaryIO, start: int) -> None:
    """The decoder takes the index's count of chunks on trust. It is left where it was, at the points' start."""
    size = file_size(file)
    file.seek(start)
    (index,) = struct.unpack("<q", file.read(8))
    if index == -1:  # a writer that could not seek puts the index's place at the end
        file.seek(size - 8)
        (index,) = struct.unpack("<q", file.read(8))
    file.seek(min(max(index, 0), size) + 4)
    if not start < index <= size - 8 or int.from_bytes(file.read(4), "little") > index // LAZ_CHUNK_BYTES:
        raise ValueError("the file is cut short, or its index of chunks is damaged")
    file.seek(start)
