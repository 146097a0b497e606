"""Detecting integer columns that may be category codes, and not quantities.

Entities that are alike share values under both readings. Only if the values are quantities are
their unequal values also close together.
"""

from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Bools, Floats, Ints
from inducta.data.tables.options import LayoutOptions
from inducta.data.tables.table import Table, format_name_list

_MIN_FEATURE_FRACTION = 0.2
"""Fewer candidate columns than this fraction of the features have little effect on a structure."""
_MAX_PAIR_COUNT, _MAX_COLUMN_COUNT = 3000, 150
_PERMUTATION_COUNT = 20
_MIN_EQUALITY_Z_SCORE = 5.0
_MIN_ORDER_RATIO = 0.35
"""The least agreement on the size of differences, relative to that on equality, of quantities."""
_NEIGHBOR_FRACTION = 0.2  # of the pairs
_MAX_NEIGHBOR_GAP = -0.4  # in standard deviations; a smaller mean gap indicates quantities
_GAP_PSEUDOCOUNT = 10
_MIN_COUNTED_COLUMNS, _MIN_COUNTED_FRACTION = 5, 0.8  # of columns numbered by first appearance


class _Agreement(NamedTuple):
    """How well a pair's other columns predict its values in one column.

    equality, order : for whether the values differ, and for the gap between unequal values.
    neighbor_gap : the mean z-score of the gaps in the pairs that have the most equal values.
    """

    equality: float
    order: float
    neighbor_gap: float


def check_integer_codes(table: Table, options: LayoutOptions) -> None:
    """Raise `InductaError` if undeclared integer columns have structure, but only as categories."""
    candidates = [
        column
        for column in np.flatnonzero(~table.is_indicator)
        if _could_be_codes(table.values[:, column])
        and options.is_declared_categorical(table.columns[column]) is None
    ]
    if len(candidates) < max(2, _MIN_FEATURE_FRACTION * (table.feature_indices.max() + 1)):
        return
    if _do_values_resemble_codes(table.values[:, candidates]):
        names = format_name_list([table.columns[column] for column in candidates], 3)
        raise table.make_error(
            f"the integers under {names} could be category codes or quantities",
            "Specify --categorical all or --numeric all, and name any exceptions with the other",
        )


def _do_values_resemble_codes(values: Floats) -> bool:
    rng = np.random.default_rng(0)
    values = values[:, rng.permutation(values.shape[1])[:_MAX_COLUMN_COUNT]]
    if 2 * (values == 0).sum() > (~np.isnan(values)).sum():  # counts, in which 0 is absence
        return False
    if sum(map(_is_numbered_by_appearance, values.T)) >= max(
        _MIN_COUNTED_COLUMNS, _MIN_COUNTED_FRACTION * values.shape[1]
    ):
        return True
    pairs = _sample_pairs(values, rng)
    agreement = _compute_agreement(values, pairs)
    if agreement.order >= _MIN_ORDER_RATIO * agreement.equality:
        return False
    if agreement.neighbor_gap < _MAX_NEIGHBOR_GAP:
        return False
    null: list[float] = []
    for _ in range(_PERMUTATION_COUNT):
        mismatches = _standardize_mismatches(
            _compute_differences(_shuffle_observed(values, rng), pairs)
        )
        null.append(_correlate_with_others(mismatches, mismatches))
        if null[-1] >= agreement.equality:  # no permutation's own z-score can reach the threshold
            return False
    return bool(agreement.equality > np.mean(null) + _MIN_EQUALITY_Z_SCORE * np.std(null) + 1e-9)


def _is_numbered_by_appearance(column: Floats) -> bool:
    """Return whether each new value in `column` is the last plus 1, as coders assign them."""
    first_values = list(dict.fromkeys(column[~np.isnan(column)].tolist()))
    return bool((np.diff(first_values) == 1).all())


def _could_be_codes(column: Floats) -> bool:
    observed = column[~np.isnan(column)]
    if (observed < 0).any() or (observed % 1).any():
        return False
    return 2 < len(np.unique(observed)) < len(observed)


def _sample_pairs(values: Floats, rng: np.random.Generator) -> Ints:
    """Return (2, pair_count) row indices: all pairs, or a sample that favours complete rows."""
    row_count = len(values)
    if row_count * (row_count - 1) <= 2 * _MAX_PAIR_COUNT:
        return np.array(np.triu_indices(row_count, 1))
    weights = (~np.isnan(values)).sum(axis=1) ** 2.0
    pairs = rng.choice(row_count, (2, _MAX_PAIR_COUNT), p=weights / weights.sum())
    return pairs[:, pairs[0] != pairs[1]]


def _shuffle_observed(values: Floats, rng: np.random.Generator) -> Floats:
    shuffled = values.copy()
    for column in shuffled.T:
        is_observed = ~np.isnan(column)
        column[is_observed] = rng.permutation(column[is_observed])
    return shuffled


def _compute_differences(values: Floats, pairs: Ints) -> Floats:
    return np.abs(values[pairs[0]] - values[pairs[1]])


def _standardize_mismatches(differences: Floats) -> Floats:
    return _standardize((differences > 0).astype(float), ~np.isnan(differences))


def _compute_agreement(values: Floats, pairs: Ints) -> _Agreement:
    differences = _compute_differences(values, pairs)
    is_observed, is_unequal = ~np.isnan(differences), differences > 0
    mismatches = _standardize_mismatches(differences)
    gaps = _standardize(differences, is_unequal)
    mismatch_totals = mismatches.sum(axis=1)
    is_near = mismatch_totals <= np.quantile(mismatch_totals, _NEIGHBOR_FRACTION)
    return _Agreement(
        _correlate_with_others(mismatches, mismatches),
        _correlate_with_others(gaps, _standardize(differences, is_observed)),
        float(gaps[is_near].sum() / (is_unequal[is_near].sum() + _GAP_PSEUDOCOUNT)),
    )


def _standardize(values: Floats, mask: Bools) -> Floats:
    """Return the z-scores of each column's `values` inside `mask`, and 0 outside it."""
    counts = np.maximum(mask.sum(axis=0), 1)
    deviations = np.where(mask, values - np.where(mask, values, 0).sum(axis=0) / counts, 0)
    return deviations / np.maximum(np.sqrt((deviations**2).sum(axis=0) / counts), 1e-9)


def _correlate_with_others(targets: Floats, predictors: Floats) -> float:
    """Return the mean product of each column of `targets` with the other `predictors`' sum."""
    others = predictors.sum(axis=1, keepdims=True) - predictors
    return float((targets * others).sum() / max((targets**2).sum(), 1e-9))
