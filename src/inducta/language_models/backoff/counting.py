"""Counting the n-grams of a token stream, by sorting their keys one length at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.jit import no_alloc_kernel, prefetch
from inducta.data.corpora.vocabulary import END_ID
from inducta.language_models.backoff.tables import UNSEEN, sort_keys

_PREFETCH_DISTANCE = 32
"""The number of occurrences by which the loading of cache lines precedes their use."""


class NGramCounts(NamedTuple):
    """The distinct n-grams of one length, sorted by key.

    counts : of all the n-grams, or only of the initial ones.
    suffix_indices : the index of each n-gram without its first word, among the shorter n-grams.
    initial_count : the number of n-grams that start with `<s>`. They are the first ones.
    """

    keys: Ints
    counts: Floats
    suffix_indices: Ints
    initial_count: int


@no_alloc_kernel
def _list_occurrences(
    word_ids: Ints, indices: Ints, length: int, vocabulary_size: int, keys: Ints, positions: Ints
) -> int:
    """Record the key and last position of each n-gram of `length`, and return their number.

    indices : the index of the shorter n-gram that ends at each position, or `UNSEEN`. It is set to
        `UNSEEN` where no n-gram of `length` ends.
    """
    count, previous_id, history_index = 0, END_ID, END_ID
    for position in range(len(word_ids)):
        has_history = (length == 2) | ((history_index != UNSEEN) & (previous_id != END_ID))
        keys[count], positions[count] = (
            history_index * vocabulary_size + word_ids[position],
            position,
        )
        count += has_history
        previous_id, history_index = word_ids[position], indices[position]
        indices[position] = history_index if has_history else UNSEEN
    return count


@no_alloc_kernel
def _merge_occurrences(
    keys: Ints,
    positions: Ints,
    weights: Floats,
    indices: Ints,
    suffix_indices: Ints,
    counts: Floats,
) -> None:
    """Merge the sorted `keys` in place, and add the `weights` of their `positions` to `counts`.

    indices : the index of the n-gram that ends at each position. That of the shorter n-gram, which
        is the suffix, is replaced.
    """
    ngram_index, previous_key = -1, -1
    for rank in range(len(keys)):
        upcoming = positions[min(rank + _PREFETCH_DISTANCE, len(keys) - 1)]
        prefetch(indices, upcoming)
        key, position = keys[rank], positions[rank]
        ngram_index += key != previous_key
        keys[ngram_index], suffix_indices[ngram_index] = key, indices[position]
        indices[position], previous_key = ngram_index, key
        if ngram_index < len(counts):
            prefetch(weights, upcoming)
            counts[ngram_index] += weights[position]


def iter_counts(
    tokens: Ints, frequencies: Floats, vocabulary_size: int, order: int, needs_all_counts: bool
) -> Iterator[NGramCounts]:
    """Yield the n-grams in the stream `tokens`, for each length up to `order`.

    frequencies : the count of each sentence.
    needs_all_counts : whether the non-initial n-grams shorter than `order` are counted too.
    """
    dtype = np.float32 if frequencies.max() <= 2**24 else float  # the smallest that is exact
    weights = np.repeat(frequencies.astype(dtype), np.diff(np.flatnonzero(tokens == END_ID)))
    word_ids, is_counted = tokens[1:], needs_all_counts or order == 1
    counts = np.bincount(word_ids, weights, vocabulary_size) if is_counted else np.empty(0)
    yield NGramCounts(np.arange(vocabulary_size), counts, np.zeros(vocabulary_size, np.int32), 0)

    all_keys, all_positions = np.empty(len(word_ids), np.int64), np.empty(len(word_ids), np.int32)
    indices, initial_count = word_ids.copy(), 1
    for length in range(2, order + 1):
        size = _list_occurrences(
            word_ids, indices, length, vocabulary_size, all_keys, all_positions
        )
        sort_keys(keys := all_keys[:size], positions := all_positions[:size])
        ngram_count = _count_distinct(keys)
        initial_count = _count_distinct(keys[: keys.searchsorted(initial_count * vocabulary_size)])
        counts = np.zeros(ngram_count if needs_all_counts or length == order else initial_count)
        suffix_indices = np.empty(ngram_count, np.int32)
        _merge_occurrences(keys, positions, weights, indices, suffix_indices, counts)
        yield NGramCounts(keys[:ngram_count].copy(), counts, suffix_indices, initial_count)


def _count_distinct(sorted_keys: Ints) -> int:
    return int(np.count_nonzero(sorted_keys[1:] != sorted_keys[:-1])) + bool(len(sorted_keys))
