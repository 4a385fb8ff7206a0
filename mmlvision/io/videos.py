"""Reads the frames of a video as a player shows them.

This calls PyAV, since OpenCV tells nothing of fields or mirroring, and some of its builds garble interlaced frames.
"""

import contextlib
import itertools
from collections.abc import Container, Generator, Iterable, Iterator
from typing import Any, BinaryIO

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import VideoReformatter

from mmlvision.io.containers import container_of, is_cut_short
from mmlvision.io.pixels import MAX_PIXELS, Pixels, check_size, upright

# EXIF's orientation, by whether the axes are swapped and whether x and y then run backwards.
ORIENTATIONS = dict(zip(itertools.product((False, True), repeat=3), (1, 4, 2, 3, 5, 8, 6, 7), strict=True))
LENIENT_TAGS: Any = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}  # later ones always are


def video_frames(file: BinaryIO, skipped: Container[int] = ()) -> Iterator[tuple[int, Pixels]]:
    """Each RGB frame with its number."""
    if fault := (yield from frames_until_fault(file, skipped)):
        raise ValueError(fault)


def frames_until_fault(file: BinaryIO, skipped: Container[int]) -> Generator[tuple[int, Pixels], None, str | None]:
    """Returns the fault, if any. Raised here, its traceback would keep the decoder and its threads alive.

    A forked child that came to free them would wait for ever.
    """
    count, converter = 0, VideoReformatter()
    limit = {"max_pixels": str(MAX_PIXELS)}  # FFmpeg decodes a few frames as it opens a file
    try:
        with av.open(file, "r", container_of(file), limit, **LENIENT_TAGS) as video:
            stream: Any = video.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise ValueError("the file is cut short, or has no video in a codec that FFmpeg knows")
            check_size(stream.codec_context.height, stream.codec_context.width)
            stream.codec_context.thread_count = 1  # with more, FFmpeg often fails to flag a damaged H.264 frame
            for frame in progressive(decoded(video, stream)):
                if not count:
                    orientation = orientation_of(frame)
                if count not in skipped:
                    yield count, upright(square_rgb(frame, stream.sample_aspect_ratio, converter), orientation)
                count += 1
    except av.FFmpegError as error:
        return f"the video is damaged or cut short: {count:,} frames were read ({error.strerror})"
    except ValueError as error:
        return str(error)
    if not count or is_cut_short(file):
        return f"the video is damaged or cut short: {count:,} frames were read"
    return None


def decoded(video: Any, stream: Any) -> Iterator[av.VideoFrame]:
    """Ends at the first damage, since later frames are built on it. A recording may begin between key frames."""
    started = False
    for packet in video.demux(stream):
        started = started or packet.is_keyframe
        with contextlib.suppress(*() if started else (av.InvalidDataError,)):
            for frame in packet.decode():
                if frame.is_corrupt:
                    raise av.InvalidDataError(0, "the next has errors")
                started = True
                yield frame


def progressive(frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """An interlaced frame holds two moments, which comb a moving outline. It becomes a whole picture of the first."""
    for (interlaced, width, height, layout), run in itertools.groupby(
        frames, lambda frame: (frame.interlaced_frame, frame.width, frame.height, frame.format.name)
    ):
        if not interlaced:
            yield from run
            continue
        graph = Graph()
        graph.threads = 1  # only the garbage collector frees it, and in a forked child that would wait for its threads
        source = graph.add("buffer", video_size=f"{width}x{height}", pix_fmt=layout, time_base="1")
        graph.link_nodes(source, graph.add("yadif"), graph.add("buffersink")).configure()
        try:
            for frame in run:
                yield from filtered(graph, frame)
        except av.FFmpegError:
            yield from filtered(graph, None)  # it looks ahead, so it still holds a sound frame
            raise
        yield from filtered(graph, None)


def filtered(graph: Graph, frame: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
    """What a filter has ready once it is given this frame. None ends its input."""
    graph.vpush(frame)
    with contextlib.suppress(av.BlockingIOError, av.EOFError):
        while True:
            yield graph.vpull()


def square_rgb(frame: av.VideoFrame, aspect: Any, converter: VideoReformatter) -> Pixels:
    """`aspect` is a pixel's width over its height, if that is stated."""
    width = max(round(frame.width * (aspect or 1)), 1)
    check_size(frame.height, width)
    return converter.reformat(frame, width, frame.height, "rgb24", threads=1).to_ndarray()


def orientation_of(frame: av.VideoFrame) -> int:
    """The display matrix takes (x, y) to (ax + cy, bx + dy). It may mirror, which an angle alone would not tell."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return ORIENTATIONS[(True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)]
