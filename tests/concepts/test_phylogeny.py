import itertools
import math

import numpy as np
import pytest
from pytest import approx

from inducta.concepts.forms.checks.tree_distance import list_splits
from inducta.concepts.forms.discovery import discover_form
from inducta.concepts.forms.graph import make_graph
from inducta.concepts.forms.phylogeny import search
from inducta.concepts.forms.phylogeny.markov_model import RATES, MarkovModel
from inducta.data.tables.table import Table

EDGES = {(0, 6): 0.1, (1, 6): 0.9, (2, 7): 0.1, (3, 8): 0.9, (4, 9): 0.2, (5, 9): 0.3}
EDGES |= {(6, 7): 0.15, (7, 8): 0.15, (8, 9): 0.2}
NAMES = tuple("abcdef")


def build_tree(edges):
    tree = [{} for _ in range(10)]
    for (a, b), length in edges.items():
        tree[a][b] = tree[b][a] = length
    return tree


def sample_blocks(feature_count, category_count=3):
    """Return the indicators of features that evolve along `EDGES`."""
    rng, tree = np.random.default_rng(0), build_tree(EDGES)
    rates = rng.choice(RATES.ravel(), feature_count)
    categories, queue = {6: rng.integers(category_count, size=feature_count)}, [6]
    for node in queue:
        for child in tree[node].keys() - categories.keys():
            is_kept = rng.random(feature_count) < np.exp(-rates * tree[node][child])
            redrawn = rng.integers(category_count, size=feature_count)
            categories[child] = np.where(is_kept, categories[node], redrawn)
            queue.append(child)
    return list(np.eye(category_count)[np.array([categories[leaf] for leaf in range(6)]).T])


def compute_log_likelihood(model, tree):
    partials, ((fork, length),) = model.compute_partials(tree), tree[0].items()
    root = model.propagate_partial(partials[fork, 0], length).multiply(partials[0, fork])
    return model.compute_log_likelihood(root)


def enumerate_likelihood(block):
    """Return the probability of one feature, as a sum over the categories of all nodes."""
    k, total = block.shape[1], 0.0
    allowed = [np.flatnonzero(row != 0) for row in block] + [range(k)] * 4
    for rate, states in itertools.product(RATES.ravel(), itertools.product(*allowed)):
        kept = {edge: math.exp(-rate * length) for edge, length in EDGES.items()}
        steps = (p * (states[a] == states[b]) + (1 - p) / k for (a, b), p in kept.items())
        total += math.prod(steps) / k / len(RATES)
    return total


def test_likelihood_matches_enumeration():
    blocks = sample_blocks(3) + sample_blocks(2, category_count=2)
    blocks[0][2], blocks[1][4] = np.nan, [1, 0, 1]
    expected = sum(math.log(enumerate_likelihood(block)) for block in blocks)
    assert compute_log_likelihood(MarkovModel.from_blocks(blocks), build_tree(EDGES)) == approx(
        expected
    )


@pytest.mark.parametrize("fork", [6, 7, 9])
def test_regraft_gain_matches_likelihood_of_new_tree(fork):
    model, tree = MarkovModel.from_blocks(sample_blocks(20)), build_tree(EDGES)
    regrafts = list(search._iter_regrafts(model, tree, model.compute_partials(tree), fork))
    expected = [
        compute_log_likelihood(model, search._apply_regrafts(tree, [regraft]))
        - compute_log_likelihood(model, tree)
        for regraft in regrafts
    ]
    assert len(regrafts) >= 8
    assert [regraft.gain for regraft in regrafts] == approx(expected)


def test_search_recovers_tree_from_wrong_initial_tree(monkeypatch):
    wrong_edges = [(1, 6), (3, 6), (0, 7), (4, 8), (2, 9), (5, 9), (6, 7), (7, 8), (8, 9)]
    monkeypatch.setattr(search, "join_neighbors", lambda distances: wrong_edges)
    *_, (actual, _) = search._iter_phylogenies(MarkovModel.from_blocks(sample_blocks(3000)), NAMES)
    assert list_splits(actual.graph) == list_splits(make_graph(range(6), EDGES, 10))
    assert sorted(actual.lengths) == approx(sorted(EDGES.values()), abs=0.1)


def test_bootstrap_adds_support_to_phylogeny():
    features = tuple(f"f{index // 3}" for index in range(900))
    table = Table(
        NAMES, tuple(map(str, range(900))), np.hstack(sample_blocks(300)), column_features=features
    )
    phylogeny = discover_form(table, "tree", bootstrap=4, effort="quick", jobs=1).phylogeny
    assert phylogeny.support.mean() > 0.8
    assert phylogeny.to_newick().count("(") == 4  # one for each fork, and none around a leaf
