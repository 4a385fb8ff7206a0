import http.server
import os
import struct
import threading
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import GifImagePlugin, Image, ImageOps

import mmlvision as mv
from mmlvision.io import files
from mmlvision.io.folders import list_folder
from mmlvision.io.frames import frames_of
from mmlvision.io.pixels import flatten_alpha
from mmlvision.io.writing import SETTINGS, encode_picture

DISCS = [(50, 45, 30), (130, 70, 18)]
ROWS, COLUMNS = np.mgrid[:120, :170]
COVER = sum(np.clip(r + 0.5 - np.hypot(COLUMNS - x, ROWS - y), 0, 1) for x, y, r in DISCS)
GREY = np.rint(255 * (1 - COVER)).astype(np.uint8)
RGB = np.dstack([GREY] * 3)
BLACK_INK = np.dstack([0 * RGB, 255 - GREY])


def pillow(array, mode=None, **options):
    return lambda path: Image.fromarray(array).convert(mode, dither=Image.Dither.NONE).save(path, **options)


def tiff(array, **options):
    return lambda path: tifffile.imwrite(path, array, **options)


def deep_png(array):
    return lambda path: path.write_bytes(imagecodecs.png_encode(array.astype(np.uint16) * 257))


def transparent_palette(path):
    picture = Image.fromarray(255 - GREY)
    picture.putpalette([0] * 768)
    picture.save(path, transparency=bytes(range(256)))


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


SAVERS = {
    "grey.png": pillow(GREY),
    "münze 硬币.PNG": pillow(RGB),
    "deep.png": deep_png(GREY),
    "deep colour.png": deep_png(RGB),
    "deep transparent.png": deep_png(BLACK_INK),
    "palette.png": lambda path: Image.fromarray(RGB).quantize(64).save(path),
    "damaged exif.png": pillow(RGB, exif=b"Exif\0\0nonsense"),
    "damaged exif.webp": pillow(RGB, lossless=True, exif=b"Exif\0\0nonsense"),
    "damaged late tag.png": lambda path: path.write_bytes(
        imagecodecs.png_encode(GREY)[:-12] + b"\0\0\0\3tEXta\0b1234" + png_chunk(b"IEND", b"")
    ),
    "one bit.png": pillow(GREY, "1"),
    "transparent.png": pillow(BLACK_INK),
    "transparent grey.png": pillow(BLACK_INK, "LA"),
    "transparent palette.png": transparent_palette,
    "turned.JPG": pillow(np.rot90(RGB), quality=95, exif=exif(6)),
    "damaged exif.jpg": pillow(RGB, quality=95, exif=b"Exif\0\0nonsense"),
    "cmyk.jpeg": pillow(RGB, "CMYK", quality=95),
    "lossy.webp": pillow(RGB, quality=95),
    "transparent.webp": pillow(BLACK_INK, lossless=True),
    "plain.BMP": pillow(RGB),
    "plain.gif": pillow(GREY),
    "plain.pgm": pillow(GREY),
    "really a jpeg.png": pillow(RGB, format="JPEG", quality=95),
    "twelve bits.TIF": tiff(GREY.astype(np.uint16) * 16, byteorder=">"),
    "float.tiff": tiff(GREY / np.float32(255)),
    "lzw.tif": tiff(RGB, compression="lzw"),
    "jpeg.tif": tiff(RGB, compression="jpeg"),
    "planes.tif": tiff(np.moveaxis(RGB, 2, 0), photometric="rgb", planarconfig="separate"),
    "white is zero.tif": tiff(255 - GREY, photometric="miniswhite"),
    "fax.tif": pillow(GREY, "1", compression="group4"),
    "palette.tif": lambda path: Image.fromarray(RGB).quantize(64).save(path),
    "cmyk.tif": pillow(RGB, "CMYK"),
    "black plate.tif": tiff(BLACK_INK, photometric="separated"),  # Pillow leaves the K of CMYK empty
    "deep black plate.tif": tiff(BLACK_INK * np.uint16(257), photometric="separated", compression="lzw"),
    "ycbcr.tif": pillow(RGB, "YCbCr"),
    "transparent.tif": pillow(BLACK_INK),
    "premultiplied.tif": tiff(BLACK_INK, photometric="rgb", extrasamples=["assocalpha"]),
    "turned.tif": tiff(np.rot90(GREY), extratags=[(274, "H", 1, 6)]),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_shows_the_same_scene_and_shapes(tmp_path, name):
    SAVERS[name](tmp_path / name)
    picture = mv.read_image(tmp_path / name)
    assert picture.shape in (GREY.shape, RGB.shape)
    grey = np.atleast_3d(picture).mean(axis=2)
    assert np.abs(grey / grey.max() - GREY / 255).mean() < 0.01
    found = mv.detect(tmp_path / name)
    assert len(found.lines) == len(found.ellipses) == 0
    np.testing.assert_allclose(sorted(np.asarray(found.circles).tolist()), DISCS, atol=0.15)


@pytest.mark.parametrize("name", SAVERS)
def test_half_a_picture_is_an_error_that_names_the_file(tmp_path, name):
    SAVERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=name):
        mv.read_image(path)


