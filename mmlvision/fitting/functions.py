"""The functions that users call."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from mmlvision.fitting.cloud import checked_cloud
from mmlvision.fitting.fit import fit_kinds
from mmlvision.learning.model import Method
from mmlvision.options import Options, seed_of
from mmlvision.results.ellipses import Ellipses
from mmlvision.results.fit import Fit
from mmlvision.results.hyperplanes import Hyperplanes
from mmlvision.results.kinds import KINDS, kind_named
from mmlvision.results.lines import Lines
from mmlvision.results.spheres import Spheres
from mmlvision.threads import thread_count

if TYPE_CHECKING:  # a program that fits no solids loads none
    from mmlvision.results.cones import Cones
    from mmlvision.results.cylinders import Cylinders
    from mmlvision.results.ellipsoids import Ellipsoids
    from mmlvision.results.tori import Tori


SOUGHT = {2: ("lines", "circles", "ellipses"), 3: ("planes", "spheres", "cylinders", "cones", "tori")}
TOGETHER = {2: [SOUGHT[2]], 3: [(*SOUGHT[3], "ellipsoids"), ("lines", "circles")]}  # kinds that can compete


def checked_options(threads: Any, random_state: Any, **known: Any) -> Options:
    options = Options(threads=thread_count(threads), seed=seed_of(random_state), **known)
    if options.n == 0:
        raise ValueError("n must be a whole number from 1 up, or None to have the shapes counted; got 0")
    if options.noise == 0:
        raise ValueError("noise must be a positive standard deviation in the points' unit, or None; got 0")
    return options


def checked_kinds(kinds: Any, dimensions: int) -> list[str]:
    if dimensions not in SOUGHT:
        raise ValueError(f"points must have the shape (n, 2) or (n, 3); got {dimensions} columns. See fit_hyperplanes")
    given = (
        SOUGHT[dimensions] if kinds is None else [kinds] if isinstance(kinds, str) or not np.iterable(kinds) else kinds
    )
    names = ["planes" if name == "hyperplanes" else name for name in given]
    for group in TOGETHER[dimensions]:
        if names and all(name in group for name in names):
            return [name for name in group if name in names]
    choices = "; or ".join(", ".join(group) for group in TOGETHER[dimensions])
    raise ValueError(f"kinds must, in {dimensions} dimensions, be some of {choices}; got {kinds!r}")


def fit_kind(name: str, points: ArrayLike, normals: Any, weights: Any, **known: Any) -> Any:
    """Checks a fitter's arguments, and runs it."""
    options = checked_options(**known)
    cloud = checked_cloud(points, normals, weights, None if name == "circles" else KINDS[name].dimensions)
    kind = kind_named(name, cloud.points.shape[1])
    if kind.dimensions not in (None, cloud.points.shape[1]):
        raise ValueError(f"points must have the shape (n, 2) or (n, 3) to hold circles; got {cloud.points.shape}")
    return fit_kinds(cloud, [kind], options)[0]


def fit_several(points: ArrayLike, kinds: Any, normals: Any, weights: Any, **known: Any) -> Fit:
    options, cloud = checked_options(**known), checked_cloud(points, normals, weights, None)
    names = checked_kinds(kinds, d := cloud.points.shape[1])
    results = fit_kinds(cloud, [kind_named(name, d) for name in names], options)
    return Fit(dict(zip(names, results, strict=True)))


def fit(
    points: ArrayLike,
    *,
    kinds: Iterable[str] | str | None = None,
    n: int | None = None,
    noise: float | None = None,
    radius: tuple[float, float] | None = None,
    min_length: float | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clutter: bool = True,
    method: Method = "hci",
    threads: int | None = None,
    random_state: Any = None,
) -> Fit:
    """Finds every surface of a scan, or every curve among points in the plane, each as its simplest kind.

    Parameters
    ----------
    points : array_like of shape (n, 3) or (n, 2)
        One row per point. Rows with a NaN are labelled -1.
    kinds : names, optional
        The kinds to report. In space, by default "planes", "spheres", "cylinders", "cones" and "tori"; "ellipsoids"
        may join them, or "lines" and "circles" take their place. In the plane, "lines", "circles" and "ellipses".
    n : int, optional
        How many shapes there are, of all kinds together.
    radius : (float, float), optional
        The range of radii of the round shapes. The points of others are labelled -1.
    noise, min_length, normals, weights, clutter, method, threads, random_state
        As for `fit_lines`.

    Returns
    -------
    Fit
        A result for each kind, such as `planes` and `cylinders`, and `labels` that count through them all.
    """
    return fit_several(**locals())


