"""Stolcke's Bayesian model merging: a beam search that generalizes a grammar of the corpus.

A merge identifies two nonterminals, and a chunk adds a nonterminal for a sequence. Both transfer
the rule counts, so a candidate is scored without parsing. A chunk rarely improves the score until
a merge follows, so the search continues for several levels after the last improvement.
A regular search begins with the prefix tree of the corpus, and only merges.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from inducta.core.option_types import Effort
from inducta.grammar.integer_rules import START, IntegerRule, count_nonterminals
from inducta.induction.families import Notation, RuleCounts
from inducta.induction.objective import Hypothesis, Objective
from inducta.induction.search import transformations
from inducta.induction.search.baselines.base import check_size, reparse_corpus
from inducta.induction.search.restart import Restart, SearchState

MAX_TOKENS, MAX_NONTERMINALS = 1_000, 60


@dataclass(frozen=True)
class BeamConfig:
    """The limits of the beam search, chosen empirically."""

    width: int  # grammars kept per level
    max_stalled_levels: int  # the search ends after this many levels without improvement
    max_chunk_length: int = 4  # symbols
    em_iterations: int = 3  # per grammar that is kept
    half_progress_level: int = 20  # scales the progress bar, since the depth is not known


_CONFIGS = {"quick": BeamConfig(1, 3), "normal": BeamConfig(4, 6), "thorough": BeamConfig(16, 12)}


class Edit(NamedTuple):
    """A merge of two `symbols`, or, if `chunk_head` is given, a chunk of them with that head."""

    counts: RuleCounts
    symbols: tuple[int, ...]
    chunk_head: int | None = None

    def build_grammar(self) -> RuleCounts:
        """Return the edited, normalized grammar."""
        if self.chunk_head is None:
            counts = transformations.merge_nonterminals(self.counts, *self.symbols)
        else:
            counts = transformations.fold_sequence(self.counts, self.symbols, self.chunk_head, 1.0)
        return transformations.normalize_grammar(counts)


def _list_edits(counts: RuleCounts, notation: Notation, max_length: int) -> list[Edit]:
    """Return every merge, and every chunk of a repeated sequence of up to `max_length` symbols.

    A repeated right-hand side of any length is also chunked under its rule's left-hand side.
    """
    new_symbol = count_nonterminals(counts)
    edits = [Edit(counts, pair) for pair in combinations(range(new_symbol), 2)]
    if notation == "context-free":
        sequences = Counter(
            rule[start:end]
            for rule in counts
            for start, end in combinations(range(1, len(rule) + 1), 2)
            if end - start > 1
        )
        repeated = [sequence for sequence, count in sequences.items() if count > 1]
        edits += [Edit(counts, rhs, new_symbol) for rhs in repeated if len(rhs) <= max_length]
        edits += [Edit(counts, rule[1:], rule[0]) for rule in counts if sequences[rule[1:]] > 1]
    return edits


def build_corpus_grammar(objective: Objective) -> RuleCounts:
    """Return a grammar with one preterminal per word, and one start rule per sentence type."""
    entries: list[tuple[IntegerRule, float]] = []
    for (_, *words), count in objective.build_flat_grammar().items():
        entries.append(((START, *(-word for word in words)), count))
        entries += [((-word, word), count) for word in words]
    return transformations.merge_duplicate_rules(entries)


def build_prefix_tree(objective: Objective) -> RuleCounts:
    """Return the regular grammar with one nonterminal per proper prefix of a sentence."""
    states: dict[tuple[int, int], int] = {}
    entries: list[tuple[IntegerRule, float]] = []
    for (state, *words), count in objective.build_flat_grammar().items():
        for word in words[:-1]:
            next_state = states.setdefault((state, word), len(states) + 1)
            entries.append(((state, word, next_state), count))
            state = next_state
        entries.append(((state, *words[-1:]), count))
    return transformations.merge_duplicate_rules(entries)


@dataclass
class BeamState(SearchState):
    """The position in one level. `beam` holds the best results of `edits[:edit_index]`."""

    beam: list[Hypothesis]
    edits: list[Edit] = field(default_factory=list)
    edit_index: int = 0
    level: int = 0
    last_improvement_level: int = 0


@dataclass
class BeamSearch(Restart[BeamState]):
    """The deterministic beam search."""

    config: BeamConfig

    def __post_init__(self) -> None:
        self._begin_level()

    @property
    def progress(self) -> float:
        """An estimate, which approaches 1 as the level increases."""
        level = self.state.level
        return 1.0 if self.state.converged else level / (level + self.config.half_progress_level)

    def step(self) -> None:
        """Score one edit, or begin the next level after the last edit."""
        state = self.state
        state.step_count += 1
        if state.edit_index == len(state.edits):
            return self._begin_level()
        counts = state.edits[state.edit_index].build_grammar()
        if all(counts.keys() != other.counts.keys() for other in state.beam):
            beam = [*state.beam, self.objective.score_grammar(counts, self.notation)]
            state.beam = sorted(beam, key=lambda other: -other.log_posterior)[: self.config.width]
        state.edit_index += 1

    def _begin_level(self) -> None:
        """Reparse with each grammar of the beam, which removes redundant rules, and list edits."""
        state, config, notation, beam = self.state, self.config, self.notation, self.state.beam
        state.level, state.beam, state.edits, state.edit_index = state.level + 1, [], [], 0
        for counts in (entry.counts for entry in beam):
            if parent := reparse_corpus(self.objective, counts, notation, config.em_iterations):
                if state.update_best(parent):
                    state.last_improvement_level = state.level
                state.edits += _list_edits(parent.counts, notation, config.max_chunk_length)
        stalled_levels = state.level - state.last_improvement_level
        state.converged = not state.edits or stalled_levels >= config.max_stalled_levels


def create_beam_search(objective: Objective, notation: Notation, effort: Effort) -> BeamSearch:
    """Check the corpus size, and return the search at its first level."""
    is_regular, token_count = notation == "regular", objective.unweighted_token_count
    check_size("chunk-merge", "tokens in distinct sentences", token_count, MAX_TOKENS)
    counts = build_prefix_tree(objective) if is_regular else build_corpus_grammar(objective)
    unit = "distinct prefixes" if is_regular else "distinct words"
    check_size("chunk-merge", unit, count_nonterminals(counts) - 1, MAX_NONTERMINALS)
    state = BeamState([objective.score_grammar(counts, notation)])
    return BeamSearch(objective, notation, state, _CONFIGS[effort])
