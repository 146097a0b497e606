"""Enumeration of every grammar once: by template, then by symbol multiset, then by assignment.

A template is a grammar whose right-hand sides contain only the slots `WORD` and `PHRASE`.
A multiset is the sorted tuple of the symbols that fill its slots.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations_with_replacement, product

from inducta.grammar.integer_rules import START, IntegerRule

Rules = tuple[IntegerRule, ...]
Multiset = tuple[int, ...]
WORD, PHRASE = ~0, START
_SHORT_SIDES = [rhs for length in (1, 2) for rhs in product((WORD, PHRASE), repeat=length)]


def _is_ordered(template: Rules) -> bool:
    """Return whether the last two rules are sorted by left-hand side, length and slots."""
    keys = [(rule[0], len(rule), rule) for rule in template[-2:]]
    return keys == sorted(keys)


def iter_extensions(template: Rules) -> Iterator[Rules]:
    """Yield `template` with a longer last rule or one more short rule. Each has one parent."""
    if template and len(template[-1]) > 2:
        for slot in WORD, PHRASE:
            yield (*template[:-1], (*template[-1], slot))
    if _is_ordered(template):
        heads = (template[-1][0], template[-1][0] + 1) if template else (START,)
        for head, rhs in product(heads, _SHORT_SIDES):
            extended = (*template, (head, *rhs))
            phrase_count = sum(rule[1:].count(PHRASE) for rule in template)
            if head <= phrase_count and (len(rhs) == 2 or _is_ordered(extended)):
                yield extended


def fill_template(template: Rules, multiset: Multiset) -> Rules:
    """Fill the slots of `template` from `multiset` in one order. All orders have the same prior."""
    words, phrases = iter(multiset), reversed(multiset)
    return tuple(
        (head, *(next(words if slot == WORD else phrases) for slot in slots))
        for head, *slots in template
    )


def _count_slots(template: Rules) -> Counter[int]:
    return Counter(slot for rule in template for slot in rule[1:])


def iter_lower_bounds(template: Rules, terminal_count: int) -> Iterator[Rules]:
    """Yield minimally diverse fillings, whose lowest cost bounds every extension of `template`.

    Completed rules with equal slots must be distinct, which can require more nonterminals.
    """
    defined_count = required_count = template[-1][0] + 1
    for (_, *rhs), copy_count in Counter(template[:-1]).items():
        while terminal_count ** rhs.count(WORD) * required_count ** rhs.count(PHRASE) < copy_count:
            if PHRASE not in rhs:
                return
            required_count += 1
    for extra_rhs in _SHORT_SIDES if required_count > defined_count else [()]:
        padded = (*template, *((head, *extra_rhs) for head in range(defined_count, required_count)))
        slots = _count_slots(padded)
        for symbol in range(required_count):
            phrases = [*range(1, required_count), *[symbol] * (slots[PHRASE] - required_count + 1)]
            yield fill_template(padded, (*[WORD] * slots[WORD], *phrases))


def iter_multisets(template: Rules, terminal_count: int) -> Iterator[Multiset]:
    """Yield each multiset for `template` that has every word and every nonterminal but START."""
    slots = _count_slots(template)
    words, phrases = range(-terminal_count, 0), range(template[-1][0] + 1)
    free_words, free_phrases = slots[WORD] - terminal_count, slots[PHRASE] - len(phrases[1:])
    if free_words >= 0 and free_phrases >= 0 and _is_ordered(template):
        for extra_words, extra_phrases in product(
            combinations_with_replacement(words, free_words),
            combinations_with_replacement(phrases, free_phrases),
        ):
            yield tuple(sorted([*words, *extra_words, *phrases[1:], *extra_phrases]))


def iter_assignments(template: Rules, multiset: Multiset) -> Iterator[Rules]:
    """Yield the grammars of `template` and `multiset`, with nonterminals numbered by first use."""

    def fill_slots(rules: Rules, rule: IntegerRule, pool: Multiset, max_id: int) -> Iterator[Rules]:
        slots = template[len(rules)]
        if len(rule) < len(slots):
            for symbol in dict.fromkeys(pool):
                if (symbol < 0) == (slots[len(rule)] == WORD) and symbol <= max_id + 1:
                    index = pool.index(symbol)
                    remaining = pool[:index] + pool[index + 1 :]
                    yield from fill_slots(rules, (*rule, symbol), remaining, max(max_id, symbol))
        elif not rules or slots != template[len(rules) - 1] or rule > rules[-1]:
            if not pool:
                yield (*rules, rule)
            elif (head := template[len(rules) + 1][0]) <= max_id:
                yield from fill_slots((*rules, rule), (head,), pool, max_id)

    return fill_slots((), (START,), multiset, START)
