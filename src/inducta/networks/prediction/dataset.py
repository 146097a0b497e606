"""The text of next-word training: its sentences, the held-out ones, and each epoch's batches."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from inducta.core.errors import InductaError
from inducta.core.protocols import CorpusLike
from inducta.core.provenance import compute_sha256
from inducta.core.ragged_array import RaggedArray
from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.vocabulary import END_ID, Vocabulary
from inducta.data.reading import as_corpus
from inducta.networks.backend import Array, Batch
from inducta.networks.base import RareTokenMasker
from inducta.networks.batching import PADDING_INDEX, pack_streams
from inducta.networks.prediction.model import encode_sentences

MAX_WORDS = 50_000_000
"""The maximum token count of a corpus, including repeated sentences and sentence ends."""
_MIN_HELD_OUT, _MAX_HELD_OUT = 10, 2000
"""The bounds on the number of held-out sentences."""
_MAX_SEGMENT_LENGTH = 512
_DEFAULT_VOCABULARY_RANGE = 10_000, 50_000
"""The default vocabulary has every word that occurs twice, within these bounds on its size."""


class TextDataset:
    """The word ids of a corpus, from which each epoch's batches are sampled."""

    def __init__(self, inputs: RaggedArray, unbroken: bool) -> None:
        self.word_ids, self.unbroken = inputs.values, unbroken
        # Long sentences are split into segments, so that no stream gets most of the text.
        positions = np.arange(len(self.word_ids)) - np.repeat(inputs.offsets, inputs.lengths)
        segment_starts = np.flatnonzero(positions % _MAX_SEGMENT_LENGTH == 0)
        self.lengths = np.diff(segment_starts, append=len(self.word_ids))

    def sample_batches(self, rng: Generator, shape: tuple[int, int], id_map: Array = None) -> Batch:
        """Return one epoch's batches of `shape`, with word ids replaced through `id_map`."""
        word_ids = self.word_ids if id_map is None else id_map[self.word_ids]
        segment_count = len(self.lengths)
        order = np.arange(segment_count) if self.unbroken else rng.permutation(segment_count)
        indices = pack_streams(self.lengths, order, *shape)
        return {
            "word_ids": word_ids[indices],
            "is_start": (word_ids == END_ID)[indices],
            "targets": np.where(indices < 0, PADDING_INDEX, np.roll(word_ids, -1)[indices]),
        }


def expand_corpus(data: CorpusLike) -> list[Sentence]:
    """Return the sentences of `data` in order, each repeated by its count."""
    corpus = as_corpus(data)
    utterances = corpus.utterances
    token_count = sum(
        utterance.frequency * (len(utterance.symbols) + 1) for utterance in utterances
    )
    if token_count > MAX_WORDS:
        cause = f"corpus must have at most {MAX_WORDS:,} words, got {token_count:,}"
        raise InductaError(cause, file=corpus.name, remedy="Train on a sample")
    if not any(corpus):
        raise InductaError("the corpus has no words", file=corpus.name)
    return [utterance.symbols for utterance in utterances for _ in range(utterance.frequency)]


def _split_held_out(
    sentences: Sequence[Sentence], fraction: float | None, rng: Generator
) -> tuple[list[Sentence], list[Sentence]]:
    """Return the training and the held-out `sentences`. Every word type stays in training."""
    size = len(sentences)
    default_count = min(max(size // 20, _MIN_HELD_OUT), size // 10)
    target_count = default_count if fraction is None else int(fraction * size)
    remaining_counts = Counter(word for sentence in sentences for word in sentence)
    selected: set[int] = set()
    for index in rng.permutation(size).tolist():
        if len(selected) == min(target_count, _MAX_HELD_OUT):
            break
        if all(remaining_counts[word] > n for word, n in Counter(sentences[index]).items()):
            remaining_counts.subtract(sentences[index])
            selected.add(index)
    if len(selected) < _MIN_HELD_OUT:
        return list(sentences), []
    training = [sentence for index, sentence in enumerate(sentences) if index not in selected]
    return training, [sentences[index] for index in sorted(selected)]


class TrainingText:
    """The stages of a network's training, encoded in one vocabulary.

    corpora : one corpus per stage. Sentences are held out from the last.
    held_out : the fraction of sentences to hold out, or None for the default.
    vocabulary_size : the number of most frequent words to keep, or None for the default.
    """

    def __init__(
        self,
        corpora: Sequence[CorpusLike],
        held_out: float | None,
        vocabulary_size: int | None,
        rng: Generator,
        unbroken: bool = False,
    ) -> None:
        stages = list(map(expand_corpus, corpora))
        self.sha256 = compute_sha256(repr(stages))
        stages[-1], self.held_out_set = _split_held_out(stages[-1], held_out, rng)
        counts = Counter(word for stage in stages for sentence in stage for word in sentence)
        if vocabulary_size is None:
            repeated_count = sum(count > 1 for count in counts.values())
            vocabulary_size = int(np.clip(repeated_count, *_DEFAULT_VOCABULARY_RANGE))
        self.vocabulary = words = Vocabulary(w for w, _ in counts.most_common(vocabulary_size))
        self._masker = RareTokenMasker(words, counts)
        self.stages = [TextDataset(encode_sentences(words, s, unbroken), unbroken) for s in stages]
        self.token_count = sum(len(stage.word_ids) for stage in self.stages)
        self.statistics: dict[str, float] = {
            "sentences": sum(map(len, stages)),
            "words": counts.total(),
            "vocabulary": len(words.known_tokens),
            "unknown_words": sum(count for word, count in counts.items() if word not in words),
            "held_out_sentences": len(self.held_out_set),
        }

    def sample_batches(
        self, stage_index: int, rng: Generator, shape: tuple[int, int], has_dropout: bool
    ) -> Batch:
        """Return one epoch's batches of `shape`, in which some rare words are `<unk>`."""
        id_map = self._masker.sample_id_map(rng)
        batches = self.stages[stage_index].sample_batches(rng, shape, id_map)
        if has_dropout:
            key_shape = len(batches["word_ids"]), 2
            batches["dropout_key"] = rng.integers(2**32, size=key_shape, dtype=np.uint32)
        return batches
