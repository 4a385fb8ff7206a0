import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmlvision.atomics import give_way, look, swap
from mmlvision.compiling import kernel, part, step
from mmlvision.crew import PRESENT, crew, spread
from mmlvision.jobs import Job, batch_of, share_of
from mmlvision.ranking import ranking
from mmlvision.threads import cores


@spread
@part
def count_up(counts, job):
    first, stop = share_of(len(counts), job)
    for index in range(first, stop):
        counts[index] += 1


@spread
@step
def counted_row(board, size, failing, job):
    if job.number == failing:
        raise ValueError("this job fails")
    counts = np.full(size, job.number, np.int64)
    count_up(board, 5, (counts,))
    return counts


@kernel
def counted_rows(board, rows, size, failing):
    return counted_row(board, rows, (board, size, failing))


@spread
@part
def meet(flags, job):
    swap(flags, job.number, 0, 1)
    for _ in range(2000):
        flags[2 + job.number] = look(flags, 1 - job.number)
        give_way()


@kernel
def have_met(board):
    flags = np.zeros(4, np.int64)
    meet(board, 2, (flags,))
    return flags[2] and flags[3]


@kernel
def ranked(keys):
    return ranking(keys)


@pytest.mark.parametrize("threads", [1, 2, 9])
@pytest.mark.parametrize("rows", [0, 1, 2, 33])
def test_every_job_is_done_once_and_the_outcomes_come_in_order(threads, rows):
    assert [row.tolist() for row in counted_rows(crew(threads), rows, 7, -1)] == [[row + 1] * 7 for row in range(rows)]


def test_many_callers_share_one_board():
    def call(rows):
        return all((1 + np.arange(rows) == np.array(counted_rows(crew(4), rows, 999, -1)).T).all() for _ in range(200))

    with ThreadPoolExecutor(6) as callers:
        assert all(callers.map(call, range(2, 14)))


@pytest.mark.parametrize("failing", [0, 7])
def test_a_jobs_error_reaches_the_caller_and_leaves_the_board_usable(failing):
    for _ in range(5):
        with pytest.raises(ValueError, match="this job fails"):
            counted_rows(crew(2), 8, 1000, failing)
    assert len(counted_rows(crew(2), 8, 3, -1)) == 8


@pytest.mark.skipif(cores() < 2, reason="there is no second core")
def test_two_jobs_run_at_once_only_if_threads_allow_it():
    assert not any(have_met(crew(1)) for _ in range(20))
    assert any(have_met(crew(2)) for _ in range(5000))


def test_the_helpers_go_back_to_sleep():
    counted_rows(board := crew(2), 4, 10, -1)
    for _ in range(6000):
        time.sleep(0.01 * board[PRESENT:].any())
    assert not board[PRESENT:].any()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 9), max_size=20), st.integers(1, 12))
def test_batches_take_every_group_once(sizes, count):
    starts = np.cumsum([0, *sizes])
    assert [group for job in range(count) for group in batch_of(starts, Job(job, count))] == [*range(len(sizes))]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_nan=False) | st.integers(-3, 3), max_size=300))
def test_ranking_is_a_stable_sort(keys):
    keys = np.array(keys, float)
    assert ranked(keys).tolist() == keys.argsort(kind="stable").tolist()
