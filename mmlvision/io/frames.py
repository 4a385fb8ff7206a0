"""Turns a picture, a stack or a video into frames that can be decoded on another thread or machine."""

import io
from collections.abc import Container, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mmlvision.io.containers import container_of
from mmlvision.io.files import PathLike, decoding, reading
from mmlvision.io.images import animation_frames, first_picture, is_tiff, open_picture
from mmlvision.io.pixels import Pixels


class Frame(NamedTuple):
    source: PathLike | int  # a file, or an array's place among the sources
    number: int | None  # within a stack or video, from 0; None for a lone picture
    content: Pixels | bytes | Exception | None  # pixels, a file's bytes, why there are none, or None if still on disk
    size: int = 0  # pixels; bytes, if it is another machine that will decode them

    def portable(self) -> "Frame":
        """The frame for a machine that does not see our disk."""
        if self.content is not None or isinstance(self.source, int):
            return self
        try:
            content = Path(self.source).read_bytes()
            return self._replace(content=content, size=len(content))
        except OSError as error:
            return self._replace(content=error)

    def pixels(self) -> Pixels:
        if isinstance(self.content, Exception):
            raise self.content
        if isinstance(self.content, bytes):
            with decoding(str(self.source)):
                return first_picture(io.BytesIO(self.content))
        if self.content is not None:
            return self.content
        with reading(str(self.source)) as file:
            return first_picture(file)


def frames_of(path: PathLike, skipped: Container[int] = ()) -> Iterator[Frame]:
    """A file's frames, but for those whose number is skipped. A fault ends them with a frame that holds the error."""
    try:
        with reading(path) as file:
            size = lone_picture_size(file)
            file.seek(0)
            if size is None:
                for number, pixels in sequence(file, skipped):
                    yield Frame(path, number, pixels, pixels.shape[0] * pixels.shape[1])
                return
            content = None if Path(path).is_file() else file.read()  # a pipe can be read only once
    except (OSError, ValueError, MemoryError, ImportError) as error:
        yield Frame(path, None, error)
    else:
        if 0 not in skipped:
            yield Frame(path, None, content, size)


def lone_picture_size(file: BinaryIO) -> int | None:
    """The number of pixels, from the header; None if the file has several frames."""
    if is_tiff(file):
        from mmlvision.io.tiffs import lone_page_size

        return lone_page_size(file)
    if container_of(file):
        return None
    picture = open_picture(file)
    # A phone's JPEG may hold further pictures, but they are depth maps and previews.
    animated = picture.format not in ("JPEG", "MPO") and getattr(picture, "is_animated", False)
    return None if animated else picture.height * picture.width


def sequence(file: BinaryIO, skipped: Container[int]) -> Iterator[tuple[int, Pixels]]:
    if is_tiff(file):
        from mmlvision.io.tiffs import tiff_frames

        yield from tiff_frames(file, skipped)
    elif container_of(file):
        from mmlvision.io.videos import video_frames

        yield from video_frames(file, skipped)
    else:
        yield from animation_frames(file, skipped)
