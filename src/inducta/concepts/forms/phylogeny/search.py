"""The maximum-likelihood tree, by subtree pruning and regrafting from the neighbor-joining tree."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from inducta.concepts.forms.graph import make_graph
from inducta.concepts.forms.phylogeny.markov_model import RATES, MarkovModel, Partial, Tree
from inducta.concepts.forms.search.initialization import join_neighbors
from inducta.concepts.forms.structure import Structure
from inducta.execution.task import GeneratorTask

_INITIAL_LENGTH, _MIN_LENGTH, _MAX_LENGTH = 0.1, 1e-4, 10.0
_LENGTH_FACTORS = np.array([1, 0.1, 0.5, 0.8, 0.95, 1.05, 1.25, 2, 10])  # tried on each length
_LENGTH_ITERATIONS = 4  # after each sweep
_MAX_SWEEPS = 15
_MAX_PATH_LENGTH = 3  # edges between the old and the new position of a subtree
_MIN_GAIN = 0.05  # nats, of a regraft

type _Partials = dict[tuple[int, int], Partial]


class _Regraft(NamedTuple):
    """A move of the fork `path[0]`, with `subtree`, to the middle of the last edge of `path`."""

    gain: float
    subtree: int
    path: tuple[int, ...]


def _optimize_lengths(model: MarkovModel, tree: Tree) -> tuple[float, _Partials]:
    """Improve the lengths of `tree` in place, and return its log likelihood and its partials.

    All lengths are updated at once, so each moves only halfway to its optimum, in logs.
    """
    partials = model.compute_partials(tree)
    for _ in range(_LENGTH_ITERATIONS):
        for a, b in (edge for edge in partials if edge[0] < edge[1]):
            first, second = partials[a, b].values, partials[b, a].values
            kept = model.average_categories(first * second)
            redrawn = model.average_categories(first) * model.average_categories(second)
            lengths = np.clip(tree[a][b] * _LENGTH_FACTORS, _MIN_LENGTH, _MAX_LENGTH)
            likelihoods = redrawn + np.exp(-RATES * lengths[:, None, None]) * (kept - redrawn)
            best = lengths[np.log(likelihoods.mean(axis=1)).sum(axis=1).argmax()]
            tree[a][b] = tree[b][a] = float(np.sqrt(best * tree[a][b]))
        partials = model.compute_partials(tree)
    ((neighbor, length),) = tree[0].items()
    root = model.propagate_partial(partials[neighbor, 0], length).multiply(partials[0, neighbor])
    return model.compute_log_likelihood(root), partials


def _iter_regrafts(
    model: MarkovModel, tree: Tree, partials: _Partials, fork: int
) -> Iterator[_Regraft]:
    """Yield the moves of each subtree at `fork` to a nearby edge, with their exact gains."""
    propagate = model.propagate_partial
    sides = {node: propagate(partials[node, fork], length) for node, length in tree[fork].items()}
    for subtree, moved in sides.items():
        a, b = (node for node in sides if node != subtree)
        baseline = model.compute_log_likelihood(moved.multiply(sides[a]).multiply(sides[b]))
        bypass = tree[fork][a] + tree[fork][b]
        stack: list[tuple[tuple[int, ...], Partial]] = [
            ((fork, start), propagate(partials[other, fork], bypass))
            for start, other in ((a, b), (b, a))
        ]
        for path, incoming in stack:
            previous, node = path[-2:]
            children = [child for child in tree[node] if child != previous]
            for child, sibling in zip(children, children[::-1], strict=True):
                near = incoming.multiply(propagate(partials[sibling, node], tree[node][sibling]))
                half = tree[node][child] / 2
                near, far = propagate(near, half), propagate(partials[child, node], half)
                gain = model.compute_log_likelihood(moved.multiply(near).multiply(far)) - baseline
                yield _Regraft(gain, subtree, (*path, child))
                if len(path) <= _MAX_PATH_LENGTH:
                    stack.append(((*path, child), propagate(near, half)))


def _apply_regrafts(tree: Tree, regrafts: list[_Regraft]) -> Tree:
    """Return a copy of `tree` with those of `regrafts` that share no node with an earlier one."""
    tree, changed = [dict(neighbors) for neighbors in tree], set[int]()
    for _, subtree, (fork, *path) in regrafts:
        if changed.isdisjoint(nodes := {fork, *path, *tree[fork]}):
            changed |= nodes
            (a, b), (c, d) = (node for node in tree[fork] if node != subtree), path[-2:]
            tree[a][b] = tree[b][a] = tree[a].pop(fork) + tree[b].pop(fork)
            tree[c][fork] = tree[d][fork] = half = (tree[c].pop(d) + tree[d].pop(c)) / 4
            tree[fork] = {subtree: tree[fork][subtree], c: half, d: half}
    return tree


def _build_structure(entities: tuple[str, ...], tree: Tree) -> Structure:
    edges = [(a, b) for a, neighbors in enumerate(tree) for b in neighbors if a > b]
    graph = make_graph(np.arange(len(entities)), edges, len(tree))
    return Structure(entities, graph, "tree", lengths=np.array([tree[a][b] for a, b in edges]))


def _iter_phylogenies(
    model: MarkovModel, entities: tuple[str, ...]
) -> Iterator[tuple[Structure, float]]:
    """Search until no regraft improves the tree, and yield the best tree and the progress."""
    tree: Tree = [{} for _ in range(2 * len(entities) - 2)]
    for a, b in join_neighbors(model.compute_distances()):
        tree[a][b] = tree[b][a] = _INITIAL_LENGTH
    _optimize_lengths(model, tree)
    log_likelihood, partials = _optimize_lengths(model, tree)
    for sweep in range(_MAX_SWEEPS):
        structure, regrafts = _build_structure(entities, tree), list[_Regraft]()
        for fork in range(len(entities), len(tree)):
            regrafts += (
                r for r in _iter_regrafts(model, tree, partials, fork) if r.gain > _MIN_GAIN
            )
            yield structure, sweep / _MAX_SWEEPS
        regrafts.sort(reverse=True)
        while regrafts:  # moves that are applied together can interfere, so retry with fewer
            candidate = _apply_regrafts(tree, regrafts)
            if (fit := _optimize_lengths(model, candidate))[0] > log_likelihood:
                tree, (log_likelihood, partials) = candidate, fit
                break
            del regrafts[len(regrafts) // 4 :]
        if not regrafts:
            break
    yield _build_structure(entities, tree), 1.0


def create_phylogeny_task(
    model: MarkovModel, entities: tuple[str, ...]
) -> GeneratorTask[Structure]:
    """Return a task that searches for the maximum-likelihood tree of `entities`."""
    return GeneratorTask(partial(_iter_phylogenies, model, entities))
