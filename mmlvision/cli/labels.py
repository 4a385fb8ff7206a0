"""Writes a fit's points, in their order, each with its label."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.cli.outputs import MARK
from mmlvision.io.extras import import_extra
from mmlvision.results.tables import axis_names

BLOCK = 1 << 16  # rows written at a time
LAS_SUFFIXES = (".las", ".laz")
LAS_STEPS = 2e9  # to either side of the offset: a coordinate is a 32-bit integer
LAS_OFFSET_STEPS = 1e8  # the offset is a multiple of so many steps, so that decimal coordinates stay exact
PLY_VERTEX = np.dtype([("place", "<f8", 3), ("label", "<i4")])
PLY_HEADER = b"""ply
format binary_little_endian 1.0
comment %s
element vertex %d
property double x
property double y
property double z
property int label
end_header
"""


def check_labels(suffix: str, dimensions: int) -> None:
    """Refuses before the fit what could not be written after it."""
    if suffix in (".ply", *LAS_SUFFIXES) and dimensions > 3:
        raise ValueError(f"{suffix} labels hold 3 coordinates, not {dimensions}. Use .csv or .npy, or see --columns")
    if suffix in LAS_SUFFIXES:
        import_extra("lazrs" if suffix == ".laz" else "laspy", "las", f"writing {suffix} labels")


def write_labels(suffix: str, points: Floats, labels: Indices, source: Path, file: BinaryIO) -> None:
    """`source` is the file that the points were read from."""
    if suffix == ".npy":
        np.save(file, np.column_stack([points, labels]))
    elif suffix == ".ply":
        write_ply(file, points, labels)
    elif suffix in LAS_SUFFIXES:
        cloud = las_copy(source) if source.suffix.lower() in LAS_SUFFIXES and source.is_file() else new_las(points)
        write_las(file, cloud, labels, compressed=suffix == ".laz")
    else:
        write_csv(file, points, labels)


def write_csv(file: BinaryIO, points: Floats, labels: Indices) -> None:
    file.write(",".join([*axis_names(points.shape[1]), "label\n"]).encode())
    pattern = "%r," * points.shape[1] + "%d\n"
    for first in range(0, len(points), BLOCK):
        block = np.column_stack([points[first : first + BLOCK], labels[first : first + BLOCK]])
        file.write((pattern * len(block) % tuple(block.ravel().tolist())).encode())


def write_ply(file: BinaryIO, points: Floats, labels: Indices) -> None:
    """In doubles, which map coordinates need. Points in the plane get a z of 0."""
    file.write(PLY_HEADER % (MARK, len(points)))
    for first in range(0, len(points), BLOCK):
        vertices = np.zeros(len(block := points[first : first + BLOCK]), PLY_VERTEX)
        vertices["place"][:, : points.shape[1]], vertices["label"] = block, labels[first : first + BLOCK]
        file.write(vertices.tobytes())


def las_copy(source: Path) -> Any:
    """The input with all its fields and its coordinate system, but for a COPC index, which no copy would fit."""
    cloud = import_extra("laspy", "las").read(source)
    for records in cloud.vlrs, cloud.evlrs or []:
        records[:] = [record for record in records if record.user_id != "copc"]
    return cloud


def new_las(points: Floats) -> Any:
    """On the finest decimal grid that holds the points. LAS has no NaN, so a missing point is marked as withheld."""
    cloud = import_extra("laspy", "las").create(point_format=6, file_version="1.4")
    present, places = np.isfinite(points).all(1), np.zeros((len(points), 3))
    places[:, : points.shape[1]] = np.where(np.c_[present], points, points[present.argmax()])
    low, high = places.min(0), places.max(0)
    step = 10 ** np.ceil(np.log10(((high - low).max() or 1.0) / 2 / LAS_STEPS))
    cloud.header.scales = np.full(3, step)
    cloud.header.offsets = np.round((low + high) / 2 / (step * LAS_OFFSET_STEPS)) * (step * LAS_OFFSET_STEPS)
    cloud.x, cloud.y, cloud.z = places.T
    cloud.withheld = ~present
    return cloud


def write_las(file: BinaryIO, cloud: Any, labels: Indices, compressed: bool) -> None:
    if "label" in cloud.point_format.extra_dimension_names:
        cloud.remove_extra_dim("label")
    cloud.add_extra_dim(import_extra("laspy", "las").ExtraBytesParams("label", np.int32))
    cloud.label, cloud.header.generating_software = labels, MARK.decode()
    cloud.write(file, do_compress=compressed)
