"""Parsing a sheet in the dialects that R, NumPy and network tools write."""

import re
from collections.abc import Sequence
from dataclasses import replace

from inducta.core.errors import InductaError
from inducta.data.input_files import DecodedFile
from inducta.data.spreadsheets.reader import parse_sheet
from inducta.data.spreadsheets.sheet import Row, Sheet

_COMMENT_LINE = re.compile(r"^[#%].*", re.MULTILINE)
_NETWORKX_EDGE = re.compile(r"([^\s,]+)[ \t,]([^\s,]+)[ \t,](\{.*\})\s*")
_NETWORKX_VALUE = re.compile(r"'(length|distance|weight)': (?:np\.\w+\()?([^,)}]+)")
_SAMPLE_CHARACTERS = 100_000


def parse_table_sheet(file: DecodedFile, expected_headings: Sequence[str]) -> Sheet:
    """Parse `file`, which may be separated by spaces, or lack a heading above its row names."""
    if file.text.lstrip()[:6].upper() == "#NEXUS":
        remedy = "Export the characters as CSV, with a row for each taxon"
        raise InductaError("expected a table, got a Nexus file", file=file.name, remedy=remedy)
    text = _COMMENT_LINE.sub("", file.text)
    if sheet := _parse_networkx_edges(text, file.name):
        return sheet
    sample = re.sub(r'"[^"\n]*"', "x", text[:_SAMPLE_CHARACTERS])
    lines = [line.strip() for line in sample.split("\n")[:-1] if line.strip()]
    if re.search(r"[\t;,|]", sample) or 2 * sum(" " in line for line in lines) <= len(lines):
        return parse_sheet(file, expected_headings=expected_headings, allow_row_names=True)
    trimmed = file._replace(text="\n".join(map(str.strip, text.split("\n"))))
    sheet = parse_sheet(
        trimmed, expected_headings=expected_headings, separator=" ", allow_row_names=True
    )
    if comment_count := sum(1 for _ in _COMMENT_LINE.finditer(file.text)):
        return replace(sheet, skipped=(*sheet.skipped, f"the comment lines ({comment_count:,})"))
    return sheet


def _parse_networkx_edges(text: str, name: str) -> Sheet | None:
    """Parse the lines that `networkx.write_edgelist` writes, such as `a b {'weight': 2}`."""
    if not text.rstrip().endswith("}"):
        return None
    edges = []
    for number, line in enumerate(text.split("\n"), 1):
        if match := _NETWORKX_EDGE.fullmatch(line):
            edges.append((number, match[1], match[2], dict(_NETWORKX_VALUE.findall(match[3]))))
        elif line.strip():
            return None
    keys = sorted({key for *_, values in edges for key in values})[:1]
    rows = (
        Row(number, (tail, head, *(values.get(key, "1") for key in keys)))
        for number, tail, head, values in edges
    )
    return Sheet(name, Row(0, ("source", "target", *keys)), tuple(rows), " ")
