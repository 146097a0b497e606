from itertools import pairwise, product

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from inducta.adaptor.segmentation.base import mark_units
from inducta.adaptor.segmentation.crf.batch import FINAL, UNIT
from inducta.adaptor.segmentation.crf.evidence import Evidence, quantize_probs
from inducta.adaptor.segmentation.crf.hashing import HashedLines, Table
from inducta.adaptor.segmentation.crf.lattice import Lattice
from inducta.adaptor.segmentation.crf.model import estimate_wordhood, fit_boundary_model
from inducta.adaptor.segmentation.crf.prior import MORPHS, SAMPLES, WORDS, load_prior
from inducta.adaptor.segmentation.crf.training import Example, Objective, compute_scores


def enumerate_segmentations(start, end, score_by_span):
    """Return the probability of each segmentation from `start` to `end`, keyed by its marks."""
    weights = {}
    for inner in product([0, 1], repeat=end - start - 1):
        spans = list(pairwise([*(start + np.flatnonzero([1, *inner])), end]))
        if all(span in score_by_span for span in spans):
            weights[1, *inner] = np.exp(sum(score_by_span[span] for span in spans))
    return {marks: weight / sum(weights.values()) for marks, weight in weights.items()}


def test_lattice_matches_enumeration():
    lengths, marks = np.array([6, 1, 2]), np.array([1, 1, 0, 0, 0, 0, 1, 1, 0])
    lattice = Lattice.build(lengths, 3, marks)
    scores = np.random.default_rng(0).normal(size=len(lattice.starts))
    score_by_span = dict(zip(zip(lattice.starts, lattice.ends, strict=True), scores, strict=True))
    assert [span for span in score_by_span if span[1] - span[0] > 3] == [(1, 6)]
    posterior = lattice.compute_posterior(scores)
    best_marks, best_probs = lattice.find_best(posterior, lengths, 3)
    for line, (start, end) in enumerate(pairwise([0, 6, 7, 9])):
        probs = enumerate_segmentations(start, end, score_by_span)
        expected = np.array(list(probs.values())) @ np.array(list(probs))
        assert posterior.boundary_probs[start:end] == pytest.approx(expected)
        ranked = sorted(probs, key=probs.get, reverse=True)[:3]
        assert list(map(tuple, best_marks[: len(ranked), start:end])) == ranked
        assert best_probs[:, line] == pytest.approx([*map(probs.get, ranked), 0, 0][:3])


def test_hash_depends_only_on_substring():
    text = HashedLines(["abab", "bab"])
    hashes = text.hash_spans(np.array([0, 2, 5, 1]), np.array([2, 4, 7, 3]))
    assert list(hashes == HashedLines(["ab"]).hash_lines()) == [True, True, True, False]
    table = Table.from_sums([(hashes[:3], 1.5)])
    assert list(table.get_values(hashes)) == [4.5, 4.5, 4.5, 0]


def build_evidence(lines, known=()):
    rng = np.random.default_rng(0)
    samples = {tuple(line): quantize_probs(rng.random((1, len(line)))) for line in lines}
    marks = {tuple(line): np.arange(len(line)) % 2 == 0 for line in known}
    return Evidence([UNIT], samples, ["a"], marks)


def test_objective_gradient_and_weights_match_scores():
    evidence = build_evidence(["tak", "taka", "ka"], ["tak", "taka"])
    (batch,) = evidence.build_known_batches()
    features = list(evidence.iter_features(batch))
    objective = Objective([Example(batch, features, np.zeros(len(batch.spans)))], lambda _: 0.3)
    parameters = np.random.default_rng(1).normal(size=objective.size)
    weights = np.repeat([1.0, 0.5], [3, 4])
    expected = approx_fprime(parameters, lambda x: objective.compute_loss(x, weights)[0])
    assert objective.compute_loss(parameters, weights)[1] == pytest.approx(expected, abs=1e-3)
    scores = compute_scores(batch, features, objective.to_weights(parameters))
    assert scores == pytest.approx(objective.compute_scores(parameters))


def test_known_line_does_not_see_own_analysis():
    lines = ["taka", "kata", "mota"]

    def list_features(known):
        evidence = build_evidence(lines, known)
        batch = evidence.build_batch([tuple("mota")], evidence.samples)
        features = evidence.count_known_units().iter_features(batch)
        return {f.name: f.values.round(6).tolist() for f in features if "rate" not in f.name[-4:]}

    assert list_features(lines) == list_features(lines[:2])
    assert any(list_features(lines)["known: count"])


def test_tied_samples_give_no_boundary():
    line = tuple("takamitakami")
    samples = {line: quantize_probs(np.array([[1, 0.5, 0.9, 0.5, 0.5, 0.1] * 2]))}
    model = fit_boundary_model(Evidence([UNIT], samples), load_prior(SAMPLES))
    prediction, expected = model.predict(samples)[line], [1, 0, 1, 0, 0, 0] * 2
    assert list(prediction.boundary_probs > 0.5) == list(prediction.marks[0]) == expected


def estimate_wordhood_of_units(lines):
    """Return the wordhood of a grammar that is certain of the units in each of `lines`."""
    by_symbols = {tuple("".join(units)): units for units in lines}
    samples = {
        symbols: quantize_probs(mark_units(symbols, units)[np.newaxis].astype(float))
        for symbols, units in by_symbols.items()
    }
    return estimate_wordhood(Evidence([UNIT], samples, "aeiou"), load_prior(WORDS))


def test_wordhood_separates_words_from_parts_without_one_word_lines(speech):
    lines = [line.split() for line in speech if " " in line]
    parts = [[part for word in line for part in (word[:2], word[2:]) if part] for line in lines]
    assert estimate_wordhood_of_units(lines) > estimate_wordhood_of_units(parts) + 0.05


def predict_with_shrinkage(shrinkage, prior_name=MORPHS, **supervision):
    """Return the probabilities of the four best analyses of a word, under this `shrinkage`."""
    rng = np.random.default_rng(0)
    lines = list(map(tuple, ["takami", "takasu", "nolemi", "nolesu"]))
    samples = {line: quantize_probs(rng.random((1, len(line)))) for line in lines}
    prior = load_prior(prior_name)._replace(shrinkage=shrinkage)
    model = fit_boundary_model(Evidence([UNIT], samples, **supervision), prior)
    return model.predict(samples, 4)[lines[0]].probs


def test_full_shrinkage_equals_the_samples_prior():
    expected = predict_with_shrinkage(0, SAMPLES)
    assert predict_with_shrinkage(1) == pytest.approx(expected)
    assert predict_with_shrinkage(0) != pytest.approx(expected)


@pytest.mark.parametrize(
    "supervision",
    [
        {"known": {tuple("nolemi"): np.array([1, 0, 0, 0, 1, 0], np.uint8)}},
        {"dictionary": {tuple("mi"): [FINAL]}},
    ],
)
def test_shrinkage_is_ignored_with_supervision(supervision):
    expected = predict_with_shrinkage(0, **supervision)
    assert np.array_equal(predict_with_shrinkage(1, **supervision), expected)
