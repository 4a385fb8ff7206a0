"""Straight segments, in any dimension."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats
from mmlvision.results.coverage import visible_stretches
from mmlvision.results.crossings import Intersections, Segments, intersections
from mmlvision.results.pixels import fixed_point
from mmlvision.results.shapes import GATE, Shapes
from mmlvision.results.skew import Skew, skew_of
from mmlvision.results.support import Support
from mmlvision.results.tables import axis_names
from mmlvision.results.uncertainty import allowing_unknowns, noise_variances, roots, tilt_variances
from mmlvision.sets.pairs import Pairs
from mmlvision.sets.spatial_line import SpatialLine
from mmlvision.threads import cached_property

CORNER_REACH = 5.0  # pixels: blur rounds a corner, so its two sides stop up to this far short of it
# An end is where the edge fades, which moves with the corner's angle and with the noise. Set on generated polygons.
END_BLURS, END_NOISES = 0.53, 3.0
OPEN_SHARE = 0.25  # a segment is measured as this share of a closed outline, whose rest is then always hidden


class LineFit(NamedTuple):
    """The least-squares lines of some shapes' points."""

    centroids: Floats
    noises: Floats  # the variance in each direction across
    tilts: Floats  # the variance of the direction, toward each side


class Lines(Shapes):
    """Straight segments. A row of `np.asarray(lines)` is the start, then the end: x1, y1, x2, y2 in the plane.

    See `Shapes` for what all results share.
    """

    kind = "line"

    @property
    def starts(self) -> Floats:
        """(k, d): the first ends."""
        return self.parameters[:, : self.dimensions]

    @property
    def ends(self) -> Floats:
        """(k, d): the second ends."""
        return self.parameters[:, self.dimensions :]

    @cached_property
    def centers(self) -> Floats:
        """(k, d): the midpoints."""
        return (self.starts + self.ends) / 2

    @cached_property
    def lengths(self) -> Floats:
        """(k,): the distances from start to end."""
        return np.linalg.norm(self.ends - self.starts, axis=1)

    @cached_property
    def directions(self) -> Floats:
        """(k, d): unit vectors from start to end."""
        along_x = np.tile(np.eye(1, self.dimensions), (len(self), 1))
        return np.divide(self.ends - self.starts, self.lengths[:, None], out=along_x, where=self.lengths[:, None] != 0)

    @cached_property
    def angles(self) -> Floats:
        """(k,): radians from +x toward +y, in [0, pi). In the plane only."""
        self._require_plane("angles")
        return np.arctan2(self.directions[:, 1], self.directions[:, 0]) % np.pi % np.pi  # -1e-17 % pi is pi

    @cached_property
    def thetas(self) -> Floats:
        """(k,): the normal's angle in [0, pi), in the Hough form `x cos(theta) + y sin(theta) = rho`."""
        self._require_plane("thetas")
        return (self.angles + np.pi / 2) % np.pi

    @cached_property
    def rhos(self) -> Floats:
        """(k,): the signed distance from the origin, in the Hough form."""
        self._require_plane("rhos")
        return self.centers[:, 0] * np.cos(self.thetas) + self.centers[:, 1] * np.sin(self.thetas)

    @cached_property
    def coverage(self) -> Floats:
        """(k,): the share of each segment, from its first point to its last, that is no gap."""
        support = self._own
        along = support.coordinates(self.centers, self.directions[:, None])[0]
        firsts, lasts = support.ranges(along)
        spans = np.where(lasts > firsts, lasts - firsts, 1.0)
        places = (along - np.repeat(firsts, support.pairs.sizes)) / np.repeat(spans, support.pairs.sizes)
        stretches = visible_stretches(places * OPEN_SHARE, support.pairs, self._from_picture)
        return np.minimum(stretches.totals(len(self)) / OPEN_SHARE, 1.0)

    # Standard errors

    @cached_property
    def errors(self) -> Floats:
        """(k, 2d): the standard errors of the ends' coordinates.

        Along a segment an end is known to a fraction of the blur, or the points' spacing; across it, far better.
        """
        return np.hstack([self._place_errors(end, self._end_variances) for end in (self.starts, self.ends)])

    @property
    def start_errors(self) -> Floats:
        """(k, d): the standard errors of `starts`."""
        return self.errors[:, : self.dimensions]

    @property
    def end_errors(self) -> Floats:
        """(k, d): the standard errors of `ends`."""
        return self.errors[:, self.dimensions :]

    @cached_property
    def center_errors(self) -> Floats:
        """(k, d): the standard errors of `centers`."""
        return self._place_errors(self.centers, self._end_variances / 2)

    @cached_property
    def position_errors(self) -> Floats:
        """(k,): the standard error across each line at its midpoint, in any one direction."""
        return roots(self._across_variances(self.centers))

    @cached_property
    def length_errors(self) -> Floats:
        """(k,): the standard errors of `lengths`."""
        return roots(2 * self._end_variances)

    @cached_property
    @allowing_unknowns
    def angle_errors(self) -> Floats:
        """(k,): the standard error of each line's direction in radians, toward any one side."""
        return roots(self._fit.tilts + 2 * (self._error_floors / self.lengths) ** 2)

    @cached_property
    @allowing_unknowns
    def direction_errors(self) -> Floats:
        """(k, d): the standard errors of `directions`."""
        return roots(self.angle_errors[:, None] ** 2 * np.maximum(1 - self.directions**2, 0))

    @property
    def theta_errors(self) -> Floats:
        """(k,): the standard errors of `thetas`."""
        self._require_plane("theta_errors")
        return self.angle_errors

    @cached_property
    @allowing_unknowns
    def rho_errors(self) -> Floats:
        """(k,): the standard errors of `rhos`. They grow with the distance along the line to the origin."""
        self._require_plane("rho_errors")
        levers = (self._fit.centroids * self.directions).sum(1)
        return roots(self._across_variances(self._fit.centroids) + (levers * self.angle_errors) ** 2)

    @cached_property
    def _fit(self) -> LineFit:
        masses, centroids, covariances = self._support.moments(self.centers)
        spreads = np.maximum(np.linalg.eigvalsh(covariances), 0)
        noises = noise_variances(masses * spreads[:, :-1].mean(1), masses, 2)
        return LineFit(centroids, noises, tilt_variances(noises, masses, spreads[:, -1]))

    @allowing_unknowns
    def _across_variances(self, places: Floats) -> Floats:
        levers = ((places - self._fit.centroids) * self.directions).sum(1)
        return self._fit.noises / self._masses + levers**2 * self._fit.tilts + self._error_floors**2

    @cached_property
    @allowing_unknowns
    def _end_variances(self) -> Floats:
        """Along the line. The gap from an end to the last random point has a mean square of two squared spacings."""
        if self.blurs is not None:  # in a picture, an end is placed between the pixels
            return (END_BLURS * self.blurs) ** 2 + (END_NOISES**2) * self._fit.noises
        return 2 * (self.lengths / self.counts) ** 2 + self._fit.noises + self._error_floors**2

    @allowing_unknowns
    def _place_errors(self, places: Floats, along: Floats) -> Floats:
        shares = np.minimum(self.directions**2, 1)
        return roots(along[:, None] * shares + self._across_variances(places)[:, None] * (1 - shares))

    # What to do next

    def intersections(self, reach: float | None = None) -> Intersections:
        """Where the segments cross or meet.

        Lines that are parallel within their errors do not cross. In space, lines cross if they pass within their
        points' scatter of each other.

        Parameters
        ----------
        reach : float, optional
            How far past its ends a segment counts, in the result's units; `np.inf` takes whole lines. The default
            closes corners: 5 pixels in a picture, and three standard errors of the ends in a point set.

        Returns
        -------
        points : ndarray of shape (m, d)
        pairs : ndarray of shape (m, 2)
            The rows of the two lines, the lower first.
        """
        if reach is None and self._from_picture:
            reaches = np.full(len(self), CORNER_REACH * self.scale)
        elif reach is None:
            reaches = GATE * np.nan_to_num(roots(self._end_variances), posinf=0)
        elif isinstance(reach, Real) and reach >= 0:
            reaches = np.full(len(self), float(reach))
        else:
            raise ValueError(f"reach must be a length from 0 up, or np.inf for whole lines; got {reach!r}")
        doubts = GATE * np.nan_to_num(self.angle_errors, posinf=0)
        segments = Segments(self.centers, self.directions, self._reaches + reaches, self._gates, doubts)
        rows = np.flatnonzero(~self.absent)
        points, pairs = intersections(Segments(*(column[rows] for column in segments)))
        return Intersections(points, rows[pairs])

    def skew(self) -> Skew:
        """The tilt of a page, a table or a part: that of the dominant pair of directions at right angles.

        Rules count, and so do the short edges of letters and notes where they line up in rows or columns.

        Returns
        -------
        angle : float
            Radians from +x toward +y, in [-pi/4, pi/4). Positive is clockwise on the screen.
        error : float
            Its standard error. Without any line the angle is 0, and the error infinite.
        """
        self._require_plane("skew")
        rows = self.lengths > 0
        finest = self.scale if self._from_picture else float(np.median(self.rms[rows])) if rows.any() else 0.0
        return skew_of(self.starts[rows], self.ends[rows], self.angle_errors[rows], finest)

    def to_opencv(self, shift: int = 0) -> list[tuple[Any, ...]]:
        """Each segment's `(start, end)` in whole pixels, for `cv2.line(image, *line, color)`.

        With `shift`, coordinates have that many fractional bits; pass the same `shift` to OpenCV.
        """
        self._require_plane("to_opencv")
        return [((x1, y1), (x2, y2)) for x1, y1, x2, y2 in fixed_point(self.parameters / self.scale, shift)]

    # What every kind supplies

    @classmethod
    def _parameters_of(cls, shapes: Floats, support: Support) -> Floats:
        """The feet of the outermost points. A segment points to greater values of the axis that it runs along."""
        d = support.points.shape[1]
        centroids, directions = shapes[:, :d], shapes[:, d : 2 * d]
        directions = directions * np.sign(directions[np.arange(len(shapes)), abs(directions).argmax(1), None])
        firsts, lasts = support.ranges(support.coordinates(centroids, directions[:, None])[0])
        return np.hstack([centroids + firsts[:, None] * directions, centroids + lasts[:, None] * directions])

    @property
    def _names(self) -> list[str]:
        joint = "" if self.dimensions <= 3 else "_"
        return [f"{axis}{joint}{end}" for end in (1, 2) for axis in axis_names(self.dimensions)]

    @property
    def _reaches(self) -> Floats:
        return self.lengths / 2

    @cached_property
    def _flats(self) -> Floats:
        return np.hstack([self.centers, self.directions])

    def _squared_distances(self, points: Floats, pairs: Pairs, rows: slice = slice(None)) -> Floats:
        return SpatialLine().distances(points, self._flats[rows], pairs)

    def _outlines(self) -> Floats:
        return self.parameters.reshape(len(self), 2, self.dimensions)

    def _within(self, row: int, points: Floats, margin: float) -> Flags:
        return abs((points - self.centers[row]) @ self.directions[row]) <= self.lengths[row] / 2 + margin

    def _measurements(self) -> dict[str, Floats]:
        columns = {"length": self.lengths, "length_error": self.length_errors, "position_error": self.position_errors}
        if self.dimensions > 2:
            return columns | {"angle_error": self.angle_errors}
        columns |= {"angle": self.angles, "angle_error": self.angle_errors}
        return columns | {"rho": self.rhos, "rho_error": self.rho_errors, "theta": self.thetas}
