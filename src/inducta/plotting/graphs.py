"""Rendering of labelled nodes and lines as SVG. Coordinates are in typographic points."""

import math
from collections.abc import Iterator, Sequence
from html import escape
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from inducta.core.array_types import Bools, Floats
from inducta.plotting.svg import FONT_SIZE, PALETTE, estimate_text_width, replace_invalid_xml

LINE_HEIGHT = 14.0
_MINOR_FONT_SCALE = 0.85
_DIRECTIONS = np.outer(np.exp(1j * np.pi * np.arange(8) / 8), [1, -1]).ravel()
"""Unit vectors from a point to its label, as complex numbers, in order of preference."""
_GRAY = "#6b7680"
_LABEL_STYLES = {
    "plain": "",
    "minor": f"; font-size: {_MINOR_FONT_SCALE * FONT_SIZE}px; fill: #a84600",
    "accent": f"; fill: {PALETTE[0]}",
}

Point = tuple[float, float]
"""Coordinates (x, y), with y increasing downwards."""


class Label(NamedTuple):
    """Lines of text, centred vertically on a position and aligned horizontally by `anchor`."""

    position: Point
    lines: Sequence[str]
    anchor: Literal["start", "middle", "end"] = "start"
    style: Literal["plain", "minor", "accent"] = "plain"

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """The left, top, right and bottom coordinates of the text."""
        x, y = self.position
        width, half_height = estimate_text_width(self.lines), len(self.lines) * LINE_HEIGHT / 2
        left = x - width * {"start": 0, "middle": 0.5, "end": 1}[self.anchor]
        return left, y - half_height, left + width, y + half_height


class Line(NamedTuple):
    """A polyline through `points`. A point with NaN coordinates starts a new segment."""

    points: Sequence[Point]
    arrow: bool = False
    dotted: bool = False


def wrap_names(names: Sequence[str], width: int) -> list[str]:
    """Join `names` with commas into lines of about `width` characters, never splitting a name."""
    lines: list[str] = []
    for name in (" ".join(name.split()) for name in names):
        if lines and estimate_text_width([f"{lines[-1]}, {name}"]) <= 0.58 * FONT_SIZE * width:
            lines[-1] += f", {name}"
        else:
            lines = [*lines[:-1], *(f"{last}," for last in lines[-1:]), name]
    return lines


def render_diagram(
    dots: Sequence[Point],
    lines: Sequence[Line],
    labels: Sequence[Label],
    rings: Sequence[Point] = (),
) -> str:
    """Return an SVG fitted to filled `dots`, hollow `rings`, `lines` and `labels`."""
    corners = [corner for label in labels for corner in (label.bounds[:2], label.bounds[2:])]
    extent = np.array([*dots, *rings, *corners, *(p for line in lines for p in line.points)])
    (left, top), (right, bottom) = np.nanmin(extent, axis=0) - 8, np.nanmax(extent, axis=0) + 8
    width, height = math.ceil(right - left), math.ceil(bottom - top)

    def format_path(points: Sequence[Point]) -> str:
        segments = pairwise([(math.nan, math.nan), *points])
        return "".join(
            f"{'M' if math.isnan(previous_x) else 'L'}{x - left:.1f} {y - top:.1f}"
            for (previous_x, _), (x, y) in segments
            if not math.isnan(x)
        )

    def iter_elements() -> Iterator[str]:
        yield f'<rect width="{width}" height="{height}" rx="6" fill="white"/>'
        for is_dotted, dashes in (False, "none"), (True, "1.1 2"):
            matching = (line for line in lines if line.dotted == is_dotted)
            if path := "".join(format_path(line.points) for line in matching):
                stroke = f'stroke="{_GRAY}" stroke-dasharray="{dashes}"'
                yield f'<path d="{path}" fill="none" {stroke}/>'
        for line in lines:
            if line.arrow:
                arrowhead = format_path(_compute_arrowhead(*line.points[-2:]))
                yield f'<path d="{arrowhead}z" fill="{_GRAY}"/>'
        hollow, filled = f'r="2" fill="white" stroke="{_GRAY}"', f'r="3" fill="{PALETTE[0]}"'
        for points, attributes in (rings, hollow), (dots, filled):
            for x, y in points:
                yield f'<circle cx="{x - left:.1f}" cy="{y - top:.1f}" {attributes}/>'
        for label in labels:
            style = f"text-anchor: {label.anchor}{_LABEL_STYLES[label.style]}"
            for row, text in enumerate(label.lines):
                x, y = label.position[0] - left, label.bounds[1] - top + (row + 0.75) * LINE_HEIGHT
                yield f'<text x="{x:.1f}" y="{y:.1f}" style="{style}">{escape(text, False)}</text>'

    return replace_invalid_xml(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt"'
        f' viewBox="0 0 {width} {height}" font-size="{FONT_SIZE:g}"'
        ' font-family="DejaVu Sans, Helvetica, Arial, sans-serif">\n'
        + "\n".join([*iter_elements(), "</svg>\n"])
    )


