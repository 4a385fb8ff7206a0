"""Reads points from NumPy's NPY files."""

import math
from typing import BinaryIO

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.io.columns import Columns, chosen_columns
from mmlvision.io.counts import check_complete, check_count
from mmlvision.io.files import bytes_left
from mmlvision.io.records import from_records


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
        check_complete(bytes_left(file) * count // size, count)
    file.seek(0)
    array = formats.read_array(file, allow_pickle=False)
    if dtype.names:
        return from_records(array.ravel(), columns)
    array = array.reshape(-1, shape[-1])
    if columns:
        return array[:, chosen_columns(columns, (), shape[-1])]
    if count in (2, 3) and shape[-1] > 3:
        raise ValueError(f"expected one point a row, but the shape is {shape}. Save the array transposed")
    return array
