"""The Metropolis sampler of moves, on their locally estimated gains.

Two shortcuts keep the cost of a move from growing with the square of the graph's size. One field
serves a batch of moves, if no two of them share a node. And the gain of each move is cached, so
that a rejected move is not fitted again until its neighborhood changes.
"""

import math
from typing import NamedTuple

import numpy as np

from inducta.concepts.forms.graph import Graph, compute_fingerprint, compute_log_weight
from inducta.concepts.forms.likelihoods.gaussian_field import Field
from inducta.concepts.forms.search.local_gain import LinkChange, estimate_gain, select_links
from inducta.concepts.forms.search.proposals import propose_graph_inline
from inducta.core.array_types import Floats, Ints
from inducta.core.jit import helper, kernel
from inducta.stats.metropolis import compute_acceptance_threshold

_MAX_EXTRA_NODES = 8  # unchanged neighboring nodes whose links the second pass also refits
_CACHE_SLOTS_PER_ENTITY = 500
_CACHE_TOLERANCE = 1.0  # nats by which a cached gain may be too low
_CACHE_REFRESH_PROB = 0.03  # of estimating a cached gain again, since distant moves also change it


class MoveContext(NamedTuple):
    """The inputs of `sample_moves` that are constant during a search, and its cache.

    distances, neighbors : as for `propose_graph`.
    first_pass_margin : the most nats that refitting the neighbors of the new links is taken to add.
    cached_keys, cached_gains : a direct-mapped table. A move's key is the change in the graph's
        fingerprint, which is a sum of local terms and so is independent of distant moves.
    """

    shape: int
    feature_count: float
    distances: Floats
    neighbors: Ints
    first_pass_margin: float
    cached_keys: Ints
    cached_gains: Floats


class BatchOptions(NamedTuple):
    """The acceptance rule and the length of one call of `sample_moves`.

    temperature : applies only to the likelihood, since a tempered prior adds clusters.
    slack : nats by which the Metropolis criterion is relaxed.
    min_work, max_work : the call ends after `min_work` once a move is accepted, or at `max_work`.
    min_row_count, min_column_count : smaller lattices are rejected.
    """

    temperature: float
    slack: float
    min_work: float
    max_work: float
    min_row_count: int = 0
    min_column_count: int = 0


def create_cache(entity_count: int) -> tuple[Ints, Floats]:
    """Return the empty `cached_keys` and `cached_gains` of a `MoveContext`."""
    slot_count = _CACHE_SLOTS_PER_ENTITY * entity_count + 1
    return np.zeros(slot_count, np.int64), np.zeros(slot_count)


@helper
def _build_link_ends(graph: Graph, cluster_nodes: Ints) -> Ints:
    n = len(graph.assignments)
    ends = np.empty((n + len(graph.edges), 2), np.int64)
    for entity in range(n):
        ends[entity, 0], ends[entity, 1] = entity, cluster_nodes[graph.assignments[entity]]
    for edge in range(len(graph.edges)):
        for side in range(2):
            ends[n + edge, side] = cluster_nodes[graph.edges[edge, side]]
    return ends


@helper
def _match_links(
    proposal: Graph,
    cluster_nodes: Ints,
    old_ends: Ints,
    link_indices: Ints,
    x: Floats,
    mean_x: float,
    field: Field,
    field_nodes: Ints,
) -> tuple[LinkChange, Floats]:
    """Return the change from `old_ends` to `proposal`, and its inherited or initial parameters.

    cluster_nodes : the origins from `propose_graph`, which are converted in place to node indices.
    link_indices : (k, k) the old link between two clusters, or 0.
    """
    n, node_count = len(proposal.assignments), len(field_nodes)
    next_node = node_count
    for cluster in range(proposal.cluster_count):
        is_new = cluster_nodes[cluster] < 0
        cluster_nodes[cluster] = next_node if is_new else n + cluster_nodes[cluster]
        next_node += is_new
    new_ends = _build_link_ends(proposal, cluster_nodes)
    old_indices, new_x = np.empty(len(new_ends), np.int64), np.empty(len(new_ends) + 1)
    new_x[0] = x[0]
    for link in range(len(new_ends)):
        a, b = new_ends[link, 0], new_ends[link, 1]
        old_indices[link] = link if link < n and b == old_ends[link, 1] else -1
        if link < n:
            new_x[link + 1] = x[link + 1]
        elif max(a, b) >= node_count:
            new_x[link + 1] = mean_x
        elif link_indices[a - n, b - n]:
            old_indices[link] = link_indices[a - n, b - n]
            new_x[link + 1] = x[old_indices[link] + 1]
        else:  # if either node is stale, the move is skipped and this value is unused
            a, b = field_nodes[a], field_nodes[b]
            distance = field.m[a, a] + field.m[b, b] - 2.0 * field.m[a, b]
            new_x[link + 1] = -math.log(distance + 0.5 * math.exp(-mean_x))
    return LinkChange(old_ends, new_ends, old_indices, field_nodes), new_x


