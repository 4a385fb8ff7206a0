import io
import random
import struct

import laspy
import numpy as np
import pandas as pd
import pytest
import trimesh

import mmlvision as mv
from mmlvision.io import counts, delimited

POINTS = np.round(np.random.default_rng(0).uniform((-5, 1000, 0), (5, 9000, 1), (30, 3)), 3)


def rows(pattern, spec=".3f"):
    cells = ([format(value, spec) for value in point] for point in POINTS)
    return "".join(pattern.format(x=x, y=y, z=z, i=index) + "\n" for index, (x, y, z) in enumerate(cells))


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def read(tmp_path, content, name="points.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return mv.read_points(tmp_path / name, **options)


PLAIN = rows("{x},{y},{z}")
TEXTS = {
    "commas": PLAIN,
    "semicolons": rows("{x};{y};{z}"),
    "tabs": rows("{x}\t{y}\t{z}"),
    "aligned spaces": rows("  {x:>9} {y:>12} {z} "),
    "aligned tabs": "\t\t".join(rows("{x}\t{y}\t{z}").split("\t", 7)),
    "comma and space": "x, y, z\n" + rows("{x}, {y}, {z}"),
    "quoted": '"x","y","z"\n' + rows('"{x}","{y}","{z}"'),
    "decimal commas": "X;Y;Z\n" + rows("{x};{y};{z}").replace(".", ","),
    "decimal commas and tabs": rows("{x}\t{y}\t{z}").replace(".", ","),
    "decimal commas and spaces": rows("{x} {y} {z}").replace(".", ","),
    "quoted decimal commas": rows('"{x}","{y}","{z}"').replace(".", ","),
    "thousands commas": rows('{x},"{y}",{z}', ",.3f"),
    "thousands points": rows("{x};{y};{z}", ",.3f").translate(str.maketrans(",.", ".,")),
    "thousands spaces": rows("{x};{y};{z}", ",.3f").translate(str.maketrans(",.", "\xa0,")),
    "typographic minus": PLAIN.replace("-", "\u2212"),
    "exponents": rows("{x} {y} {z}", ".9E"),
    "byte-order mark": "\ufeff" + PLAIN,
    "utf-16": ("x\ty\tz\n" + rows("{x}\t{y}\t{z}")).encode("utf-16"),
    "latin-1 header": ("x (µm),y (µm),z (µm)\n" + PLAIN).encode("latin-1"),
    "windows": PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "empty rows": "\n" + PLAIN.replace("\n", "\n\n,,\n  \n", 3) + ",,\n",
    "comments": "# 1,2,3\n" + PLAIN.replace("\n", " # checked\n// 4,5,6\n", 2),
    "commented point": "name,x,y,z\n" + rows("p{i},{x},{y},{z}") + "#p,1,2,3\n",
    "title": "Scan 7, hall 2\n\n" + PLAIN,
    "title and spaces": "Scan number 7\n" + rows("{x} {y} {z}"),
    "details": "Exported,2024,\nScale,1,1,1\nx,y,z\nmm,mm,mm\n" + PLAIN,
    "separator line": "sep=;\nx;y;z\n" + rows("{x};{y};{z}"),
    "extra columns": "id,name,Z,intensity,x,y,nx,ny,nz\n" + rows('{i},"a, b",{z},0.5,{x},{y},0.1,0.2,0.3'),
    "units between spaces": "z [m] y [m] x [m]\n" + rows("{z} {y} {x}"),
    "longer names": "t,PosZ,PosX,PosY\n" + rows("0.5,{z},{x},{y}"),
    "survey": "Point,Northing,Easting,Height\n" + rows("{i},{y},{x},{z}"),
    "commented header": "//Z,Y,X,R\n" + rows("{z},{y},{x},0.5"),
    "numpy header": "# z y x\n" + rows("{z},{y},{x}"),
    "colours, no header": rows("{x} {y} {z} 255 0 {i}"),
    "numbered, no header": rows("{i},{x},{y},{z}"),
    "numbered in floats": saved(lambda file: np.savetxt(file, np.column_stack([np.arange(30), POINTS]))),
    "numbered with decimals": rows("{i},00;{x};{y};{z}").replace(".", ","),
    "colours in floats": saved(lambda file: np.savetxt(file, np.column_stack([POINTS, [(255, 0, 17)] * 30]))),
    "named, no header": rows("p{i},{x},{y},{z},"),
    "pandas": pd.DataFrame(POINTS).to_csv(),
    "printed by pandas": pd.DataFrame(POINTS[:, ::-1], columns=list("zyx")).to_string() + "\n",
    "written by R": '"y" "x" "z"\n' + rows('"{i}" {y} {x} {z}'),
}


@pytest.mark.parametrize("name", TEXTS)
def test_every_spelling_gives_the_same_points(tmp_path, name):
    np.testing.assert_array_equal(read(tmp_path, TEXTS[name]), POINTS)


def test_a_meshs_faces_do_not_pass_for_points(tmp_path):
    with pytest.raises(ValueError, match="Save the mesh as PLY"):
        read(tmp_path, rows("v {x} {y} {z}") + "f 1 2 3\n", "part.OBJ")


def test_a_row_for_each_axis_does_not_pass_for_three_points(tmp_path):
    with pytest.raises(ValueError, match="transposed"):
        read(tmp_path, saved(lambda file: np.savetxt(file, POINTS.T)), "a.xyz")


def test_two_coordinates(tmp_path):
    np.testing.assert_array_equal(read(tmp_path, "x,y,label\n" + rows("{x},{y},{i}")), POINTS[:, :2])
    assert read(tmp_path, "1,5\n2,7").tolist() == [[1, 5], [2, 7]]
    assert read(tmp_path, "461,13 855,47\n130,6 853,84\n").tolist() == [[461.13, 855.47], [130.6, 853.84]]
    assert read(tmp_path, "x name y\n1,5 a -2,5\n3,5 b 4,5\n").tolist() == [[1.5, -2.5], [3.5, 4.5]]


def test_xyz_files_begin_with_the_coordinates_and_may_state_their_count(tmp_path):
    text = rows("{x} {y} {z} 0.1 0.2 0.3")
    np.testing.assert_array_equal(read(tmp_path, "30\n" + text, "a.XYZ"), POINTS)
    with pytest.raises(ValueError, match="promises 31 points"):
        read(tmp_path, "31\n" + text, "a.pts")


@pytest.mark.parametrize("spec", ["%d", "%.1f", "%.18e"])
def test_a_points_number_is_never_its_x(tmp_path, spec):
    def text(numbers, points):
        return saved(lambda file: np.savetxt(file, np.column_stack([numbers, points]), [spec] + ["%.3f"] * 3))

    np.testing.assert_array_equal(read(tmp_path, text(np.arange(1, 31), POINTS), "a.xyz"), POINTS)
    for numbers, points in (np.arange(30)[::-1], POINTS), (np.arange(30), POINTS.round()), ([1, 2], POINTS[:2]):
        with pytest.raises(ValueError, match="column 1 may number the rows"):
            read(tmp_path, text(numbers, points), "a.xyz")


@pytest.mark.parametrize("numbers", [np.arange(30)[::-1], np.random.default_rng(0).permutation(30)])
def test_the_numbers_of_sorted_rows_do_not_lift_flat_points_into_space(tmp_path, numbers):
    text = saved(lambda file: np.savetxt(file, np.column_stack([numbers, POINTS[:, :2]]), "%g", ","))
    with pytest.raises(ValueError, match="column 1 may number the rows"):
        read(tmp_path, text)


@pytest.mark.parametrize("missing", ["", "NaN", "n/a", "#N/A", "#DIV/0!"])
def test_a_missing_value_keeps_its_row(tmp_path, missing):
    np.testing.assert_array_equal(read(tmp_path, f"{missing},1.5,2\n" + PLAIN), [[np.nan, 1.5, 2], *POINTS])


@pytest.mark.parametrize(
    ("text", "option", "settled", "first"),
    [
        ("1,234\t2,345\n3,456\t4,567\n", "--decimal", {"decimal": ","}, [1.234, 2.345]),
        ("1,234\t2,345\n3,456\t4,567\n", "--decimal", {"decimal": "."}, [1234, 2345]),
        ("1.234;987\n3.456;12\n", "--decimal", {"decimal": ","}, [1234, 987]),
        (rows("0.5,{x},{y},{z}"), "--columns", {"columns": (1, 2, 3)}, POINTS[0]),
        (rows("{i},{x},{y}"), "--columns", {"columns": (1, 2)}, POINTS[0, :2]),
        ("".join(f"{i},{i * 7 % 5},9\n" for i in range(20)), "--columns", {"columns": (1, 2)}, [0, 9]),
        ("u,v,label\n" + rows("{x},{y},1"), "--columns", {"columns": ("u", "v")}, POINTS[0, :2]),
        ("x,y,depth\n" + PLAIN, "--columns", {"columns": ("x", "y", "Depth")}, POINTS[0]),
        ("x1,y1,x2,y2\n" + rows("0,0,{x},{y}"), "--columns", {"columns": ("x2", "y2")}, POINTS[0, :2]),
        ("1 234,5 678\n2 345,6 789\n", "--delimiter", {"delimiter": ","}, [1234, 5678]),
        ("0,1,2\n" + PLAIN, "--skip 1", {"skip": 1}, POINTS[0]),
        ("0,1,2\n" + PLAIN, "--skip 0", {"skip": 0}, [0, 1, 2]),
    ],
    ids=range(12),
)
def test_an_ambiguous_file_names_the_option_that_settles_it(tmp_path, text, option, settled, first):
    with pytest.raises(ValueError, match=option):
        read(tmp_path, text)
    np.testing.assert_array_equal(read(tmp_path, text, **settled)[0], first)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("x,y,z\n", "no points"),
        ("about 1,2,3\n" + PLAIN, "line 1, column 1: 'about 1'"),
        ("x,y,z\n" + PLAIN + "x,y,z\n" + PLAIN, "line 32"),
        ("1,2\n" + PLAIN, "line 1 has 2 fields"),
        ("x,y,z\n" + PLAIN.replace(".", ","), "decimal marks and delimiters"),
        (rows("{x};{y};{z}") + "1,5;2;3\n", "line 31.*--decimal"),
        (rows("p,{x},{y},{z}") + "Total,1,2,3\n", "Total"),
        (rows("{x} mm,{y},{z}"), "column 1 holds text"),
        (PLAIN + "\0" * 99, "expected lines of text"),
        (rows("{x},{y},{z},a") + '1,2,3,"a\nb"\n', "line 32.*line break"),
    ],
    ids=range(11),
)
def test_a_faulty_file_names_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=rf"points\.csv: .*{cause}"):
        read(tmp_path, text)


