"""Writing backoff tables as an ARPA file."""

import math
import os
import re
import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from inducta.core.array_types import Bits, Floats, Ints
from inducta.core.errors import InductaError
from inducta.core.jit import no_alloc_helper, no_alloc_kernel
from inducta.core.protocols import PathLike
from inducta.data.corpora.vocabulary import END_ID, END_TOKEN, Vocabulary
from inducta.language_models.arpa.syntax import LOG10_ZERO, START_TOKEN
from inducta.language_models.backoff.tables import NGramTable, get_word_ids
from inducta.storage.atomic_write import open_atomic
from inducta.storage.string_table import CHUNK_BYTES, Bytes, view_chunks

_BLOCK_ENTRIES, _BUFFER_BYTES = 2**14, 2**26
_MAX_NUMBER_BYTES = len("-99.0000000\t")
_FOUR_DIGITS = np.frombuffer(b"".join(b"%04d" % n for n in range(10**4)), "<u4").astype(np.uint64)
_GZIP_LEVEL = 1
"""Level 6 takes four times as long as training does."""
_UNWRITABLE_WORD = re.compile(rf"|{START_TOKEN}|{END_TOKEN}|.*[\0-\x20].*", re.DOTALL)
_TAB, _NEWLINE, _MINUS, _POINT, _ZERO = b"\t\n-.0"


@no_alloc_helper
def _write_number(output: Bytes, output_chunks: Bits, offset: int, log_value: float) -> int:
    """Write the natural log `log_value` in base 10, with 7 decimals; return the next offset."""
    value = min(max(log_value / math.log(10), LOG10_ZERO), -LOG10_ZERO)
    digits = int(abs(value) * 10**7 + 0.5)
    if value < 0 and digits:
        output[offset] = _MINUS
        offset += 1
    if digits >= 10**8:
        output[offset] = _ZERO + digits // 10**8
        offset, digits = offset + 1, digits % 10**8
    high, low = _FOUR_DIGITS[digits // 10**4], _FOUR_DIGITS[digits % 10**4]
    output_chunks[offset + 1] = high | low << np.uint64(32)
    output[offset], output[offset + 1] = _ZERO + digits // 10**7, _POINT
    return offset + 9


@no_alloc_kernel
def _format_entries(
    output: Bytes,
    output_chunks: Bits,
    word_ids: Ints,
    log_probs: Floats,
    log_backoffs: Floats,
    spelling_chunks: Bits,
    offsets: Ints,
) -> int:
    """Write a line for each column of `word_ids` to `output`, and return the number of bytes.

    spelling_chunks : each word and a space, from its entry in `offsets`. Words are copied in whole
        chunks, and the next field overwrites the excess.
    """
    end = 0
    for entry in range(len(log_probs)):
        end = _write_number(output, output_chunks, end, log_probs[entry])
        output[end] = _TAB
        end += 1
        for position in range(len(word_ids)):
            word_id = word_ids[position, entry]
            start, length = offsets[word_id], offsets[word_id + 1] - offsets[word_id]
            output_chunks[end], copied = spelling_chunks[start], CHUNK_BYTES
            while copied < length:
                output_chunks[end + copied] = spelling_chunks[start + copied]
                copied += CHUNK_BYTES
            end += length
        if len(log_backoffs) and log_backoffs[entry] != 0:
            output[end - 1] = _TAB
            end = _write_number(output, output_chunks, end, log_backoffs[entry]) + 1
        output[end - 1] = _NEWLINE
    return end


def _iter_blocks(vocabulary: Vocabulary, tables: Sequence[NGramTable]) -> Iterator[bytes]:
    """Yield the contents of the ARPA file, in which `<s>` has the id after the vocabulary's."""
    start_id = len(vocabulary)
    words = [f"{word} ".encode() for word in (*vocabulary.names, START_TOKEN)]
    spellings = view_chunks(np.frombuffer(b"".join([*words, bytes(CHUNK_BYTES)]), np.uint8))
    offsets = np.cumsum([0, *map(len, words)])
    line_bytes = len(tables) * max(map(len, words)) + 2 * _MAX_NUMBER_BYTES + CHUNK_BYTES
    block_entries = min(math.ceil(_BUFFER_BYTES / line_bytes), _BLOCK_ENTRIES)
    output = np.empty(block_entries * line_bytes, np.uint8)

    def format_block(word_ids: Ints, log_probs: Floats, log_backoffs: Floats) -> bytes:
        entries = word_ids, log_probs, log_backoffs
        end = _format_entries(output, view_chunks(output), *entries, spellings, offsets)
        return output[:end].tobytes()

    counts = [start_id + 1, *(len(table.keys) for table in tables[1:])]
    yield "".join(["\\data\\\n", *(f"ngram {n}={c}\n" for n, c in enumerate(counts, 1))]).encode()
    for length, (keys, log_probs, log_backoffs) in enumerate(tables, 1):
        yield f"\n\\{length}-grams:\n".encode()
        if length == 1:  # `END_ID` has the backoff weight of <s>, and the probability of </s>
            yield format_block(np.array([[start_id]]), np.array([-np.inf]), log_backoffs[:1])
        for start in range(0, len(keys), block_entries):
            block = slice(start, start + block_entries)
            word_ids, backoffs = get_word_ids(tables[:length], keys[block]), log_backoffs[block]
            if length > 1:
                word_ids[0, word_ids[0] == END_ID] = start_id
            if len(backoffs):
                backoffs = np.where(word_ids[-1] == END_ID, 0, backoffs)
            yield format_block(word_ids, log_probs[block], backoffs)
    yield b"\n\\end\\\n"


def write_arpa(path: PathLike, vocabulary: Vocabulary, tables: Sequence[NGramTable]) -> None:
    """Write a model to `path` in UTF-8, with gzip compression if `path` ends in `.gz`."""
    for word in filter(_UNWRITABLE_WORD.fullmatch, vocabulary.known_tokens):
        cause = f"the ARPA format cannot represent the word {word!r}"
        raise InductaError(cause, file=path, remedy="Save the model as an .inducta file")
    is_compressed = os.fspath(path).lower().endswith(".gz")
    compressor = zlib.compressobj(_GZIP_LEVEL, wbits=16 + zlib.MAX_WBITS)
    with open_atomic(path) as write:
        for block in _iter_blocks(vocabulary, tables):
            write(compressor.compress(block) if is_compressed else block)
        if is_compressed:
            write(compressor.flush())
