"""The rows of an input, for commands whose output aligns with it row by row."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Self, Unpack

from inducta.core.errors import InductaError
from inducta.core.protocols import CorpusLike
from inducta.core.result import JsonObject
from inducta.data.corpora.corpus import Corpus, Sentence
from inducta.data.corpora.formats.phones import is_spaced_phones
from inducta.data.reading import ReadOptions, as_corpus

_MAX_LISTED_ERRORS = 5


@dataclass(frozen=True)
class AlignedLines:
    """The rows of `corpus`, including blank ones. Row numbers in messages are indices plus 1.

    errors : the reason that each marked row cannot be handled, by index.
    """

    corpus: Corpus
    name: str | None = None
    notices: tuple[str, ...] = ()
    errors: Mapping[int, str] = field(default_factory=dict)

    @cached_property
    def symbols(self) -> list[Sentence]:
        """The symbols of each row."""
        return list(self.corpus)

    @cached_property
    def frequencies(self) -> list[int]:
        """The count of each row. It is 0 for a blank row, and may be 0 for any other."""
        return [utterance.frequency for utterance in self.corpus.utterances]

    @property
    def has_word_tags(self) -> bool:
        """Whether the rows have wordseg's tags, so that `symbols` are the gold words."""
        return any(utterance.row and utterance.row.phones for utterance in self.corpus.utterances)

    @cached_property
    def phones(self) -> list[Sentence] | None:
        """The phones of each row if the input separates them with spaces, and otherwise None."""
        if self.has_word_tags:
            rows = ((utterance.row, utterance.symbols) for utterance in self.corpus.utterances)
            return [(row and row.phones) or symbols for row, symbols in rows]
        return self.symbols if is_spaced_phones(self.symbols) else None

    def mark_rows(self, errors: Mapping[int, str]) -> Self:
        """Return a copy in which the rows at the indices of `errors` are marked too."""
        return replace(self, errors=dict(sorted({**errors, **self.errors}.items())))

    def map_rows[Value](
        self, function: Callable[[list[Sentence]], Iterable[Value]]
    ) -> tuple[list[Value | None], Self]:
        """Apply the batch `function` to the rows that are neither blank nor marked.

        Returns a value or None for each row, and a copy that marks the rows on which it raised.
        """
        rows = {
            index: utterance.symbols
            for index, utterance in enumerate(self.corpus.utterances)
            if not utterance.is_blank and index not in self.errors
        }
        values, errors = map_sentences(function, list(dict.fromkeys(rows.values())))
        results = [values.get(rows[i]) if i in rows else None for i in range(len(self.corpus))]
        return results, self.mark_rows({i: errors[row] for i, row in rows.items() if row in errors})


def map_sentences[Value](
    function: Callable[[list[Sentence]], Iterable[Value]], sentences: Sequence[Sentence]
) -> tuple[dict[Sentence, Value], dict[Sentence, str]]:
    """Apply the batch `function` to `sentences`; return the values and the causes of failures.

    A batch that raises `InductaError` is bisected by length. An error that a single token also
    causes does not depend on the sentence, and is raised.
    """
    values: dict[Sentence, Value] = {}
    errors: dict[Sentence, str] = {}
    batches = [list(sentences)] if sentences else []
    while batches:
        batch = batches.pop()
        try:
            values.update(zip(batch, function(batch), strict=True))
        except InductaError as error:
            if len(batch) > 1:
                batch.sort(key=len)
                batches += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
                continue
            if not errors:
                list(function([batch[0][:1]]))
            errors[batch[0]] = error.cause
    return values, errors


def add_row_errors(rows: Iterable[JsonObject], errors: Mapping[int, str]) -> list[JsonObject]:
    """Return `rows`, with the key `error` in those at the indices of `errors`."""
    return [row | {"error": errors[i]} if i in errors else row for i, row in enumerate(rows)]


def format_row_errors(errors: Mapping[int, str], unit: str = "Row") -> list[str]:
    """Return a message for each of the first few `errors`, by index, and one for the others."""
    listed = islice(errors.items(), _MAX_LISTED_ERRORS)
    messages = [f"{unit} {index + 1} was skipped: {cause}." for index, cause in listed]
    if remainder := len(errors) - len(messages):
        messages.append(f"{remainder:,} more were skipped.")
    return messages


def as_aligned_lines(
    source: AlignedLines | CorpusLike, **options: Unpack[ReadOptions]
) -> AlignedLines:
    """Convert `source` to `AlignedLines`. `options` are those of `as_corpus`."""
    if isinstance(source, AlignedLines):
        return source
    is_path = isinstance(source, str | os.PathLike)
    if is_path:
        options["keep_rows"] = True
    corpus = as_corpus(source, **options)
    dropped = (f"{corpus.name}: dropped {n:,} ({reason})." for reason, n in corpus.dropped.items())
    rows = enumerate(utterance.row for utterance in corpus.utterances)
    errors = {index: row.error for index, row in rows if row and row.error}
    notices = (*corpus.notices, *dropped)
    return AlignedLines(corpus, corpus.name if is_path else None, notices, errors)
