"""The calls that measure shapes from guesses."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmlvision.arrays import Floats, Mixed
from mmlvision.edges.picture import Source, as_pixels
from mmlvision.io.pixels import flatten_alpha, has_transparency
from mmlvision.measuring.calipers import Wishes
from mmlvision.measuring.scales import Progress, measure_guesses
from mmlvision.options import STROKE_WIDTH, Options, Polarity, is_number
from mmlvision.results.circles import Circles
from mmlvision.results.detection import Detection
from mmlvision.results.ellipses import Ellipses
from mmlvision.results.kinds import KINDS
from mmlvision.results.lines import Lines
from mmlvision.results.shapes import Shape, Shapes
from mmlvision.results.support import Support
from mmlvision.sets.ellipse import canonical
from mmlvision.sets.geometry import family_named
from mmlvision.threads import thread_count

REACH = 5.0  # pixels
FARTHEST = 1e7  # pixels: of a reach. A guess with a greater value is absent from any picture
COLUMNS = {
    "lines": ("x1", "y1", "x2", "y2"),
    "circles": ("x", "y", "radius"),
    "ellipses": ("x", "y", "a", "b", "angle"),
}
ROUNDING_NOISE = 0.05  # levels a pixel: the slope that whole numbers leave in a smooth shading
PULL_BIAS = 0.4  # the second order of blur's pull, which is not undone: this times blur^4 over the radius cubed
BIAS = 0.001  # blurs: the error in place that no number of calipers averages away
STROKE_BIAS = 0.12  # square pixels, over the radius: a ring's blur cannot quite be told from its width


def checked_guesses(guesses: Any, kind: str) -> Floats:
    """Rows of five, as calipers take them."""
    names = COLUMNS[kind]
    expected = f"guesses must be {kind} that were found before, or rows of ({', '.join(names)})"
    if isinstance(guesses, Detection):
        raise ValueError(f"{expected}; got shapes of all kinds, so pass their .{kind}")
    if isinstance(guesses, Shape):
        guesses = guesses._shapes[[guesses._row]]
    if isinstance(guesses, Shapes):
        if guesses.dimensions != 2 or guesses.kind not in (KINDS[kind].singular, "circle" * (kind == "ellipses")):
            raise ValueError(f"{expected}; got {guesses._title()} in {guesses.dimensions} dimensions")
        in_pixels = guesses.scaled(1 / guesses.scale) if guesses.scale != 1 else guesses
        guesses = getattr(in_pixels, "_ellipses") if kind == "ellipses" else in_pixels.parameters  # noqa: B009
    try:
        array = np.array(guesses, np.float64, ndmin=2)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{expected}: {error}") from None
    if array.shape == (1, 0) or (array.ndim == 3 and 1 in array.shape[:2] and array.shape[2] == len(names)):
        array = array.reshape(-1, len(names))  # none at all, or as OpenCV's Hough transforms give them
    if array.ndim != 2 or array.shape[1] != len(names):
        raise ValueError(f"{expected}; got shape {np.shape(guesses)}")
    rows = np.zeros((len(array), 5))
    rows[:, : len(names)] = array
    rows[:, 3] = array[:, 2 if kind == "circles" else 3]
    sizes = abs(rows[:, 2:4] - rows[:, :2]).max(1) if kind == "lines" else rows[:, 2:4].min(1)
    if (wrong := (sizes <= 0) | np.isinf(rows).any(1)).any():
        row = wrong.argmax()
        raise ValueError(f"guesses must have a size above 0, and be finite or NaN; row {row} is {array[row]}")
    rows[(abs(rows) > FARTHEST).any(1)] = np.nan
    return rows


def readable(image: Source) -> Mixed:
    """Grey or colour, as it lies in memory if the calipers can read that."""
    pixels = as_pixels(image)
    if pixels.ndim == 3 and (pixels.shape[2] == 2 or (pixels.shape[2] == 4 and has_transparency(pixels))):
        pixels = flatten_alpha(pixels)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    if pixels.dtype.kind == "b":
        return pixels.view(np.uint8)
    plain = pixels.dtype.isnative and pixels.dtype not in (np.float16, np.longdouble)
    return pixels if plain else pixels.astype(np.float64 if pixels.itemsize > 2 else np.float32)


def measure_kind(kind: str, image: Source, guesses: Any, reach: float, threads: int | None, **known: Any) -> Any:
    options, rows = Options(threads=thread_count(threads), **known), checked_guesses(guesses, kind)
    if not (is_number(reach) and 0 < reach <= FARTHEST):
        raise ValueError(f"reach must be a distance in pixels, above 0 and up to {FARTHEST:g}; got {reach!r}")
    pixels, widest = readable(image), STROKE_WIDTH if options.stroke_width is None else options.stroke_width
    sign = {"dark": -1, "light": 1, None: 0}[options.polarity]
    wishes = Wishes(sign, float(widest), ROUNDING_NOISE * (pixels.dtype.kind != "f"))
    progress = Progress(rows, family_named(KINDS[kind].family_in(2)), list(COLUMNS).index(kind), options.threads)
    found = measure_guesses(pixels, rows, float(reach), wishes, progress)
    parameters, absent = found.rows[:, : len(COLUMNS[kind])], np.isnan(found.rows[:, 0])
    contrasts, widths, blurs = (np.where(absent, np.nan, it) for it in (found.contrasts, found.widths, found.blurs))
    tightest = progress.sizes if kind != "ellipses" else progress.sizes**2 / rows[:, 2:4].max(1)  # the bend's radius
    doubts = STROKE_BIAS * (found.widths > 0) + PULL_BIAS * found.blurs**4 / (tightest**2 + found.blurs**2)
    return KINDS[kind].result(
        canonical(parameters) if kind == "ellipses" else parameters,
        found.strengths**2 / 2 / math.log(2),
        Support(found.points, found.pairs, found.weights.repeat(found.pairs.sizes)),
        contrasts=contrasts,
        widths=widths,
        blurs=blurs,
        error_floors=BIAS * found.blurs + (kind != "lines") * doubts / progress.sizes,
        image_shape=pixels.shape[:2],
    )


def measure_circles(
    image: Source,
    guesses: ArrayLike,
    *,
    reach: float = REACH,
    polarity: Polarity | None = None,
    stroke_width: float | None = None,
    threads: int | None = None,
) -> Circles:
    """Measures circles whose places are roughly known, as calipers do. It reads only the pixels near the guesses.

    An arc of a sixth of the circle is enough, and so is an edge that is fainter than the noise. Burrs, and whatever
    hides or continues the outline, are left out.

    Parameters
    ----------
    image : path or array
        As for `detect`.
    guesses : result, or array-like of shape (k, 3)
        Rows of x, y and radius, in pixels. A scaled result is taken where it was found.
    reach : float, default 5
        How far, in pixels, an outline may lie from its guess. Of several, the clearest and nearest is measured.
    polarity : "dark" or "light", optional
        Whether the inside is darker or lighter than the outside, or a stroke than its ground.
    stroke_width : float, optional
        The widest stroke that is measured along its middle, up to 4 pixels. 3 by default; 0 measures one side.
    threads : int, optional
        The most threads to use; every core by default. The result does not depend on it.

    Returns
    -------
    Circles
        One row for each guess, in their order. Where there is no such outline, the row is NaN and `absent` is true.
    """
    return measure_kind("circles", **locals())


def measure_ellipses(
    image: Source,
    guesses: ArrayLike,
    *,
    reach: float = REACH,
    polarity: Polarity | None = None,
    stroke_width: float | None = None,
    threads: int | None = None,
) -> Ellipses:
    """Measures ellipses from guesses: circles or ellipses that were found before, or rows of x, y, a, b and angle.

    The parameters are those of `measure_circles`.
    """
    return measure_kind("ellipses", **locals())


def measure_lines(
    image: Source,
    guesses: ArrayLike,
    *,
    reach: float = REACH,
    polarity: Polarity | None = None,
    stroke_width: float | None = None,
    threads: int | None = None,
) -> Lines:
    """Measures straight edges from guesses: lines that were found before, or rows of x1, y1, x2 and y2.

    Each line ends at the feet of its guess's ends. With `polarity="dark"`, the darker side is on the right as one
    walks from start to end on the screen. The other parameters are those of `measure_circles`.
    """
    return measure_kind("lines", **locals())
