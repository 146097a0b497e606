"""A causal Transformer (Vaswani et al. 2017) that attends to a sliding window of the sentence.

It reads a stream a few words at a time, like a recurrent network. Its context has the keys and
values of the last `window` words (Dai et al. 2019), so a sentence may have any length.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from inducta.core.errors import InductaError, check_range
from inducta.networks.backend import Array, Weights, jax, jnp
from inducta.networks.layers import init_uniform
from inducta.networks.prediction.model import Predictor
from inducta.networks.prediction.stacked import MAX_WINDOW, StackedDesign, normalize_rms

HEAD_SIZE = 32
"""The number of units in each attention head."""
_FEEDFORWARD_RATIO = 3
_ROTARY_BASE = 100.0
"""The slowest rotation is about one radian in this many words."""
_INITIAL_OUTPUT_GAIN = 0.3


def _rotate_heads(heads: Array, positions: Array) -> Array:
    """Rotate pairs of units by angles proportional to `positions` (Su et al. 2021).

    The product of a rotated query and key then depends only on the difference of their positions.
    """
    frequencies = _ROTARY_BASE ** -np.linspace(0, 1, HEAD_SIZE // 2, endpoint=False)
    angles = np.multiply.outer(positions, frequencies).astype(np.float32)
    cosines, sines = np.cos(angles), np.sin(angles)
    first, second = jnp.split(heads, 2, -1)
    return jnp.concatenate([first * cosines - second * sines, first * sines + second * cosines], -1)


def _split_heads(vectors: Array) -> Array:
    """Rearrange (step_count, batch_size, units) as (batch_size, heads, step_count, HEAD_SIZE)."""
    return vectors.reshape(*vectors.shape[:2], -1, HEAD_SIZE).transpose(1, 2, 0, 3)


def _attend(queries: Array, keys: Array, values: Array, is_visible: Array) -> Array:
    """Return each query's weighted mean of `values`. The last `keys` are those of the queries.

    is_visible : (batch_size, query_count, key_count), whether each query may attend to each key.
    """
    positions = np.arange(len(keys))
    query_heads = _rotate_heads(_split_heads(queries), positions[-len(queries) :])
    scores = query_heads @ _rotate_heads(_split_heads(keys), positions).mT / HEAD_SIZE**0.5
    attention = jax.nn.softmax(jnp.where(is_visible[:, None], scores, -1e9))
    return (attention @ _split_heads(values)).transpose(2, 0, 1, 3).reshape(queries.shape)


@dataclass(frozen=True)
class TransformerDesign(StackedDesign):
    """Layers of attention and feed-forward units, each added to the stream that it reads.

    window : the number of earlier words of its sentence that a word attends to.
    """

    window: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("window", self.window, 1, MAX_WINDOW)
        if self.hidden_size % HEAD_SIZE:
            raise InductaError(f"hidden must be a multiple of {HEAD_SIZE}, got {self.hidden_size}")
        check_range("embedding", self.embedding_size, self.hidden_size, self.hidden_size)

    def init_layers(self, rng: Generator) -> Weights:
        """Sample the weights. Those that write to the stream start at zero."""
        size, feedforward_size = self.hidden_size, _FEEDFORWARD_RATIO * self.hidden_size
        layers = {
            str(index): {
                "attention_input": init_uniform(rng, size, 3 * size),
                "attention_output": np.zeros((size, size), np.float32),
                "feedforward_input": init_uniform(rng, size, feedforward_size),
                "feedforward_output": np.zeros((feedforward_size, size), np.float32),
            }
            for index in range(self.layer_count)
        }
        return layers | {"gain": np.full(size, _INITIAL_OUTPUT_GAIN, np.float32)}

    def init_context(self, batch_size: int) -> tuple[list[Array], Array]:
        """Return each layer's earlier keys and values, and the words read of each sentence."""
        cache = np.zeros((self.window, batch_size, 2 * self.hidden_size), np.float32)
        return [cache] * self.layer_count, np.zeros(batch_size, np.int32)

    def apply_layers(
        self, weights: Weights, context: Any, embeddings: Array, is_start: Array, key: Array
    ) -> tuple[Array, tuple[list[Array], Array]]:
        """Return the normalized stream after each of `embeddings`, and the next `context`."""
        (caches, read_counts), step_count = context, len(embeddings)
        steps, key_steps = np.arange(step_count)[:, None], np.arange(-self.window, step_count)
        sentence_starts = jax.lax.cummax(jnp.where(is_start, steps, -read_counts))
        is_in_window = (key_steps <= steps) & (key_steps >= steps - self.window)
        is_visible = is_in_window & (key_steps >= sentence_starts.T[..., None])

        stream, next_caches = self.drop_units(normalize_rms(embeddings), key, 0), []
        for index, cache in enumerate(caches):
            layer = weights[str(index)]
            nets = normalize_rms(stream) @ layer["attention_input"]
            queries, keys_and_values = jnp.split(nets, [self.hidden_size], -1)
            cache = jnp.concatenate([cache, keys_and_values])
            keys, values = jnp.split(cache, 2, -1)
            update = _attend(queries, keys, values, is_visible) @ layer["attention_output"]
            stream += self.drop_units(update, key, 2 * index + 1)
            units = jax.nn.relu(normalize_rms(stream) @ layer["feedforward_input"]) ** 2
            stream += self.drop_units(units @ layer["feedforward_output"], key, 2 * index + 2)
            next_caches.append(cache[step_count:])
        outputs = normalize_rms(stream) * weights["gain"]
        return outputs, (next_caches, step_count - sentence_starts[-1])


class Transformer(Predictor):
    """A `Predictor` with Transformer layers."""

    kind = "transformer network"
    design_class = TransformerDesign
