"""A grammar's exact next-word probabilities, which are the optimum for a predicting network."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from inducta.core.array_types import Floats
from inducta.core.errors import InductaError
from inducta.grammar.grammar import Grammar
from inducta.grammar.integer_rules import START

Stack = tuple[int, ...]
"""The symbols that a top-down parser has yet to expand."""
BeliefState = tuple[tuple[Stack, float], ...]
"""The probability of each stack, given the words so far."""
Transitions = dict[str | None, tuple[float, BeliefState]]
"""For each possible next word (None for the end), its probability and the resulting state."""

_INITIAL_STATE: BeliefState = (((START,), 1.0),)


class Language:
    """The language of a `grammar` without left recursion, and the `classes` of its words.

    unbroken : sentences are concatenated with no end token, so their boundaries must be inferred.
    """

    def __init__(self, grammar: Grammar, classes: dict[str, list[str]], unbroken: bool) -> None:
        self.grammar, self.classes, self.unbroken = grammar, classes, unbroken
        self._expansions = defaultdict(list)
        for (lhs, *rhs), prob in grammar.coded.items():
            if prob > 0:
                self._expansions[lhs].append((tuple(rhs), prob))
        self._transition_cache: dict[BeliefState, Transitions] = {}

    def _expand_stack(self, stack: Stack, prob: float) -> Iterator[tuple[str | None, Stack, float]]:
        """Yield (next word, remaining stack, probability) per leftmost expansion of `stack`."""
        if not stack and not self.unbroken:
            yield None, (), prob
            return
        top, *rest = stack or (START,)
        if top < 0:
            yield self.grammar.terminals[~top], tuple(rest), prob
            return
        for rhs, rule_prob in self._expansions[top]:
            yield from self._expand_stack((*rhs, *rest), prob * rule_prob)

    def _compute_transitions(self, state: BeliefState) -> Transitions:
        if state not in self._transition_cache:
            joint: dict[str | None, dict[Stack, float]] = defaultdict(lambda: defaultdict(float))
            for stack, stack_prob in state:
                for word, rest, prob in self._expand_stack(stack, stack_prob):
                    joint[word][rest] += prob
            transitions = {}
            for word, stacks in joint.items():
                total = sum(stacks.values())
                posterior = tuple((rest, round(prob / total, 12)) for rest, prob in stacks.items())
                transitions[word] = total, posterior
            self._transition_cache[state] = transitions
        return self._transition_cache[state]

    def ideal(self, sentences: Iterable[Sequence[str]], names: Sequence[str]) -> Floats:
        """Return the probability that each of `names` is next, after each word of `sentences`.

        The result has shape (token_count, len(names)). `names[0]` stands for the sentence end.
        """
        state_ids: dict[BeliefState, int] = {}
        state, row_indices = _INITIAL_STATE, []
        for sentence in sentences:
            state = state if self.unbroken else _INITIAL_STATE
            for word in sentence:
                if word not in (transitions := self._compute_transitions(state)):
                    raise InductaError(f"{' '.join(sentence)!r} is not in this language")
                state = transitions[word][1]
                row_indices.append(state_ids.setdefault(state, len(state_ids)))
        tables = map(self._compute_transitions, state_ids)
        rows = [[table.get(word, (0.0,))[0] for word in (None, *names[1:])] for table in tables]
        return np.array(rows).reshape(-1, len(names))[row_indices]


def format_lexical_rules(classes: dict[str, list[str]]) -> str:
    """Return rules that rewrite each of `classes` as one of its words, with equal probability."""
    return "".join(f"{name} -> {' | '.join(map(repr, words))}\n" for name, words in classes.items())
