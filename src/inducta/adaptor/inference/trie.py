"""The trie of cached yields, which finds the dishes that begin at each position of the text.

Each position remembers the longest trie entry that matched there. The trie only grows, so a later
search resumes from that entry, and usually ends at once. An entry points to one list of all dishes
whose yields are prefixes of its string, longest first.
"""

from typing import Any

import numpy as np

from inducta.adaptor.inference.franchise import NONE, ROOT, Franchise, Records, link_table
from inducta.adaptor.inference.intrinsics import is_unlikely
from inducta.core.array_types import Ints
from inducta.core.jit import no_alloc_helper, no_alloc_kernel, prefetch


@no_alloc_helper
def _to_bit_mask(terminal: int) -> Any:
    """Return the bit of `terminal` in a one-hash Bloom filter of 64 bits."""
    return np.uint64(1) << (np.uint64(terminal) & np.uint64(63))


@no_alloc_helper
def _find_slot(trie: Records, slots: Ints, parent: int, terminal: int) -> Any:
    """Return the hash slot of the child of `parent` by `terminal`. It holds ROOT if it is empty."""
    slot_mask = np.uint64(len(slots) - 1)
    key = (np.uint64(parent) << np.uint64(28)) | np.uint64(terminal)
    slot = (key * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32) & slot_mask
    while slots[slot] != ROOT:
        child = trie[slots[slot]]
        if child.parent == parent and child.terminal == terminal:
            break
        slot = (slot + np.uint64(1)) & slot_mask
    return slot


@no_alloc_helper
def find_dishes(state: Franchise, node: Records) -> None:
    """Fill `state.first_dishes` with the longest dish at each position in the yield of `node`."""
    start, length = np.uint64(node.start), np.uint64(node.length)
    for position in range(length):
        entry_id, max_length = state.longest_entries[start + position], length - position
        while True:
            entry = state.trie[entry_id]
            terminal = state.text[start + position + entry.length]
            has_child = entry.child_mask & _to_bit_mask(terminal) != 0
            if not is_unlikely(has_child & (entry.length < max_length)):
                break
            child_id = state.trie_slots[
                _find_slot(state.trie, state.trie_slots, entry_id, terminal)
            ]
            if child_id == ROOT:
                break
            state.longest_entries[start + position] = entry_id = child_id
        while entry.length > max_length:
            entry = state.trie[entry.parent]
        state.first_dishes[position] = entry.dish
        prefetch(state.dishes, entry.dish)


@no_alloc_helper
def _intern_entry(state: Franchise, start: int, length: int) -> Any:
    """Return the trie entry of text[start : start + length], adding it if absent."""
    status, trie = state.status[0], state.trie
    entry_id = state.longest_entries[start]
    while trie[entry_id].length > length:
        entry_id = trie[entry_id].parent
    while trie[entry_id].length < length:
        parent = trie[entry_id]
        terminal = state.text[start + parent.length]
        slot = _find_slot(trie, state.trie_slots, entry_id, terminal)
        if state.trie_slots[slot] == ROOT:
            child = trie[status.entry_count]
            child.parent, child.terminal, child.length = entry_id, terminal, parent.length + 1
            child.dish, child.next_sibling = parent.dish, parent.first_child
            state.trie_slots[slot] = parent.first_child = status.entry_count
            parent.child_mask |= _to_bit_mask(terminal)
            status.entry_count += 1
        entry_id = state.trie_slots[slot]
    return entry_id


@no_alloc_helper
def _link_first_dish(trie: Records, dishes: Records, root_id: int, dish_id: int) -> None:
    """Add `dish_id`, the first dish of the entry `root_id`, to the lists of that whole subtree."""
    entry_id = np.uint32(root_id)
    shorter = dishes[dish_id].next = trie[root_id].dish
    while True:
        entry = trie[entry_id]
        if entry.dish == shorter:
            entry.dish = dish_id
            if entry.first_child != ROOT:
                entry_id = entry.first_child
                continue
        else:  # the lists of the entry's descendants all include its own dishes
            dish = dishes[entry.dish]
            while dish.next != shorter:
                dish = dishes[dish.next]
            dish.next = dish_id
        while entry_id != root_id and trie[entry_id].next_sibling == ROOT:
            entry_id = trie[entry_id].parent
        if entry_id == root_id:
            return
        entry_id = trie[entry_id].next_sibling


@no_alloc_helper
def intern_dish(state: Franchise, category: Any, start: Any, length: Any) -> Any:
    """Return the dish of `category` and text[start : start + length], adding it if absent."""
    status, dishes = state.status[0], state.dishes
    entry_id = _intern_entry(state, start, length)
    previous_id: Any = NONE
    dish_id = np.int64(state.trie[entry_id].dish)
    while dish_id != NONE and dishes[dish_id].length == length:
        if dishes[dish_id].category == category:
            return dish_id
        previous_id, dish_id = dish_id, np.int64(dishes[dish_id].next)
    new_id = status.dish_count
    status.dish_count += 1
    dish = dishes[new_id]
    dish.category, dish.length, dish.table, dish.next = category, length, NONE, dish_id
    if previous_id == NONE:
        _link_first_dish(state.trie, dishes, entry_id, new_id)
    else:
        dishes[previous_id].next = new_id
    return new_id


@no_alloc_kernel
def index_tables(state: Franchise) -> None:
    """Rebuild the dishes of `state`, which must be empty, from its tables."""
    for node_id in range(state.status[0].line_count, state.status[0].node_count):
        table = state.nodes[node_id]
        if table.category != NONE:
            span = np.int64(table.start), np.int64(table.length)  # compiles only once
            table.dish = intern_dish(state, np.int64(table.category), *span)
            link_table(state.nodes, state.dishes, node_id)
            state.dishes[table.dish].customers += table.customers
            state.dishes[table.dish].tables += table.customers > 0
