"""Packing sequences into batches."""

import numpy as np
from hypothesis import given, strategies as st

from inducta.core.ragged_array import RaggedArray
from inducta.networks.batching import (
    compute_all_states,
    mark_starts,
    pack_best_fit,
    split_sequences,
)

LENGTHS = st.lists(st.integers(1, 9), min_size=1, max_size=40).map(np.array)


@given(LENGTHS, st.integers(1, 4), st.integers(9, 12))
def test_pack_best_fit_stores_each_sequence_once_in_one_row(lengths, batch_size, step_count):
    indices = pack_best_fit(lengths, np.arange(len(lengths))[::-1], step_count, batch_size)
    assert sorted(indices[indices >= 0]) == list(range(lengths.sum()))
    is_continuation = (indices >= 0) & ~mark_starts(lengths)[indices]
    assert not is_continuation[:, 0].any()
    increments = (indices - np.roll(indices, 1, 1))[is_continuation]
    assert increments.tolist() == [1] * is_continuation.sum()


@given(LENGTHS)
def test_compute_all_states_carries_state_across_windows(lengths):
    def compute_cumulative_sums(state, inputs, is_start):
        states = []
        for values, is_reset in zip(inputs, is_start, strict=True):
            states.append(state := np.where(is_reset[:, None], 0, state) + values[:, None])
        return states

    lengths = lengths**2
    tokens = np.arange(lengths.sum())
    actual = compute_all_states(compute_cumulative_sums, 1, RaggedArray(tokens, lengths))[:, 0]
    expected = np.concatenate(list(map(np.cumsum, split_sequences(tokens, lengths))))
    assert actual.tolist() == expected.tolist()
