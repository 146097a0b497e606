"""Combining many inputs to a network into batches: padded rows, or trees of shared prefixes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inducta.core.array_types import Bools

_PADDED_BATCH_TOKENS = 1024
"""The maximum size of a padded batch of several windows."""
_TREE_TOKENS = 384
"""The maximum size of a tree of several windows. Attention is quadratic in it."""


class Window(NamedTuple):
    """One input to the network, whose outputs from `first_position` on predict `target_ids`."""

    token_ids: list[int]
    first_position: int
    target_ids: list[int]

    @property
    def scored_positions(self) -> slice:
        """The positions whose outputs are used."""
        return slice(self.first_position, self.first_position + len(self.target_ids))


class Batch(NamedTuple):
    """The keyword arguments of one call to the network, and what to predict.

    is_scored : the positions whose outputs are used, with the shape of the input ids.
    target_rows : the index of the output that predicts each of `target_ids`, among those used.
    """

    inputs: dict[str, NDArray[Any]]
    is_scored: Bools
    target_rows: list[int]
    target_ids: list[int]


def iter_padded_batches(windows: Iterable[Window], padding_id: int) -> Iterator[Batch]:
    """Group consecutive `windows` into batches with one row each."""
    group: list[Window] = []
    width = 0
    for window in windows:
        width = max(width, len(window.token_ids))
        if group and width * (len(group) + 1) > _PADDED_BATCH_TOKENS:
            yield _pad_windows(group, padding_id)
            group, width = [], len(window.token_ids)
        group.append(window)
    if group:
        yield _pad_windows(group, padding_id)


def _pad_windows(windows: Sequence[Window], padding_id: int) -> Batch:
    shape = len(windows), max(len(window.token_ids) for window in windows)
    input_ids = np.full(shape, padding_id, np.int64)
    attention_mask, is_scored = np.zeros(shape, np.int64), np.zeros(shape, bool)
    for row, window in enumerate(windows):
        input_ids[row, : len(window.token_ids)] = window.token_ids
        attention_mask[row, : len(window.token_ids)] = 1
        is_scored[row, window.scored_positions] = True
    target_ids = [target_id for window in windows for target_id in window.target_ids]
    inputs = {"input_ids": input_ids, "attention_mask": attention_mask}
    return Batch(inputs, is_scored, list(range(len(target_ids))), target_ids)


class _PrefixTree:
    """The distinct prefixes of some windows, in one row. A token attends only to its ancestors."""

    def __init__(self) -> None:
        self.nodes: dict[tuple[int | None, int], int] = {}  # by parent node and token id
        self._target_nodes: list[int] = []
        self._target_ids: list[int] = []

    def add_window(self, window: Window) -> None:
        path: list[int] = []
        for token_id in window.token_ids:
            path.append(
                self.nodes.setdefault((path[-1] if path else None, token_id), len(self.nodes))
            )
        self._target_nodes += path[window.scored_positions]
        self._target_ids += window.target_ids

    def make_batch(self) -> Batch:
        is_visible = np.eye(len(self.nodes), dtype=bool)
        for (parent, _), node in self.nodes.items():
            if parent is not None:
                is_visible[node] |= is_visible[parent]
        inputs = {
            "input_ids": np.array([[token_id for _, token_id in self.nodes]]),
            "position_ids": is_visible.sum(1)[None] - 1,
            "attention_mask": np.where(is_visible, 0, np.finfo(np.float32).min)[None, None],
        }
        is_scored = np.isin(np.arange(len(self.nodes)), self._target_nodes)
        target_rows = is_scored.cumsum()[self._target_nodes] - 1
        return Batch(inputs, is_scored[None], target_rows.tolist(), self._target_ids)


def iter_tree_batches(windows: Iterable[Window]) -> Iterator[Batch]:
    """Group consecutive `windows` into batches that compute each shared prefix once."""
    tree = _PrefixTree()
    for window in windows:
        if tree.nodes and len(tree.nodes) + len(window.token_ids) > _TREE_TOKENS:
            yield tree.make_batch()
            tree = _PrefixTree()
        tree.add_window(window)
    if tree.nodes:
        yield tree.make_batch()
