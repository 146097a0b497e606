"""`compare`: Bayesian selection among grammar families (Perfors, Tenenbaum and Regier 2011)."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

from inducta.core.errors import InductaError, check_choice, check_minimum
from inducta.core.option_types import CountMode, Effort, RepeatMode
from inducta.core.protocols import CorpusLike, PathLike, ProgressCallback, Scheduler
from inducta.core.provenance import Provenance, compute_sha256
from inducta.core.result import require_complete
from inducta.data.corpora.corpus import Corpus, Sentence
from inducta.data.reading import as_corpus
from inducta.execution.configuration import configure_run
from inducta.execution.context import enter_stage, run_with_checkpoint
from inducta.execution.task import spawn_rngs
from inducta.grammar.grammar import Grammar
from inducta.induction.comparison import evaluation
from inducta.induction.comparison.controls import MAX_EXCEEDING_FRACTION, Controls, sample_control
from inducta.induction.comparison.grammar_files import assign_unique_names
from inducta.induction.comparison.procedure import Procedure
from inducta.induction.comparison.ranking import Ranking, rank_grammars
from inducta.induction.comparison.result import AlternativeScoreResult, Comparison, SubcorpusResult
from inducta.induction.comparison.scoring import Scorer
from inducta.induction.long_lines import cut_into_pieces, drop_long_lines, has_long_lines
from inducta.induction.objective import Objective
from inducta.induction.scores.bayesian import Score
from inducta.induction.scores.registry import SCORES, as_score
from inducta.induction.search.grow_prune import SEARCH_CONFIGS, check_score_supports
from inducta.induction.search.rescoring import score_fixed_grammar
from inducta.language_models.hmm_gibbs import train_hmm
from inducta.stats.model_selection import select_model

GrammarsLike = Grammar | PathLike | Mapping[str, Grammar | PathLike] | Iterable[Grammar | PathLike]
_ALTERNATIVE_EM_ITERATIONS = 5
_PIECES_RUN, _SUBCORPUS_RUN, _CONTROL_RUN, _RESAMPLE_STREAM = 1, 2, 100, 1_000_000
"""The first index of each kind of run, which selects its random streams."""


def _load_grammars(grammars: GrammarsLike) -> dict[str, Grammar]:
    if isinstance(grammars, Grammar | str | os.PathLike):
        grammars = [grammars]
    if isinstance(grammars, Mapping):
        pairs = list(grammars.items())
    else:
        pairs = [("given" if isinstance(g, Grammar) else Path(g).stem, g) for g in grammars]
    loaded = [(name, g if isinstance(g, Grammar) else Grammar.load(g)) for name, g in pairs]
    return assign_unique_names(loaded)


def _read_test_corpus(test: CorpusLike, corpus: Corpus) -> Corpus:
    """Read `test` with the token type of `corpus`. Plain text is assumed to have that type."""
    is_tagged = corpus.tokens in ("tags", "categories")
    test = as_corpus(
        test,
        tokens=None if is_tagged else corpus.tokens,
        prefer_tags=is_tagged,
        classes_from=corpus if corpus.classes else None,
    )
    if test.tokens not in (corpus.tokens, "words"):
        cause = f"the test corpus was read as {test.tokens}, but the corpus as {corpus.tokens}"
        raise InductaError(cause, remedy="Read both with the same tokens")
    if corpus.classes and not (test.classes and test.classes.names == corpus.classes.names):
        cause = "the test corpus does not have the word classes of the corpus"
        raise InductaError(cause, remedy="Read it with classes_from=corpus")
    if not test.utterances:
        raise InductaError("the test corpus has no sentences")
    return drop_long_lines(test)


def _apply_alternative_score(
    corpus: Corpus, score: Score, ranking: Ranking
) -> AlternativeScoreResult:
    """Refit the grammars of `ranking` under the Bayesian score that `score` is not."""
    other = SCORES["perfors" if score.name == "integrated" else "integrated"]
    objective = Objective(corpus.types, other).reweight(ranking.fits[0].seating.tables)
    entries = [fit.contender for fit in Scorer(objective, infers_repeats=False).fit_baselines()]
    entries += [
        score_fixed_grammar(objective, fit.contender.grammar, "", _ALTERNATIVE_EM_ITERATIONS)
        for fit in ranking.fits
        if fit.contender.name != "flat" and not fit.chain
    ]
    selection = select_model([{entry.family: entry.log_posterior} for entry in entries])
    return AlternativeScoreResult(other.name, selection.winner, selection.margin)


def _select_resample_winner(
    procedure: Procedure,
    resample: Mapping[Sentence, int],
    grammars: Mapping[str, Grammar],
    index: int,
) -> str:
    """Return the best family for `resample`, after a quick search from `grammars`, if any."""
    ranking = rank_grammars(
        procedure.create_scorer(resample),
        grammars,
        procedure.config and SEARCH_CONFIGS["quick"],
        seed=procedure.seed,
        stream=_RESAMPLE_STREAM + 1 + index,
        label=f"Resample {index + 1}",
    )
    return require_complete(ranking).verdict.winner


def _compute_control_lead(
    procedure: Procedure, control: Mapping[Sentence, int], index: int
) -> float:
    """Return the context-free lead on `control`, omitting any grammar that parses none of it."""
    grammars = {
        name: grammar
        for name, grammar in procedure.grammars.items()
        if grammar.build_chart(control).compute_parsed_mask().any()
    }
    procedure = replace(procedure, grammars=grammars)
    ranking, _ = procedure.run(control, _CONTROL_RUN + index, f"Control {index + 1}")
    return require_complete(ranking).context_free_lead


def _rank_subcorpus(
    procedure: Procedure, label: str, corpus: Corpus, index: int
) -> SubcorpusResult:
    with enter_stage(f"subcorpus-{index}"):
        return SubcorpusResult(label, corpus, procedure.run(corpus.types, index, label)[0])


def _iter_subcorpora(
    result: Comparison, procedure: Procedure, by: evaluation.SubcorpusOrder
) -> Iterator[Comparison]:
    """Yield `result` with the ranking of one more subcorpus each time."""
    subcorpora = evaluation.build_nested_subcorpora(result.corpus, by)
    for index, (label, subcorpus) in enumerate(subcorpora, _SUBCORPUS_RUN):
        part = _rank_subcorpus(procedure, label, subcorpus, index)
        yield (result := replace(result, parts=(*result.parts, part)))
        require_complete(part.ranking)
    whole = SubcorpusResult("whole corpus", result.corpus, result.ranking)
    yield replace(result, parts=(*result.parts, whole))


def _iter_controls(result: Comparison, procedure: Procedure, count: int) -> Iterator[Comparison]:
    """Yield `result` with one more of `count` controls each time, and the updated verdict."""
    ranking, corpus = result.ranking, result.corpus
    tested = result.pieces or SubcorpusResult("", corpus, ranking)
    fits = (tested.ranking if result.pieces else result.standard or ranking).fits
    source = next((f for f in fits if f.contender.family in ("regular", "one-state")), fits[0])
    controls = Controls(source.contender.name, tested.ranking.context_free_lead)
    for index, rng in enumerate(spawn_rngs(procedure.seed, count, _RESAMPLE_STREAM - 1)):
        control = sample_control(source, tested.corpus.kept, rng)
        compute_lead = partial(_compute_control_lead, procedure, control, index)
        lead = run_with_checkpoint(f"control-{index}", compute_lead)
        controls = replace(controls, leads=(*controls.leads, lead))
        verdict = ranking.verdict
        if (
            verdict.winner == "context-free"
            and controls.exceeding_count > MAX_EXCEEDING_FRACTION * count
        ):
            verdict = verdict.add_doubt("controls", source.contender.family)
        yield replace(result, controls=controls, ranking=replace(ranking, verdict=verdict))


def _iter_resamples(result: Comparison, procedure: Procedure, count: int) -> Iterator[Comparison]:
    """Yield `result` with the winner of one more of `count` bootstrap resamples each time."""
    grammars = procedure.grammars
    if procedure.config:
        contenders = [fit.contender for fit in reversed(result.ranking.fits) if not fit.chain]
        grammars = {f"best {entry.family}": entry.grammar for entry in contenders}
    for index, rng in enumerate(spawn_rngs(procedure.seed, count, _RESAMPLE_STREAM)):
        resample = evaluation.resample_corpus(result.corpus, rng)
        select = partial(_select_resample_winner, procedure, resample, grammars, index)
        winner = run_with_checkpoint(f"resample-{index}", select)
        yield (result := replace(result, wins=result.wins + Counter([winner])))


def compare(
    corpus: CorpusLike,
    grammars: GrammarsLike = (),
    *,
    score: str | Score = "integrated",
    count: RepeatMode = "inferred",
    hmm: bool = False,
    search: bool = True,
    by: evaluation.SubcorpusOrder | None = None,
    test: CorpusLike | None = None,
    bootstrap: int = 0,
    effort: Effort = "normal",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler | None = None,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
    controls: int = 0,
) -> Comparison:
    """Find the best flat, one-state, regular and context-free model of `corpus`, and rank them.

    corpus : a `Corpus`, a path, or sentences. Tagged English is read as categories.
    grammars : your grammars or their paths. Each is scored unchanged, and after a search from it.
    count : whether a repeated sentence counts once (`types`), each time (`tokens`), or as often as
        a model of repetition infers.
    hmm : whether to include the regular grammar of a Bayesian trigram HMM.
    search : if false, only `grammars`, Markov chains and the two simplest grammars are scored.
    by : repeat the comparison on nested subcorpora, selected by `age` or `frequency`.
    test : a held-out corpus, on which the grammars are scored without refitting.
    bootstrap : the number of resamples of the utterances on which to repeat the comparison.
    controls : the number of samples from the best finite-state model on which to repeat it.

    Ctrl-C stops the comparison and returns the best grammars so far.
    """
    check_choice("count", count, get_args(RepeatMode))
    check_choice("by", by or "age", get_args(evaluation.SubcorpusOrder))
    check_choice("effort", effort, get_args(Effort))
    check_minimum("bootstrap", bootstrap, 0)
    check_minimum("controls", controls, 0)
    corpus, score = drop_long_lines(as_corpus(corpus, prefer_tags=True)), as_score(score)
    check_score_supports(score, ["flat", "one-state", *["regular", "context-free"] * search])
    named = _load_grammars(grammars)
    test = None if test is None else _read_test_corpus(test, corpus)
    options: dict[str, object] = {"score": score.name, "count": count, "tokens": corpus.tokens}
    options |= {"effort": effort, "search": search, "hmm": hmm, "by": by, "bootstrap": bootstrap}
    options["grammars"] = {name: compute_sha256(named[name].to_text())[:12] for name in named}
    provenance = Provenance(corpus.sha256, options | {"controls": controls}, seed)

    with configure_run(provenance, jobs, scheduler, checkpoint, progress):
        if hmm:
            hmm_count: CountMode = "types" if count == "types" else "tokens"
            model = require_complete(train_hmm(corpus, count=hmm_count, effort=effort, seed=seed))
            named = assign_unique_names([*named.items(), ("hmm", model.to_regular_grammar())])
        procedure = Procedure(score, count, named, SEARCH_CONFIGS[effort] if search else None, seed)
        needs_pieces = search and has_long_lines(corpus)
        on_lines = replace(procedure, families=("regular",)) if needs_pieces else procedure
        ranking, standard = on_lines.run(corpus.types)
        standard_if_other = None if standard is ranking else standard
        result = Comparison(
            corpus, ranking, provenance, ranking.interrupted, standard=standard_if_other
        )
        try:
            require_complete(ranking)
            result = replace(
                result,
                telling=evaluation.find_discriminating_sentences(corpus, ranking),
                second_opinion=_apply_alternative_score(corpus, score, ranking),
            )
            if test:
                training = on_lines.create_scorer(corpus.types).corpus
                scores = evaluation.score_test(ranking, training, test, count == "types")
                result = replace(result, test=scores)
            if needs_pieces:
                procedure = replace(procedure, grammars={})
                cut = cut_into_pieces(corpus, *spawn_rngs(seed, 1, _RESAMPLE_STREAM - 2))
                pieces = _rank_subcorpus(procedure, "Pieces", cut, _PIECES_RUN)
                result = replace(result, pieces=pieces)
                require_complete(pieces.ranking)
            for partial_result in _iter_controls(result, procedure, controls):
                result = partial_result
            for partial_result in _iter_subcorpora(result, on_lines, by) if by else ():
                result = partial_result
            for partial_result in _iter_resamples(result, on_lines, bootstrap):
                result = partial_result
        except KeyboardInterrupt:
            return replace(result, interrupted=True)
    return result
