"""The likelihood of categorical features on a tree: the Mk model, with rates that vary by feature.

Along an edge of length t, a feature of rate r keeps its category with probability exp(−rt), and
otherwise draws one of its k categories uniformly. Several categories in a cell mean any of them.
The likelihood is computed by Felsenstein's pruning.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.data.tables.table import Table

type Tree = list[dict[int, float]]
"""The length of the edge from each node to each neighbor. The first nodes are the entities."""

RATES = np.array([0.39, 0.89, 1.72])[:, None]
"""Equally probable rates: the 1/6, 1/2 and 5/6 quantiles of a gamma of shape 2, with mean 1."""


class Partial(NamedTuple):
    """The likelihood of one side of a tree, given the rate and the category at a node.

    values : (rate_count, category_count), for the categories of all features side by side.
    log_scale : the log of the factors that were divided out of `values` to prevent underflow.
    """

    values: Floats
    log_scale: float = 0.0

    def multiply(self, other: Partial) -> Partial:
        """Return the likelihood of two sides that meet at one node."""
        return Partial(self.values * other.values, self.log_scale + other.log_scale)


@dataclass(frozen=True)
class MarkovModel:
    """Categorical features.

    indicators : (entity_count, category_count) 0 or 1, or NaN where a feature is missing.
    sizes : the number of categories of each feature, whose indicators are adjacent.
    """

    indicators: Floats
    sizes: Ints

    @classmethod
    def from_table(cls, table: Table) -> Self | None:
        """Return the model, if `table` has categorical features and any others are binary."""
        numeric = table.values[:, ~table.is_indicator]
        if not table.is_indicator.any() or np.nansum(np.abs(numeric * (1 - numeric))):
            return None
        features = table.feature_indices
        blocks = [table.values[:, features == index] for index in range(features.max() + 1)]
        return cls.from_blocks([b if b.shape[1] > 1 else np.hstack([1 - b, b]) for b in blocks])

    @classmethod
    def from_blocks(cls, blocks: list[Floats]) -> Self:
        """Return the model of features that each have an (entity_count, k) block of indicators."""
        return cls(np.sign(np.hstack(blocks)), np.array([block.shape[1] for block in blocks]))

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @property
    def blocks(self) -> list[Floats]:
        """The indicators of each feature."""
        return np.split(self.indicators, self._starts[1:], axis=1)

    def resample_features(self, rng: np.random.Generator) -> Self:
        """Return a bootstrap replicate."""
        blocks = self.blocks
        return self.from_blocks([blocks[index] for index in rng.choice(len(blocks), len(blocks))])

    def compute_distances(self) -> Floats:
        """Return the fraction of their common features in which two entities share no category.

        A pair without a common feature gets the mean.
        """
        mismatch_counts, common_counts = np.zeros((2, *[len(self.indicators)] * 2))
        for block in self.blocks:
            matches = block @ block.T  # NaN if either value is missing
            mismatch_counts += matches == 0
            common_counts += matches >= 0
        mean = mismatch_counts.sum() / common_counts.sum()
        return np.where(common_counts, mismatch_counts / np.maximum(common_counts, 1), mean)

    def average_categories(self, values: Floats) -> Floats:
        """Return the mean of `values` over each feature's categories, which are the last axis."""
        return np.add.reduceat(values, self._starts, axis=-1) / self.sizes

    def propagate_partial(self, partial: Partial, length: float) -> Partial:
        """Return `partial` as seen from the other end of an edge of `length`."""
        kept = np.exp(-RATES * length)
        redrawn = ((1 - kept) * self.average_categories(partial.values)).repeat(self.sizes, axis=1)
        return Partial(kept * partial.values + redrawn, partial.log_scale)

    def compute_log_likelihood(self, root: Partial) -> float:
        """Return the log likelihood of the tree, given the product of all sides at any node."""
        return float(
            np.log(self.average_categories(root.values.mean(axis=0))).sum() + root.log_scale
        )

    def compute_partials(self, tree: Tree) -> dict[tuple[int, int], Partial]:
        """Return, for each edge (a, b) in both directions, the partial at a of a's side."""
        edges, partials = [(0, next(iter(tree[0])))], dict[tuple[int, int], Partial]()
        for parent, node in edges:
            edges += [(node, child) for child in tree[node] if child != parent]
        for a, b in [(node, parent) for parent, node in reversed(edges)] + edges:
            if a < len(self.indicators):
                partials[a, b] = Partial(np.nan_to_num(self.indicators[a], nan=1.0)[None])
                continue
            first, second = (
                self.propagate_partial(partials[neighbor, a], length)
                for neighbor, length in tree[a].items()
                if neighbor != b
            )
            values, log_scale = first.multiply(second)
            means = self.average_categories(values.mean(axis=0))
            log_scale += np.log(means).sum()
            partials[a, b] = Partial(values / means.repeat(self.sizes), log_scale)
        return partials
