"""Reading inductive arguments, and resolving their names to the entities of a structure."""

import math
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from statistics import fmean
from typing import Any, NamedTuple

from inducta.core.errors import InductaError
from inducta.core.protocols import DataFrame, PathLike
from inducta.data.spreadsheets.number_parsing import parse_numeric_columns
from inducta.data.spreadsheets.reader import parse_sheet, read_sheet
from inducta.data.spreadsheets.sheet import Sheet
from inducta.data.tables.layouts.headings import RATER_HEADINGS
from inducta.data.tables.reader import convert_frame_to_sheet, read_table_file

Claims = tuple[tuple[int, bool], ...]
"""Pairs of an entity index and whether the entity has the property."""
type NameList = str | Iterable[str]
"""Names, or one string with `;` between them."""
type ArgumentsLike = PathLike | DataFrame | Iterable[Argument | Sequence[Any]]

_PREMISE_HEADINGS, _CONCLUSION_HEADINGS = ("premises", "premise"), ("conclusion", "conclusions")


@dataclass(frozen=True)
class Argument:
    """Premises, which `not ` negates; a conclusion; and optionally the mean human rating."""

    premises: tuple[str, ...]
    conclusion: str
    rating: float | None = None
    file: str | None = field(default=None, compare=False, repr=False)
    line: int | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return f"{'; '.join(self.premises)} → {self.conclusion}"


class Query(NamedTuple):
    """An argument over entity indices. `covering` is the smallest group that contains them all."""

    premises: Claims
    conclusion: Claims
    covering: tuple[int, ...]
    text: str


class UnknownNameError(InductaError):
    """An argument names an entity or a group that does not exist."""


def _split_names(names: NameList) -> tuple[str, ...]:
    parts = names.split(";") if isinstance(names, str) else map(str, names)
    return tuple(filter(None, map(str.strip, parts)))


def read_arguments(
    source: ArgumentsLike, *, encoding: str | None = None
) -> tuple[list[Argument], list[str]]:
    """Return the arguments in a file, a frame or a list of tuples, and notes on reading them."""
    if isinstance(source, str | os.PathLike):
        file, headings = read_table_file(source), _PREMISE_HEADINGS + _CONCLUSION_HEADINGS
        return _convert_sheet(parse_sheet(file, expected_headings=headings, encoding=encoding))
    if isinstance(source, DataFrame):
        return _convert_sheet(convert_frame_to_sheet(source))
    try:
        return [a if isinstance(a, Argument) else _make_argument(*a) for a in source], []
    except (TypeError, ValueError) as error:
        cause = f"each of arguments must be (premises, conclusion[, rating]): {error}"
        raise InductaError(cause) from error


def _make_argument(premises: NameList, conclusion: object, rating: float | None = None) -> Argument:
    is_rated = rating is not None and math.isfinite(rating)
    return Argument(_split_names(premises), str(conclusion).strip(), rating if is_rated else None)


def _convert_sheet(sheet: Sheet) -> tuple[list[Argument], list[str]]:
    """Average the ratings of equal arguments. With a rater column, premise order is ignored."""
    premises, conclusion = (
        sheet.require_column(*_PREMISE_HEADINGS),
        sheet.require_column(*_CONCLUSION_HEADINGS),
    )
    column, has_raters = (
        sheet.find_column("rating", "strength"),
        sheet.find_column(*RATER_HEADINGS) is not None,
    )
    values = [math.nan] * len(sheet.rows)
    if column is not None:
        values = parse_numeric_columns(sheet, [column])[:, 0].tolist()
    merged: dict[object, tuple[Argument, list[float]]] = {}
    for row, value in zip(sheet.rows, values, strict=True):
        names = _split_names(row.cells[premises])
        argument = Argument(names, row.cells[conclusion], None, sheet.name, row.line)
        keys = [_normalize_name(name) for name in names]
        key = (*(sorted(keys) if has_raters else keys), _normalize_name(argument.conclusion))
        _, ratings = merged.setdefault(row.line if column is None else key, (argument, []))
        ratings += [value] * math.isfinite(value)
    notes = [f"Skipped {part}." for part in sheet.skipped]
    if len(merged) < len(sheet.rows):
        notes.append(f"{len(sheet.rows):,} ratings were averaged into {len(merged):,} arguments.")
    return [replace(a, rating=fmean(rs) if rs else None) for a, rs in merged.values()], notes


