"""Setting binary parameters by description length, and by Yang's variational learner."""

import math
import os
import re
from collections import Counter
from dataclasses import dataclass
from itertools import compress, product

import numpy as np
from scipy.special import softmax

from inducta.acquisition import common
from inducta.core.array_types import Bools, Floats
from inducta.core.errors import InductaError, add_error_location, check_choice, check_range
from inducta.core.formatting import format_table
from inducta.core.protocols import CorpusLike, PathLike
from inducta.core.provenance import Provenance, compute_sha256
from inducta.data.corpora.corpus import Sentence
from inducta.data.input_files import EXAMPLE_PREFIX, decode_file, read_example
from inducta.data.reading import as_corpus
from inducta.execution.task import spawn_rngs
from inducta.grammar.grammar import Grammar
from inducta.stats import dirichlet
from inducta.stats.model_selection import ModelSelectionMixin, ModelSelectionResult, select_model
from inducta.storage.file_input import read_file

MAX_PARAMETERS = 12
_MARKED_PROB = 1 / 3  # so that a marked value costs one bit more
_EM_ITERATIONS, _VARIATIONAL_STEPS, _LEARNING_RATE = 3, 5000, 0.02
_DECLARATION = re.compile(r"\s*parameter\s+([\w-]+)\s*=\s*([\w-]+)\s*\|\s*([\w-]+)\s*(#.*)?")
_KEYWORD = re.compile(r"""\s*parameter\s+\w|(?:[^#'"]|'[^']*'|"[^"]*")*\sif\s""")
_CONDITIONAL = re.compile(r"([^#]*?)\s+if\s+((?:[\w-]+\s*=\s*[\w-]+[\s,]*)+)(#.*)?")


@dataclass(frozen=True, eq=False, repr=False)
class ParameterSetting(common.LearningResult, ModelSelectionMixin):
    """The verdict among the settings, each named as in `head=final subject=first`, and `none`.

    bits : the description length under each setting, shortest first.
    posterior : by parameter and value, the probability given that some setting is right.
    variational : by parameter and value, the final weight of Yang's learner.
    grammar, coverage : the best setting's grammar, and the fraction of sentences that it parses.
    """

    verdict: ModelSelectionResult
    bits: dict[str, float]
    posterior: dict[str, dict[str, float]]
    variational: dict[str, dict[str, float]]
    grammar: Grammar
    coverage: float

    def __str__(self) -> str:
        rows = [
            (name, value, f"{probs[value]:.3f}", f"{self.variational[name][value]:.3f}")
            for name, probs in self.posterior.items()
            for value in [max(probs, key=probs.__getitem__)]
        ]
        table = format_table(("parameter", "value", "probability", "Yang's weight"), rows, 2)
        return f"{self.verdict}\n{table}\nSentences parsed: {self.coverage:.1%}."


def read_parameter_space(
    source: PathLike, encoding: str | None = None
) -> tuple[dict[str, tuple[str, ...]], dict[str, Grammar]]:
    """Return each parameter's (unmarked, marked) values, and the grammar of each named setting."""
    text, file = os.fspath(source), None
    if "\n" not in text:
        data = read_example(text, ".space") if text.startswith(EXAMPLE_PREFIX) else read_file(text)
        text, file = decode_file(data, encoding, allow_workbook=False).text, data.name
    declarations = list(map(_DECLARATION.fullmatch, text.splitlines()))
    parameters = {match[1]: match.group(2, 3) for match in declarations if match}
    rules: list[tuple[str, set[tuple[str, str]]]] = []  # one per line, to preserve line numbers
    for number, line in enumerate(text.splitlines(), 1):
        match = _CONDITIONAL.fullmatch(line)
        conditions = set(re.findall(r"([\w-]+)\s*=\s*([\w-]+)", match[2] if match else ""))
        with add_error_location(file, number):
            for name, value in sorted(conditions):
                check_choice("parameter", name, parameters)
                check_choice(name, value, parameters[name])
            if not (match or declarations[number - 1]) and _KEYWORD.match(line):
                raise InductaError("expected parameter NAME = A | B, or RULE if NAME=VALUE, ...")
        rules.append(("" if declarations[number - 1] else match[1] if match else line, conditions))
    with add_error_location(file):
        check_range("the number of parameters", len(parameters), 1, MAX_PARAMETERS)
    grammars = {}
    for values in product(*parameters.values()):
        setting = dict(zip(parameters, values, strict=True)).items()
        lines = (rule if conditions <= set(setting) else "" for rule, conditions in rules)
        grammars[" ".join(map("=".join, setting))] = Grammar.from_text("\n".join(lines), file=file)
    return parameters, grammars


