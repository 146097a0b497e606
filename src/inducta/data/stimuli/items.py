"""The types of test items."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from inducta.core.errors import InductaError
from inducta.data.corpora.corpus import Sentence
from inducta.data.stimuli.predictions import Prediction

RegionMetric = Literal["sum", "mean", "median", "range", "max", "min"]
PARADIGM_HEADINGS = ("paradigm", "uid")


class Item(NamedTuple):
    """A forced choice between sentences. The first of `choices` is the grammatical one."""

    paradigm: str
    choices: tuple[str, ...]


class Condition(NamedTuple):
    """One version of a suite's item: the number and the words of each region, in order."""

    name: str
    regions: tuple[tuple[int, Sentence], ...]

    @property
    def words(self) -> Sentence:
        """The words of the sentence."""
        return tuple(word for _, words in self.regions for word in words)


class SuiteItem(NamedTuple):
    """An item of a SyntaxGym suite. A model passes it if all of `predictions` hold.

    metric : the statistic of its words' surprisals that is the value of a region.
    """

    paradigm: str
    conditions: tuple[Condition, ...]
    predictions: tuple[Prediction, ...]
    metric: RegionMetric = "sum"


class RatedSentence(NamedTuple):
    """A sentence with a graded rating, or with a label: 1 for acceptable and 0 for unacceptable."""

    paradigm: str
    sentence: str
    rating: float


type AnyItem = Item | SuiteItem | RatedSentence
type ItemRow = AnyItem | str | None
"""An item, the reason that a row is not an item, or None for a blank row."""


class ItemList(list[AnyItem]):
    """The items among `rows`, which retain the numbering of the source."""

    def __init__(self, rows: Iterable[ItemRow]) -> None:
        self.rows = tuple(rows)
        super().__init__(row for row in self.rows if isinstance(row, tuple))

    @property
    def errors(self) -> dict[int, str]:
        """The reason that each row that is not blank is not an item, by index."""
        return {index: row for index, row in enumerate(self.rows) if isinstance(row, str)}

    def skip_items(self, errors: Mapping[int, str]) -> ItemList:
        """Return a copy in which `errors` replace the items at their indices."""
        if len(errors) == len(self):
            raise InductaError(f"no item can be scored ({errors[0]})")
        replacements = (errors.get(index, item) for index, item in enumerate(self))
        return ItemList(next(replacements) if isinstance(row, tuple) else row for row in self.rows)
