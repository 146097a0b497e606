"""The quartet and Robinson-Foulds distances between two unrooted trees on the same entities."""

import numpy as np

from inducta.concepts.forms.graph import Graph
from inducta.core.array_types import Bools, Floats


def _list_branches(tree: Graph) -> list[Bools]:
    """Return, for each node of degree 3 or more, the (degree, entity_count) entities by branch."""
    entity_count, parents = len(tree.assignments), tree.find_parents(0)
    singletons = np.eye(entity_count, dtype=bool)
    branches = [list(singletons[tree.assignments == node]) for node in range(tree.cluster_count)]
    for node in list(parents)[:0:-1]:
        if branches[node]:
            clade = np.any(branches[node], axis=0)
            branches[parents[node]].append(clade)
            branches[node] += [~clade] * (not clade.all())
    return [np.array(masks) for masks in branches if len(masks) > 2]


def _count_pairs(counts: Floats) -> Floats:
    return counts * (counts - 1) / 2


def count_shared_quartets(first: Graph, second: Graph) -> int:
    """Return the number of quartets ab|cd that both trees resolve in the same way.

    In each tree, such a quartet has one node where a and b share a branch while c and d are in two
    other branches, and one with the pairs exchanged. These are counted for each pair of nodes from
    the sizes of the intersections of their branches.
    """
    nodes, entity_count = _list_branches(second), len(first.assignments)
    branches, degrees = np.vstack(nodes).astype(np.float32), [len(node) for node in nodes]
    starts, column_sizes, total = np.cumsum([0, *degrees[:-1]]), branches.sum(1, dtype=float), 0.0

    def sum_other_rows(values: Floats) -> Floats:
        return values.sum(axis=0) - values

    def sum_other_columns(values: Floats) -> Floats:
        return np.add.reduceat(values, starts, axis=1).repeat(degrees, axis=1) - values

    for node in _list_branches(first):
        shared, row_sizes = (node @ branches.T).astype(float), node.sum(axis=1, keepdims=True)
        separated = (  # pairs outside this row and column that share neither a row nor a column
            _count_pairs(entity_count - row_sizes - column_sizes + shared)
            - sum_other_rows(_count_pairs(row_sizes - shared))
            - sum_other_columns(_count_pairs(column_sizes - shared))
            + sum_other_rows(sum_other_columns(_count_pairs(shared)))
        )
        total += (_count_pairs(shared) * separated).sum()
    return round(total / 2)


def list_splits(tree: Graph) -> set[frozenset[int]]:
    """Return the splits of `tree` that have at least two entities on each side."""
    return {split for split in tree.compute_splits() if 1 < len(split) < len(tree.assignments) - 1}
