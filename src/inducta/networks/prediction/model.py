"""Networks that predict the next word, and the design of a recurrent one (Elman 1990, 1991)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from inducta.core.array_types import Ints
from inducta.core.errors import InductaError, check_minimum
from inducta.core.protocols import CorpusLike, SentenceLike
from inducta.core.ragged_array import RaggedArray
from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.vocabulary import END_ID, Vocabulary
from inducta.data.reading import as_corpus
from inducta.data.stimuli.tokenizer import VocabularyTokenizer
from inducta.execution.task import spawn_rngs
from inducta.language_models.autoregressive import AutoregressiveModel
from inducta.networks import modules
from inducta.networks.backend import Array, Batch, Weights, jax, jnp
from inducta.networks.base import Network, decode_sentences, rank_by_prob
from inducta.networks.batching import apply_in_blocks, read_sequences, split_sequences
from inducta.networks.cells import Cell, init_cell
from inducta.networks.layers import apply_linear, init_linear, init_uniform
from inducta.networks.prediction.stacked import StackedDesign

MAX_SAMPLED_WORDS = 10_000
_SENTENCES_PER_CHUNK, _SAMPLING_BATCH_SIZE = 4096, 64
_OUTPUT_RANGE = 0.1
"""The limit of the initial output weights, including tied embeddings; chosen empirically."""


@dataclass(frozen=True)
class PredictorDesign:
    """The architecture word -> (embedding) -> recurrent layer -> (embedding) -> next word.

    embedding_size : the size of the linear layers on either side of the recurrent one, or 0 for
        none. A gated network ties its input and output embeddings.
    squared_error : use logistic outputs and squared error, instead of softmax and cross-entropy.
    unbroken : treat the sentences as one stream, with no end token and no state reset.
    """

    vocabulary_size: int
    cell: Cell
    hidden_size: int
    embedding_size: int = 0
    squared_error: bool = False
    dropout: float = 0.0
    unbroken: bool = False

    @property
    def _is_tied(self) -> bool:
        return self.cell.drives > 1 and self.embedding_size > 0

    @property
    def state_size(self) -> int:
        """The size of the hidden layer plus that of the cell's memories, which follow it."""
        return (1 + self.cell.memories) * self.hidden_size

    @property
    def output_size(self) -> int:
        """The size of the hidden layer, from which the next word is predicted."""
        return self.hidden_size

    def init_weights(
        self, rng: Generator, input_range: float | None = None, context_range: float | None = None
    ) -> Weights:
        """Sample weights: the input ones within ±`input_range`, the recurrent ±`context_range`."""
        hidden_size, embedding_size = self.hidden_size, self.embedding_size
        drive_size = hidden_size * self.cell.drives
        limit = input_range or (_OUTPUT_RANGE if self._is_tied else modules.EMBEDDING_RANGE)
        projection_size = embedding_size or hidden_size
        weights = {
            "words": init_uniform(rng, self.vocabulary_size, embedding_size or drive_size, limit),
            "cell": init_cell(rng, self.cell, hidden_size, context_range),
            "output": init_linear(rng, projection_size, self.vocabulary_size, _OUTPUT_RANGE),
        }
        if embedding_size:
            weights["widen"] = init_linear(rng, embedding_size, drive_size)
            weights["narrow"] = init_linear(rng, hidden_size, embedding_size)
        if self._is_tied:
            del weights["output"]["weight"]
        return weights

    def compute_states(
        self, weights: Weights, context: Array, word_ids: Array, is_start: Array, key: Array = None
    ) -> Array:
        """Return the state after each of (step_count, batch_size) `word_ids`, from `context`."""
        drives = weights["words"][word_ids]
        if self.embedding_size:
            embeddings = modules.apply_dropout(drives, self.dropout, key, 0)
            drives = apply_linear(weights["widen"], embeddings)
        transition = partial(self.cell.step, weights["cell"])
        return modules.scan_states(transition, context, drives, is_start)

    def init_context(self, batch_size: int) -> Array:
        """Return the state of `batch_size` streams before their first word."""
        return np.zeros((batch_size, self.state_size), np.float32)

    def read_words(
        self, weights: Weights, context: Array, word_ids: Array, is_start: Array
    ) -> tuple[Array, Array]:
        """Return the hidden layer after each of `word_ids`, and the last state."""
        states = self.compute_states(weights, context, word_ids, is_start)
        return states[..., : self.hidden_size], states[-1]

    def compute_logits(self, weights: Weights, states: Array, key: Array = None) -> Array:
        """Return the (..., vocabulary_size) logits for `states`. A random `key` enables dropout."""
        features = modules.apply_dropout(states[..., : self.hidden_size], self.dropout, key, 1)
        if self.embedding_size:
            features = apply_linear(weights["narrow"], features)
        if self._is_tied:
            return features @ weights["words"].T + weights["output"]["bias"]
        return apply_linear(weights["output"], features)

    def compute_log_probs(self, weights: Weights, states: Array) -> Array:
        """Return log P(next word) for `states`. Logistic outputs are divided by their sum."""
        logits = self.compute_logits(weights, states)
        return jax.nn.log_softmax(jax.nn.log_sigmoid(logits) if self.squared_error else logits)

    def score_targets(self, weights: Weights, states: Array, targets: Array) -> Array:
        """Return the log probability of each of `targets` after the corresponding state."""
        log_probs = self.compute_log_probs(weights, states)
        return jnp.take_along_axis(log_probs, targets[:, None], 1)[:, 0]

    def compute_loss(self, weights: Weights, context: Array, batch: Batch) -> tuple[Array, Array]:
        """Return the mean loss on `batch` and the last state. Gradients stop at `context`."""
        key = batch.get("dropout_key")
        states = self.compute_states(weights, context, batch["word_ids"], batch["is_start"], key)
        logits = self.compute_logits(weights, states.reshape(-1, self.state_size), key)
        targets = batch["targets"].ravel()
        if not self.squared_error:
            return modules.compute_cross_entropy(logits, targets), states[-1]
        errors = jax.nn.sigmoid(logits) - jax.nn.one_hot(targets, self.vocabulary_size)
        return modules.compute_masked_mean((errors**2).sum(-1), targets >= 0), states[-1]


