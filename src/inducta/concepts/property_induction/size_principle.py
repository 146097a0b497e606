"""Word learning by the size principle (Xu and Tenenbaum 2007): a word names a node of a tree."""

from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np
from scipy.special import softmax
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import dijkstra

from inducta.concepts.forms.structure import Structure
from inducta.concepts.property_induction.arguments import Query
from inducta.concepts.property_induction.inputs import ModelInputs
from inducta.core.errors import InductaError

_SIZE_OFFSET = 0.05  # the size of an extension of height 0
_MIN_PRIOR = 1e-12  # of the root, which has no parent


def _list_branches(tree: Structure) -> list[tuple[int, int, float]]:
    """Return (child, parent, length), bottom up. Nodes are the entities, clusters and a new root.

    A supplied tree keeps the root that its edges point from or to. Any other is rooted at the
    midpoint of the longest path between two entities.
    """
    graph, count, clusters = tree.graph, len(tree.entities), tree.graph.assignments
    stems = np.zeros(count) if tree.entity_lengths is None else tree.entity_lengths
    matrix = coo_array((tree.edge_lengths + 1e-300, graph.edges.T), (graph.cluster_count,) * 2)
    search = partial(dijkstra, matrix.tocsr(), directed=False)
    degrees = [np.bincount(ends, minlength=graph.cluster_count) for ends in graph.edges.T[::-1]]
    roots = [int(row.argmin()) for row in degrees if row.max() <= 1 and tree.form is None]
    start = (search(indices=0)[clusters] + stems).argmax()
    root = roots[0] if roots else int(clusters[start])
    depths, parents = search(indices=root), graph.find_parents(root)
    node = int(clusters[(reaches := depths[clusters] + stems).argmax()])
    midpoint, top = (reaches.max() - stems[start]) / 2, []
    if not roots and node != root:
        while parents[node] != root and depths[parents[node]] > midpoint:
            node = parents[node]
        top = [
            (end, graph.cluster_count, abs(depths[end] - midpoint)) for end in (node, parents[node])
        ]
        parents = graph.find_parents(parents[node])
        del parents[node]
    edges = [(c, p, abs(depths[c] - depths[p])) for c, p in reversed(parents.items()) if p >= 0]
    inner = [(child + count, parent + count, length) for child, parent, length in edges + top]
    return [*zip(range(count), clusters + count, stems, strict=True), *inner]


def build_size_principle(
    inputs: ModelInputs, basic_bias: float, basic_height: float
) -> Callable[[Query, float], tuple[float, float]]:
    """Return the estimator. A height is the longest path down to an entity, over the root's.

    basic_bias : multiplies the prior of each node whose branch crosses `basic_height`.
    """
    tree = cast(Structure, inputs.structure)
    count = len(tree.entities)
    extensions = np.eye(count + tree.graph.cluster_count + 1, count, dtype=bool)
    heights, parents = np.zeros(len(extensions)), np.arange(len(extensions))
    for child, parent, length in _list_branches(tree):
        extensions[parent] |= extensions[child]
        heights[parent], parents[child] = max(heights[parent], heights[child] + length), parent
    heights /= heights.max() or 1
    is_basic = (heights <= basic_height) & (basic_height < heights[parents])
    priors = (heights[parents] - heights).clip(_MIN_PRIOR) * np.where(is_basic, basic_bias, 1)

    def compute_strength(query: Query, tolerance: float) -> tuple[float, float]:
        fits, concludes = (
            np.all([extensions[:, entity] == value for entity, value in claims], axis=0)
            for claims in (query.premises, query.conclusion)
        )
        if not fits.any():
            raise InductaError(f"no node of the tree fits the premises of '{query.text}'")
        example_count = sum(value for _, value in query.premises)
        log_posterior = np.log(priors) - example_count * np.log(heights + _SIZE_OFFSET)
        return float(softmax(log_posterior[fits]) @ concludes[fits]), 0.0

    return compute_strength
