"""A corpus as the taggers see it: normalized words, in segments that end at punctuation."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from inducta.core.array_types import Ints
from inducta.core.option_types import Direction
from inducta.data.corpora.corpus import Corpus, Sentence
from inducta.data.corpora.punctuation import is_punctuation, marks_pause
from inducta.data.word_classes.inventory import compute_entropy
from inducta.data.word_classes.spelling import (
    extract_spelling_features,
    find_capitalized_words,
    normalize_word,
)
from inducta.data.word_classes.token_stream import BOUNDARY, TokenStream
from inducta.induction.constituency.config import CONFIG

_ATTACHED_PAUSE = regex.compile(r"[\p{Term}--\.][\p{Pe}\p{Pf}\"]*$", regex.VERSION1)
"""An attached full stop is no pause, because it may end an abbreviation."""
_ENDING_LENGTH = 2  # characters
_MAX_BATCH_CELLS = 1 << 17


class SegmentedSentence(NamedTuple):
    """A sentence, the indices of its words among its `tokens`, and its normalized segments."""

    tokens: Sentence
    word_indices: list[int]
    segments: list[Sentence]

    def reverse(self) -> SegmentedSentence:
        """Return the mirror image."""
        indices = [len(self.tokens) - 1 - index for index in reversed(self.word_indices)]
        segments = [segment[::-1] for segment in reversed(self.segments)]
        return SegmentedSentence(self.tokens[::-1], indices, segments)


@lru_cache(maxsize=100_000)
def _ends_with_pause(token: str) -> bool:
    return marks_pause(token) if is_punctuation(token) else bool(_ATTACHED_PAUSE.search(token))


def _segment_sentence(tokens: Sentence, removed_pauses: Sequence[int]) -> SegmentedSentence:
    """Split `tokens` at pauses. If all are punctuation, as in a formal language, all are words."""
    indices = [index for index, token in enumerate(tokens) if not is_punctuation(token)]
    pauses = {
        *removed_pauses,
        *(i + 1 for i, token in enumerate(tokens) if _ends_with_pause(token)),
    }
    if not indices:
        indices, pauses = list(range(len(tokens))), set()
    words = [normalize_word(tokens[index]) for index in indices]
    cuts = [
        count
        for count, (previous, index) in enumerate(pairwise(indices), 1)
        if pauses and not pauses.isdisjoint(range(previous + 1, index + 1))
    ]
    segments = [tuple(words[start:end]) for start, end in pairwise([0, *cuts, len(words)])]
    return SegmentedSentence(tokens, indices, segments)


def segment_corpus(corpus: Corpus) -> list[SegmentedSentence]:
    """Return the distinct sentences of `corpus`, each split wherever any of its copies pauses."""
    pauses: Mapping[Sentence, set[int]] = {sentence: set() for sentence in corpus.types}
    for utterance in corpus.utterances:
        if utterance.frequency:
            pauses[utterance.symbols].update(utterance.pauses)
    return [_segment_sentence(tokens, sorted(indices)) for tokens, indices in pauses.items()]


def infer_direction(sentences: Sequence[SegmentedSentence]) -> Direction:
    """Return "left" if the last words of segments have fewer endings than the first words.

    Function words and inflections are few, and occur at the head's edge of a phrase. An ending is
    the last two characters, so that it is a suffix or a whole short word. Entropy counts them.
    """
    segments = [words for sentence in sentences for words in sentence.segments if len(words) > 1]
    endings = (Counter(words[edge][-_ENDING_LENGTH:] for words in segments) for edge in (0, -1))
    initial, final = (compute_entropy(counts.values()) for counts in endings)
    return "left" if initial > final + CONFIG.left_branching_margin else "right"


class SegmentedText:
    """Sentences in right-branching order: those of a left-branching language are reversed.

    stream : the segments of all `sentences`, so that a pause counts as an utterance boundary.
    features : the spelling features of the words of `stream`.
    positions : for each sentence, the indices of its words in `stream`.
    """

    def __init__(self, sentences: Sequence[SegmentedSentence], direction: Direction) -> None:
        capitalized = find_capitalized_words(sentence.tokens for sentence in sentences)
        is_reversed = direction == "left"
        self.direction = direction
        self.sentences = sorted(s.reverse() if is_reversed else s for s in sentences)
        self.stream = TokenStream([words for s in self.sentences for words in s.segments])
        self.features = extract_spelling_features(self.stream, capitalized)
        self.lengths = np.array([len(sentence.word_indices) for sentence in self.sentences])
        word_positions = np.flatnonzero(self.stream.token_ids != BOUNDARY)
        self.positions = np.split(word_positions, np.cumsum(self.lengths)[:-1])

    def iter_batches(self) -> Iterator[tuple[Ints, Ints]]:
        """Yield the indices of sentences of equal length, at least 2, and their `positions`."""
        for length in np.unique(self.lengths[self.lengths > 1]).tolist():
            indices = np.flatnonzero(self.lengths == length)
            batch_size = max(_MAX_BATCH_CELLS // length**2, 1)
            for batch in np.split(indices, range(batch_size, len(indices), batch_size)):
                yield batch, np.array([self.positions[index] for index in batch])
