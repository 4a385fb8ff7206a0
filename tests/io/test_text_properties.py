"""A table of points, written with any mix of habits, gives those points or an error that names the cause."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import mmlvision as mv

choice = st.sampled_from
TITLES = ["", "Hall 2\n\n", "# made 2024-03-01, 12:30\n", "Scan 7, run 3, 20.5 degrees\n", "Größe;\n"]
NAMES = ["{}", "{} [mm]", "pos_{}"]
OTHERS = {"id": lambda row: str(row + 1), "name": lambda row: f"p{row}", "class": lambda row: str(row % 3)}


@st.composite
def tables(draw):
    """A file's bytes, its points, and its decimal mark."""
    chance = np.random.default_rng(draw(st.integers(0, 999)))
    shape = draw(choice([4, 9, 40])), draw(choice([2, 3]))
    spec, decimal = draw(choice([".2f", ".3f", ".6f", ".8g", ".8e", "+.4E"])), draw(choice(".,"))
    low, high = draw(choice([(-1, 1), (1, 900), (-5000, 5000), (5e5, 6e6)]))
    cells = np.vectorize(lambda value: format(value, spec))(chance.uniform(low, high, shape))
    columns = {axis: [cell.replace(".", decimal) for cell in it] for axis, it in zip("xyz", cells.T, strict=False)}
    named, delimiter = draw(st.booleans()), draw(choice([",", ", ", ";", "; ", "\t", " ", "   ", "|"]))
    others = draw(st.lists(choice(list(OTHERS) if named else ["name"]), unique=True))
    order = draw(st.permutations([*columns, *others])) if named else [*others, *columns]
    columns |= {name: [OTHERS[name](row) for row in range(shape[0])] for name in others}
    rows = list(zip(*(columns[name] for name in order), strict=True))
    if named:
        pattern, case = draw(choice(NAMES)), draw(choice([str.lower, str.upper, str.title]))
        rows.insert(0, [case(pattern.format(name) if name in "xyz" else name) for name in order])
    quote = '"' if draw(st.booleans()) or decimal in delimiter else ""
    ending = draw(choice(["\n", "\n\n", delimiter + "\n"]))
    text = draw(choice(TITLES)) + "".join(delimiter.join(quote + it + quote for it in row) + ending for row in rows)
    text = text.replace("\n", draw(choice(["\n", "\r\n", "\r"])))
    encoding = draw(choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]))
    return text.encode(encoding), cells.astype(float), decimal


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(tables(), choice(["a.csv", "a.TXT", "a.xyz"]))
def test_any_mix_of_habits_gives_the_points(tmp_path_factory, table, name):
    (data, points, decimal), path = table, tmp_path_factory.getbasetemp() / name
    path.write_bytes(data)
    try:
        found = mv.read_points(path)
    except ValueError as error:
        assert "may group thousands" in str(error)  # as in 1,234 alone
        found = mv.read_points(path, decimal=decimal)
    np.testing.assert_array_equal(found, points)
