import math

import networkx
import numpy as np
import pytest
from pytest import approx

from inducta.concepts.forms.builtin_forms import FORMS
from inducta.concepts.forms.discovery import discover_form
from inducta.concepts.forms.graph import compute_fingerprint, make_graph
from inducta.concepts.forms.likelihoods.from_table import build_likelihood
from inducta.concepts.forms.membership import is_member
from inducta.concepts.forms.productions import Production, define_form, iter_productions
from inducta.concepts.forms.search.proposals import propose_graph, sort_neighbors
from inducta.core.errors import InductaError
from inducta.data.tables.reader import read_table


def iter_random_walk(form, entity_count, step_count):
    """Yield `step_count` graphs of a random walk in `form`, starting from a single cluster."""
    rng = np.random.default_rng(0)
    distances = np.abs(np.subtract.outer(*[np.arange(entity_count, dtype=float)] * 2))
    graph, neighbors = make_graph([0] * entity_count, [], 1), sort_neighbors(distances)
    for _ in range(step_count):
        yield graph
        graph = propose_graph(form.shape, graph, distances, neighbors, rng)[0]


def enumerate_structures(form, entity_count):
    return {
        compute_fingerprint(graph): graph for graph in iter_random_walk(form, entity_count, 12_000)
    }.values()


@pytest.mark.parametrize("name", ["partition", "chain", "ring", "hierarchy", "tree"])
def test_prior_sums_to_one_over_reachable_structures(name):
    form = FORMS[name]
    assert sum(
        math.exp(form.compute_log_prior(g)) for g in enumerate_structures(form, 4)
    ) == approx(1, abs=1e-12)


@pytest.mark.parametrize(
    "name", ["partition", "chain", "ring", "hierarchy", "tree", "grid", "cylinder"]
)
def test_propose_graph_preserves_form(name):
    assert all(is_member(FORMS[name], graph) for graph in iter_random_walk(FORMS[name], 9, 600))


def test_propose_graph_preserves_single_hierarchy_root():
    form = FORMS["hierarchy"]
    assert all(is_member(form, graph, directed=True) for graph in iter_random_walk(form, 9, 600))


def test_fingerprint_matches_tree_isomorphism():
    def hash_graph(graph):
        network = networkx.Graph(graph.edges.tolist())
        network.add_edges_from((f"e{i}", c) for i, c in enumerate(graph.assignments.tolist()))
        networkx.set_node_attributes(
            network, {n: str(n) * isinstance(n, str) for n in network}, "name"
        )
        return networkx.weisfeiler_lehman_graph_hash(network, node_attr="name", iterations=8)

    pairs = {
        (compute_fingerprint(graph), hash_graph(graph))
        for graph in iter_random_walk(FORMS["tree"], 6, 500)
    }
    assert len(pairs) == len(dict(pairs)) == len({shape for _, shape in pairs}) > 50


@pytest.mark.parametrize("name", ["partition", "chain", "ring", "hierarchy", "tree"])
def test_discover_form_finds_enumerated_optimum(name):
    table, form = read_table(read_table("example:creatures").values[[0, 1, 9, 13]]), FORMS[name]
    model = build_likelihood(table).model
    expected = max(
        model.fit_graph(g).log_likelihood + form.compute_log_prior(g)
        for g in enumerate_structures(form, 4)
    )
    assert discover_form(table, name, jobs=1).best.log_score == approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "production", "directed"),
    [
        ("partition", ";", False),
        ("chain", "u>v; in: u; out: v", False),
        ("chain", "u>v; in: u; out: v", True),
        ("order", "u>v; in: u v; out: u v", True),
        ("ring", "u>v; in: u; out: v; loop", False),
    ],
)
def test_production_count_matches_builtin_formula(name, production, directed):
    for cluster_count in range(1, 12):
        actual = Production.from_text(production).compute_log_count(cluster_count, directed)
        assert actual == approx(FORMS[name].compute_log_count(cluster_count, directed))


def test_production_counts_rooted_trees_and_hierarchies():
    trees, hierarchies = (
        Production.from_text("w>u w>v; in: w"),
        Production.from_text("u>v; in: u; out: u"),
    )
    assert [round(math.exp(trees.compute_log_count(k, False))) for k in (3, 4, 5, 6)] == [
        3,
        15,
        105,
        945,
    ]
    assert [round(math.exp(hierarchies.compute_log_count(k, False))) for k in (3, 4, 5)] == [
        3,
        16,
        125,
    ]


def test_all_productions_round_trip_through_text():
    productions = set(iter_productions())
    assert len(productions) == 4096
    assert all(Production.from_text(str(production)) == production for production in productions)


def test_derived_chain_scores_as_builtin_chain():
    table = read_table(read_table("example:creatures").values[[0, 1, 3, 4, 9, 10, 13, 14]])
    derived = discover_form(table, [define_form("path", "u>v; in: u; out: v")], jobs=1)
    assert derived.best.log_score == approx(discover_form(table, "chain").best.log_score, abs=1e-3)


@pytest.mark.parametrize("text", ["u>u", "u>x", "inn: u"])
def test_define_form_rejects_invalid_production(text):
    with pytest.raises(InductaError, match="invalid clause"):
        define_form("invalid", text)


@pytest.mark.parametrize(("name", "production"), [("chain", "u>v; in: u; out: v"),
                                                  ("tree", "w>u w>v; in: w")])  # fmt: skip
def test_quick_derivation_search_approaches_builtin_score(name, production):
    forms = [name, define_form("custom", production)]
    result = discover_form("example:creatures", forms, effort="quick", jobs=1)
    assert result["custom"].log_score == approx(result[name].log_score, abs=3)
