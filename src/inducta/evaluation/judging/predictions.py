"""Evaluating the predictions of a SyntaxGym item, with a guess for each tied comparison.

A guess is an infinitesimal independent Gaussian perturbation of each region's surprisal. The credit
of an item is the probability that its predictions then hold. Chance is the credit of an item whose
comparisons are all tied.
"""

import math
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

from inducta.core.array_types import Bools, Floats
from inducta.data.stimuli.items import RegionMetric, SuiteItem
from inducta.data.stimuli.predictions import (
    Formula,
    LinearSum,
    RegionReference,
    Relation,
    iter_relations,
    list_regions,
)

TIE_TOLERANCE = 1e-6
"""Log probabilities within this many nats are tied, since networks use single precision."""
_EQUALITY_BITS, _RELATIVE_EQUALITY = 1e-3, 1e-5
"""SyntaxGym's absolute and relative tolerances for `=`."""
_DRAW_COUNT, _MAX_BALANCED_REGIONS = 2**15, 10
_METRICS: dict[RegionMetric, Callable[[Sequence[float]], float]] = {
    "sum": math.fsum,
    "mean": statistics.fmean,
    "median": statistics.median,
    "range": lambda bits: max(bits) - min(bits),
    "max": max,
    "min": min,
}

type RegionValues = Mapping[RegionReference, float]


def compute_region_values(item: SuiteItem, bits: Sequence[Sequence[float]]) -> RegionValues:
    """Return the value of each region, given the word surprisals `bits` of each condition."""
    values = {}
    for (name, regions), word_bits in zip(item.conditions, bits, strict=True):
        start, total = 0, 0.0
        for number, words in regions:
            region_bits, start = word_bits[start : start + len(words)], start + len(words)
            value = _METRICS[item.metric](region_bits) if words else 0.0
            values[RegionReference(name, number)], total = value, total + value
        values[RegionReference(name, None)] = total
    return values


def compute_credit(formulas: tuple[Formula, ...], values: RegionValues) -> float:
    """Return the probability that all `formulas` hold for `values`: 0 or 1 without ties."""
    relations = (relation for formula in formulas for relation in iter_relations(formula))
    return _compute_guess_rate(formulas, tuple(_decide_relation(r, values) for r in relations))


def compute_chance(formulas: tuple[Formula, ...]) -> float:
    """Return the probability that all `formulas` hold for a model without preferences."""
    relations = (relation for formula in formulas for relation in iter_relations(formula))
    return _compute_guess_rate(formulas, tuple(r.operator == "=" or None for r in relations))


def _evaluate_sum(expression: LinearSum, values: RegionValues) -> float:
    return sum((sign * values[region] for sign, region in expression.terms), expression.constant)


def _decide_relation(relation: Relation, values: RegionValues) -> bool | None:
    """Return whether `relation` holds, or None for a tie. Two infinite surprisals are a tie."""
    left, right = _evaluate_sum(relation.left, values), _evaluate_sum(relation.right, values)
    if relation.operator == "=":
        return math.isclose(left, right, abs_tol=_EQUALITY_BITS, rel_tol=_RELATIVE_EQUALITY)
    if not abs(left - right) > TIE_TOLERANCE / math.log(2):
        return None
    return (left < right) == (relation.operator == "<")


@lru_cache(maxsize=4096)
def _compute_guess_rate(formulas: tuple[Formula, ...], outcomes: tuple[bool | None, ...]) -> float:
    """Return how often `formulas` hold, given the `outcomes` of their relations, by simulation."""
    regions = list_regions(*formulas) if None in outcomes else []
    noise = dict(zip(regions, _draw_balanced_noise(len(regions)), strict=True))
    remaining = iter(outcomes)
    holds = np.ones(_DRAW_COUNT, bool)
    for formula in formulas:
        holds &= _evaluate_formula(formula, remaining, noise)
    return float(holds.mean())


def _draw_balanced_noise(region_count: int) -> Floats:
    """Return Gaussian draws in which each combination of signs is equally frequent.

    Comparisons of disjoint regions then have their exact rates, such as 1/4 for a conjunction.
    """
    balanced_count, draws = min(region_count, _MAX_BALANCED_REGIONS), np.arange(_DRAW_COUNT)
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(region_count, _DRAW_COUNT >> balanced_count))
    signs = 1 - 2 * ((draws >> np.arange(balanced_count)[:, None]) & 1)
    noise = noise[:, draws >> balanced_count]
    noise[:balanced_count] *= signs
    return noise


def _evaluate_formula(
    formula: Formula, outcomes: Iterator[bool | None], noise: Mapping[RegionReference, Floats]
) -> Bools:
    """Return whether `formula` holds in each draw of `noise`, consuming its `outcomes`."""
    if not isinstance(formula, Relation):
        left = _evaluate_formula(formula.left, outcomes, noise)
        right = _evaluate_formula(formula.right, outcomes, noise)
        return left & right if formula.operator == "&" else left | right
    if (outcome := next(outcomes)) is not None:
        return np.array(outcome)
    terms = formula.left.add_signed(-1, formula.right).terms
    difference = np.asarray(sum(sign * noise[region] for sign, region in terms))
    return difference < 0 if formula.operator == "<" else difference > 0
