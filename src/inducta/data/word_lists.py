"""Reading the words to be segmented into morphs, from a list, a sheet or running text."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import regex

from inducta.core.errors import InductaError
from inducta.core.protocols import CorpusLike, DataFrame, PathLike
from inducta.data.corpora.formats.counts import normalize_counts
from inducta.data.corpora.graphemes import APOSTROPHES
from inducta.data.field_documents import FieldDocuments, open_input
from inducta.data.fieldwork.cldf import CldfDocument
from inducta.data.fieldwork.document import TierOptions
from inducta.data.fieldwork.interlinear import HYPHENS
from inducta.data.input_files import DecodedFile
from inducta.data.morph_analyses import WORD_HEADINGS, normalize_cell
from inducta.data.reading import as_corpus, read_corpus
from inducta.data.spreadsheets.data_frames import read_data_frame
from inducta.data.spreadsheets.list_files import parse_plain_rows, try_parse_sheet
from inducta.data.spreadsheets.reader import parse_sheet
from inducta.data.spreadsheets.sheet import Row, Sheet
from inducta.data.spreadsheets.writer import unescape_formula

_WORD_IN_TEXT = regex.compile(
    rf"(?:[{APOSTROPHES}]?\p{{L}})(?:\S*[\p{{L}}\p{{M}}\p{{N}}])?[{APOSTROPHES}]?"
)


@dataclass(frozen=True)
class WordList:
    """Entries in source order. An entry may be empty, or a phrase of several words."""

    entries: tuple[str, ...]
    name: str | None = None
    sheet: Sheet | None = None
    """The source spreadsheet, which has one row per entry."""
    notices: tuple[str, ...] = ()
    documents: FieldDocuments | None = field(default=None, repr=False)
    """The source field files."""


def as_word_list(
    words: WordList | CorpusLike | DataFrame,
    *,
    column: str | None = None,
    tier: str | None = None,
    encoding: str | None = None,
) -> WordList:
    """Convert `words`, a path, a list of words or a data frame with `column`, to a `WordList`."""
    if isinstance(words, WordList):
        return words
    if isinstance(words, str | os.PathLike):
        return read_words(words, column=column, tier=tier, encoding=encoding)
    if isinstance(words, DataFrame):
        frame = read_data_frame(words)
        numbered_rows = enumerate([frame.header, *frame.rows], 1)
        header, *rows = (Row(n, tuple(map(normalize_cell, cells))) for n, cells in numbered_rows)
        return _extract_column(Sheet("the data frame", header, tuple(rows), None), column)
    return WordList(tuple(" ".join(entry) for entry in as_corpus(words)))


def read_words(
    path: PathLike,
    *,
    column: str | None = None,
    tier: str | None = None,
    encoding: str | None = None,
) -> WordList:
    """Read a word list, a spreadsheet, or the distinct words of running text or of any corpus.

    In a list, the text after a tab (a count, a gloss or an analysis) is ignored.
    """
    options = TierOptions(tier, encoding=encoding)
    files, format, documents = open_input(path, options, "sheet" if column else None)
    if documents:
        return _extract_words(documents)
    if len(files) != 1 or format not in ("text", "sheet") or tier is not None:
        if path == "-":
            raise InductaError("standard input must be a word list or plain text")
        corpus = read_corpus(path, column=column, tier=tier, encoding=encoding)
        tokens = (token for sentence in corpus for token in sentence)
        return _extract_types(tokens, corpus.name, corpus.notices)
    (file,) = files
    headings = [column] if column else WORD_HEADINGS
    if column or try_parse_sheet(file, headings):
        sheet = parse_sheet(file, expected_headings=headings, verbatim=True, keep_empty_rows=True)
        return _extract_column(sheet, column)
    return _parse_list(file)


def _parse_list(file: DecodedFile) -> WordList:
    """Return the first column of each line, including blank lines, or the words of a text."""
    notices: list[str] = []
    numbered = {row.line: "\t".join(row.cells) for row in parse_plain_rows(file)}
    rows = {
        n: line.split("\t") for n, line in normalize_counts(numbered, file.name, notices).items()
    }
    if 2 * sum(len(cells[0].split()) > 1 for cells in rows.values()) > len(rows):
        words = (word for cells in rows.values() for word in cells[0].split())
        return _extract_types(words, file.name, notices)
    if any(cells[1:] for cells in rows.values()) and not notices:
        notices.append(f"{file.name}: only the first column was read.")
    lines = range(1, file.text.removesuffix("\n").count("\n") + 2)
    entries = tuple(" ".join(rows[line][0].split()) if line in rows else "" for line in lines)
    return WordList(entries, file.name, None, tuple(notices))


def _extract_words(documents: FieldDocuments) -> WordList:
    """Return the rows of a CLDF table, or the distinct words of other `documents`."""
    first, passages = documents.documents[0], documents.passages
    sheet = first.sheet if isinstance(first, CldfDocument) else None
    entries: Iterable[str] = (" ".join(passage.words) for passage in passages)
    if not sheet:
        words = dict.fromkeys(word for passage in passages for word in passage.words)
        entries = (word for word in words if not first.is_lexicon or word == word.strip(HYPHENS))
    return WordList(tuple(entries), documents.name, sheet, documents.notices, documents)


def _extract_types(tokens: Iterable[str], name: str, notices: Sequence[str] = ()) -> WordList:
    """Return the distinct words of the running text `tokens`, without surrounding punctuation."""
    words = (match[0] for match in map(_WORD_IN_TEXT.search, tokens) if match)
    types = dict.fromkeys(
        word[1:-1] if word[0] in APOSTROPHES and word[-1] in APOSTROPHES else word for word in words
    )
    return WordList(tuple(types), name, notices=(*notices, f"{name}: read as running text."))


def _extract_column(sheet: Sheet, column: str | None) -> WordList:
    index = sheet.require_column(column) if column else sheet.find_column(*WORD_HEADINGS)
    notices = tuple(f"{sheet.name}: skipped {part}." for part in sheet.skipped)
    if index is None and len(sheet.header.cells) > 1:
        cause = f"column is required for this spreadsheet; its columns are {sheet.formatted_header}"
        raise sheet.make_error(cause, remedy="Select the words with --column")
    rows = (sheet.header, *sheet.rows) if index is None else sheet.rows
    entries = tuple(" ".join(unescape_formula(row.cells[index or 0]).split()) for row in rows)
    return WordList(entries, sheet.name, None if index is None else sheet, notices)
