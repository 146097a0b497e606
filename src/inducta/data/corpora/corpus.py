"""The `Corpus` type: utterances as sequences of symbols, with counts of the excluded input."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from inducta.core.option_types import CorpusFormat, CountMode, TokenType
from inducta.core.protocols import SentenceLike
from inducta.data.corpora.tree import Tree
from inducta.data.corpora.vocabulary import EncodedSentences
from inducta.data.word_classes.inventory import ClassInventory

Sentence = tuple[str, ...]

_MIN_BULK_CHARACTERS = 2 * 10**6
"""From this size, encoding a text with kernels saves more time than loading them takes."""


def as_sentence(sentence: SentenceLike) -> Sentence:
    """Return the tokens of `sentence` in NFC. A string is split at whitespace."""
    if isinstance(sentence, str):
        return tuple(unicodedata.normalize("NFC", sentence).split())
    return tuple(unicodedata.normalize("NFC", token) for token in sentence)


class SourceRow(NamedTuple):
    """The details of an utterance's line or spreadsheet row that are not part of its symbols."""

    cells: tuple[tuple[str, str], ...] = ()
    """The (heading, cell) pairs of a spreadsheet row."""
    phones: Sentence = ()
    """The phones of a line with wordseg's tags."""
    error: str | None = None
    """The reason that the row could not be read."""


type Arc = tuple[int | None, str]
"""The index of a word's head, or None for a root, and its grammatical relation."""


class Utterance(NamedTuple):
    """One sentence of a corpus, with its frequency and annotations."""

    symbols: Sentence
    frequency: int = 1
    words: Sentence | None = None
    """The surface form of each symbol, if the symbols are tags, categories or classes."""
    age: float | None = None
    """The target child's age in months."""
    tree: Tree | None = None
    text: str | None = None
    """The full utterance, including the words that have no symbol."""
    row: SourceRow | None = None
    pauses: tuple[int, ...] = ()
    """The index of each symbol that followed a comma or similar mark which the reader removed."""
    arcs: tuple[Arc, ...] = ()
    """The dependency of each symbol, if the source has them."""

    @property
    def is_blank(self) -> bool:
        """Whether this stands for a blank or unreadable row. The empty sentence is not blank."""
        return not (self.frequency or self.symbols)


class LineUtterances(Sequence[Utterance]):
    """The non-blank lines of `text`, at least one, as utterances that have nothing but words.

    It behaves as a tuple, which it builds on first use.
    """

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _utterances(self) -> tuple[Utterance, ...]:
        lines = list(filter(str.strip, self.text.split("\n")))
        by_line = {line: Utterance(tuple(line.split())) for line in dict.fromkeys(lines)}
        return tuple(map(by_line.__getitem__, lines))

    def __getitem__(self, index: Any) -> Any:
        return self._utterances[index]

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self._utterances)

    def __len__(self) -> int:
        return len(self._utterances)

    def __eq__(self, other: object) -> bool:
        return self._utterances == other

    def __hash__(self) -> int:
        return hash(self._utterances)

    def __add__(self, other: Iterable[Utterance]) -> tuple[Utterance, ...]:
        return (*self, *other)

    def __radd__(self, other: Iterable[Utterance]) -> tuple[Utterance, ...]:
        return (*other, *self)

    def __repr__(self) -> str:
        return repr(self._utterances)


@dataclass(frozen=True)
class Corpus:
    """The utterances that were kept when a source was read, in source order."""

    utterances: Sequence[Utterance]
    name: str = "corpus"
    tokens: TokenType = "words"
    dropped: Mapping[str, int] = field(default_factory=dict)
    """The number of dropped utterances, by reason."""
    note: str = ""
    """A caveat to show with any result, such as that the corpus is synthetic."""
    format: CorpusFormat | None = None
    """The format of the source, or None for Python values."""
    removed: Mapping[str, int] = field(default_factory=dict)
    """The number of tokens removed from the kept utterances, by reason."""
    speakers: Mapping[str, int] = field(default_factory=dict)
    """The number of utterances, kept or dropped, of each selected speaker."""
    other_speakers: Mapping[str, int] = field(default_factory=dict)
    """The number of utterances of each unselected speaker. These are neither kept nor dropped."""
    notices: tuple[str, ...] = ()
    """Warnings about skipped or suspicious input, such as a title row or a malformed tree."""
    classes: ClassInventory | None = None
    """The induced word classes, if they are the symbols."""

    @cached_property
    def types(self) -> Counter[Sentence]:
        """The frequency of each distinct sentence, in order of first occurrence."""
        frequencies: Counter[Sentence] = Counter()
        for utterance in self.utterances:
            if utterance.frequency:
                frequencies[utterance.symbols] += utterance.frequency
        return frequencies

    @cached_property
    def encoded(self) -> EncodedSentences:
        """The sentences and frequencies of `types`, with the words as integers."""
        utterances = self.utterances
        if isinstance(utterances, LineUtterances) and len(utterances.text) >= _MIN_BULK_CHARACTERS:
            return EncodedSentences.from_text(utterances.text)
        return EncodedSentences.from_sentences(self.types, self.types.values())

    @property
    def is_blank(self) -> bool:
        """Whether there are no utterances other than blank rows."""
        utterances = self.utterances
        return not isinstance(utterances, LineUtterances) and all(u.is_blank for u in utterances)

    @property
    def kept(self) -> int:
        """The number of utterances, including repetitions."""
        return self.types.total()

    @cached_property
    def sha256(self) -> str:
        """A hash of the sentences and their frequencies, independent of the file format."""
        digest = hashlib.sha256()
        for block in self.encoded.iter_repr_blocks():
            digest.update(block.encode())
        return digest.hexdigest()

    def weighted(self, count: CountMode) -> dict[Sentence, int]:
        """Return each distinct sentence's weight: 1 if `count` is `types`, else its frequency."""
        return dict.fromkeys(self.types, 1) if count == "types" else dict(self.types)

    def __iter__(self) -> Iterator[Sentence]:
        return (utterance.symbols for utterance in self.utterances)

    def __len__(self) -> int:
        return len(self.utterances)

    def __repr__(self) -> str:
        return f"Corpus({self.name!r}: {self.kept:,} utterances, {len(self.types):,} types)"
