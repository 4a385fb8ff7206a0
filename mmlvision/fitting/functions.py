"""The functions that users call."""

from typing import Any

from numpy.typing import ArrayLike

from mmlvision.fitting.cloud import checked_cloud
from mmlvision.fitting.fit import fit
from mmlvision.fitting.options import checked_options, length_range, radius_range
from mmlvision.learning.model import Method
from mmlvision.results.circles import Circles
from mmlvision.results.ellipses import Ellipses
from mmlvision.results.hyperplanes import Hyperplanes
from mmlvision.results.lines import Lines
from mmlvision.results.spheres import Spheres
from mmlvision.sets.patch import ELLIPSE, HYPERPLANE, LINE, SPHERE


def fit_lines(
    points: ArrayLike,
    *,
    n: int | None = None,
    noise: float | None = None,
    min_length: float | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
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
        Each point's relative weight in the fit. Points of weight zero are only labelled.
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
        If an argument is malformed, if there are too few points for one shape, or if `n` is given and the points
        fix no shape at all.
    """
    options = checked_options(n, noise, method, threads, random_state, length_range(min_length))
    cloud = checked_cloud(points, normals, weights, None)
    return fit(cloud, HYPERPLANE if cloud.points.shape[1] == 2 else LINE, Lines, options)


def fit_circles(
    points: ArrayLike,
    *,
    n: int | None = None,
    noise: float | None = None,
    radius: tuple[float, float] | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    method: Method = "hci",
    threads: int | None = None,
    random_state: Any = None,
) -> Circles:
    """Finds the circles and arcs among points in the plane. Points on straight lines are labelled -1.

    Parameters
    ----------
    points : array_like of shape (n, 2)
        One row per point. Rows with a NaN are labelled -1.
    radius : (float, float), optional
        The range of radii to report. The points of other shapes are labelled -1.
    n, noise, normals, weights, method, threads, random_state
        As for `fit_lines`.

    Returns
    -------
    Circles
        Best first, with `centers` and `radii`, and one of `labels` per point: its shape's row, or -1.
    """
    options = checked_options(n, noise, method, threads, random_state, radius_range(radius))
    cloud = checked_cloud(points, normals, weights, 2)
    return fit(cloud, SPHERE, Circles, options)


def fit_ellipses(
    points: ArrayLike,
    *,
    n: int | None = None,
    noise: float | None = None,
    radius: tuple[float, float] | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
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
    n, noise, normals, weights, method, threads, random_state
        As for `fit_lines`.

    Returns
    -------
    Ellipses
        Best first, with their centres, semi-axes and angles, and one of `labels` per point: its shape's row, or -1.
    """
    options = checked_options(n, noise, method, threads, random_state, radius_range(radius))
    cloud = checked_cloud(points, normals, weights, 2)
    return fit(cloud, ELLIPSE, Ellipses, options)


def fit_hyperplanes(
    points: ArrayLike,
    *,
    n: int | None = None,
    noise: float | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    method: Method = "hci",
    threads: int | None = None,
    random_state: Any = None,
) -> Hyperplanes:
    """Finds the planes among points in space, or the hyperplanes in any dimension.

    Parameters
    ----------
    points : array_like of shape (n, d)
        One row per point. Rows with a NaN are labelled -1.
    n, noise, normals, weights, method, threads, random_state
        As for `fit_lines`.

    Returns
    -------
    Hyperplanes
        Best first, with `normals` and `offsets`, and one of `labels` per point: its shape's row, or -1.
    """
    options = checked_options(n, noise, method, threads, random_state)
    cloud = checked_cloud(points, normals, weights, None)
    return fit(cloud, HYPERPLANE, Hyperplanes, options)


def fit_spheres(
    points: ArrayLike,
    *,
    n: int | None = None,
    noise: float | None = None,
    radius: tuple[float, float] | None = None,
    normals: ArrayLike | None = None,
    weights: ArrayLike | None = None,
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
        The range of radii to report. The points of other shapes are labelled -1.
    n, noise, normals, weights, method, threads, random_state
        As for `fit_lines`.

    Returns
    -------
    Spheres
        Best first, with `centers` and `radii`, and one of `labels` per point: its shape's row, or -1.
    """
    options = checked_options(n, noise, method, threads, random_state, radius_range(radius))
    cloud = checked_cloud(points, normals, weights, None)
    return fit(cloud, SPHERE, Spheres, options)
