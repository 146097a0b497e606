"""What the LSTM and the Transformer share: a stack of layers between two tied embeddings."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from inducta.core.errors import InductaError, check_range
from inducta.networks import modules
from inducta.networks.backend import Array, Batch, Weights, jax, jnp
from inducta.networks.layers import init_uniform
from inducta.networks.validation import MAX_UNITS, check_fraction

MAX_LAYERS, MAX_WINDOW, MAX_WEIGHTS = 24, 512, 300_000_000
_MAX_WEIGHTS_PER_UNIT_PAIR = 10
_EMBEDDING_RANGE = 0.1
"""The limit of the initial embeddings, chosen empirically."""


def normalize_rms(vectors: Array) -> Array:
    """Scale each of `vectors` to a root mean square of 1."""
    return vectors * jax.lax.rsqrt((vectors**2).mean(-1, keepdims=True) + 1e-6)


@dataclass(frozen=True)
class StackedDesign(ABC):
    """The architecture word -> embedding -> `layer_count` layers -> embedding -> next word."""

    vocabulary_size: int
    hidden_size: int
    embedding_size: int
    layer_count: int
    dropout: float

    def __post_init__(self) -> None:
        check_range("hidden", self.hidden_size, 1, MAX_UNITS)
        check_range("embedding", self.embedding_size, 1, MAX_UNITS)
        check_range("layers", self.layer_count, 1, MAX_LAYERS)
        check_fraction("dropout", self.dropout)
        layer_weights = _MAX_WEIGHTS_PER_UNIT_PAIR * self.hidden_size * self.layer_count
        if (self.vocabulary_size + layer_weights) * self.embedding_size > MAX_WEIGHTS:
            remedy = "Use fewer layers, units or words"
            raise InductaError(f"a network may have {MAX_WEIGHTS:,} weights at most", remedy=remedy)

    @property
    def unbroken(self) -> bool:
        """False: each sentence is read on its own."""
        return False

    @property
    def output_size(self) -> int:
        """The size of the top layer, whose products with the embeddings are the logits."""
        return self.embedding_size

    @abstractmethod
    def init_layers(self, rng: Generator) -> Weights:
        """Sample the weights between the two embeddings."""

    @abstractmethod
    def init_context(self, batch_size: int) -> Any:
        """Return what `batch_size` streams remember before their first word."""

    @abstractmethod
    def apply_layers(
        self, weights: Weights, context: Any, embeddings: Array, is_start: Array, key: Array
    ) -> tuple[Array, Any]:
        """Return the top layer after each of `embeddings`, and the next `context`.

        The top layer has the shape of `embeddings`: (step_count, batch_size, embedding_size).
        A random `key` enables dropout.
        """

    def init_weights(self, rng: Generator) -> Weights:
        """Sample the initial weights."""
        return {
            "words": init_uniform(rng, self.vocabulary_size, self.embedding_size, _EMBEDDING_RANGE),
            "word_bias": np.zeros(self.vocabulary_size, np.float32),
            "layers": self.init_layers(rng),
        }

    def read_words(
        self, weights: Weights, context: Any, word_ids: Array, is_start: Array
    ) -> tuple[Array, Any]:
        """Return the top layer after each of `word_ids`, and the next `context`."""
        embeddings = weights["words"][word_ids]
        return self.apply_layers(weights["layers"], context, embeddings, is_start, None)

    def compute_log_probs(self, weights: Weights, hidden: Array) -> Array:
        """Return log P(next word) for the top layer `hidden`, normalized over every word."""
        return jax.nn.log_softmax(hidden @ weights["words"].T + weights["word_bias"])

    def score_targets(self, weights: Weights, hidden: Array, targets: Array) -> Array:
        """Return `compute_log_probs` at `targets`, without storing it for the other words."""
        embeddings, biases = weights["words"], weights["word_bias"]
        logits = (hidden * embeddings[targets]).sum(-1) + biases[targets]
        return logits - jax.nn.logsumexp(hidden @ embeddings.T + biases, -1)

    def compute_loss(self, weights: Weights, context: Any, batch: Batch) -> tuple[Array, Any]:
        """Return the mean loss on `batch` under the full softmax, and the next `context`."""
        hidden, context = self.read_words(weights, context, batch["word_ids"], batch["is_start"])
        log_probs = self.score_targets(weights, hidden, batch["targets"])
        return modules.compute_masked_mean(-log_probs, batch["targets"] >= 0), context

    def drop_units(self, activations: Array, key: Array, layer_index: int) -> Array:
        """Apply dropout, with one mask for all the steps of a stream (Gal and Ghahramani 2016)."""
        ones = jnp.ones(activations.shape[1:])
        return activations * modules.apply_dropout(ones, self.dropout, key, layer_index)
