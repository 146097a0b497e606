"""Finding the header and the layout of a sheet, and converting it to a table."""

from dataclasses import replace
from typing import NamedTuple

from inducta.core.errors import InductaError
from inducta.core.option_types import TableKind
from inducta.data.spreadsheets.number_parsing import is_text
from inducta.data.spreadsheets.sheet import COMMENT_HEADINGS, Row, Sheet, normalize_heading
from inducta.data.tables.layouts.cells import (
    get_heading,
    has_duplicates,
    is_row_number_column,
    is_text_column,
)
from inducta.data.tables.layouts.headings import INDEX_HEADINGS, NAME_HEADINGS, RATER_HEADINGS
from inducta.data.tables.layouts.long import find_long_columns, pivot_long_table
from inducta.data.tables.layouts.matrices import restore_matrix
from inducta.data.tables.layouts.wide import has_default_headings, parse_wide_table
from inducta.data.tables.options import LayoutOptions, filter_rows
from inducta.data.tables.table import Table, format_name_list, generate_names

_SUMMARY_LABELS = ("total", "totals", "grand total", "sum", "average")


class RawTable(NamedTuple):
    """A table before normalization, and its kind if the source or the options give it.

    has_labels : whether the source names both the rows and the columns.
    """

    table: Table
    kind: TableKind | None
    has_labels: bool


def extract_table(sheet: Sheet, options: LayoutOptions) -> RawTable:
    """Return the table in `sheet`, which is wide or long."""
    notes = [f"Skipped {part}." for part in sheet.skipped]
    if not (has_labels := has_header(sheet)):
        header = Row(sheet.header.line, generate_names("f", len(sheet.header.cells)))
        sheet = replace(sheet, header=header, rows=(sheet.header, *sheet.rows))
        notes.append("The first line was read as data and not as a header.")
    if not sheet.rows:
        raise sheet.make_error("there is a header but no rows")
    if options.long is not None and len(options.long) not in (2, 3):
        cause = f"long must name two or three columns, got {len(options.long)}"
        raise InductaError(cause, remedy="Write --long ENTITY,FEATURE,VALUE or --long FROM,TO")
    ignored = {sheet.require_column(heading) for heading in options.ignore}
    columns = [column for column in range(len(sheet.header.cells)) if column not in ignored]
    if len(columns) > 2 and _is_redundant_index(sheet, columns):
        notes.append(f"Ignored column {columns.pop(0) + 1}, which numbers the rows.")
    rater = sheet.find_column(*RATER_HEADINGS)
    has_raters = rater in columns and has_duplicates(sheet, rater) and len(columns) > 2
    columns = [column for column in columns if not (has_raters and column == rater)]
    selected = filter_rows(sheet, options.where)
    long_columns = list(map(sheet.require_column, options.long or ())) or find_long_columns(
        sheet, _drop_comments(sheet, columns), options, has_raters
    )
    if long_columns:
        has_labels = True
        table, kind = pivot_long_table(selected, long_columns, options, has_raters)
        if unused := [sheet.header.cells[c] for c in columns if c not in long_columns]:
            table = table.with_note(f"The other columns are not used: {format_name_list(unused)}.")
    else:
        conditions = set(map(sheet.require_column, options.where))
        columns = [c for c in columns if c not in conditions or not has_duplicates(sheet, c)]
        table, kind = parse_wide_table(selected, columns, options, has_raters), options.kind
        table = restore_matrix(table, kind)
        has_labels = has_labels and not has_default_headings(table.columns)
    row_names = table.columns if options.transpose else table.entities
    if len(row_names) > 1 and row_names[-1].casefold().rstrip(":") in _SUMMARY_LABELS:
        cause = f"the last row, {row_names[-1]!r}, looks like a summary of the others"
        remedy = "Remove it, or move it up if it is an entity"
        raise sheet.make_error(cause, sheet.rows[-1].line, remedy)
    return RawTable(replace(table, notes=(*notes, *table.notes)), kind, has_labels)


def has_header(sheet: Sheet) -> bool:
    """Return whether the first row is a header. Numeric headings can be years or wavelengths."""
    corner, *headings = sheet.header.cells
    if normalize_heading(corner) in NAME_HEADINGS:
        return True
    if not headings:  # pandas heads an unnamed column with 0
        return is_text(corner) or (
            corner == "0" and not all(map(str.isdecimal, sheet.get_cells(0)))
        )
    if not is_text(corner) and headings == sheet.get_cells(0):  # a symmetric matrix
        return False
    if set(headings) == set(sheet.get_cells(0)) and len(headings) == len(sheet.rows) > 1:
        return True
    if len(headings) < 3 and all(map(str.isdecimal, [corner, headings[0]])):  # a numbered edge
        return sheet.header.cells == ("0", "1", "2") and not sheet.get_cells(0).count("0")
    if not any(map(is_text, headings)):
        return len(set(headings)) == len(headings) and all(map(str.isdecimal, headings))
    return not _is_first_row_data(sheet)


def _is_first_row_data(sheet: Sheet) -> bool:
    """Return whether the text in the first row recurs below it, as categories or as node names."""
    first_row = sheet.header.cells
    if len(first_row) <= 3:
        names = {cell for row in sheet.rows for cell in row.cells[:2]}
        if len(first_row) == 3 and not is_text(first_row[2]):
            return not names.isdisjoint(first_row[:2])
        if len(first_row) == 2:
            return not names.isdisjoint(first_row)
    recurring = (cell in sheet.get_cells(column) for column, cell in enumerate(first_row) if column)
    return 2 * sum(recurring) > len(first_row)


def _is_redundant_index(sheet: Sheet, columns: list[int]) -> bool:
    """Return whether the first of `columns` numbers rows that another column identifies."""
    first, second = columns[:2]
    is_index = get_heading(sheet, first) in INDEX_HEADINGS
    if is_text_column(sheet, second):
        is_numbered = is_row_number_column(sheet, first) or (
            is_index and all(map(str.isdecimal, sheet.get_cells(first)))
        )
        return is_numbered
    named = (column for column in columns[1:] if get_heading(sheet, column) in NAME_HEADINGS)
    return (
        is_index
        and is_row_number_column(sheet, first)
        and any(column == second or not has_duplicates(sheet, column) for column in named)
    )


def _drop_comments(sheet: Sheet, columns: list[int]) -> list[int]:
    """Return `columns` without those of comments, unless fewer than three would remain."""
    kept = [column for column in columns if get_heading(sheet, column) not in COMMENT_HEADINGS]
    return kept if len(kept) >= 3 else columns
