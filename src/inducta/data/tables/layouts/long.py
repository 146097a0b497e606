"""Recognizing and pivoting a long table, which has one row per cell of the matrix."""

import operator
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inducta.core.array_types import Bools, Floats
from inducta.core.option_types import TableKind
from inducta.data.spreadsheets.number_parsing import parse_numeric_columns
from inducta.data.spreadsheets.sheet import Sheet
from inducta.data.spreadsheets.workbooks import check_cell_count
from inducta.data.tables.categories import (
    CategoricalFeature,
    append_indicators,
    is_categorical,
    split_values,
)
from inducta.data.tables.layouts import headings
from inducta.data.tables.layouts.cells import (
    NOT_A_NUMBER_REMEDY,
    check_near_duplicate_names,
    compute_means,
    encode_names,
    get_heading,
    get_names,
    has_duplicates,
    is_text_column,
)
from inducta.data.tables.options import LayoutOptions
from inducta.data.tables.table import Table, format_name_list, generate_names

_MAX_UNEXPLAINED_UNLISTED_FRACTION = 0.25
"""Above this fraction of the cells, it matters whether an unlisted pair is absent or missing."""
_MIN_UNLABELED_EDGE_COUNT = 5
_MIN_LOOP_FREE_EDGE_COUNT = 10
"""Two features with the same range rarely differ in this many rows, as the ends of edges do."""
_CLDF_CODE_HEADING = "code id"
"""A feature that has a code in this column is categorical."""
_ORDINAL_SUFFIX = re.compile(r"[ .]?\d+$|(?:^|[ .])[ab]$")
"""What distinguishes two headings that name the same role, as in `person1` and `person2`."""


def find_long_columns(
    sheet: Sheet, columns: list[int], options: LayoutOptions, has_raters: bool
) -> list[int] | None:
    """Return the entity, feature and value columns of a long table. A list of pairs has no values.

    columns : the indices of the candidate columns.
    """
    by_heading = {get_heading(sheet, column): column for column in reversed(columns)}

    def find_column(names: Sequence[str]) -> int | None:
        return next((by_heading[name] for name in names if name in by_heading), None)

    value = find_column(headings.VALUE_HEADINGS)
    for tail, head in headings.ENDPOINT_HEADINGS:
        if tail in by_heading and head in by_heading:
            endpoints = [by_heading[tail], by_heading[head]]
            if _are_endpoints(sheet, endpoints) or len(columns) == 2:
                return endpoints + _find_edge_values(sheet, columns, endpoints, value)
    taxon, feature = find_column(headings.TAXON_HEADINGS), find_column(headings.FEATURE_HEADINGS)
    if taxon is not None and feature is not None and value is not None:
        if get_heading(sheet, value) == _CLDF_CODE_HEADING:
            value = by_heading.get("value", value)
        if has_duplicates(sheet, taxon) and has_duplicates(sheet, feature):
            return [taxon, feature, value]
    if len(columns) == 2 and all(is_text_column(sheet, column) for column in columns):
        return columns
    if len(columns) == 3:
        numeric = (column for column in reversed(columns) if not is_text_column(sheet, column))
        candidate = next(numeric, columns[2]) if value is None else value
        keys = [column for column in columns if column != candidate]
        if keys[1] == taxon:
            keys.reverse()
        has_keys = value is not None or is_text_column(sheet, keys[1])
        if has_keys and all(has_duplicates(sheet, key) for key in keys):
            is_long = value is not None or _are_keys(sheet, keys, candidate, has_raters)
            return [*keys, candidate] if is_long else None
    if len(columns) in (2, 3) and options.kind != "features":
        return columns if _is_numbered_edge_list(sheet, columns, options) else None
    return None


def _are_keys(sheet: Sheet, keys: list[int], value: int, has_raters: bool) -> bool:
    """Return whether the two `keys` index `value`, as opposed to being categorical features."""
    if has_raters:  # in a wide table, each rater has one row per entity
        rater = sheet.require_column(*headings.RATER_HEADINGS)
        return _count_pairs(sheet, [rater, keys[0]]) < len(sheet.rows)
    if not is_text_column(sheet, value):
        return True
    pair_count = _count_pairs(sheet, keys)
    names = [set(sheet.get_cells(key)) for key in keys]
    return 2 * pair_count > len(sheet.rows) and max(map(len, names)) > 2


