"""Compiling a grammar without centre recursion to finite automata (after Nederhof 2000).

A state represents the symbols that remain to be derived. Rules with a common prefix share states,
so a rule may follow its first children in a path. A cached yield is a single arc.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from inducta.adaptor.compiled_grammar import (
    CLOSE,
    EPSILON,
    IMPOSSIBLE,
    OPEN,
    REUSE,
    SCAN,
    CompiledGrammar,
)
from inducta.adaptor.inference.franchise import Records, make_record_type
from inducta.core.array_types import Floats, Ints
from inducta.core.graph_algorithms import find_strong_components

MAX_STATES = 20_000
"""The state limit of one machine. A grammar that exceeds it uses the chart parser."""
CODES_PER_ARC = 4
"""The maximum number of codes on one arc."""
FINAL = 0

STATE = make_record_type(left="u4", right="u4", left_weight="f8", right_weight="f8")
"""A choice between two states. A scan or reuse continues to `left`, and `right` is its class."""
MACHINE = make_record_type(
    offset="u4",  # state order from this offset: FINAL, scans, reuses, choices
    reuses="u4",
    choices="u4",
    size="u4",
    start="u4",
    first_code="u4",
    end_code="u4",
)


class Root(NamedTuple):
    """The target of a machine: a customer of `symbol`, or the subtree of one of its tables."""

    symbol: int
    as_customer: bool
    first_symbol: int | None = None
    """The wrapped terminal that starts the yield. Rules that start with another are excluded."""


class Automata(NamedTuple):
    """One machine for each root. The last two arrays are scratch space."""

    machines: Records
    states: Records
    actions: Ints
    """(state_count, 2, CODES_PER_ARC): the codes on the left and right arcs of each choice."""
    outputs: Ints
    """(state_count, 2, CODES_PER_ARC + 1): the codes that a path records, then their count."""
    reuse_offsets: Ints
    """(machine_count, symbol_count + 1): the first state that reuses a table of each category."""
    code_table: Ints
    backward: Floats
    exponents: Ints


class Arc(NamedTuple):
    actions: tuple[int, ...]
    target: int


class _StateLimitError(Exception):
    pass


class RecursionAnalysis:
    """The recursion type of each nonterminal, and the `delays` of the rules (see `Parser`)."""

    def __init__(self, compiled: CompiledGrammar) -> None:
        self.scc = {symbol: tuple(scc) for scc in compiled.components for symbol in scc}
        """The strongly connected component of each symbol."""
        self.expansions: dict[int, list[int]] = {symbol: [] for symbol in self.scc}
        self.delays = np.zeros(len(compiled.priors), int)
        non_final: set[int] = set()  # components that recurse before the end of a rule
        non_initial: set[int] = set()  # and those that recurse after its start
        for index, (parent, *children) in enumerate(compiled.rules):
            if children[0] >= 0:
                self.expansions[parent].append(index)
                is_recursive = [self.scc[child] is self.scc[parent] for child in children]
                non_final.update(self.scc[parent] if any(is_recursive[:-1]) else ())
                non_initial.update(self.scc[parent] if any(is_recursive[1:]) else ())
        self.left_recursive = non_final
        self.is_finite_state = not (non_final & non_initial or compiled.has_unary_cycle)


class _MachineBuilder:
    """Builds the states of one machine, from the final state backwards."""

    def __init__(self, compiled: CompiledGrammar, recursion: RecursionAnalysis) -> None:
        self.compiled, self.recursion = compiled, recursion
        self.adapted = set(compiled.adapted)
        self.state_ids: dict[tuple[object, ...], int] = {("final",): FINAL}
        self.arcs: dict[int, list[Arc]] = {}
        self.scans: dict[int, tuple[int, int]] = {}
        self.reuses: dict[int, tuple[int, int]] = {}
        self.deferred: list[tuple[int, Callable[[], list[Arc]]]] = []

    def build_states(self, root: Root) -> int:
        """Build all states for `root`, and return the start state."""
        if root.first_symbol is not None:
            start = self._add_choice(*self._build_arcs(root.symbol, FINAL, root.first_symbol))
        else:
            add_root = self._add_customer if root.as_customer else self._add_expansion
            start = add_root(root.symbol, FINAL)
        while self.deferred:
            state, arcs = self.deferred.pop()
            self.arcs[state] = arcs()
        return start

    def _intern_state(
        self, key: tuple[object, ...], arcs: Callable[[], list[Arc]] | None = None
    ) -> int:
        if key not in self.state_ids:
            if len(self.state_ids) > MAX_STATES:
                raise _StateLimitError
            self.state_ids[key] = len(self.state_ids)
            if arcs:
                self.deferred.append((self.state_ids[key], arcs))
        return self.state_ids[key]

    def _add_choice(self, *arcs: Arc) -> int:
        return self._intern_state(("choice", *arcs), lambda: list(arcs))

    def _add_customer(self, symbol: int, target: int) -> int:
        """Return the state that derives a customer of `symbol` and continues to `target`."""
        if symbol not in self.adapted:
            return self._add_expansion(symbol, target)
        reuse = self._intern_state(("reuse", symbol, target))
        self.reuses[reuse] = symbol, target
        new_table = self._add_expansion(symbol, self._add_choice(Arc((CLOSE,), target)))
        reuse_code, open_code = (self.compiled.get_code(action, symbol) for action in (REUSE, OPEN))
        return self._add_choice(Arc((reuse_code,), reuse), Arc((open_code,), new_table))

    def _add_expansion(self, symbol: int, target: int) -> int:
        """Return the state that derives `symbol` by its rules and continues to `target`."""
        is_left_recursive = symbol in self.recursion.left_recursive
        arcs = self._build_corner_arcs if is_left_recursive else self._build_arcs
        return self._intern_state(("expand", symbol, target), partial(arcs, symbol, target))

    def _add_sequence(self, symbols: Sequence[int], target: int) -> int:
        for symbol in reversed(symbols):
            target = self._add_customer(symbol, target)
        return target

    def _build_arcs(self, symbol: int, target: int, first_symbol: int | None = None) -> list[Arc]:
        """Return an arc for each expansion of `symbol` that is not left-recursive."""
        compiled, component = self.compiled, self.recursion.scc[symbol]
        rules = self.recursion.expansions[symbol]
        if symbol in self.recursion.left_recursive:
            rules = [rule for rule in rules if compiled.rules[rule][1] not in component]
        if first_symbol is not None:
            wrappers = range(len(compiled.names), compiled.symbol_count)
            first = {rule: compiled.rules[rule][1] for rule in rules}
            rules = [r for r in rules if first[r] == first_symbol or first[r] not in wrappers]
        arcs = self._factor_rules(rules, 0, target)
        if symbol in compiled.class_columns:
            scan = self._intern_state(("scan", symbol, target))
            self.scans[scan] = compiled.class_columns[symbol], target
            arcs.append(Arc((compiled.get_code(SCAN, symbol),), scan))
        return arcs

    def _factor_rules(self, rules: Sequence[int], dot: int, target: int) -> list[Arc]:
        """Return the arcs that complete `rules`, whose first `dot` children are equal."""
        by_next_child: dict[tuple[int, ...], list[int]] = {}
        for rule in rules:
            by_next_child.setdefault(self.compiled.rules[rule][1 + dot : 2 + dot], []).append(rule)
        arcs = []
        for next_child, group in by_next_child.items():
            parent = self.compiled.rules[group[0]][0]
            if self._can_factor(parent, next_child, len(group)):
                key = ("factor", *group, "after", dot, target)
                rest = self._intern_state(key, partial(self._factor_rules, group, dot + 1, target))
                arcs.append(Arc((), self._add_customer(next_child[0], rest)))
                continue
            for rule in group:
                self.recursion.delays[rule] = dot
                rest = self._add_sequence(self.compiled.rules[rule][1 + dot :], target)
                arcs.append(Arc((rule,), rest))
        return arcs

    def _can_factor(self, parent: int, next_child: tuple[int, ...], rule_count: int) -> bool:
        if rule_count == 1 or next_child[0] in self.recursion.scc[parent]:
            return False
        return parent in self.adapted or parent not in self.compiled.units  # units mark their start

    def _build_corner_arcs(self, symbol: int, target: int) -> list[Arc]:
        """Return the arcs that derive the left-recursive `symbol` bottom-up from a left corner."""
        component, rules = self.recursion.scc[symbol], self.compiled.rules
        complete = {m: self._intern_state(("complete", m, symbol, target)) for m in component}
        for member in component:
            self.arcs[complete[member]] = [Arc((), target)] if member == symbol else []
        for member in component:
            for rule in self.recursion.expansions[member]:
                if rules[rule][1] in component:
                    self.recursion.delays[rule] = 1
                    rest = self._add_sequence(rules[rule][2:], complete[member])
                    self.arcs[complete[rules[rule][1]]].append(Arc((rule,), rest))
        return [arc for member in component for arc in self._build_arcs(member, complete[member])]

    def binarize_choices(self, start: int) -> dict[int, tuple[Arc, Arc]]:
        """Return the choices reachable from `start`, with two arcs each, successors first."""
        choices: dict[int, tuple[Arc, Arc]] = {}
        queue, visited = [start], {start}
        for state in queue:
            if state in self.arcs:
                arcs = [self._contract_arc(arc) for arc in self.arcs[state]]
                if len(arcs) > 2:
                    arcs[1:] = [Arc((), rest := len(self.state_ids) + len(self.arcs))]
                    self.arcs[rest] = self.arcs[state][1:]
                left, right = (arcs + [Arc((IMPOSSIBLE,), FINAL)] * 2)[:2]
                choices[state] = left, right
                targets = [left.target, right.target]
            else:
                targets = [(self.scans.get(state) or self.reuses.get(state) or (0, FINAL))[1]]
            queue += [target for target in dict.fromkeys(targets) if target not in visited]
            visited.update(targets)
        states = list(choices)
        indices = {state: index for index, state in enumerate(states)}
        successors = [[indices[t] for _, t in choices[state] if t in indices] for state in states]
        height = [0] * len(states)  # states of equal height have no data dependency
        for (index,) in find_strong_components(successors):
            height[index] = 1 + max((height[target] for target in successors[index]), default=0)
        return {state: choices[state] for _, state in sorted(zip(height, states, strict=True))}

    def _contract_arc(self, arc: Arc) -> Arc:
        """Extend `arc` through states that have a single outgoing arc."""
        while len(next_arcs := self.arcs.get(arc.target, [])) == 1:
            if len(arc.actions + next_arcs[0].actions) > CODES_PER_ARC:
                break
            arc = Arc(arc.actions + next_arcs[0].actions, next_arcs[0].target)
        return arc


def _select_outputs(compiled: CompiledGrammar, actions: Ints) -> Ints:
    """Return `Automata.outputs`: the rules, OPEN codes and CLOSE codes among `actions`."""
    is_output = (actions < compiled.get_code(REUSE, 0)) | (actions == compiled.code_count + CLOSE)
    outputs = np.take_along_axis(actions, np.argsort(~is_output, kind="stable"), axis=-1)
    return np.dstack([outputs, is_output.sum(axis=-1)]).astype(np.uint32)


def compile_automata(
    compiled: CompiledGrammar, recursion: RecursionAnalysis, roots: Sequence[Root]
) -> Automata | None:
    """Compile a machine per root, without scratch space; None if one exceeds `MAX_STATES`."""
    machines, reuse_offsets, code_table = [], [], [compiled.index_codes([])]
    states: list[tuple[int, int, float, float]] = []
    actions: list[list[tuple[int, ...]]] = []
    code_end = 0
    for root in roots:
        builder = _MachineBuilder(compiled, recursion)
        try:
            start = builder.build_states(root)
        except _StateLimitError:
            return None
        choices = builder.binarize_choices(start)
        reuses = sorted(builder.reuses, key=builder.reuses.__getitem__)
        order = [FINAL, *builder.scans, *reuses, *choices]
        indices = {state: index for index, state in enumerate(order)}
        offset, first_reuse = len(states), 1 + len(builder.scans)
        leaves = [(0, FINAL), *builder.scans.values(), *map(builder.reuses.__getitem__, reuses)]
        states += [(indices.get(target, FINAL), category, 0, 0) for category, target in leaves]
        states += [(indices[a.target], indices[b.target], 0, 0) for a, b in choices.values()]
        padding = (EPSILON,) * CODES_PER_ARC
        actions += [[padding, padding]] * len(leaves)
        for arcs in choices.values():
            actions.append([(arc.actions + padding)[:CODES_PER_ARC] for arc in arcs])
        categories = [builder.reuses[state][0] for state in reuses]
        ranks = np.searchsorted(categories, np.arange(compiled.symbol_count + 1))
        reuse_offsets.append(first_reuse + ranks)
        codes = [code for arcs in choices.values() for arc in arcs for code in arc.actions]
        code_table.append(compiled.index_codes(codes))
        span = code_end, (code_end := code_end + len(code_table[-1]))
        machines.append((offset, first_reuse, len(leaves), len(order), indices[start], *span))
    arc_codes = (np.array(actions) % compiled.code_count).astype(np.uint32)
    return Automata(
        np.array(machines, MACHINE),
        np.array(states, STATE),
        arc_codes,
        _select_outputs(compiled, arc_codes),
        np.array(reuse_offsets, np.uint32),
        np.concatenate(code_table),
        np.empty(0),
        np.empty(0, np.int64),
    )
