"""Dowman's two experiments under his score, with the default search and the baselines."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from areas import DATA_DIRECTORY

ENGLISH_BITS, ENGLISH_SECONDS, DATIVE_SECONDS = 329.55, 1, 10
DATIVE_SENTENCES = 150
AN_BN = ["a b"] * 4 + ["a a b b"] * 2 + ["a a a b b b"]
"""A corpus that is small enough for enumeration."""


class Trial(NamedTuple):
    """A corpus, a seed, and the target description length."""

    corpus: Any
    seed: int
    target_bits: float


def _run_trials(label: str, trials: Sequence[Trial], limit: float | None, **options: Any) -> None:
    """Print the success count, excess bits and times of `trials`. `limit` is in seconds."""
    import inducta

    excess, wall, cpu = [], [], []
    for corpus, seed, target_bits in trials:
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        result = inducta.induce(corpus, score="dowman", seed=seed, **options)
        wall.append(time.perf_counter() - wall_start)
        cpu.append(time.process_time() - cpu_start)
        excess.append(result.total_bits - target_bits)
    success_times = [seconds for bits, seconds in zip(excess, wall, strict=True) if bits <= 1e-6]
    fast_count = sum(seconds < (limit or 0) for seconds in success_times)
    within_limit = f", {fast_count} within {limit} s" if limit else ""
    print(
        f"{label:10} {options['search']:12} {len(success_times):2} of {len(trials):2} succeed"
        f"{within_limit}; excess bits median {median(excess):.2f}, max {max(excess):.2f}"
        f"; seconds median {median(wall):.2f} ({median(cpu):.2f} CPU), max {max(wall):.2f}",
        flush=True,
    )


def main(
    *searches: str,
    data: Path = DATA_DIRECTORY,
    seeds: int = 20,
    annealing_seeds: int = 3,
    jobs: int | None = None,
) -> None:
    """Run `searches` (default: all) on English, the dative alternation and a^n b^n.

    Parameters
    ----------
    seeds
        The number of seeds for the default search. Each dative seed also samples a new corpus.
    annealing_seeds
        The number of seeds for annealing, and of dative corpora for chunk-merge.
    """
    import inducta
    from inducta.studies.mdl import dative, dative_language

    english = inducta.read_corpus(data / "induction" / "english19.txt")
    initial_bits = inducta.induce(english, score="dowman").initial_bits  # also loads the kernels
    print(f"english19 starts at {initial_bits:.2f} bits, and the target is {ENGLISH_BITS}")
    dative_corpus = dative_language.sample_corpus(DATIVE_SENTENCES, 0)
    for name, result in dative.score_competing_grammars(dative_corpus).items():
        print(f"dative grammar, {name}: {result.grammar_bits:.2f} bits")
    optimum = inducta.induce(AN_BN, score="dowman", search="enumeration").total_bits
    print(f"the optimum for a^n b^n is {optimum:.2f} bits")

    corpora = [
        dative_language.sample_corpus(DATIVE_SENTENCES, seed)
        for seed in range(max(seeds, annealing_seeds))
    ]
    dative_trials = [
        Trial(corpus, seed, dative.compute_reference_bits(corpus))
        for seed, corpus in enumerate(corpora)
    ]
    for search in searches or ("grow-prune", "annealing", "chunk-merge", "enumeration"):
        search_seeds = range({"grow-prune": seeds, "annealing": annealing_seeds}.get(search, 1))
        options = {"search": search, "jobs": jobs}
        _run_trials(
            "a^n b^n", [Trial(AN_BN, seed, optimum) for seed in search_seeds], None, **options
        )
        if search != "enumeration":
            trials = [Trial(english, seed, ENGLISH_BITS) for seed in search_seeds]
            _run_trials("english19", trials, ENGLISH_SECONDS, **options)
            trial_count = seeds if search == "grow-prune" else annealing_seeds
            _run_trials("dative", dative_trials[:trial_count], DATIVE_SECONDS, **options)
