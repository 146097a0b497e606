"""Scoring of a supplied structure, without search."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from inducta.concepts.forms.checks.gold import read_gold_tree
from inducta.concepts.forms.checks.sample_size import build_calibrated_likelihood
from inducta.concepts.forms.graph import Graph, make_graph
from inducta.concepts.forms.membership import is_member, renumber_lattice
from inducta.concepts.forms.ranking import FormRanking
from inducta.concepts.forms.reader import StructureLike, read_structure
from inducta.concepts.forms.search.racing import RestartResult
from inducta.concepts.forms.structure import Structure
from inducta.concepts.forms.verdict import rank_forms
from inducta.core.errors import InductaError
from inducta.core.provenance import Provenance, compute_sha256
from inducta.data.tables.reader import TableLike, TableOptions, as_table
from inducta.data.tables.table import Table, format_name_list


def score_structure(
    table: Table | TableLike,
    structure: StructureLike,
    forms: Sequence[str] | str | None = None,
    *,
    sample_size: int | None = None,
    gold: StructureLike | None = None,
    **reading: Unpack[TableOptions],
) -> FormRanking:
    """Score `structure` on `table`, without search, under each built-in form that it belongs to.

    structure : any source of `read_structure`. Its edge lengths are fitted again.
    sample_size, gold : as for `discover_form`.
    """
    likelihood = build_calibrated_likelihood(as_table(table, **reading), sample_size)
    structure, table = read_structure(structure), likelihood.table
    if not isinstance(structure, Structure):
        raise InductaError("structure must be a tree or a list of edges, got coordinates")
    if unmatched := sorted(set(structure.entities) ^ set(table.entities)):
        raise table.make_error(f"only one of table and structure has {format_name_list(unmatched)}")
    indices = {name: index for index, name in enumerate(structure.entities)}
    assignments = structure.graph.assignments[[indices[name] for name in table.entities]]
    distinct = assignments[likelihood.distinct_entities]
    if (assignments != distinct[likelihood.row_indices]).any():
        raise table.make_error("structure separates entities whose rows are identical")
    graph = renumber_lattice(_normalize_graph(structure.graph._replace(assignments=distinct)))
    selected = [
        form
        for form in likelihood.select_forms(forms)
        if is_member(form, graph, directed=table.is_relation and form.directed)
    ]
    if not selected:
        raise InductaError(
            f"structure belongs to {f'none of the forms {forms}' if forms else 'no built-in form'}",
            remedy="A tree needs three-way forks, and only trees and lattices have empty clusters",
        )
    fitted = selected if table.is_relation else selected[:1]  # features give all the same fit
    results = [RestartResult(form, 0, likelihood.fit_graph(form, graph)) for form in fitted]
    options = {"kind": table.kind, "structure": compute_sha256(graph.cache_key)}
    ranking = rank_forms(likelihood, selected, results, Provenance(table.sha256, options))
    if gold is not None:
        comparison = read_gold_tree(gold, table).compare_trees(likelihood, ranking.structures)
        ranking = replace(ranking, gold=comparison)
    note = "The structure was supplied, and no search was run."
    return replace(ranking, notes=(*ranking.notes, note))


def _normalize_graph(graph: Graph) -> Graph:
    """Remove duplicate edges, and make a tree with empty forks unrooted, with entities at leaves.

    In Newick, a leaf whose sibling is a clade attaches directly to their fork. Such leaves are
    moved to a new cluster.
    """
    pairs = {frozenset(edge): edge for edge in graph.edges.tolist()}
    graph = make_graph(graph.assignments, pairs.values(), graph.cluster_count, graph.column_count)
    sizes, n = graph.cluster_sizes, len(graph.assignments)
    if not graph.is_tree or sizes.all():
        return graph
    edges, labels = graph.edges.tolist(), graph.assignments.copy()
    for leaf, fork in enumerate(np.flatnonzero(sizes * (graph.degrees > 1)), graph.cluster_count):
        labels[labels == fork] = leaf
        edges.append([fork, leaf])
    for redundant in np.flatnonzero((sizes == 0) & (graph.degrees == 2)):
        bypass = [a + b - redundant for a, b in edges if redundant in (a, b)]
        edges = [edge for edge in edges if redundant not in edge] + [bypass]
    nodes, renumbered = np.unique(np.concatenate([labels, np.ravel(edges)]), return_inverse=True)
    return make_graph(renumbered[:n], renumbered[n:].reshape(-1, 2), len(nodes))
