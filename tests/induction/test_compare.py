import json
import math

import pytest
from pytest import approx

import inducta
from inducta.data.corpora.corpus import Corpus, Utterance
from inducta.induction.comparison.evaluation import build_nested_subcorpora

SOURCES = {
    "flat": "S -> 'a' 'b' 'c' 'd' | 'e' 'c' 'f' | 'd' 'f' 'a' 'e' 'b' | 'c' 'a' 'f' 'f'",
    "one-state": "S -> 'a' S [.4] | 'b' S [.1] | 'c' S [.2] | 'a' [.05] | 'b' [.2] | 'c' [.05]",
    "regular": "S -> 'a' S | 'b' T | 'c' U\nT -> 'd' T | 'e' U\nU -> 'f' S | 'g' | 'h'",
    "context-free": "S -> 'a' S 'b' [.3] | 'c' S 'd' [.3] | 'e' [.4]",
}
NESTED = inducta.Grammar.from_text(SOURCES["context-free"])
SENTENCES = NESTED.sample(150)


@pytest.mark.parametrize("family", SOURCES)
def test_compare_selects_generating_family(family):
    corpus = inducta.Grammar.from_text(SOURCES[family]).sample(300)
    result = inducta.compare(corpus, count="tokens")
    assert result.winner == result.best.family == family
    assert result.decided == (result.margin > 3 and result.interval[0] > 0)
    assert result.decided or family == "one-state"  # 300 sentences cannot exclude a second state
    runner_up = next(entry for entry in result.grammars if entry.family != family)
    assert result.margin == approx(result.best.log_posterior - runner_up.log_posterior)
    assert bool(result.best.grammar.self_embedding) == (family == "context-free")
    assert result.second_opinion.winner == family


def test_compare_scores_incomplete_grammar_in_mixture():
    options = {"score": "perfors", "count": "types", "search": False}
    result = inducta.compare([*SENTENCES, "b a"], {"user": NESTED}, **options)
    mixed, types = result["user"], list(result.corpus.types)
    assert (mixed.missed, mixed.coverage) == ((("b", "a"),), approx(1 - 1 / len(types)))
    assert mixed.log_likelihood == approx(sum(mixed.completed.log_probs(types)), abs=0.05)
    unmixed = inducta.compare(SENTENCES, {"user": NESTED}, **options)["user"]
    expected = unmixed.log_prior + result["one-state"].log_prior - math.log(100)
    assert mixed.log_prior == approx(expected)
    assert result.best is mixed


def test_compare_improves_user_grammar_by_search():
    incomplete = inducta.Grammar.from_text("S -> 'a' S 'b' | 'e' | 'x' 'y' 'z'")
    result = inducta.compare(SENTENCES, {"user": incomplete}, effort="quick", count="tokens")
    assert result["user"].coverage < 1 == result["user, searched"].coverage
    assert result["user, searched"].log_posterior > result["user"].log_posterior + 50


def test_discriminating_sentences_have_largest_log_ratios():
    result = inducta.compare(SENTENCES, NESTED, search=False, count="types")
    flat, best = result["flat"].grammar, result.best.grammar
    log_ratios = [flat.log_prob(words) - best.log_prob(words) for words in result.corpus.types]
    assert [entry.nats for entry in result.telling["flat"]] == approx(sorted(log_ratios)[:-6:-1])


def test_compare_reports_held_out_coverage():
    test = {"e": 2, " ".join("a" * 20 + "e" + "b" * 20): 1, "a e": 1}
    result = inducta.compare(SENTENCES, NESTED, search=False, test=test)
    scores = {entry.name: entry for entry in result.test}
    assert (scores["given"].token_coverage, scores["given"].new_type_coverage) == (0.75, 0.5)
    assert (scores["flat"].new_type_coverage, scores["one-state"].type_coverage) == (0, 1)
    assert len(json.loads(json.dumps(result.to_json()))["test"]) == len(scores)


def test_compare_winner_changes_with_subcorpus_size():
    result = inducta.compare(SENTENCES, NESTED, search=False, by="frequency")
    sizes = [len(part.corpus.types) for part in result.parts]
    assert sizes == sorted(set(sizes)) and sizes[-1] == len(result.corpus.types)
    winners = [part.ranking.verdict.winner for part in result.parts]
    assert (winners[0], winners[-1]) == ("flat", "context-free")


def test_build_nested_subcorpora_uses_age_or_line_order():
    with_ages = Corpus(tuple(Utterance(("a",), age=24.0 + month) for month in range(10)))
    sizes = [(label, len(subset)) for label, subset in build_nested_subcorpora(with_ages, "age")]
    assert sizes[:3] == [("up to age 2;00", 1), ("up to age 2;01", 2), ("up to age 2;03", 4)]
    no_ages = Corpus((Utterance(("a",)),) * 10)
    assert [len(subset) for _, subset in build_nested_subcorpora(no_ages, "age")] == [2, 4, 6, 8]


@pytest.mark.parametrize("search", [False, True])
def test_bootstrap_counts_wins_per_family(search):
    result = inducta.compare(SENTENCES[:60], NESTED, search=search, effort="quick", bootstrap=2)
    assert result.wins == {"context-free": 2}


def test_checkpoint_covers_every_subcorpus_and_resample(step_log, tmp_path):
    corpus = {"a b": 6, "a a b b": 2, "a a a b b b": 1}
    options = {"by": "frequency", "bootstrap": 2, "effort": "quick", "checkpoint": tmp_path / "run"}
    expected = inducta.compare(corpus, jobs=1, **options)
    assert len(expected.parts) == 3 and step_log
    step_log.clear()
    assert inducta.compare(corpus, jobs=1, **options).to_json() == expected.to_json()
    assert not step_log


def test_interrupted_compare_returns_best_grammars_so_far():
    def interrupt_run(label, fraction):
        if fraction > 0.05:
            raise KeyboardInterrupt

    result = inducta.compare("example:child-speech", progress=interrupt_run)
    assert result.interrupted and not result.decided
    assert result.best.log_posterior > result["one-state"].log_posterior


@pytest.mark.parametrize("corpus", [["a"], ["a b c"], ["a", "b"], ["", "a", "a a"]])
def test_compare_on_tiny_corpus_is_flat_or_undecided(corpus):
    result = inducta.compare(corpus, effort="quick")
    assert result.winner == "flat" or not result.decided
    assert all(-math.inf < entry.log_posterior <= 0 for entry in result.grammars)


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ([], {}, "no sentences"),
        (["a b"], {"controls": -1}, "controls must be"),
        (["a b"], {"score": "dowman"}, "does not support flat or one-state or regular"),
        (["a b"], {"score": "perfor"}, 'closest match is "perfors"'),
        (["x y"], {"grammars": NESTED}, "parses none"),
    ],
)
def test_compare_rejects_invalid_input(corpus, options, message):
    with pytest.raises(inducta.InductaError, match=message):
        inducta.compare(corpus, **options)
