"""Extending a grammar to the sentences that it does not parse, with as few new rules as possible.

Many candidate rules are added with a negligible weight, and only those in the best parses are kept.
The candidates keep a grammar in its search space.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import chain, compress, product

import numpy as np

from inducta.grammar.integer_rules import START, IntegerRule, get_left_sides
from inducta.grammar.parsing.binarization import binarize_rules
from inducta.grammar.parsing.chart import Chart
from inducta.grammar.parsing.derivations import find_best_derivations
from inducta.grammar.parsing.spans import EncodedSentences
from inducta.induction.families import RuleCounts, SearchSpace, find_word_classes
from inducta.induction.objective import Objective, to_array
from inducta.induction.search.transformations import normalize_grammar
from inducta.stats import dirichlet

_CANDIDATE_WEIGHT = 1e-8
_FIRST_BATCH_SIZE, _MAX_BATCH_SIZE = 8, 256  # sentences; a batch can reuse the earlier ones' rules

type _Sentences = Sequence[Sequence[int]]
type _CandidateSource = Callable[[RuleCounts, Collection[int]], list[IntegerRule]]


def _list_lexical_rules(counts: RuleCounts, terminals: Collection[int]) -> list[IntegerRule]:
    """Return the rules that add one of `terminals` to a word class."""
    return list(product(sorted(find_word_classes(counts)), terminals))


def _list_edit_rules(
    space: SearchSpace, counts: RuleCounts, terminals: Collection[int]
) -> list[IntegerRule]:
    """Return rules that suffice to derive any string of `terminals`."""
    heads = sorted({START, *(rule[0] for rule in counts)})
    phrases = sorted({*heads} - find_word_classes(counts))
    rules: list[IntegerRule] = [(START,), *product(heads, terminals)]
    rules += [(head, terminal, head) for head, terminal in product(phrases, terminals)]
    if space != "context-free":  # any state may also take the transitions of another
        transitions = {rule[1:] for rule in counts if len(rule) == 3}
        usable = sorted(rhs for rhs in transitions if rhs[0] >= 0 or rhs[0] in terminals)
        rules += [(head, *rhs) for head, rhs in product(phrases, usable)]
    return rules


def _select_unparsed(counts: RuleCounts, sentences: _Sentences) -> _Sentences:
    if not (counts and sentences):
        return sentences
    chart = Chart(binarize_rules(list(counts)), EncodedSentences(sentences))
    return list(compress(sentences, ~chart.compute_parsed_mask()))


def _add_used_candidates(
    counts: RuleCounts, sentences: _Sentences, list_candidates: _CandidateSource
) -> RuleCounts:
    """Return `counts` and the candidates that the best parses of `sentences` use."""
    terminals = dict.fromkeys(~word for word in chain.from_iterable(sentences))
    candidates = [rule for rule in list_candidates(counts, terminals) if rule not in counts]
    if all(sentences):
        candidates = [rule for rule in candidates if len(rule) > 1]
    if not candidates:
        return counts
    probs = dirichlet.normalize_by_group(to_array(counts), get_left_sides(counts))
    weights = np.append(probs, np.full(len(candidates), _CANDIDATE_WEIGHT))
    rules = [*counts, *candidates]
    chart = Chart(binarize_rules(rules), EncodedSentences(sentences))
    extended = dict(counts)
    for index in chain.from_iterable(find_best_derivations(chart, weights)):
        extended[rules[index]] = extended.get(rules[index], 0.0) + 1
    return extended


def extend_coverage(objective: Objective, counts: RuleCounts, space: SearchSpace) -> RuleCounts:
    """Return `counts` with additional rules, so that it parses every sentence of `objective`."""
    is_parsed = objective.compute_parsed_mask(counts)
    if is_parsed.all():
        return counts
    unparsed: _Sentences = sorted(compress(objective.sentences.token_ids, ~is_parsed), key=len)
    known_words = {~symbol for rule in counts for symbol in rule if symbol < 0}
    if with_new_words := [words for words in unparsed if not known_words.issuperset(words)]:
        counts = _add_used_candidates(counts, with_new_words, _list_lexical_rules)
    batch_size = _FIRST_BATCH_SIZE
    while unparsed:
        batch, unparsed = _select_unparsed(counts, unparsed[:batch_size]), unparsed[batch_size:]
        if batch:
            counts = _add_used_candidates(counts, batch, partial(_list_edit_rules, space))
        batch_size = min(2 * batch_size, _MAX_BATCH_SIZE)
    return normalize_grammar(counts)