@pytest.mark.parametrize("compression", ["lzw", "zlib"])
def test_damage_inside_a_cmyk_tiff_is_an_error(tmp_path, compression):
    tiff(BLACK_INK, photometric="separated", compression=compression)(path := tmp_path / "a.tif")
    path.write_bytes(path.read_bytes()[:-300] + b"\xff" * 200 + path.read_bytes()[-100:])
    with pytest.raises(ValueError, match=r"a\.tif: the file is damaged"):
        mv.read_image(path)


def test_sixteen_bit_colour_keeps_its_depth_and_order(tmp_path):
    picture = np.random.default_rng(0).integers(0, 65536, (5, 7, 3), np.uint16)
    cv2.imwrite(tmp_path / "a.png", picture[..., ::-1])
    np.testing.assert_array_equal(mv.read_image(tmp_path / "a.png"), picture)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations_agree_with_pillow(tmp_path, orientation):
    pillow(GREY, exif=exif(orientation))(path := tmp_path / "a.png")
    with Image.open(path) as picture:
        np.testing.assert_array_equal(mv.read_image(path), ImageOps.exif_transpose(picture))


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


LATE_TAGS = {
    "exif": png_chunk(b"eXIf", exif(6).tobytes()[6:]),
    "text": png_chunk(b"tEXt", b"Raw profile type exif\0\nexif\n32\n" + exif(6).tobytes().hex().encode()),
}


@pytest.mark.parametrize("tag", LATE_TAGS)
@pytest.mark.parametrize("picture", [GREY, RGB, GREY * np.uint16(257), RGB * np.uint16(257)], ids=range(4))
def test_an_orientation_after_the_pixels_counts(tmp_path, tag, picture):
    data = imagecodecs.png_encode(np.rot90(picture).copy())
    (tmp_path / "a.png").write_bytes(data[:-12] + LATE_TAGS[tag] + data[-12:])
    np.testing.assert_array_equal(mv.read_image(tmp_path / "a.png"), picture, strict=True)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([255, 256, 1023, 4095, 16383, 65535]),
    st.sampled_from([2, 3, 5, 6]),
    st.lists(st.sampled_from([" ", "\n", "\r\n", "\t ", "\n# 12 bits, 7 ms\n"]), min_size=3, max_size=3),
)
def test_a_pnm_keeps_its_own_levels(tmp_path_factory, white, kind, gaps):
    path, dtype = tmp_path_factory.mktemp("pnm") / "a.pnm", np.dtype("u2" if white > 255 else "u1")
    levels = np.random.default_rng(0).integers(0, white + 1, (5, 7, 3) if kind % 3 == 0 else (5, 7), dtype)
    header = "P{}{}7{}5{}{}\n".format(kind, *gaps, white).encode()
    body = levels.astype(dtype.newbyteorder(">")).tobytes() if kind > 3 else " ".join(map(str, levels.flat)).encode()
    path.write_bytes(header + body)
    np.testing.assert_array_equal(mv.read_image(path), levels, strict=True)
    path.write_bytes(header + body[: -1 if kind > 3 else -7])
    with pytest.raises(ValueError, match=r"cut short|not enough"):
        mv.read_image(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["palette.png", "turned.JPG", "transparent.png", "plain.BMP"])
