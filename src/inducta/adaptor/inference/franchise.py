"""The state of a sampler: one restaurant per adapted nonterminal, stored in flat arrays.

A *node* is a line of the corpus or a table. Its derivation is a slice of `items`: rule indices, and
~t for a customer at table t. Tables with the same category and yield serve the same *dish*. A trie
over the yields indexes the dishes.

Small helpers take only the arrays that they use, since a `Franchise` argument compiles slowly.
"""

from typing import Any, NamedTuple

import numpy as np

from inducta.adaptor.inference.intrinsics import is_unlikely
from inducta.core.array_types import Floats, Ints
from inducta.core.jit import no_alloc_helper, prefetch

Records = Any
"""A NumPy array of one of the record types below, or a single record."""

NONE = -1
ROOT = 0
"""The trie entry of the empty string. As a child or a sibling, it means none."""


def make_record_type(**fields: str) -> np.dtype[Any]:
    """Return an aligned structured dtype, given the NumPy type code of each field."""
    return np.dtype(list(fields.items()), align=True)


RULE = make_record_type(prior="f8", count="f8", parent="u4", lexical="u4")
SYMBOL = make_record_type(
    prior="f8",  # `prior` and `count` are sums over the symbol's rules
    count="f8",
    customers="f8",
    tables="f8",
    discount="f8",
    concentration="f8",
)
NODE = make_record_type(
    customers="f8",
    category="i4",  # NONE for a free node
    dish="i4",  # NONE for a line
    offset="u4",  # the derivation is items[offset : offset + size]
    size="u4",
    capacity="u4",
    start="u4",  # the yield is text[start : start + length]
    length="u4",
    next="i4",  # links of the dish's circular list of tables, or of the free list
    previous="i4",
    previous_new="i4",  # the previous new table of the same dish in the current derivation
    machine="i4",  # the index of the automaton or chart plan that derives the node
    signature="u8",  # the hash of the subtree; valid only while the table is new
)
DISH = make_record_type(
    customers="f8",
    tables="f8",
    category="u4",
    length="u4",
    next="i4",  # the next dish whose yield is the same, or a prefix of it
    table="i4",  # the oldest table
    last_new="i4",  # the most recent new table; valid only if `epoch` is current
    epoch="i8",
)
TRIE_ENTRY = make_record_type(
    child_mask="u8",  # the bit mask of the terminals that extend this string
    length="u4",
    dish="i4",  # the first of the dishes whose yields are prefixes of this string
    parent="u4",
    terminal="u4",
    first_child="u4",
    next_sibling="u4",
)
STATUS = make_record_type(
    rng_state="u8",
    epoch="i8",  # incremented to invalidate the `last_new` of every dish
    learns_weights="f8",  # 1 if rule weights are pseudo-counts, 0 if they are fixed
    inverse_temperature="f8",
    hastings="i8",  # whether to apply the Metropolis-Hastings correction
    line_count="i8",  # the first nodes are the lines
    node_count="i8",  # this and the next four are the used lengths of the arrays
    item_count="i8",
    dish_count="i8",
    entry_count="i8",
    touched_count="i8",
    free_list="i8",
    table_balance="i8",  # the number of tables opened, minus the number closed
    max_nesting="i8",  # as in `CompiledGrammar`
    path_factor="i8",
    unchanged="i8",  # proposal counts
    rejected="i8",
)


class Franchise(NamedTuple):
    """The arrays of the sampling kernels. Those from `proposal_probs` on are scratch space."""

    status: Records
    rules: Records
    symbols: Records
    nodes: Records
    items: Ints
    dishes: Records
    trie: Records
    trie_slots: Ints
    """An open-addressing hash table of the trie's entries, keyed by parent and terminal."""
    text: Ints
    longest_entries: Ints
    """For each position of `text`, the longest trie entry that is known to match there."""
    lexical: Ints
    machines: Ints
    """(symbol_count,): the machine that derives a table of each category."""
    proposal_probs: Floats
    """(code_count,): the proposal probability of each path code."""
    first_dishes: Ints
    """(max_length,): the head of the list of dishes at each position of the current node."""
    path: Ints
    stack: Ints
    touched: Ints
    """The tables that the current move has created or emptied."""


