"""The shared style of Matplotlib figures, and their conversion to inline SVG."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.style
import regex
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, LogLocator, NullFormatter

from inducta.plotting.svg import FONT_SIZE, PALETTE, estimate_text_width, replace_invalid_xml

DASHES = (
    "-",
    "--",
    "-.",
    ":",
    (0, (7, 2)),
    (0, (4, 1, 1, 1, 1, 1)),
    (0, (2, 3)),
    (0, (8, 2, 2, 2)),
)
MARKERS = "osD^vPX*"
"""With `DASHES`, these distinguish series without relying on colour."""

LIGHT_BLUE, DARK_BLUE = "#9ecae1", "#08519c"
"""The colours of the two segments of a stacked bar."""

_STYLE: Any = {
    "svg.fonttype": "none",  # write labels as <text> elements, not as paths
    "svg.hashsalt": "inducta",
    "text.parse_math": False,
    "font.size": FONT_SIZE,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.prop_cycle": f"cycler(color={PALETTE}, linestyle={DASHES})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": FONT_SIZE,
    "lines.markersize": 4,
    "legend.frameon": False,
}


def render_figure(draw: Callable[[Axes], object], width: float = 4.1, height: float = 2.5) -> str:
    """Call `draw` on axes of `width` by `height` inches, and return the figure as SVG.

    The figure extends beyond the axes to contain every label. At the default size it is legible on
    a phone, and fits the page of a paper unscaled.
    """
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the glyphs
        figure = Figure(figsize=(width, height), dpi=72)
        draw(axes := figure.add_axes((0, 0, 1, 1)))
        for axis in axes.xaxis, axes.yaxis:
            if isinstance(axis.get_major_formatter(), LogFormatter):  # its labels use mathtext
                low, high = sorted(axis.get_view_interval())
                if axis.get_scale() == "log" and high < 200 * low:  # too few powers of ten
                    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                axis.set_major_formatter("{x:,.10g}")
                axis.set_minor_formatter(NullFormatter())
        buffer = io.StringIO()
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(
            buffer, format="svg", metadata=no_metadata, bbox_inches="tight", pad_inches=0.06
        )
    svg = buffer.getvalue()
    return replace_invalid_xml(svg[svg.index("<svg") :])


def add_legend(axes: Axes, handles: Sequence[Any] = (), labels: Sequence[str] = ()) -> None:
    """Add a legend of `handles` (default: all labelled artists) above `axes`, in columns."""
    if not handles:
        handles, labels = axes.get_legend_handles_labels()
    if handles:
        axes_width = axes.bbox.width
        labels = [wrap_text(label, max(int(axes_width / 6.5), 24)) for label in labels]
        label_width = estimate_text_width([line for label in labels for line in label.split("\n")])
        column_count = max(int((axes_width + 20) / (label_width + 36)), 1)
        spacing: Any = {"borderaxespad": 0.5, "borderpad": 0, "columnspacing": 1}
        location = (0, 1 + 8 / axes.bbox.height)
        axes.legend(handles, labels, ncols=column_count, loc=location, **spacing)


def wrap_text(text: str, width: int) -> str:
    """Wrap `text` to lines of at most `width` graphemes, breaking between words if possible."""
    pattern = rf"\X{{1,{width}}}(?:$|(?=\s)|(?<=[-_/]))|\X{{{width}}}"
    return "\n".join(line.strip() for line in regex.findall(pattern, " ".join(text.split())))
