"""The tables and figures of an `Analysis`."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from matplotlib.axes import Axes

from inducta.plotting.matplotlib_style import render_figure
from inducta.report.pages.search_traces import FAMILY_STYLES, configure_deficit_axis
from inducta.studies.frame import Cell, Figure, ResultTable
from inducta.studies.poverty_of_stimulus.analysis import Analysis, Coverage
from inducta.studies.poverty_of_stimulus.fronting import PARADIGMS, FrontingScores
from inducta.studies.poverty_of_stimulus.rankings import SCORES, Ranking, Rankings

_MAX_LISTED_QUESTIONS = 30


def _build_winner_table(analysis: Analysis) -> ResultTable:
    rows: list[list[Cell]] = []
    for rankings in *analysis.levels[:-1], *analysis.epochs, analysis.token_rankings:
        row: list[Cell] = [rankings[SCORES[0]].label, len(rankings[SCORES[0]].corpus.types)]
        for score, include_searched in product(SCORES, (False, True)):
            result = rankings[score].select_family(include_searched)
            row.append(f"{result.winner}{'' if result.decided else '?'} +{result.margin:,.0f}")
        rows.append(row)
    header = list(map(", ".join, product(SCORES, ("as written", "searched"))))
    title = f"{analysis.name}: the winning family on each subcorpus, and its lead in nats"
    return ResultTable(title, ["subcorpus", "types", *header], rows)


def _build_score_table(title: str, subcorpora: Sequence[Rankings]) -> ResultTable:
    """Tabulate every grammar's scores. The subcorpus column appears only if there are several."""
    first_column = 0 if len(subcorpora) > 1 else 1
    rows = []
    for rankings in subcorpora:
        primary, secondary = (rankings[score] for score in SCORES)
        secondary_entries = {entry.name: entry for entry in secondary.entries}
        for entry in primary.entries:
            row: list[Cell] = [primary.label, entry.name, entry.rule_count, f"{entry.coverage:.0%}"]
            for e in entry, secondary_entries.get(entry.name):
                row += (e.log_prior, e.log_likelihood, e.log_posterior) if e else [None] * 3
            rows.append(row[first_column:])
    header = ["subcorpus", "grammar", "rules", "coverage"][first_column:]
    terms = ("prior", "likelihood", "posterior")
    return ResultTable(title, header + [f"{t} ({score})" for score in SCORES for t in terms], rows)


def _build_coverage_table(analysis: Analysis) -> ResultTable:
    def format_cells(coverage: Coverage | None) -> list[Cell]:
        return [f"{fraction:.1%}" for fraction in coverage] if coverage else [None, None]

    other_child = analysis.other_child_coverage.get(SCORES[0], {})
    rows = [
        [name, *format_cells(coverage), *format_cells(other_child.get(name))]
        for name, coverage in sorted(analysis.later_coverage[SCORES[0]].items())
    ]
    header = ["grammar", "later types", "later tokens", "other child's types", "their tokens"]
    title = "coverage of later speech by the first epoch's grammars, and of another child's input"
    return ResultTable(f"{analysis.name}: {title} by the final ones", header, rows)


def _build_fronting_table(analysis: Analysis) -> ResultTable:
    def format_cells(scores: FrontingScores | str) -> list[Cell]:
        if isinstance(scores, str):
            return [None] * len(PARADIGMS)
        return [f"{correct:.0%}" + f" ({tied:.0%} tied)" * (tied > 0) for correct, tied in scores]

    learners = sorted((analysis.grammar_fronting[SCORES[0]] | analysis.baseline_fronting).items())
    learners += [(f"induced, run {n}", run) for n, run in enumerate(analysis.induced_fronting, 1)]
    title = f"{analysis.name}: how often the structure-dependent question is preferred"
    rows = [[name, *format_cells(scores)] for name, scores in learners]
    return ResultTable(title, ["learner", *PARADIGMS], rows)


def iter_tables(analysis: Analysis) -> Iterator[ResultTable]:
    """Yield the main tables of `analysis`."""
    name, questions = analysis.name, analysis.complex_questions[:_MAX_LISTED_QUESTIONS]
    yield _build_winner_table(analysis)
    yield _build_score_table(f"{name}: the whole corpus, as types", [analysis.final_rankings])
    yield _build_coverage_table(analysis)
    yield _build_fronting_table(analysis)
    counts = f"{analysis.complex_question_count} of {analysis.utterance_count:,}"
    title = f"{name}: {counts} utterances may be complex questions"
    yield ResultTable(title, ["utterance"], [[question.text] for question in questions])


def build_appendix(analysis: Analysis) -> ResultTable:
    """Tabulate every grammar's scores on the subcorpora of `analysis`, and on tokens."""
    subcorpora = [*analysis.levels[:-1], *analysis.epochs[:-1], analysis.token_rankings]
    return _build_score_table(f"{analysis.name}: every grammar on every subcorpus", subcorpora)


def iter_figures(analysis: Analysis) -> Iterator[Figure]:
    """Yield plots of each family's deficit by frequency level and by epoch."""
    for name, subcorpora in ("frequency level", analysis.levels), ("epoch", analysis.epochs):
        caption = f"{analysis.name}, by {name}. Solid lines: integrated score. Dotted: perfors."
        yield Figure(caption, render_figure(partial(_draw_deficits, subcorpora)))


def _draw_deficits(subcorpora: Sequence[Rankings], axes: Axes) -> None:
    for family, style in FAMILY_STYLES.items():
        for score, linestyle in zip(SCORES, ("-", ":"), strict=True):
            deficits = [_compute_deficit(rankings[score], family) for rankings in subcorpora]
            label = family if score == SCORES[0] else None
            axes.plot(deficits, label=label, clip_on=False, **style | {"linestyle": linestyle})
    tick_labels = [
        f"{ranking.label.removeprefix('seen ')}\n{len(ranking.corpus.types):,} types"
        for ranking in (rankings[SCORES[0]] for rankings in subcorpora)
    ]
    axes.set_xticks(range(len(subcorpora)), tick_labels, rotation=90)
    configure_deficit_axis(axes)


def _compute_deficit(ranking: Ranking, family: str) -> float:
    """Return the nats by which the best grammar of `family` trails; NaN if it has none."""
    log_posteriors = (entry.log_posterior for entry in ranking.entries if entry.family == family)
    return ranking.entries[0].log_posterior - next(log_posteriors, math.nan)
