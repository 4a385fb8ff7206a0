"""Lanes compute what NumPy does on sixteen values."""

import math

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mmlvision import lanes
from mmlvision.lanes import WIDTH, bit_count, bits, first_lanes, keep, load, lowest_bit, pair_sums, store, where

ROWS = arrays(np.float32, 2 * WIDTH + 1, elements=st.integers(-99, 99))
QUICK = settings(max_examples=30, deadline=None, derandomize=True)


@numba.njit
def compute(values, out):
    a, b = load(values, 1), load(values, WIDTH + 1)
    store(out, 0, 2 - a * b + a / 4)
    store(out, WIDTH, math.sqrt(abs(a)))
    store(out, 2 * WIDTH, where((a < b) & (a >= 0), b, 7))
    store(out, 3 * WIDTH, pair_sums(a, b))
    return lanes.total(a), lanes.least(b)


@numba.njit
def sift(values, count, out):
    wanted = (load(values, 0) > 0) & first_lanes(count)
    return bits(wanted), bit_count(bits(wanted)), lowest_bit(bits(wanted)), keep(wanted, load(values, 0), out)


@numba.njit
def halve(levels):
    store(levels, 1, load(levels, 1) / 2)


@QUICK
@given(ROWS)
def test_arithmetic(values):
    a, b, out = values[1 : WIDTH + 1], values[WIDTH + 1 :], np.empty(4 * WIDTH, np.float32)
    assert compute(values, out) == (a.sum(), b.min())
    true = [2 - a * b + a / 4, np.sqrt(abs(a)), np.where((a < b) & (a >= 0), b, 7), values[1::2] + values[2::2]]
    np.testing.assert_array_equal(out, np.ravel(true))


@QUICK
@given(ROWS, st.integers(0, 2 * WIDTH))
def test_masks(values, count):
    places, out = np.flatnonzero(values[: min(count, WIDTH)] > 0), np.empty(WIDTH, np.float32)
    assert sift(values, count, out) == ((1 << places).sum(), len(places), min(places, default=64), len(places))
    np.testing.assert_array_equal(out[: len(places)], values[places])


def test_whole_numbers_keep_their_range_and_their_neighbours():
    for dtype in (np.uint8, np.uint16):
        before = np.iinfo(dtype).max - np.arange(WIDTH + 2, dtype=dtype)
        halve(after := before.copy())
        np.testing.assert_array_equal(after, [before[0], *before[1:-1] // 2, before[-1]])


@numba.njit
def pick(picture, origin, places, out):
    own, beside = lanes.pick_pairs(picture, origin, load(places, 0), load(places, WIDTH))
    store(out, 0, own)
    store(out, WIDTH, beside)


@pytest.mark.parametrize(
    ("dtype", "ground", "step"),
    [("u1", 150, 1), ("i2", -30_000, -1), ("u4", 4e9, 1), ("f4", 0, 2), ("f8", 1e15, 1)],
)
def test_pixels_are_picked_from_any_type_and_layout(dtype, ground, step):
    rng, out = np.random.default_rng(0), np.empty(2 * WIDTH, np.float32)
    levels, places = rng.integers(-99, 99, (9, 20)), rng.integers(-4, 5, 2 * WIDTH)
    pick((levels + ground).astype(dtype)[:, ::step], (4, 4, float(ground)), np.float32(places), out)
    true = [levels[:, ::step][4 + places[:WIDTH], first + places[WIDTH:]] for first in (4, 5)]
    np.testing.assert_array_equal(out, np.ravel(true))
