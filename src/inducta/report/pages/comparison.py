"""The report of a `Comparison`."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import PurePath

from matplotlib.axes import Axes

from inducta.induction.comparison.batch import ComparisonTable
from inducta.induction.comparison.controls import Controls
from inducta.induction.comparison.evaluation import HeldOutScores
from inducta.induction.comparison.prediction import Prediction
from inducta.induction.comparison.result import Comparison
from inducta.induction.comparison.verdict import estimate_margin
from inducta.plotting.matplotlib_style import (
    DARK_BLUE,
    LIGHT_BLUE,
    add_legend,
    render_figure,
    wrap_text,
)
from inducta.report.environment import render_page
from inducta.report.pages import search_traces
from inducta.report.pages.grammars import build_grammar_view, select_example_utterances
from inducta.stats.model_selection import format_interval

_FAMILY_DEFINITIONS = {
    "flat": "lists the sentences, and allows no others",
    "one-state": "lets any token follow any other",
    "regular": "generates tokens in sequence, with a finite number of states as its only memory",
    "context-free": "builds sentences from phrases, and reuses phrases in several positions",
}


def _describe_verdict(result: Comparison) -> tuple[str, str]:
    """Return the headline and the explanation of the report."""
    verdict = result.verdict
    definition = f"Such a model {_FAMILY_DEFINITIONS[verdict.winner]}."
    if verdict.runner_up is None:
        return f"Only a {verdict.winner} grammar was scored.", definition
    margin = (
        f"The best {verdict.winner} model leads the best {verdict.runner_up} one by"
        f" {verdict.margin:,.1f} nats"
    ) + (f" ({format_interval(verdict.interval)})" if verdict.interval else "")
    if verdict.decided:
        return f"A {verdict.winner} model explains this corpus best.", f"{definition} {margin}."
    return f"It is undecided between {' and '.join(verdict.contenders)}.", f"{margin}."


def _render_intervals(
    rows: Sequence[tuple[str, float, tuple[float, float], bool]], axis_label: str
) -> str:
    """Plot each row's (label, value, interval, whether to fill its marker) in nats, beside 0."""
    labels = [wrap_text(label, 24) for label, *_ in rows]

    def plot_intervals(axes: Axes) -> None:
        axes.axvline(0, color="0.5", linewidth=0.8, linestyle="-")
        for index, (_, value, interval, is_filled) in enumerate(rows):
            axes.plot(interval, [index, index], "-", color=DARK_BLUE)
            fill = DARK_BLUE if is_filled else "white"
            axes.plot(value, index, "o", color=DARK_BLUE, markerfacecolor=fill, markersize=6)
        axes.set_yticks(range(len(rows)), labels)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        extent = max(abs(end) for _, _, interval, _ in rows for end in interval)
        threshold = 10 ** max(math.floor(math.log10(extent + 1)) - 2, 1)
        axes.set_xscale("symlog", linthresh=threshold, linscale=1.5)
        lowest = min(interval[0] for _, _, interval, _ in rows)
        axes.set_xlim(min(1.5 * lowest, -threshold / 5), max(1.5 * extent, threshold))
        axes.xaxis.set_major_formatter(lambda value, _: f"{value:,.0f}".replace("-", "\u2212"))
        axes.tick_params("x", labelrotation=45)
        axes.set_xlabel(axis_label)

    row_height = 0.28 + 0.15 * max(label.count("\n") for label in labels)
    return render_figure(plot_intervals, 3.4, row_height * len(rows))


def _render_margins(result: Comparison) -> str | None:
    """Plot the winner's lead over the best grammar of each other family, and the best chain."""
    best, *others = result.ranking.fits
    kinds = {(fit.contender.family, not fit.chain): fit for fit in reversed(others)}
    kinds.pop((best.contender.family, not best.chain), None)
    names = {fit.contender.name for fit in kinds.values()}
    rows = [
        (fit.contender.name, *estimate_margin(best, fit, result.ranking.search_errors), True)
        for fit in others
        if fit.contender.name in names
    ]
    return _render_intervals(rows, f"lead of {best.contender.name} in nats") if rows else None


