import json
import re
from itertools import combinations, pairwise, product

import numpy as np
import pytest
from pytest import approx

import inducta
from inducta.core.errors import InductaError
from inducta.core.provenance import Provenance
from inducta.data.corpora.formats.brackets import parse_trees
from inducta.data.reading import as_corpus, read_corpus
from inducta.data.word_classes import token_stream
from inducta.data.word_classes.clustering import count_class_bigrams
from inducta.data.word_classes.token_stream import BOUNDARY, TokenStream
from inducta.evaluation.brackets import extract_brackets, score_brackets
from inducta.execution.configuration import configure_run
from inducta.grammar.grammar import Grammar
from inducta.induction.constituency import span_cues
from inducta.induction.constituency.induce_trees import induce_tree_grammar
from inducta.induction.constituency.segments import infer_direction, segment_corpus
from inducta.induction.constituency.span_chart import (
    compute_span_probs,
    maximize_expected_f1,
    select_brackets,
)
from inducta.induction.constituency.tagger import Tagger, train_tagger
from inducta.induction.constituency.word_cues import learn_cues
from inducta.induction.constituency.word_order import has_word_order

ENGLISH = Grammar.from_text(
    f"""
    S -> NP VP [0.6] | V NP [0.2] | Det N [0.2]
    NP -> Det N
    VP -> V NP [0.6] | V PP [0.4]
    PP -> P NP
    Det -> 'the' | 'a'
    P -> 'at' | 'with'
    V -> 'see' | 'play' | 'look'
    N -> {" | ".join(f"'noun{index}'" for index in range(30))}
    """
)
TREEBANK = as_corpus(list(ENGLISH.sample_trees(400)))
SENTENCES = list(TREEBANK)


def learn_trees(sentences, jobs=1, progress=None, **options):
    with configure_run(Provenance("", {}), jobs, progress=progress):
        return induce_tree_grammar(as_corpus(sentences), **{"effort": "quick"} | options)


@pytest.fixture(scope="module")
def english_result():
    return learn_trees(SENTENCES)


def test_tagger_posteriors_match_enumeration():
    tokens, rng = TokenStream([("a", "b", "a"), ("b",)]).token_ids, np.random.default_rng(0)
    emission_counts = np.zeros((3, 3))
    emission_counts[BOUNDARY, BOUNDARY], emission_counts[1:, 1:] = 1, rng.random((2, 2))
    tagger = Tagger(rng.random((3, 3)), emission_counts)
    marginals, bigrams = np.zeros((len(tokens), 3)), np.zeros((3, 3))
    for tags in map(np.array, product(range(3), repeat=len(tokens))):
        transition_prob = tagger.transitions[tags[:-1], tags[1:]].prod()
        prob = transition_prob * tagger.emissions[tokens, tags].prod()
        marginals[range(len(tokens)), tags] += prob
        bigrams += prob * count_class_bigrams(tags, 3)
    actual_posteriors, actual_bigrams = tagger.compute_posteriors(tokens)
    assert actual_posteriors == approx(marginals / marginals[0].sum())
    assert actual_bigrams == approx(bigrams / marginals[0].sum())


def test_train_tagger_disambiguates_word_by_context():
    lines = ["see the dog", "see the cat", "see that dog", "see that", "see dog", "see cat"]
    stream = TokenStream([tuple(line.split()) for line in lines * 5])
    classes = np.full(len(stream.frequencies), 3)  # "that" is initially in the class of the nouns
    classes[stream.token_ids[:3]] = BOUNDARY, 1, 2
    *_, (_, tagger) = train_tagger(stream, Tagger.from_classes(stream, classes, 4))
    tags = tagger.compute_posteriors(stream.token_ids)[0].argmax(axis=1)
    assert (tags[stream.offsets[2] + 1], tags[stream.offsets[3] + 1]) == (2, 3)


def test_learn_cues_ignores_block_size(monkeypatch):
    def compute_scores(stream):
        features = np.zeros((len(stream.words), 0), int)
        *_, (result, _) = learn_cues(stream, features, 6, np.random.default_rng(0))
        return np.vstack([result.cues, result.tags])

    expected = compute_scores(TokenStream(SENTENCES))
    monkeypatch.setattr(token_stream, "_BLOCK_TOKENS", 300)
    assert len((stream := TokenStream(SENTENCES)).blocks) > 3
    assert compute_scores(stream) == approx(expected, abs=1e-4)


def test_induced_trees_exceed_right_branching_f1(english_result):
    scores = score_brackets(english_result.grammar, TREEBANK)
    assert (english_result.direction, english_result.interrupted) == ("right", False)
    assert scores.unparsed == 0 and scores.trees.f1 > 0.95 > 0.85 > scores.right_branching.f1


