"""Splitting CSV, TSV and other delimited text into rows of cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

lazy import clevercsv

from inducta.core.errors import InductaError
from inducta.data.spreadsheets.sheet import Row, normalize_heading
from inducta.data.spreadsheets.workbooks import check_cell_count

SAMPLE_ROW_COUNT = 100
"""The number of leading rows that are searched for the separator and the header."""
_SAMPLE_CHARACTERS, _MIN_SAMPLE_ROW_COUNT = 3_000, 12
"""The size of the sample for CleverCSV, which is slow."""
_SEPARATORS = ("\t", ";", ",", "|")
_NO_SEPARATOR = "\x1f"
"""The delimiter for single-column text: a control character that does not occur in it."""
_NON_BLANK_LINE_START = re.compile(r"^[^\S\n]*\S.{0,3000}", re.MULTILINE)


def split_delimited(
    text: str, name: str, expected: set[str], separator: str | None = None
) -> tuple[str | None, list[Row]]:
    """Return the separator and the rows of `text`. `expected` has normalized headings.

    separator : the separator, if it is known. By default it is declared in `text`, or detected.
    """
    if declared := re.match(r'"?sep=(.)"?$', text, re.MULTILINE):  # Excel's convention
        separator = declared[1]
        text = text[declared.end() :]
    elif separator is None:
        separator = _detect_separator(text, expected)
    trimmed = text.rstrip(f"\n{separator or ''}")  # Excel may export trailing empty cells
    line_count = trimmed.count("\n") + 1
    column_count = trimmed.count(separator) // line_count + 1 if separator else 1
    check_cell_count(line_count, column_count, name)
    try:
        rows = build_rows(_split_quoted(text, name, separator), name)
    except InductaError as error:
        if separator not in ("\t", None) or not isinstance(error.__cause__, csv.Error):
            raise
        # In plain TSV, and in a plain list, a quotation mark is an ordinary character.
        rows = build_rows(split_unquoted(text, separator or _NO_SEPARATOR), name)
        if any(max(map(len, row.cells)) > csv.field_size_limit() for row in rows):
            raise
        return separator, rows
    if separator == "\t" and '"' in text and _has_merged_rows(text, rows):
        rows = build_rows(split_unquoted(text), name)
    return separator, rows


def _has_merged_rows(text: str, rows: list[Row]) -> bool:
    """Return whether a quoted cell of `rows` spans lines of the TSV `text` that are whole rows.

    In a table with one word in each row, a quotation may open in one row and close in a later one.
    """
    if not any("\n" in cell and "\t" in cell for row in rows for cell in row.cells):
        return False
    return len({len(cells) for _, cells in split_unquoted(text)} - {1}) == 1


def split_unquoted(text: str, separator: str = "\t") -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the cells of each non-blank line of `text`, without CSV quoting."""
    lines = enumerate(text.split("\n"), 1)
    return ((number, line.split(separator)) for number, line in lines if line.strip())


def build_rows(numbered_cells: Iterable[tuple[int, Iterable[str]]], name: str) -> list[Row]:
    """Return the non-empty rows with their cells stripped, enforcing the cell limit."""
    rows: list[Row] = []
    width = 0
    for line, raw_cells in numbered_cells:
        if any(cells := tuple(map(str.strip, raw_cells))):
            rows.append(Row(line, cells))
            check_cell_count(len(rows), width := max(width, len(cells)), name)
    return rows


def _detect_separator(text: str, expected: set[str]) -> str | None:
    """Return the separator next to an `expected` heading, or else the one CleverCSV detects."""
    sample = [line[0] for line in islice(_NON_BLANK_LINE_START.finditer(text), SAMPLE_ROW_COUNT)]
    candidates = [char for char in _SEPARATORS if any(char in line for line in sample)]
    for line in sample if expected else ():
        for separator in [None, *candidates]:
            cells = line.split(separator) if separator else [line]
            if any(normalize_heading(cell.strip().strip('"')) in expected for cell in cells):
                return separator
    if not candidates:
        return None
    while len(sample) > _MIN_SAMPLE_ROW_COUNT and sum(map(len, sample)) > _SAMPLE_CHARACTERS:
        sample.pop()
    dialect = clevercsv.Detector().detect("\n".join(sample), delimiters=candidates)
    return candidates[0] if dialect is None else dialect.delimiter or None


def _split_quoted(text: str, name: str, separator: str | None) -> Iterator[tuple[int, list[str]]]:
    padding = '" +$' if separator == "\t" else '"[ \t]+$'
    stream = io.StringIO(re.sub(padding, '"', text, flags=re.MULTILINE))
    delimiter = separator or _NO_SEPARATOR
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = f"this row cannot be split into cells ({error})"
        remedy = 'Close each quoted cell, and write a quotation mark inside one as ""'
        raise InductaError(cause, file=name, line=line, remedy=remedy) from error
