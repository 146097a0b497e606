"""The mapping between tokens and integer ids."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import Any, NamedTuple, Self

lazy import numpy as np

lazy from inducta.core.array_types import Ints
lazy from inducta.storage.string_table import StringTable
lazy from inducta.storage.text_fields import iter_line_blocks

END_ID, UNKNOWN_ID = 0, 1
"""The ids of the end of a sentence and of any out-of-vocabulary token."""
END_TOKEN, UNKNOWN_TOKEN = "</s>", "<unk>"
_BLOCK_TOKENS = 2**12
_NON_ASCII_SPACES = list(filter(str.isspace, map(chr, range(0x80, 0x3001))))


class Vocabulary:
    """Tokens indexed by id. An out-of-vocabulary token is encoded as `<unk>`."""

    def __init__(self, symbols: Iterable[str]) -> None:
        self.known_tokens = [symbol for symbol in dict.fromkeys(symbols) if symbol != UNKNOWN_TOKEN]
        self.names = [END_TOKEN, UNKNOWN_TOKEN, *self.known_tokens]
        self._ids = {name: index for index, name in enumerate(self.names) if index != END_ID}

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, symbol: object) -> bool:
        return symbol in self._ids

    def encode_tokens(self, symbols: Iterable[str]) -> list[int]:
        """Return the id of each of `symbols`."""
        return [self._ids.get(symbol, UNKNOWN_ID) for symbol in symbols]

    def count_unknown_tokens(self, sequences: Iterable[Iterable[str]]) -> Counter[str]:
        """Count the out-of-vocabulary tokens in `sequences`."""
        return Counter(token for sequence in sequences for token in sequence if token not in self)


class EncodedSentences(NamedTuple):
    """Sentences as one array, in which each ends in `END_ID` and the id i is `words[i - 1]`."""

    words: list[str]
    token_ids: Ints
    frequencies: Ints

    @classmethod
    def from_sentences(
        cls, sentences: Iterable[Sequence[str]], frequencies: Iterable[int] = ()
    ) -> Self:
        """Encode `sentences`."""
        ids: dict[Any, int] = defaultdict(count(END_ID + 1).__next__, {None: END_ID})
        tokens = chain.from_iterable((*sentence, None) for sentence in sentences)
        token_ids = np.fromiter(map(ids.__getitem__, tokens), np.int32)
        counts = list(frequencies)
        dtype = np.int64 if max(counts, default=0) < 2**63 else object
        return cls(list(ids)[1:], token_ids, np.array(counts, dtype))

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Encode the distinct non-blank lines of `text`, which has no tabs or control codes."""
        for space in () if text.isascii() else _NON_ASCII_SPACES:
            text = text.replace(space, " ")
        words, sentences, sentence_ids = StringTable(), StringTable(), []
        for lines in iter_line_blocks(io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")):
            word_ids = words.intern_spans(np.frombuffer(lines.text, np.uint8), lines.spans)
            token_ids = np.insert(word_ids + 1, lines.first_fields + lines.field_counts, END_ID)
            starts = lines.first_fields + np.arange(len(lines.first_fields))
            spans = np.column_stack([starts, starts + lines.field_counts + 1]) * token_ids.itemsize
            sentence_ids.append(sentences.intern_spans(token_ids.view(np.uint8), spans))
        frequencies = np.bincount(np.concatenate(sentence_ids))
        return cls(words.decode_strings(), sentences.concatenation.view(np.int32), frequencies)

    def iter_repr_blocks(self) -> Iterator[str]:
        """Yield the `repr` of the list of (tokens, frequency) tuples, without building the list."""
        is_end = self.token_ids == END_ID
        is_first, ends = np.roll(is_end, 1), np.flatnonzero(is_end)
        frequencies = np.unique(self.frequencies)
        ranks = frequencies.searchsorted(self.frequencies)
        words = ["", *map(repr, self.words)]
        endings = [f"{comma}), {n}), ((" for n in frequencies for comma in ("", ",")]
        pieces = np.array([*(f", {word}" for word in words), *words, *endings], object)
        indices = self.token_ids + is_first * np.int32(len(words))
        indices[ends] = 2 * (len(words) + ranks) + (np.diff(ends, prepend=-1) == 2)
        block = "[(("
        for start in range(0, len(indices), _BLOCK_TOKENS):
            yield block
            block = "".join(pieces.take(indices[start : start + _BLOCK_TOKENS]).tolist())
        yield block.removesuffix("((").removesuffix(", ") + "]"