def test_reversed_corpus_gives_reversed_trees(monkeypatch):
    monkeypatch.setattr(span_cues, "compute_speech_fraction", lambda text: 0.0)
    english_result = learn_trees(SENTENCES)
    result = learn_trees(reversed_corpus := [sentence[::-1] for sentence in SENTENCES])
    assert result.direction == "left"
    expected_log_probs = english_result.grammar.log_probs(SENTENCES)
    assert result.grammar.log_probs(reversed_corpus) == approx(expected_log_probs)
    for sentence in SENTENCES:
        tree = english_result.build_bracketing(sentence).tree
        reversed_tree = result.build_bracketing(sentence[::-1]).tree
        length = len(tree.leaves())
        expected = {(length - end, length - start) for start, end in extract_brackets(tree)}
        assert extract_brackets(reversed_tree) == expected
    assert learn_trees(reversed_corpus, direction="right").grammar != result.grammar


def test_tree_grammar_ignores_gold_trees_line_order_and_jobs(english_result):
    expected = english_result.grammar
    assert learn_trees(TREEBANK).grammar == expected
    assert learn_trees(SENTENCES[::-1], jobs=2).grammar.to_text() == expected.to_text()


@pytest.mark.parametrize(
    "sentences",
    [["hello"], ["the dog barks"], ["", "a b"], ["( )", "( ( ) )"], ["S , X !", "?"], ["a " * 200]],
)
def test_saved_tree_grammar_parses_degenerate_corpus(sentences):
    grammar = Grammar.from_text(learn_trees(sentences).grammar.to_text())
    assert [tree.leaves() for tree in grammar.parses(sentences)] == list(as_corpus(sentences))


@pytest.mark.parametrize(
    ("sentences", "options", "cause"),
    [
        ([""], {}, "no sentences"),
        (["a b"], {"effort": "hard"}, "effort must be"),
        (["a b"], {"direction": "up"}, "direction must be"),
    ],
)
def test_induce_tree_grammar_rejects_invalid_input(sentences, options, cause):
    with pytest.raises(InductaError, match=cause):
        learn_trees(sentences, **options)


def test_progress_increases_monotonically_to_one():
    fractions = []
    learn_trees(SENTENCES[:20], progress=lambda label, fraction: fractions.append(fraction))
    assert fractions[-1] == 1 and all(before <= after for before, after in pairwise(fractions))


def list_bracketings(length):
    spans = [span for span in combinations(range(length), 2) if span != (0, length - 1)]
    subsets = (subset for size in range(length - 1) for subset in combinations(spans, size))
    return [
        subset
        for subset in subsets
        if not any(a[0] < b[0] <= a[1] < b[1] for a, b in combinations(subset, 2))
    ]


@pytest.mark.parametrize("length", [2, 3, 5])
def test_span_probs_match_enumeration(length):
    scores = np.random.default_rng(length).normal(size=(2, length, length))
    expected, log_normalizer = np.zeros_like(scores), 0
    for row in range(2):
        for spans in list_bracketings(length):
            for span in (*spans, (0, length - 1)):
                expected[row, *span] += np.exp(sum(scores[row, *span] for span in spans))
        log_normalizer += np.log(expected[row, 0, -1])
    probs, actual_normalizer = compute_span_probs(scores)
    assert probs == approx(expected / expected[:, :1, -1:])
    assert actual_normalizer == approx(log_normalizer)


