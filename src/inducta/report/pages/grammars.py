"""The view of a grammar in a report: rules by symbol, with example phrases and trees."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from inducta.data.corpora.corpus import Corpus, Utterance
from inducta.data.corpora.tree import Tree
from inducta.grammar.grammar import Grammar
from inducta.grammar.rules import Rule
from inducta.induction.comparison.evaluation import find_example_utterances

_MAX_RULES = 40  # per symbol
_LARGE_GRAMMAR_RULES, _LARGE_GRAMMAR_MAX_RULES = 2_000, 10
_MAX_SYMBOLS = 100
_MAX_PARSED_SENTENCES = 3_000
_MAX_PARSED_LENGTH = 30


@dataclass(frozen=True)
class SymbolView:
    """A nonterminal, its most probable rules, and example phrases from the corpus."""

    name: str
    rules: list[Rule]
    omitted_rule_count: int
    phrases: list[str]


@dataclass(frozen=True)
class GrammarView:
    """The input of the template `grammar.html`."""

    symbols: list[SymbolView]
    omitted_symbol_count: int
    trees: list[str]


def select_example_utterances(corpus: Corpus) -> list[Utterance]:
    """Return one utterance for each of the most frequent short sentences of `corpus`."""
    examples = find_example_utterances(corpus)
    frequent = corpus.types.most_common(_MAX_PARSED_SENTENCES)
    return [examples[sentence] for sentence, _ in frequent if len(sentence) <= _MAX_PARSED_LENGTH]


def _attach_words(tree: Tree, utterance: Utterance) -> Tree:
    """Return `tree` with the words of `utterance` below its tags."""
    if not utterance.words:
        return tree
    pairs = zip(utterance.symbols, utterance.words, strict=True)
    return tree.with_leaves(Tree(tag, [word]) for tag, word in pairs)


def build_grammar_view(grammar: Grammar, utterances: Sequence[Utterance]) -> GrammarView:
    """Parse `utterances` with `grammar`, and collect example phrases and trees."""
    phrases: dict[Rule, Counter[str]] = defaultdict(Counter)
    tree_by_length: dict[int, Tree] = {}
    trees = grammar.parses([utterance.symbols for utterance in utterances])
    for utterance, tree in zip(utterances, trees, strict=True):
        if tree is not None:
            words = utterance.words or utterance.symbols
            for node, text in zip(tree.subtrees(), tree.with_leaves(words).subtrees(), strict=True):
                phrases[Rule.at(node)][" ".join(text.leaves()) or "ε"] += 1
            if len(words) <= 9 and len(words) not in tree_by_length:
                tree_by_length[len(words)] = _attach_words(tree, utterance)
    lengths = sorted(tree_by_length)[::-2][:3]

    order = {name: index for index, name in enumerate(grammar.nonterminals)}
    ranked = sorted(grammar.rules, key=lambda rule: (order[rule.lhs], -(rule.prob or 0)))
    limit = _LARGE_GRAMMAR_MAX_RULES if len(ranked) > _LARGE_GRAMMAR_RULES else _MAX_RULES
    symbols = []
    for name, group in groupby(ranked, key=lambda rule: rule.lhs):
        rules = list(group)
        counters = filter(None, (phrases[Rule(name, rule.rhs)] for rule in rules[:limit]))
        examples = list(dict.fromkeys(counter.most_common(1)[0][0] for counter in counters))[:6]
        symbols.append(SymbolView(name, rules[:limit], len(rules[limit:]), examples))
    svgs = [tree_by_length[length].svg() for length in reversed(lengths)]
    return GrammarView(symbols[:_MAX_SYMBOLS], len(symbols[_MAX_SYMBOLS:]), svgs)
