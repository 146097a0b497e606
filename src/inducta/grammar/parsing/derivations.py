"""Extracting derivations from a forest: the best, the k best, and random samples.

A derivation is the list of its rules' indices, in the order of a leftmost expansion.
"""

import heapq
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count, pairwise

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.grammar.parsing.chart import Chart
from inducta.grammar.parsing.forest import Forest, append_auxiliary_weight, compute_log, score_edges
from inducta.grammar.parsing.inside_outside import backtrack_derivations
from inducta.grammar.parsing.recognition import ONE

Derivation = list[int]


def find_best_derivations(chart: Chart, weights: Floats) -> list[Derivation]:
    """Return each sentence's most probable derivation, or an empty list if it has no parse."""
    derivations: list[Derivation] = []
    for forest in chart.iter_forests():
        _, best_edges = forest.run_viterbi(append_auxiliary_weight(weights))
        roots, offsets = forest.roots, np.zeros(len(forest.roots) + 1, np.int64)
        rules, stack = np.empty(0, np.int64), np.empty(len(best_edges) + 2, np.int64)
        backtrack_derivations(roots, best_edges, len(weights), rules, offsets[1:], stack)
        rules = np.empty(offsets[-1], np.int64)  # the first call only computes the offsets
        backtrack_derivations(roots, best_edges, len(weights), rules, offsets[1:], stack)
        rule_list = rules.tolist()
        derivations += (rule_list[start:end] for start, end in pairwise(offsets.tolist()))
    return derivations


def _build_derivation(root: int, auxiliary: int, select_edge: Callable[[int], Ints]) -> Derivation:
    """Expand `root` top-down with `select_edge`, omitting the rule index `auxiliary`."""
    rules, stack = [], [root]
    while stack:
        if (item := stack.pop()) != ONE:
            _, left, right, rule = select_edge(item).tolist()
            stack += right, left
            if rule != auxiliary:
                rules.append(rule)
    return rules


def sample_derivations(
    forest: Forest, weights: Floats, rng: np.random.Generator
) -> Iterator[Derivation]:
    """Yield posterior samples of the first sentence's derivation indefinitely, if it has one."""
    weights = append_auxiliary_weight(weights)
    log_inside, log_weights = forest.compute_log_inside(weights), compute_log(weights)

    @cache
    def compute_edge_cdf(item: int) -> tuple[Ints, Floats]:
        edges = forest.find_incoming_edges(item)
        scores = score_edges(edges, log_weights, log_inside)
        return edges, np.exp(scores - log_inside[item]).cumsum()

    def sample_edge(item: int) -> Ints:
        edges, cdf = compute_edge_cdf(item)
        return edges[cdf.searchsorted(rng.random() * cdf[-1], side="right")]

    root = int(forest.roots[0])
    while log_inside[root] > -np.inf:
        yield _build_derivation(root, len(weights) - 1, sample_edge)


def iter_ranked_derivations(forest: Forest, weights: Floats) -> Iterator[tuple[float, Derivation]]:
    """Yield the first sentence's (log probability, derivation) pairs, most probable first.

    A derivation is identified by its deviations: the steps at which it does not take the best
    edge, with the rank of the edge taken. Each deviation has a fixed cost, so a priority queue
    yields derivations in order (after Lawler 1972), even with cycles.
    """
    weights = append_auxiliary_weight(weights)
    (log_best, best_edges), log_weights = forest.run_viterbi(weights), compute_log(weights)

    @cache
    def rank_edges(item: int) -> tuple[Ints, list[float]]:
        edges = forest.find_incoming_edges(item)
        costs = log_best[item] - score_edges(edges, log_weights, log_best)
        order = np.lexsort([(edges != best_edges[item]).any(axis=1), costs])
        return edges[order], costs[order][np.isfinite(costs[order])].tolist()

    root, tie_breaker = int(forest.roots[0]), count()
    queue: list[tuple[float, int, dict[int, int]]] = [(0.0, 0, {})]
    visited: list[int] = []

    def select_edge(item: int) -> Ints:
        visited.append(item)
        return rank_edges(item)[0][deviations.get(len(visited) - 1, 0)]

    while queue and log_best[root] > -np.inf:
        cost, _, deviations = heapq.heappop(queue)
        visited.clear()
        yield float(log_best[root] - cost), _build_derivation(root, len(weights) - 1, select_edge)
        for step in range(max(deviations, default=0), len(visited)):
            costs, rank = rank_edges(visited[step])[1], deviations.get(step, 0)
            if rank + 1 < len(costs):
                new_cost = cost + costs[rank + 1] - costs[rank]
                heapq.heappush(queue, (new_cost, next(tie_breaker), deviations | {step: rank + 1}))
