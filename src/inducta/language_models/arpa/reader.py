"""Reading an ARPA file into backoff tables.

After any comments, a `\\data\\` section gives the number of n-grams of each length. A section for
each length follows, with lines of a log10 probability, the words and an optional log10 backoff.
"""

import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Bools, Floats, Ints
from inducta.core.errors import InductaError, check_range
from inducta.data.corpora.vocabulary import END_ID, END_TOKEN, UNKNOWN_TOKEN, Vocabulary
from inducta.language_models.arpa.syntax import LOG10_ZERO, START_TOKEN
from inducta.language_models.backoff.tables import (
    MAX_ORDER,
    NGramTable,
    find_keys,
    make_keys,
    sort_keys,
)
from inducta.storage.string_table import StringTable
from inducta.storage.text_decoding import decode_text, select_encoding
from inducta.storage.text_fields import Lines, iter_line_blocks

_MAX_QUOTED_CHARACTERS = 80
_START_ID = -2
"""The id of `<s>` until it is known to be in first position, where it becomes `END_ID`."""
_COUNT_LINE = re.compile(r"ngram ([0-9]{1,9}) ?= ?([0-9]{1,18})", re.IGNORECASE)
_TRUNCATION_REMEDY = "The file may be incomplete; copy or write it again"


class _Section(NamedTuple):
    """A line that starts with a backslash, and the blocks of lines up to the next one."""

    heading: str
    line: int
    blocks: Iterable[Lines]


class _Spellings(NamedTuple):
    """The file's spellings of the words, and the `Vocabulary` id of each."""

    table: StringTable
    word_ids: Ints


def _decode_lines(data: bytes, encoding: str | None) -> Iterator[Lines]:
    try:
        yield from iter_line_blocks(
            io.TextIOWrapper(io.BytesIO(data), select_encoding(data, encoding))
        )
    except UnicodeError, LookupError:
        decode_text(data, "", encoding)  # raises an error with the line and the likely encodings
        raise


def _iter_sections(data: bytes, encoding: str | None) -> Iterator[_Section]:
    """Yield the sections of `data`. Lines before the first one are in a section without heading."""

    def iter_blocks() -> Iterator[tuple[tuple[str, int], Lines]]:
        heading = "", 1
        for lines in _decode_lines(data, encoding):
            start = 0
            for row in lines.find_prefix("\\").tolist():
                yield heading, lines.select(slice(start, row))
                heading, start = (lines.get_line(row).lower(), int(lines.numbers[row])), row + 1
            yield heading, lines.select(slice(start, None))

    for (heading, line), blocks in groupby(iter_blocks(), itemgetter(0)):
        yield _Section(heading, line, map(itemgetter(1), blocks))


def _require_section(sections: Iterator[_Section], heading: str) -> _Section:
    if (section := next(sections, None)) is None:
        raise InductaError(f"the file ends before {heading}", remedy=_TRUNCATION_REMEDY)
    if section.heading != heading:
        cause = f"expected {heading}, got {section.heading[:_MAX_QUOTED_CHARACTERS]}"
        raise InductaError(cause, line=section.line)
    return section


def _make_line_error(lines: Lines, row: int, expected: str) -> InductaError:
    cause = f'expected {expected}, got "{lines.get_line(row)[:_MAX_QUOTED_CHARACTERS]}"'
    return InductaError(cause, line=int(lines.numbers[row]))


def _check_lines(lines: Lines, is_valid: Bools, expected: str) -> None:
    """Raise `InductaError` at the first of `lines` that is not valid."""
    if not is_valid.all():
        raise _make_line_error(lines, int(is_valid.argmin()), expected)


def _parse_counts(sections: Iterator[_Section]) -> list[int]:
    """Skip to the `\\data\\` section, and return its number of n-grams for each length."""
    section = next((section for section in sections if section.heading == "\\data\\"), None)
    if section is None:
        raise InductaError("this is not an ARPA file: it has no line \\data\\")
    counts: list[int] = []
    for lines in section.blocks:
        for row in range(len(lines.numbers)):
            match, length = _COUNT_LINE.fullmatch(lines.get_line(row)), len(counts) + 1
            if not match or int(match[1]) != length:
                raise _make_line_error(lines, row, f"ngram {length}=COUNT")
            counts.append(int(match[2]))
    check_range("the order", len(counts), 1, MAX_ORDER)
    return counts


def _iter_entries(
    sections: Iterator[_Section], length: int, expected_count: int
) -> Iterator[tuple[Lines, Floats, Floats]]:
    """Yield the blocks of the n-grams of `length`, with natural log probabilities and backoffs."""
    section, count = _require_section(sections, f"\\{length}-grams:"), 0
    for lines in section.blocks:
        has_backoff = lines.field_counts == length + 2
        layout = f"a log probability, a {length}-gram and an optional backoff weight"
        _check_lines(lines, has_backoff | (lines.field_counts == length + 1), layout)
        log_probs, log_backoffs = lines.parse_numbers(0), np.zeros(len(has_backoff))
        log_backoffs[has_backoff] = lines.select(has_backoff).parse_numbers(length + 1)
        _check_lines(lines, log_probs <= 0, "a log10 probability of at most 0, such as -1.5")
        _check_lines(lines, log_backoffs <= -LOG10_ZERO, layout)
        for values in log_probs, log_backoffs:
            values[values <= LOG10_ZERO] = -np.inf
        count += len(log_probs)
        yield lines, log_probs * math.log(10), log_backoffs * math.log(10)
    if count != expected_count:
        cause = f"the header declares {expected_count:,} {length}-grams, but there are {count:,}"
        raise InductaError(cause, line=section.line, remedy=_TRUNCATION_REMEDY)


