"""From a cloud to a result. Start reading here."""

from typing import Any

from mmlvision.fitting.cloud import Cloud
from mmlvision.fitting.count import count_shapes
from mmlvision.fitting.decide import decide, fit_whole
from mmlvision.fitting.label import label
from mmlvision.fitting.measure import measure, measure_plainly
from mmlvision.fitting.search import combined, pool_rows, prepare, scene_of, search_rest
from mmlvision.options import Options
from mmlvision.results.kinds import Kind


def fit(cloud: Cloud, kind: Kind, options: Options) -> Any:
    """Searches a pool of the points and then what that leaves, labels them all, counts the shapes and measures them."""
    rows, share_drawn = pool_rows(cloud, kind, options.seed)
    setting = prepare(cloud, rows, kind, options)
    scene, frame, job = scene_of(setting, rows), setting.gauge.frame, setting.job
    plain = options.n == 1 and not options.clutter
    choice = fit_whole(scene, job) if plain else decide(scene, job)
    if not (plain or options.clutter or job.is_sought(choice.patches).any()):
        choice = fit_whole(scene, job)
    choice = choice._replace(savings=choice.savings / share_drawn)
    labels = label(cloud, frame, job.kinds, choice.patches, options)
    if share_drawn < 1 and not plain and (more := search_rest(setting, choice, labels)):
        choice = combined([choice, *more])
        labels = label(cloud, frame, job.kinds, choice.patches, options)
    chosen = count_shapes(setting, choice, labels)
    if options.n and not len(chosen.bits) and not options.radius:
        flat = "line" if cloud.points.shape[1] == 2 else "hyperplane"
        cause = f"lie on a {flat}, within their noise" if job.sought else "span too few directions"
        cause = "coincide" if len(rows) == 1 else cause
        raise ValueError(f"n={options.n} was asked for, but the points fix no {kind.result.kind}: they {cause}")
    if options.clutter:
        return measure(cloud, kind, chosen, labels, options)
    return measure_plainly(cloud, kind, chosen, options)
