"""Bitsets stored as rows of 64-bit words, so that one `&` tests 64 rules."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from inducta.core.array_types import Bits
from inducta.core.jit import no_alloc_helper

ONE_BIT = np.uint64(1)


def count_words(bit_count: int) -> int:
    """Return the number of words to allocate for a bitset of `bit_count` bits."""
    return bit_count // 64 + 1


@intrinsic
def count_bits(context: Any, word: Any) -> Any:
    """Return the number of set bits in `word`."""
    return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


@no_alloc_helper
def find_lowest_bit(word: np.uint64) -> int:
    """Return the index of the lowest set bit of the nonzero `word`."""
    return count_bits(~word & (word - ONE_BIT))


@no_alloc_helper
def make_mask(index: int) -> np.uint64:
    """Return the mask of bit `index` within word `index >> 6` of a bitset."""
    return ONE_BIT << np.uint64(index & 63)


@no_alloc_helper
def has_bit(bitsets: Bits, row: int, index: int) -> bool:
    """Return whether bit `index` is set in `row` of `bitsets`, of shape (row_count, word_count)."""
    return bitsets[row, index >> 6] & make_mask(index) != 0


@no_alloc_helper
def set_bit(bitsets: Bits, row: int, index: int) -> None:
    """Set bit `index` in `row` of `bitsets`, of shape (row_count, word_count)."""
    bitsets[row, index >> 6] |= make_mask(index)
