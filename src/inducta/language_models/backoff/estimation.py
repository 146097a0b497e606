"""Smoothing n-gram counts.

Both methods discount each count c(h w), and give the discounted mass to the shorter history:

    P(w | h) = (c(h w) - discount(h w) + sum of discount(h v) over v * P(w | shorter h)) / c(h)

The base case is the uniform distribution over the vocabulary, `<unk>` and `</s>`.
"""

from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.jit import no_alloc_helper, no_alloc_kernel
from inducta.core.option_types import Smoothing
from inducta.language_models.backoff.counting import NGramCounts, iter_counts
from inducta.language_models.backoff.tables import NGramTable

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)
"""The discounts of the counts 1, 2 and 3+ where the estimates are undefined; those of KenLM."""


class _Discounting(NamedTuple):
    """A count c is discounted by `amounts[min(c, 3)]` plus a fraction of c.

    initial_fraction : replaces `fraction` for the n-grams that start with `<s>`.
    """

    amounts: Floats
    fraction: float = 0.0
    initial_fraction: float = 0.0


def estimate_discounts(counts: Floats) -> tuple[float, ...]:
    """Return the discounts of the counts 1, 2 and 3+ (Chen and Goodman's modified Kneser-Ney)."""
    n = {count: int(np.count_nonzero(counts == count)) for count in (1, 2, 3, 4)}
    if not (n[1] and n[2] and n[3]):
        return FALLBACK_DISCOUNTS
    y = n[1] / (n[1] + 2 * n[2])
    discounts = tuple(k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3))
    return discounts if min(discounts) > 0 else FALLBACK_DISCOUNTS


def _count_predecessors(ngrams: NGramCounts, longer: NGramCounts) -> Floats:
    """Return the number of distinct words before each n-gram, or its count if it starts at <s>."""
    counts = np.bincount(longer.suffix_indices, minlength=len(ngrams.keys)).astype(float)
    counts[: ngrams.initial_count] = ngrams.counts[: ngrams.initial_count]
    return counts


@no_alloc_helper
def _compute_discount(count: float, amounts: Floats, fraction: float) -> float:
    return float(amounts[int(min(count, 3.0))] + fraction * count)


@no_alloc_kernel
def _interpolate(
    ngrams: NGramCounts,
    discounting: _Discounting,
    vocabulary_size: int,
    shorter_probs: Floats,
    probs: Floats,
    backoffs: Floats,
) -> None:
    """Set the probability of each of `ngrams`, and the backoff weight of each history."""
    keys, counts, suffix_indices, initial_count = ngrams
    for index in range(len(keys)):  # a loop of its own lets these cache misses overlap
        probs[index] = shorter_probs[suffix_indices[index]]
    start = 0
    while start < len(keys):
        history_index, end, total, discounted = keys[start] // vocabulary_size, start, 0.0, 0.0
        fraction = discounting.initial_fraction if start < initial_count else discounting.fraction
        while end < len(keys) and keys[end] < (history_index + 1) * vocabulary_size:
            total += counts[end]
            discounted += _compute_discount(counts[end], discounting.amounts, fraction)
            end += 1
        backoffs[history_index] = discounted / total
        for index in range(start, end):
            discount = _compute_discount(counts[index], discounting.amounts, fraction)
            probs[index] = (counts[index] - discount + discounted * probs[index]) / total
        start = end


def estimate_tables(
    tokens: Ints,
    frequencies: Floats,
    vocabulary_size: int,
    order: int,
    smoothing: Smoothing,
    weight: float,
) -> tuple[list[NGramTable], float]:
    """Return the tables of a model of the stream `tokens`, and the stream's log likelihood.

    frequencies : the count of each sentence.
    """
    is_kneser_ney = smoothing == "kneser-ney"
    pending = list(iter_counts(tokens, frequencies, vocabulary_size, order, not is_kneser_ney))
    tables: list[NGramTable] = []
    shorter_probs, log_likelihood = np.array([1 / vocabulary_size]), 0.0
    while pending:
        ngrams = pending.pop(0)
        if is_kneser_ney:
            counts = _count_predecessors(ngrams, pending[0]) if pending else ngrams.counts
            discounting = _Discounting(np.array([0, *estimate_discounts(counts)]))
        elif tables:  # a history that starts at <s> stands for the longer histories too
            counts, fraction = ngrams.counts, 1.0 - weight
            discounting = _Discounting(np.zeros(4), fraction, fraction ** (len(pending) + 1))
        else:  # add-one smoothing
            counts, discounting = ngrams.counts + 1, _Discounting(np.ones(4))
        probs, backoffs = np.empty(len(counts)), np.ones(len(shorter_probs))
        adjusted = ngrams._replace(counts=counts)
        _interpolate(adjusted, discounting, vocabulary_size, shorter_probs, probs, backoffs)
        shorter_probs, log_probs = probs, np.log(probs, out=None if pending else probs)
        if tables:
            tables[-1] = tables[-1]._replace(log_backoffs=np.log(backoffs, out=backoffs))
        tables.append(NGramTable(ngrams.keys, log_probs, np.empty(0)))
        # Each token is predicted by an n-gram of the highest order, or by one that starts at <s>.
        used = slice(ngrams.initial_count if pending else None)
        log_likelihood += float(np.einsum("i,i", ngrams.counts[used], log_probs[used]))
    return tables, log_likelihood
