"""Fitting `CUE_WEIGHTS` to gold trees, and testing the weights on a language that was left out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from inducta.core.array_types import Bools, Floats, Ints
from inducta.data.corpora.corpus import Corpus
from inducta.evaluation.brackets import extract_gold_spans
from inducta.induction.constituency.induce_trees import train_ensemble
from inducta.induction.constituency.segments import SegmentedText, infer_direction, segment_corpus
from inducta.induction.constituency.span_chart import compute_span_probs, maximize_expected_f1
from inducta.induction.constituency.span_cues import CUE_WEIGHTS, SpanCues

_MAX_LENGTH = 20
_TRAINING_SPANS = 100_000  # per treebank
_RIDGE = 0.002


class Batch(NamedTuple):
    """Sentences of one length: cues (cue, sentence, first, last), gold brackets and frequencies."""

    cues: Floats
    gold: Bools
    frequencies: Ints


def iter_batches(treebank: Corpus, text: SegmentedText, cues: SpanCues) -> Iterator[Batch]:
    """Yield the sentences of `treebank`, which has no punctuation, of up to `_MAX_LENGTH` words."""
    stride = 1 if text.direction == "right" else -1
    utterances = {utterance.symbols[::stride]: utterance for utterance in treebank.utterances}
    for indices, positions in text.iter_batches():
        if (length := positions.shape[1]) > _MAX_LENGTH:
            return
        gold, frequencies = np.zeros((len(indices), length, length), bool), []
        for row, index in enumerate(indices):
            utterance = utterances[text.sentences[index].tokens]
            frequencies.append(
                treebank.types[utterance.symbols] * (len(utterance.symbols) == length)
            )
            for _, start, end in extract_gold_spans(utterance) if frequencies[-1] else ():
                gold[
                    row, *((start, end - 1) if stride == 1 else (length - end, length - 1 - start))
                ] = 1
        is_used = np.triu(np.ones((length, length), bool), 1)
        is_used[0, -1] = False
        values = [
            np.broadcast_to(v, gold.shape) * is_used for v in cues.compute_cues(positions).values()
        ]
        kept = np.flatnonzero(frequencies)
        yield Batch(np.array(values, np.float32)[:, kept], gold[kept], np.array(frequencies)[kept])


def _score_spans(batch: Batch, weights: Floats) -> Floats:
    return np.tensordot(weights.astype(np.float32), batch.cues, 1).astype(float)


def fit_weights(treebanks: Sequence[Sequence[Batch]]) -> Floats:
    """Maximize the likelihood of the gold trees of a sample of each of `treebanks`, equally."""
    samples = []
    for batches in treebanks:
        step = sum(batch.gold.size for batch in batches) // (2 * _TRAINING_SPANS) + 1
        sample = [Batch(b.cues[:, ::step].copy(), b.gold[::step], b.frequencies) for b in batches]
        weight = 1 / sum(batch.gold.sum() for batch in sample) / len(treebanks)
        samples += [(batch, weight) for batch in sample]
    gold_cues = [(batch.cues[:, batch.gold], weight) for batch, weight in samples]
    gold_sums = sum(weight * cues.sum(axis=1) for cues, weight in gold_cues)
    moments = sum(weight * cues @ cues.T for cues, weight in gold_cues)
    whitening = np.linalg.inv(np.linalg.cholesky(moments + _RIDGE * np.eye(len(moments)))).T

    def compute_loss(coordinates: Floats) -> tuple[float, Floats]:
        weights = whitening @ coordinates
        loss = _RIDGE * weights @ weights / 2 - weights @ gold_sums
        gradient = _RIDGE * weights - gold_sums
        for batch, weight in samples:
            probs, log_normalizer = compute_span_probs(_score_spans(batch, weights))
            loss += weight * log_normalizer
            gradient += weight * np.tensordot(batch.cues, probs.astype(np.float32), 3)
        return loss, whitening.T @ gradient

    start = np.zeros(len(whitening))
    return whitening @ minimize(compute_loss, start, jac=True, method="L-BFGS-B", tol=1e-5).x


def compute_f1(batches: Sequence[Batch], weights: Floats) -> tuple[float, float]:
    """Return the pooled F1 of the brackets that `weights` select, and the F1 that they expect."""
    probs = [compute_span_probs(_score_spans(batch, weights))[0] for batch in batches]
    brackets, expected = maximize_expected_f1(probs)
    matched = total = 0
    for (_, gold, frequencies), proposed in zip(batches, brackets, strict=True):
        matched += frequencies @ (gold & proposed).sum(axis=(1, 2))
        total += frequencies @ (gold.sum(axis=(1, 2)) + proposed.sum(axis=(1, 2)))
    return 2 * matched / total, expected


def report_weights(treebanks: Mapping[str, Corpus], speech_name: str) -> None:
    """Print the weights for prose, from all `treebanks`, and for speech, from `speech_name`.

    The weights for speech are fitted to that treebank both with and without its commas.
    """
    utterances = treebanks[speech_name].utterances
    unpunctuated = Corpus(tuple(utterance._replace(pauses=()) for utterance in utterances))
    data = {}
    for name, treebank in (*treebanks.items(), ("", unpunctuated)):
        sentences = segment_corpus(treebank)
        text = SegmentedText(sentences, infer_direction(sentences))
        cues = SpanCues(text, train_ensemble(text, "normal", seed=0)[0])
        data[name] = list(iter_batches(treebank, text, cues))
    speech = fit_weights([data[speech_name], data.pop("")])
    prose = fit_weights(list(data.values()))
    for name, *weights in zip(CUE_WEIGHTS, prose, speech, strict=True):
        print(f'    "{name}": ({weights[0]:.2f}, {weights[1]:.2f}),')
    for name, batches in data.items():
        f1, expected = compute_f1(batches, fit_weights([data[key] for key in data if key != name]))
        print(f"{name:14} F1 {f1:.1%} (expected {expected:.1%}) with weights from the others")
