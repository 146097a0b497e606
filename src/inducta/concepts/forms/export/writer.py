"""Conversion of structures to text, Newick, Nexus, GraphML, networkx graphs and saved models."""

import re

lazy import networkx

from inducta.concepts.forms.labeled_graph import LabeledGraph
from inducta.core.array_types import Floats
from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.data.input_files import get_extension
from inducta.plotting.svg_figure import FIGURE_SUFFIXES, SvgFigure
from inducta.storage.atomic_write import write_file
from inducta.storage.model_archive import SerializedModel, write_archive
lazy from inducta.concepts.forms.export.layout import render_structure

MODEL_KIND = "structure"
NEWICK_SUFFIXES = (".nwk", ".newick", ".tre", ".tree")
NEXUS_SUFFIXES = (".nex", ".nexus")


def write_structure(structure: LabeledGraph, path: PathLike) -> None:
    """Write `structure` in the format that the extension of `path` selects."""
    if (extension := get_extension(path)) in NEWICK_SUFFIXES:
        write_file(path, to_newick(structure) + "\n")
    elif extension in NEXUS_SUFFIXES:
        write_file(path, to_nexus(structure))
    elif extension == ".graphml":
        write_file(path, to_graphml(structure))
    elif extension in FIGURE_SUFFIXES:
        SvgFigure(render_structure(structure)).save(path)
    else:
        fields, arrays = structure.to_json(), {}
        if (table := structure.table) is not None:
            fields["table"] = {"columns": table.columns, "kind": table.kind, "name": table.name}
            arrays["table"] = table.values
        write_archive(path, SerializedModel(MODEL_KIND, fields, arrays))


def to_networkx(structure: LabeledGraph) -> networkx.Graph:
    """Return a graph of clusters and entities, with `length` and `support` on edges if known."""
    graph = networkx.DiGraph() if structure.directed else networkx.Graph()
    graph.graph.update(_omit_none(form=structure.form, sigma=structure.sigma))
    graph.add_nodes_from(range(structure.graph.cluster_count), kind="cluster")
    graph.add_nodes_from(structure.entities, kind="entity")
    for entity, cluster in enumerate(structure.graph.assignments.tolist()):
        length = _get_value(structure.entity_lengths, entity)
        graph.add_edge(cluster, structure.entities[entity], **_omit_none(length=length))
    for edge, (a, b) in enumerate(structure.graph.edges.tolist()):
        length, support = _get_value(structure.lengths, edge), _get_value(structure.support, edge)
        graph.add_edge(a, b, **_omit_none(length=length, support=support))
    return graph


def _get_value(values: Floats | None, index: int) -> float | None:
    return None if values is None else float(values[index])


def _omit_none(**attributes: object) -> dict[str, object]:
    return {name: value for name, value in attributes.items() if value is not None}


def to_graphml(structure: LabeledGraph) -> str:
    """Return GraphML with generated node ids, and each entity's name as its `label`."""
    graph = to_networkx(structure)
    networkx.set_node_attributes(graph, {name: name for name in structure.entities}, "label")
    ids = {node: f"n{index}" for index, node in enumerate(graph)}
    return "\n".join(networkx.generate_graphml(networkx.relabel_nodes(graph, ids))) + "\n"


def to_newick(structure: LabeledGraph) -> str:
    """Return Newick with entities as leaves, support as internal labels, and σ as a comment."""
    graph = structure.graph
    if not graph.is_tree:
        raise InductaError(
            f"Newick requires a tree, and this {structure.form or 'graph'} is not one",
            remedy="Write it as .graphml, or as a saved model",
        )
    parts: list[list[str]] = [[] for _ in range(graph.cluster_count)]
    for entity, cluster in enumerate(graph.assignments.tolist()):
        name = _quote_name(structure.entities[entity])
        parts[cluster].append(name + _format_value(":", structure.entity_lengths, entity))
    children, root = structure.children(), structure.root()
    for cluster in reversed(graph.find_parents(root)):
        for child, edge in children[cluster]:
            support = _format_value("", structure.support, edge)
            length = _format_value(":", structure.lengths, edge)
            # A lone entity that has no length of its own is the leaf itself.
            is_leaf = len(parts[child]) == 1 and not children[child]
            clade = f"({','.join(parts[child])}){support}"
            is_entity = is_leaf and structure.entity_lengths is None
            parts[cluster].append((parts[child][0] if is_entity else clade) + length)
    comment = f"[&sigma={structure.sigma:.9g}]" if structure.sigma else ""
    return f"({','.join(parts[root])}){comment};"


def to_nexus(structure: LabeledGraph) -> str:
    """Return a Nexus file with the taxa and one tree, which is unrooted unless directed."""
    labels = "".join(f"        {_quote_name(name)}\n" for name in structure.entities)
    rooting = "[&R]" if structure.directed else "[&U]"
    return (
        f"#NEXUS\n\nBEGIN TAXA;\n    DIMENSIONS NTAX={len(structure.entities)};\n"
        f"    TAXLABELS\n{labels}    ;\nEND;\n\n"
        f"BEGIN TREES;\n    TREE inducta = {rooting} {to_newick(structure)}\nEND;\n"
    )


def _format_value(prefix: str, values: Floats | None, index: int) -> str:
    return "" if values is None else f"{prefix}{values[index]:.9g}"


def _quote_name(name: str) -> str:
    """Quote `name` if it has a character that is punctuation in Newick or Nexus."""
    is_plain = re.fullmatch(r"""[^\s()\[\]{}'":;,_/\\=*`+<>-]+""", name)
    return name if is_plain else "'" + name.replace("'", "''") + "'"


def to_text(structure: LabeledGraph) -> str:
    """Return one line per cluster: in order for a chain or a ring, and as an outline for a tree."""
    labels, graph = [", ".join(members) for members in structure.clusters], structure.graph
    if graph.column_count > 1:
        cells = ((*divmod(cell, graph.column_count), label) for cell, label in enumerate(labels))
        return "\n".join(f"({row + 1}, {column + 1}) {text}" for row, column, text in cells if text)
    if order := graph.find_linear_order():
        return "\n".join(f"{i:3}. {labels[cluster] or '·'}" for i, cluster in enumerate(order, 1))
    if graph.is_tree:
        return _format_outline(structure.children(), structure.root(), labels)
    return "\n".join(
        f"{cluster + 1:3}. {labels[cluster] or '·'}"
        + (f"  (joined to {', '.join(str(i + 1) for i in neighbors)})" if neighbors else "")
        for cluster, neighbors in enumerate(graph.list_neighbors())
    )


def _format_outline(children: list[list[tuple[int, int]]], root: int, labels: list[str]) -> str:
    lines, stack = [], [(root, "", "")]
    while stack:
        cluster, prefix, indent = stack.pop()
        if labels[cluster]:
            lines.append(f"{prefix} {labels[cluster]}" if prefix else labels[cluster])
        for index, (child, _) in reversed(list(enumerate(children[cluster]))):
            is_last = index == len(children[cluster]) - 1
            continues_line = index == 0 and not labels[cluster]
            branch = prefix + "┬─" if continues_line else indent + ("└─" if is_last else "├─")
            stack.append((child, branch, indent + ("  " if is_last else "│ ")))
    return "\n".join(lines)
