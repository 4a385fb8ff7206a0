"""The pool of threads."""

import threading

import pytest

from mmlvision.threads import share


def test_outcomes_keep_their_order_when_jobs_share_again():
    sums = share(lambda stop: sum(share(abs, range(stop), 4)), range(40), 4)
    assert sums == [stop * (stop - 1) // 2 for stop in range(40)]


def test_an_error_on_a_helper_reaches_the_caller_and_the_pool_goes_on():
    caller, both = threading.current_thread(), threading.Barrier(2, timeout=30)

    def fail_on_the_helper(_):
        both.wait()
        if threading.current_thread() is not caller:
            raise KeyError("helper")

    for _ in range(2):
        with pytest.raises(KeyError, match="helper"):
            share(fail_on_the_helper, [0, 1], 2)
