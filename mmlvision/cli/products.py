"""Names and saves the files that a job makes of each input, beside its rows: overlays, labels, plots and meshes."""

import functools
import io
import os
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import click

from mmlvision.cli.guard import Guard
from mmlvision.cli.outputs import is_stream, whole_file

LONGEST_NAME = 255  # bytes, on the usual file systems

Writer = Callable[[BinaryIO], object]


def write_bytes(content: bytes, file: BinaryIO) -> None:
    file.write(content)


def written(writer: Writer) -> bytes:
    writer(file := io.BytesIO())
    return file.getvalue()


class Streamed(functools.partial[Any]):
    """A writer that streams to its file. A worker runs it before it hands it back, and so shares that work too."""

    def __reduce__(self) -> Any:
        return functools.partial, (write_bytes, written(self))


class Product(NamedTuple):
    """What an option makes."""

    name: str  # the option's
    suffixes: Sequence[str]  # of the formats; in a folder the first is used,
    like_input: Sequence[str] = ()  # unless the input has one of these

    def suffix_for(self, target: Path, file: str) -> str:
        if self.names_file(target):
            return target.suffix.lower()
        return Path(file).suffix.lower() if Path(file).suffix.lower() in self.like_input else self.suffixes[0]

    def names_file(self, target: Path) -> bool:
        return (target.suffix.lower() in self.suffixes and not os.path.isdir(target)) or is_stream(target)


class Products:
    """One named file, or a folder that mirrors the inputs' folders, so that no two inputs share a name."""

    def __init__(self, product: Product, target: Path, sources: Sequence[str], files: int, guard: Guard) -> None:
        self.product, self.target, self.guard, self.named = product, target, guard, product.names_file(target)
        if self.named and files > 1:
            raise click.UsageError(f"--{product.name} must name a folder, since there are {files} inputs")
        if not self.named and target.is_file():
            raise click.UsageError(f"--{product.name} must name a folder, or end in {', '.join(product.suffixes)}")
        places = (Path(os.path.normpath(Path(source).absolute())) for source in sources)
        self.root = Path(os.path.commonpath([place if os.path.isdir(place) else place.parent for place in places]))

    def path(self, file: str, frame: int | None) -> Path:
        number = "" if frame is None else f".{frame:06d}"
        if self.named:
            return self.target.with_stem(self.target.stem + number)
        place = Path(os.path.relpath(Path(file).absolute(), self.root))
        ending = f"{number}.{self.product.name}{self.product.suffix_for(self.target, file)}"
        return self.target / place.parent / fitting_name(place.name, ending)

    def check(self, file: str) -> None:
        """Refuses before any work is done, if the file's first product is in the way."""
        for frame in None, 0:
            self.guard.check(self.path(file, frame))

    def save(self, file: str, frame: int | None, writer: Writer, again: bool) -> None:
        """`again` says that the job may have made this one before: just as it was stopped, or for an earlier file."""
        path = self.path(file, frame)
        try:
            self.guard.check(path, may_exist=again)
        except ValueError:
            if path.read_bytes() == written(writer):
                return  # a power cut lost the rows of several frames
            raise
        with whole_file(path) as output:
            writer(output)


def fitting_name(name: str, ending: str) -> str:
    """A name that is too long with its ending is cut short, and a checksum keeps it apart from its like."""
    if len(os.fsencode(name + ending)) > LONGEST_NAME:
        ending = f"~{zlib.crc32(os.fsencode(name)):08x}{ending}"
    while len(os.fsencode(name + ending)) > LONGEST_NAME:
        name = name[:-1]
    return name + ending
