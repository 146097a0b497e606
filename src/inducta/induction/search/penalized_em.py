"""Penalized EM, which fits a grammar and prunes the rules that lower its posterior.

Removing a rule with count c saves its cost, and loses c·d if the next best parses are d nats worse.
It should be removed if cost / c > d. Multiplying each weight by exp(-cost / c) makes EM apply this
test to all rules at once, since the other parses then take the counts of exactly those rules.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.jit import kernel
from inducta.grammar.integer_rules import get_left_sides
from inducta.grammar.parsing import inside_outside
from inducta.grammar.parsing.chart import Chart, EdgeList
from inducta.grammar.parsing.derivations import find_best_derivations
from inducta.grammar.parsing.forest import UNDERFLOW_THRESHOLD
from inducta.grammar.parsing.recognition import ONE, ZERO
from inducta.induction.families import Notation, RuleCounts
from inducta.induction.objective import Hypothesis, Objective, to_array
from inducta.induction.search.transformations import (
    compute_inline_growth,
    inline_nonterminal,
    normalize_grammar,
)
from inducta.stats import dirichlet

_MIN_COUNT = 1e-3  # a rule with a lower expected count is pruned
_PRUNED_MASS, _PRUNE_INTERVAL = 0.02, 6  # fraction of a sentence's probability; iterations
_FIRST_PRUNED_MASS = 0.004  # after the first iteration, when new rules still have low counts
_MOMENTUM, _MAX_COUNT_RATIO = 0.85, 4.0  # exponent and bound of the extrapolated count ratio
_PENALTY_PSEUDOCOUNT = 0.5  # bounds the penalty of a rule whose count approaches 0


@dataclass(frozen=True)
class EmConfig:
    """The iteration counts and tolerances of EM, chosen empirically."""

    initial_iterations: int = 8  # without a penalty, so that new rules can acquire counts
    penalty_ramp: range = range(4, 26)  # the relative penalty of each following iteration
    final_iterations: int = 3  # without a penalty, to remove its bias from the counts
    refit_iterations: int = 3  # after inlining has merged parses
    tolerance: float = 1e-3  # nats; unpenalized EM stops at a smaller gain,
    relative_tolerance: float = 1e-6  # or at this fraction of the log likelihood
    max_unscaled_length: int = 60  # tokens; the probability of a longer sentence may underflow
    max_log_scale: float = 50.0  # of one rule
    min_exact_count: float = 1e-9  # after unpenalized EM, a rule with a lower count is unused


_CONFIG = EmConfig()


def build_penalty_schedule(weight: float) -> Floats:
    """Return each iteration's multiplier of the rule costs: 0, a ramp up to `weight`, and 0."""
    ramp = weight / _CONFIG.penalty_ramp[-1] * np.array(_CONFIG.penalty_ramp)
    initial, final = np.zeros(_CONFIG.initial_iterations), np.zeros(_CONFIG.final_iterations)
    return np.concatenate([initial, ramp, final])


@kernel
def _update_weights(
    counts: Floats,
    previous_counts: Floats,
    heads: Ints,
    costs: Floats,
    penalties: Floats,
    iteration: int,
    weights: Floats,
) -> None:
    """Run the M-step. `penalties` is (iteration_count,), and the other arrays are (rule_count,).

    EM converges slowly on an ambiguous grammar, so `counts` are extrapolated from
    `previous_counts`, except in the first two and last two iterations.
    """
    max_head = 0
    for head in heads:  # `heads.max()` is slow to compile
        max_head = max(max_head, head)
    totals = np.zeros(max_head + 1)
    for rule in range(len(heads)):
        count = counts[rule]
        if count > 0 and 1 < iteration < len(penalties) - 2:
            ratio = min(max(count / previous_counts[rule], 1 / _MAX_COUNT_RATIO), _MAX_COUNT_RATIO)
            counts[rule] *= ratio**_MOMENTUM
        previous_counts[rule] = count
        totals[heads[rule]] += counts[rule]
    for rule in range(len(heads)):
        count, total, weights[rule] = counts[rule], totals[heads[rule]], 0.0
        if count > _MIN_COUNT / 10 * min(total, 1.0) > 0:
            penalty = math.exp(-penalties[iteration] * costs[rule] / (count + _PENALTY_PSEUDOCOUNT))
            weights[rule] = penalty * count / total


