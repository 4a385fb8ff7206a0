"""Closed-form circles and ellipses from sums over points. They are starts for the fits on the true distance."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import float64, int64, uint64
from mmlvision.compiling import inlined, part
from mmlvision.sets.descent import solve
from mmlvision.sets.line import Scatter

TAUBIN_STEPS = 2  # Newton steps from zero: the root is near it whenever the points are near a circle


class Moments(NamedTuple):
    """Sums over points, with z = x^2 + y^2. Take x and y from a nearby origin, or rounding swamps `zz`."""

    n: float
    x: float
    y: float
    xx: float
    xy: float
    yy: float
    xz: float
    yz: float
    zz: float


class Oval(NamedTuple):
    """An ellipse whose semi-axis `a` points along (cos, sin). A circle has a == b; a failed fit has NaN axes."""

    x: float
    y: float
    a: float
    b: float
    cos: float
    sin: float


@inlined
def no_moments() -> Moments:
    return Moments(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@inlined
def with_point(m: Moments, x: float, y: float) -> Moments:
    z = x * x + y * y
    return Moments(
        m.n + 1, m.x + x, m.y + y, m.xx + x * x, m.xy + x * y, m.yy + y * y, m.xz + x * z, m.yz + y * z, m.zz + z * z
    )


@inlined
def scatter(m: Moments) -> Scatter:
    x, y = m.x / m.n, m.y / m.n
    return Scatter(m.n, x, y, m.xx - m.x * x, m.xy - m.x * y, m.yy - m.y * y)


@part
def taubin_circle(m: Moments) -> tuple[float, float, float, float]:
    """Taubin's circle (x, y, radius), and about its summed squared distance. Collinear points give no finite radius."""
    s = scatter(m)
    z = (m.xx + m.yy) / m.n
    xz, yz, zz = m.xz - m.x * z, m.yz - m.y * z, m.zz - m.n * z * z
    zz -= 4 * (s.x * (xz - s.x * s.xx - s.y * s.xy) + s.y * (yz - s.x * s.xy - s.y * s.yy))
    xz, yz = xz - 2 * (s.x * s.xx + s.y * s.xy), yz - 2 * (s.x * s.xy + s.y * s.yy)
    trace, det = s.xx + s.yy, s.xx * s.yy - s.xy * s.xy
    norm = 4 * trace / m.n
    c0 = zz * det - xz * (xz * s.yy - yz * s.xy) - yz * (yz * s.xx - xz * s.xy)
    c1, c2 = xz * xz + yz * yz - zz * trace - norm * det, zz + norm * trace
    error = 0.0
    for _ in range(TAUBIN_STEPS):
        error -= (c0 + error * (c1 + error * (c2 - error * norm))) / (c1 + error * (2 * c2 - 3 * error * norm))
    twice_det = 2 * (det - error * trace + error * error)
    x, y = (xz * (s.yy - error) - yz * s.xy) / twice_det, (yz * (s.xx - error) - xz * s.xy) / twice_det
    return s.x + x, s.y + y, math.sqrt(x * x + y * y + trace / m.n), abs(error)


@inlined
def first_of(points: Floats, members: Indices | range) -> tuple[float, float]:
    first = next(iter(members))
    return float64(points[first, 0]), float64(points[first, 1])


@part
def fit_circle(points: Floats, members: Indices | range) -> Oval:
    """Taubin's circle through some of the points."""
    (x0, y0), m = first_of(points, members), no_moments()
    for member in members:
        point = uint64(member)
        m = with_point(m, points[point, 0] - x0, points[point, 1] - y0)
    x, y, radius, _ = taubin_circle(m)
    return Oval(x0 + x, y0 + y, radius, radius, 1.0, 0.0)


@part
def fit_ellipse(points: Floats, members: Indices | range, scratch: Floats) -> Oval:
    """The least-squares conic of unit trace through some points, with a >= b. `scratch` is (6, 6) or more."""
    (x0, y0), m = first_of(points, members), no_moments()
    xxx = yyy = pp = pq = pz = qz = 0.0
    for member in members:
        point = uint64(member)
        x, y = points[point, 0] - x0, points[point, 1] - y0
        m, p, q, z = with_point(m, x, y), x * x - y * y, 2 * x * y, x * x + y * y
        xxx, yyy, pp, pq, pz, qz = xxx + x * x * x, yyy + y * y * y, pp + p * p, pq + p * q, pz + p * z, qz + q * z
    # z = f + d x + e y + g p + h q
    s, xyy, xxy = scratch, m.xz - xxx, m.yz - yyy
    s[0, 0], s[0, 1], s[0, 2], s[0, 3], s[0, 4], s[0, 5] = m.n, m.x, m.y, m.xx - m.yy, 2 * m.xy, m.xx + m.yy
    s[1, 1], s[1, 2], s[1, 3], s[1, 4], s[1, 5] = m.xx, m.xy, xxx - xyy, 2 * xxy, m.xz
    s[2, 2], s[2, 3], s[2, 4], s[2, 5] = m.yy, xxy - yyy, 2 * xyy, m.yz
    s[3, 3], s[3, 4], s[3, 5], s[4, 4], s[4, 5] = pp, pq, pz, m.zz - pp, qz
    regular = solve(s, int64(5), s[5])
    f, d, e, g, h = s[5, 0], s[5, 1], s[5, 2], s[5, 3], s[5, 4]
    flattening = math.sqrt(g * g + h * h)
    if not (regular and flattening < 1):
        return Oval(x0, y0, np.nan, np.nan, 1.0, 0.0)
    twice_det = 2 * (1 - flattening * flattening)
    x, y = ((1 + g) * d + h * e) / twice_det, ((1 - g) * e + h * d) / twice_det
    level = f + (d * x + e * y) / 2
    cos_twice = g / flattening if flattening > 0 else 1.0
    cos, sin = math.sqrt(abs(1 + cos_twice) / 2), math.copysign(math.sqrt(abs(1 - cos_twice) / 2), h)
    return Oval(x0 + x, y0 + y, np.sqrt(level / (1 - flattening)), np.sqrt(level / (1 + flattening)), cos, sin)
