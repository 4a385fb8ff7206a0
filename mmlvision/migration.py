"""Opens what version 0.1.0 stored: pickled results and estimators, and the command's journal.

Those pickles name the modules of that time, so `OldNames` answers to them. Their contents are read by position and
by the old attribute names, and need nothing of today's layout. `import mmlvision` loads this file, so it loads NumPy
only when it has to.
"""

import functools
import math
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, NamedTuple

from mmlvision.storing import State, class_named, stored


class OldTuple(tuple[Any, ...]):
    """Stands in for a named tuple that no longer exists."""

    def __new__(cls, *fields: Any) -> "OldTuple":
        return super().__new__(cls, fields)


class OldObject:
    """Stands in for a class, or a function, that no longer exists."""


# The names that 0.1.0 wrote into pickles, each with today's stored name or with a stand-in.
OLD_NAMES: dict[str, dict[str, Any]] = {
    "batch": {"Found": "Found"},
    "edges.points": {"EdgePoints": "EdgePoints"},
    "estimators.clustering": {"Clustering": "Clustering"},
    "estimators.evidence": {"FlattenedPoint": "flattened point"},
    "estimators.feedforward_net": {"FeedforwardNet": "FeedforwardNet"},
    "estimators.lmser": {"Axes": "axes", "Subspace": "subspace"},
    "estimators.local_pca": {"LocalPCA": "LocalPCA"},
    "estimators.mixture_of_experts": {"MixtureOfExperts": "MixtureOfExperts"},
    "estimators.multiset_model": {"MultisetModel": "MultisetModel", "charged": OldObject},
    "estimators.subspace_classifier": {"SubspaceClassifier": "SubspaceClassifier"},
    "estimators.topological_map": {"TopologicalMap": "TopologicalMap"},
    "fitting.cloud": {"Units": OldTuple},
    "fitting.labelling": {"Labeller": OldObject},
    "fitting.workspace": {"Scene": OldTuple},
    "learning.model": {"Model": "model", "Rule": "rule"},
    "results.circles": {"Circles": "Circles"},
    "results.crossings": {"Intersections": "Intersections"},
    "results.detection": {"Detection": "Detection"},
    "results.ellipses": {"Ellipses": "Ellipses"},
    "results.hyperplanes": {"Hyperplanes": "Hyperplanes"},
    "results.lines": {"Lines": "Lines"},
    "results.shapes": {"Shape": "Shape"},
    "results.spheres": {"Spheres": "Spheres"},
    "results.support": {"Support": OldTuple},
    "sets.combined": {name: f"sets.{name}" for name in ("Complement", "Intersection", "Union")}
    | {"Outline": "outline"},
    "sets.gated": {"Gated": "gated"},
    "sets.graph": {"Polynomial": "sets.Polynomial"},
    "sets.lattice": {"Lattice": "lattice"},
    "sets.learnable": {"Scale": "scale"},
    "sets.manifold": {name: f"sets.{name}" for name in ("Hyperplane", "Line", "Manifold")},
    "sets.modified": {"Powered": "powered", "Regularised": "regularised", "ridge": OldObject},
    "sets.network": {"Network": "sets.Network"},
    "sets.outlines": {"Ellipse": "sets.Ellipse", "Sphere": "sets.Sphere"},
    "sets.pairs": {"Pairs": "Pairs"},
    "sets.point": {"Point": "sets.Point"},
    "sets.solids": {"Ball": "sets.Ball", "Box": "sets.Box"},
}


class OldNames:
    """Loads a module that 0.1.0's pickles name, or an empty one if it is gone, and adds the names that it has lost."""

    def __init__(self, loader: Any = None) -> None:
        self.loader = loader

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith("mmlvision.") or name.removeprefix("mmlvision.") not in OLD_NAMES:
            return None
        spec = PathFinder.find_spec(name, path) or ModuleSpec(name, None)
        spec.loader = cls(spec.loader)  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        if self.loader:
            module.__loader__ = module.__spec__.loader = self.loader
            self.loader.exec_module(module)
        module.__getattr__ = functools.partial(old_name, module.__name__)


def old_name(module: str, name: str) -> Any:
    if (answer := OLD_NAMES[module.removeprefix("mmlvision.")].get(name)) is None:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return class_named(answer) if isinstance(answer, str) else answer


def answer_to_old_names() -> None:
    sys.meta_path.insert(0, OldNames)


def migrated_result(old: State) -> State:
    """A result's attributes as the dictionary of format 1."""
    points, (starts, members), weights, labelled = old["_given"][:4]
    state = {name: old[name] for name in ("parameters", "bits", "contrasts", "widths", "blurs", "image_shape", "scale")}
    state |= {name: old.get(f"_{name}") for name in ("labels", "error_floors", "labeller_rows", "held")}
    state |= {"points": points, "starts": starts, "members": members, "weights": weights, "labelled": labelled}
    shares, labeller = old["memberships"], old["_labeller"]
    if shares is not None:
        shares = {"values": shares.data, "rows": shares.indices, "starts": shares.indptr, "shape": shares.shape}
    if labeller is not None:
        origin, size = vars(labeller)["units"][:2]
        labeller = PatchLabeller(origin, size, vars(labeller)["rows"], vars(labeller)["names"])
    return state | {"memberships": shares, "labeller": labeller}


