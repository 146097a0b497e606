"""The result of `compute_learning_curves`."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from inducta.core.formatting import format_table
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata
from inducta.stats.paired_tests import Variance, compute_t_estimate

METRIC_LABELS = {"accuracy": "Accuracy", "auc": "AUC", "spearman": "Spearman"}


class CurveRun(NamedTuple):
    """One model's value of the metric on one paradigm, or on `all`.

    size, seed : None for a model that was given, and not trained.
    words : the number of training words, which is `size` rounded up to a whole sentence.
    known : the metric on the `known_items`, whose words every model of every run knows.
    """

    model: str
    size: int | None
    seed: int | None
    words: int | None
    paradigm: str
    items: int
    value: float
    ties: int
    with_unknown_words: int
    known_items: int
    known: float


class CurvePoint(NamedTuple):
    """The means of `CurveRun` over seeds. `low` and `high` are a 95% interval over seeds."""

    model: str
    size: int | None
    seeds: int
    value: float
    low: float
    high: float
    ties: float
    with_unknown_words: float
    known: float


@dataclass(frozen=True, repr=False)
class LearningCurves:
    """Each learner's `metric` by corpus size and seed.

    metric : `accuracy`, or `auc` for labelled sentences, or `spearman` for rated ones.
    errors : the reason for skipping each row of the items, by index.
    """

    metric: str
    chance: float
    runs: tuple[CurveRun, ...]
    errors: dict[int, str]
    provenance: Provenance
    interrupted: bool

    @cached_property
    def points(self) -> list[CurvePoint]:
        """One point for each model and size, on all of the items."""
        groups: dict[tuple[str, int | None], list[CurveRun]] = defaultdict(list)
        for run in {run[:3]: run for run in self.runs}.values():  # `all` is each run's last row
            groups[run.model, run.size].append(run)
        points = []
        for key, runs in groups.items():
            values, count = [run.value for run in runs], len(runs)
            mean, low, high = statistics.fmean(values), math.nan, math.nan
            if count > 1 and not math.isnan(mean):
                variance = Variance(statistics.variance(values) / count, count - 1)
                _, low, high, _ = compute_t_estimate(mean, variance)
                low, high = max(low, -1.0 if self.metric == "spearman" else 0.0), min(high, 1.0)
            columns = zip(*((r.ties, r.with_unknown_words, r.known) for r in runs), strict=True)
            points.append(CurvePoint(*key, count, mean, low, high, *map(statistics.fmean, columns)))
        return points

    @property
    def notes(self) -> list[str]:
        """Sentences that state how to read the table."""
        last = self.runs[-1]
        guess = " A tie counts as a guess." * (self.metric == "accuracy")
        return [
            f"Chance is {self._format_value(self.chance)}.{guess}",
            f"Intervals are over seeds, for this corpus and these items ({last.items:,}).",
            f"Known items ({last.known_items:,}) have no word that any model of any size lacks.",
        ]

    def _format_value(self, value: float) -> str:
        if math.isnan(value):
            return ""
        return f"{value:.1%}" if self.metric == "accuracy" else f"{value:.3f}"

    def _serialize_row(self, row: CurveRun | CurvePoint) -> JsonObject:
        fields = row._asdict().items()
        return {
            self.metric if key == "value" else key: None if value != value else value
            for key, value in fields
        }

    def rows(self) -> Iterator[JsonObject]:
        """Yield one record for each model, size, seed and paradigm, for building a data frame."""
        return map(self._serialize_row, self.runs)

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Return the header and rows of a table with one row for each model and size."""
        rows = []
        for point in self.points:
            value, low, high = map(self._format_value, point[3:6])
            size = "" if point.size is None else f"{point.size:,}"
            counts = f"{point.ties:,.0f}", f"{point.with_unknown_words:,.0f}"
            interval, known = low and f"{low} to {high}", self._format_value(point.known)
            rows.append([point.model, size, str(point.seeds), value, interval, *counts, known])
        header = ["Model", "Words", "Seeds", METRIC_LABELS[self.metric], "95% interval", "Ties"]
        return [*header, "With unknown words", "On known items"], rows

    def to_json(self) -> JsonObject:
        """Return the result as JSON-serializable values."""
        return {
            "metric": self.metric,
            "chance": self.chance,
            "points": list(map(self._serialize_row, self.points)),
            "runs": list(self.rows()),
            "skipped": [{"item": i + 1, "error": error} for i, error in self.errors.items()],
        } | serialize_metadata(self)

    def __str__(self) -> str:
        return "\n".join([format_table(*self.table()), "", *self.notes])

    __repr__ = __str__
