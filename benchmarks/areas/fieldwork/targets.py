"""Scores of default runs. The words after the 500th, or the lines not known, are scored."""

import random
from statistics import fmean

import numpy as np

from areas.fieldwork.crf_peer import run_crf
from areas.fieldwork.datasets import MORPH_FILES, TEXT_FILES
from inducta import score_morphs, score_segmentation
from inducta.adaptor.segmentation.base import mark_units
from inducta.adaptor.segmentation.morphology.alignment import align_analysis
from inducta.data.corpora.graphemes import Graphemes

KNOWN_WORD_COUNTS = 0, 100, 500
KNOWN_LINES = slice(0, 1600, 8)
FIELD_TEXTS = "Mboshi", "Evenki", "Nafsan", "Kamas", "Sümi"
SUGGESTION_LANGUAGES = "Czech", "Evenki", "Nafsan"
SUGGESTION_ROUNDS, SUGGESTION_COUNT, RANDOM_REPEATS = 2, 50, 3


def compute_calibration_error(probs, outcomes) -> float:
    """Return the gap between `probs` and `outcomes` in ten equal bins, weighted by their sizes."""
    probs = np.asarray(probs)
    bins = np.minimum(10 * probs, 9).astype(int)
    return float(np.abs(np.bincount(bins, probs - outcomes)).sum() / len(probs))


def list_forms(analysis) -> tuple[str, ...]:
    return tuple(morpheme.form for morpheme in analysis)


def align_analyses(analyses: dict) -> dict:
    """Return `analyses` with morphs that spell their words."""
    graphemes = Graphemes()
    return {word: align_analysis(word, analysis, graphemes) for word, analysis in analyses.items()}


def select_gold(analyses: dict) -> dict:
    """Return the forms of the scored words among `analyses`."""
    return {w: list_forms(a) for w, a in list(analyses.items())[max(KNOWN_WORD_COUNTS) :]}


def score_result(result, gold: dict):
    found = {word: result[word].morphs for word in gold}
    return score_morphs(found, gold, underlying={word: result[word].morphemes for word in gold})


def measure_morphs(datasets, crfsuite) -> None:
    """Print boundary F, morpheme F, and the calibration error of the words that morphs spell."""
    for language in MORPH_FILES:
        analyses = datasets.read_analyses(language)
        gold = select_gold(analyses)
        for count in KNOWN_WORD_COUNTS:
            known = dict(list(analyses.items())[:count])
            result = datasets.run_morphs(language, analyses, known)
            scores = score_result(result, gold)
            spelled = [result[word] for word, forms in gold.items() if "".join(forms) == word]
            outcomes = [analysis.morphs == gold[analysis.word] for analysis in spelled]
            error = compute_calibration_error([a.confidence for a in spelled], outcomes)
            text = f"boundary F {scores.boundary.f:.3f}, morpheme F {scores.morpheme.f:.3f}"
            peer = "; CRF: peer not given" * bool(count)
            if count and crfsuite:
                examples = map(list_forms, align_analyses(known).values())
                found = dict(zip(gold, run_crf(crfsuite, examples, gold), strict=True))
                rival = score_morphs(found, gold)
                peer = f"; CRF {rival.boundary.f:.3f}, {rival.morpheme.f:.3f}"
            print(
                f"{language:9} {count:3} known: {text}, calibration error {error:.3f}{peer}",
                flush=True,
            )


def measure_words(datasets, crfsuite) -> None:
    """Print token F unaided, from known lines, and from a lexicon of the words in those lines."""
    for language in TEXT_FILES:
        lines = datasets.read_lines(language)
        known = lines[KNOWN_LINES]
        conditions = {"unaided": {}}
        if language in FIELD_TEXTS:
            lexicon = sorted({word for line in known for word in line})
            conditions |= {f"{len(known)} known": {"known": known}, "lexicon": {"lexicon": lexicon}}
        for name, options in conditions.items():
            result = datasets.run_segment(language, lines, **options)
            indices = [i for i in range(len(lines)) if not options or i % KNOWN_LINES.step]
            gold = [lines[index] for index in indices]
            score = score_segmentation([result.utterances[i] for i in indices], gold).token.f
            probs = np.concatenate([result.boundary_probs[index] for index in indices])
            marks = np.concatenate([mark_units(result.symbols[i], lines[i])[1:] for i in indices])
            error = compute_calibration_error(probs, marks)
            text = f"token F {score:.3f}, calibration error {error:.3f}"
            peer = "; CRF: peer not given" * ("known" in options)
            if peer and crfsuite:
                found = run_crf(crfsuite, known, map("".join, gold))
                peer = f"; CRF {score_segmentation(found, gold).token.f:.3f}"
            print(f"{language:8} {name:10} {text}{peer}", flush=True)


def measure_stems(datasets) -> None:
    """Print how often the stem of a correctly split word is the morph with a lexical gloss."""
    for language in "Tsez", "Nyangbo":
        analyses = datasets.read_analyses(language)
        aligned, scored = align_analyses(analyses), select_gold(analyses)
        first = dict(list(analyses.items())[: max(KNOWN_WORD_COUNTS)])
        unglossed = {
            w: tuple(m._replace(label=None, gloss="") for m in a) for w, a in first.items()
        }
        for name, known in ("unaided", {}), ("known", unglossed), ("known, glossed", first):
            result, outcomes = datasets.run_morphs(language, analyses, known), []
            for word in scored:
                labels = [morpheme.label for morpheme in aligned[word]]
                is_right = result[word].morphs == list_forms(aligned[word])
                if is_right and len(labels) > 1 and labels.count("stem") == 1:
                    outcomes.append(result[word].labels.index("stem") == labels.index("stem"))
            prefix_count = sum(morph.label == "prefix" for morph in result.lexicon)
            text = f"stem right in {fmean(outcomes):.1%} of {len(outcomes)} words of several morphs"
            print(f"{language:8} {name:15} {text}; {prefix_count} prefixes", flush=True)


def measure_suggestions(datasets) -> None:
    """Print boundary F after rounds of correcting suggested words, or random ones.

    Half of the words can be corrected, and the other half are scored.
    """
    from inducta.adaptor.segmentation.morphology.suggestions import suggest_words

    for language in SUGGESTION_LANGUAGES:
        analyses = datasets.read_analyses(language)
        pool, scored = list(analyses)[::2], list(analyses)[1::2]
        gold = {word: list_forms(analyses[word]) for word in scored}
        known, result = {}, datasets.run_morphs(language, analyses)
        for _ in range(SUGGESTION_ROUNDS):
            chosen = suggest_words([result[word] for word in pool], SUGGESTION_COUNT)
            known |= {analysis.word: analyses[analysis.word] for analysis in chosen}
            result = datasets.run_morphs(language, analyses, known)
        baselines = []
        for seed in range(RANDOM_REPEATS):
            sample = {w: analyses[w] for w in random.Random(seed).sample(pool, len(known))}
            baselines.append(score_result(datasets.run_morphs(language, analyses, sample), gold))
        listed = ", ".join(f"{scores.boundary.f:.3f}" for scores in baselines)
        score = score_result(result, gold).boundary.f
        print(f"{language:8} {len(known)} suggested: {score:.3f}; random: {listed}", flush=True)
