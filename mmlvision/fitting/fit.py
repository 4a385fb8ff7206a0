"""From a cloud to a result. Start reading here."""

from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Indices
from mmlvision.fitting.cloud import Cloud, float_copy, rows_of
from mmlvision.fitting.count import count_shapes
from mmlvision.fitting.degenerate import why_none
from mmlvision.fitting.label import Shares
from mmlvision.fitting.measure import Chosen, measure, measure_plainly, membership_matrix, no_shapes
from mmlvision.fitting.search import Found, Setting, pool_rows, prepare, search
from mmlvision.options import Options
from mmlvision.results.kinds import Kind


class Labelled(NamedTuple):
    """Each is a list with an entry for each kind."""

    chosen: list[Chosen]
    labels: list[Indices]  # none without clutter
    shares: list[Any]  # under AO, the matrix of memberships


def fit_kinds(cloud: Cloud, kinds: list[Kind], options: Options) -> list[Any]:
    """Searches the points for patches, joins the pieces of each shape, and measures the shapes: one result per kind."""
    rows, share_drawn = pool_rows(cloud, kinds, options)
    if not len(rows):
        return [no_shapes(cloud, kind, options) for kind in kinds]
    setting = prepare(cloud, rows, kinds, options)
    found = search(setting, rows, share_drawn)
    chosen = counted(setting, found, kinds, rows)
    labels, blocks = (
        [own.labeller.named(cloud.points, found.labels.patches) for own in chosen if options.clutter],
        found.labels.shares,
    )
    del found  # each step's memory serves the next
    shares = memberships(cloud, chosen, blocks, options)
    del blocks
    return measure_all(cloud, kinds, Labelled(chosen, labels, shares), options)


def counted(setting: Setting, found: Found, kinds: list[Kind], rows: Indices) -> list[Chosen]:
    """The shapes of each kind. If the user has asked for some and the searched `rows` fix none, an error says why."""
    (chosen, cause), options, columns = count_shapes(setting, found), setting.options, setting.units.frame.columns
    if options.n and not any(len(own.bits) for own in chosen.values()) and not options.radius:
        cause = cause or why_none(rows_of(setting.cloud.points, rows)[:, columns], setting.spec)
        cause = "coincide" if len(rows) == 1 else cause
        raise ValueError(f"n={options.n} was asked for, but the points fix no {kinds[0].result.kind}: they {cause}")
    return [chosen[kind.family_in(len(columns))] for kind in kinds]


def memberships(cloud: Cloud, chosen: list[Chosen], blocks: Shares, options: Options) -> list[Any]:
    if not (options.clutter and options.method == "ao"):
        return [None] * len(chosen)
    return [membership_matrix(cloud.points, own.labeller, blocks, len(own.bits), options.threads) for own in chosen]


def measure_all(cloud: Cloud, kinds: list[Kind], labelled: Labelled, options: Options) -> list[Any]:
    """The user's points may change under the result, so it has a copy. That is made last if kernels can do without."""
    borrowed, threads = cloud.points.dtype == np.float64 and cloud.points.flags.carray, options.threads
    cloud = cloud if borrowed else cloud._replace(points=float_copy(cloud.points, threads))
    if options.clutter:
        measures = [measure(cloud, *each, threads) for each in zip(kinds, *labelled, strict=True)]
    else:
        measures = measure_plainly(cloud, kinds, labelled.chosen, options)
    points = float_copy(cloud.points, threads) if borrowed else cloud.points
    return [each.result(points, options) for each in measures]
