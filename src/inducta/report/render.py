"""Selecting the renderer of a result's report, and writing the report."""

from pkgutil import resolve_name
from typing import Protocol, TypedDict, Unpack

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.core.provenance import Provenance
from inducta.storage.atomic_write import write_file
lazy from inducta.evaluation.segmentation import SegmentationScores

PAGE_RENDERERS = {
    "Comparison": "comparison:render_comparison_page",
    "ComparisonTable": "comparison:render_comparison_table_page",
    "Induction": "induction:render_induction_page",
    "Judgement": "minimal_pairs:render_judgement_page",
    "RatingJudgement": "minimal_pairs:render_ratings_page",
    "LearningCurves": "minimal_pairs:render_curves_page",
    "Adaptation": "adaptor:render_adaptation_page",
    "Segmentation": "adaptor:render_segmentation_page",
    "Morphology": "adaptor:render_morphology_page",
    "FormRanking": "forms:render_forms_page",
    "Generalization": "generalization:render_generalization_page",
    "Network": "networks:render_training_page",
    "StudyResult": "studies:render_study_page",
}
"""Each result class's renderer in `pages`. Both are strings, so that only one is imported."""


class Reportable(Protocol):
    """A result or trained network whose class, or a base class, is in `PAGE_RENDERERS`."""

    @property
    def provenance(self) -> Provenance: ...


class ReportOptions(TypedDict, total=False):
    """Additional content of the report of a `Segmentation` or a `Morphology`."""

    scores: SegmentationScores | None


def render_report(result: Reportable, **options: Unpack[ReportOptions]) -> str:
    """Return the report of `result` as one self-contained HTML page."""
    for cls in type(result).__mro__:
        if renderer := PAGE_RENDERERS.get(cls.__name__):
            return resolve_name(f"inducta.report.pages.{renderer}")(result, **options)
    raise InductaError(f"result must be of a type that has a report, got {type(result).__name__}")


def write_report(result: Reportable, path: PathLike, **more: Unpack[ReportOptions]) -> None:
    """Write the HTML report of `result` to `path`. Segmentations and morphologies take `scores`."""
    write_file(path, render_report(result, **more))