def fit_lines(
    points: ArrayLike,
    *,
    n: int | None = None,
    noise: float | None = None,
    min_length: float | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clutter: bool = True,
    method: Method = "hci",
    threads: int | None = None,
    random_state: Any = None,
) -> Lines:
    """Finds the line segments among points, and how many there are.

    Parameters
    ----------
    points : array_like of shape (n, d)
        One row per point, in two dimensions or more: an array, a data frame or the result of `edge_points`. Rows
        with a NaN are labelled -1.
    n : int, optional
        How many shapes there are. The best `n` come back whether or not they save bits; fewer only if the points
        offer no more.
    noise : float, optional
        The standard deviation of each coordinate, in the points' unit. By default it is estimated for each shape.
    min_length : float, optional
        The shortest segment to report. The points of shorter ones are labelled -1.
    normals : array_like of shape (n, d), optional
        Each point's normal, of any length and sign; NaN or zero where unknown. A point joins only a shape whose
        normal is within 30 degrees of its own. Edge points bring theirs.
    weights : array_like of shape (n,), optional
        Each point's relative weight in the fit; it has no say in who belongs. Points of weight zero are only labelled.
    clutter : bool, default True
        With False every point belongs to its nearest shape, and each shape is the plain least-squares fit of its
        points, with no correction.
    method : {"hci", "ao"}, default "hci"
        Whether a point counts for its cheapest shape alone, or is shared. With "ao" the result has `memberships`.
    threads : int, optional
        By default, every core. The result does not depend on it.
    random_state : int or NumPy generator, optional
        Seeds the search. The default is a fixed seed, so that every run gives the same result.

    Returns
    -------
    Lines
        Best first, with the ends of each segment, and one of `labels` per point: its segment's row, or -1.

    Raises
    ------
    ValueError
        If an argument is malformed, or if `n` is given and the points are too few or fix no shape at all.
    """
    return fit_kind("lines", **locals())


def fit_circles(
    points: ArrayLike,
    *,
    n: int | None = None,
    noise: float | None = None,
    radius: tuple[float, float] | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clutter: bool = True,
    method: Method = "hci",
    threads: int | None = None,
    random_state: Any = None,
) -> Any:
    """Finds the circles and arcs among points in the plane or in space. Points on straight lines are labelled -1.

    Parameters
    ----------
    points : array_like of shape (n, 2) or (n, 3)
        One row per point. Rows with a NaN are labelled -1.
    radius : (float, float), optional
        The range of radii to seek and report. The points of other shapes are labelled -1.
    n, noise, normals, weights, clutter, method, threads, random_state
        As for `fit_lines`.

    Returns
    -------
    Circles or SpatialCircles
        Best first, with `centers`, `radii`, in space `normals`, and one of `labels` per point: its shape's row, or -1.
    """
    return fit_kind("circles", **locals())


def fit_ellipses(
    points: ArrayLike,
    *,
    n: int | None = None,
    noise: float | None = None,
    radius: tuple[float, float] | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clutter: bool = True,
    method: Method = "hci",
    threads: int | None = None,
    random_state: Any = None,
) -> Ellipses:
    """Finds the ellipses and their arcs among points in the plane, circles included.

    Parameters
    ----------
    points : array_like of shape (n, 2)
        One row per point. Rows with a NaN are labelled -1.
    radius : (float, float), optional
        The range of both semi-axes. The points of other shapes are labelled -1.
    n, noise, normals, weights, clutter, method, threads, random_state
        As for `fit_lines`.

    Returns
    -------
    Ellipses
        Best first, with their centres, semi-axes and angles, and one of `labels` per point: its shape's row, or -1.
    """
    return fit_kind("ellipses", **locals())


def fit_hyperplanes(
    points: ArrayLike,
    *,
    n: int | None = None,
    noise: float | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clutter: bool = True,
    method: Method = "hci",
    threads: int | None = None,
    random_state: Any = None,
) -> Hyperplanes:
    """Finds the planes among points in space, or the hyperplanes in any dimension.

    Parameters
    ----------
    points : array_like of shape (n, d)
        One row per point. Rows with a NaN are labelled -1.
    n, noise, normals, weights, clutter, method, threads, random_state
        As for `fit_lines`.

    Returns
    -------
    Hyperplanes
        Best first, with `normals` and `offsets`, and one of `labels` per point: its shape's row, or -1.
    """
    return fit_kind("hyperplanes", **locals())


