"""The input conversion, result base class and random draws that these models share."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from inducta.core.array_types import Floats
from inducta.core.errors import InductaError
from inducta.core.protocols import DataFrame, PathLike
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.spreadsheets.reader import parse_sheet
from inducta.data.spreadsheets.sheet import Row, Sheet
from inducta.data.tables.categories import split_values
from inducta.data.tables.reader import convert_frame_to_sheet, read_table_file

type RecordsLike = PathLike | DataFrame | Iterable[Mapping[str, Any] | Sequence[Any]]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LearningResult:
    """The base class of results. Ctrl-C cancels these short runs, so none is partial."""

    provenance: Provenance
    notes: tuple[str, ...] = ()
    """Warnings, and descriptions of skipped input."""
    interrupted = False

    def to_json(self) -> JsonObject:
        """Return the fields as JSON-serializable values, with those of any verdict at the top."""
        fields = vars(self) | serialize_metadata(self)
        if verdict := fields.pop("verdict", None):
            fields |= vars(verdict) | {"decided": verdict.decided}
        return fields | ({"grammar": fields["grammar"].to_text()} if "grammar" in fields else {})

    def __repr__(self) -> str:
        return str(self)


def as_sheet(source: RecordsLike, headings: Sequence[str], encoding: str | None) -> Sheet:
    """Convert a path, a data frame, dicts, or tuples in the order of `headings` to a `Sheet`."""
    if isinstance(source, str | os.PathLike):
        return parse_sheet(read_table_file(source), expected_headings=headings, encoding=encoding)
    if isinstance(source, DataFrame):
        return convert_frame_to_sheet(source)
    records: list[Any] = list(source)
    if all(isinstance(row, tuple | list) and len(row) == len(headings) for row in records):
        records = [dict(zip(headings, row, strict=True)) for row in records]
    if not records or not all(isinstance(record, Mapping) for record in records):
        raise InductaError("table must be a path, a data frame or a non-empty list of dicts")
    keys = list(dict.fromkeys(key for record in records for key in record))
    grid = [keys, *([record.get(key) for key in keys] for record in records)]
    texts = (tuple("" if cell is None else str(cell) for cell in cells) for cells in grid)
    header, *rows = (Row(line, cells) for line, cells in enumerate(texts))
    return Sheet("the records", header, tuple(rows), None)


def read_labels(sheet: Sheet, column: int) -> list[str]:
    """Return the cells of `column`, with uniform letter case and "" for each missing value."""
    return [" ".join(parts) for parts in split_values(sheet.get_cells(column), "\n")]


def describe_skipped(sheet: Sheet) -> list[str]:
    """Return one note for each part of the file of `sheet` that was not read."""
    return [f"{sheet.name}: skipped {part}." for part in sheet.skipped]


def sample_index(log_weights: Floats, rng: np.random.Generator) -> Any:
    """Sample indices along the last axis of `log_weights`, by the Gumbel-max method."""
    return (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=-1)


def label_matrix(
    matrix: Floats, rows: Sequence[str], columns: Sequence[str]
) -> dict[str, dict[str, float]]:
    """Return `matrix` as nested dicts, keyed by `rows` and then by `columns`."""
    labeled = zip(rows, matrix.tolist(), strict=True)
    return {name: dict(zip(columns, row, strict=True)) for name, row in labeled}
