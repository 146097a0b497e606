"""Paired tests between models that were given the same items."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.result import JsonObject
from inducta.evaluation.judging.item_groups import ALL_PARADIGMS, ItemGroups
from inducta.stats.paired_tests import (
    SIGNIFICANCE_LEVEL,
    adjust_holm,
    compute_cluster_variance,
    compute_mcnemar_estimate,
    compute_t_estimate,
)

type ItemValues = Callable[[str, Ints], Floats | None]
"""Given a model's name and item indices, returns one value per item, whose mean is the metric.

It returns None if the metric is not defined on those items.
"""


class PairedTest(NamedTuple):
    """The difference between two models on the items of `paradigm`, with a 95% interval.

    unit : what is treated as a random sample. With several paradigms, it is the paradigm.
    p_value : adjusted by Holm's method for the other pairs of models, and any other paradigms.
    """

    paradigm: str
    items: int
    unit: Literal["item", "paradigm"]
    difference: float
    low: float
    high: float
    p_value: float

    @property
    def decided(self) -> bool:
        """Whether the difference is significant at the 5% level."""
        return self.p_value < SIGNIFICANCE_LEVEL

    def to_json(self) -> JsonObject:
        """Return the test as JSON-serializable values."""
        return self._asdict() | {"decided": self.decided}


class ModelComparison(NamedTuple):
    """The metric of `first` minus that of `second`: overall, on `known` items, and by paradigm."""

    first: str
    second: str
    overall: PairedTest
    known: PairedTest | None
    paradigms: tuple[PairedTest, ...]

    def to_json(self) -> JsonObject:
        """Return the tests as JSON-serializable values."""
        return {
            "first": self.first,
            "second": self.second,
            **self.overall.to_json(),
            "known": self.known and self.known.to_json(),
            "paradigms": [test.to_json() for test in self.paradigms],
        }


def compare_models(
    names: Sequence[str], get_values: ItemValues, groups: ItemGroups, units: Ints, limit: float
) -> tuple[ModelComparison, ...]:
    """Test each pair of the models `names`.

    units : an id for each item, which is shared by copies of one item.
    limit : the largest possible difference.
    """

    def compare_pair(pair: tuple[str, str], paradigm: str, indices: Ints) -> PairedTest | None:
        first, second = (get_values(name, indices) if len(indices) else None for name in pair)
        if first is None or second is None:
            return None
        differences, paradigms = first - second, groups.paradigms[indices]
        estimates = [compute_mcnemar_estimate(differences, units[indices] - units[indices].min())]
        if is_clustered := bool(np.ptp(paradigms)):
            variance = compute_cluster_variance(differences, paradigms)
            estimates.append(compute_t_estimate(estimates[0].value, variance))
        values, lows, highs, p_values = zip(*estimates, strict=True)
        interval = max(min(lows), -limit), min(max(highs), limit)
        unit: Literal["item", "paradigm"] = "paradigm" if is_clustered else "item"
        return PairedTest(paradigm, len(indices), unit, values[0], *interval, max(p_values))

    def run_family(subsets: Sequence[tuple[str, Ints]]) -> dict[tuple[str, str], list[PairedTest]]:
        """Test every pair on every subset, and adjust the p-values together."""
        tests = [(pair, t) for pair in pairs for s in subsets if (t := compare_pair(pair, *s))]
        by_pair: dict[tuple[str, str], list[PairedTest]] = {pair: [] for pair in pairs}
        for (pair, test), p in zip(tests, adjust_holm([t.p_value for _, t in tests]), strict=True):
            by_pair[pair].append(test._replace(p_value=p))
        return by_pair

    pairs = list(combinations(names, 2))
    overall = run_family([(ALL_PARADIGMS, groups.indices)])
    known = run_family([(ALL_PARADIGMS, groups.select_known(groups.indices))])
    paradigms = run_family(list(groups.iter_paradigms()))
    return tuple(
        ModelComparison(*pair, tests[0], next(iter(known[pair]), None), tuple(paradigms[pair]))
        for pair, tests in overall.items()
        if tests
    )
