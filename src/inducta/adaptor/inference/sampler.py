"""A franchise and its parser, with the memory management that kernels cannot perform."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from inducta.adaptor.compiled_grammar import IMPOSSIBLE, CompiledGrammar
from inducta.adaptor.inference import franchise
from inducta.adaptor.inference.franchise import NONE, Franchise, Records
from inducta.adaptor.inference.metropolis_hastings import expand_derivations, visit_nodes
from inducta.adaptor.inference.proposals.parser import Parser
from inducta.adaptor.inference.sample_counts import SampleCounts
from inducta.adaptor.inference.trie import index_tables
from inducta.core.array_types import Floats, Ints
from inducta.core.ragged_array import RaggedArray
from inducta.grammar.integer_rules import START

_MAX_NODES_PER_STEP = 20_000
_EXPECTED_RULES_PER_SYMBOL = 16
_MIN_SPARE_CAPACITY = 1000
"""The unused records allocated in each array, so that a small corpus rarely reallocates."""
_MIN_LIVE_DISH_FRACTION = 0.6
"""Compaction runs when at most this fraction of the dishes have tables. Chosen empirically."""
_MAX_TRIE_LOAD = 0.9
"""A trie that is fuller is rebuilt without its unused entries."""
_WORK_PER_STEP = 2e7
"""The approximate number of arcs or edges visited between cancellation checks."""


@dataclass(frozen=True)
class Tables:
    """The learned tables and parameters, independent of any corpus. Tables are indexed from 0."""

    categories: Ints
    customers: Floats
    yields: RaggedArray
    derivations: RaggedArray
    rule_counts: Floats
    discounts: Floats
    """(symbol_count,), as is `concentrations`."""
    concentrations: Floats

    @classmethod
    def from_prior(cls, compiled: CompiledGrammar) -> Tables:
        """Return the prior of `compiled`: no tables, and zero counts."""
        parameters = np.ones((2, compiled.symbol_count))
        for name, adaptor in compiled.grammar.adaptors.items():
            parameters[:, compiled.symbol_ids[name]] = adaptor
        empty = RaggedArray.from_sequences([])
        counts = np.zeros(len(compiled.priors))
        return cls(empty.lengths, np.zeros(0), empty, empty, counts, *parameters)

    def to_arrays(self) -> dict[str, Any]:
        """Return the named arrays of a model archive."""
        keys = "categories", "customers", "rule_counts", "discounts", "concentrations"
        arrays = {key: getattr(self, key) for key in keys}
        arrays["yields"], arrays["lengths"] = self.yields
        arrays["items"], arrays["sizes"] = self.derivations
        return arrays


def renumber_tables(derivations: RaggedArray, new_ids: Ints) -> RaggedArray:
    """Return `derivations` with each table t replaced by `new_ids[t]`."""
    items = derivations.values.copy()
    items[items < 0] = ~new_ids[~items[items < 0]]
    return RaggedArray(items, derivations.lengths)


class Sampler:
    """Nonempty `lines`, initially without derivations, and the `tables` that they can reuse."""

    def __init__(
        self,
        parser: Parser,
        lines: RaggedArray,
        tables: Tables,
        rng: np.random.Generator,
        *,
        roots: Ints | None = None,
        fixed_weights: bool = False,
    ) -> None:
        self.parser, compiled = parser, parser.compiled
        self.lines = np.arange(len(lines.lengths))
        line_count = len(self.lines)
        distinct, ranks = _sort_distinct(lines)
        self.sorted_lines = np.argsort(ranks, kind="stable")
        """The lines by length, which helps branch prediction, and with copies adjacent."""
        text = RaggedArray(*map(np.concatenate, zip(distinct, tables.yields, strict=True)))
        yield_ids = np.append(ranks, np.arange(len(distinct.lengths), len(text.lengths)))
        nodes = np.zeros(len(yield_ids), franchise.NODE)
        nodes["start"], nodes["length"] = text.offsets[yield_ids], text.lengths[yield_ids]
        nodes["dish"] = NONE
        line_nodes, table_nodes = nodes[:line_count], nodes[line_count:]
        line_nodes["category"] = START if roots is None else roots
        line_nodes["machine"] = parser.select_machines(lines, line_nodes["category"])
        table_nodes["category"], table_nodes["customers"] = tables.categories, tables.customers
        table_nodes["machine"] = parser.machines[tables.categories]
        derivations = renumber_tables(tables.derivations, np.arange(line_count, len(nodes)))
        table_nodes["offset"], table_nodes["size"] = derivations.offsets, derivations.lengths
        status = np.zeros(1, franchise.STATUS)
        status["rng_state"] = rng.integers(2**64, dtype=np.uint64)
        status["learns_weights"] = not fixed_weights
        status["line_count"], status["node_count"] = line_count, len(nodes)
        status["max_nesting"], status["path_factor"] = compiled.max_nesting, compiled.path_factor
        status["epoch"] = status["inverse_temperature"] = status["hastings"] = 1
        status["free_list"] = NONE
        self.max_length = int(text.lengths.max(initial=1))
        proposal_probs = np.ones(compiled.code_count)
        proposal_probs[IMPOSSIBLE] = 0
        max_tables = self.max_length * (compiled.max_nesting + 1) + 2
        self.state = Franchise(
            status,
            *_build_counts(compiled, tables),
            nodes,
            derivations.values,
            np.zeros(0, franchise.DISH),
            np.zeros(0, franchise.TRIE_ENTRY),
            np.zeros(0, np.uint32),
            np.append(text.values, 0).astype(np.uint32),  # a search looks one symbol ahead
            np.zeros(0, np.uint32),
            compiled.lexical,
            parser.machines,
            proposal_probs,
            first_dishes=np.zeros(self.max_length, np.int32),
            path=np.zeros(self.max_length * compiled.path_factor + 8, np.int32),
            stack=np.zeros((max_tables, 5), np.int64),
            touched=np.zeros(3 * max_tables, np.int64),
        )
        self.automata, self.chart = parser.allocate_scratch(self.max_length)
        self.reallocate_arrays()

    @property
    def status(self) -> Records:
        """The settings and counters of the kernels."""
        return self.state.status[0]

    @property
    def nodes(self) -> Records:
        """The lines, followed by the tables and free nodes."""
        return self.state.nodes[: self.status["node_count"]]

    def reallocate_arrays(self) -> None:
        """Discard unused yields and derivations, and allocate capacity for new ones."""
        status, old_nodes = self.status, self.nodes
        spare = 2 * (self.max_length * int(status["max_nesting"]) + 1) + _MIN_SPARE_CAPACITY
        nodes = np.zeros(len(old_nodes) * 5 // 4 + spare, franchise.NODE)
        nodes.view(np.uint8)[: old_nodes.nbytes] = old_nodes.view(np.uint8)  # faster than by field
        nodes["size"][nodes["category"] == NONE] = 0
        derivations = RaggedArray.from_slices(self.state.items, nodes["offset"], nodes["size"])
        nodes["offset"], nodes["capacity"] = derivations.offsets, derivations.lengths
        status["item_count"] = len(derivations.values)
        capacity = len(derivations.values) + 4 * len(self.state.path) + len(self.state.text)
        items = np.concatenate([derivations.values, np.zeros(capacity + 10_000, np.int32)])
        tables = old_nodes[len(self.lines) :]
        lengths = tables["length"][tables["category"] != NONE]
        dishes = np.zeros(len(lengths) * 3 // 2 + spare, franchise.DISH)
        status["dish_count"] = 0
        self.state = self.state._replace(nodes=nodes, items=items, dishes=dishes)
        entry_count = int(status["entry_count"])
        if entry_count + spare > _MAX_TRIE_LOAD * len(self.state.trie):
            self._allocate_trie(min(int(lengths.sum()), entry_count or 2**40) + spare)
        self.state.trie["dish"][: status["entry_count"]] = NONE
        index_tables(self.state)

    def _allocate_trie(self, entry_count: int) -> None:
        """Replace the trie by an empty one, with spare capacity beyond `entry_count` entries."""
        self.status["entry_count"] = 1
        self.state = self.state._replace(
            trie=np.zeros(2 * entry_count, franchise.TRIE_ENTRY),
            trie_slots=np.zeros(2 ** (3 * entry_count).bit_length(), np.uint32),
            longest_entries=np.zeros(len(self.state.text), np.uint32),
        )

    def compact_tables(self) -> None:
        """Renumber the tables and reallocate the arrays, if enough dishes have no tables.

        Dishes, and the tables within each, are sorted by decreasing customer count. The working set
        then fits the processor's cache, which doubles the speed.
        """
        status, nodes, line_count = self.status, self.nodes, len(self.lines)
        live_count = np.count_nonzero(self.state.dishes["tables"][: status["dish_count"]])
        if live_count > _MIN_LIVE_DISH_FRACTION * status["dish_count"]:
            return
        tables = line_count + np.flatnonzero(nodes["category"][line_count:] != NONE)
        dishes = nodes["dish"][tables]
        sort_keys = -nodes["customers"][tables], dishes, -self.state.dishes["customers"][dishes]
        tables = tables[np.lexsort(sort_keys)]
        kept = np.concatenate([self.lines, tables])
        new_ids = np.zeros(len(nodes), np.int32)
        new_ids[kept] = np.arange(len(kept))
        derivations = renumber_tables(self.get_derivations(kept), new_ids)
        nodes = nodes.take(kept)
        nodes["offset"] = derivations.offsets
        status["node_count"], status["free_list"] = len(kept), NONE
        self.state = self.state._replace(nodes=nodes, items=derivations.values)
        self.reallocate_arrays()

    def select_batch(self, node_ids: Ints) -> Ints:
        """Return the prefix of `node_ids` that is within `_WORK_PER_STEP`."""
        node_ids = node_ids[:_MAX_NODES_PER_STEP]
        work = np.cumsum(self.parser.estimate_work(self.state.nodes["length"][node_ids]))
        return node_ids[: np.searchsorted(work, _WORK_PER_STEP) + 1]

    def visit_batch(self, node_ids: Ints, action: int) -> int:
        """Apply `action` to a batch at the start of `node_ids`, and return its size."""
        node_ids = self.select_batch(node_ids)
        visited_count = visit_nodes(self.state, self.automata, self.chart, node_ids, action)
        if visited_count < len(node_ids):
            self.reallocate_arrays()
        return visited_count

    def visit_nodes(self, node_ids: Ints, action: int) -> None:
        """Apply `action` to all of `node_ids`."""
        while len(node_ids):
            node_ids = node_ids[self.visit_batch(node_ids, action) :]

    def find_tables(self, category: int) -> Ints:
        """Return the node ids of the tables of `category`."""
        line_count = len(self.lines)
        return line_count + np.flatnonzero(self.nodes["category"][line_count:] == category)

    def get_derivations(self, node_ids: Ints) -> RaggedArray:
        """Return the items of each of `node_ids`."""
        offsets, sizes = self.state.nodes["offset"], self.state.nodes["size"]
        return RaggedArray.from_slices(self.state.items, offsets[node_ids], sizes[node_ids])

    def expand_nodes(self, node_ids: Ints) -> RaggedArray:
        """Return the rules of `node_ids`, with tables expanded as in `expand_derivations`."""
        capacity = _EXPECTED_RULES_PER_SYMBOL * int(self.state.nodes["length"][node_ids].sum())
        rules, ends = np.empty(capacity, np.int32), np.zeros(len(node_ids), np.int64)
        while True:
            expand_derivations(self.state, node_ids, rules, ends)
            if (size := ends.max(initial=0)) <= len(rules):
                return RaggedArray(rules[:size], np.diff(ends, prepend=0))
            rules = np.empty(size, np.int32)

    def count_analyses(self, counts: SampleCounts, line_ids: Ints, type_ids: Ints) -> None:
        """Add the derivations of `line_ids` to `counts`, as those of its lines `type_ids`."""
        is_derived = self.state.nodes["size"][line_ids] > 0
        rules = self.expand_nodes(line_ids[is_derived])
        counts.add_sample(self.parser.compiled, type_ids[is_derived], rules)

    def count_rule_uses(self) -> Floats:
        """Return the number of uses of each rule in the lines and tables."""
        items = self.get_derivations(np.flatnonzero(self.nodes["category"] != NONE)).values
        return np.bincount(items[items >= 0], minlength=len(self.state.rules)).astype(float)

    def iter_table_sizes(self) -> Iterator[tuple[int, Floats]]:
        """Yield each adapted nonterminal with the customer counts of its tables."""
        tables = self.nodes[len(self.lines) :]
        categories, customers = tables["category"].copy(), tables["customers"].copy()
        for symbol in self.parser.compiled.adapted:
            yield symbol, customers[categories == symbol]

    def export_tables(self) -> Tables:
        """Return a copy of the current tables and parameters."""
        nodes, symbols = self.nodes, self.state.symbols
        is_table = (nodes["category"] != NONE) & (np.arange(len(nodes)) >= len(self.lines))
        kept, new_ids = nodes[is_table], np.cumsum(is_table) - 1
        return Tables(
            kept["category"].astype(np.int64),
            kept["customers"].copy(),
            RaggedArray.from_slices(self.state.text.view(np.int32), kept["start"], kept["length"]),
            renumber_tables(self.get_derivations(np.flatnonzero(is_table)), new_ids),
            self.state.rules["count"].copy(),
            symbols["discount"].copy(),
            symbols["concentration"].copy(),
        )


def _sort_distinct(lines: RaggedArray) -> tuple[RaggedArray, Ints]:
    """Return the distinct `lines`, sorted by length and content, and the index of each line."""
    keys = lines.to_bytes()
    indices = {key: index for index, key in enumerate(keys)}
    ranks = {key: rank for rank, key in enumerate(sorted(sorted(indices), key=len))}
    distinct = lines.take(np.fromiter(map(indices.get, ranks), np.int64))
    return distinct, np.fromiter(map(ranks.get, keys), np.int64)


def _build_counts(compiled: CompiledGrammar, tables: Tables) -> tuple[Records, Records]:
    rules = np.zeros(len(compiled.priors), franchise.RULE)
    rules["prior"], rules["count"] = compiled.priors, tables.rule_counts
    rules["parent"], rules["lexical"] = compiled.parents, compiled.is_lexical
    symbols = np.zeros(compiled.symbol_count, franchise.SYMBOL)
    symbols["prior"] = compiled.prior_totals
    symbols["count"] = np.bincount(compiled.parents, tables.rule_counts, compiled.symbol_count)
    symbols["customers"] = np.bincount(tables.categories, tables.customers, compiled.symbol_count)
    symbols["tables"] = np.bincount(tables.categories, tables.customers > 0, compiled.symbol_count)
    symbols["discount"], symbols["concentration"] = tables.discounts, tables.concentrations
    return rules, symbols
