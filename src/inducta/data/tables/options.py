"""The options that say how to interpret the cells of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from inducta.core.errors import InductaError, check_choice
from inducta.core.option_types import TableKind
from inducta.data.spreadsheets.sheet import Sheet, normalize_heading

Unlisted = Literal["absent", "missing"]
type Conditions = Mapping[str, str | Sequence[str]] | Sequence[str]
ALL_FEATURES = "all"


@dataclass(frozen=True)
class LayoutOptions:
    """The parameters of `read_table` that apply before the cells are converted to numbers.

    typed_categorical : the headings of the columns that a data frame types as categorical.
    """

    kind: TableKind | None = None
    transpose: bool = False
    ignore: Sequence[str] = ()
    long: Sequence[str] | None = None
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    value_separator: str | None = None
    unlisted: Unlisted | None = None
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    name_column: str | None = None
    undirected: bool = False
    typed_categorical: frozenset[str] = frozenset()

    def is_declared_categorical(self, feature: str) -> bool | None:
        """Return whether `feature` is categorical or numeric by these options, or None if neither.

        A feature's own name takes precedence over `ALL_FEATURES`.
        """
        for name in (normalize_heading(feature), ALL_FEATURES):
            if name in map(normalize_heading, self.categorical):
                return True
            if name in map(normalize_heading, self.numeric):
                return False
        return feature in self.typed_categorical or None

    def check_declared_features(self, features: Sequence[str]) -> None:
        """Raise `InductaError` unless `categorical` and `numeric` name distinct `features`."""
        known = {ALL_FEATURES, *map(normalize_heading, features)}
        for parameter, names in {"categorical": self.categorical, "numeric": self.numeric}.items():
            for name in names:
                if normalize_heading(name) not in known:
                    check_choice(parameter, name, [ALL_FEATURES, *features])
        if both := sorted(set(self.categorical) & set(self.numeric)):
            raise InductaError(f"categorical and numeric both name {both[0]!r}")


def parse_conditions(where: Conditions) -> dict[str, list[str]]:
    """Return the accepted values of each column, from a mapping or from `COLUMN=VALUE` strings."""
    if isinstance(where, Mapping):
        return {
            column: list(map(str, values)) if isinstance(values, list | tuple) else [str(values)]
            for column, values in where.items()
        }
    conditions: dict[str, list[str]] = {}
    for condition in [where] if isinstance(where, str) else where:
        column, equals_sign, value = condition.partition("=")
        if not equals_sign:
            raise InductaError(f"where must be COLUMN=VALUE, got {condition!r}")
        conditions.setdefault(column.strip(), []).append(value.strip())
    return conditions


def filter_rows(sheet: Sheet, where: Mapping[str, Sequence[str]]) -> Sheet:
    """Return `sheet` with the rows that have an accepted value, in any case, in every column."""
    for heading, values in where.items():
        column = sheet.require_column(heading)
        present = {cell.casefold(): cell for cell in sheet.get_cells(column)}
        for value in values:
            if value.casefold() not in present:
                check_choice(f"where {heading}", value, sorted(present.values()))
        accepted = {value.casefold() for value in values}
        rows = tuple(row for row in sheet.rows if row.cells[column].casefold() in accepted)
        sheet = replace(sheet, rows=rows)
    return sheet
