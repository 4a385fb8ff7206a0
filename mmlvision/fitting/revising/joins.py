"""Where two surfaces join smoothly, each fits the other's points for some way, and the two would interleave.

The points there cannot tell where one ends. The shapes can: the gap between them grows with the square of the
distance from the line along which they touch.
"""

from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices, Records
from mmlvision.fitting.candidates import candidates
from mmlvision.fitting.grow import FITTED, MINIMAL_SAMPLES
from mmlvision.fitting.patches import FREE, Patches
from mmlvision.fitting.scene import SIMILAR, Scene, new_work
from mmlvision.fitting.surfaces import MEMBERS
from mmlvision.sets.geometry import Geometry, family_named
from mmlvision.sets.pairs import Pairs

TILTS = 0.05, 0.4  # radians between two surfaces: with less a fit's error sways the join, with more it is no parabola
SHARP = 0.7  # the points agree on a smooth join to this share of their distance from it; on a crease, not at all
FEWEST = 4  # points that show a join
CLEAR = 2.0  # sigmas between two surfaces, from which on few points go to the wrong one
FAR = 4.0  # sigmas: a point that is farther off an ideal shape is not its own, and counts for no more
NUDGE = 1e-7  # of the cloud's size: the step that measures a slope
JOIN_NATS = 5.0  # that a point pays for lying beyond a join: enough to go to the other surface, but not to the clutter


class Surface(NamedTuple):
    family: Geometry
    shape: Floats
    points: Floats  # some that it holds

    def evaluate(self, formula: str, points: Floats, rows: Indices | None = None) -> Floats:
        rows = np.arange(len(points), dtype=np.int32) if rows is None else rows
        out = np.zeros((2, len(rows)))
        getattr(self.family.kernels, f"fill_{formula}")(points, points[:0], rows, self.shape, out)
        return out

    def in_box(self, state: Any, points: Floats) -> Floats:
        """The points' places in the box of a tube's patch, which is cut open where the tube is not seen."""
        places, half = self.evaluate("places", points), np.pi * self.shape[self.family.layout(3).radii[0]]
        places[0] = (places[0] - state["shift"] + half) % (2 * half) - half
        return places

    def with_slopes(self, formula: str, points: Floats) -> tuple[Floats, Floats]:
        """A formula's two values at each point, and their gradients."""
        values = self.evaluate(formula, (points + NUDGE * np.eye(4, 3)[:, None]).reshape(-1, 3)).reshape(2, 4, -1)
        return values[:, 3], (values[:, :3] - values[:, 3:]).swapaxes(1, 2) / NUDGE

    def apart_from(self, others: list["Surface"], sigma: float) -> "Surface":
        """Refitted without the points that may as well be the others', since those draw it toward them."""
        own = self.evaluate("offsets", self.points)[0]
        sure = 1.0 * (abs(own) < FAR * sigma)
        for other in others:
            theirs = other.evaluate("offsets", self.points)[0]
            sure *= np.minimum(abs(theirs - own), abs(theirs + own)) > CLEAR * sigma
        layout = self.family.layout(3)
        if sure.sum() < MINIMAL_SAMPLES / 2 * layout.sample:
            return self
        shapes = self.shape[None, : layout.width].copy()
        return self._replace(shape=self.family.refit(self.points, shapes, Pairs.every(len(sure), 1), sure)[0])


class Gap(NamedTuple):
    """Between two surfaces, at the points where they nearly touch."""

    points: Floats
    widths: Floats
    slopes: Floats


def gap_between(one: Surface, other: Surface) -> Gap:
    points = np.concatenate([one.points, other.points])
    (offsets, normals), (others, theirs) = (
        (values[0] for values in surface.with_slopes("offsets", points)) for surface in (one, other)
    )
    signs = np.sign(np.einsum("ij,ij->i", normals, theirs))  # one's outside may be the other's inside
    slopes = normals - signs[:, None] * theirs
    near = np.einsum("ij,ij->i", slopes, slopes) < TILTS[1] ** 2
    near &= near.mean() < SIMILAR  # or they are pieces of one shape, which touch everywhere
    return Gap(points[near], (offsets - signs * others)[near], slopes[near])


def end_at_join(state: Any, surface: Surface, gap: Gap) -> None:
    """Ends a patch's box at a join that runs along one of its sides: each point gives the vertex of its parabola."""
    ways = surface.with_slopes("places", gap.points)[1]
    ways /= np.linalg.norm(ways, axis=2, keepdims=True) + TINY
    tilts = np.einsum("ij,kij->ki", gap.slopes, ways)
    axis = int(np.einsum("ki,ki->k", tilts, tilts).argmax())
    across = abs(tilts[axis]) > np.maximum(TILTS[0], abs(tilts[1 - axis]))
    if np.count_nonzero(across) < FEWEST:
        return
    feet = gap.points[across] - (2 * gap.widths[across] / tilts[axis, across])[:, None] * ways[axis, across]
    places, vertices, own = (surface.in_box(state, points)[axis] for points in (gap.points, feet, surface.points))
    join = np.median(vertices)
    smooth, own = np.median(abs(vertices - join)) < SHARP * np.median(abs(places[across] - join)), own - join
    side, sign = ("low", -1) if np.median(own) > 0 else ("high", 1)
    # It gives up only a fringe, of points that lie on the other too.
    fringe = min(int(np.count_nonzero(sign * (places - join) > 0)), len(own) // 4)
    if smooth and np.count_nonzero(sign * own > 0) <= fringe:
        state[side][axis], state[f"{side}_toll"][axis] = join, JOIN_NATS


def interleaved(scene: Scene, kinds: Records, patches: Patches) -> Indices:
    """The pairs of patches of which one holds several points that lie on the other."""
    found, count = candidates(scene, new_work(scene), kinds, patches), len(patches.states)
    ones, others = found.pairs.shapes, scene.owners[found.pairs.points]
    shared = (2 * found.misfits < MEMBERS**2) & (others != FREE) & (others != ones)
    ones, others = ones[shared].astype(np.int64), others[shared]
    keys, sizes = np.unique(np.minimum(ones, others) * count + np.maximum(ones, others), return_counts=True)
    return np.column_stack(np.divmod(keys[sizes >= FEWEST], count))


def end_at_joins(scene: Scene, kinds: Records, families: tuple[str, ...], patches: Patches) -> None:
    """Ends each shape with an axis where it runs smoothly into another surface."""
    states, turned = patches.states, kinds["bends"][patches.states["kind"]] == 1
    if len(states) < 2 or not turned.any():
        return
    pairs, held = interleaved(scene, kinds, patches), Pairs.from_labels(scene.owners, len(states))
    pairs, surfaces = pairs[turned[pairs].any(1)], list[Surface]()
    for kind, shape, span in zip(states["kind"], patches.shapes, held.spans(), strict=True):
        rows = held.points[span][:: (span.stop - span.start) // (4 * FITTED) + 1]
        surfaces.append(Surface(family_named(families[kind]), shape, scene.points[rows]))
    sure = {}
    for index in np.unique(pairs):
        others = [surfaces[other] for other in pairs[(pairs == index)[:, ::-1]]]
        sure[index] = surfaces[index].apart_from(others, states["sigma"][index])
    for pair in pairs:
        gap = gap_between(sure[pair[0]], sure[pair[1]])
        for index in pair[turned[pair]]:
            end_at_join(states[index], surfaces[index], gap)
