"""How far each chosen outline might lie from where it does, had a rival that saves nearly as much been chosen."""

import numpy as np

from mmlvision.arrays import Flags, Floats, Records
from mmlvision.compiling import inlined, step
from mmlvision.detection.echoes import REACH, reaches
from mmlvision.detection.proposals import LINE
from mmlvision.lanes import most
from mmlvision.learning.subset import Overlaps

ODDS = 3  # power of the ratio of their savings: about how often a level of noise lets the loser win


@inlined
def doubt_from(layers: Records, winner: np.record, loser: np.record, ratio: float) -> float:
    """An even chance of either is half the way between them. Measuring on finer edges settles a pixel of it."""
    own, theirs = layers[winner.layer], layers[loser.layer]
    apart = most(abs(reaches(own, winner) - reaches(theirs, loser)))
    doubt = max(apart - max(own.scale, theirs.scale), 0.0) / 2 * min(ratio, 1.0) ** ODDS
    return doubt if apart < REACH * winner.b * own.scale else 0.0


@step
def doubts_of(layers: Records, shapes: Records, savings: Floats, kept: Flags, overlaps: Overlaps) -> Floats:
    """In the picture's pixels. `savings` are what each would save alone."""
    doubts = np.zeros(len(shapes), np.float64)
    for entry in range(len(overlaps.nats)):
        one, other = overlaps.first[entry], overlaps.second[entry]
        winner, loser = (one, other) if kept[one] else (other, one)
        close = kept[one] != kept[other] and savings[loser] > 0 < savings[winner]
        if close and shapes[winner].kind != LINE and shapes[loser].kind != LINE:
            doubt = doubt_from(layers, shapes[winner], shapes[loser], savings[loser] / savings[winner])
            doubts[winner] = max(doubts[winner], doubt)
    return doubts
