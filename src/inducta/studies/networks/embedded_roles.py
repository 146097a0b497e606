"""Probes by head and role, by the depth and the type of embedding."""

from functools import partial
from itertools import product
from statistics import mean

import inducta
from inducta.execution.task import spawn_rngs
from inducta.networks.worlds import clauses
from inducta.studies.frame import Figure, Findings, ReplicationRate, ResultTable, Settings, Study
from inducta.studies.networks.common import TEST_SEED_OFFSET
lazy from inducta.networks.plots import plot_probability_grid

_CELLS = ("tanh", "gru")
_DEPTHS = range(1, len(clauses.DEPTH_PROBS) + 1)


def _run_seed(settings: Settings, seed: int) -> dict[str, list[float]]:
    examples = clauses.sample_examples(settings.sizes["sentences"], seed)
    seen, (rng,) = set(examples), spawn_rngs(TEST_SEED_OFFSET + seed, 1)
    scores: dict[str, list[float]] = {}
    for cell in _CELLS:
        network = inducta.train_gestalt(
            examples,
            cell=cell,
            hidden=100,
            embedding=32,
            epochs=settings.sizes["epochs"],
            seed=seed,
        )
        for branching, depth in product(("right", "centre"), _DEPTHS):
            sample = (clauses.sample_chain(depth, branching == "centre", rng) for _ in range(300))
            grades = network.grade_examples([example for example in sample if example not in seen])
            outcomes = (g[fact] for g in grades for fact in g if fact.role in ("agent", "patient"))
            scores.setdefault(f"{cell}, {branching}", []).append(mean(map(float, outcomes)))
    return scores


def run_study(settings: Settings) -> Findings:
    """Train a simple and a gated gestalt, and probe each verb's agent and patient."""
    runs = settings.map_seeds(partial(_run_seed, settings))
    means, rates = {}, []
    for name in runs[0]:
        means[name] = list(map(mean, zip(*(run[name] for run in runs), strict=True)))
        claim = f"{name}: at least 95% accuracy with one clause"
        rates.append(ReplicationRate.from_outcomes(claim, (run[name][0] >= 0.95 for run in runs)))
    for cell in _CELLS:
        claim = f"{cell}: at depth {_DEPTHS[-2]}, centre embedding is harder than right branching"
        outcomes = (run[f"{cell}, centre"][-2] < run[f"{cell}, right"][-2] for run in runs)
        rates.append(ReplicationRate.from_outcomes(claim, outcomes))
    header = [f"depth {depth}" for depth in _DEPTHS]
    rows = [(name, *row) for name, row in means.items()]
    return Findings(
        rates=rates,
        tables=[ResultTable("Agent and patient accuracy on new sentences", ("", *header), rows)],
        figures=[Figure("Accuracy by depth.", plot_probability_grid(header, means))],
        notes=[f"No training sentence has depth {_DEPTHS[-1]}."],
    )


STUDY = Study(
    "Roles in embedded clauses",
    "Bryant and Miikkulainen (2001)",
    run_study,
    sizes={"seeds": (1, 4, 10), "sentences": (20_000, 30_000, 30_000), "epochs": (2, 4, 12)},
)
