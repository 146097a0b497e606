"""Conversion to Chomsky normal form that preserves the probability of every sentence."""

from collections import defaultdict

import numpy as np
lazy from scipy.sparse import dok_array, eye_array
lazy from scipy.sparse.linalg import splu

from inducta.core.array_types import Floats
from inducta.grammar import integer_rules
from inducta.grammar.parsing.binarization import split_long_rules
from inducta.grammar.parsing.spans import Branching
from inducta.grammar.partition_function import compute_partition_function

RuleProbs = dict[integer_rules.IntegerRule, float]


def _remove_empty_rules(rules: RuleProbs, empty_probs: Floats) -> RuleProbs:
    """Condition `rules` on a nonempty yield. `empty_probs[A]` is P(A derives the empty string)."""
    result: RuleProbs = defaultdict(float)
    for (head, *children), prob in rules.items():
        nonempty = [1.0 if child < 0 else 1 - empty_probs[child] for child in children]
        if children and empty_probs[head] < 1:
            scale = prob / (1 - empty_probs[head])
            result[head, *children] += scale * float(np.prod(nonempty))
            for kept, dropped in ((0, 1), (1, 0)) if len(children) == 2 else ():
                weight = scale * nonempty[kept] * empty_probs[children[dropped]]
                result[head, children[kept]] += weight
    useful_rules = integer_rules.find_useful_rules(
        [rule for rule, prob in result.items() if prob > 0]
    )
    return {rule: result[rule] for rule in useful_rules}


def _remove_unary_rules(rules: RuleProbs) -> RuleProbs:
    """Replace each chain of unary `rules`, cycles included, by its last symbol's other rules."""
    size = integer_rules.count_nonterminals(rules)
    unary = dok_array((size, size))
    successors: list[list[int]] = [[] for _ in range(size)]
    expansions: dict[int, RuleProbs] = defaultdict(dict)
    for rule, prob in rules.items():
        if len(rule) == 2 and rule[1] >= 0:
            unary[rule] = prob
            successors[rule[0]].append(rule[1])
        else:
            expansions[rule[0]][rule[1:]] = prob
    closure = splu((eye_array(size) - unary).T.tocsc())  # solves for a row of I + U + U² + ...
    result: RuleProbs = defaultdict(float)
    for head in range(size):
        one_hot = np.eye(1, size, head)[0]
        chain_weights = closure.solve(one_hot) if successors[head] else one_hot
        for descendant in integer_rules.find_reachable(successors, head):
            for children, prob in expansions[descendant].items():
                result[head, *children] += chain_weights[descendant] * prob
    return result


def convert_to_normal_form(rules: RuleProbs) -> tuple[RuleProbs, list[int]]:
    """Return `rules` as A -> B C and A -> 'word', and the old id of each new nonterminal.

    If the empty sentence is possible, a new start symbol has the only empty rule. The probability
    of unproductive rules goes to one symbol without rules. Added symbols have old ids above those
    in `rules`.
    """
    short_rules = split_long_rules(list(rules), Branching.ANY)
    probs = [*rules.values(), *[1.0] * (len(short_rules) - len(rules))]
    binarized = dict(zip(short_rules, probs, strict=True))
    unlexicalized = {rule: prob for rule, prob in binarized.items() if min(rule) >= 0}
    empty_probs = compute_partition_function(
        list(unlexicalized),
        np.array(list(unlexicalized.values())),
        integer_rules.count_nonterminals(binarized),
    )
    normal = _remove_unary_rules(_remove_empty_rules(binarized, empty_probs))
    start, sink = integer_rules.START, len(empty_probs) + 1
    if empty_probs[integer_rules.START] > 0:
        start = len(empty_probs)
        for rule in [rule for rule in normal if rule[0] == integer_rules.START]:
            normal[start, *rule[1:]] = normal[rule] * (1 - empty_probs[integer_rules.START])
        normal[start,] = empty_probs[integer_rules.START]
    deficits = dict.fromkeys((rule[0] for rule in normal), 1.0)
    for rule, prob in normal.items():
        deficits[rule[0]] -= prob
    normal |= {(head, sink, sink): prob for head, prob in deficits.items() if prob > 1e-6}
    old_ids = integer_rules.find_reachable(integer_rules.build_successor_lists(normal), start)
    new_ids = {old_id: new_id for new_id, old_id in enumerate(old_ids)}
    return {
        integer_rules.rename_nonterminals(rule, new_ids.__getitem__): prob
        for rule, prob in normal.items()
        if rule[0] in new_ids
    }, old_ids
