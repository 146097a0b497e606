"""Initial grammars of a search. Each parses the whole corpus."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from random import Random

import numpy as np

from inducta.data.word_classes.clustering import MAXIMUM_LIKELIHOOD, cluster_words
from inducta.data.word_classes.token_stream import TokenStream
from inducta.grammar.integer_rules import (
    START,
    IntegerRule,
    count_nonterminals,
    rename_nonterminals,
)
from inducta.induction.families import RuleCounts, SearchSpace, get_notation
from inducta.induction.objective import Hypothesis, Objective
from inducta.induction.search.coverage import extend_coverage
from inducta.induction.search.penalized_em import (
    build_penalty_schedule,
    fit_and_prune,
    rescore_exactly,
)
from inducta.induction.search.transformations import merge_duplicate_rules, normalize_grammar


@dataclass(frozen=True)
class InitializationConfig:
    """The sizes and penalty weights of initial grammars, chosen empirically."""

    max_unclustered_words: int = 30  # up to this vocabulary size, proposals find the word classes
    min_class_count: int = 4  # doubled while the score improves
    dense_nonterminal_range: tuple[int, int] = (4, 10)
    dense_noise: float = 2  # standard deviation of the log weights
    dense_first_penalties: tuple[float, ...] = (0.0,) * 15 + tuple(np.linspace(0, 0.2, 10))
    dense_penalty_weight: float = 0.5  # of the second fit
    user_penalty_weight: float = 0.1  # low, to preserve the rules of the user's grammar
    min_initial_count: float = 0.01  # so that an improbable rule survives the first E-step
    user_weight: float = 0.9  # the initial weights of the two grammars in `mix_with_one_state`
    one_state_weight: float = 0.1


_CONFIG = InitializationConfig()


def build_one_class_grammar(objective: Objective) -> RuleCounts:
    """Return S -> X S | X, with X -> 'word' for each word, as in Dowman's model."""
    entries: list[tuple[IntegerRule, float]] = []
    for (_, *rhs), count in objective.build_one_state_grammar().items():
        rules = [(START, 1, *rhs[1:]), (1, rhs[0])] if rhs else [(START,)]
        entries += [(rule, count) for rule in rules]
    return merge_duplicate_rules(entries)


def _build_class_bigram_grammar(
    objective: Objective, stream: TokenStream, class_count: int, rng: Random
) -> Hypothesis:
    """Return a grammar with `class_count` word classes, and a state that follows each class."""
    numpy_rng = np.random.default_rng(rng.getrandbits(62))
    *_, (_, classes) = cluster_words(stream, class_count, numpy_rng, config=MAXIMUM_LIKELIHOOD)
    tags, counts = classes[stream.token_ids].tolist(), Counter[IntegerRule]()
    columns = objective.sentences.token_ids, stream.offsets.tolist(), objective.frequencies.tolist()
    for sentence, offset, frequency in zip(*columns, strict=True):
        state = START
        for position, word in enumerate(sentence, offset):
            tag, is_last = tags[position], position + 1 == offset + len(sentence)
            counts[tag, ~word] += frequency
            counts[(state, tag) if is_last else (state, tag, class_count + tag)] += frequency
            state = class_count + tag
        if not sentence:
            counts[START,] += frequency
    return objective.score_grammar(normalize_grammar(dict(counts)), "context-free")


def _init_class_bigram_grammar(objective: Objective, rng: Random) -> Hypothesis:
    """Double the number of classes of a class bigram grammar until its score decreases."""
    stream, class_count = TokenStream(objective.types), _CONFIG.min_class_count
    best = _build_class_bigram_grammar(objective, stream, class_count, rng)
    while (class_count := 2 * class_count) <= len(objective.words) // 2:
        candidate = _build_class_bigram_grammar(objective, stream, class_count, rng)
        if candidate.log_posterior < best.log_posterior:
            break
        best = candidate
    return best


