"""The dative alternation under the hierarchical model, beside Dowman's description length."""

from collections import Counter
from collections.abc import Iterable

import inducta
from inducta.studies.frame import Findings, ResultTable, Settings, Study
from inducta.studies.mdl import dative, dative_language


def predict_double_object(uses: Counter, verbs: Iterable[str], seed: int) -> list[float]:
    """Return each verb's probability of two objects, given `uses` by (verb, has two objects)."""
    counts = {(verb, True): 0 for verb in verbs} | uses
    rows = [{"category": v, "double": int(double), "count": n} for (v, double), n in counts.items()]
    result = inducta.learn_overhypotheses(rows, kinds=True, effort="quick", seed=seed)
    return [result.predictions[verb]["double"]["1"] for verb in verbs]


def run_experiment(settings: Settings) -> Findings:
    """Give both learners the sentences of the `dative` study."""
    corpus = dative_language.sample_corpus(150, settings.seed)
    verbs = [*dative_language.ALTERNATING_VERBS, "donated", "sent"]
    uses = Counter((v, " to " not in line) for line in corpus for v in verbs if v in line.split())
    best = min(dative.score_competing_grammars(corpus).values(), key=lambda g: g.total_bits)
    rows = []
    for verb, prob in zip(verbs, predict_double_object(uses, verbs, settings.seed), strict=True):
        sentences = dative_language.list_double_object_sentences(verb)
        is_allowed = "yes" if any(best.grammar.parses(sentences)) else "no"
        rows.append((verb, uses[verb, True], uses[verb, False], prob, is_allowed))
    header = ("verb", "heard so", "heard with to", "hierarchical model", "Dowman's best grammar")
    return Findings(headline=ResultTable("Two objects", header, rows))


STUDY = Study("Verb classes", "After Perfors, Tenenbaum and Wonnacott (2010)", run_experiment)
