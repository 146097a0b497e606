"""N-gram probabilities in backoff form, with one table for each n-gram length.

    P(w | h) = prob(h w)                                   if the tables have h w
             = backoff(h) P(w | h without its first word)  otherwise

A table is sorted by key. A key is the index of the n-gram's history in the previous table, times
the vocabulary size, plus the id of its last word. The unigram table has every id.

`END_ID` stands for `<s>` at the start of a history, and for `</s>` as a predicted word. A token
stream is `END_ID` followed by sentences that each end in `END_ID`.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.data.corpora.vocabulary import END_ID

MAX_ORDER = 10
UNSEEN = -1
"""The index of an n-gram that is not in its table."""


class NGramTable(NamedTuple):
    """The n-grams of one length, with natural logs. The last table has no `log_backoffs`."""

    keys: Ints
    log_probs: Floats
    log_backoffs: Floats


def sort_keys(keys: Ints, positions: Ints) -> None:
    """Sort the int64 `keys` in place, and permute their ascending `positions` in the same way."""
    position_bits = int(positions[-1]).bit_length() if len(keys) else 0
    if int(keys.max(initial=0)).bit_length() + position_bits > 63:
        permutation = keys.argsort(stable=True)
        keys[:], positions[:] = keys[permutation], positions[permutation]
        return
    keys <<= position_bits  # sorting values is several times faster than `argsort`
    keys |= positions
    keys.sort()
    np.bitwise_and(keys, (1 << position_bits) - 1, out=positions, casting="unsafe")
    keys >>= position_bits


def find_keys(table_keys: Ints, keys: Ints) -> Ints:
    """Return the index of each of `keys` in `table_keys`, or `UNSEEN`."""
    indices, positions = np.full(len(keys), UNSEEN), np.flatnonzero(keys >= 0)
    if len(table_keys):
        sort_keys(keys := keys[positions], positions)  # sorted queries avoid cache misses
        nearest = table_keys[:-1].searchsorted(keys)
        indices[positions] = np.where(table_keys[nearest] == keys, nearest, UNSEEN)
    return indices


def make_keys(history_indices: Ints, word_ids: Ints, vocabulary_size: int) -> Ints:
    """Return the key of each history followed by its word. It is negative for `UNSEEN`."""
    return history_indices * np.int64(vocabulary_size) + word_ids


def get_word_ids(tables: Sequence[NGramTable], keys: Ints) -> Ints:
    """Return the words of the n-grams `keys` of the last table, with shape (length, len(keys))."""
    vocabulary_size, word_ids = len(tables[0].keys), np.empty((len(tables), len(keys)), np.int64)
    for position in range(len(tables) - 1, 0, -1):
        history_indices = keys // vocabulary_size
        word_ids[position] = keys - history_indices * vocabulary_size
        keys = tables[position - 1].keys[history_indices]
    word_ids[0] = keys
    return word_ids


def score_tokens(tables: Sequence[NGramTable], tokens: Ints) -> Floats:
    """Return log P(token | preceding tokens) for each token of a stream except the first."""
    history_indices, word_ids = tokens[:-1], tokens[1:]
    log_probs = tables[0].log_probs[word_ids]
    for histories, table in pairwise(tables):
        has_history = history_indices != UNSEEN
        log_probs[has_history] += histories.log_backoffs[history_indices[has_history]]
        indices = find_keys(table.keys, make_keys(history_indices, word_ids, len(tables[0].keys)))
        is_seen = indices != UNSEEN
        log_probs[is_seen] = table.log_probs[indices[is_seen]]
        history_indices = np.where(tokens[:-1] == END_ID, UNSEEN, np.roll(indices, 1))
    return log_probs
