"""The result of `sample_grammars`: posterior samples, and the posterior predictive model."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import groupby
from textwrap import fill

import numpy as np

from inducta.core.formatting import format_count, format_table
from inducta.core.protocols import CorpusLike, SentenceLike
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.corpora.corpus import Corpus, Sentence
from inducta.data.reading import as_corpus
from inducta.grammar.grammar import Grammar
from inducta.induction.posterior.chain import GrammarSample
from inducta.induction.posterior.mixture import build_mixture
from inducta.induction.posterior.prior import SampledFamily
from inducta.stats.mcmc_diagnostics import SamplerDiagnostics


def _format_range(values: list[float]) -> str:
    minimum, maximum = (f"{round(value, 2):,g}" for value in (min(values), max(values)))
    return minimum if minimum == maximum else f"{minimum} to {maximum}"


@dataclass(frozen=True, repr=False)
class Posterior:
    """Grammars sampled from the posterior. As a language model, it is their mixture.

    weights : equal, because a chain visits grammars in proportion to their posterior.
    run : the length of the chains, and the convergence of their log joint probability.
    """

    samples: tuple[GrammarSample, ...]
    weights: tuple[float, ...]
    family: SampledFamily
    corpus: Corpus
    provenance: Provenance
    run: SamplerDiagnostics

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl-C stopped the sampling early."""
        return self.run.interrupted

    @property
    def grammars(self) -> tuple[Grammar, ...]:
        """The grammar of each sample."""
        return tuple(sample.grammar for sample in self.samples)

    @cached_property
    def grammar(self) -> Grammar:
        """The mixture as one grammar, whose start rules select a sample."""
        return build_mixture(self.grammars, self.weights)

    def log_prob(self, sentence: SentenceLike) -> float:
        """Return the log of the probability of `sentence`, averaged over the grammars."""
        return self.log_probs([sentence])[0]

    def log_probs(self, corpus: CorpusLike) -> list[float]:
        """Return the `log_prob` of each sentence of `corpus`, faster than separate calls."""
        corpus = as_corpus(corpus)
        log_probs = np.array([grammar.log_probs(corpus) for grammar in self.grammars])
        return list(np.logaddexp.reduce(log_probs.T + np.log(self.weights), axis=1).tolist())

    @property
    def vocabulary(self) -> Collection[str]:
        """The words of the corpus, and `<unk>`."""
        return self.grammars[0].vocabulary

    def surprisal(self, sentence: SentenceLike) -> list[float]:
        """Return -log2 P(token | preceding tokens) for each token and for the sentence end."""
        return self.grammar.surprisal(sentence)

    def surprisals(self, corpus: CorpusLike) -> list[list[float]]:
        """Return the `surprisal` of each sentence of `corpus`."""
        return self.grammar.surprisals(corpus)

    def sample(self, n: int = 1, *, seed: int = 0) -> list[Sentence]:
        """Sample `n` sentences from the mixture."""
        return self.grammar.sample(n, seed=seed)

    def description(self) -> str:
        """Return a summary in a few sentences, with the diagnostics on a separate line."""
        corpus = self.corpus
        sentences = [
            f"{len(self.samples)} {self.family} grammars from the posterior, of equal weight, for"
            f" {format_count(corpus.kept, 'sentence')} ({format_count(len(corpus.types), 'type')}),"
            f" counted as {self.provenance.options['count']}."
        ]
        if self.interrupted:
            sentences.append(
                "Sampling was interrupted; these are the samples so far or, if there were none,"
                " the last states of the chains."
            )
        return f"{' '.join([*sentences, corpus.note]).strip()}\n{self.run}"

    def to_json(self) -> JsonObject:
        """Return the result as JSON-serializable values."""
        return {
            "family": self.family,
            **{key: self.provenance.options[key] for key in ("count", "tokens")},
            "samples": [
                vars(sample) | {"weight": weight, "grammar": sample.grammar.to_text()}
                for sample, weight in zip(self.samples, self.weights, strict=True)
            ],
            "run": asdict(self.run),
            "dropped": self.corpus.dropped,
            **serialize_metadata(self),
        }

    def __str__(self) -> str:
        keys, rows = ("nonterminals", "rules", "concentration"), []
        for chain, group in groupby(self.samples, lambda sample: sample.chain):
            samples = list(group)
            ranges = (_format_range([getattr(sample, key) for sample in samples]) for key in keys)
            rows.append([str(chain + 1), str(len(samples)), *ranges])
        table = format_table(["Chain", "Samples", *map(str.capitalize, keys)], rows)
        summary, _, diagnostics = self.description().rpartition("\n")
        return f"{table}\n\n{fill(summary, 100)}\n{diagnostics}"

    __repr__ = __str__
