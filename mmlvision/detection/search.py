"""From a picture to its shapes. Start reading here."""

from contextlib import nullcontext
from typing import Any

from mmlvision.caching import Cache
from mmlvision.crew import crew
from mmlvision.detection.constraints import constraints_of
from mmlvision.detection.measure import measure
from mmlvision.detection.proposals import Proposals
from mmlvision.detection.proposers.propose import propose_shapes
from mmlvision.detection.report import best_of, nothing, report
from mmlvision.detection.select import select_shapes
from mmlvision.detection.understudy import understudy
from mmlvision.edges.dashes import with_dashes
from mmlvision.edges.find import Edges, find_edges
from mmlvision.edges.picture import Picture
from mmlvision.edges.pyramid import SMOOTHING, Focus, build_pyramid
from mmlvision.options import Kind, Options

# Pixels, by the roundest kind wanted. The least keeps close parallel edges apart; the most sheds more texture.
SMOOTHINGS = {"lines": 0.7, "ellipses": 0.8, "circles": SMOOTHING}
AMPLE_RADIUS = 12  # pixels of a layer that shows an outline well
ROUND_STRICTNESS = 1.7  # a faint outline in a large plane is a speck, or shows in the next; a thin line may not
STRIDE = 2  # every second pixel of a chain is enough: smoothing ties neighbours so closely that the rest add nothing


def search(picture: Picture, options: Options) -> dict[Kind, Any]:
    """Every octave proposes, one selection decides, and the winners are measured on the finest edges that show them."""
    misses = Cache.misses
    pyramid = build_pyramid(picture, options.noise, focus_of(options), options.threads)
    cold = options.threads > 1 and Cache.misses > misses
    with understudy(f"{__package__}.rehearsal", picture.grey.dtype.name, *options.kinds) if cold else nullcontext():
        edges = find_edges(pyramid, STRIDE, options.threads)
        if options.max_gap:
            edges = with_dashes(edges, options.max_gap)
        return conclude(picture, edges, propose_shapes(edges, options), options)


def conclude(picture: Picture, edges: Edges, proposals: Proposals, options: Options) -> dict[Kind, Any]:
    constraints, spare = constraints_of(options), 0
    while len(proposals.shapes):
        count = min(int(options.n or 0) + spare, len(proposals.shapes))
        winners = select_shapes(crew(options.threads, len(edges.smooth)), edges, proposals, constraints, count)
        if not len(winners.savings):
            break
        if options.n is None:
            del proposals  # measuring needs the room
        board = crew(options.threads, len(edges.smooth))
        measured = measure(board, edges, winners, options.kinds == ("ellipses",), options.method == "ao")
        results = report(picture, edges, measured, options)
        if options.n is None:
            return results
        lacking = options.n - sum(map(len, results.values()))
        if lacking <= 0 or len(winners.savings) < options.n + spare:
            return best_of(results, options.n) if lacking < 0 else results
        spare = 2 * spare + lacking  # some were not of the size or direction asked for, once they were measured
    return nothing(picture, options)


def focus_of(options: Options) -> Focus:
    strictness = 1.0 if "lines" in options.kinds else ROUND_STRICTNESS
    widest = options.radius[0] / AMPLE_RADIUS if options.radius and "lines" not in options.kinds else 0.0
    return Focus(SMOOTHINGS[options.kinds[-1]], strictness, options.kinds == ("lines",), widest)
