"""User-defined forms, as node-replacement graph grammars.

A production replaces one occupied cluster by up to three nodes: the clusters u and v, which divide
its entities, and an empty fork w. It has twelve bits: six for the possible arrows among the three
nodes, three for which inherit the incoming edges, and three for the outgoing edges.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from inducta.concepts.forms import shapes
from inducta.concepts.forms.builtin_forms import Form
from inducta.core.array_types import Bits, Ints
from inducta.core.errors import InductaError

Edges = frozenset[tuple[int, int]]
"""Directed edges. Occupied clusters are numbered from 0 up, and forks from −1 down."""

Split = tuple[int, int, bool]
"""The replaced cluster, the new cluster, and whether the new cluster is u rather than v."""

GraphFamily = tuple[frozenset[tuple[int, int]], ...]
"""For 2, 3, ... occupied clusters, the canonical hash and labeling count of each distinct graph."""

MAX_ENUMERATED_CLUSTERS = 5
"""A production's graphs are enumerated up to this many occupied clusters."""

_ARROWS = ("uv", "vu", "uw", "wu", "vw", "wv")
_SYNTAX_HINT = "Write clauses such as 'u>v; in: u; out: v', over the nodes u, v and w"


@dataclass(frozen=True)
class Production:
    """A replacement rule. With `loop`, the initial cluster has a self-loop, which yields rings."""

    arrows: tuple[str, ...] = ()
    incoming: str = ""
    outgoing: str = ""
    loop: bool = False

    @classmethod
    def from_text(cls, text: str) -> Production:
        """Parse clauses separated by `;`: arrows such as `u>v`, `in: u w`, `out: v` and `loop`."""
        arrows, inheritors, loop = set(), {"in": "", "out": ""}, False
        for clause in filter(None, re.sub(r"[\s,]", "", text).split(";")):
            if match := re.fullmatch(r"(in|out):([uvw]*)", clause):
                inheritors[match[1]] += match[2]
            elif re.fullmatch(r"(([uvw])-?>(?!\2)[uvw])+", clause):
                arrows |= {tail + head for tail, head in re.findall(r"(.)-?>(.)", clause)}
            elif clause == "loop":
                loop = True
            else:
                raise InductaError(f"production has invalid clause {clause!r}", remedy=_SYNTAX_HINT)
        incoming, outgoing = ("".join(sorted(set(nodes))) for nodes in inheritors.values())
        return cls(tuple(arrow for arrow in _ARROWS if arrow in arrows), incoming, outgoing, loop)

    def __str__(self) -> str:
        clauses = [
            " ".join(">".join(arrow) for arrow in self.arrows),
            self.incoming and f"in: {' '.join(self.incoming)}",
            self.outgoing and f"out: {' '.join(self.outgoing)}",
            "loop" * self.loop,
        ]
        return "; ".join(filter(None, clauses)) or ";"

    def apply_split(self, edges: Edges, split: Split, fork: int) -> Edges:
        """Return `edges` after the replacement `split`, with `fork` as the label of w."""
        parent, child, is_child_first = split
        u, v = (child, parent) if is_child_first else (parent, child)
        nodes = {"u": u, "v": v, "w": fork}
        heads, tails = ([nodes[name] for name in side] for side in (self.incoming, self.outgoing))
        return frozenset(
            (tail, head)
            for a, b in edges
            for tail in (tails if a == parent else (a,))
            for head in (heads if b == parent else (b,))
        ) | {(nodes[arrow[0]], nodes[arrow[1]]) for arrow in self.arrows}

    def derive_edges(self, splits: Sequence[Split], root: int = 0) -> Edges:
        """Return the edges after applying `splits` in order to the single cluster `root`."""
        edges = frozenset([(root, root)] * self.loop)
        for step, split in enumerate(splits):
            edges = self.apply_split(edges, split, -1 - step)
        return edges

    def compute_log_count(self, cluster_count: int, directed: bool) -> float:
        """Return log c(k), the log number of graphs over k = `cluster_count` labeled clusters.

        Above `MAX_ENUMERATED_CLUSTERS`, the ratio c(k + 1) / c(k) is extrapolated linearly. This
        is exact for partitions, chains, orders, rings and trees.
        """
        family = enumerate_graphs(self, directed)
        counts = [1, *(sum(labeling_count for _, labeling_count in graphs) for graphs in family)]
        if cluster_count <= MAX_ENUMERATED_CLUSTERS:
            return math.log(counts[cluster_count - 1])
        ratio = max(counts[-1] / counts[-2], 1)
        slope = max(ratio - counts[-2] / counts[-3], 0)
        ratios = ratio + slope * np.arange(1, cluster_count - MAX_ENUMERATED_CLUSTERS + 1)
        return math.log(counts[-1]) + float(np.log(ratios).sum())


