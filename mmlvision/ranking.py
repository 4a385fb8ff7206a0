"""Sorting and searching for kernels. Numba's own takes seconds to compile, and several times as long to run."""

import numpy as np

from mmlvision.arrays import Floats, Indices, Mixed
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import part, step

SIGN = np.uint64(1 << 63)
DIGITS = 256


@step
def ranking(keys: Floats) -> Indices:
    """The order of the keys, from the least up, with equal ones as they come. It sorts their bytes, the last first."""
    size, patterns, varying = len(keys), np.empty(len(keys), np.uint64), uint64(0)
    order, spare, starts = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(DIGITS, np.uint32)
    for index in range(size):
        pattern = np.float64(keys[index]).view(np.uint64)
        patterns[index], order[index] = uint64(0) - pattern if pattern & SIGN else pattern | SIGN, index
        varying |= patterns[index] ^ patterns[0]
    for shift in range(uint64(0), uint64(64), uint64(8)):
        if (varying >> shift) % uint64(DIGITS):
            for digit in range(DIGITS):
                starts[digit] = 0
            for index in range(size):
                starts[(patterns[index] >> shift) % uint64(DIGITS)] += uint32(1)
            total = uint32(0)
            for digit in range(DIGITS):
                starts[digit], total = total, uint32(total + starts[digit])
            for index in range(size):
                own = (patterns[uint64(order[index])] >> shift) % uint64(DIGITS)
                spare[starts[own]], starts[own] = order[index], starts[own] + uint32(1)
            order, spare = spare, order
    return order


@part
def first_from(values: Mixed, value: float, low: int, high: int) -> int:
    """The first place from `low` on, in sorted values, that has this value or a greater; or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[uint64(middle)] < value else (low, middle)
    return low
