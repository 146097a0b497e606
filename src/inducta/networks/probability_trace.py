"""Probabilities after each word of a text."""

from collections.abc import Mapping, Sequence

lazy from inducta.networks.plots import plot_probability_grid


class ProbabilityTrace(dict[str, list[float]]):
    """A dict from labels to a probability after each of `words`. A notebook shows it as a grid."""

    def __init__(self, words: Sequence[str], rows: Mapping[str, list[float]]) -> None:
        super().__init__(rows)
        self.words = list(words)

    def _repr_svg_(self) -> str | None:
        return plot_probability_grid(self.words, self) if self and self.words else None
