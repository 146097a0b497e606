"""Repeated sentences under the two-stage model of Goldwater, Griffiths and Johnson (2006).

A speaker either repeats an earlier sentence or draws a new one from the grammar, as a customer of a
Pitman-Yor process joins a table or opens one. The grammar explains only the tables. With infinite
concentration every utterance has its own table, and with a small one nearly every type has one.

The table counts are summed out. They are coupled through their total T, whose term is convex, so
its tangent gives a lower bound in which a sentence with n utterances and probability p has t tables
with probability proportional to S(n, t) (λ p)^t. S is a generalized Stirling number.
"""

import math
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
from scipy.special import gammaln

from inducta.core.array_types import Floats
from inducta.core.ragged_array import compute_offsets, concatenate_ranges
from inducta.stats.hill_climbing import climb_hill
from inducta.stats.model_selection import PARAMETER_COST
from inducta.stats.pitman_yor import PitmanYor

_DISCOUNTS = (0.05, 0.3, 0.55, 0.75, 0.88, 0.95)
_MAX_TABLE_SIZE = 1_000
"""The utterances of a more frequent sentence are seated in several groups of equal size."""
_CONCENTRATIONS = np.geomspace(1, 1e8, 600)
_RATE_STEPS = (0.5, 0.125, 0.03125)  # of log λ


@dataclass(frozen=True)
class Seating:
    """How often each sentence type counts as a draw from the grammar.

    frequencies, tables : (type_count,) the number of utterances, and the expected number of draws.
    process : the fitted Pitman-Yor process; None if all utterances are independent draws.
    log_prob : the term to add to the grammar's log likelihood of `tables`.
    """

    frequencies: Floats = field(repr=False)
    tables: Floats = field(repr=False)
    process: PitmanYor | None = None
    log_prob: float = 0.0

    @classmethod
    def from_independent_draws(cls, frequencies: Floats) -> Seating:
        """Return the seating in which every utterance is a draw."""
        return cls(frequencies, frequencies)

    def predict(self, log_probs: Floats, frequencies: Floats, tables: Floats) -> Floats:
        """Return the log probability that the next utterance is each of some sentences.

        log_probs : theirs under the grammar. `frequencies` and `tables` are their counts so far.
        """
        if self.process is None:
            return log_probs
        discount, concentration = self.process.discount, self.process.concentration
        log_new = log_probs + math.log(concentration + discount * self.tables.sum())
        with np.errstate(divide="ignore"):
            log_repeated = np.log(frequencies - discount * tables)
        total = self.frequencies.sum() + concentration
        return np.logaddexp(log_new, log_repeated) - math.log(total)

    def predict_each_left_out(self, log_probs: Floats) -> Floats:
        """Return `predict` for one utterance of each type, given all the other utterances."""
        remaining = self.frequencies - 1
        return self.predict(log_probs, remaining, self.tables * remaining / self.frequencies)


def compute_log_stirling_rows(sizes: list[int], discount: float) -> Floats:
    """Return log S(n, t) for t from 1 to n, concatenated for each n of `sizes`.

    S(n + 1, t) = S(n, t - 1) + (n - t · discount) S(n, t) sums over the seatings at t tables.
    """
    row, rows, required = np.zeros(1), {}, set(sizes)
    for size in range(1, max(sizes) + 1):
        if size in required:
            rows[size] = row
        joined = row + np.log(size - discount * np.arange(1, size + 1))
        row = np.concatenate([joined[:1], np.logaddexp(joined[1:], row[:-1]), row[-1:]])
    return np.concatenate([rows[size] for size in sizes])


class RepeatModel:
    """Infers the `Seating` of sentence types with `frequencies`, some of them above 1."""

    def __init__(self, frequencies: Floats) -> None:
        self.frequencies, self._is_repeated = frequencies, frequencies > 1
        repeated = frequencies[self._is_repeated]
        self._sizes = np.round(repeated / np.ceil(repeated / _MAX_TABLE_SIZE)).astype(int)
        self._group_counts = repeated / self._sizes
        self._offsets = compute_offsets(self._sizes)
        self._table_counts = concatenate_ranges(np.ones_like(self._sizes), self._sizes)
        self._get_log_stirling = cache(partial(compute_log_stirling_rows, self._sizes.tolist()))

    def compute_seating(self, log_probs: Floats, discount: float, log_rate: float) -> Seating:
        """Return the seating for `discount` and λ = exp(`log_rate`), the tangent's slope."""
        groups, sizes, offsets = self._group_counts, self._sizes, self._offsets
        log_weights = log_probs[self._is_repeated] + log_rate - np.log(groups)
        terms = self._table_counts * np.repeat(log_weights, sizes)
        terms += self._get_log_stirling(discount)
        maxima = np.maximum.reduceat(terms, offsets)
        probs = np.exp(terms - np.repeat(maxima, sizes))
        totals = np.add.reduceat(probs, offsets)
        group_tables = np.add.reduceat(probs * self._table_counts, offsets) / totals
        log_arrangements = maxima + np.log(totals) - group_tables * log_weights
        log_prob = groups @ (log_arrangements + (sizes - group_tables) * np.log(groups))

        tables = self.frequencies.copy()
        tables[self._is_repeated] = groups * group_tables
        table_count, utterance_count = float(tables.sum()), float(self.frequencies.sum())
        ratios = _CONCENTRATIONS / discount
        log_terms = gammaln(ratios + table_count) - gammaln(ratios)
        log_terms -= gammaln(_CONCENTRATIONS + utterance_count) - gammaln(_CONCENTRATIONS)
        log_prob += table_count * math.log(discount) + log_terms.max() - 2 * PARAMETER_COST
        process = PitmanYor(discount, float(_CONCENTRATIONS[log_terms.argmax()]))
        return Seating(self.frequencies, tables, process, float(log_prob))

    def infer_seating(self, log_probs: Floats, initial: Seating) -> Seating:
        """Return a locally best seating near `initial`, given each type's `log_probs`.

        The result has independent draws if that is more probable.
        """
        process = initial.process or PitmanYor(_DISCOUNTS[len(_DISCOUNTS) // 2], 1.0)
        log_rate = math.log(process.concentration + process.discount * initial.tables.sum())
        get_seating = cache(partial(self.compute_seating, log_probs))

        def evaluate(seating: Seating) -> float:
            return seating.log_prob + float(seating.tables @ log_probs)

        @cache
        def fit_rate(index: float) -> Seating:
            discount, bounds = _DISCOUNTS[int(index)], (0.0, math.log(_CONCENTRATIONS[-1]))
            best_rate = climb_hill(
                lambda value: evaluate(get_seating(discount, value)), log_rate, _RATE_STEPS, bounds
            )
            return get_seating(discount, best_rate)

        start, bounds = _DISCOUNTS.index(process.discount), (0, len(_DISCOUNTS) - 1)
        index = climb_hill(lambda value: evaluate(fit_rate(value)), start, [1], bounds)
        return max(Seating.from_independent_draws(self.frequencies), fit_rate(index), key=evaluate)
