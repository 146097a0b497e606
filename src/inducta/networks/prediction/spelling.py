"""Spelling features, through which words share parts of their embeddings during training.

A rare word such as "kittens" then borrows from "kitten" and from other words that end in "s". The
features are the same for every language (after Bojanowski et al. 2017).
"""

from collections import Counter
from collections.abc import Container
from itertools import chain

import numpy as np

from inducta.core.array_types import Ints
from inducta.data.corpora.vocabulary import Vocabulary

_ENDING_LENGTHS = (1, 2, 3)
_BEGINNING_LENGTH = 4
_MIN_STEM_LENGTH = 3
NO_FEATURE = -1


def list_features(word: str, vocabulary: Container[str]) -> list[tuple[str, str]]:
    """Return the endings of `word`, its beginning, and the known word that it extends, if any."""
    stems = (word[:-n] for n in _ENDING_LENGTHS if len(word) - n >= _MIN_STEM_LENGTH)
    stem = next((stem for stem in stems if stem in vocabulary), word)
    endings = [(f"last {length}", word[-length:]) for length in _ENDING_LENGTHS]
    return [*endings, ("beginning", word[:_BEGINNING_LENGTH]), ("stem", stem)]


def encode_spellings(vocabulary: Vocabulary) -> Ints:
    """Return the (vocabulary_size, 5) feature ids. A feature of only one word is `NO_FEATURE`."""
    rows = [list_features(word, vocabulary) for word in vocabulary.names]
    counts = Counter(chain.from_iterable(rows))
    ids = {feature: index for index, feature in enumerate(f for f in counts if counts[f] > 1)}
    return np.array([[ids.get(feature, NO_FEATURE) for feature in row] for row in rows], np.int32)
