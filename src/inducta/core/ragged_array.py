"""Variable-length sequences stored in one flat array."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np

from inducta.core.array_types import Ints


def compute_offsets(lengths: Ints) -> Ints:
    """Return the start index of each sequence in the concatenation of all of them."""
    return np.cumsum(lengths) - lengths


def concatenate_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Concatenate `range(start, start + length)` for each start and length."""
    shifts = np.repeat(starts - compute_offsets(lengths), lengths)
    return shifts + np.arange(len(shifts))


class RaggedArray(NamedTuple):
    """Concatenated `values` of shape (sum(lengths), ...), and `lengths` of the sequences."""

    values: Ints
    lengths: Ints

    @classmethod
    def from_sequences(cls, sequences: Sequence[Sequence[int]]) -> Self:
        """Concatenate `sequences` as 32-bit integers."""
        lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
        return cls(np.fromiter(chain.from_iterable(sequences), np.int32), lengths)

    @classmethod
    def from_slices(cls, source: Ints, starts: Ints, lengths: Ints) -> Self:
        """Concatenate `source[start : start + length]` for each start and length."""
        lengths = lengths.astype(np.int64)
        return cls(source[concatenate_ranges(starts, lengths)], lengths)

    @property
    def offsets(self) -> Ints:
        """The start index of each sequence in `values`."""
        return compute_offsets(self.lengths)

    def take(self, indices: Ints) -> Self:
        """Return the sequences at `indices`."""
        return self.from_slices(self.values, self.offsets[indices], self.lengths[indices])

    def iter_lists(self) -> Iterator[list[int]]:
        """Yield each sequence as a list."""
        values, ends = self.values.tolist(), np.cumsum(self.lengths)
        return (values[start:end] for start, end in pairwise([0, *ends.tolist()]))

    def to_bytes(self) -> list[bytes]:
        """Return each sequence as bytes, for use as a dictionary key."""
        data, ends = self.values.tobytes(), np.cumsum(self.lengths) * self.values.itemsize
        return [data[start:end] for start, end in pairwise([0, *ends.tolist()])]
