"""The `Tree` type: a labeled tree over tokens."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

lazy import nltk

from inducta.core.protocols import PathLike
from inducta.plotting.svg_figure import SvgFigure
lazy from inducta.plotting.trees import render_tree


def _escape_token(text: str) -> str:
    return text.replace("(", "-LRB-").replace(")", "-RRB-").replace(" ", "_")


class Tree:
    """A label and its children, each a `Tree` or a token. Traversal has no depth limit."""

    __slots__ = ("children", "label")

    def __init__(self, label: str, children: Iterable[Tree | str] = ()) -> None:
        self.label = label
        self.children = tuple(children)

    def walk(self) -> Iterator[Tree | str | None]:
        """Yield the nodes and tokens in preorder, and None after the last child of each node."""
        stack: list[Tree | str | None] = [self]
        while stack:
            node = stack.pop()
            yield node
            if isinstance(node, Tree):
                stack.append(None)
                stack.extend(reversed(node.children))

    def leaves(self) -> tuple[str, ...]:
        """Return the tokens, from left to right."""
        return tuple(node for node in self.walk() if isinstance(node, str))

    def subtrees(self) -> Iterator[Tree]:
        """Yield this tree and all its subtrees, in preorder."""
        return (node for node in self.walk() if isinstance(node, Tree))

    def spans(self) -> Iterator[tuple[str, int, int]]:
        """Yield the label, start and exclusive end position of every node, in postorder."""
        position = 0
        stack: list[tuple[str, int]] = []
        for node in self.walk():
            if node is None:
                yield *stack.pop(), position
            elif isinstance(node, Tree):
                stack.append((node.label, position))
            else:
                position += 1

    def with_leaves(self, leaves: Iterable[Tree | str]) -> Tree:
        """Return a copy whose tokens are replaced by `leaves`, from left to right."""
        return self._rebuild_tree(Tree, leaves)

    def _rebuild_tree(
        self, make_node: Callable[[str, list[Any]], Any], leaves: Iterable[Any]
    ) -> Any:
        remaining = iter(leaves)
        stack: list[tuple[str, list[Any]]] = [("", [])]
        for node in self.walk():
            if node is None:
                subtree = make_node(*stack.pop())
                stack[-1][1].append(subtree)
            elif isinstance(node, Tree):
                stack.append((node.label, []))
            else:
                stack[-1][1].append(next(remaining))
        return stack[0][1][0]

    @classmethod
    def from_nltk(cls, tree: nltk.Tree) -> Tree:
        """Convert an `nltk.Tree` whose leaves are strings."""
        children = (child if isinstance(child, str) else cls.from_nltk(child) for child in tree)
        return cls(str(tree.label()), children)

    def to_nltk(self) -> nltk.Tree:
        """Convert to an `nltk.Tree`."""
        return self._rebuild_tree(nltk.Tree, self.leaves())

    def _build_comparison_key(self) -> tuple[object, ...]:
        return tuple((node.label,) if isinstance(node, Tree) else node for node in self.walk())

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Tree)
            and self._build_comparison_key() == other._build_comparison_key()
        )

    def __hash__(self) -> int:
        return hash(self._build_comparison_key())

    def __str__(self) -> str:
        """Return one line of Penn Treebank brackets, escaping parentheses as -LRB- and -RRB-."""
        return format_trees([self])[0]

    def __repr__(self) -> str:
        return f"Tree({str(self)!r})"

    def svg(self) -> str:
        """Return a drawing of the tree as an SVG document."""
        return render_tree(self)

    def save(self, path: PathLike) -> None:
        """Write a drawing of the tree to `path`, an `.svg` or `.pdf` file."""
        SvgFigure(self.svg()).save(path)

    def _repr_svg_(self) -> str:
        return self.svg()


def format_trees(trees: Sequence[Tree]) -> list[str]:
    """Return the `str` of each of `trees`. A subtree that they share is traversed only once."""
    parts: list[str] = []
    formatted: dict[int, slice | str] = {}  # by the `id` of a subtree: its `parts`, or their text
    texts = []
    for tree in trees:
        start = len(parts)
        stack: list[Tree | str | tuple[int, int]] = [tree]
        while stack:
            if isinstance(node := stack.pop(), str):
                parts.append(f" {_escape_token(node)}")
            elif isinstance(node, tuple):  # the `id` and the first part of a subtree that ends
                parts.append(")")
                formatted[node[0]] = slice(node[1], len(parts))
            elif (text := formatted.get(id(node))) is None:
                stack += (id(node), len(parts)), *node.children[::-1]
                parts.append(f" ({_escape_token(node.label)}")
            else:
                if isinstance(text, slice):
                    text = formatted[id(node)] = "".join(parts[text])
                parts.append(text)
        texts.append("".join(parts[start:])[1:])
    return texts
