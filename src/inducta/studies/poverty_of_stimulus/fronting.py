"""Auxiliary fronting: finding complex questions, and testing learners that never saw one."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import filterfalse, product
from typing import NamedTuple, cast

import inducta
from inducta.core.errors import InductaError
from inducta.core.option_types import Effort
from inducta.core.protocols import LanguageModel
from inducta.core.result import require_complete
from inducta.data.corpora.corpus import Corpus, Utterance
from inducta.studies.frame import Settings

PARADIGMS = ("subject relative", "object relative", "six-way choice")
_COMPLEX_QUESTION = re.compile(r"(wh (adj |n )*)?aux (det |adj )*(n|pro|prop) comp\b")

_SUBJECTS = ("the/det boy/n", "the/det little/adj dog/n", "your/det baby/n", "something/pro")
_EMBEDDED_SUBJECTS = ("he/pro", "Mommy/prop", "the/det man/n")
_PREDICATES = {
    "is/aux": ("happy/adj", "sleeping/part", "in/prep the/det box/n", "eating/part it/pro"),
    "can/aux": ("jump/vi", "see/vi the/det truck/n"),
}
_EMBEDDED_PREDICATES = {"was/aux": ("hungry/adj", "playing/part"), "will/aux": ("sing/vi",)}
_GAPPED_PREDICATES = {"was/aux": ("holding/part", "looking/part at/prep"), "will/aux": ("take/vi",)}


class ParadigmScore(NamedTuple):
    """The fractions of a paradigm's items that a model gets right, and on which it ties."""

    accuracy: float
    tie_fraction: float


type FrontingScores = list[ParadigmScore]
"""One score for each of `PARADIGMS`."""


def is_possible_complex_question(utterance: Utterance) -> bool:
    """Return whether `utterance` begins with an auxiliary and a noun with a relative clause."""
    return bool(_COMPLEX_QUESTION.match(" ".join(utterance.symbols)))


def find_complex_questions(corpus: Corpus) -> list[Utterance]:
    """Return the possible complex questions, except those that contain "here's" or "there's".

    "Here" and "there" have no category, so those statements appear to begin with an auxiliary.
    """
    return [
        utterance
        for utterance in filter(is_possible_complex_question, corpus.utterances)
        if not re.search(r"\bt?here(['’]s| is| are)\b", utterance.text or "", re.IGNORECASE)
    ]


def remove_complex_questions(corpus: Corpus) -> Corpus:
    """Return `corpus` without its possible complex questions."""
    utterances = filterfalse(is_possible_complex_question, corpus.utterances)
    return replace(corpus, utterances=tuple(utterances))


def _flatten_predicates(predicates: Mapping[str, tuple[str, ...]]) -> list[tuple[str, str]]:
    return [(auxiliary, phrase) for auxiliary, phrases in predicates.items() for phrase in phrases]


def _iter_tagged_items() -> Iterator[tuple[str, list[str]]]:
    """Yield each item's paradigm and its questions, the structure-dependent one first."""
    for subject, (main_aux, predicate) in product(_SUBJECTS, _flatten_predicates(_PREDICATES)):
        for aux, embedded in _flatten_predicates(_EMBEDDED_PREDICATES):
            head = f"{subject} who/comp"
            bodies = (
                f"{aux} {embedded} {predicate}",
                f"{embedded} {main_aux} {predicate}",
                f"{aux} {embedded} {main_aux} {predicate}",
            )
            choices = [f"{front} {head} {body}" for front in (main_aux, aux) for body in bodies]
            yield PARADIGMS[0], [choices[0], choices[4]]
            yield PARADIGMS[2], choices
        gapped_predicates = _flatten_predicates(_GAPPED_PREDICATES)
        for embedded_subject, (aux, embedded) in product(_EMBEDDED_SUBJECTS, gapped_predicates):
            head = f"{subject} that/comp {embedded_subject}"
            correct = f"{main_aux} {head} {aux} {embedded} {predicate}"
            yield PARADIGMS[1], [correct, f"{aux} {head} {embedded} {main_aux} {predicate}"]


def build_test_items(use_categories: bool) -> dict[str, list[tuple[str, ...]]]:
    """Return each paradigm's items. With `use_categories`, the six choices collapse to three."""
    items: dict[str, list[tuple[str, ...]]] = {paradigm: [] for paradigm in PARADIGMS}
    stripped = re.compile(r"\S+/" if use_categories else r"/\S+")
    for paradigm, choices in _iter_tagged_items():
        items[paradigm].append(tuple(dict.fromkeys(stripped.sub("", text) for text in choices)))
    return {paradigm: list(dict.fromkeys(items[paradigm])) for paradigm in PARADIGMS}


def evaluate_model(model: LanguageModel, use_categories: bool = True) -> FrontingScores:
    """Return how often `model` prefers the structure-dependent question in each paradigm."""
    paradigms = build_test_items(use_categories).values()
    results = (cast(inducta.Judgement, inducta.judge(model, items)) for items in paradigms)
    return [
        ParadigmScore(overall.right / overall.items, overall.ties / overall.items)
        for overall in (result.models[0].overall for result in results)
    ]


def evaluate_baselines(corpus: Corpus, settings: Settings) -> dict[str, FrontingScores | str]:
    """Train and test n-grams and networks. A network that fails to train maps to its error."""
    scores: dict[str, FrontingScores | str] = {}
    transcripts = [utterance.text or "" for utterance in corpus.utterances]
    for unit, sentences in ("categories", corpus), ("words", transcripts):
        for order, name in (2, "bigram"), (3, "trigram"):
            model = inducta.train_ngram(sentences, order=order, smoothing="interpolated")
            scores[f"{name} of {unit}"] = evaluate_model(model, unit == "categories")
        try:
            network = inducta.train_predictor(sentences, "srn", effort="quick", seed=settings.seed)
        except InductaError as error:
            scores[f"SRN of {unit}"] = str(error)
            continue
        require_complete(network)
        scores[f"SRN of {unit}"] = evaluate_model(network, unit == "categories")
    return scores


def evaluate_induced_grammar(corpus: Corpus, seed: int, settings: Settings) -> FrontingScores:
    """Induce a context-free grammar from `corpus` with no initial rules, and test it."""
    effort: Effort = "normal" if settings.effort == "thorough" else "quick"
    result = require_complete(inducta.induce(corpus, count="types", effort=effort, seed=seed))
    return evaluate_model(result.grammar)
