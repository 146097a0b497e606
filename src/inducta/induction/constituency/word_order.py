"""A permutation test of whether the word order of a text carries any information."""

import numpy as np

from inducta.core.array_types import Ints
from inducta.data.word_classes.token_stream import BOUNDARY, TokenStream

_PERMUTATION_COUNT = 20
_MIN_Z_SCORE = 3.0


def _count_distinct_bigrams(token_ids: Ints) -> int:
    return len(np.unique(token_ids[:-1] << 32 | token_ids[1:]))


def has_word_order(stream: TokenStream, rng: np.random.Generator) -> bool:
    """Return whether `stream` has clearly fewer distinct bigrams than its shuffled utterances."""
    token_ids = stream.token_ids
    is_word = token_ids != BOUNDARY
    keys = 2 * np.cumsum(~is_word) + is_word  # a BOUNDARY sorts before the words that follow it
    counts = [
        _count_distinct_bigrams(token_ids[np.argsort(keys + rng.random(len(keys)))])
        for _ in range(_PERMUTATION_COUNT)
    ]
    margin = np.mean(counts) - _count_distinct_bigrams(token_ids)
    return bool(margin > _MIN_Z_SCORE * np.std(counts))
