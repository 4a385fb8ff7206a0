"""Compiling ahead of time."""

import pytest

from mmlvision.caching import cache_folder


@pytest.mark.parametrize("part", ["pictures", "points", "estimators"])
def test_each_part_runs_to_its_end(run, part):
    assert str(cache_folder()) in run("warm-up", part).output
