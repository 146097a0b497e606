"""The first stage of `segment` and `morphs`: a grammar's samples, either new or from a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Self

import numpy as np

from inducta.adaptor.fitting import fit_grammar
from inducta.adaptor.grammar import AdaptorGrammar
from inducta.adaptor.inference.options import FULL_BUDGET, Budget, Inference
from inducta.adaptor.inference.sample_counts import StartCounts
from inducta.adaptor.model import AdaptorModel
from inducta.adaptor.segmentation.base import UnitModel
from inducta.adaptor.segmentation.crf.evidence import PREDICTED, Evidence, Samples
from inducta.adaptor.segmentation.crf.model import BoundaryModel, fit_boundary_model
from inducta.adaptor.segmentation.crf.prior import SAMPLES, load_prior
from inducta.adaptor.segmentation.levels import LevelPatterns, group_by_level, to_samples
from inducta.core.array_types import Ints
from inducta.core.provenance import Provenance, compute_sha256
from inducta.data.corpora.corpus import Sentence
from inducta.stats.mcmc_diagnostics import SamplerDiagnostics


@dataclass(frozen=True)
class SampledCorpus:
    """The trained grammar `adaptor` of the model `name`, and its `samples` at each of `levels`.

    is_default : whether to use the built-in weights that were fitted to this grammar.
    """

    adaptor: AdaptorModel
    name: str
    is_default: bool
    levels: Sequence[str]
    samples: Samples
    run: SamplerDiagnostics | None
    provenance: Provenance

    @classmethod
    def from_grammar(
        cls,
        grammar: AdaptorGrammar,
        lines: Sequence[Sentence],
        patterns: LevelPatterns,
        options: Inference,
        *,
        name: str,
        default_budget: Budget | None,
        file: str | None,
        times: Sequence[int] | None = None,
        observed: Sequence[tuple[str, Sentence]] = (),
    ) -> Self:
        """Train `grammar` on `lines`. `file`, `times` and `observed` are as in `fit_grammar`.

        default_budget : the budget if `grammar` is the default model, and otherwise None.
        """
        groups = group_by_level(grammar.nonterminals, patterns)
        posterior = fit_grammar(
            grammar,
            lines,
            options,
            partial(StartCounts, list(groups.values())),
            times=times,
            units=list(dict.fromkeys(chain.from_iterable(groups.values()))),
            observed=observed,
            file=file,
            model_name=name,
            budget=default_budget or FULL_BUDGET,
        )
        samples, outcome = to_samples(posterior.counts), (posterior.run, posterior.provenance)
        # The default boundary model would delay Ctrl-C.
        is_default = default_budget is not None and not posterior.run.interrupted
        return cls(posterior.model, name, is_default, list(groups), samples, *outcome)

    @classmethod
    def from_model(cls, model: UnitModel, lines: Sequence[Sentence], seed: int) -> Self:
        """Extend the samples in `model` to `lines`, omitting what its boundary model learned."""
        evidence = model.boundary_model.evidence
        levels = [level for level in evidence.levels if level != PREDICTED]
        stored = model.sample_levels([*evidence.samples, *lines], seed)
        samples = {line: probs[: len(levels)] for line, probs in stored.items()}
        provenance = Provenance(compute_sha256(repr(list(samples))), {"model": model.name}, seed)
        is_default = PREDICTED in evidence.levels
        return cls(model.adaptor, model.name, is_default, levels, samples, None, provenance)

    def fit_boundaries(
        self,
        default_prior: str,
        vowels: Sequence[str],
        known: Mapping[Sentence, Ints],
        dictionary: Mapping[Sentence, Sequence[int]],
    ) -> BoundaryModel:
        """Fit a boundary model to the samples and to what the user knows; see `Evidence`."""
        samples = dict(self.samples)
        for line in known:  # the grammar may not derive it
            samples.setdefault(line, np.zeros((len(self.levels), len(line)), np.uint8))
        evidence = Evidence(self.levels, samples, vowels, known, dictionary)
        return fit_boundary_model(
            evidence, load_prior(default_prior if self.is_default else SAMPLES)
        )

    def build_provenance(self, knowledge: object) -> Provenance:
        """Return the provenance, with an input hash that also covers any `knowledge`."""
        if not knowledge:
            return self.provenance
        input_sha256 = compute_sha256(repr((self.provenance.input_sha256, knowledge)))
        return replace(self.provenance, input_sha256=input_sha256)
