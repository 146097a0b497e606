"""Building a structure from named nodes and edges, or a space from coordinates."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from inducta.concepts.forms.embedding import Space, compute_distances
from inducta.concepts.forms.graph import make_graph
from inducta.concepts.forms.structure import Structure
from inducta.core.array_types import Floats
from inducta.core.errors import InductaError
from inducta.core.provenance import Provenance, compute_sha256
from inducta.data.tables.table import format_name_list

MAX_ENTITIES, MAX_NODES, MAX_EDGES = 3000, 6000, 120_000
TOO_LARGE = f"the limit is {MAX_ENTITIES:,} entities, {MAX_NODES:,} nodes and {MAX_EDGES:,} edges"

Edge = tuple[Hashable, Hashable, float | None]


def validate_sigma(sigma: object, source: str | None = None) -> float | None:
    """Return `sigma`, which must be None or a positive number of a usable magnitude."""
    if isinstance(sigma, int | float) and 1e-50 <= sigma <= 1e50:
        return float(sigma)
    if sigma is not None:
        raise InductaError(f"sigma must be from 1e-50 to 1e50, got {sigma!r}", file=source)
    return None


def build_structure(
    names: Mapping[Hashable, str], edges: Sequence[Edge], source: str, directed: bool = False
) -> Structure:
    """Return the structure of the graph `edges`, in which the nodes in `names` are the entities.

    An entity whose only edge leads to an unnamed node is a member of that cluster. Any other
    entity is a singleton cluster, at distance zero from it.
    """
    names = {node: " ".join(name.split()) for node, name in names.items()}
    if repeats := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise InductaError(f"more than one node is named {format_name_list(repeats)}", file=source)
    if len(names) < 2:
        raise InductaError(f"expected at least 2 named nodes, got {len(names)}", file=source)
    if len(edges) > MAX_EDGES or len(names) > MAX_ENTITIES:
        raise InductaError(TOO_LARGE, file=source)
    if invalid := [length for *_, length in edges if not 0 <= (length or 0) < 1e100]:
        raise InductaError(f"edge length must be from 0 to 1e100, got {invalid[0]:g}", file=source)
    distinct = {(a, b): length for a, b, length in edges if a != b}
    specified = [length for length in distinct.values() if length is not None]
    default_length = float(np.mean(specified)) if specified else 1.0
    degrees = Counter(node for pair in distinct for node in pair)
    clusters = {node: node for node in names}
    entity_lengths, lengths = dict.fromkeys(names, 0.0), {}
    for (a, b), length in distinct.items():
        member, cluster = (a, b) if a in names else (b, a)
        length = default_length if length is None else length
        if member in names and cluster not in names and degrees[member] == 1:
            clusters[member], entity_lengths[member] = cluster, length
        else:
            lengths[a, b] = length
    nodes = dict.fromkeys([*clusters.values(), *(node for pair in lengths for node in pair)])
    if len(nodes) > MAX_NODES:
        raise InductaError(TOO_LARGE, file=source)
    indices = {node: index for index, node in enumerate(nodes)}
    pairs = [(indices[a], indices[b]) for a, b in lengths]
    graph = make_graph([indices[node] for node in clusters.values()], pairs, len(nodes))
    arrays = np.array(list(lengths.values())), np.array(list(entity_lengths.values()))
    return Structure(tuple(names.values()), graph, None, directed, *arrays)


def convert_edges(edges: Sequence[Edge], source: str, *, are_weights: bool = False) -> Structure:
    """Return the directed structure of `edges`, in which every node is an entity."""
    names = {node: str(node) for a, b, _ in edges for node in (a, b)}
    lengths = convert_weights(edges, source) if are_weights else edges
    return build_structure(names, lengths, source, directed=True)


def convert_weights(edges: Iterable[Edge], source: str) -> list[Edge]:
    """Return edges whose lengths are the reciprocals of the weights of `edges`.

    The weights of parallel edges are added, a missing weight is 1, and a weight of 0 is no edge.
    """
    totals: dict[tuple[Hashable, Hashable], float] = {}
    for a, b, weight in edges:
        if weight is not None and not 0 <= weight < 1e100:
            raise InductaError(f"edge weight must be from 0 to 1e100, got {weight:g}", file=source)
        totals[a, b] = totals.get((a, b), 0) + (1 if weight is None else weight)
    return [(a, b, 1 / total) for (a, b), total in totals.items() if total]


def build_space(entities: tuple[str, ...], points: Floats, source: str) -> Space:
    """Return a space of `points`, rescaled to a mean pairwise distance of 1."""
    if points.shape[1] > 3:
        raise InductaError(
            f"coordinates must have at most 3 columns, got {points.shape[1]}",
            file=source,
            remedy="If they are features, learn a structure first: inducta forms TABLE -o FILE",
        )
    if len(entities) > MAX_ENTITIES:
        raise InductaError(TOO_LARGE, file=source)
    if missing := [entities[row] for row in np.flatnonzero(~np.isfinite(points).all(axis=1))]:
        raise InductaError(f"a coordinate is missing for {format_name_list(missing)}", file=source)
    if (total := compute_distances(points).sum()) == 0:
        raise InductaError("all entities have the same coordinates", file=source)
    provenance = Provenance(compute_sha256(repr((entities, points.tolist()))), {})
    return Space(entities, points * len(points) * (len(points) - 1) / total, provenance)
