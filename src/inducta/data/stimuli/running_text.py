"""Assembling texts from a table with one word or region in each row."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from inducta.data.corpora.corpus import Sentence
from inducta.data.spreadsheets.number_parsing import parse_numeric_columns
from inducta.data.spreadsheets.sheet import Sheet
from inducta.data.stimuli.sentence_boundaries import iter_sentence_ends

ORDER_HEADINGS = (
    *("zone", "word_number", "word_index", "word_position", "wnum"),
    *("region_number", "position"),
)
"""The headings of a column that gives the order of a text's rows by default."""

SUBJECT_HEADINGS = (
    *("subject", "subject_id", "subj", "participant", "participant_id", "worker_id", "workerid"),
)
"""The headings of a column that identifies readers by default, if a word has several rows."""

type TextKey = tuple[str, ...]
"""A row's cells in the columns that identify its text."""


class Span(NamedTuple):
    """The words from `start` to `end` of the sentence at the index `sentence`."""

    sentence: int
    start: int
    end: int


class Text(NamedTuple):
    """One text, as indices of the `sentences` and `spans` of `RunningText`."""

    key: TextKey
    sentences: range
    spans: range


@dataclass(frozen=True)
class RunningText:
    """The texts of a table. The rows of different subjects for one word share one of `spans`.

    span_indices : the index in `spans` of each row of `sheet`, or None for a row without words.
    subject_column : the index of the column that identifies a row's reader.
    """

    sheet: Sheet
    sentences: list[Sentence]
    spans: list[Span]
    texts: list[Text]
    span_indices: list[int | None]
    subject_column: int | None
    notices: list[str]

    def get_words(self, span: Span) -> Sentence:
        """Return the words of `span`."""
        return self.sentences[span.sentence][span.start : span.end]


def assemble_texts(
    sheet: Sheet,
    words: Sequence[Sentence],
    group: Sequence[str],
    order: str | None,
    subject: str | None,
) -> RunningText:
    """Join the `words` of the rows of `sheet` into texts, and split those into sentences.

    group : the headings of the columns that identify a text.
    order : the heading of the positions in a text (default: one of `ORDER_HEADINGS`, or row order).
    subject : the heading of the column that identifies a reader.
    """
    subject_column = sheet.require_column(subject) if subject else None
    group_columns = [sheet.require_column(heading) for heading in group]
    order_column = sheet.require_column(order) if order else sheet.find_column(*ORDER_HEADINGS)
    keys = _get_text_keys(sheet, words, group_columns)
    notices = []
    if order_column is None:
        positions = _count_positions(sheet, keys, subject_column)
    else:
        positions = _parse_positions(sheet, keys, order_column)
        if not order:
            heading = sheet.header.cells[order_column]
            notices.append(f"{sheet.name}: the order of the words is from {heading!r}.")

    first_rows: dict[TextKey, dict[float, int]] = defaultdict(dict)
    for row, position in positions.items():
        first = first_rows[keys[row]].setdefault(position, row)
        if words[first] != words[row]:
            cause = (
                f"{' '.join(words[row])!r} has the same text and position as"
                f" {' '.join(words[first])!r} on line {sheet.rows[first].line}"
            )
            remedy = "Pass every column that identifies a text to --group, and check --order"
            raise sheet.make_error(cause, sheet.rows[row].line, remedy)
    steps = (b - a for rows in first_rows.values() for a, b in pairwise(sorted(rows)))
    has_empty_regions = any(any(sheet.rows[i].cells) for i in range(len(words)) if i not in keys)
    if not has_empty_regions and (gap_count := sum(step > 1 for step in steps)):
        notices.append(
            f"{sheet.name}: the positions have gaps ({gap_count:,}). A word that has no row is"
            " missing from the context of the following words."
        )

    sentences, spans, texts = list[Sentence](), list[Span](), list[Text]()
    indices: dict[tuple[TextKey, float], int] = {}
    for key, by_position in first_rows.items():
        ordered = sorted(by_position)
        indices.update(((key, position), i) for i, position in enumerate(ordered, len(spans)))
        regions = [words[by_position[position]] for position in ordered]
        first_sentence, first_span = len(sentences), len(spans)
        for start, end in pairwise([0, *iter_sentence_ends(regions)]):
            sentence: list[str] = []
            for region in regions[start:end]:
                spans.append(Span(len(sentences), len(sentence), len(sentence) + len(region)))
                sentence += region
            sentences.append(tuple(sentence))
        texts.append(
            Text(key, range(first_sentence, len(sentences)), range(first_span, len(spans)))
        )
    span_indices = [
        indices[keys[row], positions[row]] if row in keys else None for row in range(len(words))
    ]
    if len(spans) < len(keys) and subject_column is None:
        subject_column = sheet.find_column(*SUBJECT_HEADINGS)
        notices.append(
            f"{sheet.name}: a word has several rows. If they are readers, pass --subject."
            if subject_column is None
            else f"{sheet.name}: the readers are from {sheet.header.cells[subject_column]!r}."
        )
    return RunningText(sheet, sentences, spans, texts, span_indices, subject_column, notices)


def _get_text_keys(
    sheet: Sheet, words: Sequence[Sentence], columns: Sequence[int]
) -> dict[int, TextKey]:
    """Return the key of each row that has words, by index."""
    keys = {}
    for row, (line, cells) in enumerate(sheet.rows):
        if words[row]:
            keys[row] = key = tuple([cells[column] for column in columns])
            if not all(key):
                heading = sheet.header.cells[columns[key.index("")]]
                raise sheet.make_error(f"the cell under {heading!r} is empty", line, "Fill it in")
    return keys


def _parse_positions(sheet: Sheet, keys: Mapping[int, TextKey], column: int) -> dict[int, float]:
    remedy = "Pass a column of word positions to --order"
    values = parse_numeric_columns(sheet, [column], remedy)[:, 0].tolist()
    for row in keys:
        if math.isnan(values[row]):
            cause = f"there is no position under {sheet.header.cells[column]!r}"
            raise sheet.make_error(cause, sheet.rows[row].line, "Fill it in")
    return {row: values[row] for row in keys}


def _count_positions(
    sheet: Sheet, keys: Mapping[int, TextKey], subject_column: int | None
) -> dict[int, float]:
    """Number the rows of each text and subject, which must be consecutive."""
    counts, positions, previous = Counter[tuple[TextKey, str]](), dict[int, float](), None
    for row, key in keys.items():
        line, cells = sheet.rows[row]
        reading = key, "" if subject_column is None else cells[subject_column]
        if reading != previous and reading in counts:
            cause = f"the rows of the text {', '.join(key)!r} are not consecutive"
            remedy = "Pass the column of word positions to --order, or that of readers to --subject"
            raise sheet.make_error(cause, line, remedy)
        counts[previous := reading] += 1
        positions[row] = counts[reading]
    return positions