def _render_predictions(scores: Sequence[Prediction | HeldOutScores]) -> str | None:
    rows = [
        (entry.name, -entry.difference, (-entry.interval[1], -entry.interval[0]), True)
        for entry in scores
    ]
    reference = next((entry.name for entry in scores if not any(entry.interval)), "")
    return _render_intervals(rows, f"lead of {reference} in nats") if rows else None


def _plot_controls(controls: Controls, axes: Axes) -> None:
    axes.hist(list(filter(math.isfinite, controls.leads)), color=LIGHT_BLUE, label="controls")
    if math.isfinite(controls.lead):
        axes.axvline(controls.lead, color=DARK_BLUE, label="this corpus")
    axes.locator_params(nbins=5, integer=True)
    axes.set_xlabel("lead of the best context-free grammar in nats")
    add_legend(axes)


def _plot_costs(result: Comparison, axes: Axes) -> None:
    rows = range(len(result.grammars))
    prior_costs = [-entry.log_prior for entry in result.grammars]
    data_costs = [-entry.log_likelihood for entry in result.grammars]
    axes.barh(rows, data_costs, color=LIGHT_BLUE, label="the sentences, given the grammar")
    bars = axes.barh(rows, prior_costs, left=data_costs, color=DARK_BLUE, label="the grammar")
    axes.bar_label(bars, [f"{-entry.log_posterior:,.0f}" for entry in result.grammars], padding=4)
    axes.set_yticks(rows, [wrap_text(entry.name, 16) for entry in result.grammars])
    axes.locator_params("x", nbins=3)
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.invert_yaxis()
    axes.set_xlim(0, 1.2 * -result.grammars[-1].log_posterior)
    axes.set_xlabel("cost in nats (lower is better)")
    add_legend(axes)


def _plot_subcorpora(result: Comparison, axes: Axes) -> None:
    for family, style in search_traces.FAMILY_STYLES.items():
        points = [
            (len(part.corpus.types), part.ranking.grammars[0].log_posterior - entry.log_posterior)
            for part in result.parts
            if (entry := part.ranking.best_by_family.get(family))
        ]
        if points:
            axes.plot(*zip(*points, strict=True), label=family, clip_on=False, **style)
    axes.set_xscale("log")
    axes.set_xlabel("sentence types")
    search_traces.configure_deficit_axis(axes)


def render_comparison_page(result: Comparison) -> str:
    """Return HTML with the verdict, the scores, the search traces and every grammar."""
    headline, explanation = _describe_verdict(result)
    utterances, entries = select_example_utterances(result.corpus), result.grammars
    row_height = 0.36 + 0.17 * max(wrap_text(entry.name, 16).count("\n") for entry in entries)
    shown = [fit.contender for fit in result.ranking.fits if not fit.chain]
    return render_page(
        "comparison.html",
        result=result,
        name=PurePath(result.corpus.name).name,
        headline=headline,
        explanation=explanation,
        costs=render_figure(partial(_plot_costs, result), 3.4, row_height * len(entries)),
        margins=_render_margins(result),
        predictions=_render_predictions(result.held_out),
        test_predictions=_render_predictions(result.test),
        controls=result.controls
        and render_figure(partial(_plot_controls, result.controls), 3.4, 1.6),
        traces=search_traces.render_search_traces(
            result.ranking.restarts, entries[0].log_posterior
        ),
        growth=result.parts and render_figure(partial(_plot_subcorpora, result)),
        grammars=[(entry, build_grammar_view(entry.grammar, utterances)) for entry in shown],
        provenance=result.provenance,
    )


def render_comparison_table_page(table: ComparisonTable) -> str:
    """Return HTML with the table of verdicts, and a figure of their margins."""
    rows = [
        (
            f"{PurePath(result.corpus.name).name}, seed {result.provenance.seed}: {result.winner}",
            *(result.margin, result.interval, result.decided),
        )
        for result in table.comparisons
        if result.interval
    ]
    margins = rows and _render_intervals(rows, "lead of the winning family in nats")
    return render_page(
        "comparison_table.html", table=table, margins=margins, provenance=table.provenance
    )
