"""A standalone figure that can be saved as SVG or PDF."""

from dataclasses import dataclass, field
from pathlib import PurePath

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.storage.atomic_write import write_file
lazy from inducta.plotting.pdf import convert_svg_to_pdf

FIGURE_SUFFIXES = (".svg", ".pdf")


@dataclass(frozen=True)
class SvgFigure:
    """An SVG document. A notebook displays it inline."""

    svg: str = field(repr=False)

    def save(self, path: PathLike) -> None:
        """Write the figure to `path` as SVG or PDF, according to its suffix."""
        suffix = PurePath(path).suffix.lower()
        if suffix not in FIGURE_SUFFIXES:
            raise InductaError(f'path must end in .svg or .pdf, got "{suffix}"', file=path)
        if suffix == ".svg":
            return write_file(path, self.svg)
        write_file(path, convert_svg_to_pdf(self.svg, path))

    def _repr_svg_(self) -> str:
        return self.svg
