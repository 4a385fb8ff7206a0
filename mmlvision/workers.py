"""Runs work on frames in order and in bounded memory: on threads, processes or a Dask cluster."""

import functools
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple, TypeVar

from mmlvision.io.frames import Frame
from mmlvision.io.pixels import MAX_PIXELS

Outcome = TypeVar("Outcome")
Outcomes = Generator[tuple[Frame, Callable[[], Outcome]], None, None]  # a call waits, and raises what went wrong

AHEAD = 3  # tasks handed out per worker, so that one slow task does not idle the others
CLUSTER_AHEAD = 8  # tasks handed to a cluster at least: its workers may not have joined yet
BUNDLE = 16  # small frames in one task for another process: Dask takes as long over a task as we over a small picture
BUNDLE_SIZE = 1_500_000  # pixels, or bytes of files, at which a task takes no more frames


class Workers(NamedTuple):
    executor: Executor
    window: int  # tasks handed out and not yet taken back
    bundle: int = 1  # the most frames in a task
    remote: bool = False  # whether they may be unable to see our disk

    @classmethod
    def of_cluster(cls, client: Any, bundle: int = BUNDLE) -> "Workers":
        if not hasattr(client, "get_executor"):
            raise TypeError(f"client must be a distributed.Client; got {type(client).__name__}")
        window = max(AHEAD * sum(client.nthreads().values()), CLUSTER_AHEAD)
        return cls(client.get_executor(pure=False), window, bundle, remote=True)


def in_order(work: Callable[[Frame], Outcome], frames: Iterable[Frame], workers: Workers) -> Outcomes[Outcome]:
    """Each frame's outcome, to be waited for before the next is asked for.

    The frames that are out together have no more pixels than the largest picture allowed.
    """
    pending: deque[tuple[list[Frame], Future[list[Any]]]] = deque()

    def size(bundle: list[Frame]) -> int:
        return sum(frame.size for frame in bundle)

    def oldest() -> Outcomes[Outcome]:
        bundle, future = pending.popleft()
        for place, frame in enumerate(bundle):
            yield frame, functools.partial(take, future, place)

    pixels = 0
    try:
        for bundle in bundles(map(Frame.portable, frames) if workers.remote else frames, workers.bundle):
            pixels += size(bundle)
            while pending and (pixels > MAX_PIXELS or len(pending) >= workers.window or pending[0][1].done()):
                pixels -= size(pending[0][0])
                yield from oldest()
            future = workers.executor.submit(functools.partial(attempt, work, bundle))  # Dask would search arguments
            pending.append(([frame._replace(content=None) for frame in bundle], future))
        while pending:
            yield from oldest()
    finally:
        for _, future in pending:
            future.cancel()


def bundles(frames: Iterable[Frame], most: int) -> Iterator[list[Frame]]:
    bundle: list[Frame] = []
    for frame in frames:
        bundle.append(frame)
        if len(bundle) == most or sum(it.size for it in bundle) >= BUNDLE_SIZE:
            yield bundle
            bundle = []
    if bundle:
        yield bundle


def attempt(work: Callable[[Frame], Outcome], bundle: list[Frame]) -> list[Outcome | Exception]:
    """One frame's error does not cost the others their outcomes."""
    outcomes: list[Outcome | Exception] = []
    for frame in bundle:
        try:
            outcomes.append(work(frame))
        except Exception as error:
            outcomes.append(error)
    return outcomes


def take(future: Future[list[Any]], place: int) -> Any:
    """Removes the outcome as well: Dask's futures live on until the next full garbage collection."""
    outcomes = future.result()
    outcome, outcomes[place] = outcomes[place], None
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
