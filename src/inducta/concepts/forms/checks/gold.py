"""Comparison of the learned trees, and of neighbor joining, with a tree that is known."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from inducta.concepts.forms.checks.tree_distance import count_shared_quartets, list_splits
from inducta.concepts.forms.graph import Graph, make_graph
from inducta.concepts.forms.likelihoods.from_table import TableLikelihood
from inducta.concepts.forms.phylogeny.markov_model import MarkovModel
from inducta.concepts.forms.reader import StructureLike, read_structure
from inducta.concepts.forms.search.initialization import join_neighbors
from inducta.concepts.forms.structure import Structure
from inducta.core.array_types import Floats, Ints
from inducta.core.errors import InductaError
from inducta.core.formatting import format_table
from inducta.data.tables.table import Table, format_name_list

NEIGHBOR_JOINING = "neighbour joining"


@dataclass(frozen=True)
class TreeDistance:
    """The distances of the tree of one form, the phylogeny or neighbor joining from the gold tree.

    quartet_distance : the fraction of the gold tree's resolved quartets that this one lacks.
    robinson_foulds : the number of splits that only one of the two trees has.
    normalized_robinson_foulds : that number divided by the splits of both trees.
    """

    name: str
    quartet_distance: float
    robinson_foulds: int
    normalized_robinson_foulds: float


@dataclass(frozen=True)
class GoldComparison:
    """The distances from the gold tree, on the `entity_count` entities that it shares with a table.

    not_in_gold, not_in_table : the other entities of the table, and the other leaves.
    """

    trees: tuple[TreeDistance, ...]
    entity_count: int
    not_in_gold: tuple[str, ...]
    not_in_table: tuple[str, ...]

    def __getitem__(self, name: str) -> TreeDistance:
        return {tree.name: tree for tree in self.trees}[name]

    @property
    def caption(self) -> str:
        """The entities that were compared, and those that were not."""
        omitted = {"the gold tree": self.not_in_gold, "the table": self.not_in_table}
        notes = (f" Not in {key}: {format_name_list(v)}." for key, v in omitted.items() if v)
        return f"Distance from the gold tree, on {self.entity_count:,} entities.{''.join(notes)}"

    def format_rows(self) -> tuple[list[str], list[list[str]]]:
        """Return the header and the rows of the table of distances."""
        return ["tree", "quartet", "Robinson-Foulds"], [
            [
                tree.name,
                f"{tree.quartet_distance:.4f}",
                f"{tree.robinson_foulds} ({tree.normalized_robinson_foulds:.2f})",
            ]
            for tree in self.trees
        ]

    def __str__(self) -> str:
        return f"{self.caption}\n{format_table(*self.format_rows())}"


@dataclass(frozen=True)
class GoldTree:
    """A known tree, restricted to the entities of a table at `entity_indices`."""

    graph: Graph
    entity_indices: Ints
    not_in_table: tuple[str, ...]

    def compare_trees(
        self, likelihood: TableLikelihood, structures: Mapping[str, Structure]
    ) -> GoldComparison:
        """Compare the trees among `structures`, and the neighbor-joining tree of the table."""
        entities, distances = likelihood.table.entities, []
        edges = join_neighbors(_compute_distances(likelihood))
        baseline = make_graph(np.arange(len(entities)), edges, len(edges) + 1)
        quartet_count, splits = (
            count_shared_quartets(self.graph, self.graph),
            list_splits(self.graph),
        )
        graphs = {name: structure.graph for name, structure in structures.items()}
        for name, graph in (graphs | {NEIGHBOR_JOINING: baseline}).items():
            if graph.is_tree:
                tree = graph._replace(assignments=graph.assignments[self.entity_indices])
                quartet_distance = 1 - count_shared_quartets(self.graph, tree) / quartet_count
                difference = len(splits ^ (tree_splits := list_splits(tree)))
                normalized = difference / (len(splits) + len(tree_splits))
                distances.append(TreeDistance(name, quartet_distance, difference, normalized))
        not_in_gold = tuple(np.delete(entities, self.entity_indices).tolist())
        count = len(self.entity_indices)
        return GoldComparison(tuple(distances), count, not_in_gold, self.not_in_table)


def read_gold_tree(source: StructureLike, table: Table) -> GoldTree:
    """Read a tree whose leaves are entities of `table`, or aliases of them."""
    structure = read_structure(source)
    if not (isinstance(structure, Structure) and structure.graph.is_tree):
        raise InductaError("gold must be a tree, with one path between any two entities")
    indices = {name: index for index, name in enumerate(table.entities)}
    aliases = {alias: indices[name] for alias, name in table.aliases.items() if name in indices}
    # Newick reads an unquoted underscore as a space.
    indices = {name.replace("_", " "): i for name, i in (aliases | indices).items()} | indices
    leaves = {indices[name]: i for i, name in enumerate(structure.entities) if name in indices}
    not_in_table = tuple(name for name in structure.entities if name not in indices)
    graph = structure.graph._replace(assignments=structure.graph.assignments[[*leaves.values()]])
    if len(leaves) < 4:
        raise table.make_error(
            f"gold must share at least 4 entities with the table, got {len(leaves)}",
            f"The leaves of gold are {format_name_list(structure.entities)}",
        )
    if not list_splits(graph):
        raise table.make_error("gold must have a branch with 2 or more entities on each side")
    return GoldTree(graph, np.array([*leaves]), not_in_table)


def _compute_distances(likelihood: TableLikelihood) -> Floats:
    """Return the fraction of unshared categories, or for other tables the model's distances."""
    if model := MarkovModel.from_table(likelihood.table):
        return model.compute_distances()
    return likelihood.model.distances[np.ix_(likelihood.row_indices, likelihood.row_indices)]
