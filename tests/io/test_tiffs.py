"""A TIFF's pages, levels, stacks, bands and marks of missing data."""

import itertools

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import mmlvision as mv
from mmlvision.io import pixels
from mmlvision.io.frames import frames_of

NOISE = np.random.default_rng(0).integers(1, 250, (6, 130, 171), np.uint8)
GREY, RGB = NOISE[0], np.dstack(NOISE[:3])
ROWS, COLUMNS = np.indices(GREY.shape)
MOUND = np.clip(0.5 + (30 - np.hypot(COLUMNS - 95, ROWS - 65)) / 1.5, 0, 1)
CORNER = ROWS + COLUMNS < 60
TILED = {"tile": (32, 32)}
GEO_KEYS = (34735, "H", 4, (1, 1, 0, 0))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def save(path, *pages, **shared):
    with tifffile.TiffWriter(path) as writer:
        for page, options in pages:
            writer.write(page, **{"metadata": None} | shared | options)


def assert_frames(path, *expected):
    frames = list(frames_of(path))
    assert [frame.number for frame in frames] == (list(range(len(expected))) if len(expected) > 1 else [None])
    for frame, picture in zip(frames, expected, strict=True):
        np.testing.assert_array_equal(frame.pixels(), picture, strict=True)


APERIO = {"description": "Aperio Image Library v12\n171x130|AppMag = 20"}
PYRAMIDS = {
    "flagged": [(RGB, {}), (RGB[::2, ::2], {"subfiletype": 1})],
    "in subdirectories": [(RGB, {"subifds": 1}), (RGB[::2, ::2], {"subfiletype": 1})],
    "tiled, rounded up": [(RGB, TILED), (RGB[::2, ::2], TILED), (RGB[::4, ::4], TILED), (RGB[::32, ::32], {})],
    "tiled, rounded down": [(RGB, TILED), (RGB[2::3, 2::3], TILED), (RGB[8::9, 8::9], TILED)],
    "thumbnail first": [(RGB[::8, ::8], {"subfiletype": 1}), (RGB, {})],
    "slide with a label": [(RGB, TILED | APERIO), (RGB[::8, ::8], {}), (RGB[::2, ::2], TILED), (RGB[:40, :90], {})],
    "a level alone": [(RGB, {"subfiletype": 1})],
}


@pytest.mark.parametrize("name", PYRAMIDS)
def test_a_pyramid_is_one_picture(path, name):
    save(path, *PYRAMIDS[name])
    assert_frames(path, RGB)
    np.testing.assert_array_equal(mv.read_image(path), RGB)


def test_smaller_pages_and_the_pages_of_several_pyramids_all_count(path):
    save(path, (GREY, {}), (NOISE[1, ::2, ::2], {}))
    assert_frames(path, GREY, NOISE[1, ::2, ::2])
    save(path, (GREY, {}), (NOISE[1], {}), (GREY[::2, ::2], {}), (NOISE[1, ::2, ::2], {}), (GREY[:60], {}), **TILED)
    assert_frames(path, GREY, NOISE[1], GREY[:60])


def test_a_raw_files_preview_does_not_pass_for_the_photograph(path):
    save(path, (RGB[::8, ::8], {"subfiletype": 1, "subifds": 1}), (GREY, {}))
    with pytest.raises(ValueError, match="raw file"):
        mv.read_image(path)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([(), (2,), (5,), (2, 3)]), min_size=1, max_size=3),
    st.sampled_from([(7, 9), (7, 9, 3)]),
    st.sampled_from(["u1", ">u2", "<f4"]),
    st.sets(st.integers(0, 8), max_size=4),
)
def test_stacks_with_one_directory_give_every_frame_or_an_error(tmp_path_factory, counts, shape, dtype, skipped):
    path, chance = tmp_path_factory.mktemp("stacks") / "a.tif", np.random.default_rng(0)
    stacks = [chance.integers(0, 255, count + shape).astype(dtype) for count in counts]
    with tifffile.TiffWriter(path, byteorder=dtype[0] if dtype[0] in "<>" else None) as writer:
        for stack in stacks:
            writer.write(stack, truncate=True, photometric="rgb" if len(shape) == 3 else "minisblack")
    expected = np.concatenate([stack.reshape(-1, *shape) for stack in stacks])
    frames = {frame.number or 0: frame.pixels() for frame in frames_of(path, skipped)}
    assert set(frames) == set(range(len(expected))) - skipped
    for number, picture in frames.items():
        np.testing.assert_array_equal(picture, expected[number])
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match="cut short"):
        [frame.pixels() for frame in frames_of(path)]


def test_a_fault_in_the_second_page_spares_the_first(path):
    save(path, (GREY, {}), (GREY * 1j, {}))
    first, second = frames_of(path)
    np.testing.assert_array_equal(first.pixels(), GREY)
    with pytest.raises(ValueError, match="real numbers"):
        second.pixels()


