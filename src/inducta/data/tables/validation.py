"""Validating and normalizing the values of a table for its kind."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from inducta.core.array_types import Bools
from inducta.core.errors import check_choice
from inducta.core.option_types import Scale, TableKind
from inducta.data.tables.kinds import infer_kind, is_symmetric, mirror_triangle
from inducta.data.tables.table import Table, format_name_list

_WIDE_RANGE_RATIO = 5  # a wide column's range exceeds this multiple of the lower quartile
_MIN_WIDE_VARIANCE_FRACTION = 0.2  # below this, wide columns are not rescaled


def normalize_table(
    table: Table, kind: TableKind | None, scale: Scale, *, has_labels: bool
) -> Table:
    """Infer `kind` if it is None, and validate and normalize `table` for that kind.

    has_labels : whether the source named the columns, which in a matrix must then match the rows.
    """
    check_choice("scale", scale, get_args(Scale))
    row_count, column_count = table.values.shape
    if table.column_features and kind not in (None, "features"):
        raise table.make_error(f"categories are features, but the kind is {kind}")
    kind = "features" if table.column_features else kind
    order = None if kind == "features" else match_names(table.entities, table.columns)
    if order is not None:
        table = replace(table, columns=table.entities, values=table.values[:, order])
    if kind is None:
        is_square = order is not None or (not has_labels and row_count == column_count)
        if not (is_square := is_square or is_symmetric(table.values)):
            _check_near_match(table)
        kind = infer_kind(table) if is_square else "features"
    check_choice("kind", kind, get_args(TableKind))
    if kind == "features":
        return _scale_features(_drop_uninformative_columns(replace(table, kind=kind)), scale)
    if row_count != column_count:
        raise table.make_error(f"a {kind} table must be square, got {row_count} × {column_count}")
    if scale not in ("auto", "none"):
        raise table.make_error(f'scale "{scale}" applies only to features, but the kind is {kind}')
    table = replace(table, kind=kind, columns=table.entities)
    return _normalize_relation(table) if table.is_relation else _symmetrize_matrix(table)


def match_names(rows: Sequence[str], columns: Sequence[str]) -> list[int] | None:
    """Return the index in `columns` of each of `rows`, or None unless both have the same names.

    Names may differ in case, and as R's `make.names` changes them: "3 a-b" becomes "X3.a.b".
    """
    if len(rows) != len(columns):
        return None
    for normalize in (str, _normalize_name):
        indices = {normalize(name): index for index, name in enumerate(columns)}
        if sorted(indices) == sorted(keys := list(map(normalize, rows))):
            return [indices[key] for key in keys]
    return None


def _normalize_name(name: str) -> str:
    return re.sub(r"^X(?=[\W\d_])|[\W_]", "", name).casefold()


def _check_near_match(table: Table) -> None:
    """Raise `InductaError` if a few mismatched labels would make a matrix be read as features."""
    unmatched = sorted(set(table.columns) ^ set(table.entities))
    if 0 < len(unmatched) < 0.5 * len(table.entities):
        cause = f"the rows and columns have the same names except {format_name_list(unmatched)}"
        raise table.make_error(cause, "Make them match, or specify --kind")


def _normalize_relation(table: Table) -> Table:
    values = np.where(np.eye(len(table.values), dtype=bool), 0, table.values)
    invalid = np.argwhere(~np.isnan(values) & ((values < 0) | (values != values.round())))
    if len(invalid):
        row, column = invalid[0]
        raise table.make_error(
            f"the values of a relation must be counts, got {values[row, column]:g} "
            f"from {table.entities[row]!r} to {table.entities[column]!r}",
            "For graded values use --kind similarity or --kind distance",
        )
    if not np.nan_to_num(values).any():
        raise table.make_error("this relation has no links between different entities")
    if np.nan_to_num(table.values.diagonal()).any():
        table = table.with_note("Links from an entity to itself are not used.")
    if table.kind == "relation" and np.nanmax(values) > 1:
        return table.with_note(
            "Every count above 0 was read as a link.", values=np.minimum(values, 1)
        )
    return replace(table, values=values)


def _symmetrize_matrix(table: Table) -> Table:
    values = mirror_triangle(table.values)
    if table.kind == "similarity" and not values.diagonal().any():
        np.fill_diagonal(values, np.nan)
    empty = np.flatnonzero(np.isnan(values.diagonal()))
    values[empty, empty] = 0 if table.kind == "distance" else np.nanmax(values)
    if len(empty) and table.kind == "similarity":
        table = table.with_note(
            f"Large values mean near. The diagonal was set to the largest, {values.max():g}."
        )
    if np.isnan(values).any():
        pair = " and ".join(repr(table.entities[i]) for i in np.argwhere(np.isnan(values))[0])
        raise table.make_error(f"the {table.kind} of {pair} is missing", "Fill in every pair")
    if table.kind == "distance" and values.min() < 0:
        raise table.make_error(f"a distance is negative ({values.min():g})")
    if np.ptp(values) == 0 or values.max() <= 0:
        raise table.make_error("no two entities differ, or no value is positive")
    if not np.allclose(values, values.T):
        note = f"The matrix is asymmetric by up to {np.abs(values - values.T).max():.3g}"
        table = table.with_note(f"{note}, and was averaged with its transpose.")
    return replace(table, values=(values + values.T) / 2)


def _drop_columns(table: Table, mask: Bools, reason: str) -> Table:
    if not mask.any():
        return table
    names = np.array(table.columns, dtype=object)
    note = f"Ignored {format_name_list(list(names[mask]))}: {reason}."
    return table.with_note(note).select_columns(~mask)


def _drop_uninformative_columns(table: Table) -> Table:
    """Drop the empty columns, and the constant ones that are outside the others' range."""
    missing = np.isnan(table.values)
    table = _drop_columns(table, np.asarray(missing.all(axis=0)), "no values")
    if empty := [table.entities[row] for row in np.flatnonzero(missing.all(axis=1))]:
        raise table.make_error(
            f"there are no values for {format_name_list(empty)}",
            "Remove the rows, or omit them with --min-coverage",
        )
    minima, maxima = np.nanmin(table.values, axis=0), np.nanmax(table.values, axis=0)
    if (constant := minima == maxima).all():
        raise table.make_error("every column is constant, so the entities are indistinguishable")
    constant &= ~table.is_indicator
    outlying = constant & ((minima < minima[~constant].min()) | (maxima > maxima[~constant].max()))
    table = _drop_columns(table, outlying, "constant, and outside the range of the other columns")
    if count := int((constant & ~outlying).sum()):
        table = table.with_note(f"Constant columns, kept as features of all entities: {count}.")
    return table


