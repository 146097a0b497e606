"""Choosing and compiling the parser that proposes derivations."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from inducta.adaptor.compiled_grammar import CompiledGrammar
from inducta.adaptor.inference.franchise import NONE
from inducta.adaptor.inference.proposals import automaton
from inducta.adaptor.inference.proposals.chart_sampler import Chart, compile_chart
from inducta.core.array_types import Floats, Ints
from inducta.core.errors import InductaError, check_choice
from inducta.core.ragged_array import RaggedArray
from inducta.grammar.integer_rules import START

ParserName = Literal["auto", "chart"]

MAX_AUTOMATON_LENGTH = 100_000
"""The maximum line length, in symbols, for an automaton."""
MAX_CHART_LENGTH = 300
"""The maximum line length for a chart, whose time is cubic."""
_MAX_CELLS = 50_000_000


class Parser:
    """The automata of a grammar, or its chart if it has centre recursion.

    There is one machine for the subtrees of each adapted nonterminal, and one for a customer of the
    start symbol and of each symbol in `observed`.
    """

    def __init__(
        self, compiled: CompiledGrammar, name: ParserName = "auto", observed: Sequence[int] = ()
    ):
        check_choice("parser", name, ("auto", "chart"))
        self.compiled = compiled
        recursion = automaton.RecursionAnalysis(compiled)
        roots = [automaton.Root(symbol, False) for symbol in compiled.adapted]
        self.machines = np.full(compiled.symbol_count, NONE, np.int32)
        self.machines[compiled.adapted] = np.arange(len(roots))
        finite_state = name == "auto" and recursion.is_finite_state
        first_terminals = self._find_first_terminals(recursion) if finite_state else {}
        self._root_machines = {}
        for symbol in dict.fromkeys([START, *observed]):
            self._root_machines[symbol] = len(roots)
            first_symbol = compiled.symbol_count if first_terminals and symbol == START else None
            roots.append(automaton.Root(symbol, True, first_symbol))
        self._start_machines = np.full(compiled.unknown_id + 1, self._root_machines[START])
        self._start_machines[list(first_terminals)] = len(roots) + np.arange(len(first_terminals))
        roots += [automaton.Root(START, True, wrapper) for wrapper in first_terminals.values()]
        self.automata = (
            automaton.compile_automata(compiled, recursion, roots) if finite_state else None
        )
        self.chart = None if self.automata else compile_chart(compiled, roots)
        self.delays: list[int] = (recursion.delays * (self.chart is None)).tolist()
        """For each rule, the number of its children that precede it in a derivation."""
        corners = recursion.left_recursive if self.automata else ()
        self.left_recursive = {symbol: recursion.scc[symbol] for symbol in corners}
        """Maps each symbol that is derived bottom-up to its strongly connected component."""
        if self.automata:
            self.width = int(self.automata.machines["size"].max())
            self.max_length = min(MAX_AUTOMATON_LENGTH, _MAX_CELLS // self.width)
        elif self.chart:
            self.width = self.chart.max_ends.shape[1]
            self.max_length = min(MAX_CHART_LENGTH, int((_MAX_CELLS / self.width) ** 0.5))

    def _find_first_terminals(self, recursion: automaton.RecursionAnalysis) -> dict[int, int]:
        """Map each terminal that begins a start rule, such as a document id, to its wrapper."""
        compiled = self.compiled
        if START in compiled.adapted or START in recursion.left_recursive:
            return {}
        initial = {compiled.rules[rule][1] for rule in recursion.expansions[START]}
        return {terminal: w for terminal, w in compiled.wrappers.items() if w in initial}

    def select_machines(self, lines: RaggedArray, roots: Ints) -> Ints:
        """Return the machine of each of `lines`, given the symbols in `roots` that derive them."""
        machines = self._start_machines[lines.values[lines.offsets]]
        for symbol, machine in self._root_machines.items():
            if symbol != START:
                machines[roots == symbol] = machine
        return machines

    def find_length_error(self, length: int) -> str | None:
        """Return the cause of an error if `length` exceeds `max_length`, and otherwise None."""
        if length <= self.max_length:
            return None
        parser = "an automaton" if self.automata else "a chart parser"
        return f"line length must be at most {self.max_length:,} for {parser}, got {length:,}"

    def check_length(self, length: int, line: int, file: str | None = None) -> None:
        """Raise `InductaError` at `line` of `file` if `length` exceeds `max_length`."""
        if cause := self.find_length_error(length):
            raise InductaError(cause, file=file, line=line, remedy="Split it into shorter lines")

    def check_terminals(self, symbols: Sequence[str], line: int, file: str | None = None) -> None:
        """Raise `InductaError` at `line` of `file` unless all `symbols` are terminals."""
        if unknown := [symbol for symbol in symbols if symbol not in self.compiled.terminals]:
            cause = f"{unknown[0]!r} is not a terminal of the grammar"
            raise InductaError(cause, file=file, line=line, remedy="Add a rule for it")

    def allocate_scratch(self, length: int) -> tuple[automaton.Automata | None, Chart | None]:
        """Return the automata or chart with unshared scratch space for `length` symbols."""
        if self.automata:
            return self.automata._replace(
                states=self.automata.states.copy(),
                backward=np.zeros((length + 1) * self.width),
                exponents=np.zeros(length + 1, np.int64),
            ), None
        assert self.chart
        return None, self.chart._replace(
            inside=np.zeros((length + 1) ** 2 * self.width),
            max_ends=np.zeros((length + 1, self.width), np.uint32),
            scales=np.ones(length + 1),
            increments=self.chart.increments.copy(),
        )

    def estimate_work(self, lengths: Ints) -> Floats:
        """Estimate the number of arcs or edges visited in parsing a yield of each of `lengths`."""
        if self.chart:
            return (lengths + 3.0) ** 2 * (lengths / 20 + 1) * len(self.chart.edges)
        return (lengths + 3.0) * (self.width + 30)
