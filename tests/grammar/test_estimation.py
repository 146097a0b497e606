import math
from collections import Counter
from itertools import pairwise

import pytest
from naive import SENTENCES, make_random_grammar
from pytest import approx

from inducta.core.errors import InductaError
from inducta.data.corpora.tree import Tree
from inducta.grammar.estimation import extract_grammar, fit
from inducta.grammar.grammar import Grammar

CHAIN = Grammar.from_text("S -> 'a' S | 'b'")


def get_probs(result):
    return [rule.prob for rule in result.grammar.rules]


def test_em_on_unambiguous_grammar_gives_relative_frequencies():
    result = fit(CHAIN, {"a a b": 3, "b": 1, "c": 2})
    assert get_probs(result) == approx([0.6, 0.4])
    assert result.log_likelihood == approx(6 * math.log(0.6) + 4 * math.log(0.4))
    assert result.unparsed == {("c",): 2}
    assert get_probs(fit(CHAIN, {"a a b": 3, "b": 1}, count="types")) == approx([0.5, 0.5])


def test_vb_on_unambiguous_grammar_is_exact():
    result = fit(CHAIN, {"a a b": 3, "b": 1}, method="vb")
    assert get_probs(result) == approx([7 / 12, 5 / 12])
    assert math.exp(result.history[-1]) == approx(1 / (11 * math.comb(10, 4)))


@pytest.mark.parametrize("method", ["em", "vb"])
@pytest.mark.parametrize("seed", range(8))
def test_fit_objective_never_decreases(method, seed):
    grammar = make_random_grammar(seed)
    history = fit(grammar, [*SENTENCES, *grammar.sample(3)], method=method, iterations=15).history
    assert len(history) == 15
    assert all(after >= before - 1e-7 for before, after in pairwise(history))


def test_count_method_recovers_source_probabilities():
    source = Grammar.from_text("S -> A S 'b' [.3] | A [.7]\nA -> 'a' [.9] | [.1]")
    trees = list(source.sample_trees(5000))
    assert get_probs(fit(source, trees, method="count")) == approx([0.3, 0.7, 0.9, 0.1], abs=0.02)
    for sentence, count in Counter(tree.leaves() for tree in trees).most_common(4):
        assert count / 5000 == approx(math.exp(source.log_prob(sentence)), abs=0.02)


def test_extract_grammar_adds_start_above_distinct_roots():
    grammar = extract_grammar([Tree("S", ["a"]), Tree("S", ["a"]), Tree("Q", ["b"])])
    assert math.exp(grammar.log_prob("a")) == approx(2 / 3)


def test_fit_rejects_incompatible_corpus():
    with pytest.raises(InductaError, match="parses none"):
        fit(CHAIN, ["x y"])
    with pytest.raises(InductaError, match="has no trees"):
        fit(None, ["a b"])
    with pytest.raises(InductaError, match="S -> 'c'"):
        fit(CHAIN, [Tree("S", ["c"])], method="count")
