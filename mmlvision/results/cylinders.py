"""Cylinders in space."""

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.results.coverage import AREA_SAMPLE, log_occupied_area
from mmlvision.results.curved import PATH_TURNS
from mmlvision.results.shapes import Shapes
from mmlvision.results.support import Support
from mmlvision.results.uncertainty import allowing_unknowns, inverse_diagonals, noise_variances, roots
from mmlvision.sets.cylinder import Cylinder, unpack
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import cached_property


class Cylinders(Shapes):
    """Cylinders. A row of `np.asarray(cylinders)` is the centre, the axis's unit direction, the radius and the length.

    See `Shapes` for what all results share.
    """

    kind = "cylinder"
    _length_columns = (0, 1, 2, 6, 7)

    @property
    def centers(self) -> Floats:
        """(k, 3): the point of each axis that is midway between the outermost points."""
        return self.parameters[:, :3]

    @property
    def directions(self) -> Floats:
        """(k, 3): unit vectors along the axes, each with its largest entry positive."""
        return self.parameters[:, 3:6]

    @property
    def radii(self) -> Floats:
        """(k,): the radii."""
        return self.parameters[:, 6]

    @property
    def lengths(self) -> Floats:
        """(k,): the distances along the axes between the outermost points."""
        return self.parameters[:, 7]

    @cached_property
    def coverage(self) -> Floats:
        """(k,): the share of each surface, between its ends, that its points show."""
        areas = np.array([log_occupied_area(sample, 2) for sample in self._own.samples(AREA_SAMPLE)])
        wholes = 2 * np.pi * self.radii * self.lengths
        return np.minimum(np.divide(np.exp(areas), wholes, out=np.zeros(len(self)), where=wholes > 0), 1.0)

    @cached_property
    @allowing_unknowns
    def errors(self) -> Floats:
        """(k, 8): the standard error of each entry of `parameters`; infinite where the points leave it open."""
        points, pairs, weights, _ = self._support
        noises = noise_variances(self._masses * self.rms**2, self._masses, 5)
        information = Cylinder().information(points, self._rows, pairs, weights)
        variances = noises[:, None] * inverse_diagonals(information)
        scales = np.sqrt(np.einsum("kii,kjj->kij", information, information)) + np.finfo(float).tiny
        covariances = noises[:, None, None] * np.linalg.pinv(information / scales, hermitian=True) / scales
        shifts, tilts = (
            np.einsum("kid,kij,kjd->kd", self._frames, covariances[:, part, part], self._frames)
            for part in (slice(2), slice(2, 4))
        )
        # The gap from an end to the last random point has a mean square of two squared spacings.
        ends = 2 * (self.lengths / self.counts) ** 2 + noises
        table = np.column_stack([shifts + ends[:, None] / 2 * self.directions**2, tilts, variances[:, 4], 2 * ends])
        table[~np.isfinite(variances[:, :4]).all(1), :6] = np.inf
        return roots(table)

    @property
    def center_errors(self) -> Floats:
        """(k, 3): the standard errors of `centers`."""
        return self.errors[:, :3]

    @property
    def direction_errors(self) -> Floats:
        """(k, 3): the standard errors of `directions`."""
        return self.errors[:, 3:6]

    @property
    def radius_errors(self) -> Floats:
        """(k,): the standard errors of `radii`."""
        return self.errors[:, 6]

    @property
    def length_errors(self) -> Floats:
        """(k,): the standard errors of `lengths`."""
        return self.errors[:, 7]

    @classmethod
    def _parameters_of(cls, shapes: Floats, support: Support) -> Floats:
        origins, directions = shapes[:, :3], shapes[:, 3:6]
        directions = directions * np.sign(directions[np.arange(len(shapes)), abs(directions).argmax(1), None])
        firsts, lasts = support.ranges(support.coordinates(origins, directions[:, None])[0])
        centers = origins + (firsts + lasts)[:, None] / 2 * directions
        return np.column_stack([centers, directions, shapes[:, 6], lasts - firsts])

    @property
    def _names(self) -> list[str]:
        return ["x", "y", "z", "direction_x", "direction_y", "direction_z", "radius", "length"]

    @property
    def _reaches(self) -> Floats:
        return np.hypot(self.radii, self.lengths / 2)

    @cached_property
    def _rows(self) -> Floats:
        return self.parameters[:, :7].copy()

    @cached_property
    def _frames(self) -> Floats:
        """(k, 2, 3): the two directions across each axis in which the family takes its steps."""
        return np.reshape([(tube.across, tube.aside) for tube in map(unpack, self._rows)], (-1, 2, 3))

    def _squared_distances(self, points: Floats, pairs: Pairs, rows: slice = slice(None)) -> Floats:
        return Cylinder().distances(points, self._rows[rows], pairs)

    def _outlines(self) -> Floats:
        """The two rims, and four lines between them."""
        rings = self.radii[:, None, None] * (np.column_stack([np.cos(PATH_TURNS), np.sin(PATH_TURNS)]) @ self._frames)
        axes = (self.lengths[:, None] * self.directions)[:, None] * np.linspace(-0.5, 0.5, len(PATH_TURNS))[:, None]
        paths = [rings + axes[:, [end]] for end in (0, -1)]
        paths += [rings[:, [quarter * (len(PATH_TURNS) // 4)]] + axes for quarter in range(4)]
        return (self.centers[:, None, None] + np.stack(paths, 1)).reshape(-1, len(PATH_TURNS), 3)

    def _measurements(self) -> dict[str, Floats]:
        return {}
