"""An integer-encoded adaptor grammar, and the codes of its derivations.

A parser proposes a *path*: rules, reused tables (~t for table t), and the codes that open and close
a new table. Every terminal has a lexical rule, so the path alone determines the text position.
"""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from inducta.adaptor.grammar import AdaptorGrammar
from inducta.core.array_types import Ints
from inducta.core.errors import check_choice
from inducta.core.graph_algorithms import find_strong_components
from inducta.grammar.integer_rules import IntegerRule, build_successor_lists, find_reachable

OPEN, REUSE, SCAN = range(3)
"""The actions on a symbol: open a new table, reuse a table, or produce a terminal."""
CLOSE, EPSILON, IMPOSSIBLE = -3, -2, -1
"""The last three codes: the end of a new table, and steps with probability 1 and 0."""
_MAX_UNARY_CYCLE_STEPS = 500


class CompiledGrammar:
    """The rules of `grammar` keep their indices, and three types of rule follow them.

    A terminal with siblings gets a wrapper nonterminal. Each class of several terminals may also
    produce the unknown terminal, which represents any symbol that the grammar lacks. The last rule
    has weight 0, and pads `lexical`.
    """

    def __init__(self, grammar: AdaptorGrammar, units: Collection[str] = ()) -> None:
        self.grammar = grammar
        self.names = list(grammar.nonterminals)
        self.symbol_ids = {name: index for index, name in enumerate(self.names)}
        self.terminals = {name: index for index, name in enumerate(grammar.terminals)}
        self.unknown_id = len(self.terminals)
        for unit in units:
            check_choice("unit", unit, self.names)
        self.units = [self.symbol_ids[unit] for unit in units]
        self.wrappers: dict[int, int] = {}
        self.rules: list[IntegerRule] = [
            (
                self.symbol_ids[parent],
                *(self._encode_child(child, len(children) > 1) for child in children),
            )
            for parent, children, _ in grammar.rules
        ]
        self.rules += [(symbol, ~terminal) for terminal, symbol in self.wrappers.items()]
        self.symbol_count = len(self.names) + len(self.wrappers)
        self.known_rule_count = len(self.rules)
        priors = [rule.weight for rule in grammar.rules] + [1.0] * len(self.wrappers)
        self.prior_totals = np.bincount([rule[0] for rule in self.rules], priors)
        classes: dict[int, list[float]] = {}
        for rule, prior in zip(self.rules, priors, strict=True):
            if rule[1] < 0:
                classes.setdefault(rule[0], []).append(prior)
        for symbol, weights in classes.items():
            if len(weights) > 1 or self.unknown_id == 1:
                self.rules.append((symbol, ~self.unknown_id))
                priors.append(min(weights))
        self.priors = np.array([*priors, 0.0])
        self.parents = np.array([*(rule[0] for rule in self.rules), 0])
        self.is_lexical = np.array([*(rule[1] < 0 for rule in self.rules), True])
        self.class_columns = {symbol: column for column, symbol in enumerate(classes)}
        self.lexical = np.full((self.unknown_id + 1, len(classes)), len(self.rules), np.uint32)
        """(terminal_count + 1, class_count): the rule by which a class produces a terminal."""
        for index, rule in enumerate(self.rules):
            if rule[1] < 0:
                self.lexical[~rule[1], self.class_columns[rule[0]]] = index
        self.successors = build_successor_lists(self.rules)
        self.components = find_strong_components(self.successors)
        adapted = {self.symbol_ids[name] for name in grammar.adaptors}
        self.adapted = [scc[0] for scc in reversed(self.components) if scc[0] in adapted]
        """The adapted nonterminals in topological order, outermost first."""
        self.code_count = len(self.priors) + 3 * self.symbol_count + 3

    def _encode_child(self, name: str, has_siblings: bool) -> int:
        if name in self.symbol_ids:
            return self.symbol_ids[name]
        if not has_siblings:
            return ~self.terminals[name]
        return self.wrappers.setdefault(self.terminals[name], len(self.names) + len(self.wrappers))

    def get_code(self, action: int, symbol: int) -> int:
        """Return the code of `action` (OPEN, REUSE or SCAN) on `symbol`."""
        return len(self.priors) + action * self.symbol_count + symbol

    def encode(self, symbols: Sequence[str]) -> list[int]:
        """Return the terminal id of each of `symbols`."""
        return [self.terminals.get(symbol, self.unknown_id) for symbol in symbols]

    def index_codes(self, actions: Collection[int]) -> Ints:
        """Return a (code, symbol) row for each code in `actions` with variable probability."""
        rule_count = len(self.priors)
        pairs = [
            (
                code,
                self.parents[code]
                if code < rule_count
                else (code - rule_count) % self.symbol_count,
            )
            for code in sorted(set(actions))
            if 0 <= code < self.code_count + CLOSE
        ]
        return np.array(pairs, np.uint32).reshape(-1, 2)

    @cached_property
    def _unary_graph(self) -> list[list[int]]:
        successors: list[list[int]] = [[] for _ in range(self.symbol_count)]
        for rule in self.rules:
            if len(rule) == 2 and rule[1] >= 0:
                successors[rule[0]].append(rule[1])
        return successors

    @cached_property
    def has_unary_cycle(self) -> bool:
        """Whether a nonterminal can rewrite as itself alone."""
        unary = self._unary_graph
        return any(len(scc) > 1 or scc[0] in unary[scc[0]] for scc in find_strong_components(unary))

    @cached_property
    def resampled(self) -> list[int]:
        """The adapted nonterminals, except those whose yield determines their whole subtree."""
        expansions: list[list[IntegerRule]] = [[] for _ in range(self.symbol_count)]
        for rule in self.rules:
            expansions[rule[0]].append(rule[1:])
        classes = {s for s, rules in enumerate(expansions) if all(rhs[0] < 0 for rhs in rules)}

        def is_deterministic(symbol: int) -> bool:
            (first, *rest), *others = sorted(expansions[symbol], key=len)
            is_list = first in classes and others == [(first, symbol)]
            return symbol in classes or (not rest and (not others or is_list))

        def has_one_subtree(symbol: int) -> bool:
            reachable = find_reachable(self.successors, symbol)
            is_nested = not set(self.adapted).isdisjoint(reachable[1:])
            return not is_nested and all(map(is_deterministic, reachable))

        return [symbol for symbol in self.adapted if not has_one_subtree(symbol)]

    @cached_property
    def max_nesting(self) -> int:
        """The maximum number of tables that cover one position."""
        return _compute_max_depth(self.successors, set(self.adapted))

    @cached_property
    def path_factor(self) -> int:
        """An upper bound on the path length per symbol of text."""
        max_chain = _compute_max_depth(self._unary_graph, set(range(self.symbol_count)))
        max_chain += _MAX_UNARY_CYCLE_STEPS * self.has_unary_cycle
        return 2 * (max_chain + self.max_nesting) + 2


def _compute_max_depth(successors: Sequence[Sequence[int]], counted: set[int]) -> int:
    """Return the maximum number of `counted` symbols on a path in the graph `successors`."""
    height = [0] * len(successors)
    for scc in find_strong_components(successors):
        child_height = max(
            (height[child] for member in scc for child in successors[member]), default=0
        )
        for member in scc:
            height[member] = child_height + len(counted.intersection(scc))
    return max(height)
