"""A user's count may force a shape on points that fix none of its kind. It would be wild, as a cone on a pipe is."""

import math

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats
from mmlvision.fitting.cloud import SKIMMED
from mmlvision.fitting.instruments.rounding import FINEST
from mmlvision.fitting.patches import FLAT, Patches
from mmlvision.fitting.plan import Spec
from mmlvision.fitting.prices import FREEDOM_NATS, THINNESS
from mmlvision.fitting.propose import BELT_FREEDOMS
from mmlvision.fitting.scene import Scene
from mmlvision.sets.geometry import SCRATCH, Geometry, family_named
from mmlvision.sets.pairs import Pairs

HOLLOW = 3.0  # times its points' rms: the least radius. A blurred line or point gives under 2.4
NAMES = {"SpatialLine": "line", "Hyperplane": "plane"}


def best_fit(family: Geometry, points: Floats, start: Floats | None = None) -> tuple[Floats, float]:
    """The points' best shape of a kind, and their mean squared distance from it."""
    every, shapes = Pairs.every(len(points), 1), np.zeros((1, family.layout(3).width))
    if start is None:
        family.kernels.start(points, points[:0], every.points.copy(), shapes[0], np.empty((SCRATCH, SCRATCH)))
    else:
        shapes[0] = start[: shapes.shape[1]]
    shapes = family.refit(points, shapes, every, np.ones(len(points)))
    return shapes[0], float(family.distances(points, shapes, every).mean())


def why_unfixed(family: Geometry, shape: Floats, points: Floats, rivals: list[str], least_noise: float) -> str:
    """Why a curved shape's points in space do not fix it, or nothing if they do."""
    layout, points = family.layout(3), np.ascontiguousarray(points[:: len(points) // SKIMMED + 1])
    if len(points) < layout.sample + bool(layout.oriented):  # several pipes pass through any five points
        return "are too few"
    shape, own = best_fit(family, points, shape)
    own += least_noise**2
    for rival in map(family_named, rivals):
        lead = len(points) * layout.codimension / 2 * math.log((best_fit(rival, points)[1] + TINY) / own)
        # Any two rings of a bore lie on a sphere, which must then state where they lie.
        richer = layout.freedoms - rival.layout(3).freedoms - BELT_FREEDOMS * (rival.layout(3).bends == 2)
        if lead < FREEDOM_NATS * (richer + math.copysign(1, richer)):
            name = type(rival).__name__
            return f"lie as close to a {NAMES.get(name, name.lower())}"
    radius, variances = shape[list(layout.radii)].min(), np.linalg.eigvalsh(np.cov(points.T))
    if (
        layout.codimension == 1
        and variances[0] < HOLLOW * own < variances[1] / HOLLOW**2
        and HOLLOW * variances.sum() > radius**2
    ):
        return "lie on one curve, which any number of surfaces pass through"  # they bend far, but in a plane
    if layout.freedoms > 4 and radius < HOLLOW * math.sqrt(own):  # a sphere is fitted however scattered they are
        return "scatter about it almost as widely as its radius"
    return ""


def are_unfixed(scene: Scene, spec: Spec, unions: Patches, held: Pairs, shown: Flags) -> dict[int, str]:
    """Those of the curved shapes in space whose points do not fix them, each with the cause."""
    causes, unsought = {}, [name for name, sought in zip(spec.families, spec.sought, strict=True) if not sought]
    for row in np.flatnonzero(shown & (unions.states["kind"] != FLAT)).tolist():
        family, rows = family_named(spec.families[unions.states["kind"][row]]), held.between(row, row + 1)[0].points
        rivals = [name for name in unsought if name in family.simpler]
        causes[row] = why_unfixed(family, unions.shapes[row], scene.points[rows], rivals, scene.least_noise)
    return {row: cause for row, cause in causes.items() if cause}


def why_none(points: Floats, spec: Spec) -> str:
    """Why some points gave no shape that is sought, not even one that was forced on them."""
    if spec.sought[FLAT]:
        return "span too few directions"
    d, off = points.shape[1], int(spec.kinds["codimension"][0])
    flat = "line" if d - off == 1 else "plane" if d == 3 else "hyperplane"
    variances = abs(np.linalg.eigvalsh(np.cov(points.T, ddof=0)))
    if off < d - 1 and variances[:-1].sum() < FINEST**2 * variances[-1]:
        return "lie on a line"
    if (rms := math.sqrt(variances[:off].sum())) * THINNESS**2 <= math.sqrt(variances[off]):
        return f"lie on a {flat}, within {rms:.2g} as an rms"
    return f"lie no closer to one than to a {flat}" + " or a shape of another kind" * (len(spec.kinds) > 2)
