"""Can the M-constraint be learned from a sparse sample of true statements?"""

from functools import partial
from statistics import fmean

import inducta
from inducta.studies.acquisition.simulations import sample_statements
from inducta.studies.frame import Findings, ResultTable, Settings, Study


def _run_trial(model: str, seed: int) -> tuple[bool, bool, float]:
    statements, sensible = sample_statements(model, seed)
    result = inducta.learn_predicability(statements, seed=seed)
    judged = {(row["object"], row["predicate"]): row["sensible"] > 0.5 for row in result.rows()}
    correct = [is_sensible == (pair in sensible) for pair, is_sensible in judged.items()]
    return result.winner == model, result.decided and result.winner != model, fmean(correct)


def run_experiment(settings: Settings) -> Findings:
    """Simulate `seeds` worlds of each model, in which half of the sensible pairs are observed."""
    rows = []
    for model in "tree", "flat", "none":
        trials = settings.map_seeds(partial(_run_trial, model), model)
        wins, errors, accuracy = zip(*trials, strict=True)
        mean_accuracy = None if model == "none" else fmean(accuracy)
        rows.append((model, f"{sum(wins)} of {len(wins)}", sum(errors), mean_accuracy))
    header = ("world", "model recovered", "decided and wrong", "accuracy on unseen pairs")
    return Findings(headline=ResultTable("30 objects and 60 predicates", header, rows))


_SOURCE = "After Schmidt, Kemp and Tenenbaum (2006)"
STUDY = Study("The M-constraint", _SOURCE, run_experiment, sizes={"seeds": (1, 4, 20)})
