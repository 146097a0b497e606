"""The data of a `Structure`, which the exporters take."""

from dataclasses import dataclass

import numpy as np

from inducta.concepts.forms.graph import Graph
from inducta.core.array_types import Floats
from inducta.core.result import JsonObject
from inducta.data.tables.table import Table


@dataclass(frozen=True, eq=False)
class LabeledGraph:
    """A graph with entity names and edge attributes. `Structure` documents the fields."""

    entities: tuple[str, ...]
    graph: Graph
    form: str | None = None
    directed: bool = False
    lengths: Floats | None = None
    entity_lengths: Floats | None = None
    sigma: float | None = None
    support: Floats | None = None
    table: Table | None = None
    notes: tuple[str, ...] = ()
    """Descriptions of what the reader corrected or omitted."""

    @property
    def clusters(self) -> list[list[str]]:
        """The names of the entities in each cluster. Forks, and some cells of a grid, are empty."""
        members: list[list[str]] = [[] for _ in range(self.graph.cluster_count)]
        for name, cluster in zip(self.entities, self.graph.assignments.tolist(), strict=True):
            members[cluster].append(name)
        return members

    @property
    def edge_lengths(self) -> Floats:
        """`lengths`, or 1 for every edge if `lengths` is None."""
        return np.ones(len(self.graph.edges)) if self.lengths is None else self.lengths

    def root(self) -> int:
        """Return the root of an acyclic graph: its source if it is directed, or else its centre."""
        graph = self.graph
        if self.directed:
            return int(graph.in_degrees.argmin())
        parents = graph.find_parents(list(graph.find_parents(0))[-1])
        longest_path = [list(parents)[-1]]
        while parents[longest_path[-1]] >= 0:
            longest_path.append(parents[longest_path[-1]])
        return longest_path[len(longest_path) // 2]

    def children(self) -> list[list[tuple[int, int]]]:
        """Return the (child, edge index) pairs of each cluster, in the tree rooted at `root()`."""
        parents = self.graph.find_parents(self.root())
        children: list[list[tuple[int, int]]] = [[] for _ in range(self.graph.cluster_count)]
        for edge, (a, b) in enumerate(self.graph.edges.tolist()):
            parent, child = (a, b) if parents[b] == a else (b, a)
            children[parent].append((child, edge))
        return children

    def to_json(self) -> JsonObject:
        """Return the structure, without its table, as JSON-serializable values."""
        arrays = {name: getattr(self, name) for name in ("lengths", "entity_lengths", "support")}
        return {
            "entities": list(self.entities),
            "cluster_of_entity": self.graph.assignments.tolist(),
            "clusters": self.graph.cluster_count,
            "columns": self.graph.column_count,
            "edges": self.graph.edges.tolist(),
            "form": self.form,
            "directed": self.directed,
            "sigma": self.sigma,
        } | {name: None if array is None else array.tolist() for name, array in arrays.items()}
