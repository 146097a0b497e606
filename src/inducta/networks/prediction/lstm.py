"""Long short-term memory (Hochreiter and Schmidhuber 1997), with projections (Sak et al. 2014)."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from inducta.networks.backend import Array, Weights, jax, jnp
from inducta.networks.layers import apply_linear, init_linear, init_uniform
from inducta.networks.prediction.model import Predictor
from inducta.networks.prediction.stacked import StackedDesign, normalize_rms

type _State = tuple[Array, Array]
"""A layer's (batch_size, embedding_size) output and (batch_size, hidden_size) memory cells."""


def _step_lstm(layer: Weights, state: _State, step: tuple[Array, Array]) -> tuple[_State, Array]:
    """Return the next state and output of `layer`. `step` has the input's drive and `is_start`."""
    drive, is_start = step
    output, memory = (jnp.where(is_start[:, None], 0, array) for array in state)
    nets = jnp.split(drive + output @ layer["recurrent"], 4, -1)
    input_gate, forget_gate, output_gate = map(jax.nn.sigmoid, nets[:3])
    memory = forget_gate * memory + input_gate * jnp.tanh(nets[3])
    output = (output_gate * jnp.tanh(memory)) @ layer["projection"]
    return (output, memory), output


@dataclass(frozen=True)
class LstmDesign(StackedDesign):
    """Layers of `hidden_size` memory cells. Each after the first adds its output to its input."""

    def init_layers(self, rng: Generator) -> Weights:
        """Sample the input, recurrent and projection weights of each layer."""
        size, cell_count = self.embedding_size, self.hidden_size
        return {
            str(index): {
                "input": init_linear(rng, size, 4 * cell_count),
                "recurrent": init_uniform(rng, size, 4 * cell_count, size**-0.5),
                "projection": init_uniform(rng, cell_count, size),
            }
            for index in range(self.layer_count)
        }

    def init_context(self, batch_size: int) -> list[_State]:
        """Return a zero state for each layer."""
        output = np.zeros((batch_size, self.embedding_size), np.float32)
        return [(output, np.zeros((batch_size, self.hidden_size), np.float32))] * self.layer_count

    def apply_layers(
        self, weights: Weights, context: Any, embeddings: Array, is_start: Array, key: Array
    ) -> tuple[Array, list[_State]]:
        """Return the top layer after each of `embeddings`, and the last state of each layer."""
        activations, next_context = self.drop_units(normalize_rms(embeddings), key, 0), []
        for index, state in enumerate(context):
            layer = weights[str(index)]
            steps = apply_linear(layer["input"], activations), is_start
            state, outputs = jax.lax.scan(partial(_step_lstm, layer), state, steps)
            outputs = self.drop_units(outputs, key, index + 1)
            activations = activations + outputs if index else outputs
            next_context.append(state)
        return activations, next_context


class Lstm(Predictor):
    """A `Predictor` with LSTM layers."""

    kind = "lstm network"
    design_class = LstmDesign
