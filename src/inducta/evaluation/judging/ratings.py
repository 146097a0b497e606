"""The result of `judge` for sentences with acceptability labels or graded ratings."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from inducta.core.array_types import Bools, Floats, Ints
from inducta.core.errors import InductaError
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject
from inducta.data.stimuli.items import AnyItem, ItemList, RatedSentence
from inducta.evaluation.judging.comparisons import compare_models
from inducta.evaluation.judging.item_groups import (
    ALL_PARADIGMS,
    ItemGroups,
    flag_unknown_words,
    number_values,
)
from inducta.evaluation.judging.predictions import TIE_TOLERANCE
from inducta.evaluation.judging.result import BaseJudgement
from inducta.evaluation.judging.trials import Trial
from inducta.stats.confidence_intervals import compute_fisher_interval, compute_wilson_interval
from inducta.stats.correlation import compute_pearson_r
from inducta.stats.rank_statistics import (
    compute_auc_pseudovalues,
    compute_mcc,
    compute_spearman_pseudovalues,
    count_correct,
    predict_held_out_labels,
)

_STATISTIC_HEADINGS = {
    "auc": "AUC",
    "mcc": "MCC",
    "accuracy": "Accuracy",
    "chance": "Majority",
    "spearman": "Spearman",
    "correlation": "Pearson",
}


class Ratings(NamedTuple):
    """The mean rating of each distinct sentence, and the index of the first item that has it."""

    values: Floats
    item_indices: Ints

    @classmethod
    def from_items(cls, items: Sequence[AnyItem]) -> Self:
        """Average the ratings of `items` over the rows, such as raters, of each sentence.

        Labels are averaged only if most sentences have several. Otherwise a sentence with both
        labels, of which CoLA has a few, counts once for each.
        """
        rated = [item for item in items if isinstance(item, RatedSentence)]
        ids = number_values(item.sentence for item in rated)
        if np.median(np.bincount(ids)) == 1 and all(item.rating in (0, 1) for item in rated):
            ids = number_values((item.sentence, item.rating) for item in rated)
        means = np.bincount(ids, [item.rating for item in rated]) / np.bincount(ids)
        ratings = cls(means, np.unique(ids, return_index=True)[1])
        if ratings.compute_pseudovalues(means, np.arange(len(means))) is None:
            cause = "the sentences must have both labels, or be at least 3 with different ratings"
            raise InductaError(cause)
        return ratings

    @property
    def metric(self) -> str:
        """`auc` for labels of 0 and 1, and `spearman` for graded ratings."""
        return "auc" if np.isin(self.values, (0, 1)).all() else "spearman"

    def compute_pseudovalues(self, scores: Floats, indices: Ints) -> Floats | None:
        """Return the pseudo-values of `metric` for the sentences at `indices`, if it is defined."""
        compute = (
            compute_auc_pseudovalues if self.metric == "auc" else compute_spearman_pseudovalues
        )
        rounded = np.round(scores[indices] / TIE_TOLERANCE)
        return compute(rounded, self.values[indices]) if len(indices) else None


class Agreement(NamedTuple):
    """How well a model's scores agree with the ratings of one paradigm's distinct sentences.

    statistics : for labels, `auc`, and the `mcc`, `accuracy` and `chance` of held-out thresholds;
        for graded ratings, `spearman` and Pearson's `correlation`. NaN where undefined.
    low, high : a 95% interval for the first of `statistics`.
    known : the same on the sentences whose words every model knows, if there are any.
    """

    paradigm: str
    items: int
    statistics: dict[str, float]
    low: float
    high: float
    known: Agreement | None = None

    @property
    def value(self) -> float:
        """The AUC for labels, or Spearman's correlation for graded ratings."""
        return next(iter(self.statistics.values()))

    def to_json(self) -> JsonObject:
        """Return the statistics as JSON-serializable values."""
        return {"items": self.items, **self.statistics, "low": self.low, "high": self.high}


@dataclass(frozen=True)
class ModelAgreement:
    """One model's results. `impossible` counts the sentences of probability 0."""

    name: str
    overall: Agreement
    paradigms: tuple[Agreement, ...]
    trials: tuple[Trial, ...]
    unknown: Counter[str]
    impossible: int

    def to_json(self) -> JsonObject:
        """Return the statistics as JSON-serializable values."""

        def serialize(row: Agreement) -> JsonObject:
            return row.to_json() | {"known": row.known and row.known.to_json()}

        return {
            "name": self.name,
            **serialize(self.overall),
            "impossible": self.impossible,
            "paradigms": [{"paradigm": row.paradigm} | serialize(row) for row in self.paradigms],
            "unknown": dict(self.unknown),
        }