def _normalize_words(words: Sequence[str]) -> list[str]:
    """Return `words` as `Vocabulary` spells them: in NFC, with `<unk>` in lower case.

    A word keeps its spelling if another one has the normalized spelling.
    """
    names, used = [], set(words)
    for word in words:
        name = UNKNOWN_TOKEN if word == "<UNK>" else unicodedata.normalize("NFC", word)
        names.append(word if name in used else name)
        used.add(name)
    return names


def _parse_unigrams(
    blocks: Iterable[tuple[Lines, Floats, Floats]],
) -> tuple[Vocabulary, _Spellings, NGramTable]:
    """Return the vocabulary, the ids of the file's spellings, and the unigram table."""
    strings, parts = StringTable(), []
    for lines, *values in blocks:
        new_ids = len(strings) + np.arange(len(lines.numbers))
        _check_lines(
            lines, lines.intern_column(1, strings) == new_ids, "a new word, not a duplicate"
        )
        parts.append(values)
    log_probs, log_backoffs = np.concatenate(parts, axis=1)
    names = np.array(_normalize_words(strings.decode_strings()), object)
    is_start, is_end = names == START_TOKEN, names == END_TOKEN
    if not np.isfinite(log_probs[is_end]).any():
        remedy = "Train the model with sentence boundaries"
        raise InductaError(f"the 1-grams give no probability to {END_TOKEN}", remedy=remedy)
    vocabulary = Vocabulary(names[~is_start & ~is_end])
    word_ids = np.where(is_start | is_end, END_ID, vocabulary.encode_tokens(names))
    size = len(vocabulary)
    table = NGramTable(np.arange(size), np.full(size, -np.inf), np.zeros(size))
    table.log_probs[word_ids[~is_start]] = log_probs[~is_start]
    table.log_backoffs[word_ids[~is_end]] = log_backoffs[~is_end]
    return (
        vocabulary,
        _Spellings(strings, np.where(is_start, _START_ID, word_ids).astype(np.int32)),
        table,
    )


def _encode_ngrams(lines: Lines, spellings: _Spellings, length: int) -> tuple[Bools, Ints]:
    """Return which of `lines` can occur in a sentence, and their ids with one row per position."""
    columns = range(1, length + 1)
    string_ids = np.array([lines.intern_column(column, spellings.table) for column in columns])
    is_listed = (string_ids < len(spellings.word_ids)).all(0)
    _check_lines(lines, is_listed, "only words that are among the 1-grams")
    word_ids = spellings.word_ids.take(string_ids)
    is_possible = (word_ids[1:] != _START_ID).all(0) & (word_ids[:-1] != END_ID).all(0)
    word_ids[0, word_ids[0] == _START_ID] = END_ID
    return is_possible, word_ids.compress(is_possible, axis=1)


def _parse_ngrams(
    blocks: Iterable[tuple[Lines, Floats, Floats]],
    spellings: _Spellings,
    tables: Sequence[NGramTable],
) -> NGramTable:
    """Return the table that follows `tables`."""
    parts = []
    for lines, log_probs, log_backoffs in blocks:
        kept, word_ids = _encode_ngrams(lines, spellings, len(tables) + 1)
        parts.append((word_ids, log_probs[kept], log_backoffs[kept], lines.numbers[kept]))
    columns = zip(*parts, strict=True)
    word_ids, log_probs, log_backoffs, numbers = (np.concatenate(c, axis=-1) for c in columns)
    del parts, columns
    size = len(tables[0].keys)
    keys = make_keys(word_ids[0], word_ids[1], size)
    for table, next_ids in zip(tables[1:], word_ids[2:], strict=True):
        keys = make_keys(find_keys(table.keys, keys), next_ids, size)
    for row in np.flatnonzero(keys < 0):
        cause = "this n-gram without its last word is not among the shorter n-grams"
        raise InductaError(cause, line=int(numbers[row]))
    sort_keys(keys, permutation := np.arange(len(keys)))
    for row in np.flatnonzero(keys[1:] == keys[:-1]):
        first, second = numbers[permutation[row : row + 2]].tolist()
        raise InductaError(f"this n-gram is also listed on line {first}", line=second)
    return NGramTable(keys, log_probs[permutation], log_backoffs[permutation])


def parse_arpa(data: bytes, encoding: str | None) -> tuple[Vocabulary, list[NGramTable]]:
    """Return the vocabulary and the tables of the ARPA file `data`."""
    sections = _iter_sections(data, encoding)
    unigram_count, *other_counts = _parse_counts(sections)
    vocabulary, spellings, unigrams = _parse_unigrams(_iter_entries(sections, 1, unigram_count))
    tables = [unigrams]
    for length, count in enumerate(other_counts, 2):
        tables.append(_parse_ngrams(_iter_entries(sections, length, count), spellings, tables))
    _require_section(sections, "\\end\\")
    tables[-1] = tables[-1]._replace(log_backoffs=np.empty(0))
    return vocabulary, tables
