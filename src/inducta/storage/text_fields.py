"""Splitting UTF-8 text into fields, and converting those to numbers and ids, in bulk."""

from collections.abc import Iterator
from typing import NamedTuple, Self, TextIO

import numpy as np

from inducta.core.array_types import Bools, Floats, Ints
from inducta.core.jit import no_alloc_kernel
from inducta.storage.string_table import Bytes, StringTable

_SPACE, _NEWLINE, _MINUS, _POINT, _ZERO, _NINE = b" \n-.09"
_BLOCK_CHARACTERS = 2**17
_POWERS_OF_TEN = 10.0 ** np.arange(16)
"""A decimal with fewer digits than this array has entries is converted exactly."""


@no_alloc_kernel
def _split_fields(data: Bytes, spans: Ints, line_ends: Ints) -> int:
    """Record the start and end of each field, and the number of fields up to each line's end."""
    field_count = line_count = start = 0
    for index in range(len(data)):
        # Unconditional stores avoid a mispredicted branch at each separator.
        spans[field_count, 0], spans[field_count, 1] = start, index
        is_separator = data[index] <= _SPACE
        field_count += is_separator & (index > start)
        line_ends[line_count] = field_count
        line_count += data[index] == _NEWLINE
        start = index + 1 if is_separator else start
    return line_count


@no_alloc_kernel
def _parse_decimals(data: Bytes, spans: Ints, values: Floats) -> None:
    """Convert each short decimal without an exponent, and set the other `values` to NaN."""
    for field in range(len(spans)):
        start, end = spans[field, 0], spans[field, 1]
        sign = -1.0 if data[start] == _MINUS else 1.0
        mantissa, digit_count, point, is_valid = 0, 0, -1, True
        for index in range(start + (sign < 0), end):
            if _ZERO <= data[index] <= _NINE:
                mantissa = 10 * mantissa + (data[index] - _ZERO)
                digit_count += 1
            else:
                is_valid = is_valid and data[index] == _POINT and point < 0
                point = digit_count
        if is_valid and 0 < digit_count < len(_POWERS_OF_TEN):
            values[field] = (
                sign * mantissa / _POWERS_OF_TEN[0 if point < 0 else digit_count - point]
            )
        else:
            values[field] = np.nan


class Lines(NamedTuple):
    """Non-blank lines of `text`, which are split into fields at spaces and control characters.

    spans : the start and end offsets of all fields of `text`, with shape (field_count, 2).
    first_fields : the index in `spans` of each line's first field.
    """

    text: bytes
    spans: Ints
    first_fields: Ints
    field_counts: Ints
    numbers: Ints

    @classmethod
    def from_text(cls, text: bytes, first_number: int) -> Self:
        """Split `text`, which ends in a newline and starts at the line `first_number`."""
        spans, line_ends = (
            np.empty((len(text) // 2 + 1, 2), np.int64),
            np.empty(len(text), np.int64),
        )
        line_ends = line_ends[: _split_fields(np.frombuffer(text, np.uint8), spans, line_ends)]
        field_counts = np.diff(line_ends, prepend=0)
        kept = np.flatnonzero(field_counts)
        first_fields = line_ends - field_counts
        spans = spans[: line_ends[-1]]
        return cls(text, spans, first_fields[kept], field_counts[kept], kept + first_number)

    def select(self, rows: slice | Bools) -> Self:
        """Return the lines at `rows`."""
        columns = self.first_fields[rows], self.field_counts[rows], self.numbers[rows]
        return type(self)(self.text, self.spans, *columns)

    def _get_spans(self, column: int) -> Ints:
        return self.spans.take(self.first_fields + column, axis=0)

    def find_prefix(self, character: str) -> Ints:
        """Return the rows whose first field starts with the ASCII `character`."""
        first_bytes = np.frombuffer(self.text, np.uint8)[self._get_spans(0)[:, 0]]
        return np.flatnonzero(first_bytes == ord(character))

    def get_line(self, row: int) -> str:
        """Return the fields of the line at `row`, joined by spaces."""
        spans = self.spans[self.first_fields[row] :][: self.field_counts[row]]
        return b" ".join(self.text[start:end] for start, end in spans).decode()

    def parse_numbers(self, column: int) -> Floats:
        """Return the field at `column` of each line as a number, or as NaN if it is not one."""
        spans, values = self._get_spans(column), np.empty(len(self.numbers))
        _parse_decimals(np.frombuffer(self.text, np.uint8), spans, values)
        rows = np.flatnonzero(np.isnan(values))
        values[rows] = [_parse_float(self.text[start:end]) for start, end in spans[rows].tolist()]
        return values

    def intern_column(self, column: int, table: StringTable) -> Ints:
        """Return the id in `table` of the field at `column` of each line."""
        return table.intern_spans(np.frombuffer(self.text, np.uint8), self._get_spans(column))


def _parse_float(field: bytes) -> float:
    try:
        return float(field)
    except ValueError:
        return np.nan


def iter_line_blocks(stream: TextIO) -> Iterator[Lines]:
    """Yield the lines of `stream` in blocks, without byte-order marks."""
    first_number = 1
    while text := stream.read(_BLOCK_CHARACTERS) + stream.readline():
        data = (text.replace("\ufeff", "").removesuffix("\n") + "\n").encode()
        yield Lines.from_text(data, first_number)
        first_number += int(np.count_nonzero(np.frombuffer(data, np.uint8) == _NEWLINE))
