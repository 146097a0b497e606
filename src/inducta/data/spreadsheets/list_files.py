"""Reading short lists, such as of graphemes or affixes, from plain text or from a sheet."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.data.input_files import DecodedFile, decode_file, get_extension
from inducta.data.spreadsheets.delimited import split_unquoted
from inducta.data.spreadsheets.reader import parse_sheet
from inducta.data.spreadsheets.sheet import Row, Sheet
from inducta.data.spreadsheets.writer import unescape_formula
from inducta.storage.file_input import read_file

_HEADER_SEARCH_LINES = 10
_MAX_HEADING_WORDS = 3
_QUOTED_CELL = re.compile(r'^"([^"]+)"$')


def try_parse_sheet(file: DecodedFile, headings: Sequence[str]) -> Sheet | None:
    """Parse `file` if it is a workbook or CSV, or has a header with one of `headings`."""
    if not file.is_workbook and get_extension(file.name) != ".csv":
        lines = file.text.strip().split("\n", _HEADER_SEARCH_LINES)[:_HEADER_SEARCH_LINES]
        if not any(_has_header(lines, pattern, headings) for pattern in ("[\t;,]", "\t", ";")):
            return None
    return parse_sheet(file, expected_headings=headings, verbatim=True)


def _has_header(lines: Sequence[str], separator: str, headings: Sequence[str]) -> bool:
    """Return whether the first of `lines` with several cells is a header with one of `headings`."""
    rows = ([cell.strip(' "').lower() for cell in re.split(separator, line)] for line in lines)
    first = next((row for row in rows if sum(map(bool, row)) > 1), [])
    is_short = all(len(cell.split()) <= _MAX_HEADING_WORDS for cell in first)
    return is_short and not set(first).isdisjoint(headings)


def parse_plain_rows(file: DecodedFile) -> list[Row]:
    """Return the non-blank lines of `file`, stripped and then split at tabs."""
    text = "\n".join(map(str.strip, file.text.split("\n")))
    return [
        Row(line, tuple([_QUOTED_CELL.sub(r"\1", cell.strip()) for cell in cells]))
        for line, cells in split_unquoted(text)
    ]


def read_list(
    path: PathLike,
    headings: Sequence[str],
    encoding: str | None,
    is_item: Callable[[str], bool] | None = None,
) -> list[tuple[int, str]]:
    """Return the (line, item) pairs in the column with one of `headings`, or else the first column.

    In a text file, spaces and commas also separate items, and `# ` starts a comment. Without a
    heading, all columns are read if every item in them satisfies `is_item`.
    """
    file = decode_file(read_file(path), encoding)
    sheet = try_parse_sheet(file, headings)
    column = sheet.find_column(*headings) if sheet else None
    if sheet:
        rows = [*([sheet.header] if column is None else []), *sheet.rows]
    else:
        rows = parse_plain_rows(file)
        rows = rows[bool(rows) and rows[0].cells[0].lower() in headings :]
    items = list(_split_items((line, " ".join(cells)) for line, cells in rows))
    all_match = is_item is not None and all(is_item(item) for _, item in items)
    if column is not None or not (len(rows) == 1 or all_match):
        items = list(_split_items((line, cells[column or 0]) for line, cells in rows))
    if not items:
        raise InductaError("this list is empty", file=file.name)
    return items


def _split_items(cells: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    for line, cell in cells:
        uncommented = re.sub(r"(^|\s)#\s.*", "", unescape_formula(cell))
        yield from ((line, item) for item in re.findall(r"[^\s,;]+", uncommented))
