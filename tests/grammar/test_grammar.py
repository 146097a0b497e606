"""Edge cases of grammars, and the public benchmarks."""

import math

import pytest
from pytest import approx

from inducta.data.reading import read_corpus
from inducta.grammar.estimation import fit
from inducta.grammar.grammar import Grammar
from inducta.storage.text_decoding import read_text


def compute_prob(text, sentence):
    return math.exp(Grammar.from_text(text).log_prob(sentence))


def test_grammar_supports_empty_rule():
    text = "S -> A 'b' [1.0]\nA -> 'a' [0.5] | [0.5]"
    assert (compute_prob(text, "b"), compute_prob(text, "a b")) == approx((0.5, 0.5))
    assert str(Grammar.from_text(text).parse("b")) == "(S (A) b)"


def test_grammar_supports_unary_cycle():
    grammar = Grammar.from_text("S -> A [0.5] | 'a' [0.5]\nA -> S [0.5] | 'b' [0.5]")
    assert math.exp(grammar.log_prob("a")) == approx(2 / 3)
    assert str(grammar.parse("a")) == "(S a)"
    assert grammar.parse_count("a") == math.inf


def test_log_prob_sums_cycle_with_probability_near_one():
    assert compute_prob("S -> S [0.999999] | 'a' [0.000001]", "a") == approx(1)


def test_log_prob_solves_critical_empty_cycle():
    assert compute_prob("S -> S S [0.5] | [0.5]", "") == approx(1, rel=1e-6)


def test_from_text_reads_exponent():
    assert compute_prob("S -> 'a' [1e-05] | 'b' [0.99999]", "a") == approx(1e-5)


def test_from_text_reads_treebank_symbols():
    grammar = Grammar.from_text("NP -> PRP$ N'\nPRP$ -> 'my'\nN' -> 'dog'")
    assert str(grammar.parse("my dog")) == "(NP (PRP$ my) (N' dog))"


def test_from_text_defaults_to_uniform_probabilities():
    assert compute_prob("S -> 'a' | 'b' | 'c' S", "c a") == approx(1 / 9)


def test_parse_count_equals_catalan_number():
    grammar = Grammar.from_text("S -> S S | 'a'")
    assert grammar.parse_count(["a"] * 16) == 9_694_845
    assert grammar.log_prob(["a"] * 16) == approx(math.log(9_694_845 / 2**31))
    assert len(grammar.best_parses(["a"] * 16, 50)) == 50


def test_log_prob_avoids_underflow_on_rare_tokens():
    grammar = Grammar.from_text("S -> W S [.5] | W [.5]\nW -> 'a' [0.000001] | 'b' [0.999999]")
    assert grammar.log_prob(["a"] * 60) == approx(60 * math.log(5e-7))
    assert grammar.parse(["a"] * 60).leaves() == ("a",) * 60


def test_normal_form_preserves_long_and_unary_rules():
    grammar = Grammar.from_text("S -> 'a' S 'b' [.3] | T [.7]\nT -> 'c' [.4] | 'c' 'c' [.6]")
    assert math.exp(grammar.to_chomsky_normal_form().log_prob("a c b")) == approx(0.3 * 0.7 * 0.4)


def test_sample_conditions_on_finite_trees():
    sentences = Grammar.from_text("S -> S S [0.9] | 'a' [0.1]").sample(5000)
    assert sentences.count(("a",)) / 5000 == approx(0.1 / (1 / 9), abs=0.02)


def test_sample_terminates_for_critical_grammar():
    sentences = Grammar.from_text("S -> S S | 'a'").sample(1000)
    assert sentences.count(("a",)) / 1000 == approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("N -> 'dogs'\nS -> N V\nV -> 'bark'", "S"),
        ("N -> 'dogs'\nVP -> V\nClause -> N VP\nV -> 'bark'", "Clause"),
        ("NP -> D N\nS -> NP 'run'\nD -> 'the'\nN -> 'dogs'", "S"),
        ("S -> 'a'\nQ -> S 'eh'", "S"),
        ("X -> 'a' | 'b' Y\nY -> 'c' X", "X"),
        ("NP -> 'the' N\nN -> 'dog'\nUnused -> A B C\nA -> 'a'\nB -> 'b'\nC -> 'c'", "NP"),
        ("%start N\nS -> N N\nN -> 'dogs'", "N"),
    ],
)
def test_grammar_infers_start_symbol(text, start):
    grammar = Grammar.from_text(text)
    assert grammar.start == Grammar.from_text(grammar.to_text()).start == start


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("S -> 'a' S 'b' | 'c'", ["S"]),
        ("S -> 'a' T | 'c'\nT -> S 'b'", ["S", "T"]),
        ("S -> A B\nA -> 'a' A | 'a'\nB -> B 'b' | 'b'", []),
        ("S -> 'a' S E | 'a'\nE -> ", []),
    ],
)
def test_self_embedding_lists_center_recursive_symbols(text, expected):
    assert Grammar.from_text(text).self_embedding == expected


def test_parse_counts_match_atis_reference(shared_data):
    lines = read_text(shared_data / "grammars/atis_sentences.txt", "latin-1").splitlines()
    cases = [line.split(" : ") for line in lines if line[:1].isdigit()]
    grammar = Grammar.load(shared_data / "grammars/atis.cfg")
    assert len(cases) == 98
    assert grammar.parse_counts([words for _, words in cases]) == [int(n) for n, _ in cases]


@pytest.mark.parametrize("name", ["adam-sparse.pcfg", "adam-sparse.lt"])
def test_fit_matches_adam_reference_likelihoods(shared_data, name):
    grammar = Grammar.load(shared_data / "benchmarks" / name)
    result = fit(grammar, read_corpus(shared_data / "benchmarks/adam-types.txt"), iterations=50)
    assert (result.history[0], result.log_likelihood) == approx((-39393.3, -26060.1), abs=0.05)
