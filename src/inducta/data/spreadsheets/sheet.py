"""The `Sheet` type: a header and rows of text cells."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from inducta.core.errors import InductaError

COMMENT_HEADINGS = ("note", "notes", "comment", "comments", "remark", "remarks")
_MAX_LISTED_HEADINGS = 12


class Row(NamedTuple):
    """The cells of a row, and its first line in the file or its row number in the workbook."""

    line: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Sheet:
    """A rectangular table of text, with no empty columns and, by default, no empty rows."""

    name: str
    header: Row
    rows: tuple[Row, ...]
    separator: str | None
    """None for a workbook, or for text with a single column."""
    skipped: tuple[str, ...] = ()
    """Descriptions of the parts of the file that were not read, such as title rows."""

    @cached_property
    def _indices_by_heading(self) -> dict[str, list[int]]:
        indices: dict[str, list[int]] = {}
        for index, heading in enumerate(self.header.cells):
            indices.setdefault(normalize_heading(heading), []).append(index)
        return indices

    def find_column(self, *headings: str) -> int | None:
        """Return the column index of the first of `headings` that is present, ignoring case."""
        for heading in headings:
            indices = self._indices_by_heading.get(normalize_heading(heading), [])
            if len(indices) > 1:
                cause = f"{len(indices)} columns have the heading {heading!r}"
                raise self.make_error(cause, self.header.line, "Make the headings unique")
            if indices:
                return indices[0]
        return None

    def require_column(self, *headings: str) -> int:
        """Return the column index of the first of `headings` that is present, or raise."""
        if (index := self.find_column(*headings)) is None:
            cause = f"there is no column {' or '.join(map(repr, headings))}"
            raise self.make_error(
                cause, self.header.line, f"The headings are {self.formatted_header}"
            )
        return index

    def get_cells(self, column: int) -> list[str]:
        """Return the cells at the index `column`, without the heading."""
        return [row.cells[column] for row in self.rows]

    def make_error(
        self, cause: str, line: int | None = None, remedy: str | None = None
    ) -> InductaError:
        """Return an `InductaError` located at `line` of this sheet's file."""
        return InductaError(cause, file=self.name, line=line, remedy=remedy)

    @property
    def formatted_header(self) -> str:
        """The header, quoted and truncated for a message."""
        ellipsis = ", ..." if len(self.header.cells) > _MAX_LISTED_HEADINGS else ""
        return ", ".join(map(repr, self.header.cells[:_MAX_LISTED_HEADINGS])) + ellipsis


def normalize_heading(heading: str) -> str:
    """Return `heading` case-folded and in NFC, with underscores and whitespace as single spaces."""
    return " ".join(unicodedata.normalize("NFC", heading).replace("_", " ").casefold().split())
