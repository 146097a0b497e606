"""Scoring grammars on one subcorpus: as written, after local search, and induced from scratch."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from inducta.core.option_types import CountMode
from inducta.core.result import require_complete
from inducta.data.corpora.corpus import Corpus
from inducta.execution.context import run_with_checkpoint
from inducta.grammar.grammar import Grammar
from inducta.induction.comparison.ranking import rank_grammars
from inducta.induction.comparison.scoring import Scorer
from inducta.induction.comparison.searches import Searches
from inducta.induction.families import SearchSpace
from inducta.induction.objective import Objective
from inducta.induction.scores.registry import as_score
from inducta.induction.search.grow_prune import SearchConfig, create_restarts
from inducta.language_models.hmm_gibbs import train_hmm
from inducta.stats.model_selection import ModelSelectionResult, select_model
from inducta.studies.frame import Settings
from inducta.studies.poverty_of_stimulus.reference_grammars import build_reference_grammars

SCORES = ("integrated", "perfors")
_DISPLAY_NAMES = {
    "flat": "FLAT",
    "one-state": "1-ST",
    "regular": "REG, found",
    "context-free": "CFG, found",
}
_SEARCH_SPACES: tuple[SearchSpace, ...] = ("regular", "context-free")
_HMM_STATES = 10


class Entry(NamedTuple):
    """The score of one grammar."""

    name: str
    family: str
    log_prior: float
    log_likelihood: float
    coverage: float
    rule_count: int
    text: str
    """The serialized grammar; empty for the flat grammar."""

    @property
    def log_posterior(self) -> float:
        """The unnormalized log posterior probability."""
        return self.log_prior + self.log_likelihood

    @property
    def is_searched(self) -> bool:
        """Whether a search produced the grammar, which `name` then states after a comma."""
        return "," in self.name


@dataclass(frozen=True)
class Ranking:
    """The grammars of one subcorpus under one score, best first."""

    label: str
    corpus: Corpus
    entries: tuple[Entry, ...]

    def __getitem__(self, name: str) -> Entry:
        return next(entry for entry in self.entries if entry.name == name)

    def select_family(self, include_searched: bool = True) -> ModelSelectionResult:
        """Compare each family's best grammar; only the written ones unless `include_searched`."""
        log_posteriors: dict[str, float] = {}
        for entry in self.entries:
            if include_searched or not entry.is_searched:
                log_posteriors.setdefault(entry.family, entry.log_posterior)
        return select_model([log_posteriors])


type Rankings = dict[str, Ranking]
"""The ranking of one subcorpus under each of `SCORES`."""


def _iter_entries(
    objective: Objective, grammars: Mapping[str, Grammar], score: str, settings: Settings
) -> Iterator[Entry]:
    """Yield the baselines, grammars induced from scratch, and `grammars` with their refinements."""
    step_count, seed = settings.sizes["steps"], settings.seed
    config = SearchConfig(2, 4 * step_count, 2)
    searches: Searches = {
        space: create_restarts(objective, space, config, seed) for space in _SEARCH_SPACES
    }
    scorer, config = Scorer(objective, infers_repeats=False), SearchConfig(1, step_count, 1)
    ranking = rank_grammars(scorer, grammars, config, searches, seed=seed, stage=score)
    for scored in (fit.contender for fit in require_complete(ranking).fits if not fit.chain):
        yield Entry(
            _DISPLAY_NAMES.get(scored.name, scored.name),
            *(scored.family, scored.log_prior, scored.log_likelihood, scored.coverage),
            len(scored.grammar.coded),
            "" if scored.name == "flat" else scored.grammar.to_text(),
        )


def rank_subcorpus(
    label: str, corpus: Corpus, core: Corpus, settings: Settings, count: CountMode = "types"
) -> Rankings:
    """Rank every grammar on `corpus`. "REG + noise" is derived from `core`, its frequent types."""

    def score_grammars() -> dict[str, list[Entry]]:
        grammars = build_reference_grammars(corpus)
        grammars["REG + noise"] = build_reference_grammars(core)["REG-N"]
        hmm = require_complete(
            train_hmm(corpus, states=_HMM_STATES, count=count, effort="quick", seed=settings.seed)
        )
        grammars["HMM"] = hmm.to_regular_grammar()
        sample = list(corpus.types)[:2000]
        usable = {name: model for name, model in grammars.items() if any(model.parses(sample))}
        entries = {}
        for score in SCORES:
            objective = Objective(corpus.weighted(count), as_score(score))
            entries[score] = list(_iter_entries(objective, usable, score, settings))
        return entries

    entries_by_score = run_with_checkpoint(f"rank-{count}-{corpus.sha256}", score_grammars)
    return {
        score: Ranking(label, corpus, tuple(sorted(entries, key=lambda e: -e.log_posterior)))
        for score, entries in entries_by_score.items()
    }
