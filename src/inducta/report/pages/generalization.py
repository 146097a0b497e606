"""The report page of `generalize`."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from inducta.concepts.property_induction.result import Generalization, ModelFit
from inducta.plotting.matplotlib_style import render_figure
from inducta.plotting.svg import PALETTE
from inducta.report.environment import render_page


def render_scatter_plot(model: ModelFit, ratings: Sequence[float | None]) -> str:
    """Return an SVG scatter plot of `ratings` against the predictions of `model`."""
    pairs = [pair for pair in zip(model.predictions, ratings, strict=True) if pair[1] is not None]

    def draw_points(axes: Axes) -> None:
        color = PALETTE[6] if model.baseline else PALETTE[0]
        axes.plot(*zip(*pairs, strict=True), "o", color=color, markersize=4, alpha=0.7)
        axes.set(xlabel=model.label, ylabel="human rating")
        axes.set_title("r = {} ({})".format(*model.correlation_texts).replace("-", "−"), size=9)
        axes.locator_params(nbins=3)

    return render_figure(draw_points, 1.75, 1.7)


def render_generalization_page(result: Generalization) -> str:
    """Return the HTML page of the argument strengths, and of each model's fit to any ratings."""
    ratings = [argument.rating for argument in result.arguments]
    plots = [render_scatter_plot(model, ratings) for model in result.models if result.is_rated]
    return render_page("generalize.html", result=result, plots=plots, provenance=result.provenance)
