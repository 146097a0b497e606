"""The posterior probability that a span of a sentence is a constituent, whatever its label.

Unary and empty rules can put several nodes over one span, so the expected number of nodes can
exceed the probability. Only the lowest node is counted. The auxiliary symbols of binarization are
not nodes.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.grammar.parsing.binarization import HEAD, LEFT, RIGHT, RULE, BinaryGrammar
from inducta.grammar.parsing.forest import Forest, append_auxiliary_weight, compute_log, score_edges
from inducta.grammar.parsing.spans import Branching, find_spans
from inducta.stats.dirichlet import sum_by_group


def _count_lowest_nodes(
    edges: Ints, fractions: Floats, item_counts: Floats, auxiliary: int
) -> float:
    """Return the expected number of nodes over one span that dominate no other node over it.

    edges : (edge_count, 4), all the edges of the span.
    fractions : (edge_count,), each edge's fraction of the inside probability of its head.
    auxiliary : the RULE of the edges whose head is an auxiliary symbol.
    """
    is_node = edges[:, RULE] != auxiliary
    # Number the span's items from 1. The items of shorter spans have lower ids, and become 0.
    local_ids = np.maximum(edges[:, :RULE].astype(np.int64) - int(edges[:, HEAD].min()) + 1, 0)
    heads = local_ids[:, HEAD]
    has_node = np.zeros(heads.max() + 1)  # P(the item is or dominates a node over the span)
    while True:  # terminates, because every cycle of items includes a node
        child_has_node = has_node[local_ids[:, LEFT]] + has_node[local_ids[:, RIGHT]]
        updated = sum_by_group(
            fractions * np.where(is_node, 1, child_has_node), heads, len(has_node)
        )
        if np.array_equal(updated, has_node):
            edge_counts = item_counts[edges[:, HEAD]] * fractions
            return float(edge_counts @ (is_node * (1 - child_has_node)))
        has_node = updated


def compute_span_posteriors(
    grammar: BinaryGrammar,
    weights: Floats,
    token_ids: Sequence[int],
    spans: Iterable[tuple[int, int]],
) -> list[float]:
    """Return P(constituent | `token_ids`) for each (start, end) of `spans`.

    Each span must have two or more tokens, and be a constituent of some parse.
    """
    # Index positions instead of tokens, so that repeated substrings do not share a chart cell.
    table = find_spans([range(len(token_ids))], Branching(grammar.branching))
    table.token[1 : len(token_ids) + 1] = token_ids
    forest, weights = Forest(grammar, table), append_auxiliary_weight(weights)
    log_inside, log_weights = forest.compute_log_inside(weights), compute_log(weights)
    item_counts = forest.propagate_counts(weights, log_inside, np.ones(1), np.zeros(len(weights)))
    probs = []
    for start, end in spans:
        span_id = int(table.length_offsets[end - start]) + (0 if table.is_linear else start)
        edges = forest.build_span_edges(span_id)
        fractions = np.exp(score_edges(edges, log_weights, log_inside) - log_inside[edges[:, HEAD]])
        probs.append(min(_count_lowest_nodes(edges, fractions, item_counts, len(weights) - 1), 1.0))
    return probs