@kernel
def _sample_move(
    context: MoveContext,
    options: BatchOptions,
    graph: Graph,
    x: Floats,
    field: Field,
    field_nodes: Ints,
    max_work: float,
    rng: np.random.Generator,
) -> tuple[Graph, Floats, Ints, float, float]:
    """Return the first accepted move's graph, parameters, field nodes and gain, and the work."""
    n, k, shape = len(graph.assignments), graph.cluster_count, context.shape
    cluster_nodes: Ints = np.empty(k, np.int64)
    for cluster in range(k):
        cluster_nodes[cluster] = n + cluster
    old_ends = _build_link_ends(graph, cluster_nodes)
    link_indices, mean_x = np.zeros((k, k), np.int64), 0.0
    for link in range(len(old_ends)):
        mean_x += x[link + 1] / len(old_ends)
        if link >= n:
            a, b = old_ends[link, 0] - n, old_ends[link, 1] - n
            link_indices[a, b] = link_indices[b, a] = link

    work, old_fingerprint = 0.3 * k**2, compute_fingerprint(graph)
    while work < max_work:
        proposal, cluster_nodes = propose_graph_inline(
            shape, graph, context.distances, context.neighbors, rng
        )
        work += 1400.0 + 17.0 * (n + k)
        key, column_count = compute_fingerprint(proposal) - old_fingerprint, proposal.column_count
        is_small = proposal.cluster_count < options.min_row_count * column_count
        if key == 0 or is_small or column_count < options.min_column_count:
            continue
        prior_gain = compute_log_weight(shape, proposal) - compute_log_weight(shape, graph)
        threshold = compute_acceptance_threshold(1.0 - rng.random(), options.temperature)
        threshold -= options.slack + max(options.temperature, 1.0) * prior_gain
        slot = key % len(context.cached_keys)
        is_cached = context.cached_keys[slot] == key and rng.random() > _CACHE_REFRESH_PROB
        if is_cached and context.cached_gains[slot] + _CACHE_TOLERANCE < threshold:
            continue
        change, new_x = _match_links(
            proposal, cluster_nodes, old_ends, link_indices, x, mean_x, field, field_nodes
        )
        work += 1700.0 + 17.0 * (n + k)

        # Refit only the new links and then, if the gain is near the threshold, their neighbors too.
        gain, margin, uniform = 0.0, context.first_pass_margin, rng.random()
        for max_extra_nodes in range(0, _MAX_EXTRA_NODES + 1, _MAX_EXTRA_NODES):
            gain, pass_work = estimate_gain(
                field, context.feature_count, n, change, x, new_x, max_extra_nodes,
                threshold - margin, uniform,
            )  # fmt: skip
            work, gain = work + pass_work, gain + margin
            if not gain > threshold:
                break
            margin, uniform = 0.0, 0.0
        if not math.isnan(gain):
            context.cached_keys[slot], context.cached_gains[slot] = key, gain
        if gain > threshold:
            local_indices = select_links(change, max_extra_nodes)[0]
            new_nodes = np.empty(n + proposal.cluster_count, np.int64)
            for index in range(len(new_nodes)):
                node = index if index < n else cluster_nodes[index - n]
                is_stale = node >= n + k or local_indices[node] >= 0
                new_nodes[index] = -1 if is_stale else field_nodes[node]
            return proposal, new_x, new_nodes, gain + prior_gain, work
    return graph, x, field_nodes, -math.inf, work


def sample_moves(
    context: MoveContext,
    options: BatchOptions,
    graph: Graph,
    x: Floats,
    field: Field,
    rng: np.random.Generator,
) -> tuple[Graph, Floats, float, float]:
    """Apply a batch of accepted moves to `graph`, whose field is `field`.

    Returns the new graph and parameters, the estimated gain in log score, and the work done. The
    gain is −∞ if no move was accepted.
    """
    field_nodes: Ints = np.arange(len(field.g) - 1)
    gains, work = list[float](), 0.0
    while work < (limit := options.min_work if gains else options.max_work):
        graph, x, field_nodes, gain, move_work = _sample_move(
            context, options, graph, x, field, field_nodes, limit - work, rng
        )
        work += move_work + 3e4  # the overhead of calling a kernel
        gains += [gain] * (gain > -math.inf)
    return graph, x, sum(gains) if gains else -math.inf, work
