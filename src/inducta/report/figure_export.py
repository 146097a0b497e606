"""Export of the figures of a result, or of a report file, as SVG and PDF."""

import base64
import os
import re
from collections.abc import Iterable
from pathlib import Path

from inducta.core.errors import InductaError, check_choice
from inducta.core.protocols import PathLike
from inducta.plotting.svg_figure import SvgFigure
from inducta.report.environment import collect_figures
from inducta.report.render import Reportable, render_report
from inducta.storage.atomic_write import make_directory
from inducta.storage.file_input import read_bytes
from inducta.storage.path_checks import check_outputs

FIGURE_FORMATS = ("svg", "pdf")
_DOWNLOAD_LINK = r'<a download="([a-z0-9-]+)\.svg" href="data:image/svg\+xml;base64,([^"]+)"'


def figures(result: Reportable | PathLike) -> dict[str, SvgFigure]:
    """Return the figures of a result, or of the report file at that path, by name."""
    if isinstance(result, str | os.PathLike):
        return _assign_unique_names(_read_report_figures(result))
    with collect_figures() as named_svgs:
        render_report(result)
    return _assign_unique_names(named_svgs)


def _read_report_figures(path: PathLike) -> list[tuple[str, str]]:
    """Return the name and SVG of each download link in the report file `path`."""
    html = read_bytes(path).decode(errors="replace")
    remedy = "Pass a file written by --report"
    if " · Inducta</title>" not in html:
        raise InductaError("the file is not an Inducta report", file=path, remedy=remedy)
    links = re.findall(_DOWNLOAD_LINK, html)
    try:
        return [(name, base64.b64decode(data).decode()) for name, data in links]
    except ValueError as error:
        raise InductaError("the report has a corrupt figure", file=path, remedy=remedy) from error


def _assign_unique_names(named_svgs: Iterable[tuple[str, str]]) -> dict[str, SvgFigure]:
    """Return `named_svgs` as a dictionary, appending -2, -3, ... to repeated names."""
    by_name: dict[str, SvgFigure] = {}
    for stem, svg in named_svgs:
        name, number = stem, 1
        while name in by_name:
            name = f"{stem}-{(number := number + 1)}"
        by_name[name] = SvgFigure(svg)
    return by_name


def save_figures(
    result: Reportable | PathLike, folder: PathLike, formats: str | Iterable[str] = FIGURE_FORMATS
) -> list[Path]:
    """Write `figures(result)` to the directory `folder` in each of `formats`; return the paths."""
    suffixes = [formats] if isinstance(formats, str) else list(formats)
    for suffix in suffixes:
        check_choice("formats", suffix, FIGURE_FORMATS)
    by_name = figures(result)
    files = {f"{name}.{suffix}": by_name[name] for suffix in suffixes for name in by_name}
    inputs = [result] if isinstance(result, str | os.PathLike) else []
    check_outputs([], inputs, directory=folder, names=files)
    make_directory(folder)
    for file_name, figure in files.items():
        figure.save(Path(folder, file_name))
    return [Path(folder, file_name) for file_name in files]
