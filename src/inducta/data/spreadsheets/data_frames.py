"""The adapter from pandas and Polars data frames to Python values."""

import math
from typing import Any, NamedTuple

from inducta.core.protocols import DataFrame
from inducta.data.spreadsheets.sheet import Row, Sheet
from inducta.data.spreadsheets.workbooks import format_cell

_MISSING_REPRS = ("nan", "<NA>", "NaT")
"""The representations of the missing values of pandas, which is not imported."""


class FrameContents(NamedTuple):
    """The column labels and the rows of a data frame, with None for each missing cell."""

    header: list[Any]
    rows: list[list[Any]]

    def to_records(self) -> list[dict[Any, Any]]:
        """Return each row as a dict keyed by column label."""
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]

    def to_sheet(self) -> Sheet:
        """Return the cells as text. The line of a row is its position, counting from 1."""
        header, *rows = (
            Row(line, tuple(["" if cell is None else format_cell(cell).strip() for cell in cells]))
            for line, cells in enumerate([self.header, *self.rows])
        )
        return Sheet("data frame", header, tuple(rows), None)


def read_data_frame(frame: DataFrame) -> FrameContents:
    """Return the contents of `frame`, without its index. Each column keeps its own type."""
    source: Any = frame
    rows = source.iter_rows() if hasattr(source, "iter_rows") else source.itertuples(index=False)
    cells = [[None if _is_missing(cell) else cell for cell in row] for row in rows]
    return FrameContents(list(frame.columns), cells)


def _is_missing(cell: object) -> bool:
    return math.isnan(cell) if isinstance(cell, float) else repr(cell) in _MISSING_REPRS
