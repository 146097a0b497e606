"""Posterior-averaged predictions on problems of the PAutomaC competition."""

import gzip
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from areas import DATA_DIRECTORY
from inducta.core.option_types import Effort
from inducta.induction.posterior.sampling import sample_grammars


def _parse_strings(lines: Iterable[str]) -> list[list[str]]:
    """Return the symbols of `lines`, without the header line and each line's length field."""
    return [line.split()[1:] for line in lines][1:]


def _compute_perplexity(target: np.ndarray, log_probs: np.ndarray) -> float:
    """Return the competition's perplexity, normalising both distributions over the test set."""
    return float(np.exp(-target @ (log_probs - np.logaddexp.reduce(log_probs)) / target.sum()))


def main(
    *problems: int,
    directory: Path = DATA_DIRECTORY / "induction" / "pautomac",
    effort: Effort = "normal",
    seed: int = 0,
    jobs: int | None = None,
) -> None:
    """Score the regular family against the minimum perplexity, on every problem by default."""
    available = sorted(
        int(path.name.split(".")[0]) for path in directory.glob("*.pautomac.train.gz")
    )
    sample_grammars(["a b"], family="regular", effort="quick").log_prob("a")  # compile first
    print("Problem   Minimum     Score   Excess    One sample   Nonterminals   CPU s   Wall s")
    for problem in problems or available:
        with gzip.open(directory / f"{problem}.pautomac.train.gz", "rt") as lines:
            train = _parse_strings(lines)
        test = _parse_strings((directory / f"{problem}.pautomac.test").read_text().splitlines())
        cpu, wall = time.process_time(), time.perf_counter()
        posterior = sample_grammars(train, family="regular", effort=effort, seed=seed, jobs=jobs)
        log_probs = np.array(posterior.log_probs(test))
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall

        target = np.loadtxt(directory / f"{problem}.pautomac_solution.txt", skiprows=1)
        minimum, score = (
            _compute_perplexity(target, np.log(target)),
            _compute_perplexity(target, log_probs),
        )
        single_sample_score = _compute_perplexity(
            target, np.array(posterior.grammars[-1].log_probs(test))
        )
        sizes = [sample.nonterminals for sample in posterior.samples]
        print(
            f"{problem:7} {minimum:9.3f} {score:9.3f} {score / minimum - 1:8.2%}"
            f" {single_sample_score / minimum - 1:13.2%} {f'{min(sizes)} to {max(sizes)}':>14}"
            f" {cpu:7.0f} {wall:8.0f}",
            flush=True,
        )
