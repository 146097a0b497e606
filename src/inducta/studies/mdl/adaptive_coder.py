"""Dowman's one-part code for letters, with exact arithmetic coding.

The model is a count for each letter. Counts start at one, and the encoder and the decoder both
increment a letter's count after coding it, so the model itself is never transmitted.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple


class Interval(NamedTuple):
    """A letter's range of cumulative counts. Its probability is `width / total`."""

    start: int
    width: int
    total: int


def iter_intervals(text: str, alphabet: str) -> Iterator[Interval]:
    """Yield the interval of each letter of `text`, given the counts of the preceding letters."""
    counts = [1] * len(alphabet)
    for index in map(alphabet.index, text):
        yield Interval(sum(counts[:index]), counts[index], sum(counts))
        counts[index] += 1


def encode_text(text: str, alphabet: str) -> str:
    """Return the bits of a binary fraction in the subinterval of [0, 1) that `text` selects."""
    low, span, scale = 0, 1, 1
    for start, width, total in iter_intervals(text, alphabet):
        low, span, scale = low * total + span * start, span * width, scale * total
    bit_count = ((scale - 1) // span).bit_length()
    return format(-((-low << bit_count) // scale), f"0{bit_count}b")


def decode_text(bits: str, alphabet: str, letter_count: int) -> tuple[str, list[int]]:
    """Return the first `letter_count` letters that `bits` encodes, and the decoder's counts."""
    counts, letters = [1] * len(alphabet), []
    numerator, scale = int(bits, 2), 1 << len(bits)
    for _ in range(letter_count):
        edges = [0, *accumulate(counts)]
        index = bisect_right(edges, numerator * edges[-1] // scale) - 1
        numerator, scale = numerator * edges[-1] - edges[index] * scale, scale * counts[index]
        letters.append(alphabet[index])
        counts[index] += 1
    return "".join(letters), counts
