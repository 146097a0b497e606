import json
import math
import os
import subprocess
import sys
from collections import Counter
from itertools import product

import numpy as np
import pytest
from naive import (
    SENTENCES,
    CycleError,
    compute_inside_table,
    compute_tree_prob,
    enumerate_trees,
    make_random_grammar,
)
from pytest import approx

from inducta.core.errors import InductaError
from inducta.evaluation.brackets import extract_brackets
from inducta.grammar.grammar import Grammar
from inducta.grammar.parsing import chart, dense_chart, forest
from inducta.grammar.parsing.binarization import binarize_rules
from inducta.grammar.parsing.spans import Branching, find_spans
from inducta.grammar.rules import Rule, Terminal

SHAPES = {
    "any": {},
    "no empty rules": {"lengths": (1, 1, 2, 2, 3)},
    "right-linear": {"side": -1},
    "left-linear": {"side": 0},
}
parametrize_grammars = pytest.mark.parametrize(
    "grammar",
    [
        pytest.param(make_random_grammar(seed, **options), id=f"{shape}-{seed}")
        for shape, options in SHAPES.items()
        for seed in range(25 if shape == "any" else 10)
    ],
)


def make_dense_grammar(seed=0, size=4):
    rng = np.random.default_rng(seed)
    names = [f"X{index}" for index in range(size)]
    shapes = [*product(names, repeat=2), (Terminal("a"),), ("B",)]
    rules = [
        Rule(lhs, rhs, prob)
        for lhs in names
        for rhs, prob in zip(shapes, rng.dirichlet(np.ones(len(shapes))), strict=True)
    ]
    return Grammar([*rules, Rule("B", ("C",)), Rule("C", (Terminal("b"),))])


def assert_brackets_match_enumeration(grammar, table, words, bracketing):
    trees = enumerate_trees(grammar, table, "S", words)
    expected = Counter()
    for tree, prob, _ in trees:
        for span in extract_brackets(tree):
            expected[span] += prob / table["S", words]
    spans = extract_brackets(bracketing.tree) - {(0, len(words))}
    actual = {(start, end): prob for _, start, end, prob in bracketing.brackets}
    assert actual == approx({span: expected[span] for span in spans}, rel=1e-6)


@parametrize_grammars
def test_bracket_probabilities_match_enumeration(grammar):
    table = compute_inside_table(grammar)
    counts, bracketings = grammar.parse_counts(SENTENCES), grammar.compute_bracketings(SENTENCES)
    for words, count, bracketing in zip(SENTENCES, counts, bracketings, strict=True):
        assert (bracketing is None) == (count == 0)
        if 0 < count <= 500:
            assert_brackets_match_enumeration(grammar, table, words, bracketing)


@pytest.mark.parametrize(
    ("rules", "sentence", "expected"),
    [
        ("S -> A 'c' [0.7] | 'a' 'b' 'c' [0.3]\nA -> B\nB -> A | 'a' 'b'", "a b c", [0.7]),
        ("S -> 'c' A [0.7] | 'c' 'a' 'b' [0.3]\nA -> 'a' 'b'", "c a b", [0.7]),
        ("S -> A A [0.6] | A 'a' 'a' [0.4]\nA -> 'a' 'a'", "a a a a", [1, 0.6]),
        ("S -> 'c' A [0.6] | 'c' 'x y' 'b' [0.4]\nA -> 'x y' 'b'", ("c", "x y", "b"), [0.6]),
        ("S -> 'c' A [0.8] | 'c' 'a' 'b' E [0.2]\nA -> E B E\nB -> 'a' 'b'\nE ->", "c a b", [0.8]),
    ],
    ids=["unary cycle", "auxiliary symbol", "repeated substring", "multi-word", "empty rules"],
)
def test_bracket_probability_counts_each_span_once(rules, sentence, expected):
    (bracketing,) = Grammar.from_text(rules).compute_bracketings([sentence])
    assert [bracket.probability for bracket in bracketing.brackets] == approx(expected)


