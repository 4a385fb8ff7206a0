"""Reads PNG and PNM pictures of more than 8 bits. Through imageio, colour would lose half and PNM be rescaled."""

import re
from typing import BinaryIO

import numpy as np

from mmlvision.io.pixels import Pixels

PNG_DEPTH_AT = 24  # bytes from the file's start
PNM_HEADER = re.compile(rb"P([2356])(?:(?:\s|#[^\r\n]*+)++(\d++)){3}")  # the last number is the level of white
PNM_HEADER_BYTES = 1 << 16  # comments included


def deep_levels(file: BinaryIO) -> Pixels | None:
    """The file's own numbers, or None if it is no deep PNG or PNM."""
    file.seek(0)
    head = file.read(PNM_HEADER_BYTES)
    if head.startswith(b"\x89PNG") and head[PNG_DEPTH_AT] == 16:
        import imagecodecs

        return imagecodecs.png_decode(head + file.read())
    if (header := PNM_HEADER.match(head)) and int(header[2]) > 255:
        import cv2

        last_line_end = b"\n" if header[1] in b"23" else b""  # OpenCV needs one after numbers in text
        pixels = cv2.imdecode(np.frombuffer(head + file.read() + last_line_end, np.uint8), cv2.IMREAD_UNCHANGED)
        if pixels is None:
            raise ValueError("the file is damaged or cut short")
        return pixels if pixels.ndim == 2 else pixels[..., ::-1]
    return None
