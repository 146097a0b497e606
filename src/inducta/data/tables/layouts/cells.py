"""Operations on the cells of a sheet that the wide and long layouts share."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.errors import InductaError
from inducta.data.spreadsheets.number_parsing import is_text
from inducta.data.spreadsheets.sheet import Sheet, normalize_heading
from inducta.data.tables.categories import is_categorical

NOT_A_NUMBER_REMEDY = (
    "Correct it, empty it if it is unknown, read the feature as categories with --categorical, "
    "or exclude it with --ignore"
)
_SAMPLE_ROW_COUNT = 200


def get_heading(sheet: Sheet, column: int) -> str:
    """Return the normalized heading of `column`."""
    return normalize_heading(sheet.header.cells[column])


def get_names(sheet: Sheet, column: int) -> list[str]:
    """Return the cells of `column`, none of which may be empty."""
    if blank_lines := [row.line for row in sheet.rows if not row.cells[column]]:
        raise sheet.make_error("this row has no name", blank_lines[0])
    return sheet.get_cells(column)


def has_duplicates(sheet: Sheet, column: int) -> bool:
    """Return whether two rows have the same cell in `column`."""
    return len(set(sheet.get_cells(column))) < len(sheet.rows)


def is_text_column(sheet: Sheet, column: int) -> bool:
    """Return whether most of the leading cells of `column` are text."""
    sample = [row.cells[column] for row in sheet.rows[:_SAMPLE_ROW_COUNT]]
    return is_categorical(sample) and 2 * sum(map(is_text, sample)) > len(sample)


def is_row_number_column(sheet: Sheet, column: int) -> bool:
    """Return whether `column` numbers the rows consecutively, from 0 or from 1."""
    return any(
        all(row.cells[column] == str(number) for number, row in enumerate(sheet.rows, start))
        for start in (0, 1)
    )


def encode_names(names: Sequence[str], distinct_names: Sequence[str]) -> Ints:
    """Return the index in `distinct_names` of each of `names`."""
    indices = {name: index for index, name in enumerate(distinct_names)}
    return np.array([indices[name] for name in names], dtype=int)


def compute_means(indices: tuple[Ints, ...], values: Floats, shape: tuple[int, ...]) -> Floats:
    """Return an array of `shape` with the mean of the `values` at each index, or NaN if none."""
    totals, counts = np.zeros(shape), np.zeros(shape)
    np.add.at(totals, indices, np.nan_to_num(values))
    np.add.at(counts, indices, ~np.isnan(values))
    return np.divide(totals, counts, out=np.full(shape, np.nan), where=counts > 0)


def check_near_duplicate_names(names: Iterable[str], file: str) -> None:
    """Raise `InductaError` if two `names` differ only in case, width or a final period."""
    seen: dict[str, str] = {}
    for name in names:
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if len(key) > 2 and seen.setdefault(key, name) != name:
            cause = f"{seen[key]!r} and {name!r} are nearly the same name"
            remedy = "Spell them identically, or rename one if they are different entities"
            raise InductaError(cause, file=file, remedy=remedy)
