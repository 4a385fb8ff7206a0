"""Cuts a cluster in two where a direction shows two bells.

Among many columns the points are too sparse for a valley to show between two round sets, and columns that go together
hide it further. It does show in the shadow of all the points on the right direction, which is sought here.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, xlogy
from sklearn.utils.extmath import randomized_svd

from mmlvision.arrays import TINY, Flags, Floats, Indices
from mmlvision.estimators.modes import VALLEY_PRICE
from mmlvision.learning.model import Sample
from mmlvision.storing import stored

MOST_POINTS = 2000  # of a cluster, on which a cut is sought
MOST_AXES = 32  # principal axes among which the direction is sought,
POINTS_PER_AXIS = 15  # and no more than the points can fix
LEAST_AXES = 3  # in fewer, the valleys between round sets have shown all that there is
ROUNDING = 1e-12  # share of the largest variance: an axis with less is an accident of rounding
FAR = 3.0  # times the median distance from the centre: one of the two bells may settle on such points alone
STARTS, STEPS = 6, 20  # principal axes that the search starts from, and its steps of EM
THINNEST = 1e-3  # share of a cluster's variance along an axis: the least for a part of it
AXIS_PRICE = 0.6  # nats: on one bell, the best direction gains 0.4 for each axis by chance, and seldom more than this
CENTRE_PRICE = 2.0  # nats for a coordinate of a round set: twice a parameter's, as the sets chose their own points
BENT = 8.0  # directions: a cluster that spreads in more is no bent curve or sheet, whose shadows have humps too
NECKS = np.array([0.3, 0.4, 0.5, 0.6, 0.7])  # shares of the way from one bell to the other
REACHES = (0.1, 0.15)  # of a window to either side of its middle, in the same unit
RATIOS = np.exp(np.linspace(-4, 4, 81))  # of one peak's density to the other's, among which the likeliest is taken


@stored
class Cut(NamedTuple):
    """The points of `cluster` that lie beyond a plane form the cluster `beyond`."""

    cluster: int
    beyond: int
    origin: Floats
    normal: Floats  # its length turns a distance into the log odds of the far side

    def log_odds(self, points: Floats) -> Floats:
        return np.einsum("ij,j->i", points - self.origin, self.normal)


class Bells(NamedTuple):
    """Two bells along each of several directions. The first axis of the last three arrays counts the two."""

    directions: Floats  # (axes, directions)
    shadows: Floats  # (n, directions)
    shares: Floats
    means: Floats
    variances: Floats

    def log_densities(self, shadows: Floats) -> Floats:
        """(2, n, directions), without the constant of a bell."""
        shares, means, variances = (part[:, None] for part in self[2:])
        return np.log(shares / np.sqrt(variances)) - (shadows - means) ** 2 / (2 * variances)

    def lengths(self) -> Floats:
        """The nats of the shadows, for each direction."""
        return -np.logaddexp(*self.log_densities(self.shadows)).sum(0)


def cut_labels(points: Floats, labels: Indices, cuts: Sequence[Cut]) -> Indices:
    """Changes the labels of whole clusters into those of their parts, in place."""
    for cut in cuts:
        rows = np.flatnonzero(labels == cut.cluster)
        labels[rows[cut.log_odds(points[rows]) > 0]] = cut.beyond
    return labels


def cut_memberships(points: Floats, memberships: Floats, cuts: Sequence[Cut]) -> Floats:
    for cut in cuts:
        memberships[:, cut.beyond] = memberships[:, cut.cluster] * expit(cut.log_odds(points))
        memberships[:, cut.cluster] -= memberships[:, cut.beyond]
    return memberships


def find_cuts(sample: Sample, sets: Indices, clusters: Indices, rng: np.random.Generator) -> list[Cut]:
    """Cuts the clusters that are several round sets, and their parts again. `sets` has each point's."""
    cuts: list[Cut] = []
    drawn = rng.permutation(np.flatnonzero((sets >= 0) & (rng.random(len(sets)) < sample.weights)))
    owners = clusters[sets[drawn]]
    waiting = [(int(cluster), drawn[owners == cluster]) for cluster in np.flatnonzero(np.bincount(clusters) > 1)]
    for cluster, rows in waiting:
        if plane := best_plane(sample.points[rows[:MOST_POINTS]], sets[rows[:MOST_POINTS]]):
            cuts.append(cut := Cut(cluster, int(clusters.max()) + 1 + len(cuts), *plane))
            far = cut.log_odds(sample.points[rows]) > 0
            waiting += [(cluster, rows[~far]), (cut.beyond, rows[far])]
    return cuts


