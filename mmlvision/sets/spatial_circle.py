"""Circles in space. A row is the centre, the unit normal of the plane, and the radius.

A step is a cylinder's, and a shift along the normal.
"""

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.compiling import inlined
from mmlvision.sets.cylinder import Tube, unpack
from mmlvision.sets.geometry import Geometry, Layout, bearing, kernels_of
from mmlvision.sets.revolution import about, end_view, fill_axis_slopes, fill_flat_axis, move_axis, reach_of
from mmlvision.sets.vectors import into, point_at


@inlined
def start(points: Floats, normals: Floats, members: Indices, row: Floats, scratch: Floats) -> None:
    """The best plane, and Taubin's circle in it."""
    fill_flat_axis(points, members, row, scratch)
    row[6] = end_view(points, members, row)[0]


@inlined
def offset(points: Floats, point: int, ring: Tube) -> float:
    u, v, height = about(ring.axis, points, point)
    return reach_of(reach_of(u, v) - ring.radius, height)


@inlined
def misalignment(points: Floats, normals: Floats, point: int, ring: Tube) -> float:
    (u, v, _), (nu, nv, _) = about(ring.axis, points, point), into(ring.axis.frame, point_at(normals, point))
    return (u * nv - v * nu) ** 2 / (u * u + v * v + TINY)


@inlined
def place(points: Floats, point: int, ring: Tube) -> tuple[float, float]:
    u, v, _ = about(ring.axis, points, point)
    return bearing(u, v) * ring.radius, 0.0


@inlined
def derivatives(points: Floats, point: int, ring: Tube, slopes: Floats, slot: int) -> float:
    """An even slot takes the offset within the plane, and an odd one that from the plane."""
    u, v, height = about(ring.axis, points, point)
    reach, within = reach_of(u, v), slot % 2 == 0
    fill_axis_slopes(u / reach, v / reach, height if within else -reach, 1.0 * within, slopes, slot)
    slopes[4, slot], slopes[5, slot] = 1.0 * within, 1.0 - within
    return reach - ring.radius if within else height


@inlined
def move(row: Floats, step: Floats, moved: Floats) -> None:
    move_axis(row, step, step[5], moved)
    moved[6] = row[6] + step[4]


class SpatialCircle(Geometry):
    """Circles in space, fitted on the true distance."""

    kernels = kernels_of(unpack, start, offset, misalignment, place, derivatives=derivatives, move=move, sides=2)
    simpler = ("spatial_line:SpatialLine",)

    def layout(self, dimensions: int) -> Layout:
        return Layout(width=7, freedoms=6, codimension=2, radii=(6,), bends=1)
