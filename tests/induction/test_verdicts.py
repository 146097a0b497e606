"""What `compare` decides on corpora of known origin. The error rates are in the benchmarks."""

import json
import math
from functools import cache
from random import Random

import numpy as np
import pytest
from pytest import approx

import inducta
from inducta.data.reading import as_corpus
from inducta.induction.comparison.prediction import compare_predictions
from inducta.induction.long_lines import cut_into_pieces
from inducta.report.render import render_report
from inducta.stats.pitman_yor import PitmanYor

NESTED = inducta.Grammar.from_text("S -> 'a' S 'b' [.3] | 'c' S 'd' [.3] | 'e' [.4]")
QUICK = {"effort": "quick", "jobs": 1}


def sample_bigram_lines(count, stop_prob=0.25, word_count=6):
    rng = Random(0)
    weights = [[rng.random() ** 3 for _ in range(word_count)] for _ in range(word_count)]
    lines = []
    for _ in range(count):
        words = [0]
        while rng.random() > stop_prob:
            words += rng.choices(range(word_count), weights[words[-1]])
        lines.append(" ".join(f"w{word}" for word in words))
    return lines


@cache
def compare_nested():
    return inducta.compare(NESTED.sample(200), controls=1, **QUICK)


def test_markov_chain_wins_on_bigram_text():
    result = inducta.compare(sample_bigram_lines(400, word_count=10), **QUICK)
    assert (result.best.name, result.best.family) == ("markov-1", "regular")
    assert (
        result.to_json()["markov"] | {"order": 1, "exceeded": False} == result.to_json()["markov"]
    )
    assert result.to_json()["repeats"] is None


def test_types_verdict_is_undecided_without_support_from_defaults():
    result = inducta.compare(sample_bigram_lines(300), score="perfors", count="types", **QUICK)
    assert result.standard.verdict.winner == "regular"
    assert not (result.decided and result.winner == "context-free")
    assert not any(entry.name.startswith("markov") for entry in result.grammars)


def test_nested_source_is_decided_and_predicts_better():
    result = compare_nested()
    assert (result.winner, result.decided) == ("context-free", True)
    assert 0 < result.interval[0] < result.margin < result.interval[1]
    best, *rivals = result.held_out
    assert best.name == "context-free" and all(rival.interval[1] < 0 for rival in rivals)
    assert {entry.family for entry in rivals} == {"flat", "one-state", "regular"}
    assert "also predicts" in " ".join(result.remarks())


def test_controls_come_from_finite_state_model_and_trail_corpus():
    result = compare_nested()
    assert result[result.controls.source].family == "regular"
    assert result.controls.lead == approx(result.margin)
    assert (result.controls.exceeding_count, result.controls.p_value) == (0, 0.5)


def test_formulaic_repeats_are_damped_and_keep_source_family():
    sentences = iter(sample_bigram_lines(2_000, stop_prob=0.15))
    corpus = PitmanYor(0.6, 10).sample(2_000, sentences.__next__)
    result = inducta.compare(corpus, search=False)
    assert result.best.name == "markov-1"
    assert result.to_json()["draws"] == approx(
        len(set(PitmanYor(0.6, 10).sample_tables(2_000))), rel=0.15
    )
    assert inducta.compare(corpus, search=False, count="tokens").best.name != "markov-1"


def test_test_corpus_scores_unknown_words_and_unparsed_sentences():
    training = [*NESTED.sample(100), "a x b"]
    test = ["a e b", "a unseen b", "b a", ""]
    result = inducta.compare(training, NESTED, search=False, test=test)
    assert all(math.isfinite(scores.smoothed_log_likelihood) for scores in result.test)
    assert next(s.token_coverage for s in result.test if s.name == "given") == 0.25
    assert all(s.interval[0] <= s.difference <= s.interval[1] for s in result.test)


def test_paired_interval_covers_true_difference_in_95_percent_of_samples():
    rng, covered_count = np.random.default_rng(0), 0
    log_probs = {("a", "regular"): -rng.random(50), ("b", "flat"): -rng.random(50)}
    expected = 400 * (log_probs["b", "flat"] - log_probs["a", "regular"]).mean()
    for frequencies in rng.multinomial(400, np.full(50, 0.02), 1_000):
        predictions = compare_predictions(log_probs, frequencies, "regular")
        low, high = next(entry.interval for entry in predictions if entry.name == "b")
        covered_count += low < expected < high
    assert 930 < covered_count < 970


def test_corpus_with_rare_words_is_too_small_to_decide():
    rng = Random(0)
    lines = [[f"w{rng.randrange(150)}" for _ in range(4)] for _ in range(60)]
    result = inducta.compare(lines, **QUICK)
    assert result.verdict.doubt == "small corpus" and "too small" in result.remarks()[0]


def test_one_long_line_is_left_out_and_counted():
    lines = [*NESTED.sample(30), "a " * 5_000]
    result = inducta.compare(lines, search=False)
    assert result.corpus.dropped == {"over 200 tokens": 1} and "left out: 1" in result.description()
    assert inducta.induce(lines, **QUICK).corpus.kept == 30


def test_long_lines_are_compared_whole_and_in_pieces():
    result = inducta.compare(["a b c " * n for n in (70, 75, 80, 20)], **QUICK)
    assert (result.corpus.kept, result.winner, result.verdict.doubt) == (4, "regular", "long lines")
    assert sum(map(len, result.pieces.corpus)) == 3 * 245
    assert "cut at random" in " ".join(result.remarks())


def test_piece_lengths_are_geometric():
    corpus = as_corpus(["a " * 20_000])
    lengths = list(map(len, cut_into_pieces(corpus, np.random.default_rng(0))))
    assert (np.mean(lengths), np.std(lengths)) == (approx(12, rel=0.1), approx(11.5, rel=0.1))


def test_save_deletes_only_unchanged_grammars_of_earlier_run(tmp_path):
    grammars = dict.fromkeys(["stale", "edited", "renamed"], NESTED)
    inducta.compare(NESTED.sample(20), grammars, search=False).save(tmp_path)
    edited = tmp_path / "edited.pcfg"
    edited.write_text("# mine\n" + edited.read_text())
    (tmp_path / "renamed.pcfg").rename(tmp_path / "kept.pcfg")
    result = inducta.compare(NESTED.sample(20), search=False)
    result.save(tmp_path)
    expected = {entry.name for entry in result.grammars} | {"edited", "kept"}
    assert {path.stem for path in tmp_path.iterdir()} == expected
    assert inducta.Grammar.load(tmp_path / "flat.pcfg") == result["flat"].grammar


def test_compare_corpora_has_one_row_per_corpus_and_seed(tmp_path):
    corpora = {"nested": NESTED.sample(40), "=bigram": sample_bigram_lines(40)}
    table = inducta.compare_corpora(corpora, seeds=2, seed=5, search=False)
    assert [(row["corpus"], row["seed"]) for row in table.rows] == [
        (name, seed) for name in corpora for seed in (5, 6)
    ]
    expected = inducta.compare(corpora["nested"], seed=6, search=False)
    assert table.comparisons[1].held_out == expected.held_out != table.comparisons[0].held_out
    table.save(tmp_path)
    assert (tmp_path / "comparisons.csv").read_text().count("'=bigram") == 2
    assert len(json.loads(json.dumps(table.to_json()))["comparisons"]) == 4
    assert render_report(table).count("<svg") == 1


@pytest.mark.parametrize("corpora", [[], "one.txt"])
def test_compare_corpora_rejects_non_list(corpora):
    with pytest.raises(inducta.InductaError, match="nonempty list"):
        inducta.compare_corpora(corpora)
