"""One pool of threads for kernels, which release the GIL. It is safe under concurrent callers and after a fork."""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any, TypeVar

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count(threads: int | None) -> int:
    """Checks a `threads=` option. None means every core."""
    if threads is None:
        return cores()
    if not isinstance(threads, Integral) or threads < 1:
        raise ValueError(f"threads must be a whole number from 1 up, or None for all cores; got {threads!r}")
    return int(threads)


@functools.cache
def pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(cores() - 1, 1), thread_name_prefix="mmlvision")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)


def share(work: Callable[[Job], Outcome], jobs: Sequence[Job], threads: int) -> list[Outcome]:
    """`[work(job) for job in jobs]` on up to `threads` threads, the caller's among them.

    Cut the jobs by the data's size, never by `threads`, so that results do not depend on it.
    """
    if threads == 1 or len(jobs) < 2:
        return [work(job) for job in jobs]
    outcomes: list[Any] = [None] * len(jobs)
    waiting = list(enumerate(jobs))[::-1]

    def drain() -> None:
        while True:
            try:
                index, job = waiting.pop()
            except IndexError:
                return
            outcomes[index] = work(job)

    helpers = [pool().submit(drain) for _ in range(min(threads, len(jobs)) - 1)]
    try:
        drain()
    finally:
        waiting.clear()
    for helper in helpers:
        if not helper.cancel():  # a helper that a busy pool never started is not waited for
            helper.result()
    return outcomes
