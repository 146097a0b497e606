"""Rules with named symbols."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Self

from inducta.core.errors import InductaError
from inducta.core.provenance import compute_sha256
from inducta.data.corpora.tree import Tree
from inducta.grammar.integer_rules import find_reachable

SUM_TOLERANCE = 0.01 + 1e-12
"""How far from 1 a symbol's probabilities may sum, as in 3 × 0.33. They are not renormalized."""
_CONVENTIONAL_STARTS = ("ROOT", "TOP", "START", "S")


@dataclass(frozen=True)
class Terminal:
    """A token in a rule. A plain string in a rule is a nonterminal, even with the same text."""

    text: str


@dataclass(frozen=True)
class Rule:
    """The rule `lhs` -> `rhs`.

    prob : its probability. Rules with None divide their symbol's remaining probability equally.
    pseudocount : added to the rule's count whenever probabilities are estimated.
    """

    lhs: str
    rhs: tuple[str | Terminal, ...]
    prob: float | None = None
    pseudocount: float = 0.0

    @classmethod
    def at(cls, node: Tree) -> Self:
        """Return the rule that expands the root of the tree `node`, without a probability."""
        rhs = (
            child.label if isinstance(child, Tree) else Terminal(child) for child in node.children
        )
        return cls(node.label, tuple(rhs))


def hash_rules(rules: tuple[Rule, ...]) -> str:
    """Return a short digest of `rules`, which identifies a grammar in a `Provenance`."""
    return compute_sha256(repr(rules))[:12]


def normalize_symbols(rule: Rule) -> Rule:
    """Return `rule` with its symbols in NFC, as all input is, and without empty terminals."""
    texts = [rule.lhs, *[symbol if isinstance(symbol, str) else symbol.text for symbol in rule.rhs]]
    if all(texts) and unicodedata.is_normalized("NFC", " ".join(texts)):
        return rule
    lhs, *names = (unicodedata.normalize("NFC", text) for text in texts)
    pairs = zip(rule.rhs, names, strict=True)
    rhs = (name if isinstance(symbol, str) else Terminal(name) for symbol, name in pairs)
    return replace(rule, lhs=lhs, rhs=tuple(symbol for symbol in rhs if symbol != Terminal("")))


def complete_probabilities(rules: Iterable[Rule]) -> list[Rule]:
    """Merge duplicate `rules`, fill in missing probabilities, and check that they sum to 1."""
    distinct: dict[tuple[str, tuple[str | Terminal, ...]], Rule] = {}
    for rule in rules:
        if rule.prob is not None and not rule.prob >= 0:
            raise InductaError(f"prob must be at least 0, got {rule.prob} in a rule for {rule.lhs}")
        if (duplicate := distinct.get(key := (rule.lhs, tuple(rule.rhs)))) is not None:
            probs = [prob for prob in (duplicate.prob, rule.prob) if prob is not None]
            pseudocount = duplicate.pseudocount + rule.pseudocount
            rule = Rule(*key, sum(probs) if probs else None, pseudocount)
        distinct[key] = rule
    totals: dict[str, float] = defaultdict(float)
    for rule in distinct.values():
        totals[rule.lhs] += rule.prob or 0.0
    missing_counts = Counter(rule.lhs for rule in distinct.values() if rule.prob is None)
    for symbol, total in totals.items():
        cause = f"the probabilities for {symbol} sum to {total:.4g}"
        if missing_counts[symbol] and total >= 1:
            remedy = "Specify a probability for all of its rules, or for none"
            raise InductaError(f"{cause}, which leaves none for its other rules", remedy=remedy)
        if not missing_counts[symbol] and abs(total - 1) > SUM_TOLERANCE:
            raise InductaError(cause, remedy="Make them sum to 1, or omit them to make them equal")
    return [
        replace(rule, prob=(1 - totals[rule.lhs]) / missing_counts[rule.lhs])
        if rule.prob is None
        else rule
        for rule in distinct.values()
    ]


def generate_unused_names(stem: str, used_names: Container[str]) -> Iterator[str]:
    """Yield `stem`, `stem_2`, `stem_3` and so on, skipping `used_names`."""
    names = chain([stem], (f"{stem}_{suffix}" for suffix in count(2)))
    return (name for name in names if name not in used_names)


def infer_start_symbol(rules: Sequence[Rule]) -> str:
    """Return the start symbol of a grammar that declares none.

    It is the left-hand side of the first of `rules`, unless that rule is lexical, or its symbol is
    reachable from another symbol that it does not reach.
    """
    names = list(dict.fromkeys(rule.lhs for rule in rules))
    if names[0].upper() in _CONVENTIONAL_STARTS:
        return names[0]
    ids = {name: index for index, name in enumerate(names)}
    successors: list[list[int]] = [[] for _ in names]
    for rule in rules:
        successors[ids[rule.lhs]] += [ids[symbol] for symbol in rule.rhs if symbol in ids]
    is_first_lexical = all(isinstance(symbol, Terminal) for symbol in rules[0].rhs)
    if len(find_reachable(successors)) == len(names) and not is_first_lexical:
        return names[0]

    def rank_symbol(symbol: int) -> tuple[bool, int, bool]:
        reachable = find_reachable(successors, symbol)
        is_conventional = names[symbol].upper() in _CONVENTIONAL_STARTS
        return 0 in reachable or not successors[0], len(reachable), is_conventional

    candidates = (symbol for symbol in range(len(names)) if symbol == 0 or successors[symbol])
    return names[max(candidates, key=rank_symbol)]
