"""The result of `discover_form` and `score_structure`."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, asdict, dataclass
from textwrap import fill

import numpy as np

from inducta.concepts.forms.checks.gold import GoldComparison
from inducta.concepts.forms.checks.misfit import Misfit
from inducta.concepts.forms.checks.rivals import NO_STRUCTURE, UNRESTRICTED
from inducta.concepts.forms.embedding import Space
from inducta.concepts.forms.structure import Structure
from inducta.core.errors import check_choice
from inducta.core.formatting import format_table
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.tables.table import Table
from inducta.stats.model_selection import DECISIVE_MARGIN, ModelSelectionMixin, ModelSelectionResult

_LINE_WIDTH = 100


@dataclass(frozen=True)
class FormScore:
    """The best structure of one form that belongs to no narrower form.

    same_as : if no such structure was found, the narrower form that this one counts for.
    reading : for a relation, whether links are directed and whether they occur within clusters.
    support : the fraction of bootstrap resamples that this form wins.
    held_out_gain : the nats by which the form predicts held-out data better than no structure.
    explained : that gain as a fraction of the best predictor's, if there is structure to explain.
    stopped_early : whether the search dropped this form, so that its score may be too low.
    """

    form: str
    log_prior: float
    log_likelihood: float
    structure: Structure
    same_as: str | None = None
    reading: str | None = None
    support: float | None = None
    held_out_gain: float | None = None
    explained: float | None = None
    stopped_early: bool = False

    @property
    def log_score(self) -> float:
        """log P(D|S) + log P(S|F)."""
        return self.log_prior + self.log_likelihood

    @property
    def size_text(self) -> str:
        """The number of occupied clusters, or the rows × columns of a lattice."""
        graph = self.structure.graph
        if graph.column_count > 1:
            return f"{graph.row_count} × {graph.column_count}"
        return str(np.count_nonzero(graph.cluster_sizes))

    @property
    def annotation(self) -> str:
        """The table note: how the links were interpreted, and whether the search stopped early."""
        return "; ".join(filter(None, [self.reading, "stopped early" * self.stopped_early]))

    def to_json(self) -> JsonObject:
        """Return `log_score` and the fields as JSON-serializable values."""
        fields = vars(self) | {"structure": self.structure.to_json()}
        return {"form": self.form, "log_score": self.log_score} | fields


@dataclass(frozen=True, repr=False)
class FormRanking(ModelSelectionMixin):
    """The score and best structure of each form, best first, and whether the winner is decided.

    The winner is `none` if no form beats `no_structure`, or if the best form gains less than half
    as much over it as an unrestricted covariance does.

    misfits : the pairs of entities that the winner fits worst, if any are significant.
    phylogeny : for categorical features, the maximum-likelihood tree under a Markov model of
        change. It resolves more than the best tree, but has no score comparable with the forms'.
    gold : the distances from the gold tree, if one was given.
    """

    forms: tuple[FormScore, ...]
    verdict: ModelSelectionResult
    table: Table
    provenance: Provenance
    space: Space | None = None
    sample_size: int | None = None
    interrupted: bool = False
    notes: tuple[str, ...] = ()
    _: KW_ONLY
    no_structure: FormScore
    unrestricted_log_score: float | None = None
    misfits: tuple[Misfit, ...] = ()
    phylogeny: Structure | None = None
    gold: GoldComparison | None = None

    @property
    def best(self) -> FormScore:
        """The score and structure of the best form, even if the winner is `none`."""
        return self.forms[0]

    def __getitem__(self, form: str) -> FormScore:
        scores = {score.form: score for score in (*self.forms, self.no_structure)}
        check_choice("form", form, scores)
        return scores[form]

    def __iter__(self) -> Iterator[FormScore]:
        return iter(self.forms)

    @property
    def structures(self) -> dict[str, Structure]:
        """The phylogeny, if there is one, and the structure of each form that counts for itself."""
        structures = {score.form: score.structure for score in self.forms if not score.same_as}
        return {"phylogeny": self.phylogeny} | structures if self.phylogeny else structures

    @property
    def log_scores(self) -> dict[str, float]:
        """The log score of each rival and of each form that counts for itself, in table order."""
        counted = (score for score in (*self.forms, self.no_structure) if not score.same_as)
        scores = {s.form: s.log_score for s in sorted(counted, key=lambda s: -s.log_score)}
        if self.unrestricted_log_score is None:
            return scores
        unrestricted = {UNRESTRICTED: self.unrestricted_log_score}
        return unrestricted | scores if self._is_formless else scores | unrestricted

    @property
    def _is_formless(self) -> bool:
        """Whether the winner is `none` because of the unrestricted covariance."""
        return self.winner == NO_STRUCTURE and self.best.log_score > self.no_structure.log_score

    @property
    def summary(self) -> str:
        """The verdict, and how well the winner fits, in words."""
        best, margin = self.best, f"{self.margin:,.1f} nats"
        if self.decided and self._is_formless:
            return (
                f"No form fits: an unrestricted covariance wins, by {margin} over {best.form}, "
                "which gains less than half as much over no structure."
            )
        if self.decided and self.winner == NO_STRUCTURE:
            return f"No structure is supported: none wins, by {margin} over {best.form}."
        sentences = [str(self.verdict)]
        if self.winner != NO_STRUCTURE and best.explained is not None:
            fraction = f"{best.explained:.0%}"
            sentences.append(f"The {best.form} explains {fraction} of the predictable structure.")
        lead = self.log_scores.get(UNRESTRICTED, -np.inf) - best.log_score
        if self.winner != NO_STRUCTURE and lead > DECISIVE_MARGIN:
            sentences.append(
                f"It is an approximation: an unrestricted covariance scores {lead:,.1f} nats more."
            )
        return " ".join(sentences)

    def format_rows(self) -> tuple[list[str], list[list[str]]]:
        """Return the header and the rows of the table of `log_scores`, without empty columns."""
        log_scores, rows = self.log_scores, list[list[str]]()
        reference = next(iter(log_scores.values()))
        for name, log_score in log_scores.items():
            difference = f"{log_score - reference:+,.1f}" * bool(rows)
            rows.append([name, "", f"{log_score:,.2f}", difference, "", "", ""])
            if name != UNRESTRICTED:
                score = self[name]
                fractions = (
                    "" if x is None else f"{x:.0%}" for x in (score.explained, score.support)
                )
                size_text = score.size_text * (name != NO_STRUCTURE)
                rows[-1][1], rows[-1][4:] = score.annotation, [size_text, *fractions]
        header = ["form", "", "log score", "difference", "clusters", "explained", "support"]
        kept = [i for i in range(len(header)) if i < 2 or any(row[i] for row in rows)]
        return [header[i] for i in kept], [[row[i] for i in kept] for row in rows]

    @property
    def equivalence_notes(self) -> list[str]:
        """A sentence for each form that has no row in the table."""
        return [f"The best {s.form} counts as a {s.same_as}." for s in self.forms if s.same_as]

    def to_json(self) -> JsonObject:
        """Return the result as JSON-serializable values."""
        rivals = {
            NO_STRUCTURE: self.no_structure.log_score,
            UNRESTRICTED: self.unrestricted_log_score,
        }
        supports = {NO_STRUCTURE: self.no_structure.support}
        return {
            "winner": self.winner,
            "decided": self.decided,
            **asdict(self.verdict),
            "kind": self.table.kind,
            "sample_size": self.sample_size,
            "forms": [score.to_json() for score in self.forms],
            "rivals": [
                {"name": name, "log_score": log_score, "support": supports.get(name)}
                for name, log_score in rivals.items()
                if log_score is not None
            ],
            "misfits": [asdict(misfit) for misfit in self.misfits],
            "phylogeny": self.phylogeny and self.phylogeny.to_json(),
            "gold": self.gold and asdict(self.gold),
            "space": self.space and self.space.to_json(),
            "notes": self.notes,
        } | serialize_metadata(self)

    def __str__(self) -> str:
        notes = (f"{self.table}.", *self.notes, *self.equivalence_notes)
        misfits = "".join(f"\n  {misfit}" for misfit in self.misfits)
        caveat = ", which is not supported" * (self.winner == NO_STRUCTURE)
        name = "phylogeny" if self.phylogeny and self.best.form == "tree" else self.best.form
        sections = [
            "\n".join(fill(note, _LINE_WIDTH) for note in notes),
            format_table(*self.format_rows(), text_columns=2),
            fill(self.summary, _LINE_WIDTH),
            misfits and f"Where the {self.winner} misfits:{misfits}",
            str(self.gold or ""),
            f"The best {name}{caveat}:\n{self.structures[name]}",
        ]
        return "\n\n".join(filter(None, sections))

    __repr__ = __str__
