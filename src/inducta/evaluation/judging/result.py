"""The base class of the results of `judge`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from inducta.core.errors import check_choice
from inducta.core.formatting import format_table
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.stimuli.items import ItemList
from inducta.evaluation.judging.comparisons import ModelComparison
from inducta.evaluation.judging.trials import Trial


class ModelResult(Protocol):
    """The results of one model, with one trial for each item."""

    @property
    def name(self) -> str: ...

    @property
    def trials(self) -> tuple[Trial, ...]: ...

    def to_json(self) -> JsonObject: ...


@dataclass(frozen=True, repr=False)
class BaseJudgement[Model: ModelResult](ABC):
    """The results of `models` on `items`, and a paired test for each two models."""

    models: tuple[Model, ...]
    items: ItemList
    provenance: Provenance
    comparisons: tuple[ModelComparison, ...]
    interrupted = False
    _COLUMNS: ClassVar[tuple[str, ...]]
    _DIFFERENCE_FORMAT: ClassVar[str]

    @abstractmethod
    def table(self) -> tuple[list[str], list[list[str]]]:
        """Return the header and rows of a table with one row for each paradigm and model."""

    @abstractmethod
    def _describe_trial(self, item: Any, trial: Trial) -> JsonObject:
        """Return the values of `_COLUMNS` that are specific to the type of `item`."""

    @abstractmethod
    def _describe_scoring(self, score_name: str) -> list[str]:
        """Return sentences that state how the items were scored."""

    @property
    def errors(self) -> dict[int, str]:
        """The reason for skipping each row that was not judged, by index."""
        return self.items.errors

    @property
    def notes(self) -> list[str]:
        """Sentences that state how the items were judged."""
        options = self.provenance.options
        relative = " relative to a unigram model" if options["frequency_corpus"] else ""
        notes = self._describe_scoring(f"log probability per {options['per']}{relative}")
        notes.append("Known items have no word that any model lacks.")
        if self.comparisons and self.comparisons[0].overall.unit == "paradigm":
            notes.append("Paired tests take the paradigms as a sample, and generalize over them.")
        elif self.comparisons:
            notes.append("Paired tests take the items as a sample from their one paradigm.")
        return notes

    def __getitem__(self, name: str) -> Model:
        check_choice("model", name, by_name := {model.name: model for model in self.models})
        return by_name[name]

    def rows(self) -> Iterator[JsonObject]:
        """Yield one record for each model and row, blank or not, for building a data frame."""
        errors = self.errors
        for model in self.models:
            trials = iter(model.trials)
            for index, item in enumerate(self.items.rows):
                record = dict.fromkeys(self._COLUMNS) | {"model": model.name, "item": index + 1}
                if isinstance(item, tuple):
                    record |= self._describe_trial(item, trial := next(trials))
                    record |= {"paradigm": item.paradigm, "unknown_words": trial.unknown_word_count}
                yield record | ({"error": errors.get(index, "")} if errors else {})

    def tabulate_comparisons(self) -> tuple[list[str], list[list[str]]]:
        """Return the header and rows of a table of `comparisons`, on all items and known ones."""
        rows, format_value = [], self._DIFFERENCE_FORMAT.format
        for first, second, overall, known, paradigms in self.comparisons:
            signs = [test.difference > 0 for test in paradigms if test.decided]
            counts = f"{sum(signs)} : {len(signs) - sum(signs)} of {len(paradigms)}"
            subsets = [("all", overall, counts if len(paradigms) > 1 else "")]
            if known and known.items < overall.items:
                subsets.append(("known", known, ""))
            for label, test, wins in subsets:
                better = (first if test.difference > 0 else second) if test.decided else "undecided"
                interval = f"{format_value(test.low)} to {format_value(test.high)}"
                numbers = format_value(test.difference), interval, f"{test.p_value:.2g}"
                rows.append([f"{first} − {second}", label, better, *numbers, wins])
        header = ["Models", "Items", "Better", "Difference", "95% interval", "p", "Paradigms won"]
        return header, rows

    def to_json(self) -> JsonObject:
        """Return the result as JSON-serializable values."""
        return {
            "models": [model.to_json() for model in self.models],
            "comparisons": [comparison.to_json() for comparison in self.comparisons],
            "skipped": [{"item": i + 1, "error": error} for i, error in self.errors.items()],
        } | serialize_metadata(self)

    def __str__(self) -> str:
        parts = [format_table(*self.table(), text_columns=2)]
        if self.comparisons:
            parts.append(format_table(*self.tabulate_comparisons(), text_columns=3))
        return "\n\n".join([*parts, "\n".join(self.notes)])

    __repr__ = __str__
