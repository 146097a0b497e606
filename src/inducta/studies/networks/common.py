"""Test seeds and summary tables for the network studies."""

from collections.abc import Mapping, Sequence
from statistics import mean

from inducta.studies.frame import ResultTable

TEST_SEED_OFFSET = 1_000_000
"""Added to a training seed to get the seed of the test data."""


def tabulate_scores(title: str, scores: Sequence[Mapping[str, float | None]]) -> ResultTable:
    """Tabulate the mean and range over seeds of each of the first seed's `scores`."""
    rows = []
    for name in scores[0]:
        values = [float(value) for run in scores if (value := run.get(name)) is not None]
        summary = (mean(values), min(values), max(values)) if values else (None, None, None)
        rows.append((name, *summary))
    return ResultTable(title, ("", "mean", "minimum", "maximum"), rows)


def compute_accuracies(outcomes: Mapping[str, Sequence[bool]]) -> dict[str, float]:
    """Return the fraction of true values in each category of `outcomes`, sorted by category."""
    return {category: mean(map(float, outcomes[category])) for category in sorted(outcomes)}
