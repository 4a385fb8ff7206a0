"""Tells a video's container from its first bytes, and whether the file is as long as it says."""

import os
import struct
from typing import BinaryIO

FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")  # MP4 and QuickTime
PHOTOGRAPHS = (b"heic", b"heix", b"mif1", b"avif", b"crx ")  # brands of stills that have such boxes too
MATROSKA = b"\x1aE\xdf\xa3"
MATROSKA_SEGMENT = b"\x18S\x80g"
SIGNATURES = {MATROSKA: "matroska", b"\0\0\x01\xba": "mpeg", b"\0\0\x01\xb3": "mpegvideo", b"0&\xb2u": "asf"}
TRANSPORT_PACKETS = ((0, 188), (4, 192))  # bytes: where an MPEG-TS or AVCHD file's first sync byte is, and how often
HEAD = 1024  # bytes that tell a video from other files


def container_of(file: BinaryIO) -> str | None:
    """FFmpeg's name for a video's container. Left to guess, it would follow a playlist to other files or hosts."""
    head = file.read(HEAD)
    file.seek(0)
    if head[4:8] in FIRST_BOXES:
        return None if head[8:12] in PHOTOGRAPHS else "mov"
    if head[8:12] == b"AVI ":
        return "avi"
    if any(head[start::step][:5] == b"GGGGG" for start, step in TRANSPORT_PACKETS):
        return "mpegts"
    return SIGNATURES.get(head[:4])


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