@pytest.mark.parametrize("option", [{"columns": "xy"}, {"delimiter": ";;"}, {"decimal": ";"}, {"skip": -1}])
def test_a_wrong_option_is_named(tmp_path, option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must"):
        read(tmp_path, PLAIN, **option)


@pytest.mark.parametrize("name", ["commas", "decimal commas", "exponents", "extra columns"])
def test_text_cut_inside_a_row_is_an_error(tmp_path, name):
    text = TEXTS[name]
    for end in range(text.rindex("\n", 0, -1) + 2, len(text) - 1):
        with pytest.raises(ValueError, match=r"cut short|not a number"):
            read(tmp_path, text[:end])


def test_blocks_join_up_and_lines_are_counted_across_them(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 200)
    np.testing.assert_array_equal(read(tmp_path, TEXTS["empty rows"]), POINTS)
    with pytest.raises(ValueError, match="line 31, column 2"):
        read(tmp_path, PLAIN + "1,b,3\n")
    monkeypatch.setattr(counts, "MAX_POINTS", 29)
    with pytest.raises(ValueError, match="limit is 29"):
        read(tmp_path, PLAIN)


def las(compress):
    data = laspy.LasData(laspy.LasHeader(point_format=3, version="1.2"))
    data.header.scales, data.header.offsets = [0.001] * 3, [0, 1000, 0]
    data.x, data.y, data.z = POINTS.T
    return saved(lambda file: data.write(file, do_compress=compress))


PLY_HEADER = "ply\nformat ascii 1.0\nelement vertex 30\n{}end_header\n".format(
    "".join(f"property double {axis}\n" for axis in "xyz")
)
CLOUDS = {
    "a.npy": saved(lambda file: np.save(file, POINTS)),
    "fortran.NPY": saved(lambda file: np.save(file, np.asfortranarray(POINTS, ">f4"))),
    "grid.npy": saved(lambda file: np.save(file, POINTS.reshape(5, 6, 3))),
    "fields.npy": saved(lambda file: np.save(file, np.rec.fromarrays([*POINTS.T, POINTS[:, 0]], names="x,y,z,t"))),
    "text.ply": (PLY_HEADER + rows("{x} {y} {z}")).encode(),
    "binary.PLY": trimesh.PointCloud(POINTS).export(file_type="ply"),
    "mesh.ply": trimesh.Trimesh(POINTS, [[0, 1, 2]], process=False).export(file_type="ply"),
    "a.las": las(False),
    "a.laz": las(True),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_binary_formats_give_every_point_or_an_error(tmp_path, name):
    data = CLOUDS[name]
    np.testing.assert_allclose(read(tmp_path, data, name), POINTS, rtol=1e-7)
    np.testing.assert_allclose(read(tmp_path, data, name, columns=(2, 0)), POINTS[:, [2, 0]], rtol=1e-7)
    for end in range(len(data) - 2, 0, -7):
        try:
            points = read(tmp_path, data[:end], name)
        except ValueError:
            continue
        assert name in ("mesh.ply", "a.laz")  # they end with faces and an index, not with points
        np.testing.assert_allclose(points, POINTS, rtol=1e-7)


def test_the_limit_is_checked_from_the_header(tmp_path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 3)}
    for name, data in {
        "a.npy": saved(lambda file: np.lib.format.write_array_header_1_0(file, header)),
        "a.ply": PLY_HEADER.replace("30", str(10**9)),
        "a.las": CLOUDS["a.las"][:107] + struct.pack("<I", 10**9) + CLOUDS["a.las"][111:],
    }.items():
        with pytest.raises(ValueError, match="limit is 500,000,000"):
            read(tmp_path, data, name)


@pytest.mark.parametrize("array", [np.array([{}, {}]), POINTS.T, POINTS[:, 0], POINTS * 1j])
def test_arrays_that_are_no_points_are_refused(tmp_path, array):
    with pytest.raises(ValueError, match="expected"):
        read(tmp_path, saved(lambda file: np.save(file, array)), "a.npy")


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 8])):
        at = chance.randrange(len(data) + 1) // chance.choice([1, 1, 5])
        splinters = [*(bytes([byte]) for byte in b',;\t \n"#.-e0\xff'), b"", b"9" * 400, b"1e999", chance.randbytes(4)]
        splinter = chance.choice(splinters)
        data[at : at + chance.choice([0, len(splinter), len(splinter), 30])] = splinter
    return bytes(data)


@pytest.mark.parametrize("seed", range(4))
def test_fuzzed_files_give_points_or_a_value_error(tmp_path, seed):
    chance = random.Random(seed)
    texts = [("a.csv", text.encode() if isinstance(text, str) else text) for text in TEXTS.values()]
    for name, data in [*texts, *CLOUDS.items()] * 4:
        try:
            points = read(tmp_path, mutated(data, chance), name)
        except ValueError as error:
            assert name in str(error)
            assert name != "a.csv" or type(error.__cause__) is ValueError  # in text, we name every cause ourselves
        else:
            assert points.dtype == np.float64
            assert len(points) > 0
            assert points.shape[1] >= 2


def test_a_damaged_laz_index_does_not_end_the_process(tmp_path):
    data = bytearray(CLOUDS["a.laz"])
    (index,) = struct.unpack_from("<q", data, struct.unpack_from("<I", data, 96)[0])
    data[index + 4 : index + 8] = b"\xff" * 4
    with pytest.raises(ValueError, match="index of chunks"):
        read(tmp_path, bytes(data), "a.laz")
