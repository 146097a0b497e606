"""A corpus as one array of word ids, for learning word classes and constituents."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

BOUNDARY = 0
"""The word id and the class id of an utterance boundary."""
_BLOCK_TOKENS = 1 << 15


class TokenStream:
    """Concatenated utterances, with a BOUNDARY before and after each.

    extra_words : words that get an id even if they do not occur in `utterances`.

    words : the word of each id, in descending order of frequency. BOUNDARY has the empty string.
    token_ids : (token_count,) word ids.
    frequencies : (word_count + 1,) the count of each id, including BOUNDARY.
    offsets : (utterance_count,) the index of each utterance's first token.
    blocks : slices of about `_BLOCK_TOKENS` tokens. Adjacent blocks overlap in one BOUNDARY.
    """

    def __init__(
        self, utterances: Sequence[Sequence[str]], extra_words: Iterable[str] = ()
    ) -> None:
        frequencies = Counter(word for utterance in utterances for word in utterance)
        frequencies.update(dict.fromkeys(extra_words, 0))
        words = sorted(frequencies, key=lambda word: (-frequencies[word], word))
        word_ids = {word: index for index, word in enumerate(words, BOUNDARY + 1)}
        token_ids = [BOUNDARY]
        for utterance in utterances:
            token_ids += [*map(word_ids.__getitem__, utterance), BOUNDARY]
        self.words, self.token_ids = ["", *words], np.array(token_ids)
        self.frequencies = np.bincount(self.token_ids[1:], minlength=len(self.words))
        boundaries = np.flatnonzero(self.token_ids == BOUNDARY)
        self.offsets = boundaries[:-1] + 1
        starts = boundaries[np.searchsorted(boundaries, range(0, len(token_ids), _BLOCK_TOKENS))]
        edges = sorted({*starts.tolist(), len(token_ids) - 1})
        self.blocks = [slice(first, last + 1) for first, last in pairwise(edges)]
