"""The values that pass between the stages of reading a corpus."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import Any, NamedTuple

from inducta.data.corpora.corpus import Arc, LineUtterances, Sentence, SourceRow
from inducta.data.corpora.tree import Tree
from inducta.data.input_files import DecodedFile

_MAX_LISTED = 5


class Word(NamedTuple):
    """A tagged word or clitic."""

    form: str
    tag: str
    lemma: str
    features: tuple[str, ...] = ()
    morphemes: tuple[str, ...] = ()
    relation: str = ""
    """The grammatical relation, in lower case, with a hyphen before any subtype."""
    position: int = 0
    """The 1-based position in the utterance, which the `head` of a dependent refers to."""
    head: int | None = None
    follows_pause: bool = False
    """Whether a pause or a comma precedes the word."""
    is_clitic: bool = False


class RawUtterance(NamedTuple):
    """A parsed utterance before tokenization, without punctuation."""

    words: Sentence
    frequency: int = 1
    tagged: tuple[Word, ...] = ()
    is_english: bool | None = None
    """None if the source does not declare a language."""
    age: float | None = None
    tree: Tree | None = None
    defect: str | None = None
    """A defect that the transcriber marked, such as "unfinished"."""
    removed: tuple[str, ...] = ()
    """The reason for each token that the parser omitted from `words`."""
    row: SourceRow | None = None
    tag_error: tuple[str, str, int] | None = None
    """The reason, file and line of a failure to read the tags, to report if they are needed."""
    pauses: tuple[int, ...] = ()
    arcs: tuple[Arc, ...] = ()


BLANK_ROW = RawUtterance((), 0)


class LineRecords(Sequence[RawUtterance]):
    """The records of `utterances`, built on first use. Word tokens need only `utterances`."""

    def __init__(self, utterances: LineUtterances) -> None:
        self.utterances = utterances

    @cached_property
    def _records(self) -> list[RawUtterance]:
        return [RawUtterance(utterance.symbols) for utterance in self.utterances]

    def __getitem__(self, index: Any) -> Any:
        return self._records[index]

    def __iter__(self) -> Iterator[RawUtterance]:
        return iter(self._records)

    def __len__(self) -> int:
        return len(self._records)


class Speaker(NamedTuple):
    """A participant. The code, the role and the age in months may each be unknown."""

    code: str = ""
    role: str = ""
    age: float | None = None
    has_child: bool = True
    """False if no participant in the same recording is known to be a child."""

    def __str__(self) -> str:
        return f"{self.code} ({self.role})" if self.code and self.role else self.code or self.role


class Turn(NamedTuple):
    """The unparsed text of an utterance, with the metadata that selection needs."""

    speaker: Speaker
    child_age: float | None
    line: int
    text: str


class TurnBatch(NamedTuple):
    """The turns of one file. Parsing is deferred, so that unselected turns are never parsed."""

    turns: Iterable[Turn]
    parse: Callable[[Iterable[Turn]], Iterable[RawUtterance]]


@dataclass
class ReadStatistics:
    """Counts and notices that accumulate during a read. `Corpus` documents the fields."""

    dropped: Counter[str] = field(default_factory=Counter)
    removed: Counter[str] = field(default_factory=Counter)
    speakers: Counter[str] = field(default_factory=Counter)
    other_speakers: Counter[str] = field(default_factory=Counter)
    notices: list[str] = field(default_factory=list)

    def record_removed_tokens(self, reasons: tuple[str, ...]) -> None:
        """Count one token removed from a kept utterance for each of `reasons`."""
        for reason in reasons:
            self.removed[reason] += 1

    def record_malformed(self, reason: str, file: str, line: int) -> None:
        """Count a malformed utterance as dropped. The first few per `reason` get a notice."""
        self.dropped[reason] += 1
        if self.dropped[reason] <= _MAX_LISTED:
            self.notices.append(f"{file}, line {line}: dropped ({reason}).")

    def record_skipped_files(self, source: str, paths: Sequence[str]) -> None:
        """Add a notice that lists the `paths` in `source` that were not read, if there are any."""
        if paths:
            names = ", ".join(PurePath(path).name for path in paths[:_MAX_LISTED])
            remainder = f" and {len(paths) - _MAX_LISTED} more" if paths[_MAX_LISTED:] else ""
            self.notices.append(f"{source}: skipped {names}{remainder}.")


class ParserInput(NamedTuple):
    """The files to parse, the statistics to update, and the format-specific options."""

    files: Sequence[DecodedFile]
    statistics: ReadStatistics
    column: str | None = None
    tier: str | None = None
    keep_rows: bool = False
    """Whether blank rows, unreadable rows and rows with a count of 0 are yielded too."""
    needs_tags: bool = True
    """False if `RawUtterance.tagged` is not used, so that a parser may leave it empty."""

    def drop_row(self, reason: str, file: str, line: int | None = None) -> list[RawUtterance]:
        """Count a row as dropped, with a notice if `line` is set. Return any placeholder."""
        if line is None:
            self.statistics.dropped[reason] += 1
        else:
            self.statistics.record_malformed(reason, file, line)
        return [BLANK_ROW._replace(row=SourceRow(error=reason))] if self.keep_rows else []
