"""The paradigms of the judged items, and the subset that every model knows."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from inducta.core.array_types import Bools, Ints
from inducta.data.stimuli.items import AnyItem
from inducta.evaluation.judging.trials import Trial

ALL_PARADIGMS = "all"


def number_values(values: Iterable[Hashable]) -> Ints:
    """Return an id for each of `values`, from 0 in order of first occurrence."""
    ids: dict[Hashable, int] = {}
    return np.array([ids.setdefault(value, len(ids)) for value in values], int)


def flag_unknown_words(trials: Iterable[Trial]) -> Bools:
    """Return whether each of `trials` has an unknown word."""
    return np.array([trial.unknown_word_count > 0 for trial in trials])


@dataclass(frozen=True)
class ItemGroups:
    """The structure of a list of items.

    paradigms : the index in `names` of each item's paradigm.
    is_known : whether no model has an unknown word in each item.
    """

    names: list[str]
    paradigms: Ints
    is_known: Bools

    @classmethod
    def from_flags(cls, items: Sequence[AnyItem], has_unknown: Sequence[Bools]) -> Self:
        """Group `items`, given for each model whether each item has an unknown word."""
        paradigms = [item.paradigm for item in items]
        return cls(
            list(dict.fromkeys(paradigms)), number_values(paradigms), ~np.any(has_unknown, 0)
        )

    @property
    def indices(self) -> Ints:
        """The indices of all of the items."""
        return np.arange(len(self.paradigms))

    def select_known(self, indices: Ints) -> Ints:
        """Return those of `indices` whose item every model knows."""
        return indices[self.is_known[indices]]

    def iter_paradigms(self) -> Iterator[tuple[str, Ints]]:
        """Yield the name of each paradigm, and the indices of its items."""
        order, ends = (
            np.argsort(self.paradigms, kind="stable"),
            np.bincount(self.paradigms).cumsum(),
        )
        return zip(self.names, np.split(order, ends[:-1]), strict=True)
