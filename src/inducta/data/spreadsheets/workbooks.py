"""Reading Excel and OpenDocument workbooks as grids of text."""

import io
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

lazy from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from inducta.core.errors import InductaError
from inducta.data.input_files import remove_direction_marks
from inducta.storage.decompression import InputFile, check_total_size, is_zip, open_zip, read_member

MAX_CELLS = 20_000_000
"""The limit for any table: text, a workbook or a MATLAB matrix. Empty cells count."""
MAX_WORKBOOK_BYTES = 250 * 10**6

_OPEN_DOCUMENT_TAG = re.compile(rb"<table:(?:covered-)?table(-row|-cell)?(?=[\s/>])([^<>]*)>")
_REPEAT_ATTRIBUTE = re.compile(rb"""-repeated=["'](\d{1,20})""")
_EXCEL_CELL = re.compile(rb"""\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>(?!</)""")


def check_cell_count(row_count: int, column_count: int, name: str) -> None:
    """Raise `InductaError` for the file `name` if the table exceeds `MAX_CELLS`."""
    if row_count * column_count > MAX_CELLS:
        shape = f"{row_count:,} rows by {column_count:,} columns"
        cause = f"this table spans {shape}, and the limit is {MAX_CELLS:,} cells"
        remedy = "Delete the rows and columns that you do not need, and any stray cell"
        raise InductaError(cause, file=name, remedy=remedy)


def _check_extent(file: InputFile) -> None:
    """Check the size of `file` first, because calamine allocates each sheet's bounding box."""
    with open_zip(file) as archive:
        parts = [part for part in archive.infolist() if "media/" not in part.filename]
        check_total_size(parts, file.name, MAX_WORKBOOK_BYTES)
        for part in parts:
            contents = read_member(archive, part)  # also verifies the declared size
            if part.filename == "content.xml":
                _check_coordinates(_iter_open_document_cells(contents), file.name)
            elif "worksheets/" in part.filename:
                _check_coordinates(_iter_excel_cells(contents), file.name)


def _check_coordinates(coordinates: Iterator[tuple[int, int]], name: str) -> None:
    height = width = 0
    for row, column in coordinates:
        if row > height or column > width:
            check_cell_count(height := max(height, row), width := max(width, column), name)


def _iter_excel_cells(sheet: bytes) -> Iterator[tuple[int, int]]:
    """Yield the row and column numbers of each non-empty cell in the XML of `sheet`."""
    return ((int(cell[2]), _parse_column_letters(cell[1])) for cell in _EXCEL_CELL.finditer(sheet))


@lru_cache(maxsize=20_000)
def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters.upper()[::-1]))


def _iter_open_document_cells(book: bytes) -> Iterator[tuple[int, int]]:
    """Yield the row and column numbers of the non-empty cells, counting repeated elements."""
    row = column = 0
    for tag in _OPEN_DOCUMENT_TAG.finditer(book):
        suffix, attributes = tag.groups()
        repeat_count = int(match[1]) if (match := _REPEAT_ATTRIBUTE.search(attributes)) else 1
        if suffix == b"-cell":
            column += repeat_count
            if b"value-type" in attributes:
                yield row, column
        else:
            row, column = (row + repeat_count if suffix else 0), 0


def format_cell(value: Any) -> str:
    """Format `value` as in CSV. An error value, such as `#NAME?`, keeps its text."""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() else str(value)
    text = unicodedata.normalize("NFC", str(getattr(value, "value", value)))
    return remove_direction_marks(text)


def iter_visible_sheets(file: InputFile) -> Iterator[tuple[str, Iterator[Iterator[str]]]]:
    """Yield the title and the rows of each worksheet of `file` that is not hidden."""
    if is_zip(file.data):
        _check_extent(file)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        for metadata in book.sheets_metadata:
            if metadata.visible == SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(metadata.name, load_merged_cells=False)
                last_row, last_column = sheet.end or (0, 0)
                check_cell_count(last_row + 1, last_column + 1, file.name)
                grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                yield metadata.name, (map(format_cell, cells) for cells in grid)
    except CalamineError as error:
        cause = f"this workbook cannot be read ({error})"
        raise InductaError(cause, file=file.name, remedy="Save it as CSV") from error