def test_pillows_own_limit_on_size_does_not_apply(tmp_path, monkeypatch, name):
    SAVERS[name](tmp_path / name)
    expected = mv.read_image(tmp_path / name)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    np.testing.assert_array_equal(mv.read_image(tmp_path / name), expected)
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [20_000, 60_000])
def test_a_jpeg_past_our_limit_is_refused_by_its_header(tmp_path, side):
    Image.new("L", (8, 8)).save(path := tmp_path / "a.jpg")
    path.write_bytes(path.read_bytes().replace(b"\x08\0\x08\0\x08\x01", b"\x08" + side.to_bytes(2) * 2 + b"\x01"))
    usual = Image.MAX_IMAGE_PIXELS
    with pytest.raises(ValueError, match="the limit is 300,000,000 pixels"):
        mv.read_image(path)
    assert usual == Image.MAX_IMAGE_PIXELS


def test_a_deep_animations_frames_share_one_depth(tmp_path):
    frames = np.stack([RGB, RGB[::-1]])
    (path := tmp_path / "a.png").write_bytes(imagecodecs.apng_encode(frames * np.uint16(257)))
    np.testing.assert_array_equal([frame.pixels() for frame in frames_of(path)], frames)
    np.testing.assert_array_equal(mv.read_image(path), RGB * np.uint16(257))


def test_reading_a_gif_leaves_pillows_settings_alone(tmp_path):
    SAVERS["plain.gif"](tmp_path / "a.gif")
    mv.read_image(tmp_path / "a.gif")
    assert GifImagePlugin.LOADING_STRATEGY == GifImagePlugin.LoadingStrategy.RGB_AFTER_FIRST


@pytest.mark.parametrize("suffix", SETTINGS)
def test_a_written_picture_is_what_another_decoder_reads(suffix):
    picture = np.dstack([GREY, GREY // 2, 255 - GREY])
    found = cv2.imdecode(np.frombuffer(encode_picture(picture, suffix.upper()), np.uint8), cv2.IMREAD_COLOR)
    assert np.abs(found[..., ::-1] - picture.astype(int)).mean() <= ("jp" in suffix)


def test_a_picture_that_its_format_cannot_hold_is_refused():
    for suffix, cause in (".webp", "16,383"), (".jpg", "65,500"), (".txt", "must end in"):
        with pytest.raises(ValueError, match=cause):
            encode_picture(np.zeros((1, 70_000, 3), np.uint8), suffix)


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("i8", 255), ("f4", 1), ("?", 1)])
@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize("ink", [0, 1])
def test_ink_shows_on_a_transparent_ground_of_its_own_colour(dtype, white, channels, ink):
    array = np.full((*GREY.shape, channels), ink * white, dtype)
    array[..., -1] = (COVER > 0.5) * white
    flat = np.atleast_3d(flatten_alpha(array))
    assert flat.dtype == dtype
    assert flat.shape[2] == channels - 1
    np.testing.assert_array_equal(flat[..., 0], np.where(COVER > 0.5, ink, 1 - ink) * white)


def test_black_and_white_ink_show_together():
    array = np.zeros((9, 9, 2), np.uint8)
    array[2], array[6] = (0, 255), (255, 255)
    assert flatten_alpha(array)[[2, 4, 6], 0].tolist() == [0, 128, 255]


def test_colours_under_full_transparency_stay_hidden(tmp_path):
    pillow(np.dstack([RGB, 0 * GREY]))(tmp_path / "a.png")
    assert np.ptp(mv.read_image(tmp_path / "a.png")) == 0


def png_claiming(path, width, height):
    pillow(GREY)(path)
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    return path


def test_the_limit_is_checked_from_the_header(tmp_path):
    with pytest.raises(ValueError, match="limit is 300,000,000"):
        mv.read_image(png_claiming(tmp_path / "a.png", 20_000, 20_000))
    tifffile.imwrite(tmp_path / "a.tif", GREY)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as file:
        file.pages[0].tags["ImageWidth"].overwrite(3_000_000)
    with pytest.raises(ValueError, match="limit is 300,000,000"):
        mv.read_image(tmp_path / "a.tif")


@pytest.mark.filterwarnings("error")
def test_a_200_megapixel_header_passes(tmp_path):
    (frame,) = frames_of(png_claiming(tmp_path / "a.png", 16320, 12240))
    assert (frame.content, frame.size) == (None, 16320 * 12240)


