"""The report pages of a trained network."""

from collections.abc import Mapping

from inducta.networks.base import Network
from inducta.networks.plots import plot_learning_curves
from inducta.report.environment import render_page


def render_figures_page(
    network: Network, heading: str, figures: Mapping[str, str], text: str
) -> str:
    """Render `figures`, which maps captions to SVG, followed by the preformatted `text`."""
    return render_page(
        "network.html", heading=heading, figures=figures, text=text, provenance=network.provenance
    )


def render_training_page(network: Network) -> str:
    """Render the learning curves and the training statistics of `network`."""
    curves = {"training": network.history.losses, "held out": network.history.held_out_losses}
    figures = {"The mean loss in each epoch.": plot_learning_curves(curves)}
    return render_figures_page(network, f"A {network.kind}", figures, str(network))
