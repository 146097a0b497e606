"""The report page of `forms`."""

from pathlib import Path

from matplotlib.axes import Axes

from inducta.concepts.forms.checks.rivals import NO_STRUCTURE, UNRESTRICTED
from inducta.concepts.forms.ranking import FormRanking
from inducta.plotting.matplotlib_style import render_figure
from inducta.plotting.svg import PALETTE
from inducta.report.environment import render_page
from inducta.stats.model_selection import DECISIVE_MARGIN

_FORM_COLOR, _RIVAL_COLOR = "#8fbcdb", "#b9c1c8"


def render_ranking_chart(result: FormRanking) -> str:
    """Return an SVG bar chart of each form's gain in log score over no structure."""
    gains = {name: s - result.no_structure.log_score for name, s in result.log_scores.items()}
    low, high = min(*gains.values(), 0), max(*gains.values(), DECISIVE_MARGIN)

    def draw_bars(axes: Axes) -> None:
        colors = [_RIVAL_COLOR if name == UNRESTRICTED else _FORM_COLOR for name in gains]
        if result.winner != NO_STRUCTURE:
            colors[0] = PALETTE[0]
        bars = axes.barh(list(gains), list(gains.values()), color=colors)
        labels = [f"{gain:,.1f}".replace("-", "−") for gain in gains.values()]
        axes.bar_label(bars, labels, padding=4)
        padding = 0.3 * (high - low)
        axes.set_xlim(low - padding * (low < 0), high + padding)
        axes.axvline(0, color=_RIVAL_COLOR, linewidth=0.8)
        axes.set_xticks([0])
        axes.set_xlabel("nats gained over no structure")
        axes.invert_yaxis()

    return render_figure(draw_bars, 3.2, 0.28 * len(gains))


def render_forms_page(result: FormRanking) -> str:
    """Return the HTML page of the ranking, and of each form's best structure."""
    context = {"chart": render_ranking_chart(result), "name": Path(result.table.name).name}
    return render_page("forms.html", result=result, provenance=result.provenance, **context)
