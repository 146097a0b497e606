"""The grammars that Perfors, Tenenbaum and Regier describe, all derived from `english.cfg`."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from importlib.resources import files
from itertools import combinations

import numpy as np
from scipy.special import xlogy

from inducta.data.corpora.corpus import Corpus
from inducta.data.corpora.tree import Tree
from inducta.grammar.estimation import fit
from inducta.grammar.grammar import Grammar
from inducta.grammar.rules import Rule, Terminal

_NOUN_PHRASES, _MODIFIERS, _MAX_DEPTH = ("NP", "WH"), ("PP", "RELATIVE"), 2
_BROAD_STATE_COUNT = 10
Stack = tuple[str | Terminal, ...]
Arc = tuple[Hashable, str, Hashable | None]
"""A source state, a word, and a target state, which is None at the end of a sentence."""


def _load_base_rules() -> list[Rule]:
    text = files(__package__).joinpath("english.cfg").read_text("utf-8")
    return [Rule(rule.lhs, rule.rhs) for rule in Grammar.from_text(text).rules]


def _is_recursive(rule: Rule) -> bool:
    return rule.lhs == "NP" and rule.rhs[0] == "NP"


def _unroll_recursion(rules: list[Rule]) -> list[Rule]:
    """Return each recursive NP rule with each non-recursive NP rule substituted for its head."""
    heads = [rule.rhs for rule in rules if rule.lhs == "NP" and not _is_recursive(rule)]
    return [
        Rule("NP", (*head, *rule.rhs[1:]))
        for rule in filter(_is_recursive, rules)
        for head in heads
    ]


def _limit_depth(rules: list[Rule]) -> Iterator[Rule]:
    """Yield one copy of `rules` per nesting depth of noun modifiers, up to `_MAX_DEPTH`."""
    for depth in range(_MAX_DEPTH + 1):
        for rule in rules:
            is_nested = [rule.lhs in _NOUN_PHRASES and symbol in _MODIFIERS for symbol in rule.rhs]
            if depth < _MAX_DEPTH or not any(is_nested):
                rhs = (
                    f"{symbol}{depth + increment}" if isinstance(symbol, str) else symbol
                    for symbol, increment in zip(rule.rhs, is_nested, strict=True)
                )
                yield Rule(f"{rule.lhs}{depth}", tuple(rhs))


def _estimate_grammar(counts: Mapping[Rule, float], start: str) -> Grammar:
    totals: dict[str, float] = defaultdict(float)
    for rule, count in counts.items():
        totals[rule.lhs] += count
    rules = (Rule(rule.lhs, rule.rhs, n / totals[rule.lhs]) for rule, n in counts.items() if n)
    return Grammar(rules, start)


def _fit_and_prune(rules: Iterable[Rule], corpus: Corpus) -> Grammar:
    """Fit `rules` to `corpus` by EM, and keep only those that occur in its Viterbi parses."""
    fitted = fit(Grammar(rules), list(corpus.types), iterations=15).grammar
    trees = filter(None, fitted.parses(list(corpus.types)))
    counts = Counter(Rule.at(node) for tree in trees for node in tree.subtrees())
    return _estimate_grammar(counts, fitted.start)


def _iter_arcs(tree: Tree) -> Iterator[tuple[Stack, str, Stack | None]]:
    """Yield the arcs of a left-to-right traversal of `tree`. A state is the stack of symbols."""
    pending: list[Tree | str] = [tree]
    state: Stack = (tree.label,)
    while pending:
        if isinstance(node := pending.pop(), Tree):
            pending += reversed(node.children)
        else:
            stack = tuple(n.label if isinstance(n, Tree) else Terminal(n) for n in pending[::-1])
            yield state, node, stack or None
            state = stack


def _merge_states(arcs: Counter[Arc], mapping: Mapping[Hashable, Hashable]) -> Counter[Arc]:
    """Return `arcs` with their states renamed by `mapping`, summing duplicates."""
    merged = Counter[Arc]()
    for (state, word, target), count in arcs.items():
        merged[mapping.get(state, state), word, mapping.get(target, target)] += count
    return merged


def _merge_greedily(arcs: Counter[Arc]) -> Counter[Arc]:
    """Merge the pair of states that loses least likelihood, until `_BROAD_STATE_COUNT` remain."""

    def compute_log_likelihood(arcs: Counter[Arc]) -> float:
        totals = Counter[Hashable]()
        for arc, count in arcs.items():
            totals[arc[0]] += count
        arc_counts, state_counts = (np.array(list(counts.values())) for counts in (arcs, totals))
        return float(xlogy(arc_counts, arc_counts).sum() - xlogy(state_counts, state_counts).sum())

    while len(states := list(dict.fromkeys(arc[0] for arc in arcs))) > _BROAD_STATE_COUNT:
        mappings = ({second: first} for first, second in combinations(states, 2))
        candidates = (_merge_states(arcs, mapping) for mapping in mappings)
        arcs = max(candidates, key=compute_log_likelihood)
    return arcs


def _to_regular_grammar(arcs: Counter[Arc]) -> Grammar:
    names = {state: f"Q{n}" for n, state in enumerate(dict.fromkeys(arc[0] for arc in arcs))}
    counts = {
        Rule(names[state], (Terminal(word), *([] if target is None else [names[target]]))): count
        for (state, word, target), count in arcs.items()
    }
    return _estimate_grammar(counts, "Q0")


def build_reference_grammars(corpus: Corpus) -> dict[str, Grammar]:
    """Return each reference grammar by name, with only the rules that `corpus` uses.

    REG-N has a state for each stack of symbols that CFG-S's best parses pass through. REG-M
    keeps only the top of the stack, and REG-B merges those states down to ten.
    """
    base_rules = _load_base_rules()
    non_recursive = [rule for rule in base_rules if not _is_recursive(rule)]
    grammars = {
        "CFG-S": _fit_and_prune(base_rules, corpus),
        "CFG-L": _fit_and_prune(base_rules + _unroll_recursion(base_rules), corpus),
        "CFG-DL": _fit_and_prune(
            _limit_depth(non_recursive + _unroll_recursion(base_rules)), corpus
        ),
    }
    trees = filter(None, grammars["CFG-S"].parses(list(corpus.types)))
    traversal = [arc for tree in trees for arc in _iter_arcs(tree)]
    narrow = Counter[Arc](traversal)
    middle = _merge_states(narrow, {stack: stack[0] for stack, _, _ in traversal})
    regular = {"REG-N": narrow, "REG-M": middle, "REG-B": _merge_greedily(middle)}
    return grammars | {name: _to_regular_grammar(arcs) for name, arcs in regular.items()}