@no_alloc_helper
def mix_bits(bits: Any) -> Any:
    """Apply SplitMix64's finalizer to `bits` (Steele, Lea and Flood 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@no_alloc_helper
def draw_uniform(status: Records) -> Any:
    """Advance `status.rng_state`, and return a uniform draw from [0, 1)."""
    status.rng_state += np.uint64(0x9E3779B97F4A7C15)
    return np.int64(mix_bits(status.rng_state) >> np.uint64(11)) * 2.0**-53


@no_alloc_helper
def link_table(nodes: Records, dishes: Records, node_id: int) -> None:
    """Append the table `node_id` to the circular list of its dish."""
    table = nodes[node_id]
    dish = dishes[table.dish]
    if dish.table == NONE:
        dish.table = table.next = table.previous = node_id
    else:
        oldest = nodes[dish.table]
        table.next, table.previous = dish.table, oldest.previous
        nodes[oldest.previous].next = node_id
        oldest.previous = node_id


@no_alloc_helper
def allocate_node(status: Records, nodes: Records) -> int:
    """Return the index of an unused node, from the free list if possible."""
    node_id = status.free_list
    if node_id == NONE:
        node_id = status.node_count
        status.node_count += 1
    else:
        status.free_list = nodes[node_id].next
    return node_id


@no_alloc_helper
def free_node(status: Records, nodes: Records, dishes: Records, node_id: int) -> None:
    """Unlink the node `node_id`, which has no customers, and add it to the free list."""
    table = nodes[node_id]
    if table.dish != NONE:
        dish = dishes[table.dish]
        nodes[table.previous].next = table.next
        nodes[table.next].previous = table.previous
        if dish.table == node_id:
            dish.table = NONE if table.next == node_id else table.next
    table.category = NONE
    table.next = status.free_list
    status.free_list = node_id


@no_alloc_helper
def write_derivation(
    status: Records, items: Ints, node: Records, source: Ints, offset: int, size: int
) -> None:
    """Copy source[offset : offset + size] to the derivation of `node`."""
    if size > node.capacity:
        node.offset, node.capacity = status.item_count, size
        status.item_count += size
    node.size = size
    for index in range(size):
        items[node.offset + index] = source[offset + index]


@no_alloc_helper
def has_capacity(state: Franchise, length: int) -> bool:
    """Return whether the arrays can store any derivation of `length` symbols."""
    status = state.status[0]
    max_tables = length * status.max_nesting + 1
    return (
        status.node_count + max_tables <= len(state.nodes)
        and status.dish_count + max_tables <= len(state.dishes)
        and status.entry_count + max_tables <= len(state.trie)
        and status.item_count + 2 * length * status.path_factor <= len(state.items)
    )


@no_alloc_helper
def compute_dish_weight(symbols: Records, dish: Records) -> float:
    """Return the sum of n_k - a over the tables of `dish`."""
    return dish.customers - symbols[dish.category].discount * dish.tables


@no_alloc_helper
def temper_weight(status: Records, weight: float) -> float:
    """Raise the proposal `weight` to the current inverse temperature."""
    exponent = status.inverse_temperature
    return weight**exponent if is_unlikely(exponent != 1.0) else weight


@no_alloc_helper
def sample_table(status: Records, symbols: Records, nodes: Records, dish: Records) -> Any:
    """Sample an occupied table of `dish` with probability proportional to n_k - a."""
    node_id = selected = np.uint32(dish.table)
    discount = symbols[dish.category].discount
    remaining = draw_uniform(status) * compute_dish_weight(symbols, dish)
    while True:
        table = nodes[node_id]
        prefetch(nodes, node_id + 2)  # the tables of a dish are usually contiguous
        if table.customers > 0:
            selected = node_id
            remaining -= table.customers - discount
        node_id = np.uint32(table.next)
        if remaining < 0 or node_id == dish.table:
            return np.int64(selected)


@no_alloc_helper
def update_proposal_probs(state: Franchise, code_table: Ints, first: int, end: int) -> None:
    """Compute the proposal PCFG from the current counts, for the codes in rows `first` to `end`.

    code_table : (row_count, 2), a code and its symbol in each row.
    """
    rule_count, symbol_count = len(state.rules), len(state.symbols)
    for index in range(np.uint64(first), np.uint64(end)):
        code, symbol = code_table[index, 0], state.symbols[code_table[index, 1]]
        if code < rule_count:
            weight = state.rules[code].prior + state.rules[code].count
            prob = weight / (symbol.prior + symbol.count)
        elif code < rule_count + symbol_count:  # OPEN
            weight = symbol.discount * symbol.tables + symbol.concentration
            prob = weight / (symbol.customers + symbol.concentration)
        elif code < rule_count + 2 * symbol_count:  # REUSE, to be multiplied by a dish's weight
            prob = 1 / (symbol.customers + symbol.concentration)
        else:  # SCAN, to be multiplied by a lexical rule's weight
            prob = 1 / (symbol.prior + symbol.count)
        state.proposal_probs[code] = temper_weight(state.status[0], prob)