class RatingJudgement(BaseJudgement[ModelAgreement]):
    """The result of `judge` for rated sentences: how well each of `models` agrees with `items`.

    comparisons : a paired test of the AUC, or of Spearman's correlation, for each two models.
    """

    _COLUMNS = ("model", "paradigm", "item", "sentence", "rating", "score", "unknown_words")
    _DIFFERENCE_FORMAT = "{:+.3f}"

    def _describe_trial(self, item: RatedSentence, trial: Trial) -> JsonObject:
        return {"sentence": item.sentence, "rating": item.rating, "score": trial.good}

    def _describe_scoring(self, score_name: str) -> list[str]:
        notes = [f"A sentence's score is its {score_name}."]
        if "auc" in self.models[0].overall.statistics:
            notes.append("MCC and accuracy use thresholds that are chosen on other sentences.")
        return notes

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Return the header and rows of a table with one row for each paradigm and model."""

        def format_value(value: float) -> str:
            return "" if math.isnan(value) else f"{value:.3f}"

        rows = []
        by_model = [
            [*(model.paradigms if len(model.paradigms) > 1 else ()), model.overall]
            for model in self.models
        ]
        for group in zip(*by_model, strict=True):
            for model, row in zip(self.models, group, strict=True):
                first, *others = map(format_value, row.statistics.values())
                interval = "" if math.isnan(row.low) else f"{row.low:.3f} to {row.high:.3f}"
                known = row.known and format_value(row.known.value)
                on_known = f"{known} of {row.known.items:,}" if known and row.known else ""
                labels = row.paradigm, model.name, f"{row.items:,}"
                rows.append([*labels, first, interval, *others, on_known])
        first, *others = (_STATISTIC_HEADINGS[key] for key in self.models[0].overall.statistics)
        return [
            "Paradigm",
            "Model",
            "Items",
            first,
            "95% interval",
            *others,
            "On known items",
        ], rows


def build_rating_judgement(
    items: ItemList,
    trials: Mapping[str, Sequence[Trial]],
    unknown: Mapping[str, Counter[str]],
    provenance: Provenance,
) -> RatingJudgement:
    """Summarize each model's `trials`, which has one for each of `items`."""
    ratings = Ratings.from_items(items)
    distinct = {name: [row[i] for i in ratings.item_indices] for name, row in trials.items()}
    flags = list(map(flag_unknown_words, distinct.values()))
    groups = ItemGroups.from_flags([items[i] for i in ratings.item_indices], flags)
    scores = {name: np.array([t.good for t in row], float) for name, row in distinct.items()}

    def evaluate_model(name: str) -> ModelAgreement:
        objectives = (compute_mcc, count_correct) if ratings.metric == "auc" else ()
        predictions = [predict_held_out_labels(scores[name], ratings.values, f) for f in objectives]

        def add_known(paradigm: str, indices: Ints) -> Agreement:
            overall, *known = (
                _compute_agreement(paradigm, ratings, scores[name], predictions, subset)
                for subset in (indices, groups.select_known(indices))
                if len(subset)
            )
            return overall._replace(known=next(iter(known), None))

        return ModelAgreement(
            name,
            add_known(ALL_PARADIGMS, groups.indices),
            tuple(add_known(*paradigm) for paradigm in groups.iter_paradigms()),
            tuple(trials[name]),
            unknown[name],
            int(np.isinf(scores[name]).sum()),
        )

    comparisons = compare_models(
        list(trials),
        lambda name, indices: ratings.compute_pseudovalues(scores[name], indices),
        groups,
        groups.indices,
        1 if ratings.metric == "auc" else 2,
    )
    return RatingJudgement(tuple(map(evaluate_model, trials)), items, provenance, comparisons)


def _compute_agreement(
    paradigm: str, ratings: Ratings, scores: Floats, predictions: Sequence[Bools], indices: Ints
) -> Agreement:
    """Return the agreement. `predictions` has any held-out labels, for MCC and accuracy."""
    pseudovalues, size = ratings.compute_pseudovalues(scores, indices), len(indices)
    value = math.nan if pseudovalues is None else float(pseudovalues.mean())
    targets, scores = ratings.values[indices], scores[indices]
    if not predictions:
        pearson = compute_pearson_r(scores, targets) if np.isfinite(scores).all() else math.nan
        # Spearman's correlation has 1.06 times the variance of Pearson's on Fisher's scale.
        interval = compute_fisher_interval(value, 3 + int((size - 3) / 1.06))
        return Agreement(paradigm, size, {"spearman": value, "correlation": pearson}, *interval)
    accepted, positives = predictions[0][indices], float(targets.sum())
    smaller_class = int(min(positives, size - positives))
    counts = np.array(targets[accepted].sum()), np.array((1 - targets)[accepted].sum())
    statistics = {
        "auc": value,
        "mcc": float(compute_mcc(*counts, positives, size - positives)) if smaller_class else value,
        "accuracy": float((predictions[1][indices] == targets).mean()),
        "chance": 1 - smaller_class / size,
    }
    interval = math.nan, math.nan
    if smaller_class:  # the variance of an AUC is at most that of a proportion of the smaller class
        successes = min(max(value, 0), 1) * smaller_class
        interval = compute_wilson_interval(successes, smaller_class)
    return Agreement(paradigm, size, statistics, *interval)
