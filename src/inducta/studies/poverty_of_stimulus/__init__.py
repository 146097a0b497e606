"""Perfors, Tenenbaum and Regier's argument that an ideal learner can discover phrase structure."""

from inducta.studies.frame import Findings, ReplicationRate, ResultTable, Settings, Study
from inducta.studies.poverty_of_stimulus.analysis import analyze_corpus, read_adult_speech
from inducta.studies.poverty_of_stimulus.claims import CLAIMS, MIN_ACCURACY
from inducta.studies.poverty_of_stimulus.rankings import SCORES
from inducta.studies.poverty_of_stimulus.tables import build_appendix, iter_figures, iter_tables

_NOTES = (
    "The authors' grammars and cleaned corpus are not public, so their pattern of results can be"
    " reproduced, but not their exact values."
    " The leads follow their method: sentence types, no Markov chains, and no interval. A question"
    " mark means a lead of 3 nats or less. By that method, context-free grammars can also lead on"
    " finite-state text, so a lead does not establish phrase structure. The default comparison is"
    " the test with known error rates.",
    "Possible complex questions are withheld from every learner. A written grammar keeps the rules"
    " that its best parses of each subcorpus use. A grammar of any family that cannot parse every"
    " sentence is scored in a mixture with the one-state grammar. The authors' grammars parsed all"
    " of their corpus; ours miss fragments and mistagged utterances, which the broader regular"
    " grammars parse.",
    "Categories cannot show which auxiliary has moved, so for learners over categories the six-way"
    " choice has three distinct answers. A tie counts as incorrect.",
)


def run_experiment(settings: Settings) -> Findings:
    """Analyze each tagging of the corpus, and evaluate each claim on it under both scores."""
    paths = [settings.require_corpus_path(), *filter(None, [settings.get_extra_path("retagged")])]
    other_path = settings.get_extra_path("child")
    other_corpus = read_adult_speech(other_path) if other_path else None
    analyses = [analyze_corpus(path, other_corpus, settings) for path in paths]
    columns = [(analysis, score) for analysis in analyses for score in SCORES]
    header = ["claim", *(f"{analysis.name}, {score}" for analysis, score in columns)]
    rows = []
    for claim, evaluate in CLAIMS.items():
        outcomes = (evaluate(*column) for column in columns)
        rows.append([claim, *(f"{'yes' if holds else 'NO'} ({note})" for holds, note in outcomes)])
    rates = [
        ReplicationRate.from_outcomes(
            f"{analysis.name}: an induced grammar is correct on {MIN_ACCURACY:.0%} of {paradigm}s",
            (scores[index].accuracy >= MIN_ACCURACY for scores in analysis.induced_fronting),
        )
        for analysis in analyses
        for index, paradigm in enumerate(["subject relative", "object relative"])
    ]
    errors = {value for value in analyses[0].baseline_fronting.values() if isinstance(value, str)}
    return Findings(
        headline=ResultTable("Which claims reproduced", header, rows),
        rates=rates,
        tables=[table for analysis in analyses for table in iter_tables(analysis)],
        figures=[figure for analysis in analyses for figure in iter_figures(analysis)],
        notes=[
            *(f"{a.name}, default comparison: {a.default_verdict}" for a in analyses),
            *_NOTES,
            *(f"No network was trained: {error}" for error in sorted(errors)),
        ],
        appendix=[build_appendix(analysis) for analysis in analyses],
    )


STUDY = Study(
    "The poverty of the stimulus: is phrase structure learnable from what a child hears?",
    "Perfors, Tenenbaum and Regier, A Bayesian approach to the poverty of the stimulus",
    run_experiment,
    sizes={"steps": (8, 25, 150), "seeds": (1, 3, 10)},
    extras={
        "retagged": "the same speech under another tag set",
        "child": "the speech that another child heard",
    },
)
