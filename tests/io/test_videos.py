"""Videos are read as a player shows them."""

import gc
import itertools
import os
import struct
import sys
import time
from fractions import Fraction

import av
import numpy as np
import psutil
import pytest

import mmlvision as mv
from mmlvision.io import pixels, videos
from mmlvision.io.frames import frames_of

HEIGHT, WIDTH = 96, 160
CENTERS = [(40 + 12 * step, 35 + 4 * step) for step in range(6)]


def disc(x, y, aspect=1):
    rows, columns = np.indices((HEIGHT, round(WIDTH / aspect)))
    distance = np.hypot((columns + 0.5) * float(aspect) - 0.5 - x, rows - y)
    return np.rint(50 + 150 * np.clip(0.5 + (22 - distance) / 2, 0, 1)).astype(np.uint8)


DISCS = [disc(*center) for center in CENTERS]


def save(path, frames, codec="libx264", aspect=None, **options):
    with av.open(path, "w") as video:
        stream = video.add_stream(codec, 25, {"crf": "2", "qmax": "2"} | options)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.dstack([frame] * 3), "rgb24")))
        video.mux(stream.encode())
    return path


def greys(path):
    return np.array([frame.pixels().mean(axis=2) for frame in frames_of(path)])


def assert_discs_found(path):
    frames = list(mv.detect_many([path]))
    assert [(len(it.circles), len(it.ellipses)) for it in frames] == [(1, 0)] * len(CENTERS)
    found = np.concatenate([np.asarray(it.circles) for it in frames])
    np.testing.assert_allclose(found, [(*center, 22) for center in CENTERS], atol=0.2)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mov", "libx264"),
        ("a.ts", "libx264"),
        ("a.m2ts", "mpeg2video"),
        ("a.mpg", "mpeg1video"),
        ("a.wmv", "wmv2"),
        ("a.webm", "libvpx-vp9"),
        ("a.avi", "ffv1"),
    ],
)
def test_every_container_gives_its_frames(tmp_path, name, codec):
    assert np.abs(greys(save(tmp_path / name, DISCS, codec, qmin="1")) - DISCS).mean() < 2


@pytest.mark.parametrize(("order", "first"), [("tff", 0), ("bff", 1)])
def test_an_interlaced_frame_shows_its_first_field_without_combs(tmp_path, order, first):
    woven = [disc(x + 6, y + 2) for x, y in CENTERS]
    for frame, earlier in zip(woven, DISCS, strict=True):
        frame[first::2] = earlier[first::2]
    with av.open(path := tmp_path / "a.mkv", "w") as video:
        stream = video.add_stream("ffv1", 25, {"field_order": {"tff": "tt", "bff": "bb"}[order]})
        codec = stream.codec_context
        codec.height, codec.width, codec.pix_fmt = HEIGHT, WIDTH, "gray"
        graph = av.filter.Graph()
        source = graph.add("buffer", video_size=f"{WIDTH}x{HEIGHT}", pix_fmt="gray", time_base="1/25")
        graph.link_nodes(source, graph.add("setfield", order), graph.add("buffersink")).configure()
        for number, levels in enumerate(woven):
            frame = av.VideoFrame.from_ndarray(levels, "gray")
            frame.pts = number
            graph.vpush(frame)
            video.mux(stream.encode(graph.vpull()))
        video.mux(stream.encode())
    assert_discs_found(path)


@pytest.mark.parametrize("aspect", [Fraction(4, 3), Fraction(4, 5)], ids=["wide", "narrow"])
@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_pixels_are_made_square(tmp_path, aspect, name):
    assert_discs_found(save(tmp_path / name, [disc(*center, aspect) for center in CENTERS], aspect=aspect))


