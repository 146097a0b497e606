"""Compares diffusion over a tree and in a 2-D space as predictors of human inductive judgements."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from inducta.concepts.forms.discovery import discover_form
from inducta.concepts.forms.structure import Structure
from inducta.concepts.property_induction.arguments import read_arguments
from inducta.concepts.property_induction.generalize import generalize
from inducta.concepts.property_induction.result import Generalization, ModelFit
from inducta.core.result import require_complete
from inducta.report.pages.generalization import render_scatter_plot
from inducta.studies.frame import (
    Cell,
    Comparison,
    Figure,
    Findings,
    ReplicationRate,
    ResultTable,
    Settings,
    Study,
)

_OSHERSON = {"horse": "osherson_horse.csv", "all mammals": "osherson_all_mammals.csv"}
_ALIASES = {"chimp": "chimpanzee", "rhino": "rhinoceros"}
_SPECIFIC = {"Rips": "rips1975.csv", "Bhatia 1": "bhatia_exp1.csv", "Bhatia 3": "bhatia_exp3.csv"}
_GENERAL = {"Bhatia 2": "bhatia_exp2.csv", "Bhatia 4": "bhatia_exp4.csv"}
_BASELINES = ("coverage", "overlap", "covariance")
_COLUMNS = ("tree", "2-D space", "fitted tree", *_BASELINES)
_UNFITTED = dict.fromkeys(["resampled", "empirical", "threshold", "group_prior"], 0.0)

type _Fits = dict[str, ModelFit]
"""The fit of each of `_COLUMNS` to one set of ratings."""


def _learn_tree(features: Path, seed: int, settings: Settings) -> Structure:
    result = discover_form(features, "tree", effort=settings.effort, seed=seed)
    return require_complete(result).best.structure


def _fit_models(tree: Structure, ratings: Path, **options: Any) -> tuple[_Fits, Generalization]:
    """Run the published models, which have no free parameters, and diffusion with fitted ones."""
    parameters = _UNFITTED | {"sigma": tree.sigma or 1.0}
    published = generalize(tree, ratings, parameters=parameters, **options)
    fitted = generalize(tree, ratings, compare=False, **options)
    fits = [published["diffusion"], published["space"], fitted["diffusion"]]
    fits += [published[baseline] for baseline in _BASELINES]
    return dict(zip(_COLUMNS, fits, strict=True)), published


def _compute_median_r(runs: Sequence[_Fits], column: str) -> float:
    return median(run[column].correlation or 0.0 for run in runs)


def _build_row(name: str, runs: Sequence[_Fits]) -> list[Cell]:
    correlations = (_compute_median_r(runs, column) for column in _COLUMNS)
    return [name, len(runs[0]["tree"].predictions), *correlations]


def _infer_groups(files: Iterable[Path], tree: Structure) -> dict[str, list[str]]:
    """Map each general conclusion in `files` to those of its premises that are in `tree`."""
    members: dict[str, set[str]] = {}
    for file in files:
        for argument in read_arguments(file)[0]:
            members.setdefault(argument.conclusion, set()).update(argument.premises)
    groups = {name: sorted(names.intersection(tree.entities)) for name, names in members.items()}
    return {name: names for name, names in groups.items() if len(names) > 1}


def _evaluate_leuven(settings: Settings) -> tuple[list[list[Cell]], str]:
    """Return table rows and a note for Rips's and Bhatia's arguments about Leuven concepts."""
    features = settings.find_path("leuven_all.csv")
    paths = {
        name: settings.find_path(file) for name, file in sorted((_SPECIFIC | _GENERAL).items())
    }
    files = {name: path for name, path in paths.items() if path}
    if not (features and files):
        return [], "Rips's and Bhatia's arguments need leuven_all.csv and their ratings."
    tree = _learn_tree(features, settings.seed, settings)
    groups = _infer_groups((files[name] for name in _GENERAL if name in files), tree)
    rows = []
    for name, path in files.items():
        fits, _ = _fit_models(tree, path, groups=groups, skip_unknown=True, seed=settings.seed)
        rows.append(_build_row(f"{name} (of {len(read_arguments(path)[0])})", [fits]))
    return rows, (
        "Rips's and Bhatia's arguments use one tree, learned from the Leuven norms. Arguments "
        "about anything that the norms lack, such as fruit and furniture, are omitted."
    )


def _run_study(settings: Settings) -> Findings:
    features = settings.require_path("osherson_mammals.csv")
    trees = [_learn_tree(features, seed, settings) for seed in settings.seeds]
    comparisons, rates, rows, figures = [], [], [], []
    for name, file in _OSHERSON.items():
        results = [
            _fit_models(tree, settings.require_path(file), aliases=_ALIASES, seed=seed)
            for tree, seed in zip(trees, settings.seeds, strict=True)
        ]
        runs = [fits for fits, _ in results]
        rows.append(_build_row(f"Osherson, {name}", runs))
        wins = ((r["tree"].correlation or 0) > (r["2-D space"].correlation or 0) for r in runs)
        rates.append(
            ReplicationRate.from_outcomes(
                f"{name}: the tree correlates better than the space", wins
            )
        )
        ratings = [argument.rating for argument in results[0][1].arguments]
        for model in _COLUMNS[:2]:
            r = _compute_median_r(runs, model)
            comparisons.append(Comparison(f"{name}: median r, {model}", None, r))
            caption = f"Conclusion {name!r}: the {model}, on the first seed."
            figures.append(Figure(caption, render_scatter_plot(runs[0][model], ratings)))
    leuven_rows, note = _evaluate_leuven(settings)
    header = ["ratings", "arguments", *_COLUMNS]
    return Findings(
        comparisons,
        rates,
        [ResultTable("Correlation with human ratings, by model", header, rows + leuven_rows)],
        [*figures, Figure("The tree, on the first seed.", trees[0].svg())],
        [
            "The published correlations could not be checked, and are not quoted.",
            "For the fitted tree and for coverage, r is cross-validated.",
            note,
        ],
    )


STUDY = Study(
    "A tree against a 2-D space, for inductive arguments",
    "Kemp and Tenenbaum (2009), on the ratings of Osherson et al. (1990)",
    _run_study,
    needs=["osherson_mammals.csv", *_OSHERSON.values()],
    sizes={"seeds": (1, 5, 10)},
)
