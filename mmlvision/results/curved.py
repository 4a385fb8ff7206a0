"""What circles, ellipses and spheres share."""

import itertools
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.results import pixels
from mmlvision.results.coverage import Stretches, visible_stretches
from mmlvision.results.nesting import outline_points
from mmlvision.results.shapes import Shapes
from mmlvision.results.uncertainty import allowing_unknowns, inverse_diagonals, noise_variances, roots
from mmlvision.sets.geometry import Geometry
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import cached_property

MOST_BIAS = 0.4  # blurs: an edge lies no farther from its crest, so a greater doubt may be of one side alone
CENTER_BIAS = 0.004  # blurs: what the grid of pixels leaves of a centre, however many points there are
PATH_TURNS = np.radians(np.arange(0, 361, 2))  # a plotted outline strays by 0.02 % of its size


class Curved(Shapes):
    """Closed shapes, whose rows start with the centre."""

    _family: ClassVar[Geometry]

    @property
    def centers(self) -> Floats:
        """(k, d): the centres."""
        return self.parameters[:, : self.dimensions]

    @cached_property
    @allowing_unknowns
    def errors(self) -> Floats:
        """(k, p): the standard error of each entry of `parameters`; infinite where the points leave it open."""
        floors = np.array(np.broadcast_to(self._systematic_errors(), self.parameters.shape))
        if self.blurs is not None:  # gamma, clipping and blur move an outline alike all round, and leave its centre
            own, blurs = floors[:, :2], self.blurs[:, None]
            floors[:, :2] = np.fmax(np.fmin(own, CENTER_BIAS * blurs), np.sqrt(own**2 - (MOST_BIAS * blurs) ** 2))
        return roots(self._noises[:, None] * inverse_diagonals(self._information) + floors**2)

    @property
    def center_errors(self) -> Floats:
        """(k, d): the standard errors of `centers`."""
        return self.errors[:, : self.dimensions]

    @cached_property
    def roundness(self) -> Floats:
        """(k,): peak to valley of the points' distances from their least-squares shape; 0 is perfect. Noise adds."""
        valleys, peaks = self._own.ranges(self._offsets if self._held is None else self._offsets[self._held])
        return np.where(self.absent, np.nan, peaks - valleys)

    @cached_property
    def coverage(self) -> Floats:
        """(k,): the share of each outline that its points show. Hidden parts lower it."""
        return self._stretches.totals(len(self))

    @cached_property
    def arcs(self) -> list[Floats]:
        """Each shape's visible arcs, as rows (start, stop) in radians with `0 <= start < 2 pi` and `start <= stop`.

        A circle's angles run from +x toward +y. An ellipse's are parametric, from its long axis, as in `cv2.ellipse`.
        """
        self._require_plane("arcs")
        shapes, starts, lengths = self._stretches
        arcs = np.column_stack([self._turns(shapes, starts), self._turns(shapes, starts + lengths)])
        bounds = np.searchsorted(shapes, np.arange(len(self) + 1))
        return [arcs[first:stop] for first, stop in itertools.pairwise(bounds)]

    def label_mask(self, shape: tuple[int, ...] | None = None) -> Indices:
        """A picture in which each pixel inside a shape holds that shape's row plus one, and the rest 0.

        Parameters
        ----------
        shape : (height, width), optional
            By default that of the picture.

        Returns
        -------
        ndarray of int32
            Where shapes overlap, the smaller wins. It is in pixels for a scaled result too.
        """
        self._require_plane("label_mask")
        return pixels.label_mask(self._pixel_ellipses, self.image_shape if shape is None else shape)

    @property
    @abstractmethod
    def _ellipses(self) -> Floats:
        """(k, 5): the shapes in the plane, as ellipses."""

    @property
    def _pixel_ellipses(self) -> Floats:
        return self._ellipses / ([self.scale] * 4 + [1])

    @cached_property
    def _fitted(self) -> Floats:
        """The least-squares shapes. The reported ones differ from them by the blur's pull, which is no noise."""
        points, pairs, weights, _ = self._support
        return self._family.refit(points, self.parameters, pairs, weights)

    @cached_property
    def _offsets(self) -> Floats:
        """Each pair's distance from the least-squares shape, positive outside."""
        return self._family.offsets(self._support.points, self._fitted, self._support.pairs)

    @cached_property
    def _information(self) -> Floats:
        """The normal matrices of the least-squares shapes."""
        points, pairs, weights, _ = self._support
        return self._family.information(points, self._fitted, pairs, weights)

    @cached_property
    def _noises(self) -> Floats:
        squares = self._support.pairs.sums(self._support.weights * self._offsets**2)
        return noise_variances(squares, self._masses, self.parameters.shape[1])

    def _systematic_errors(self) -> Floats:
        return self._error_floors[:, None]

    def _places(self) -> Floats:
        """Each own point's position along the outline, from 0 to 1."""
        x, y = self._own.coordinates(self.centers, np.broadcast_to(np.eye(2), (len(self), 2, 2)))
        return np.arctan2(-y, -x) / (2 * np.pi) + 0.5

    def _turns(self, shapes: Indices, places: Floats) -> Floats:
        """The angles at some positions along the outlines."""
        return 2 * np.pi * places

    @cached_property
    def _stretches(self) -> Stretches:
        return visible_stretches(self._places(), self._own.pairs, self._from_picture)

    def _squared_distances(self, points: Floats, pairs: Pairs, rows: slice = slice(None)) -> Floats:
        return self._family.distances(points, self.parameters[rows], pairs)

    def _outlines(self) -> Floats:
        return outline_points(self._ellipses, PATH_TURNS)

    def _measurements(self) -> dict[str, Any]:
        return {"roundness": self.roundness}
