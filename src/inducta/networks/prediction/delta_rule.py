"""Elman's (1990) network, trained one word at a time by the generalized delta rule.

These kernels compute the same updates as `networks.training`, whose overhead in JAX dominates an
update from a single word. A unit's `delta` is the learning rate times the gradient of the loss with
respect to its net input, and each weight decreases by the sender's activation × delta.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from inducta.core.array_types import Bools, Floats, Ints
from inducta.core.jit import fastmath_kernel, inline_kernel
from inducta.networks.backend import Array, Batch
from inducta.networks.cells import BUILTIN_CELLS
from inducta.networks.prediction.model import PredictorDesign
from inducta.networks.training import UpdateState

_ZERO, _ONE = np.float32(0), np.float32(1)
_FLOATS_PER_CACHE_LINE = 16


class _Buffers(NamedTuple):
    """Arrays whose last axis is the hidden units, zero-padded to a whole number of cache lines."""

    input_weights: Array  # (vocabulary_size, padded_size)
    context_weights: Array  # (hidden_size, padded_size)
    output_weights: Array  # (vocabulary_size, padded_size)
    bias: Array
    hidden: Array
    context: Array
    net_input: Array
    delta: Array


@inline_kernel
def _approximate_exp(exponent: float) -> float:
    """Return e ** `exponent` to float32 precision. Unlike `math.exp`, it vectorizes."""
    reduced, series = min(max(exponent, -80.0), 80.0) / 256, 1.0
    for term in range(9, 0, -1):
        series = 1 + series * reduced * (1 / term)
    for _ in range(8):  # (e ** reduced) ** 256
        series *= series
    return series


@inline_kernel
def _compute_logistic(net_input: float) -> Any:
    return _ONE / (_ONE + np.float32(_approximate_exp(-net_input)))


@fastmath_kernel
def _update_and_apply_context(buffers: _Buffers) -> None:
    """Update `context_weights` by the previous word's deltas, and propagate `hidden` through them.

    Fusing the two operations reads the largest matrix only once per word.
    """
    weights, net_input, delta = buffers.context_weights, buffers.net_input, buffers.delta
    for sender in range(len(weights)):
        previous, current = buffers.context[sender], buffers.hidden[sender]
        for unit in range(len(net_input)):
            weight = weights[sender, unit] - previous * delta[unit]
            weights[sender, unit] = weight
            net_input[unit] += current * weight
        buffers.context[sender] = current


@fastmath_kernel
def _compute_cross_entropy(outputs: Array, target: int) -> float:
    """Return the softmax loss, and overwrite the (vocabulary_size,) logits with its gradient."""
    max_logit, total = outputs[target], _ZERO
    for logit in outputs:
        max_logit = max(max_logit, logit)
    margin = max_logit - outputs[target]
    for symbol in range(len(outputs)):
        outputs[symbol] = _approximate_exp(outputs[symbol] - max_logit)
        total += outputs[symbol]
    for symbol in range(len(outputs)):
        outputs[symbol] /= total
    outputs[target] -= _ONE
    return margin + math.log(total)


@fastmath_kernel
def _compute_squared_error(outputs: Array, target: int) -> float:
    """Return the squared error, and overwrite the (vocabulary_size,) logits with its gradient."""
    total = 0.0
    for symbol in range(len(outputs)):
        output = _compute_logistic(outputs[symbol])
        error = output - (symbol == target)
        outputs[symbol] = 2 * error * output * (1 - output)
        total += error**2
    return total


@fastmath_kernel
def _train_on_words(
    buffers: _Buffers,
    output_bias: Array,
    squared_error: bool,
    word_ids: Ints,
    is_start: Bools,
    targets: Ints,
    rates: Array,
    losses: Floats,
) -> None:
    """Update the weights in place for the first len(`losses`) of `word_ids`, and fill `losses`."""
    input_weights, context_weights, output_weights, bias, hidden, _, net_input, delta = buffers
    outputs = np.empty(len(output_bias), np.float32)
    for step in range(len(losses)):
        word_id, rate = word_ids[step], rates[step]
        for unit in range(len(hidden)):
            hidden[unit] = _ZERO if is_start[step] else hidden[unit]
            net_input[unit] = input_weights[word_id, unit] + bias[unit]
        _update_and_apply_context(buffers)
        for unit in range(len(context_weights)):
            hidden[unit] = _compute_logistic(net_input[unit])
        for symbol in range(len(outputs)):
            total = output_bias[symbol]
            for unit in range(len(hidden)):
                total += output_weights[symbol, unit] * hidden[unit]
            outputs[symbol] = total

        if squared_error:
            losses[step] = _compute_squared_error(outputs, targets[step])
        else:
            losses[step] = _compute_cross_entropy(outputs, targets[step])

        for unit in range(len(hidden)):
            delta[unit] = _ZERO
        for symbol in range(len(outputs)):
            output_delta = rate * outputs[symbol]
            output_bias[symbol] -= output_delta
            for unit in range(len(hidden)):
                weight = output_weights[symbol, unit]
                delta[unit] += weight * output_delta
                output_weights[symbol, unit] = weight - hidden[unit] * output_delta
        for unit in range(len(hidden)):
            delta[unit] *= hidden[unit] * (_ONE - hidden[unit])
            input_weights[word_id, unit] -= delta[unit]
            bias[unit] -= delta[unit]
    _update_and_apply_context(buffers)  # applies the last word's deltas


def _copy_aligned(values: Array) -> Array:
    """Copy `values` with rows aligned to cache lines, which reduces read time by a third."""
    *leading_shape, unit_count = values.shape
    shape = (*leading_shape, unit_count + -unit_count % _FLOATS_PER_CACHE_LINE)
    buffer = np.zeros(math.prod(shape) + _FLOATS_PER_CACHE_LINE, np.float32)
    start = -buffer.ctypes.data // buffer.itemsize % _FLOATS_PER_CACHE_LINE
    aligned = buffer[start : start - _FLOATS_PER_CACHE_LINE].reshape(shape)
    aligned[..., :unit_count] = values
    return aligned


def can_train(design: PredictorDesign) -> bool:
    """Return whether `run_updates` supports `design`."""
    is_logistic = design.cell == BUILTIN_CELLS["logistic"]
    return is_logistic and not design.embedding_size and not design.dropout


def run_updates(
    design: PredictorDesign, state: UpdateState, batches: Batch, rates: Array, update_count: int
) -> tuple[UpdateState, Floats]:
    """Update on the first `update_count` words, and return the new `state` and the losses."""
    weights, optimizer_state, (hidden,) = state
    cell, output, zeros = weights["cell"], weights["output"], np.zeros(design.hidden_size)
    arrays = weights["words"], cell["weight"], output["weight"].T, cell["bias"], hidden
    buffers = _Buffers(*map(_copy_aligned, (*arrays, zeros, zeros, zeros)))
    output_bias, losses = np.array(output["bias"]), np.empty(update_count)
    ids, is_start, targets = (batches[key].ravel() for key in ("word_ids", "is_start", "targets"))
    _train_on_words(
        buffers, output_bias, design.squared_error, ids, is_start, targets, rates, losses
    )
    updated = _Buffers(*(array[..., : design.hidden_size] for array in buffers))
    weights = {
        "words": updated.input_weights,
        "cell": {"weight": updated.context_weights, "bias": updated.bias},
        "output": {"weight": updated.output_weights.T.copy(), "bias": output_bias},
    }
    return (weights, optimizer_state, updated.hidden[None]), losses
