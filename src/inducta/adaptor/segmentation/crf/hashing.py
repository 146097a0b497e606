"""64-bit hashes of substrings, and tables of numbers that they index.

A hash depends only on the symbols of a substring, so it is the same in every text and process.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.jit import no_alloc_kernel

MAX_SMALL_KEY = 1000
"""A smaller key is a class, such as a length, instead of the hash of a string."""
_BASE = 0x9E3779B97F4A7C15
_EDGE = " "
"""The symbol before and after each line."""


@cache
def _hash_symbol(symbol: str) -> int:
    return int.from_bytes(blake2b(symbol.encode(), digest_size=8).digest())


class HashedLines:
    """Polynomial hashes of the substrings of `lines`, whose positions are as in `Lattice`."""

    def __init__(self, lines: Sequence[Sequence[str]]) -> None:
        self.lengths = np.fromiter(map(len, lines), np.int64, len(lines))
        self.line_ids = np.repeat(np.arange(len(lines)), self.lengths)
        self.line_ends = np.cumsum(self.lengths)[self.line_ids]
        self.line_starts = self.line_ends - self.lengths[self.line_ids]
        padded = [*(symbol for line in lines for symbol in (_EDGE, *line)), _EDGE]
        values = np.fromiter(map(_hash_symbol, padded), np.uint64, len(padded))
        powers = np.cumprod(np.full(len(values), _BASE, np.uint64))
        self._inverses = np.cumprod(np.full(len(values), pow(_BASE, -1, 2**64), np.uint64))
        self._sums = np.append(np.uint64(0), np.cumsum(values * powers))

    def _hash_ranges(self, positions: Ints, starts: Ints, ends: Ints) -> Ints:
        shifts = self.line_ids[positions] + 1
        starts, ends = starts + shifts, ends + shifts
        return (self._sums[ends] - self._sums[starts]) * self._inverses[starts]

    def hash_spans(self, starts: Ints, ends: Ints) -> Ints:
        """Return the hash of the symbols from each of `starts` to each of `ends`."""
        return self._hash_ranges(starts, starts, ends)

    def hash_lines(self) -> Ints:
        """Return the hash of each line, as `hash_spans` would. No line may be empty."""
        ends = np.cumsum(self.lengths)
        return self.hash_spans(ends - self.lengths, ends)

    def hash_contexts(self, positions: Ints, left: int, right: int) -> Ints:
        """Hash `left` symbols before and `right` after each position, up to the line's edge."""
        starts = np.maximum(positions - left, self.line_starts[positions] - 1)
        ends = np.minimum(positions + right, self.line_ends[positions] + 1)
        return self._hash_ranges(positions, starts, ends)


class Table(NamedTuple):
    """`values` indexed by sorted, distinct, unsigned `keys`. The value of any other key is 0."""

    keys: Ints
    values: Floats

    @classmethod
    def from_sums(cls, parts: Iterable[tuple[Ints, Floats | float]]) -> Table:
        """Sum the values of equal keys over `parts`, each of which holds keys and their values."""
        pairs: list[tuple[Ints, Floats]] = [(np.zeros(0, np.uint64), np.zeros(0))]
        pairs += [(keys, np.broadcast_to(values, keys.shape)) for keys, values in parts]
        all_keys, all_values = map(np.concatenate, zip(*pairs, strict=True))
        keys, indices = np.unique(all_keys, return_inverse=True)
        return cls(keys, np.bincount(indices, all_values, len(keys)).astype(float))

    def get_values(self, keys: Ints) -> Floats:
        """Return the value of each of `keys`."""
        if len(self.keys) and (size := int(self.keys[-1]) + 1) <= MAX_SMALL_KEY:
            dense = np.bincount(self.keys.view(np.int64), self.values, size + 1)
            return dense[np.minimum(keys, size).view(np.int64)]
        values = np.zeros(len(keys))
        bits = max(min(len(self.keys), len(keys)), 1).bit_length()
        bucket_starts = np.zeros(2**bits + 1, np.int64)
        _look_up_values(self.keys, self.values, np.uint64(64 - bits), bucket_starts, keys, values)
        return values


@no_alloc_kernel
def _look_up_values(
    table_keys: Ints,
    table_values: Floats,
    shift: Any,
    bucket_starts: Ints,
    keys: Ints,
    values: Floats,
) -> None:
    """Fill `values` by binary search, within the table keys that have the same `key >> shift`."""
    for index in range(len(table_keys)):
        bucket_starts[np.int64(table_keys[index] >> shift) + 1] += 1
    for bucket in range(1, len(bucket_starts)):
        bucket_starts[bucket] += bucket_starts[bucket - 1]
    for index in range(len(keys)):
        key = keys[index]
        leading_bits = np.int64(key >> shift)
        low, high = bucket_starts[leading_bits], bucket_starts[leading_bits + 1]
        while low < high:
            middle = (low + high) // 2
            if table_keys[middle] == key:
                values[index] = table_values[middle]
                break
            low, high = (middle + 1, high) if table_keys[middle] < key else (low, middle)