def _list_dense_rules(space: SearchSpace, size: int, terminals: Sequence[int]) -> RuleCounts:
    """Return every rule of `space` over `size` states, with weights that balance the rule shapes.

    The right-linear grammar is a hidden Markov model: a state has a word class and a successor.
    """
    states = range(size)
    if space == "regular":
        return dict.fromkeys([*product(states, terminals, states), *product(states, terminals)], 1)
    if space == "context-free":
        lexical: RuleCounts = dict.fromkeys(product(states, terminals), size**2 / len(terminals))
        return {**dict.fromkeys(product(states, repeat=3), 1), **lexical}
    successors, states, classes = (range(1 + n * size, 1 + (n + 1) * size) for n in range(3))
    rules: list[IntegerRule] = [
        *product([START, *successors], states),
        *product(classes, terminals),
    ]
    rules += [*zip(states, classes, successors, strict=True), *zip(states, classes, strict=True)]
    return dict.fromkeys(rules, 1)


def _init_dense_grammar(objective: Objective, space: SearchSpace, rng: Random) -> Hypothesis | None:
    """Fit and prune a grammar with every rule over a few nonterminals, from random weights."""
    terminals = sorted({~word for sentence in objective.sentences.token_ids for word in sentence})
    if space == "regular" and len(terminals) > _CONFIG.max_unclustered_words:
        return None
    size = rng.randint(*_CONFIG.dense_nonterminal_range) * (2 if space == "right-linear" else 1)
    counts = {
        rule: weight * rng.lognormvariate(0, _CONFIG.dense_noise)
        for rule, weight in _list_dense_rules(space, size, terminals).items()
    }
    if () in objective.types:
        counts[START,] = 1.0
    notation = get_notation(space)
    fitted = fit_and_prune(objective, counts, notation, np.array(_CONFIG.dense_first_penalties))
    penalties = build_penalty_schedule(_CONFIG.dense_penalty_weight)
    return fitted and fit_and_prune(objective, fitted.counts, notation, penalties)


def mix_with_one_state(objective: Objective, counts: RuleCounts) -> RuleCounts:
    """Mix `counts`, with its nonterminals shifted by 1, with the one-state grammar."""
    loop, one_state = count_nonterminals(counts) + 1, objective.build_one_state_grammar()
    mixture: RuleCounts = {(START, 1): _CONFIG.user_weight, (START, loop): _CONFIG.one_state_weight}
    mixture |= {rename_nonterminals(rule, lambda s: s + 1): n for rule, n in counts.items()}
    return mixture | {rename_nonterminals(rule, lambda _: loop): n for rule, n in one_state.items()}


def init_from_grammar(objective: Objective, counts: RuleCounts, space: SearchSpace) -> Hypothesis:
    """Fit and prune `counts`, a user's grammar or that of a sample, after `extend_coverage`."""
    counts = extend_coverage(objective, normalize_grammar(counts), space)
    counts = {rule: max(count, _CONFIG.min_initial_count) for rule, count in counts.items()}
    notation, penalties = get_notation(space), build_penalty_schedule(_CONFIG.user_penalty_weight)
    unfitted = objective.score_grammar(counts, notation)
    pruned = fit_and_prune(objective, counts, notation, penalties, unfitted)
    return pruned or rescore_exactly(objective, counts, 1, notation)


def init_grammar(
    objective: Objective, space: SearchSpace, index: int, rng: Random
) -> Hypothesis | None:
    """Cycle with `index` through the best simple grammar, a dense one, and the second best."""
    index %= 2 if space == "regular" else 3
    if index == 1:
        return _init_dense_grammar(objective, space, rng)
    notation = get_notation(space)
    candidates = [objective.score_grammar(objective.build_one_state_grammar(), notation)]
    if space != "regular":
        candidates.append(objective.score_grammar(build_one_class_grammar(objective), notation))
        if len(objective.words) > _CONFIG.max_unclustered_words:
            candidates.append(_init_class_bigram_grammar(objective, rng))
    return sorted(candidates, key=lambda candidate: -candidate.log_posterior)[index // 2]
