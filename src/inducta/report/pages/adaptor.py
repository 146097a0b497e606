"""The report pages of `segment`, `morphs` and `adapt`."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from inducta.adaptor.model import Adaptation, AdaptorModel
from inducta.adaptor.segmentation.morphemes import Morphology
from inducta.adaptor.segmentation.words import Segmentation
from inducta.data.fieldwork.interlinear import STEM
from inducta.evaluation.segmentation import SegmentationScores
from inducta.plotting.matplotlib_style import add_legend, render_figure
from inducta.report.environment import render_page
from inducta.stats.mcmc_diagnostics import MAX_CONVERGED_R_HAT, SamplerDiagnostics

_VISIBLE_ENTRIES = 60
_MAX_ENTRIES = 2000


class Lexicon(NamedTuple):
    """The counts of some words, morphs or yields, most frequent first."""

    title: str
    counts: Mapping[str, float]


def render_segmentation_page(result: Segmentation, scores: SegmentationScores | None = None) -> str:
    """Render the lexicon, least certain boundaries and traces of `result`, and `scores`."""
    lexicons = [Lexicon("Words", result.lexicon)]
    return _render_adaptor_page(
        "segmentation.html", result, result.model.adaptor, lexicons, scores, result.advice
    )


def render_morphology_page(result: Morphology, scores: SegmentationScores | None = None) -> str:
    """Render the affixes, paradigms, stems and suggested words of `result`, and `scores`."""
    stems = {morph.form: count for morph, count in result.lexicon.items() if morph.label == STEM}
    lexicons = [Lexicon("Stems", stems)]
    affixes, paradigms = result.affixes[:_MAX_ENTRIES], result.paradigms[:_MAX_ENTRIES]
    context = {"affixes": affixes, "paradigms": paradigms}
    return _render_adaptor_page(
        "morphology.html", result, result.model.adaptor, lexicons, scores, result.advice, **context
    )


def render_adaptation_page(result: Adaptation) -> str:
    """Render the cached yields, example trees and traces of `result`."""
    model = result.model
    lexicons = [
        Lexicon(name, {" ".join(symbols): count for symbols, count, _ in model.cached(name)})
        for name in model.adaptors
    ]
    pairs = zip(result.lines, result.analyses, strict=True)
    parsed = {line: analysis for line, analysis in pairs if analysis.tree}
    short = [analysis for line, analysis in parsed.items() if len(line) <= 12][:3]
    tree_figures = [(analysis.tree.svg(), analysis.prob) for analysis in short if analysis.tree]
    uncertain_lines = sorted(parsed.items(), key=lambda entry: entry[1].prob)[:15]
    context = {"tree_figures": tree_figures, "uncertain_lines": uncertain_lines}
    return _render_adaptor_page("adaptation.html", result, model, lexicons, None, "", **context)


def _render_adaptor_page(
    template: str,
    result: Segmentation | Morphology | Adaptation,
    model: AdaptorModel,
    lexicons: list[Lexicon],
    scores: SegmentationScores | None,
    advice: str = "",
    **context: object,
) -> str:
    lexicons, run = [lexicon for lexicon in lexicons if lexicon.counts], result.run
    return render_page(
        template,
        result=result,
        provenance=result.provenance,
        run=run,
        advice=advice,
        is_unconverged=result.interrupted
        or bool(run and not advice and run.r_hat > MAX_CONVERGED_R_HAT),
        scores=scores,
        lexicons=[
            (title, list(counts.items())[:_MAX_ENTRIES], len(counts)) for title, counts in lexicons
        ],
        visible_count=_VISIBLE_ENTRIES,
        adaptors=model.adaptors,
        grammar=model.grammar.to_text().split("\n")[:_MAX_ENTRIES],
        ranks=render_figure(lambda axes: _draw_ranks(axes, lexicons[:8])) if lexicons else None,
        traces=render_figure(lambda axes: _draw_traces(axes, run)) if run and run.traces else None,
        **context,
    )


def _draw_ranks(axes: Axes, lexicons: Sequence[Lexicon]) -> None:
    for _, counts in lexicons:
        axes.loglog(np.arange(len(counts)) + 1, list(counts.values()))
    axes.set(xlabel="rank", ylabel="frequency")
    add_legend(axes, list(axes.lines), [lexicon.title for lexicon in lexicons])


def _draw_traces(axes: Axes, run: SamplerDiagnostics) -> None:
    first = math.ceil(run.sweeps / 50)  # the first sweeps are far below the rest
    for index, trace in enumerate(run.traces, 1):
        axes.plot(range(first, len(trace)), trace[first:], linewidth=1, label=f"chain {index}")
    axes.axvspan(0, min(run.burn_in, run.sweeps), color="#eeeeee", zorder=0, label="burn-in")
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.set(xlabel="sweep", ylabel="log probability")
    axes.locator_params(nbins=5)
    add_legend(axes)
