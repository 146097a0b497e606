"""Fitting the boundary model's priors to the development languages, and testing them on others."""

import json
import random
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from areas.fieldwork import targets
from areas.fieldwork.datasets import MORPH_FILES, TEXT_FILES
from inducta import score_segmentation
from inducta.adaptor.segmentation.base import mark_units, split_at_marks
from inducta.adaptor.segmentation.crf import model as crf
from inducta.adaptor.segmentation.crf.batch import POSITIONS, UNIT, Feature
from inducta.adaptor.segmentation.crf.evidence import KNOWN, Evidence, group_lines
from inducta.adaptor.segmentation.crf.features import Dictionary
from inducta.adaptor.segmentation.crf.prior import (
    MORPHS,
    PRIOR_DIRECTORY,
    SAMPLES,
    WORDS,
    Prior,
    load_prior,
)
from inducta.adaptor.segmentation.crf.training import Example, Objective, compute_scores

SHORT_TEXTS = {"Brent": 700, "Spanish": 1500, "Mboshi": 500, "Kamas": 500}
SHORT_LISTS = {"Czech": 400, "Evenki": 400, "Nafsan": 400}
"""Prefixes of some corpora are fitted too, so that the priors also suit little data."""
TRAINING_SYMBOLS = {WORDS: 10_000, MORPHS: 3000}
"""Per corpus. Each corpus has the same weight, that of `CORPUS_WEIGHT` symbols."""
CORPUS_WEIGHT = {WORDS: 4000, MORPHS: 1500}
KNOWN_SYMBOLS, DICTIONARY_SYMBOLS = 300, 10_000
"""The sizes of the simulated known text, and of the text whose units are a dictionary."""
ITERATIONS = 130
BOUNDARY_RATIOS = {WORDS: None, MORPHS: 1.05}
SHRINKAGE = {WORDS: 0.35, MORPHS: 0.5}
"""Chosen by the unaided scores of held-out languages, relative to those of the grammar alone."""
TEMPERATURES = 1.0, 1.1, 1.2, 1.3, 1.45, 1.6
SLOPE = " slope"
CENTRAL_WORDHOOD = 0.6
"""The wordhood at which a slope contributes nothing, so that its penalty is symmetric."""
SLOPE_SCALE = 3.5
"""The standard deviation of a slope, relative to that of an intercept."""
FOLD_COUNT = {WORDS: 2, MORPHS: 3}
"""The languages are left out in this many groups."""
KNOWN_COUNTS = {MORPHS: 500, WORDS: 200}
MAX_SCORED_LINES = 2500


class Corpus(NamedTuple):
    """The grammar's samples of a corpus, and the correct marks of its lines in random order."""

    language: str
    evidence: Evidence
    gold: dict
    is_short: bool


def build_corpus(language: str, result, segmentations, is_short: bool) -> Corpus:
    evidence = result.model.boundary_model.evidence
    levels = evidence.levels[: evidence.levels.index(UNIT) + 1]
    samples = {line: probs[: len(levels)] for line, probs in evidence.samples.items()}
    by_text = {"".join(units): units for units in segmentations}
    lines = [line for line in samples if "".join(line) in by_text]
    gold = {line: mark_units(line, by_text["".join(line)]) for line in lines}
    return Corpus(language, Evidence(levels, samples, evidence.vowels), gold, is_short)


def load_corpora(datasets, kind: str) -> list[Corpus]:
    corpora = []
    if kind == WORDS:
        for language, size in [*dict.fromkeys(TEXT_FILES).items(), *SHORT_TEXTS.items()]:
            lines = datasets.read_lines(language)[:size]
            corpus = build_corpus(
                language, datasets.run_segment(language, lines), lines, bool(size)
            )
            shuffled = random.Random(datasets.seed).sample(list(corpus.gold), len(corpus.gold))
            corpora.append(corpus._replace(gold={line: corpus.gold[line] for line in shuffled}))
        return corpora
    for language, size in [*dict.fromkeys(MORPH_FILES).items(), *SHORT_LISTS.items()]:
        analyses = dict(list(datasets.read_analyses(language).items())[:size])
        forms = {word: targets.list_forms(analysis) for word, analysis in analyses.items()}
        spelled = [morphs for word, morphs in forms.items() if "".join(morphs) == word]
        corpora.append(
            build_corpus(language, datasets.run_morphs(language, analyses), spelled, bool(size))
        )
    return corpora


def build_gold_batch(corpus: Corpus, evidence: Evidence, kind: str):
    lines = group_lines(list(corpus.gold), TRAINING_SYMBOLS[kind])[0]
    return evidence.build_batch(
        lines, evidence.samples, np.concatenate([corpus.gold[k] for k in lines])
    )


