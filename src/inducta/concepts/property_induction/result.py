"""The result of `generalize`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from textwrap import fill

from inducta.core.errors import InductaError, check_choice
from inducta.core.formatting import format_table
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata


@dataclass(frozen=True)
class ArgumentStrength:
    """An argument, P(conclusion | premises), its Monte Carlo standard error, and its rating."""

    premises: tuple[str, ...]
    conclusion: str
    probability: float
    error: float
    rating: float | None


@dataclass(frozen=True)
class WeightedSetting:
    """Values of a model's parameters, and their weight in the average of its predictions."""

    parameters: Mapping[str, float]
    weight: float


@dataclass(frozen=True)
class ModelFit:
    """The predictions of one process or baseline for all the arguments.

    fitted : the parameters that were fitted to the ratings. If there are any, `correlation` is
        cross-validated, while `predictions` use the values that are best on all the ratings.
    settings : what `predictions` average over, starting with the heaviest, which is `parameters`.
    """

    process: str
    baseline: bool
    parameters: Mapping[str, float]
    fitted: tuple[str, ...]
    predictions: tuple[float, ...]
    errors: tuple[float, ...]
    correlation: float | None
    interval: tuple[float, float] | None
    settings: tuple[WeightedSetting, ...] = ()

    @property
    def label(self) -> str:
        """The name of the model, marked if it is a baseline."""
        return self.process + " (baseline)" * self.baseline

    @property
    def parameter_text(self) -> str:
        """`parameters` as text."""
        values = ", ".join(f"{name} {value:.4g}" for name, value in self.parameters.items())
        if not self.fitted:
            return values
        method = f"the best of {len(self.settings)} averaged" if self.settings[1:] else "fitted"
        return f"{values or 'defaults'} ({method}; r is cross-validated)"

    @property
    def correlation_texts(self) -> tuple[str, str]:
        """`correlation` and `interval` as text."""
        if self.correlation is None or self.interval is None:
            return "-", "-"
        return f"{self.correlation:.3f}", "{:.2f} to {:.2f}".format(*self.interval)


@dataclass(frozen=True, repr=False)
class Generalization:
    """Each argument's strength under one process and, with ratings, each model's fit to them."""

    process: str
    arguments: tuple[ArgumentStrength, ...]
    models: tuple[ModelFit, ...]
    notes: tuple[str, ...]
    provenance: Provenance
    interrupted: bool = False  # Ctrl-C raises `RunCancelled`, so no result is partial

    def __getitem__(self, process: str) -> ModelFit:
        check_choice("process", process, [model.process for model in self.models])
        return next(model for model in self.models if model.process == process)

    @property
    def correlation(self) -> float | None:
        """Pearson's r between the predictions of `process` and the ratings, if there are any."""
        return self[self.process].correlation

    @property
    def best_model(self) -> ModelFit | None:
        """The model with the highest correlation with the ratings, if any has one."""
        rated = [model for model in self.models if model.correlation is not None]
        return max(rated, key=lambda model: model.correlation or 0, default=None)

    @property
    def probability(self) -> float:
        """P(conclusion | premises), for a result with exactly one argument."""
        if (count := len(self.arguments)) != 1:
            raise InductaError(f"probability needs one argument, got {count}; use .arguments")
        return self.arguments[0].probability

    def __float__(self) -> float:
        return self.probability

    @cached_property
    def is_rated(self) -> bool:
        """Whether any argument has a rating."""
        return any(argument.rating is not None for argument in self.arguments)

    def to_json(self) -> JsonObject:
        """Return the result as JSON-serializable values."""
        return {
            "process": self.process,
            "arguments": [asdict(argument) for argument in self.arguments],
            **({"correlation": self.correlation} if self.is_rated else {}),
            **({"best_model": best.process} if (best := self.best_model) else {}),
            "models": [asdict(model) for model in self.models],
            "notes": self.notes,
        } | serialize_metadata(self)

    def __str__(self) -> str:
        header = ["premises", "conclusion", self.process, "±", *["rating"] * self.is_rated]
        rows = [
            ["; ".join(a.premises), a.conclusion, f"{a.probability:#.3g}", f"{a.error:.1g}"]
            + ["-" if a.rating is None else f"{a.rating:.3g}"] * self.is_rated
            for a in self.arguments
        ]
        parts = [format_table(header, rows, text_columns=2)]
        if self.is_rated:
            rows = [[fit.label, fit.parameter_text, *fit.correlation_texts] for fit in self.models]
            parts.append(format_table(["model", "", "r", "95% interval"], rows, text_columns=2))
            if len(self.models) > 1 and (best := self.best_model):
                parts.append(f"The best fit is {best.label}.")
        elif parameter_text := self[self.process].parameter_text:
            parts.append(f"With {parameter_text}.")
        return "\n\n".join([*parts, "\n".join(fill(note, 100) for note in self.notes)]).rstrip()

    __repr__ = __str__
