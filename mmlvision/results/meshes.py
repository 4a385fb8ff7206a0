"""Surfaces as triangles, and the files that viewers open."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.results.colors import palette

SAME_VERTEX = 1e-9  # share of a shape's size: a closed grid meets itself within rounding
VERTEX = np.dtype([("place", "<f8", 3), ("color", "u1", 3), ("label", "<i4")])
FACE = np.dtype([("sides", "u1"), ("vertices", "<i4", 3)])
PLY_HEADER = b"""ply
format binary_little_endian 1.0
comment made by mmlvision
element vertex %d
property double x
property double y
property double z
property uchar red
property uchar green
property uchar blue
property int label
element face %d
property list uchar int vertex_indices
end_header
"""


class Mesh(NamedTuple):
    """Triangles that show some surfaces. Those of a curved shape face outward.

    Attributes
    ----------
    vertices : ndarray of shape (n, 3)
    faces : ndarray of shape (m, 3)
        Rows of `vertices`.
    labels : ndarray of shape (n,)
        The shape of each vertex, numbered as the result's `labels` are.
    """

    vertices: Floats
    faces: Indices
    labels: Indices

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a `.ply` file, with a colour and a label for each shape, or an `.obj` file, with an object each."""
        content = self._encoded(Path(path).suffix)
        Path(path).write_bytes(content)

    def _encoded(self, suffix: str) -> bytes:
        if suffix.lower() not in (".ply", ".obj"):
            raise ValueError(f"path must end in .ply or .obj; got {suffix!r}")
        return self._as_ply() if suffix.lower() == ".ply" else self._as_obj()

    def _as_ply(self) -> bytes:
        """In doubles, which map coordinates need."""
        vertices, faces = np.empty(len(self.vertices), VERTEX), np.empty(len(self.faces), FACE)
        vertices["place"], vertices["label"] = self.vertices, self.labels
        vertices["color"] = np.rint(255 * palette(self.labels.max(initial=0) + 1)[self.labels, :3])
        faces["sides"], faces["vertices"] = 3, self.faces
        return PLY_HEADER % (len(vertices), len(faces)) + vertices.tobytes() + faces.tobytes()

    def _as_obj(self) -> bytes:
        lines = ["# made by mmlvision\n", "v %r %r %r\n" * len(self.vertices) % tuple(self.vertices.ravel().tolist())]
        labels, firsts = np.unique(self.labels[self.faces[:, 0]], return_index=True)
        for label, faces in zip(labels, np.split(self.faces + 1, firsts)[1:], strict=True):
            lines += [f"o shape_{label}\n", "f %d %d %d\n" * len(faces) % tuple(faces.ravel().tolist())]
        return "".join(lines).encode()


def triangles(grid: Floats) -> tuple[Floats, Indices]:
    """A grid's vertices, each once, and its faces."""
    from scipy.spatial import KDTree

    places, size = grid.reshape(-1, 3), np.ptp(grid, axis=(0, 1)).max()
    reach = max(SAME_VERTEX * size, 4 * np.spacing(abs(places).max()))
    twins, firsts = KDTree(places).query_pairs(reach, output_type="ndarray"), np.arange(len(places))
    np.minimum.at(firsts, twins[:, 1], twins[:, 0])
    kept, names = np.unique(firsts, return_inverse=True)
    names = names.reshape(grid.shape[:2])
    a, b, c, d = names[:-1, :-1], names[1:, :-1], names[1:, 1:], names[:-1, 1:]
    faces = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
    return places[kept], faces[(faces != np.roll(faces, 1, 1)).all(1)]


def mesh_of(grids: Sequence[Floats | None]) -> Mesh:
    """One grid (m, n, 3) for each label, or None where that shape is no surface."""
    parts, count = [Mesh(np.empty((0, 3)), np.empty((0, 3), np.int32), np.empty(0, np.int32))], 0
    for label, grid in enumerate(grids):
        if grid is not None:
            vertices, faces = triangles(grid)
            parts.append(Mesh(vertices, (faces + count).astype(np.int32), np.full(len(vertices), label, np.int32)))
            count += len(vertices)
    return Mesh(*map(np.concatenate, zip(*parts, strict=True)))