def migrated_estimator(old: State) -> State:
    """An estimator's attributes. 0.1.0 held its regulariser as functions of ours, and its classifier never whitened."""
    if "dual" in old:
        return old | {"whiten": False} | ({"metric_": None} if "classes_" in old else {})
    for family in old["model_"].families if "model_" in old else ():
        if getattr(family, "regulariser", None) is OldObject:
            family.regulariser = "ridge"
        if isinstance(charge := getattr(family, "charge", None), functools.partial) and charge.func is OldObject:
            regulariser, strength = charge.args
            family.charge = class_named("charge")("ridge" if regulariser is OldObject else regulariser, strength)
    return old


def migrated_journal(header: State) -> State:
    """A journal's first line, in format 1. The package's version was one of the settings."""
    return header | {"settings": {name: value for name, value in header["settings"].items() if name != "version"}}


# A patch of 0.1.0 is a row: its shape in 2d + 1 numbers, two axes of d numbers, and these fields, from the end.
KIND, SIGMA, MASS, LOG_AREA, CLUTTER_COST, SOFTNESS = -1, -2, -3, -5, -6, -7
HIGHS, LOWS = slice(-14, -12), slice(-12, -10)  # of the extent, along each axis
LINE, HYPERPLANE, SPHERE, ELLIPSE = range(4)
FARTHEST = 5.0  # sigmas beyond a typical point's distance: a point further off was no candidate,
EDGE_NATS = 10.0  # nor one that would pay more than this for lying past the extent
TINY = 1e-300


@stored
class PatchLabeller(NamedTuple):
    """Labels new points as a fit of 0.1.0 did, so that a stored result predicts what it predicted then."""

    origin: Any
    size: float
    rows: Any
    names: Any  # per row, and one more for the clutter: its row in the result, or -1

    def __call__(self, points: Any) -> Any:
        import numpy as np

        points, count = (points - self.origin) / self.size, len(points)
        labels, clutter, (least, nearest) = np.full(count, -1), np.zeros(count), np.full((2, count), np.inf)
        for label, row in enumerate(self.rows):
            directions = points.shape[1] - 1 if row[KIND] == LINE else 1
            scores = patch_distances(points, row) / row[SIGMA]
            edge_costs = overshoots(points, row) / row[SOFTNESS]
            costs = (scores**2 + directions * math.log(math.tau * row[SIGMA] ** 2)) / 2 + edge_costs
            costs += row[LOG_AREA] - math.log(row[MASS] + TINY)
            closeness = scores / (math.sqrt(directions) + FARTHEST)
            near = (closeness < 1) & (edge_costs <= EDGE_NATS)
            cheaper, nearer = near & (costs < least), near & (closeness < nearest)
            labels[cheaper], least[cheaper] = label, costs[cheaper]
            nearest[nearer], clutter[nearer] = closeness[nearer], row[CLUTTER_COST]
        return self.names[np.where(least < clutter, labels, -1)]


def patch_distances(points: Any, row: Any) -> Any:
    import numpy as np

    d = points.shape[1]
    offsets, vector = points - row[:d], row[d : 2 * d]
    if row[KIND] == LINE:
        return np.linalg.norm(offsets - np.outer(offsets @ vector, vector), axis=1)
    if row[KIND] == HYPERPLANE:
        return abs(offsets @ vector)
    if row[KIND] == SPHERE:
        return abs(np.linalg.norm(offsets, axis=1) - row[d])
    ellipses, pairs = class_named("sets.Ellipse")(), class_named("Pairs").every(len(points), 1)
    return np.sqrt(ellipses.distances(np.ascontiguousarray(points), row[None, :5].copy(), pairs))


def overshoots(points: Any, row: Any) -> Any:
    """How far each point lies outside a patch's extent, in lengths of that extent."""
    import numpy as np

    d = points.shape[1]
    axes = row[2 * d + 1 : 4 * d + 1].reshape(2, d)
    places = points @ axes.T
    if row[KIND] > HYPERPLANE:  # one place: nearly the angle from the first axis
        offsets = points - row[:d]
        ahead, aside = axes @ offsets.T
        aside = aside if d == 2 else np.sqrt(abs((offsets**2).sum(1) - ahead**2))
        places[:, 0] = np.copysign(1 - ahead / (abs(ahead) + abs(aside) + TINY), aside) * math.pi / 2
        places[:, 1] = 0
    with np.errstate(over="ignore"):
        beyond = np.maximum(row[LOWS] - places, places - row[HIGHS]) / (row[HIGHS] - row[LOWS] + TINY)
    return beyond.max(1, initial=0.0)
