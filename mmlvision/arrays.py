"""Names for the arrays that travel through the package."""

from typing import Any

from numpy.typing import NDArray

Floats = NDArray[Any]  # float64 and C-ordered, unless a comment says otherwise
Indices = NDArray[Any]  # integers
Flags = NDArray[Any]  # booleans

TINY = 1e-300  # added to what may be zero, so that it has a logarithm and a reciprocal
