"""Runs many pictures in order and in bounded memory, on threads or on a Dask cluster."""

import functools
import inspect
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from PIL import Image

from mmlvision.detection import detectors
from mmlvision.edges.picture import Source, checked_region
from mmlvision.io.files import PathLike
from mmlvision.io.folders import list_folder
from mmlvision.io.frames import Frame, frames_of
from mmlvision.io.images import pillow_levels
from mmlvision.measuring.quadrilaterals import detect_quadrilaterals
from mmlvision.options import Options
from mmlvision.results.circles import Circles
from mmlvision.results.detection import Detection
from mmlvision.results.ellipses import Ellipses
from mmlvision.results.lines import Lines
from mmlvision.results.quadrilaterals import Quadrilaterals
from mmlvision.results.shapes import Shapes
from mmlvision.results.support import Support
from mmlvision.sets.pairs import NO_PAIRS
from mmlvision.threads import thread_count
from mmlvision.workers import AHEAD, BUNDLE, Workers, in_order

DETECTORS: dict[str, Callable[..., Any]] = {"all": detectors.detect}
DETECTORS |= {"lines": detectors.detect_lines, "circles": detectors.detect_circles}
DETECTORS |= {"ellipses": detectors.detect_ellipses, "quadrilaterals": detect_quadrilaterals}


@dataclass(frozen=True, eq=False, repr=False)
class Found(Detection):
    """A `Detection` that knows where it came from.

    Attributes
    ----------
    source : str, Path or int
        The file, or an array's place among the sources.
    frame : int
        The page or frame within the file, from 0.
    quadrilaterals : Quadrilaterals or None
        Only where that kind was asked for.
    """

    source: PathLike | int
    frame: int
    quadrilaterals: Quadrilaterals | None = None

    @property
    def _by_name(self) -> dict[str, Shapes]:
        return super()._by_name | ({} if self.quadrilaterals is None else {"quadrilaterals": self.quadrilaterals})

    def scaled(self, factor: float) -> "Found":
        """The same shapes with every length multiplied by `factor`, such as millimetres per pixel."""
        changes: Any = {name: shapes.scaled(factor) for name, shapes in self._by_name.items()}
        return replace(self, **changes)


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
    kind : {"all", "lines", "circles", "ellipses", "quadrilaterals"}
        Whether to run `detect`, or the detector of one kind. Other kinds are left empty.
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
    if options.get("roi") is not None:
        checked_region(options["roi"])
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
    return Found(
        parts[0], parts[1], parts[2], frame.source, frame.number or 0, found if kind == "quadrilaterals" else None
    )
