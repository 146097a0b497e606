"""The figure of each restart's best score by step."""

from collections.abc import Sequence
from typing import Any, get_args

from matplotlib.axes import Axes

from inducta.core.option_types import Family
from inducta.induction.search.restart import RestartSummary
from inducta.plotting.matplotlib_style import DASHES, MARKERS, add_legend, render_figure
from inducta.plotting.svg import PALETTE

_STYLES: list[dict[str, Any]] = [
    {"color": color, "linestyle": dashes, "marker": marker}
    for color, dashes, marker in zip(PALETTE, DASHES, MARKERS, strict=True)
]
FAMILY_STYLES = dict(zip(reversed(get_args(Family)), _STYLES, strict=False))
"""The line style of each family, which is the same in every figure."""


def configure_deficit_axis(axes: Axes) -> None:
    """Give `axes` a symmetric-log y axis for the difference from the best log posterior."""
    axes.set_yscale("symlog", linthresh=10)
    axes.set_ylim(bottom=-1)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set_ylabel("nats below the best grammar")
    add_legend(axes)


def render_search_traces(restarts: Sequence[RestartSummary], best_score: float) -> str | None:
    """Return an SVG of each restart's distance from `best_score`, or None if none has a trace."""
    restarts = [restart for restart in restarts if restart.trace]

    def plot_traces(axes: Axes) -> None:
        styles: dict[str, dict[str, Any]] = {}
        for restart in restarts:
            label = None if restart.search in styles else restart.search
            fallback = _STYLES[4 + len(styles) % 4]
            style = styles.setdefault(restart.search, FAMILY_STYLES.get(restart.search, fallback))
            steps, scores = zip(*restart.trace, (restart.steps, restart.trace[-1][1]), strict=True)
            deficits = [max(best_score - score, 0) for score in scores]
            axes.step(steps, deficits, where="post", lw=1.2, markevery=[-1], label=label, **style)
        axes.set_xlabel("step")
        axes.locator_params("x", nbins=5, integer=True)
        configure_deficit_axis(axes)

    return render_figure(plot_traces) if restarts else None
