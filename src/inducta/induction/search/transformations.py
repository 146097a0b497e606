"""Grammar transformations, which also estimate the count of each new rule."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import product
from random import Random

from inducta.grammar.integer_rules import (
    START,
    IntegerRule,
    count_nonterminals,
    find_useful_rules,
    rename_nonterminals,
)
from inducta.induction.families import RuleCounts

Symbols = tuple[int, ...]
_MAX_SPLIT_POSITIONS = 4  # per rule, since a split makes 2**n variants for n positions


def merge_duplicate_rules(entries: Iterable[tuple[IntegerRule, float]]) -> RuleCounts:
    """Sum the counts of equal rules among the (rule, count) `entries`."""
    counts: RuleCounts = {}
    for rule, count in entries:
        counts[rule] = counts.get(rule, 0.0) + count
    return counts


def compute_expansions(counts: RuleCounts, symbol: int) -> dict[Symbols, float]:
    """Return the probability of each right-hand side of the nonterminal `symbol`."""
    rhs_counts = {rule[1:]: count for rule, count in counts.items() if rule[0] == symbol}
    total = sum(rhs_counts.values())
    return {rhs: count / total for rhs, count in rhs_counts.items()}


def split_nonterminal(counts: RuleCounts, symbol: int, noise: float, rng: Random) -> RuleCounts:
    """Add a copy of `symbol` in all its contexts. Log-normal `noise` breaks the symmetry."""
    pair = (symbol, count_nonterminals(counts))
    result = {}
    for rule, count in counts.items():
        if symbol not in rule:
            result[rule] = count
            continue
        positions = [index for index, other in enumerate(rule) if other == symbol]
        if len(positions) > _MAX_SPLIT_POSITIONS:
            positions = rng.sample(positions, _MAX_SPLIT_POSITIONS)
        variants = product(*(pair if i in positions else (other,) for i, other in enumerate(rule)))
        weights = {variant: rng.lognormvariate(0, noise) for variant in variants}
        scale = count / sum(weights.values())
        result.update((variant, scale * weight) for variant, weight in weights.items())
    return result


def merge_nonterminals(counts: RuleCounts, first: int, second: int) -> RuleCounts:
    """Replace the higher of the nonterminals `first` and `second` by the lower."""
    target, source = sorted((first, second))
    return merge_duplicate_rules(
        (tuple([target if s == source else s for s in rule]) if source in rule else rule, count)
        for rule, count in counts.items()
    )


def _replace_sequence(rule: IntegerRule, sequence: Symbols, symbol: int) -> IntegerRule:
    """Replace each occurrence of `sequence` in the right-hand side of `rule` by `symbol`."""
    index = 1
    while sequence[0] in rule[index:]:
        if rule[index : index + len(sequence)] == sequence:
            rule = (*rule[:index], symbol, *rule[index + len(sequence) :])
        index += 1
    return rule


def fold_sequence(counts: RuleCounts, rhs: Symbols, symbol: int, fraction: float) -> RuleCounts:
    """Add `symbol` -> `rhs`, and derive a `fraction` of each occurrence of `rhs` through it."""
    new_rule, entries = (symbol, *rhs), []
    for rule, count in counts.items():
        folded = rule if rule == new_rule else _replace_sequence(rule, rhs, symbol)
        if folded == rule:
            entries.append((rule, count))
        else:
            moved = count * fraction
            entries += (rule, count * (1 - fraction)), (folded, moved), (new_rule, moved)
    return merge_duplicate_rules(entry for entry in entries if entry[1] > 0)


def inline_nonterminal(counts: RuleCounts, symbol: int) -> RuleCounts:
    """Replace `symbol`, which must not be directly recursive, by its right-hand sides."""
    expansions = compute_expansions(counts, symbol)
    entries = []
    for rule, count in counts.items():
        if symbol not in rule:
            entries.append((rule, count))
        elif rule[0] != symbol:
            options = [expansions.items() if s == symbol else [((s,), 1.0)] for s in rule]
            for choice in product(*options):
                new_rule: IntegerRule = ()
                new_count = count
                for rhs, prob in choice:
                    new_rule, new_count = new_rule + rhs, new_count * prob
                entries.append((new_rule, new_count))
    return merge_duplicate_rules(entries)


def compute_inline_growth(counts: RuleCounts) -> dict[int, int]:
    """Return, for each nonterminal that can be inlined, an upper bound on the rules added."""
    sizes = Counter(rule[0] for rule in counts)
    excluded = {rule[0] for rule in counts if rule[0] in rule[1:]} | {START}
    growth = {symbol: -size for symbol, size in sizes.items() if symbol not in excluded}
    for rule in counts:
        for symbol in growth.keys() & rule[1:]:
            growth[symbol] += sizes[symbol] ** rule.count(symbol) - 1
    return growth


def factor_nonterminal(counts: RuleCounts, symbol: int, side: int) -> RuleCounts | None:
    """Move the common last (`side` 1) or first (-1) child of `symbol` into the rules that use it.

    Return None if the rules of `symbol` have no such child.
    """
    expansions = compute_expansions(counts, symbol)
    edges = {rhs[::side][-1] if len(rhs) > 1 else None for rhs in expansions}
    if len(edges) > 1 or (edge := edges.pop()) in (None, symbol):
        return None
    remainder = count_nonterminals(counts)
    entries = [
        ((remainder, *rule[1:][::side][:-1][::side]) if rule[0] == symbol else rule, count)
        for rule, count in counts.items()
    ]
    total = sum(count for rule, count in entries if rule[0] == remainder)
    factored = merge_duplicate_rules([*entries, ((symbol, *(remainder, edge)[::side]), total)])
    return factored if symbol == START else inline_nonterminal(factored, symbol)


def inline_single_rules(counts: RuleCounts) -> RuleCounts:
    """Inline every nonterminal that has only one rule, except START."""
    for symbol, size in Counter(rule[0] for rule in counts).items():
        if size == 1 and symbol != START:
            counts = inline_nonterminal(counts, symbol)
    return counts


def normalize_grammar(counts: RuleCounts) -> RuleCounts:
    """Remove unary cycles and useless rules, and renumber the nonterminals consecutively."""
    descendants: dict[int, set[int]] = defaultdict(set)
    cyclic = set()
    unary = [rule for rule in counts if len(rule) == 2 and rule[1] >= 0]
    for head, child in sorted(unary, key=counts.__getitem__, reverse=True):
        reachable = descendants[child] | {child}
        if head in reachable:
            cyclic.add((head, child))
            continue
        descendants[head] |= reachable
        for symbols in descendants.values():
            if head in symbols:
                symbols |= reachable
    rules = find_useful_rules([rule for rule in counts if rule not in cyclic] if cyclic else counts)
    new_ids = {old: new for new, old in enumerate(sorted({rule[0] for rule in rules}))}
    if all(old == new for old, new in new_ids.items()):
        return counts if len(rules) == len(counts) else {rule: counts[rule] for rule in rules}
    return {rename_nonterminals(rule, new_ids.__getitem__): counts[rule] for rule in rules}
