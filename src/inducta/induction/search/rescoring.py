"""The final score and named form of an induced or user-supplied grammar."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from inducta.core.errors import InductaError
from inducta.core.option_types import Family
from inducta.data.corpora.corpus import Sentence
from inducta.grammar.grammar import Grammar
from inducta.grammar.integer_rules import get_left_sides, rename_nonterminals
from inducta.induction.families import RuleCounts, detect_family
from inducta.induction.objective import Hypothesis, Objective, to_array
from inducta.induction.search.coverage import extend_coverage
from inducta.induction.search.grow_prune import GrowPruneRestart
from inducta.induction.search.initialization import mix_with_one_state
from inducta.induction.search.penalized_em import rescore_exactly, run_em
from inducta.induction.search.restart import Restart
from inducta.induction.search.samples import compute_parsing_cost
from inducta.induction.symbol_names import build_named_grammar, sort_grammar
from inducta.stats import dirichlet

MAX_EM_ITERATIONS = 200
"""The limit for computing a grammar's final score."""
_MAX_EM_COST, _MIN_EM_ITERATIONS = 10_000_000, 3
"""A search's result, which is nearly fitted, gets fewer iterations than would parse more tokens."""


@dataclass(frozen=True)
class Contender:
    """A grammar with fitted probabilities, and its score.

    uses : the expected count of each of the grammar's rules in the corpus.
    coverage : the fraction of the sentences, as they are counted, that `grammar` parses.
    missed : the sentences that it does not parse, most frequent first.
    completed : if any are missed, the mixture with the one-state grammar that was scored.
    """

    name: str
    family: Family
    grammar: Grammar
    log_prior: float
    log_likelihood: float
    uses: tuple[float, ...] = field(repr=False)
    coverage: float = 1.0
    missed: tuple[Sentence, ...] = ()
    completed: Grammar | None = field(default=None, repr=False)

    @property
    def log_posterior(self) -> float:
        """The log posterior, up to a constant that is the same for every grammar."""
        return self.log_prior + self.log_likelihood


def build_contender(objective: Objective, scored: Hypothesis, name: str | None = None) -> Contender:
    """Name the symbols of the grammar `scored`. `name` defaults to its family."""
    family = detect_family(scored.counts)
    counts = sort_grammar(objective.score.as_priced(scored.counts))
    grammar, uses = build_named_grammar(objective, counts), tuple(counts.values())
    return Contender(name or family, family, grammar, scored.log_prior, scored.log_likelihood, uses)


def rescore_grammar(
    objective: Objective, counts: RuleCounts, interrupted: bool = False
) -> Hypothesis:
    """Score a search's result `counts` without the search's approximations."""
    is_cubic = detect_family(counts) == "context-free"
    cost = compute_parsing_cost(objective, "context-free" if is_cubic else "regular")
    iterations = min(max(int(_MAX_EM_COST / cost), _MIN_EM_ITERATIONS), MAX_EM_ITERATIONS)
    return rescore_exactly(objective, counts, 1 if interrupted else iterations)


def find_covering_grammar(restart: Restart[Any]) -> RuleCounts | None:
    """Return the best grammar of `restart`, extended if Ctrl-C stopped it on a sample."""
    best = restart.state.best
    if not isinstance(restart, GrowPruneRestart) or (best and restart.is_last_stage):
        return best.counts if best else None
    counts = best.counts if best else restart.state.initial
    return extend_coverage(restart.objective, counts, restart.space) if counts else None


def rescore_restart(restart: GrowPruneRestart, interrupted: bool) -> list[Hypothesis]:
    """Rescore the best grammar of `restart`, and its best of the searched family, if different."""
    state, candidates = restart.state, [find_covering_grammar(restart)]
    if state.best_in_family and state.best_in_family != state.best and restart.is_last_stage:
        candidates.append(state.best_in_family.counts)
    return [
        rescore_grammar(restart.objective, counts, interrupted) for counts in candidates if counts
    ]


