"""One pool of threads for kernels, which release the GIL. It is safe under concurrent callers and after a fork."""

import contextlib
import ctypes
import functools
import math
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from numbers import Integral
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")
NAME = "mmlvision"  # of the helper threads
current_core = ctypes.PyDLL(None).sched_getcpu if hasattr(os, "sched_setaffinity") else None


def cores() -> int:
    """The number of cores that this process may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(allowed, cpu_quota()))


@functools.cache
def cpu_quota(root: Path = Path("/")) -> float:
    """How many cores' time the process's control groups allow it. A container sees all of its host's cores."""
    try:
        memberships = (root / "proc/self/cgroup").read_text(errors="replace").splitlines()
    except OSError:
        return math.inf
    least = math.inf
    for _, controllers, name in (line.split(":", 2) for line in memberships):
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]  # version 1, or 2
        group = Path(name.lstrip("/"))
        for level in group, *group.parents:
            folder = root / "sys/fs/cgroup" / ("cpu" if controllers else "") / level
            with contextlib.suppress(OSError, ValueError):  # no such level, or "max"
                quota, period = map(int, " ".join((folder / file).read_text() for file in files).split())
                least = min(least, quota / period) if quota > 0 else least
    return least


def thread_count(threads: int | None) -> int:
    """Checks a `threads=` option. None means every core."""
    if threads is None:
        return cores()
    if not isinstance(threads, Integral) or threads < 1:
        raise ValueError(f"threads must be a whole number from 1 up, or None for all cores; got {threads!r}")
    return int(threads)


class Pool:
    """The helper threads, and the queue that they take their errands from. An executor would cost a third more."""

    def __init__(self) -> None:
        self.errands: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.helpers = [threading.Thread(target=self.serve, name=NAME, daemon=True) for _ in range(max(cores() - 1, 1))]
        self.avoided = -1
        for helper in self.helpers:
            helper.start()

    def serve(self) -> None:
        while True:
            self.errands.get()()

    def stand_aside(self) -> None:
        """Keeps the helpers off the caller's core. Linux may wake them there time after time, while others idle."""
        if current_core and (core := current_core()) != self.avoided and threading.current_thread().name != NAME:
            self.avoided, allowed = core, os.sched_getaffinity(0)
            with contextlib.suppress(OSError):  # a sandbox may forbid it
                for helper in self.helpers:
                    os.sched_setaffinity(helper.native_id or 0, allowed - {core} or allowed)


pool = functools.cache(Pool)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)


def share(work: Callable[[Job], Outcome], jobs: Sequence[Job], threads: int) -> list[Outcome]:
    """`[work(job) for job in jobs]` on up to `threads` threads, the caller's among them.

    Cut the jobs by the data's size, never by `threads`, so that results do not depend on it.
    """
    if threads == 1 or len(jobs) < 2:
        return [work(job) for job in jobs]
    outcomes: list[Any] = [None] * len(jobs)
    waiting, errors = list(enumerate(jobs))[::-1], []

    def drain(busy: AbstractContextManager[Any]) -> None:
        with busy:
            while True:
                try:
                    index, job = waiting.pop()
                except IndexError:
                    return
                try:
                    outcomes[index] = work(job)
                except BaseException as error:
                    errors.append(error)
                    waiting.clear()

    helpers = [threading.Lock() for _ in range(min(threads, len(jobs)) - 1)]
    pool().stand_aside()
    for busy in helpers:
        pool().errands.put(functools.partial(drain, busy))
    drain(threading.Lock())
    for busy in helpers:
        with busy:  # a helper that has not started by now will find nothing left, and is not waited for
            pass
    if errors:
        raise errors[0]
    return outcomes


class cached_property(functools.cached_property[Outcome]):
    """Without Python 3.11's lock, which all instances share: threads queue at it, and a fork can leave it locked."""

    if not TYPE_CHECKING:  # the types stay those of the base

        def __get__(self, instance, owner=None):
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))
