"""Opens local files, and names them when they cannot be read."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]

MAX_PIPE_BYTES = 10_000_000_000  # a pipe is copied to the disk, which an endless one must not fill
PIPE_CHUNK = 1 << 20  # bytes copied at a time


@contextlib.contextmanager
def reading(path: PathLike) -> Iterator[BufferedReader]:
    """Opens a file for a decoder, which is not given the name, since some would fetch it as a URL."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a file's name, as a str or a Path; got {type(path).__name__}")
    if "://" in str(path) and not Path(path).exists():
        raise FileNotFoundError(f"{path}: no such file. Only local files are read, and a URL is not fetched")
    with Path(path).open("rb") as opened, seekable(opened) as file, decoding(str(path)):
        if not file.peek(1):
            raise ValueError("the file is empty")
        yield file


@contextlib.contextmanager
def seekable(file: BufferedReader) -> Iterator[BufferedReader]:
    """The file itself, or a temporary copy of what comes through a pipe."""
    if file.seekable():
        yield file
        return
    with tempfile.TemporaryFile() as copy:
        while chunk := file.read(PIPE_CHUNK):
            if copy.tell() + len(chunk) > MAX_PIPE_BYTES:
                raise ValueError(f"{file.name}: the limit for a pipe is {MAX_PIPE_BYTES:,} bytes. Save it as a file")
            copy.write(chunk)
        copy.seek(0)
        with open(copy.fileno(), "rb", closefd=False) as reader:
            yield reader


@contextlib.contextmanager
def decoding(name: str) -> Iterator[None]:
    """Decoders raise all kinds of errors on a damaged file. Each leaves here as a ValueError that names the file."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except NotImplementedError as error:
        raise ValueError(f"{name}: this variant of its format is not read ({error})") from error
    except Exception as error:
        reason = error if type(error) is ValueError else f"the file is damaged or cut short ({error})"
        raise ValueError(f"{name}: {reason}") from error


def file_size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def bytes_left(file: BinaryIO) -> int:
    return file_size(file) - file.tell()