def fit_coefficients(examples: list[Example], kind: str) -> dict:
    """Return the coefficients of a pass, with each of `examples` weighted equally."""
    objective = Objective(examples, lambda name: SLOPE_SCALE if name.endswith(SLOPE) else 1.0)
    weights = [[CORPUS_WEIGHT[kind] / len(e.batch.marks)] * len(e.batch.lines) for e in examples]
    tables = objective.to_weights(objective.fit_parameters(np.concatenate(weights), ITERATIONS))
    coefficients = {}
    for name, (keys, values) in tables.items():
        if len(keys) and not name.endswith(SLOPE) and name != "language":
            slopes = tables[name + SLOPE].get_values(keys) if name + SLOPE in tables else 0 * values
            rows = zip(keys.tolist(), values - CENTRAL_WORDHOOD * slopes, slopes, strict=True)
            coefficients[name] = [[key, round(a, 3), round(b, 3)] for key, a, b in rows]
    return coefficients


def fit_pass(corpora: list[Corpus], prior: Prior, kind: str) -> dict:
    """Fit the pass after those of `prior`, with slopes if it has a reference.

    Otherwise each language has its own bias, which is discarded.
    """
    languages, examples = sorted({corpus.language for corpus in corpora}), []
    for corpus in corpora:
        evidence = corpus.evidence
        if prior.passes:
            weights = crf.fit_boundary_model(evidence, prior).weights[0]
            predictions = crf.append_predictions(evidence, weights, evidence.samples)
            evidence = evidence.add_predictions(predictions)
        batch = build_gold_batch(corpus, evidence, kind)
        features = list(evidence.iter_features(batch))
        if not prior.reference:
            language_id = languages.index(corpus.language)
            features.append(Feature("language", False, batch.gaps, language_id, 3.0))
        else:
            offset = crf.estimate_wordhood(corpus.evidence, prior) - CENTRAL_WORDHOOD
            features += [
                f._replace(name=f.name + SLOPE, values=f.values * offset) for f in features
            ]
        examples.append(Example(batch, features, np.zeros(len(batch.spans))))
    return fit_coefficients(examples, kind)


def fit_supplied_coefficients(corpora: list[Corpus], models: list, kind: str) -> dict:
    """Fit the features of a few known lines, and of a dictionary, on top of `models`."""
    examples = []
    for corpus, model in zip(corpora, models, strict=True):
        batch = build_gold_batch(corpus, model.evidence, kind)
        if corpus.is_short or not (others := list(corpus.gold)[len(batch.lines) :]):
            continue
        scores = compute_scores(batch, model.evidence.iter_features(batch), model.weights[-1])
        known = {line: corpus.gold[line] for line in group_lines(others, KNOWN_SYMBOLS)[0]}
        dictionary = {
            line[start:end]: POSITIONS
            for line in group_lines(others, DICTIONARY_SYMBOLS)[0]
            for start, end in pairwise([*np.flatnonzero(corpus.gold[line]), len(line)])
        }
        sources = replace(model.evidence, known=known).count_known_units(), Dictionary(dictionary)
        examples += [Example(batch, list(s.iter_features(batch)), scores) for s in sources]
    return fit_coefficients(examples, kind)


def fit_prior(corpora: list[Corpus], kind: str) -> Prior:
    """Fit both passes, then the weights of what a user supplies, then the temperature."""
    prior = Prior([], 1.0, BOUNDARY_RATIOS[kind])
    if kind == WORDS:
        prior = prior._replace(reference=fit_pass(corpora, prior, kind))
    for _ in range(2):
        prior.passes.append(fit_pass(corpora, prior, kind))
    models = [crf.fit_boundary_model(corpus.evidence, prior) for corpus in corpora]
    supplied = fit_supplied_coefficients(corpora, models, kind)
    prior = prior._replace(passes=[coefficients | supplied for coefficients in prior.passes])
    if kind == WORDS:
        return prior._replace(shrinkage=SHRINKAGE[kind])
    errors = {
        temperature: max(
            [
                score_model(replace(model, temperature=temperature), corpus, kind)[1]
                for model, corpus in zip(models, corpora, strict=True)
                if not corpus.is_short
            ]
        )
        for temperature in TEMPERATURES
    }
    return prior._replace(temperature=min(errors, key=errors.get), shrinkage=SHRINKAGE[kind])


