"""The spelling of words: their normal form, and the features that suggest their class."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache

import numpy as np
import regex

from inducta.core.array_types import Ints
from inducta.data.word_classes.token_stream import TokenStream

_OUTER_PUNCTUATION = regex.compile(r'^[\p{Ps}"“«¿¡]+|[\p{Pe}\p{Term}"”»]+$')
_ALPHABETIC = regex.compile(r"[\p{L}\p{M}]+")
_LONG_WORD = 5  # characters; longer words count as this long
_MIN_FREQUENT_FRACTION = 1 / 2_000  # of the tokens


@lru_cache(maxsize=100_000)
def normalize_word(token: str) -> str:
    """Return `token` without case, and without attached punctuation unless it has nothing else."""
    return (_OUTER_PUNCTUATION.sub("", token) or token).casefold()


def find_capitalized_words(sentences: Iterable[Sequence[str]]) -> set[str]:
    """Return the normalized words that are mostly capitalized after the start of a sentence."""
    balances: Counter[str] = Counter()
    for token, count in Counter(token for tokens in sentences for token in tokens[1:]).items():
        balances[normalize_word(token)] += -count if token == token.lower() else count
    return {word for word, balance in balances.items() if balance > 0}


def extract_spelling_features(stream: TokenStream, capitalized: set[str]) -> Ints:
    """Return feature ids of shape (word_count, feature_count). No two columns share an id.

    The features are a word's first character, its last one and two, its length, its shape, and
    whether it is frequent, which keeps rare words out of the closed classes.
    """
    min_frequency = _MIN_FREQUENT_FRACTION * len(stream.token_ids)
    ids: dict[tuple[int, Hashable], int] = {}
    rows = []
    for word, frequency in zip(stream.words, stream.frequencies.tolist(), strict=True):
        shape = word in capitalized, any(map(str.isdigit, word)), not _ALPHABETIC.fullmatch(word)
        letters = word[:1], word[-1:], word[-2:], min(len(word), _LONG_WORD)
        values = *letters, shape, shape, frequency > min_frequency  # the shape counts twice
        rows.append([ids.setdefault(feature, len(ids)) for feature in enumerate(values)])
    return np.array(rows)
