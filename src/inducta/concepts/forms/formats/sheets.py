"""Reading a list of edges, an adjacency matrix or coordinates from a sheet."""

from dataclasses import replace

import numpy as np

from inducta.concepts.forms.embedding import Space
from inducta.concepts.forms.formats.builder import Edge, build_space, convert_edges
from inducta.concepts.forms.structure import Structure
from inducta.core.errors import InductaError
from inducta.data.spreadsheets.number_parsing import parse_numeric_columns
from inducta.data.spreadsheets.sheet import Row, Sheet
from inducta.data.tables.layouts.cells import (
    check_near_duplicate_names,
    is_row_number_column,
    is_text_column,
)
from inducta.data.tables.layouts.extraction import extract_table, has_header
from inducta.data.tables.layouts.headings import ENDPOINT_HEADINGS, STRENGTH_HEADINGS
from inducta.data.tables.options import ALL_FEATURES, LayoutOptions
from inducta.data.tables.table import Table, generate_names
from inducta.data.tables.validation import match_names

TAIL_HEADINGS, _HEAD_HEADINGS = zip(*ENDPOINT_HEADINGS, strict=True)


def convert_sheet(sheet: Sheet) -> Structure | Space:
    """Read two columns of names as edges, and one column of names with numbers as coordinates."""
    tail, head = sheet.find_column(*TAIL_HEADINGS), sheet.find_column(*_HEAD_HEADINGS)
    if tail is not None and head is not None:
        return _convert_edge_rows(sheet, tail, head)
    width = len(sheet.header.cells)
    if width > 1 and _is_headerless_edge_list(sheet):
        headings = ("from", "to", "length", *generate_names("f", width))[:width]
        rows = (sheet.header, *sheet.rows)
        return _convert_edge_rows(replace(sheet, header=Row(0, headings), rows=rows), 0, 1)
    if width > 1 and is_text_column(sheet, 1) and not is_row_number_column(sheet, 0):
        raise sheet.make_error(
            f"the first row, {sheet.formatted_header}, could be an edge or a header",
            sheet.header.line,
            "Name the columns 'from' and 'to', or 'prey' and 'predator'",
        )
    table = extract_table(sheet, LayoutOptions("features", numeric=[ALL_FEATURES])).table
    if (order := match_names(table.entities, table.columns)) is not None:
        return _convert_adjacency(replace(table, values=table.values[:, order]))
    return build_space(table.entities, table.values, sheet.name)


def _is_headerless_edge_list(sheet: Sheet) -> bool:
    """Return whether the first two columns hold names or node numbers, from the first row on."""
    first_pair = sheet.header.cells[:2]
    names = {cell for row in sheet.rows for cell in row.cells[:2]}
    if is_text_column(sheet, 1):
        return not names.isdisjoint(first_pair)
    return not has_header(sheet) and all(map(str.isdecimal, [*first_pair, *names]))


def _convert_edge_rows(sheet: Sheet, tail: int, head: int) -> Structure:
    length_column = sheet.find_column("length", "distance")
    column = sheet.find_column(*STRENGTH_HEADINGS) if length_column is None else length_column
    values = np.full(len(sheet.rows), np.nan)
    if column is not None:
        values = parse_numeric_columns(sheet, [column])[:, 0]
    edges: list[Edge] = [
        (row.cells[tail], row.cells[head], None if np.isnan(value) else float(value))
        for row, value in zip(sheet.rows, values, strict=True)
    ]
    if lines := [row.line for row in sheet.rows if not (row.cells[tail] and row.cells[head])]:
        remedy = "To list a node that has no edges, name it in both columns"
        raise InductaError("an endpoint is missing", file=sheet.name, line=lines[0], remedy=remedy)
    check_near_duplicate_names((str(end) for edge in edges for end in edge[:2]), sheet.name)
    return convert_edges(edges, sheet.name, are_weights=column != length_column)


def _convert_adjacency(table: Table) -> Structure:
    values = np.nan_to_num(table.values)
    if not np.isin(values, (0, 1)).all():
        raise table.make_error(
            "the values of this matrix could be lengths or weights",
            "List the edges under 'from', 'to' and 'length' or 'weight', or learn a structure "
            "first: inducta forms TABLE -o FILE",
        )
    pairs = [(name, name) for name in table.entities]
    pairs += [(table.entities[a], table.entities[b]) for a, b in np.argwhere(values).tolist()]
    return convert_edges([(a, b, None) for a, b in pairs], table.name)
