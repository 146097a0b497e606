import json

import pytest
from pytest import approx

from inducta.core.errors import InductaError
from inducta.data.corpora.corpus import Corpus
from inducta.data.corpora.tree import Tree
from inducta.data.reading import as_corpus, read_corpus
from inducta.evaluation.brackets import extract_brackets, has_scorable_trees, score_brackets
from inducta.evaluation.match_counts import MatchCounts
from inducta.grammar.grammar import Grammar


def make_node(*children):
    return Tree("X", children)


GOLD = make_node(make_node("the", "dog"), make_node("saw", make_node("a", "cat")))
PROPOSED = make_node("the", "dog", make_node(make_node("saw", "a"), "cat"))
SHORT = make_node("dogs", "bark")


def test_extract_brackets_skips_duplicates_and_single_words():
    assert extract_brackets(make_node(make_node(make_node("a", make_node("b"))), "c")) == {
        (0, 2),
        (0, 3),
    }


def test_score_brackets_matches_worked_example():
    score = score_brackets([PROPOSED], [GOLD])
    assert score.trees == MatchCounts(proposed=3, gold=4, matched=2)
    assert (score.trees.precision, score.trees.recall) == approx((2 / 3, 1 / 2))
    assert score.trees.f1 == approx(4 / 7)
    assert score.right_branching == MatchCounts(4, 4, 3)
    assert score.left_branching == MatchCounts(4, 4, 2)
    assert str(score).splitlines()[2].split() == ["right-branching", *["75.0"] * 3, "66.7"]
    assert json.loads(json.dumps(score.to_json()))["right_branching"]["f1"] == 0.75


def test_score_brackets_pools_repeats_and_counts_unparsed():
    score = score_brackets([GOLD, None], {GOLD: 2, SHORT: 3})
    assert score.trees == MatchCounts(8, 11, 8)
    assert (score.utterances, score.unparsed) == (5, 3)
    assert score_brackets([None], [GOLD]).trees.precision == 0


def test_sentence_f1_averages_without_whole_span():
    score = score_brackets([PROPOSED, SHORT, None], [GOLD, SHORT, make_node("a", "b")])
    assert score.sentence_f1["trees"] == approx((2 / 5 + 1 + 0) / 3)
    assert score.sentence_f1["left_branching"] == approx((1 / 3 + 1 + 1) / 3)


def test_score_brackets_reports_recall_by_gold_label():
    gold = Tree("S", [Tree("NP", ["the", "dog"]), Tree("VP", ["saw", Tree("NP", ["a", "cat"])])])
    proposed = make_node(make_node("the", "dog"), "saw", "a", "cat")
    assert score_brackets([proposed], {gold: 3}).labels == {
        "NP": {"gold": 6, "matched": 3, "recall": 0.5},
        "VP": {"gold": 3, "matched": 0, "recall": 0.0},
    }


@pytest.mark.parametrize(
    ("heads", "expected"),
    [
        ([2, 4, 4, 0, 6, 4], {"r2": 1, "r6": 1}),
        ([3, 4, 2, 0, 6, 4], {"r2": 1, "r6": 1}),  # "the" depends on the comma
        ([6, 4, 4, 0, 6, 4], {}),  # the subtree of "cat" has a gap
        ([2, 1, 3, 0, 6, 4], {"r1": 1, "r2": 1, "r4": 1, "r6": 1}),  # cycles
    ],
)
def test_score_brackets_uses_subtree_spans_of_conllu(tmp_path, heads, expected):
    rows = enumerate(zip(["the", "dog", ",", "saw", "a", "cat"], heads, strict=True), 1)
    path = tmp_path / "gold.conllu"
    path.write_text("".join(f"{i}\t{w}\t_\t_\t_\t_\t{h}\tr{i}\t_\t_\n" for i, (w, h) in rows))
    score = score_brackets([GOLD], path)
    assert {label: counts["matched"] for label, counts in score.labels.items()} == expected
    assert score.trees.recall == 1


def test_score_brackets_skips_lengths_out_of_range():
    treebank = [GOLD, make_node("yes"), SHORT]
    score = score_brackets(treebank, treebank, max_length=4)
    assert (score.trees, score.utterances, score.skipped) == (MatchCounts(1, 1, 1), 1, 2)
    assert score_brackets(treebank, treebank, max_length=None).skipped == 1


def test_score_brackets_uses_best_parses_of_grammar():
    grammar = Grammar.from_text("S -> 'the' 'dog' VP\nVP -> V 'cat'\nV -> 'saw' 'a'")
    assert score_brackets(grammar, [GOLD, SHORT]) == score_brackets([PROPOSED, None], [GOLD, SHORT])


@pytest.mark.parametrize(
    ("trees", "treebank", "cause"),
    [
        ([SHORT], ["dogs bark"], "no gold trees"),
        ([GOLD, GOLD], [GOLD], "2 trees for 1"),
        ([SHORT], [GOLD], "tree 1 has the leaves 'dogs bark'"),
    ],
)
def test_score_brackets_rejects_misaligned_input(trees, treebank, cause):
    assert has_scorable_trees(as_corpus(treebank)) == (cause != "no gold trees")
    with pytest.raises(InductaError, match=cause):
        score_brackets(trees, treebank)


def test_score_brackets_matches_adam_baselines(shared_data):
    paths = (shared_data / "induction" / "childes").glob("*.trees")
    adam = Corpus(tuple(line for path in paths for line in read_corpus(path).utterances))
    score = score_brackets([None] * len(adam), adam)
    right = score.right_branching
    assert score.utterances == 14_478
    assert (right.precision, right.recall, right.f1) == approx((0.687, 0.847, 0.758), abs=5e-4)
    assert score.left_branching.f1 == approx(0.275, abs=5e-4)
