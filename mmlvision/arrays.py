"""Names for the arrays that travel through the package."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]  # float64 and C-ordered, unless a comment says otherwise
Indices = NDArray[Any]  # integers
Flags = NDArray[Any]  # booleans

TINY = 1e-300  # added to what may be zero, so that it has a logarithm and a reciprocal


def own_floats(values: Floats) -> Floats:
    """The values as kernels take them: float64, in order and writable. They are copied only if they are not so."""
    return values if values.dtype == np.float64 and values.flags.carray else np.array(values, np.float64, order="C")
