"""Conversion of SVG figures to PDF with Typst.

Labels are removed from the SVG and typeset as native Typst text, because Typst's SVG reader drops
glyphs from labels that mix scripts, and misplaces the glyphs of Indic scripts.
"""

import json
import re
from pathlib import Path
from shutil import copy
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree

import matplotlib
import typst

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.plotting.svg import FONT_SIZE, get_svg_size

_TYPST_TEMPLATE = b"""
#let diagram = json(bytes(sys.inputs.diagram))
#set document(date: datetime(year: 2000, month: 1, day: 1))  // for reproducible output
#set page(width: diagram.width * 1pt, height: diagram.height * 1pt, margin: 0pt)
#set text(font: "DejaVu Sans", top-edge: "baseline", bottom-edge: "baseline")
#place(image(bytes(diagram.shapes), format: "svg", width: 100%))
#for item in diagram.labels { context {
  let typeset = text(size: item.size * 1pt, fill: rgb(item.fill), item.text)
  let width = measure(typeset).width
  let anchored = place(dx: -item.anchor * width, box(width: width + 1pt, typeset))
  let rotated = rotate(item.angle * 1deg, origin: top + left, box(width: 0pt, anchored))
  place(top + left, dx: item.x * 1pt, dy: item.y * 1pt, rotated)
} }
"""
_TEXT_ELEMENT = re.compile(r"<text\b.*?</text>", re.DOTALL)


def _parse_label(element: ElementTree.Element) -> dict[str, Any]:
    """Return the position and style of a <text> `element` from Matplotlib or `render_diagram`."""
    style = dict(re.findall(r"([\w-]+): ([^;]+)", element.get("style", "")))
    transforms = dict(re.findall(r"(\w+)\(([^)]*)\)", element.get("transform", "")))
    x, y = transforms.get("translate", f"{element.get('x')} {element.get('y')}").split()
    return {
        "text": element.text or "",
        "x": float(x),
        "y": float(y),
        "angle": float(transforms.get("rotate", "0").split()[0]),
        "anchor": {"start": 0, "middle": 0.5, "end": 1}[style.get("text-anchor", "start")],
        "size": float(style.get("font-size", str(FONT_SIZE)).removesuffix("px")),
        "fill": style.get("fill", "#000000"),
    }


def convert_svg_to_pdf(svg: str, path: PathLike) -> bytes:
    """Return `svg` as a one-page PDF with embedded fonts. `path` is used in error messages."""
    width, height = get_svg_size(svg)
    try:
        labels = [_parse_label(ElementTree.fromstring(text)) for text in _TEXT_ELEMENT.findall(svg)]
        shapes = _TEXT_ELEMENT.sub("", svg)
        diagram = {"width": width, "height": height, "shapes": shapes, "labels": labels}
        with TemporaryDirectory() as font_directory:  # excludes Matplotlib's placeholder font
            copy(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), font_directory)
            return typst.compile(
                _TYPST_TEMPLATE,
                font_paths=typst.Fonts(font_paths=[font_directory]),
                sys_inputs={"diagram": json.dumps(diagram)},
                pdf_standards=["a-2b"],  # PDF/A makes a missing glyph an error
            )
    except (typst.TypstError, ElementTree.ParseError, ValueError, KeyError) as error:
        remedy = "Install a font with that character, such as a Noto font, or save as .svg"
        raise InductaError(
            f"cannot convert the figure to PDF ({error})",
            file=path,
            remedy=remedy if "font" in str(error) else None,
        ) from error
