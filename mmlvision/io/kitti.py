"""Reads the sweeps of a car's lidar as KITTI and nuScenes store them: rows of float32, with no header."""

from typing import BinaryIO

import numpy as np

from mmlvision.arrays import Floats, Singles
from mmlvision.io.columns import Columns
from mmlvision.io.counts import check_count
from mmlvision.io.files import file_size
from mmlvision.io.records import Field, binary_rows

FLOAT = np.dtype("<f4")
KITTI = ("x", "y", "z", "reflectance")
NUSCENES = ("x", "y", "z", "intensity", "ring")
OTHER_WIDTHS = (3, 4, 5, 6, 7)  # numbers in a row, in the files that other projects also call .bin
SAMPLE_ROWS = 1 << 17  # looked at to tell the layout: a whole sweep, so that it has points on every side
MAGNITUDES = (1e-30, 1e8)  # of a measured value other than zero. The bytes of other types fall outside them


def read_kitti(file: BinaryIO, columns: Columns | None) -> Floats:
    return read_sweep(file, KITTI, columns)


def read_nuscenes(file: BinaryIO, columns: Columns | None) -> Floats:
    return read_sweep(file, NUSCENES, columns)


def read_sweep(file: BinaryIO, names: tuple[str, ...], columns: Columns | None) -> Floats:
    row_bytes = len(names) * FLOAT.itemsize
    count, spare = divmod(file_size(file), row_bytes)
    check_count(count)
    expected = f"expected rows of {len(names)} float32 ({', '.join(names)})"
    advice = "Load another layout with numpy.fromfile, and save it as NPY"
    if spare:
        raise ValueError(f"{expected}, but the file is cut short or has other rows. {advice}")
    sample = np.frombuffer(file.read(min(count, SAMPLE_ROWS) * row_bytes), FLOAT).reshape(-1, len(names))
    if not is_sweep(sample, count * len(names)):
        raise ValueError(f"{expected}, but the values do not look like those. {advice}")
    file.seek(0)
    return binary_rows(file, [Field(name, FLOAT) for name in names], count, columns)


def is_sweep(rows: Singles, numbers: int) -> bool:
    """Whether the fourth column is a reflectance, in a file of so many numbers.

    Rows that are read at a wrong width mix the same values into the second column and the fourth. So where the file's
    length allows another width, the fourth must have a trait that the second lacks.
    """
    sizes = np.abs(rows[np.isfinite(rows) & (rows != 0)])
    if ((sizes < MAGNITUDES[0]) | (sizes > MAGNITUDES[1])).any():
        return False
    y, reflectance = (traits(column[np.isfinite(column)]) for column in (rows[:, 1], rows[:, 3]))
    one_width = not any(numbers % width == 0 for width in OTHER_WIDTHS if width != rows.shape[1])
    return "positive" in reflectance and (one_width or bool(reflectance - y))


def traits(values: Singles) -> set[str]:
    tests = {"positive": values >= 0, "a share": values <= 1, "whole": values == np.rint(values)}
    return {trait for trait, passed in tests.items() if passed.all()}
