"""What cylinders, cones, tori, ellipsoids and circles in space share."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.results.coverage import AREA_SAMPLE, log_occupied_area
from mmlvision.results.shapes import Shapes
from mmlvision.results.surfaces import frames_about, wires
from mmlvision.results.uncertainty import allowing_unknowns, inverse_diagonals, noise_variances, roots
from mmlvision.sets.geometry import Geometry
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import cached_property

NUDGE = 1e-6  # share of the points' spread by which a shape is moved, to see how its quantities follow


def upright(directions: Floats) -> Floats:
    """The same lines, each with its largest entry positive."""
    return directions * np.sign(np.take_along_axis(directions, abs(directions).argmax(-1)[..., None], -1))


class Solids(Shapes):
    """Curved shapes in space, whose rows start with the centre."""

    _family: ClassVar[Geometry]

    @property
    def centers(self) -> Floats:
        """(k, 3): the centres."""
        return self.parameters[:, :3]

    @cached_property
    def errors(self) -> Floats:
        """(k, p): the standard error of each entry of `parameters`; infinite where the points leave it open."""
        return roots(self._variances)

    @property
    def center_errors(self) -> Floats:
        """(k, 3): the standard errors of `centers`."""
        return self.errors[:, :3]

    @cached_property
    def roundness(self) -> Floats:
        """(k,): peak to valley of the points' distances from the shape; 0 is perfect. Noise adds."""
        valleys, peaks = self._own.ranges(self._offsets())
        return peaks - valleys

    @cached_property
    def coverage(self) -> Floats:
        """(k,): the share of each surface, between its ends, that its points show."""
        areas = np.exp([log_occupied_area(sample, 2) for sample in self._own.samples(AREA_SAMPLE)])
        return np.minimum(np.divide(areas, wholes := self._areas(), out=np.zeros(len(self)), where=wholes > 0), 1.0)

    @property
    @abstractmethod
    def _rows(self) -> Floats:
        """The shapes as the family's rows."""

    def _described(self, rows: Floats) -> Floats:
        """The quantities that follow from some of the family's rows alone."""
        return rows

    def _areas(self) -> Floats:
        raise NotImplementedError

    def _offsets(self) -> Floats:
        return self._family.offsets(self._own.points, self._rows, self._own.pairs)

    @cached_property
    def _noises(self) -> Floats:
        layout = self._family.layout(3)
        return noise_variances(self._masses * self.rms**2, self._masses * layout.codimension, layout.freedoms)

    @cached_property
    @allowing_unknowns
    def _variances(self) -> Floats:
        """Those of `_described`, from the covariance of the family's step."""
        points, pairs, weights, _ = self._support
        information = self._family.information(points, self._rows, pairs, weights)
        spreads = np.einsum("kii->k", self._support.moments(self.centers)[2])
        nudges = NUDGE * np.sqrt((spreads * self._masses)[:, None] / np.einsum("kii->ki", information))
        nudges[~((nudges > 0) & (nudges < np.inf))] = NUDGE
        steps = nudges[:, :, None] * np.eye(nudges.shape[1])
        slopes = (self._after(steps) - self._after(-steps)) / (2 * nudges[:, :, None])
        return self._noises[:, None] * inverse_diagonals(information, slopes.swapaxes(1, 2))

    def _after(self, steps: Floats) -> Floats:
        """What is described after each of some steps (k, m, freedoms). About the origin, small steps keep digits."""
        rows, moved = self._rows.copy(), np.empty((*steps.shape[:2], self._rows.shape[1]))
        rows[:, :3] = 0
        for shape, step in np.ndindex(steps.shape[:2]):
            self._family.kernels.move(rows[shape], steps[shape, step], moved[shape, step])
        described = self._described(moved.reshape(-1, rows.shape[1]))
        return described.reshape(*steps.shape[:2], described.shape[1])

    def _squared_distances(self, points: Floats, pairs: Pairs, rows: slice = slice(None)) -> Floats:
        return self._family.distances(points, self._rows[rows], pairs)

    def _outlines(self) -> Floats:
        return wires(self._surfaces(False))

    def _measurements(self) -> dict[str, Floats]:
        return {"roundness": self.roundness}


class Turned(Solids):
    """Shapes with an axis, whose unit direction follows the centre."""

    @cached_property
    def _frames(self) -> Floats:
        return frames_about(self.parameters[:, 3:6])

    def _about_axes(self) -> tuple[Floats, Floats, Floats]:
        """Each own point's angle round its shape's axis, its distance from it, and its height above the centre."""
        u, v, heights = self._own.coordinates(self.centers, self._frames)
        return np.arctan2(v, u), np.hypot(u, v), heights
