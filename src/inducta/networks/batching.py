"""Packing variable-length sequences into batches of one shape, so that JAX compiles only once.

The sequences are concatenated in a flat token array. A packing is an array of indices into it, of
shape (batch_count, step_count, batch_size), in which unused positions hold `PADDING_INDEX`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from inducta.core.array_types import Bools, Ints
from inducta.core.ragged_array import RaggedArray, compute_offsets, concatenate_ranges
from inducta.networks.backend import Array

PADDING_INDEX = -1
_INFERENCE_STEP_COUNT, _INFERENCE_BATCH_SIZE, _BLOCK_SIZE = 16, 32, 256
_MAX_PREFERRED_STEP_COUNT = 24


def mark_starts(lengths: Ints) -> Bools:
    """Return, for each token of the flat array, whether it is the first of its sequence."""
    is_start = np.zeros(lengths.sum(), bool)
    is_start[compute_offsets(lengths)[lengths > 0]] = True
    return is_start


def split_sequences(values: Array, lengths: Ints) -> list[Array]:
    """Split `values` along the first axis into arrays of the given `lengths`."""
    return np.split(values, np.cumsum(lengths))[:-1]


def pack_streams(lengths: Ints, order: Ints, step_count: int, batch_size: int) -> Ints:
    """Distribute sequences, in `order`, over `batch_size` streams that continue across batches."""
    ordered_lengths = lengths[order]
    stream_ids = compute_offsets(ordered_lengths) * batch_size // max(int(lengths.sum()), 1)
    stream_lengths = np.bincount(stream_ids, ordered_lengths, batch_size).astype(int)
    batch_count = max(math.ceil(stream_lengths.max() / step_count), 1)
    capacity = batch_count * step_count
    destination = concatenate_ranges(np.arange(batch_size) * capacity, stream_lengths)
    return _scatter_indices(lengths, order, destination, (batch_size, batch_count, step_count))


def pack_best_fit(lengths: Ints, order: Ints, step_count: int, batch_size: int) -> Ints:
    """Pack whole sequences, in `order`, into rows of `step_count` tokens by best-fit packing."""
    rows_by_free_space: list[list[int]] = [[] for _ in range(step_count + 1)]
    row_count, starts = 0, []
    for length in lengths[order].tolist():
        free_space = next(filter(rows_by_free_space.__getitem__, range(length, step_count)), None)
        if free_space is None:
            row, free_space, row_count = row_count, step_count, row_count + 1
        else:
            row = rows_by_free_space[free_space].pop()
        rows_by_free_space[free_space - length].append(row)
        starts.append((row + 1) * step_count - free_space)
    shape = batch_size, math.ceil(row_count / batch_size), step_count
    destination = concatenate_ranges(np.array(starts), lengths[order])
    return _scatter_indices(lengths, order, destination, shape)


def _scatter_indices(lengths: Ints, order: Ints, destination: Ints, shape: tuple[int, ...]) -> Ints:
    """Build a packing. `destination` has flat indices into (batch_size, batch_count, steps)."""
    indices = np.full(math.prod(shape), PADDING_INDEX, np.int32)
    indices[destination] = concatenate_ranges(compute_offsets(lengths)[order], lengths[order])
    return indices.reshape(shape).transpose(1, 2, 0)


def choose_batch_shape(lengths: Ints, token_count: int) -> tuple[int, int]:
    """Return (step_count, batch_size) for `pack_best_fit`, with about `token_count` per batch."""
    step_count = max(int(lengths.max()), min(int(2 * lengths.mean()), _MAX_PREFERRED_STEP_COUNT))
    return step_count, max(min(token_count, int(lengths.sum())) // step_count, 2)


def apply_in_blocks(function: Callable[..., Array], *arrays: Array) -> Array:
    """Apply a compiled row-wise `function` to `arrays`, in zero-padded blocks of one size."""
    row_count, results = len(arrays[0]), []
    for start in range(0, max(row_count, 1), _BLOCK_SIZE):
        blocks = [array[start : start + _BLOCK_SIZE] for array in arrays]
        row_padding = [(0, _BLOCK_SIZE - len(blocks[0]))]
        padded = [np.pad(block, row_padding + [(0, 0)] * (block.ndim - 1)) for block in blocks]
        results.append(np.asarray(function(*padded)))
    return np.concatenate(results)[:row_count]


def read_sequences(
    read_window: Callable[[Any, Array, Bools], tuple[Array, Any]],
    init_context: Callable[[int], Any],
    output_size: int,
    sequences: RaggedArray,
) -> Array:
    """Return the (token_count, output_size) outputs after the tokens of `sequences`.

    read_window : (context, inputs, is_start) -> the (step_count, batch_size, output_size) outputs
        and the next context.
    init_context : batch_size -> the first context.
    """
    tokens, lengths = sequences
    batch_size = _INFERENCE_BATCH_SIZE if len(lengths) > 1 else 1
    is_start, order = mark_starts(lengths), np.arange(len(lengths))
    context = init_context(batch_size)
    outputs = np.empty((len(tokens) + 1, output_size), np.float32)  # the last row absorbs padding
    if len(tokens):
        for indices in pack_streams(lengths, order, _INFERENCE_STEP_COUNT, batch_size):
            outputs[indices], context = read_window(context, tokens[indices], is_start[indices])
    return outputs[:-1]


def compute_all_states(
    compute_states: Callable[[Array, Array, Bools], Array], state_size: int, sequences: RaggedArray
) -> Array:
    """Return the states of a network whose context is its last state; see `read_sequences`."""

    def read_window(*arrays: Array) -> tuple[Array, Array]:
        states = np.asarray(compute_states(*arrays))
        return states, states[-1]

    def init_context(batch_size: int) -> Array:
        return np.zeros((batch_size, state_size), np.float32)

    return read_sequences(read_window, init_context, state_size, sequences)
