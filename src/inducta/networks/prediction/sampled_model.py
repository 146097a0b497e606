"""An LSTM or a Transformer as it is trained: with spelling features and a sampled softmax."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from inducta.core.array_types import Floats
from inducta.networks import modules
from inducta.networks.backend import Array, Batch, Weights, jax, jnp
from inducta.networks.prediction.sampled_softmax import compute_sampled_losses
from inducta.networks.prediction.spelling import NO_FEATURE
from inducta.networks.prediction.stacked import StackedDesign

_WORD_GAIN, _SPELLING_GAIN = 2.0, 1.0
"""Multipliers of the trained vectors, and so of their learning rate; chosen empirically."""


class WordTable(NamedTuple):
    """The constants of each word: its spelling features, log frequency and log q(w)."""

    spellings: Array
    log_frequencies: Array
    log_inclusion_probs: Array


def _embed_words(weights: Weights, spellings: Array, word_ids: Array) -> Array:
    """Return the embedding of each of `word_ids`: its own vector plus those of its spelling."""
    feature_ids = spellings[word_ids]
    shared = (weights["spellings"][feature_ids] * (feature_ids != NO_FEATURE)[..., None]).sum(-2)
    return _WORD_GAIN * weights["words"][word_ids] + _SPELLING_GAIN * shared


def export_weights(table: WordTable, weights: Weights) -> Weights:
    """Convert the `weights` of a `SampledModel` to those of its design.

    This uses NumPy, because after Ctrl-C JAX may still be busy with a training step.
    """
    weights = jax.device_get(weights)
    return {
        "words": _embed_words(weights, table.spellings, np.arange(len(table.spellings))),
        "word_bias": table.log_frequencies + weights["word_bias"],
        "layers": weights["layers"],
    }


def build_word_table(spellings: Array, counts: Floats, inclusion_probs: Floats) -> WordTable:
    """Return the table of words with these `counts`."""
    log_probs = np.log([counts / counts.sum(), inclusion_probs]).astype(np.float32)
    return WordTable(spellings, *log_probs)


@dataclass(frozen=True)
class SampledModel:
    """The `TrainableModel` of `design`. Its carry is a `WordTable` and the design's context."""

    design: StackedDesign

    def init_weights(self, rng: Generator, table: WordTable) -> Weights:
        """Sample the initial weights. The spelling vectors start at zero."""
        weights = self.design.init_weights(rng)
        shape = max(table.spellings.max() + 1, 1), self.design.embedding_size
        words = weights["words"] / np.float32(_WORD_GAIN)
        return weights | {"words": words, "spellings": np.zeros(shape, np.float32)}

    def compute_loss(self, weights: Weights, carry: Any, batch: Batch) -> tuple[Array, Any]:
        """Return the mean loss of choosing each target among the batch's `candidates`."""
        design, (table, context) = self.design, carry
        targets, candidates = batch["targets"].ravel(), batch["candidates"]
        word_ids = jnp.concatenate([batch["word_ids"].ravel(), targets, candidates])
        inputs, target_embeddings, candidate_embeddings = jnp.split(
            _embed_words(weights, table.spellings, word_ids), [len(targets), 2 * len(targets)]
        )
        is_start, key = batch["is_start"], batch.get("dropout_key")
        inputs = inputs.reshape(*is_start.shape, -1)
        hidden, context = design.apply_layers(weights["layers"], context, inputs, is_start, key)
        features = hidden.reshape(len(targets), -1)
        biases = table.log_frequencies + weights["word_bias"] - table.log_inclusion_probs
        losses = compute_sampled_losses(
            targets,
            (features * target_embeddings).sum(-1) + biases[targets],
            candidates,
            features @ candidate_embeddings.T + biases[candidates],
        )
        return modules.compute_masked_mean(losses, targets >= 0), (table, context)
