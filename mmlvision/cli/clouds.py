"""The task of `mmlvision fit`."""

import contextlib
import functools
import os
import tempfile
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mmlvision as mv
from mmlvision.arrays import Floats
from mmlvision.cli.formats import as_text
from mmlvision.cli.labels import LAS_SUFFIXES, check_labels, write_labels
from mmlvision.cli.outputs import PICTURE_END
from mmlvision.cli.products import Streamed, Writer, write_bytes, written
from mmlvision.cli.task import Report, Task
from mmlvision.io.files import reading
from mmlvision.io.frames import Frame
from mmlvision.results.kinds import kind_named
from mmlvision.results.several import parts_of

SUFFIXES = frozenset(
    [".csv", ".tsv", ".txt", ".asc", ".xyz", ".xyzn", ".xyzrgb", ".pts", ".npy", ".ply", ".pcd", ".las", ".laz", ".bin"]
)
OUR_ENDINGS = (".labels", ".mesh")  # of the stems of the files that we write into folders
OUR_STARTS = (b"file,kind,", b"file,frame", b'{"file": ')  # of our tables
DPI = 150


def is_our_table(file: str) -> bool:
    if os.path.exists(f"{file}.journal"):
        return True
    with contextlib.suppress(OSError), Path(file).open("rb") as table:
        return table.read(16).removeprefix("\ufeff".encode()).startswith(OUR_STARTS)
    return False


def plotted(points: Floats, found: Any, suffix: str) -> bytes:
    from matplotlib.figure import Figure

    options = {"projection": "3d", "computed_zorder": False} if points.shape[1] == 3 else {}
    figure = Figure(layout="constrained")  # without pyplot, no window opens
    mv.plot(points, found, ax=figure.add_subplot(**options))
    return written(lambda file: figure.savefig(file, format=suffix[1:], dpi=DPI)) + PICTURE_END


@dataclass(frozen=True, kw_only=True)
class Fitting(Task):
    kind: str | None
    options: dict[str, Any]  # the fitter's
    layout: dict[str, Any]  # the reader's
    normals: bool  # whether they follow the coordinates among the columns,
    weights: bool  # and whether these come last
    whole: bool  # whether meshes go all the way round
    inputs = "point files"

    @staticmethod
    def takes(file: str) -> bool:
        path = Path(file)
        return path.suffix.lower() in SUFFIXES and not (path.stem.endswith(OUR_ENDINGS) or is_our_table(file))

    def frames(self, file: str, skipped: Container[int]) -> Iterator[Frame]:
        if 0 in skipped:
            return
        try:
            if Path(file).is_file():
                frame = Frame(file, None, None, Path(file).stat().st_size)
            else:
                with reading(file) as pipe:  # it can be read only once, and only here
                    frame = Frame(file, None, pipe.read())
        except (OSError, ValueError) as error:
            frame = Frame(file, None, error)
        yield frame

    def read(self, frame: Frame) -> Floats:
        if isinstance(frame.content, Exception):
            raise frame.content
        if not isinstance(frame.content, bytes):
            return mv.read_points(str(frame.source), **self.layout)
        with tempfile.TemporaryDirectory() as folder:  # the readers take only files, and go by their names too
            (copy := Path(folder, Path(str(frame.source)).name)).write_bytes(frame.content)
            try:
                return mv.read_points(copy, **self.layout)
            except ValueError as error:
                raise ValueError(str(error).removeprefix(f"{copy}: ")) from None

    def fitter(self, dimensions: int, file: str) -> Any:
        """Refuses before the fit what could not be done after it."""
        name = self.kind or ("lines" if dimensions == 2 else "planes")
        if "min_length" in self.options and not self.kind and dimensions > 2:
            raise ValueError(f"--min-length does not apply to planes, and there are {dimensions} coordinates")
        needed = min(dimensions, 3) if name == "all" else kind_named(name, dimensions).dimensions
        if needed not in (None, dimensions):
            hint = ". Pick them, as in --columns " + ",".join("123"[:needed])
            raise ValueError(
                f"--kind {name} needs {needed} coordinates, not {dimensions}" + hint * (dimensions > (needed or 0))
            )
        for product, target in self.targets.items():
            if product.name == "labels":
                check_labels(product.suffix_for(target, file), dimensions)
            elif dimensions > 3 or (product.name == "mesh" and dimensions < 3):
                needs = "3" if product.name == "mesh" else "2 or 3"
                raise ValueError(f"--{product.name} needs {needs} coordinates, not {dimensions}; see --columns")
        return mv.fit if name == "all" else getattr(mv, f"fit_{name}")

    def run(self, frame: Frame, threads: int = 1) -> Report:
        table, file = self.read(frame), str(frame.source)
        d = (table.shape[1] - self.weights) // (1 + self.normals)
        extras = {"normals": table[:, d : 2 * d]} if self.normals else {}
        extras |= {"weights": table[:, -1]} if self.weights else {}
        found = self.fitter(d, file)(points := table[:, :d], threads=threads, **extras, **self.options)

        def product(name: str, suffix: str) -> Writer:
            if name == "labels":  # a survey is copied where its file is
                writer = functools.partial if suffix in LAS_SUFFIXES else Streamed
                return writer(write_labels, suffix, points, found.labels, Path(file))
            content = plotted(points, found, suffix) if name == "plot" else found.to_mesh(self.whole)._encoded(suffix)
            return functools.partial(write_bytes, content)

        parts, labels = parts_of(found, "found"), iter(range(len(found)))
        tables = [(shapes.kind, shapes.to_dict() | {"label": [next(labels) for _ in shapes]}) for shapes in parts]
        notes = {"points": len(points), "clutter": int((found.labels < 0).sum()), "dimensions": d}
        text = as_text(tables, self.style, file, None, picture=False, header=self.header)
        return Report(text, {shapes.kind: len(shapes) for shapes in parts}, self.products(frame, product), notes)

    def settings(self) -> dict[str, Any]:
        read = {"normals": self.normals, "weights": self.weights, "whole": self.whole}
        return self.options | self.layout | read | {"command": "fit", "kind": self.kind}
