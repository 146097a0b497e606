"""Conversion of a chain's state to a `Grammar`, and of several such grammars to a mixture.

The rules that the derivations use are explicit. The remaining probability of each nonterminal goes
to one rule of each shape, in which ANY derives any nonterminal and WORD derives any word.
"""

from collections.abc import Sequence

import numpy as np

from inducta.grammar.grammar import Grammar
from inducta.grammar.integer_rules import START, IntegerRule
from inducta.grammar.rules import generate_unused_names
from inducta.induction.posterior.derivation_state import HEAD, RuleStatistics
from inducta.induction.posterior.prior import PHRASE, WORD, Prior
from inducta.induction.search.transformations import merge_duplicate_rules
from inducta.stats import dirichlet

_ANY_WORD, _ANY_PHRASE = 1, 2


def _build_grammar(
    rules: dict[IntegerRule, float], stems: Sequence[str], words: Sequence[str]
) -> Grammar:
    """Return a grammar whose nonterminals are named by `stems`, avoiding clashes with `words`."""
    reserved = set(words)
    names = [next(generate_unused_names(stem, reserved)) for stem in stems]
    return Grammar.from_integer_rules(rules, names, words)


def sample_grammar(
    prior: Prior,
    statistics: RuleStatistics,
    concentration: float,
    words: Sequence[str],
    rng: np.random.Generator,
) -> Grammar:
    """Sample the probabilities of the used rules and of the remainder from Dirichlet(counts, α).

    The nonterminals are named N1, N2, ... in descending order of frequency.
    """
    size, rules, counts = statistics
    heads = np.append(rules[HEAD], np.arange(size + 1))
    gammas = rng.standard_gamma(np.append(counts, np.full(size + 1, concentration)))
    probs = dirichlet.normalize_by_group(np.maximum(gammas, 1e-30), heads).tolist()
    head_counts = dirichlet.sum_by_group(counts.astype(float), rules[HEAD], size + 1)
    by_frequency = (1 + np.argsort(-head_counts[1:])).tolist()
    new_ids = {old: new for new, old in enumerate(by_frequency, _ANY_PHRASE + 1)} | {START: START}

    entries = [
        ((new_ids[head], *(new_ids.get(child, child) for child in children if child)), prob)
        for (head, *children), prob in zip(rules.T.tolist(), probs, strict=False)
    ]
    wildcards = {WORD: _ANY_WORD, PHRASE: _ANY_PHRASE}
    entries += [
        ((new_ids[head], *(wildcards[kind] for kind in shape[1:] if kind)), remainder * shape_prob)
        for head, remainder in enumerate(probs[len(counts) :])
        for shape, shape_prob in prior.shape_probs.items()
        if shape.head == np.sign(head)
    ]
    entries.sort(key=lambda entry: (entry[0][0], -entry[1]))
    entries += [((_ANY_PHRASE, new_ids[symbol]), 1 / size) for symbol in by_frequency]
    entries += [((_ANY_WORD, ~word), 1 / len(words)) for word in range(len(words))]
    stems = ["S", "WORD", "ANY", *(f"N{rank}" for rank in range(1, size + 1))]
    return _build_grammar(merge_duplicate_rules(entries), stems, words)


def build_mixture(grammars: Sequence[Grammar], weights: Sequence[float]) -> Grammar:
    """Mix `grammars` from `sample_grammar` by `weights`. The components share the symbol WORD."""
    stems = ["S", "WORD"]
    start_rules: dict[IntegerRule, float] = {}
    rules: dict[IntegerRule, float] = {}
    for index, (grammar, weight) in enumerate(zip(grammars, weights, strict=True), 1):
        new_ids = {_ANY_WORD: _ANY_WORD}
        for symbol, name in enumerate(grammar.nonterminals):
            if symbol != _ANY_WORD:
                new_ids[symbol] = len(stems)
                stems.append(f"G{index}-{name}")
        start_rules[START, new_ids[START]] = weight
        for rule, prob in grammar.coded.items():
            rules[tuple(map(new_ids.get, rule, rule, strict=True))] = prob
    return _build_grammar({**start_rules, **rules}, stems, grammars[0].terminals)
