"""Converting a wide table, which has one row per entity and one column per feature."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inducta.data.spreadsheets.number_parsing import is_text, parse_number, parse_numeric_columns
from inducta.data.spreadsheets.sheet import COMMENT_HEADINGS, Row, Sheet
from inducta.data.tables.categories import (
    CategoricalFeature,
    append_indicators,
    is_categorical,
    split_values,
)
from inducta.data.tables.kinds import is_symmetric
from inducta.data.tables.layouts.cells import (
    NOT_A_NUMBER_REMEDY,
    compute_means,
    encode_names,
    get_heading,
    get_names,
    has_duplicates,
    is_row_number_column,
    is_text_column,
)
from inducta.data.tables.layouts.headings import NAME_HEADINGS, RATER_HEADINGS
from inducta.data.tables.options import LayoutOptions
from inducta.data.tables.table import Table, format_name_list, generate_names
from inducta.data.tables.validation import match_names

_CHECKMARKS = {"1": "1", "x": "1", "✓": "1", "✔": "1", "": "0"}
_MISSING = dict.fromkeys(["", "?", "na", "n/a"], "")
_BINARY_CODINGS = (
    _CHECKMARKS,
    {"y": "1", "n": "0", "yes": "1", "no": "0"} | _MISSING,
    {"t": "1", "f": "0"} | _MISSING,
    {"+": "1", "-": "0", "−": "0", "–": "0", "0": ""} | _MISSING,  # in phonology, 0 is unspecified
)
_CLASS_HEADINGS = ("category", "label")
"""The headings in `NAME_HEADINGS` that are also usual for a column of class labels."""


def parse_wide_table(
    sheet: Sheet, columns: list[int], options: LayoutOptions, has_raters: bool
) -> Table:
    """Return the table in the `columns` of `sheet`, one of which may contain the row names."""
    notes: list[str] = []
    categorical = {column for column in columns if is_categorical(sheet.get_cells(column))}
    if options.name_column is None:
        name_column = _find_name_column(sheet, columns, categorical, has_raters)
    else:
        name_column = sheet.require_column(options.name_column)
    if name_column is None:
        names = list(generate_names("e", len(sheet.rows)))
    else:
        names = get_names(sheet, name_column)
    if not has_raters:
        _check_distinct_names(sheet, names)
    columns = [column for column in columns if column != name_column]
    columns = _drop_annotations(sheet, columns, categorical, names, options, notes)
    if not columns:
        raise sheet.make_error("there is no column of values")
    sheet = _decode_binary_columns(sheet, columns, notes)
    if has_raters:
        notes.append("Each entity's rows were averaged over raters.")
    table = Table((), (), np.empty((0, 0)), name=sheet.name, notes=tuple(notes))
    parse = _parse_rows_as_features if options.transpose else _parse_columns_as_features
    table, features = parse(table, sheet, columns, names, options)
    is_numbered = name_column is None or is_row_number_column(sheet, name_column)
    if is_numbered and not features and _is_matrix_named_by_header(table, options):
        return table.with_note("The rows have the names in the header.", entities=table.columns)
    if name_column is None:
        table = table.with_note("No column contains names, so the rows are named e1, e2, ...")
    return append_indicators(table, features, has_raters=has_raters)


def has_default_headings(headings: Sequence[str]) -> bool:
    """Return whether `headings` are the column numbers that R or pandas supply."""
    numbers = tuple(map(str, range(len(headings))))
    return tuple(headings) in (numbers, generate_names("V", len(headings)))


def _is_matrix_named_by_header(table: Table, options: LayoutOptions) -> bool:
    """Return whether `table`, whose rows have no names, relates its columns to one another."""
    size, values = len(table.columns), table.values
    if size != len(table.entities) or options.transpose or options.kind == "features":
        return False
    if table.columns == generate_names("f", size) or has_default_headings(table.columns):
        return False
    if match_names(table.entities, table.columns) is not None:
        return False
    is_diagonal_constant = size > 2 and len(set(np.nan_to_num(values.diagonal()))) == 1
    return options.kind is not None or is_diagonal_constant or is_symmetric(values)


def _find_name_column(
    sheet: Sheet, columns: list[int], categorical: set[int], has_raters: bool
) -> int | None:
    """Return the column that names the rows, with text or numeric identifiers, if there is one."""
    if not columns:
        return None
    complete = (
        c for c in sorted(categorical) if is_text_column(sheet, c) and all(sheet.get_cells(c))
    )
    textual = [c for c in complete if get_heading(sheet, c) not in COMMENT_HEADINGS]
    if not has_raters:
        textual = [c for c in textual if not _has_class_labels(sheet, c)]
    unique = [c for c in textual if has_raters or not has_duplicates(sheet, c)]
    named = [c for c in textual if get_heading(sheet, c) in NAME_HEADINGS]
    if preferred := [c for c in named if c in unique] or (named if not unique else []):
        return preferred[0]
    first = columns[0]
    if first in textual:
        return first if first in unique or not unique else unique[0]
    if _has_identifiers(sheet, columns):
        return first
    return unique[0] if unique else None


def _has_class_labels(sheet: Sheet, column: int) -> bool:
    """Return whether `column` has too few distinct values to be names with a few duplicates."""
    heading = get_heading(sheet, column)
    if heading in NAME_HEADINGS and heading not in _CLASS_HEADINGS:
        return False
    return len(set(sheet.get_cells(column))) <= math.sqrt(len(sheet.rows)) < len(sheet.rows)


def _has_identifiers(sheet: Sheet, columns: list[int]) -> bool:
    """Return whether the first of `columns` names the rows, with numbers or with gaps."""
    cells, heading = sheet.get_cells(columns[0]), get_heading(sheet, columns[0])
    if _has_class_labels(sheet, columns[0]):
        return False
    if heading in NAME_HEADINGS or is_text_column(sheet, columns[0]):
        return True
    is_increasing = (
        all(map(str.isdecimal, cells)) and (np.diff([parse_number(c) for c in cells]) > 0).all()
    )
    headings = [sheet.header.cells[column] for column in columns[1:]]
    return match_names(cells, headings) is not None or (
        4 < len(cells) != len(columns) and bool(is_increasing)
    )


def _check_distinct_names(sheet: Sheet, names: list[str]) -> None:
    first_lines: dict[str, int] = {}
    for name, row in zip(names, sheet.rows, strict=True):
        if first_lines.setdefault(name, row.line) != row.line:
            cause = f"{name!r} is also the name on line {first_lines[name]}"
            remedy = (
                f"Rename one, add a column {RATER_HEADINGS[0]!r} to average the rows, or name the "
                "columns of a long table with --long"
            )
            raise sheet.make_error(cause, row.line, remedy)


def _drop_annotations(
    sheet: Sheet,
    columns: list[int],
    categorical: set[int],
    names: list[str],
    options: LayoutOptions,
    notes: list[str],
) -> list[int]:
    """Return `columns` without comments, and without the text columns beside a square matrix."""
    header = sheet.header.cells
    textual = categorical.intersection(columns)
    others = [header[c] for c in columns if c not in textual]
    is_matrix = options.kind not in (None, "features") or (
        options.kind is None and match_names(list(dict.fromkeys(names)), others) is not None
    )
    if is_matrix or (options.transpose and len(others) > len(textual)):
        ignored = {c for c in textual if not any(map(_is_numeral, sheet.get_cells(c)))}
    else:
        ignored = {c for c in textual if get_heading(sheet, c) in COMMENT_HEADINGS}
    if ignored:
        ignored_names = format_name_list([header[c] for c in sorted(ignored)])
        notes.append(f"Ignored {ignored_names}: only text.")
    return [column for column in columns if column not in ignored]


def _is_numeral(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and not is_text(cell)


def _decode_binary_columns(sheet: Sheet, columns: list[int], notes: list[str]) -> Sheet:
    """Convert a table of check marks and blanks, and columns of Y/N, T/F or +/-, to 1 and 0."""
    for coding in _BINARY_CODINGS if len(columns) > 1 else ():
        is_checklist = coding is _CHECKMARKS
        matching = [c for c in columns if all(r.cells[c].casefold() in coding for r in sheet.rows)]
        if is_checklist and matching != columns:
            continue
        coded = {c for c in matching if is_checklist or set(sheet.get_cells(c)) - {"", "0"}}
        symbols = {cell for column in coded for cell in sheet.get_cells(column)}
        decoded = {cell: coding[cell.casefold()] for cell in sorted(symbols)}
        needs_decoding = any(is_text(cell) or (is_checklist and not cell) for cell in symbols)
        if needs_decoding and {"0", "1"} <= set(decoded.values()):
            changes = (f"{k!r} as {v or 'missing'}" for k, v in decoded.items() if k != v)
            notes.append(f"Read {', '.join(changes)}.".replace("''", "an empty cell"))
            rows = (
                Row(line, tuple(decoded[x] if c in coded else x for c, x in enumerate(cells)))
                for line, cells in sheet.rows
            )
            sheet = replace(sheet, rows=tuple(rows))
    return sheet


def _split_if_categorical(
    name: str, cells: list[str], options: LayoutOptions
) -> list[tuple[str, ...]] | None:
    """Return the categories in each of the `cells` of the feature `name`, or None if numeric."""
    declared = options.is_declared_categorical(name)
    if declared is None:
        declared = options.kind in (None, "features") and is_categorical(cells)
    return split_values(cells, options.value_separator) if declared else None


def _parse_columns_as_features(
    table: Table, sheet: Sheet, columns: list[int], names: list[str], options: LayoutOptions
) -> tuple[Table, list[CategoricalFeature]]:
    """Return `table` with the numeric `columns`, and the observations of the categorical ones."""
    header, entities = sheet.header.cells, tuple(dict.fromkeys(names))
    options.check_declared_features([header[column] for column in columns])
    entity_indices = encode_names(names, entities)
    features, numeric = [], []
    for column in columns:
        if categories := _split_if_categorical(header[column], sheet.get_cells(column), options):
            features.append(CategoricalFeature(header[column], entity_indices, categories))
        else:
            numeric.append(column)
    values = parse_numeric_columns(sheet, numeric, NOT_A_NUMBER_REMEDY)
    if len(entities) < len(names):
        values = compute_means((entity_indices,), values, (len(entities), len(numeric)))
    numeric_names = tuple(header[column] for column in numeric)
    return replace(table, entities=entities, columns=numeric_names, values=values), features


def _parse_rows_as_features(
    table: Table, sheet: Sheet, columns: list[int], names: list[str], options: LayoutOptions
) -> tuple[Table, list[CategoricalFeature]]:
    """Like `_parse_columns_as_features`, for a sheet whose `columns` are the entities."""
    options.check_declared_features(names)
    rows_by_name: dict[str, list[Row]] = {}
    for name, row in zip(names, sheet.rows, strict=True):
        rows_by_name.setdefault(name, []).append(row)
    features, numeric = [], {}
    for name, rows in rows_by_name.items():
        cells = [row.cells[column] for row in rows for column in columns]
        if categories := _split_if_categorical(name, cells, options):
            entity_indices = np.tile(np.arange(len(columns)), len(rows))
            features.append(CategoricalFeature(name, entity_indices, categories))
        else:
            numeric[name] = rows
    sheet = replace(sheet, rows=tuple(row for rows in numeric.values() for row in rows))
    indices = np.repeat(np.arange(len(numeric)), [len(rows) for rows in numeric.values()])
    values = parse_numeric_columns(sheet, columns, NOT_A_NUMBER_REMEDY)
    values = compute_means((indices,), values, (len(numeric), len(columns))).T
    entities = tuple(sheet.header.cells[column] for column in columns)
    return replace(table, entities=entities, columns=tuple(numeric), values=values), features
