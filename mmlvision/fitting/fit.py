"""From a cloud to a result. Start reading here."""

from typing import Any

import numpy as np

from mmlvision.fitting.cloud import Cloud, float_copy, rows_of
from mmlvision.fitting.count import count_shapes
from mmlvision.fitting.degenerate import why_none
from mmlvision.fitting.measure import measure, measure_plainly, membership_matrix, no_shapes
from mmlvision.fitting.search import pool_rows, prepare, search
from mmlvision.options import Options
from mmlvision.results.kinds import Kind


def fit_kinds(cloud: Cloud, kinds: list[Kind], options: Options) -> list[Any]:
    """Searches the points for patches, joins the pieces of each shape, and measures the shapes: one result per kind."""
    rows, share_drawn = pool_rows(cloud, kinds, options)
    if not len(rows):
        return [no_shapes(cloud, kind, options) for kind in kinds]
    setting = prepare(cloud, rows, kinds, options)
    found, job, d = search(setting, rows, share_drawn), setting.job, len(setting.gauge.frame.columns)
    chosen, cause = count_shapes(setting, found)
    if options.n and not any(len(own.bits) for own in chosen.values()) and not options.radius:
        cause = cause or why_none(rows_of(cloud.points, rows)[:, setting.gauge.frame.columns], job)
        cause = "coincide" if len(rows) == 1 else cause
        raise ValueError(f"n={options.n} was asked for, but the points fix no {kinds[0].result.kind}: they {cause}")
    own, threads = [chosen[kind.family_in(d)] for kind in kinds], options.threads
    labels = [each.labeller.named(cloud.points, found.labels.patches) for each in own if options.clutter]
    blocks, soft = found.labels.shares, options.clutter and options.method == "ao"
    del found  # each step's memory serves the next
    shares = [
        membership_matrix(cloud.points, each.labeller, blocks, len(each.bits), threads) if soft else None
        for each in own
    ]
    del blocks
    # The user's points may change under the result, so it has a copy. That is made last if kernels can do without.
    borrowed = cloud.points.dtype == np.float64 and cloud.points.flags.carray
    cloud = cloud if borrowed else cloud._replace(points=float_copy(cloud.points, threads))
    if options.clutter:
        measures = [measure(cloud, *each, threads) for each in zip(kinds, own, labels, shares, strict=True)]
    else:
        measures = measure_plainly(cloud, kinds, own, threads)
    points = float_copy(cloud.points, threads) if borrowed else cloud.points
    return [each.result(points, options) for each in measures]
