"""The parser of sentences in one column of a spreadsheet."""

from collections.abc import Iterator

from inducta.core.errors import InductaError
from inducta.data.corpora.corpus import SourceRow
from inducta.data.corpora.formats.counts import COUNT_HEADINGS, parse_count
from inducta.data.corpora.formats.plain_text import has_markup, parse_sentence
from inducta.data.corpora.records import BLANK_ROW, ParserInput, RawUtterance
from inducta.data.spreadsheets.reader import parse_sheet
from inducta.data.spreadsheets.sheet import Sheet
from inducta.data.spreadsheets.writer import unescape_formula


def parse_spreadsheet(source: ParserInput) -> Iterator[RawUtterance]:
    """Yield the sentences in `source.column`, with the frequencies in any count column."""
    files, statistics, heading = source.files, source.statistics, source.column
    if heading is None:
        sheet = parse_sheet(files[0])
        cause = f"column is required for a spreadsheet; its columns are {sheet.formatted_header}"
        remedy = "Select the sentences with --column, or read whole lines with --format text"
        raise sheet.make_error(cause, remedy=remedy)
    for file in files:
        sheet = parse_sheet(
            file, expected_headings=[heading], verbatim=True, keep_empty_rows=source.keep_rows
        )
        statistics.notices += [f"{file.name}: skipped {part}." for part in sheet.skipped]
        yield from _parse_rows(source, sheet, sheet.require_column(heading))


def _parse_rows(source: ParserInput, sheet: Sheet, column: int) -> Iterator[RawUtterance]:
    sentences = list(map(unescape_formula, sheet.get_cells(column)))
    counts = _parse_counts(source, sheet, sentences)
    is_marked_up = has_markup("\n".join(sentences))
    for (line, cells), sentence, count in zip(sheet.rows, sentences, counts, strict=True):
        if source.keep_rows:
            record = parse_sentence(sentence, count, is_marked_up) if sentence else BLANK_ROW
            pairs = tuple(zip(sheet.header.cells, map(unescape_formula, cells), strict=True))
            yield record._replace(row=(record.row or SourceRow())._replace(cells=pairs))
        elif not sentence:
            source.statistics.dropped["empty cell"] += 1
        elif count:
            yield parse_sentence(sentence, count, is_marked_up)
        else:
            source.statistics.record_malformed("count of zero", sheet.name, line)


def _parse_counts(source: ParserInput, sheet: Sheet, sentences: list[str]) -> list[int]:
    """Return each row's count. With `keep_rows`, a column of other values is only a covariate."""
    if (column := sheet.find_column(*COUNT_HEADINGS)) is None:
        return [1] * len(sentences)
    heading = sheet.header.cells[column]
    try:
        counts = [
            parse_count(cells[column], sheet.name, line) if sentence else 0
            for (line, cells), sentence in zip(sheet.rows, sentences, strict=True)
        ]
    except InductaError as error:
        if not source.keep_rows:
            raise
        source.statistics.notices.append(
            f"{sheet.name}: each row counts once, because {heading!r} is not a count"
            f" on line {error.line}."
        )
        return [1] * len(sentences)
    source.statistics.notices.append(f"{sheet.name}: counts are from {heading!r}.")
    return counts
