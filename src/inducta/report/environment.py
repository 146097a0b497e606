"""The Jinja environment and filters that render reports."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import regex
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from inducta.plotting.svg import get_svg_size

_MAX_FIGURE_NAME_WORDS = 6
_FIGURES: ContextVar[list[tuple[str, str]]] = ContextVar("report_figures")


@contextmanager
def collect_figures() -> Iterator[list[tuple[str, str]]]:
    """Yield a list that receives the name and SVG of each figure rendered in the block."""
    figures: list[tuple[str, str]] = []
    with _FIGURES.set(figures):
        yield figures


def _register_figure(svg: str, title: str) -> str:
    """Return a file stem derived from `title`, and record `svg` under it for `collect_figures`."""
    words = re.findall("[a-z0-9]+", title.lower().replace("'", ""))
    name = "-".join(words[:_MAX_FIGURE_NAME_WORDS]) or "figure"
    _FIGURES.get([]).append((name, svg))
    return name


def _isolate_rtl_words(text: str) -> Markup:
    """Escape `text`, and wrap right-to-left words in <bdi> so that the word order is preserved."""
    word = r"[\p{bc=R}\p{bc=AL}][\p{bc=R}\p{bc=AL}\p{M}\p{Cf}]*"
    return Markup(regex.sub(word, r"<bdi>\g<0></bdi>", str(escape(text))))


_ENVIRONMENT = Environment(
    loader=PackageLoader("inducta.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.globals["register_figure"] = _register_figure
_ENVIRONMENT.filters.update(
    number=lambda value, decimals=0: f"{value:,.{decimals}f}".replace("-", "−"),
    percent=lambda fraction, decimals=0: f"{fraction:.{decimals}%}",
    unicode_minus=lambda text: text.replace("-", "−"),
    unicode_arrow=lambda text: text.replace(" -> ", " → ", 1),  # a line could break inside "->"
    capitalize_first=lambda text: text[:1].upper() + text[1:],
    isolate_rtl=_isolate_rtl_words,
    base64=lambda text: base64.b64encode(text.encode()).decode(),
    svg_width=lambda svg: round(get_svg_size(svg)[0]),
)


def render_page(template: str, **variables: object) -> str:
    """Render `template`, which extends `page.html`. `variables` must include `provenance`."""
    return _ENVIRONMENT.get_template(template).render(variables)
