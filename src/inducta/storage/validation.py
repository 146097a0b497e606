"""Validation of deserialized fields and arrays. Kernels do no bounds checks of their own.

Each function raises `ValueError`, which `translate_load_errors` reports as a corrupt file.
"""

from collections.abc import Mapping, Sequence
from typing import Any, get_type_hints

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import msgspec

MAX_MAGNITUDE = 1e100
"""Above any real count, weight or length, while sums and products of a few stay finite."""


def require_valid(condition: object, message: str) -> None:
    """Raise `ValueError(message)` unless `condition` is true."""
    if not condition:
        raise ValueError(message)


def validate_array(
    values: Mapping[str, Any],
    name: str,
    dtype: type,
    shape: Sequence[int | None],
    minimum: ArrayLike = 0,
    maximum: ArrayLike = MAX_MAGNITUDE,
) -> NDArray[Any]:
    """Return `values[name]` as `dtype`, checking its bounds and `shape` (None is any length)."""
    array = np.asarray(values[name])
    kinds = "iu" if np.issubdtype(dtype, np.integer) else "iuf"
    message = f"{name} must have type {np.dtype(dtype)}, got {array.dtype}"
    require_valid(array.dtype.kind in kinds or not array.size, message)
    if array.shape == (0,):  # JSON does not preserve the trailing dimensions of an empty array
        array = array.reshape(0, *(length or 0 for length in shape[1:]))
    lengths = zip(shape, array.shape, strict=False)
    matches = all(expected in (None, actual) for expected, actual in lengths)
    message = f"{name} must have shape {tuple(shape)}, got {array.shape}"
    require_valid(array.ndim == len(shape) and matches, message)
    if not (in_range := (array >= minimum) & (array <= maximum)).all():
        raise ValueError(f"{name} has the out-of-range value {array[~in_range].flat[0]}")
    return array.astype(dtype, order="C", copy=False)


def validate_field(fields: Mapping[str, Any], name: str, annotation: object) -> Any:
    """Return the JSON value `fields[name]`, checking that it has the type `annotation`."""
    try:
        msgspec.convert(fields[name], annotation)
    except msgspec.ValidationError as error:
        raise ValueError(f"{name}: {error}") from error
    return fields[name]


def validate_dataclass[T](cls: type[T], fields: Mapping[str, Any], **trusted: object) -> T:
    """Construct `cls` from type-checked `fields` and from unchecked `trusted` arguments."""
    annotations = get_type_hints(cls)
    validated = {name: validate_field(fields, name, annotations[name]) for name in fields}
    return cls(**validated, **trusted)
