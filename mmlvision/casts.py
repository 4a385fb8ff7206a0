"""Scalar casts for kernels. To a type checker, their results are plain numbers.

An unsigned index spares Numba the test for wrapping round. A cast constant spares it a compilation for that value.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

flag = cast(Callable[[Any], bool], np.bool_)
int64 = cast(Callable[[Any], int], np.int64)
uint32 = cast(Callable[[Any], int], np.uint32)
uint64 = cast(Callable[[Any], int], np.uint64)
float32 = cast(Callable[[Any], float], np.float32)
float64 = cast(Callable[[Any], float], np.float64)
