"""Reading structures from saved models, trees, graphs, edge lists and coordinates."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike
lazy import networkx

from inducta.concepts.forms.embedding import Space
from inducta.concepts.forms.export.writer import MODEL_KIND, NEWICK_SUFFIXES
from inducta.concepts.forms.formats.builder import (
    MAX_ENTITIES,
    MAX_NODES,
    build_space,
    convert_edges,
    validate_sigma,
)
from inducta.concepts.forms.formats.graphs import convert_networkx, parse_graphml
from inducta.concepts.forms.formats.newick import is_nexus, list_trees, parse_tree
from inducta.concepts.forms.formats.sheets import TAIL_HEADINGS, convert_sheet
from inducta.concepts.forms.graph import make_graph
from inducta.concepts.forms.structure import Structure
from inducta.core.errors import InductaError
from inducta.core.option_types import TableKind
from inducta.core.protocols import DataFrame, PathLike
from inducta.data.input_files import decode_file, get_extension
from inducta.data.tables.dialects import parse_table_sheet
from inducta.data.tables.reader import convert_frame_to_sheet, read_table_file
from inducta.data.tables.table import Table
from inducta.storage.decompression import InputFile
from inducta.storage.file_input import is_model_archive
from inducta.storage.model_archive import SerializedModel, decode_archive, translate_load_errors
from inducta.storage.validation import MAX_MAGNITUDE, require_valid, validate_array, validate_field

type _InMemoryGraph = networkx.Graph | Iterable[Sequence[str | float]] | Mapping[str, ArrayLike]
type StructureLike = Structure | Space | PathLike | DataFrame | _InMemoryGraph


def read_structure(source: StructureLike, *, encoding: str | None = None) -> Structure | Space:
    """Read a structure, or a space if `source` contains coordinates.

    source : a file (saved model, Newick, Nexus, GraphML, edge list or coordinates), Newick text, a
        networkx graph, a list of edges `(from, to[, length])`, a dict of coordinates, or a frame.
    """
    first, *others = read_structures(source, 2, encoding=encoding)
    if others:
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
        raise InductaError(
            "expected one tree, got several",
            file=name if os.path.isfile(name) else None,
            remedy="Keep one, or in a Nexus file mark it as the default: TREE * name = ...",
        )
    return first


def read_structures(
    source: StructureLike | Sequence[Structure], max_count: int, *, encoding: str | None = None
) -> Sequence[Structure | Space]:
    """Like `read_structure`, but also for a list, or up to `max_count` trees of a file."""
    if isinstance(source, str) and source.lstrip().startswith("(") and not os.path.exists(source):
        return _parse_trees(source, "the Newick text", max_count)
    if isinstance(source, str | os.PathLike):
        return _parse_file(read_table_file(source), encoding, max_count)
    items = source if isinstance(source, list | tuple) and source else [source]
    structures = [item for item in items if isinstance(item, Structure | Space)]
    return structures if len(structures) == len(items) else [_convert_object(source)]


def _convert_object(source: Any) -> Structure | Space:
    if isinstance(source, DataFrame):
        return convert_sheet(convert_frame_to_sheet(source))
    if hasattr(source, "is_directed"):  # `isinstance` would import networkx for any list
        return convert_networkx(source, "the graph")
    try:
        if isinstance(source, Mapping):
            points = np.array(list(source.values()), dtype=float).reshape(len(source), -1)
            return build_space(tuple(map(str, source)), points, "the coordinates")
        edges = [(str(a), str(b), float(rest[0]) if rest else None) for a, b, *rest in source]
    except InductaError:
        raise
    except (TypeError, ValueError) as error:
        raise InductaError(
            f"source must describe a structure, got an invalid {type(source).__name__} ({error})",
            remedy="Pass result.best.structure, a file, a list of edges or a dict of coordinates",
        ) from error
    return convert_edges(edges, "the edges")


def _parse_file(
    file: InputFile, encoding: str | None, max_count: int
) -> Sequence[Structure | Space]:
    if is_model_archive(file.data):
        with translate_load_errors(file.name):
            return [deserialize_structure(decode_archive(file.data, file.name, MODEL_KIND))]
    decoded = decode_file(file, encoding)
    text, has_tree_suffix = decoded.text, get_extension(file.name) in NEWICK_SUFFIXES
    if text.lstrip().startswith("<") and re.search(r"<(\w+:)?graphml\b", text):
        return [parse_graphml(text, file.name)]
    if is_nexus(text) or has_tree_suffix or re.match(r"\s*(\[[^\]]*\]\s*)*\(", text):
        return _parse_trees(text, file.name, max_count)
    return [convert_sheet(parse_table_sheet(decoded, TAIL_HEADINGS))]


def _parse_trees(text: str, source: str, max_count: int) -> list[Structure]:
    """Parse the default tree in `text` or, if none is marked, at most `max_count` of the trees."""
    trees = list_trees(text, source)
    if len(defaults := [tree for tree in trees if tree.is_default]) == 1:
        trees = defaults
    # Counting back from the last omits the first, which in an MCMC sample is a random tree.
    count = min(len(trees), max_count)
    indices = [(rank + 1) * len(trees) // count - 1 for rank in range(count)]
    structures = [parse_tree(trees[index], source) for index in indices]
    if len(trees) == count == 2 and _are_equal(
        *structures
    ):  # MrBayes writes a consensus tree twice
        return structures[:1]
    if count < len(trees):
        note = f"Read {count} evenly spaced trees of the {len(trees):,} in the file."
        structures[0] = replace(structures[0], notes=(*structures[0].notes, note))
    return structures


def _are_equal(first: Structure, second: Structure) -> bool:
    return first.to_json() == second.to_json()


def deserialize_structure(saved: SerializedModel) -> Structure:
    """Validate and rebuild the structure that `Structure.save` wrote as `saved`."""
    fields = saved.fields
    entities = tuple(validate_field(fields, "entities", list[str]))
    n = len(entities)
    require_valid(0 < len(set(entities)) == n <= MAX_ENTITIES, "its entities are invalid")
    k = int(validate_array(fields, "clusters", int, [], 1, 2 * MAX_NODES))
    column_count = int(validate_array(fields, "columns", int, [], 1, k))
    assignments = validate_array(fields, "cluster_of_entity", int, [n], 0, k - 1)
    edges = validate_array(fields, "edges", int, [None, 2], 0, k - 1)
    is_simple = len(np.unique(edges, axis=0)) == len(edges) and np.diff(edges).all()
    require_valid(is_simple and k % column_count == 0, "its graph is inconsistent")
    lengths, entity_lengths, support = (
        None if fields[key] is None else validate_array(fields, key, float, [size])
        for key, size in {"lengths": len(edges), "entity_lengths": n, "support": len(edges)}.items()
    )
    table = None
    if metadata := fields.get("table"):
        columns, kind = tuple(validate_field(metadata, "columns", list[str])), metadata["kind"]
        values, shape = saved.arrays["table"], [n, len(columns)]
        validate_array({"table": np.nan_to_num(values)}, "table", float, shape, -MAX_MAGNITUDE)
        require_valid(columns and kind in get_args(TableKind), "its table has an unknown kind")
        require_valid(kind == "features" or n == len(columns), "its table is not square")
        name = validate_field(metadata, "name", str)
        table = Table(entities, columns, values.astype(float), kind, name)
    graph = make_graph(assignments, edges, k, column_count)
    form = validate_field(fields, "form", str | None)
    directed, sigma = validate_field(fields, "directed", bool), validate_sigma(fields["sigma"])
    return Structure(
        entities, graph, form, directed, lengths, entity_lengths, sigma, support, table
    )
