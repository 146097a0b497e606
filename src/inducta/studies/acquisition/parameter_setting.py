"""Learning sixteen word orders from positive evidence, by description length and by reward."""

import inducta
from inducta.acquisition.parameter_setting import read_parameter_space
from inducta.studies.frame import Findings, ResultTable, Settings, Study


def run_experiment(settings: Settings) -> Findings:
    """Sample one corpus per grammar and size, and count the settings that each learner recovers."""
    grammars, rows = read_parameter_space("example:word-order")[1], []
    for size in 5, 20, 100:
        outcomes = []
        for index, (name, grammar) in enumerate(grammars.items()):
            corpus = grammar.sample(size, seed=settings.seed * len(grammars) + index)
            result = inducta.learn_parameters("example:word-order", corpus, seed=settings.seed)
            weights = [result.variational[p][v] for p, v in (s.split("=") for s in name.split())]
            is_right = result.winner == name
            outcomes.append((is_right, result.decided and not is_right, min(weights) > 0.5))
        rows.append((size, *map(sum, zip(*outcomes, strict=True))))
    header = ("sentences", "description length", "decided and wrong", "Yang's learner")
    note = "Yang's learner is rewarded for any parse, so nothing moves it to a subset language."
    return Findings(headline=ResultTable("Grammars recovered, of 16", header, rows), notes=[note])


STUDY = Study("Parameter setting", "After Briscoe (1999) and Yang (2002)", run_experiment)
