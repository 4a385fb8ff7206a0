"""What any release pickled opens with the values that it had, and today's pickles name nothing internal."""

import io
import pickle
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import mmlvision as mv
from mmlvision import migration, storing
from tests.stored import examples

RELEASES = sorted(Path(__file__).parent.glob("*.zip"))
STORED = [(file, Path(name).stem) for file in RELEASES for name in zipfile.ZipFile(file).namelist() if "npz" in name]


@pytest.fixture(autouse=True)
def users_program(monkeypatch):
    monkeypatch.setitem(sys.modules, "users_program", examples)


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert not module.startswith(("mmlvision.", "scipy")), f"{module}.{name}: mark it @stored, and list it in PARTS"
        return super().find_class(module, name)


def repickled(value, protocol=None):
    return PublicOnly(io.BytesIO(pickle.dumps(value, protocol))).load()


def assert_answers(value, expected):
    answers = examples.answers(value)
    for name in expected:
        np.testing.assert_allclose(answers[name], expected[name], rtol=1e-6, atol=1e-9, err_msg=name)


def opened(release, name):
    with zipfile.ZipFile(release) as archive:
        return pickle.loads(archive.read(f"{name}.pickle")), np.load(io.BytesIO(archive.read(f"{name}.npz")))


@pytest.mark.parametrize(("release", "name"), STORED, ids=lambda part: getattr(part, "stem", part))
def test_a_released_pickle_answers_as_it_did_and_is_stored_again_by_public_names(release, name):
    value, expected = opened(release, name)
    assert repr(value)
    assert_answers(value, expected)
    assert_answers(repickled(value), expected)


@pytest.mark.parametrize("name", examples.EXAMPLES)
def test_a_new_pickle_names_nothing_internal(name):
    value = examples.EXAMPLES[name]()
    for protocol in 0, pickle.HIGHEST_PROTOCOL:
        copy = repickled(value, protocol)
        assert type(copy) is type(value)
        assert_answers(copy, examples.answers(value))


@pytest.mark.parametrize("name", ["local mca", "map"])
def test_a_stored_stream_goes_on_learning(name):
    value, expected = opened(RELEASES[0], name)
    value.partial_fit(examples.table(2) + 1)
    centres = "means_" if name == "local mca" else "nodes_"
    assert 0 < np.mean(getattr(value, centres) - expected[centres]) < 2


def test_every_stored_name_has_its_class():
    old = [name for names in migration.OLD_NAMES.values() for name in names.values() if isinstance(name, str)]
    for name in [*storing.PARTS, *old]:
        assert storing.name_of(storing.class_named(name)) == name


def test_a_later_format_is_refused_in_plain_words(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(storing, "FORMAT", storing.FORMAT + 1)
        data = pickle.dumps(mv.Clustering())
    with pytest.raises(pickle.UnpicklingError, match="later version"):
        pickle.loads(data)
    with pytest.raises(pickle.UnpicklingError, match="later version"):
        mv.restore("Helices")


def test_old_names_are_answered_by_modules_that_are_gone_or_have_lost_them(tmp_path):
    package = shutil.copytree(Path(mv.__file__).parent, tmp_path / "mmlvision", ignore=shutil.ignore_patterns("__pyc*"))
    (package / "fitting/labelling.py").unlink(missing_ok=True)
    (package / "fitting/cloud.py").write_text("")
    script = "import pickle, sys; print(len(pickle.loads(sys.stdin.buffer.read())))"
    data = zipfile.ZipFile(RELEASES[0]).read("lines.pickle")
    count = subprocess.check_output([sys.executable, "-c", script], input=data, cwd=tmp_path)
    assert int(count) == len(opened(RELEASES[0], "lines")[1]["bits"]) > 0
