"""The `Table` type: numeric data about named entities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from inducta.core.array_types import Bools, Floats, Ints
from inducta.core.errors import InductaError
from inducta.core.option_types import TableKind
from inducta.core.provenance import compute_sha256

_DESCRIPTIONS = {
    "features": "features",
    "similarity": "similarities",
    "distance": "distances",
    "relation": "a binary relation",
    "counts": "counts of interactions",
}


@dataclass(frozen=True, eq=False)
class Table:
    """A matrix with one row per entity, and NaN for missing cells.

    notes : descriptions of what the reader inferred, corrected or ignored.
    column_features : for each column, the categorical feature that it is an indicator of, or None
        if it is numeric. Empty if every column is numeric.
    aliases : the entity that each other name refers to, such as a language's Glottocode.
    """

    entities: tuple[str, ...]
    columns: tuple[str, ...]
    values: Floats
    kind: TableKind = "features"
    name: str = "the table"
    notes: tuple[str, ...] = ()
    column_features: tuple[str | None, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_indicator(self) -> Bools:
        """Whether each column is the 0/1 indicator of one category of a categorical feature."""
        features = self.column_features or (None,) * len(self.columns)
        return np.array([feature is not None for feature in features], dtype=bool)

    @property
    def feature_indices(self) -> Ints:
        """The index of each column's feature. The indicators of one feature share an index."""
        features = self.column_features or (None,) * len(self.columns)
        keys = [column if name is None else name for column, name in enumerate(features)]
        indices = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        return np.array([indices[key] for key in keys], dtype=int)

    @property
    def is_relation(self) -> bool:
        """Whether each cell is a link from the row's entity to the column's entity."""
        return self.kind in ("relation", "counts")

    @property
    def sha256(self) -> str:
        """A hash of the entity names and the values, independent of the file format."""
        names = "\0".join(self.entities).encode()
        return compute_sha256(names + np.nan_to_num(self.values).tobytes())

    def with_note(self, note: str, **changes: object) -> Table:
        """Return a copy with the fields in `changes` replaced, and `note` appended to `notes`."""
        return replace(self, notes=(*self.notes, note), **changes)  # type: ignore[arg-type]

    def select_columns(self, selection: Bools | Ints) -> Table:
        """Return a copy with the columns in `selection`, a mask or an array of indices."""
        indices = np.arange(len(self.columns))[selection]
        features = tuple(self.column_features[i] for i in indices) if self.column_features else ()
        columns = tuple(self.columns[i] for i in indices)
        values = self.values[:, indices]
        return replace(self, columns=columns, values=values, column_features=features)

    def make_error(self, cause: str, remedy: str | None = None) -> InductaError:
        """Return an `InductaError` that names this table as its file."""
        return InductaError(cause, file=self.name, remedy=remedy)

    def __str__(self) -> str:
        first_columns = np.unique(self.feature_indices, return_index=True)[1]
        shape = f"{len(self.entities):,} × {len(first_columns):,}"
        if categorical_count := int(self.is_indicator[first_columns].sum()):
            shape += f", {categorical_count:,} categorical"
        missing_fraction = np.isnan(self.values[:, first_columns]).mean()
        if missing_fraction and self.kind == "features":
            shape += f", {missing_fraction:.1%} missing"
        return f"{self.name}, read as {_DESCRIPTIONS[self.kind]} ({shape})"

    __repr__ = __str__


def format_name_list(names: Sequence[str], max_count: int = 5) -> str:
    """Return the first `max_count` of `names`, quoted, and the count of the others."""
    remainder = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(map(repr, names[:max_count])) + remainder


def generate_names(prefix: str, count: int) -> tuple[str, ...]:
    """Return `count` default names for rows or columns: `prefix` followed by 1, 2, ..."""
    return tuple(f"{prefix}{index + 1}" for index in range(count))
