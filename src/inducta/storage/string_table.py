"""Numbering distinct byte strings, such as words, without a Python object for each occurrence."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from inducta.core.array_types import Bits, Ints
from inducta.core.jit import no_alloc_helper, no_alloc_kernel, prefetch

Bytes = NDArray[np.uint8]
CHUNK_BYTES = 8
"""Strings are hashed, compared and copied in chunks of this size. Most words are one chunk."""
_FREE = -1
_GROWTH_FACTOR = 4
_PREFETCH_DISTANCE = 16  # strings
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15  # 2**64 divided by the golden ratio


def view_chunks(data: Bytes) -> Bits:
    """Return a view whose element i is the chunk at offset i. The last bytes are only padding."""
    return np.ndarray(len(data) - CHUNK_BYTES + 1, "<u8", data, strides=(1,))


@no_alloc_helper
def _truncate_chunk(chunk: np.uint64, length: int) -> np.uint64:
    """Return `chunk` without the bytes after the first `length`, which is positive."""
    return chunk << np.uint64(8 * max(CHUNK_BYTES - length, 0))


@no_alloc_kernel
def _intern_spans(
    data: Bits, spans: Ints, ids: Ints, pool: Bits, offsets: Ints, slots: Ints, count: int
) -> int:
    """Set the id of each span of `data`, adding new strings to the table; return its `count`."""
    for row in range(len(spans)):  # `ids` holds the first slots to probe, for prefetching
        start, length = spans[row, 0], spans[row, 1] - spans[row, 0]
        code, index = np.uint64(length), 0
        while index < length:
            code ^= _truncate_chunk(data[start + index], length - index)
            code = (code ^ (code >> np.uint64(32))) * np.uint64(_HASH_MULTIPLIER)
            index += CHUNK_BYTES
        ids[row] = np.int64(code >> np.uint64(32)) * len(slots) >> 32
    for row in range(len(spans)):
        prefetch(slots, ids[min(row + _PREFETCH_DISTANCE, len(spans) - 1)])
        start, length, slot = spans[row, 0], spans[row, 1] - spans[row, 0], ids[row]
        while slots[slot] != _FREE:
            offset, index = offsets[slots[slot]], 0
            if offsets[slots[slot] + 1] - offset == length:
                while index < length and not _truncate_chunk(
                    pool[offset + index] ^ data[start + index], length - index
                ):
                    index += CHUNK_BYTES
                if index >= length:
                    break
            slot = slot + 1 if slot + 1 < len(slots) else 0
        if slots[slot] == _FREE:
            slots[slot], offset = count, offsets[count]
            for index in range(0, length, CHUNK_BYTES):
                pool[offset + index] = data[start + index]
            count += 1
            offsets[count] = offset + length
        ids[row] = slots[slot]
    return count


class StringTable:
    """A hash table that numbers byte strings from 0, in order of first occurrence."""

    def __init__(self) -> None:
        self._count = 0
        self._pool, self._offsets = np.empty(CHUNK_BYTES, np.uint8), np.zeros(1, np.int64)
        self._slots = np.empty(0, np.int32)

    def __len__(self) -> int:
        return self._count

    @property
    def concatenation(self) -> Bytes:
        """The distinct strings, one after another."""
        return self._pool[: self._offsets[self._count]]

    def decode_strings(self) -> list[str]:
        """Return the distinct strings, decoded as UTF-8."""
        data, offsets = self.concatenation.tobytes(), self._offsets[: self._count + 1].tolist()
        return [data[start:end].decode() for start, end in pairwise(offsets)]

    def intern_spans(self, data: Bytes, spans: Ints) -> Ints:
        """Return the id of `data[start:end]` for each row of `spans`. The spans are disjoint."""
        string_count = self._count + len(spans)
        byte_count = len(self.concatenation) + len(data) + CHUNK_BYTES
        if string_count >= len(self._offsets) or byte_count > len(self._pool):
            self._reallocate(_GROWTH_FACTOR * string_count, _GROWTH_FACTOR * byte_count)
        return self._insert_spans(data, spans)

    def _reallocate(self, string_capacity: int, byte_capacity: int) -> None:
        strings, offsets = self.concatenation, self._offsets[: self._count + 1]
        self._count, self._pool = 0, np.empty(max(byte_capacity, len(self._pool)), np.uint8)
        self._offsets = np.zeros(max(string_capacity + 1, len(self._offsets)), np.int64)
        self._slots = np.full(2 * len(self._offsets), _FREE, np.int32)
        self._insert_spans(strings, np.column_stack([offsets[:-1], offsets[1:]]))

    def _insert_spans(self, data: Bytes, spans: Ints) -> Ints:
        chunks = view_chunks(np.append(data, np.zeros(CHUNK_BYTES, np.uint8)))
        ids = np.empty(len(spans), np.int32)
        table = view_chunks(self._pool), self._offsets, self._slots, self._count
        self._count = _intern_spans(chunks, spans, ids, *table)
        return ids
