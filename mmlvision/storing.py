"""Pickles that outlive the package's layout: all that they name of it is `mmlvision.restore`.

A public class is stored under its public name. An internal one that a result or an estimator holds is stored under
its name in `PARTS`, with its fields by name, so a class may move, and may gain a field that has a default.
"""

import dataclasses
import functools
import pickle
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)
State = dict[str, Any]

FORMAT = 1  # of results and estimators. Raise it, and extend migration.py, when what they store changes its meaning
PARTS = {  # the stored name, which never changes, and the module and class that answer to it
    "atlas": "fitting.label:PatchIndex",
    "axes": "estimators.lmser:Axes",
    "charge": "sets.models.modified:Charge",
    "chart": "fitting.label:PatchTree",
    "constants": "estimators.columns:Constants",
    "cut": "estimators.cuts:Cut",
    "flattened point": "estimators.evidence:FlattenedPoint",
    "frame": "fitting.cloud:Frame",
    "gated": "sets.models.gated:Gated",
    "labeller of 0.1.0": "migration:PatchLabeller",
    "lattice": "sets.models.lattice:Lattice",
    "model": "learning.model:Model",
    "nearest shape": "fitting.measure:NearestShape",
    "outline": "sets.models.combined:Outline",
    "patch labeller": "fitting.label:PatchLabeller",
    "patches": "fitting.patches:Patches",
    "powered": "sets.models.modified:Powered",
    "regularised": "sets.models.modified:Regularised",
    "rule": "learning.model:Rule",
    "scale": "sets.models.learnable:Scale",
    "seams": "fitting.cuts:Cuts",
    "subspace": "estimators.lmser:Subspace",
}
TOO_NEW = "this was pickled by a later version of mmlvision; upgrade to open it"


def restore(name: str, fields: State | None = None) -> Any:
    """What `pickle` calls to rebuild a result, an estimator or a part of one. Programs need not call it."""
    kind = class_named(name)
    return object.__new__(kind) if fields is None else kind(**fields)


restore.__module__ = "mmlvision"


@functools.cache
def class_named(name: str) -> Any:
    """The class of a stored name, such as "Circles", "sets.Point" or "model"."""
    module, _, attribute = PARTS[name].partition(":") if name in PARTS else name.rpartition(".")
    home = import_module(f"mmlvision.{module}".rstrip("."))
    if name not in PARTS and attribute not in home.__all__:
        raise pickle.UnpicklingError(f"{name}: {TOO_NEW}")
    return getattr(home, attribute)


@functools.cache
def name_of(kind: type) -> str | None:
    """The inverse of `class_named`. A user's own subclass has no stored name."""
    names = {f"mmlvision.{place}": name for name, place in PARTS.items()}
    if name := names.get(f"{kind.__module__}:{kind.__qualname__}"):
        return name
    for prefix in "", "sets.":
        if getattr(import_module(f"mmlvision.{prefix}".rstrip(".")), kind.__name__, None) is kind:
            return prefix + kind.__name__
    return None


def reduced(value: Any, protocol: Any) -> Any:
    if (name := name_of(value.__class__)) is None:
        return object.__reduce_ex__(value, protocol)
    if isinstance(value, tuple):
        return restore, (name, value._asdict())  # type: ignore[attr-defined]
    if dataclasses.is_dataclass(value):
        return restore, (name, {field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
    return restore, (name,), value.__getstate__()


def stored(kind: Class) -> Class:
    """Makes a class and its subclasses pickle under their stored names."""
    kind.__reduce_ex__ = reduced  # type: ignore[method-assign, assignment]
    return kind


def versioned(state: State) -> State:
    return {"format": FORMAT} | state


def current(state: State, migrated: Callable[[State], State]) -> State:
    """The inverse of `versioned`. A state without a format is of 0.1.0."""
    if "format" not in state:
        return migrated(state)
    if state["format"] > FORMAT:
        raise pickle.UnpicklingError(TOO_NEW)
    return {name: value for name, value in state.items() if name != "format"}
