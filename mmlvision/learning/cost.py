"""The one cost: a code length for a point under a shape, and for a shape's parameters."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.learning.model import Model, Rule, Sample
from mmlvision.sets.family import Family
from mmlvision.sets.pairs import Pairs

GAUSSIAN = math.log(math.pi) / 2  # the normaliser's constant part for squared errors


class Tariff(NamedTuple):
    """A point costs `offset + slope * error` under each shape, and `clutter` more than the sample says as clutter."""

    offsets: Floats
    slopes: Floats
    clutter: float


def tariff(sample: Sample, model: Model, rule: Rule) -> Tariff:
    """-ln share + ln extent + the noise's normaliser, and the weight of the error."""
    terms, whole, clutter = np.empty((3, len(model))), 0.0, 0.0
    for family, shapes, rows in model.groups():
        if len(shapes):
            terms[0, rows], terms[1, rows] = family.exponent, family.codimensions(sample.points, shapes)
            terms[2, rows] = family.log_extents(shapes)
    if rule.shares == "learned":
        whole = math.log(model.masses.sum() + model.clutter_mass + TINY)
        clutter = whole - math.log(model.clutter_mass + TINY)
    masses = np.ones(len(model)) if rule.shares == "equal" else model.masses
    variances, masses = (
        np.array(model.variances, np.float64),
        np.array(masses, np.float64),
    )  # stored ones may be read-only
    return Tariff(*offsets_and_slopes(terms, variances, masses, whole), clutter)


@kernel
def offsets_and_slopes(terms: Floats, variances: Floats, masses: Floats, whole: float) -> tuple[Floats, Floats]:
    """`terms` are the shapes' exponents, codimensions and log extents."""
    offsets, slopes = np.empty(len(masses), np.float64), np.empty(len(masses), np.float64)
    for shape in range(len(masses)):
        q = terms[0, shape]
        slopes[shape] = 1 / q / variances[shape]
        normaliser = (GAUSSIAN if q == 2 else math.log(2 * math.gamma(1 + 1 / q))) - math.log(slopes[shape]) / q
        offsets[shape] = terms[1, shape] * normaliser + terms[2, shape] + whole - math.log(masses[shape] + TINY)
    return offsets, slopes


def per_pair(model: Model, pairs: Pairs, measure: Callable[[Family, Floats, Pairs], Floats]) -> Floats:
    """Asks each family about its own pairs, and joins the answers."""
    parts = [
        measure(family, shapes, pairs.between(rows.start, rows.stop)[0])
        for family, shapes, rows in model.groups()
        if len(shapes)
    ]
    return np.ascontiguousarray(parts[0] if len(parts) == 1 else np.concatenate([np.empty(0), *parts]), np.float64)


def pair_errors(points: Floats, model: Model, pairs: Pairs) -> Floats:
    """Each pair's error (eq. 2)."""
    if pairs is model.pairs and model.errors is not None:
        return model.errors
    return per_pair(model, pairs, lambda family, shapes, own: family.distances(points, shapes, own))


def pair_costs(points: Floats, model: Model, pairs: Pairs, rates: Tariff) -> Floats:
    """Each pair's cost (eq. 6)."""
    costs = apply_tariff(pairs.starts, pair_errors(points, model, pairs), rates.offsets, rates.slopes)
    for family, shapes, rows in model.groups():
        if len(shapes) and type(family).surcharges is not Family.surcharges:
            own, span = pairs.between(rows.start, rows.stop)
            if (surcharges := family.surcharges(points, shapes, own)) is not None:
                costs[span] += surcharges
    return costs


def parameter_costs(sample: Sample, model: Model) -> Floats:
    """The cost of stating each shape."""
    costs = np.empty(len(model))
    for family, shapes, rows in model.groups():
        if len(shapes):
            costs[rows] = family.parameter_costs(shapes, model.masses[rows], model.variances[rows], sample.span)
    return costs


@kernel
def apply_tariff(starts: Indices, errors: Floats, offsets: Floats, slopes: Floats) -> Floats:
    costs = np.empty(len(errors), np.float64)
    for shape in range(len(offsets)):
        offset, slope = offsets[shape], slopes[shape]
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            costs[pair] = offset + slope * errors[pair]
    return costs