def fit_sample_prior(corpora: list[Corpus], supplied: dict) -> Prior:
    """Fit the one weight that calibrates a grammar's own boundaries, without moving any."""
    examples = []
    for corpus in corpora:
        batch = build_gold_batch(corpus, corpus.evidence, MORPHS)
        features = corpus.evidence.iter_features(batch, is_general=False)
        kept = [feature for feature in features if feature.name == f"{UNIT}: log odds"]
        examples.append(Example(batch, kept, np.zeros(len(batch.spans))))
    return Prior([fit_coefficients(examples, MORPHS) | supplied])


def compute_f_score(corpus: Corpus, lines, marks, kind: str) -> float:
    """Return the boundary F of morphs, or the token F of words, for the `marks` of `lines`."""
    gold = [corpus.gold[line] for line in lines]
    scores = score_segmentation(
        *(list(map(split_at_marks, lines, m, strict=True)) for m in (marks, gold))
    )
    return scores.boundary.f if kind == MORPHS else scores.token.f


def score_model(model, corpus: Corpus, kind: str, start: int = 0) -> tuple[float, float]:
    """Return F and the calibration error of the gold lines of `corpus` from index `start`."""
    lines = list(corpus.gold)[start : start + MAX_SCORED_LINES]
    predictions = model.predict({line: corpus.evidence.samples[line] for line in lines})
    found, gold = [predictions[line] for line in lines], [corpus.gold[line] for line in lines]
    if kind == MORPHS:
        marks = [prediction.marks[0] for prediction in found]
        probs, outcomes = (
            [p.probs[0] for p in found],
            list(map(np.array_equal, marks, gold, strict=True)),
        )
    else:
        marks = [prediction.boundary_probs > 0.5 for prediction in found]
        probs = np.concatenate([prediction.boundary_probs[1:] for prediction in found])
        outcomes = np.concatenate([expected[1:] for expected in gold])
    score = compute_f_score(corpus, lines, marks, kind)
    return score, targets.compute_calibration_error(probs, outcomes)


def score_grammar(corpus: Corpus, kind: str, start: int) -> float:
    """Return F on the same lines as `score_model`, with the boundaries that most samples have."""
    lines = list(corpus.gold)[start : start + MAX_SCORED_LINES]
    batch = corpus.evidence.build_batch(lines, corpus.evidence.samples)
    return compute_f_score(corpus, lines, batch.split_lines(batch.marks), kind)


def write_priors(datasets) -> None:
    """Fit the priors to every development language, and replace the built-in files."""
    corpora = {kind: load_corpora(datasets, kind) for kind in (MORPHS, WORDS)}
    priors = {kind: fit_prior(group, kind) for kind, group in corpora.items()}
    supplied = {k: v for k, v in priors[WORDS].passes[0].items() if k.startswith((KNOWN, "dict"))}
    priors[SAMPLES] = fit_sample_prior([*corpora[MORPHS], *corpora[WORDS]], supplied)
    for name, prior in priors.items():
        text = json.dumps(prior._asdict()).replace(']], "', ']],\n"').replace("}, {", "},\n{")
        (PRIOR_DIRECTORY / f"{name}.json").write_text(f"{text}\n", encoding="utf-8")


def measure_built_in(datasets) -> None:
    """Print unaided F and the calibration error on the lines that `measure_held_out` scores."""
    for kind, start in KNOWN_COUNTS.items():
        for corpus in (c for c in load_corpora(datasets, kind) if not c.is_short):
            model = crf.fit_boundary_model(corpus.evidence, load_prior(kind))
            score, error = score_model(model, corpus, kind, start)
            text = f"grammar: F {score_grammar(corpus, kind, start):.3f}; F {score:.3f}"
            print(f"{kind:6} {corpus.language:9} {text}, calibration error {error:.3f}", flush=True)


def measure_held_out(datasets) -> None:
    """Print F and the calibration error of each language, under priors fitted without it."""
    for kind, names in (MORPHS, MORPH_FILES), (WORDS, TEXT_FILES):
        corpora, known_count = load_corpora(datasets, kind), KNOWN_COUNTS[kind]
        for fold in range(FOLD_COUNT[kind]):
            held_out = list(names)[fold :: FOLD_COUNT[kind]]
            prior = fit_prior([c for c in corpora if c.language not in held_out], kind)
            for corpus in (c for c in corpora if c.language in held_out and not c.is_short):
                cells = [f"grammar: F {score_grammar(corpus, kind, known_count):.3f}"]
                for count in 0, known_count:
                    evidence = replace(
                        corpus.evidence, known=dict(list(corpus.gold.items())[:count])
                    )
                    scores = score_model(
                        crf.fit_boundary_model(evidence, prior), corpus, kind, known_count
                    )
                    cells.append(
                        "{} known: F {:.3f}, calibration error {:.3f}".format(count, *scores)
                    )
                print(f"{kind:6} {corpus.language:9} {'; '.join(cells)}", flush=True)
