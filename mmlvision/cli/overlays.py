"""Names and saves overlays."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from mmlvision.cli.outputs import Guard, whole_file
from mmlvision.io.folders import OVERLAY_SUFFIX

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp")


class Overlays:
    """One named picture, or a folder that mirrors the inputs' folders, so that no two inputs share a name."""

    def __init__(self, target: Path, sources: Sequence[str], files: int, guard: Guard) -> None:
        self.target, self.guard = target, guard
        self.named = target.suffix.lower() in PICTURE_SUFFIXES and not target.is_dir()
        self.suffix = target.suffix.lower() if self.named else ".png"
        if self.named and files > 1:
            raise click.UsageError(f"--overlay must name a folder, since there are {files} inputs")
        if not self.named and target.is_file():
            raise click.UsageError("--overlay must name a folder or a picture")
        places = (Path(os.path.normpath(Path(source).absolute())) for source in sources)
        self.root = Path(os.path.commonpath([place if place.is_dir() else place.parent for place in places]))

    def path(self, file: str, frame: int | None) -> Path:
        number = "" if frame is None else f".{frame:06d}"
        if self.named:
            return self.target.with_stem(self.target.stem + number)
        return self.target / f"{os.path.relpath(file, self.root)}{number}{OVERLAY_SUFFIX}"

    def check(self, file: str) -> None:
        """Refuses before any work is done, if the file's first overlay is in the way."""
        for frame in None, 0:
            self.guard.check(self.path(file, frame))

    def save(self, file: str, frame: int | None, picture: bytes) -> None:
        path = self.path(file, frame)
        if not (path.is_file() and path.read_bytes() == picture):  # an interrupted run may have got this far
            self.guard.check(path)
            with whole_file(path) as output:
                output.write(picture)