def encode_grammar(objective: Objective, grammar: Grammar) -> tuple[RuleCounts, list[str]]:
    """Return the nonzero rules of `grammar` in the corpus's word ids, and the joint vocabulary."""
    if not any(" " in word for word in objective.words):
        grammar = grammar.split_multiword_terminals()
    words = list(dict.fromkeys([*objective.words, *grammar.terminals]))
    word_ids = {word: index for index, word in enumerate(words)}
    terminals = [~word_ids[word] for word in grammar.terminals]
    return {
        tuple(symbol if symbol >= 0 else terminals[~symbol] for symbol in rule): prob
        for rule, prob in grammar.coded.items()
        if prob > 0
    }, words


def score_derivations(
    objective: Objective, grammar: Grammar, uses: tuple[float, ...], name: str
) -> Contender:
    """Score `grammar` and one tree for each sentence, in which its rules have the counts `uses`.

    This needs no parsing. The likelihood is a lower bound on that of the sentences.
    """
    rules, words = encode_grammar(objective, grammar)
    costs = objective.compute_rule_costs(list(rules), objective.select_notation(rules), len(words))
    log_likelihood = objective.score.log_likelihood(np.array(uses), get_left_sides(rules))
    return Contender(name, detect_family(rules), grammar, -float(costs.sum()), log_likelihood, uses)


def score_fixed_grammar(
    objective: Objective, grammar: Grammar, name: str, iterations: int = MAX_EM_ITERATIONS
) -> Contender:
    """Fit the probabilities of `grammar`, and score all its rules, including unused ones.

    If it misses sentences, it is mixed with the one-state grammar. The prior then includes that
    grammar's rules and the mixture weight, and all probabilities are fitted jointly.
    """
    score = objective.score
    rules, words = encode_grammar(objective, grammar)
    costs = objective.compute_rule_costs(list(rules), objective.select_notation(rules), len(words))
    log_prior, is_parsed = -float(costs.sum()), objective.compute_parsed_mask(rules)
    if not is_parsed.any():
        raise InductaError(
            f'grammar "{name}" parses none of the sentences',
            remedy=f"Its terminals ({', '.join(grammar.terminals[:5])}, ...) must match the"
            f" corpus's tokens ({', '.join(objective.words[:5])}, ...); see --tokens",
        )
    counts = rules if is_parsed.all() else mix_with_one_state(objective, rules)
    initial_probs = dirichlet.normalize_by_group(to_array(counts), heads := get_left_sides(counts))
    counts, entropy = run_em(objective, counts, iterations)
    log_likelihood = score.log_likelihood(to_array(counts), heads) + entropy
    fitted_probs = score.probabilities(to_array(counts), heads)
    is_used = dirichlet.broadcast_group_sums(fitted_probs, heads) > 0.5  # each sum is 0 or 1
    probs = dict(zip(counts, np.where(is_used, fitted_probs, initial_probs).tolist(), strict=True))

    mixture = None
    if not is_parsed.all():
        one_state = objective.score_grammar(objective.build_one_state_grammar(), "regular")
        log_prior += one_state.log_prior - score.probability_cost
        mixture = Grammar.from_integer_rules(
            probs, [f"X{i}" for i in range(heads.max() + 1)], words
        )
        shifted = {rule: rename_nonterminals(rule, lambda symbol: symbol + 1) for rule in rules}
        probs, counts = ({r: values[shifted[r]] for r in rules} for values in (probs, counts))
    by_frequency = np.argsort(-objective.frequencies, kind="stable")
    return Contender(
        name,
        detect_family(rules),
        Grammar.from_integer_rules(probs, grammar.nonterminals, words),
        log_prior,
        log_likelihood,
        tuple(counts.values()),
        float(objective.frequencies @ is_parsed / objective.frequencies.sum()),
        tuple(objective.types[index] for index in by_frequency if not is_parsed[index]),
        mixture,
    )