@kernel
def _run_edge_list_em(
    parses: EdgeList,
    frequencies: Floats,
    heads: Ints,
    costs: Floats,
    scales: Floats,
    penalties: Floats,
    one_parse: bool,
    counts: Floats,
    weights: Floats,
) -> float:
    """Update `counts` and `weights` (rule_count + 1,). Return the log likelihood; NaN on underflow.

    frequencies : (sentence_count,). With `one_parse`, the last E-step uses only Viterbi parses.
    scales : (rule_count,) factors of the weights, from `_compute_rule_scales`.
    """
    edges, previous_counts, log_likelihood = parses.edges, np.empty(len(counts)), 0.0
    inside, outside = np.empty(parses.item_count), np.empty(parses.item_count)
    for iteration in range(len(penalties)):
        _update_weights(counts, previous_counts, heads, costs, penalties, iteration, weights)
        for rule in range(len(scales)):
            weights[rule] *= scales[rule]
        counts.fill(0.0)
        inside.fill(0.0)
        outside.fill(0.0)
        inside[ONE], log_likelihood = 1.0, 0.0
        if one_parse and iteration == len(penalties) - 1:
            edges = edges[: inside_outside.select_viterbi_edges(edges, weights, inside)]
            inside[ONE + 1 :].fill(0.0)
        inside_outside.compute_inside(edges, weights, inside)
        for sentence, root in enumerate(parses.roots):
            if not UNDERFLOW_THRESHOLD < inside[root] < 1 / UNDERFLOW_THRESHOLD:
                return np.nan if inside[root] != 0 or iteration == 0 else -np.inf
            outside[root] += frequencies[sentence] / inside[root]
            if iteration == len(penalties) - 1:
                log_likelihood += frequencies[sentence] * math.log(inside[root])
        inside_outside.compute_outside(edges, weights, inside, outside, counts)
        if iteration == 0 or iteration % _PRUNE_INTERVAL == 2:
            pruned_mass = _PRUNED_MASS if iteration else _FIRST_PRUNED_MASS
            threshold = pruned_mass * len(parses.roots) / len(edges)
            edge_count, item_count = inside_outside.prune_edges(
                edges, parses.roots, weights, inside, outside, threshold
            )
            edges, inside, outside = edges[:edge_count], inside[:item_count], outside[:item_count]
    return log_likelihood


def _compute_rule_scales(grammar: RuleCounts, heads: Ints) -> Floats:
    """Return a factor for each rule's weight that prevents underflow in long sentences.

    Each terminal contributes the perplexity per token. All parses of a sentence have the same
    terminals, so the expected counts do not change.
    """
    counts = to_array(grammar)
    terminal_counts = np.array([sum(symbol < 0 for symbol in rule) for rule in grammar])
    probs = dirichlet.normalize_by_group(counts, heads)
    entropy = -dirichlet.compute_log_likelihood(counts, probs) / (counts @ terminal_counts)
    return np.exp(np.minimum(entropy * terminal_counts, _CONFIG.max_log_scale))


def _run_e_step(
    objective: Objective, chart: Chart, weights: Floats, one_parse: bool
) -> tuple[float, Floats]:
    """Return the log likelihood and rule counts, over only the Viterbi parses if `one_parse`."""
    if not one_parse:
        log_probs, counts = chart.compute_expected_counts(weights, objective.frequencies)
        return float(log_probs @ objective.frequencies), counts
    if not all(derivations := find_best_derivations(chart, weights)):
        return -np.inf, weights
    frequencies = np.repeat(objective.frequencies, list(map(len, derivations)))
    counts = dirichlet.sum_by_group(frequencies, np.concatenate(derivations), len(weights))
    return dirichlet.compute_log_likelihood(counts, weights), counts


