"""The palette, text metrics and SVG utilities that all figures share."""

import re
from collections.abc import Sequence

from rich.cells import cell_len

PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#666666", "#000000")
"""Okabe and Ito's colours for colour-blind readers, with grey in place of their yellow."""

FONT_SIZE = 10.0
"""In points, the unit of all figure coordinates."""

_EM_WIDTHS = {
    **dict.fromkeys(" ',.:;|Ifijlrt()[]-", 0.42),
    **dict.fromkeys("ABCDGHNOQRUVXZw#&+<=>^~", 0.84),
    **dict.fromkeys("MWm%@æœɯɰɱʍʣʤʥʦʧʨ—…жмфшщыюЖМФШЩЫЮ", 1.05),
}


def estimate_text_width(lines: Sequence[str]) -> float:
    """Return an upper estimate, in points, of the widest of `lines`. The viewer picks the font."""

    def get_em_width(char: str) -> float:
        return _EM_WIDTHS.get(char) or (0, 0.76 if char.isupper() else 0.65, 1)[cell_len(char)]

    return FONT_SIZE * max((sum(map(get_em_width, line)) for line in lines), default=0)


def replace_invalid_xml(svg: str) -> str:
    """Return `svg` with each character that XML forbids replaced by U+FFFD."""
    return re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", svg)


def get_svg_size(svg: str) -> tuple[float, float]:
    """Return the width and height of `svg`, in points."""
    box = re.search(r'viewBox="0 0 ([\d.]+) ([\d.]+)"', svg)
    return (float(box[1]), float(box[2])) if box else (300, 150)  # a browser's default
