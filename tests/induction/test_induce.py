import math
from itertools import product

import numpy as np
import pytest
from pytest import approx

import inducta

PALINDROMES = inducta.Grammar.from_text("S -> 'a' S 'a' | 'b' S 'b' | 'a' 'a' | 'b' 'b'")
CLASSES = inducta.Grammar.from_text(
    "S -> D N V D N\nD -> 'a' | 'the'\n"
    "N -> 'cat' | 'dog' | 'owl' | 'hen'\nV -> 'saw' | 'fed' | 'hid'"
)


def test_induce_learns_palindrome_language_exactly():
    grammar = inducta.induce(PALINDROMES.sample(200)).grammar
    strings = [string for length in range(1, 9) for string in product("ab", repeat=length)]
    accepted = [value > -math.inf for value in grammar.log_probs(strings)]
    assert accepted == [len(string) % 2 == 0 and string == string[::-1] for string in strings]


@pytest.mark.parametrize("score", ["integrated", "dowman", "adaptive"])
def test_induce_finds_word_classes_and_rule_bits_sum_to_total(score):
    result = inducta.induce(CLASSES.sample(80), score=score)
    assert all(result.grammar.parses(CLASSES.sample(100, seed=1)))
    assert all(CLASSES.parses(result.grammar.sample(100)))
    assert sum(entry.grammar_bits for entry in result.rules) == approx(result.grammar_bits)
    if score == "dowman":
        assert sum(entry.data_bits for entry in result.rules) == approx(result.data_bits)
        assert all(len(rule.rhs) <= 2 for rule in result.grammar.rules)


def test_induce_reproduces_dowman_english_code_lengths(shared_data):
    result = inducta.induce(shared_data / "induction/english19.txt", score="dowman")
    assert result.initial_bits == approx(406.50, abs=0.005)
    assert (result.grammar_bits, result.data_bits) == approx((199.28, 130.26), abs=0.005)


def test_induce_optimizes_custom_score():
    class PerRuleScore(inducta.Score):
        def __init__(self, nats):
            self.nats = nats

        def costs(self, rules, terminals, notation):
            return np.full(len(rules), self.nats)

    corpus = CLASSES.sample(40)
    low_cost, high_cost = (
        inducta.induce(corpus, score=PerRuleScore(n), effort="quick") for n in (1.0, 90.0)
    )
    assert low_cost.data_bits < high_cost.data_bits
    assert high_cost.grammar_bits == approx(90 * len(high_cost.rules) / math.log(2))


def test_induce_adds_nonterminals_with_more_data():
    source = inducta.Grammar.from_text(
        "S -> 'a' T [.7] | 'b' S [.3]\nT -> 'a' S [.3] | 'b' T [.5] | 'c' [.2]"
    )
    corpora = source.sample(2), source.sample(300)
    results = [inducta.induce(corpus, family="regular", score="adaptive") for corpus in corpora]
    assert [len(result.grammar.nonterminals) for result in results] == [1, 2]


def test_regular_grammar_generates_empty_sentence():
    grammar = inducta.induce({"": 40, "a b": 20, "a b a b": 10}, family="regular").grammar
    # S -> 'a' 'b' S | ε
    assert math.exp(grammar.log_prob("")) == approx((70 + 1) / (110 + 2))
    assert grammar.log_prob("b a") == -math.inf


def test_smoothed_grammar_accepts_any_string_and_preserves_parses():
    smoothed = inducta.smoothed(CLASSES, 0.01)
    assert (
        str(smoothed.parse("a yak saw the cat"))
        == "(TOP (S (D a) (N yak) (V saw) (D the) (N cat)))"
    )
    assert min(smoothed.log_probs(["saw saw", "", "yak"])) > -math.inf
    assert smoothed.log_prob("a cat saw a dog") == approx(
        CLASSES.log_prob("a cat saw a dog"), abs=0.07
    )


def test_induce_memorizes_single_sentence():
    assert inducta.induce(["a b c"]).grammar.sample(2) == [("a", "b", "c")] * 2


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ([], {}, "no sentences"),
        (["a " * 5000], {}, "5,000 tokens"),
        (["a"], {"family": "regular", "score": "dowman"}, "does not support regular"),
        (["a a"], {"family": "regular", "grammar": PALINDROMES}, "start from context-free"),
        (["a"], {"search": "none"}, "requires a grammar"),
    ],
)
def test_induce_rejects_invalid_input(corpus, options, message):
    with pytest.raises(inducta.InductaError, match=message):
        inducta.induce(corpus, **options)


def test_induce_finds_classes_in_large_vocabulary():
    sizes = {"D": 3, "N": 40, "V": 30}
    lexicon = [
        f"{tag} -> " + " | ".join(f"'{tag.lower()}{index}'" for index in range(size))
        for tag, size in sizes.items()
    ]
    source = inducta.Grammar.from_text("\n".join(["S -> D N V | D N V D N", *lexicon]))
    grammar = inducta.induce(source.sample(600), effort="quick").grammar
    assert -math.inf not in grammar.log_probs(source.sample(100, seed=1))
    assert -math.inf not in source.log_probs(grammar.sample(100))


def test_induce_command_reports_bracket_scores_and_baseline(inducta_cli, tmp_path):
    source = inducta.Grammar.from_text(
        "S -> NP VP\nNP -> 'the' N | 'it'\nN -> 'dog' | 'cat'\nVP -> 'ran' | 'saw' NP"
    )
    (treebank := tmp_path / "gold.trees").write_text("\n".join(map(str, source.sample_trees(60))))
    result = inducta_cli("induce", treebank, "--aim", "trees", "--effort", "quick", "--json")
    expected = inducta.score_brackets(inducta.Grammar.from_text(result.json["grammar"]), treebank)
    assert result.json["brackets"] == expected.to_json()
    assert "right-branching" in inducta_cli("induce", treebank, "--aim", "trees").err


def test_induce_command_saves_posterior_as_one_grammar(inducta_cli, tmp_path):
    (corpus := tmp_path / "ab.txt").write_text("a b\t30\na b a b\t10\n")
    options = "--posterior", "--family", "regular", "--effort", "quick"
    assert inducta_cli("induce", corpus, *options, "-o", tmp_path / "sum.pcfg").status == 0
    grammar = inducta.load(tmp_path / "sum.pcfg")
    assert grammar.log_prob("a b") > grammar.log_prob("b a") + 3 > -math.inf
    assert "--score does not apply" in inducta_cli("induce", corpus, *options, "--score=dowman").err
