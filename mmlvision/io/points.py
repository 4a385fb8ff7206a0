"""Reads a point file of any format that we know."""

import re
from collections.abc import Callable
from io import BufferedReader
from numbers import Integral
from pathlib import Path

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.io.columns import Columns
from mmlvision.io.delimited import decoded, read_delimited
from mmlvision.io.files import PathLike, reading
from mmlvision.io.kitti import read_kitti, read_nuscenes
from mmlvision.io.las import read_las
from mmlvision.io.layout import Hints
from mmlvision.io.npy import read_npy
from mmlvision.io.pcd import read_pcd
from mmlvision.io.ply import read_ply

Reader = Callable[[BufferedReader, Columns | None], Floats]

SIGNATURES: dict[str, Reader] = {  # of a file's start, read as text
    "\ufffdNUMPY": read_npy,  # its first byte is no character
    r"LASF": read_las,
    r"(?i)ply[ \t]*\n": read_ply,
    r"(?i)(?:(?:#|version\b).*\n|\n)*fields\b.*\n+size\b": read_pcd,
}
ENDINGS: dict[str, Reader] = {
    ".npy": read_npy,
    ".ply": read_ply,
    ".pcd": read_pcd,
    ".las": read_las,
    ".laz": read_las,
    ".pcd.bin": read_nuscenes,
    ".bin": read_kitti,
}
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
    """Reads the coordinates in a CSV, TSV, XYZ, PTS, NPY, PLY, PCD, LAS, LAZ or KITTI ``.bin`` file.

    Text may have a title, comments, a header, empty rows, other columns and decimal commas. The options are
    needed only where a file can be read in two ways, and then the error names the one that settles it.

    Parameters
    ----------
    path : str or Path
        A local file. LAS and LAZ need the extra ``las``.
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
        ``(n, d)`` float64, in the file's order. A missing value is NaN, and so is a withheld LAS point.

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
        reader = choose_reader(decoded(file.peek()), Path(path).name.lower())
        points = reader(file, hints.columns) if reader else read_delimited(file, hints, xyz_first=suffix in XYZ_FIRST)
        if not len(points):
            raise ValueError("the file holds no points")
        return np.ascontiguousarray(points, float)


def choose_reader(start: str, name: str) -> Reader | None:
    """The content decides, and then the name. None stands for delimited text."""
    by_content = (reader for signature, reader in SIGNATURES.items() if re.match(signature, start))
    by_name = (reader for ending, reader in ENDINGS.items() if name.endswith(ending))
    return next(by_content, None) or next(by_name, None)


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
