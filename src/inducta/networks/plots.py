"""SVG figures of a network's training, hidden states and output probabilities."""

from collections.abc import Collection, Mapping, Sequence
from itertools import cycle, pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
lazy from scipy.cluster import hierarchy

from inducta.core.array_types import Floats
from inducta.plotting.graphs import position_labels
from inducta.plotting.matplotlib_style import MARKERS, add_legend, render_figure, wrap_text
from inducta.plotting.svg import PALETTE, estimate_text_width

_MIN_LABELED_PROB = 0.05


def plot_learning_curves(curves: Mapping[str, Sequence[float]]) -> str:
    """Plot each named series of losses in `curves` against the epoch."""

    def draw_curves(axes: Axes) -> None:
        for (name, losses), marker in zip(curves.items(), cycle(MARKERS)):
            if losses:
                axes.plot(range(1, len(losses) + 1), losses, marker=marker, ms=3, label=name)
        axes.set(xlabel="epoch", ylabel="loss")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        add_legend(axes)

    return render_figure(draw_curves)


def plot_updates(words: Sequence[str], sizes: Sequence[float]) -> str:
    """Plot one bar for the size of the gestalt's update at each of `words`."""

    def draw_bars(axes: Axes) -> None:
        axes.barh(range(len(words)), sizes, tick_label=[" ".join(word.split()) for word in words])
        axes.set(xlabel="summed absolute change", ylim=(len(words) - 0.5, -0.5))

    return render_figure(draw_bars, 3.0, 0.25 * len(words))


def plot_dendrogram(
    words: Sequence[str], linkage_matrix: Floats, groups: Mapping[str, Collection[str]] = {}
) -> str:
    """Plot the clustering of `words`, with a distinct marker for each of `groups`."""
    tree = hierarchy.dendrogram(linkage_matrix, labels=words, no_plot=True)
    leaf_ys = {word: 5 + 10 * index for index, word in enumerate(tree["ivl"])}

    def draw_tree(axes: Axes) -> None:
        link_xs, link_ys = np.transpose(tree["dcoord"]), np.transpose(tree["icoord"])
        axes.plot(link_xs, link_ys, "-", color="#555", lw=1)
        for word, y in leaf_ys.items():
            axes.annotate(word, (0, y), (7, 0), textcoords="offset points", va="center")
        for (name, members), marker, color in zip(groups.items(), MARKERS, PALETTE, strict=False):
            ys = [y for word, y in leaf_ys.items() if word in members]
            axes.plot([0] * len(ys), ys, marker, color=color, ms=5, clip_on=False, label=name)
        add_legend(axes)
        axes.set(xlim=(1.02 * link_xs.max() or 1, 0), xlabel="distance", yticks=[])
        axes.set_ylim(0, 10 * len(words))
        axes.spines["left"].set_visible(False)

    return render_figure(draw_tree, 3.4, 0.2 * len(words))


def plot_probability_grid(words: Sequence[str], rows: Mapping[str, Sequence[float]]) -> str:
    """Plot a heat map of the probabilities in `rows`, with one column for each of `words`."""
    probs = np.array(list(rows.values())).reshape(len(rows), len(words))
    widths = np.array([max(estimate_text_width(word.split("\n")) + 6, 32) for word in words])
    row_labels = [wrap_text(name, 26) for name in rows]
    heights = np.array([6 + 12 * len(label.split("\n")) for label in row_labels])
    x_edges, y_edges = np.cumsum([0, *widths]), np.cumsum([0, *heights])
    x_centers, y_centers = x_edges[:-1] + widths / 2, y_edges[:-1] + heights / 2

    def draw_grid(axes: Axes) -> None:
        axes.pcolormesh(x_edges, y_edges, probs, vmin=0, vmax=1, cmap="Blues", edgecolors="white")
        for (row, column), prob in np.ndenumerate(probs):
            if prob >= _MIN_LABELED_PROB or len(words) == 1:
                x, y, color = x_centers[column], y_centers[row], "white" if prob > 0.66 else "black"
                axes.text(x, y, f"{prob:.2f}", ha="center", va="center", color=color, size=9)
        axes.set_xticks(x_centers, words)
        axes.set_yticks(y_centers, row_labels)
        if len(words) > 1 and (probs < _MIN_LABELED_PROB).any():
            axes.set_xlabel(f"blank: under {_MIN_LABELED_PROB}", color="#525d68", size=9)
        axes.invert_yaxis()
        axes.xaxis.tick_top()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)

    return render_figure(draw_grid, x_edges[-1] / 72, max(y_edges[-1], 1) / 72)


def plot_trajectories(
    sentences: Sequence[Sequence[str]], points: Sequence[Floats], variance_ratios: Floats
) -> str:
    """Plot each sentence's (word_count, component_count) `points` on the first two components."""

    def draw_trajectories(axes: Axes) -> None:
        paths = [sentence_points[:, :2] for sentence_points in points]
        styled_paths = zip(paths, cycle(MARKERS))
        lines = [axes.plot(*path.T, marker=marker, lw=1)[0] for path, marker in styled_paths]
        x_label, y_label = (f"component {i + 1} ({variance_ratios[i]:.0%})" for i in range(2))
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.locator_params(nbins=5)
        axes.margins(0.25, 0.14)
        axes.autoscale_view()
        add_legend(axes, lines, [" ".join(sentence) for sentence in sentences])
        _label_points(axes, paths, sentences)

    return render_figure(draw_trajectories, height=3.4)


def _label_points(axes: Axes, paths: Sequence[Floats], sentences: Sequence[Sequence[str]]) -> None:
    """Label each point with its position and word, avoiding other labels, ticks and the legend."""
    point_ids: dict[tuple[float, float, str], int] = {}  # a common prefix gives shared points
    segments: list[tuple[int, int]] = []
    for path, sentence in zip(paths, sentences, strict=True):
        points = zip(axes.transData.transform(path).round(), sentence, strict=True)
        keys = [(x, y, f"{position} {word}") for position, ((x, y), word) in enumerate(points, 1)]
        segments += pairwise([point_ids.setdefault(key, len(point_ids)) for key in keys])
    positions, (width, height) = np.array([key[:2] for key in point_ids]), axes.bbox.size
    margins = [(-1e9, -1e9, 0, 1e9), (-1e9, -1e9, 1e9, 0), (-1e9, height, width, 1e9)]
    labels, leaders = position_labels(positions, [key[2:] for key in point_ids], segments, margins)
    background = {"color": "white", "alpha": 0.7, "pad": 0}  # for a label that crosses a line
    for label in labels:
        side = "left" if label.anchor == "start" else "right"
        axes.annotate(
            label.lines[0],
            label.position,
            xycoords="axes points",
            ha=side,
            va="center",
            bbox=background,
        )
    for leader in leaders:
        ends = np.divide(leader.points, (width, height)).T
        axes.plot(*ends, ":", color="#666", lw=0.7, transform=axes.transAxes, clip_on=False)
