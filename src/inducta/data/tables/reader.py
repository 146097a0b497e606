"""Reading a `Table` from a file, a data frame or an array."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict, TypeGuard, Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike

from inducta.core.array_types import Floats
from inducta.core.errors import InductaError, check_choice, check_range
from inducta.core.option_types import Scale, TableKind
from inducta.core.protocols import DataFrame, PathLike
from inducta.data.input_files import EXAMPLE_PREFIX, decode_file, get_extension, read_example
from inducta.data.spreadsheets.data_frames import read_data_frame
from inducta.data.spreadsheets.sheet import Row, Sheet
from inducta.data.spreadsheets.workbooks import check_cell_count
from inducta.data.tables.categories import CategoricalFeature, append_indicators
from inducta.data.tables.cldf import open_cldf
from inducta.data.tables.cldf_values import convert_cldf
from inducta.data.tables.dialects import parse_table_sheet
from inducta.data.tables.integer_codes import check_integer_codes
from inducta.data.tables.layouts.extraction import RawTable, extract_table
from inducta.data.tables.matlab import read_matlab
from inducta.data.tables.options import (
    ALL_FEATURES,
    Conditions,
    LayoutOptions,
    Unlisted,
    parse_conditions,
)
from inducta.data.tables.table import Table, format_name_list, generate_names
from inducta.data.tables.validation import add_reverse_links, drop_sparse_entities, normalize_table
from inducta.storage.decompression import InputFile
from inducta.storage.file_input import read_file

_MAX_MAGNITUDE = 1e100
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f]+")

type TableLike = PathLike | DataFrame | ArrayLike | Mapping[str, Sequence[float]]


class TableOptions(TypedDict, total=False):
    """The keyword parameters of `read_table`."""

    kind: TableKind | None
    transpose: bool
    ignore: Sequence[str]
    scale: Scale
    long: Sequence[str] | None
    names: Sequence[str] | None
    encoding: str | None
    categorical: Sequence[str]
    numeric: Sequence[str]
    value_separator: str | None
    unlisted: Unlisted | None
    where: Conditions
    min_coverage: float
    name_column: str | None
    undirected: bool


def read_table(
    source: TableLike,
    *,
    kind: TableKind | None = None,
    transpose: bool = False,
    ignore: Sequence[str] = (),
    scale: Scale = "auto",
    long: Sequence[str] | None = None,
    names: Sequence[str] | None = None,
    encoding: str | None = None,
    categorical: Sequence[str] = (),
    numeric: Sequence[str] = (),
    value_separator: str | None = None,
    unlisted: Unlisted | None = None,
    where: Conditions = (),
    min_coverage: float = 0.0,
    name_column: str | None = None,
    undirected: bool = False,
) -> Table:
    """Read a table with one row per entity.

    source : a path, `example:NAME`, a CLDF data set, a data frame, an array, a dict of rows by
        entity name, or a relation as a list of (from, to) name pairs.
    kind : the meaning of the values (default: inferred, and stored in `Table.kind`).
    transpose : whether the entities are in the columns.
    ignore : the headings of columns to exclude.
    scale : `range` or `standard` rescales each feature; `auto` rescales if some would dominate.
    long : the entity, feature and value columns of a long table (default: detected).
    names : the entity names, for a table without any.
    encoding : the text encoding of a file (default: UTF-8).
    categorical, numeric : the features whose values are categories or quantities, or "all". By
        default, text and declared codes are categories.
    value_separator : the text between several values in a cell (default: detected); "" for none.
    unlisted : whether a pair that a long table does not list is `absent` (0) or `missing`.
    where : keep only the rows, or CLDF languages, with these values: a dict or `COLUMN=VALUE`s.
    min_coverage : keep only the entities that have a value for this fraction of the features.
    name_column : the column with the entity names (default: detected).
    undirected : whether a link in a relation also holds in the opposite direction.
    """
    check_range("min_coverage", min_coverage, 0, 1)
    if kind is not None:
        check_choice("kind", kind, get_args(TableKind))
    if unlisted is not None:
        check_choice("unlisted", unlisted, get_args(Unlisted))
    options = LayoutOptions(
        kind, transpose, _as_list(ignore), long, _as_list(categorical), _as_list(numeric),
        value_separator, unlisted, parse_conditions(where), name_column, undirected,
    )  # fmt: skip
    (table, kind, has_labels), options = _load_source(source, options, encoding)
    if names is not None:
        if len(names) != len(table.entities):
            raise table.make_error(f"names has {len(names)} items for {len(table.entities)} rows")
        table = replace(table, entities=tuple(map(str, names)))
    entities, columns = _sanitize_names(table.entities), _sanitize_names(table.columns)
    table = replace(table, entities=entities, columns=columns)
    if duplicates := [name for name, count in Counter(table.entities).items() if count > 1]:
        raise table.make_error(f"entity names are duplicated: {format_name_list(duplicates)}")
    if np.isnan(table.values).all():
        raise table.make_error("there are no numbers in this table, and no shared categories")
    if np.nanmax(np.abs(table.values)) > _MAX_MAGNITUDE:
        raise table.make_error(
            f"a value is beyond ±{_MAX_MAGNITUDE:g}", "Mark missing cells as NaN"
        )
    if min_coverage:
        table = drop_sparse_entities(table, min_coverage)
    normalized = normalize_table(table, kind, scale, has_labels=has_labels)
    if undirected:
        normalized = add_reverse_links(normalized)
    if normalized.kind == "features":
        check_integer_codes(table, options)
    return normalized


def _as_list(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


def _sanitize_names(names: Sequence[str]) -> tuple[str, ...]:
    """Replace the control characters in `names`, which SVG and GraphML do not allow."""
    return tuple(_CONTROL_CHARACTERS.sub(" ", name).strip() for name in names)


def as_table(source: Table | TableLike, **options: Unpack[TableOptions]) -> Table:
    """Return `source` if it is a `Table`, and otherwise read it with `read_table`."""
    if not isinstance(source, Table):
        return read_table(source, **options)
    if options:
        cause = f"{format_name_list(list(options))} cannot be applied to a Table"
        raise source.make_error(cause, "Pass the option to read_table")
    return source


def read_table_file(source: PathLike) -> InputFile:
    """Read a file, standard input (`-`), or a built-in `example:NAME` table."""
    name = os.fspath(source)
    return read_example(name, ".csv") if name.startswith(EXAMPLE_PREFIX) else read_file(source)


def convert_frame_to_sheet(frame: DataFrame) -> Sheet:
    """Convert a pandas or Polars `frame` to text. An index of names becomes the first column."""
    header, rows = read_data_frame(frame)
    index = getattr(frame, "index", None)
    if index is not None and (
        index.name is not None or index.dtype.kind not in "iu" or set(index) == set(header)
    ):
        header = [index.name or "", *header]
        rows = [[name, *row] for name, row in zip(index, rows, strict=True)]
    elif not any(isinstance(heading, str) for heading in header):
        header = list(generate_names("f", len(header)))
    lines = [
        Row(line, tuple("" if cell is None else str(cell).strip() for cell in row))
        for line, row in enumerate([header, *rows], 1)
    ]
    return Sheet("the data frame", lines[0], tuple(lines[1:]), None)


def _load_source(
    source: TableLike, options: LayoutOptions, encoding: str | None
) -> tuple[RawTable, LayoutOptions]:
    """Return the table in `source`, and `options` with the feature types that `source` declares."""
    kind = options.kind
    if isinstance(source, str | os.PathLike):
        if dataset := open_cldf(source):
            return RawTable(convert_cldf(dataset, options, encoding), kind, True), options
        file = read_table_file(source)
        if not (file.data.startswith(b"MATLAB ") or get_extension(file.name) == ".mat"):
            return extract_table(
                parse_table_sheet(decode_file(file, encoding), options.long or ()), options
            ), options
        table, declared_kind = _read_matlab_table(file, options.transpose)
        kind = kind or declared_kind
    elif isinstance(source, DataFrame):
        options = _declare_frame_categories(source, options)
        raw = extract_table(convert_frame_to_sheet(source), options)
        is_unlabeled = raw.table.columns == generate_names("f", len(raw.table.columns))
        return raw._replace(has_labels=raw.has_labels and not is_unlabeled), options
    elif _is_edge_list(source):
        rows = (Row(line, tuple(pair)) for line, pair in enumerate(source, 1))
        sheet = Sheet("the pairs", Row(0, ("from", "to")), tuple(rows), None)
        return extract_table(sheet, options), options
    elif isinstance(source, Mapping):
        table = _convert_array(list(source.values()), "the dict", tuple(map(str, source)))
    else:
        table = _convert_array(source, "the array")
    table = _apply_matrix_options(table, options)
    return RawTable(table, kind, False), replace(options, numeric=[ALL_FEATURES])


def _declare_frame_categories(frame: DataFrame, options: LayoutOptions) -> LayoutOptions:
    """Add the columns with a pandas or Polars categorical type to `options.typed_categorical`."""
    dtypes: Any = getattr(frame, "dtypes", None)
    if dtypes is None:
        return options
    typed = [
        str(heading)
        for heading, dtype in zip(frame.columns, dtypes, strict=True)
        if str(dtype).lower().startswith(("categor", "enum"))
    ]
    return replace(options, typed_categorical=frozenset(typed))


def _apply_matrix_options(table: Table, options: LayoutOptions) -> Table:
    """Apply `ignore`, `transpose` and `categorical` to a `table` that was read as numbers."""
    if options.where or options.name_column or options.long:
        raise table.make_error("where, name_column and long need a table with a header")
    for heading in options.ignore:
        check_choice("ignore", heading, table.columns)
    if options.ignore:
        table = table.select_columns(~np.isin(table.columns, options.ignore))
    if options.transpose:
        table = replace(
            table, entities=table.columns, columns=table.entities, values=table.values.T
        )
    if not options.categorical:
        return table
    options.check_declared_features(table.columns)
    is_coded = np.array([bool(options.is_declared_categorical(name)) for name in table.columns])
    rows = np.arange(len(table.entities))
    features = [
        CategoricalFeature(
            table.columns[column],
            rows,
            [() if np.isnan(code) else (f"{code:.15g}",) for code in table.values[:, column]],
        )
        for column in np.flatnonzero(is_coded)
    ]
    return append_indicators(table.select_columns(~is_coded), features)


def _is_edge_list(source: object) -> TypeGuard[Sequence[Sequence[str]]]:
    """Return whether `source` is a list of (from, to) name pairs."""
    return isinstance(source, list | tuple) and {
        tuple(isinstance(name, str) for name in pair) if isinstance(pair, list | tuple) else None
        for pair in source
    } == {(True, True)}


def _convert_array(rows: Any, name: str, entities: Sequence[str] = ()) -> Table:
    shape: Sequence[int] = getattr(rows, "shape", ())
    if len(shape) == 2:
        check_cell_count(shape[0], shape[1], name)
    try:
        dense = rows.toarray() if hasattr(rows, "toarray") else rows
        values: Floats = np.ma.filled(np.ma.array(dense, dtype=float), np.nan).copy()
    except (TypeError, ValueError) as error:
        raise InductaError(f"expected equal-length numeric rows ({error})", file=name) from error
    if values.ndim != 2 or not values.size:
        raise InductaError(f"expected rows and columns, got shape {values.shape}", file=name)
    height, width = values.shape
    entities = entities or generate_names("e", height)
    return Table(tuple(entities), generate_names("f", width), values, name=name)


def _read_matlab_table(file: InputFile, is_transposed: bool) -> tuple[Table, TableKind | None]:
    """Read a MATLAB file. If `is_transposed`, its `names` may label the columns of `data`."""
    data, names, features, declared_kind = read_matlab(file)
    table = _convert_array(data, file.name)
    height, width = table.values.shape
    labels = {"names": names, "features": features}
    order = (
        ("features", "names") if is_transposed and len(names) == width else ("names", "features")
    )
    for variable, size, axis in zip(order, (height, width), ("rows", "columns"), strict=True):
        if (count := len(labels[variable])) not in (0, size):
            remedy = "If the entities are in the columns, use --transpose"
            cause = f"{count:,} {variable} do not fit the {size:,} {axis} of 'data'"
            raise table.make_error(cause, remedy if len(names) == width != height else None)
    entities, columns = (tuple(labels[variable]) for variable in order)
    values = np.where(np.isinf(table.values), np.nan, table.values)
    table = replace(table, entities=entities or table.entities, columns=columns or table.columns)
    return replace(table, values=values), declared_kind
