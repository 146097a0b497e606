"""The reading-time gain, on times that are simulated from a known model."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import inducta

CORPUS = inducta.read_corpus("example:child-speech")
MODELS = {f"{order}-gram": inducta.train_ngram(CORPUS, order=order) for order in (1, 2)}
OPTIONS = {"column": "word", "group": "text", "order": "zone", "reading_time": "time"}


@pytest.fixture(scope="module")
def words():
    sentences = [words for words in MODELS["2-gram"].sample(250) if words]
    frame = pd.DataFrame(
        [(index % 12, word) for index, words in enumerate(sentences) for word in words],
        columns=["text", "word"],
    )
    frame["zone"] = frame.groupby("text").cumcount()
    scores = inducta.score(MODELS, frame, column="word", group="text")
    return pd.DataFrame(scores.rows()).sort_values(["text", "zone"], ignore_index=True)


def simulate_times(words, slope, seed=0):
    noise = np.random.default_rng(seed).normal(0, 20, len(words))
    baseline = 300 + 4 * words.word.str.len() + 5 * words["surprisal_bits_1-gram"]
    return words.assign(time=baseline + slope * words["surprisal_bits_2-gram"] + noise)


def test_gain_finds_model_that_generated_times(words):
    fit = inducta.score(MODELS, simulate_times(words, 6), **OPTIONS).reading_times
    unigram, bigram = fit.models
    assert (unigram.gain, unigram.decided, bigram.decided) == (0, False, True)
    assert bigram.slope == approx(6, abs=1.5)
    assert fit.comparisons[0].decided and fit.comparisons[0].high < 0


def test_gain_equals_explicit_cross_validation(words):
    frame = simulate_times(words, 6).assign(log_frequency=-words["surprisal_bits_1-gram"])
    result = inducta.score(MODELS, frame, frequency="log_frequency", spillover=0, **OPTIONS)
    baseline = np.column_stack([np.ones(len(frame)), frame.word.str.len(), frame.log_frequency])
    errors = []
    for design in baseline, np.column_stack([baseline, frame["surprisal_bits_2-gram"]]):
        errors.append(0)
        for is_test in (frame.text == text for text in range(12)):
            weights = np.linalg.lstsq(design[~is_test], frame.time[~is_test])[0]
            errors[-1] += ((frame.time[is_test] - design[is_test] @ weights) ** 2).sum()
    assert result.reading_times.models[1].gain == approx(math.log(errors[0] / errors[1]) / 2)


@pytest.mark.parametrize("options", [{}, {"frequency_corpus": CORPUS}])
def test_gain_is_undecided_for_frequency_effect(words, options):
    result = inducta.score(MODELS, simulate_times(words, 0), **OPTIONS, **options)
    assert not any(row.decided for row in result.reading_times.models)


def test_gain_is_undecided_for_effect_of_word_type(words):
    frame = simulate_times(words, 0)
    frame["time"] += 50 * frame.groupby("word")["surprisal_bits_2-gram"].transform("mean")
    (gain,) = inducta.score(MODELS["2-gram"], frame, **OPTIONS).reading_times.models
    assert gain.low > 0 and not gain.decided


def test_gain_includes_spillover(words):
    frame = simulate_times(words, 0)
    frame["time"] += 6 * frame.groupby("text")["surprisal_bits_2-gram"].shift(fill_value=0)
    fits = [inducta.score(MODELS, frame, spillover=n, **OPTIONS).reading_times for n in (0, 1)]
    assert [fit.models[1].decided for fit in fits] == [False, True]


def test_gain_is_undecided_if_subjects_disagree(words):
    slopes = enumerate([30, -12, 6])
    frame = pd.concat(simulate_times(words, slope, n).assign(reader=n) for n, slope in slopes)
    pooled, by_subject = (
        inducta.score(MODELS, frame, subject=subject, **OPTIONS).reading_times
        for subject in (None, "reader")
    )
    assert (pooled.models[1].decided, by_subject.models[1].decided) == (True, False)
    assert (by_subject.words, by_subject.subjects) == (len(words), 3)


def test_score_command_reports_gain_and_excluded_words(words, inducta_cli, tmp_path):
    frame = simulate_times(words, 6)[["text", "zone", "word", "time"]]
    frame.loc[:4, "time"] = None
    frame.to_csv(path := tmp_path / "times.csv", index=False, sep=";", decimal=",")
    MODELS["2-gram"].save(model := tmp_path / "bigram.inducta")
    options = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items()]
    fit = inducta_cli("score", model, path, *options, "--json").json["reading_times"]
    assert (fit["models"][0]["decided"], fit["excluded"]) == (True, {"no reading time": 5})
    assert "bigram" in inducta_cli("score", model, path, *options, "-o", tmp_path / "out.csv").out