def _count_pairs(sheet: Sheet, columns: Sequence[int]) -> int:
    return len({(row.cells[columns[0]], row.cells[columns[1]]) for row in sheet.rows})


def _do_names_overlap(first: set[str], second: set[str]) -> bool:
    return 2 * len(first & second) >= min(len(first), len(second))


def _are_endpoints(sheet: Sheet, columns: Sequence[int]) -> bool:
    """Return whether two `columns` with the headings of endpoints hold names or node numbers."""
    first, second = (sheet.get_cells(column) for column in columns)
    if all(map(str.isdecimal, first + second)):
        return not set(first).isdisjoint(second)
    return all(is_text_column(sheet, column) for column in columns)


def _find_edge_values(
    sheet: Sheet, columns: list[int], endpoints: list[int], named: int | None
) -> list[int]:
    """Return the column with the value of each edge, as a list that is empty if there is none."""
    numeric = [
        column
        for column in columns
        if column not in endpoints
        and get_heading(sheet, column) not in headings.NAME_HEADINGS
        and not is_categorical(sheet.get_cells(column))
    ]
    if named in numeric:
        return [named]
    if len(numeric) > 1:
        names = format_name_list([sheet.header.cells[column] for column in numeric])
        remedy = "Name the columns with --long FROM,TO,VALUE, or --long FROM,TO for no values"
        raise sheet.make_error(f"the value of an edge could be any of {names}", remedy=remedy)
    return numeric


