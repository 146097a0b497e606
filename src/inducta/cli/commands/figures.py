"""`inducta figures`."""

from pathlib import Path
from typing import Literal

from inducta.cli.options.common import Source
from inducta.cli.output import print_warning
lazy from inducta.report.figure_export import FIGURE_FORMATS, save_figures


def figures(
    report: Source, folder: Path, /, *, format: Literal["svg", "pdf"] | None = None
) -> None:
    """Save a report's figures as SVG and PDF files, for a paper.

    Args:
        report: An HTML file written by --report.
        folder: The output directory, which is created if it does not exist.
        format: Write only this format (default: both).
    """
    paths = save_figures(report, folder, format or FIGURE_FORMATS)
    for path in paths:
        print(path)
    if not paths:
        print_warning("This report has no figures.")