type _Design = PredictorDesign | StackedDesign


@partial(jax.jit, static_argnums=0)
def _read_words(design: _Design, weights: Weights, *arrays: Array) -> tuple[Array, Array]:
    return design.read_words(weights, *arrays)


@partial(jax.jit, static_argnums=0)
def _compute_log_probs(design: _Design, weights: Weights, states: Array) -> Array:
    return design.compute_log_probs(weights, states)


@partial(jax.jit, static_argnums=0)
def _score_targets(design: _Design, weights: Weights, states: Array, ids: Array) -> Array:
    return design.score_targets(weights, states, ids)


def _find_first_occurrences(targets: RaggedArray) -> Ints:
    """Return, for each of `targets`, the index of the first equal one after an equal prefix."""
    first_indices: dict[tuple[int, int], int] = {}
    result: list[int] = []
    for word_ids in targets.iter_lists():
        prefix_index = -1
        for word_id in word_ids:
            prefix_index = first_indices.setdefault((prefix_index, word_id), len(result))
            result.append(prefix_index)
    return np.array(result)


def encode_sentences(
    vocabulary: Vocabulary, sentences: Sequence[Sentence], unbroken: bool
) -> RaggedArray:
    """Return the word ids of `sentences`. Unless `unbroken`, each starts with `END_ID`."""
    prefix = [] if unbroken else [END_ID]
    return RaggedArray.from_sequences(
        [prefix + vocabulary.encode_tokens(words) for words in sentences]
    )


