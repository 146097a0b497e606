"""`compare_corpora`: comparisons on several corpora and seeds, as one table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any

from inducta.core.errors import InductaError, check_minimum
from inducta.core.formatting import format_table
from inducta.core.protocols import CorpusLike, PathLike, ProgressCallback, Scheduler
from inducta.core.provenance import Provenance, compute_sha256
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.reading import as_corpus
from inducta.data.spreadsheets.writer import write_sheet
from inducta.execution.configuration import configure_run
from inducta.execution.context import enter_stage
from inducta.induction.comparison.compare import compare
from inducta.induction.comparison.grammar_files import to_file_name
from inducta.induction.comparison.result import Comparison, TextTable
from inducta.induction.comparison.verdict import compare_with_markov
from inducta.storage.atomic_write import make_directory

TABLE_FILE_NAME = "comparisons.csv"


def _build_row(result: Comparison) -> JsonObject:
    verdict, ranking = result.verdict, result.ranking
    low, high = verdict.interval or (None, None)
    markov = compare_with_markov(ranking.fits, ranking.search_errors)
    row: JsonObject = {"corpus": result.corpus.name, "seed": result.provenance.seed}
    row |= {"utterances": result.corpus.kept, "types": len(result.corpus.types)}
    row |= {key: getattr(verdict, key) for key in ("winner", "decided", "doubt", "runner_up")}
    row |= {"margin": verdict.margin, "margin_low": low, "margin_high": high}
    return row | {"best": result.best.name, "markov_order": markov and markov.order}


@dataclass(frozen=True, repr=False)
class ComparisonTable:
    """The `comparisons` of each corpus with each seed."""

    comparisons: tuple[Comparison, ...]
    provenance: Provenance
    interrupted: bool

    @property
    def rows(self) -> list[JsonObject]:
        """One record per corpus and seed, as `pandas.DataFrame` takes them."""
        return list(map(_build_row, self.comparisons))

    def save(self, folder: PathLike) -> None:
        """Write comparisons.csv, and a subdirectory of grammars for each row, to `folder`."""
        make_directory(folder)
        rows = self.rows
        write_sheet(
            Path(folder, TABLE_FILE_NAME), [list(rows[0]), *(list(r.values()) for r in rows)]
        )
        for number, result in enumerate(self.comparisons, 1):
            name = f"{number} {PurePath(result.corpus.name).stem} seed {result.provenance.seed}"
            result.save(Path(folder, to_file_name(name).removesuffix(".pcfg")))

    def to_json(self) -> JsonObject:
        """Return `rows`, and the JSON of each comparison."""
        comparisons = [result.to_json() for result in self.comparisons]
        return {"rows": self.rows, "comparisons": comparisons} | serialize_metadata(self)

    def summary_table(self) -> TextTable:
        """Return the header and rows of a table of the verdicts."""
        rows = [
            [
                *(row["corpus"], row["winner"], row["doubt"] or "decided", row["best"]),
                *(f"{row[key]:,}" for key in ("seed", "utterances")),
                *(
                    "-" if row[k] is None else f"{row[k]:,.0f}"
                    for k in ("margin", "margin_low", "margin_high")
                ),
            ]
            for row in self.rows
        ]
        header = ["Corpus", "Winner", "Verdict", "Best", "Seed", "Utterances"]
        return [*header, "Margin", "Low", "High"], rows

    def __str__(self) -> str:
        return format_table(*self.summary_table(), text_columns=4)

    __repr__ = __str__


def compare_corpora(
    corpora: Iterable[CorpusLike] | Mapping[str, CorpusLike],
    *,
    seeds: int = 1,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler | None = None,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> ComparisonTable:
    """Run `compare` with `options` on each of `corpora`, which a mapping names.

    seeds : the number of runs on each corpus, with consecutive seeds from `seed`.

    Ctrl-C stops the runs and returns those so far.
    """
    check_minimum("seeds", seeds, 1)
    if isinstance(corpora, str | PurePath) or not (sources := list(corpora)):
        raise InductaError(f"corpora must be a nonempty list or mapping, got {corpora!r}")
    if isinstance(corpora, Mapping):
        loaded = [
            replace(as_corpus(corpora[name], prefer_tags=True), name=name) for name in corpora
        ]
    else:
        loaded = [as_corpus(source, prefer_tags=True) for source in sources]
    digest = compute_sha256(" ".join(corpus.sha256 for corpus in loaded))
    provenance, results = Provenance(digest, {"seeds": seeds}, seed), list[Comparison]()
    runs = [(corpus, run_seed) for corpus in loaded for run_seed in range(seed, seed + seeds)]
    try:
        with configure_run(provenance, jobs, scheduler, checkpoint, progress):
            for index, (corpus, run_seed) in enumerate(runs):
                with enter_stage(f"run-{index}"):
                    results.append(compare(corpus, seed=run_seed, **options))
                if results[-1].interrupted:
                    break
    except KeyboardInterrupt:
        if not results:
            raise
    is_complete = len(results) == len(runs) and not results[-1].interrupted
    provenance = replace(provenance, options={**results[0].provenance.options, "seeds": seeds})
    return ComparisonTable(tuple(results), provenance, not is_complete)
