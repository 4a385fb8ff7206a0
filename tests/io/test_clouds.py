"""PLY, PCD, KITTI, PTS and LAS files, written here from the formats' descriptions."""

import io
import re
import struct
import tracemalloc

import imagecodecs
import laspy
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

import mmlvision as mv
from mmlvision.io import counts, records

POINTS = np.random.default_rng(0).uniform(-20, 20, (60, 3)).round(3)
PLY_TYPES = {"u1": "uchar", "i2": "short", "i4": "int32", "u4": "uint", "f4": "float", "f8": "double"}
PLY_ENCODINGS = ["ascii", "binary_little_endian", "binary_big_endian"]
PCD_ENCODINGS = ["ascii", "binary", "binary_compressed"]
seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clouds")

    def read(content, name, **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return mv.read_points(folder / name, **options)

    return read


def table(points=POINTS, fields=(("x", "f8"), ("y", "f8"), ("z", "f8"))):
    rows = np.ones(len(points), list(fields))
    rows["x"], rows["y"], rows["z"] = points.T
    return rows


def coordinates(rows):
    return np.stack([rows[axis] for axis in "xyz"], axis=1, dtype=float)


def as_text(rows):
    cells = ([repr(value) for field in row for value in np.ravel(field).tolist()] for row in rows)
    return "".join(" ".join(row) + "\n" for row in cells).encode()


def ply(rows, encoding, before="", after="", faces=()):
    """`before` and `after` are header lines around the vertices' own."""
    order = ">" if "big" in encoding else "<"
    header = f"ply\nformat {encoding} 1.0\ncomment no end_header yet\n{before}element vertex {len(rows)}\n"
    header += "".join(f"property {PLY_TYPES[rows.dtype[name].str[1:]]} {name}\n" for name in rows.dtype.names)
    header += f"element face {len(faces)}\nproperty list uchar int vertex_indices\n" if faces else ""
    if encoding == "ascii":
        body = as_text(rows) + as_text([len(face), *face] for face in faces)
    else:
        body = rows.astype(rows.dtype.newbyteorder(order)).tobytes()
        body += b"".join(struct.pack(f"{order}B{len(face)}i", len(face), *face) for face in faces)
    return f"{header}{after}end_header\n".encode() + body


def pcd(rows, encoding):
    names = rows.dtype.names
    types = [rows.dtype[name] for name in names]
    header = (
        f"# .PCD v0.7\nVERSION 0.7\nFIELDS {' '.join('_' if name.startswith('pad') else name for name in names)}\n"
        f"SIZE {' '.join(str(it.base.itemsize) for it in types)}\n"
        f"TYPE {' '.join(it.base.kind.upper() for it in types)}\n"
        f"COUNT {' '.join(str(it.itemsize // it.base.itemsize) for it in types)}\n"
        f"WIDTH {len(rows)}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(rows)}\nDATA {encoding}\n"
    ).encode()
    if encoding != "binary_compressed":
        return header + (as_text(rows) if encoding == "ascii" else rows.tobytes())
    plain = b"".join(rows[name].tobytes() for name in names if not name.startswith("pad"))
    packed = imagecodecs.lzf_encode(plain, out=2 * len(plain) + 64)
    return header + struct.pack("<II", len(packed), len(plain)) + packed


def pts(*scans):
    return "".join(f"{len(it)}\n" + "".join(f"{x:.3f} {y:.3f} {z:.3f} -812 9 12 6\n" for x, y, z in it) for it in scans)


def sweep(*extra, points=POINTS, dtype="<f4"):
    return np.column_stack([points, *extra]).astype(dtype).tobytes()


SHARES = np.linspace(0, 1, len(POINTS))


@st.composite
def files(draw):
    """A PLY or PCD file's name, bytes and points, with the coordinates anywhere among other fields."""
    is_ply = draw(st.booleans())
    fields = [(axis, draw(st.sampled_from(["f4", "f8", "i2", "i4"]))) for axis in "xyz"]
    for name in draw(st.sets(st.sampled_from(["nx", "ny", "rgb", "pad1", "pad2"])).map(sorted)):
        length = () if is_ply else draw(st.sampled_from([(), (3,)]))
        fields.append((name, draw(st.sampled_from(list(PLY_TYPES))), length))
    rows = table(POINTS[: draw(st.integers(1, len(POINTS)))], draw(st.permutations(fields)))
    if not is_ply:
        return "a.pcd", pcd(rows, draw(st.sampled_from(PCD_ENCODINGS))), coordinates(rows)
    faces = draw(st.lists(st.sampled_from([(0, 0, 0), (0, 0, 0, 0)]), max_size=3))
    empty = st.sampled_from(["", "element edge 0\n", "element grid 0\nproperty list uchar int indices\n"])
    return "a.ply", ply(rows, draw(st.sampled_from(PLY_ENCODINGS)), draw(empty), draw(empty), faces), coordinates(rows)


@seeded
@given(files(), st.booleans())
def test_any_layout_of_fields_gives_its_points_under_any_name(read, file, renamed):
    name, data, points = file
    np.testing.assert_array_equal(read(data, "cloud.txt" if renamed else name.upper()), points)
    np.testing.assert_array_equal(read(data, name, columns=("Z", "x")), points[:, [2, 0]])


@seeded
@given(files(), st.floats(0, 1))
def test_a_cut_file_is_refused_unless_every_point_is_there(read, file, share):
    name, data, points = file
    try:
        found = read(data[: int(share * len(data))], name)
    except ValueError as error:
        assert re.search("cut short|empty|not a number", str(error))
    else:  # text cut inside its very last number can look whole
        np.testing.assert_array_equal(
            found[:-1] if b"ascii" in data else found, points[: len(found) - (b"ascii" in data)]
        )
        assert len(found) == len(points)


SPLINTERS = [b"", b" ", b"\n", b"\r", b"0", b"7", b"-1", b"#", b"\xff", b"\0", b"9" * 12, b"9" * 30, b"list ", b'"']


@settings(seeded, max_examples=600)
@given(files(), st.lists(st.tuples(st.integers(0, 330), st.integers(0, 9), st.sampled_from(SPLINTERS)), max_size=3))
def test_a_damaged_header_gives_points_or_a_cause_in_our_words(read, file, edits):
    name, data, _ = file
    for at, length, splinter in edits:
        data = data[:at] + splinter + data[at + length :]
    try:
        found = read(data, name)
    except ValueError as error:
        assert type(error.__cause__) is ValueError
        assert re.search("expected|header|cut short|damaged|line|column|no points|limit", str(error))
    else:
        assert found.shape[1] in (2, 3)


TEXTS = {"a.ply": ply(table(), "ascii", faces=[(0, 1, 2)]).decode(), "a.pcd": pcd(table(), "ascii").decode()}
TEXTS["a.pts"] = pts(POINTS[:25], POINTS[25:])
SPELLINGS = {
    "windows": lambda text: text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "latin-1": lambda text: text.replace("yet", "für").replace("v0.7", "für").encode("latin-1"),
    "capitals": str.upper,
    "small letters": str.lower,
    "tabs": lambda text: text.replace(" ", "\t"),
    "trailing spaces": lambda text: text.replace("\n", " \n"),
    "empty lines": lambda text: text.replace("\n", "\n\n"),
    "decimal commas": lambda text: text.replace(".", ","),
    "no last line end": str.rstrip,
}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_text_cloud_gives_the_same_points(read, name, spelling, monkeypatch):
    monkeypatch.setattr(records, "BLOCK_LINES", 7)
    np.testing.assert_array_equal(read(SPELLINGS[spelling](TEXTS[name]), name), POINTS)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_a_first_byte_that_looks_like_a_line_end_is_data(read, line_end, monkeypatch):
    monkeypatch.setattr(records, "CHUNK_BYTES", 100)
    rows = table(fields=[("tag", "u1"), ("x", "f8"), ("y", "f8"), ("z", "f8")])
    rows["tag"] = ord("\n")
    for name, data in ("a.ply", ply(rows, "binary_little_endian")), ("a.pcd", pcd(rows, "binary")):
        header = data[: -rows.nbytes].replace(b"\n", line_end)
        np.testing.assert_array_equal(read(header + rows.tobytes(), name), POINTS)


def test_text_keeps_the_digits_of_map_coordinates_under_a_header_that_says_float(read):
    points = POINTS + np.array([512_000, 5_412_000, 300])
    np.testing.assert_array_equal(read(ply(table(points), "ascii").replace(b"double", b"float"), "a.ply"), points)
    np.testing.assert_array_equal(read(pcd(table(points), "ascii").replace(b"8 8 8", b"4 4 4"), "a.pcd"), points)


@pytest.mark.parametrize("encoding", PLY_ENCODINGS)
def test_a_camera_before_or_after_the_vertices_is_passed_over(read, encoding):
    camera, values = "element face 0\nelement camera 1\nproperty float x\nproperty int y\n", b"1.25 30\n"
    np.testing.assert_array_equal(read(ply(table(), encoding, after=camera) + values, "a.ply"), POINTS)
    data = ply(table(), encoding, before=camera).replace(b"end_header\n", b"end_header\n" + values)
    np.testing.assert_array_equal(read(data, "a.ply"), POINTS)


@pytest.mark.parametrize("encoding", PLY_ENCODINGS)
def test_vertices_may_hold_a_list(read, encoding):
    rows = table(fields=[("x", "f8"), ("y", "f8"), ("z", "f8"), ("length", "u1"), ("view", "i4")])
    data = ply(rows, encoding, after="element face 0\n").replace(b"uchar length\nproperty int32", b"list uchar int")
    np.testing.assert_array_equal(read(data, "a.ply"), POINTS)
    with pytest.raises(ValueError, match="'view', and it holds a list"):
        read(data, "a.ply", columns=("x", "view"))


@pytest.mark.parametrize("encoding", ["ascii", "binary"])
def test_a_mesh_that_trimesh_wrote(read, encoding):
    mesh = trimesh.creation.icosphere(1)
    data = mesh.export(file_type="ply", encoding=encoding, vertex_normal=True)
    np.testing.assert_allclose(read(data, "a.ply"), mesh.vertices, atol=1e-6)


@pytest.mark.parametrize("encoding", PCD_ENCODINGS)
def test_an_organised_pcd_keeps_its_empty_pixels(read, encoding):
    points = np.where(POINTS[:, :1] > 0, POINTS, np.nan)
    data = pcd(table(points), encoding).replace(b"WIDTH 60\nHEIGHT 1", b"WIDTH 10\nHEIGHT 6")
    np.testing.assert_array_equal(read(data + (b"" if encoding == "ascii" else bytes(4000)), "a.pcd"), points)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.ply", ply(table(), "ascii").replace(b"vertex 60", b"vertex 59"), "more rows.*line 68"),
        ("a.pcd", pcd(table(), "ascii").replace(b" 60\n", b" 59\n"), "more rows.*line 71"),
        ("a.ply", ply(table(), "binary_big_endian").replace(b"double", b"float"), "more bytes"),
        ("a.pcd", pcd(table(), "binary").replace(b"8 8 8", b"4 4 4"), "more bytes"),
        ("a.pcd", pcd(table(), "binary_compressed").replace(b"8 8 8", b"4 4 4"), "cannot be the header's 60 points"),
        ("a.pcd", pcd(table(), "binary_compressed")[:-400] + b"\xff" * 400, "damaged"),
        ("a.pcd", pcd(table(), "binary").replace(b"WIDTH 60", b"WIDTH 61"), "WIDTH times its HEIGHT"),
        ("a.pcd", pcd(table(), "binary").replace(b"F F F", b"F F"), "for each of the header's 3 FIELDS"),
        ("a.pcd", pcd(table(), "binary").replace(b"x y z", b"a b c"), "a, b, c are called x and y"),
        ("a.pcd", b"FIELDS x y w\nCOUNT 1 1 900000000000\nPOINTS 1\nDATA ascii\n1 2 3\n", "line 5 has 3 fields"),
        ("a.pcd", pcd(table(), "zstd"), "expected DATA"),
        ("a.ply", ply(table(), "ascii").replace(b"double y", b"real y"), "line 6 of the header"),
        ("a.ply", ply(table(), "ascii", faces=[(0, 1, 2)]).replace(b"vertex 60", b"vertex 61"), "line 71 has 4 fields"),
        ("a.ply", ply(table(POINTS[:0]), "ascii"), "no points"),
        ("a.pcd", pcd(table(POINTS[:0]), "binary"), "no points"),
    ],
    ids=range(15),
)
def test_a_header_that_does_not_fit_its_rows_is_named(read, name, data, cause):
    with pytest.raises(ValueError, match=cause):
        read(data, name)


