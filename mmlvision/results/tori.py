"""Tori in space."""

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.results.ends import ends_of
from mmlvision.results.solids import Turned, upright
from mmlvision.results.support import Support
from mmlvision.results.surfaces import TURN, between, revolved, seen_turns
from mmlvision.results.uncertainty import allowing_unknowns, roots
from mmlvision.sets.torus import Torus
from mmlvision.threads import cached_property


def described(rows: Floats) -> Floats:
    return np.column_stack([rows[:, :3] - rows[:, 7:8] * rows[:, 8:], rows[:, 3:6], rows[:, 7], rows[:, 6]])


class Tori(Turned):
    """Rings, elbows and fillets. A row of `np.asarray(tori)` is the centre, the axis's direction, and both radii.

    See `Shapes` for what all results share.
    """

    kind = "torus"
    _family = Torus()
    _length_columns = (0, 1, 2, 6, 7)

    @property
    def directions(self) -> Floats:
        """(k, 3): unit vectors along the axes, each with its largest entry positive."""
        return self.parameters[:, 3:6]

    @property
    def major_radii(self) -> Floats:
        """(k,): the distances from the centres to the middle of the tubes."""
        return self.parameters[:, 6]

    @property
    def minor_radii(self) -> Floats:
        """(k,): the radii of the tubes."""
        return self.parameters[:, 7]

    @property
    def sweeps(self) -> Floats:
        """(k,): the angles round the axes between the ends: pi / 2 for a square elbow, 2 pi for a ring."""
        return np.diff(self._turns)[:, 0]

    @property
    def direction_errors(self) -> Floats:
        """(k, 3): the standard errors of `directions`."""
        return self.errors[:, 3:6]

    @property
    def major_radius_errors(self) -> Floats:
        """(k,): the standard errors of `major_radii`."""
        return self.errors[:, 6]

    @property
    def minor_radius_errors(self) -> Floats:
        """(k,): the standard errors of `minor_radii`."""
        return self.errors[:, 7]

    @cached_property
    @allowing_unknowns
    def sweep_errors(self) -> Floats:
        """(k,): the standard errors of `sweeps`."""
        ends = 2 * (self.sweeps / self.counts) ** 2 + self._noises / self.major_radii**2
        return roots(2 * ends + (2 * np.sin(self.sweeps / 2) * self.major_radius_errors / self.major_radii) ** 2)

    @classmethod
    def _parameters_of(cls, shapes: Floats, support: Support) -> Floats:
        parameters = described(shapes)
        parameters[:, 3:6] = upright(parameters[:, 3:6])
        return parameters

    @property
    def _names(self) -> list[str]:
        return ["x", "y", "z", "direction_x", "direction_y", "direction_z", "major_radius", "minor_radius"]

    @property
    def _reaches(self) -> Floats:
        return self.major_radii + self.minor_radii

    @cached_property
    def _turns(self) -> Floats:
        (angles, reaches, heights), pairs = self._about_axes(), self._own.pairs
        turns = seen_turns(angles, pairs)
        for row, span in enumerate(pairs.spans()):
            if turns[row, 1] - turns[row, 0] < TURN:
                middle, major = turns[row].mean(), self.major_radii[row]
                noise = np.hypot(reaches[span] - major, heights[span]).std() / major
                turns[row] = middle + np.array(ends_of((angles[span] - middle + np.pi) % TURN - np.pi, noise))
        return turns

    @cached_property
    def _rows(self) -> Floats:
        middles = self._turns.mean(1, keepdims=True)
        away = np.cos(middles) * self._frames[:, 0] + np.sin(middles) * self._frames[:, 1]
        spines = self.centers + self.major_radii[:, None] * away
        return np.column_stack([spines, self.directions, self.minor_radii, self.major_radii, away])

    def _described(self, rows: Floats) -> Floats:
        return described(rows)

    def _areas(self) -> Floats:
        return TURN * self.minor_radii * self.major_radii * self.sweeps

    def _surfaces(self, whole: bool) -> Floats:
        (_, reaches, heights), pairs = self._about_axes(), self._own.pairs
        angles = between(seen_turns(np.arctan2(heights, reaches - self.major_radii[pairs.shapes]), pairs, whole))
        radii = np.maximum(self.major_radii[:, None] + self.minor_radii[:, None] * np.cos(angles), 0)
        return revolved(self.centers, self._frames, self._turns, radii, self.minor_radii[:, None] * np.sin(angles))

    def _measurements(self) -> dict[str, Floats]:
        return {"sweep": self.sweeps, "sweep_error": self.sweep_errors} | super()._measurements()
