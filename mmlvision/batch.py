"""Runs many pictures in order and in bounded memory, on threads or on a Dask cluster."""

import functools
import inspect
import itertools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeVar

import numpy as np
from PIL import Image

from mmlvision.detection import detectors
from mmlvision.edges.picture import Source
from mmlvision.io.files import PathLike
from mmlvision.io.folders import list_folder
from mmlvision.io.frames import Frame, frames_of
from mmlvision.io.images import pillow_levels
from mmlvision.io.pixels import MAX_PIXELS
from mmlvision.options import Options
from mmlvision.results.circles import Circles
from mmlvision.results.detection import Detection
from mmlvision.results.ellipses import Ellipses
from mmlvision.results.kinds import PICTURE_KINDS
from mmlvision.results.lines import Lines
from mmlvision.results.support import Support
from mmlvision.sets.pairs import NO_PAIRS
from mmlvision.threads import thread_count

Outcome = TypeVar("Outcome")
Outcomes = Generator[tuple[Frame, Callable[[], Outcome]], None, None]  # a call waits, and raises what went wrong

DETECTORS: dict[str, Callable[..., Any]] = {"all": detectors.detect}
DETECTORS |= {name: getattr(detectors, f"detect_{name}") for name in PICTURE_KINDS}
AHEAD = 3  # tasks handed out per worker, so that one slow task does not idle the others
CLUSTER_AHEAD = 8  # tasks handed to a cluster at least: its workers may not have joined yet
BUNDLE = 16  # small frames in one task for another process: Dask takes as long over a task as we over a small picture
BUNDLE_SIZE = 1_500_000  # pixels, or bytes of files, at which a task takes no more frames


@dataclass(frozen=True, eq=False, repr=False)
class Found(Detection):
    """A `Detection` that knows where it came from.

    Attributes
    ----------
    source : str, Path or int
        The file, or an array's place among the sources.
    frame : int
        The page or frame within the file, from 0.
    """

    source: PathLike | int
    frame: int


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


def detect_many(
    sources: Iterable[Source] | PathLike,
    *,
    kind: str = "all",
    client: Any = None,
    threads: int | None = None,
    on_error: Callable[[PathLike | int, Exception], object] | None = None,
    **options: Any,
) -> Iterator[Found]:
    """Finds the shapes in many pictures, several at a time, and yields the results in order.

    Only a few pictures are held at once, so `sources` may be endless.

    Parameters
    ----------
    sources : iterable of paths or arrays, or one path
        A folder stands for the pictures and videos in it and below it. A multi-page TIFF, an animation or a video
        gives one result per frame. Arrays are copied as they are taken, so a camera may reuse its buffer.
    kind : {"all", "lines", "circles", "ellipses"}
        Whether to run `detect`, `detect_lines`, `detect_circles` or `detect_ellipses`. Other kinds are left empty.
    client : distributed.Client, optional
        A Dask cluster to run on. Files are read here and sent to it, so its workers need no shared disk.
    threads : int, optional
        Without a cluster, how many pictures are worked on at once; by default one per core.
    on_error : callable, optional
        Called with the source and the exception when a picture cannot be read or used. That picture then gives no
        result, and the others go on. By default the exception is raised when its turn comes.
    **options
        Those of the detector, such as `radius`.

    Yields
    ------
    Found
        `lines`, `circles` and `ellipses`, with `source` and `frame`.
    """
    check_options(kind, options)
    if isinstance(sources, np.ndarray) and (sources.ndim == 2 or (sources.ndim == 3 and sources.shape[2] <= 4)):
        raise ValueError(f"sources must hold several pictures; got one of shape {sources.shape}. Use detect")
    frames = all_frames([sources] if isinstance(sources, str | os.PathLike) else iter(sources))
    live = isinstance(sources, Iterator)  # its frames must not wait for a bundle to fill
    count, cluster = (
        thread_count(threads),
        None if client is None else Workers.of_cluster(client, 1 if live else BUNDLE),
    )

    def results() -> Iterator[Found]:
        with ThreadPoolExecutor(count, thread_name_prefix="mmlvision-batch") as pool:
            work = functools.partial(find, kind, options)
            for frame, wait in in_order(work, frames, cluster or Workers(pool, AHEAD * count)):
                try:
                    found = wait()
                except (OSError, ValueError, MemoryError, ImportError) as error:
                    if on_error is None:
                        raise
                    on_error(frame.source, error)
                else:
                    yield found

    return results()


def check_options(kind: str, options: dict[str, Any]) -> None:
    """A wrong option must not reach `on_error` as the fault of every picture."""
    if kind not in DETECTORS:
        raise ValueError(f"kind must be one of {', '.join(map(repr, DETECTORS))}; got {kind!r}")
    if unknown := set(options) - set(inspect.signature(DETECTORS[kind]).parameters):
        raise TypeError(f"{DETECTORS[kind].__name__} has no option {min(unknown)!r}")
    given: Any = {"method": "hci"} | options
    Options(**{field.name: given[field.name] for field in fields(Options) if field.name in given})


def all_frames(sources: Iterable[Any]) -> Iterator[Frame]:
    for place, source in enumerate(sources):
        if not isinstance(source, str | os.PathLike):
            pixels = pillow_levels(source) if isinstance(source, Image.Image) else np.array(source, subok=True)
            yield Frame(place, None, pixels, int(np.prod(pixels.shape[:2])))
        elif os.path.isdir(source):
            yield from itertools.chain.from_iterable(map(frames_of, list_folder(os.fspath(source))))
        else:
            yield from frames_of(source)


def find(kind: str, options: dict[str, Any], frame: Frame) -> Found:
    found = DETECTORS[kind](frame.pixels(), threads=1, **options)
    if kind == "all":
        return Found(found.lines, found.circles, found.ellipses, frame.source, frame.number or 0)
    nothing = Support(np.empty((0, 2)), NO_PAIRS, np.empty(0))
    parts: list[Any] = [
        found if isinstance(found, it) else it(np.empty((0, size)), np.empty(0), nothing, image_shape=found.image_shape)
        for it, size in ((Lines, 4), (Circles, 3), (Ellipses, 5))
    ]
    return Found(parts[0], parts[1], parts[2], frame.source, frame.number or 0)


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
