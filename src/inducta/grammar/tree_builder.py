"""Converting derivations, which are sequences of rule indices, to labelled trees."""

from collections.abc import Iterable, Sequence

from inducta.data.corpora.tree import Tree
from inducta.grammar.integer_rules import IntegerRule


class TreeBuilder:
    """Builds the trees of `rules`, whose symbols are named by `nonterminals` and `terminals`."""

    def __init__(
        self, rules: Iterable[IntegerRule], nonterminals: Sequence[str], terminals: Sequence[str]
    ) -> None:
        self._templates = [
            (nonterminals[lhs], [terminals[~i] if i < 0 else None for i in rhs])
            for lhs, *rhs in rules
        ]
        """Each rule's label and children: a word, or None for a nonterminal."""

    def build_tree(self, derivation: Sequence[int]) -> Tree:
        """Return the tree whose rules, in preorder, have the indices in `derivation`."""
        stack: list[Tree] = []
        for rule in reversed(derivation):
            label, words = self._templates[rule]
            stack.append(Tree(label, [word or stack.pop() for word in words]))
        return stack[0]