def test_parse_command_prints_bracket_probabilities(inducta_cli, tmp_path):
    grammar, corpus = tmp_path / "g.pcfg", tmp_path / "s.txt"
    grammar.write_text("S -> 'c' A [0.7] | 'c' 'a' 'b' [0.3]\nA -> 'a' 'b'")
    corpus.write_text("c a b\n\nb\n")
    assert inducta_cli("parse", grammar, corpus, "--brackets").out == "c [a b]0.70\n\n\n"
    rows = json.loads(inducta_cli("parse", grammar, corpus, "--brackets", "--json").out)[
        "sentences"
    ]
    bracket = {"label": "A", "start": 1, "end": 3, "probability": approx(0.7)}
    assert [row["brackets"] for row in rows] == [[bracket], [], []]
    assert "combined" in inducta_cli("parse", grammar, corpus, "--brackets", "--best", "2").err


@parametrize_grammars
def test_chart_matches_enumeration(grammar):
    table = compute_inside_table(grammar)
    probs = np.exp(grammar.log_probs(SENTENCES))
    assert probs == approx([table["S", words] for words in SENTENCES], rel=1e-7, abs=0)
    results = zip(
        SENTENCES, grammar.parse_counts(SENTENCES), grammar.parses(SENTENCES), strict=True
    )
    for words, count, best in results:
        if count > 500:
            if count == math.inf and len(words) < 2:
                with pytest.raises(CycleError):
                    enumerate_trees(grammar, table, "S", words)
            continue
        trees = enumerate_trees(grammar, table, "S", words)
        assert count == len(trees)
        ranked = grammar.best_parses(words, 1000)
        assert Counter(parse.tree for parse in ranked) == Counter(tree for tree, _, _ in trees)
        sorted_probs = sorted((prob for _, prob, _ in trees), reverse=True)
        assert [math.exp(parse.log_prob) for parse in ranked] == approx(
            sorted_probs, rel=1e-9, abs=0
        )
        assert (
            compute_tree_prob(grammar, best) == approx(sorted_probs[0], rel=1e-9, abs=0)
            if trees
            else best is None
        )
        expected = dict.fromkeys(grammar.rules, 0.0)
        for _, prob, rules in trees:
            for rule in rules:
                expected[rule] += prob / sum(sorted_probs)
        assert grammar.expected_counts([words]) == approx(expected)


@parametrize_grammars
def test_expected_counts_match_likelihood_gradient(grammar):
    parse_chart, weights = grammar.build_chart(SENTENCES), np.array(list(grammar.coded.values()))
    frequencies = np.arange(len(SENTENCES), dtype=float) + 1
    log_probs, counts = parse_chart.compute_expected_counts(weights, frequencies)
    parsed = log_probs > -np.inf
    for rule, perturbation in enumerate(1e-6 * np.eye(len(weights))):
        up, down = (
            parse_chart.compute_log_probs(weights * np.exp(sign * perturbation))[parsed]
            for sign in (1, -1)
        )
        assert counts[rule] == approx(frequencies[parsed] @ (up - down) / 2e-6, rel=1e-5, abs=1e-5)


@parametrize_grammars
def test_best_parses_are_distinct_and_sorted_with_cycles(grammar):
    for words, best in list(zip(SENTENCES, grammar.parses(SENTENCES), strict=True))[:7]:
        ranked = grammar.best_parses(words, 20)
        probs = [compute_tree_prob(grammar, parse.tree) for parse in ranked]
        assert len({parse.tree for parse in ranked}) == min(20, grammar.parse_count(words))
        assert probs == approx(sorted(probs, reverse=True), rel=1e-9, abs=0)
        assert all(parse.tree.leaves() == words for parse in ranked)
        assert best == (ranked[0].tree if ranked else None)


@parametrize_grammars
def test_normal_form_preserves_probabilities(grammar):
    normal = grammar.to_chomsky_normal_form()
    assert normal.log_probs(SENTENCES) == approx(grammar.log_probs(SENTENCES), rel=1e-6)
    for rule in normal.rules:
        shape = [type(symbol) for symbol in rule.rhs]
        assert shape in ([str, str], [Terminal]) or (rule.lhs, shape) == (normal.start, [])
    assert Grammar.from_text(normal.to_text()) == normal


