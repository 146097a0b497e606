"""Inference over bracketings: sets of spans that do not cross, the whole sentence included.

A bracketing's probability is proportional to exp of the sum of its spans' scores, so a phrase may
have any number of children. Arrays have the shape (sentence_count, first word, last word), and only
the cells of spans of two or more words are used.
"""

import math

import numpy as np

from inducta.core.array_types import Bools, Floats, Ints
from inducta.core.jit import no_alloc_kernel


@no_alloc_kernel
def _run_inside_outside(scores: Floats, tables: Floats, probs: Floats) -> float:
    """Fill the zeroed `probs` with the span marginals; return the sum of the log normalizers.

    tables : (4, length, length) zeros. They hold the log weight of a span as one child, as a
        sequence of one or more children, and as two or more; and a sequence's expected count.
    """
    phrase, sequence, children, sequence_counts = tables[0], tables[1], tables[2], tables[3]
    length, log_normalizer = scores.shape[1], 0.0
    for row in range(len(scores)):
        for first in range(length - 2, -1, -1):
            for last in range(first + 1, length):
                best, total, score = -math.inf, 0.0, scores[row, first, last]
                for split in range(first, last):
                    best = max(best, phrase[first, split] + sequence[split + 1, last])
                for split in range(first, last):
                    total += math.exp(phrase[first, split] + sequence[split + 1, last] - best)
                children[first, last] = log_weight = best + math.log(total)
                phrase[first, last] = log_weight + score
                softplus = max(score, 0.0) + math.log1p(math.exp(-abs(score)))
                sequence[first, last], sequence_counts[first, last] = log_weight + softplus, 0.0
        log_normalizer += children[0, length - 1]

        probs[row, 0, length - 1] = 1.0
        for first in range(length - 1):
            for last in range(length - 1, first, -1):
                count = probs[row, first, last] + sequence_counts[first, last]
                phrase_fraction = math.exp(phrase[first, last] - sequence[first, last])
                probs[row, first, last] += phrase_fraction * sequence_counts[first, last]
                for split in range(first, last):
                    log_weight = phrase[first, split] + sequence[split + 1, last]
                    split_count = count * math.exp(log_weight - children[first, last])
                    probs[row, first, split] += split_count if split > first else 0.0
                    sequence_counts[split + 1, last] += split_count
    return log_normalizer


def compute_span_probs(scores: Floats) -> tuple[Floats, float]:
    """Return the probability that each span is a bracket, and the sum of the log normalizers.

    The score of the whole sentence is ignored.
    """
    probs = np.zeros_like(scores)
    return probs, _run_inside_outside(scores, np.zeros((4, *scores.shape[1:])), probs)


@no_alloc_kernel
def _run_viterbi(gains: Floats, totals: Floats, splits: Ints, is_node: Bools) -> None:
    """Mark in `is_node` the binary tree with the largest sum of the non-negative `gains`.

    totals, splits : (length, length) zeros, as workspace.
    """
    length = gains.shape[1]
    for row in range(len(gains)):
        for first in range(length - 2, -1, -1):
            for last in range(first + 1, length):
                best = -1.0
                for split in range(first, last):
                    if totals[first, split] + totals[split + 1, last] > best:
                        best = totals[first, split] + totals[split + 1, last]
                        splits[first, last] = split
                totals[first, last] = best + gains[row, first, last]
        is_node[row, 0, length - 1] = True
        for first in range(length - 1):
            for last in range(length - 1, first, -1):
                if is_node[row, first, last]:
                    split = splits[first, last]
                    is_node[row, first, split] = is_node[row, split + 1, last] = True


def select_brackets(probs: Floats, threshold: float) -> Bools:
    """Return the bracketings with the largest sum of `probs` - `threshold` over their spans."""
    is_node, shape = np.zeros(probs.shape, bool), probs.shape[1:]
    _run_viterbi(np.maximum(probs - threshold, 0), np.zeros(shape), np.zeros(shape, int), is_node)
    return is_node & (probs > threshold)


def maximize_expected_f1(batches: list[Floats]) -> tuple[list[Bools], float]:
    """Return the bracketings with the best expected pooled F1 under the marginals, and that F1.

    The expected F1 is taken as the ratio of the expected counts. At the optimum, a span is worth
    adding if its probability exceeds half the F1, so the two are iterated (Dinkelbach 1967).
    """
    gold_count, f1 = sum(probs.sum() for probs in batches), 0.0
    while True:
        brackets = [select_brackets(probs, f1 / 2) for probs in batches]
        matched = sum(probs[mask].sum() for probs, mask in zip(batches, brackets, strict=True))
        previous, f1 = f1, 2 * matched / max(gold_count + sum(map(np.sum, brackets)), 1)
        if f1 <= previous + 1e-9:
            return brackets, float(f1)
