import json
import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
from pytest import approx

import inducta
from inducta.core.protocols import LanguageModel
from inducta.core.result import Result
from inducta.language_models import hmm_gibbs
from inducta.language_models.hmm_gibbs import ChainState, Counts

CORPUS = {"a b": 5, "a b b": 2, "b": 3, "b a a b": 1, "": 1}
LEFT_RECURSIVE = "S -> S A [0.1] | A [0.5] | 'b' S [0.1] | S [0.1] | [0.2]\nA -> 'a' [0.9] | [0.1]"
MODEL_FACTORIES = {
    "unigram": lambda: inducta.train_ngram(CORPUS, order=1),
    "interpolated": lambda: inducta.train_ngram(CORPUS, smoothing="interpolated"),
    "kneser-ney": lambda: inducta.train_ngram(CORPUS),
    "hmm": lambda: inducta.train_hmm(CORPUS, states=2, effort="quick"),
    "grammar": lambda: inducta.Grammar.from_text(LEFT_RECURSIVE),
    "posterior": lambda: inducta.sample_grammars(CORPUS, family="regular", effort="quick"),
}


@pytest.fixture(scope="module", params=MODEL_FACTORIES)
def model(request):
    return MODEL_FACTORIES[request.param]()


def enumerate_strings(max_length, alphabet="ab"):
    return [words for n in range(max_length + 1) for words in product(alphabet, repeat=n)]


def test_surprisals_sum_to_log_prob(model):
    assert isinstance(model, LanguageModel)
    for sentence in enumerate_strings(3):
        bits = model.surprisal(sentence)
        assert len(bits) == len(sentence) + 1
        assert -sum(bits) * math.log(2) == approx(model.log_prob(sentence))


def test_next_word_probabilities_sum_to_one(model):
    for history in (), ("b",), ("a", "a"), ("b", "a", "a"):
        *others, end = model.surprisals([*((*history, w) for w in ("a", "b", "new")), history])
        assert sum(2 ** -bits[len(history)] for bits in (*others, end)) == approx(1)


def test_sample_frequencies_match_probabilities(model):
    sample_counts = Counter(model.sample(3000, seed=1))
    for sentence in enumerate_strings(2):
        assert sample_counts[sentence] / 3000 == approx(
            math.exp(model.log_prob(sentence)), abs=0.03
        )


@pytest.mark.parametrize("name", ["kneser-ney", "hmm"])
def test_save_round_trips_log_probs(name, tmp_path):
    (trained := MODEL_FACTORIES[name]()).save(tmp_path / "model.inducta")
    loaded = inducta.load(tmp_path / "model.inducta")
    assert loaded.log_probs(enumerate_strings(3, "abc")) == trained.log_probs(
        enumerate_strings(3, "abc")
    )


@pytest.mark.parametrize(
    "text",
    [
        LEFT_RECURSIVE,
        "S -> S S [0.05] | 'a' S 'b' [0.05] | 'a' [0.5] | B 'a' [0.4]\nB -> 'b' [0.95] | S [0.05]",
        "S -> W S [0.1] | W [0.9]\nW -> 'a' [0.3] | 'b' [0.7]",
    ],
)
def test_prefix_log_probs_match_enumeration(text):
    grammar, sentences = inducta.Grammar.from_text(text), enumerate_strings(12)
    probs = np.exp(grammar.log_probs(sentences))
    for prefix, log_prob in zip(
        enumerate_strings(3), grammar.prefix_log_probs(enumerate_strings(3)), strict=True
    ):
        enumerated = sum(
            p for s, p in zip(sentences, probs, strict=True) if s[: len(prefix)] == prefix
        )
        assert enumerated - 1e-12 <= math.exp(log_prob) <= enumerated + 1 - probs.sum() + 1e-12
    assert probs.sum() > 0.9998


def test_surprisal_is_infinite_after_ungrammatical_prefix():
    grammar = inducta.Grammar.from_text("S -> 'a' 'b' | 'a' 'c'")
    assert grammar.surprisal("a b b") == [0, 1, math.inf, math.inf]
    assert inducta.Grammar.from_text("S -> ''").surprisal("a") == [math.inf] * 2


def test_surprisal_assigns_infinite_tree_mass_to_first_word():
    bits = inducta.Grammar.from_text("S -> S S [0.9] | 'a' [0.1]").surprisal("a")
    assert bits == approx([math.log2(9), -math.log2(0.9)])


