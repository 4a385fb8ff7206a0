"""Opens local files, and names them when they cannot be read."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def reading(path: PathLike) -> Iterator[BinaryIO]:
    """Opens a file for a decoder, which is never given the name, since some would fetch it as a URL.

    Decoders raise all kinds of errors on a damaged file. Each leaves here as a ValueError that names the file.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a file's name, as a str or a Path; got {type(path).__name__}")
    if "://" in str(path) and not Path(path).exists():
        raise FileNotFoundError(f"{path}: no such file. Only local files are read, and a URL is not fetched")
    with Path(path).expanduser().open("rb") as file:
        try:
            if not file.peek(1):
                raise ValueError("the file is empty")
            yield file
        except (MemoryError, ImportError):
            raise
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error
        except Exception as error:
            raise ValueError(f"{path}: the file is damaged or cut short ({error})") from error
