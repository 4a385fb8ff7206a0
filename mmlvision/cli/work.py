"""What is done to one frame, and the processes or the cluster that do it."""

import functools
import itertools
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any, NamedTuple

import cv2

from mmlvision.batch import AHEAD, BUNDLE, DETECTORS, Outcomes, Workers, in_order
from mmlvision.cli.formats import Text, as_text
from mmlvision.io.extras import import_extra
from mmlvision.io.frames import Frame
from mmlvision.io.writing import encode_picture
from mmlvision.overlay import draw
from mmlvision.results.detection import parts_of

CONNECT_SECONDS = 10  # a scheduler that is up answers at once


class Report(NamedTuple):
    text: Text
    shapes: dict[str, int]  # how many of each kind
    overlay: bytes | None


class Task(NamedTuple):
    kind: str
    options: dict[str, Any]
    pixel_size: float | None
    style: str
    overlay_suffix: str | None

    def run(self, frame: Frame, threads: int = 1) -> Report:
        if cv2.getNumThreads() != threads:
            cv2.setNumThreads(threads)
        pixels = frame.pixels()
        found = DETECTORS[self.kind](pixels, threads=threads, **self.options)
        parts = parts_of(found.scaled(self.pixel_size) if self.pixel_size else found, "found")
        text = as_text(parts, self.style, str(frame.source), frame.number, picture=True)
        overlay = encode_picture(draw(pixels, found), self.overlay_suffix) if self.overlay_suffix else None
        return Report(text, {shapes.kind: len(shapes) for shapes in parts}, overlay)


Reports = Outcomes[Report]


def on_this_machine(task: Task, frames: Iterator[Frame], cores: int) -> Reports:
    """A lone picture gets every core. Of many, each gets a process, since measuring and printing hold the GIL."""
    first = list(itertools.islice(frames, 2))
    if len(first) < 2:
        yield from ((frame, functools.partial(task.run, frame, cores)) for frame in first)
        return
    frames = itertools.chain(first, frames)
    # The first picture runs here, so that the kernels are compiled or loaded once and the workers inherit them.
    for frame in frames:
        yield frame, functools.partial(task.run, frame)
        if cores > 1 and not isinstance(frame.content, Exception):
            break
    if cores > 1:
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        with ProcessPoolExecutor(cores, context, start_worker) as pool:
            try:
                yield from in_order(task.run, frames, Workers(pool, AHEAD * cores, BUNDLE))
            except BrokenExecutor as error:
                raise OSError("a worker was lost") from error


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
