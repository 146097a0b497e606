"""The report pages of `judge`: accuracies, ratings and learning curves."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from inducta.evaluation.judging.accuracy import Judgement
from inducta.evaluation.judging.curves import METRIC_LABELS, LearningCurves
from inducta.evaluation.judging.ratings import ModelAgreement, RatingJudgement, Ratings
from inducta.plotting.matplotlib_style import MARKERS, add_legend, render_figure, wrap_text
from inducta.report.environment import render_page

_MAX_PARADIGMS, _MAX_PLOTTED_SENTENCES, _HISTOGRAM_BINS = 100, 1000, 30


def plot_accuracies(result: Judgement) -> str:
    """Return an SVG of each model's accuracy and interval by paradigm, with chance in grey."""
    models = result.models
    rows = models[0].accuracies[-_MAX_PARADIGMS:]
    labels = [wrap_text(row.paradigm, 22) for row in rows]
    line_count = 1 + max(label.count("\n") for label in labels)

    def draw_axes(axes: Axes) -> None:
        for index, model in enumerate(models):
            points, marker = model.accuracies[-_MAX_PARADIGMS:], MARKERS[index % len(MARKERS)]
            xs = [point.accuracy for point in points]
            ys = [y + 0.7 * ((index + 0.5) / len(models) - 0.5) for y in range(len(points))]
            errors = [
                [abs(point.accuracy - point.low) for point in points],
                [abs(point.high - point.accuracy) for point in points],
            ]
            axes.errorbar(xs, ys, xerr=errors, fmt=marker, ms=4, clip_on=False)
        for y, row in enumerate(rows):
            axes.plot([row.chance] * 2, [y - 0.5, y + 0.5], "-", color="#888", zorder=0)
            axes.axhspan(y - 0.5, y + 0.5, color="#f2f4f6", zorder=-1, visible=y % 2 == 0)
        axes.set_yticks(range(len(rows)), labels)
        axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), xlabel="accuracy")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        add_legend(axes, axes.containers, [model.name for model in models])

    row_height = 0.12 + max(0.17 * line_count, 0.09 * len(models))
    return render_figure(draw_axes, 2.9, len(rows) * row_height)


def render_judgement_page(result: Judgement) -> str:
    """Return the report of `result`: the figure, the table, and each model's unknown words."""
    figure = plot_accuracies(result)
    return render_page("judgement.html", result=result, figure=figure, provenance=result.provenance)


def plot_ratings(model: ModelAgreement, ratings: Ratings) -> str:
    """Return an SVG of the finite scores of `model`: a histogram by label, or against ratings."""
    scores = np.array([model.trials[index].good for index in ratings.item_indices], float)
    scores, values = scores[np.isfinite(scores)], ratings.values[np.isfinite(scores)]

    def draw_axes(axes: Axes) -> None:
        if ratings.metric == "auc":
            edges = np.histogram_bin_edges(scores, _HISTOGRAM_BINS)
            for label, name, dashes in (1, "acceptable", "-"), (0, "unacceptable", "--"):
                counts = np.histogram(scores[values == label], edges)[0]
                axes.stairs(counts / (counts.sum() or 1), edges, label=name, linestyle=dashes)
            axes.set(xlabel="score", ylabel="fraction of sentences")
            add_legend(axes)
        else:
            step = len(scores) // _MAX_PLOTTED_SENTENCES + 1
            axes.plot(scores[::step], values[::step], ".", alpha=0.5)
            axes.set(xlabel="score", ylabel="mean rating")

    return render_figure(draw_axes)


def render_ratings_page(result: RatingJudgement) -> str:
    """Return the report of `result`: a figure for each model, and the tables."""
    ratings = Ratings.from_items(result.items)
    figures = [(model, plot_ratings(model, ratings)) for model in result.models]
    return render_page("ratings.html", result=result, figures=figures, provenance=result.provenance)


def plot_curves(result: LearningCurves, known: bool) -> str:
    """Return an SVG of each learner's metric by size, on all items or only on `known` ones."""

    def draw_axes(axes: Axes) -> None:
        keys = dict.fromkeys((point.model, point.size is None) for point in result.points)
        sizes = [point.size for point in result.points if point.size] or [1]
        lines = []
        for index, key in enumerate(keys):
            points = [point for point in result.points if (point.model, point.size is None) == key]
            xs = [point.size for point in points if point.size]
            ys = [point.known if known else point.value for point in points]
            if xs:
                lines += axes.plot(xs, ys, marker=MARKERS[index % len(MARKERS)])
            else:
                lines += axes.plot([min(sizes) / 1.2, max(sizes) * 1.2], ys * 2)
            if xs and not known:
                lows, highs = [point.low for point in points], [point.high for point in points]
                axes.fill_between(xs, lows, highs, color=lines[-1].get_color(), alpha=0.15, lw=0)
        axes.axhline(result.chance, color="#888", linestyle="-", linewidth=1, zorder=0)
        axes.set(xscale="log", xlabel="training words", ylabel=METRIC_LABELS[result.metric])
        if result.metric == "accuracy":
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        add_legend(axes, lines, [name for name, _ in keys])

    return render_figure(draw_axes)


def render_curves_page(result: LearningCurves) -> str:
    """Return the report of `result`: the curves on all items and on known ones, and the table."""
    last = result.runs[-1]
    known = plot_curves(result, known=True) if 0 < last.known_items < last.items else None
    figures = {"figure": plot_curves(result, known=False), "known_figure": known}
    return render_page("curves.html", result=result, provenance=result.provenance, **figures)
