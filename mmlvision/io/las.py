"""Reads points from LAS and LAZ files."""

import struct
from typing import BinaryIO

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.io.columns import Columns, chosen_columns
from mmlvision.io.counts import check_complete, check_count
from mmlvision.io.extras import import_extra
from mmlvision.io.files import file_size

LAS_CHUNK = 1_000_000  # points decoded at a time
LAS_RECORDS = struct.Struct("<96xII")  # from the file's start: where the points begin, and the records before them
LAZ_CHUNK_BYTES = 20  # the least that a compressed chunk takes: its first point is stored whole
LAS_RECORD_BYTES = 54  # the least that one such record takes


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
        is_axis = np.isin(names, list("xyz"))[places]
        parts = [np.empty((0, len(places)))]
        for chunk in reader.chunk_iterator(min(LAS_CHUNK, header.point_count)):
            parts.append(np.stack([np.asarray(getattr(chunk, names[place]), float) for place in places], axis=1))
            parts[-1][np.ix_(np.asarray(chunk.withheld, bool), is_axis)] = np.nan  # the format's word for deleted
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
