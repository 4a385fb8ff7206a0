"""Labels any number of points by the patches that were chosen."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Records
from mmlvision.fitting.candidates import assign, candidates
from mmlvision.fitting.cloud import BLOCK, Cloud, Frame, unit_vectors
from mmlvision.fitting.cuts import Cuts
from mmlvision.fitting.patches import FREE, NONE, Patches, kinds_of
from mmlvision.fitting.scene import bare_scene, new_work
from mmlvision.fitting.tree import Tree, sort_into
from mmlvision.learning.assignment import cheapest, soft_weights
from mmlvision.options import Options
from mmlvision.storing import stored
from mmlvision.threads import share

REMOTE = -2  # the patch of a point that is no patch's candidate. A missing point is FREE
NEGLIGIBLE = 1e-9  # a smaller membership is not kept
Shares = list[tuple[Indices, Indices, Floats]]  # under AO, in blocks: a point, a patch and the membership


def narrowed(labels: Indices) -> Indices:
    """Some labels in the narrowest type that holds them. A result keeps them so until they are asked for."""
    return labels.astype(np.min_scalar_type(-1 - int(labels.max(initial=0))))


@stored
class PatchTree(NamedTuple):
    """Some patches, and the tree that their cells are nodes of."""

    nodes: Records
    patches: Patches
    first: int  # the number of the patches of earlier trees


class Labels(NamedTuple):
    patches: Indices  # per point: its cheapest patch, FREE or REMOTE
    shares: Shares


@stored
@dataclass(frozen=True)
class PatchIndex:
    """The pool's patches; and for the points that are remote from those, a tree with patches in some leaves."""

    frame: Frame
    families: tuple[str, ...]
    pooled: PatchTree
    parts: Records | None = None
    trees: tuple[PatchTree | None, ...] = ()

    def label(self, cloud: Cloud, options: Options) -> Labels:
        labels, size = Labels(np.full(len(cloud.points), FREE, np.int32), []), BLOCK // len(self.frame.columns) + 1
        blocks = [slice(first, first + size) for first in range(0, len(cloud.points), size)]
        self.label_blocks(cloud, [(self.pooled, block) for block in blocks], labels, options)
        self.label_rest(cloud, labels, options)
        return labels

    def label_rest(self, cloud: Cloud, labels: Labels, options: Options) -> None:
        if self.parts is not None:
            remote, nodes, parts = np.flatnonzero(labels.patches == REMOTE), self.parts.copy(), []
            for first in range(0, len(remote) + 1, BLOCK):
                rows = remote[first : first + BLOCK].astype(np.int32)
                rows = rows[sort_into(nodes, self.frame.inward_rows(cloud.points, rows))[1]]
                parts.append(np.split(rows, nodes["first"][len(nodes) // 2 + 1 :]))
            blocks = [
                (own_tree, np.concatenate(own)) for own_tree, *own in zip(self.trees, *parts, strict=True) if own_tree
            ]
            self.label_blocks(cloud, blocks, labels, options)

    def label_blocks(self, cloud: Cloud, blocks: list[tuple[PatchTree, Any]], labels: Labels, options: Options) -> None:
        kinds = kinds_of(self.families, len(self.frame.columns), cloud.normals is not None)

        def label_block(block: tuple[PatchTree, Any]) -> Any:
            (nodes, patches, first), rows = block
            points, order = sort_into(nodes := nodes.copy(), self.frame.inward(cloud.points[rows]))
            rows = order + rows.start if isinstance(rows, slice) else rows[order].astype(np.int32)
            scene = bare_scene(points, unit_vectors(cloud.normals, rows, self.frame), Tree(nodes, NONE, NONE))
            found = candidates(scene, new_work(scene), kinds, patches)
            clutter = assign(scene, found, kinds, patches.states, np.ones(len(patches.states), bool))
            owners = np.where(scene.owners == FREE, FREE, scene.owners + first) if first else scene.owners
            labels.patches[rows] = owners - (clutter == np.inf)
            if options.method == "ao":
                costs = found.costs.astype(np.float64)
                least = cheapest(*found.pairs, costs, clutter)[1]
                shares = soft_weights(found.pairs.points, costs, clutter, least, np.ones(len(points)), 1.0)[0]
                pairs = found.pairs.where(held := shares > NEGLIGIBLE)
                return rows.take(pairs.points), pairs.shapes.astype(np.int32) + first, shares[held]

        labels.shares.extend(filter(None, share(label_block, blocks, options.threads)))


@stored
@dataclass(frozen=True)
class PatchLabeller:
    """Gives each point the name of its cheapest patch. Results keep one, to label new points."""

    patch_index: PatchIndex
    groups: Indices  # per patch, and twice FREE for the clutter
    cuts: Cuts  # in the user's coordinates
    names: Indices  # per group, per cut, and for the clutter: its row in the result, or FREE

    def __call__(self, points: Floats) -> Indices:
        return self.named(points, self.patch_index.label(Cloud(points, None, None), Options()).patches)

    def named(self, points: Floats, patches: Indices) -> Indices:
        """The name of each point, from its patch."""
        if self.names.max() == FREE:
            return np.broadcast_to(np.int8(FREE), len(patches))
        if not len(self.cuts.groups):
            return narrowed(self.names)[self.groups][patches]
        groups = self.groups[patches]
        self.cuts.apply(points, groups)
        return narrowed(self.names)[groups]