def _compute_arrowhead(start: Point, end: Point) -> list[Point]:
    """Return the corners of an arrowhead from `start`, whose tip touches the dot at `end`."""
    tip = complex(*end)
    direction = (tip - complex(*start)) / (abs(tip - complex(*start)) or 1)
    corners = (tip - direction * offset for offset in (3, 10 + 2.6j, 10 - 2.6j))
    return [(corner.real, corner.imag) for corner in corners]


def position_labels(
    points: Floats,
    texts: Sequence[Sequence[str]],
    edges: Sequence[Sequence[int]] = (),
    obstacles: Sequence[Sequence[float]] = (),
) -> tuple[list[Label], list[Line]]:
    """Return non-overlapping labels of `texts`, and leader lines to distant or ambiguous ones.

    points : (point_count, 2) coordinates. If possible, each label is nearest to its own point.
    edges : pairs of point indices, whose line segments the labels avoid if possible.
    obstacles : (left, top, right, bottom) boxes that no label may overlap.
    """
    occupied = np.vstack([np.hstack([points - 3, points + 3]), *obstacles])
    edge_points = np.reshape([np.linspace(points[a], points[b], 40) for a, b in edges], (-1, 2))
    edge_boxes = np.hstack([edge_points, edge_points])
    labels, leaders = [], []
    for index, ((x, y), text) in enumerate(zip(points.tolist(), texts, strict=True)):
        if not text:
            continue
        positions, boxes = _find_free_positions(complex(x, y), text, occupied)
        gaps = np.linalg.norm(points - points.clip(boxes[:, None, :2], boxes[:, None, 2:]), axis=2)
        is_unambiguous = (gaps[:, index] == gaps.min(axis=1)) & ~_find_overlaps(boxes, edge_boxes)
        best = is_unambiguous.argmax()  # 0, the nearest, if all are ambiguous
        label_x, label_y = positions[best].tolist()
        labels.append(Label((label_x, label_y), text, "start" if label_x >= x else "end"))
        occupied = np.vstack([occupied, boxes[best]])
        if math.dist((x, y), (label_x, label_y)) > 12 or not is_unambiguous[best]:
            leaders.append(Line([(x, y), (label_x, label_y)], dotted=True))
    return labels, leaders


def _find_free_positions(
    point: complex, text: Sequence[str], occupied: Floats
) -> tuple[Floats, Floats]:
    """Return the positions nearest to `point` where `text` avoids `occupied`, and their boxes."""
    box = np.array(Label((0, 0), text).bounds)
    radii = 7 + 8 * np.arange(4)
    while True:
        candidates = point + np.outer(radii, _DIRECTIONS).ravel()
        positions = np.column_stack([candidates.real, candidates.imag])
        boxes = np.hstack([positions, positions]) + box
        boxes[candidates.real < point.real, ::2] -= box[2]  # labels on the left are right-aligned
        if (is_free := ~_find_overlaps(boxes, occupied)).any():
            return positions[is_free], boxes[is_free]
        radii += 32


def _find_overlaps(boxes: Floats, others: Floats) -> Bools:
    """Return, for each of `boxes`, whether it intersects any of `others`. Both are (count, 4)."""
    left, top, right, bottom = boxes.T[:, :, None]
    x0, y0, x1, y1 = others.T
    return ((x0 < right) & (x1 > left) & (y0 < bottom) & (y1 > top)).any(axis=1)


def render_graph(
    points: Floats,
    names: Sequence[Sequence[str]],
    edges: Sequence[Sequence[int]],
    *,
    arrows: bool = False,
) -> str:
    """Return an SVG of nodes at `points`, rescaled to fit, labelled by `names`, with `edges`."""
    size = max(240.0, 52 * math.sqrt(len(points)))
    points = (points - points.min(axis=0)) * size / max(np.ptp(points, axis=0).max(), 1e-12)
    nodes: list[Point] = [(x, y) for x, y in points.tolist()]
    labels, leaders = position_labels(points, [wrap_names(members, 24) for members in names], edges)
    lines = [Line([nodes[a], nodes[b]], arrows) for a, b in edges] + leaders
    dots = [node for node, members in zip(nodes, names, strict=True) if members]
    return render_diagram(dots, lines, labels, [node for node in nodes if node not in dots])
