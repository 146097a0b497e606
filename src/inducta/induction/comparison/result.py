"""The result of `compare`, with its tables, JSON and saved grammars."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from textwrap import fill
from typing import get_args

from inducta.core.errors import check_choice
from inducta.core.formatting import format_table
from inducta.core.option_types import Family
from inducta.core.protocols import PathLike
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.corpora.corpus import Corpus
from inducta.induction.comparison import explanation
from inducta.induction.comparison.controls import Controls
from inducta.induction.comparison.evaluation import DiscriminatingSentence, HeldOutScores
from inducta.induction.comparison.grammar_files import save_grammars
from inducta.induction.comparison.prediction import Prediction
from inducta.induction.comparison.ranking import Ranking
from inducta.induction.comparison.verdict import compare_with_markov
from inducta.induction.long_lines import MEAN_PIECE_LENGTH
from inducta.induction.search.rescoring import Contender
from inducta.stats.model_selection import ModelSelectionMixin, ModelSelectionResult

TextTable = tuple[list[str], list[list[str]]]
"""A header and formatted rows, for the terminal and the report."""


@dataclass(frozen=True)
class AlternativeScoreResult:
    """The winning family and its margin when the same grammars are ranked by another `score`."""

    score: str
    winner: str
    margin: float


@dataclass(frozen=True)
class SubcorpusResult:
    """The ranking on one subcorpus."""

    label: str
    corpus: Corpus
    ranking: Ranking


def _format_difference(scores: Prediction | HeldOutScores) -> list[str]:
    return [f"{scores.difference:z,.1f}", "{:z,.0f} to {:z,.0f}".format(*scores.interval)]


def _serialize_contender(contender: Contender) -> JsonObject:
    keys = ("name", "family", "log_prior", "log_likelihood", "log_posterior", "coverage")
    return {key: getattr(contender, key) for key in keys} | {
        "rules": len(contender.grammar.coded),
        "nonterminals": len(contender.grammar.nonterminals),
        "self_embedding": contender.family == "context-free"
        and bool(contender.grammar.self_embedding),
        "missed": [" ".join(sentence) for sentence in contender.missed],
    }


def _serialize_ranking(corpus: Corpus, ranking: Ranking) -> JsonObject:
    keys = ("winner", "decided", "margin", "interval", "doubt", "contenders")
    seating, markov = (
        ranking.fits[0].seating,
        compare_with_markov(ranking.fits, ranking.search_errors),
    )
    return {key: getattr(ranking.verdict, key) for key in keys} | {
        "utterances": corpus.kept,
        "types": len(corpus.types),
        "draws": float(seating.tables.sum()),
        "repeats": seating.process and vars(seating.process),
        "grammars": list(map(_serialize_contender, ranking.grammars)),
        "held_out": list(map(vars, ranking.predictions)),
        "markov": markov and vars(markov) | {"exceeded": markov.is_exceeded},
    }


@dataclass(frozen=True, repr=False)
class Comparison(ModelSelectionMixin):
    """The ranked grammars, the selected family, and the results of the optional analyses.

    telling : for each family's best grammar, the sentences that most favour it over the winner;
        for the winner, over the runner-up.
    second_opinion : the winner when the same grammars are ranked by the other Bayesian score.
    test, parts : the scores on the test corpus, and the ranking on each subcorpus.
    wins : the number of bootstrap resamples that each family won.
    controls : the context-free lead on the corpus and on each control.
    standard : with another score or with types, the ranking under the defaults.
    pieces : if the lines are too long for a context-free search, the ranking on pieces of them.
    """

    corpus: Corpus
    ranking: Ranking
    provenance: Provenance
    interrupted: bool = False
    telling: Mapping[str, tuple[DiscriminatingSentence, ...]] = field(default_factory=dict)
    second_opinion: AlternativeScoreResult | None = None
    test: tuple[HeldOutScores, ...] = ()
    parts: tuple[SubcorpusResult, ...] = ()
    wins: Counter[str] = field(default_factory=Counter)
    controls: Controls | None = None
    standard: Ranking | None = None
    pieces: SubcorpusResult | None = None

    @property
    def verdict(self) -> ModelSelectionResult:
        """The winning family, its margin, and whether the comparison is decided."""
        return self.ranking.verdict

    @property
    def interval(self) -> tuple[float, float] | None:
        """The range of `margin` that sampling error and further search allow."""
        return self.verdict.interval

    @property
    def held_out(self) -> Sequence[Prediction]:
        """The cross-validated prediction of each kind of model, best first."""
        return self.ranking.predictions

    @property
    def grammars(self) -> tuple[Contender, ...]:
        """All scored grammars, best first."""
        return self.ranking.grammars

    @property
    def best(self) -> Contender:
        """The grammar with the highest posterior."""
        return self.grammars[0]

    def __getitem__(self, name: str) -> Contender:
        """Return the grammar `name`. The result of searching a family has that family's name."""
        by_name = {entry.name: entry for entry in self.grammars}
        check_choice("name", name, by_name)
        return by_name[name]

    def save(self, folder: PathLike) -> None:
        """Write each grammar to the directory `folder`, replacing an earlier comparison's."""
        save_grammars({entry.name: entry.grammar for entry in self.grammars}, folder)

    def to_json(self) -> JsonObject:
        """Return the result as JSON-serializable values, without the grammars' rules."""
        sentences = {
            name: [vars(entry) | {"sentence": " ".join(entry.sentence)} for entry in entries]
            for name, entries in self.telling.items()
        }
        parts = [{"part": p.label} | _serialize_ranking(p.corpus, p.ranking) for p in self.parts]
        return _serialize_ranking(self.corpus, self.ranking) | {
            **{key: self.provenance.options[key] for key in ("score", "count", "tokens")},
            "dropped": self.corpus.dropped,
            "second_opinion": self.second_opinion and vars(self.second_opinion),
            "telling": sentences,
            "starts": [restart.to_json() for restart in self.ranking.restarts],
            "test": list(map(vars, self.test)),
            "parts": parts,
            "bootstrap": dict(self.wins),
            "controls": self.controls and self.controls.to_json(),
            "standard": self.standard and _serialize_ranking(self.corpus, self.standard),
            "pieces": self.pieces and _serialize_ranking(self.pieces.corpus, self.pieces.ranking),
            "remarks": self.remarks(),
            **serialize_metadata(self),
        }

    def description(self) -> str:
        """Return a short description of the corpus and the options."""
        corpus, options = self.corpus, self.provenance.options
        dropped_count = sum(corpus.dropped.values())
        weighting = {
            "types": "Each type counts once",
            "tokens": "Each type counts as often as it occurs",
            "inferred": explanation.describe_repeats(self.ranking.fits[0].seating),
        }[str(options["count"])]
        return (
            f"{corpus.name}: {corpus.kept:,} utterances"
            + (f" ({dropped_count:,} more were dropped)" if dropped_count else "")
            + f" and {len(corpus.types):,} sentence types, read as {corpus.tokens}."
            f" {weighting} (count {options['count']}). The score is {options['score']}."
            f" {corpus.note}"
        ).strip()

    def remarks(self) -> list[str]:
        """Return the caveats and notes on the ranking, as sentences."""
        ranking = self.ranking
        remarks = [
            "The comparison was interrupted; these are the results so far."
            if self.interrupted
            else explanation.describe_remedy(ranking),
            explanation.describe_prediction(ranking),
            explanation.describe_embedding(ranking),
            explanation.describe_markov_order(self.standard or ranking),
        ]
        if pieces := self.pieces:
            remarks.append(
                "The lines were too long for a context-free search, so they were also cut at random"
                f" into pieces of {MEAN_PIECE_LENGTH} tokens on average, and all families were"
                f" compared on {pieces.corpus.kept:,} pieces: {pieces.ranking.verdict}"
            )
        if self.controls:
            remarks.append(explanation.describe_controls(self.controls))
        if self.standard:
            remarks.append(f"With the default score and count: {self.standard.verdict}")
        if alternative := self.second_opinion:
            outcome = "also wins" if alternative.winner == self.winner else "wins instead"
            remarks.append(
                f"Under the {alternative.score} score, with the same grammars and no Markov chains,"
                f" {alternative.winner} {outcome}, by {alternative.margin:,.1f} nats."
            )
        remarks += explanation.iter_coverage_remarks(ranking)
        if self.wins:
            wins = ", ".join(f"{family} won {count}" for family, count in self.wins.most_common())
            remarks.append(f"Of {self.wins.total()} resamples of the utterances, {wins}.")
        return list(filter(None, remarks))

    def ranking_table(self) -> TextTable:
        """Return the header and rows of a table of each grammar's size and score."""
        header = ["Grammar", "Family", "Rules", "Log prior", "Log likelihood", "Log posterior"]
        rows = [
            [
                entry.name,
                entry.family,
                f"{len(entry.grammar.coded):,}",
                *(f"{n:,.1f}" for n in (entry.log_prior, entry.log_likelihood)),
                f"{entry.log_posterior:,.1f}",
                f"{self.best.log_posterior - entry.log_posterior:,.1f}",
                f"{entry.coverage:.1%}",
            ]
            for entry in self.grammars
        ]
        return [*header, "Below best", "Coverage"], rows

    def held_out_table(self) -> TextTable:
        """Return the header and rows of a table of each model's cross-validated prediction."""
        rows = [
            [entry.name, entry.family, f"{entry.log_likelihood:,.1f}", *_format_difference(entry)]
            for entry in self.held_out
        ]
        return ["Held out", "Family", "Log likelihood", "Lead", "Interval"], rows

    def parts_table(self) -> TextTable:
        """Return the header and rows of a table of each family's log posterior per subcorpus."""
        families, rows = get_args(Family), []
        for part in self.parts:
            verdict, best = part.ranking.verdict, part.ranking.best_by_family
            winner = verdict.winner if verdict.decided else f"{verdict.winner} (undecided)"
            cells = [f"{best[f].log_posterior:,.1f}" if f in best else "-" for f in families]
            rows.append([part.label, winner, f"{len(part.corpus.types):,}", *cells])
        return ["Subcorpus", "Winner", "Types", *families], rows

    def test_table(self) -> TextTable:
        """Return the header and rows of a table of each grammar's scores on the test corpus."""
        rows = [
            [
                scores.name,
                f"{scores.type_coverage:.1%}",
                f"{scores.token_coverage:.1%}",
                "-" if scores.new_type_coverage is None else f"{scores.new_type_coverage:.1%}",
                f"{scores.smoothed_log_likelihood:,.1f}",
                *_format_difference(scores),
            ]
            for scores in self.test
        ]
        coverage_columns = ["Types parsed", "Tokens", "New types"]
        return ["On the test corpus", *coverage_columns, "Log likelihood", "Lead", "Interval"], rows

    def __str__(self) -> str:
        verdict = str(self.verdict)
        lines = [verdict[0].upper() + verdict[1:], *self.remarks()]
        blocks = [
            fill(self.description(), 100, break_on_hyphens=False),
            format_table(*self.ranking_table(), text_columns=2),
            *[format_table(*self.held_out_table(), text_columns=2)] * bool(self.held_out),
            "\n".join(fill(line, 100, break_on_hyphens=False) for line in lines),
        ]
        rows = [
            [name, " ".join(entry.sentence)[:40], (entry.said or "")[:36], f"{entry.nats:,.1f}"]
            for name, entries in self.telling.items()
            for entry in entries[:2]
        ]
        if rows:
            example = "Example" if any(row[2] for row in rows) else ""
            blocks.append(format_table(["Evidence for", "Sentence", example, "Nats"], rows, 3))
        if self.parts:
            blocks.append(format_table(*self.parts_table(), text_columns=2))
        if self.test:
            blocks.append(format_table(*self.test_table()))
        return "\n\n".join(blocks)

    __repr__ = __str__
