"""The report of a study."""

from inducta.core.result import Result
from inducta.report.environment import render_page


def render_study_page(result: Result) -> str:
    """Render the tables, figures and notes of `result`, a `StudyResult`."""
    return render_page("study.html", result=result, provenance=result.provenance)
