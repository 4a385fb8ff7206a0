"""Ranks and ranges against NumPy's."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mmlvision.compiling import kernel
from mmlvision.edges.contrast import bounds_of, ranked
from mmlvision.lanes import WIDTH


@kernel
def rank_and_bounds(values, rank):
    return ranked(values, rank), bounds_of(values)


@settings(derandomize=True, deadline=None)
@given(arrays(np.float32, 3 * WIDTH, elements=st.floats(width=32, allow_infinity=False)), st.data())
def test_ranks_are_those_of_a_sort(values, data):
    values[0] = np.nan_to_num(values[0])
    known = np.sort(values[~np.isnan(values)])
    rank = data.draw(st.integers(0, len(known) - 1))
    assert rank_and_bounds(values, rank) == (known[rank], (known[0], known[-1]))
