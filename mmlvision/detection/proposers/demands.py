"""How hard to look for curves. It depends on the roundest kind that the user wants."""

from typing import NamedTuple

from mmlvision.options import ANY_RADIUS, STROKE_WIDTH, Interval, Options

SPARSE = 300  # edge points: among so few, every arc is worth a try


class Demands(NamedTuple):
    arc_price: float  # nats to state an arc in a chain, against 4 for a line
    least_arc: int  # pixels of an arc that proposes
    longest_facet: int  # and of a curled chain that does so without one
    least_coverage: float  # of a round proposal: with less, it cannot pay for what is missing
    least_side: int  # pixels of a run that is tried as a stroke's side
    pairing: bool  # whether pairs of arcs propose
    stroke_width: float = STROKE_WIDTH
    max_gap: float = 0.0
    radius: Interval = ANY_RADIUS


DEMANDS = {
    "lines": Demands(11.0, 24, 0, 0.4, 6, False),
    "circles": Demands(7.0, 12, 40, 0.3, 6, False),
    "ellipses": Demands(6.0, 8, 40, 0.13, 0, True),
}


def demands_of(options: Options, points: int) -> Demands:
    demands = DEMANDS[options.kinds[-1]]
    if points < SPARSE:
        demands = demands._replace(least_arc=DEMANDS["ellipses"].least_arc)
    if options.stroke_width is not None:
        demands = demands._replace(stroke_width=float(options.stroke_width))
    if options.radius:
        demands = demands._replace(radius=options.radius)
    return demands._replace(max_gap=float(options.max_gap)) if options.max_gap else demands
