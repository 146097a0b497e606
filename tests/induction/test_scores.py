import math
from itertools import product

import numpy as np
import pytest
from pytest import approx

import inducta
from inducta.induction.families import detect_family
from inducta.induction.scores.mdl import compute_adaptive_cost
from inducta.induction.scores.registry import SCORES

LOG_2 = math.log(2)


def score_grammar_text(rules, corpus, score):
    grammar = inducta.Grammar.from_text(rules)
    return inducta.compare(corpus, grammar, score=score, count="tokens", search=False)["given"]


def test_perfors_score_matches_manual_calculation():
    actual = score_grammar_text("S -> A S 'b' | 'b'\nA -> 'a'", ["a b b", "b"], "perfors")
    nonterminal_count, rule_count, symbol_count = 2, 2 + 1, 3 + 1 + 1
    size_cost = (nonterminal_count + rule_count + symbol_count) * LOG_2
    assert -actual.log_prior == approx(size_cost + math.log(100) + symbol_count * math.log(4))
    assert actual.log_likelihood == approx(math.log(1 / 3) + 2 * math.log(2 / 3))


def test_perfors_prior_uses_regular_notation():
    actual = score_grammar_text("S -> 'a' T\nT -> 'b' S | 'b'", ["a b", "a b a b"], "perfors")
    shape_cost, word_cost, state_cost = 3 * LOG_2, 3 * LOG_2, 2 * LOG_2
    expected = (2 + 3) * LOG_2 + math.log(100) + shape_cost + word_cost + state_cost
    assert -actual.log_prior == approx(expected)


def test_integrated_score_is_exact_without_ambiguity():
    rules, corpus = "S -> A S 'b' | 'b'\nA -> 'a'", ["a b b", "b"]
    actual = score_grammar_text(rules, corpus, "integrated")
    assert math.exp(actual.log_likelihood) == approx(1 / 12)  # the integral of p (1 - p)²
    perfors = score_grammar_text(rules, corpus, "perfors")
    assert actual.log_prior == approx(perfors.log_prior + math.log(100 * 2))


def test_integrated_score_is_lower_bound_with_ambiguity():
    actual = score_grammar_text("S -> 'a' S | S 'a' | 'a'", ["a a a", "a"], "integrated")
    draws = np.random.default_rng(0).dirichlet(np.ones(3), 200_000)
    exact = math.log(np.mean((1 - draws[:, 2]) ** 2 * draws[:, 2] ** 2))
    assert exact - 1 < actual.log_likelihood < exact


def test_adaptive_code_matches_sequential_prediction():
    assert compute_adaptive_cost([1, 2], 4) / LOG_2 == approx(5.907, abs=1e-3)
    total = sum(
        math.exp(-compute_adaptive_cost(np.bincount(sequence), 3))
        for sequence in product(range(3), repeat=4)
    )
    assert total == approx(1)
    new_rule_probs, reuse_probs = (1, 1 / 2), (1 / 3, 2 / 4)
    log_likelihood = SCORES["adaptive"].log_likelihood(np.array([3.0, 1.0]), np.array([0, 0]))
    assert math.exp(log_likelihood) == approx(math.prod(new_rule_probs + reuse_probs))


def test_dowman_cost_of_long_rule_equals_binarized_cost():
    def compute_bits(rules):
        grammar = inducta.Grammar.from_text(rules)
        result = inducta.induce(["a b a"], grammar=grammar, search="none", score="dowman")
        return result.grammar_bits, result.data_bits

    expected = compute_bits("S -> A X\nX -> B A\nA -> 'a'\nB -> 'b'")
    assert compute_bits("S -> 'a' 'b' 'a'") == approx(expected)


@pytest.mark.parametrize(
    ("rules", "family"),
    [
        ("S -> 'a' 'b' | 'c'", "flat"),
        ("S -> 'a' S | 'b' S | 'a'", "one-state"),
        ("S -> W S | W\nW -> 'a' | 'b'", "one-state"),
        ("S -> S W | W\nW -> 'a' | 'b'", "one-state"),
        ("S -> S 'a' | 'b'", "regular"),
        ("S -> 'a' T\nT -> 'b' S | 'b'", "regular"),
        ("S -> 'a' 'b' S | 'c'", "regular"),
        ("S -> P S | P\nP -> 'a' 'b'", "context-free"),
        ("S -> 'a' S 'b' | 'c'", "context-free"),
    ],
)
def test_detect_family_returns_most_restrictive_family(rules, family):
    assert detect_family(inducta.Grammar.from_text(rules).coded) == family


def test_perfors_score_matches_reference_values_on_adam(shared_data):
    directory = shared_data / "benchmarks"
    corpus, grammar = directory / "adam-types.txt", directory / "adam-sparse.pcfg"
    result = inducta.compare(corpus, grammar, score="perfors", search=False)
    costs = {entry.name: (-entry.log_prior, -entry.log_likelihood) for entry in result.grammars}
    assert costs["flat"] == approx((66_269, 17_097), abs=1)
    assert costs["one-state"] == approx((191, 36_313), abs=1)
    assert costs["adam-sparse"][1] == approx(26_060.1, abs=0.1)
