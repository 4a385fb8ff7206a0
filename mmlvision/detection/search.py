"""From a picture to its shapes."""

from typing import Any

from mmlvision.detection.evidence import weigh_evidence
from mmlvision.detection.measure import measure
from mmlvision.detection.proposers.propose import propose_shapes
from mmlvision.detection.report import nothing, report
from mmlvision.detection.select import select_shapes
from mmlvision.edges.atlas import find_edges
from mmlvision.edges.picture import Picture
from mmlvision.edges.pyramid import SMOOTHING, build_pyramid
from mmlvision.options import Kind, Options

# Pixels, by the roundest kind wanted. The least keeps close parallel edges apart; the most sheds more texture.
SMOOTHINGS = {"lines": 0.7, "ellipses": 0.8, "circles": SMOOTHING}
ROUND_STRICTNESS = 1.7  # a faint outline in a large plane is a speck, or shows in the next; a thin line may not
STRIDE = 2  # every second pixel of a chain is enough: smoothing ties neighbours so closely that the rest add nothing


def search(picture: Picture, options: Options) -> dict[Kind, Any]:
    """Every octave proposes, one selection decides, and the winners are measured on the finest edges that show them."""
    pyramid = build_pyramid(picture, options.noise, SMOOTHINGS[options.kinds[-1]], sparing=options.kinds == ("lines",))
    edges = find_edges(pyramid, STRIDE, options.threads, 1.0 if "lines" in options.kinds else ROUND_STRICTNESS)
    proposals = propose_shapes(edges, options)
    if not len(proposals.shapes):
        return nothing(picture, options)
    evidence = weigh_evidence(edges, proposals, "lines" in options.kinds)
    winners = select_shapes(edges, proposals, evidence, options)
    return report(picture, edges, measure(edges, proposals, evidence, winners, options), options)