@pytest.mark.parametrize(("swap", "across", "down"), list(itertools.product((False, True), (1, -1), (1, -1))))
def test_the_display_matrix_turns_and_mirrors(tmp_path, swap, across, down):
    matrix = np.array([[0, across], [down, 0]] if swap else [[across, 0], [0, down]])
    data = bytearray(save(path := tmp_path / "a.mp4", DISCS[:1]).read_bytes())
    (a, b), (c, d) = matrix << 16
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    (grey,) = greys(path)
    assert grey.shape == ((WIDTH, HEIGHT) if swap else (HEIGHT, WIDTH))
    center = np.argwhere(grey > 125).mean(axis=0)[::-1] - (np.array(grey.shape[::-1]) - 1) / 2
    np.testing.assert_allclose(center, (CENTERS[0] - (np.array([WIDTH, HEIGHT]) - 1) / 2) @ matrix, atol=0.3)


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_recording_may_begin_between_key_frames(tmp_path, codec):
    data = save(path := tmp_path / "a.ts", DISCS * 5, codec, g="6", bf="0", sc_threshold="1000000000").read_bytes()
    path.write_bytes(data[len(data) // 188 // 3 * 188 :])
    found = greys(path)
    assert len(found) >= 12
    assert np.abs(found - (DISCS * 5)[-len(found) :]).mean() < 2


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_damage_ends_a_video_after_its_sound_frames(tmp_path, codec):
    data = bytearray(save(path := tmp_path / "a.mp4", DISCS * 3, codec, g="1").read_bytes())
    with av.open(path) as video:
        start, size = [(packet.pos, packet.size) for packet in video.demux()][9]
    data[start + size // 2 : start + size] = bytes(size - size // 2)
    path.write_bytes(data)
    *frames, last = frames_of(path)
    assert np.abs(np.array([frame.pixels()[..., 0] for frame in frames], float) - (DISCS * 3)[:9]).mean() < 2
    with pytest.raises(ValueError, match=r"a\.mp4: the video is damaged.*9 frames"):
        last.pixels()


@pytest.mark.parametrize("aspect", [None, Fraction(2)])
def test_the_limit_holds_for_frames_as_stored_and_as_stretched(tmp_path, monkeypatch, aspect):
    save(path := tmp_path / "a.mp4", DISCS, aspect=aspect)
    for module in pixels, videos:
        monkeypatch.setattr(module, "MAX_PIXELS", int(HEIGHT * WIDTH * (aspect or 1)) - 1)
    with pytest.raises(ValueError, match="the limit is"):
        greys(path)


def test_without_pyav_only_the_videos_fail(tmp_path, monkeypatch):
    path, failed = save(tmp_path / "a.mp4", DISCS), []
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, videos.__name__)
    (found,) = mv.detect_many([path, DISCS[0]], on_error=lambda source, _: failed.append(source))
    assert (failed, len(found.circles)) == ([path], 1)


@pytest.mark.parametrize("flags", ["+ilme+ildct", "-ildct"])
@pytest.mark.parametrize("fault", [None, "cut", "garbled"])
def test_a_video_leaves_no_thread_for_a_forked_child_to_wait_for(tmp_path, flags, fault):
    path = save(tmp_path / "a.mkv", DISCS * 10, flags=flags)
    if fault:
        data, at = path.read_bytes(), path.stat().st_size * 3 // 4
        path.write_bytes(data[:at] + (b"U" * 500 + data[at + 500 :] if fault == "garbled" else b""))
    gc.collect()
    gc.disable()
    try:
        before = psutil.Process().threads()
        frames = list(frames_of(path))
        time.sleep(0.05)  # a thread that was joined may still be listed
        after = psutil.Process().threads()
    finally:
        gc.enable()
    assert frames[0].pixels().shape == (HEIGHT, WIDTH, 3)
    assert isinstance(frames[-1].content, ValueError) == bool(fault)
    for _ in range(10):  # a race among a decoder's threads would hide the damage only now and then
        assert isinstance(list(frames_of(path))[-1].content, ValueError) == bool(fault)
    assert {thread.id for thread in after} <= {thread.id for thread in before}


def test_damage_costs_an_interlaced_video_no_sound_frame(tmp_path, monkeypatch):
    def breaking_off(video, stream):
        yield from itertools.islice(video.decode(stream), 4)
        raise av.InvalidDataError(0, "damaged")

    monkeypatch.setattr(videos, "decoded", breaking_off)
    *frames, last = frames_of(save(tmp_path / "a.mkv", DISCS, flags="+ilme+ildct"))
    assert [frame.number for frame in frames] == [0, 1, 2, 3]
    assert "4 frames were read" in str(last.content)


def test_a_tag_need_not_be_unicode(tmp_path):
    path = save(tmp_path / "a.avi", DISCS, "mpeg4")
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    assert len(greys(path)) == len(DISCS)


def test_sound_alone_is_no_video(tmp_path):
    with av.open(path := tmp_path / "a.mkv", "w") as container:
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
        frame.sample_rate = 8000
        container.mux(container.add_stream("pcm_s16le", 8000).encode(frame))
    with pytest.raises(ValueError, match="no video"):
        greys(path)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_a_name_need_not_be_unicode(tmp_path):
    path = save(tmp_path / "a.mp4", DISCS).rename(tmp_path / os.fsdecode(b"caf\xe9.mp4"))
    assert len(greys(path)) == len(DISCS)