fit_planes = fit_hyperplanes  # the name that users of scans look for


def fit_spheres(
    points: ArrayLike,
    *,
    n: int | None = None,
    noise: float | None = None,
    radius: tuple[float, float] | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clutter: bool = True,
    method: Method = "hci",
    threads: int | None = None,
    random_state: Any = None,
) -> Spheres:
    """Finds the spheres and their caps among points, in any dimension. Points on planes are labelled -1.

    Parameters
    ----------
    points : array_like of shape (n, d)
        One row per point. Rows with a NaN are labelled -1.
    radius : (float, float), optional
        The range of radii to seek and report. The points of other shapes are labelled -1.
    n, noise, normals, weights, clutter, method, threads, random_state
        As for `fit_lines`.

    Returns
    -------
    Spheres
        Best first, with `centers` and `radii`, and one of `labels` per point: its shape's row, or -1.
    """
    return fit_kind("spheres", **locals())


def fit_cylinders(
    points: ArrayLike,
    *,
    n: int | None = None,
    noise: float | None = None,
    radius: tuple[float, float] | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clutter: bool = True,
    method: Method = "hci",
    threads: int | None = None,
    random_state: Any = None,
) -> "Cylinders":
    """Finds the pipes, bores and stems among points in space. Points on planes and spheres are labelled -1.

    Parameters
    ----------
    points : array_like of shape (n, 3)
        One row per point. Rows with a NaN are labelled -1.
    radius : (float, float), optional
        The range of radii to seek and report. The points of other shapes are labelled -1.
    n, noise, normals, weights, clutter, method, threads, random_state
        As for `fit_lines`.

    Returns
    -------
    Cylinders
        Best first, with `centers`, `directions`, `radii` and `lengths`, and one of `labels` per point.
    """
    return fit_kind("cylinders", **locals())


def fit_cones(
    points: ArrayLike,
    *,
    n: int | None = None,
    noise: float | None = None,
    radius: tuple[float, float] | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clutter: bool = True,
    method: Method = "hci",
    threads: int | None = None,
    random_state: Any = None,
) -> "Cones":
    """Finds the funnels, chamfers and tapers among points in space. Points on simpler surfaces are labelled -1.

    Parameters
    ----------
    points : array_like of shape (n, 3)
        One row per point. Rows with a NaN are labelled -1.
    radius : (float, float), optional
        The range of the radius amid a cone's points. The points of other shapes are labelled -1.
    n, noise, normals, weights, clutter, method, threads, random_state
        As for `fit_lines`.

    Returns
    -------
    Cones
        Best first, with `apexes`, `directions` and `half_angles`, and one of `labels` per point.
    """
    return fit_kind("cones", **locals())


def fit_tori(
    points: ArrayLike,
    *,
    n: int | None = None,
    noise: float | None = None,
    radius: tuple[float, float] | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clutter: bool = True,
    method: Method = "hci",
    threads: int | None = None,
    random_state: Any = None,
) -> "Tori":
    """Finds the rings, elbows and fillets among points in space. Points on simpler surfaces are labelled -1.

    Parameters
    ----------
    points : array_like of shape (n, 3)
        One row per point. Rows with a NaN are labelled -1.
    radius : (float, float), optional
        The range of the tube's radius. The points of other shapes are labelled -1.
    n, noise, normals, weights, clutter, method, threads, random_state
        As for `fit_lines`.

    Returns
    -------
    Tori
        Best first, with `centers`, `directions`, `major_radii` and `minor_radii`, and one of `labels` per point.
    """
    return fit_kind("tori", **locals())


def fit_ellipsoids(
    points: ArrayLike,
    *,
    n: int | None = None,
    noise: float | None = None,
    radius: tuple[float, float] | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clutter: bool = True,
    method: Method = "hci",
    threads: int | None = None,
    random_state: Any = None,
) -> "Ellipsoids":
    """Finds the ellipsoids and their caps among points in space, spheres included.

    Parameters
    ----------
    points : array_like of shape (n, 3)
        One row per point. Rows with a NaN are labelled -1.
    radius : (float, float), optional
        The range of all three semi-axes. The points of other shapes are labelled -1.
    n, noise, normals, weights, clutter, method, threads, random_state
        As for `fit_lines`.

    Returns
    -------
    Ellipsoids
        Best first, with `centers`, `axes` and `rotations`, and one of `labels` per point.
    """
    return fit_kind("ellipsoids", **locals())
