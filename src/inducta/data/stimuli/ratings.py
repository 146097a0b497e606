"""Reading sentences with acceptability labels, as in CoLA, or with graded ratings."""

import math
from collections.abc import Iterator
from dataclasses import replace

from inducta.data.corpora.corpus import as_sentence
from inducta.data.spreadsheets.number_parsing import is_text, parse_number, parse_numeric_columns
from inducta.data.spreadsheets.sheet import Row, Sheet
from inducta.data.spreadsheets.writer import unescape_formula
from inducta.data.stimuli.items import PARADIGM_HEADINGS, ItemRow, RatedSentence

SENTENCE_HEADINGS = ("sentence", "text", "stimulus")
_RATING_HEADINGS = (
    *("rating", "mean_rating", "label", "acceptability", "grammaticality"),
    *("judgement", "judgment", "acceptable", "grammatical"),
)
_LABELS = {
    **dict.fromkeys(["acceptable", "grammatical", "good"], "1"),
    **dict.fromkeys(["unacceptable", "ungrammatical", "bad"], "0"),
}


def add_cola_header(sheet: Sheet) -> Sheet:
    """Return `sheet`, with a header if it has CoLA's columns: source, label, mark and sentence."""
    first = sheet.header.cells
    if len(first) not in (3, 4) or is_text(first[1]) or first[-1].lower() in SENTENCE_HEADINGS:
        return sheet
    labels = [parse_number(cell) for cell in [first[1], *sheet.get_cells(1)] if cell]
    if 2 * sum(label in (0, 1) for label in labels) <= len(labels):
        return sheet
    header = ("source", "label", *["mark"] * (len(first) - 3), "sentence")
    return replace(sheet, header=Row(0, header), rows=(sheet.header, *sheet.rows))


def parse_rating_sheet(
    sheet: Sheet, paradigm: str, sentence_column: str | None, rating_column: str | None
) -> Iterator[ItemRow]:
    """Yield one item for each row. The two columns default to those with the usual headings."""
    sentence_index = sheet.require_column(
        *([sentence_column] if sentence_column else SENTENCE_HEADINGS)
    )
    rating_index = (
        sheet.require_column(rating_column)
        if rating_column
        else sheet.find_column(*_RATING_HEADINGS)
    )
    if rating_index is None:
        cause = f"there is no column 'rating' or 'label' among {sheet.formatted_header}"
        raise sheet.make_error(cause, sheet.header.line, "Select one with --rating-column")
    paradigm_index = sheet.find_column(*PARADIGM_HEADINGS, "phenomenon", "source")
    numeric_rows = tuple(
        Row(line, (_LABELS.get(cells[rating_index].lower(), cells[rating_index]),))
        for line, cells in sheet.rows
    )
    header = Row(sheet.header.line, (sheet.header.cells[rating_index],))
    ratings = parse_numeric_columns(replace(sheet, header=header, rows=numeric_rows), [0])[:, 0]
    for (_, cells), rating in zip(sheet.rows, ratings.tolist(), strict=True):
        sentence = " ".join(as_sentence(unescape_formula(cells[sentence_index])))
        if sentence and not math.isnan(rating):
            name = (paradigm_index is not None and cells[paradigm_index]) or paradigm
            yield RatedSentence(name, sentence, rating)
        else:
            yield f"it has no {'rating' if sentence else 'sentence'}" if any(cells) else None
