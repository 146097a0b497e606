"""Bootstrap support for each form, and for each edge of its structure."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inducta.concepts.forms.graph import Graph
from inducta.concepts.forms.ranking import FormRanking, FormScore
from inducta.concepts.forms.structure import Structure
from inducta.core.array_types import Floats


def _compute_edge_support(graph: Graph, replicate: Graph) -> Floats:
    """Return the support of `replicate`, a graph on the same entities, for each edge of `graph`.

    If both are trees, it is 1 if `replicate` has the edge's split of the entities, and else 0.
    Otherwise it is the fraction of the entity pairs across the edge that are in the same or in
    adjacent clusters of `replicate`, or NaN if one end of the edge is empty.
    """
    if graph.is_tree and replicate.is_tree:
        splits = set(replicate.compute_splits())
        return np.array([split in splits for split in graph.compute_splits()], dtype=float)
    adjacency, clusters = np.eye(replicate.cluster_count), replicate.assignments
    adjacency[tuple(replicate.edges.T)] = adjacency[tuple(replicate.edges.T[::-1])] = 1
    membership = np.eye(graph.cluster_count)[graph.assignments]
    adjacent_counts = membership.T @ adjacency[clusters][:, clusters] @ membership
    pair_counts = graph.cluster_sizes[graph.edges].prod(axis=1)
    return adjacent_counts[tuple(graph.edges.T)] / np.where(pair_counts, pair_counts, np.nan)


def _add_edge_support(structure: Structure, replicates: Sequence[Graph]) -> Structure:
    supports = [_compute_edge_support(structure.graph, graph) for graph in replicates]
    return replace(structure, support=np.mean(supports, axis=0) if supports else None)


def _add_form_support(score: FormScore, replicates: Sequence[FormRanking]) -> FormScore:
    graphs = [s.structure.graph for ranking in replicates for s in ranking if s.form == score.form]
    structure = _add_edge_support(score.structure, graphs)
    win_count = sum(ranking.winner == score.form for ranking in replicates)
    return replace(score, structure=structure, support=win_count / len(replicates))


def add_support(ranking: FormRanking, replicates: Sequence[FormRanking]) -> FormRanking:
    """Return `ranking` with the support of its forms and edges in the resamples' `replicates`."""
    note = f"Support is from {len(replicates):,} resamples, each searched at quick effort."
    phylogenies = [replicate.phylogeny.graph for replicate in replicates if replicate.phylogeny]
    return replace(
        ranking,
        phylogeny=ranking.phylogeny and _add_edge_support(ranking.phylogeny, phylogenies),
        forms=tuple(_add_form_support(score, replicates) for score in ranking),
        no_structure=_add_form_support(ranking.no_structure, replicates),
        notes=(*ranking.notes, note),
    )
