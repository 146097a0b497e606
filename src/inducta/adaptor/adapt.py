"""`adapt`: training any adaptor grammar on a corpus or a stream."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Unpack

from inducta.adaptor.compiled_grammar import CompiledGrammar
from inducta.adaptor.fitting import fit_grammar
from inducta.adaptor.grammar import AdaptorGrammar, as_adaptor_grammar
from inducta.adaptor.inference.options import Budget, InferenceKeywords, parse_options
from inducta.adaptor.inference.proposals.parser import Parser
from inducta.adaptor.inference.sample_counts import TreeCounts
from inducta.adaptor.inference.variational import VariationalLearner
from inducta.adaptor.model import Adaptation, AdaptorModel, decode_trees
from inducta.core.errors import InductaError
from inducta.core.option_types import TokenType
from inducta.core.protocols import CorpusLike, PathLike, SentenceLike
from inducta.core.ragged_array import RaggedArray
from inducta.data.aligned_lines import AlignedLines, as_aligned_lines
from inducta.data.corpora.corpus import as_sentence

_BUDGET, _DEFAULT_TEMPERATURE = Budget(0.22, has_long_chains=True), 1.6
"""Chains mix slowly, so a short run needs annealing, and length more than number."""


def adapt(
    grammar: AdaptorGrammar | AdaptorModel | PathLike,
    corpus: CorpusLike | AlignedLines,
    *,
    tokens: TokenType | None = None,
    **options: Unpack[InferenceKeywords],
) -> Adaptation:
    """Train `grammar` on `corpus`, and return the most probable tree of each line.

    grammar : text or a path in py-cfg's format. A trained model is applied without training.
    corpus : a path, or lines of terminals.
    tokens : how lines are split into terminals.
    options : the fields of `Inference`, such as `sweeps`, `chains`, `method` and `seed`.
    """
    settings, lines = parse_options(options), as_aligned_lines(corpus, tokens=tokens)
    if isinstance(grammar, AdaptorModel):
        return grammar.analyse(lines, seed=settings.seed)
    grammar = as_adaptor_grammar(grammar)
    if settings.method == "mcmc" and not (settings.sweeps or settings.anneal):
        settings = replace(settings, anneal=_DEFAULT_TEMPERATURE)
    fit = fit_grammar(
        grammar,
        lines.symbols,
        settings,
        TreeCounts,
        times=lines.frequencies,
        file=lines.name,
        budget=_BUDGET,
    )
    if not fit.counts.counts:
        raise InductaError("the grammar derives no line of the corpus", file=lines.name)
    analyses = decode_trees(fit.model.parser, lines.symbols, fit.counts)
    return Adaptation(lines.symbols, analyses, fit.model, fit.run, fit.provenance)


def adapt_stream(
    grammar: AdaptorGrammar | PathLike,
    lines: Iterable[SentenceLike],
    **options: Unpack[InferenceKeywords],
) -> AdaptorModel:
    """Train `grammar` by online variational inference, reading `lines` once without storing them.

    lines : an open file or a generator of any length, ideally in random order.
    options : the fields of `Inference`, except `sweeps` and `checkpoint`.
    """
    settings = parse_options(options | {"method": "variational"})
    if settings.sweeps or settings.checkpoint or isinstance(lines, str):
        raise InductaError("lines must be an iterable of lines, without sweeps or checkpoint")
    parser = Parser(CompiledGrammar(as_adaptor_grammar(grammar)), settings.parser)
    learner, compiled = VariationalLearner(parser, settings), parser.compiled
    numbered = (pair for pair in enumerate(map(as_sentence, lines), 1) if pair[1])
    while batch := list(islice(numbered, learner.batch_size)):
        for line_number, line in batch:
            parser.check_length(len(line), line_number)
            parser.check_terminals(line, line_number)
        encoded = RaggedArray.from_sequences([compiled.encode(line) for _, line in batch])
        learner.update_parameters(encoded)
    return AdaptorModel(parser, learner.tables)