def test_hmm_grammar_preserves_probabilities():
    model, sentences = MODEL_FACTORIES["hmm"](), enumerate_strings(3, "abc")
    assert model.to_grammar().log_probs(sentences) == approx(model.log_probs(sentences))
    grammars = {"hmm": model.to_regular_grammar()}
    entry = inducta.compare(CORPUS, grammars, search=False)["hmm"]
    assert (entry.family, entry.coverage) == ("regular", 1)


def compute_urn_prob(words, states, size, vocabulary_size, alpha, beta):
    prob, seen = 1.0, Counter()
    for position in hmm_gibbs.find_predicted_positions(words):
        draws = [(tuple(states[position - 2 : position]), states[position], alpha, size)]
        draws += (
            [(states[position], words[position], beta, vocabulary_size - 1)]
            if words[position]
            else []
        )
        for urn, outcome, prior, outcome_count in draws:
            prob *= (seen[urn, "outcome", outcome] + prior) / (
                seen[urn, "all"] + outcome_count * prior
            )
            seen.update([(urn, "outcome", outcome), (urn, "all")])
    return prob


def test_hmm_sampler_matches_enumeration():
    words, priors = np.array([0, 0, 2, 2, 2, 3, 0, 0, 0, 0, 0, 0, 3, 0]), (0.4, 0.7)
    positions, rng, exact = np.flatnonzero(words), np.random.default_rng(0), {}
    for assignment in product([1, 2], repeat=len(positions)):
        states = np.zeros_like(words)
        states[positions] = assignment
        exact[assignment] = compute_urn_prob(words, states, 3, 4, *priors)
    counts, sample_counts = Counts.from_states(words, states, 3, 4), Counter()
    chain = ChainState(states, counts, rng, priors)
    assert chain.compute_log_joint() == approx(math.log(exact[assignment]))
    for uniforms in rng.random((40_000, len(positions))):
        hmm_gibbs.resample_states(
            counts, words, states, positions, uniforms, priors, 1.0, np.empty(3)
        )
        sample_counts[tuple(states[positions])] += 1
    total = sum(exact.values())
    assert sum(abs(sample_counts[key] / 40_000 - p / total) for key, p in exact.items()) < 0.04


def test_train_hmm_recovers_word_classes():
    source = inducta.Grammar.from_text(
        "S -> D N V | D N V D N\nD -> 'a' | 'the'\nN -> 'cat' | 'dog' | 'fox'\nV -> 'sees' | 'ran'"
    )
    classes = inducta.train_hmm(source.sample(200), states=3).classes()
    assert sorted(map(sorted, classes)) == [["a", "the"], ["cat", "dog", "fox"], ["ran", "sees"]]


@pytest.mark.parametrize("sweeps", [1, 40])
def test_train_hmm_traces_log_joint_of_every_sweep(sweeps, monkeypatch):
    expected, step = [], hmm_gibbs._ChainTask.step

    def step_and_record(task):
        step(task)
        expected.append(task.state.compute_log_joint())

    monkeypatch.setattr(hmm_gibbs._ChainTask, "step", step_and_record)
    run = inducta.train_hmm(CORPUS, states=2, sweeps=sweeps, jobs=1).run
    assert (run.chains, run.sweeps, run.burn_in) == (2, sweeps, sweeps // 2)
    assert sorted(value for trace in run.traces for value in trace[1:]) == approx(sorted(expected))
    assert math.isfinite(run.r_hat) == (sweeps > 1)


@pytest.mark.parametrize(
    "make_result",
    [
        MODEL_FACTORIES["hmm"],
        MODEL_FACTORIES["unigram"],
        lambda: inducta.score(MODEL_FACTORIES["unigram"](), CORPUS),
        lambda: inducta.judge(MODEL_FACTORIES["unigram"](), [("a b", "b a")]),
        lambda: inducta.parse_incrementally(MODEL_FACTORIES["grammar"](), "a"),
        lambda: inducta.score_segmentation(["a b"], ["ab"]),
    ],
    ids=["hmm", "ngram", "score", "judge", "incremental", "segmentation"],
)
def test_result_serializes_metadata(make_result):
    result = make_result()
    document = json.loads(json.dumps(result.to_json()))
    assert isinstance(result, Result)
    assert document["interrupted"] is result.interrupted is False
    assert document["provenance"]["input_sha256"] == result.provenance.input_sha256
