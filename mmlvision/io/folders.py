"""Lists the pictures and videos, or other inputs, in a folder."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

PICTURES = ".png .jpg .jpeg .jpe .jfif .tif .tiff .webp .bmp .gif .pbm .pgm .ppm .pnm"
VIDEOS = ".mp4 .m4v .mov .avi .mkv .webm .mpg .mpeg .mts .m2ts .wmv"
SUFFIXES = frozenset(f"{PICTURES} {VIDEOS}".split())
OVERLAY_SUFFIX = ".overlay.png"


def natural_order(entry: os.DirEntry[str]) -> tuple[list[int | str], str]:
    """Puts 2.png before 10.png."""
    parts = re.split(r"(\d+)", entry.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], entry.name


def is_file_or_broken_link(entry: os.DirEntry[str]) -> bool:
    """A link that leads nowhere, or in a circle, is listed so that it is reported. A pipe would hang the batch."""
    try:
        return stat.S_ISREG(entry.stat().st_mode)
    except OSError:
        return True


def is_picture(file: str) -> bool:
    return Path(file).suffix.lower() in SUFFIXES


def list_folder(
    folder: str, on_ignored: Callable[[str], object] = str, takes: Callable[[str], bool] = is_picture
) -> Iterator[str]:
    """The files of a folder and of its subfolders, but for hidden ones, links to folders and our own overlays."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=natural_order)
    except OSError:
        yield folder  # opening it fails too, and that is reported like any other unreadable input
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name.endswith(OVERLAY_SUFFIX):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from list_folder(entry.path, on_ignored, takes)
        elif is_file_or_broken_link(entry) and takes(entry.path):
            yield entry.path
        else:
            on_ignored(entry.path)
