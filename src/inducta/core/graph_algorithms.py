"""Strongly connected components, for finding recursion and ordering dependencies."""

from collections.abc import Sequence


def find_strong_components(successors: Sequence[Sequence[int]]) -> list[list[int]]:
    """Return the strongly connected components in reverse topological order (Tarjan)."""
    assigned = len(successors) + 1  # the low-link of a node that is already in a component
    low_links = [0] * len(successors)  # 0 until visited
    components: list[list[int]] = []
    node_stack: list[int] = []
    for root in range(len(successors)):
        if low_links[root]:
            continue
        node_stack.append(root)
        low_links[root] = 1
        path = [(root, 1, iter(successors[root]))]
        while path:
            node, depth, remaining = path[-1]
            for successor in remaining:
                if not low_links[successor]:
                    node_stack.append(successor)
                    low_links[successor] = len(node_stack)
                    path.append((successor, len(node_stack), iter(successors[successor])))
                    break
                low_links[node] = min(low_links[node], low_links[successor])
            else:
                path.pop()
                if low_links[node] == depth:
                    components.append(node_stack[depth - 1 :])
                    del node_stack[depth - 1 :]
                    for member in components[-1]:
                        low_links[member] = assigned
                else:
                    parent = path[-1][0]
                    low_links[parent] = min(low_links[parent], low_links[node])
    return components
