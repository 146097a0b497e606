"""The hypothesis that is scored and searched: entities in clusters, and edges between clusters."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from inducta.concepts.forms import shapes
from inducta.core.array_types import Ints
from inducta.core.jit import kernel, no_alloc_helper, no_alloc_kernel

NATS_PER_CLUSTER = 3.0
"""The prior cost of each cluster: −log(1 − θ)."""


class Graph(NamedTuple):
    """A structure without entity names or edge lengths.

    assignments : (entity_count,) the cluster of each entity.
    edges : (edge_count, 2) pairs of clusters, from parent to child if the form is directed.
    cluster_count : the number of clusters, including empty ones.
    column_count : in a lattice, the cell at (row, column) is cluster `row * column_count + column`.
    """

    assignments: Ints
    edges: Ints
    cluster_count: int
    column_count: int

    @property
    def cache_key(self) -> bytes:
        """A dictionary key that is equal for identically numbered graphs."""
        return self.assignments.tobytes() + b"|" + self.edges.tobytes()

    @property
    def row_count(self) -> int:
        """The number of rows of a lattice."""
        return self.cluster_count // self.column_count

    @property
    def fill_in_count(self) -> int:
        """An estimate of the entries that the cycles of a lattice add to a sparse factorization."""
        return max(len(self.edges) - self.cluster_count, 0) * min(self.column_count, 8)

    @property
    def cluster_sizes(self) -> Ints:
        """The number of entities in each cluster."""
        return np.bincount(self.assignments, minlength=self.cluster_count)

    @property
    def degrees(self) -> Ints:
        """The number of edges at each cluster."""
        return np.bincount(self.edges.ravel(), minlength=self.cluster_count)

    @property
    def in_degrees(self) -> Ints:
        """The number of edges that point to each cluster."""
        return np.bincount(self.edges[:, 1], minlength=self.cluster_count)

    @property
    def is_connected(self) -> bool:
        """Whether a path joins every pair of clusters."""
        return len(self.find_parents(0)) == self.cluster_count

    @property
    def is_tree(self) -> bool:
        """Whether exactly one path joins every pair of clusters."""
        return len(self.edges) == self.cluster_count - 1 and self.is_connected

    def list_neighbors(self) -> list[list[int]]:
        """Return the adjacency list of each cluster, ignoring edge directions."""
        neighbors: list[list[int]] = [[] for _ in range(self.cluster_count)]
        for a, b in self.edges.tolist():
            neighbors[a].append(b)
            neighbors[b].append(a)
        return neighbors

    def find_parents(self, root: int) -> dict[int, int]:
        """Map each cluster reachable from `root` to its parent, in breadth-first order."""
        neighbors, parents, queue = self.list_neighbors(), {root: -1}, [root]
        for cluster in queue:
            for neighbor in neighbors[cluster]:
                if neighbor not in parents:
                    parents[neighbor] = cluster
                    queue.append(neighbor)
        return parents

    def find_linear_order(self) -> list[int] | None:
        """Return the clusters in path order if the graph is a chain or a ring, or else None."""
        if self.degrees.max() > 2 or not self.is_connected:
            return None
        neighbors = self.list_neighbors()
        for tail, head in self.edges.tolist():
            neighbors[tail].sort(key=head.__ne__)  # prefer the direction of the edges
        order = [int(np.lexsort((self.in_degrees, self.degrees))[0])]
        while len(order) < self.cluster_count:
            order.append(next(node for node in neighbors[order[-1]] if node not in order[-2:]))
        return order

    def compute_splits(self) -> list[frozenset[int]]:
        """Return, for each edge of a tree, the entities that it separates from entity 0."""
        parents = self.find_parents(int(self.assignments[0]))
        clades: list[set[int]] = [set() for _ in range(self.cluster_count)]
        for entity, cluster in enumerate(self.assignments.tolist()):
            clades[cluster].add(entity)
        for cluster in list(parents)[:0:-1]:
            clades[parents[cluster]] |= clades[cluster]
        return [frozenset(clades[b if parents[b] == a else a]) for a, b in self.edges.tolist()]


def make_graph(
    assignments: ArrayLike, edges: Iterable[ArrayLike], cluster_count: int, column_count: int = 1
) -> Graph:
    """Return a `Graph` whose fields have the types that the kernels are compiled for."""
    pairs = np.array(list(edges), dtype=np.int64).reshape(-1, 2)
    return Graph(np.array(assignments, np.int64), pairs, int(cluster_count), int(column_count))


@kernel
def build_lattice_edges(shape: int, row_count: int, column_count: int) -> Ints:
    """Return the (edge_count, 2) edges of a lattice. Rings and cylinders wrap their rows."""
    wraps, cell_count = shape in (shapes.RING, shapes.CYLINDER), row_count * column_count
    vertical_count = cell_count if wraps and row_count > 2 else cell_count - column_count
    edge = 0 if shape == shapes.PARTITION else vertical_count
    edges = np.empty((edge + cell_count - row_count, 2), np.int64)
    for cell in range(edge):
        edges[cell, 0], edges[cell, 1] = cell, (cell + column_count) % cell_count
    for cell in range(cell_count):
        if cell % column_count < column_count - 1:
            edges[edge, 0], edges[edge, 1] = cell, cell + 1
            edge += 1
    return edges


def build_lattice(shape: int, rows: ArrayLike, columns: ArrayLike | None = None) -> Graph:
    """Return the lattice with entity i at (`rows[i]`, `columns[i]`), without empty lines."""
    row = np.unique(rows, return_inverse=True)[1]
    column = 0 * row if columns is None else np.unique(columns, return_inverse=True)[1]
    row_count, column_count = int(row.max()) + 1, int(column.max()) + 1
    edges = build_lattice_edges(shape, row_count, column_count)
    return make_graph(row * column_count + column, edges, row_count * column_count, column_count)


@no_alloc_kernel
def compute_log_weight(shape: int, graph: Graph) -> float:
    """Return the unnormalized log prior of `graph`. In a tree, only the leaves count."""
    count = (graph.cluster_count + 2) // 2 if shape == shapes.TREE else graph.cluster_count
    return -NATS_PER_CLUSTER * count


@no_alloc_helper
def _mix_bits(value: int) -> int:
    value = (value ^ (value >> 29)) * 0x2545F4914F6CDD1D
    return (value ^ (value >> 32)) * 0x5851F42D4C957F2D


@kernel
def compute_fingerprint(graph: Graph) -> int:
    """Return a hash of `graph` that is invariant to cluster numbering and edge direction.

    An edge of an acyclic part is hashed by the entities on one side, which are accumulated by
    contracting leaves into their neighbors. Any other edge is hashed by the entities at its ends.
    """
    k = graph.cluster_count
    hashes, total, fingerprint = np.zeros(k, np.int64), 0, k
    degrees, neighbor_sums = np.zeros(k, np.int64), np.zeros(k, np.int64)
    for entity in range(len(graph.assignments)):
        hashes[graph.assignments[entity]] += _mix_bits(entity + 1)
        total += _mix_bits(entity + 1)
    for cluster in range(k):
        fingerprint += _mix_bits(hashes[cluster])
    for edge in range(len(graph.edges)):
        for side in range(2):
            degrees[graph.edges[edge, side]] += 1
            neighbor_sums[graph.edges[edge, side]] += graph.edges[edge, 1 - side]
    for start in range(k):
        leaf = start
        while degrees[leaf] == 1:
            fingerprint += _mix_bits(min(hashes[leaf], total - hashes[leaf]) + 1)
            neighbor, degrees[leaf] = neighbor_sums[leaf], 0
            hashes[neighbor] += hashes[leaf]
            neighbor_sums[neighbor] -= leaf
            degrees[neighbor] -= 1
            leaf = neighbor
    for edge in range(len(graph.edges)):
        a, b = graph.edges[edge, 0], graph.edges[edge, 1]
        if degrees[a] and degrees[b]:
            fingerprint += _mix_bits(_mix_bits(hashes[a] + 2) + _mix_bits(hashes[b] + 2))
    return fingerprint