def _scale_features(table: Table, scale: Scale) -> Table:
    """Rescale the columns as `scale` specifies; for `auto`, only if wide columns dominate."""
    values, is_indicator = table.values, table.is_indicator
    if is_indicator.all():
        return table
    origin = np.nanmin(values, axis=0)
    span = np.nanmax(values, axis=0) - origin
    if scale == "auto" and is_indicator.any():
        if np.isin(origin, (0, 1)).all() and np.isin(span, (0, 1)).all():
            return table
        table = table.with_note(
            "Each numeric column was scaled to run from 0 to 1, as categories do."
        )
    elif scale in ("auto", "none"):
        deviations = values - np.nanmedian(values)
        extent, variance = np.nanmax(np.abs(deviations), axis=0), np.nanmean(deviations**2, axis=0)
        wide = extent > _WIDE_RANGE_RATIO * np.percentile(extent[span > 0], 25)
        if variance[wide].sum() < _MIN_WIDE_VARIANCE_FRACTION * variance.sum():
            return table
        names = format_name_list([table.columns[column] for column in np.flatnonzero(wide)])
        fraction = f"{variance[wide].sum() / variance.sum():.0%} of the variance"
        if scale == "none":
            return table.with_note(f"{fraction} comes from columns on a wider scale: {names}.")
        table = table.with_note(
            f"Each column was scaled to run from 0 to 1, because {fraction} came from columns on a "
            f"wider scale: {names}. --scale none keeps the values as they are."
        )
    if scale == "standard":
        origin, span = np.nanmean(values, axis=0), np.nanstd(values, axis=0) * (span > 0)
    origin, span = np.where(is_indicator, 0, origin), np.where(is_indicator, 1, span)
    table = replace(table, values=(values - origin) / np.where(span > 0, span, 1))
    return _drop_columns(table, span == 0, "constant, so it cannot be scaled")


def drop_sparse_entities(table: Table, min_coverage: float) -> Table:
    """Drop the entities that have a value for less than `min_coverage` of the features."""
    first_columns = np.unique(table.feature_indices, return_index=True)[1]
    coverage = (~np.isnan(table.values[:, first_columns])).mean(axis=1)
    if (is_kept := coverage >= min_coverage).all():
        return table
    if not is_kept.any():
        cause = (
            f"min_coverage is {min_coverage:g}, and the greatest coverage is {coverage.max():.2f}"
        )
        raise table.make_error(cause)
    names = np.array(table.entities, dtype=object)
    note = f"Omitted {format_name_list(list(names[~is_kept]))}: too few values."
    return table.with_note(note, entities=tuple(names[is_kept]), values=table.values[is_kept])


def add_reverse_links(table: Table) -> Table:
    """Return the relation in which each pair has the greater of its two values in `table`."""
    if table.kind == "features":
        raise table.make_error("undirected applies to links between entities, got features")
    return replace(table, values=np.fmax(table.values, table.values.T))
