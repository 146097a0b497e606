"""Recognizing categorical features, and encoding each as one indicator column per category."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.data.spreadsheets.number_parsing import is_text
from inducta.data.spreadsheets.workbooks import check_cell_count
from inducta.data.tables.table import Table, format_name_list

_MISSING = frozenset(["", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "."])
_DASHES = frozenset("-–—")
"""Missing, except in a feature that also has the value "+"."""
_LIST_SEPARATOR = re.compile(r"[;|]")
_WEAK_SEPARATOR = re.compile(r"[/&,+]| or | and ")
"""These also occur inside the names of categories."""
_STATE_SET = re.compile(r"[{(](\d[\d ,]*)[})]")
"""A polymorphic or uncertain character as Nexus writes it: (01) or {0 1}."""
_MAX_CASE_SENSITIVE_LENGTH = 2
"""In characters. Short codes, such as cognate classes and genotypes, can differ only in case."""


class CategoricalFeature(NamedTuple):
    """The observations of a feature: the index of an entity, and its categories, for each."""

    name: str
    entity_indices: Ints
    categories: Sequence[Sequence[str]]


def is_categorical(cells: Sequence[str]) -> bool:
    """Return whether `cells` are categories, as opposed to numbers with perhaps a few typos."""
    with suppress(ValueError):  # the usual case, and much faster than `is_text`
        sum(map(float, filter(None, set(cells))))
        return False
    counts = Counter(cells)
    if not (texts := [cell for cell in counts if is_text(cell)]):
        return False
    numerals = {cell for cell in counts.keys() - texts if any(map(str.isdigit, cell))}
    if sum(counts[cell] for cell in texts) > sum(counts[cell] for cell in numerals):
        return True
    lists = split_values(list(counts), None)
    return all(part.isdecimal() and len(part) < 3 for parts in lists for part in parts)


def split_values(cells: Sequence[str], separator: str | None) -> list[tuple[str, ...]]:
    """Return the categories in each of one feature's `cells`. A missing cell has none.

    separator : the text between two values. If None, ";" and "|" always separate values, and
        "/", "&", ",", "+", "or" and "and" do if every part also occurs in another cell.
    """
    distinct = dict.fromkeys(cells)
    missing = _MISSING if "+" in distinct else _MISSING | _DASHES
    parts = {cell: _split_cell(cell, separator) for cell in distinct if cell not in missing}
    if separator is None:
        pieces = {
            part: [piece.strip() for piece in _WEAK_SEPARATOR.split(part)]
            for cell_parts in parts.values()
            for part in cell_parts
        }
        counts = Counter(piece for split in pieces.values() for piece in set(split))
        for part, split in pieces.items():
            if not all(piece.isdecimal() or (piece and counts[piece] > 1) for piece in split):
                pieces[part] = [part]
        parts = {cell: [p for part in parts[cell] for p in pieces[part]] for cell in parts}
    spellings: dict[str, str] = {}
    categories = {
        cell: tuple(
            spellings.setdefault(_normalize_category(part), part)
            for part in cell_parts
            if part not in missing
        )
        for cell, cell_parts in parts.items()
    }
    return [categories.get(cell, ()) for cell in cells]


def _split_cell(cell: str, separator: str | None) -> list[str]:
    if separator is not None:
        return [part.strip() for part in cell.split(separator)] if separator else [cell]
    if states := _STATE_SET.fullmatch(cell):
        return re.findall(r"\d" if states[1].isdecimal() else r"\d+", states[1])
    # pandas writes the integers of a column that has missing cells as 1.0, 2.0, ...
    return [re.sub(r"^(\d+)\.0$", r"\1", part.strip()) for part in _LIST_SEPARATOR.split(cell)]


def _normalize_category(category: str) -> str:
    category = unicodedata.normalize("NFKC", category) if category.isdecimal() else category
    return category.casefold() if len(category) > _MAX_CASE_SENSITIVE_LENGTH else category


def append_indicators(
    table: Table, features: Sequence[CategoricalFeature], *, has_raters: bool = False
) -> Table:
    """Return `table`, whose columns are numeric, with the indicator columns of `features`.

    An entity has every category that it is observed with or, if `has_raters`, the fraction of its
    observations with that category. A feature that cannot tell which entities are alike is omitted.
    """
    if duplicates := [name for name, n in Counter(f.name for f in features).items() if n > 1]:
        raise table.make_error(f"feature names are duplicated: {format_name_list(duplicates)}")
    blocks, columns = [table.values], list(table.columns)
    column_features: list[str | None] = [None] * len(columns)
    omitted, multivalued_count = [], 0
    for feature in features:
        pairs = {
            (entity, category)
            for entity, categories in zip(
                feature.entity_indices.tolist(), feature.categories, strict=True
            )
            for category in categories
        }
        categories = sorted({category for _, category in pairs})
        if not 1 < len(categories) < len(pairs):
            omitted.append(feature.name)
            continue
        check_cell_count(len(table.entities), len(columns) + len(categories), table.name)
        blocks.append(_encode_feature(feature, categories, len(table.entities), has_raters))
        multivalued_count += int(((blocks[-1] > 0).sum(axis=1) > 1).sum())
        columns += [f"{feature.name}={category}" for category in categories]
        column_features += [feature.name] * len(categories)
    if omitted:
        reason = "all entities have the same category, or no two have"
        table = table.with_note(f"Ignored {format_name_list(omitted)}: {reason}.")
    if not (names := [name for name in dict.fromkeys(column_features) if name is not None]):
        return table
    table = table.with_note(f"Read as categories: {format_name_list(names)}.")
    if multivalued_count:
        table = table.with_note(f"Cells with several categories: {multivalued_count:,}.")
    values = np.hstack(blocks)
    return replace(
        table, columns=tuple(columns), values=values, column_features=tuple(column_features)
    )


def _encode_feature(
    feature: CategoricalFeature, categories: list[str], entity_count: int, has_raters: bool
) -> Floats:
    """Return the (entity_count, len(categories)) indicators, with NaN for unobserved entities."""
    columns = {category: column for column, category in enumerate(categories)}
    counts = np.zeros((entity_count, len(categories)))
    observation_counts = np.zeros((entity_count, 1))
    for entity, observed in zip(feature.entity_indices.tolist(), feature.categories, strict=True):
        observation_counts[entity, 0] += bool(observed)
        for category in set(observed):
            counts[entity, columns[category]] += 1
    values = counts / np.maximum(observation_counts, 1) if has_raters else np.minimum(counts, 1)
    return np.where(observation_counts > 0, values, np.nan)
