"""The held-out gain of surprisal in a linear regression of reading times.

The gain of regression b over regression a is log(error_a / error_b) / 2, for their cross-validated
mean squared errors. It is the difference in Gaussian log likelihood, in nats per word. Its variance
has one term for the sample of texts, and one for the sample of subjects.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.formatting import format_count, format_table
from inducta.core.result import JsonObject
from inducta.stats.paired_tests import (
    SIGNIFICANCE_LEVEL,
    Estimate,
    Variance,
    adjust_holm,
    compute_cluster_variance,
    compute_t_estimate,
)

_MIN_GAIN = 1e-9
"""A smaller gain, in nats per word, is rounding error."""
_RANK_TOLERANCE = 1e-10
"""Directions of the normal equations with a smaller relative singular value are collinear."""


class Observations(NamedTuple):
    """Reading times, each with the index of its word and of its subject. Each word has one."""

    times: Floats
    words: Ints
    subjects: Ints


class Gain(NamedTuple):
    """A model's gain over the baseline, in nats per word, with a 95% interval.

    p_value : adjusted for the number of models by Holm's method.
    slope : the time added by one bit of surprisal, summed over the word and its spillover. It is
        NaN if the baseline already determines the surprisals.
    """

    name: str
    gain: float
    low: float
    high: float
    p_value: float
    decided: bool
    slope: float


class GainComparison(NamedTuple):
    """The gain of `first` minus that of `second`. `p_value` is adjusted for the number of pairs."""

    first: str
    second: str
    difference: float
    low: float
    high: float
    p_value: float
    decided: bool


@dataclass(frozen=True, repr=False)
class ReadingTimeFit:
    """How well each model's surprisal predicts reading times, beyond word length and frequency.

    excluded : the number of words that are left out of the regression, by reason.
    """

    models: tuple[Gain, ...]
    comparisons: tuple[GainComparison, ...]
    words: int
    subjects: int
    folds: int
    excluded: Mapping[str, int]

    def require_agreement(self, other: ReadingTimeFit) -> ReadingTimeFit:
        """Return a copy in which a test is decided only if `other` decides it in the same way."""

        def combine[Row: (Gain, GainComparison)](row: Row, other_row: Row) -> Row:
            agrees = (row.low + row.high > 0) == (other_row.low + other_row.high > 0)
            p_value = max(row.p_value, other_row.p_value) if agrees else 1.0
            return row._replace(p_value=p_value, decided=p_value < SIGNIFICANCE_LEVEL)

        return replace(
            self,
            models=tuple(map(combine, self.models, other.models, strict=True)),
            comparisons=tuple(map(combine, self.comparisons, other.comparisons, strict=True)),
        )

    def to_json(self) -> JsonObject:
        """Return the gains as JSON-serializable values."""
        return vars(self) | {
            "models": [row._asdict() for row in self.models],
            "comparisons": [row._asdict() for row in self.comparisons],
        }

    def __str__(self) -> str:
        def format_row(name: str, row: Gain | GainComparison, slope: str) -> list[str]:
            value = row.gain if isinstance(row, Gain) else row.difference
            interval, verdict = f"{row.low:.4f} to {row.high:.4f}", "yes" if row.decided else "no"
            return [name, f"{value:.4f}", interval, f"{row.p_value:.2g}", verdict, slope]

        rows = [
            format_row(row.name, row, f"{row.slope:.3g}" if row.gain else "") for row in self.models
        ]
        rows += [format_row(f"{row.first} − {row.second}", row, "") for row in self.comparisons]
        header = ["Model", "Gain", "95% interval", "p", "Decided", "Time per bit"]
        note = (
            "Gain is the held-out log likelihood of the reading times beyond length and frequency,"
            f" in nats per word ({format_count(self.words, 'word')}, {self.folds} folds)."
        )
        excluded = [f"Excluded ({reason}): {count:,}." for reason, count in self.excluded.items()]
        return "\n".join([format_table(header, rows), "", note, *excluded])

    __repr__ = __str__


def estimate_gains(
    observations: Observations,
    baseline: Floats,
    surprisals: Mapping[str, Floats],
    folds: Ints,
    excluded: Mapping[str, int],
) -> ReadingTimeFit:
    """Compare the regression on `baseline` with those that add each model's `surprisals`.

    baseline, surprisals : (word_count, predictor_count) arrays.
    folds : the fold of each word, from 0. Words of different folds are assumed independent.
    """
    _, words, subjects = observations
    times = _remove_subject_means(observations)
    reading_counts = np.bincount(words)
    means = np.bincount(words, times) / reading_counts
    influences = (times - means[words]) / reading_counts[words] / len(means)
    subject_count = int(subjects.max()) + 1

    def compare_residuals(worse: Floats, better: Floats) -> Estimate:
        worse_error, better_error = (max(float(r @ r) / len(r), 1e-300) for r in (worse, better))
        if abs(gain := math.log(worse_error / better_error) / 2) < _MIN_GAIN:
            return Estimate(0.0, 0.0, 0.0, 1.0)
        by_word = (worse**2 / worse_error - better**2 / better_error) / 2
        variances = [compute_cluster_variance(by_word, folds)]
        if subject_count > 1:
            gradient = worse / worse_error - better / better_error
            by_subject = np.bincount(subjects, gradient[words] * influences)
            variance = float(by_subject @ by_subject) * subject_count / (subject_count - 1)
            variances.append(Variance(variance, subject_count - 1))
        return compute_t_estimate(gain, *variances)

    baseline_residuals, _ = _cross_validate(baseline, means, folds)
    residuals, slopes = {}, {}
    for name, columns in surprisals.items():
        residuals[name], weights = _cross_validate(np.hstack([columns, baseline]), means, folds)
        slopes[name] = float(weights[: columns.shape[1]].sum())
    gains = [compare_residuals(baseline_residuals, values) for values in residuals.values()]
    p_values = adjust_holm([gain.p_value if gain.value > 0 else 1.0 for gain in gains])
    models = tuple(
        Gain(name, *gain[:3], p, p < SIGNIFICANCE_LEVEL, slopes[name] if gain.value else math.nan)
        for name, gain, p in zip(surprisals, gains, p_values, strict=True)
    )
    pairs = list(combinations(surprisals, 2))
    differences = [
        compare_residuals(residuals[second], residuals[first]) for first, second in pairs
    ]
    # Between two models without a gain, a difference is only the cost of fitting noise.
    has_gain = {model.name: model.gain > 0 for model in models}
    p_values = adjust_holm(
        [
            difference.p_value if has_gain[first] or has_gain[second] else 1.0
            for (first, second), difference in zip(pairs, differences, strict=True)
        ]
    )
    comparisons = tuple(
        GainComparison(*pair, *difference[:3], p, p < SIGNIFICANCE_LEVEL)
        for pair, difference, p in zip(pairs, differences, p_values, strict=True)
    )
    fold_count = int(folds.max()) + 1
    return ReadingTimeFit(models, comparisons, len(means), subject_count, fold_count, excluded)


def _remove_subject_means(observations: Observations) -> Floats:
    times, _, subjects = observations
    return times - (np.bincount(subjects, times) / np.bincount(subjects))[subjects]


def _cross_validate(predictors: Floats, targets: Floats, folds: Ints) -> tuple[Floats, Floats]:
    """Return the held-out residuals of least squares, and the weights fitted to all of the data."""
    centered = predictors - predictors.mean(axis=0)
    scales = np.where(np.ptp(predictors, axis=0) > _MIN_GAIN, centered.std(axis=0), np.inf)
    design = np.column_stack([centered / scales, np.ones(len(targets))])
    gram, moments = design.T @ design, design.T @ targets
    residuals = np.empty(len(targets))
    for fold in range(folds.max() + 1):
        rows, values = design[folds == fold], targets[folds == fold]
        weights = np.linalg.lstsq(gram - rows.T @ rows, moments - rows.T @ values, _RANK_TOLERANCE)
        residuals[folds == fold] = values - rows @ weights[0]
    return residuals, np.linalg.lstsq(gram, moments, _RANK_TOLERANCE)[0][:-1] / scales
