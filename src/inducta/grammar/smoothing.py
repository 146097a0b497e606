"""Smoothing: assigning a small probability to unseen words and sentences."""

from dataclasses import replace

from inducta.core.errors import InductaError
from inducta.data.corpora.vocabulary import UNKNOWN_TOKEN
from inducta.grammar.grammar import Grammar
from inducta.grammar.rules import Rule, Terminal, generate_unused_names


def smoothed(grammar: Grammar, weight: float = 0.001) -> Grammar:
    """Return a version of `grammar` under which every sentence has positive probability.

    Each rule for a single word gives the fraction `weight` of its probability to `<unk>`, which
    matches any unknown word. Also, with probability `weight` a sentence is an arbitrary string: its
    tokens are uniformly distributed, and it ends after each token with probability 1/2.
    """
    if not 0 < weight < 1:
        raise InductaError(f"the smoothing weight must be above 0 and below 1, got {weight}")
    used_names = {*grammar.nonterminals, *grammar.terminals}
    start, any_string, any_word = (
        next(generate_unused_names(stem, used_names)) for stem in ("TOP", "ANY", "WORD")
    )
    unknown = (Terminal(UNKNOWN_TOKEN),)
    rules = [
        Rule(start, (grammar.start,), 1 - weight),
        Rule(start, (any_string,), weight * (1 - weight)),
        Rule(start, (), weight * weight),
    ]
    for rule in grammar.rules:
        if len(rule.rhs) == 1 and isinstance(rule.rhs[0], Terminal) and rule.prob:
            rules.append(Rule(rule.lhs, unknown, rule.prob * weight))
            rule = replace(rule, prob=rule.prob * (1 - weight))
        rules.append(rule)
    rules += Rule(any_string, (any_word, any_string)), Rule(any_string, (any_word,))
    rules += (Rule(any_word, (Terminal(word),)) for word in (UNKNOWN_TOKEN, *grammar.terminals))
    return Grammar(rules, start)
