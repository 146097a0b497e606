"""Metropolis-Hastings moves that split one nonterminal or merge two, keeping the tree shapes.

A split assigns the nonterminal's nodes to two sides by sequential allocation. A merge is its
reverse, so its Hastings ratio has the probability that the allocation gives the current sides.

With K + 1 nonterminals, there are (K + 1) K ordered pairs to merge. With K, there are K to split
and K + 1 ids for the new one, of which the last is used because labels are exchangeable. The
probabilities of selecting a move and its reverse therefore cancel.
"""

import math

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.jit import kernel
from inducta.induction.posterior.derivation_state import FIRST, HEAD, Derivations, RuleStatistics
from inducta.induction.posterior.prior import Prior
from inducta.stats.metropolis import compute_acceptance_threshold

_VARIANTS = np.array([[variant >> role & 1 for variant in range(8)] for role in range(3)], bool)
"""(role, variant): whether that variant of a split rule has the new nonterminal in that role."""
_NO_UNIFORMS = np.empty(0)
_LOG10_PSEUDOCOUNT_RANGE = (-2, 0)  # a low pseudocount keeps similar nodes on the same side


@kernel
def _allocate_nodes(
    members: Ints,
    slots: Ints,
    rule_ids: Ints,
    merged_ids: Ints,
    pseudocount: float,
    uniforms: Floats,
    sides: Ints,
) -> float:
    """Set `sides` (node_count,) of the nodes `members`, and return their log probability.

    A side's weight is its count of the node's context (the parent's rule, the child position and
    the parent's side) times its count of the node's rule, each plus `pseudocount`.

    merged_ids : (rule_count,) each rule's id when both sides are one symbol.
    uniforms : (member_count,). If it is empty, the existing `sides` are only scored.
    """
    contexts, rules = np.zeros((4 * len(merged_ids), 2)), np.zeros((len(merged_ids), 2))
    sizes, log_prob, prob = np.ones(2), 0.0, 1.0
    for index, node in enumerate(members):
        parent, rule = slots[node] // 2, merged_ids[rule_ids[node]]
        context = 4 * merged_ids[rule_ids[parent]] + 2 * (slots[node] % 2) + sides[parent]
        weight_0 = (contexts[context, 0] + pseudocount) * (rules[rule, 0] + pseudocount) / sizes[0]
        weight_1 = (contexts[context, 1] + pseudocount) * (rules[rule, 1] + pseudocount) / sizes[1]
        if len(uniforms):
            sides[node] = uniforms[index] * (weight_0 + weight_1) < weight_1
        side = sides[node]
        contexts[context, side] += 1
        rules[rule, side] += 1
        sizes[side] += 1
        prob *= (weight_1 if side else weight_0) / (weight_0 + weight_1)
        if prob < 1e-200:
            log_prob, prob = log_prob + math.log(prob), 1.0
    return log_prob + math.log(prob)


@kernel
def _count_variants(moved: Ints, slots: Ints, rule_ids: Ints, counts: Ints) -> None:
    """Update `counts` (rule_count, 8) from variant 0, as the `moved` nodes take the new symbol."""
    variants = np.zeros(len(slots), np.uint8)
    for child in moved:
        for node, role in (child, HEAD), (slots[child] // 2, FIRST + slots[child] % 2):
            counts[rule_ids[node], variants[node]] -= 1
            variants[node] += 1 << role
            counts[rule_ids[node], variants[node]] += 1


def _sample_pseudocount(rng: np.random.Generator) -> float:
    return float(10 ** rng.uniform(*_LOG10_PSEUDOCOUNT_RANGE))


def _propose_split(
    prior: Prior, current: Derivations, alpha: float, threshold: float, rng: np.random.Generator
) -> Derivations:
    """Split a random nonterminal if log joint - log P(allocation) reaches `threshold`."""
    (size, rules, counts), slots = current.statistics, current.parent_slots
    if size >= prior.max_nonterminals:
        return current
    symbol, new_symbol = int(rng.integers(size)) + 1, size + 1
    members = np.flatnonzero(current.nodes[HEAD] == symbol)
    sides, ids = np.zeros(len(slots), np.uint8), np.arange(len(counts))
    uniforms, pseudocount = rng.random(len(members)), _sample_pseudocount(rng)
    log_q = _allocate_nodes(members, slots, current.rule_ids, ids, pseudocount, uniforms, sides)

    moved = members[sides[members] == 1]
    variant_counts = np.zeros((len(counts), 8), np.intp)
    variant_counts[:, 0] = counts
    _count_variants(moved, slots, current.rule_ids, variant_counts)
    rule, variant = np.nonzero(variant_counts)
    new_rules = np.where(_VARIANTS[:, variant], new_symbol, rules[:, rule])
    proposal = RuleStatistics(size + 1, new_rules, variant_counts[rule, variant])
    if prior.compute_log_joint(proposal, alpha) - log_q < threshold:
        return current
    nodes = current.nodes.copy()
    nodes[HEAD, moved] = nodes[FIRST + slots[moved] % 2, slots[moved] // 2] = new_symbol
    return Derivations.from_nodes(size + 1, nodes, slots)


def _propose_merge(
    prior: Prior, current: Derivations, alpha: float, threshold: float, rng: np.random.Generator
) -> Derivations:
    """Merge a random pair of nonterminals if log joint + log P(allocation) reaches `threshold`."""
    (size, rules, counts), slots, nodes = current.statistics, current.parent_slots, current.nodes
    if size == 1:
        return current
    target, source = (rng.permutation(size)[:2] + 1).tolist()
    new_ids = np.append(np.arange(size + 1), np.arange(-prior.word_count, 0))
    new_ids[source] = target
    new_ids[new_ids == size] = source  # the last nonterminal takes the unused id
    head, first, second = renamed = new_ids[rules]
    keys = (first * size + head) * size + second
    _, unique_indices, merged_ids = np.unique(keys, return_index=True, return_inverse=True)
    proposal = RuleStatistics(size - 1, renamed[:, unique_indices], np.bincount(merged_ids, counts))
    if (log_joint := prior.compute_log_joint(proposal, alpha)) < threshold:  # log_q is at most 0
        return current

    sides, pseudocount = (nodes[HEAD] == source).view(np.uint8), _sample_pseudocount(rng)
    members = np.flatnonzero(sides.view(bool) | (nodes[HEAD] == target))
    log_q = _allocate_nodes(
        members, slots, current.rule_ids, merged_ids, pseudocount, _NO_UNIFORMS, sides
    )
    if log_joint + log_q < threshold:
        return current
    return Derivations.from_nodes(size - 1, new_ids.astype(nodes.dtype)[nodes], slots)


def run_split_merge(
    prior: Prior, current: Derivations, alpha: float, move_count: int, rng: np.random.Generator
) -> Derivations:
    """Propose `move_count` splits or merges, with equal probability, at concentration `alpha`."""
    log_joint = prior.compute_log_joint(current.statistics, alpha)
    for _ in range(move_count):
        propose_move = _propose_split if rng.random() < 0.5 else _propose_merge
        threshold = log_joint + compute_acceptance_threshold(1 - rng.random(), 1.0)
        if (result := propose_move(prior, current, alpha, threshold, rng)) is not current:
            current, log_joint = result, prior.compute_log_joint(result.statistics, alpha)
    return current
