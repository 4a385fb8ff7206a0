"""Checks of the estimators' options and data. Each error names the argument and what was expected."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from mmlvision.arrays import Floats

LARGEST = 1e100  # of a coordinate, and the inverse for the data's size: squares and their sums must stay in range
LARGEST_EXPONENT = 16  # by then the largest error decides the fit alone


def whole(name: str, value: Any, least: int = 1, optional: bool = False) -> None:
    if not (
        (optional and value is None) or (isinstance(value, Integral) and value is not True and int(value) >= least)
    ):
        raise ValueError(f"{name} must be a whole number from {least} up{', or None' * optional}; got {value!r}")


def number(name: str, value: Any, least: float | None = None, optional: bool = False) -> None:
    """A finite number from `least` up or, without one, above zero."""
    if optional and value is None:
        return
    if not (isinstance(value, Real) and math.isfinite(value) and (value > 0 if least is None else value >= least)):  # type: ignore[operator]
        bound = "above 0" if least is None else f"from {least:g} up"
        raise ValueError(f"{name} must be a number {bound}{', or None' * optional}; got {value!r}")


def one_of(name: str, value: Any, *choices: Any) -> None:
    if not (np.ndim(value) == 0 and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")


def enough(name: str, count: int | None, points: Floats) -> None:
    if count is not None and count > len(points):
        raise ValueError(f"{name}={count} needs as many points; got n_samples={len(points)}")


def at_most_features(name: str, value: int, features: int) -> None:
    if value > features:
        raise ValueError(f"{name}={value} needs as many columns; got n_features={features}")


def exponent(q: Any) -> None:
    if not (isinstance(q, Real) and 1 <= float(q) <= LARGEST_EXPONENT):
        raise ValueError(f"q must be a number from 1 to {LARGEST_EXPONENT}; got {q!r}")


def generator(random_state: Any) -> np.random.Generator:
    """None is a fixed seed: the same input gives the same output."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    whole("random_state", random_state, 0, optional=True)
    return np.random.default_rng(random_state or 0)


def for_kernels(values: Any) -> Floats:
    """The one layout that kernels are compiled for."""
    return np.require(values, np.float64, ["C", "W", "E"])


def in_range(points: Any) -> Floats:
    with np.errstate(over="ignore"):
        if np.einsum("ij,ij", points, points) > LARGEST**2:
            raise ValueError(f"the data must have values within ±{LARGEST:g}; rescale it")
    return for_kernels(points)


def training_points(estimator: Any, X: Any, reset: bool = True) -> Floats:
    return in_range(validate_data(estimator, X, dtype=np.float64, order="C", reset=reset))


def new_points(estimator: Any, X: Any) -> Floats:
    check_is_fitted(estimator)
    return training_points(estimator, X, reset=False)


def inputs_and_outputs(estimator: Any, X: Any, y: Any) -> tuple[Floats, bool]:
    """Inputs and outputs side by side, and whether `y` was one-dimensional."""
    X, y = validate_data(estimator, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
    return in_range(np.column_stack([X, y])), y.ndim == 1


def weighted(points: Floats, sample_weight: Any) -> tuple[Floats, Floats]:
    """The points that have weight, and their weights."""
    if sample_weight is None:
        return points, np.ones(len(points))
    if np.ndim(sample_weight := np.asarray(sample_weight)) == 0:
        sample_weight = np.full(len(points), sample_weight)
    weights = for_kernels(check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"))
    if weights.shape != (len(points),):
        raise ValueError(f"sample_weight must have one entry for each of the {len(points)} points; got {weights.shape}")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must have no negative weight, and not every weight may be zero")
    return (points, weights) if weights.all() else (points[weights > 0], weights[weights > 0])
