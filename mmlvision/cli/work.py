"""The processes, or the cluster, that run a task."""

import contextlib
import functools
import itertools
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

from mmlvision.cli.task import Report, Task
from mmlvision.io.extras import import_extra
from mmlvision.io.frames import Frame
from mmlvision.workers import AHEAD, BUNDLE, Outcomes, Workers, in_order

CONNECT_SECONDS = 10  # a scheduler that is up answers at once
WINDOWS_WORKERS = 61  # the most that a process pool can wait for there


Reports = Outcomes[Report]


def on_this_machine(task: Task, frames: Iterator[Frame], cores: int) -> Reports:
    """A lone input gets every core. Of many, each gets a process, since measuring and printing hold the GIL."""
    first = list(itertools.islice(frames, 2))
    if len(first) < 2:
        yield from ((frame, functools.partial(task.run, frame, cores)) for frame in first)
        return
    frames = itertools.chain(first, frames)
    # The first input runs here, so that the kernels are compiled or loaded once and the workers inherit them.
    for frame in frames:
        yield frame, functools.partial(task.run, frame)
        if cores > 1 and not isinstance(frame.content, Exception):
            break
    if cores > 1:
        yield from in_processes(task, frames, min(cores, WINDOWS_WORKERS) if sys.platform == "win32" else cores)


def in_processes(task: Task, frames: Iterator[Frame], count: int) -> Reports:
    """When a worker dies, each frame that was out is tried alone, so that only the one that kills it fails."""
    out: deque[Frame] = deque()

    def handed_out() -> Iterator[Frame]:
        for frame in frames:
            out.append(frame)
            yield frame

    while True:
        with contextlib.suppress(BrokenExecutor), processes(count) as pool:
            for frame, wait in in_order(task.run, handed_out(), Workers(pool, AHEAD * count, BUNDLE)):
                outcome: Future[Report] = Future()
                try:
                    outcome.set_result(wait())
                except BrokenExecutor:
                    raise
                except Exception as error:
                    outcome.set_exception(error)
                out.popleft()
                yield frame, outcome.result
            return
        while out:
            yield (frame := out.popleft()), functools.partial(alone, task, frame)


def alone(task: Task, frame: Frame) -> Report:
    with contextlib.suppress(BrokenExecutor), processes(1) as pool:
        return pool.submit(task.run, frame).result()
    raise OSError("the process that worked on it died, perhaps for want of memory")


def processes(count: int) -> ProcessPoolExecutor:
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    return ProcessPoolExecutor(count, context, start_worker)


def on_cluster(task: Task, frames: Iterator[Frame], address: str) -> Reports:
    dask, distributed = import_extra("dask", "dask"), import_extra("distributed", "dask")
    with (
        dask.config.set({"distributed.admin.low-level-log-length": 0}),  # or it keeps the last 1,000 tasks' files
        distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as client,
    ):
        yield from in_order(task.run, frames, Workers.of_cluster(client))


def start_worker() -> None:
    """Ctrl-C is the parent's to handle, and a worker does not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
