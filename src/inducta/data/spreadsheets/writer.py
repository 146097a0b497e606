"""Writing rows as CSV, TSV or a workbook, so that no text is interpreted as a formula."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

lazy from openpyxl import Workbook
lazy from openpyxl.cell import WriteOnlyCell

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.data.input_files import get_extension
from inducta.storage.atomic_write import write_file

Cell = str | float

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")
_FORMULA = re.compile(r"['\s]*[=+@-](?!(?:[\d.,]*|[\d.,]+(?:[eE][+-]?\d+|%)|Inf)$)")
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,10}|-?(0|[1-9][0-9]{0,10})\.[0-9]{0,19}[1-9]")
"""A number that a spreadsheet program displays with the same digits."""
_ESCAPE_CACHE_SIZE = 2**16
_INFINITIES = {math.inf: "Inf", -math.inf: "-Inf"}
_ESCAPE_SEQUENCE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
"""XLSX encodes a character as _xHHHH_, so literal text of that form must be escaped."""
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet program would evaluate it."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    """Return `text` without the apostrophe that `escape_formula` adds."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def tabulate_records(records: Iterable[Mapping[Any, Any]]) -> Iterator[list[Any]]:
    """Yield a header and the rows, spelling infinities and booleans for R and pandas."""
    for index, record in enumerate(records):
        if index == 0:
            yield list(record)
        yield [
            "TRUE" if cell is True else "FALSE" if cell is False else _INFINITIES.get(cell, cell)
            for cell in record.values()
        ]


def convert_numeric_columns(records: Iterable[Mapping[Any, Any]]) -> list[dict[Any, Any]]:
    """Return `records` with numbers in each column of text in which every cell shows one exactly.

    Missing values are allowed. A column with `007` or `1e3` remains text.
    """
    converted = [dict(record) for record in records]
    for heading in converted[0] if converted else ():
        cells = {record[heading] for record in converted} - {None, "", "NA"}
        if all(isinstance(cell, str) and _PLAIN_NUMBER.fullmatch(cell) for cell in cells):
            numbers = {cell: float(cell) if "." in cell else int(cell) for cell in cells}
            for record in converted:
                record[heading] = numbers.get(record[heading], record[heading])
    return converted


def check_sheet_name(path: PathLike | None) -> None:
    """Raise `InductaError` if `path` names a workbook format that can be read but not written."""
    if path is not None and (extension := get_extension(path)) in (".xls", ".ods"):
        raise InductaError(f"{extension} cannot be written", file=path, remedy="Use .xlsx or .csv")


def write_sheet(
    path: PathLike, rows: Iterable[Sequence[Cell]], separator: str | None = None
) -> None:
    """Write an .xlsx workbook, a .csv file (with `separator`, or commas), or else TSV."""
    check_sheet_name(path)
    if get_extension(path) == ".xlsx":
        return write_file(path, _build_workbook(rows))
    is_csv = get_extension(path) == ".csv"
    text = format_delimited(rows, (";" if separator == ";" else ",") if is_csv else "\t")
    write_file(path, "\ufeff" * is_csv + text)  # Excel needs the BOM to detect UTF-8


def format_delimited(rows: Iterable[Sequence[Cell]], delimiter: str = "\t") -> str:
    """Return `rows` as text with `delimiter` between cells, escaping formulas."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    escape = lru_cache(_ESCAPE_CACHE_SIZE)(escape_formula)
    writer.writerows([escape(c) if isinstance(c, str) else c for c in row] for row in rows)
    return text.getvalue()


def _build_workbook(rows: Iterable[Sequence[Cell]]) -> bytes:
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def build_cell(value: Cell) -> object:
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        if value.startswith("'"):  # readers unescape workbooks too, which may originate as CSV
            value = escape_formula(value)
        text = _ESCAPE_SEQUENCE.sub("_x005F_", _CONTROL_CHARACTER.sub(" ", value))
        cell = WriteOnlyCell(sheet, text)
        cell.data_type, cell.number_format = "s", "@"
        return cell

    for row in rows:
        sheet.append([build_cell(value) for value in row])
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
