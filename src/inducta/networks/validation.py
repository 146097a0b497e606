"""Validation of the hyperparameters that all networks have."""

import math

from inducta.core.errors import InductaError, check_range
from inducta.networks.cells import Cell, as_cell, check_step_shape

MAX_UNITS = 4096


def check_fraction(parameter: str, value: float | None) -> None:
    """Raise `InductaError` unless `value` is None or in [0, 1)."""
    if value is not None and not 0 <= value < 1:
        raise InductaError(f"{parameter} must be at least 0 and below 1, got {value}")


def check_positive(parameter: str, value: float | None) -> None:
    """Raise `InductaError` unless `value` is None, or finite and positive."""
    if value is not None and not 0 < value < math.inf:
        raise InductaError(f"{parameter} must be a finite number above 0, got {value}")


def validate_hyperparameters(
    cell: str | Cell, hidden: int, embedding: int, rate: float, *, is_predictor: bool = False
) -> Cell:
    """Check the layer sizes, the learning `rate` and `cell`, and return `cell` as a `Cell`.

    is_predictor : allow an `embedding` of 0, and a cell with memories.
    """
    cell = as_cell(cell)
    if cell.memories and not is_predictor:
        raise InductaError(
            f"the cell {cell.name!r} must have memories=0 in a gestalt, got {cell.memories}",
            remedy="Use a cell without memories",
        )
    check_range("hidden", hidden, 1, MAX_UNITS)
    check_range("embedding", embedding, 0 if is_predictor else 1, MAX_UNITS)
    check_positive("rate", rate)
    check_step_shape(cell, hidden)
    return cell
