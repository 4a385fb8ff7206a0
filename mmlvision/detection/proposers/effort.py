"""How hard to look for curves. It depends on the roundest kind that the user wants."""

from typing import NamedTuple

from mmlvision.options import ANY_RADIUS, STROKE_WIDTH, Interval, Options

SPARSE = 300  # edge points: among so few, every arc is worth a try


class Effort(NamedTuple):
    arc_price: float  # nats to state an arc in a chain, against 4 for a line
    least_arc: int  # pixels of an arc that proposes
    longest_facet: int  # and of a curled chain that does so without one; 0 if packed beads are not sought
    least_coverage: float  # of a round proposal: with less, it cannot pay for what is missing
    least_side: int  # pixels of a run that is tried as a stroke's side
    pairing: bool  # whether pairs of arcs propose
    stroke_width: float = STROKE_WIDTH
    max_gap: float = 0.0
    radius: Interval = ANY_RADIUS


EFFORTS = {
    "lines": Effort(11.0, 24, 0, 0.4, 6, False),
    "circles": Effort(7.0, 12, 40, 0.3, 6, False),
    "ellipses": Effort(6.0, 8, 40, 0.13, 0, True),
}


def effort_of(options: Options, points: int) -> Effort:
    effort = EFFORTS[options.kinds[-1]]
    if points < SPARSE:
        effort = effort._replace(least_arc=EFFORTS["ellipses"].least_arc)
    if options.stroke_width is not None:
        effort = effort._replace(stroke_width=float(options.stroke_width))
    if options.radius:
        effort = effort._replace(radius=options.radius)
    return effort._replace(max_gap=float(options.max_gap)) if options.max_gap else effort
