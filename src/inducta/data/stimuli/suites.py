"""Reading SyntaxGym test suites, as JSON or as a table with one region in each row."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

lazy import msgspec

from inducta.core.errors import InductaError, add_error_location
from inducta.data.corpora.corpus import Sentence, as_sentence
from inducta.data.spreadsheets.number_parsing import parse_number
from inducta.data.spreadsheets.sheet import Sheet
from inducta.data.stimuli.items import (
    PARADIGM_HEADINGS,
    Condition,
    ItemRow,
    RegionMetric,
    SuiteItem,
)
from inducta.data.stimuli.predictions import Prediction, list_regions, parse_prediction
lazy from inducta.data.stimuli.suite_schema import SuiteDocument

REGION_HEADINGS = ("region_number", "region")
_ITEM_HEADINGS = ("item_number", "item")
_CONDITION_HEADINGS = ("condition_name", "condition")
_CONTENT_HEADINGS = ("content", "text", "words", "word")
_BAD_CONDITION = re.compile(r"(?i)mis(?=match)|un(?=gram|accept)|im(?=plaus)|in(?=correct)")
"""The prefix by which the name of a bad condition differs from that of its good counterpart."""


def is_suite_document(document: object) -> bool:
    """Return whether the JSON value `document` is meant as a suite."""
    keys = document.keys() if isinstance(document, Mapping) else set()
    return "items" in keys and not keys.isdisjoint(["meta", "region_meta", "predictions"])


def parse_suite_document(
    document: Any, paradigm: str, predictions: Sequence[Prediction]
) -> Iterator[ItemRow]:
    """Yield the items of the JSON value `document`. Any `predictions` replace its own."""
    try:
        suite = msgspec.convert(document, SuiteDocument, strict=False)
    except msgspec.ValidationError as error:
        raise InductaError(f"this is not a SyntaxGym suite ({error})") from error
    texts = (entry if isinstance(entry, str) else entry.formula for entry in suite.predictions)
    predictions = predictions or list(map(parse_prediction, texts))
    for item in suite.items:
        regions = [
            (condition.condition_name, region.region_number, region.content)
            for condition in item.conditions
            for region in condition.regions
        ]
        yield _build_item(suite.meta.name or paradigm, regions, predictions, suite.meta.metric)


def parse_suite_sheet(
    sheet: Sheet, paradigm: str, predictions: Sequence[Prediction]
) -> Iterator[ItemRow]:
    """Yield the items of `sheet`. Any `predictions` replace those of its `prediction` column."""
    headings = _ITEM_HEADINGS, _CONDITION_HEADINGS, REGION_HEADINGS, _CONTENT_HEADINGS
    columns = [sheet.require_column(*alternatives) for alternatives in headings]
    paradigm_column = sheet.find_column(*PARADIGM_HEADINGS, "suite")
    prediction_column = sheet.find_column("prediction", "formula")
    regions: dict[tuple[str, str], list[tuple[str, int, str]]] = {}
    formulas: dict[tuple[str, str], list[Prediction]] = {}
    parse_cached = cache(parse_prediction)
    for line, cells in (row for row in sheet.rows if any(row.cells)):
        item, condition, region, content = (cells[column] for column in columns)
        number = parse_number(region)
        if not (item and condition and number is not None and number.is_integer()):
            cause = "expected an item, a condition and a region number"
            raise sheet.make_error(f"{cause}, got {item!r}, {condition!r} and {region!r}", line)
        suite = (paradigm_column is not None and cells[paradigm_column]) or paradigm
        regions.setdefault((suite, item), []).append((condition, int(number), content))
        if prediction_column is not None and cells[prediction_column]:
            with add_error_location(sheet.name, line):
                prediction = parse_cached(cells[prediction_column])
            formulas.setdefault((suite, item), []).append(prediction)
    by_suite: dict[str, dict[Prediction, None]] = {}
    for (suite, _), entries in formulas.items():
        by_suite.setdefault(suite, {}).update(dict.fromkeys(entries))
    for (suite, item), item_regions in regions.items():
        selected = predictions or formulas.get((suite, item)) or by_suite.get(suite, ())
        yield _find_missing_row(item_regions) or _build_item(
            suite, item_regions, list(dict.fromkeys(selected)), "sum"
        )


def _find_missing_row(regions: Sequence[tuple[str, int, str]]) -> str | None:
    """Return a message if a condition skips a region that another condition of the item has."""
    numbers: dict[str, set[int]] = {}
    for name, number, _ in regions:
        numbers.setdefault(name, set()).add(number)
    all_numbers = set[int]().union(*numbers.values())
    for name, present in numbers.items():
        if (first := min(all_numbers - present, default=math.inf)) < max(present):
            return f"its condition {name!r} has no row for region {first}, which may be left empty"
    return None


def _build_item(
    paradigm: str,
    regions: Iterable[tuple[str, int, str]],
    predictions: Sequence[Prediction],
    metric: RegionMetric,
) -> ItemRow:
    """Return the item of the (condition, number, content) `regions`, or the reason for none."""
    conditions: dict[str, dict[int, Sentence]] = {}
    for name, number, content in regions:
        if number in conditions.setdefault(name, {}):
            return f"its condition {name!r} has region {number} twice"
        conditions[name][number] = as_sentence(content)
    predictions = predictions or _infer_predictions(conditions)
    for name, region in list_regions(*(prediction.formula for prediction in predictions)):
        if name not in conditions:
            return f"it has no condition {name!r}"
        if region is not None and region not in conditions[name]:
            return f"its condition {name!r} has no region {region}"
    if not predictions:
        return "it has no prediction; pass --prediction, such as '(2;%a%) < (2;%b%)'"
    ordered = (Condition(name, tuple(sorted(words.items()))) for name, words in conditions.items())
    return SuiteItem(paradigm, tuple(ordered), tuple(predictions), metric)


def _infer_predictions(conditions: Mapping[str, Mapping[int, Sentence]]) -> list[Prediction]:
    """Predict that `mismatch` is more surprising than `match` from the first region that differs.

    Other pairs of names follow `_BAD_CONDITION`, or have `bad` and `good`.
    """
    names = {name.lower(): name for name in conditions}
    predictions = []
    for bad in conditions:
        good = names.get(_BAD_CONDITION.sub("", bad).lower().replace("bad", "good"), bad)
        differences = conditions[good].items() ^ conditions[bad].items()
        if good != bad and conditions[good] and conditions[bad]:
            start = min((number for number, _ in differences), default=min(conditions[good]))
            sums = (
                " + ".join(f"({n};%{name}%)" for n in sorted(conditions[name]) if n >= start) or "0"
                for name in (good, bad)
            )
            predictions.append(parse_prediction(" < ".join(sums)))
    return predictions
