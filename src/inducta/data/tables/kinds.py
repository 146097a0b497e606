"""Inferring what the values of a square table mean."""

import numpy as np

from inducta.core.array_types import Floats
from inducta.core.option_types import TableKind
from inducta.data.tables.table import Table

# The thresholds of the heuristics, chosen empirically.
_MAX_INTERMEDIATE_COUNT = 30  # entities tried as the intermediate point of a triangle
_TRIANGLE_TOLERANCE = 1.05  # the ratio of a direct to an indirect distance that is a violation
_MAX_VIOLATION_FRACTION = 0.03
_MIN_UNTIED_FRACTION = 0.1  # of the pairs; distances between different entities are rarely 0
_MIN_SYMMETRY_CORRELATION = 0.8  # between a matrix of distances and its transpose
_MAX_TRANSITIVITY_Z_SCORE = 3.0


def infer_kind(table: Table) -> TableKind:
    """Infer the kind of a square `table` from its diagonal, symmetry and value range."""
    values, mask = table.values, ~np.eye(len(table.values), dtype=bool)
    diagonal, off_diagonal = values.diagonal(), values[mask & ~np.isnan(values)]
    names_match = table.columns == table.entities
    if np.isin(off_diagonal, (0, 1)).all():
        if names_match or is_symmetric(values) or len(set(np.nan_to_num(diagonal))) == 1:
            return "relation"
        cause = "this square table of 0 and 1 could be features, or links between its rows"
        raise table.make_error(cause, "Specify --kind features or --kind relation")
    if not np.nan_to_num(diagonal).any():
        if (off_diagonal >= 0).all() and (kind := _infer_hollow_kind(values)):
            return kind
    elif is_symmetric(mirror_triangle(values), 0) or _is_diagonal_largest(values):
        return "distance" if np.nanmax(diagonal) < off_diagonal.min() else "similarity"
    elif not names_match:
        return "features"
    cause = "the diagonal of this square table does not show whether large values mean near or far"
    raise table.make_error(cause, "Specify --kind similarity, --kind distance or --kind counts")


def is_symmetric(values: Floats, min_size: int = 4) -> bool:
    """Return whether `values` is a symmetric matrix with at least `min_size` rows."""
    is_square = values.shape[0] == values.shape[1] >= min_size
    return is_square and bool(np.allclose(values, values.T, equal_nan=True))


def mirror_triangle(values: Floats) -> Floats:
    """Fill the missing cells of `values`, or a triangle that is all 0, from its transpose."""
    for triangle in (np.tri(len(values), k=-1, dtype=bool), ~np.tri(len(values), dtype=bool)):
        if len(values) > 2 and not values[triangle].any() and values.T[triangle].all():
            return np.where(triangle, values.T, values)
    return np.where(np.isnan(values), values.T, values)


def _is_diagonal_largest(values: Floats) -> bool:
    row_maxima = np.nan_to_num(values, nan=-np.inf).max(axis=1)
    return bool((values.diagonal() >= row_maxima).mean() > 0.5)


def _infer_hollow_kind(values: Floats) -> TableKind | None:
    """Return the kind of non-negative `values` with a zero or empty diagonal, if it is clear."""
    mask = ~np.eye(len(values), dtype=bool)
    are_integers = not (np.nan_to_num(values) % 1).any()
    mirrored = np.where(mask, mirror_triangle(values), 0)
    is_complete = not np.isnan(mirrored).any()
    if (zero_fraction := _compute_untied_fraction(mirrored)) > 0 and are_integers:
        return "counts"
    if zero_fraction >= _MIN_UNTIED_FRACTION:
        return "similarity"
    if not _is_nearly_symmetric(mirrored):
        return "counts" if are_integers else None
    if are_integers and not np.allclose(mirrored, mirrored.T, equal_nan=True):
        return None if _is_metric(mirrored) else "counts"
    if are_integers and ((values == 0) & (mirrored > 0)).any():  # or a strict dominance order
        return None if _is_metric(mirrored) else "counts"
    if np.isnan(values.diagonal()).any() or (are_integers and not _is_metric(mirrored)):
        return None
    is_transitive = is_complete and _compute_transitivity(mirrored) > _MAX_TRANSITIVITY_Z_SCORE
    return None if is_transitive else "distance"


def _compute_untied_fraction(values: Floats) -> float:
    """Return the fraction of pairs with the value 0 whose rows differ, as no distance allows."""
    row_ids = np.unique(np.nan_to_num(values, nan=-1), axis=0, return_inverse=True)[1].ravel()
    is_untied = (values == 0) & (row_ids[:, None] != row_ids)
    return float(is_untied.sum() / (values.size - len(values)))


def _is_nearly_symmetric(values: Floats) -> bool:
    upper = ~np.tri(len(values), dtype=bool) & ~np.isnan(values)
    first, second = values[upper], values.T[upper]
    variance = np.concatenate([first, second]).var()
    return bool(((first - second) ** 2).mean() <= 2 * (1 - _MIN_SYMMETRY_CORRELATION) * variance)


def _is_metric(distances: Floats) -> bool:
    """Return whether `distances` approximately satisfy the triangle inequality."""
    violation_fractions = [
        (distances > _TRIANGLE_TOLERANCE * (distances[:, via, None] + distances[via])).mean()
        for via in range(min(len(distances), _MAX_INTERMEDIATE_COUNT))
    ]
    return bool(np.mean(violation_fractions) < _MAX_VIOLATION_FRACTION)


def _compute_transitivity(values: Floats) -> float:
    """Return a z-score for the tendency of large values to form triangles, as strong ties do.

    It is the sum over triangles of the product of three residuals, after each entity's own effect
    is removed. It is near 0 for independent values, and negative for structured distances.
    """
    if (n := len(values)) < 5:
        return 0.0
    values = (values + values.T) / 2
    effects = (values.sum(axis=1) - values.sum() / (2 * n - 2)) / (n - 2)
    residuals = (values - effects - effects[:, None]) * ~np.eye(n, dtype=bool)
    if (deviation := np.sqrt((residuals**2).sum() / (n * (n - 1)))) < 1e-9 * values.max():
        return 0.0
    residuals /= deviation
    triangle_count = n * (n - 1) * (n - 2) / 6
    return float((residuals @ residuals * residuals).sum() / 6 / np.sqrt(triangle_count))
