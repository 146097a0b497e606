"""The input of `score`: the sentences to score, and their relation to the user's rows."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from inducta.core.errors import InductaError
from inducta.core.option_types import TokenType
from inducta.core.protocols import CorpusLike, DataFrame
from inducta.data.aligned_lines import as_aligned_lines
from inducta.data.corpora.corpus import Corpus, Sentence, Utterance
from inducta.data.reading import as_corpus
from inducta.data.spreadsheets.data_frames import read_data_frame
from inducta.data.spreadsheets.reader import parse_sheet
from inducta.data.spreadsheets.sheet import Sheet
from inducta.data.spreadsheets.writer import unescape_formula
from inducta.data.stimuli.running_text import RunningText, assemble_texts
from inducta.storage.file_input import read_file

REGION_SEPARATOR = "|"


class Layout(NamedTuple):
    """The options of `score` that describe its input."""

    column: str | None = None
    regions: Sequence[str] = ()
    group: Sequence[str] = ()
    order: str | None = None
    subject: str | None = None
    in_context: bool = False
    tokens: TokenType | None = None
    encoding: str | None = None

    @property
    def is_running_text(self) -> bool:
        """Whether a row is a word or region of a text, and not a sentence."""
        return bool(self.in_context or self.group or self.order or self.subject)


class Region(NamedTuple):
    """The words from `start` to `end` of a sentence."""

    name: str
    start: int
    end: int


@dataclass(frozen=True)
class Stimuli:
    """The sentences to score. Unless there is a `running_text`, each is one of the user's `rows`.

    errors : the reason that each unreadable sentence is skipped, by index.
    regions : the regions of each sentence, if the input marks them.
    """

    corpus: Corpus
    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]
    errors: Mapping[int, str] = field(default_factory=dict)
    regions: Sequence[Sequence[Region]] | None = None
    running_text: RunningText | None = None
    notices: Sequence[str] = ()


def read_stimuli(source: CorpusLike | DataFrame, layout: Layout, split_regions: bool) -> Stimuli:
    """Read `source` according to `layout`.

    split_regions : read `REGION_SEPARATOR` in a sentence as a boundary, unless `layout` gives the
        regions as columns or rows.
    """
    if layout.regions and (layout.column or layout.is_running_text):
        raise InductaError("regions cannot be combined with column, group, order or subject")
    if isinstance(source, DataFrame) or layout.regions or layout.is_running_text:
        stimuli = _read_table(source, layout)
    else:
        stimuli = _read_corpus_rows(source, layout)
    if stimuli.running_text or stimuli.regions:
        return stimuli
    if stimuli.header and max(map(len, stimuli.corpus)) == 1 < len(stimuli.corpus):
        notice = "Each row is scored as a sentence. For words in context, pass --group COLUMN."
        stimuli = replace(stimuli, notices=[*stimuli.notices, notice])
    return _split_marked_regions(stimuli) if split_regions else stimuli


def _read_corpus_rows(source: CorpusLike, layout: Layout) -> Stimuli:
    lines = as_aligned_lines(
        source, column=layout.column, tokens=layout.tokens, encoding=layout.encoding
    )
    notices = () if isinstance(source, Corpus) else lines.corpus.notices
    all_cells = [u.row.cells if u.row else () for u in lines.corpus.utterances]
    # The files of a directory may have different columns, and a heading may be repeated.
    columns: dict[tuple[str, int], None] = {}
    keys_by_header = {}
    for header in dict.fromkeys(tuple(heading for heading, _ in cells) for cells in all_cells):
        keys_by_header[header] = [(name, header[:i].count(name)) for i, name in enumerate(header)]
        columns.update(dict.fromkeys(keys_by_header[header]))
    rows: list[Sequence[str]] = [()] * len(all_cells)
    for index, cells in enumerate(all_cells if columns else ()):
        keys = keys_by_header[tuple(heading for heading, _ in cells)]
        by_key = {key: cell for key, (_, cell) in zip(keys, cells, strict=True)}
        rows[index] = [by_key.get(key, "") for key in columns]
    return Stimuli(lines.corpus, [name for name, _ in columns], rows, lines.errors, notices=notices)


def _read_table(source: CorpusLike | DataFrame, layout: Layout) -> Stimuli:
    headings = layout.regions or ([layout.column] if layout.column else [])
    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]
    if isinstance(source, DataFrame):
        header, rows = contents = read_data_frame(source)
        sheet = contents.to_sheet()
    elif isinstance(source, str | os.PathLike):
        sheet = parse_sheet(
            read_file(source),
            expected_headings=headings,
            encoding=layout.encoding,
            verbatim=True,
            keep_empty_rows=True,
        )
        header = sheet.header.cells
        rows = [tuple(map(unescape_formula, cells)) for _, cells in sheet.rows]
    else:
        cause = "corpus must be a path or a data frame with regions, group, order or subject"
        raise InductaError(f"{cause}, got a {type(source).__name__}")
    if not headings:
        cause = f"column is required for a table; its columns are {sheet.formatted_header}"
        raise sheet.make_error(cause, remedy="Select the words or sentences with --column")
    columns = [_split_cells(sheet, heading, layout.tokens) for heading in headings]
    if not any(map(any, columns)):
        raise sheet.make_error(f"the column {headings[0]!r} is empty")
    notices = [f"{sheet.name}: skipped {part}." for part in sheet.skipped]
    text, regions = None, None
    if layout.is_running_text:
        text = assemble_texts(sheet, columns[0], layout.group, layout.order, layout.subject)
        sentences, notices = text.sentences, notices + text.notices
    else:
        joined = [_join_regions(headings, parts) for parts in zip(*columns, strict=True)]
        sentences = [words for words, _ in joined]
        regions = [row_regions for _, row_regions in joined] if layout.regions else None
    utterances = tuple(Utterance(words, int(bool(words))) for words in sentences)
    corpus = Corpus(utterances, sheet.name, layout.tokens or "words", format="sheet")
    return Stimuli(corpus, header, rows, {}, regions, text, notices)


def _split_cells(sheet: Sheet, heading: str, tokens: TokenType | None) -> list[Sentence]:
    """Return the symbols of each cell under `heading`."""
    if tokens == "classes":
        raise InductaError(
            'tokens="classes" does not apply to a table with regions or running text',
            remedy="Score one column of sentences, with the training corpus as --classes-from",
        )
    cells = sheet.get_cells(sheet.require_column(heading))
    distinct = list(dict.fromkeys(cells))
    corpus = as_corpus(list(map(unescape_formula, distinct)), tokens=tokens)
    symbols = dict(zip(distinct, corpus, strict=True))
    return [symbols[cell] for cell in cells]


def _join_regions(names: Sequence[str], parts: Sequence[Sentence]) -> tuple[Sentence, list[Region]]:
    words: list[str] = []
    regions = []
    for name, part in zip(names, parts, strict=True):
        regions.append(Region(name, len(words), len(words) + len(part)))
        words += part
    return tuple(words), regions


def _split_marked_regions(stimuli: Stimuli) -> Stimuli:
    """Remove each `REGION_SEPARATOR`, and number the regions between them from 1."""
    utterances, regions = [], []
    for utterance in stimuli.corpus.utterances:
        texts = " ".join(utterance.symbols).split(REGION_SEPARATOR)
        names = [str(number) for number in range(1, len(texts) + 1)]
        words, row_regions = _join_regions(names, [tuple(text.split()) for text in texts])
        utterances.append(utterance._replace(symbols=words))
        regions.append(row_regions)
    if all(len(row_regions) == 1 for row_regions in regions):
        remedy = f"Separate them with {REGION_SEPARATOR}, or pass --regions or --group"
        cause = 'by is "region", but no sentence has regions'
        raise InductaError(cause, file=stimuli.corpus.name, remedy=remedy)
    corpus = replace(stimuli.corpus, utterances=tuple(utterances))
    return replace(stimuli, corpus=corpus, regions=regions)
