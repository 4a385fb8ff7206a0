"""The tasks of `mmlvision detect` and `mmlvision measure`."""

import functools
import zlib
from abc import abstractmethod
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

import mmlvision as mv
from mmlvision.batch import DETECTORS
from mmlvision.cli.formats import Columns, Text, as_text
from mmlvision.cli.guesses import Guesses, angles_beside
from mmlvision.cli.outputs import PICTURE_END
from mmlvision.cli.products import Product, Writer, write_bytes
from mmlvision.cli.task import Report, Task
from mmlvision.cli.tracks import Sightings
from mmlvision.io.folders import is_picture
from mmlvision.io.frames import Frame, frames_of
from mmlvision.io.pixels import Pixels
from mmlvision.io.writing import PICTURE_SUFFIXES, encode_picture
from mmlvision.overlay import draw
from mmlvision.results.several import parts_of
from mmlvision.results.tracks import sightings_in

OVERLAY = Product("overlay", PICTURE_SUFFIXES)


@dataclass(frozen=True, kw_only=True)
class PictureTask(Task):
    options: dict[str, Any]  # the library's
    pixel_size: float | None = None
    track: bool = False
    inputs = "pictures or videos"

    @abstractmethod
    def find(self, pixels: Pixels, threads: int) -> Any: ...

    def table_of(self, shapes: Any) -> tuple[str, Columns]:
        """The kind and the columns of one result."""
        if not self.pixel_size:
            return shapes.kind, shapes.to_dict()
        return shapes.kind, shapes.scaled(self.pixel_size).to_dict() | {"pixel_size": [self.pixel_size] * len(shapes)}

    takes = staticmethod(is_picture)

    def frames(self, file: str, skipped: Container[int]) -> Iterator[Frame]:
        return frames_of(file, skipped)

    def run(self, frame: Frame, threads: int = 1) -> Report:
        if cv2.getNumThreads() != threads:
            cv2.setNumThreads(threads)
        pixels = frame.pixels()
        parts = parts_of(self.find(pixels, threads), "found")

        def overlay(_: str, suffix: str) -> Writer:
            return functools.partial(write_bytes, encode_picture(draw(pixels, parts), suffix) + PICTURE_END)

        tables, counts = list(map(self.table_of, parts)), {it.kind: len(it) - int(it.absent.sum()) for it in parts}
        if self.track:
            sightings = Sightings(tables, sightings_in(parts), pixels.shape[:2])
            return Report(Text("", ""), counts, self.products(frame, overlay), {}, sightings)
        text = as_text(tables, self.style, str(frame.source), frame.number, picture=True, header=self.header)
        return Report(text, counts, self.products(frame, overlay), {})

    def settings(self) -> dict[str, Any]:
        settings = self.options | {"pixel size": self.pixel_size, "track": self.track or None}
        return settings | ({"mask": zlib.crc32(self.options["mask"])} if "mask" in settings else {})

    @property
    def counted_kinds(self) -> list[str]:
        return ["line", "circle", "ellipse"]


@dataclass(frozen=True, kw_only=True)
class Detecting(PictureTask):
    kind: str
    grid: bool = False
    skew: bool = False

    def find(self, pixels: Pixels, threads: int) -> Any:
        return DETECTORS[self.kind](pixels, threads=threads, **self.options)

    def table_of(self, shapes: Any) -> tuple[str, Columns]:
        if self.skew:
            angle, error = shapes.skew()
            degrees, doubt = np.degrees([angle, error]).tolist()
            return "skew", {"angle": [angle], "angle_error": [error], "degrees": [degrees], "degrees_error": [doubt]}
        kind, columns = super().table_of(shapes)
        return kind, columns | (
            dict(zip(["row", "column"], shapes.grid().T.tolist(), strict=True)) if self.grid else {}
        )

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"kind": self.kind, "grid": self.grid or None, "skew": self.skew or None}


@dataclass(frozen=True, kw_only=True)
class Measuring(PictureTask):
    guesses: dict[str, Guesses]  # by kind

    def find(self, pixels: Pixels, threads: int) -> Any:
        return [
            getattr(mv, f"measure_{kind}s")(pixels, guesses.shapes, threads=threads, **self.options)
            for kind, guesses in self.guesses.items()
        ]

    def table_of(self, shapes: Any) -> tuple[str, Columns]:
        kind, columns = super().table_of(shapes)
        guesses = self.guesses[kind]
        return kind, columns | angles_beside(guesses, kind, columns) | {
            "guess": guesses.rows,
            "absent": shapes.absent.tolist(),
        }

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"table of guesses": zlib.crc32(repr(self.guesses).encode())}