def _compute_sequence_evidence(counts: Floats) -> float:
    """Return the log probability of a sequence with `counts`, under a uniform Dirichlet prior."""
    return dirichlet.compute_log_evidence(counts, np.zeros(len(counts), int), 1.0)


def _fit_grammar(grammar: Grammar, types: dict[Sentence, int]) -> tuple[Grammar, float]:
    """Return `grammar` fitted to `types`, and their log evidence, which ambiguity makes a bound."""
    if not types:
        return grammar, 0.0
    groups = np.unique_inverse([rule.lhs for rule in grammar.rules]).inverse_indices
    counts = np.array(list(grammar.expected_counts(types).values()))
    for _ in range(_EM_ITERATIONS):
        grammar = grammar.with_probs(probs := dirichlet.normalize_by_group(counts + 1, groups))
        counts = np.array(list(grammar.expected_counts(types).values()))
    log_likelihood = np.dot(grammar.log_probs(list(types)), list(types.values()))
    parse_entropy = log_likelihood - dirichlet.compute_log_likelihood(counts, probs)
    return grammar, dirichlet.compute_log_evidence(counts, groups, 1.0) + parse_entropy


def run_variational_learner(parses: Bools, probs: Floats, rng: np.random.Generator) -> Floats:
    """Return the weights of the marked values, after rewarding each sampled setting that parses.

    parses : (setting_count, type_count), where a setting's index is its marked values in binary.
    probs : the probability of hearing each sentence type.
    """
    bit_values = 2 ** np.arange(len(parses).bit_length() - 1)[::-1]
    weights = np.full(len(bit_values), 0.5)
    for sentence in rng.choice(len(probs), _VARIATIONAL_STEPS, p=probs):
        is_marked = rng.random(len(weights)) < weights
        if parses[is_marked @ bit_values, sentence]:
            weights += _LEARNING_RATE * (is_marked - weights)
    return weights


def learn_parameters(
    space: PathLike, corpus: CorpusLike, *, seed: int = 0, encoding: str | None = None
) -> ParameterSetting:
    """Select the grammar of `space` that gives `corpus` the shortest description.

    space : a file, its text, or `example:word-order`. It has lines `parameter NAME = UNMARKED |
        MARKED`, and grammar rules, which may end in `if NAME=VALUE, ...`.
    """
    (parameters, grammars), corpus = read_parameter_space(space, encoding), as_corpus(corpus)
    if not (types := corpus.types):
        raise InductaError("corpus has no sentences")
    frequencies, words = np.array(list(types.values())), sorted({w for s in types for w in s})
    parses = np.isfinite([grammar.log_probs(list(types)) for grammar in grammars.values()])
    is_marked = np.array(list(product((0, 1), repeat=len(parameters))))
    log_priors = np.log(np.where(is_marked, _MARKED_PROB, 1 - _MARKED_PROB)).sum(axis=1)

    def score_exceptions(is_parsed: Bools) -> float:
        """Return the log probability of flagging the unparsed sentences, and of spelling them."""
        tokens = Counter(dict.fromkeys(["", *words], 0))
        for sentence, count in compress(types.items(), ~is_parsed):
            for token in (*sentence, ""):
                tokens[token] += count
        tallies = [frequencies @ is_parsed, frequencies @ ~is_parsed], list(tokens.values())
        return sum(_compute_sequence_evidence(np.array(counts, float)) for counts in tallies)

    scores = {}
    for name, is_parsed, log_prior in zip(grammars, parses, log_priors, strict=True):
        parsed = dict(compress(types.items(), is_parsed))
        grammars[name], log_evidence = _fit_grammar(grammars[name], parsed)
        scores[name] = float(log_prior + log_evidence + score_exceptions(is_parsed))
    posterior, names = softmax(list(scores.values())), list(scores)
    scores["none"] = score_exceptions(np.zeros(len(types), bool))
    weights = run_variational_learner(parses, frequencies / types.total(), *spawn_rngs(seed, 1))
    by_value = [
        {n: {a: 1 - p, b: p} for (n, (a, b)), p in zip(parameters.items(), probs, strict=True)}
        for probs in ((posterior @ is_marked).clip(0, 1).tolist(), weights.tolist())
    ]
    input_sha256 = compute_sha256(corpus.sha256 + repr([g.rules for g in grammars.values()]))
    return ParameterSetting(
        select_model([scores]),
        {name: -score / math.log(2) for name, score in Counter(scores).most_common()},
        by_value[0],
        by_value[1],
        grammars[names[posterior.argmax()]],
        float(frequencies @ parses[posterior.argmax()] / types.total()),
        provenance=Provenance(input_sha256, {}, seed),
    )
