"""Lines with their sampled boundaries and candidate units, and the features that describe them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inducta.adaptor.segmentation.crf.hashing import HashedLines
from inducta.adaptor.segmentation.crf.lattice import Lattice
from inducta.core.array_types import Floats, Ints
from inducta.data.corpora.corpus import Sentence

UNIT = "unit"
"""The level of the grammar's words or morphs."""
MAX_UNIT_LENGTH = 20
"""In symbols. A longer unit is a candidate only if the grammar or a known analysis has it."""
MEDIAL, INITIAL, FINAL, WHOLE = POSITIONS = range(4)
"""The positions of a unit in its line."""
_MAX_LENGTH_CLASS = 10

type Levels = Mapping[str, Floats]
"""For each level of analysis, the probability that one of its units begins at each symbol."""


class Feature(NamedTuple):
    """One feature template: `values` of the features `keys`, at some boundaries or spans."""

    name: str
    is_span: bool
    rows: Ints
    keys: Ints | int = 0
    values: Floats | float = 1.0


class Batch:
    """Nonempty `lines`, their `levels`, and the lattice of their candidate units.

    marks : nonzero where a unit begins in the correct analysis; by default, in the grammar's.
    """

    def __init__(self, lines: Sequence[Sentence], levels: Levels, marks: Ints | None = None):
        self.lines, self.levels, self.text = lines, levels, HashedLines(lines)
        self.is_line_start = self.text.line_starts == np.arange(len(self.text.line_ids))
        self.marks = (levels[UNIT] > 0.5 if marks is None else marks > 0) | self.is_line_start
        self.lattice = Lattice.build(self.text.lengths, MAX_UNIT_LENGTH, self.marks)
        self.gaps = np.flatnonzero(~self.is_line_start)
        """The positions within a line."""
        self.spans = np.arange(len(self.lattice.starts))
        self.line_hashes = self.text.hash_lines()

    @cached_property
    def span_hashes(self) -> Ints:
        """The hash of each span."""
        return self.text.hash_spans(self.lattice.starts, self.lattice.ends)

    @cached_property
    def span_positions(self) -> Ints:
        """The one of `POSITIONS` that each span has."""
        is_edge = np.append(self.is_line_start, True).astype(np.uint64)
        return INITIAL * is_edge[self.lattice.starts] + FINAL * is_edge[self.lattice.ends]

    @cached_property
    def length_classes(self) -> Ints:
        """The length of each span, up to a maximum."""
        lengths = self.lattice.ends - self.lattice.starts
        return np.minimum(lengths, _MAX_LENGTH_CLASS).astype(np.uint64)

    def hash_contexts(self, left: int, right: int) -> Ints:
        """Return the hash of `left` symbols before each gap, and `right` symbols after it."""
        return self.text.hash_contexts(self.gaps, left, right)

    def split_lines(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        """Split `values`, whose last axis has one entry per symbol, into lines."""
        ends = np.cumsum(self.text.lengths).tolist()
        return [values[..., start:end] for start, end in zip([0, *ends], ends, strict=False)]
