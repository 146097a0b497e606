"""Evidence for a comparison: discriminating sentences, test scores, subcorpora and resamples."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from inducta.data.corpora.corpus import Corpus, Sentence, Utterance
from inducta.induction.comparison.prediction import Predictor, compare_predictions
from inducta.induction.comparison.ranking import Ranking
from inducta.induction.objective import Objective

SubcorpusOrder = Literal["age", "frequency"]

_FREQUENCY_THRESHOLDS = (500, 100, 50, 25, 10, 5, 2)
_EPOCH_COUNT = 5
_MAX_DISCRIMINATING_SENTENCES = 5


@dataclass(frozen=True)
class DiscriminatingSentence:
    """A sentence, and its log-likelihood ratio in `nats` between two grammars.

    said : the text of an example utterance, if `sentence` consists of tags or categories.
    """

    sentence: Sentence
    said: str | None
    nats: float


@dataclass(frozen=True)
class HeldOutScores:
    """A grammar's coverage and log likelihood on a test corpus.

    new_type_coverage : of the types that are not in the training corpus; None if there are none.
    log_likelihood : of the sentences that this grammar parses.
    shared_log_likelihood : of the sentences that every grammar parses, except flat ones.
    smoothed_log_likelihood, difference, interval : of every sentence, as in `Prediction`.
    """

    name: str
    type_coverage: float
    token_coverage: float
    new_type_coverage: float | None
    log_likelihood: float
    shared_log_likelihood: float
    smoothed_log_likelihood: float
    difference: float
    interval: tuple[float, float]


def find_example_utterances(corpus: Corpus) -> dict[Sentence, Utterance]:
    """Return, for each sentence type, its first utterance among those with the shortest text."""
    by_length = sorted(corpus.utterances, key=lambda utterance: len((utterance.text or "").split()))
    return {utterance.symbols: utterance for utterance in reversed(by_length)}


def find_discriminating_sentences(
    corpus: Corpus, ranking: Ranking
) -> dict[str, tuple[DiscriminatingSentence, ...]]:
    """Find the sentences that favour each family's best over the winner, or it over the second."""
    sentences, examples = sorted(corpus.types), find_example_utterances(corpus)
    names = [contender.name for contender in ranking.best_by_family.values()]
    fits, result = [fit for fit in ranking.fits if fit.contender.name in names], {}
    for rank, fit in enumerate(fits if len(fits) > 1 else ()):
        log_ratios = fits[0].seating.tables * (fit.log_probs - fits[0 if rank else 1].log_probs)
        result[fit.contender.name] = tuple(
            DiscriminatingSentence(sentences[i], examples[sentences[i]].text, float(log_ratios[i]))
            for i in np.argsort(-log_ratios, kind="stable")[:_MAX_DISCRIMINATING_SENTENCES]
            if log_ratios[i] > 0
        )
    return result


def score_test(
    ranking: Ranking, training: Objective, test: Corpus, counts_types: bool
) -> tuple[HeldOutScores, ...]:
    """Score each grammar of `ranking`, which was fitted to `training`, on the corpus `test`."""
    weighted = test.weighted("types" if counts_types else "tokens")
    smoothed, exact = (Predictor(training, weighted, merges) for merges in (True, False))
    frequencies, weights = np.array(list(test.types.values())), exact.frequencies
    by_model = {
        (fit.contender.name, fit.contender.family): smoothed.predict_sentences(fit)
        for fit in ranking.fits
    }
    predictions = {
        p.name: p for p in compare_predictions(by_model, weights, ranking.verdict.winner)
    }
    unmixed = (
        replace(fit, contender=replace(fit.contender, completed=None)) for fit in ranking.fits
    )
    log_probs, seen = (
        np.array(list(map(exact.compute_draw_log_probs, unmixed))),
        set(training.types),
    )
    is_new, parsed_masks = np.array([words not in seen for words in weighted]), log_probs > -np.inf
    is_shared = parsed_masks[[entry.family != "flat" for entry in ranking.grammars]].all(axis=0)
    return tuple(
        HeldOutScores(
            name,
            float(is_parsed.mean()),
            float(frequencies @ is_parsed / frequencies.sum()),
            float(is_parsed[is_new].mean()) if is_new.any() else None,
            float(weights[is_parsed] @ row[is_parsed]),
            float(weights[is_shared] @ row[is_shared]),
            *(
                predictions[name].log_likelihood,
                predictions[name].difference,
                predictions[name].interval,
            ),
        )
        for (name, _), row, is_parsed in zip(by_model, log_probs, parsed_masks, strict=True)
    )


def _iter_frequency_subsets(corpus: Corpus) -> Iterator[tuple[str, Sequence[Utterance]]]:
    for threshold in _FREQUENCY_THRESHOLDS:
        subset = [u for u in corpus.utterances if corpus.types[u.symbols] >= threshold]
        yield f"seen {threshold}+ times", subset


def _iter_age_subsets(corpus: Corpus) -> Iterator[tuple[str, Sequence[Utterance]]]:
    """Yield the utterances up to the first age and each quintile; without ages, use line order."""
    ages = sorted({utterance.age for utterance in corpus.utterances if utterance.age is not None})
    for epoch in range(_EPOCH_COUNT):
        if len(ages) > 1:
            max_age = ages[max(0, round(len(ages) * epoch / _EPOCH_COUNT) - 1)]
            subset = [u for u in corpus.utterances if u.age is not None and u.age <= max_age]
            yield f"up to age {int(max_age) // 12};{int(max_age) % 12:02}", subset
        else:
            end = len(corpus) * epoch // _EPOCH_COUNT
            yield f"first {epoch / _EPOCH_COUNT:.0%} of lines", corpus.utterances[:end]


def build_nested_subcorpora(corpus: Corpus, by: SubcorpusOrder) -> list[tuple[str, Corpus]]:
    """Return labelled proper subsets of `corpus`, in ascending order of size."""
    subcorpora: dict[int, tuple[str, Corpus]] = {}
    for label, subset in (_iter_age_subsets if by == "age" else _iter_frequency_subsets)(corpus):
        if len(subset) < len(corpus) and any(utterance.symbols for utterance in subset):
            subcorpora.setdefault(len(subset), (label, replace(corpus, utterances=tuple(subset))))
    return list(subcorpora.values())


def resample_corpus(corpus: Corpus, rng: np.random.Generator) -> Mapping[Sentence, int]:
    """Draw a bootstrap sample of the utterances of `corpus`."""
    sentences = sorted(corpus.types)
    probs = np.array([corpus.types[sentence] for sentence in sentences]) / corpus.kept
    counts = rng.multinomial(corpus.kept, probs).tolist()
    return +Counter(dict(zip(sentences, counts, strict=True)))