@pytest.mark.parametrize(("count", "cause"), [(10**9, "limit is 500,000,000"), (300_000_000, "cut short|damaged")])
def test_a_huge_count_is_refused_without_taking_memory(read, count, cause):
    rows = table(fields=[("x", "f4"), ("y", "f4"), ("z", "f4")])
    bomb = pcd(rows, "binary_compressed").replace(struct.pack("<I", rows.nbytes), struct.pack("<I", 3_600_000_000))
    clouds = [bomb, *(pcd(rows, it) for it in PCD_ENCODINGS), *(ply(rows, it) for it in PLY_ENCODINGS)]
    tracemalloc.start()
    for data in [*clouds, pts(POINTS).encode()]:
        with pytest.raises(ValueError, match=cause):
            read(re.sub(rb"(^|WIDTH |POINTS |vertex )60\n", rb"\g<1>%d\n" % count, data), "a.pts")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_the_limit_holds_for_sweeps_and_for_scans_together(read, monkeypatch):
    monkeypatch.setattr(counts, "MAX_POINTS", 59)
    for name, data in ("a.bin", sweep(SHARES)), ("a.pts", TEXTS["a.pts"]):
        with pytest.raises(ValueError, match="limit is 59"):
            read(data, name)


@pytest.mark.parametrize("reflectance", [SHARES, 0 * SHARES, np.rint(255 * SHARES)], ids=["shares", "none", "bytes"])
@pytest.mark.parametrize("shift", [0, 50])
def test_a_lidar_sweep_gives_its_coordinates(read, reflectance, shift):
    points = (POINTS + shift).astype("f4")
    np.testing.assert_array_equal(read(sweep(reflectance, points=points), "000.BIN"), points)
    np.testing.assert_array_equal(read(sweep(reflectance, np.arange(60), points=points), "top.pcd.bin"), points)
    weights = read(sweep(reflectance, points=points), "000.bin", columns=("x", "reflectance"))[:, 1]
    np.testing.assert_array_equal(weights, reflectance.astype("f4"))


