"""Vowels, harmony and graded judgements, from word lists alone."""

from functools import partial
from statistics import correlation

import inducta
from inducta.data.spreadsheets.reader import read_sheet
from inducta.studies.acquisition.simulations import sample_words
from inducta.studies.frame import Findings, ResultTable, Settings, Study


def run_experiment(settings: Settings) -> Findings:
    """Learn two invented languages. With data, also predict Turkish and English ratings."""
    invented = {f"Invented, {p:.0%} harmony": sample_words(500, p, settings.seed) for p in (0.9, 0)}
    learn = partial(inducta.learn_phonology, seed=settings.seed)
    results = {name: learn(words) for name, words in invented.items()}
    rows, ratings = [], {}
    if settings.data:
        turkish = read_sheet(settings.require_path("TurkishTestingData.txt"))
        ratings["Turkish"] = [row.cells[:2] for row in (turkish.header, *turkish.rows)]
        english = read_sheet(settings.require_path("EnglishJudgment.csv")).rows
        ratings["English"] = [(" ".join(row.cells[4].split()[:2]), row.cells[2]) for row in english]
    for name, items in ratings.items():
        results[name] = learn(settings.require_path(f"{name}LearningData.txt"))
        log_probs = results[name].grammar.log_probs([word for word, _ in items])
        values = [float(rating) for _, rating in items]
        rows.append((name, len(items), correlation(log_probs, values, method="ranked")))
    notes = [f"{name}. {'. '.join(str(result).splitlines())}" for name, result in results.items()]
    table = ResultTable("Ratings of new forms", ("", "forms", "Spearman"), rows)
    return Findings(tables=[table], notes=notes)


STUDY = Study("Phonology by description length", "After Ellison (1992)", run_experiment)