@pytest.mark.parametrize("back_to", [0, 1, 2])
def test_pages_that_link_in_a_circle_come_once(path, back_to):
    save(path, *((page, {}) for page in NOISE[:3]))
    with tifffile.TiffFile(path) as tiff:
        earlier, link = tiff.pages[back_to].offset, tiff.pages.next_page_offset
    with path.open("r+b") as file:
        file.seek(link)
        file.write(earlier.to_bytes(4, "little"))
    *frames, last = itertools.islice(frames_of(path), 5)
    np.testing.assert_array_equal([frame.pixels() for frame in frames], NOISE[:3])
    with pytest.raises(ValueError, match="links back"):
        last.pixels()


def test_a_metamorph_stack_gives_every_plane(path):
    times = np.tile(np.array([1, 1, 2451545, 0, 2451545, 0], "<u4"), len(NOISE))
    save(path, (GREY, {"extratags": [(33628, "2I", 1, (0, 1)), (33629, "2I", len(times) // 2, times)]}))
    with tifffile.TiffFile(path) as tiff:
        entry = tiff.pages.first.tags[33629].offset
    data = bytearray(path.read_bytes())
    data[entry + 4] = len(NOISE)  # the tag counts planes, and holds six numbers for each
    path.write_bytes(data + NOISE[1:].tobytes())
    assert_frames(path, *NOISE)


@pytest.mark.parametrize("count", [2, 4, 6])
@pytest.mark.parametrize("layout", ["contig", "separate"])
def test_each_band_is_a_frame_and_none_passes_for_the_picture(path, count, layout):
    bands = NOISE[:count] if layout == "separate" else np.dstack(NOISE[:count])
    save(path, (bands, {}), photometric="minisblack", planarconfig=layout, compression="zlib")
    assert_frames(path, *NOISE[:count])
    with pytest.raises(ValueError, match=f"has {count} bands"):
        mv.detect(path)


def test_bands_count_towards_the_limit(path, monkeypatch):
    save(path, (NOISE, {}), photometric="minisblack", planarconfig="separate", compression="zlib")
    monkeypatch.setattr(pixels, "MAX_PIXELS", GREY.size)
    with pytest.raises(ValueError, match=r"bands.*the limit"):
        next(frames_of(path)).pixels()


def test_complex_numbers_are_refused(path):
    save(path, (GREY * 1j, {}))
    with pytest.raises(ValueError, match="real numbers"):
        mv.read_image(path)


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("f4", -9999, "-9999"),
        ("f4", -99.9, "-99,9"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f4", np.nan, "nan"),
        ("f8", np.finfo("f8").min, "-1.7976931348623157e+308"),
        ("i2", -32768, "-32768"),
        ("u2", 0, "0"),
        ("i4", 2**31 - 1, "2147483647"),
    ],
)
def test_no_data_is_no_terrain(path, dtype, value, text):
    heights = (3000 + 200 * MOUND).astype(dtype)
    save(path, (np.where(CORNER, np.array(value, dtype), heights), {"extratags": [(42113, "s", 0, text)]}))
    np.testing.assert_array_equal(mv.read_image(path), np.where(CORNER, np.nan, heights))
    found = mv.detect(path)
    assert len(found.lines) == len(found.ellipses) == 0
    np.testing.assert_allclose(found.circles, [[95, 65, 30]], atol=0.1)


def test_a_photograph_lacks_data_where_all_channels_say_so_or_a_mask_does(path):
    photograph = RGB * np.uint8([1, 0, 1])
    expected = np.where(CORNER[..., None], np.float32("nan"), photograph)
    save(path, (photograph * ~CORNER[..., None], {"extratags": [(42113, "s", 0, "0")]}))
    assert_frames(path, expected)
    level, mask = (RGB[::2, ::2], {"subfiletype": 1}), (~CORNER, {"subfiletype": 4, "photometric": "mask"})
    save(path, (photograph, {"extratags": [GEO_KEYS]}), level, mask)
    assert_frames(path, expected)
    save(path, (photograph, {"extratags": [(42113, "s", 0, "-9999")]}))
    assert_frames(path, photograph)


def test_a_fax_is_stretched_to_square_pixels_and_a_map_is_not(path):
    squeezed = np.rint(255 * MOUND.reshape(65, 2, -1).mean(axis=1)).astype(np.uint8)
    save(path, (squeezed, {}), resolution=(200, 100), resolutionunit="inch")
    np.testing.assert_allclose(mv.detect(path).circles, [[95, 65, 30]], atol=0.1)
    save(path, (squeezed, {"extratags": [GEO_KEYS]}), resolution=(200, 100), resolutionunit="inch")
    assert_frames(path, squeezed)
    tifffile.imwrite(path, squeezed, imagej=True, resolution=(200, 100))
    assert_frames(path, squeezed)
