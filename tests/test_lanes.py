"""Lanes compute what NumPy does on sixteen values."""

import math

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mmlvision import lanes
from mmlvision.lanes import WIDTH, bits, count_of, first_lanes, load, lowest_bit, pair_sums, store, where
from mmlvision.picking import fields_at, fours, keep, load_rest, pick_pairs, put_fields, store_rest

ROWS = arrays(np.float32, 2 * WIDTH + 1, elements=st.integers(-99, 99))
QUICK = settings(max_examples=30, deadline=None, derandomize=True)


@numba.njit
def compute(values, out):
    a, b = load(values, 1), load(values, WIDTH + 1)
    store(out, 0, 2 - a * b + a / 4)
    store(out, WIDTH, math.sqrt(abs(a)))
    store(out, 2 * WIDTH, where((a < b) & (a >= 0), b, 7))
    store(out, 3 * WIDTH, pair_sums(a, b))
    store(out, 4 * WIDTH, lanes.clipped(lanes.swapped(math.sqrt(a)), 2, 8))
    return lanes.total(a), lanes.least(b)


@numba.njit
def sift(values, count, out):
    wanted = (load(values, 0) > 0) & first_lanes(count)
    return bits(wanted), count_of(wanted), lowest_bit(bits(wanted)), keep(wanted, load(values, 0), out, 0)


@numba.njit
def halve(levels):
    store(levels, 1, load(levels, 1) / 2)


@QUICK
@given(ROWS)
def test_arithmetic(values):
    a, b, out = values[1 : WIDTH + 1], values[WIDTH + 1 :], np.empty(5 * WIDTH, np.float32)
    assert compute(values, out) == (a.sum(), b.min())
    true = [2 - a * b + a / 4, np.sqrt(abs(a)), np.where((a < b) & (a >= 0), b, 7), values[1::2] + values[2::2]]
    true.append(np.sqrt(a.clip(4, 64)).reshape(-1, 2)[:, ::-1].ravel())  # NaN becomes the low bound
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
    own, beside = pick_pairs(picture, origin, load(places, 0), load(places, WIDTH))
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


MIXED = np.dtype(
    [("a", "f4"), ("b", "i4"), ("c", "f4"), ("d", "f4"), ("e", "f4"), ("f", "u2"), ("g", "u1"), ("h", "u1")]
)


@numba.njit
def copy_rows(records, rows, out):
    for first in range(0, len(rows), WIDTH):
        put_fields(out, first, fields_at(records, load_rest(rows, first)))


@numba.njit
def scale(values, out):
    for first in range(0, len(values), WIDTH):
        store_rest(out, first, 3 * load_rest(values, first) - (load_rest(values, first) > 1))


@numba.njit
def gather(values, wide, places, out):
    for row, own in enumerate(fours(values, load_rest(places, 0))):
        store(out, row * WIDTH, own)
    store(out, 4 * WIDTH, fields_at(wide, load_rest(places, 0))[0] + fields_at(wide, load_rest(places, 0))[1])


@QUICK
@given(st.lists(st.integers(0, 49), min_size=1, max_size=40))
def test_records_are_picked_and_put_back_whole(rows):
    records, out = np.zeros(50, MIXED), np.zeros(len(rows) + 1, MIXED)
    for seed, name in enumerate(MIXED.names):
        records[name] = np.random.default_rng(seed).integers(-99, 99, 50)
    copy_rows(records, np.int32(rows), out[:-1])
    np.testing.assert_array_equal(out, np.append(records[rows], np.zeros(1, MIXED)))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
@pytest.mark.parametrize("size", [1, WIDTH, WIDTH + 5])
def test_the_rest_of_an_array_ends_with_it(dtype, size):
    values, out = np.arange(size, dtype=dtype) + (2**24 + 1) * (dtype == "i4"), np.zeros(size + WIDTH, dtype)
    scale(values, out[:size])
    np.testing.assert_array_equal(out, np.r_[3 * values - (values > 1), np.zeros(WIDTH)])


@QUICK
@given(ROWS, arrays(np.int32, WIDTH, elements=st.integers(0, 2 * WIDTH - 3)))
def test_entries_are_picked_in_fours_and_wide_fields_alone(values, places):
    out, wide = np.empty((5, WIDTH), np.float32), np.rec.fromarrays([values.astype("f8"), values.astype("i8")])
    gather(values, np.asarray(wide), places, out.ravel())
    np.testing.assert_array_equal(out, [*values[places + np.arange(4)[:, None]], 2 * values[places]])
