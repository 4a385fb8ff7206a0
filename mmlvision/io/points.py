"""Reads a point file of any format that we know."""

from numbers import Integral
from pathlib import Path

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.io.clouds import read_las, read_npy, read_ply
from mmlvision.io.columns import Columns
from mmlvision.io.delimited import read_delimited
from mmlvision.io.files import PathLike, reading
from mmlvision.io.layout import Hints

READERS = {".npy": read_npy, ".ply": read_ply, ".las": read_las, ".laz": read_las}
SIGNATURES = {b"\x93NUMPY": read_npy, b"ply\n": read_ply, b"ply\r": read_ply, b"LASF": read_las}
XYZ_FIRST = (".xyz", ".xyzn", ".xyzrgb", ".pts")
MESHES = (".obj", ".off", ".stl")  # their rows of faces and normals would pass for points


def read_points(
    path: PathLike,
    *,
    columns: Columns | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip: int | None = None,
) -> Floats:
    """Reads the coordinates in a CSV, TSV, XYZ, NPY, PLY, LAS or LAZ file.

    Text may have a title, comments, a header, empty rows, other columns and decimal commas. The options are
    needed only where a file can be read in two ways, and then the error names the one that settles it.

    Parameters
    ----------
    path : str or Path
        A local file. PLY needs the extra ``ply``, and LAS and LAZ the extra ``las``.
    columns : sequence of str or int, optional
        The coordinates' columns, by name or by number from 0.
    delimiter : str, optional
        The character between cells. A space stands for any run of spaces and tabs.
    decimal : {".", ","}, optional
        The decimal mark.
    skip : int, optional
        The number of lines above the first point, the header included.

    Returns
    -------
    ndarray
        ``(n, d)`` float64, in the file's order. A missing value is NaN.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is ambiguous, damaged or cut short, or has no points or more than 500 million.
    """
    hints = checked(Hints(columns, delimiter, decimal, skip))
    with reading(path) as file, np.errstate(all="ignore"):
        suffix = Path(path).suffix.lower()
        if suffix in MESHES:
            raise ValueError(f"{suffix} meshes are not read. Save the mesh as PLY, or its vertices as XYZ")
        start = file.peek(8)
        reader = next((it for signature, it in SIGNATURES.items() if start.startswith(signature)), READERS.get(suffix))
        points = reader(file, hints.columns) if reader else read_delimited(file, hints, xyz_first=suffix in XYZ_FIRST)
        if not len(points):
            raise ValueError("the file holds no points")
        return np.ascontiguousarray(points, float)


def checked(hints: Hints) -> Hints:
    columns, delimiter, decimal, skip = hints
    if columns is not None:
        listed = list(columns) if np.iterable(columns) and not isinstance(columns, str) else []
        if len(listed) < 2 or not all(isinstance(it, str) or (isinstance(it, Integral) and it >= 0) for it in listed):
            raise ValueError(f"columns must list two or more names, or numbers from 0 up; got {columns!r}")
        hints = hints._replace(columns=listed)
    if delimiter is not None and (not isinstance(delimiter, str) or len(delimiter) != 1 or delimiter in '"\r\n.'):
        raise ValueError(f"delimiter must be one character, such as ',', ';', '\\t' or ' '; got {delimiter!r}")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ','; got {decimal!r}")
    if skip is not None and (not isinstance(skip, Integral) or skip < 0):
        raise ValueError(f"skip must be a number of lines, from 0 up; got {skip!r}")
    return hints
