"""Reading XML, and writing it back with its comments, namespaces and layout."""

import re
from typing import Any

lazy from lxml import etree

from inducta.core.errors import InductaError
from inducta.data.input_files import DecodedFile

type Element = Any

_PROLOG = r"\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^>]*>\s*)*+"
_SNIFFED_CHARACTERS = 10_000


def has_root(text: str, pattern: str) -> bool:
    """Return whether `text` is XML whose root element starts with the regex `pattern`."""
    return bool(re.match(f"{_PROLOG}<{pattern}", text[:_SNIFFED_CHARACTERS], re.DOTALL))


def parse_xml(file: DecodedFile, root_tag: str) -> Element:
    """Return the root of `file`, which must be `root_tag`. Entities are never loaded."""
    try:
        root = etree.fromstring(file.data, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        cause = f"this is not well-formed XML ({error.msg})"
        raise InductaError(cause, file=file.name, remedy="Export it again") from error
    if root.tag != root_tag:
        raise InductaError(f"expected the root element {root_tag}, got {root.tag}", file=file.name)
    return root


def get_text(element: Element | None) -> str:
    """Return all the text within `element`, with single spaces."""
    return "" if element is None else " ".join("".join(element.itertext()).split())


def add_element(
    parent: Element, tag: str, text: str | None = None, after: Element = None, **attributes: str
) -> Element:
    """Add a child to `parent`, at the end or `after` a sibling, indented as its siblings are."""
    element = etree.Element(tag, attributes)
    element.text = text
    if after is None and len(parent):
        after = parent[-1]
    if after is None:
        parent.append(element)
    else:
        element.tail, after.tail = after.tail, None
        after.addnext(element)
        after.tail = parent.text if parent.text and parent.text.isspace() else None
    return element


def serialize_xml(root: Element) -> bytes:
    """Return the document of `root` in UTF-8."""
    return etree.tostring(root.getroottree(), encoding="UTF-8", xml_declaration=True) + b"\n"