def read_groups(path: PathLike, encoding: str | None = None) -> dict[str, list[str]]:
    """Read groups from a table with the columns `group` and `name` (or `members`, split at `;`)."""
    sheet = read_sheet(path, expected_headings=["group"], encoding=encoding)
    group, member = (
        sheet.require_column("group"),
        sheet.require_column("name", "member", "members", "entity"),
    )
    groups: dict[str, list[str]] = {}
    for row in sheet.rows:
        groups.setdefault(row.cells[group], []).extend(_split_names(row.cells[member]))
    if not groups:
        raise InductaError("the table of groups has no rows", file=path)
    return groups


def _normalize_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").casefold().split())


class NameResolver:
    """Maps names of entities and groups to indices, ignoring letter case and `_` for a space."""

    def __init__(
        self, entities: Sequence[str], groups: Mapping[str, NameList], aliases: Mapping[str, str]
    ) -> None:
        self.entities = entities
        self.universal_group: str | None = None
        """The one undefined group, which is assumed to contain every entity."""
        self._indices = {_normalize_name(name): index for index, name in enumerate(entities)}
        self._indices |= {name: index for index, name in enumerate(entities)}
        self._indices |= {_normalize_name(a): self._resolve_entity(n) for a, n in aliases.items()}
        self._groups: dict[str, tuple[int, ...]] = {}
        for group, names in groups.items():
            if not (members := set(map(self._resolve_entity, _split_names(names)))):
                raise InductaError(f"group {group!r} has no members")
            self._groups[_normalize_name(group).removeprefix("all ")] = tuple(sorted(members))

    def _find_entity(self, name: str) -> int | None:
        return self._indices.get(name, self._indices.get(_normalize_name(name)))

    def _resolve_entity(self, name: str) -> int:
        if (index := self._find_entity(name)) is not None:
            return index
        key, entities = _normalize_name(name), {_normalize_name(e): e for e in self.entities}
        remedy = "Omit such arguments with --skip-unknown, or define a group with --group"
        completions = [entity for entity in entities if entity.startswith(key)]
        if matches := completions or get_close_matches(key, entities):
            closest = entities[matches[0]]
            remedy = f"If it is {closest!r}, correct it or add --alias '{name}={closest}'"
        raise UnknownNameError(f"the structure has no entity {name!r}", remedy=remedy)

    def _resolve_members(self, name: str) -> tuple[int, ...]:
        group = (key := _normalize_name(name)).removeprefix("all ")
        is_group = group in self._groups or re.match(r"all\b", key)
        if self._find_entity(name) is not None or not is_group:
            return (self._resolve_entity(name),)
        if group in self._groups:
            return self._groups[group]
        if group != "all":
            if matches := get_close_matches(group, self._groups, cutoff=0.75):
                remedy = f"The closest match is {matches[0]!r}"
                raise UnknownNameError(f"group {group!r} is not defined", remedy=remedy)
            if self.universal_group not in (None, group):
                raise InductaError(
                    f"'all {self.universal_group}' and 'all {group}' cannot both mean every entity",
                    remedy=f"List the members, as in --group '{group}=a;b;c'",
                )
            self.universal_group = group
        return tuple(range(len(self.entities)))

    def _resolve_claims(self, text: str) -> Claims:
        negation = self._find_entity(text) is None and re.match(r"not\s+", text, re.IGNORECASE)
        members = self._resolve_members(text[negation.end() :] if negation else text)
        if negation and len(members) > 1:
            raise InductaError(f"{text!r} negates a group", remedy="Negate each member by name")
        return tuple((entity, not negation) for entity in members)

    def resolve_argument(self, argument: Argument) -> Query:
        """Resolve the names in `argument`. An error gives the argument's file and line."""
        try:
            if not argument.conclusion:
                raise InductaError("the argument has no conclusion")
            premises = sorted({c for text in argument.premises for c in self._resolve_claims(text)})
            if len(dict(premises)) < len(premises):
                raise InductaError(f"the premises of '{argument}' contradict each other")
            conclusion = self._resolve_claims(argument.conclusion)
        except InductaError as error:
            error.file, error.line = argument.file, argument.line
            raise
        mentioned = {entity for entity, _ in (*premises, *conclusion)}
        supersets = [group for group in self._groups.values() if mentioned <= set(group)]
        covering = min(supersets, key=len, default=tuple(range(len(self.entities))))
        return Query(tuple(premises), conclusion, covering, str(argument))
