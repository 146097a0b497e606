"""Control corpora: samples from the best finite-state model, on which a comparison is repeated."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from inducta.core.result import JsonObject
from inducta.data.corpora.corpus import Sentence
from inducta.induction.comparison.scoring import Fit
from inducta.induction.search.grow_prune import MAX_SENTENCE_LENGTH

MAX_EXCEEDING_FRACTION = 0.05
"""A context-free verdict is withdrawn if more of the controls reach the corpus's lead."""


@dataclass(frozen=True)
class Controls:
    """The context-free lead, in nats over the best other family, on the corpus and its controls.

    source : the name of the model that the controls were sampled from.
    lead, leads : -inf where no context-free grammar was found.
    """

    source: str
    lead: float
    leads: tuple[float, ...] = ()

    @property
    def exceeding_count(self) -> int:
        """The number of controls whose lead is at least the corpus's."""
        return sum(lead >= self.lead for lead in self.leads)

    @property
    def p_value(self) -> float:
        """The Monte Carlo probability of the corpus's lead, if `source` had generated it."""
        return (1 + self.exceeding_count) / (1 + len(self.leads))

    def to_json(self) -> JsonObject:
        """Return the fields and `p_value`, with None for an infinite lead."""
        lead, *leads = (n if math.isfinite(n) else None for n in (self.lead, *self.leads))
        return {"source": self.source, "lead": lead, "leads": leads, "p_value": self.p_value}


def sample_control(source: Fit, size: int, rng: np.random.Generator) -> Counter[Sentence]:
    """Sample `size` utterances from `source`, with repeats as in its seating."""
    process, (table_seed, sentence_seed) = source.seating.process, rng.integers(1 << 31, size=2)
    tables = process.sample_tables(size, seed=int(table_seed)) if process else range(size)
    grammar = source.contender.completed or source.contender.grammar
    sentences = grammar.sample(max(tables) + 1, seed=int(sentence_seed))
    return Counter(sentences[table][:MAX_SENTENCE_LENGTH] for table in tables)