@pytest.mark.parametrize("seed", range(5))
def test_maximize_expected_f1_matches_enumeration(seed):
    probs, _ = compute_span_probs(np.random.default_rng(seed).normal(size=(1, 5, 5)))
    f1_scores = {
        spans: 2 * (1 + sum(probs[0, *span] for span in spans)) / (1 + len(spans) + probs.sum())
        for spans in list_bracketings(5)
    }
    (brackets,), f1 = maximize_expected_f1([probs])
    assert f1 == approx(max(f1_scores.values()))
    assert set(zip(*np.nonzero(brackets[0]), strict=True)) == {
        (0, 4),
        *max(f1_scores, key=f1_scores.get),
    }
    assert select_brackets(probs, 0.999).sum() == 1


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Well , see the Dog .", ["well", "see the dog"]),
        ('Well, Mr. Fox said "no"!', ["well", "mr fox said no"]),
        ("a well - known fox ( Rex ) ran", ["a well known fox", "rex", "ran"]),
        ("雨 、 風 ・ 雪 。", ["雨", "風 雪"]),
        ("( ( ) )", ["( ( ) )"]),
    ],
)
def test_segment_corpus_splits_at_pauses(line, expected):
    (sentence,) = segment_corpus(as_corpus([line]))
    assert list(map(" ".join, sentence.segments)) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.trees", "(S (UH well) (, ,) (VB see) (NN dog) (. .))"),
        ("a.cha", "@Begin\n@Participants:\tMOT Mother\n*MOT:\twell , see dog .\n@End"),
        (
            "a.conllu",
            "".join(
                f"{index}\t{word}\t_\t_\t_\t_\t0\troot\t_\t_\n"
                for index, word in enumerate(["well", ",", "see", "dog", "."], 1)
            ),
        ),
    ],
)
def test_segment_corpus_uses_punctuation_that_reader_removed(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (sentence,) = segment_corpus(read_corpus(tmp_path / name))
    assert sentence.segments == [("well",), ("see", "dog")]


def test_infer_direction_uses_suffixes_when_final_words_are_diverse():
    stems = ["".join(letters) for letters in product("ptkmn", "aiu", "lrs")]
    sentences = [f"{stems[index % 15]} {stem}di" for index, stem in enumerate(stems)]
    assert infer_direction(segment_corpus(as_corpus(sentences))) == "left"


def test_bracketings_ignore_case_and_final_punctuation(english_result):
    punctuated = [(first.title(), *rest, ".") for first, *rest in SENTENCES]
    result = learn_trees(punctuated)
    for sentence, tokens in zip(SENTENCES, punctuated, strict=True):
        actual = result.build_bracketing(tokens)
        expected = english_result.build_bracketing(sentence)
        assert actual.tree.leaves() == tokens and actual.tree.children[-1].label == "PUNCTUATION"
        assert [bracket[1:3] for bracket in actual.brackets] == [b[1:3] for b in expected.brackets]


def test_bracketings_follow_commas():
    joined = [(*first, ",", *second) for first, second in pairwise(SENTENCES[:200])]
    result = learn_trees(joined)
    for tokens in joined:
        comma = tokens.index(",")
        brackets = result.build_bracketing(tokens).brackets
        assert not any(start < comma < end < len(tokens) for _, start, end, _ in brackets)


def shuffle_words(sentences, rng):
    return [tuple(rng.permutation(sentence).tolist()) for sentence in sentences]


def test_shuffled_words_give_no_confident_brackets():
    shuffled = shuffle_words(SENTENCES, np.random.default_rng(0))
    result = inducta.induce(shuffled, aim="trees", effort="quick")
    assert "cannot be told from chance" in result.description()
    assert not any(b.probability > 0.5 for entry in result.bracketings for b in entry.brackets)


def test_has_word_order_rarely_accepts_shuffled_words():
    rng = np.random.default_rng(0)
    streams = (TokenStream(shuffle_words(SENTENCES[:50], rng)) for _ in range(100))
    assert sum(has_word_order(stream, rng) for stream in streams) <= 3
    assert has_word_order(TokenStream(SENTENCES[:50]), rng)


def test_tree_grammar_parses_new_words_and_new_orders(english_result):
    grammar = Grammar.from_text(english_result.grammar.to_text())
    assert not any("UNK" in name for name in grammar.nonterminals)
    assert (1, 3) in extract_brackets(grammar.parse("see the wug"))
    assert grammar.parse("noun1 the at at see").leaves() == ("noun1", "the", "at", "at", "see")


def test_interruption_before_first_step_gives_grammar_that_parses_corpus(monkeypatch):
    def interrupt_run(label, fraction):
        raise KeyboardInterrupt

    monkeypatch.setattr("inducta.execution.thread_pool.run_time_slice", lambda *_: None)
    result = learn_trees(SENTENCES, progress=interrupt_run)
    assert result.interrupted and None not in result.grammar.parses(SENTENCES)


def test_induce_command_reports_bracket_probabilities(inducta_cli, tmp_path):
    corpus, saved = tmp_path / "corpus.txt", tmp_path / "brackets.txt"
    corpus.write_text("".join(f"{' '.join(sentence)}\n" for sentence in SENTENCES))
    options = "--aim", "trees", "--effort", "quick", "--save-brackets", saved, "--json"
    rows = json.loads(inducta_cli("induce", corpus, *options).out)["sentences"]
    for row, line, sentence in zip(rows, saved.read_text().splitlines(), SENTENCES, strict=True):
        assert parse_trees(row["tree"])[0].leaves() == sentence
        expected = sorted(f"{bracket['probability']:.2f}" for bracket in row["brackets"])
        assert sorted(re.findall(r"\]([\d.]+)", line)) == expected
    assert any(row["brackets"] for row in rows)


def test_induced_trees_exceed_baseline_on_adam_corpus(shared_data):
    treebank = read_corpus(shared_data / "induction" / "childes" / "adam4up.trees")
    scores = score_brackets(learn_trees(treebank).grammar, treebank)
    assert scores.unparsed == 0 and scores.trees.f1 >= 0.78 > scores.right_branching.f1
