"""Reads the frames of a video."""

import itertools
import os
import struct
from collections.abc import Container, Iterator
from pathlib import Path
from typing import BinaryIO

from mmlvision.io.pixels import Pixels, check_size

FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")  # MP4 and QuickTime
MATROSKA = b"\x1aE\xdf\xa3"
MATROSKA_SEGMENT = b"\x18S\x80g"
STREAMS = (b"\0\0\x01\xba", b"0&\xb2u")  # MPEG and WMV
TRANSPORT_PACKETS = ((0, 188), (4, 192))  # bytes: where an MPEG-TS or AVCHD file's first sync byte is, and how often
HEAD = 1024  # bytes that tell a video from other files
RETRIES = 50  # frames asked for after one fails, to tell damage from the end


def is_video(file: BinaryIO) -> bool:
    """Goes by the content, so FFmpeg never sees a playlist, which could name other files or hosts."""
    head = file.read(HEAD)
    file.seek(0)
    if head[4:8] == b"ftyp" and head[8:12] in (b"heic", b"heix", b"mif1", b"avif", b"crx "):  # photographs
        return False
    transport = any(head[start::step][:5] == b"GGGGG" for start, step in TRANSPORT_PACKETS)
    return transport or head[4:8] in FIRST_BOXES or head[8:12] == b"AVI " or head.startswith((MATROSKA, *STREAMS))


def video_frames(file: BinaryIO, skipped: Container[int] = ()) -> Iterator[tuple[int, Pixels]]:
    """Each RGB frame with its number."""
    import cv2

    name = str(Path(file.name).resolve()).encode().decode()  # OpenCV crashes on a name that is not Unicode
    capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
    try:
        check_size(int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)))
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        for number in itertools.count():
            if not capture.grab():
                break
            if number not in skipped:
                yield number, cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
        if not number or is_cut_short(file) or any(capture.grab() for _ in range(RETRIES)):
            raise ValueError(f"the video is damaged, cut short or in an unknown codec: {number:,} frames were read")
    finally:
        capture.release()


def is_cut_short(file: BinaryIO) -> bool:
    """Compares the lengths that the container states with the file's. FFmpeg's count of frames is only an estimate."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(HEAD)
    if head.startswith(MATROSKA) and (at := head.find(MATROSKA_SEGMENT) + 4) > 4:
        digits = 9 - head[at].bit_length()
        unknown = (1 << 7 * digits) - 1
        length = int.from_bytes(head[at : at + digits]) & unknown
        return length != unknown and at + digits + length > size
    avi, end = head[8:12] == b"AVI ", 0
    while (avi or head[4:8] in FIRST_BOXES) and end + 16 <= size:
        file.seek(end)
        box = file.read(16)
        length, kind, long = struct.unpack(">I4sQ", box)
        if avi:
            kind, length = box[:4], int.from_bytes(box[4:8], "little") + 8
        length = long if length == 1 else length
        if length < 8 or not kind.isalnum() or (avi and kind != b"RIFF"):  # open-ended, or a maker's trailer
            return False
        end += length
    return end > size
