"""Brute-force reference implementations of chart parsing, and random test grammars."""

import math
from collections import defaultdict
from itertools import product

import numpy as np

from inducta.core.errors import InductaError
from inducta.data.corpora.tree import Tree
from inducta.grammar.grammar import Grammar
from inducta.grammar.rules import Rule, Terminal

SENTENCES = [words for length in range(5) for words in product("ab", repeat=length)]


class CycleError(Exception):
    """A symbol derives itself over the same tokens."""


def make_random_grammar(seed, lengths=(0, 1, 1, 2, 2, 2, 3, 4), side=None):
    """Return a grammar of three nonterminals, which occur only at index `side` if it is set."""
    rng = np.random.default_rng(seed)
    words, nonterminals = [Terminal("a"), Terminal("b")], ["S", "A", "B"]
    while True:
        rules = []
        for lhs in nonterminals:
            for prob in rng.dirichlet(np.full(rng.integers(2, 5), 3.0)):
                rhs = [(words + nonterminals)[i] for i in rng.integers(5, size=rng.choice(lengths))]
                if side is not None and rhs:
                    rhs, end = [words[rng.integers(2)] for _ in rhs], rhs[side]
                    rhs[side] = end
                rules.append(Rule(lhs, tuple(rhs), prob))
        try:
            return Grammar(rules)
        except InductaError:
            continue


def _iter_splits(rhs, words):
    """Yield every partition of `words` among the symbols `rhs` in which the terminals match."""
    if not rhs:
        if not words:
            yield ()
        return
    for end in range(len(words) + 1):
        if isinstance(rhs[0], str) or words[:end] == (rhs[0].text,):
            for rest in _iter_splits(rhs[1:], words[end:]):
                yield ((rhs[0], words[:end]), *rest)


def compute_inside_table(grammar, max_iterations=400):
    """Return the inside probability of each (symbol, words), by fixed-point iteration."""
    table = defaultdict(float)
    for words in SENTENCES:
        terms = [
            (rule, [item for item in split if isinstance(item[0], str)])
            for rule in grammar.rules
            for split in _iter_splits(rule.rhs, words)
        ]
        for _ in range(max_iterations):
            updated = defaultdict(float)
            for rule, items in terms:
                updated[rule.lhs, words] += rule.prob * math.prod(table[item] for item in items)
            if all(table[key] == value for key, value in updated.items()):
                break
            table.update(updated)
    return table


def enumerate_trees(grammar, table, symbol, words, ancestors=()):
    """Return every (tree, probability, rules). `table` only prunes underivable items."""
    if isinstance(symbol, Terminal):
        return [(symbol.text, 1.0, ())]
    if (symbol, words) in ancestors:
        raise CycleError
    trees, path = [], (*ancestors, (symbol, words))
    for rule in (rule for rule in grammar.rules if rule.lhs == symbol):
        for split in _iter_splits(rule.rhs, words):
            if all(isinstance(item[0], Terminal) or table[item] > 0 for item in split):
                subtrees = (enumerate_trees(grammar, table, *item, path) for item in split)
                for children in product(*subtrees):
                    tree = Tree(symbol, [child[0] for child in children])
                    prob = rule.prob * math.prod(child[1] for child in children)
                    trees.append((tree, prob, sum((child[2] for child in children), (rule,))))
    return trees


def compute_tree_prob(grammar, tree):
    probs = {Rule(rule.lhs, rule.rhs): rule.prob for rule in grammar.rules}
    return math.prod(probs[Rule.at(node)] for node in tree.subtrees())
