"""Classification of a grammar by its rule shapes (notation) and by its structure (family)."""

from collections.abc import Collection
from typing import Literal

from inducta.core.option_types import Family
from inducta.grammar.integer_rules import START, IntegerRule, find_preterminals
from inducta.grammar.parsing.binarization import detect_branching
from inducta.grammar.parsing.spans import Branching

RuleCounts = dict[IntegerRule, float]
"""A grammar during a search: each rule and its expected count in the corpus."""

Notation = Literal["flat", "regular", "context-free"]
"""A restriction on rule shapes that a prior can assume, which shortens the code of each rule."""

SearchSpace = Literal["regular", "right-linear", "context-free"]
"""The grammars that a search visits. A right-linear grammar is finite-state, but has the word
classes, unary rules and long rules of a context-free one: only its phrases must be last in a rule.
"""


def get_notation(space: SearchSpace) -> Notation:
    """Return the notation in which the grammars of `space` are encoded."""
    return "regular" if space == "regular" else "context-free"


def get_family(space: SearchSpace) -> Family:
    """Return the broadest family of the grammars of `space`."""
    return "context-free" if space == "context-free" else "regular"


def find_word_classes(rules: Collection[IntegerRule]) -> set[int]:
    """Return the preterminals of `rules` that precede another symbol, and their descendants."""
    classes = {symbol for rule in rules for symbol in rule[1:-1]} & find_preterminals(rules)
    unary = [rule for rule in rules if len(rule) == 2 and rule[1] >= 0]
    while descendants := {child for head, child in unary if head in classes} - classes:
        classes |= descendants
    return classes


def is_regular_rule(rule: IntegerRule) -> bool:
    """Return whether `rule` is A -> 'word' B, A -> 'word', or empty."""
    return len(rule) == 1 or (rule[1] < 0 and (len(rule) == 2 or (len(rule) == 3 and rule[2] >= 0)))


def detect_notation(rules: Collection[IntegerRule]) -> Notation:
    """Return the most restrictive notation that allows all of `rules`."""
    if all(rule[0] == START and max(rule[1:], default=-1) < 0 for rule in rules):
        return "flat"
    return "regular" if all(map(is_regular_rule, rules)) else "context-free"


def detect_family(rules: Collection[IntegerRule]) -> Family:
    """Return the most restrictive family that contains the grammar with `rules`.

    A right-linear or left-linear grammar is regular even if it has preterminals for word classes.
    """
    if detect_notation(rules) == "flat":
        return "flat"
    if detect_branching(list(rules)) is Branching.ANY:
        return "context-free"
    classes = find_preterminals(rules)
    phrasal = {rule for rule in rules if rule[0] not in classes}
    tokens = {symbol for rule in phrasal for symbol in rule[1:] if symbol < 0 or symbol in classes}
    loops = {(START, token, *rest) for token in tokens for rest in ((), (START,))} | {(START,)}
    is_left_loop = any(phrasal == {(START, START, token), (START, token)} for token in tokens)
    return "one-state" if phrasal <= loops or is_left_loop else "regular"
