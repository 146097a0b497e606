"""The result of `judge` for forced choices and SyntaxGym suites."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Ints
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject
from inducta.data.stimuli.items import AnyItem, Item, ItemList, SuiteItem
from inducta.evaluation.judging.comparisons import ModelComparison, compare_models
from inducta.evaluation.judging.item_groups import (
    ALL_PARADIGMS,
    ItemGroups,
    flag_unknown_words,
    number_values,
)
from inducta.evaluation.judging.predictions import compute_chance
from inducta.evaluation.judging.result import BaseJudgement
from inducta.evaluation.judging.trials import Trial
from inducta.stats.confidence_intervals import compute_wilson_interval


class Accuracy(NamedTuple):
    """A model's accuracy on one paradigm, with a 95% Wilson interval.

    accuracy : the mean credit, in which a tie counts as a guess. `right` does not count ties.
    known : the same on the items whose words every model knows, if there are any.
    """

    paradigm: str
    items: int
    right: int
    ties: int
    accuracy: float
    low: float
    high: float
    chance: float
    with_unknown_words: int
    known: Accuracy | None = None

    def to_json(self) -> JsonObject:
        """Return the fields other than `paradigm` as JSON-serializable values."""

        def serialize(row: Accuracy) -> JsonObject:
            return {k: v for k, v in row._asdict().items() if k not in ("paradigm", "known")}

        return serialize(self) | {"known": self.known and serialize(self.known)}


class PredictionAccuracy(NamedTuple):
    """The mean credit of one prediction of a suite."""

    paradigm: str
    formula: str
    items: int
    accuracy: float


@dataclass(frozen=True)
class ModelEvaluation:
    """One model's results. `unknown` counts out-of-vocabulary words in the distinct sentences."""

    name: str
    overall: Accuracy
    paradigms: tuple[Accuracy, ...]
    trials: tuple[Trial, ...]
    unknown: Counter[str]
    predictions: tuple[PredictionAccuracy, ...]

    @property
    def accuracy(self) -> float:
        """The fraction of all items that the model gets right, counting a tie as a guess."""
        return self.overall.accuracy

    @property
    def accuracies(self) -> tuple[Accuracy, ...]:
        """The accuracy on each paradigm, if there are several, and then overall."""
        return (*(self.paradigms if len(self.paradigms) > 1 else ()), self.overall)

    def to_json(self) -> JsonObject:
        """Return the accuracies as JSON-serializable values."""
        return {
            "name": self.name,
            **self.overall.to_json(),
            "paradigms": [{"paradigm": row.paradigm} | row.to_json() for row in self.paradigms],
            "unknown": dict(self.unknown),
            "predictions": [row._asdict() for row in self.predictions],
        }


class Judgement(BaseJudgement[ModelEvaluation]):
    """The result of `judge`: the accuracy of each of `models` on `items`.

    comparisons : a paired test for each two models.
    """

    _COLUMNS = (
        *("model", "paradigm", "item", "good", "choices"),
        *("good_log_prob", "best_bad_log_prob", "outcome", "unknown_words", "credit"),
    )
    _DIFFERENCE_FORMAT = "{:+.1%}"

    def _describe_trial(self, item: Item | SuiteItem, trial: Trial) -> JsonObject:
        return {
            "good": item.choices[0] if isinstance(item, Item) else None,
            "choices": len(item.choices if isinstance(item, Item) else item.conditions),
            "good_log_prob": trial.good,
            "best_bad_log_prob": trial.best_bad,
            "outcome": trial.outcome,
            "credit": trial.credit,
        }

    def _describe_scoring(self, score_name: str) -> list[str]:
        notes = []
        if any(isinstance(item, Item) for item in self.items):
            notes.append(f"Sentences are compared by {score_name}.")
        if formulas := {row.formula for row in self.models[0].predictions}:
            subject = formulas.pop() if len(formulas) == 1 else "each of its predictions"
            notes.append(f"An item is right if {subject} holds for the surprisals of its regions.")
        return [*notes, "A tie counts as a guess."]

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Return the header and rows of a table with one row for each paradigm and model."""
        rows = [
            [
                *(row.paradigm, model.name, f"{row.items:,}", f"{row.accuracy:.1%}"),
                *(f"{100 * row.low:.1f}–{row.high:.1%}", f"{row.chance:.1%}"),
                *(f"{row.ties:,}", f"{row.with_unknown_words:,}"),
                f"{row.known.accuracy:.1%} of {row.known.items:,}" if row.known else "",
            ]
            for group in zip(*(model.accuracies for model in self.models), strict=True)
            for model, row in zip(self.models, group, strict=True)
        ]
        header = ["Paradigm", "Model", "Items", "Accuracy", "95% interval", "Chance", "Ties"]
        return [*header, "With unknown words", "On known items"], rows


def get_chance(item: AnyItem) -> float:
    """Return the probability that a guess gets `item` right, which is NaN for a rated sentence."""
    if isinstance(item, SuiteItem):
        return compute_chance(tuple(prediction.formula for prediction in item.predictions))
    return 1 / len(item.choices) if isinstance(item, Item) else float("nan")


def build_judgement(
    items: ItemList,
    trials: Mapping[str, Sequence[Trial]],
    unknown: Mapping[str, Counter[str]],
    provenance: Provenance,
) -> Judgement:
    """Summarize each model's `trials`, which has one for each of `items`."""
    flags = {name: flag_unknown_words(row) for name, row in trials.items()}
    groups = ItemGroups.from_flags(items, list(flags.values()))
    chances = np.array(list(map(get_chance, items)))
    credits = {name: np.array([trial.credit for trial in row]) for name, row in trials.items()}

    def evaluate_model(name: str) -> ModelEvaluation:
        def compute_accuracy(paradigm: str, indices: Ints) -> Accuracy:
            values, size = credits[name][indices], len(indices)
            right, wrong, total = int((values == 1).sum()), int((values == 0).sum()), values.sum()
            return Accuracy(
                *(paradigm, size, right, size - right - wrong, float(total / size)),
                *compute_wilson_interval(float(total), size),
                *(statistics.fmean(chances[indices].tolist()), int(flags[name][indices].sum())),
            )

        def add_known(paradigm: str, indices: Ints) -> Accuracy:
            known_indices = groups.select_known(indices)
            known = compute_accuracy(paradigm, known_indices) if len(known_indices) else None
            return compute_accuracy(paradigm, indices)._replace(known=known)

        return ModelEvaluation(
            name,
            add_known(ALL_PARADIGMS, groups.indices),
            tuple(add_known(*paradigm) for paradigm in groups.iter_paradigms()),
            tuple(trials[name]),
            unknown[name],
            _summarize_predictions(items, trials[name]),
        )

    comparisons: tuple[ModelComparison, ...] = ()
    if len(trials) > 1:
        units = number_values(items)
        comparisons = compare_models(list(trials), lambda n, i: credits[n][i], groups, units, 1)
    return Judgement(tuple(map(evaluate_model, trials)), items, provenance, comparisons)


def _summarize_predictions(
    items: Sequence[AnyItem], trials: Sequence[Trial]
) -> tuple[PredictionAccuracy, ...]:
    credits: dict[tuple[str, str], list[float]] = defaultdict(list)
    for item, trial in zip(items, trials, strict=True):
        if isinstance(item, SuiteItem):
            for prediction, credit in zip(item.predictions, trial.prediction_credits, strict=True):
                credits[item.paradigm, prediction.text].append(credit)
    return tuple(
        PredictionAccuracy(*key, len(values), statistics.fmean(values))
        for key, values in credits.items()
    )