@dataclass(frozen=True)
class DerivedForm(Form):
    """A form defined by a production. As in a tree, the prior counts only occupied clusters."""

    production: Production = Production()


def define_form(name: str, production: str | Production) -> Form:
    """Return a form for `discover_form` to search, as in `define_form("star", "u>v; out: u")`."""
    rule = Production.from_text(production) if isinstance(production, str) else production
    return DerivedForm(name, shapes.DERIVED, rule.compute_log_count, production=rule)


def iter_productions(loop: bool = False) -> Iterator[Production]:
    """Yield all 4,096 productions with the specified `loop`."""
    for bits in itertools.product((False, True), repeat=12):
        incoming, outgoing = ("".join(itertools.compress("uvw", bits[i:])) for i in (6, 9))
        yield Production(tuple(itertools.compress(_ARROWS, bits)), incoming, outgoing, loop)


def normalize_edges(edges: Edges, directed: bool) -> Edges:
    """Remove self-loops, and forks that have degree below 2 or reach no occupied cluster."""
    neighbors: dict[int, set[int]] = {}
    for a, b in edges:
        if a != b:
            neighbors.setdefault(a, set()).add(b)
            neighbors.setdefault(b, set()).add(a)
    while dangling := [node for node, others in neighbors.items() if node < 0 and len(others) < 2]:
        for other in neighbors.pop(dangling[0]):
            neighbors[other].remove(dangling[0])
    reachable = [node for node in neighbors if node >= 0]
    for node in reachable:
        reachable.extend(other for other in neighbors[node] if other < 0 and other not in reachable)
    return frozenset(
        (a, b) if directed or a < b else (b, a)
        for a, b in edges
        if a != b and a in reachable and b in reachable
    )


@lru_cache(maxsize=2048)
def enumerate_graphs(production: Production, directed: bool) -> GraphFamily:
    """Return the distinct graphs that `production` derives, up to `MAX_ENUMERATED_CLUSTERS`."""
    graphs, family = {production.derive_edges([])}, []
    for new in range(1, MAX_ENUMERATED_CLUSTERS):
        splits = [(parent, new, False) for parent in range(new)]
        graphs = {production.apply_split(edges, s, -new) for edges in graphs for s in splits}
        normalized = (normalize_edges(edges, directed) for edges in graphs)
        family.append(frozenset(_classify_graph(edges, new + 1, directed) for edges in normalized))
    return tuple(family)


@cache
def _list_permutations(count: int) -> Ints:
    return np.array(list(itertools.permutations(range(count))), dtype=np.int64)


@cache
def _build_edge_hashes(cluster_count: int, fork_count: int, directed: bool) -> Bits:
    """Return a random hash of each edge (a, b), under each permutation of clusters and of forks."""
    size = 2 * MAX_ENUMERATED_CLUSTERS
    hashes = np.random.default_rng(0).integers(2**63, size=(size, size), dtype=np.uint64)
    hashes = hashes if directed else hashes + hashes.T
    clusters = _list_permutations(cluster_count).T[:, :, None]
    forks = _list_permutations(fork_count).T[:, None] + cluster_count
    labels = np.array(np.broadcast_arrays(*clusters, *forks))
    return hashes[labels[:, None], labels]


@lru_cache(maxsize=200_000)
def _classify_graph(edges: Edges, cluster_count: int, directed: bool) -> tuple[int, int]:
    """Return an isomorphism-invariant hash of `edges`, and the number of distinct labelings."""
    forks = sorted({node for edge in edges for node in edge if node < 0})
    indices = {fork: cluster_count + index for index, fork in enumerate(forks)}
    tails, heads = ([indices.get(edge[side], edge[side]) for edge in edges] for side in (0, 1))
    edge_hashes = _build_edge_hashes(cluster_count, len(forks), directed)[tails, heads]
    labeling_hashes = edge_hashes.sum(axis=0).min(axis=1)
    return int(labeling_hashes.min()), len(set(labeling_hashes.tolist()))
