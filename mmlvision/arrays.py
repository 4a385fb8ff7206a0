"""Names for the arrays that travel through the package."""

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