def test_a_url_is_not_fetched(tmp_path):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a"
        for read in mv.read_image, mv.read_points, mv.detect, lambda path: list(mv.detect_many([path + ".mp4"])):
            with pytest.raises(FileNotFoundError, match="URL is not fetched"):
                read(url)
        (tmp_path / "list.mp4").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}.ts\n#EXT-X-ENDLIST\n")
        assert [type(frame.content) for frame in frames_of(tmp_path / "list.mp4")] == [ValueError]
        server.shutdown()
    assert not requests


STACK = np.stack([np.roll(GREY, 4 * shift, axis=1) for shift in range(6)])


def video(codec):
    def save(path):
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 10, GREY.shape[::-1])
        for frame in STACK:
            writer.write(np.dstack([frame] * 3))
        writer.release()

    return save


def with_thumbnails(path):
    with tifffile.TiffWriter(path) as writer:
        for page in STACK:
            writer.write(page, compression="lzw")
            writer.write(page[::4, ::4], subfiletype=1)


SEQUENCES = {
    "stack.tif": tiff(STACK),
    "thumbnails.tif": with_thumbnails,
    "imagej.tif": tiff(STACK, imagej=True, truncate=True, byteorder=">"),
    "moving.gif": pillow(STACK[0], save_all=True, append_images=[Image.fromarray(page) for page in STACK[1:]]),
    "é %d.AVI": video("MJPG"),
    "clip.mp4": video("mp4v"),
    "clip.mkv": video("MJPG"),
}


@pytest.mark.parametrize("name", SEQUENCES)
def test_stacks_and_videos_give_every_frame_or_an_error(tmp_path, name):
    SEQUENCES[name](path := tmp_path / name)
    frames = list(frames_of(path, skipped={1}))
    assert [frame.number for frame in frames] == [0, 2, 3, 4, 5]
    for frame in frames:
        assert np.abs(np.atleast_3d(frame.pixels()).mean(axis=2) - STACK[frame.number]).mean() < 4
    data = path.read_bytes()
    for share in 0.1, 0.4, 0.7, 0.9:
        path.write_bytes(data[: int(share * len(data))])
        with pytest.raises(ValueError, match="cut short"):
            [frame.pixels() for frame in frames_of(path)]


def test_folders_list_in_natural_order(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in "10.png", "2.JPG", "._2.JPG", "notes.txt", "2.JPG.overlay.png", "sub/1.tif":
        (tmp_path / name).touch()
    ignored = []
    listed = list(list_folder(str(tmp_path), ignored.append))
    assert listed == [str(tmp_path / name) for name in ("2.JPG", "10.png", "sub/1.tif")]
    assert ignored == [str(tmp_path / "notes.txt")]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_folders_broken_links_are_listed_and_its_pipes_are_not(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    for name, target in {"a.png": "a.png", "b.png": "gone.png", "c.png": "pipe.png", "d.png": "."}.items():
        (tmp_path / name).symlink_to(target)
    assert list(list_folder(str(tmp_path))) == [str(tmp_path / "a.png"), str(tmp_path / "b.png")]


def piped(path):
    os.mkfifo(pipe := path.with_name("pipe"))
    threading.Thread(target=pipe.write_bytes, args=(path.read_bytes(),), daemon=True).start()
    return pipe


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("name", ["grey.png", "lzw.tif", "stack.tif", "clip.mp4"])
def test_a_pipe_gives_what_a_file_gives(tmp_path, name):
    (SAVERS | SEQUENCES)[name](path := tmp_path / name)
    found, expected = ([frame.pixels() for frame in list(frames_of(it))] for it in (piped(path), path))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_gives_points_and_has_a_limit(tmp_path, monkeypatch):
    (path := tmp_path / "a.csv").write_text("1.5,2\n3,4\n")
    pipe = piped(path)
    assert mv.read_points(pipe).tolist() == [[1.5, 2], [3, 4]]
    pipe.unlink()
    monkeypatch.setattr(files, "MAX_PIPE_BYTES", 9)
    with pytest.raises(ValueError, match="limit for a pipe"):
        mv.read_points(piped(path))