@pytest.mark.parametrize("seed", range(12))
def test_chart_is_invariant_to_batch_and_chunk_size(seed, monkeypatch):
    grammar = make_random_grammar(seed)

    def compute_results():
        counts = list(grammar.expected_counts(SENTENCES).values())
        return grammar.log_probs(SENTENCES), counts, grammar.parse_counts(SENTENCES)

    unbatched, trees = compute_results(), grammar.parses(SENTENCES)
    monkeypatch.setattr(forest, "MAX_CHUNK_EDGES", 7)
    monkeypatch.setattr(chart, "_MAX_BATCH_SPANS", 30)
    for actual, expected in zip(compute_results(), unbatched, strict=True):
        assert actual == approx(expected)
    assert grammar.parses(SENTENCES) == trees


def test_sample_parses_matches_posterior():
    grammar = Grammar.from_text("S -> S S [.3] | A [.3] | 'a' [.4]\nA -> S [.2] | 'a' [.7] | [.1]")
    draws = Counter(grammar.sample_parses("a a", 4000, seed=1))
    total = grammar.log_prob("a a")
    for tree, log_prob in grammar.best_parses("a a", 8):
        prob = math.exp(log_prob - total)
        assert abs(draws[tree] - 4000 * prob) < 4 * math.sqrt(4000 * prob)
    assert grammar.sample_parses("b", 5) == []


def test_dense_chart_matches_forest(monkeypatch):
    grammar = make_dense_grammar()
    sentences = [*SENTENCES, ("a", "c"), tuple("ab" * 10)]
    monkeypatch.setattr(dense_chart, "MIN_DENSE_WORK", 0)
    assert dense_chart.is_dense_chart_faster(binarize_rules(list(grammar.coded)), 1)
    dense_results = grammar.log_probs(sentences), grammar.expected_counts(sentences)
    monkeypatch.setattr(chart, "is_dense_chart_faster", lambda grammar, split_count: False)
    assert dense_results[0] == approx(grammar.log_probs(sentences))
    assert dense_results[1] == approx(grammar.expected_counts(sentences))


def test_chart_avoids_underflow_on_long_sentence():
    log_catalan = math.lgamma(399) - math.lgamma(200) - math.lgamma(201)
    exact = log_catalan + 199 * math.log(0.5) + 200 * math.log(1e-6)
    sparse = Grammar.from_text("S -> S S [0.5] | 'a' [0.000001] | 'b' [0.499999]")
    names = ["S", "T", "U", "V"]
    pairs = " | ".join(f"{left} {right} [0.03125]" for left, right in product(names, repeat=2))
    dense = Grammar.from_text("\n".join(f"{name} -> {pairs} | 'a' [1e-6] | 'b'" for name in names))
    for grammar in sparse, dense:
        assert grammar.log_prob(["a"] * 200) == approx(exact)
        assert sum(grammar.expected_counts([["a"] * 200]).values()) == approx(399)
    assert sparse.parse_count(["a"] * 200) == math.comb(398, 199) // 200


@pytest.mark.parametrize("rule", ["W S", "S W"])
def test_find_spans_is_linear_for_regular_grammar(rule):
    grammar = Grammar.from_text(f"S -> {rule} | W\nW -> 'a' | 'b'")
    tokens = np.random.default_rng(0).integers(2, size=5000).tolist()
    branching = Branching(binarize_rules(list(grammar.coded)).branching)
    assert len(find_spans([tokens], branching).token) <= 5003
    words = ["ab"[token] for token in tokens]
    assert grammar.log_prob(words) == approx(5000 * math.log(0.25))
    assert grammar.parse(words).leaves() == tuple(words)


def test_log_prob_rejects_overlong_sentence():
    with pytest.raises(InductaError, match="5,000 tokens"):
        Grammar.from_text("S -> S S | 'a'").log_prob(["a"] * 5000)


def test_kernels_pass_bounds_check():
    selection = "matches_enumeration or matches_forest or chunk_size or underflow"
    command = [sys.executable, "-m", "pytest", "-qx", __file__, "-k", selection]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
