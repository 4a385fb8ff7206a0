"""Names and saves overlays."""

import os
import zlib
from collections.abc import Sequence
from pathlib import Path

import click

from mmlvision.cli.guard import Guard
from mmlvision.cli.outputs import PICTURE_END, whole_file
from mmlvision.io.folders import OVERLAY_SUFFIX
from mmlvision.io.writing import PICTURE_SUFFIXES

LONGEST_NAME = 255  # bytes, on the usual file systems


class Overlays:
    """One named picture, or a folder that mirrors the inputs' folders, so that no two inputs share a name."""

    def __init__(self, target: Path, sources: Sequence[str], files: int, guard: Guard) -> None:
        self.target, self.guard = target, guard
        self.named = target.suffix.lower() in PICTURE_SUFFIXES and not os.path.isdir(target)
        self.suffix = target.suffix.lower() if self.named else ".png"
        if self.named and files > 1:
            raise click.UsageError(f"--overlay must name a folder, since there are {files} inputs")
        if not self.named and target.is_file():
            raise click.UsageError("--overlay must name a folder or a picture")
        places = (Path(os.path.normpath(Path(source).absolute())) for source in sources)
        self.root = Path(os.path.commonpath([place if os.path.isdir(place) else place.parent for place in places]))

    def path(self, file: str, frame: int | None) -> Path:
        number = "" if frame is None else f".{frame:06d}"
        if self.named:
            return self.target.with_stem(self.target.stem + number)
        place = Path(os.path.relpath(Path(file).absolute(), self.root))
        return self.target / place.parent / fitting_name(place.name, number + OVERLAY_SUFFIX)

    def check(self, file: str) -> None:
        """Refuses before any work is done, if the file's first overlay is in the way."""
        for frame in None, 0:
            self.guard.check(self.path(file, frame))

    def save(self, file: str, frame: int | None, picture: bytes, again: bool) -> None:
        """`again` says that the job may have drawn this one before: just as it was stopped, or for an earlier file."""
        path = self.path(file, frame)
        if os.path.exists(path) and path.is_file() and path.read_bytes() == picture + PICTURE_END:
            return  # a power cut lost the rows of several frames
        self.guard.check(path, may_exist=again)
        with whole_file(path) as output:
            output.writelines([picture, PICTURE_END])


def fitting_name(name: str, ending: str) -> str:
    """A name that is too long with its ending is cut short, and a checksum keeps it apart from its like."""
    if len(os.fsencode(name + ending)) > LONGEST_NAME:
        ending = f"~{zlib.crc32(os.fsencode(name)):08x}{ending}"
    while len(os.fsencode(name + ending)) > LONGEST_NAME:
        name = name[:-1]
    return name + ending