def _is_numbered_edge_list(sheet: Sheet, columns: list[int], options: LayoutOptions) -> bool:
    """Return whether the first two `columns` number the nodes of edges. Raise if they only may."""
    first, second = (sheet.get_cells(column) for column in columns[:2])
    if not all(map(str.isdecimal, first + second)):
        return False
    if options.kind is not None or options.undirected:
        return len(sheet.rows) != len(columns)
    if not (has_duplicates(sheet, columns[0]) and _do_names_overlap(set(first), set(second))):
        return False
    is_headerless = sheet.header.cells == generate_names("f", len(columns))
    has_loops = any(map(operator.eq, first, second, strict=True))
    if is_headerless and len(first) >= _MIN_LOOP_FREE_EDGE_COUNT and not has_loops:
        return True
    node_count, pair_count = len({*first, *second}), _count_pairs(sheet, columns)
    if pair_count < max(len(sheet.rows), node_count - 1, _MIN_UNLABELED_EDGE_COUNT):
        return False
    ordered_pair_count = node_count * (node_count - 1)
    if pair_count in (node_count**2, ordered_pair_count, ordered_pair_count // 2):
        return True
    cause = (
        f"the rows could be edges among {node_count:,} numbered nodes, or entities with features"
    )
    remedy = (
        "Specify --kind features, or --kind relation, counts, similarity or distance; add "
        "--undirected for links without a direction"
    )
    raise sheet.make_error(cause, remedy=remedy)


def pivot_long_table(
    sheet: Sheet, long_columns: list[int], options: LayoutOptions, has_raters: bool
) -> tuple[Table, TableKind | None]:
    """Return the matrix of a long table, and its kind if the options or the headings give it."""
    names = ", ".join(repr(sheet.header.cells[column]) for column in long_columns)
    note = f"Read as a long table with the columns {names}."
    if options.transpose:
        long_columns = [long_columns[1], long_columns[0], *long_columns[2:]]
    row_names, column_names = (get_names(sheet, column) for column in long_columns[:2])
    entities, columns = tuple(dict.fromkeys(row_names)), tuple(dict.fromkeys(column_names))
    check_near_duplicate_names(entities + columns, sheet.name)
    first, second = (get_heading(sheet, column) for column in long_columns[:2])
    if options.kind is not None or options.undirected:
        is_pairwise = options.kind != "features"
    elif (first, second) in headings.ENDPOINT_HEADINGS:
        is_pairwise = not set(entities).isdisjoint(columns)
    else:  # entities and features may both be numbered
        has_features = second in headings.FEATURE_HEADINGS and first != second
        is_pairwise = not has_features and _do_names_overlap(set(entities), set(columns))
    if is_pairwise:
        entities = columns = tuple(dict.fromkeys(row_names + column_names))
    check_cell_count(len(entities), len(columns), sheet.name)
    table = Table(entities, columns, np.empty((0, 0)), name=sheet.name, notes=(note,))
    if is_pairwise:
        return _pivot_pairs(table, sheet, long_columns, options, has_raters)
    return _pivot_features(table, sheet, long_columns, options, has_raters), "features"


def _aggregate_values(
    table: Table, sheet: Sheet, long_columns: list[int], is_summed: bool
) -> tuple[Table, Floats]:
    """Return `table` filled with the sum or mean of each pair's rows, and the value of each row."""
    observed = np.ones(len(sheet.rows))
    if long_columns[2:]:
        observed = parse_numeric_columns(sheet, long_columns[2:], NOT_A_NUMBER_REMEDY)[:, 0]
    indices = (
        encode_names(sheet.get_cells(long_columns[0]), table.entities),
        encode_names(sheet.get_cells(long_columns[1]), table.columns),
    )
    values = compute_means(indices, observed, (len(table.entities), len(table.columns)))
    if is_summed:
        values[indices] *= 0
        np.add.at(values, indices, np.nan_to_num(observed))
    if repeat_count := len(sheet.rows) - _count_pairs(sheet, long_columns):
        operation = "added to" if is_summed else "averaged with"
        table = table.with_note(f"Rows that repeat a pair were {operation} it: {repeat_count:,}.")
    return replace(table, values=values), observed


def _find_listed(table: Table, sheet: Sheet, long_columns: list[int]) -> Bools:
    """Return which cells of `table` have a row in `sheet`, even if its value is empty."""
    is_listed = np.zeros(table.values.shape, dtype=bool)
    rows = encode_names(sheet.get_cells(long_columns[0]), table.entities)
    is_listed[rows, encode_names(sheet.get_cells(long_columns[1]), table.columns)] = True
    return is_listed


def _fill_unlisted(table: Table, is_listed: Bools) -> Table:
    if is_listed.all():
        return table
    values = np.where(is_listed, table.values, 0)
    return table.with_note("Pairs that are not listed count as 0.", values=values)


def _pivot_pairs(
    table: Table, sheet: Sheet, long_columns: list[int], options: LayoutOptions, has_raters: bool
) -> tuple[Table, TableKind | None]:
    """Pivot a table whose two key columns both name entities."""
    heading = get_heading(sheet, long_columns[2]) if long_columns[2:] else None
    kind = options.kind or headings.KIND_BY_HEADING.get(heading or "")
    is_summed = not has_raters and (kind == "counts" or heading is None)
    table, observed = _aggregate_values(table, sheet, long_columns, is_summed)
    are_integers = not (np.nan_to_num(table.values) % 1).any()
    are_strengths = heading in headings.STRENGTH_HEADINGS and not (observed < 0).any()
    if kind is None and are_strengths:
        kind = "counts" if np.nanmax(observed, initial=0) > 1 else "relation"
        kind = kind if are_integers else "similarity"
    is_listed = _find_listed(table, sheet, long_columns)
    is_sparse = not (is_listed | is_listed.T | np.eye(len(is_listed), dtype=bool)).all()
    is_graded = kind in ("similarity", "distance")
    are_links = not is_graded and bool(
        kind or (observed == 1).all() or (is_sparse and are_integers)
    )
    is_one_way = not np.triu(is_listed & is_listed.T, 1).any()
    is_undirected = options.undirected or (
        are_links and is_one_way and _are_links_undirected(sheet, long_columns, options)
    )
    if is_undirected or is_graded:
        table = replace(table, values=np.where(is_listed, table.values, table.values.T))
        is_listed |= is_listed.T
    if is_undirected:
        table = table.with_note("Each link was read in both directions.")
    elif are_links and is_one_way:
        table = table.with_note("Links run from the first column to the second; see --undirected.")
    are_absent = are_links or (are_strengths and kind == "similarity")
    if options.unlisted == "absent" or (options.unlisted is None and are_absent):
        table = _fill_unlisted(table, is_listed)
    return table, kind


def _are_links_undirected(sheet: Sheet, long_columns: list[int], options: LayoutOptions) -> bool:
    """Return whether links that are each listed in one direction only also hold in the other.

    Raise `InductaError` unless Gephi's Type column, the headings or `options` determine it.
    """
    if (column := sheet.find_column("type")) is not None:
        types = {cell.casefold() for cell in sheet.get_cells(column)}
        if types == {"directed", "undirected"}:
            remedy = "List each undirected link in both directions, or select with --where"
            raise sheet.make_error("Type is both Directed and Undirected", remedy=remedy)
        if types in ({"directed"}, {"undirected"}):
            return types == {"undirected"}
    pair = tuple(get_heading(sheet, column) for column in long_columns[:2])
    if pair in headings.UNDIRECTED_HEADINGS:
        return True
    has_one_role = len({_ORDINAL_SUFFIX.sub("", heading) for heading in pair}) == 1
    is_neutral = has_one_role or not {pair, pair[::-1]}.isdisjoint(headings.NEUTRAL_HEADINGS)
    if is_neutral and options.kind is None:
        raise sheet.make_error(
            "no pair is listed in both directions, so the links could be directed or undirected",
            remedy="Specify --undirected or, for links from the first column to the second, "
            "--kind relation or --kind counts",
        )
    return False


def _pivot_features(
    table: Table, sheet: Sheet, long_columns: list[int], options: LayoutOptions, has_raters: bool
) -> Table:
    """Pivot a table of entities and features, each of which is numeric or categorical."""
    options.check_declared_features(table.columns)
    heading = get_heading(sheet, long_columns[2]) if long_columns[2:] else None
    features = (
        _collect_categories(table, sheet, long_columns, options) if heading is not None else []
    )
    categorical_names = {feature.name for feature in features}
    rows = tuple(row for row in sheet.rows if row.cells[long_columns[1]] not in categorical_names)
    sheet = replace(sheet, rows=rows)
    table = replace(table, columns=tuple(c for c in table.columns if c not in categorical_names))
    are_counts = heading in headings.COUNT_HEADINGS
    table, observed = _aggregate_values(table, sheet, long_columns, are_counts and not has_raters)
    unlisted = options.unlisted
    if unlisted is None and rows and not features and (observed > 0).all():
        fraction = np.isnan(table.values).mean()
        if are_counts or (observed == 1).all():
            unlisted = "absent"
        elif (
            heading not in headings.RATING_HEADINGS
            and fraction > _MAX_UNEXPLAINED_UNLISTED_FRACTION
        ):
            cause = (
                f"{fraction:.0%} of the pairs are not listed and no value is 0, so an unlisted "
                "feature could be absent or unknown"
            )
            raise table.make_error(cause, "Specify --unlisted absent or --unlisted missing")
    if unlisted == "absent":
        table = _fill_unlisted(table, _find_listed(table, sheet, long_columns))
    return append_indicators(table, features, has_raters=has_raters)


def _collect_categories(
    table: Table, sheet: Sheet, long_columns: list[int], options: LayoutOptions
) -> list[CategoricalFeature]:
    """Return the observations of each feature that is declared or detected to be categorical."""
    entity_column, feature_column, value_column = long_columns
    entity_indices = encode_names(sheet.get_cells(entity_column), table.entities)
    row_indices: dict[str, list[int]] = {}
    for index, name in enumerate(sheet.get_cells(feature_column)):
        row_indices.setdefault(name, []).append(index)
    values = sheet.get_cells(value_column)
    has_codes = get_heading(sheet, value_column) in headings.CODE_HEADINGS or (
        sheet.header.cells[value_column] in options.typed_categorical
    )
    code_column = sheet.find_column(_CLDF_CODE_HEADING)
    coded = {r.cells[feature_column] for r in sheet.rows if code_column and r.cells[code_column]}
    features = []
    for name, indices in row_indices.items():
        cells = [values[index] for index in indices]
        declared = options.is_declared_categorical(name)
        if declared or (declared is None and (has_codes or name in coded or is_categorical(cells))):
            categories = split_values(cells, options.value_separator)
            features.append(CategoricalFeature(name, entity_indices[indices], categories))
    return features
