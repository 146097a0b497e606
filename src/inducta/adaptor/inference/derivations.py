"""Converting the items of a derivation to a tree."""

from collections.abc import Callable, Sequence

from inducta.adaptor.inference.proposals.parser import Parser
from inducta.core.array_types import Ints
from inducta.data.corpora.tree import Tree

_UNKNOWN_LEAF = ""


def fold_items[Node](
    parser: Parser,
    items: Sequence[int],
    make_leaf: Callable[[int], Node],
    make_phrase: Callable[[int, list[Node]], Node],
    get_table: Callable[[int], tuple[int, Node]] | None = None,
) -> Node:
    """Build the derivation `items` bottom-up, and return its root.

    make_leaf : returns the node of a terminal id.
    make_phrase : returns the node of a nonterminal id and its children; not called for wrappers.
    get_table : returns the category and node of a table; required if `items` refers to one.

    A rule follows its first `parser.delays[rule]` children, and precedes the others.
    """
    rules, nonterminal_count = parser.compiled.rules, len(parser.compiled.names)
    complete: list[Node] = []
    unfinished: list[tuple[tuple[int, ...], int]] = []  # a rule, and its first child in `complete`
    child_counts: list[int] = []  # the completed children of each unfinished rule
    for index, item in enumerate(items):
        if item < 0:
            assert get_table is not None
            symbol, node = get_table(~item)
        elif (rule := rules[item])[1] < 0:
            symbol = rule[0]
            leaf = make_leaf(~rule[1])
            node = make_phrase(symbol, [leaf]) if symbol < nonterminal_count else leaf
        elif (delay := parser.delays[item]) < len(rule) - 1:
            unfinished.append((rule, len(complete) - delay))
            child_counts.append(delay)
            continue
        else:
            symbol, node = rule[0], make_phrase(rule[0], complete[-delay:])
            del complete[-delay:]
        complete.append(node)
        while unfinished:
            rule, first = unfinished[-1]
            position = child_counts[-1] + 1
            is_next_child = len(complete) == first + position and symbol == rule[position]
            if not is_next_child or _is_left_corner_of_next(
                parser, symbol, items[index + 1 : index + 2]
            ):
                break
            child_counts[-1] += 1
            if child_counts[-1] < len(rule) - 1:
                break
            symbol, complete[first:] = rule[0], [make_phrase(rule[0], complete[first:])]
            del unfinished[-1], child_counts[-1]
    return complete[0]


def _is_left_corner_of_next(parser: Parser, symbol: int, following: Sequence[int]) -> bool:
    """Return whether `following` starts with a left-recursive rule with left corner `symbol`."""
    if symbol not in parser.left_recursive or not following or following[0] < 0:
        return False
    parent, first_child, *_ = parser.compiled.rules[following[0]]
    return first_child == symbol and parent in parser.left_recursive[symbol]


class TreeDecoder:
    """Converts the output of `Sampler.expand_nodes` to trees, which share equal tables."""

    def __init__(self, parser: Parser) -> None:
        self._parser, self._end_marker = parser, ~parser.compiled.symbol_count
        self._leaves = [*parser.compiled.terminals, _UNKNOWN_LEAF]
        self._table_ids: dict[tuple[int, ...], int] = {}
        self._tables: list[tuple[int, Tree | str]] = []

    def _make_phrase(self, symbol: int, children: list[Tree | str]) -> Tree | str:
        return Tree(self._parser.compiled.names[symbol], children)

    def _fold_items(self, items: Sequence[int]) -> Tree | str:
        get_leaf, get_table = self._leaves.__getitem__, self._tables.__getitem__
        return fold_items(self._parser, items, get_leaf, self._make_phrase, get_table)

    def _intern_table(self, category: int, items: tuple[int, ...]) -> int:
        if items not in self._table_ids:
            self._table_ids[items] = len(self._tables)
            self._tables.append((category, self._fold_items(items)))
        return self._table_ids[items]

    def build_tree(self, expanded: Ints, symbols: Sequence[str]) -> Tree:
        """Return the tree of the derivation `expanded` of the line `symbols`."""
        values, start = expanded.tolist(), 0
        items: list[int] = []
        enclosing: list[tuple[int, list[int]]] = []  # an open table's category, and its parent
        for position in (expanded < 0).nonzero()[0].tolist():
            items += values[start:position]
            start = position + 1
            if values[position] == self._end_marker:
                (category, items), table = enclosing.pop(), tuple(items)
                items.append(~self._intern_table(category, table))
            else:
                enclosing.append((~values[position], items))
                items = []
        tree = self._fold_items(items + values[start:])
        assert isinstance(tree, Tree)
        is_known = self._parser.compiled.terminals.keys() >= set(symbols)
        return tree if is_known else tree.with_leaves(symbols)
