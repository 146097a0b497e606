"""Differentiable network modules: the gestalt, binding, the probe, dropout and losses.

A module with weights has an `init_` function that samples them and an `apply_` function. Sequence
inputs have the leading axes (step_count, batch_size), and `is_start` marks those before which the
(batch_size, state_size) `state` is reset to zero.
"""

from collections.abc import Callable
from functools import partial

from numpy.random import Generator

from inducta.networks.backend import Array, Weights, jax, jnp
from inducta.networks.cells import Cell, init_cell
from inducta.networks.layers import apply_linear, init_linear

EMBEDDING_RANGE = 0.5
"""The default limit of the initial embedding weights, chosen empirically."""


def scan_states(
    transition: Callable[[Array, Array], Array], state: Array, inputs: Array, is_start: Array
) -> Array:
    """Return the state after each of `inputs`, computed as `transition(state, input)`."""

    def update_state(state: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        step_input, is_reset = step
        state = transition(jnp.where(is_reset[:, None], 0, state), step_input)
        return state, state

    return jax.lax.scan(update_state, state, (inputs, is_start))[1]


def init_gestalt(rng: Generator, cell: Cell, input_size: int, unit_count: int) -> Weights:
    """Sample the weights of `apply_gestalt`."""
    drive_weights = init_linear(rng, input_size, unit_count * cell.drives)
    return {"drive": drive_weights, "cell": init_cell(rng, cell, unit_count)}


def apply_gestalt(
    cell: Cell, weights: Weights, state: Array, inputs: Array, is_start: Array
) -> Array:
    """Return the gestalt, a recurrent summary of the sequence, after each of `inputs`."""
    drives = apply_linear(weights["drive"], inputs)
    return scan_states(partial(cell.step, weights["cell"]), state, drives, is_start)


def init_binding(rng: Generator, input_size: int, output_size: int) -> Weights:
    """Sample the weights of `apply_binding`."""
    return init_linear(rng, input_size, 2 * output_size)


def apply_binding(weights: Weights, vectors: Array) -> Array:
    """Apply a gated linear unit to `vectors`. Its products preserve conjunctions under a sum."""
    gates, values = jnp.split(apply_linear(weights, vectors), 2, -1)
    return jax.nn.silu(gates) * values


def init_probe(rng: Generator, unit_count: int, query_size: int, output_size: int) -> Weights:
    """Sample the weights of `apply_probe`. The gestalt and hidden layers have `unit_count` each."""
    return {
        "gestalt": init_linear(rng, unit_count, 2 * unit_count),
        "question": init_linear(rng, query_size, 2 * unit_count),
        "match": init_linear(rng, unit_count, unit_count),
        "answer": init_linear(rng, unit_count, output_size),
    }


def apply_probe(weights: Weights, gestalt: Array, query: Array) -> Array:
    """Return the answer vector: a projection of `gestalt`, gated by its match with `query`."""
    key, value = jnp.split(apply_linear(weights["gestalt"], gestalt), 2, -1)
    query_key, gate_bias = jnp.split(apply_linear(weights["question"], query), 2, -1)
    gates = jax.nn.silu(apply_linear(weights["match"], jax.nn.relu(key + query_key)) + gate_bias)
    return apply_linear(weights["answer"], gates * value)


def sum_embeddings(embeddings: Array, symbol_ids: Array) -> Array:
    """Sum the `embeddings` of `symbol_ids` along its last axis, skipping negative ids."""
    return jnp.where(symbol_ids[..., None] >= 0, embeddings[symbol_ids], 0).sum(-2)


def apply_dropout(activations: Array, rate: float, key: Array | None, layer_index: int) -> Array:
    """Zero a fraction `rate` of `activations`. `key` is a random key, or None at inference."""
    if key is None or not rate:
        return activations
    mask = jax.random.bernoulli(jax.random.fold_in(key, layer_index), 1 - rate, activations.shape)
    return jnp.where(mask, activations / (1 - rate), 0)


def compute_cross_entropy(logits: Array, targets: Array) -> Array:
    """Return the mean of -log softmax(`logits`) at `targets`, skipping negative targets."""
    target_logits = jnp.where(jnp.arange(logits.shape[-1]) == targets[..., None], logits, 0).sum(-1)
    return compute_masked_mean(jax.nn.logsumexp(logits, -1) - target_logits, targets >= 0)


def compute_masked_mean(values: Array, mask: Array) -> Array:
    """Return the mean of `values` where `mask` is true, or 0 if it is nowhere true."""
    return jnp.where(mask, values, 0).sum() / jnp.maximum(mask.sum(), 1)
