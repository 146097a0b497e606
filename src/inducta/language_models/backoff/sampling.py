"""Sampling sentences from backoff tables."""

from collections.abc import Sequence

import numpy as np

from inducta.core.errors import InductaError
from inducta.data.corpora.vocabulary import END_ID
from inducta.language_models.backoff.tables import NGramTable

MAX_SAMPLE_WORDS = 1_000_000


class SentenceSampler:
    """Samples each word from its whole distribution, which an ARPA file need not normalize."""

    def __init__(self, tables: Sequence[NGramTable], rng: np.random.Generator) -> None:
        self._tables, self._rng = tables, rng
        self._unigram_probs = np.exp(tables[0].log_probs)

    def sample_sentence(self) -> list[int]:
        """Return the word ids of one sentence, without its end."""
        word_ids: list[int] = []
        history_indices = {1: END_ID}
        while len(word_ids) < MAX_SAMPLE_WORDS:
            word_id, history_indices = self._sample_word(history_indices)
            if word_id == END_ID:
                return word_ids
            word_ids.append(word_id)
        raise InductaError(f"a sampled sentence has not ended after {MAX_SAMPLE_WORDS:,} words")

    def _sample_word(self, history_indices: dict[int, int]) -> tuple[int, dict[int, int]]:
        """Return a word and the next `history_indices`: each known suffix's index, by length."""
        probs, size, successors = self._unigram_probs.copy(), len(self._unigram_probs), []
        for length, index in history_indices.items():
            if length < len(self._tables):
                keys, log_probs, _ = self._tables[length]
                start, end = keys.searchsorted([index * size, (index + 1) * size])
                word_ids = keys[start:end] - index * size
                probs *= np.exp(self._tables[length - 1].log_backoffs[index])
                probs[word_ids] = np.exp(log_probs[start:end])
                successors.append((length + 1, int(start), word_ids))
        cumulative = probs.cumsum()
        if not 0 < cumulative[-1] < np.inf:
            raise InductaError(f"the probabilities after a history sum to {cumulative[-1]}")
        word_id = int(cumulative[:-1].searchsorted(self._rng.random() * cumulative[-1], "right"))
        next_indices = {1: word_id}
        for length, start, word_ids in successors:
            offset = int(word_ids.searchsorted(word_id))
            if offset < len(word_ids) and word_ids[offset] == word_id:
                next_indices[length] = start + offset
        return word_id, next_indices
