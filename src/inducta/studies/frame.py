"""The definition of a study, its settings, and the types of its findings."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path
from textwrap import fill
from typing import Self

from inducta.core.errors import InductaError
from inducta.core.formatting import format_table
from inducta.core.option_types import Effort
from inducta.core.provenance import Provenance, compute_sha256
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.datasets import get_data_directory, get_download_hint
from inducta.execution.configuration import configure_run
from inducta.execution.runner import map_tasks
from inducta.storage.file_input import read_bytes

Cell = float | int | str | None


@dataclass(frozen=True)
class Comparison:
    """The published and reproduced values of a quantity. `published` is None if unavailable."""

    quantity: str
    published: Cell
    reproduced: Cell


@dataclass(frozen=True)
class ReplicationRate:
    """The number of seeds on which a claim held, and the number of seeds run."""

    claim: str
    success_count: int
    seed_count: int

    @classmethod
    def from_outcomes(cls, claim: str, outcomes: Iterable[bool]) -> Self:
        """Return the rate of `claim` from `outcomes`, which has one truth value per seed."""
        successes = [bool(outcome) for outcome in outcomes]
        return cls(claim, sum(successes), len(successes))


@dataclass(frozen=True)
class ResultTable:
    """A titled table of results."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    @property
    def text_rows(self) -> list[list[str]]:
        """The formatted rows. Floats have three decimals below 10, and otherwise one."""
        return [[_format_cell(cell) for cell in row] for row in self.rows]


def _format_cell(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:,.{3 if abs(cell) < 10 else 1}f}"
    return "-" if cell is None else str(cell)


@dataclass(frozen=True)
class Figure:
    """A captioned figure, as inline SVG."""

    caption: str
    svg: str = field(repr=False)


@dataclass(frozen=True)
class Findings:
    """The return value of a study's `run`. `notes` list failures to reproduce, and omissions."""

    comparisons: Sequence[Comparison] = ()
    rates: Sequence[ReplicationRate] = ()
    tables: Sequence[ResultTable] = ()
    figures: Sequence[Figure] = ()
    notes: Sequence[str] = ()
    headline: ResultTable | None = None
    """A summary table that is displayed first."""
    appendix: Sequence[ResultTable] = ()
    """Long tables, which appear in the JSON and, collapsed, at the end of the report."""

    @property
    def displayed_tables(self) -> list[ResultTable]:
        """The non-empty tables in display order: headline, comparisons, rates, `tables`."""
        comparisons = [astuple(comparison) for comparison in self.comparisons]
        rates = [(rate.claim, f"{rate.success_count} of {rate.seed_count}") for rate in self.rates]
        tables = [
            *filter(None, [self.headline]),
            ResultTable("Published and reproduced", ("", "published", "reproduced"), comparisons),
            ResultTable("Replication rates over seeds", ("claim", "seeds"), rates),
            *self.tables,
        ]
        return [table for table in tables if table.rows]


@dataclass(frozen=True)
class Settings:
    """The argument of a study's `run`. It records the input files that the study looks up."""

    data: Path | None
    seed: int
    effort: Effort
    sizes: Mapping[str, int]
    extras: Mapping[str, Path] = field(default_factory=dict)
    _input_paths: dict[str, Path] = field(default_factory=dict, repr=False)

    @property
    def seeds(self) -> range:
        """The `sizes["seeds"]` consecutive seeds that start at `seed`."""
        return range(self.seed, self.seed + self.sizes["seeds"])

    def find_path(self, pattern: str) -> Path | None:
        """Return the shallowest path that matches `pattern` at or under `data`, or None."""
        if pattern not in self._input_paths and self.data is not None:
            matches = [self.data] if self.data.match(pattern) else self.data.rglob(pattern)
            if shallowest := min(matches, key=lambda path: (len(path.parts), path), default=None):
                self._input_paths[pattern] = shallowest
        return self._input_paths.get(pattern)

    def require_path(self, pattern: str) -> Path:
        """Return the path that matches `pattern` under `data`, or raise `InductaError`."""
        if path := self.find_path(pattern):
            return path
        if self.data == get_data_directory():
            cause = f"this study reads {pattern}, which is not in {self.data}"
            remedy = get_download_hint(pattern) or "Pass its directory after the study name"
            raise InductaError(cause, remedy=remedy)
        hint = get_download_hint(pattern, self.data if self.data and self.data.is_dir() else None)
        raise InductaError(f"{pattern} is not in this directory", file=self.data, remedy=hint)

    def require_corpus_path(self) -> Path:
        """Return `data`, for a study that accepts any corpus, or raise `InductaError` if None."""
        if self.data is None:
            raise InductaError("data must be a corpus", remedy="Pass its path after the study name")
        return self._input_paths.setdefault("", self.data)

    def get_extra_path(self, name: str) -> Path | None:
        """Return the path of the optional input `name`, or None if it was omitted."""
        path = self.extras.get(name)
        return path and self._input_paths.setdefault(name, path)

    def map_seeds[Value](self, function: Callable[[int], Value], stage: str = "") -> list[Value]:
        """Return `function(seed)` for each seed, in parallel. `stage` must differ between calls."""
        with configure_run(Provenance(self.hash_inputs(), {})):
            return map_tasks(function, self.seeds, f"seeds-{stage}", "Seeds")

    def hash_inputs(self) -> str:
        """Return one SHA-256 digest of the input files looked up so far, or "" if none."""
        if not self._input_paths:
            return ""
        roots = [path for _, path in sorted(self._input_paths.items())]
        paths = [path for root in roots for path in (root, *sorted(root.rglob("*")))]
        digests = (compute_sha256(read_bytes(path)) for path in paths if path.is_file())
        return compute_sha256("".join(digests))


@dataclass(frozen=True)
class Study:
    """A published experiment that can be rerun.

    needs : the files that must be under the data directory; checked before `run` is called.
    extras : the name and description of each optional input.
    sizes : each adjustable size, with its value at quick, normal and thorough effort.
    """

    title: str
    source: str
    run: Callable[[Settings], Findings]
    needs: Sequence[str] = ()
    sizes: Mapping[str, tuple[int, int, int]] = field(default_factory=dict)
    extras: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class StudyResult:
    """The findings of a study, and the provenance needed to reproduce them."""

    name: str
    title: str
    source: str
    findings: Findings
    provenance: Provenance

    @property
    def interrupted(self) -> bool:
        """Always false: Ctrl-C cancels a study, which has no partial result."""
        return False

    def to_json(self) -> JsonObject:
        """Return everything except the figures as JSON-serializable values."""
        findings = asdict(self.findings)
        findings["rates"] = [
            {"claim": rate.claim, "held": rate.success_count, "seeds": rate.seed_count}
            for rate in self.findings.rates
        ]
        del findings["figures"]
        description = {"name": self.name, "title": self.title, "source": self.source}
        return description | serialize_metadata(self) | findings

    def __str__(self) -> str:
        sections = [f"{self.title}\n{self.source}"]
        for table in self.findings.displayed_tables:
            sections.append(f"{table.title}\n{format_table(table.header, table.text_rows)}")
        return "\n\n".join([*sections, *(fill(note, 100) for note in self.findings.notes)])
