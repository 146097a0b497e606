"""Parsing cells as numbers, in the notations of different locales and spreadsheet programs."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from inducta.core.array_types import Floats
from inducta.data.spreadsheets.sheet import Sheet

_MISSING = ("", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", ".", "?", "-", "–", "—")
_TRUE = ("yes", "true", "oui", "vrai", "ja", "wahr", "sí", "verdadero")
_FALSE = ("no", "false", "non", "faux", "nein", "falsch", "falso")
_KEYWORDS = dict.fromkeys(_TRUE, 1.0) | dict.fromkeys(_FALSE, 0.0)
_KEYWORDS |= dict.fromkeys(_MISSING, math.nan)
_GROUPED_DIGITS = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ",."}
_TO_ASCII = str.maketrans("−－．", "--.", "%'’\xa0\u202f")


def parse_number(cell: str, decimal: str = ".") -> float | None:
    """Return the value of `cell`: NaN if it is missing, and None if it is not a finite number."""
    text = cell.translate(_TO_ASCII).strip().lower()
    if text in _KEYWORDS:
        return _KEYWORDS[text]
    integer, point, fraction = re.sub(r"(?<=\d) (?=\d{3}\b)", "", text).partition(decimal)
    grouping = "," if decimal == "." else "."
    if _GROUPED_DIGITS[grouping].fullmatch(integer):
        integer = integer.replace(grouping, "")
    elif grouping in integer:
        return None
    try:
        value = float(integer + "." * len(point) + fraction)
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in text else None


def is_text(cell: str) -> bool:
    """Return whether `cell` is neither missing nor a number with either decimal mark."""
    if cell[:1].isalpha():
        return cell.strip().lower() not in _KEYWORDS
    return parse_number(cell) is None and parse_number(cell, ",") is None


def _detect_decimal_mark(sheet: Sheet, cells: dict[str, int]) -> str:
    """Return the mark that parses the most `cells`, a mapping from text to its first line."""
    if not any("," in cell for cell in cells):
        return "."
    failures = {mark: sum(parse_number(cell, mark) is None for cell in cells) for mark in ".,"}
    if failures["."] == failures[","] == 0:
        cell = next(cell for cell in cells if "," in cell)
        cause = f"the comma in {cell!r} could mark decimals or thousands"
        remedy = "Save the numbers with a decimal point and no thousands separator"
        raise sheet.make_error(cause, cells[cell], remedy)
    return min(failures, key=failures.__getitem__)


def parse_numeric_columns(
    sheet: Sheet, columns: Sequence[int], remedy: str | None = None
) -> Floats:
    """Return `columns` as a (row_count, len(columns)) array, with NaN for missing cells."""
    texts = [[row.cells[column] for column in columns] for row in sheet.rows]
    with suppress(ValueError):  # the usual case: every cell is a plain, finite number
        plain = np.array(texts, dtype=float).reshape(len(texts), len(columns))
        if np.isfinite(plain).all() and not any("_" in "".join(cells) for cells in texts):
            return plain
    numbered_rows = zip(sheet.rows[::-1], texts[::-1], strict=True)
    first_lines = {cell: row.line for row, cells in numbered_rows for cell in cells}
    decimal = _detect_decimal_mark(sheet, first_lines)
    parsed = {cell: _parse_number_fast(cell, decimal) for cell in first_lines}
    if invalid := [cell for cell, value in parsed.items() if value is None]:
        cell = min(invalid, key=first_lines.__getitem__)
        row = next(row for row in sheet.rows if row.line == first_lines[cell])
        heading = next(sheet.header.cells[c] for c in columns if row.cells[c] == cell)
        remedy = remedy or "Correct it, or leave the cell empty if its value is unknown"
        raise sheet.make_error(f"{cell[:60]!r} under {heading!r} is not a number", row.line, remedy)
    values = [[parsed[cell] for cell in cells] for cells in texts]
    return np.array(values, dtype=float).reshape(len(texts), len(columns))


def _parse_number_fast(cell: str, decimal: str) -> float | None:
    digits = cell.removeprefix("-").replace(".", "", 1)
    if decimal == "." and len(cell) < 100 and digits.isdecimal():
        return float(cell)
    return parse_number(cell, decimal)
