"""Error rates and power of the paired tests of `judge` and the reading-time gain of `score`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

import inducta
from areas import DATA_DIRECTORY
from inducta.core.array_types import Floats
from inducta.data.stimuli.layouts import Layout, read_stimuli
from inducta.data.stimuli.tokenizer import split_punctuation
from inducta.evaluation.judging.comparisons import compare_models
from inducta.evaluation.judging.item_groups import ItemGroups
from inducta.evaluation.judging.ratings import Ratings
from inducta.evaluation.scoring.model_scores import score_model
from inducta.evaluation.scoring.reading_time_gain import Observations, estimate_gains
from inducta.evaluation.scoring.reading_times import fit_reading_times, read_reading_times

type Simulation = Callable[[np.random.Generator, float], bool]
"""Simulates data with an effect of some size, and returns whether the test is decided."""


def simulate_judgements(
    rng: np.random.Generator, effect: float, sizes: list[int], spread: float, metric: str
) -> bool:
    """Compare two models whose difference varies between paradigms with the deviation `spread`."""
    paradigms = np.repeat(np.arange(len(sizes)), sizes)
    difficulty = rng.normal(size=len(sizes))[paradigms] + rng.normal(size=len(paradigms))
    targets = rng.normal(size=len(paradigms))
    ratings = Ratings(1.0 * (targets > -0.5) if metric == "auc" else targets, paradigms)
    values = {}
    for name, advantage in ("a", effect), ("b", 0.0):
        skill = 0.5 + advantage + rng.normal(0, spread, len(sizes))[paradigms]
        noise = difficulty + rng.normal(size=len(paradigms))
        values[name] = (
            1.0 * (skill + noise > 0) if metric == "accuracy" else skill * targets + noise
        )

    def get_values(name: str, indices: np.ndarray) -> Floats | None:
        if len(indices) < len(paradigms):  # only the overall test is measured
            return None
        if metric == "accuracy":
            return values[name]
        return ratings.compute_pseudovalues(values[name], indices)

    groups = ItemGroups(list(map(str, sizes)), paradigms, np.zeros(len(paradigms), bool))
    return compare_models(["a", "b"], get_values, groups, groups.indices, 2)[0].overall.decided


def simulate_reading(
    rng: np.random.Generator,
    effect: float,
    subject_count: int,
    slope_spread: float,
    compare: bool = False,
) -> bool:
    """Test a gain on 10 texts of 200 words, or with `compare` the difference between two models.

    Surprisal follows frequency, both it and the skewed noise are autocorrelated, and each text and
    subject has its own mean and its own slope, with the deviation `slope_spread` in ms per bit.
    """
    texts, shape = np.repeat(np.arange(10), 200), (subject_count, 2000)

    def draw_autocorrelated() -> Floats:
        return np.asarray(lfilter([1], [1, -0.6], rng.normal(size=len(texts))))

    def add_lags(values: Floats) -> Floats:
        return np.column_stack([np.roll(values, lag) for lag in range(3)])

    frequency, context = rng.normal(0, 3, len(texts)), 2 * draw_autocorrelated()
    slopes = (3.0 if compare else effect) + rng.normal(0, slope_spread, (subject_count, 1))
    slopes = slopes + rng.normal(0, slope_spread, 10)[texts]
    times = 4 * frequency + slopes * (context + np.roll(context, 1) / 2)
    times += 15 * draw_autocorrelated() + rng.normal(0, 20, 10)[texts]
    times += rng.normal(0, 50, (subject_count, 1)) + rng.lognormal(4, 0.6, shape)
    surprisals = {"a": add_lags(frequency + context + rng.normal(0, 1.5, len(texts)))}
    if compare:
        surprisals["b"] = add_lags(frequency + context + rng.normal(0, 1.5 + effect, len(texts)))
    subjects, words = np.indices(shape).reshape(2, -1)
    observations = Observations(times.ravel(), words, subjects)
    fit = estimate_gains(observations, add_lags(frequency), surprisals, texts, {})
    return (fit.comparisons if compare else fit.models)[0].decided


def _list_simulations() -> dict[str, tuple[Simulation, float]]:
    """Return each simulation by name, with the effect at which its power is measured."""
    simulations: dict[str, tuple[Simulation, float]] = {}
    for metric, name, sizes, spread in [
        ("accuracy", "1 paradigm of 30", [30], 0.0),
        ("accuracy", "1 paradigm of 500", [500], 0.0),
        ("accuracy", "3 paradigms of 500", [500] * 3, 0.3),
        ("accuracy", "20 paradigms of 200", [200] * 20, 0.3),
        ("accuracy", "8 paradigms of 20 to 2,000", [20, 20, 50, 50, 100, 200, 500, 2000], 0.3),
        ("auc", "100 sentences", [100], 0.0),
        ("auc", "10 paradigms of 100", [100] * 10, 0.3),
        ("spearman", "100 sentences", [100], 0.0),
        ("spearman", "10 paradigms of 100", [100] * 10, 0.3),
    ]:
        simulate = partial(simulate_judgements, sizes=sizes, spread=spread, metric=metric)
        simulations[f"{metric}, {name}"] = simulate, 0.5
    for subject_count, spread in (1, 0.0), (10, 0.0), (10, 2.0):
        simulate = partial(simulate_reading, subject_count=subject_count, slope_spread=spread)
        name = f"{subject_count} subjects, slope deviation {spread:g}"
        simulations[f"gain, {name}"] = simulate, 5.0
        simulations[f"difference of gains, {name}"] = partial(simulate, compare=True), 3.0
    return simulations


def measure_frequency_confound(data: Path, runs: int, seed: int) -> None:
    """Print how often a trigram is decided to predict times that depend only on word frequency.

    The words are those of Natural Stories, and the noise is that of its mean reading times.
    """
    corpus = inducta.read_corpus(data / "evaluation" / "aochildes.txt.gz")
    trigram, unigram = (inducta.train_ngram(corpus, order=order) for order in (3, 1))
    layout = Layout("word", group=["item"], order="zone")
    stimuli = read_stimuli(data / "evaluation" / "natural-stories.tsv.gz", layout, False)
    text, scores = stimuli.running_text, score_model("trigram", trigram, stimuli, False, False)
    assert text is not None
    times = read_reading_times(text, "meanItemRT", None, None, 2)
    stems = [split_punctuation(text.get_words(span)[0])[1] for span in text.spans]
    rows = inducta.score(unigram, stems).sentences
    bits = np.array([row.surprisal_bits[0] for row in rows])[times.spans]
    rng = np.random.default_rng(seed)
    for slope in 2, 8:
        samples = (times._replace(times=rng.normal(slope * bits, 43)) for _ in range(runs))
        fits = [fit_reading_times(s, {"trigram": trigram}, [scores], False) for s in samples]
        rate = np.mean([fit.models[0].decided for fit in fits])
        print(f"gain, only a frequency effect of {slope} ms per bit: {rate:.1%} of {runs}")


def main(*, runs: int = 500, seed: int = 0, data: Path = DATA_DIRECTORY) -> None:
    """Print how often each test is decided in `runs` simulations, with and without an effect."""
    for name, (simulate, effect) in _list_simulations().items():
        rng = np.random.default_rng(seed)
        false_rate, power = (
            np.mean([simulate(rng, size) for _ in range(runs)]) for size in (0.0, effect)
        )
        print(f"{name:56} no effect: {false_rate:5.1%}   effect {effect}: {power:6.1%}", flush=True)
    measure_frequency_confound(data, runs // 10, seed)
