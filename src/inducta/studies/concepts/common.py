"""Shared code of the studies of single data sets in Kemp and Tenenbaum (2008)."""

from collections.abc import Mapping
from functools import partial
from statistics import median, multimode

from inducta.concepts.forms.discovery import discover_form
from inducta.core.result import require_complete
from inducta.data.tables.reader import read_table
from inducta.report.pages.forms import render_ranking_chart
from inducta.studies.frame import Comparison, Figure, Findings, ReplicationRate, Settings, Study

SOURCE = "Kemp and Tenenbaum (2008), The discovery of structural form, PNAS 105"


def build_form_study(title: str, stem: str, winner: str, scores: Mapping[str, float]) -> Study:
    """Return a study of the authors' file `stem`, given their program's `winner` and `scores`."""
    run = partial(_run_study, stem, winner, scores)
    return Study(title, SOURCE, run, [f"{stem}.*"], {"seeds": (2, 5, 10)})


def _run_study(stem: str, winner: str, scores: Mapping[str, float], settings: Settings) -> Findings:
    table = read_table(settings.require_path(f"{stem}.*"))
    search = partial(discover_form, table, space=False, effort=settings.effort)
    results = [require_complete(search(seed=seed)) for seed in settings.seeds]
    best = max(results, key=lambda result: result.best.log_score)
    modal_winner = " or ".join(multimode(result.winner for result in results))
    gains = (result.best.log_score - result.no_structure.log_score for result in results)
    comparisons = [
        Comparison("best form", winner, modal_winner),
        Comparison("median margin, in nats", None, median(result.margin for result in results)),
        Comparison("median gain over no structure, in nats", None, median(gains)),
    ]
    if fractions := [result.best.explained for result in results if result.best.explained]:
        comparisons.append(Comparison("median fraction explained", None, median(fractions)))
    for form in (score.form for score in best):
        median_score = median(result[form].log_score for result in results)
        comparisons.append(Comparison(f"median log score: {form}", scores.get(form), median_score))
    rates = [
        ReplicationRate.from_outcomes(
            f"the {winner} scores highest", (r.winner == winner for r in results)
        ),
        ReplicationRate.from_outcomes(
            "the verdict is decided", (result.decided for result in results)
        ),
    ]
    notes = [
        "The published values are the results of the authors' program, formdiscovery1.0.",
        f"On the best seed: {best.summary}",
    ]
    if scores:
        notes.append("Unlike theirs, a structure counts only for the narrowest form that has it.")
        matches = (all(r[form].log_score > s - 0.01 for form, s in scores.items()) for r in results)
        rates.append(
            ReplicationRate.from_outcomes(
                "every form scores at least as well as published", matches
            )
        )
    if modal_winner != winner:
        notes.append(f"The published {winner} does not reproduce: a {modal_winner} scores higher.")
    figures = [Figure("The forms, on the best seed.", render_ranking_chart(best))] + [
        Figure(f"The best {form}.", best[form].structure.svg())
        for form in dict.fromkeys([best.best.form, winner])
    ]
    return Findings(comparisons, rates, figures=figures, notes=[*notes, *best.notes])