def best_plane(points: Floats, sets: Indices) -> tuple[Floats, Floats] | None:
    """A point and the normal of a plane that parts two bells: among all the points, or else without the far ones."""
    for _ in range(2):
        most = min(len(points) // POINTS_PER_AXIS, MOST_AXES)
        if min(most, points.shape[1]) < LEAST_AXES:
            return None
        centre, (variances, axes) = points.mean(0), measured_axes(points, most)
        if len(variances) < LEAST_AXES:
            return None
        along, deviations = (points - centre) @ axes, np.sqrt(variances)
        if found := parting(along, deviations, sets):
            direction, border, steepness = found
            return centre + axes @ (direction * deviations) * border, axes @ (direction / deviations) * steepness
        distances = np.linalg.norm(along / deviations, axis=1)
        if (usual := distances <= FAR * np.median(distances)).all():
            return None
        points, sets = points[usual], sets[usual]
    return None


def parting(along: Floats, deviations: Floats, sets: Indices) -> tuple[Floats, float, float] | None:
    """A direction in which two bells describe the points best, the border between them, and its steepness.

    They must have a neck between them, and beat one bell, and the round sets if those may be following a bend.
    """
    bells = two_bells(along / deviations, along[:, :STARTS] > 0)
    lengths, may_bend = bells.lengths(), (deviations**2).sum() ** 2 < BENT * (deviations**4).sum()
    for way in np.argsort(lengths):
        shadow, (near, far) = bells.shadows[:, way], bells.means[:, way]
        if neck_saving((shadow - near) / (far - near + TINY)) < VALLEY_PRICE:
            continue
        places = np.linspace(near, far, 101)
        border = places[abs(np.subtract(*bells.log_densities(places[:, None])[:, :, way])).argmin()]
        if one_bell_length(shadow) - lengths[way] < VALLEY_PRICE + AXIS_PRICE * len(deviations):
            continue
        if not may_bend or sides_length(along, shadow > border) < sets_length(along, sets):
            steepness = (far - border) / bells.variances[1, way] + (border - near) / bells.variances[0, way]
            return bells.directions[:, way], border, steepness
    return None


def measured_axes(points: Floats, most: int) -> tuple[Floats, Floats]:
    """The first variances, and their principal axes as columns. A column of two levels has a gap whatever it means,
    and would halve every cluster, so it is left out."""
    measured = ((points > points.min(0)) & (points < points.max(0))).any(0)
    offsets = (points - points.mean(0)) * measured
    _, sizes, axes = randomized_svd(
        offsets, min(most, len(measured)), n_iter=2, power_iteration_normalizer="QR", random_state=0
    )
    kept = sizes**2 > ROUNDING * sizes[0] ** 2
    return sizes[kept] ** 2 / len(points), axes[kept].T


def two_bells(scores: Floats, cuts: Flags) -> Bells:
    """EM from each column of `cuts`. `scores` have no mean, and unit variance in every direction, so the
    direction that best tells two groups apart is that of either's mean."""
    beyond = cuts.astype(np.float64)
    for _ in range(STEPS):
        directions = scores.T @ beyond
        directions /= np.linalg.norm(directions, axis=0) + TINY
        shadows, held = scores @ directions, np.stack([1 - beyond, beyond])
        masses = held.sum(1) + TINY
        means = np.einsum("knw,nw->kw", held, shadows) / masses
        variances = np.einsum("knw,nw->kw", held, shadows**2) / masses - means**2 + THINNEST
        bells = Bells(directions, shadows, masses / len(scores), means, variances)
        beyond = expit(-np.subtract(*bells.log_densities(shadows)))
    return bells


def neck_saving(places: Floats) -> float:
    """The nats saved by a valley or a shoulder between two peaks, at the places 0 and 1.

    However skewed or heavy-tailed one hump is, the reciprocal of its density is convex.
    """
    best = 0.0
    for reach in REACHES:
        first, second, *necks = (abs(places[:, None] - [0, 1, *NECKS]) < reach).sum(0)
        for neck, share in zip(necks, NECKS, strict=True):
            if neck * ((1 - share) * second + share * first) < first * second:
                counts = np.array([first, second, neck])
                convex = np.stack([RATIOS, np.ones(len(RATIOS)), 1 / ((1 - share) / RATIOS + share)])
                saving = xlogy(counts, counts / counts.sum()).sum() - (counts @ np.log(convex / convex.sum(0))).max()
                best = max(best, saving)
    return best


def one_bell_length(shadow: Floats) -> float:
    """The nats of the values under the best bell of any skew and weight of tails: Jones and Pewsey's sinh-arcsinh."""

    def length(parameters: Floats) -> Any:
        centre, log_width, skew, log_tails = parameters
        scores = (shadow - centre) / math.exp(log_width)
        warped = np.sinh(np.clip(math.exp(log_tails) * np.arcsinh(scores) - skew, -30, 30))
        return (log_width - log_tails + (np.log1p(scores**2) - np.log1p(warped**2) + warped**2) / 2).mean()

    return len(shadow) * float(minimize(length, np.zeros(4), method="L-BFGS-B", bounds=[(-10, 10)] * 4).fun)


def sides_length(along: Floats, far: Flags) -> float:
    """The nats of the points as two bells of any shape, at one nat a parameter."""
    (count, d), length = along.shape, 0.0
    for side in along[far], along[~far]:
        if len(side) <= d:
            return np.inf
        spread = np.linalg.slogdet(np.cov(side.T, bias=True) + THINNEST * np.diag(along.var(0)))[1]
        length += len(side) * (spread / 2 - math.log(len(side) / count)) + d * (d + 3) / 2
    return length


def sets_length(along: Floats, sets: Indices) -> float:
    """The same, as the round sets that hold them. These follow a bent cluster, whose shadow has humps where it turns.

    The sets share a stretch along each axis, or one thin column would decide the matter.
    """
    _, sets, sizes = np.unique(sets, return_inverse=True, return_counts=True)
    means = np.eye(len(sizes))[:, sets] @ along / sizes[:, None]
    spread = np.log((along - means[sets]).var(0) + THINNEST * along.var(0)).sum()
    return float(len(along) * spread / 2 - sizes @ np.log(sizes / len(along)) + CENTRE_PRICE * means.size)
