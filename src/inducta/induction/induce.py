"""`induce`: learning one readable grammar from raw sentences."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np

from inducta.core.errors import InductaError, check_choice
from inducta.core.option_types import Aim, CountMode, Direction, Effort, Family, SearchName
from inducta.core.protocols import CorpusLike, PathLike, ProgressCallback, Scheduler
from inducta.core.provenance import Provenance, compute_sha256
from inducta.data.reading import as_corpus
from inducta.execution.configuration import configure_run
from inducta.execution.runner import run_tasks
from inducta.grammar.grammar import Grammar
from inducta.induction.constituency.induce_trees import induce_tree_grammar
from inducta.induction.families import RuleCounts, detect_notation
from inducta.induction.long_lines import drop_long_lines
from inducta.induction.objective import Objective
from inducta.induction.result import Induction, RuleBits
from inducta.induction.scores.bayesian import LOG_2, Score
from inducta.induction.scores.registry import as_score
from inducta.induction.search import grow_prune, rescoring
from inducta.induction.search.baselines.registry import create_baseline_restarts
from inducta.induction.search.initialization import build_one_class_grammar
from inducta.induction.search.restart import Restart

_NO_WORD_ORDER_NOTE = (
    "The word order cannot be told from chance, so every bracketing is taken to be equally"
    " probable. The corpus may be too small."
)


def _compute_rule_bits(objective: Objective, best: rescoring.Contender) -> tuple[RuleBits, ...]:
    rules, words = rescoring.encode_grammar(objective, best.grammar)
    costs = objective.compute_rule_costs(list(rules), objective.select_notation(rules), len(words))
    nonzero_rules = (rule for rule in best.grammar.rules if rule.prob)
    bits = dict(zip(nonzero_rules, (costs / LOG_2).tolist(), strict=True))
    return tuple(
        RuleBits(rule, count, bits.get(rule, 0.0), abs(count * float(np.log2(rule.prob or 1))))
        for rule, count in zip(best.grammar.rules, best.uses, strict=True)
    )


def _run_search(
    search: SearchName,
    objective: Objective,
    notation: Literal["regular", "context-free"],
    grammar: RuleCounts | None,
    effort: Effort,
    seed: int,
) -> tuple[Sequence[Restart[Any]], bool]:
    """Run `search`, from `grammar` if given. Return its restarts and whether Ctrl-C stopped it."""
    if search == "grow-prune":
        config = grow_prune.SEARCH_CONFIGS[effort]
        restarts = grow_prune.create_restarts(objective, notation, config, seed, 0, grammar)
        return restarts, grow_prune.run_searches({notation: restarts}, "Searching")
    tasks = create_baseline_restarts(search, objective, notation, grammar, effort, seed)
    outcome = run_tasks(tasks, search, "Searching", holds_gil=True)
    outcome.wait_for_steps()
    return tasks, outcome.interrupted


def induce(
    corpus: CorpusLike,
    *,
    family: Family = "context-free",
    aim: Aim = "compression",
    direction: Direction | None = None,
    score: str | Score = "integrated",
    count: CountMode = "tokens",
    grammar: Grammar | PathLike | None = None,
    search: SearchName = "grow-prune",
    effort: Effort = "normal",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler | None = None,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> Induction:
    """Search `family` for the grammar that gives `corpus` the shortest description length.

    corpus : a `Corpus`, a path, or sentences.
    aim : with `trees`, learn constituent structure instead. `score` then only evaluates the result.
    direction : with `aim="trees"`, the branching direction. By default it is inferred.
    score : the name of a built-in score, or a `Score` instance.
    grammar : the initial grammar of the search, or its path.
    search : the search algorithm. With `none`, `grammar` is only fitted and scored.

    Ctrl-C stops the search and returns the best grammar so far.
    """
    check_choice("family", family, get_args(Family))
    check_choice("search", search, get_args(SearchName))
    check_choice("count", count, get_args(CountMode))
    check_choice("effort", effort, get_args(Effort))
    check_choice("aim", aim, get_args(Aim))
    if aim == "trees" and (family != "context-free" or grammar or search != "grow-prune"):
        raise InductaError('aim "trees" cannot be combined with family, grammar or search')
    if direction and aim != "trees":
        raise InductaError(f'direction "{direction}" requires aim "trees", got aim "{aim}"')
    corpus, needs_short_lines = as_corpus(corpus), family == "context-free" and search != "none"
    corpus = drop_long_lines(corpus) if needs_short_lines else corpus
    objective = Objective(corpus.weighted(count), as_score(score))
    grow_prune.check_score_supports(objective.score, [] if search == "none" else [family])
    if needs_short_lines:
        grow_prune.check_sentence_length(objective, "a context-free search")
    if grammar is not None and not isinstance(grammar, Grammar):
        grammar = Grammar.load(grammar)
    rules = rescoring.encode_grammar(objective, grammar)[0] if grammar else None
    if rules and search != "none" and family not in ("context-free", detect_notation(rules)):
        raise InductaError(f'family "{family}" cannot start from {detect_notation(rules)} rules')

    counts = objective.build_one_state_grammar()
    if family == "context-free":
        counts = build_one_class_grammar(objective)
    initial = objective.score_grammar(counts, objective.select_notation(counts))
    options: dict[str, object] = {"family": family, "aim": aim, "direction": direction}
    options |= {"score": objective.score.name, "count": count}
    options |= {"tokens": corpus.tokens, "search": search, "effort": effort}
    options["grammar"] = grammar and compute_sha256(grammar.to_text())[:12]
    provenance = Provenance(corpus.sha256, options, seed)
    restarts: Sequence[Restart[Any]] = ()
    interrupted, build_bracketing = False, None
    if aim == "trees":
        with configure_run(provenance, jobs, scheduler, checkpoint, progress):
            trees = induce_tree_grammar(
                corpus, direction=direction, count=count, effort=effort, seed=seed
            )
        interrupted, build_bracketing = trees.interrupted, trees.build_bracketing
        options["direction"] = trees.direction
        if not trees.has_word_order:
            corpus = replace(corpus, note=f"{_NO_WORD_ORDER_NOTE} {corpus.note}".strip())
        best = rescoring.score_derivations(objective, trees.grammar, trees.uses, aim)
    elif search == "none":
        if grammar is None:
            raise InductaError('search "none" requires a grammar to score')
        best = rescoring.score_fixed_grammar(objective, grammar, "given")
    elif family == "flat":
        flat = objective.score_grammar(objective.build_flat_grammar(), "flat")
        best = rescoring.build_contender(objective, flat)
    elif family == "one-state":
        best = rescoring.build_contender(objective, initial)
    else:
        with configure_run(provenance, jobs, scheduler, checkpoint, progress):
            restarts, interrupted = _run_search(search, objective, family, rules, effort, seed)
        candidates = filter(None, map(rescoring.find_covering_grammar, restarts))
        scored = [rescoring.rescore_grammar(objective, entry, interrupted) for entry in candidates]
        best = rescoring.build_contender(
            objective, max(scored or [initial], key=lambda h: h.log_posterior)
        )

    return Induction(
        best.grammar,
        best.family,
        -best.log_prior / LOG_2,
        abs(best.log_likelihood) / LOG_2,
        -initial.log_posterior / LOG_2,
        _compute_rule_bits(objective, best),
        best.coverage,
        corpus,
        provenance,
        tuple(restart.to_summary(family) for restart in restarts),
        interrupted,
        build_bracketing,
    )