def _run_penalized_em(
    objective: Objective, grammar: RuleCounts, notation: Notation, penalties: Floats, optional: bool
) -> tuple[RuleCounts, float] | None:
    """Return the unpruned rules and the parse entropy, or None if a sentence has no parse.

    optional : whether to return None also for a grammar that is too ambiguous for an edge list.
    """
    rules, score = list(grammar), objective.score
    heads, chart = get_left_sides(rules), objective.build_chart(rules)
    costs = np.maximum(objective.compute_rule_costs(rules, notation), 0) + score.occam_cost
    counts, weights = np.append(to_array(grammar), 0.0), np.ones(len(rules) + 1)
    log_likelihood = math.nan
    if parses := chart.build_edge_list():
        if (parses.roots == ZERO).any():
            return None
        may_underflow = objective.max_length > _CONFIG.max_unscaled_length
        scales = _compute_rule_scales(grammar, heads) if may_underflow else np.ones(len(rules))
        frequencies, one_parse = objective.frequencies, score.one_parse
        log_likelihood = _run_edge_list_em(
            parses, frequencies, heads, costs, scales, penalties, one_parse, counts, weights
        )
    elif optional and chart.has_edges:
        return None
    counts, weights = counts[:-1], weights[:-1]
    if math.isnan(log_likelihood):  # the chart's E-step is slower, but supports any grammar
        counts, previous_counts = to_array(grammar), np.empty(len(rules))
        for iteration in range(len(penalties)):
            _update_weights(counts, previous_counts, heads, costs, penalties, iteration, weights)
            one_parse = score.one_parse and iteration == len(penalties) - 1
            log_likelihood, counts = _run_e_step(objective, chart, weights, one_parse)
            if log_likelihood == -np.inf:
                break
    if log_likelihood == -np.inf:
        return None
    entropy = log_likelihood - dirichlet.compute_log_likelihood(counts, weights)
    return {r: n for r, n in zip(rules, counts.tolist(), strict=True) if n > _MIN_COUNT}, entropy


def fit_and_prune(
    objective: Objective,
    counts: RuleCounts,
    notation: Notation,
    penalties: Floats,
    current: Hypothesis | None = None,
) -> Hypothesis | None:
    """Fit, prune, simplify and score the normalized `counts`; None if a sentence has no parse.

    current : the search's current grammar. If given, a very ambiguous candidate also gives None.
    """
    fitted = counts and _run_penalized_em(objective, counts, notation, penalties, bool(current))
    if not fitted:
        return None
    counts, entropy = fitted
    if current and counts.keys() == current.counts.keys():  # common case: already simplified
        return objective.score_grammar(counts, notation, entropy)
    best = pruned = objective.score_grammar(normalize_grammar(counts), notation, entropy)
    while notation == "context-free":
        for symbol in (s for s, growth in compute_inline_growth(best.counts).items() if growth < 0):
            counts = inline_nonterminal(best.counts, symbol)
            candidate = objective.score_grammar(counts, notation, entropy)
            if candidate.log_posterior > best.log_posterior:
                if len(counts) < len(best.counts) - 1:  # parses have merged, so `entropy` is stale
                    penalties = np.zeros(_CONFIG.refit_iterations)
                    return fit_and_prune(objective, normalize_grammar(counts), notation, penalties)
                best = candidate
                break
        else:
            break
    return best if best is pruned else replace(best, counts=normalize_grammar(best.counts))


def run_em(objective: Objective, grammar: RuleCounts, iterations: int) -> tuple[RuleCounts, float]:
    """Fit `grammar` without penalties or pruning. Return its rule counts and the parse entropy."""
    rules, score = list(grammar), objective.score
    heads, chart, counts = get_left_sides(rules), objective.build_chart(rules), to_array(grammar)
    weights, bound, entropy = dirichlet.normalize_by_group(counts, heads), -np.inf, 0.0
    for _ in range(iterations):
        log_likelihood, counts = _run_e_step(objective, chart, weights, score.one_parse)
        entropy = log_likelihood - dirichlet.compute_log_likelihood(counts, weights)
        previous_bound, bound = bound, entropy + score.log_likelihood(counts, heads)
        if bound - previous_bound < max(_CONFIG.tolerance, -bound * _CONFIG.relative_tolerance):
            break
        weights = score.weights(counts, heads)
    return dict(zip(rules, counts.tolist(), strict=True)), entropy


def rescore_exactly(
    objective: Objective, counts: RuleCounts, iterations: int, notation: Notation | None = None
) -> Hypothesis:
    """Fit `counts`, which must parse the corpus, with `run_em`, and score the rules that are used.

    notation : by default, the most restrictive one that allows those rules.
    """
    counts, entropy = run_em(objective, counts, iterations)
    counts = normalize_grammar({r: n for r, n in counts.items() if n > _CONFIG.min_exact_count})
    return objective.score_grammar(counts, notation or objective.select_notation(counts), entropy)
