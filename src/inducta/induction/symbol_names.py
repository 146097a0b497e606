"""Readable names for the integer nonterminals of an induced grammar."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from inducta.grammar.grammar import Grammar
from inducta.grammar.integer_rules import (
    START,
    build_successor_lists,
    count_nonterminals,
    find_preterminals,
    find_reachable,
    get_left_sides,
    rename_nonterminals,
)
from inducta.grammar.rules import generate_unused_names
from inducta.induction.families import RuleCounts, detect_notation
from inducta.induction.objective import Objective, to_array

_IPA = re.compile("[\u0250-\u02af]")
MAX_NAME_WORDS = 3


def _find_typical_yields(counts: RuleCounts) -> dict[int, tuple[int, ...]]:
    """Return the first terminals of each nonterminal's yield, preferring frequent, long rules."""
    by_head = defaultdict(list)
    for rule in sorted(counts, key=lambda rule: -counts[rule] * len(rule) ** 2):
        by_head[rule[0]].append(rule)
    yields: dict[int, tuple[int, ...]] = {}
    for max_rank in range(1, len(counts) + 1):
        candidates = [rule for rules in by_head.values() for rule in rules[:max_rank]]
        while ready := [
            rule
            for rule in candidates
            if rule[0] not in yields and all(child < 0 or child in yields for child in rule[1:])
        ]:
            head, *children = ready[0]
            yields[head] = sum((yields.get(c, (c,)) for c in children), ())[:MAX_NAME_WORDS]
        if len(yields) == len(by_head):
            break
    return yields


def name_nonterminals(
    counts: RuleCounts, words: Sequence[str], yields: Mapping[int, Sequence[int]] | None = None
) -> list[str]:
    """Return names such as `THE-DOG` (a phrase), `DOG/CAT` (a class) and `After-the` (a state).

    yields : the terminals of a typical phrase of each nonterminal (default: from the rules).
    """

    def join_words(terminals: Sequence[int]) -> str:
        cleaned = (re.sub(r"\W", "", words[~word]) for word in terminals[:MAX_NAME_WORDS])
        return "-".join(filter(None, cleaned))

    to_upper = str if _IPA.search("".join(words)) else str.upper  # IPA has no upper case
    if detect_notation(counts) == "regular":
        arcs = [rule for rule in sorted(counts, key=counts.__getitem__) if len(rule) == 3]
        stems = {rule[2]: f"After-{join_words(rule[1:2]) or 'X'}" for rule in arcs}
    else:
        yields = _find_typical_yields(counts) if yields is None else yields
        stems = {symbol: to_upper(join_words(terminals)) for symbol, terminals in yields.items()}
        for symbol in find_preterminals(counts):
            members = [rule[1:] for rule in counts if rule[0] == symbol and rule[1] < 0]
            if len(members) > 1:
                stems[symbol] = "/".join(to_upper(join_words(rhs)) or "X" for rhs in members[:2])
    stems[START] = "S"
    names, used_names = [], set(words)
    for symbol in range(count_nonterminals(counts)):
        names.append(next(generate_unused_names(stems.get(symbol) or "X", used_names)))
        used_names.add(names[-1])
    return names


def sort_grammar(counts: RuleCounts) -> RuleCounts:
    """Renumber nonterminals in traversal order from START, and sort their rules by count."""
    rules = sorted(counts, key=lambda rule: (-round(counts[rule], 6), rule))
    new_ids = {old: new for new, old in enumerate(find_reachable(build_successor_lists(rules)))}
    rules.sort(key=lambda rule: new_ids[rule[0]])
    return {rename_nonterminals(rule, new_ids.__getitem__): counts[rule] for rule in rules}


def build_named_grammar(objective: Objective, counts: RuleCounts) -> Grammar:
    """Add names and probabilities to `counts`, which must come from `sort_grammar`."""
    probs = objective.score.probabilities(to_array(counts), get_left_sides(counts))
    rules = dict(zip(counts, probs.tolist(), strict=True))
    return Grammar.from_integer_rules(
        rules, name_nonterminals(counts, objective.words), objective.words
    )
