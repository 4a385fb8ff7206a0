"""Follows shapes through a video."""

import math
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

from mmlvision.batch import Found, detect_many
from mmlvision.edges.picture import Source
from mmlvision.io.files import PathLike
from mmlvision.options import is_number
from mmlvision.results.tracks import PATIENCE, Tracker, sightings_in


def track(
    frames: Iterable[Source] | PathLike,
    *,
    kind: str = "all",
    reach: float | None = None,
    patience: int = PATIENCE,
    **options: Any,
) -> Iterator[Found]:
    """Finds the shapes in each frame, and gives each an id that lasts through motion and short occlusions.

    A shape is recognised by its place, speed, size and polarity. Memory does not grow with the number of frames.

    Parameters
    ----------
    frames : path, or iterable of paths or arrays
        A video, a stack, a folder of pictures, or any pictures of one size in their order. They may be endless.
    kind : {"all", "lines", "circles", "ellipses", "quadrilaterals"}
    reach : float, optional
        How far, in pixels, a shape may stray in one frame from where its speed would take it. By default 2.5 times
        its radius and twice that speed.
    patience : int, default 10
        For how many frames a shape may be hidden, and keep its id.
    **options
        Those of `detect_many` and of the detector, such as `radius` and `roi`.

    Yields
    ------
    Found
        As from `detect_many`, with `ids` on each kind: `found.circles.ids`. They count from 0 through all kinds, and
        none is given out twice.
    """
    if not (reach is None or (is_number(reach) and 0 < reach < math.inf)):
        raise ValueError(f"reach must be a distance in pixels above 0, or None; got {reach!r}")
    if not (is_number(patience, Integral) and patience >= 0):
        raise ValueError(f"patience must be a whole number of frames from 0 up; got {patience!r}")
    try:
        results = detect_many(frames, kind=kind, **options)
    except ValueError as error:
        raise ValueError(str(error).replace("sources must", "frames must")) from None
    return followed(results, Tracker(reach, patience))


def followed(results: Iterator[Found], tracker: Tracker) -> Iterator[Found]:
    size: Any = None
    for number, found in enumerate(results):
        parts, size = found.parts, size or found.lines.image_shape
        if found.lines.image_shape != size:
            raise ValueError(f"frames must all have one size, {size}; frame {number} has {found.lines.image_shape}")
        ids, first = tracker.follow(sightings_in(parts), size), 0
        for shapes in parts:
            shapes.ids, first = ids[first : first + len(shapes)], first + len(shapes)
        yield found
