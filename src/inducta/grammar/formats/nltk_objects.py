"""Converting rules to and from NLTK's grammar objects."""

from collections.abc import Iterable

lazy from nltk.grammar import CFG, PCFG, Nonterminal, ProbabilisticProduction

from inducta.core.errors import InductaError
from inducta.grammar.rules import Rule, Terminal


def convert_from_nltk(grammar: CFG) -> list[Rule]:
    """Return the rules of `grammar`, an `nltk.CFG` or `nltk.PCFG`."""
    if not isinstance(grammar.start().symbol(), str):
        raise InductaError(
            "a grammar with features cannot be converted",
            remedy="Write a nonterminal for each value, such as NP_sg and NP_pl",
        )
    rules = []
    for rule in grammar.productions():
        rhs = (Terminal(child) if isinstance(child, str) else str(child) for child in rule.rhs())
        prob = rule.prob() if isinstance(rule, ProbabilisticProduction) else None
        rules.append(Rule(str(rule.lhs()), tuple(rhs), prob))
    return rules


def convert_to_nltk(rules: Iterable[Rule], start: str) -> PCFG:
    """Return the `nltk.PCFG` of `rules` with the start symbol `start`."""
    productions = []
    for rule in rules:
        rhs = [Nonterminal(child) if isinstance(child, str) else child.text for child in rule.rhs]
        productions.append(ProbabilisticProduction(Nonterminal(rule.lhs), rhs, prob=rule.prob))
    return PCFG(Nonterminal(start), productions)
