"""The calls that find shapes in a picture."""

from typing import Any

from numpy.typing import ArrayLike

from mmlvision.detection.search import search
from mmlvision.edges.picture import Region, Source, load
from mmlvision.learning.model import Method
from mmlvision.options import Interval, Kind, Options, Polarity
from mmlvision.results.circles import Circles
from mmlvision.results.detection import Detection
from mmlvision.results.ellipses import Ellipses
from mmlvision.results.lines import Lines
from mmlvision.threads import thread_count


def detect_kinds(
    kinds: tuple[Kind, ...], image: Source, roi: Any, mask: Any, threads: Any, random_state: Any, **known: Any
) -> dict[Kind, Any]:
    """Checks a detector's arguments, and runs it."""
    options = Options(kinds, threads=thread_count(threads), **known)
    return search(load(image, mask, roi), options)


def detect(
    image: Source,
    *,
    n: int | None = None,
    radius: Interval | None = None,
    min_length: float | None = None,
    max_gap: float | None = None,
    angle: Interval | None = None,
    stroke_width: float | None = None,
    polarity: Polarity | None = None,
    roi: Region | None = None,
    mask: ArrayLike | None = None,
    noise: float | None = None,
    method: Method = "hci",
    threads: int | None = None,
    random_state: int | None = None,
) -> Detection:
    """Finds the lines, circles and ellipses in a picture. Each outline is reported once, as its simplest kind.

    Parameters
    ----------
    image : path or array
        Grey (h, w), or colour (h, w, 3) as RGB or BGR, with or without alpha, of any real type. NaN pixels are ignored.
    n : int, optional
        How many shapes there are, of all kinds together. The best `n` come back whether or not they save bits,
        and fewer only if the picture offers no more.
    radius : (low, high), optional
        The radii of the round shapes wanted, in pixels. An ellipse's radius is that of the circle of equal area.
    min_length : float, optional
        The shortest line wanted, in pixels.
    max_gap : float, optional
        The longest gap, in pixels, that a line bridges: dashed, dotted and broken rules then come back whole.
    angle : (low, high), optional
        The directions of the lines wanted, in radians from +x toward +y. `(-0.1, 0.1)` is nearly horizontal.
    stroke_width : float, optional
        The widest stroke, in pixels, that is one shape along its middle. 3 by default; 0 reports both sides of each.
    polarity : "dark" or "light", optional
        Whether the round shapes wanted are darker or lighter inside than outside, and the strokes than their ground.
        A straight step between two levels is both.
    roi : (x, y, width, height), optional
        The box to look in, as in OpenCV. What lies past the picture's border is cut off. Results are in the whole
        picture's coordinates.
    mask : array (h, w), optional
        True, or not zero, where to look.
    noise : float, optional
        The standard deviation of the pixels' noise, in the picture's own levels. It is measured by default.
    method : "hci" or "ao"
        Whether edge points go to shapes by a hard cut or by soft weights.
    threads : int, optional
        The most threads to use; every core by default. The result does not depend on it.
    random_state : int, optional
        Has no effect, since the search of a picture draws no random numbers. The point fitters take it too.

    Returns
    -------
    Detection
        `lines`, `circles` and `ellipses`, each best first. x is the column, y the row, and (0, 0) the centre of the
        top-left pixel. A round outline with an axis ratio of 0.8 or more is a circle.
    """
    found = detect_kinds(("lines", "circles", "ellipses"), **locals())
    return Detection(found["lines"], found["circles"], found["ellipses"])


def detect_lines(
    image: Source,
    *,
    n: int | None = None,
    min_length: float | None = None,
    max_gap: float | None = None,
    angle: Interval | None = None,
    stroke_width: float | None = None,
    polarity: Polarity | None = None,
    roi: Region | None = None,
    mask: ArrayLike | None = None,
    noise: float | None = None,
    method: Method = "hci",
    threads: int | None = None,
    random_state: int | None = None,
) -> Lines:
    """Finds the straight segments in a picture, best first. Curves are not chopped into chords.

    The parameters are those of `detect`.
    """
    return detect_kinds(("lines",), **locals())["lines"]


def detect_circles(
    image: Source,
    *,
    n: int | None = None,
    radius: Interval | None = None,
    stroke_width: float | None = None,
    polarity: Polarity | None = None,
    roi: Region | None = None,
    mask: ArrayLike | None = None,
    noise: float | None = None,
    method: Method = "hci",
    threads: int | None = None,
    random_state: int | None = None,
) -> Circles:
    """Finds the circles in a picture, best first.

    A circle seen slightly off axis, with an axis ratio of 0.8 or more, comes back as the circle of equal area.
    The parameters are those of `detect`.
    """
    return detect_kinds(("circles",), **locals())["circles"]


def detect_ellipses(
    image: Source,
    *,
    n: int | None = None,
    radius: Interval | None = None,
    stroke_width: float | None = None,
    polarity: Polarity | None = None,
    roi: Region | None = None,
    mask: ArrayLike | None = None,
    noise: float | None = None,
    method: Method = "hci",
    threads: int | None = None,
    random_state: int | None = None,
) -> Ellipses:
    """Finds every round outline in a picture as an ellipse, best first, even if it is broken into several arcs.

    The parameters are those of `detect`.
    """
    return detect_kinds(("ellipses",), **locals())["ellipses"]
