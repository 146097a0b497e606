"""Reading GraphML documents and networkx graphs, whose nodes and edges have attributes."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

lazy import networkx

from inducta.concepts.forms.formats.builder import (
    MAX_EDGES,
    MAX_NODES,
    TOO_LARGE,
    Edge,
    build_structure,
    convert_weights,
    validate_sigma,
)
from inducta.concepts.forms.structure import Structure
from inducta.core.errors import InductaError

type _Attributes = Mapping[str, Any]
type _AttributedEdge = tuple[Hashable, Hashable, _Attributes]


def convert_networkx(graph: networkx.Graph, source: str) -> Structure:
    """Return the structure of a networkx `graph`, with the defaults that GraphML declared."""
    node_default, edge_default = (
        graph.graph.get(f"{part}_default", {}) for part in ("node", "edge")
    )
    nodes = {node: _fold_keys(node_default | data) for node, data in graph.nodes(data=True)}
    edges = [(a, b, _fold_keys(edge_default | data)) for a, b, data in graph.edges(data=True)]
    return _convert_graph(nodes, edges, graph.graph, graph.is_directed(), source)


def _fold_keys(attributes: Mapping[Any, Any]) -> _Attributes:
    return {str(key).casefold(): value for key, value in attributes.items()}


def parse_graphml(text: str, source: str) -> Structure:
    """Return the structure of the first graph in the GraphML document `text`."""
    if text.count("<node") > 2 * MAX_NODES or text.count("<edge") > MAX_EDGES:
        raise InductaError(TOO_LARGE, file=source)
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InductaError(f"invalid GraphML ({error})", file=source) from error
    if (graph := root.find("{*}graph")) is None or graph.find(".//{*}hyperedge") is not None:
        raise InductaError("expected a GraphML graph without hyperedges", file=source)
    keys = root.findall("{*}key")
    names = {key.get("id"): key.get("attr.name", key.get("id", "")).casefold() for key in keys}
    defaults = {
        domain: {
            names[key.get("id")]: default.strip()
            for key in keys
            if key.get("for", "all") in (domain, "all") and (default := key.findtext("{*}default"))
        }
        for domain in ("graph", "node", "edge")
    }

    def read_attributes(element: ElementTree.Element, domain: str) -> _Attributes:
        attributes = dict(defaults[domain])
        for data in element.findall("{*}data"):
            if value := (data.text or "").strip():
                attributes[names.get(data.get("key"), "")] = value
            elif domain == "node" and (label := data.findtext(".//{*}NodeLabel", "").strip()):
                attributes["label"] = label  # yEd
        return attributes

    nodes: dict[Hashable, _Attributes] = {
        node.get("id"): read_attributes(node, "node")
        for node in graph.iterfind(".//{*}node")
        if node.find("{*}graph") is None
    }
    edges: list[_AttributedEdge] = []
    undirected: list[_AttributedEdge] = []
    default_direction = str(graph.get("edgedefault") == "directed").lower()
    for edge in graph.iterfind(".//{*}edge"):
        tail, head, attributes = (
            edge.get("source"),
            edge.get("target"),
            read_attributes(edge, "edge"),
        )
        if tail is None or head is None:
            raise InductaError("invalid GraphML (an edge has no source or target)", file=source)
        nodes |= {end: {} for end in (tail, head) if end not in nodes}
        edges.append((tail, head, attributes))
        if edge.get("directed", default_direction) not in ("true", "1"):
            undirected.append((head, tail, attributes))
    if is_directed := len(undirected) < len(edges):
        edges += undirected
    return _convert_graph(nodes, edges, read_attributes(graph, "graph"), is_directed, source)


def _convert_graph(
    nodes: Mapping[Hashable, _Attributes],
    edges: list[_AttributedEdge],
    attributes: _Attributes,
    is_directed: bool,
    source: str,
) -> Structure:
    """Return the structure in which an edge's length is `length`, `distance` or 1 / `weight`."""
    names = {
        node: str(data.get("label", data.get("name", node)))
        for node, data in nodes.items()
        if data.get("kind") != "cluster"
    }
    present = {key for *_, data in edges for key in data}
    key = next((key for key in ("length", "distance", "weight") if key in present), "")
    values: Iterable[Edge] = ((a, b, _parse_attribute(data, key, source)) for a, b, data in edges)
    lengths = convert_weights(values, source) if key == "weight" else list(values)
    structure = build_structure(names, lengths, source, is_directed)
    sigma = validate_sigma(_parse_attribute(attributes, "sigma", source), source)
    return replace(structure, form=attributes.get("form"), sigma=sigma)


def _parse_attribute(attributes: _Attributes, key: str, source: str) -> float | None:
    try:
        return None if attributes.get(key) is None else float(attributes[key])
    except (TypeError, ValueError) as error:
        raise InductaError(
            f"{key} must be a number, got {attributes[key]!r}", file=source
        ) from error
