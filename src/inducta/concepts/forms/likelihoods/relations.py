"""P(D|S) for a relation between entities: links are more probable along the graph's edges.

Each ordered pair of clusters has a link rate with prior mean q and concentration μ, where q is
higher on an edge than off it. The rates are integrated out, and (q, μ) is averaged over a grid.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from inducta.concepts.forms import shapes
from inducta.concepts.forms.builtin_forms import Form
from inducta.concepts.forms.graph import Graph
from inducta.concepts.forms.likelihoods.features import Fit
from inducta.core.array_types import Bools, Floats, Ints
from inducta.core.jit import kernel, no_alloc_helper, no_alloc_kernel

_MU_GRID = 2.0 ** np.arange(-4, 6)  # both grids are those of Kemp and Tenenbaum's program
_Q_GRID = np.linspace(0.05, 0.95, 10)
_PSEUDO_PAIRS = 8.0  # the strength of the shrinkage in `RelationModel.estimate_rates`
_MISPLACEMENT_PROB = 0.05  # that a pair has the mean rate there, whatever its clusters
_MIN_RATE = 1e-9


class LinkSemantics(NamedTuple):
    """The fields of a `Form` that determine which clusters are linked."""

    shape: int
    directed: bool
    transitive: bool
    self_links: bool

    @classmethod
    def from_form(cls, form: Form) -> LinkSemantics:
        """Copy the fields from `form`, which kernels cannot take."""
        return cls(form.shape, form.directed, form.transitive, form.self_links)


class SparseRelation(NamedTuple):
    """The (cell_count, 2) entity `pairs` with nonzero `counts`. A count of −1 means missing.

    weight : the factor on every log likelihood; ½ if each pair appears in both directions.
    """

    pairs: Ints
    counts: Floats
    is_binary: bool
    weight: float


@kernel
def build_adjacency(semantics: LinkSemantics, graph: Graph) -> Bools:
    """Return the (k, k) matrix of the ordered pairs of clusters that are expected to be linked."""
    k = graph.cluster_count
    adjacency = np.zeros((k, k), np.bool_)
    is_symmetric = not semantics.directed or (semantics.shape == shapes.RING and k == 2)
    has_changed = True
    while has_changed:
        has_changed = False
        for edge in range(len(graph.edges) - 1, -1, -1):
            a, b = graph.edges[edge, 0], graph.edges[edge, 1]
            adjacency[a, b] = True
            adjacency[b, a] |= is_symmetric
            for c in range(k if semantics.transitive else 0):
                has_changed |= adjacency[b, c] and not adjacency[a, c]
                adjacency[a, c] |= adjacency[b, c]
    for a in range(k):
        for b in range(k if semantics.transitive and semantics.shape == shapes.PARTITION else 0):
            adjacency[a, b] = True
        adjacency[a, a] = semantics.self_links
    return adjacency


@kernel
def count_links(relation: SparseRelation, graph: Graph) -> tuple[Floats, Floats]:
    """Return the (k, k) link totals y and observed pair counts N between the clusters."""
    k, assignments = graph.cluster_count, graph.assignments
    sizes, link_counts, pair_counts = np.zeros(k), np.zeros((k, k)), np.empty((k, k))
    for cluster in assignments:
        sizes[cluster] += 1.0
    for a in range(k):
        for b in range(k):
            pair_counts[a, b] = sizes[a] * (sizes[b] - (a == b))
    for cell in range(len(relation.counts)):
        a, b = assignments[relation.pairs[cell, 0]], assignments[relation.pairs[cell, 1]]
        if relation.counts[cell] < 0:
            pair_counts[a, b] -= 1.0
        else:
            link_counts[a, b] += relation.counts[cell]
    return link_counts, pair_counts


@no_alloc_helper
def _compute_log_rising(base: float, count: float) -> float:
    """Return the log rising factorial, log Γ(`base` + `count`) − log Γ(`base`)."""
    if count <= 1.0:
        return math.log(base) if count else 0.0
    return math.lgamma(base + count) - math.lgamma(base)


@no_alloc_kernel
def compute_log_evidence(
    link_counts: Floats, pair_counts: Floats, adjacency: Bools, is_binary: bool, x: Floats
) -> tuple[float, float]:
    """Return the log likelihoods off and on the edges, at `x` = (μ off, q off, μ on, q on)."""
    off, on, total_alpha, total_links = 0.0, 0.0, 0.0, 0.0
    for a in range(len(link_counts)):
        for b in range(len(link_counts)):
            y, n = link_counts[a, b], pair_counts[a, b]
            mu, q = (x[2], x[3]) if adjacency[a, b] else (x[0], x[1])
            if is_binary:
                term = _compute_log_rising(mu * q, y) + _compute_log_rising(mu * (1 - q), n - y)
                term -= _compute_log_rising(mu, n)
            else:
                term = _compute_log_rising(n * mu * q, y) - y * math.log(n) if y else 0.0
                total_alpha, total_links = total_alpha + n * mu * q, total_links + y
            off, on = (off, on + term) if adjacency[a, b] else (off + term, on)
    return off, on - _compute_log_rising(total_alpha, total_links)


@dataclass(frozen=True)
class RelationModel:
    """The likelihood of a square table of links (0 or 1) or of counts. The diagonal is ignored."""

    table: Floats
    is_binary: bool

    @property
    def entity_count(self) -> int:
        """The number of rows."""
        return len(self.table)

    @cached_property
    def relation(self) -> SparseRelation:
        """The nonzero off-diagonal cells of `table`."""
        counts = np.nan_to_num(self.table, nan=-1.0) * (1 - np.eye(self.entity_count))
        pairs, weight = np.argwhere(counts).copy(), 0.5 if self.is_symmetric else 1.0
        return SparseRelation(pairs, counts[counts != 0], self.is_binary, weight)

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether every link has the same value in both directions."""
        return np.array_equal(self.table, self.table.T, equal_nan=True)

    @cached_property
    def is_observed(self) -> Bools:
        """Whether each cell has a value and is off the diagonal."""
        return ~np.isnan(self.table) & ~np.eye(self.entity_count, dtype=bool)

    @property
    def has_links(self) -> bool:
        """Whether any observed cell is above zero."""
        return bool(self.table[self.is_observed].any())

    @property
    def mean_rates(self) -> Floats:
        """The mean of the observed cells, as the rate of every pair."""
        return np.full(self.table.shape, self.table[self.is_observed].mean())

    def estimate_rates(self, form: Form, graph: Graph) -> Floats:
        """Return the expected value of each cell, given `graph` under the variant `form`.

        A pair of clusters has its own mean, shrunk to that of all pairs on, or off, the edges.
        """
        link_counts, pair_counts = count_links(self.relation, graph)
        adjacency, mean = (
            build_adjacency(LinkSemantics.from_form(form), graph),
            self.mean_rates[0, 0],
        )
        off, on = (
            (link_counts[mask].sum() + mean) / (pair_counts[mask].sum() + 1)
            for mask in (~adjacency, adjacency)
        )
        prior_counts = _PSEUDO_PAIRS * np.where(adjacency, on, off)
        rates = (link_counts + prior_counts) / (pair_counts + _PSEUDO_PAIRS)
        rates += _MISPLACEMENT_PROB * (mean - rates)
        return rates[np.ix_(graph.assignments, graph.assignments)]

    def compute_cell_terms(self, rates: Floats) -> Floats:
        """Return each cell's Bernoulli or Poisson log likelihood at `rates`, up to a constant."""
        values, rates = np.nan_to_num(self.table), np.maximum(rates, _MIN_RATE)
        if self.is_binary:
            return np.log(np.where(values, rates, (1 - rates).clip(_MIN_RATE))) * self.is_observed
        return self.is_observed * (values * np.log(rates) - rates)

    def compute_log_likelihood(self, rates: Floats) -> float:
        """Return the log likelihood of the observed cells at `rates`, up to a constant."""
        return self.relation.weight * float(self.compute_cell_terms(rates).sum())

    @cached_property
    def distances(self) -> Floats:
        """Squared distances that are small for entities that are linked or have similar links."""
        strengths = np.sqrt(np.nan_to_num(self.table))
        np.fill_diagonal(strengths, strengths.max(axis=1) / 2)
        gram = strengths @ strengths.T + strengths.T @ strengths
        return np.maximum(gram.diagonal() + gram.diagonal()[:, None] - 2 * gram, 0)

    def fit_graph(self, form: Form, graph: Graph) -> Fit:
        """Return log P(D|S) for `graph` under the variant `form`, with the best (μ, q) as `x`."""
        adjacency = build_adjacency(LinkSemantics.from_form(form), graph)
        statistics = (*count_links(self.relation, graph), adjacency, self.is_binary)
        if self.is_binary:
            grid = np.array([[(mu, q, mu, q) for mu in _MU_GRID] for q in _Q_GRID])
            terms = np.array([[compute_log_evidence(*statistics, x) for x in row] for row in grid])
            off, on = _compute_log_mean(terms, axis=1).T
            low, high = np.triu_indices(len(_Q_GRID))
            scores = off[low] + on[high]
            q_off, q_on = low[scores.argmax()], high[scores.argmax()]
            mu_off, mu_on = terms[q_off, :, 0].argmax(), terms[q_on, :, 1].argmax()
            best_x = np.concatenate([grid[q_off, mu_off, :2], grid[q_on, mu_on, 2:]])
        else:
            grid = np.array([(mu, 1 - q, mu, q) for mu in _MU_GRID for q in _Q_GRID[5:]])
            scores = np.array([sum(compute_log_evidence(*statistics, x)) for x in grid])
            best_x = grid[scores.argmax()]
        work = 2e5 + 3e3 * graph.cluster_count**2
        return Fit(graph, self.relation.weight * float(_compute_log_mean(scores)), best_x, work)


def _compute_log_mean(log_values: Floats, axis: int = 0) -> Floats:
    return np.logaddexp.reduce(log_values, axis=axis) - math.log(log_values.shape[axis])