class Predictor(Network, AutoregressiveModel):
    """A trained next-word network, which is a `LanguageModel`.

    A word outside its vocabulary is read and scored as `<unk>`.
    """

    kind = "predicting network"
    design_class: ClassVar[type[_Design]] = PredictorDesign
    design: _Design

    def _run_forward(self, sentences: Sequence[Sentence]) -> tuple[RaggedArray, Array]:
        """Return the input ids of `sentences`, and the hidden layer after each input."""
        design = self.design
        streams = inputs = encode_sentences(self.vocabulary, sentences, design.unbroken)
        if design.unbroken:
            streams = RaggedArray(inputs.values, inputs.lengths.sum(keepdims=True))
        read_words = partial(_read_words, design, self._device_weights)
        return inputs, read_sequences(read_words, design.init_context, design.output_size, streams)

    def hidden_states(self, corpus: CorpusLike) -> list[Array]:
        """Return, for each sentence of `corpus`, the (word_count, unit_count) hidden states."""
        inputs, states = self._run_forward(list(as_corpus(corpus)))
        start = 0 if self.design.unbroken else 1
        return [rows[start:] for rows in split_sequences(states, inputs.lengths)]

    def probabilities(self, states: Array) -> Array:
        """Return the next-word distribution over `vocabulary.names` for each of `states`."""
        compute_log_probs = partial(_compute_log_probs, self.design, self._device_weights)
        return np.exp(apply_in_blocks(compute_log_probs, states))

    def next_words(self, words: SentenceLike, count: int | None = None) -> dict[str, float]:
        """Return the `count` most probable words after the prefix `words`, in descending order."""
        _, states = self._run_forward([VocabularyTokenizer(self.vocabulary).tokenize(words)])
        if not len(states):
            raise InductaError("words must not be empty for a network trained with --unbroken")
        return rank_by_prob(self.vocabulary.names, self.probabilities(states[-1:])[0], count)

    def _require_sentence_boundaries(self) -> None:
        if self.design.unbroken:
            raise InductaError(
                "this network was trained on an unbroken stream, and cannot predict sentence ends",
                remedy="Train it without --unbroken to score or generate sentences",
            )

    def _compute_word_log_probs(self, sentences: Sequence[Sentence]) -> Iterator[Array]:
        self._require_sentence_boundaries()
        score_targets = partial(_score_targets, self.design, self._device_weights)
        for chunk in batched(sentences, _SENTENCES_PER_CHUNK, strict=False):
            inputs, states = self._run_forward(chunk)
            targets = np.roll(inputs.values, -1)  # each leading END_ID ends the previous sentence
            first_indices = _find_first_occurrences(RaggedArray(targets, inputs.lengths))
            distinct, inverse = np.unique(first_indices, return_inverse=True)
            log_probs = apply_in_blocks(score_targets, states[distinct], targets[distinct])[inverse]
            yield from split_sequences(log_probs.astype(float), inputs.lengths)

    def sample(self, n: int = 1, *, seed: int = 0) -> list[Sentence]:
        """Sample `n` sentences."""
        check_minimum("n", n, 0)
        self._require_sentence_boundaries()
        (rng,) = spawn_rngs(seed, 1)
        sentences: list[Sentence] = []
        while len(sentences) < n:
            sentences += self._sample_batch(rng)
        return sentences[:n]

    def _sample_batch(self, rng: Generator) -> list[Sentence]:
        design, weights, batch_size = self.design, self._device_weights, _SAMPLING_BATCH_SIZE
        word_ids = np.full(batch_size, END_ID, np.int32)
        context = design.init_context(batch_size)
        is_active, is_start = np.ones(batch_size, bool), np.zeros((1, batch_size), bool)
        outputs: list[Array] = []
        while is_active.any():
            if len(outputs) > MAX_SAMPLED_WORDS:
                raise InductaError(
                    f"a sampled sentence exceeded {MAX_SAMPLED_WORDS:,} words",
                    remedy="Train the network for longer, or on shorter sentences",
                )
            hidden, context = _read_words(design, weights, context, word_ids[None], is_start)
            log_probs = np.asarray(_compute_log_probs(design, weights, np.asarray(hidden)[0]))
            word_ids = (log_probs + rng.gumbel(size=log_probs.shape)).argmax(1).astype(np.int32)
            is_active &= word_ids != END_ID
            outputs.append(np.where(is_active, word_ids, END_ID))
        return decode_sentences(self.vocabulary, np.array(outputs).T)
