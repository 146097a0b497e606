"""`Bracketing`: a sentence's tree, with the probability of each of its brackets."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from inducta.core.result import JsonObject
from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.tree import Tree

type Span = tuple[int, int]
"""The index of a span's first token, and the index after its last."""


class Bracket(NamedTuple):
    """A phrase from token `start` to before token `end`, and the probability that it is one."""

    label: str
    start: int
    end: int
    probability: float


@dataclass(frozen=True)
class Bracketing:
    """A tree, and its phrases of two or more words in preorder, without the whole sentence."""

    tree: Tree
    brackets: tuple[Bracket, ...]

    def to_json(self) -> JsonObject:
        """Return the tree and the brackets as JSON-serializable values."""
        brackets = [bracket._asdict() for bracket in self.brackets]
        return {"tree": str(self.tree), "brackets": brackets}

    def __str__(self) -> str:
        """Return the tokens with each bracket and its probability, as in `[a b]0.91 c`."""
        tokens = list(self.tree.leaves())
        for _, start, end, probability in reversed(self.brackets):
            tokens[start] = f"[{tokens[start]}"
            tokens[end - 1] += f"]{probability:.2f}"
        return " ".join(tokens)


def bracket_tree(
    tree: Tree, compute_probs: Callable[[Sentence, Sequence[Span]], Iterable[float]]
) -> Bracketing:
    """Return `tree` with a bracket for each span of several, but not all, of its leaves.

    compute_probs : (leaves, spans) -> the probability of each span.
    """
    leaves = tree.leaves()
    labels = {(i, j): label for label, i, j in tree.spans() if 1 < j - i < len(leaves)}
    if not (spans := sorted(labels, key=lambda span: (span[0], -span[1]))):
        return Bracketing(tree, ())
    pairs = zip(spans, compute_probs(leaves, spans), strict=True)
    return Bracketing(tree, tuple(Bracket(labels[span], *span, prob) for span, prob in pairs))
