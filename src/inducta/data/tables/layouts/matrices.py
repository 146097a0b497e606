"""Restoring a square matrix that R or SciPy exported in another shape."""

import math
from dataclasses import replace

import numpy as np

from inducta.core.option_types import TableKind
from inducta.data.tables.table import Table, format_name_list, generate_names
from inducta.data.tables.validation import match_names

_MIN_CONDENSED_SIZE = 4
"""In entities. A column of 1 or 3 values is not taken for a condensed matrix."""


def restore_matrix(table: Table, kind: TableKind | None) -> Table:
    """Return the square matrix that the wide `table` encodes, or else `table` itself."""
    if kind == "features" or table.column_features:
        return table
    if len(table.columns) == 1:
        return _expand_condensed(table, kind)
    if table.entities[:-1] == table.columns[1:] and table.columns[0] not in table.entities:
        return _expand_lower_triangle(table)
    return _select_list_component(table)


def _expand_condensed(table: Table, kind: TableKind | None) -> Table:
    """Expand a column with one value per pair, in the order of R's `dist` and SciPy's `pdist`."""
    pair_count = len(table.entities)
    size = math.isqrt(2 * pair_count) + 1
    numberings = (generate_names("e", pair_count), generate_names("", pair_count))
    is_numbered = table.entities in (*numberings, tuple(map(str, range(pair_count))))
    if size < _MIN_CONDENSED_SIZE or math.comb(size, 2) != pair_count or not is_numbered:
        return table
    if kind not in ("distance", "similarity"):
        raise table.make_error(
            f"these {pair_count:,} values could be one feature, or the distances among {size:,} "
            "entities as R's dist lists them",
            "Specify --kind features or --kind distance, or export as.matrix(d) with its names",
        )
    values = np.full((size, size), np.nan)
    values[np.triu_indices(size, 1)] = table.values[:, 0]
    names = generate_names("e", size)
    note = f"Read as one value for each pair of {size:,} entities."
    return table.with_note(note, entities=names, columns=names, values=values)


def _expand_lower_triangle(table: Table) -> Table:
    """Expand distances as R prints them, without the first row and the last column."""
    if not np.isnan(table.values[np.triu_indices(len(table.values), 1)]).all():
        return table
    names = (table.columns[0], *table.entities)
    values = np.pad(table.values, ((1, 0), (0, 1)), constant_values=np.nan)
    np.fill_diagonal(values, 0)
    return replace(table, entities=names, columns=names, values=values)


def _select_list_component(table: Table) -> Table:
    """Select the matrix of an R list, whose headings are a component's name, a dot and a row's."""
    components: dict[str, dict[int, str]] = {}
    for column, heading in enumerate(table.columns):
        component, dot, name = heading.partition(".")
        if dot:
            components.setdefault(component, {})[column] = name
    for component, names in components.items():
        # Numbered rows would also match repeated measurements, such as trial.1 and trial.2.
        if table.entities[0].isdecimal() or not match_names(table.entities, list(names.values())):
            continue
        others = table.select_columns(~np.isin(np.arange(len(table.columns)), list(names)))
        other_names = format_name_list(others.columns)
        if (others.values != others.values[0]).any():
            cause = f"the columns {component}.* form a square matrix, beside {other_names}"
            remedy = "Exclude the other columns with --ignore, or specify --kind features"
            raise table.make_error(cause, remedy)
        matrix = replace(table, columns=tuple(names.values()), values=table.values[:, list(names)])
        return matrix.with_note(f"Ignored {other_names}: constant.") if others.columns else matrix
    return table
