"""Rendering of phrase-structure trees as SVG."""

from collections.abc import Sequence
from typing import Protocol

from inducta.plotting.graphs import Label, Line, render_diagram
from inducta.plotting.svg import estimate_text_width

_LEVEL_HEIGHT = 32.0
_LABEL_GAP = 8.0


class TreeNode(Protocol):
    """A labelled node whose children are nodes or tokens."""

    @property
    def label(self) -> str: ...

    @property
    def children(self) -> Sequence[TreeNode | str]: ...


def render_tree(tree: TreeNode) -> str:
    """Return `tree` as SVG. A node without children is drawn above ε."""
    nodes: list[TreeNode | str] = [tree]  # in breadth-first order, which avoids recursion
    children = []
    for node in nodes:
        child_nodes = () if isinstance(node, str) else node.children or ("ε",)
        children.append(range(len(nodes), len(nodes) + len(child_nodes)))
        nodes += child_nodes
    texts = [node if isinstance(node, str) else node.label for node in nodes]
    label_widths = [estimate_text_width([text]) + _LABEL_GAP for text in texts]

    widths = label_widths.copy()
    for index in reversed(range(len(nodes))):
        widths[index] = max(label_widths[index], sum(widths[child] for child in children[index]))
    left, y = [0.0] * len(nodes), [0.0] * len(nodes)
    for index, width in enumerate(widths):
        edge = left[index] + (width - sum(widths[child] for child in children[index])) / 2
        for child in children[index]:
            left[child], y[child] = edge, y[index] + _LEVEL_HEIGHT
            edge += widths[child]

    x = [edge + width / 2 for edge, width in zip(left, widths, strict=True)]
    labels, lines = [], []
    for index in reversed(range(len(nodes))):
        if span := children[index]:  # centre it over its children, within the subtree's width
            slack = (widths[index] - label_widths[index]) / 2
            x[index] = min(max((x[span[0]] + x[span[-1]]) / 2, x[index] - slack), x[index] + slack)
        lines += [Line([(x[index], y[index] + 8), (x[child], y[child] - 8)]) for child in span]
        position = (x[index], y[index])
        labels.append(Label(position, [texts[index]], "middle", "accent" if span else "plain"))
    return render_diagram([], lines, labels[::-1])
