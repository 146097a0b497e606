import numpy as np
from hypothesis import given, strategies as st

from inducta.core.graph_algorithms import find_strong_components


@given(st.lists(st.lists(st.integers(0, 6), max_size=3), min_size=7, max_size=7))
def test_strong_components_match_reachability(successors):
    adjacency = np.eye(7, dtype=int)
    for node, targets in enumerate(successors):
        adjacency[node, targets] = 1
    reaches = np.linalg.matrix_power(adjacency, 7) > 0
    rank = {
        node: index
        for index, component in enumerate(find_strong_components(successors))
        for node in component
    }
    for source, target in np.ndindex(7, 7):
        assert (rank[source] == rank[target]) == (
            reaches[source, target] and reaches[target, source]
        )
        assert rank[source] >= rank[target] or not reaches[source, target]
