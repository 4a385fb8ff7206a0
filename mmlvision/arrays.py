"""Names for the arrays that travel through the package."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]  # C-ordered, unless a comment says otherwise
Indices = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Singles = NDArray[np.float32]
Mixed = NDArray[Any]  # records, or numbers of whichever type a picture has
Bytes = NDArray[np.uint8]
Records = NDArray[np.void]  # with named fields

TINY = 1e-300  # added to what may be zero, so that it has a logarithm and a reciprocal


def read_only(array: Mixed) -> Mixed:
    """A view that cannot be written to. Kernels compile apart for each, and a user's array may be either."""
    view = array.view()
    view.flags.writeable = False
    return view


def joined_records(parts: Sequence[Records]) -> Records:
    """As bytes, which is far faster than field by field."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def joined_starts(parts: Sequence[Indices]) -> Indices:
    """Where each group begins and the last one ends, once the things that the parts count are put end to end."""
    starts, offset = [parts[0]], parts[0].item(-1)
    for part in parts[1:]:
        starts.append(part[1:] + offset)
        offset += part.item(-1)
    return np.concatenate(starts)
