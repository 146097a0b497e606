"""Reading delimited text or a workbook as a `Sheet`, skipping titles and total rows."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from statistics import median_high

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.data.input_files import DecodedFile, decode_file
from inducta.data.spreadsheets.delimited import SAMPLE_ROW_COUNT, build_rows, split_delimited
from inducta.data.spreadsheets.sheet import Row, Sheet, normalize_heading
from inducta.data.spreadsheets.workbooks import iter_visible_sheets
from inducta.storage.decompression import InputFile
from inducta.storage.file_input import read_file
lazy from inducta.data.spreadsheets.number_parsing import is_text, parse_number

_TOTAL_LABEL = re.compile(r"(?:(?:grand )?totals?|sum|summe|somme|gesamt):?", re.IGNORECASE)


def read_sheet(
    path: PathLike, *, expected_headings: Sequence[str] = (), encoding: str | None = None
) -> Sheet:
    """Read the file `path`, or standard input for `-`, with `parse_sheet`."""
    return parse_sheet(read_file(path), expected_headings=expected_headings, encoding=encoding)


def parse_sheet(
    file: InputFile | DecodedFile,
    *,
    expected_headings: Sequence[str] = (),
    encoding: str | None = None,
    verbatim: bool = False,
    keep_empty_rows: bool = False,
    separator: str | None = None,
    allow_row_names: bool = False,
) -> Sheet:
    """Parse `file` as a table.

    expected_headings : headings that identify the header row. If none is present, the header is
        the first row that is not a title, which in a table without a header is a row of data.
    verbatim : keep the whitespace inside cells, instead of collapsing it to single spaces.
    keep_empty_rows : keep the empty rows between the header and the last row.
    separator : the separator of delimited text (default: detected).
    allow_row_names : accept a header with no cell above the first column, as R writes it.
    """
    expected = set(map(normalize_heading, expected_headings))
    decoded = file if isinstance(file, DecodedFile) else decode_file(file, encoding)
    if decoded.is_workbook:
        separator = None
        rows, skipped = _select_worksheet(InputFile(file.name, file.data), expected)
    else:
        separator, rows = split_delimited(decoded.text, file.name, expected, separator)
        skipped = []
        if allow_row_names:
            rows = _complete_header(rows)
    if not rows:
        raise InductaError("this table is empty", file=file.name)
    start = _find_header_index(rows, expected)
    skipped += [f"line {row.line}, above the header" for row in rows[:start]]
    if separator:
        _check_widths(rows[start:], file.name, separator)
    header, *body = _drop_empty_columns(rows[start:], verbatim)
    if _has_total_row(body):
        skipped.append(f"line {body.pop().line}, which is a total row")
    if keep_empty_rows:
        body = _insert_empty_rows(rows[start:], body, decoded.is_workbook)
    return Sheet(file.name, header, tuple(body), separator, tuple(skipped))


def _select_worksheet(file: InputFile, expected: set[str]) -> tuple[list[Row], list[str]]:
    """Return the rows of the first matching worksheet (or else the first), and the others' names.

    A worksheet matches if it has an `expected` heading or, if none is expected, several columns.
    """
    sheets = {
        title: rows
        for title, grid in iter_visible_sheets(file)
        if (rows := build_rows(enumerate(grid, 1), file.name))
    }
    if not sheets:
        return [], []

    def is_match(title: str) -> bool:
        if expected:
            return _find_expected_header(sheets[title], expected) is not None
        return max(map(_count_non_empty, sheets[title])) > 1

    selected = max(sheets, key=is_match)
    return sheets[selected], [f"the sheet {title!r}" for title in sheets if title != selected]


def _count_non_empty(row: Row) -> int:
    return sum(map(bool, row.cells))


def _find_expected_header(rows: Sequence[Row], expected: set[str]) -> int | None:
    """Return the index of the first leading row that contains an `expected` heading."""
    for index, row in enumerate(rows[:SAMPLE_ROW_COUNT] if expected else ()):
        if not expected.isdisjoint(map(normalize_heading, row.cells)):
            return index
    return None


def _find_header_index(rows: Sequence[Row], expected: set[str]) -> int:
    if (index := _find_expected_header(rows, expected)) is not None:
        return index
    width = median_high(map(_count_non_empty, rows))
    for index, (row, next_row) in enumerate(pairwise(rows)):
        indent = next(column for column, cell in enumerate(row.cells) if cell)
        has_empty_corner = any(next_row.cells[:indent]) and _count_non_empty(row) == width - 1
        if 2 * _count_non_empty(row) > width or has_empty_corner:
            return index
    return len(rows) - 1


def _complete_header(rows: list[Row]) -> list[Row]:
    """Supply the header of a lower triangle that has none, or the cell above the row names."""
    widths = [len(row.cells) for row in rows]
    is_triangle = len(rows) > 3 and all(b - a == 1 for a, b in pairwise(widths[1:]))
    if is_triangle and widths[0] == widths[1] - 1 <= 2 and is_text(rows[0].cells[0]):
        return [Row(0, ("", *(row.cells[0] for row in rows))), *rows]
    if set(widths[-1:] if is_triangle else widths[1:]) != {width + 1 for width in widths[:1]}:
        return rows
    if not any(row.cells[-1] for row in rows[1:]):  # a trailing separator
        return rows
    has_numbers = not any(is_text(row.cells[-1]) for row in rows[2:])
    is_title = is_text(rows[1].cells[-1]) and (widths[0] == 1 or has_numbers)
    if (is_title and not is_triangle) or rows[0].cells[0].startswith("# "):
        return rows
    return [Row(rows[0].line, ("", *rows[0].cells)), *rows[1:]]


def _check_widths(rows: Sequence[Row], name: str, separator: str) -> None:
    width = len(rows[0].cells)
    for row in rows:
        if any(row.cells[width:]):
            cause = f"this row has {len(row.cells)} cells, but the header has {width}"
            remedy = f"Give every column a heading, and quote each cell that contains {separator!r}"
            raise InductaError(cause, file=name, line=row.line, remedy=remedy)


def _drop_empty_columns(rows: Sequence[Row], verbatim: bool) -> list[Row]:
    columns = filter(any, zip_longest(*(row.cells for row in rows), fillvalue=""))
    kept = [column if verbatim else _collapse_whitespace(column) for column in columns]
    return [Row(row.line, cells) for row, cells in zip(rows, zip(*kept, strict=True), strict=True)]


def _insert_empty_rows(
    raw_rows: Sequence[Row], body: Sequence[Row], is_workbook: bool
) -> list[Row]:
    """Return `body` with a row for each gap in `raw_rows`, which start at the header."""
    rows: list[Row] = []
    for previous, row in zip(raw_rows, body, strict=False):
        line_break_count = 0 if is_workbook else "".join(previous.cells).count("\n")
        gap = range(previous.line + line_break_count + 1, row.line)
        rows += [*(Row(line, ("",) * len(row.cells)) for line in gap), row]
    return rows


def _collapse_whitespace(cells: Sequence[str]) -> Sequence[str]:
    has_spaces = len("".join(cells).split(maxsplit=1)) > 1
    return [" ".join(cell.split()) for cell in cells] if has_spaces else cells


def _has_total_row(rows: Sequence[Row]) -> bool:
    """Return whether the last row is labeled as a total and is one. "total" can also be data."""
    if len(rows) < 3:
        return False
    *body, last = rows
    (_, label), *totals = ((index, cell) for index, cell in enumerate(last.cells) if cell)
    if not _TOTAL_LABEL.fullmatch(label):
        return False
    if not totals:
        return label[0].isupper() and all(_count_non_empty(row) > 1 for row in body)
    return all(_is_total(cell, [row.cells[index] for row in body]) for index, cell in totals)


def _is_total(total: str, cells: Sequence[str]) -> bool:
    """Return whether `total` is the sum or the count of `cells`."""
    for decimal in ".,":
        values = (parse_number(cell, decimal) for cell in cells)
        computed = sum(value for value in values if value and not math.isnan(value))
        if (stated := parse_number(total, decimal)) is None:
            continue
        if stated == len(cells) or math.isclose(stated, computed, rel_tol=1e-3):
            return True
    return False
