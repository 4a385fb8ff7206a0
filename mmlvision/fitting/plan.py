"""What is sought: the kinds with their rivals, the passes that propose them, and the number of rounds."""

import functools
import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Records
from mmlvision.fitting.cloud import Frame
from mmlvision.fitting.patches import FLAT, Patches, kinds_of
from mmlvision.options import ANY_RADIUS, Interval, Options
from mmlvision.sets.geometry import family_named

# The rms distance of a round shape's points from their flat, over their spread. With less it is a warped flat.
LEAST_BEND, RIVAL_BEND = 0.017, 0.12  # arcs of 7 degrees, and for a mere rival of 50
CURVE_ROUNDS = 6  # at most. Curves hide each other more than surfaces do
PLAN = np.dtype([("kinds", int), ("least", float), ("most", float)])  # a `Plan` and its radii
NO_PLANS = np.empty(0, PLAN)


class Plan(NamedTuple):
    """What one pass of `propose` seeks in the tree's nodes."""

    kinds: int  # a bit for each row of the kinds
    radii: Interval  # the range for a trial


class Spec(NamedTuple):
    families: tuple[str, ...]  # with their rivals, the simplest first
    kinds: Records  # a row for each
    sought: Flags  # those that are no mere rivals
    surfaces: bool  # or they are curves
    width: int  # of the widest shape's row
    plans: Records  # of PLAN
    least_rounds: int
    most_rounds: int
    radii: Interval = ANY_RADIUS
    n: int = 0  # of shapes: 0 unless the user knows it
    seed: int = 0
    min_length: float = 0.0  # of a segment that counts toward `n`

    def is_sought(self, patches: Patches) -> Flags:
        """Whether patches are of a kind, and of a radius, that the user asks for."""
        rows = patches.states["kind"]
        sought = self.sought[rows]
        for column, radii in enumerate(patches.shapes.T if self.radii != ANY_RADIUS else ()):
            limited = (self.kinds["first_radius"] <= column) & (column < self.kinds["stop_radius"])
            sought &= ~limited[rows] | ((self.radii[0] <= radii) & (radii <= self.radii[1]))
        return sought

    def is_short(self, unions: Patches) -> Flags:
        """Whether whole shapes are segments that the user does not want."""
        states = unions.states
        return (states["kind"] == FLAT) & (
            states["high"][:, 0] - states["low"][:, 0] < self.min_length * (not self.surfaces)
        )


@functools.cache
def usual_spec(wanted: tuple[str, ...], d: int, with_normals: bool, insists: bool, told: bool) -> Spec:
    """A user who `insists` takes a tapered or a bent pipe for a pipe too. A shape that was `told` may bend little."""
    rivals = set[str]()
    for family in map(family_named, wanted):
        rivals.update(family.simpler, family.richer if d <= 3 and not (insists and family.layout(d).oriented) else ())
    names = tuple(sorted({*wanted, *rivals}, key=lambda name: (family_named(name).layout(d).freedoms, name)))
    kinds, sought = kinds_of(names, d, with_normals).copy(), np.isin(names, wanted)
    simple = sought | (np.arange(len(names)) < sought.argmax())
    kinds["sought"], kinds["least_bend"][1:] = sought, np.where(simple, 0.0 if told else LEAST_BEND, RIVAL_BEND)[1:]
    for row in range(len(names) - 1, 0, -1):  # of the solids that a kind can imitate, the simplest
        family = family_named(names[row])
        imitated = bool(family.layout(d).oriented) | sought[row] & ~sought  # a pipe that is sought needs no ball first
        kinds["plainer"][np.isin(names, family.richer) & imitated] = row
    # Facets and chords grow fast, and are recast. Cones and tori come from that alone, unless nothing else is sought.
    seeding, surfaces = {*np.flatnonzero(sought)[:3].tolist()}, bool(kinds["axes"][0] == 2)
    seeding |= {0} if d == 3 or (d == 2 and (kinds["fewest"] == kinds["sample"]).all()) else set()
    rounds = 2, max(len(names), 3) if surfaces else CURVE_ROUNDS  # many kinds take rounds to settle their joins
    width = max(family_named(name).layout(d).width for name in names)
    plans = np.array([(sum(1 << row for row in seeding), *ANY_RADIUS)], PLAN)
    return Spec(names, kinds, sought, surfaces, width, plans, *rounds)


def plan_search(wanted: list[str], frame: Frame, with_normals: bool, options: Options) -> Spec:
    """The search for some families. The user's radii get passes of their own."""
    insists, told = bool(options.n or not options.clutter), bool(options.n or options.radius)
    spec = usual_spec(tuple(wanted), len(frame.columns), with_normals, insists, told)
    if options.radius:
        (low, high), kinds = (radius / frame.size for radius in options.radius), spec.kinds.copy()
        kinds["radius_range"][spec.sought] = min((high - low) / 2, 1.0)
        rows = np.flatnonzero(spec.sought & (kinds["bends"] > 0) & (high < math.inf)).tolist()
        guided = [(1 << row, low, high) for row in rows if spec.plans["kinds"][0] >> row & 1]
        spec = spec._replace(kinds=kinds, radii=(low, high), plans=np.array(spec.plans.tolist() + 2 * guided, PLAN))
    return spec._replace(n=int(options.n or 0), seed=options.seed, min_length=(options.min_length or 0) / frame.size)