@seeded
@given(
    st.sampled_from([(3, "<f4"), (5, "<f4"), (6, "<f4"), (7, "<f4"), (4, "<f8"), (3, "<f8"), (4, ">f4"), (4, "<i4")]),
    st.sampled_from([(0, 1), (50, 1), (20, 1 / 40)]),
    st.integers(16, len(POINTS)),
)
def test_other_rows_are_not_taken_for_a_kitti_sweep(read, layout, placing, count):
    (width, dtype), (shift, scale) = layout, placing
    points = (POINTS[:count] + shift) * scale * (1000 if dtype == "<i4" else 1)
    with pytest.raises(ValueError, match="expected rows of 4 float32"):
        read(sweep(*[SHARES[:count]] * (width - 3), points=points, dtype=dtype), "a.bin")


@seeded
@given(st.lists(st.integers(1, len(POINTS)), max_size=4), st.integers(0, len(POINTS) - 1))
def test_a_pts_file_gives_all_its_scans_and_misses_no_row(read, starts, lost):
    text = pts(*np.split(POINTS, sorted(starts)))
    np.testing.assert_array_equal(read(text, "a.pts"), POINTS)
    with pytest.raises(ValueError, match="cut short"):
        read(text.replace(pts(POINTS[[lost]]).removeprefix("1\n"), ""), "a.pts")


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_count_that_a_spreadsheet_padded_is_no_point(read, delimiter):
    text = re.sub(r"(?m)^\d+$", r"\g<0>      ", TEXTS["a.pts"]).replace(" ", delimiter)
    np.testing.assert_array_equal(read(text, "a.pts"), POINTS)


def test_a_year_in_a_title_is_no_count(read):
    np.testing.assert_array_equal(read(pts(POINTS).replace("60", "Survey\n2024", 1), "a.xyz"), POINTS)


@pytest.mark.parametrize(("point_format", "version"), [(1, "1.2"), (6, "1.4")])
@pytest.mark.parametrize("compress", [False, True])
def test_withheld_las_points_are_rows_of_nan(read, point_format, version, compress):
    cloud = laspy.create(point_format=point_format, file_version=version)
    cloud.header.scales = [0.001] * 3
    cloud.x, cloud.y, cloud.z = POINTS.T
    cloud.withheld = withheld = np.arange(len(POINTS)) % 4 == 0
    cloud.write(file := io.BytesIO(), do_compress=compress)
    np.testing.assert_allclose(read(file.getvalue(), "a.las"), np.where(withheld[:, None], np.nan, POINTS))
    assert np.isfinite(read(file.getvalue(), "a.las", columns=("x", "intensity"))[:, 1]).all()  # fit for weights
