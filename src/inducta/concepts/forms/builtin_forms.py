"""The built-in structural forms, and the prior P(S|F) of each over its structures.

P(S|F) is proportional to exp(−3k) for a structure of k clusters. It is normalized over all the
structures of the form, so a form with fewer structures gives each one a higher prior.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from inducta.concepts.forms import shapes
from inducta.concepts.forms.graph import NATS_PER_CLUSTER, Graph, compute_log_weight
from inducta.core.array_types import Floats

LogCounter = Callable[[int, bool], float]
"""Maps (k, directed) to the log number of graphs over k labeled occupied clusters."""


@dataclass(frozen=True)
class Form:
    """A family of graphs. The last three fields define the links that it predicts in a relation.

    directed : whether links follow the edges in one direction only.
    transitive : whether a cluster links to all its descendants.
    self_links : whether entities of the same cluster are linked.
    """

    name: str
    shape: int
    compute_log_count: LogCounter = field(repr=False)
    directed: bool = False
    transitive: bool = False
    self_links: bool = True

    @property
    def is_product(self) -> bool:
        """Whether the form's lattices have both rows and columns."""
        return self.shape in (shapes.GRID, shapes.CYLINDER)

    def compute_log_prior(self, graph: Graph) -> float:
        """Return log P(S|F) for a `graph` of this form."""
        log_normalizer = _compute_log_normalizer(self, len(graph.assignments))
        return float(self.compute_log_weight(graph)) - log_normalizer

    def compute_log_weight(self, graph: Graph) -> float:
        """Return the unnormalized log prior of `graph`."""
        if self.shape == shapes.DERIVED:
            return -NATS_PER_CLUSTER * np.count_nonzero(graph.cluster_sizes)
        return compute_log_weight(self.shape, graph)

    def list_variants(self) -> list[Form]:
        """Return the variants in direction and self-links that are searched on a relation."""
        is_orientable = self.shape in (shapes.CHAIN, shapes.RING, shapes.HIERARCHY, shapes.DERIVED)
        directions = (True, False) if is_orientable and not self.transitive else (self.directed,)
        return [
            replace(self, directed=directed, self_links=self_links)
            for directed in directions
            for self_links in (True, False)
        ]

    @property
    def variant_description(self) -> str:
        """The direction and self-links as text. Random seeds are derived from this text."""
        direction = "directed" if self.directed else "undirected"
        self_links = "links within clusters" if self.self_links else "no links within clusters"
        return self_links if self.shape == shapes.PARTITION else f"{direction}, {self_links}"


def _count_log_partitions(k: int, directed: bool) -> float:
    return 0.0


def _count_log_chains(k: int, directed: bool) -> float:
    return math.lgamma(k + 1) - math.log(1 if directed or k == 1 else 2)


def _count_log_rings(k: int, directed: bool) -> float:
    return math.lgamma(k) - math.log(1 if directed or k <= 2 else 2)


def _count_log_hierarchies(k: int, directed: bool) -> float:
    """Return the log of Cayley's formula, times the `k` choices of root if `directed`."""
    return (k - 2 + directed) * math.log(k)


def _count_log_trees(k: int, directed: bool) -> float:
    """Return log (2k − 5)!!, the log number of unrooted binary trees with `k` leaves."""
    fork_count = max(k - 2, 0)
    return math.lgamma(2 * fork_count + 1) - math.lgamma(fork_count + 1) - fork_count * math.log(2)


FORMS = {
    form.name: form
    for form in (
        Form("partition", shapes.PARTITION, _count_log_partitions),
        Form("connected", shapes.PARTITION, _count_log_partitions, transitive=True),
        Form("chain", shapes.CHAIN, _count_log_chains),
        Form("order", shapes.CHAIN, _count_log_chains, directed=True, transitive=True),
        Form("ring", shapes.RING, _count_log_rings),
        Form("hierarchy", shapes.HIERARCHY, _count_log_hierarchies),
        Form("tree", shapes.TREE, _count_log_trees),
        Form("grid", shapes.GRID, _count_log_chains),
        Form("cylinder", shapes.CYLINDER, _count_log_rings),
    )
}
"""The built-in forms, narrowest first. A product's counter is for its rows; columns are a chain."""

FEATURE_FORMS = ("partition", "chain", "order", "ring", "hierarchy", "tree", "grid", "cylinder")
RELATION_FORMS = ("partition", "connected", "chain", "order", "ring", "hierarchy")


@cache
def _compute_log_stirling(entity_count: int) -> Floats:
    """Return the log number of partitions of `entity_count` entities into 1, 2, ... clusters."""
    row = np.full(entity_count + 1, -np.inf)
    row[0] = 0.0
    log_k = np.log(np.arange(1, entity_count + 1))
    for _ in range(entity_count):
        row[1:], row[0] = np.logaddexp(row[1:] + log_k, row[:-1]), -np.inf
    return row[1:]


def _count_log_structures(counter: LogCounter, directed: bool, entity_count: int) -> Floats:
    log_counts = [counter(k, directed) for k in range(1, entity_count + 1)]
    return _compute_log_stirling(entity_count) + log_counts


@cache
def _compute_log_normalizer(form: Form, entity_count: int) -> float:
    """Return the log sum of exp(−3k) over all structures of `form` on `entity_count` entities."""
    k = np.arange(1, entity_count + 1)
    log_counts = _count_log_structures(form.compute_log_count, form.directed, entity_count)
    if form.is_product:
        log_chains = _count_log_structures(_count_log_chains, False, entity_count)
        log_counts, k = np.add.outer(log_counts, log_chains), np.multiply.outer(k, k)
    if form.shape == shapes.GRID:  # a grid and its transpose are the same structure
        log_counts[np.tril_indices(entity_count, -1)] = -np.inf
        side = np.arange(1, entity_count)
        log_orders = log_chains[side] + math.log(2)
        log_squares = np.logaddexp(2 * log_orders, log_orders + math.log(2))
        log_counts[side, side] = log_squares - math.log(8)
    return float(np.logaddexp.reduce(log_counts - NATS_PER_CLUSTER * k, axis=None))
